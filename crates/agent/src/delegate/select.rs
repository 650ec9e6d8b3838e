//! Which delegate answers an exchange.

use bevy_ecs::prelude::*;
use cortexel_cognition::{Budget, Latency, Routing};
use cortexel_core::Id;

use super::{Delegate, Enrolled, LatencyClass};

/// The registry in order of priority: the fastest, then the largest context, then the first
/// registered.
pub fn registry(world: &World) -> Vec<(Id, &Delegate)> {
    let Some(mut query) = world.try_query::<(&Id, &Delegate, &Enrolled)>() else {
        return Vec::new();
    };
    let mut all = Vec::from_iter(query.iter(world));
    all.sort_by_key(|&(id, it, enrolled)| {
        (it.latency, std::cmp::Reverse(it.effective_context()), enrolled.order, *id)
    });
    all.into_iter().map(|(&id, delegate, _)| (id, delegate)).collect()
}

/// One of a routing's demands.
#[derive(Clone, Debug, PartialEq)]
pub struct Need {
    /// What a delegate must do to meet it, such as "write code".
    pub what: String,
    /// The names of those that it ruled out.
    pub ruled_out: Vec<String>,
    /// Whether it was skipped, because it would have left nobody.
    pub is_skipped: bool,
}

/// The first of `ranked` to meet the needs that can be met, and what each need did.
pub fn select<'a>(
    mut ranked: Vec<&'a Delegate>,
    routing: &Routing,
) -> (Option<&'a Delegate>, Vec<Need>) {
    let mut needs = Vec::new();
    let mut require = |what: String, meets: &dyn Fn(&Delegate) -> bool| {
        let is_skipped = !ranked.iter().any(|it| meets(it));
        let failing = ranked.extract_if(.., |it| !is_skipped && !meets(it));
        let ruled_out = failing.map(|it| it.name.clone()).collect();
        needs.push(Need { what, ruled_out, is_skipped });
    };
    if routing.requires_coding {
        require("write code".into(), &|it| it.codes);
    }
    let kinds = routing.expert.task_kinds();
    let names = Vec::from_iter(kinds.iter().map(|it| it.name())).join(" or ");
    require(format!("take {names}"), &|it| it.tasks.iter().any(|kind| kinds.contains(kind)));
    let tokens = match routing.budget {
        Budget::Light => 10_000,
        Budget::Medium => 50_000,
        Budget::Heavy => 150_000,
    };
    require(format!("hold {tokens} tokens"), &|it| it.effective_context() >= tokens);
    let slowest = match routing.latency {
        Latency::Realtime => LatencyClass::Realtime,
        Latency::Interactive => LatencyClass::Interactive,
    };
    require(format!("keep {slowest} pace"), &|it| it.latency <= slowest);
    (ranked.first().copied(), needs)
}
