//! The packed filters, against a plain one, while memories come, change and go.

use cortexel::{Filter, Id, Memory, MemoryState, NewMemory, Runtime, Time};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use crate::{HOUR, START, hourly, on_manual_clock};

fn passes(filter: &Filter, memory: &Memory) -> bool {
    let made = memory.created.unix();
    let is_outdated = |time: Time| filter.as_of.is_none_or(|then| time.unix() <= then.unix());
    (filter.scopes.is_empty() || filter.scopes.contains(&memory.scope))
        && filter.tags.iter().all(|tag| memory.tags.contains(tag))
        && filter.state.is_none_or(|state| state == memory.state)
        && filter.since.is_none_or(|since| made >= since.unix())
        && [filter.until, filter.as_of].iter().flatten().all(|end| made <= end.unix())
        && (filter.hidden || !memory.hidden)
        && (filter.superseded || !memory.superseded.is_some_and(is_outdated))
}

fn scope(number: usize) -> Option<String> {
    (!number.is_multiple_of(3)).then(|| (number % 3).to_string())
}

fn filters() -> impl Strategy<Value = Filter> {
    fn rarely<S: Strategy>(value: S) -> impl Strategy<Value = Option<S::Value>> {
        prop::option::weighted(0.3, value)
    }
    // Whole hours, on which memories are made too, so that the ends of periods are tested.
    let time =
        || rarely((0..24).prop_map(|it| Time::from_unix(START + f64::from(it) * HOUR).unwrap()));
    let states = [MemoryState::Volatile, MemoryState::Consolidated, MemoryState::Archived];
    let labels = (vec((0..3_usize).prop_map(scope), 0..3), rarely("[ab][01]"));
    (
        labels,
        rarely(prop::sample::select(states.to_vec())),
        [time(), time(), time()],
        any::<[bool; 2]>(),
    )
        .prop_map(|((scopes, tag), state, [since, until, as_of], [hidden, superseded])| {
            Filter {
                scopes,
                tags: Vec::from_iter(tag),
                state,
                since,
                until,
                as_of,
                hidden,
                superseded,
                ..Filter::default()
            }
        })
}

fn memory(number: usize) -> NewMemory {
    let mut memory = NewMemory::new(format!("fog{}", " haze".repeat(number % 9)));
    memory.record.scope = scope(number);
    memory.record.tags = vec![format!("a{}", number % 2), format!("b{}", number % 40)];
    memory.embedding([1.0, number as f32])
}

fn check(runtime: &Runtime, filter: &Filter) {
    fn sorted(ids: impl Iterator<Item = Id>) -> Vec<Id> {
        let mut ids = Vec::from_iter(ids);
        ids.sort_unstable();
        ids
    }
    let mut plain = runtime.memories().unwrap();
    plain.retain(|memory| passes(filter, memory));
    let expected = sorted(plain.iter().map(|it| it.id));
    let by_vector = runtime.query_where(&[1.0, 1.0], usize::MAX, filter).unwrap();
    assert_eq!(sorted(by_vector.iter().map(|it| it.id)), expected, "{filter:?}");
    assert_eq!(sorted(runtime.list(filter, usize::MAX).unwrap().iter().map(|it| it.id)), expected);
    let by_text = runtime.query_where("fog", usize::MAX, filter).unwrap();
    assert_eq!(sorted(by_text.iter().map(|it| it.id)), expected, "{filter:?}");

    // BM25 weighs a length against the mean of those that pass, and of no others.
    let length = |memory: &Memory| memory.payload.split(' ').count() as f64;
    let mean = plain.iter().map(length).sum::<f64>() / plain.len() as f64;
    for hit in by_text {
        let bm25 = 1.0 / (1.0 + 0.9 * (0.6 + 0.4 * length(&hit) / mean));
        assert!((hit.explanation.unwrap().words - bm25).abs() < 1e-5, "{hit:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_filter_lets_through_what_a_plain_one_does(
        steps in vec((0..9, 1..100_usize, vec(filters(), 0..4)), 30..40),
    ) {
        let (runtime, clock) = on_manual_clock(hourly());
        let mut count = 0;
        for (step, amount, filters) in steps {
            let all = runtime.memories().unwrap();
            let mut some = all.iter().skip(amount % 7).step_by(amount / 10 + 1).take(amount);
            match step {
                0..3 => {
                    runtime.deposit_many((count..count + amount).map(memory)).unwrap();
                    count += amount;
                }
                3 => some.for_each(|it| runtime.set_hidden(it.id, !it.hidden).unwrap()),
                4 => {
                    let current = some.filter(|it| it.superseded.is_none());
                    runtime.deposit_many(current.map(|it| memory(amount).supersedes(it.id))).unwrap();
                }
                5 => some.try_for_each(|it| runtime.forget(it.id).map(drop)).unwrap(),
                6 => runtime.signal_attention(some.map(|it| (it.id, 0.5))).unwrap(),
                _ => drop(runtime.run_sleep_pass().unwrap()),
            }
            clock.advance((amount % 2) as f64 * HOUR).unwrap();
            filters.iter().for_each(|filter| check(&runtime, filter));
        }
    }
}
