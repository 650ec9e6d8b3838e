//! Recall by words, filters, and facts that replace one another.

use cortexel::{
    Error, Filter, Hit, Id, MemoryState, NewMemory, Record, Runtime, Time,
    embed::MiniLm,
    memory::{Details, MemoryError, MemoryKind, Tier},
    within_budget,
};
use serde_json::Value;

use crate::{HOUR, START, hourly, in_repository, on_manual_clock};

fn ids(hits: &[Hit]) -> Vec<Id> {
    hits.iter().map(|hit| hit.id).collect()
}

fn said(text: &str, scope: &str, session: &str) -> NewMemory {
    let (scope, session) = (Some(scope.to_owned()), Some(session.to_owned()));
    NewMemory {
        record: Record { payload: text.into(), scope, session, ..Record::default() },
        ..NewMemory::default()
    }
}

#[test]
fn every_field_filters_text_vectors_and_lists_alike() {
    let (runtime, clock) = on_manual_clock(hourly());
    let some = |text: &str| Some(text.to_owned());
    runtime.deposit(NewMemory::new("fog").embedding([1.0, 0.0])).unwrap();
    clock.advance(10.0 * HOUR).unwrap();
    let record = Record {
        payload: "fog in the far alley".into(),
        kind: MemoryKind::Task,
        tier: Tier::Sequence,
        tags: vec!["a".into(), "b".into()],
        scope: some("/show"),
        session: some("monday"),
        source: some("ai"),
        author: some("lighting"),
    };
    let details = Details {
        scene_file: some("a.hip"),
        node_paths: vec!["/obj".into()],
        frame: Some(7),
        ..Details::default()
    };
    let wanted = runtime
        .deposit(
            NewMemory { record, details: Some(details.into()), ..NewMemory::default() }
                .embedding([1.0, 1.0]),
        )
        .unwrap();
    runtime.run_sleep_pass().unwrap();

    let (any, then) = (Filter::default, Some(clock.now()));
    for filter in [
        Filter { scopes: vec![some("/show"), some("/other")], ..any() },
        Filter { tags: vec!["b".into(), "a".into()], ..any() },
        Filter { session: some("monday"), ..any() },
        Filter { kind: Some(MemoryKind::Task), ..any() },
        Filter { tier: Some(Tier::Sequence), ..any() },
        Filter { source: some("ai"), ..any() },
        Filter { author: some("lighting"), ..any() },
        Filter { scene_file: some("a.hip"), ..any() },
        Filter { node_path: some("/obj"), ..any() },
        Filter { frame: Some(7), ..any() },
        Filter { state: Some(MemoryState::Volatile), ..any() },
        Filter { since: then, until: then, ..any() },
    ] {
        assert_eq!(ids(&runtime.query_where("fog", 5, &filter).unwrap()), [wanted], "{filter:?}");
        assert_eq!(
            ids(&runtime.query_where(&[1.0, 0.0], 5, &filter).unwrap()),
            [wanted],
            "{filter:?}"
        );
        assert_eq!(
            Vec::from_iter(runtime.list(&filter, 5).unwrap().iter().map(|it| it.id)),
            [wanted]
        );
    }
    assert_eq!(
        runtime
            .query_where("fog", 5, &Filter { tags: vec!["a".into(), "c".into()], ..any() })
            .unwrap(),
        []
    );
}

#[test]
fn another_scope_has_no_effect_on_a_scoped_query() {
    let (runtime, _) = on_manual_clock(hourly());
    runtime
        .deposit_many([
            said("Which lens do we use?", "a", "monday"),
            said("The 35 mm", "a", "monday"),
        ])
        .unwrap();
    let filter = Filter { scopes: vec![Some("a".into())], ..Filter::default() };
    let before = runtime.query_where("which lens", 5, &filter).unwrap();
    let answer = before[1].explanation.unwrap();
    assert!(
        answer.words == 0.0 && answer.neighbours > 0.0,
        "the answer is found through its question"
    );

    runtime
        .deposit_many(vec![said("lens lens and a long note about another lens", "b", "monday"); 9])
        .unwrap();
    assert_eq!(runtime.query_where("which lens", 5, &filter).unwrap(), before);
}

#[test]
fn a_catalogue_kept_up_to_date_equals_one_built_afresh() {
    let [(searched, clock), (fresh, other_clock)] =
        [(); 2].map(|()| on_manual_clock(hourly().preset("moneta")));
    for step in 0..120 {
        for (runtime, clock) in [(&searched, &clock), (&fresh, &other_clock)] {
            let id = runtime
                .deposit(said(
                    &format!("fog{} light{} note", step % 5, step % 7),
                    "a",
                    ["x", "y"][step % 2],
                ))
                .unwrap();
            clock.advance(600.0).unwrap();
            match step % 11 {
                3 => drop(runtime.update(id, "fog1 revised").unwrap()),
                5 => drop(runtime.forget(id).unwrap()),
                7 => drop(runtime.run_sleep_pass().unwrap()),
                _ => {}
            }
        }
        assert!(!searched.query("note", 1).unwrap().is_empty());
    }
    assert_eq!(searched.query("fog1 light2", 50).unwrap(), fresh.query("fog1 light2", 50).unwrap());
}

#[test]
fn a_named_date_lifts_what_was_said_then() {
    let (runtime, clock) = on_manual_clock(Runtime::builder());
    let may = runtime.deposit("The review moved the key light").unwrap();
    clock.advance(60.0 * 24.0 * HOUR).unwrap();
    let july = runtime.deposit("The review moved the rim light").unwrap();
    assert_eq!(ids(&runtime.query("what did the review move?", 2).unwrap()), [july, may]);
    let hits = runtime.query("what did the review move in May?", 2).unwrap();
    assert_eq!(ids(&hits), [may, july]);
    let why = hits[1].explanation.unwrap();
    assert!(
        (hits[1].score - (why.words + why.neighbours) * why.date).abs() < 1e-9 && why.date < 1.0
    );
}

#[test]
fn an_outdated_fact_is_hidden_and_found_again_as_of_its_time() {
    let (runtime, clock) = on_manual_clock(hourly());
    let old = runtime.deposit(said("The key light is 4300 K", "a", "monday").floor(0.5)).unwrap();
    clock.advance(HOUR).unwrap();
    let new = runtime.update(old, "The key light is 5600 K").unwrap();
    assert_eq!(ids(&runtime.query("key light", 5).unwrap()), [new]);
    assert_eq!(ids(&runtime.query(&[1.0; 384], 5).unwrap()), [new]);
    let as_of = Filter { as_of: Time::from_unix(START + 1.0).ok(), ..Filter::default() };
    assert_eq!(ids(&runtime.query_where("key light", 5, &as_of).unwrap()), [old]);

    let kept = runtime.get(new).unwrap().unwrap();
    assert_eq!(
        (kept.scope.as_deref(), kept.protected_floor, runtime.memory_count().unwrap()),
        (Some("a"), 0.5, 2)
    );
    let before = runtime.state_hash().unwrap();
    assert!(matches!(runtime.update(old, "again"), Err(Error::Memory(MemoryError::Superseded(_)))));
    assert!(runtime.deposit(NewMemory::new("x").supersedes(Id::from_u128(9))).is_err());
    assert_eq!(runtime.state_hash().unwrap(), before);
}

#[test]
fn a_budget_passes_over_what_does_not_fit() {
    let runtime = Runtime::in_memory().unwrap();
    let all = runtime
        .deposit_many(["fog ".repeat(100), "fog bank".into(), "fog in the far alley".into()])
        .unwrap();
    let hits = runtime.query("fog", 5).unwrap();
    assert_eq!((ids(&hits), ids(&within_budget(hits, 5))), (all.clone(), vec![all[1]]));
}

/// For what is not in this repository; see `docs/testing.md`.
fn skip(missing: &str) {
    assert!(std::env::var_os("CORTEXEL_REQUIRE_SHARED").is_none(), "{missing} is missing");
    println!("skipped: {missing} is missing");
}

fn with_minilm(test: impl FnOnce()) {
    match MiniLm::is_installed() {
        true => test(),
        false => skip("the model of `cortexel model pull minilm`"),
    }
}

const NOTES: [&str; 6] = [
    "My dog has been unwell since Tuesday",
    "The invoice for March is overdue",
    "Renders go to the farm overnight",
    "We deliver in ACEScg at 24 frames a second",
    "The hero's rim light stays at 5600 K",
    "Use tabs, never spaces, in the Makefile",
];

#[test]
fn a_memory_that_shares_no_word_is_found_by_its_meaning() {
    with_minilm(|| {
        let (runtime, _) = on_manual_clock(hourly().set("embedder", "minilm"));
        let all = runtime.deposit_many(NOTES).unwrap();
        for (question, expected) in [("sick puppy", 0), ("unpaid bill", 1)] {
            let hits = runtime.query(question, 9).unwrap();
            let why = hits[0].explanation.unwrap();
            assert_eq!((hits[0].id, why.words, why.meaning), (all[expected], 0.0, hits[0].score));
            assert!(hits[1..].iter().all(|it| it.relevance < 0.05), "{hits:?}");
        }
        assert_eq!(runtime.query("Who won the Battle of Hastings?", 9).unwrap(), []);
        let same = runtime.query(NOTES[4], 1).unwrap()[0].relevance;
        assert!((0.6..=1.0).contains(&same), "{same}");

        let before = runtime.query("sick puppy", 9).unwrap();
        let elsewhere =
            runtime.deposit_many(vec![said("A sick puppy", "b", "monday"); 50]).unwrap();
        let global = Filter { scopes: vec![None], ..Filter::default() };
        assert_eq!(runtime.query_where("sick puppy", 9, &global).unwrap(), before);
        assert_eq!(runtime.query("sick puppy", 1).unwrap()[0].id, elsewhere[49]);
    });
}

#[test]
fn a_memory_with_its_own_vector_is_ranked_fairly_by_its_words() {
    with_minilm(|| {
        let (runtime, _) = on_manual_clock(hourly().set("embedder", "minilm"));
        let embedded = runtime.deposit_many(NOTES).unwrap()[4];
        // Were these compared with the query's, the second would be a perfect match.
        let query = runtime.embed(&["rim light"]).unwrap()[0].values().to_vec();
        let own = |text| runtime.deposit(NewMemory::new(text).embedding(query.clone())).unwrap();
        let (twin, _) = (own(NOTES[4]), own("Lunch is at noon"));
        let hits = runtime.query("rim light", 9).unwrap();
        assert!(hits.len() == 2 && [embedded, twin].iter().all(|it| ids(&hits).contains(it)));
        assert!((hits[0].score - hits[1].score).abs() < 1e-9, "{hits:?}");
    });
}

#[test]
fn a_short_list_by_meaning_is_the_head_of_the_whole_one() {
    with_minilm(|| {
        let (runtime, clock) = on_manual_clock(hourly().set("embedder", "minilm"));
        for place in ["alley", "harbour", "forest", "kitchen", "desert", "station"] {
            for thing in ["fog", "mist", "lamp", "dog", "rain"] {
                let states = ["too thick", "gone", "approved", "flickering"];
                runtime.deposit_many(states.map(|it| format!("{place} {thing} is {it}"))).unwrap();
                clock.advance(600.0).unwrap();
            }
        }
        for weight in [0.0, 0.1, 1.0] {
            runtime.configure([("recall.utility_weight", weight)]).unwrap();
            for query in ["dense haze by the docks", "is the fog gone?", "lamp", "woodland hound"] {
                let whole = runtime.query(query, usize::MAX).unwrap();
                assert_eq!(runtime.query(query, 5).unwrap(), whole[..5], "{query} at {weight}");
            }
        }
    });
}

#[test]
fn recall_finds_the_evidence_in_long_conversations() {
    locomo_reaches(0.65, "hash");
}

#[test]
fn minilm_finds_more_of_the_evidence() {
    with_minilm(|| locomo_reaches(0.76, "minilm"));
}

/// LoCoMo is by Maharana et al. (2024).
fn locomo_reaches(least: f64, embedder: &str) {
    let path = in_repository("../shared/outside/locomo/conversations.json");
    let Ok(text) = std::fs::read_to_string(&path) else { return skip(&path.to_string_lossy()) };
    let (string, list) =
        (|it: &Value| it.as_str().unwrap().to_owned(), |it: &Value| it.as_array().cloned());
    let mut shares = Vec::new();
    for sample in serde_json::from_str::<Vec<Value>>(&text).unwrap() {
        let ((runtime, clock), mut turn_of) =
            (on_manual_clock(Runtime::builder().set("embedder", embedder)), Vec::new());
        for name in (1..).map(|number| format!("session_{number}")) {
            let Some(turns) = list(&sample["conversation"][&name]) else { break };
            let date = string(&sample["conversation"][format!("{name}_date_time")]);
            let date =
                jiff::Timestamp::strptime("%I:%M %p on %d %B, %Y %z", date + " +0000").unwrap();
            clock.set(date.as_second() as f64).unwrap();
            let text = |it: &Value| format!("{}: {}", string(&it["speaker"]), string(&it["text"]));
            let made = runtime.deposit_many(turns.iter().map(|it| said(&text(it), "talk", &name)));
            turn_of
                .extend(made.unwrap().into_iter().zip(turns.iter().map(|it| it["dia_id"].clone())));
        }
        for question in list(&sample["qa"]).unwrap().iter().filter(|it| it["category"] != 5) {
            let found = ids(&runtime.query(string(&question["question"]).as_str(), 10).unwrap());
            let evidence = list(&question["evidence"]).unwrap();
            let is_found =
                |turn: &&Value| turn_of.iter().any(|(id, its)| its == *turn && found.contains(id));
            shares.extend(
                (!evidence.is_empty()).then(|| {
                    evidence.iter().filter(is_found).count() as f64 / evidence.len() as f64
                }),
            );
        }
    }
    let recall = shares.iter().sum::<f64>() / shares.len() as f64;
    println!("evidence recall@10 is {recall:.3} over {} questions", shares.len());
    assert!(recall >= least, "{recall}");
}
