//! Follows links from the best matches of a text query to memories that its words missed.

use bevy_ecs::prelude::*;
use cortexel_core::Id;
use cortexel_memory::{
    Admitted, Association, Explanation, Hit, Memory, MemorySettings, Recall, RecallSettings,
    Utility, original_of,
};

use super::{Associate, Associates, AssociationSettings, MOST_ASSOCIATES, likeness::likenesses};
use crate::profile::Thresholds;

/// How many of the best hits lead to their associates.
const LEADS: usize = 3;
/// The same for each step of a deeper search.
const DEEP_LEADS: usize = 15;
const DEEP_STEPS: usize = 2;
/// The most of a hit's score that one link passes on.
const CARRIED: f64 = 0.8;

struct Reached {
    memory: Entity,
    score: f64,
    association: Association,
}

struct Spread<'a> {
    recall: Recall<'a>,
    /// Made only once a link is worth following.
    admitted: Option<Admitted<'a>>,
    thresholds: Thresholds,
    deep: bool,
}

/// Adds to a text query's `hits` the faded associates of the best, where they outscore the rest or
/// there is room. A `deep` search then fills any room that is left with associates, faded or not,
/// up to two links away; it moves no other hit.
pub fn bring_back(recall: Recall, hits: &mut Vec<Hit>, deep: bool) {
    if !recall.world.resource::<AssociationSettings>().enabled {
        return;
    }
    let thresholds = Thresholds::of(recall.world);
    let mut spread = Spread { recall, admitted: None, thresholds, deep: false };
    let bar = hits.last().filter(|_| hits.len() >= recall.limit).map_or(0.0, |last| last.score);
    let reached = spread.step(&hits[..hits.len().min(LEADS)], bar);
    if spread.add(reached, hits, recall.limit) > 0 {
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        hits.truncate(recall.limit);
    }

    spread.deep = true;
    let (settled, mut first) = (hits.len(), 0);
    for _ in 0..DEEP_STEPS {
        if deep && hits.len() < recall.limit {
            let reached = spread.step(&hits[first..hits.len().min(first + DEEP_LEADS)], 0.0);
            first = hits.len();
            spread.add(reached, hits, recall.limit - first);
        }
    }
    hits[settled..].sort_by(|a, b| b.score.total_cmp(&a.score));
}

impl Spread<'_> {
    /// The associates of `leads` that score above `bar`, best first.
    fn step(&mut self, leads: &[Hit], bar: f64) -> Vec<Reached> {
        let mut reached = Vec::new();
        for lead in leads.iter().filter(|lead| lead.score * CARRIED > bar) {
            self.follow(lead, bar, &mut reached);
        }
        reached.sort_by(|a, b| b.score.total_cmp(&a.score));
        reached
    }

    fn follow(&mut self, lead: &Hit, bar: f64, reached: &mut Vec<Reached>) -> Option<()> {
        let Recall { world, now, filter, .. } = self.recall;
        let linked =
            |id: Id| id.entity(world).and_then(|it| Some((it, world.get::<Associates>(it)?)));
        let (memory, associates) = linked(lead.id).or_else(|| linked(lead.merged_into?))?;
        let links = &associates.links[..associates.links.len().min(MOST_ASSOCIATES)];
        let half_life = world.resource::<AssociationSettings>().half_life_seconds;
        let carried = |weight: f64| lead.score * CARRIED * weight / (weight + 1.0);
        let most = |link: &Associate| carried(link.weight_at(now, half_life).max(0.0));
        links.iter().find(|link| carried(link.weight.max(0.0)) > bar)?;

        // What the filter leaves out must not shape the masks either.
        let admitted = self.admitted.get_or_insert_with(|| Admitted::by(filter, world));
        let partners = links.iter().filter_map(|link| Some((link.id.entity(world)?, link)));
        let partners = Vec::from_iter(partners.filter(|it| admitted.contains(it.0)));
        let weights = partners.iter().map(|(partner, link)| (*partner, link.weight));
        let likenesses = likenesses(world, memory, weights, self.thresholds.hebbian_alpha);

        let fading = world.resource::<MemorySettings>().half_life_seconds;
        let share = world.resource::<RecallSettings>().utility_weight;
        for ((memory, link), likeness) in partners.into_iter().zip(likenesses) {
            let relevance = most(link) * (1.0 + likeness) / 2.0;
            let Some(utility) = world.get::<Utility>(memory).filter(|_| relevance > bar) else {
                continue;
            };
            let utility = utility.at(now, fading);
            let score = relevance * (1.0 - share + share * utility);
            if score > bar && (self.deep || utility < self.thresholds.reconstruction) {
                let association =
                    Association { via: lead.id, relevance, likeness, deep: self.deep };
                reached.push(Reached { memory, score, association });
            }
        }
        Some(())
    }

    /// Appends up to `most` that are not yet among `hits`, and counts them.
    fn add(&self, reached: Vec<Reached>, hits: &mut Vec<Hit>, most: usize) -> usize {
        let (Recall { world, now, .. }, before) = (self.recall, hits.len());
        for Reached { memory, score, association } in reached {
            let original = world.get::<Id>(original_of(world, memory)).copied();
            let is_shown = |hit: &Hit| Some(hit.merged_into.unwrap_or(hit.id)) == original;
            if hits.len() - before < most
                && !hits.iter().any(is_shown)
                && let Some(memory) = Memory::read(world, memory, now)
            {
                let explanation = Some(Explanation::from(association));
                hits.push(Hit { memory, score, relevance: association.relevance, explanation });
            }
        }
        hits.len() - before
    }
}
