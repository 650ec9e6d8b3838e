//! The profile and the world's counts in Prometheus's text format, version 0.0.4.

use std::fmt::Display;

use bevy_ecs::prelude::*;
use cortexel_core::Session;
use cortexel_memory::{Census, SleepLedger};

use super::{Profiler, Queue, System};
use crate::Result;

#[derive(Default)]
struct Exposition {
    text: String,
    family: String,
}

impl Exposition {
    fn family(&mut self, name: &str, kind: &str, help: &str) -> &mut Self {
        self.family = format!("cortexel_{name}");
        self.text += &format!("# HELP {0} {help}\n# TYPE {0} {kind}\n", self.family);
        self
    }

    fn sample(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) {
        let label = |(name, value): &(&str, &str)| {
            let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            format!("{name}=\"{value}\"")
        };
        let labels = labels.iter().map(label).collect::<Vec<_>>().join(",");
        let labels = if labels.is_empty() { labels } else { format!("{{{labels}}}") };
        self.text += &format!("{}{suffix}{labels} {value}\n", self.family);
    }

    fn one(&mut self, value: u64) {
        self.sample("", &[], value);
    }

    fn each<'a>(&mut self, label: &str, values: impl IntoIterator<Item = (&'a str, u64)>) {
        values.into_iter().for_each(|(name, value)| self.sample("", &[(label, name)], value));
    }

    fn summaries(&mut self, label: &str, rows: impl IntoIterator<Item = System>) {
        for System { name, runs, median, p99, total, .. } in rows {
            let label = (label, name.as_str());
            for (quantile, value) in [("0.5", median), ("0.99", p99)] {
                self.sample("", &[label, ("quantile", quantile)], value.unwrap_or(f64::NAN));
            }
            self.sample("_sum", &[label], total);
            self.sample("_count", &[label], runs);
        }
    }
}

/// Counts by archetype, so it visits no entity.
fn sessions(world: &World) -> u64 {
    let session = world.component_id::<Session>();
    let holders = world.archetypes().iter().filter(|it| session.is_some_and(|id| it.contains(id)));
    holders.map(|archetype| u64::from(archetype.len())).sum()
}

impl Profiler {
    /// The profile and the world's counts as Prometheus text. Its cost does not grow with the world.
    pub fn metrics(&self) -> Result<String> {
        let (shared, meter) = (self.shared()?, &self.meter);
        shared.store.as_ref().map_or(Ok(()), |store| store.refresh(&shared.engine))?;
        let engine = shared.engine.read();
        let world = engine.world();
        meter.queues.look(world);
        let (Census { states, protected }, sessions) = (*world.resource(), sessions(world));
        let passes = world.resource::<SleepLedger>().passes;
        drop(engine);

        let (inputs, queues): (Vec<_>, _) = (meter.inputs().collect(), meter.queues.list());
        let depths = |of: fn(&Queue) -> u64| queues.iter().map(move |it| (it.name, of(it)));
        let mut out = Exposition::default();
        out.family("ticks_total", "counter", "Runs of the schedule.").one(meter.ticks.get());
        out.family("inputs_total", "counter", "Inputs that the world accepted.")
            .each("kind", inputs.iter().map(|input| (input.name.as_str(), input.runs)));
        out.family("input_seconds", "summary", "Time to apply one input, within ingest.")
            .summaries("kind", inputs);
        out.family("system_seconds", "summary", "Time of one run of a system.")
            .summaries("system", meter.systems());
        out.family("queue_depth", "gauge", "Present depth of a queue.")
            .each("queue", depths(|queue| queue.depth));
        out.family("queue_depth_max", "gauge", "Highest depth of a queue.")
            .each("queue", depths(|queue| queue.most));
        let states = [
            ("volatile", states.volatile),
            ("staged_for_sync", states.staged_for_sync),
            ("consolidated", states.consolidated),
            ("archived", states.archived),
        ];
        out.family("memories", "gauge", "Memories in the world.").each("state", states);
        out.family("protected_memories", "gauge", "Memories with a floor.").one(protected);
        out.family("sessions", "gauge", "Sessions in the world.").one(sessions);
        out.family("sleep_passes_total", "counter", "Sleep passes of the world.").one(passes);
        Ok(out.text)
    }
}
