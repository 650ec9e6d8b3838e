//! A Merkle tree in the shape of RFC 6962: a first byte tells leaves from inner nodes, and a node
//! with no sibling moves up as it is.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub(super) type Hash = [u8; 32];

/// The leaf of an opinion that is gone. No text is known to have this hash.
pub(super) const GONE: Hash = [0; 32];

pub(super) fn leaf(text: &str) -> Hash {
    Sha256::new().chain_update([0]).chain_update(text).finalize().into()
}

fn node(left: &Hash, right: &Hash) -> Hash {
    Sha256::new().chain_update([1]).chain_update(left).chain_update(right).finalize().into()
}

pub(super) fn parse(digits: &str) -> Option<Hash> {
    hex::decode(digits.trim()).ok()?.try_into().ok()
}

/// The side on which a sibling lies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// It is hashed first.
    Left,
    /// It is hashed second.
    Right,
}

/// One step from a leaf towards the root.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The sibling's hash.
    pub sibling: String,
    /// Where it lies.
    pub side: Side,
}

/// The root to which `path` leads from `start`.
pub(super) fn climb(start: Hash, path: &[Step]) -> Option<Hash> {
    path.iter().try_fold(start, |hash, Step { sibling, side }| {
        let sibling = parse(sibling)?;
        Some(if *side == Side::Left { node(&sibling, &hash) } else { node(&hash, &sibling) })
    })
}

/// Every node, level by level from the leaves.
#[derive(Clone, Default)]
pub struct Tree(Vec<Vec<Hash>>);

impl Tree {
    /// Sets leaves, and hashes each node above them once. Any place that is skipped is [`GONE`].
    /// Returns how many nodes it visited.
    pub(super) fn update(&mut self, leaves: Vec<(usize, Hash)>) -> usize {
        let Some(last) = leaves.iter().map(|it| it.0).max() else { return 0 };
        self.0.resize_with(self.0.len().max(1), Vec::new);
        let before = self.0[0].len();
        self.0[0].resize(before.max(last + 1), GONE);
        leaves.iter().for_each(|&(place, hash)| self.0[0][place] = hash);
        let mut changed = Vec::from_iter(leaves.iter().map(|it| it.0).chain(before..last));
        changed.sort_unstable();
        let (mut level, mut visited) = (0, 0);
        while self.0[level].len() > 1 {
            self.0.resize_with(self.0.len().max(level + 2), Vec::new);
            let (below, above) = self.0.split_at_mut(level + 1);
            let (below, above) = (&below[level], &mut above[0]);
            above.resize(below.len().div_ceil(2), GONE);
            changed.iter_mut().for_each(|place| *place /= 2);
            changed.dedup();
            for &place in &changed {
                let left = &below[2 * place];
                above[place] = below.get(2 * place + 1).map_or(*left, |right| node(left, right));
            }
            (level, visited) = (level + 1, visited + changed.len());
        }
        visited
    }

    /// The root, in hex; empty if there are no leaves.
    pub fn root(&self) -> String {
        self.0.last().map(|top| hex::encode(top[0])).unwrap_or_default()
    }

    pub(super) fn path(&self, place: usize) -> Vec<Step> {
        let step = |(height, level): (usize, &Vec<Hash>)| {
            let own = place >> height;
            let side = if own % 2 == 1 { Side::Left } else { Side::Right };
            Some(Step { sibling: hex::encode(level.get(own ^ 1)?), side })
        };
        self.0.iter().enumerate().filter_map(step).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The recursive definition in the RFC.
    fn root(leaves: &[Hash]) -> Hash {
        if let [only] = leaves {
            return *only;
        }
        let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
        node(&root(left), &root(right))
    }

    #[test]
    fn updates_give_the_root_of_the_definition_and_every_path_leads_there() {
        let (mut tree, mut leaves) = (Tree::default(), Vec::new());
        for count in 0..40 {
            leaves.push(leaf(&count.to_string()));
            leaves[count / 3] = leaf(&format!("new {count}"));
            tree.update([count, count / 3].map(|it| (it, leaves[it])).into());
            assert_eq!(tree.root(), hex::encode(root(&leaves)));
            for (place, &hash) in leaves.iter().enumerate() {
                assert_eq!(climb(hash, &tree.path(place)), Some(root(&leaves)));
            }
        }
    }

    #[test]
    fn a_change_or_an_addition_visits_one_node_on_each_level() {
        let mut tree = Tree::default();
        tree.update(vec![(4095, leaf("last"))]);
        assert_eq!(tree.update(vec![(77, leaf("changed"))]), 12);
        assert_eq!(tree.update(vec![(4096, leaf("added"))]), 13);
    }
}
