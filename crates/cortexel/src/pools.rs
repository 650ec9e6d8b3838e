//! The runtime's own threads for data-parallel work, each started on first use.

use std::{num::NonZero, sync::OnceLock, thread};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result, Runtime};

type Started = OnceLock<Result<ThreadPool, String>>;

#[derive(Default)]
pub(crate) struct Pools {
    threads: OnceLock<usize>,
    whole: Started,
    helpers: Started,
}

fn start<'a>(pool: &'a Started, name: &'static str, threads: usize) -> Result<&'a ThreadPool> {
    let pool = pool.get_or_init(|| {
        let named = ThreadPoolBuilder::new().thread_name(move |number| format!("{name}{number}"));
        named.num_threads(threads).build().map_err(|error| error.to_string())
    });
    pool.as_ref().map_err(|error| Error::Invalid(format!("cannot start threads: {error}")))
}

impl Runtime {
    fn threads(&self) -> usize {
        *self.shared.pools.threads.get_or_init(|| {
            let cores = thread::available_parallelism().map_or(1, NonZero::get);
            // More threads than this only add switching, and a typing slip should not exhaust them.
            self.shared.driver.threads.map_or(cores, |asked| asked.get().min(4 * cores))
        })
    }

    /// For work that the caller waits for.
    pub(crate) fn pool(&self) -> Result<&ThreadPool> {
        start(&self.shared.pools.whole, "cortexel-", self.threads())
    }

    /// For work in which the caller takes part, so one thread fewer. Rayon wakes a spare thread for
    /// each that finds work. With no core to run on, that one would count as awake, and the next
    /// job would wake no other.
    pub(crate) fn helpers(&self) -> Result<Option<&ThreadPool>> {
        let others = NonZero::new(self.threads() - 1);
        others.map(|it| start(&self.shared.pools.helpers, "cortexel-aid", it.get())).transpose()
    }

    /// Runs `here` on this thread and meanwhile `there` on `pool`; with one thread, in turn. The
    /// world's lock stays with the caller, so no pool thread ever waits for it.
    pub(crate) fn overlap<T>(
        &self,
        pool: &ThreadPool,
        here: impl FnOnce() -> T,
        there: impl FnOnce() + Send,
    ) -> T {
        if self.threads() == 1 {
            pool.install(there);
            return here();
        }
        pool.in_place_scope(|scope| {
            scope.spawn(|_| there());
            here()
        })
    }
}
