//! Threads on which tools run. One that hangs holds up only its own call.

use std::{collections::VecDeque, io, sync::Arc, thread, time::Duration};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// Beyond this, a call waits for a thread, and may time out there.
const MOST_THREADS: usize = 1024;
const IDLE_LIFE: Duration = Duration::from_secs(5);
/// As much as a main thread has, since a tool may be an interpreter.
const STACK_BYTES: usize = 8 << 20;

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(super) struct Workers {
    state: Mutex<State>,
    has_work: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    threads: usize,
    idle: usize,
}

impl Workers {
    pub fn run(self: &Arc<Self>, job: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let mut state = self.state.lock();
        if state.jobs.len() >= state.idle && state.threads < MOST_THREADS {
            let workers = Arc::clone(self);
            let named = thread::Builder::new().name("cortexel-tool".into());
            named.stack_size(STACK_BYTES).spawn(move || workers.work())?;
            state.threads += 1;
        }
        state.jobs.push_back(Box::new(job));
        drop(state);
        self.has_work.notify_one();
        Ok(())
    }

    fn work(&self) {
        let mut state = self.state.lock();
        loop {
            while let Some(job) = state.jobs.pop_front() {
                MutexGuard::unlocked(&mut state, job);
            }
            state.idle += 1;
            let waited = self.has_work.wait_for(&mut state, IDLE_LIFE);
            state.idle -= 1;
            if waited.timed_out() && state.jobs.is_empty() {
                state.threads -= 1;
                return;
            }
        }
    }
}
