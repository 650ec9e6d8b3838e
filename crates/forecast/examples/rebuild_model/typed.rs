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
    let (focus, success) = (between(random, 0.55, 0.98), between(random, 0.3, 0.95));
    let (rests, temper) = (between(random, 0.0, 0.15), between(random, 0.0, 0.04));
    let (mut is_annoyed, mut tasks) = (false, 0);
    let mut inputs = vec![Envelope::new(time, OpenSession { id, agent: None })];
    for number in 0..5 + random.below(50) {
        time = time.plus(match random.unit() {
            draw if draw < 0.01 => {
                tasks = 0;
                50_000.0
            }
            draw if draw < rests => between(random, 900.0, 5_000.0),
            _ => usual_seconds * libm::exp(between(random, -1.2, 1.2)),
        });
        is_annoyed = random.unit() < if is_annoyed { 0.7 } else { temper };
        let frustration = match random.unit() {
            _ if is_annoyed => between(random, 0.3, 1.0),
            draw if draw < 0.2 => between(random, 0.0, 0.45),
            _ => 0.0,
        };
        let (low, high) = if random.unit() < focus { (0.7, 1.0) } else { (0.1, 0.7) };
        let coherence = Some(between(random, low, high));
        // No agent works in these sessions, so the tasks that it would finish are given.
        tasks += u32::from(number > 0 && !is_annoyed && random.unit() < success);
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
