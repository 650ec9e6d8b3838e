//! One step of a timeline, with what led to it and what followed.

use std::collections::BTreeMap;

use cortexel::{
    Id, State,
    bevy_ecs::prelude::*,
    cognition::{Forecast, OfStream, Prompt},
    core::{ToolCall, ToolEnd, ToolError, ToolTarget},
    operations::advice,
};
use serde_json::{Value, json};

use super::{Ask, entities::Catalogue, timeline::Steps};
use crate::{Error, Result, Run};

fn call((entity, call): (EntityRef, &ToolCall)) -> Option<Value> {
    let end = entity.get::<ToolEnd>();
    Some(json!({
        "id": entity.get::<Id>()?,
        "name": call.name,
        "target": entity.get::<ToolTarget>().map(|it| &it.target),
        "started": call.started,
        "seconds": end.map(|end| end.ended.since(call.started)),
        "outcome": end.map(|end| end.outcome),
        "error": entity.get::<ToolError>().map(|it| &it.excerpt),
    }))
}

pub(super) fn observation(run: &Run, ask: &Ask) -> Result<Value> {
    let id = ask.id()?;
    let input = run.history.made_by(id)?;
    let found = run.read(ask.at, |moment| {
        let (world, state) = (moment.world, State::of_observation(moment.world, id)?);
        let steps = Steps::of(world, id.get::<OfStream>(world).map(|it| it.0));
        let step = steps.all.partition_point(|(_, it)| it.index < state.index);
        let outcome =
            Forecast::HORIZONS.into_iter().filter_map(|it| Some((it, steps.outcome(step, it)?)));
        let next = steps.all.get(step + 1).map(|(_, it)| it.time);
        let is_its =
            |time| (step == 0 || time >= state.time) && next.is_none_or(|next| time < next);
        let mut calls = Vec::from_iter(steps.calls().filter(|(_, call)| is_its(call.started)));
        calls.sort_by_key(|(entity, call)| (call.started, entity.get::<Id>().copied()));
        Some(json!({
            "prompt": id.get::<Prompt>(world).map(|it| &it.text),
            "session": state.session.map(|it| Catalogue::of(world).reference(it)),
            "advice": advice(&state),
            "outcome": BTreeMap::from_iter(outcome),
            "calls": ask.page(calls.len(), calls, call),
            "input": input,
            "state": state,
        }))
    })?;
    found.ok_or_else(|| Error::Unknown(format!("observation {id} at this point")))
}
