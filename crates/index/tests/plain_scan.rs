//! Every path that this CPU can run returns exactly what a plain scan returns.

use std::sync::LazyLock;

use cortexel_index::{Block, Codes, Hit, Index, Kernel, MAX_DIMENSION, RowMask, Weights};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use rayon::{ThreadPool, ThreadPoolBuilder};

static POOL: LazyLock<ThreadPool> =
    LazyLock::new(|| ThreadPoolBuilder::new().num_threads(3).build().unwrap());

/// SplitMix64: a failing case is then described by one seed, not by thousands of floats.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }

    fn unit(&mut self) -> f32 {
        self.below(1 << 24) as f32 / (1 << 24) as f32
    }

    fn signed(&mut self) -> f32 {
        2.0 * self.unit() - 1.0
    }
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    Dense,
    /// A few hashed words, so most cosines tie.
    Words,
    /// Copies of three vectors, some changed by far less than a code can show.
    Duplicates,
    /// Multiples of one vector, so cosines differ only by rounding.
    Parallel,
    /// From subnormal to the largest `f32`.
    Extreme,
    /// One large component, which leaves the others few levels.
    Spiked,
}

impl Shape {
    const ALL: [Self; 6] =
        [Self::Dense, Self::Words, Self::Duplicates, Self::Parallel, Self::Extreme, Self::Spiked];

    fn vector(self, dimension: usize, dice: &mut Dice) -> Vec<f32> {
        let seed = match self {
            Self::Duplicates => dice.below(3),
            Self::Parallel => 0,
            _ => dice.below(usize::MAX),
        };
        let mut source = Dice(seed as u64);
        let mut vector: Vec<_> = (0..dimension).map(|_| source.signed()).collect();
        let mut scale = |factor: f32| vector.iter_mut().for_each(|value| *value *= factor);
        match self {
            Self::Dense => {}
            Self::Words => {
                scale(0.0);
                for _ in 0..=dice.below(4) {
                    vector[dice.below(dimension)] += [-1.0, 1.0][dice.below(2)];
                }
            }
            Self::Duplicates => vector[dice.below(dimension)] += dice.below(3) as f32 * 1e-4,
            Self::Parallel => scale(dice.signed()),
            Self::Extreme => scale([1e-44, 1e-38, 1e-20, 1.0, 1e20, f32::MAX][dice.below(6)]),
            Self::Spiked => vector[dice.below(dimension.min(3))] = 300.0 * dice.unit(),
        }
        if vector.iter().all(|&value| value == 0.0) {
            vector[0] = 1.0;
        }
        vector
    }
}

#[derive(Clone, Copy, Debug)]
enum Fading {
    None,
    Slight,
    Any,
    HalfGone,
    AllGone,
    /// Down to far below the smallest `f32`.
    Deep,
}

impl Fading {
    const ALL: [Self; 6] =
        [Self::None, Self::Slight, Self::Any, Self::HalfGone, Self::AllGone, Self::Deep];

    fn weight(self, dice: &mut Dice) -> f64 {
        match self {
            Self::None => 1.0,
            Self::Slight => 0.9 + 0.1 * f64::from(dice.unit()),
            Self::Any => f64::from(dice.unit()),
            Self::HalfGone => dice.below(2) as f64,
            Self::AllGone => 0.0,
            Self::Deep => 0.1_f64.powi(35 + dice.below(30) as i32),
        }
    }
}

/// Weights with the tightest bounds allowed. It panics if asked for a row that does not exist.
struct Table(Vec<f64>);

impl Weights for Table {
    fn exact(&self, row: usize) -> f64 {
        self.0[row]
    }

    fn upper_bounds(&self, first_row: usize, out: &mut [f32]) {
        for (row, bound) in (first_row..).zip(out) {
            let nearest = self.0[row] as f32;
            *bound = if f64::from(nearest) < self.0[row] { nearest.next_up() } else { nearest };
        }
    }
}

/// The documented order of summation, written out again.
fn dot(left: &[f32], right: &[f32]) -> f64 {
    let mut sums = [0.0; 16];
    for at in 0..left.len() {
        sums[at % 16] += f64::from(left[at]) * f64::from(right[at]);
    }
    sums.iter().sum()
}

struct Case {
    rows: Vec<Vec<f32>>,
    queries: Vec<Vec<f32>>,
    k: usize,
    weights: Table,
    mask: Option<RowMask>,
}

impl Case {
    fn new(shape: Shape, fading: Fading, size: [usize; 3], k: usize, dice: &mut Dice) -> Self {
        let [dimension, rows, queries] = size;
        Self {
            rows: (0..rows).map(|_| shape.vector(dimension, dice)).collect(),
            queries: (0..queries).map(|_| shape.vector(dimension, dice)).collect(),
            k,
            weights: Table((0..rows).map(|_| fading.weight(dice)).collect()),
            mask: None,
        }
    }

    fn plain_scan(&self, query: &[f32]) -> Vec<Hit> {
        let query_square = dot(query, query);
        let mut hits = Vec::new();
        for (row, vector) in self.rows.iter().enumerate() {
            if self.mask.as_ref().is_none_or(|mask| mask.get(row)) {
                let lengths = (query_square * dot(vector, vector)).sqrt();
                let cosine = (dot(query, vector) / lengths).clamp(-1.0, 1.0);
                hits.push(Hit { row, score: cosine.min(cosine * self.weights.0[row]), cosine });
            }
        }
        hits.sort_by(|a, b| (b.score, b.cosine).partial_cmp(&(a.score, a.cosine)).unwrap());
        hits.truncate(self.k);
        hits
    }

    /// Searches on every path, batched and singly, with blocks of the lengths that `cut` gives.
    fn check(&self, mut cut: impl FnMut() -> usize) {
        let dimension = self.queries[0].len();
        let mut parts = Vec::new();
        let mut rest = &self.rows[..];
        while parts.is_empty() || !rest.is_empty() {
            let rows = rest.split_off(..cut().min(rest.len())).unwrap();
            let mut codes = Codes::new(dimension);
            rows.iter().for_each(|row| codes.push(row).unwrap());
            parts.push((rows.concat(), codes));
        }
        let blocks: Vec<_> = parts
            .iter()
            .map(|(vectors, codes)| {
                Block::new(dimension, vectors, codes.coarse(), codes.fine(), codes.factors())
            })
            .collect::<Result<_, _>>()
            .unwrap();
        self.check_blocks(&blocks);
    }

    fn check_blocks(&self, blocks: &[Block]) {
        let expected: Vec<_> = self.queries.iter().map(|query| self.plain_scan(query)).collect();
        for kernel in Kernel::available() {
            let search = |queries: &[f32]| {
                let (weights, mask) = (&self.weights, self.mask.as_ref());
                kernel.search_many(blocks, queries, self.k, weights, mask, Some(&POOL)).unwrap()
            };
            assert_eq!(search(&self.queries.concat()), expected, "{} batched", kernel.name());
            for (query, expected) in self.queries.iter().zip(&expected).take(3) {
                assert_eq!(&search(query)[0], expected, "{}", kernel.name());
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_case(
        shape in select(&Shape::ALL[..]),
        fading in select(&Fading::ALL[..]),
        dimension in prop_oneof![4 => 1..6_usize, 4 => 6..70_usize, 1 => 380..390_usize],
        rows in 0..300_usize,
        queries in 1..11_usize,
        k in prop_oneof![8 => 1..12_usize, 1 => select(vec![0, 100, usize::MAX])],
        percent_included in proptest::option::of(select(vec![0, 3, 50, 97])),
        longest_block in select(vec![5, 40, 1000]),
        seed: u64,
    ) {
        let dice = &mut Dice(seed);
        let mut case = Case::new(shape, fading, [dimension, rows, queries], k, dice);
        case.mask = percent_included.map(|share| (0..rows).map(|_| dice.below(100) < share).collect());
        case.check(|| dice.below(longest_block));
    }
}

/// Large enough for threads, for more than one chunk, and to overflow every list that is bounded.
#[test]
fn large_indexes_on_several_threads() {
    for (shape, fading, size) in [
        (Shape::Dense, Fading::Any, [384, 16_000, 3]),
        (Shape::Parallel, Fading::None, [3, 80_000, 3]),
        (Shape::Words, Fading::AllGone, [16, 1_500, 260]),
    ] {
        let case = Case::new(shape, fading, size, 10, &mut Dice(7));
        let mut index = Index::new(size[0]);
        for (row, vector) in case.rows.iter().enumerate() {
            assert_eq!(index.push(vector), Ok(row));
        }
        assert!(case.rows.iter().enumerate().all(|(row, vector)| index.vector(row) == vector));
        case.check_blocks(&index.blocks());
    }
}

/// Equal components give the largest codes and so the largest integer sums.
#[test]
fn the_longest_vectors_do_not_overflow() {
    let mut case = Case::new(Shape::Dense, Fading::None, [MAX_DIMENSION, 4, 1], 1, &mut Dice(3));
    for sign in [1.0, -1.0] {
        case.rows.push(vec![sign; MAX_DIMENSION]);
        case.queries.insert(0, vec![sign; MAX_DIMENSION]);
        case.weights.0.push(1.0);
    }
    case.check(|| usize::MAX);
}
