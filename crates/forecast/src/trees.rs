//! A model's trees: as they are built, and as the flat arrays that the world keeps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Features, ForecastError, Head, Target};

/// The most nodes in a model, over all its heads.
pub const MAX_NODES: usize = 1_000_000;
/// The most splits between a tree's root and a leaf.
pub const MAX_DEPTH: usize = 32;
/// The largest leaf or base score, which keeps every sum finite.
const MAX_SCORE: f32 = 1e9;

/// How a head's sums are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Objective {
    /// One sum for each level, and the largest wins.
    Classes,
    /// One sum, rounded to a level.
    Ordinal,
    /// One sum, the log-odds of a risk.
    Logistic,
}

impl Objective {
    const ALL: [Self; 3] = [Self::Classes, Self::Ordinal, Self::Logistic];

    /// The sum that a base score stands for.
    pub fn start(self, base: f32) -> f32 {
        if self == Self::Logistic { libm::logf(base / (1.0 - base)) } else { base }
    }

    /// Turns a head's sums into what XGBoost would predict.
    pub fn transform(self, sums: &mut [f32]) {
        match self {
            Self::Ordinal => {}
            Self::Logistic => sums[0] = 1.0 / (1.0 + libm::expf(-sums[0])),
            Self::Classes => {
                let largest = sums.iter().copied().fold(f32::MIN, f32::max);
                sums.iter_mut().for_each(|sum| *sum = libm::expf(*sum - largest));
                let total: f32 = sums.iter().sum();
                sums.iter_mut().for_each(|sum| *sum /= total);
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Node {
    Leaf(f32),
    /// Goes left when the feature is below the threshold.
    Split {
        feature: u8,
        threshold: f32,
        missing_left: bool,
    },
}

/// Nodes level by level, so that the children of split `k` are nodes `2k + 1` and `2k + 2`. There
/// are no links, so there can be no cycle.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tree {
    /// Which of its head's sums it adds to.
    pub output: usize,
    pub nodes: Vec<Node>,
}

impl Tree {
    /// Each node, with the place of its left child if it has one. The right child is the next.
    pub fn linked(&self) -> impl Iterator<Item = (Node, Option<usize>)> {
        let mut lefts = (1..).step_by(2);
        self.nodes.iter().map(move |&node| match node {
            Node::Leaf(_) => (node, None),
            Node::Split { .. } => (node, lefts.next()),
        })
    }

    pub fn depth(&self) -> usize {
        let (mut depth, mut rest, mut width) = (0, &self.nodes[..], 1);
        while let Some((level, deeper)) = rest.split_at_checked(width)
            && !deeper.is_empty()
        {
            width = 2 * level.iter().filter(|node| matches!(node, Node::Split { .. })).count();
            (depth, rest) = (depth + 1, deeper);
        }
        depth
    }
}

/// The trees of one head.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Booster {
    pub objective: Objective,
    /// Where each sum starts, as XGBoost gives it: a probability for [`Objective::Logistic`].
    pub base_scores: Vec<f32>,
    pub trees: Vec<Tree>,
}

impl Booster {
    /// Checks everything that evaluating relies on.
    pub fn check(&self, head: Head) -> Result<(), ForecastError> {
        let require = |holds: bool, reason: &str| match holds {
            true => Ok(()),
            false => Err(ForecastError::Malformed { file: head.file(), reason: reason.to_owned() }),
        };
        let is_risk = self.objective == Objective::Logistic;
        let most = if self.objective == Objective::Classes { head.target().outputs() } else { 1 };
        let is_base = |&score: &f32| match is_risk {
            true => (f32::MIN_POSITIVE..1.0).contains(&score),
            false => score.abs() <= MAX_SCORE,
        };
        require(is_risk == (head.target() == Target::RedRisk), "its objective is another head's")?;
        require((1..=most).contains(&self.base_scores.len()), "it has more classes than levels")?;
        require(self.base_scores.iter().all(is_base), "its base score is out of range")?;
        for tree in &self.trees {
            require(tree.output < self.base_scores.len(), "a tree adds to a class that it lacks")?;
            if tree.depth() > MAX_DEPTH {
                return Err(ForecastError::TooLarge { limit: MAX_DEPTH, unit: "levels in a tree" });
            }
            tree.nodes.iter().try_for_each(|node| match *node {
                Node::Leaf(score) => require(score.abs() <= MAX_SCORE, "a leaf is out of range"),
                Node::Split { feature, threshold, .. } => {
                    require(usize::from(feature) < Features::COUNT, "a split reads no feature")?;
                    require(threshold.is_finite(), "a threshold is not a finite number")
                }
            })?;
        }
        Ok(())
    }
}

/// Refuses more than [`MAX_NODES`].
pub(crate) fn check_size(nodes: usize) -> Result<(), ForecastError> {
    match nodes {
        ..=MAX_NODES => Ok(()),
        _ => Err(ForecastError::TooLarge { limit: MAX_NODES, unit: "nodes" }),
    }
}

/// A model as flat arrays, head after head and tree after tree.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Arrays {
    /// For each head: 0 for classes, 1 for an ordinal, 2 for a risk.
    objectives: Vec<u32>,
    /// For each head, its number of sums.
    output_counts: Vec<u32>,
    /// For each head, its number of trees.
    tree_counts: Vec<u32>,
    /// For each sum, its base score.
    base_scores: Vec<f32>,
    /// For each tree, which of its head's sums it adds to.
    tree_outputs: Vec<u32>,
    /// For each node, level by level: 0 for a leaf, or else 1 + twice the feature that it splits
    /// on, and 1 more if a missing value goes left.
    splits: Vec<u32>,
    /// For each node, its threshold or its score.
    values: Vec<f32>,
}

impl Arrays {
    pub fn pack(boosters: &[Booster]) -> Self {
        let mut arrays = Self::default();
        for booster in boosters {
            arrays.objectives.push(booster.objective as u32);
            arrays.output_counts.push(booster.base_scores.len() as u32);
            arrays.tree_counts.push(booster.trees.len() as u32);
            arrays.base_scores.extend(&booster.base_scores);
            arrays.tree_outputs.extend(booster.trees.iter().map(|tree| tree.output as u32));
            for node in booster.trees.iter().flat_map(|tree| &tree.nodes) {
                let (split, value) = match *node {
                    Node::Leaf(score) => (0, score),
                    Node::Split { feature, threshold, missing_left } => {
                        (1 + 2 * u32::from(feature) + u32::from(missing_left), threshold)
                    }
                };
                arrays.splits.push(split);
                arrays.values.push(value);
            }
        }
        arrays
    }

    /// The boosters, unless the arrays do not fit together.
    pub fn unpack(&self) -> Option<Vec<Booster>> {
        let (mut bases, mut outputs) = (&self.base_scores[..], &self.tree_outputs[..]);
        let mut nodes = self.splits.iter().zip(&self.values);
        let mut boosters = Vec::new();
        for head in 0..Head::COUNT {
            let outputs = outputs.split_off(..*self.tree_counts.get(head)? as usize)?;
            let trees = outputs.iter().map(|&output| unpack_tree(output as usize, &mut nodes));
            boosters.push(Booster {
                objective: *Objective::ALL.get(*self.objectives.get(head)? as usize)?,
                base_scores: bases.split_off(..*self.output_counts.get(head)? as usize)?.to_vec(),
                trees: trees.collect::<Option<_>>()?,
            });
        }
        let is_used_up = bases.is_empty() && outputs.is_empty() && nodes.next().is_none();
        (is_used_up && self.splits.len() == self.values.len()).then_some(boosters)
    }
}

fn unpack_tree<'a>(
    output: usize,
    packed: &mut impl Iterator<Item = (&'a u32, &'a f32)>,
) -> Option<Tree> {
    let (mut nodes, mut length) = (Vec::new(), 1);
    while nodes.len() < length {
        let (&split, &value) = packed.next()?;
        nodes.push(match split.checked_sub(1) {
            None => Node::Leaf(value),
            Some(split) => {
                length += 2;
                let feature = u8::try_from(split / 2).ok()?;
                Node::Split { feature, threshold: value, missing_left: split % 2 == 1 }
            }
        });
    }
    Some(Tree { output, nodes })
}
