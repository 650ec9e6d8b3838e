//! The entry points: check the input, share the scan between threads, merge what they found.

use rayon::ThreadPool;

use crate::{
    Block, Hit, IndexError, Kernel, RowMask, Weights,
    query::Query,
    scan::{Scan, TILE},
    vector::{check_same_dimension, check_vector, whole_rows},
};

/// Queries scanned for at once. More would push their codes out of the cache.
const MAX_BATCH: usize = 256;

/// Queries that it takes to hide the time spent reading the codes.
const MIN_BATCH: usize = 32;

/// Multiplications below which waking a thread costs more than it saves.
const THREADED_WORK: usize = 3_000_000;

/// Whether a search of this size gains from a thread pool. Searches ask this themselves; it is
/// public so that a caller need not start a pool that would go unused.
pub fn worth_threads(rows: usize, dimension: usize, queries: usize) -> bool {
    rows.saturating_mul(dimension).saturating_mul(queries) >= THREADED_WORK
}

/// The `k` best rows for `query`, in the order of [`Hit::order`]. Any `k` is allowed.
///
/// The calling thread does the work. Given a `pool`, and if [`worth_threads`], the pool's threads
/// join in, so it is best with one fewer than there are cores. Rayon's global pool is never started.
///
/// # Errors
/// The query fails [`check_vector`] or differs in length from the rows, or `weights` or `mask`
/// ends before the rows do.
pub fn search(
    blocks: &[Block],
    query: &[f32],
    k: usize,
    weights: &(impl Weights + ?Sized),
    mask: Option<&RowMask>,
    pool: Option<&ThreadPool>,
) -> Result<Vec<Hit>, IndexError> {
    check_vector(query)?;
    let Some(block) = blocks.first() else { return Ok(Vec::new()) };
    check_same_dimension(block.dimension, query.len())?;
    Ok(search_many(blocks, query, k, weights, mask, pool)?.pop().unwrap_or_default())
}

/// What [`search`] returns for each of the row-major `queries`, in less time.
///
/// # Errors
/// As for [`search`], or the last query is cut short. Without any block the dimension, and so the
/// number of queries, is unknown: the result is then an empty list.
pub fn search_many(
    blocks: &[Block],
    queries: &[f32],
    k: usize,
    weights: &(impl Weights + ?Sized),
    mask: Option<&RowMask>,
    pool: Option<&ThreadPool>,
) -> Result<Vec<Vec<Hit>>, IndexError> {
    Kernel::best().search_many(blocks, queries, k, &weights, mask, pool)
}

impl Kernel {
    /// [`search_many`] on this path.
    ///
    /// # Errors
    /// As for [`search_many`].
    pub fn search_many(
        self,
        blocks: &[Block],
        queries: &[f32],
        k: usize,
        weights: &dyn Weights,
        mask: Option<&RowMask>,
        pool: Option<&ThreadPool>,
    ) -> Result<Vec<Vec<Hit>>, IndexError> {
        if blocks.is_empty() {
            return Ok(Vec::new());
        }
        let (dimension, rows) = Block::shape(blocks)?;
        check_coverage(rows, weights, mask)?;
        whole_rows(queries, dimension)?;
        let queries: Vec<_> =
            queries.chunks(dimension).map(Query::new).collect::<Result<_, _>>()?;
        if k == 0 {
            return Ok(vec![Vec::new(); queries.len()]);
        }

        let pool = pool.filter(|_| worth_threads(rows, dimension, queries.len()));
        let threads = 1 + pool.map_or(0, ThreadPool::current_num_threads);
        let scans: Vec<_> = queries
            .chunks(batch_size(queries.len(), threads))
            .map(|queries| Scan::new(blocks, queries, k, weights, mask))
            .collect();
        let mut results = self.share(&scans, pool);
        for hits in &mut results {
            hits.sort_unstable_by(Hit::order);
            hits.truncate(k);
        }
        Ok(results)
    }

    /// For each query, the hits of all threads together.
    fn share(self, scans: &[Scan], pool: Option<&ThreadPool>) -> Vec<Vec<Hit>> {
        let stripes: usize = scans.iter().map(Scan::stripes_left).sum();
        let threads = (1 + pool.map_or(0, ThreadPool::current_num_threads)).min(stripes).max(1);
        // Each thread starts on a scan of its own, if there are enough, then helps with the others.
        let work = |thread: usize| {
            let mut found = vec![Vec::new(); scans.len()];
            let first = thread * scans.len() / threads;
            for number in (first..scans.len()).chain(0..first) {
                found[number] = scans[number].join(self);
            }
            found.into_iter().flatten().collect::<Vec<_>>()
        };
        let Some(pool) = pool else { return work(0) };
        let mut parts = vec![Vec::new(); threads - 1];
        // The caller starts at once instead of sleeping while a pool thread wakes.
        let mut found = pool.in_place_scope(|scope| {
            for (part, thread) in parts.iter_mut().zip(1..) {
                scope.spawn(move |_| *part = work(thread));
            }
            work(0)
        });
        for part in parts {
            found.iter_mut().zip(part).for_each(|(hits, more)| hits.extend(more));
        }
        found
    }
}

pub(crate) fn check_coverage(
    rows: usize,
    weights: &dyn Weights,
    mask: Option<&RowMask>,
) -> Result<(), IndexError> {
    if !weights.covers(rows) {
        return Err(IndexError::TooFewRows { part: "weights", rows });
    }
    if mask.is_some_and(|mask| mask.len() < rows) {
        return Err(IndexError::TooFewRows { part: "mask", rows });
    }
    Ok(())
}

/// Threads that split the rows each keep a shortlist for every query, so when there are plenty of
/// queries it is cheaper to split those.
fn batch_size(queries: usize, threads: usize) -> usize {
    if queries < TILE / 2 {
        // A tile that is mostly padding is slower than its queries one by one.
        return 1;
    }
    queries.div_ceil(threads).next_multiple_of(TILE).clamp(MIN_BATCH, MAX_BATCH)
}
