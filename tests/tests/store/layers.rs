//! A sleep pass writes only the layers that changed, and leaves what writing them all would.

use std::fs;

use cortexel::{ManualClock, Runtime};

use crate::{HOUR, START, child::Dice, files, note, quiet};

#[test]
fn a_pass_leaves_the_layers_that_a_whole_rewrite_would() {
    let (folder, clock) = (tempfile::tempdir().unwrap(), ManualClock::new(START).unwrap());
    let open = || quiet().clock(clock.clone()).set("memory.auto_sleep", false).open(folder.path());
    let (runtime, other, stage) = (open().unwrap(), open().unwrap(), folder.path().join("stage"));
    let (mut dice, mut ids) = (Dice::new(1), vec![runtime.deposit(note("first")).unwrap()]);
    for day in 0..6 {
        let [one, another] = [0; 2].map(|_| ids[dice.below(ids.len())]);
        let (new, aside) = (
            runtime.deposit(note(&format!("day {day}"))).unwrap(),
            runtime.deposit(note(&format!("aside {day}"))).unwrap(),
        );
        // The link to `one` enters its layer only when `new` is cold, and that to `aside` when it is pinned.
        runtime.signal_attention([(new, 0.1), (one, 0.1), (aside, 0.1)]).unwrap();
        consolidate_one(&runtime, &clock);
        match day % 6 {
            0 => runtime.set_hidden(another, true).unwrap(),
            1 => runtime.restore(another).unwrap(),
            2 => runtime.pin(another, 0.5).unwrap(),
            3 => runtime.set_gist(another, "in short").unwrap(),
            4 => {
                runtime.pin(aside, 0.5).unwrap();
                other.sync_stage().unwrap();
                runtime.unpin(aside).unwrap();
            }
            _ => fs::remove_dir_all(&stage).unwrap(),
        }
        runtime.signal_attention([(new, 1.0); 2]).unwrap();
        for floor in [None, None, Some(0.5), Some(0.0)] {
            floor.into_iter().for_each(|floor| runtime.pin(aside, floor).unwrap());
            consolidate_one(&runtime, &clock);
            let written = files(&stage);
            runtime.sync_stage().unwrap();
            assert!(written == files(&stage), "day {day}");
        }
        ids.push(new);
    }
}

fn consolidate_one(runtime: &Runtime, clock: &ManualClock) {
    let id = runtime.deposit(note("valued")).unwrap();
    runtime.signal_attention([(id, 0.0); 3]).unwrap();
    clock.advance(24.0 * HOUR).unwrap();
    assert!(runtime.run_sleep_pass().unwrap().staged.contains(&id));
}
