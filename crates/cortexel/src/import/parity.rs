//! The score of reading a world back against a source.

use cortexel_core::Id;
use serde::Serialize;
use serde_json::{Value, json};

/// The most mismatches that are listed. All are counted.
const LISTED: usize = 1000;

/// How well a world agrees with a source. Forgotten records are not compared.
#[derive(Clone, Debug, Serialize)]
pub struct Parity {
    /// Fields compared.
    pub comparisons: u64,
    /// Fields that agree.
    pub matches: u64,
    /// `matches / comparisons`, or 1 if there were none.
    pub ratio: f64,
    /// The first 1,000 that do not.
    pub mismatches: Vec<Mismatch>,
}

/// A field that the world and the source disagree on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mismatch {
    /// The memory or observation.
    pub id: Id,
    /// The field; `present` if the world lacks the whole record.
    pub field: String,
    /// What the source has.
    pub expected: Value,
    /// What the world has.
    pub found: Value,
}

impl Default for Parity {
    fn default() -> Self {
        Self { comparisons: 0, matches: 0, ratio: 1.0, mismatches: Vec::new() }
    }
}

impl Parity {
    /// Whether every field agrees.
    pub fn holds(&self) -> bool {
        self.matches == self.comparisons
    }

    pub(super) fn and(mut self, other: Self) -> Self {
        self.comparisons += other.comparisons;
        self.matches += other.matches;
        self.mismatches.extend(other.mismatches);
        self.mismatches.truncate(LISTED);
        if self.comparisons > 0 {
            self.ratio = self.matches as f64 / self.comparisons as f64;
        }
        self
    }

    pub(super) fn compare<T: PartialEq + Serialize>(
        &mut self,
        id: Id,
        field: &str,
        expected: T,
        found: T,
    ) {
        self.comparisons += 1;
        if expected == found {
            self.matches += 1;
        } else if self.mismatches.len() < LISTED {
            let (field, expected, found) = (field.to_owned(), json!(expected), json!(found));
            self.mismatches.push(Mismatch { id, field, expected, found });
        }
        self.ratio = self.matches as f64 / self.comparisons as f64;
    }

    /// Compares two structs by each field that serde knows, so that none can be overlooked.
    pub(super) fn compare_fields<T: Serialize>(&mut self, id: Id, expected: &T, found: &T) {
        let (expected, found) = (json!(expected), json!(found));
        for (field, value) in expected.as_object().into_iter().flatten() {
            self.compare(id, field, value, &found[field]);
        }
    }
}
