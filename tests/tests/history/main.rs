//! Time travel, judged by plain replay.

mod farm;
mod keeping;
mod lives;
mod script;
mod seeking;
mod store;

use bevy_ecs::world::World;
use cortexel::{
    Builder, ManualClock, Record, Runtime,
    core::{Class, Descriptions},
    history::History,
};

const START: f64 = 1_780_000_000.0;
const HOUR: f64 = 3600.0;

/// Its half-life is an hour, and it sleeps only when told to.
fn hourly() -> (Builder, ManualClock) {
    let clock = ManualClock::new(START).unwrap();
    let builder = Runtime::builder().clock(clock.clone()).set("memory.auto_sleep", false);
    (builder.set("memory.half_life_seconds", HOUR), clock)
}

fn last(history: &History) -> u64 {
    *history.range().unwrap().end()
}

fn texts(world: &World) -> Vec<String> {
    let memories = cortexel::memory::in_deposit_order(world);
    memories.filter_map(|it| Some(world.get::<Record>(it)?.payload.clone())).collect()
}

/// Whether any content of the world holds `word`.
fn shows(world: &World, word: &str) -> bool {
    let mut found = false;
    for description in world.resource::<Descriptions>().of_class(Class::Content) {
        description.each(world, &mut |_, value| {
            found |= description.to_json(value).unwrap().get().contains(word);
        });
    }
    found
}

fn ever_shows(history: &History, word: &str) -> bool {
    history.range().unwrap().any(|at| history.read_at(at, |world| shows(world, word)).unwrap())
}
