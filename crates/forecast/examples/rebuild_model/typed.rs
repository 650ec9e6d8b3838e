//! Invented sessions as a transcript gives them: times and the scores of words, from which the world
//! measures the signals. Measured signals are smoothed, and frustration in them is mostly nil with
//! rare flares. A model that has seen only the seven profiles takes one flare for a crisis.

use cortexel_cognition::{Exchange, Signals, Wording};
use cortexel_core::{Envelope, Id, OpenSession, Time};
use cortexel_forecast::trajectory::Random;

/// The inputs of some sessions, in order of time.
pub fn inputs(sessions: u64, seed: u64, start: Time) -> Vec<Envelope> {
    let root = Id::named("typed", "").child(seed);
    let mut inputs: Vec<_> = (0..sessions).flat_map(|it| session(root.child(it), start)).collect();
    inputs.sort_by_key(|input| input.context.time);
    inputs
}

fn session(id: Id, mut time: Time) -> Vec<Envelope> {
    let random = &mut Random::of(id);
    let usual_seconds = 10.0 * libm::exp(between(random, 0.0, 3.0));
    // A chance below 0 is a person who never finishes a task, rests or loses their temper.
    let (focus, success) = (between(random, 0.55, 1.1), between(random, -0.25, 1.0));

    let (rests, temper) = (between(random, -0.05, 0.15), between(random, -0.015, 0.04));
    let unevenness = between(random, -0.2, 1.5).max(0.0);
    let longest = if random.unit() < 0.15 { 150 } else { 50 };
    let (mut anger, mut tasks) = (None::<(f64, f64)>, 0);
    let mut inputs = vec![Envelope::new(time, OpenSession { id, agent: None })];
    for number in 0..5 + random.below(longest) {
        time = time.plus(match random.unit() {
            draw if draw < rests / 8.0 => {
                tasks = 0;
                50_000.0
            }
            draw if draw < rests => between(random, 900.0, 5_000.0),
            _ => usual_seconds * libm::exp(between(random, -unevenness, unevenness)),
        });
        // Most flares pass at once. One that has lasted tends to last, and to grow.
        anger = match anger {
            None => (random.unit() < temper + if number < 3 { 0.03 } else { 0.0 })
                .then(|| (between(random, 0.3, 1.0), 0.45)),
            Some((heat, lasts)) => (random.unit() < lasts)
                .then(|| ((heat + between(random, -0.08, 0.16)).clamp(0.0, 1.0), 0.85)),
        };
        let frustration = match anger {
            Some((heat, _)) => heat,
            None if random.unit() < 0.2 => between(random, 0.0, 0.45),
            None => 0.0,
        };
        let (low, high) = if random.unit() < focus { (0.7, 1.0) } else { (0.1, 0.7) };
        let coherence = Some(between(random, low, high));
        // No agent works in these sessions, so the tasks that it would finish are given.
        tasks += u32::from(number > 0 && anger.is_none() && random.unit() < success);
        let turn = Exchange {
            wording: Some(Wording { frustration, coherence, ..Wording::default() }),
            signals: Signals { tasks: Some(tasks), ..Signals::default() },
            ..Exchange::new(id.child(number), id, id)
        };
        inputs.push(Envelope::new(time, turn));
    }
    inputs
}

fn between(random: &mut Random, low: f64, high: f64) -> f64 {
    low + (high - low) * random.unit()
}
