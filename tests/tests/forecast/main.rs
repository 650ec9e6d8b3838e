//! Training, judging and installing forecast models.

mod judging;
mod models;
mod training;

use cortexel::{
    Envelope, Id, Runtime, Signals, Time,
    cognition::Exchange,
    core::OpenSession,
    forecast::Model,
    forecasting::{Source, is_held_out},
};

const LENGTH: u64 = 16;

fn session(number: u64) -> Id {
    Id::named("test session", "").child(number)
}

/// Calm sessions that turn RED at one exchange, a habit that the built-in model cannot know.
/// It is the ninth, or `held_out_red` in a held-out session.
fn live(runtime: &Runtime, sessions: u64, stream: Option<Id>, held_out_red: u64) {
    let mut time: Time = "2026-03-09T09:00:00Z".parse().unwrap();
    for id in (0..sessions).map(session) {
        let red_at = if is_held_out(id) { held_out_red } else { 8 };
        runtime.submit(Envelope::new(time, OpenSession { id, agent: None })).unwrap();
        for turn in 0..LENGTH {
            let signals = Signals {
                session_count: Some(turn as u32),
                without_break: Some(if turn <= red_at { turn as u32 } else { 0 }),
                tasks: Some(0),
                exogenous_red: Some(turn == red_at),
                ..Signals::default()
            };
            let exchange = Exchange::new(id.child(turn), id, stream.unwrap_or(id));
            time = time.plus(30.0);
            runtime.submit(Envelope::new(time, Exchange { signals, ..exchange })).unwrap();
        }
    }
}

/// A world that has learnt that habit.
fn trained() -> (Runtime, Model) {
    let runtime = Runtime::in_memory().unwrap();
    live(&runtime, 40, None, 8);
    let model = runtime.train_forecast(&Source::World, None).unwrap().model;
    (runtime, model)
}
