//! The facts in short, for the inspector and for a model.

use std::cmp::Reverse;

use bevy_ecs::world::World;
use serde::Serialize;
use serde_json::json;

use super::{CompositionSettings, Fact, FactRoot, FactValue, Held, resolve, standing};

const MOST_SUMMARISED: usize = 200;
/// About 600 tokens.
const MOST_BYTES: usize = 2400;
const MOST_VALUE_BYTES: usize = 200;
const MOST_RIVALS: usize = 2;
/// A prompt's start says what it is about.
const TOPIC_BYTES: usize = 2000;

/// What the inspector shows.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// Whether arcs rank the opinions.
    pub enabled: bool,
    /// The Merkle root.
    pub root: FactRoot,
    /// How many facts there are.
    pub count: usize,
    /// How many have two or more values.
    pub conflicts: usize,
    /// Up to 200, conflicts first.
    pub facts: Vec<Fact>,
}

/// The facts of a world, for the inspector. They do not change with time.
pub fn summary(world: &World) -> Summary {
    let mut facts = resolve(world, standing(world));
    let (count, conflicts) = (facts.len(), facts.iter().filter(|it| it.is_conflict()).count());
    facts.sort_by_cached_key(|it| !it.is_conflict());
    facts.truncate(MOST_SUMMARISED);
    let enabled = world.resource::<CompositionSettings>().enabled;
    Summary { enabled, root: FactRoot::of(world), count, conflicts, facts }
}

/// The facts in `scopes`, one to a line, for `coach` and for prompts. If they do not all fit, those
/// that `topic` names come first, then conflicts, then the newest. Stored words are quoted as JSON,
/// with no angle bracket.
pub fn coach_lines(world: &World, scopes: &[Option<String>], topic: &str) -> Vec<String> {
    coach_lines_within(world, scopes, topic, MOST_BYTES)
}

/// Like [`coach_lines`], in no more than `most_bytes` and a line that counts the rest.
pub fn coach_lines_within(
    world: &World,
    scopes: &[Option<String>],
    topic: &str,
    most_bytes: usize,
) -> Vec<String> {
    let mut facts = resolve(world, standing(world).filter(|it| scopes.contains(&it.opinion.scope)));
    let topic = topic[..topic.floor_char_boundary(TOPIC_BYTES)].to_lowercase();
    let is_named = |name: &str| topic.contains(&name.to_lowercase());
    facts.sort_by_cached_key(|fact| {
        let Held { assertion, opinion, .. } = fact.winner();
        let named = (is_named(&opinion.subject), is_named(&opinion.key));
        Reverse((named, fact.is_conflict(), assertion.time))
    });
    let mut bytes = 0;
    let fits = |line: &String| {
        bytes += line.len();
        bytes <= most_bytes.min(MOST_BYTES)
    };
    let mut lines = Vec::from_iter(facts.iter().map(line).take_while(fits));
    if lines.len() < facts.len() {
        lines.push(format!("{} more facts are not shown.", facts.len() - lines.len()));
    }
    lines
}

fn line(fact: &Fact) -> String {
    let said = |Held { assertion, opinion, .. }| {
        let mut value = match &opinion.value {
            FactValue::Blocked => "no value".to_owned(),
            value => value.to_json().to_string(),
        };
        if value.len() > MOST_VALUE_BYTES {
            // Quoted again, since the cut may fall inside a string.
            let start = &value[..value.floor_char_boundary(MOST_VALUE_BYTES)];
            value = format!("a long value that starts {}", json!(start));
        }
        format!("{value} ({}, {})", json!(opinion.source), assertion.arc.name())
    };
    let winner = fact.winner();
    let (subject, key) = (json!(winner.opinion.subject), json!(winner.opinion.key));
    let kind = if winner.opinion.scope.is_some() { "Fact of this project" } else { "Fact" };
    let mut line = format!("{kind}: {subject} {key} is {}.", said(winner));
    let rivals = fact.stack().filter(|it| it.opinion.value != *fact.value());
    let rivals = Vec::from_iter(rivals.take(MOST_RIVALS).map(said));
    if !rivals.is_empty() {
        line += &format!(" Conflict: it overrides {}.", rivals.join(" and "));
    }
    line.replace('<', "\\u003c").replace('>', "\\u003e")
}
