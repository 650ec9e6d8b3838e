//! A stream's states in a bounded number of columns.

use std::{cmp::Reverse, collections::BTreeSet};

use cortexel::{
    Id, Time,
    bevy_ecs::prelude::*,
    cognition::{
        Burnout, Burst, Changes, CognitionSettings, Energy, Estimate, Facet, Forecast, Momentum,
        Observation, ObservationKind, Observations, Outlook, Prompt, Reading, Stream,
    },
    core::{CallOutcome, InSession, SessionEvents, SessionInfo, ToolCall, ToolEnd},
};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Ask, start_of};
use crate::{Result, Run};

const USUAL_COLUMNS: usize = 400;
pub(crate) const MOST_COLUMNS: usize = 2000;
const MOST_STREAMS: usize = 100;
const PROMPT_BYTES: usize = 120;
const FURTHEST: usize = Forecast::HORIZONS[1];

#[derive(Clone, Copy, PartialEq, Serialize)]
pub(super) struct Levels {
    momentum: Momentum,
    burnout: Burnout,
    energy: Energy,
    burst: Burst,
}

impl From<&Estimate> for Levels {
    fn from(&Estimate { momentum, burnout, energy, burst, .. }: &Estimate) -> Self {
        Self { momentum, burnout, energy, burst }
    }
}

impl From<Outlook> for Levels {
    fn from(Outlook { momentum, burnout, energy, burst, .. }: Outlook) -> Self {
        Self { momentum, burnout, energy, burst }
    }
}

/// A stream's observations, in order.
pub(super) struct Steps<'a> {
    world: &'a World,
    pub all: Vec<(Entity, &'a Observation)>,
}

impl<'a> Steps<'a> {
    pub fn of(world: &'a World, stream: Option<Entity>) -> Self {
        let observations = stream.and_then(|stream| world.get::<Observations>(stream));
        let entities = observations.into_iter().flat_map(RelationshipTarget::iter);
        let mut all =
            Vec::from_iter(entities.filter_map(|it| Some((it, world.get::<Observation>(it)?))));
        all.sort_by_key(|(_, observation)| observation.index);
        Self { world, all }
    }

    /// The state `ahead` steps after `step`, unless it was set afresh on the way.
    pub fn outcome(&self, step: usize, ahead: usize) -> Option<Levels> {
        let way = self.all.get(step + 1..=step + ahead)?;
        let estimate = self.world.get::<Estimate>(way.last()?.0)?;
        way.iter().all(|(_, it)| !it.fresh).then(|| estimate.into())
    }

    /// Whether the rules saw no break before `step`. Waiting for a long render is not one.
    fn carries_on(&self, step: usize) -> bool {
        let reading = self.all.get(step).and_then(|it| self.world.get::<Reading>(it.0));
        reading.is_some_and(|it| it.without_break > 1)
    }

    fn outlook(&self, step: usize) -> Option<Outlook> {
        Some(self.world.get::<Forecast>(self.all[step].0)?.0?.fifth)
    }

    /// The tool calls of the sessions that these steps are in.
    pub fn calls(&self) -> impl Iterator<Item = (EntityRef<'a>, &'a ToolCall)> + use<'a> {
        let world = self.world;
        let sessions = self.all.iter().filter_map(|&(it, _)| Some(world.get::<InSession>(it)?.0));
        let events = BTreeSet::from_iter(sessions)
            .into_iter()
            .filter_map(|it| world.get::<SessionEvents>(it));
        let events = events.flat_map(RelationshipTarget::iter).map(|it| world.entity(it));
        events.filter_map(|event| Some((event, event.get::<ToolCall>()?)))
    }
}

#[derive(Default, Serialize)]
struct Column {
    from: usize,
    to: usize,
    start: Time,
    end: Time,
    pause: Option<f64>,
    observation: Option<Id>,
    state: Option<Levels>,
    changed: Vec<Facet>,
    load: Option<(f64, f64)>,
    risk: Option<f64>,
    expected: Option<Levels>,
    judged: u64,
    right: u64,
    prompts: u64,
    prompt: Option<String>,
    calls: u64,
    errors: u64,
    sleeps: u64,
}

impl Column {
    fn fill(&mut self, steps: &Steps) {
        let mut shown = None;
        for step in self.from..self.to.min(steps.all.len()) {
            let (entity, observation) = (steps.world.entity(steps.all[step].0), steps.all[step].1);
            let changes = entity.get::<Changes>().into_iter().flat_map(|it| &it.0);
            let changes = changes.filter(|change| change.facet != Facet::Context);
            let gravity =
                changes.clone().map(|it| if it.facet == Facet::Burnout { it.to } else { 0 });
            shown = shown.max(Some((gravity.max(), step)));
            for change in changes {
                self.changed.extend(Some(change.facet).filter(|it| !self.changed.contains(it)));
            }
            self.prompts += u64::from(observation.kind == ObservationKind::Prompt);
            let Some(estimate) = entity.get::<Estimate>().filter(|_| observation.estimated) else {
                continue;
            };
            let burnout =
                self.state.map_or(estimate.burnout, |it| it.burnout.max(estimate.burnout));
            self.state = Some(Levels { burnout, ..estimate.into() });
            let (least, most) = self.load.unwrap_or((estimate.load, estimate.load));
            self.load = Some((least.min(estimate.load), most.max(estimate.load)));
            let risks = self.risk.into_iter().chain(steps.outlook(step).map(|it| it.red_risk));
            self.risk = risks.reduce(f64::max);
            let earlier =
                step.checked_sub(FURTHEST).filter(|&it| steps.outcome(it, FURTHEST).is_some());
            self.expected = earlier.and_then(|it| steps.outlook(it)).map(Levels::from);
            self.judged += u64::from(self.expected.is_some());
            self.right += u64::from(self.expected == Some(estimate.into()));
        }
        if let Some(shown) = shown.map(|(_, step)| steps.world.entity(steps.all[step].0)) {
            self.observation = shown.get().copied();
            self.prompt = shown.get::<Prompt>().map(|it| start_of(&it.text, PROMPT_BYTES));
        }
    }
}

/// The longest streams with their names, and how many there are in all.
fn streams(world: &World) -> (Vec<(Id, Value)>, usize) {
    let Some(mut query) = world.try_query::<(&Id, &Stream)>() else { return Default::default() };
    let mut all = Vec::from_iter(query.iter(world).filter(|(_, it)| it.observations > 0));
    all.sort_unstable_by_key(|&(id, stream)| (Reverse(stream.observations), id));
    let describe = |&(&id, stream): &(&Id, &Stream)| {
        let session = stream.session.and_then(|it| it.get::<SessionInfo>(world));
        let name = match session.map(|it| it.name.as_str()) {
            _ if id == cortexel::person() => "The person".to_owned(),
            _ if stream.past => "Earlier transcripts".to_owned(),
            name => start_of(name.unwrap_or("A forgotten session"), PROMPT_BYTES),
        };
        (id, json!({"id": id, "name": name, "observations": stream.observations}))
    };
    (all.iter().take(MOST_STREAMS).map(describe).collect(), all.len())
}

/// When each call started, and whether it went wrong.
fn calls(steps: &Steps) -> Vec<(Time, bool)> {
    let is_error = |end: Option<&ToolEnd>| end.is_some_and(|it| it.outcome != CallOutcome::Ok);
    if !steps.all.is_empty() {
        return steps.calls().map(|(it, call)| (call.started, is_error(it.get()))).collect();
    }
    let Some(mut all) = steps.world.try_query::<(&ToolCall, Option<&ToolEnd>)>() else {
        return Vec::new();
    };
    all.iter(steps.world).map(|(call, end)| (call.started, is_error(end))).collect()
}

pub(super) fn timeline(run: &Run, ask: &Ask) -> Result<Value> {
    let passes = run.history.sleeps()?.into_iter();
    let sleeps = Vec::from_iter(
        passes.filter(|it| ask.at.is_none_or(|at| it.input <= at)).map(|it| it.time),
    );
    run.read(ask.at, |moment| {
        let world = moment.world;
        let (streams, stream_count) = streams(world);
        let stream = ask.stream.or(streams.first().map(|it| it.0));
        let steps = Steps::of(world, stream.and_then(|id| id.entity(world)));
        let calls = if steps.all.is_empty() && stream_count > 0 { Vec::new() } else { calls(&steps) };
        let mut axis = Vec::from_iter(steps.all.iter().map(|(_, it)| it.time));
        if stream_count == 0 {
            axis.extend(calls.iter().map(|it| it.0).chain(sleeps.iter().copied()));
            axis.sort_unstable();
        }

        let to = ask.to.unwrap_or(usize::MAX).min(axis.len());
        let from = ask.from.min(to);
        let count = ask.columns.unwrap_or(USUAL_COLUMNS).clamp(1, MOST_COLUMNS).min(to - from);
        let a_break = world.resource::<CognitionSettings>().break_seconds;
        let edge = |column| from + (to - from) * column / count;
        let mut columns = Vec::from_iter((0..count).map(|column| {
            let (from, to) = (edge(column), edge(column + 1));
            let gaps = (from.max(1)..to).map(|step| (step, axis[step].since(axis[step - 1])));
            let breaks = gaps.filter(|&(step, gap)| gap >= a_break && !steps.carries_on(step));
            let pause = breaks.map(|(_, gap)| gap).reduce(f64::max);
            let (start, end) = (axis[from], axis[to - 1]);
            let mut column = Column { from, to, start, end, pause, ..Column::default() };
            column.fill(&steps);
            column
        }));

        // What came before the whole axis counts towards its first column.
        let starts = Vec::from_iter(columns.iter().map(|it| it.start));
        let place = |time: Time| {
            let place = starts.partition_point(|&start| start <= time).checked_sub(1);
            let is_shown = count > 0 && axis.get(to).is_none_or(|&next| time < next);
            place.or((from == 0).then_some(0)).filter(|_| is_shown)
        };
        for (place, is_error) in calls.iter().filter_map(|it| Some((place(it.0)?, it.1))) {
            columns[place].calls += 1;
            columns[place].errors += u64::from(is_error);
        }
        sleeps.iter().filter_map(|&time| place(time)).for_each(|place| columns[place].sleeps += 1);
        json!({
            "streams": Vec::from_iter(streams.into_iter().map(|it| it.1)),
            "stream_count": stream_count,
            "stream": stream,
            "levels": {"momentum": Momentum::ALL, "burnout": Burnout::ALL, "energy": Energy::ALL, "burst": Burst::ALL},
            "length": axis.len(),
            "from": from,
            "to": to,
            "columns": columns,
        })
    })
}
