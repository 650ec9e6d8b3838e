//! Every row of `tests/data/transitions.jsonl`, through the real schedule.

use cortexel_cognition::*;
use cortexel_core::{Configure, Engine, Envelope, Id, OpenSession, Session, Work};
use serde_json::{Map, Value, json};

use crate::script::{accept, app, morning, violations};

struct Reference {
    inputs: Vec<String>,
    rows: Vec<Value>,
}

impl Reference {
    fn of_kind(kind: &str) -> Self {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/data/transitions.jsonl");
        let text = std::fs::read_to_string(path).unwrap();
        let mut rows = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let inputs = serde_json::from_value(rows.next().unwrap()["in"].take()).unwrap();
        Self { inputs, rows: rows.filter(|row| row["kind"] == kind).collect() }
    }

    /// Builds the signals by the header's names, so those are tested too.
    fn exchange(&self, id: Id, session: Id, row: &Value) -> Exchange {
        let mut given: Map<_, _> =
            self.inputs.iter().cloned().zip(row.as_array().unwrap().clone()).collect();
        for (name, value) in &mut given {
            let n = value.as_u64().unwrap_or_default() as usize;
            match name.as_str() {
                "sleep" => *value = json!(Sleep::ALL[n]),
                "authored_burnout" => *value = json!(Burnout::ALL[n]),
                "inj_profile" => *value = json!(InjectionProfile::ALL[n]),
                "inj_phase" => *value = json!(InjectionPhase::ALL[n]),
                "action" => *value = json!(Action::ALL[n]),
                "exogenous_red" => *value = json!(n == 1),
                _ => {}
            }
        }
        let consent = given.remove("consent").unwrap() == 1;
        given.insert("burst_exchanges".into(), given["session_count"].clone());
        assert_eq!(given.len(), Signals::NAMES.len());
        let signals = serde_json::from_value(given.into()).unwrap();
        Exchange { signals, consent, ..Exchange::new(id, session, session) }
    }
}

fn assert_matches(engine: &Engine, observation: Id, expected: &Value, row: &Value) {
    let s = State::of_observation(engine.world(), observation).unwrap();
    let kinds: Vec<_> = s.task_kinds.iter().map(|kind| kind.name()).collect();
    let (load, gain) = (expected[5].as_f64().unwrap(), expected[7].as_f64().unwrap());
    assert!(s.load == load && (s.gain - gain).abs() <= 1e-9, "{}: {s:?}", row["id"]);
    // The reference's two delegates differ in whether they can write code.
    let delegate = if s.requires_coding { "claude_code" } else { "claude" };
    let actual = json!([
        s.momentum.ordinal(),
        s.burnout.ordinal(),
        s.energy.ordinal(),
        s.burst.ordinal(),
        s.context.ordinal(),
        expected[5],
        s.trend.ordinal(),
        expected[7],
        s.expert,
        u8::from(s.requires_coding),
        s.latency,
        s.budget,
        kinds.join("+"),
        delegate,
    ]);
    assert_eq!(&actual, expected, "{}, exchange {}", row["id"], s.index);
}

#[test]
fn every_session_matches_whatever_the_clock_says() {
    let reference = Reference::of_kind("session");
    let id = |row: &Value| Id::named("session", row["id"].as_str().unwrap());
    let open = |row| Envelope::new(morning(), OpenSession { id: id(row), agent: None });
    let mut inputs: Vec<_> = reference.rows.iter().map(open).collect();
    let mut expected = Vec::new();
    // Interleaved, so that ticks hold many sessions, with pauses, nights and steps back in time.
    let mut time = morning();
    for (n, gap) in (0..200).zip([5.0, 2e3, 1e5, -5e4, 0.0].into_iter().cycle()) {
        time = time.plus(gap);
        for row in reference.rows.iter().filter(|row| !row["in"][n].is_null()) {
            let exchange = reference.exchange(id(row).child(n as u64), id(row), &row["in"][n]);
            expected.push((exchange.id, &row["out"][n], row));
            inputs.push(Envelope::new(time, exchange));
        }
    }
    let mut engine = Engine::new(app()).unwrap();
    accept(&mut engine, inputs);
    assert_eq!((reference.rows.len(), expected.len()), (170, 6071));
    for (observation, out, row) in expected {
        assert_matches(&engine, observation, out, row);
    }

    // Only the `stress` sessions, whose signals contradict each other, break invariants.
    let stress = reference.rows.iter().filter(|row| row["profile"] == "stress");
    let stress: Vec<_> = stress.map(id).collect();
    let report = engine.world().resource::<InvariantCheck>();
    assert_eq!((report.checked, report.broken), (6071, report.violations.len() as u64));
    assert!(report.broken > 0);
    assert_eq!(violations(&engine).iter().find(|it| !stress.contains(&it.stream)), None);
}

#[test]
fn every_single_step_matches() {
    let reference = Reference::of_kind("step");
    let id = |row: &Value| Id::named("step", row["id"].to_string());
    let defaults = json!(CognitionSettings::default());
    let (mut app, mut inputs) = (app(), Vec::new());
    for row in &reference.rows {
        let level = |column: usize| row["prev"][column].as_u64().unwrap() as usize;
        app.world_mut().spawn((
            (id(row), Session { started: morning() }, Work::default(), Stream::default()),
            (Momentum::ALL[level(0)], Burnout::ALL[level(1)], Energy::ALL[level(2)]),
            (Burst::ALL[level(3)], Context::ALL[level(4)]),
            Load { load: row["prev"][5].as_f64().unwrap(), trend: Trend::Stable },
        ));
        let configure = |values: &Value| {
            let keys = row["thresholds"].as_object()?.keys();
            let settings = keys.map(|key| (format!("cognition.{key}"), values[key].clone()));
            Some(Envelope::new(morning(), Configure(settings.collect())))
        };
        let exchange = reference.exchange(id(row).child(0), id(row), &row["in"]);
        inputs.extend(configure(&row["thresholds"]));
        inputs.push(Envelope::new(morning(), exchange));
        inputs.extend(configure(&defaults));
    }
    let mut engine = Engine::new(app).unwrap();
    accept(&mut engine, inputs);
    assert_eq!(reference.rows.len(), 8000);
    for row in &reference.rows {
        assert_matches(&engine, id(row).child(0), &row["out"], row);
    }
}
