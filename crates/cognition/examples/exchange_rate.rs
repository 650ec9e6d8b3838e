//! Times exchanges and wording scores on one thread. Run it with `--release`.

use std::{error::Error, hint::black_box, time::Instant};

use bevy_app::App;
use cortexel_cognition::{CognitionPlugin, Exchange, Neighbours};
use cortexel_core::{CorePlugin, Engine, Envelope, Id, OpenSession, Time};

const PROMPTS: [&str; 4] = [
    "Add a key light to the kitchen shot, coming through the window at about 4300 K",
    "now make it warmer",
    "The beauty render failed on frame 1012 with an out of memory error. Can you look at the log?",
    "ugh, seriously? still not working",
];

fn main() -> Result<(), Box<dyn Error>> {
    for (sessions, batch) in [(10_000, 10_000), (10_000, 1), (1, 1)] {
        let micros = exchanges(sessions, batch)?;
        println!("{sessions} sessions, {batch} at a time: {micros:.2} µs an exchange");
    }
    println!("wording of a prompt: {:.2} µs", wording(&PROMPTS, 100_000));
    let huge = PROMPTS.join(". ").repeat(50_000);
    println!("wording of {} MB: {:.0} µs", huge.len() / 1_000_000, wording(&[&huge], 1000));
    Ok(())
}

fn exchanges(sessions: u64, batch: u64) -> Result<f64, Box<dyn Error>> {
    const TOTAL: u64 = 200_000;
    let mut app = App::new();
    app.add_plugins((CorePlugin, CognitionPlugin));
    let mut engine = Engine::new(app)?;
    let start: Time = "2026-03-09".parse()?;
    let session = |number| Id::named("session", "timed").child(number % sessions);
    let open = |number| Envelope::new(start, OpenSession { id: session(number), agent: None });
    engine.run((0..sessions).map(open).collect())?;

    let mut neighbours = Neighbours::default();
    let wordings = PROMPTS.map(|prompt| neighbours.read(prompt));
    let exchange = |number| {
        let (session, round) = (session(number), number / sessions);
        let wording = Some(wordings[round as usize % wordings.len()]);
        let exchange =
            Exchange { wording, ..Exchange::new(session.child(round), session, session) };
        Envelope::new(start.plus(30.0 * round as f64), exchange)
    };
    let began = Instant::now();
    for first in (0..TOTAL).step_by(batch as usize) {
        let outcome = engine.run((first..first + batch).map(exchange).collect())?;
        assert!(outcome.refused.is_empty());
    }
    Ok(began.elapsed().as_secs_f64() * 1e6 / TOTAL as f64)
}

fn wording(prompts: &[&str], count: usize) -> f64 {
    let mut neighbours = Neighbours::default();
    let began = Instant::now();
    for prompt in prompts.iter().cycle().take(count) {
        black_box(neighbours.read(black_box(prompt)));
    }
    began.elapsed().as_secs_f64() * 1e6 / count as f64
}
