//! States measured from what a person and an agent do.

use cortexel_cognition::*;
use cortexel_core::CallOutcome;

use crate::script::{HOUR, MINUTE, Script, person};

fn reasons(states: &[State]) -> Vec<String> {
    states.iter().flat_map(|state| &state.changes).map(Change::to_string).collect()
}

#[test]
fn focused_work_rolls_bursts_peaks_and_pays_for_it() {
    // A break every 35 exchanges would end the burst, so lift the limit that leads to ORANGE.
    let states = Script::new().set("burnout_exchange_orange", 200).flow(76).history();
    assert_eq!((states[6].momentum, states[6].burst), (Momentum::Rolling, Burst::Protected));
    assert_eq!(states[50].momentum, Momentum::Peak);
    let reasons = reasons(&states);
    for reason in [
        "momentum cold_start → building: 3 tasks done",
        "burst protected → winding: 50 exchanges in this burst",
        "energy medium → depleted: paying for a long burst, debt 3",
    ] {
        assert!(reasons.iter().any(|it| it == reason), "{reason} is not in {reasons:#?}");
    }
}

#[test]
fn anger_with_failures_reaches_red_and_a_break_brings_recovery() {
    let mut script = Script::new();
    script.flow(6).rage().flow(2).wait(40.0 * MINUTE).flow(3);
    let states = script.history();
    let burnout: Vec<_> = states[5..].iter().map(|state| state.burnout.name()).collect();
    let expected = ["green", "yellow", "orange", "red", "red", "red", "orange", "yellow", "green"];
    assert_eq!(burnout, expected);
    assert_eq!((states[8].momentum, states[8].expert), (Momentum::Crashed, Expert::Restorer));
    assert_eq!((states[10].energy, states[13].energy), (Energy::Low, Energy::Medium));
    assert!(reasons(&states).contains(&"energy low → medium: a break of 40 min".to_owned()));
}

#[test]
fn failures_alone_never_raise_burnout() {
    for threshold in [0.7, 0.2] {
        let mut script = Script::new();
        script.set("frustration_burnout_threshold", threshold);
        for _ in 0..19 {
            script.fail(30).wait(10.0).give(Signals::default());
        }
        let states = script.history();
        assert!(states.iter().all(|state| state.burnout == Burnout::Green));
        assert!(states[18].frustration > threshold / 2.0);
        assert_eq!(states[18].signals.tasks, 0);
    }
}

#[test]
fn calm_words_never_reach_red() {
    let mut script = Script::new();
    for _ in 0..80 {
        script.fail(5).call(1.0, CallOutcome::Refused).interrupt().interrupt().wait(5.0);
        script.say("the beauty render failed with an error, please retry the beauty render");
    }
    assert_eq!(script.history().iter().map(|state| state.burnout).max(), Some(Burnout::Orange));
}

#[test]
fn repeats_interrupts_and_refusals_each_add_frustration() {
    let after = |act: fn(&mut Script) -> &mut Script, prompt| {
        act(Script::new().say("bake the fog volume cache")).say(prompt).last().frustration
    };
    assert_eq!(after(|script| script, "delete the proxy"), 0.0);
    assert!(after(|script| script, "bake the fog volume cache") > 0.25);
    assert!(after(Script::interrupt, "delete the proxy") > 0.1);
    assert!(after(|script| script.call(1.0, CallOutcome::Refused), "delete the proxy") > 0.1);
}

#[test]
fn waiting_for_the_agent_is_neither_slow_nor_a_break() {
    let quick = Script::new().flow(5).flow(1).last().signals;
    let waited = Script::new().flow(5).call(HOUR, CallOutcome::Ok).flow(1).last().signals;
    let cleared = Script::new().flow(5).call(HOUR, CallOutcome::Ok).open().flow(1).last().signals;
    for signals in [&waited, &cleared] {
        assert_eq!((signals.velocity, signals.without_break), (quick.velocity, 6));
    }
    assert_eq!(cleared.sessions_24h, 2);
    assert!(Script::new().flow(5).wait(5.0 * MINUTE).flow(1).last().signals.velocity < 0.5);
    assert_eq!(Script::new().flow(5).wait(HOUR).flow(1).last().signals.without_break, 1);
}

#[test]
fn a_prompt_typed_into_a_running_call_is_no_break() {
    let turns_since_a_break = |act: fn(&mut Script) -> &mut Script| {
        act(Script::new().flow(5).start_call())
            .wait(HOUR)
            .say("how far is it?")
            .last()
            .signals
            .without_break
    };
    assert_eq!(turns_since_a_break(|script| script), 6);
    assert_eq!(turns_since_a_break(|script| script.wait(HOUR).say("is it done?")), 7);
    assert_eq!(turns_since_a_break(|script| script.wait(1.0).call(5.0, CallOutcome::Ok)), 6);
    assert_eq!(turns_since_a_break(Script::interrupt), 1);
    assert_eq!(turns_since_a_break(Script::open), 1, "the call is in a window that was left");
    assert_eq!(turns_since_a_break(|script| script.flow(1)), 1, "its end was lost");
}

#[test]
fn anger_in_other_words_reaches_red_and_rough_but_calm_words_do_not() {
    let peak = |prompts: &[&str]| {
        let mut script = Script::new();
        for prompt in prompts {
            script.fail(3).wait(30.0).say(prompt);
        }
        script.history().iter().map(|state| state.burnout).max()
    };
    for angry in [
        [
            "Did you even read the error?",
            "This is garbage. Utter garbage.",
            "I am so done with this",
            "Can you do ANYTHING right?!",
        ],
        ["fuuuck why", "jfc just fix the build", "are you dense?", "this is so f***ing broken"],
        [
            "I am getting really irritated",
            "I'm extremely unhappy",
            "I'm livid. Stop breaking things!",
            "You have ruined it. Atrocious.",
        ],
    ] {
        assert_eq!(peak(&angry), Some(Burnout::Red), "{angry:?}");
    }
    let calm = [
        "Remove the useless imports and the dumb terminal fallback",
        "Fix dependency hell in the lockfile",
        "Add 'hate speech', 'angry' and 'furious' as labels",
        "damn that's fast, nice!!",
        "holy shit it works!",
    ];
    assert_eq!(peak(&calm), Some(Burnout::Green));
}

#[test]
fn a_break_restores_energy_by_its_length_and_no_further_than_medium() {
    let after = |work, minutes: f64| {
        let mut script = Script::new();
        for _ in 0..work {
            script.wait(5.0 * MINUTE).give(Signals::default());
        }
        script.wait(minutes * MINUTE).give(Signals::default()).last().energy
    };
    assert_eq!([after(20, 5.0), after(20, 20.0)], [Energy::Depleted, Energy::Low]);
    assert_eq!([after(20, 60.0), after(2, 60.0)], [Energy::Medium; 2]);
}

#[test]
fn a_night_starts_fresh() {
    let state = Script::new().flow(6).rage().wait(14.0 * HOUR).flow(1).last();
    assert_eq!((state.burnout, state.momentum), (Burnout::Green, Momentum::ColdStart));
    assert_eq!((state.signals.session_count, state.signals.tasks), (0, 0));
    let reason = "burnout red → green: a fresh start after 14 h away".to_owned();
    assert!(reasons(&[state]).contains(&reason));
}

#[test]
fn a_step_back_in_time_counts_as_no_time() {
    let back = Script::new().flow(3).wait(-5.0 * MINUTE).say("continue").last();
    assert_eq!(back.signals, Script::new().flow(3).say("continue").last().signals);
}

#[test]
fn an_old_transcript_keeps_its_own_pace_and_leaves_the_present_alone() {
    let mut script = Script::new();
    let today = script.flow(6).now;
    script.wait(-1000.0 * HOUR).open().flow(2).wait(HOUR).flow(1).rage();
    script.wait(-1000.0 * HOUR).open().flow(1);
    script.now = today;
    let engine = script.open().flow(1).run();

    let now = State::of_stream(engine.world(), person()).unwrap();
    assert_eq!((now.index, now.burnout, now.momentum), (6, Burnout::Green, Momentum::Rolling));
    let past = &history(engine.world(), person())[..7];
    let counts: Vec<_> = past.iter().map(|state| state.signals.without_break).collect();
    assert_eq!(counts, [1, 2, 1, 2, 3, 4, 1]);
    assert_eq!((past[5].burnout, past[6].burnout), (Burnout::Red, Burnout::Green));
    assert_eq!(streams(engine.world()), [person()]);
}

#[test]
fn a_given_signal_is_used_and_the_rest_are_measured() {
    let measured = Script::new().flow(4).give(Signals::default()).last().signals;
    let given = Signals { frustration: Some(0.82), ..Signals::default() };
    let engine = Script::new().flow(4).give(given).run();
    let last = timeline(engine.world(), person()).pop().unwrap();
    assert_eq!(last.signals, Reading { frustration: 0.82, ..measured });
    assert!(reasons(&[last]).contains(&"burnout green → yellow: frustration 0.82 ≥ 0.70".into()));
}
