//! Turns, the calls that came to the gate, and what it made of them.

use std::cmp::Reverse;

use cortexel::{
    Id, Time,
    agent::{
        Action, AwaitingApproval, Decision, Ended, Progress, Provenance, Turn, TurnEnd, TurnPrompt,
        TurnReply,
    },
    audit::Health,
    bevy_ecs::{
        prelude::*,
        query::{QueryFilter, ReadOnlyQueryData},
    },
    core::{ActsFor, ChildCallOf, ChildCalls, InSession, ToolCall, ToolEnd, ToolError, ToolTarget},
    inspection::label,
};
use serde_json::{Value, json};

use super::{Ask, LONGEST_PAGE, entities::Catalogue, start_of};
use crate::{Error, Result, Run};

pub(crate) const LISTS: [&str; 4] = ["turns", "calls", "waiting", "refused"];
const ROW_BYTES: usize = 160;
const DETAIL_BYTES: usize = 16_000;

/// A turn or a call, by when it began. The id settles ties, so every replay lists alike.
type Begun = (Time, Id);

fn gather<D: ReadOnlyQueryData, F: QueryFilter, T>(
    world: &World,
    pick: impl FnMut(D::Item<'_, '_>) -> Option<T>,
) -> Vec<T> {
    let query = world.try_query_filtered::<D, F>();
    query.map(|mut it| it.iter(world).filter_map(pick).collect()).unwrap_or_default()
}

fn calls<F: QueryFilter>(
    world: &World,
    is_wanted: impl Fn(&Action, &Decision) -> bool,
) -> Vec<Begun> {
    gather::<(&Id, &ToolCall, &Action, &Decision), F, _>(world, |(&id, call, action, decision)| {
        is_wanted(action, decision).then_some((call.started, id))
    })
}

fn listed(world: &World, list: &str) -> Option<Vec<Begun>> {
    Some(match list {
        "turns" => gather::<(&Id, &Turn), (), _>(world, |(&id, turn)| Some((turn.started, id))),
        "calls" => calls::<()>(world, |_, _| true),
        "waiting" => calls::<With<AwaitingApproval>>(world, |_, _| true),
        "refused" => calls::<()>(world, |_, decision| decision.refusal.is_some()),
        _ => return None,
    })
}

fn agent<'a>(world: &'a World, entity: EntityRef) -> Option<&'a str> {
    label(world.entity(entity.get::<ActsFor>()?.0))
}

/// A turn or a call, with its words cut to `bytes`.
fn describe(world: &World, id: Id, bytes: usize) -> Option<Value> {
    let entity = world.entity(id.entity(world)?);
    let cut = |text: Option<&String>| text.map(|it| start_of(it, bytes));
    if let Some(turn) = entity.get::<Turn>() {
        let reply = entity.get::<TurnReply>();
        return Some(json!({
            "is": "turn", "id": id, "agent": agent(world, entity), "origin": turn.origin,
            "started": turn.started, "delegate": turn.delegate, "expert": turn.expert,
            "recalled": turn.recalled, "end": entity.get::<TurnEnd>(),
            "prompt": cut(entity.get::<TurnPrompt>().map(|it| &it.excerpt)),
            "reply": cut(reply.map(|it| &it.excerpt)), "error": cut(reply.map(|it| &it.error)),
        }));
    }
    let (call, action) = (entity.get::<ToolCall>()?, entity.get::<Action>()?);
    Some(json!({
        "is": "call", "id": id, "agent": agent(world, entity), "origin": action.origin,
        "started": call.started, "tool": call.name, "turn": action.turn,
        "parent": entity.get::<ChildCallOf>().and_then(|it| world.get::<Id>(it.0)),
        "decision": entity.get::<Decision>()?, "progress": Progress::of(world, id)?,
        "reversible": action.risk.irreversible_steps == 0,
        "until": entity.get::<AwaitingApproval>().map(|it| it.until),
        "ended": entity.get::<ToolEnd>().map(|it| it.ended),
        "arguments": cut(entity.get::<ToolTarget>().map(|it| &it.target)),
        "error_type": entity.get::<Ended>().map(|it| &it.error_type),
        "error": cut(entity.get::<ToolError>().map(|it| &it.excerpt)),
    }))
}

pub(super) fn agents(run: &Run, ask: &Ask) -> Result<Value> {
    run.read(ask.at, |moment| {
        let count = |list| (list, listed(moment.world, list).map_or(0, |it| it.len()));
        let Health { overall, agents, recommendations, .. } = Health::of(moment.world);
        let mut worst_first = agents;
        worst_first.sort_by_key(|it| Reverse(it.failures));
        let agents = Ask::default().page(worst_first.len(), worst_first, Some);
        json!({"counts": Value::from_iter(LISTS.map(count)), "overall": overall, "agents": agents,
            "recommendations": recommendations})
    })
}

pub(super) fn acts(run: &Run, ask: &Ask) -> Result<Value> {
    let list = ask.kind.as_deref().unwrap_or("calls");
    let page = run.read(ask.at, |moment| {
        let mut all = listed(moment.world, list)?;
        // Only the page that is asked for is put in order.
        let (total, newest_first) = (all.len(), |a: &Begun, b: &Begun| b.cmp(a));
        let (start, end) =
            (ask.offset.min(total), ask.offset.saturating_add(ask.limit()).min(total));
        if end < total {
            all.select_nth_unstable_by(end, newest_first);
        }
        if start < end {
            all[..end].select_nth_unstable_by(start, newest_first);
            all[start..end].sort_unstable_by(newest_first);
        }
        Some(ask.page(total, all, |(_, id)| describe(moment.world, id, ROW_BYTES)))
    })?;
    page.ok_or_else(|| Error::Unknown(format!("list called {list:?}")))
}

fn children(world: &World, call: Id) -> Vec<Begun> {
    let children = call.get::<ChildCalls>(world).into_iter().flat_map(|it| it.iter());
    children.filter_map(|it| Some((world.get::<ToolCall>(it)?.started, *world.get(it)?))).collect()
}

/// These calls, each followed by those within it, with their depths.
fn nested(world: &World, roots: Vec<Begun>) -> Vec<(Id, usize)> {
    let last_first = |mut calls: Vec<Begun>, depth| {
        calls.sort_unstable();
        calls.into_iter().rev().map(move |(_, id)| (id, depth))
    };
    let (mut to_visit, mut all) = (Vec::from_iter(last_first(roots, 0)), Vec::new());
    while let Some((id, depth)) = to_visit.pop() {
        all.push((id, depth));
        to_visit.extend(last_first(children(world, id), depth + 1));
    }
    all
}

pub(super) fn act(run: &Run, ask: &Ask) -> Result<Value> {
    let id = ask.id()?;
    let input = run.history.made_by(id)?;
    let found = run.read(ask.at, |moment| {
        let (world, name) = (moment.world, id.to_string());
        let act = describe(world, id, DETAIL_BYTES)?;
        let roots = match id.get::<Turn>(world) {
            Some(_) => calls::<Without<ChildCallOf>>(world, |action, _| action.turn == Some(id)),
            None => children(world, id),
        };
        let (within, first) =
            (nested(world, roots), Ask { limit: Some(LONGEST_PAGE), ..Ask::default() });
        let within = first.page(within.len(), within, |(id, depth)| {
            Some(json!({"depth": depth, "call": describe(world, id, ROW_BYTES)?}))
        });
        let record = gather::<&Provenance, (), _>(world, |it| (it.call == name).then(|| json!(it)));
        let session = id.get::<InSession>(world).and_then(|it| world.get::<Id>(it.0));
        let session = session.map(|&it| Catalogue::of(world).reference(it));
        Some(json!({"act": act, "within": within, "provenance": record.first(), "session": session,
            "input": input}))
    })?;
    found.ok_or_else(|| Error::Unknown(format!("turn or call {id} at this point")))
}
