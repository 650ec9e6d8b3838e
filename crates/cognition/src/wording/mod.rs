//! What a prompt's words say about tone and topic. This runs before an exchange is journalled, so
//! the words can be erased later and the journal still replays.

mod lexicon;
mod prose;
mod scan;
mod topic;

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::CognitionError;
use crate::signals::unit;
use topic::Terms;

/// How many earlier prompts a new one is compared with.
pub const NEIGHBOURS: usize = 6;

/// The scores of one prompt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Wording {
    /// How frustrated the person's own words sound, in 0..=1.
    pub frustration: f64,
    /// How nearly it repeats a recent prompt, in 0..=1.
    pub repeat: f64,
    /// How closely it follows its neighbours, in 0..=1. `None` when it has none, or has no words.
    pub coherence: Option<f64>,
    /// Whether it thanks or praises.
    pub approval: bool,
    /// Whether it asks something.
    pub question: bool,
}

impl Wording {
    /// Scores `text` against the prompts before it, oldest first. For a run of prompts,
    /// [`Neighbours`] avoids reading each one again.
    ///
    /// ```
    /// use cortexel_cognition::Wording;
    ///
    /// let wording = Wording::of("now make it warmer", ["Add a key light to the kitchen"]);
    /// assert!(wording.coherence.unwrap() > 0.85);
    /// assert!(wording.frustration < 0.1);
    /// ```
    pub fn of(text: &str, earlier: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        earlier.into_iter().collect::<Neighbours>().read(text)
    }

    /// Checks that every score is in 0..=1.
    pub fn validate(&self) -> Result<(), CognitionError> {
        unit("wording.frustration", self.frustration)?;
        unit("wording.repeat", self.repeat)?;
        self.coherence.map_or(Ok(()), |value| unit("wording.coherence", value))
    }
}

/// The terms of a stream's last few prompts. Collect one from their texts, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Neighbours {
    /// Newest first.
    recent: VecDeque<Terms>,
}

impl Neighbours {
    /// Scores the next prompt, which then becomes a neighbour itself.
    pub fn read(&mut self, text: &str) -> Wording {
        let scan = scan::scan(text);
        let comparable = !self.recent.is_empty() && (scan.words > 0 || !scan.terms.is_empty());
        let wording = Wording {
            frustration: rounded(scan.frustration()),
            repeat: rounded(topic::repeat(&scan.terms, &self.recent)),
            coherence: comparable.then(|| rounded(topic::coherence(&scan, &self.recent))),
            approval: scan.approval,
            question: scan.question,
        };
        self.push(scan.terms);
        wording
    }

    fn push(&mut self, terms: Terms) {
        self.recent.truncate(NEIGHBOURS - 1);
        self.recent.push_front(terms);
    }
}

impl<T: AsRef<str>> FromIterator<T> for Neighbours {
    fn from_iter<I: IntoIterator<Item = T>>(prompts: I) -> Self {
        let mut neighbours = Self::default();
        for prompt in prompts {
            neighbours.push(scan::scan(prompt.as_ref()).terms);
        }
        neighbours
    }
}

/// Four decimals keep recordings readable, and are more than the scores can claim.
fn rounded(score: f64) -> f64 {
    (score * 1e4).round() / 1e4
}
