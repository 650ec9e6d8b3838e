//! Recall by text: BM25, the neighbouring turns, meaning, and the dates that the question names.

mod meaning;

use std::{cmp::Reverse, collections::BinaryHeap};

use cortexel_core::Id;
use cortexel_text::{Match, named_periods};
use foldhash::HashMap;
use serde::Serialize;

use self::meaning::Nearest;
use crate::{
    Hit, Memory, MemoryError, MemorySettings, Recall, RecallSettings, Record, Utility,
    catalogue::Catalogue, merge::group_of,
};

/// What a memory counts for when the question names a date and it is from another.
const OTHER_DATE: f64 = 1.0 / 3.0;
/// A date is written in any time zone, and an event is often told of in the week after.
const SLACK_BEFORE: f64 = 86_400.0;
const SLACK_AFTER: f64 = 7.0 * 86_400.0;

/// Why a text query found a memory: `relevance = (words + neighbours + meaning) × date`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Explanation {
    /// Its BM25 score, as a share of the most that the query could give.
    pub words: f64,
    /// What the turns around it add, for words of the query that they have and it lacks.
    pub neighbours: f64,
    /// What the likeness of its vector to the query's adds; 0 without a model.
    pub meaning: f64,
    /// 1, or a third if the query names dates and the memory is from none of them.
    pub date: f64,
    /// Set if a link brought it back. Then that is all of its relevance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub association: Option<Association>,
}

/// How a memory was reached through another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Association {
    /// The hit that led to it.
    pub via: Id,
    /// What the link passed on of that hit's score.
    pub relevance: f64,
    /// How like its code that hit's has grown, from 0 to 1.
    pub likeness: f64,
    /// Whether it took the deeper search that follows a surprising query.
    pub deep: bool,
}

impl From<Association> for Explanation {
    fn from(association: Association) -> Self {
        Self {
            words: 0.0,
            neighbours: 0.0,
            meaning: 0.0,
            date: 1.0,
            association: Some(association),
        }
    }
}

impl Recall<'_> {
    /// The best memories that share words with `query`, or lie near its vector `meaning`, best
    /// first. Ties go to the later deposit. Of memories that are merged, only the best is given.
    pub fn text(&self, query: &str, meaning: Option<&[f32]>) -> Result<Vec<Hit>, MemoryError> {
        Record::check_text(query)?;
        let world = self.world;
        let periods = named_periods(query, self.filter.as_of.unwrap_or(self.now).timestamp());
        let half_life = world.resource::<MemorySettings>().half_life_seconds;
        let share = world.resource::<RecallSettings>().utility_weight;
        let nearest = meaning.map(|vector| Nearest::find(*self, vector)).transpose()?;
        Ok(Catalogue::read(world, true, |catalogue| {
            let Some(lexicon) = &catalogue.lexicon else { return Vec::new() };
            let chosen = catalogue.select(self.filter);
            let mut matches = lexicon.search(
                query,
                |it| chosen.contains(it),
                chosen.count(),
                catalogue.length_of(&chosen),
            );
            let meaning = nearest.map(|it| it.join(catalogue, &mut matches));
            let meaning_of = |found: &Match| meaning.as_ref().map_or(0.0, |it| it.of(found));
            let date = |found: &Match| {
                let made = || catalogue.documents[found.document as usize].1.unix();
                let is_then = periods
                    .iter()
                    .any(|it| (it.start - SLACK_BEFORE..it.end + SLACK_AFTER).contains(&made()));
                if is_then || periods.is_empty() { 1.0 } else { OTHER_DATE }
            };

            // The bits of floats that are not negative sort as the floats do.
            let mut best = BinaryHeap::<Reverse<(u64, u32, usize)>>::new();
            let mut best_of_group = HashMap::default();
            // Later memories have faded less, so the heap fills with the best early.
            for (at, found) in matches.iter().enumerate().rev() {
                let is_outdone = |score: f64| {
                    best.len() >= self.limit
                        && best.peek().is_none_or(|last| score.to_bits() < last.0.0)
                };
                let (total, date) = (f64::from(found.total), date(found));
                let most = (total + meaning.as_ref().map_or(0.0, |it| it.at_most(found))) * date;
                if is_outdone(most) {
                    continue;
                }
                let memory = catalogue.documents[found.document as usize].0;
                let utility = world.get::<Utility>(memory);
                let weight =
                    1.0 - share + share * utility.map_or(0.0, |it| it.at(self.now, half_life));
                if is_outdone(most * weight) {
                    continue;
                }
                let relevance = (total + meaning_of(found)) * date;
                if relevance == 0.0 {
                    continue;
                }
                let score = (relevance * weight).to_bits();
                if let Some(group) = group_of(world, memory) {
                    // Rounded, so that the original wins where only the last bits differ.
                    let entry = (
                        ((relevance * weight) as f32).to_bits(),
                        Reverse(found.document),
                        score,
                        at,
                    );
                    let kept = best_of_group.entry(group).or_insert(entry);
                    *kept = entry.max(*kept);
                    continue;
                }
                best.push(Reverse((score, found.document, at)));
                if best.len() > self.limit {
                    best.pop();
                }
            }
            for (_, Reverse(document), score, at) in best_of_group.into_values() {
                best.push(Reverse((score, document, at)));
            }
            let hit = |Reverse((score, document, at)): Reverse<(u64, u32, usize)>| {
                let (found, date, meaning) =
                    (matches[at], date(&matches[at]), meaning_of(&matches[at]));
                let (words, total) =
                    (f64::from(found.own.min(found.total)), f64::from(found.total));
                Some(Hit {
                    memory: Memory::read(
                        world,
                        catalogue.documents[document as usize].0,
                        self.now,
                    )?,
                    score: f64::from_bits(score),
                    relevance: (total + meaning) * date,
                    explanation: Some(Explanation {
                        words,
                        neighbours: total - words,
                        meaning,
                        date,
                        association: None,
                    }),
                })
            };
            best.into_sorted_vec().into_iter().take(self.limit).filter_map(hit).collect()
        }))
    }
}
