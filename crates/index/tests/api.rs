//! Bad input is refused and changes nothing, and a search does no more work than it must.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cortexel_index::{
    Block, Codes, Hit, Index, IndexError, MAX_DIMENSION, RowMask, UnitWeight, Weights,
    check_vector, search, search_many, worth_threads,
};

/// Unit vectors spread round a circle, in an order that jumps about.
fn circle(rows: usize) -> Index {
    let mut index = Index::new(2);
    for row in 0..rows {
        let (sine, cosine) = (row as f32 * 2.4).sin_cos();
        index.push(&[cosine, sine]).unwrap();
    }
    index
}

fn rows(hits: &[Hit]) -> Vec<usize> {
    hits.iter().map(|hit| hit.row).collect()
}

#[test]
fn a_bad_vector_is_refused_and_changes_nothing() {
    let too_long = vec![1.0; MAX_DIMENSION + 1];
    let cases: [(&[f32], _); 6] = [
        (&[], IndexError::Empty),
        (&[0.0, -0.0], IndexError::Zero),
        (&[1.0, f32::NAN], IndexError::NotFinite { position: 1 }),
        (&[f32::NEG_INFINITY, 1.0], IndexError::NotFinite { position: 0 }),
        (&too_long, IndexError::TooLong { dimension: MAX_DIMENSION + 1 }),
        (&[1.0; 4], IndexError::WrongDimension { expected: 2, found: 4 }),
    ];
    let mut index = circle(16);
    let before = format!("{index:?}");
    for (vector, error) in cases {
        assert_eq!(check_vector(vector).is_ok(), vector.len() == 4);
        assert_eq!(index.push(vector), Err(error.clone()));
        assert_eq!(search(&index.blocks(), vector, 1, &UnitWeight, None, None), Err(error));
    }
    assert_eq!(format!("{index:?}"), before);
}

#[test]
fn an_index_of_an_impossible_dimension_stays_empty() {
    for dimension in [0, usize::MAX] {
        let mut index = Index::new(dimension);
        assert!(index.push(&[1.0]).is_err());
        assert_eq!(search(&index.blocks(), &[1.0], 1, &UnitWeight, None, None), Ok(Vec::new()));
    }
}

#[test]
fn parts_that_do_not_fit_together_are_refused() {
    let (index, query) = (circle(3), [1.0, 0.0]);
    let mut blocks = index.blocks();
    let too_few = |part| Err(IndexError::TooFewRows { part, rows: 3 });
    assert_eq!(search(&blocks, &query, 1, &[1.0_f32; 2][..], None, None), too_few("weights"));
    let mask = RowMask::from_iter([true; 2]);
    assert_eq!(search(&blocks, &query, 1, &UnitWeight, Some(&mask), None), too_few("mask"));
    let ragged = search_many(&blocks, &[1.0; 3], 1, &UnitWeight, None, None);
    assert_eq!(ragged, Err(IndexError::Ragged { values: 3, dimension: 2 }));

    let mut codes = Codes::new(1);
    codes.push(&[1.0]).unwrap();
    let block = |vectors, fine| Block::new(1, vectors, codes.coarse(), fine, codes.factors());
    assert!(matches!(block(&[1.0; 17], codes.fine()), Err(IndexError::BlockShape { .. })));
    assert!(matches!(block(&[1.0], &[]), Err(IndexError::BlockShape { part: "fine codes", .. })));
    blocks.push(block(&[1.0], codes.fine()).unwrap());
    let mixed = search(&blocks, &query, 1, &UnitWeight, None, None);
    assert_eq!(mixed, Err(IndexError::WrongDimension { expected: 2, found: 1 }));
}

#[test]
fn a_damaged_file_does_not_cause_a_panic() {
    let mut codes = Codes::new(2);
    codes.push(&[1.0, 2.0]).unwrap();
    let (mut lines, mut factors) = (codes.coarse().to_vec(), codes.factors().to_vec());
    for byte in [0x00, 0x7f, 0xfe, 0xff] {
        bytemuck::cast_slice_mut(&mut lines).fill(byte);
        bytemuck::cast_slice_mut(&mut factors).fill(byte);
        let vectors = [f32::from_ne_bytes([byte; 4]); 20];
        let blocks = [Block::new(2, &vectors, &lines, &lines, &factors).unwrap()];
        assert!(search(&blocks, &[1.0, 1.0], 3, &UnitWeight, None, None).is_ok());
    }
}

#[test]
fn weights_out_of_range_are_clamped() {
    let mut index = Index::new(1);
    (0..4).for_each(|_| drop(index.push(&[1.0])));
    let weights = [f32::NAN, -1.0, 0.5, 7.0];
    let hits = search(&index.blocks(), &[1.0], 4, &weights[..], None, None).unwrap();
    let scores: Vec<_> = hits.iter().map(|hit| (hit.row, hit.score)).collect();
    assert_eq!(scores, [(3, 1.0), (2, 0.5), (0, 0.0), (1, 0.0)]);
}

#[test]
fn a_mask_grows_and_can_be_edited() {
    let mut mask = RowMask::new();
    mask.set(64, true);
    mask.push(true);
    mask.set(3, true);
    mask.set(64, false);
    assert_eq!((mask.len(), mask.count(), mask.get(1000)), (66, 2, false));
    let hits = search(&circle(66).blocks(), &[1.0, 0.0], 9, &UnitWeight, Some(&mask), None);
    assert_eq!(rows(&hits.unwrap()), [3, 65]);
}

#[derive(Default)]
struct Counting {
    exact: AtomicUsize,
    bounds: AtomicUsize,
}

impl Weights for Counting {
    fn exact(&self, _row: usize) -> f64 {
        self.exact.fetch_add(1, Relaxed);
        1.0
    }

    fn upper_bounds(&self, _first_row: usize, out: &mut [f32]) {
        self.bounds.fetch_add(out.len(), Relaxed);
        out.fill(1.0);
    }
}

/// A bound that is sound but useless would pass every other test.
#[test]
fn few_rows_are_weighed_and_the_global_pool_is_left_alone() {
    const ROWS: usize = 16_000;
    assert!(worth_threads(ROWS, 384, 1));
    let mut index = Index::new(384);
    for row in 0..ROWS {
        let vector: Vec<_> = (0..384).map(|at| ((row * at % 16_001) as f32 * 1.7).sin()).collect();
        index.push(&[&vector[1..], &[0.5][..]].concat()).unwrap();
    }
    let weights = Counting::default();
    let hits = search(&index.blocks(), index.vector(100), 1, &weights, None, None).unwrap();
    assert_eq!(rows(&hits), [100]);
    assert!(weights.exact.into_inner() < ROWS / 100);
    // The rows surveyed before there is a floor, about 9,000, all need their bounds.
    assert!(weights.bounds.into_inner() < 10_000);
    // This fails if the global pool is already running.
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().unwrap();
}
