//! What each reflection system has concluded. A part is worked out only when it is asked for.

use cortexel::{
    Id,
    bevy_ecs::prelude::*,
    memory::MergedInto,
    reflect::{
        association::{self, Pair},
        composition,
        inquiry::{PatternSettings, all},
        profile,
        verification::{self, VerificationSettings},
    },
    reflecting::inquiry::{Inquiries, Patterns, inquiries, patterns},
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Ask, LONGEST_PAGE, entities::Catalogue, rewrite_texts, start_of};
use crate::{Error, Result, Run, run::Moment};

pub(crate) const PARTS: [&str; 5] = ["associations", "facts", "claims", "patterns", "profile"];
const TEXT_BYTES: usize = 400;
/// Of the opinions that a fact overrode, and of a value that is a list.
const MOST_WITHIN_A_FACT: usize = 10;

/// The start of a list that is `total` long.
fn first<T: Serialize>(total: usize, all: impl IntoIterator<Item = T>) -> Value {
    Ask { limit: Some(LONGEST_PAGE), ..Ask::default() }.page(total, all, Some)
}

fn first_of<T: Serialize>(all: Vec<T>) -> Value {
    first(all.len(), all)
}

fn associations(Moment { world, time }: Moment) -> Value {
    let (summary, catalogue) = (association::summary(world, time), Catalogue::of(world));
    let link = |Pair { memories, weight }| {
        let memories = memories.map(|it| catalogue.reference(it));
        json!({"memories": memories, "weight": weight})
    };
    let merges = all::<MergedInto>(world).into_iter().filter_map(|(id, into)| {
        Some([id, *world.get::<Id>(into.0)?].map(|it| catalogue.reference(it)))
    });
    json!({"enabled": summary.enabled, "rivalries": summary.rivalries,
        "links": first(summary.links, summary.strongest.into_iter().map(link)),
        "merges": first(summary.merged, merges)})
}

/// Cuts an opinion's list, and says how long it was under `field` and `_total`.
fn cut_list(opinion: &mut Value, field: &str) {
    let Some(items) = opinion[field].as_array_mut() else { return };
    let total = items.len();
    items.truncate(MOST_WITHIN_A_FACT);
    opinion[format!("{field}_total")] = total.into();
}

fn facts(world: &World) -> Value {
    let composition::Summary { enabled, root, count, conflicts, facts } =
        composition::summary(world);
    let facts = facts.into_iter().map(|fact| {
        let mut fact = json!(fact);
        cut_list(&mut fact, "value");
        cut_list(&mut fact, "overrode");
        fact["overrode"].as_array_mut().into_iter().flatten().for_each(|it| cut_list(it, "value"));
        fact
    });
    json!({"enabled": enabled, "root": root, "conflicts": conflicts, "facts": first(count, facts)})
}

fn claims(Moment { world, time }: Moment) -> Value {
    let verification::Summary { trust, open, claims, safeguards } =
        verification::summary(world, time);
    // A reflex may be older than any claim in the summary.
    let mut total = 0;
    let every = verification::claims(world, time).rev().inspect(|_| total += 1);
    let reflexes = first_of(Vec::from_iter(every.filter(|it| it.reflex || it.retired)));
    json!({"enabled": world.resource::<VerificationSettings>().enabled, "trust": trust,
        "open": open, "claims": first(total, claims), "reflexes": reflexes,
        "safeguards": first(safeguards.len(), safeguards.iter().rev())})
}

fn patterns_and_inquiries(Moment { world, time }: Moment) -> Value {
    let Patterns { patterns, count, skills, days } = patterns(world, time, None);
    let Inquiries { inquiries, boundaries, hold } = inquiries(world, time);
    json!({"enabled": world.resource::<PatternSettings>().enabled, "days": days, "hold": hold,
        "patterns": first(count, patterns), "skills": first_of(skills),
        "inquiries": first(inquiries.len(), inquiries.iter().rev()),
        "boundaries": first_of(boundaries)})
}

fn thresholds(world: &World) -> Value {
    let summary = profile::summary(world);
    let mut part = json!(summary);
    for (place, layer) in summary.layers.iter().enumerate() {
        part["layers"][place]["id"] = json!(layer.layer.id());
    }
    part
}

pub(super) fn reflection(run: &Run, ask: &Ask) -> Result<Value> {
    let name = ask.kind.as_deref().unwrap_or(PARTS[0]);
    let read: fn(Moment) -> Value = match name {
        "associations" => associations,
        "facts" => |it| facts(it.world),
        "claims" => claims,
        "patterns" => patterns_and_inquiries,
        "profile" => |it| thresholds(it.world),
        _ => return Err(Error::Unknown(format!("part of reflection called {name:?}"))),
    };
    let mut part = run.read(ask.at, read)?;
    rewrite_texts(&mut part, |text| start_of(text, TEXT_BYTES));
    part["is"] = name.into();
    Ok(part)
}
