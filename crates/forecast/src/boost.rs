//! Grows one tree from gradients, by histograms of binned features. One thread grows a tree, in a
//! fixed order, so the result is the same everywhere.

use std::collections::VecDeque;

use rayon::prelude::*;

use crate::trees::Node;
use crate::{Boosting, Features};

const BINS: usize = 256;
/// The room for a feature in a histogram. With no slack, the busy first bins of all the features
/// would lie 4 KiB apart, and evict each other from one set of the cache.
const STRIDE: usize = BINS + 8;
/// About how many rows are read to place the bins.
const SAMPLE: usize = 1 << 15;
/// XGBoost's `lambda`, which shrinks leaves that rest on little evidence.
const SHRINKAGE: f64 = 1.0;
/// XGBoost's `min_child_weight`.
const LEAST_HESSIAN: f64 = 1.0;
/// XGBoost's `max_delta_step`. A rare level has so small a hessian that a free step overshoots.
const LONGEST_STEP: f64 = 3.0;

/// A gradient and its hessian, or sums of them.
type Pair = [f64; 2];
type Histogram = Box<[[Pair; STRIDE]; Features::COUNT]>;

/// Rows with each feature as the number of its cuts that it is not below.
pub(crate) struct Binned {
    cuts: Vec<Vec<f32>>,
    rows: Vec<[u8; Features::COUNT]>,
}

impl Binned {
    pub fn new(rows: &[&Features]) -> Self {
        let sample = || rows.iter().step_by(rows.len().div_ceil(SAMPLE).max(1));
        let of_feature = |feature: usize| cuts(sample().map(|row| row.0[feature]));
        let cuts: Vec<_> = (0..Features::COUNT).into_par_iter().map(of_feature).collect();
        let bin = |row: &&Features| {
            std::array::from_fn(|feature| {
                // A missing value counts as the highest, as it does where it goes right.
                let value = row.0[feature].min(f32::INFINITY);
                cuts[feature].partition_point(|&cut| cut <= value) as u8
            })
        };
        Self { rows: rows.par_iter().map(bin).collect(), cuts }
    }

    fn histogram(&self, rows: &[u32], gradients: &[[f32; 2]]) -> Histogram {
        let bins = vec![[[0.0; 2]; STRIDE]; Features::COUNT];
        let mut histogram: Histogram = bins.try_into().expect("it has a row for each feature");
        for &row in rows {
            let pair = gradients[row as usize].map(f64::from);
            for (bins, &bin) in histogram.iter_mut().zip(&self.rows[row as usize]) {
                let sum = &mut bins[usize::from(bin)];
                *sum = add(*sum, pair);
            }
        }
        histogram
    }

    /// The feature and the last bin on the left of the best split, with the sums on its left.
    fn best_split(&self, histogram: &Histogram, total: Pair, least: f64) -> Option<Split> {
        let (mut best, mut to_beat) = (None, score(total) + least);
        for (feature, (bins, cuts)) in histogram.iter().zip(&self.cuts).enumerate() {
            let mut left = [0.0; 2];
            for (bin, &pair) in bins[..cuts.len()].iter().enumerate() {
                left = add(left, pair);
                let right = subtract(total, left);
                let gain = score(left) + score(right);
                if gain > to_beat && left[1].min(right[1]) >= LEAST_HESSIAN {
                    (best, to_beat) = (Some(Split { feature, bin, left }), gain);
                }
            }
        }
        best
    }

    /// Grows a tree on some of the rows, and adds its score for each of them to `sums`.
    pub fn grow(
        &self,
        rows: &[u32],
        gradients: &[[f32; 2]],
        sums: &mut [f32],
        options: &Boosting,
    ) -> Vec<Node> {
        let (mut rows, mut spare) = (rows.to_vec(), vec![0; rows.len()]);
        let histogram = self.histogram(&rows, gradients);
        let total = histogram[0].iter().copied().fold([0.0; 2], add);
        let mut queue = VecDeque::from([(&mut rows[..], total, Some(histogram), 1)]);
        let mut nodes = Vec::new();
        while let Some((rows, total, histogram, depth)) = queue.pop_front() {
            let least = f64::from(options.least_gain);
            let split = histogram.and_then(|it| Some((self.best_split(&it, total, least)?, it)));
            let Some((split, mut histogram)) = split else {
                // Three decimals lose nothing that matters, and keep the files short.
                let leaf = libm::round(f64::from(options.learning_rate) * step(total) * 1e3) / 1e3;
                rows.iter().for_each(|&row| sums[row as usize] += leaf as f32);
                nodes.push(Node::Leaf(leaf as f32));
                continue;
            };
            let threshold = self.cuts[split.feature][split.bin];
            nodes.push(Node::Split {
                feature: split.feature as u8,
                threshold,
                missing_left: false,
            });
            let (left, right) = self.partition(rows, &mut spare, &split);
            let mut histograms = [None, None];
            if depth < options.depth {
                // Only the smaller side is counted; the other is what remains of the parent.
                let is_right_smaller = right.len() < left.len();
                let counted =
                    self.histogram(if is_right_smaller { right } else { left }, gradients);
                let pairs = histogram.as_flattened_mut().iter_mut().zip(counted.as_flattened());
                pairs.for_each(|(all, &part)| *all = subtract(*all, part));
                histograms = [Some(counted), Some(histogram)];
                histograms.rotate_left(is_right_smaller.into());
            }
            let [on_left, on_right] = histograms;
            queue.push_back((left, split.left, on_left, depth + 1));
            queue.push_back((right, subtract(total, split.left), on_right, depth + 1));
        }
        nodes
    }

    /// Parts rows by a split, keeping their order, with no branch on the data.
    fn partition<'a>(
        &self,
        rows: &'a mut [u32],
        spare: &mut [u32],
        split: &Split,
    ) -> (&'a mut [u32], &'a mut [u32]) {
        let mut lefts = 0;
        for at in 0..rows.len() {
            let row = rows[at];
            (rows[lefts], spare[at - lefts]) = (row, row);
            lefts += usize::from(usize::from(self.rows[row as usize][split.feature]) <= split.bin);
        }
        let (left, right) = rows.split_at_mut(lefts);
        right.copy_from_slice(&spare[..right.len()]);
        (left, right)
    }
}

struct Split {
    feature: usize,
    bin: usize,
    left: Pair,
}

/// Thresholds half-way between distinct values: all of them, or as many as fit, evenly by rank.
fn cuts(values: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut values: Vec<f32> = values.filter(|value| value.is_finite()).collect();
    values.sort_unstable_by(f32::total_cmp);
    values.dedup();
    let between = |pair: &[f32]| pair[0].midpoint(pair[1]).max(pair[0].next_up());
    let stride = values.len().saturating_sub(1).div_ceil(BINS - 1).max(1);
    values.windows(2).step_by(stride).map(between).collect()
}

fn add(a: Pair, b: Pair) -> Pair {
    [a[0] + b[0], a[1] + b[1]]
}

fn subtract(a: Pair, b: Pair) -> Pair {
    [a[0] - b[0], a[1] - b[1]]
}

/// The Newton step for a leaf.
fn step([gradient, hessian]: Pair) -> f64 {
    (-gradient / (hessian + SHRINKAGE)).clamp(-LONGEST_STEP, LONGEST_STEP)
}

/// Twice the loss that this step saves.
fn score(pair @ [gradient, hessian]: Pair) -> f64 {
    let step = step(pair);
    -step * (2.0 * gradient + (hessian + SHRINKAGE) * step)
}
