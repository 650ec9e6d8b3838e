//! A store's history, while others write, forget and compact.

use cortexel::{PlayOptions, Runtime, core::state_hash};

use crate::{
    ever_shows,
    farm::Farm,
    hourly, last,
    script::{Script, check_seeks, targets},
    texts,
};

#[test]
fn seeks_follow_a_second_writer() {
    for seed in 9..11 {
        let (folder, (builder, clock)) = (tempfile::tempdir().unwrap(), hourly());
        let (store, farm) = (folder.path().join("store"), Farm::default());
        let other = || Runtime::builder().clock(clock.clone()).plugins(farm.clone());
        let writers = [builder.plugins(farm.clone()).open(&store), other().open(&store)];
        let writers = writers.map(Result::unwrap);
        let reader = other().open_read_only(&store).unwrap();
        let histories = [&writers[0], &reader].map(|it| it.history().unwrap());
        let mut script = Script::new(seed, &clock);
        for round in 0..2 {
            (0..350).for_each(|turn| script.act(&writers[turn / 7 % 2], false));
            script.forget(&writers[round]);
            let recording = folder.path().join("run.jsonl");
            let plain = other().record(&recording).in_memory().unwrap();
            plain.replay(&[&store], &PlayOptions::default()).unwrap();
            for history in &histories {
                check_seeks(history, &recording, &farm, &targets(&mut script.dice, history, 5));
            }
        }
        let at = last(&histories[1]);
        assert_eq!(histories[1].read_at(at, state_hash).unwrap(), reader.state_hash().unwrap());

        // Without the plugin its inputs are passed over, and keep their numbers.
        let bare = Runtime::builder().open_read_only(&store).unwrap();
        let history = bare.history().unwrap();
        assert_eq!(history.sleeps().unwrap(), histories[0].sleeps().unwrap());
        assert_eq!(history.inputs(1, usize::MAX).unwrap().len() as u64, at);
        assert_eq!(history.read_at(at, state_hash).unwrap(), bare.state_hash().unwrap());
    }
}

#[test]
fn another_writer_forgets_and_compacts() {
    let folder = tempfile::tempdir().unwrap();
    let (runtime, other) = (hourly().0.open(&folder).unwrap(), hourly().0.open(&folder).unwrap());
    let (history, secret) = (runtime.history().unwrap(), other.deposit("code quokka").unwrap());
    other.deposit("first").unwrap();
    assert!(ever_shows(&history, "quokka"));
    other.forget(secret).unwrap();
    assert!(!history.read_at(3, |world| crate::shows(world, "quokka")).unwrap());
    assert!(!ever_shows(&history, "quokka"));

    other.compact().unwrap();
    let second = other.deposit("second").unwrap();
    assert_eq!(history.range().unwrap(), 4..=5);
    assert!(history.read_at(3, |_| ()).unwrap_err().to_string().contains("from 4 to 5"));
    assert_eq!(history.read_at(5, texts).unwrap(), ["first", "second"]);
    assert_eq!(history.read_at(4, texts).unwrap(), ["first"]);
    assert_eq!(history.inputs(0, 9).unwrap()[0].subject, Some(second));

    drop((runtime, other));
    Runtime::builder().exclusive().open(&folder).expect("a history keeps no store open");
    assert!(history.sleeps().unwrap_err().to_string().contains("closed"));
}
