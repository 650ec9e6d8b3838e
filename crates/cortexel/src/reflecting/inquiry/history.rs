//! The person's history, laid out by day. A day is the unit of evidence: what happens within one
//! sitting is too alike to count twice.

use std::{collections::BTreeMap, path::Path};

use bevy_ecs::prelude::*;
use cortexel_cognition::{CognitionSettings, Estimate, Observation, OfStream, Prompt, Reading};
use cortexel_core::{
    CallOutcome, Id, InSession, Session, SessionInfo, Time, ToolCall, ToolEnd, ToolTarget,
};
use cortexel_memory::{Citation, Deposited, Hidden, Record, Superseded};
use cortexel_reflect::inquiry::{
    Finding, Measure, PatternKind, PatternSettings, Topic, WordKey, is_the_persons,
};

const MOST_EVIDENCE: usize = 12;

/// The projects whose words may be read; `None` is all of them.
pub(super) type Scopes<'a> = Option<&'a [Option<String>]>;

/// A memory, an exchange or a finished tool call.
pub(super) struct Event<'a> {
    pub id: Id,
    pub time: Time,
    pub text: &'a str,
    pub domains: Vec<&'a str>,
    load: Option<f64>,
    frustration: Option<f64>,
    failed: Option<bool>,
}

/// The events of one day, in order.
pub(super) type Day<'a> = Vec<Event<'a>>;

impl<'a> Event<'a> {
    pub fn measure(&self, measure: Measure) -> Option<f64> {
        match measure {
            Measure::Load => self.load,
            Measure::Frustration => self.frustration,
            Measure::Failures => self.failed.map(f64::from),
            Measure::Share => None,
        }
    }

    pub fn read(world: &'a World, entity: EntityRef<'a>, scopes: Scopes) -> Option<Self> {
        let id = *entity.get()?;
        let (text, domains, load, frustration, failed) = Default::default();
        let bare = Self { id, time: Time::default(), text, domains, load, frustration, failed };
        let in_reach = |scope: Option<&str>| {
            scopes.is_none_or(|scopes| scopes.iter().any(|it| it.as_deref() == scope))
        };
        if let (Some(deposited), Some(record)) = (entity.get::<Deposited>(), entity.get::<Record>())
        {
            let is_shown = !entity.contains::<Hidden>() && !entity.contains::<Superseded>();
            // Replay's tags say how a memory was found, not what it is about.
            let tags = record.tags.iter().filter(|_| !entity.contains::<Citation>());
            let domains = tags.map(|tag| tag.strip_prefix("domain:").unwrap_or(tag)).collect();
            let event = Self { time: deposited.created, text: &record.payload, domains, ..bare };
            return (is_shown && in_reach(record.scope.as_deref())).then_some(event);
        }
        // A session without its details was forgotten.
        let project = &world.get::<SessionInfo>(entity.get::<InSession>()?.0)?.project;
        let has_words = in_reach(Some(project.as_str()).filter(|it| !it.is_empty()));
        if let Some(end) = entity.get::<ToolEnd>() {
            let changes = entity.get::<ToolTarget>().into_iter().flat_map(|it| &it.changes);
            let domains = changes.filter(|_| has_words).filter_map(|it| file_type(it)).collect();
            let failed = matches!(end.outcome, CallOutcome::Ok | CallOutcome::Failed)
                .then_some(end.outcome == CallOutcome::Failed);
            return Some(Self { time: entity.get::<ToolCall>()?.started, domains, failed, ..bare });
        }
        let (observation, reading) = (entity.get::<Observation>()?, entity.get::<Reading>()?);
        let stream = world.get_entity(entity.get::<OfStream>()?.0).ok()?;
        let is_estimated = observation.estimated && world.resource::<CognitionSettings>().enabled;
        let domain = Some(reading.domain.as_str()).filter(|it| has_words && !it.is_empty());
        is_the_persons(*stream.get()?, stream.contains::<Session>()).then(|| Self {
            time: observation.time,
            text: entity.get::<Prompt>().filter(|_| has_words).map_or("", |it| &it.text),
            domains: Vec::from_iter(domain),
            load: entity.get::<Estimate>().filter(|_| is_estimated).map(|it| it.load),
            frustration: is_estimated.then_some(reading.frustration),
            ..bare
        })
    }
}

/// A path's extension with its dot, which is the domain of a change to that file.
fn file_type(path: &str) -> Option<&str> {
    let extension = Path::new(path).extension()?.to_str()?;
    let is_one = (1..=8).contains(&extension.len()) && extension.chars().all(char::is_alphanumeric);
    path.strip_suffix(extension).filter(|_| is_one).and_then(|stem| path.get(stem.len() - 1..))
}

/// The days on which anything happened up to `now`, oldest first, each with its number.
pub(super) fn days<'a>(world: &'a World, now: Time, scopes: Scopes) -> BTreeMap<i64, Day<'a>> {
    let settings = world.resource::<PatternSettings>();
    let mut days = BTreeMap::<_, Day>::new();
    if let Some(mut entities) = world.try_query_filtered::<EntityRef, With<Id>>() {
        let events = entities.iter(world).filter_map(|it| Event::read(world, it, scopes));
        for event in events.filter(|event| event.time <= now) {
            days.entry(settings.day(event.time)).or_default().push(event);
        }
    }
    days.values_mut().for_each(|day| day.sort_unstable_by_key(|it| (it.time, it.id)));
    days
}

/// The last `count` of some days.
pub(super) fn latest<T>(days: &[T], count: usize) -> &[T] {
    &days[days.len().saturating_sub(count)..]
}

pub(super) fn key_of(term: &str) -> WordKey {
    Id::named("topic", term).as_u128() as WordKey
}

/// The keys of a subject's words, in order. One with only common words is taken whole.
pub(super) fn keys_of(subject: &str) -> Vec<WordKey> {
    let mut keys = Vec::new();
    cortexel_text::for_each_term(subject, |term| keys.push(key_of(term)));
    if keys.is_empty() {
        keys.push(key_of(&subject.trim().to_lowercase()));
    }
    keys.sort_unstable();
    keys.dedup();
    keys
}

/// A finding from one witness for each day. Its `chance` is corrected only within its kind.
pub(super) fn finding(
    (kind, keys): (PatternKind, Vec<WordKey>),
    (measure, usual, seen): (Measure, f64, f64),
    chance: f64,
    witnesses: &[&Event],
) -> Option<Finding> {
    Some(Finding {
        topic: Topic { kind, keys },
        measure,
        part: None,
        usual,
        seen,
        chance,
        days: witnesses.len() as u32,
        first: witnesses.first()?.time,
        last: witnesses.last()?.time,
        evidence: latest(witnesses, MOST_EVIDENCE).iter().map(|it| it.id).collect(),
    })
}
