//! The invariants hold on random activity, each can fail, and batching changes nothing.

use cortexel_cognition::invariants::{INVARIANTS, Record, broken};
use cortexel_cognition::*;
use cortexel_core::{CallOutcome, Engine, state_hash};
use proptest::{collection::vec, prelude::*, sample::select};

use crate::script::{HOUR, Script, accept, app, person, violations};

#[derive(Clone, Debug)]
enum Step {
    Say(&'static str),
    Give(Box<Signals>),
    Flow(usize),
    Rage,
    Wait(f64),
    Call(CallOutcome),
    Interrupt,
    NewSession,
    Stream(u64),
    Correct(Burnout, Energy),
    OffAndOn,
}

const PROMPTS: &[&str] = &[
    "now make it warmer",
    "thanks, that works",
    "the render failed with an error",
    "Write a SQL migration for the invoices table",
    "What is the capital of Mongolia?",
    "this is ridiculous, damn it",
    "",
];

/// Signals as a generator would author them: in range, and consistent with each other.
fn signals() -> impl Strategy<Value = Signals> {
    let unit = || prop::option::of(0.0..=1.0);
    let domains = &["", "safety", "CONSENT", "Knowledge", "constitutional", "creative"];
    let injection = (select(&InjectionProfile::ALL[1..]), select(InjectionPhase::ALL), 0.0..=1.0);
    let counts = (prop::option::of(0..60u32), 0..4u32, 0..9u32, prop::option::of(0..90u32));
    // An authored RED costs energy without ending a burst, so it would contradict the rest.
    let red = (prop::bool::weighted(0.03), prop::option::of(select(&Burnout::ALL[..3])));
    (unit(), unit(), unit(), counts, red, prop::option::of(injection), select(domains)).prop_map(
        |(velocity, coherence, frustration, counts, red, injection, domain)| Signals {
            velocity,
            coherence,
            frustration,
            without_break: counts.0,
            debt: Some(counts.1),
            exercise_days: Some(counts.2),
            burst_exchanges: counts.3,
            exogenous_red: Some(red.0),
            authored_burnout: red.1,
            inj_profile: injection.map(|it| it.0),
            inj_phase: injection.map(|it| it.1),
            inj_alpha: injection.map(|it| it.2),
            domain: Some(domain.into()),
            ..Signals::default()
        },
    )
}

fn measured() -> impl Strategy<Value = Step> {
    let waits = &[0.0, 10.0, 200.0, 1000.0, HOUR, 9.0 * HOUR, -30.0, -HOUR, -100.0 * HOUR];
    let outcomes = &[CallOutcome::Ok, CallOutcome::Failed, CallOutcome::Refused];
    prop_oneof![
        12 => select(PROMPTS).prop_map(Step::Say),
        4 => (1..40usize).prop_map(Step::Flow),
        2 => Just(Step::Rage),
        6 => select(waits).prop_map(Step::Wait),
        8 => select(outcomes).prop_map(Step::Call),
        2 => Just(Step::Interrupt),
        2 => Just(Step::NewSession),
        4 => (0..2u64).prop_map(Step::Stream),
        2 => (select(Burnout::ALL), select(Energy::ALL)).prop_map(|(b, e)| Step::Correct(b, e)),
        1 => Just(Step::OffAndOn),
    ]
}

fn generated() -> impl Strategy<Value = Step> {
    signals().prop_map(|signals| Step::Give(Box::new(signals)))
}

fn write(steps: &[Step]) -> Script {
    let mut script = Script::new();
    for step in steps.iter().cloned() {
        match step {
            Step::Say(text) => script.say(text),
            Step::Give(signals) => script.give(*signals),
            Step::Flow(exchanges) => script.flow(exchanges),
            Step::Rage => script.rage(),
            Step::Wait(seconds) => script.wait(seconds),
            Step::Call(outcome) => script.call(10.0, outcome),
            Step::Interrupt => script.interrupt(),
            Step::NewSession => script.open(),
            Step::Stream(number) => {
                script.stream = if number == 0 { person() } else { script.session };
                continue;
            }
            Step::Correct(burnout, energy) => {
                let (burnout, energy) = (Some(burnout), Some(energy));
                let correction = Correct { burnout, energy, ..script.correction() };
                script.push(correction)
            }
            Step::OffAndOn => script.set("enabled", false).flow(1).set("enabled", true),
        };
    }
    script
}

/// Replaying the recorded changes from the default state must give every state.
fn assert_every_change_is_explained(states: &[State]) {
    let levels = |e: &State| {
        let (m, b) = (e.momentum.ordinal(), e.burnout.ordinal());
        [m, b, e.energy.ordinal(), e.burst.ordinal(), e.context.ordinal()]
    };
    for pair in states.windows(2).filter(|pair| pair[1].index > 0) {
        let mut replayed = levels(&pair[0]);
        for change in &pair[1].changes {
            assert_eq!(replayed[change.facet as usize], change.from, "{change}");
            replayed[change.facet as usize] = change.to;
        }
        assert_eq!(replayed, levels(&pair[1]));
    }
}

proptest! {
    #![proptest_config(crate::seeded(48))]

    #[test]
    fn they_hold_for_measured_activity(steps in vec(measured(), 1..60)) {
        // `run` fails on any violation.
        let engine = write(&steps).run();
        assert_every_change_is_explained(&history(engine.world(), person()));
    }

    #[test]
    fn they_hold_for_generated_signals(steps in vec(generated(), 1..100)) {
        let engine = write(&steps).run();
        prop_assert_eq!(engine.world().resource::<InvariantCheck>().checked, steps.len() as u64);
        assert_every_change_is_explained(&history(engine.world(), person()));
    }

    #[test]
    fn they_hold_for_a_mixture_and_the_hash_ignores_batching(
        steps in vec(prop_oneof![3 => measured(), 1 => generated()], 1..60),
        cuts in vec(1..12usize, 1..8),
    ) {
        let whole = write(&steps).run();
        let mut unchecked = app();
        unchecked.world_mut().remove_resource::<InvariantCheck>();
        let mut cut = Engine::new(unchecked).unwrap();
        let mut inputs = write(&steps).inputs.into_iter().peekable();
        for &size in cuts.iter().cycle() {
            accept(&mut cut, inputs.by_ref().take(size).collect());
            if inputs.peek().is_none() {
                break;
            }
        }
        prop_assert_eq!(state_hash(cut.world()), state_hash(whole.world()));
    }
}

#[test]
fn each_invariant_can_fail() {
    fn gain_in(record: &mut Record, domain: &str) {
        (record.signals.domain, record.gain) = (domain.into(), 1.2);
    }
    let spoilers: [fn(&mut Record, &mut Record); 26] = [
        |_, b| b.momentum = 5,
        |_, b| b.burnout = 4,
        |_, b| b.energy = 4,
        |_, b| b.momentum = 3,
        |a, b| (a.burst, b.burst) = (4, 1),
        |_, b| b.energy = 4,
        |_, b| gain_in(b, "SAFETY"),
        |_, b| gain_in(b, "consent"),
        |_, b| gain_in(b, "Knowledge"),
        |_, b| gain_in(b, "constitutional"),
        |_, b| (b.burnout, b.momentum) = (3, 2),
        |a, b| (a.burnout, b.burnout) = (3, 3),
        |_, b| b.burnout = 2,
        |_, b| b.burnout = 3,
        |_, b| (b.burnout, b.burst) = (3, 1),
        |_, b| b.index = 0,
        |a, _| a.signals.session_count = 5,
        |_, b| b.signals.coherence = 1.1,
        |_, b| b.signals.inj_alpha = -0.1,
        |_, b| b.load = f64::NAN,
        |_, b| b.signals.inj_phase = InjectionPhase::Onset,
        |_, b| b.signals.inj_alpha = 0.5,
        |_, b| b.topic_switch = true,
        |_, b| b.signals.frustration = 2.0,
        |_, b| b.signals.tangent_budget = -1.0,
        |a, b| (a.burst, b.burst, b.energy) = (1, 2, 1),
    ];
    for ((number, invariant), spoil) in (1..).zip(&INVARIANTS).zip(spoilers) {
        let record = |index| Record::new(index, &Estimate::default(), Reading::default());
        let (mut before, mut now) = (record(0), record(1));
        assert_eq!(broken(Some(&before), &now).count(), 0);
        spoil(&mut before, &mut now);
        assert_eq!(invariant.number, number);
        assert!(!invariant.holds(Some(&before), &now), "invariant {number} did not fail");
    }
}

#[test]
fn the_check_names_the_invariant_stream_and_observation() {
    let mut script = Script::new();
    script.flow(3).give(Signals { session_count: Some(0), ..Signals::default() });
    let mut engine = Engine::new(app()).unwrap();
    accept(&mut engine, script.inputs);
    let text = "the count of exchanges never falls";
    assert_eq!(violations(&engine), [Violation { number: 17, stream: person(), index: 3, text }]);
}
