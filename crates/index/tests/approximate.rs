//! The approximate search, against the exact one.

use cortexel_index::{Hit, Index, IndexError, RowMask, SparseIndex, UnitWeight, search};
use rayon::ThreadPoolBuilder;

const DIMENSION: usize = 48;
const ROWS: usize = 24_000;

fn noise(seed: usize) -> impl Iterator<Item = f32> {
    (0..DIMENSION).map(move |at| {
        let hash = ((seed * DIMENSION + at) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let hash = (hash ^ hash >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (hash >> 40) as f32 / (1 << 23) as f32 - 1.0
    })
}

/// One of 200 topics, blurred, as embeddings are.
fn vector(row: usize) -> Vec<f32> {
    noise(row % 200).zip(noise(row + 200)).map(|(topic, own)| topic + own).collect()
}

fn index_of(rows: impl Iterator<Item = usize>) -> Index {
    let mut index = Index::new(DIMENSION);
    rows.for_each(|row| assert!(index.push(&vector(row)).is_ok()));
    index
}

fn built(index: &Index) -> SparseIndex {
    let mut sparse = SparseIndex::default();
    sparse.update(&index.blocks(), None).unwrap();
    sparse
}

fn best(sparse: &SparseIndex, index: &Index, query: &[f32], k: usize) -> Vec<Hit> {
    assert!(sparse.is_current(&index.blocks()));
    sparse.search(&index.blocks(), query, k, &UnitWeight, None, None).unwrap()
}

#[test]
fn most_of_the_best_are_found_with_exact_scores_under_any_mask_and_weights() {
    let index = index_of(0..ROWS);
    let (sparse, blocks) = (built(&index), index.blocks());
    let masks: [fn(usize) -> bool; 5] =
        [|_| true, |row| row % 3 == 0, |row| row % 200 < 20, |row| row % 101 == 0, |_| false];
    let weights: [fn(usize) -> f32; 3] =
        [|_| 1.0, |row| 0.5 + (row % 7) as f32 / 14.0, |row| f32::from(row % 499 == 0)];
    let mut missed_in_all = 0;
    for (case, (mask, weight)) in masks.iter().flat_map(|m| weights.map(|w| (m, w))).enumerate() {
        let mask: RowMask = (0..ROWS).map(mask).collect();
        let weights = Vec::from_iter((0..ROWS).map(weight));
        let mut missed = 0;
        for query in (ROWS..ROWS + 50).map(vector) {
            let exact = search(&blocks, &query, 500, &weights[..], Some(&mask), None).unwrap();
            let found =
                sparse.search(&blocks, &query, 10, &weights[..], Some(&mask), None).unwrap();
            assert_eq!(found.len(), exact.len().min(10));
            assert!(found.is_sorted_by(|a, b| a.order(b).is_lt()));
            assert!(found.iter().all(|hit| exact.contains(hit)), "case {case}");
            missed += exact.iter().take(10).filter(|hit| !found.contains(hit)).count();
        }
        // The hardest cases mask out every row that is like the query.
        assert!(missed <= 100, "case {case} missed {missed} of 500");
        missed_in_all += missed;
    }
    assert!(
        (1..375).contains(&missed_in_all),
        "{missed_in_all} of 7,500; 0 tests only the exact search"
    );
}

#[test]
fn threads_do_not_change_the_result() {
    let index = index_of(0..ROWS);
    let (alone, mut shared) = (built(&index), SparseIndex::default());
    let pool = ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    shared.update(&index.blocks(), Some(&pool)).unwrap();
    for query in (0..50).map(|seed| Vec::from_iter(noise(seed))) {
        assert_eq!(best(&alone, &index, &query, 100), best(&shared, &index, &query, 100));
    }
}

#[test]
fn rows_are_found_as_they_arrive_and_after_they_move() {
    let mut index = Index::new(DIMENSION);
    let mut sparse = SparseIndex::default();
    // Too few for codes, the first build, one more, many more, and twice as many.
    for rows in [10, ROWS, ROWS + 1, 30_000, 2 * ROWS] {
        (index.len()..rows).for_each(|row| assert!(index.push(&vector(row)).is_ok()));
        let last = vector(rows - 1);
        let before = sparse.search(&index.blocks(), &last, 1, &UnitWeight, None, None).unwrap();
        sparse.update(&index.blocks(), None).unwrap();
        assert_eq!((before[0].row, best(&sparse, &index, &last, 1)[0].row), (rows - 1, rows - 1));
    }

    // The odd rows go, and new ones come before the rest.
    let order = Vec::from_iter((90_000..90_100).chain((0..2 * ROWS).step_by(2)));
    let index = index_of(order.iter().copied());
    sparse.renumber(|row| (row % 2 == 0).then_some(100 + row / 2));
    sparse.update(&index.blocks(), None).unwrap();
    for (row, &seed) in order.iter().enumerate().step_by(37) {
        let found = best(&sparse, &index, &vector(seed), 2);
        assert!(found[0].row == row && found[1].row != row, "{row}: {found:?}");
    }
}

#[test]
fn equal_rows_any_k_and_bad_input_are_handled() {
    let index = index_of(std::iter::repeat_n(7, ROWS));
    let (sparse, blocks) = (built(&index), index.blocks());
    for k in [0, 1, 10, usize::MAX] {
        assert_eq!(best(&sparse, &index, &vector(7), k).len(), k.min(ROWS));
    }
    let refusal = |query: &[f32], mask| sparse.search(&blocks, query, 1, &UnitWeight, mask, None);
    assert_eq!(refusal(&[0.0; DIMENSION], None), Err(IndexError::Zero));
    assert_eq!(
        refusal(&[1.0], None),
        Err(IndexError::WrongDimension { expected: DIMENSION, found: 1 })
    );
    let short = RowMask::excluding(5);
    assert_eq!(
        refusal(&vector(0), Some(&short)),
        Err(IndexError::TooFewRows { part: "mask", rows: ROWS })
    );
}
