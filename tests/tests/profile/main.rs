//! The profile of a runtime: its systems, traces and metrics.

mod metrics;
mod systems;
mod traces;

use std::{thread, time::Duration};

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel::{
    Builder, Envelope, ManualClock, Runtime, Signals,
    core::{Context, Input, InputApp, Phase, Tick},
    profile::{System, Systems},
};
use serde::{Deserialize, Serialize};

const DEPOSIT: &str = "memory.deposit/1";
const SLEEP: &str = "memory.sleep/1";
/// The least that the farm's `render` takes, in seconds.
const RENDER: f64 = 0.002;

/// Gives the farm a job, whose commands are slow, or else makes it panic.
#[derive(Serialize, Deserialize)]
struct Submit {
    panics: bool,
}

#[derive(Resource, Default)]
struct Pending(Option<bool>);

#[derive(Component)]
struct Frames;

#[derive(Component)]
struct Cost;

impl Input for Submit {
    // With the characters that JSON and Prometheus labels must escape.
    const KIND: &'static str = "farm.\"sub\\mit\"/1";

    fn apply(&self, world: &mut World, _: &Context) {
        world.resource_mut::<Pending>().0 = Some(self.panics);
    }
}

fn render(mut pending: ResMut<Pending>, _: Query<(&Frames, &mut Cost)>, mut commands: Commands) {
    assert!(pending.0.take() == Some(false), "the farm is down");
    commands.queue(|_: &mut World| thread::sleep(Duration::from_secs_f64(RENDER)));
}

fn farm(app: &mut App) {
    let render = render.run_if(|pending: Res<Pending>| pending.0.is_some());
    app.init_resource::<Pending>()
        .add_input::<Submit>()
        .add_systems(Tick, render.in_set(Phase::Act));
}

fn submit(runtime: &Runtime, panics: bool) -> cortexel::Result<()> {
    runtime.submit(Envelope::new(runtime.now(), Submit { panics }))
}

/// A runtime with the farm, which sleeps only when told to.
fn builder() -> Builder {
    let clock = ManualClock::new(1_780_000_000.0).unwrap();
    let builder = Runtime::builder().clock(clock).set("memory.auto_sleep", false);
    builder.set("association.merge", false).plugins(farm)
}

/// Something of every sort: three deposits, an exchange, attention, a job and a sleep pass.
fn work(runtime: &Runtime) {
    let ids = runtime.deposit_many(["secret one", "secret two", "secret three"]);
    runtime.observe("secret shot", Some("a secret prompt"), Signals::default()).unwrap();
    runtime.signal_attention(ids.unwrap()[..2].iter().map(|&id| (id, 0.1))).unwrap();
    submit(runtime, false).unwrap();
    runtime.run_sleep_pass().unwrap();
}

fn row<'a>(profile: &'a Systems, name: &str) -> &'a System {
    let found = profile.systems.iter().find(|system| system.name == name);
    found.unwrap_or_else(|| panic!("no {name} in {profile:#?}"))
}
