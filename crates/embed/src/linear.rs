//! A dense layer, which is nearly all of the model's work. Its matrix is stored in the order in
//! which it is read, since rearranging 42 MB at each call would cost a query more than its sums.

use std::array;

use rayon::prelude::*;
use rten_simd::{
    Isa, SimdOp,
    ops::{BitOps, NumOps},
};

/// The columns of a matrix that are stored, and given to a thread, together.
pub(crate) const PANEL: usize = 64;
/// Rows of input whose sums stay in registers together.
const TILE_ROWS: usize = 6;

type PanelRow = [f32; PANEL];

/// From `FROM` values to `PANELS × PANEL`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Linear<const FROM: usize, const PANELS: usize> {
    matrix: [[PanelRow; FROM]; PANELS],
    bias: [PanelRow; PANELS],
}

/// The bytes of a row-major matrix of `columns` floats a row, in the order of [`Linear`].
pub(crate) fn in_panels(matrix: &[u8], columns: usize) -> impl Iterator<Item = &[u8]> {
    let (row, panel) = (columns * size_of::<f32>(), size_of::<PanelRow>());
    let starts = (0..row).step_by(panel);
    starts.flat_map(move |start| matrix.chunks(row).map(move |it| &it[start..][..panel]))
}

impl<const FROM: usize, const PANELS: usize> Linear<FROM, PANELS> {
    /// Each row of `input` times the matrix, plus the bias, and then through `activate`.
    pub fn apply<const TO: usize>(
        &self,
        input: &[[f32; FROM]],
        output: &mut [[f32; TO]],
        activate: fn(&mut [f32]),
    ) {
        let panels = self.matrix.par_iter().zip(&self.bias).map(|(matrix, bias)| {
            let mut sums = vec![*bias; input.len()];
            AddProduct { input, matrix, sums: &mut sums }.dispatch();
            activate(sums.as_flattened_mut());
            sums
        });
        let panels = panels.collect::<Vec<_>>();
        for (row, output) in output.iter_mut().enumerate() {
            for (columns, panel) in output.as_chunks_mut().0.iter_mut().zip(&panels) {
                *columns = panel[row];
            }
        }
    }
}

/// Every sum is added up in the order of the input's columns, whatever tile it falls in.
struct AddProduct<'a, const FROM: usize> {
    input: &'a [[f32; FROM]],
    matrix: &'a [PanelRow; FROM],
    sums: &'a mut [PanelRow],
}

impl<const FROM: usize> SimdOp for AddProduct<'_, FROM> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        // AVX2, with its eight lanes, has half the registers of AVX-512 and Neon.
        match isa.f32().len() {
            8 => self.in_tiles::<I, 2>(isa),
            _ => self.in_tiles::<I, 4>(isa),
        }
    }
}

impl<const FROM: usize> AddProduct<'_, FROM> {
    #[inline(always)]
    fn in_tiles<I: Isa, const VECTORS: usize>(self, isa: I) {
        for (input, sums) in self.input.chunks(TILE_ROWS).zip(self.sums.chunks_mut(TILE_ROWS)) {
            let tile = AddProduct { input, matrix: self.matrix, sums };
            match input.len() {
                ..=3 => tile.tile::<I, 3, VECTORS>(isa),
                _ => tile.tile::<I, TILE_ROWS, VECTORS>(isa),
            }
        }
    }

    /// It has no closure around a vector operation, as that would lose the target's features.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn tile<I: Isa, const ROWS: usize, const VECTORS: usize>(self, isa: I) {
        let (ops, lanes, last) = (isa.f32(), isa.f32().len(), self.input.len() - 1);
        // A short tile works its last row out more than once.
        let input: [_; ROWS] = array::from_fn(|row| &self.input[row.min(last)]);
        for start in (0..PANEL / (VECTORS * lanes)).map(|it| it * VECTORS * lanes) {
            let mut sums = [[ops.zero(); VECTORS]; ROWS];
            for depth in 0..FROM {
                let weights = ops.load_many::<VECTORS>(&self.matrix[depth][start..]);
                for row in 0..ROWS {
                    let value = ops.splat(input[row][depth]);
                    for vector in 0..VECTORS {
                        sums[row][vector] = ops.mul_add(value, weights[vector], sums[row][vector]);
                    }
                }
            }
            for (output, sums) in self.sums.iter_mut().zip(sums) {
                for (output, sum) in output[start..].chunks_mut(lanes).zip(sums) {
                    ops.store(ops.add(ops.load(output), sum), output);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_count_of_rows_gives_the_plain_product() {
        // Small whole numbers, so that the sums are exact.
        let weight = |from: usize, to: usize| ((from * 7 + to * 3) % 11) as f32 - 5.0;
        let plain = Vec::from_iter((0..5 * 128).map(|at| weight(at / 128, at % 128)));
        let stored = Vec::from_iter(in_panels(bytemuck::cast_slice(&plain), 128)).concat();
        let layer =
            Linear::<5, 2> { matrix: bytemuck::pod_read_unaligned(&stored), bias: [[0.5; 64]; 2] };
        for rows in 1..=13 {
            let input = Vec::from_iter((0..rows).map(|row| array::from_fn(|it| weight(row, it))));
            let mut output = vec![[0.0; 128]; rows];
            layer.apply(&input, &mut output, |_| {});
            for (row, output) in output.iter().enumerate() {
                let sum = |to| (0..5).map(|it| weight(row, it) * weight(it, to)).sum::<f32>() + 0.5;
                assert_eq!(*output, array::from_fn(sum), "row {row} of {rows}");
            }
        }
    }
}
