//! MiniLM's forward pass, on rten's kernels.
//!
//! The tokens of a batch are the rows of one matrix, with no padding. Only attention looks across
//! rows, and it is done a text at a time, so a text's vector does not depend on its company.

use std::ops::Range;

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquare, SumSquareSub};

use crate::weights::{INNER_WIDTH, Norm, Row, WIDTH, Weights};

const HEAD_WIDTH: usize = 32;
const EPSILON: f32 = 1e-12;

/// The unit vector of each text of tokens. Must run inside a rayon pool.
pub(crate) fn encode(weights: &Weights, texts: &[Vec<u16>]) -> Vec<Vec<f32>> {
    let (mut state, mut spans) = (Vec::<Row>::new(), Vec::<Range<usize>>::new());
    for tokens in texts {
        spans.push(state.len()..state.len() + tokens.len());
        for (&token, position) in tokens.iter().zip(&weights.positions) {
            let mut row = weights.pieces[usize::from(token)];
            add(&mut row, &weights.segments[0]);
            add(&mut row, position);
            weights.norm.apply(&mut row);
            state.push(row);
        }
    }

    let [mut query, mut key, mut value, mut mixed, mut change] =
        [(); 5].map(|()| vec![[0.0; WIDTH]; state.len()]);
    let mut inner = vec![[0.0; INNER_WIDTH]; state.len()];
    for layer in &weights.layers {
        layer.query.apply(&state, &mut query, |_| {});
        layer.key.apply(&state, &mut key, |_| {});
        layer.value.apply(&state, &mut value, |_| {});
        for span in &spans {
            attend([&query, &key, &value].map(|it| &it[span.clone()]), &mut mixed[span.clone()]);
        }
        layer.merge.apply(&mixed, &mut change, |_| {});
        layer.merge_norm.apply_to_sum(&mut state, &change);
        layer.widen.apply(&state, &mut inner, |sums| Gelu {}.map_mut(sums));
        layer.narrow.apply(&inner, &mut change, |_| {});
        layer.narrow_norm.apply_to_sum(&mut state, &change);
    }
    spans.into_iter().map(|span| unit_mean(&state[span])).collect()
}

/// Self-attention within one text.
fn attend(inputs: [&[Row]; 3], mixed: &mut [Row]) {
    let length = mixed.len();
    let (mut scores, mut head) = (vec![0.0; length * length], vec![0.0; length * HEAD_WIDTH]);
    for start in (0..WIDTH).step_by(HEAD_WIDTH) {
        let [query, key, value] = inputs.map(|rows| {
            let columns = &rows.as_flattened()[start..];
            Matrix::from_slice_with_strides([length, HEAD_WIDTH], columns, [WIDTH, 1])
                .expect("a head lies within the rows")
        });
        let scaled =
            GemmOptions { alpha: (HEAD_WIDTH as f32).sqrt().recip(), ..Default::default() };
        multiply(query, key.transposed(), scaled, &mut scores);
        for row in scores.chunks_mut(length) {
            Softmax::new_mut(row).dispatch();
        }
        let shares = Matrix::from_data([length, length], scores.as_slice());
        multiply(shares, value, GemmOptions::default(), &mut head);
        for (row, part) in mixed.iter_mut().zip(head.chunks(HEAD_WIDTH)) {
            row[start..][..HEAD_WIDTH].copy_from_slice(part);
        }
    }
}

impl Norm {
    fn apply(&self, row: &mut Row) {
        let mean = Sum::new(row).dispatch() / WIDTH as f32;
        let variance = SumSquareSub::new(row, mean).dispatch() / WIDTH as f32;
        let options = NormalizeOptions {
            pre_scale_bias: mean,
            scale: (variance + EPSILON).sqrt().recip(),
            element_scale: Some(&self.scale),
            bias: 0.0,
            element_bias: Some(&self.bias),
        };
        Normalize::new_mut(row, options).dispatch();
    }

    fn apply_to_sum(&self, state: &mut [Row], change: &[Row]) {
        for (row, change) in state.iter_mut().zip(change) {
            add(row, change);
            self.apply(row);
        }
    }
}

fn multiply(left: Matrix, right: Matrix, options: GemmOptions<f32, f32, f32>, output: &mut [f32]) {
    GemmExecutor::new()
        .gemm(output, GemmInputA::Unpacked(left), GemmInputB::Unpacked(right), options)
        .expect("the shapes are the model's own");
}

fn add(row: &mut Row, other: &Row) {
    row.iter_mut().zip(other).for_each(|(value, other)| *value += other);
}

fn unit_mean(rows: &[Row]) -> Vec<f32> {
    let mut sum = [0.0; WIDTH];
    rows.iter().for_each(|row| add(&mut sum, row));
    let length = SumSquare::new(&sum).dispatch().sqrt();
    sum.iter().map(|value| value / length).collect()
}
