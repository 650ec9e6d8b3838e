//! Where the rules would take a state if nothing changed. Trees learn counters and thresholds
//! slowly, so they are given this, and learn when it is wrong. It also carries the world's
//! thresholds to a model that was trained under others.

use cortexel_cognition::{Burst, CognitionSettings, Reading, rules};

use crate::{Levels, window::Window};

/// The levels one and five exchanges on, if the signals stay at the window's mean and the person
/// takes no break.
pub(crate) fn project(window: &Window, settings: &CognitionSettings) -> [Levels; 2] {
    let now = window.readings[0];
    let mut reading = Reading {
        velocity: window.mean(|it| it.velocity),
        coherence: window.mean(|it| it.coherence),
        frustration: window.mean(|it| it.frustration),
        session_count: now.session_count,
        without_break: now.without_break,
        burst_exchanges: now.burst_exchanges,
        tasks: now.tasks,
        exercise_days: now.exercise_days,
        ..Reading::default()
    };
    let is_finishing_tasks = window.tasks_gained() >= 2;
    let mut levels = Levels::from(window.state);
    let [next, .., fifth] = [(); 5].map(|()| {
        let in_burst = levels.burst != Burst::None;
        reading.session_count = reading.session_count.saturating_add(1);
        reading.without_break = reading.without_break.saturating_add(1);
        reading.tasks = reading.tasks.saturating_add(is_finishing_tasks.into());
        reading.burst_exchanges = reading.burst_exchanges.saturating_add(in_burst.into());
        reading.debt = if in_burst { now.debt } else { 0 };
        levels = step(levels, &reading, settings);
        levels
    });
    [next, fifth]
}

fn step(now: Levels, reading: &Reading, settings: &CognitionSettings) -> Levels {
    let burst = rules::burst(now.burst, reading, settings).map_or(now.burst, |it| it.0);
    let energy = rules::energy(now.energy, now.burnout, burst, reading, settings);
    let momentum = rules::momentum(now.momentum, now.burnout, burst, reading, settings);
    let burnout = rules::burnout(now.burnout, reading, settings).map_or(now.burnout, |it| it.0);
    let (burst, momentum) = rules::clamp(burnout, burst, momentum.map_or(now.momentum, |it| it.0));
    Levels { momentum, burnout, energy: energy.map_or(now.energy, |it| it.0), burst }
}
