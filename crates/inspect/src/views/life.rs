//! One memory: how it faded, and why it is where it is.

use cortexel::{
    Memory, MemoryState, Time,
    history::{Happening, Life, Stretch},
    inspection::layer_of,
    memory::{MemorySettings, Utility},
};
use serde_json::{Value, json};

use super::Ask;
use crate::{Error, Result, Run};

const CURVE_POINTS: usize = 400;
const MOST_EVENTS: usize = 500;
/// How far the curve goes on into the future, in half-lives.
const LOOK_AHEAD: f64 = 4.0;

pub(super) fn memory(run: &Run, ask: &Ask) -> Result<Value> {
    let id = ask.id()?;
    let mut life = run.history.life(id, ask.at.map_or_else(|| run.last(), Ok)?)?;
    let (memory, utility, settings, time) = run.read(ask.at, |it| {
        let memory = id.entity(it.world).and_then(|entity| Memory::read(it.world, entity, it.time));
        let settings = it.world.resource::<MemorySettings>().clone();
        (memory, id.get::<Utility>(it.world).copied(), settings, it.time)
    })?;
    if memory.is_none() && life.events.is_empty() {
        return Err(Error::Unknown(format!("memory {id} at this point")));
    }
    let half_life = settings.half_life_seconds;
    if life.stretches.is_empty() {
        life.stretches.extend(utility.map(|utility| Stretch {
            from: utility.since,
            utility,
            half_life,
        }));
    }
    let end = match (&memory, life.events.last()) {
        (None, Some(last)) => last.time,
        // Once it has faded there is nothing more to see.
        (Some(memory), _) if memory.utility < settings.prune_below => time,
        _ => time.plus(LOOK_AHEAD * half_life),
    };
    Ok(json!({
        "layer": memory.as_ref().map(layer_of),
        "why": why(memory.as_ref(), &life, &settings),
        "memory": memory,
        "curve": curve(&life.stretches, end),
        "time": time,
        "thresholds": {
            "prune_below": settings.prune_below,
            "consolidate_below": settings.consolidate_below,
            "consolidate_after": settings.consolidate_after,
        },
        "events": life.events[life.events.len().saturating_sub(MOST_EVENTS)..],
    }))
}

pub(super) fn deleted(run: &Run, ask: &Ask) -> Result<Value> {
    let at = ask.at.map_or_else(|| run.last(), Ok)?;
    let ids = run.history.deleted(at)?;
    Ok(ask.page(ids.len(), ids.into_iter().rev(), |id| {
        Some(json!({"id": id, "event": run.history.life(id, at).ok()?.events.pop()?}))
    }))
}

fn curve(stretches: &[Stretch], end: Time) -> Vec<(Time, f64)> {
    let kept =
        Vec::from_iter(stretches.iter().rev().step_by(1 + stretches.len() / CURVE_POINTS).rev());
    let steps = (CURVE_POINTS / kept.len().max(1)).clamp(1, 60);
    let ends = kept.iter().skip(1).map(|next| next.from).chain([end]);
    let points = kept.iter().zip(ends).flat_map(|(stretch, end)| {
        // Closer at the start, where the curve bends, so that a year shows its first day too.
        let time = move |step| {
            stretch.from.plus(end.since(stretch.from) * (step as f64 / steps as f64).powi(2))
        };
        (0..=steps).map(time).map(|time| (time, stretch.utility.at(time, stretch.half_life)))
    });
    points.collect()
}

fn why(memory: Option<&Memory>, life: &Life, settings: &MemorySettings) -> String {
    let last = |what| life.events.iter().rfind(|event| event.what == what);
    let then = |what| {
        let utility = last(what).and_then(|event| event.value);
        utility.map_or("its utility was".to_owned(), |it| format!("its utility was {it:.3},"))
    };
    let &MemorySettings { prune_below, consolidate_below, consolidate_after, .. } = settings;
    let Some(memory) = memory else {
        return match last(Happening::Deleted) {
            Some(_) => format!(
                "A sleep pass deleted it: {} below the threshold, and memory.on_prune was delete.",
                then(Happening::Deleted)
            ),
            None => "A person erased it with forget.".to_owned(),
        };
    };
    let signals = format!("{} of {consolidate_after} signals of attention", memory.attended_count);
    let is_valued = memory.attended_count >= consolidate_after;
    match memory.state {
        _ if memory.hidden => {
            "It was hidden, so recall passes over it. `cortexel unhide` brings it back.".to_owned()
        }
        _ if memory.superseded.is_some() => {
            "A newer memory superseded it, so recall finds it only as of an earlier time."
                .to_owned()
        }
        MemoryState::Archived => format!(
            "A sleep pass archived it: {} below the threshold (now {prune_below}), and it has {signals}. Recall still finds it, and attention brings it back.",
            then(Happening::Archived)
        ),
        MemoryState::StagedForSync | MemoryState::Consolidated => format!(
            "A sleep pass chose it for the cold tier: it had enough attention, and {} below the threshold (now {consolidate_below}). It is kept for good.",
            then(Happening::Staged)
        ),
        _ if memory.protected_floor > 0.0 => {
            format!("It has a floor of {}, so it is never pruned.", memory.protected_floor)
        }
        _ if is_valued => format!(
            "It is in working memory with {signals}, so a sleep pass consolidates it once its utility is below {consolidate_below}."
        ),
        _ => format!(
            "It is in working memory with {signals}, so a sleep pass prunes it once its utility is below {prune_below}."
        ),
    }
}
