//! The schedule as bevy built it: order, sets, edges and access.

use std::any::TypeId;

use bevy_ecs::{
    prelude::*,
    query::InvertibleComponentIdSet,
    schedule::{
        FixedBitSet, NodeId, ScheduleGraph, SystemKey, SystemWithAccess,
        graph::Direction::{Incoming, Outgoing},
    },
    system::SystemAccess,
};
use cortexel_core::Engine;
use foldhash::HashSet;

use super::System;

/// What does not change while a world runs.
pub(super) struct Outline {
    /// In order of running, with no times.
    pub systems: Vec<System>,
    /// For each of `systems`, whether it leaves commands to be applied after it.
    pub has_commands: Vec<bool>,
    /// Where each of [`Engine::probed_systems`] is in `systems`.
    pub probed: Vec<usize>,
    pub edges: Vec<(usize, usize)>,
    /// Where the system that applies inputs is.
    pub ingest: usize,
}

const INGEST: &str = "cortexel_core::ingest::ingest";

impl Outline {
    pub fn of(engine: &Engine) -> Self {
        let (schedule, probed) = (engine.schedule(), engine.probed_systems());
        // An engine's schedule is always built. Its sync points are not shown.
        let built = schedule.systems_with_access().into_iter().flatten();
        let (keys, built): (Vec<_>, Vec<_>) = built
            .filter(|(_, it)| it.system().system_type() != TypeId::of::<ApplyDeferred>())
            .unzip();
        let paths: Vec<_> = built.iter().map(|it| it.system().name().to_string()).collect();
        let systems: Vec<_> = (keys.iter().zip(&built).zip(names(&paths)))
            .map(|((&key, system), name)| {
                describe(engine.world(), system, name, sets(schedule.graph(), key))
            })
            .collect();
        Self {
            has_commands: built.iter().map(|system| system.system().has_deferred()).collect(),
            probed: probed.iter().filter_map(|key| keys.iter().position(|it| it == key)).collect(),
            edges: edges(schedule.graph(), &keys),
            ingest: paths.iter().position(|path| path == INGEST).unwrap_or_default(),
            systems,
        }
    }
}

fn describe(world: &World, system: &SystemWithAccess, name: String, sets: Vec<String>) -> System {
    let exclusive = matches!(system.access(), SystemAccess::Exclusive);
    let mut described = System { name, sets, exclusive, ..System::default() };
    if let SystemAccess::Shared(access) = system.access() {
        let access = access.combined_access();
        described.reads = components(world, &access.reads().difference(access.writes()));
        described.writes = components(world, access.writes());
    }
    described
}

fn components(world: &World, set: &InvertibleComponentIdSet) -> Vec<String> {
    let Some(set) = set.as_finite_set() else { return vec!["any component".into()] };
    let names = set.iter().filter_map(|id| world.components().get_name(id));
    let mut names: Vec<_> = names.map(|name| name.shortname().to_string()).collect();
    names.sort_unstable();
    names
}

/// The last part of each path, with as many modules as tell it from the others, or else a number.
fn names(paths: &[String]) -> Vec<String> {
    let parts: Vec<Vec<_>> = paths.iter().map(|path| parts(path)).collect();
    let name = |(position, own): (usize, &Vec<String>)| {
        let rivals = || parts.iter().filter(|&other| other != own);
        let mut tails = (0..own.len()).rev().map(|start| &own[start..]);
        let tail = tails.find(|tail| rivals().all(|other| !other.ends_with(tail))).unwrap_or(own);
        match parts[..position].iter().filter(|&other| other == own).count() {
            0 => tail.join("::"),
            twins => format!("{} ({})", tail.join("::"), twins + 1),
        }
    };
    parts.iter().enumerate().map(name).collect()
}

/// The modules of a path and then its name, which for a closure includes the function around it.
fn parts(path: &str) -> Vec<String> {
    let path = path.replace("::{{closure}}", " (closure)");
    let plain = path.find(|it: char| !it.is_alphanumeric() && !"_:".contains(it));
    let name_start = path[..plain.unwrap_or(path.len())].rfind("::").map_or(0, |at| at + 2);
    let (modules, name) = path.split_at(name_start);
    let name = disqualified::ShortName(name).to_string();
    modules.split_terminator("::").map(str::to_owned).chain([name]).collect()
}

/// The named sets around a system, outermost first.
fn sets(graph: &ScheduleGraph, system: SystemKey) -> Vec<String> {
    fn climb(graph: &ScheduleGraph, node: NodeId, names: &mut Vec<String>) {
        for parent in graph.hierarchy().neighbors_directed(node, Incoming) {
            climb(graph, parent, names);
            let set = parent.as_set().and_then(|key| graph.system_sets.get(key));
            let named = set.filter(|set| !set.is_anonymous() && set.system_type().is_none());
            let name = named.map(|set| format!("{set:?}"));
            names.extend(name.filter(|name| !names.contains(name)));
        }
    }
    let mut names = Vec::new();
    climb(graph, system.into(), &mut names);
    names
}

/// The fewest edges that imply every ordering of `systems`, which are in order of running.
fn edges(graph: &ScheduleGraph, systems: &[SystemKey]) -> Vec<(usize, usize)> {
    let later: Vec<FixedBitSet> = (systems.iter())
        .map(|&system| {
            let started = starting_after(graph, system);
            (0..systems.len()).filter(|&it| started.contains(&systems[it].into())).collect()
        })
        .collect();
    let mut edges = Vec::new();
    for (from, all) in later.iter().enumerate() {
        let mut direct = all.clone();
        all.ones().for_each(|between| direct.difference_with(&later[between]));
        edges.extend(direct.ones().map(|to| (from, to)));
    }
    edges
}

/// The systems and sets that start only once `system` has ended. An empty set passes order on.
fn starting_after(graph: &ScheduleGraph, system: SystemKey) -> HashSet<NodeId> {
    let (mut started, mut ended) = (HashSet::default(), HashSet::default());
    let (mut starting, mut ending) = (Vec::new(), vec![NodeId::from(system)]);
    while let Some(node) = ending.pop() {
        if ended.insert(node) {
            ending.extend(graph.hierarchy().neighbors_directed(node, Incoming));
            starting.extend(graph.dependency().neighbors_directed(node, Outgoing));
        }
        while let Some(node) = starting.pop() {
            if started.insert(node) {
                starting.extend(graph.hierarchy().neighbors_directed(node, Outgoing));
                ending.push(node);
            }
        }
    }
    started
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_short_and_distinct() {
        let cases = [
            ("farm::jobs::flag", "flag"),
            ("farm::jobs::clear", "jobs::clear"),
            ("farm::turns::clear", "turns::clear"),
            ("farm::count<farm::jobs::Job>", "count<Job>"),
            ("farm::register::{{closure}}", "register (closure)"),
            ("farm::register::{{closure}}", "register (closure) (2)"),
            (
                "<farm::Farm as bevy_app::Plugin>::build::{{closure}}",
                "<Farm as Plugin>::build (closure)",
            ),
        ];
        let paths = cases.map(|(path, _)| path.to_owned());
        assert_eq!(super::names(&paths), cases.map(|(_, name)| name));
    }
}
