//! Evaluates every tree of a model with no branch that depends on the data.
//!
//! Trees of like depth are walked side by side, so that the processor overlaps their loads. A leaf
//! leads to itself, so a short path needs no test for its end.

use crate::trees::{Booster, Node};
use crate::{Features, Head};

/// How many trees are walked side by side.
const LANES: usize = 8;
/// The most sums that a head has.
const WIDTH: usize = 5;
/// A row holds the features, the features again with the missing ones made lowest, and then
/// lowest values. A power of two, so that a mask stands in for a bounds check.
const ROW: usize = (2 * Features::COUNT + 1).next_power_of_two();
/// A place in a row that is below every value.
const LOWEST: usize = ROW - 1;

/// Each head's sums, and a spare set for the lanes that have no tree.
pub(crate) type Sums = [[f32; WIDTH]; Head::COUNT + 1];

#[derive(Clone, Copy)]
struct Cell {
    /// A threshold, or a leaf's score.
    value: f32,
    /// The left child times [`ROW`], plus the place in the row to compare.
    link: u32,
}

impl Cell {
    fn new(value: f32, left: usize, place: usize) -> Self {
        Self { value, link: (left * ROW + place) as u32 }
    }
}

struct Group {
    roots: [u32; LANES],
    sums: [u8; LANES],
    depth: usize,
}

/// A model laid out for evaluation.
pub(crate) struct Walker {
    start: Sums,
    cells: Vec<Cell>,
    groups: Vec<Group>,
}

impl Walker {
    /// Lays out boosters that have passed [`Booster::check`].
    pub fn new(boosters: &[Booster]) -> Self {
        let (mut start, mut trees) = (Sums::default(), Vec::new());
        for (head, booster) in boosters.iter().enumerate() {
            for (sum, &base) in start[head].iter_mut().zip(&booster.base_scores) {
                *sum = booster.objective.start(base);
            }
            trees.extend(booster.trees.iter().map(|tree| (tree.depth(), head, tree)));
        }
        // Stable, so the order of summation follows from the model alone.
        trees.sort_by_key(|&(depth, ..)| depth);

        let (mut cells, mut groups) = (vec![Cell::new(0.0, 0, LOWEST)], Vec::new());
        for lanes in trees.chunks(LANES) {
            let spare = (Head::COUNT * WIDTH) as u8;
            let mut group = Group { roots: [0; LANES], sums: [spare; LANES], depth: 0 };
            for (lane, &(depth, head, tree)) in lanes.iter().enumerate() {
                let root = cells.len();
                group.roots[lane] = root as u32;
                group.sums[lane] = (head * WIDTH + tree.output) as u8;
                group.depth = depth;
                cells.extend(tree.linked().enumerate().map(|(own, (node, left))| {
                    let left = root + left.unwrap_or(own);
                    match node {
                        Node::Leaf(score) => Cell::new(score, left, LOWEST),
                        Node::Split { feature, threshold, missing_left } => {
                            let copy = usize::from(missing_left) * Features::COUNT;
                            Cell::new(threshold, left, copy + usize::from(feature))
                        }
                    }
                }));
            }
            groups.push(group);
        }
        Self { start, cells, groups }
    }

    pub fn sums(&self, Features(features): &Features) -> Sums {
        let mut row = [f32::NEG_INFINITY; ROW];
        for (place, &value) in features.iter().enumerate() {
            // Of a number and NaN, `min` and `max` give the number.
            row[place] = value.min(f32::INFINITY);
            row[Features::COUNT + place] = value.max(f32::NEG_INFINITY);
        }
        let (mut sums, cells) = (self.start, &self.cells[..]);
        for group in &self.groups {
            let mut places = group.roots;
            for _ in 0..group.depth {
                for place in &mut places {
                    let Cell { value, link } = cells[*place as usize];
                    *place = link / ROW as u32 + u32::from(row[link as usize % ROW] >= value);
                }
            }
            for (place, sum) in places.into_iter().zip(group.sums) {
                sums.as_flattened_mut()[usize::from(sum)] += cells[place as usize].value;
            }
        }
        sums
    }
}
