//! Recall by words: BM25, the neighbouring turns, and the dates that the question names.

use std::{cmp::Reverse, collections::BinaryHeap};

use cortexel_text::{Match, named_periods};
use serde::Serialize;

use crate::{
    Hit, Memory, MemoryError, MemorySettings, Recall, RecallSettings, Record, Utility,
    catalogue::Catalogue,
};

/// What a memory counts for when the question names a date and it is from another.
const OTHER_DATE: f64 = 1.0 / 3.0;
/// A date is written in any time zone, and an event is often told of in the week after.
const SLACK_BEFORE: f64 = 86_400.0;
const SLACK_AFTER: f64 = 7.0 * 86_400.0;

/// Why a text query found a memory: `relevance = (words + neighbours) × date`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Explanation {
    /// Its BM25 score, as a share of the most that the query could give.
    pub words: f64,
    /// What the turns around it add, for words of the query that they have and it lacks.
    pub neighbours: f64,
    /// 1, or a third if the query names dates and the memory is from none of them.
    pub date: f64,
}

impl Recall<'_> {
    /// The best memories that share words with `query`, best first. Ties go to the later deposit.
    pub fn text(&self, query: &str, _meaning: Option<&[f32]>) -> Result<Vec<Hit>, MemoryError> {
        Record::check_text(query)?;
        let world = self.world;
        let periods = named_periods(query, self.filter.as_of.unwrap_or(self.now).timestamp());
        let half_life = world.resource::<MemorySettings>().half_life_seconds;
        let share = world.resource::<RecallSettings>().utility_weight;
        Ok(Catalogue::read(world, true, |catalogue| {
            let Some(lexicon) = &catalogue.lexicon else { return Vec::new() };
            let chosen = catalogue.select(world, self.filter);
            let matches = lexicon.search(
                query,
                |it| chosen.contains(it),
                chosen.count(),
                catalogue.length_of(&chosen),
            );
            let date = |found: &Match| {
                let made = || catalogue.documents[found.document as usize].1.unix();
                let is_then = periods
                    .iter()
                    .any(|it| (it.start - SLACK_BEFORE..it.end + SLACK_AFTER).contains(&made()));
                if is_then || periods.is_empty() { 1.0 } else { OTHER_DATE }
            };

            // The bits of floats that are not negative sort as the floats do.
            let mut best = BinaryHeap::<Reverse<(u64, u32, usize)>>::new();
            for (at, found) in matches.iter().enumerate() {
                let relevance = f64::from(found.total) * date(found);
                if best.len() >= self.limit
                    && best.peek().is_none_or(|last| relevance.to_bits() < last.0.0)
                {
                    continue;
                }
                let utility = world.get::<Utility>(catalogue.documents[found.document as usize].0);
                let weight =
                    1.0 - share + share * utility.map_or(0.0, |it| it.at(self.now, half_life));
                best.push(Reverse(((relevance * weight).to_bits(), found.document, at)));
                if best.len() > self.limit {
                    best.pop();
                }
            }
            let hit = |Reverse((score, document, at)): Reverse<(u64, u32, usize)>| {
                let (found, date) = (matches[at], date(&matches[at]));
                let (words, total) =
                    (f64::from(found.own.min(found.total)), f64::from(found.total));
                Some(Hit {
                    memory: Memory::read(
                        world,
                        catalogue.documents[document as usize].0,
                        self.now,
                    )?,
                    score: f64::from_bits(score),
                    relevance: total * date,
                    explanation: Some(Explanation { words, neighbours: total - words, date }),
                })
            };
            best.into_sorted_vec().into_iter().filter_map(hit).collect()
        }))
    }
}
