//! The account of a memory's life, and of sleep passes.

use cortexel::{
    NewMemory,
    history::{Happening::*, SleepPass},
};

use crate::{HOUR, START, hourly, last};

#[test]
fn a_life_tells_what_the_systems_did() {
    let (builder, clock) = hourly();
    let runtime = builder.keep_history().in_memory().unwrap();
    let (id, history) = (runtime.deposit("rim light").unwrap(), runtime.history().unwrap());
    let sleep_after = |hours: f64| {
        clock.advance(hours * HOUR).unwrap();
        runtime.run_sleep_pass().unwrap();
    };
    sleep_after(4.0);
    let archived = last(&history);
    runtime.signal_attention([(id, 0.25), (id, 0.125), (id, 0.0625)]).unwrap();
    sleep_after(0.0);
    runtime.set_hidden(id, true).unwrap();
    runtime.set_hidden(id, false).unwrap();
    sleep_after(1.0);
    runtime.pin(id, 0.75).unwrap();
    runtime.deposit(NewMemory::new("warmer rim light").supersedes(id)).unwrap();
    runtime.set_hidden(id, true).unwrap();
    runtime.forget(id).unwrap();

    let life = history.life(id, u64::MAX).unwrap();
    let told = life.events.iter().map(|it| (it.what, (it.value.unwrap() * 1e9).round() / 1e9));
    let expected = [
        (Deposited, 1.0),
        (Archived, 0.0625),
        (Attention, 0.25),
        (Attention, 0.125),
        (Attention, 0.0625),
        (Lifted, 0.5),
        (Revived, 0.5),
        (Hidden, 0.5),
        (Shown, 0.5),
        (Staged, 0.25),
        (Floor, 0.75),
        (Superseded, 0.75),
        (Hidden, 0.75),
        (Forgotten, 0.75),
    ];
    assert_eq!(Vec::from_iter(told), expected);
    let starts = life.stretches.iter().map(|it| ((it.from.unix() - START) / HOUR, it.half_life));
    assert_eq!(Vec::from_iter(starts), [(0.0, HOUR), (4.0, HOUR), (5.0, HOUR)]);
    assert_eq!(history.made_by(id).unwrap(), Some(life.events[0].input));

    let early = history.life(id, archived).unwrap();
    assert_eq!((&early.events[..], early.events[1].input), (&life.events[..2], archived));
    assert_eq!(early.stretches, life.stretches[..1]);
    let counts = |it: &SleepPass| [it.attended, it.pruned, it.staged, it.revived];
    let sleeps = history.sleeps().unwrap();
    assert_eq!(
        Vec::from_iter(sleeps.iter().map(counts)),
        [[0, 1, 0, 0], [1, 0, 0, 1], [0, 0, 1, 0]]
    );
    assert_eq!((sleeps[0].input, sleeps[0].time.unix()), (archived, START + 4.0 * HOUR));
}

#[test]
fn a_new_half_life_bends_the_curve_and_sleep_ends_it() {
    let (builder, clock) = hourly();
    let runtime = builder.set("memory.on_prune", "delete").keep_history().in_memory().unwrap();
    let (id, history) = (runtime.deposit("rim light").unwrap(), runtime.history().unwrap());
    clock.advance(HOUR).unwrap();
    runtime.configure([("memory.half_life_seconds", HOUR / 4.0)]).unwrap();
    clock.advance(HOUR).unwrap();
    runtime.run_sleep_pass().unwrap();

    let life = history.life(id, last(&history)).unwrap();
    assert_eq!(Vec::from_iter(life.stretches.iter().map(|it| it.half_life)), [HOUR, HOUR / 4.0]);
    assert_eq!(Vec::from_iter(life.events.iter().map(|it| it.what)), [Deposited, Deleted]);
    assert!((life.events[1].value.unwrap() - 1.0 / 32.0).abs() < 1e-12);
    assert_eq!(serde_json::to_value(life.events[1]).unwrap()["what"], "deleted");
}
