//! Keeps the pool busy while the world, which takes one input at a time, is being written to.

use rayon::ThreadPool;

/// Runs `here` on this thread and meanwhile `there` on the pool; with one thread, in turn. The
/// world's lock stays with the caller, so no pool thread ever waits for it.
pub(crate) fn overlap<T>(
    pool: &ThreadPool,
    here: impl FnOnce() -> T,
    there: impl FnOnce() + Send,
) -> T {
    if pool.current_num_threads() == 1 {
        pool.install(there);
        return here();
    }
    pool.in_place_scope(|scope| {
        scope.spawn(|_| there());
        here()
    })
}
