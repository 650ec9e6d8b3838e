//! A plugin of your own: render jobs as entities, with an input, a setting and a system.
//!
//! Its state joins the `state_hash`, and its input is recorded and replayed like any other.
//! Run it with `cargo run --example plugin`.

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use cortexel::{
    Envelope, Id, Runtime,
    core::{Context, Input, InputApp, Lane, PersistApp, Phase, Section, SettingsApp, Tick},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Resource, Clone, Serialize, Deserialize, JsonSchema)]
struct FarmSettings {
    budget_minutes: f64,
}

impl Default for FarmSettings {
    fn default() -> Self {
        Self { budget_minutes: 600.0 }
    }
}

impl Section for FarmSettings {
    const NAME: &'static str = "farm";
}

#[derive(Component, Clone, Serialize, Deserialize, JsonSchema)]
struct RenderJob {
    frames: u32,
    minutes: f64,
}

#[derive(Component, Clone, Serialize, Deserialize, JsonSchema)]
struct OverBudget {
    at_frame: u32,
}

#[derive(Serialize, Deserialize)]
struct FrameRendered {
    job: Id,
    minutes: f64,
}

impl Input for FrameRendered {
    const KIND: &'static str = "farm.frame_rendered/1";

    // One frame of a job in each tick, so that the system sees the same frame cross the budget
    // however the inputs are batched.
    fn lane(&self) -> Lane {
        Lane::Of(self.job)
    }

    fn apply(&self, world: &mut World, _: &Context) {
        let job = self.job.entity(world).unwrap_or_else(|| world.spawn(self.job).id());
        let (frames, minutes) =
            world.get::<RenderJob>(job).map_or((0, 0.0), |it| (it.frames, it.minutes));
        world
            .entity_mut(job)
            .insert(RenderJob { frames: frames + 1, minutes: minutes + self.minutes });
    }
}

fn flag_costly_jobs(
    settings: Res<FarmSettings>,
    jobs: Query<(Entity, &RenderJob), (Changed<RenderJob>, Without<OverBudget>)>,
    mut commands: Commands,
) {
    for (entity, job) in &jobs {
        if job.minutes > settings.budget_minutes {
            commands.entity(entity).insert(OverBudget { at_frame: job.frames });
        }
    }
}

#[derive(Clone)]
struct FarmPlugin;

impl Plugin for FarmPlugin {
    fn build(&self, app: &mut App) {
        app.add_settings::<FarmSettings>()
            .add_input::<FrameRendered>()
            .persist::<RenderJob>("farm.job", 1)
            .persist::<OverBudget>("farm.over_budget", 1)
            .add_systems(Tick, flag_costly_jobs.in_set(Phase::Reflect));
    }
}

fn main() -> cortexel::Result<()> {
    let runtime =
        Runtime::builder().plugins(FarmPlugin).set("farm.budget_minutes", 60).in_memory()?;
    let job = Id::named("farm.job", "alley beauty");
    for _ in 0..10 {
        runtime.submit(Envelope::new(runtime.now(), FrameRendered { job, minutes: 14.0 }))?;
    }
    match runtime.read(|world| job.get::<OverBudget>(world).cloned())? {
        Some(over) => println!("over budget since frame {}", over.at_frame),
        None => println!("within budget"),
    }
    Ok(())
}
