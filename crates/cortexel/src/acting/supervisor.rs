//! One thread that ends calls as they run out of time, and looks for what other processes have
//! done to those that wait. With no call open, it sleeps.

use std::{
    collections::BTreeSet,
    sync::Arc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use cortexel_core::Id;
use parking_lot::{Condvar, Mutex};

use super::{Desk, call::Pending};
use crate::{Error, Result, inspection::WeakRuntime};

/// How soon an answer from another process is seen.
const LOOK_EVERY: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Supervisor {
    state: Mutex<State>,
    nudged: Condvar,
}

#[derive(Default)]
struct State {
    thread: Option<JoinHandle<()>>,
    deadlines: BTreeSet<(Instant, Id)>,
    next_look: Option<Instant>,
    /// When the thread will wake unasked.
    alarm: Option<Instant>,
    is_stopped: bool,
}

enum Duty {
    Expire(Id),
    Look,
}

impl Supervisor {
    /// Starts the thread if need be, and says whether it did.
    pub fn start(desk: &Arc<Desk>, runtime: WeakRuntime) -> Result<bool> {
        let mut state = desk.supervisor.state.lock();
        let is_needed = state.thread.is_none() && !state.is_stopped;
        if is_needed {
            let desk = Arc::clone(desk);
            let named = thread::Builder::new().name("cortexel-calls".into());
            let thread = named.spawn(move || run(&desk, &runtime));
            let refused = |error| Error::Invalid(format!("cannot start a thread: {error}"));
            state.thread = Some(thread.map_err(refused)?);
        }
        Ok(is_needed)
    }

    pub fn stop(&self) {
        let mut state = self.state.lock();
        state.is_stopped = true;
        let thread = state.thread.take().filter(|it| it.thread().id() != thread::current().id());
        drop(state);
        self.nudged.notify_one();
        drop(thread.map(JoinHandle::join));
    }

    /// Replaces a call's deadline with one this far from now.
    pub fn set_deadline(&self, call: &Pending, within: Option<Duration>) {
        let (mut state, deadline) = (self.state.lock(), within.map(|it| Instant::now() + it));
        if let Some(old) = std::mem::replace(&mut call.state.lock().deadline, deadline) {
            state.deadlines.remove(&(old, call.id));
        }
        if let Some(deadline) = deadline {
            state.deadlines.insert((deadline, call.id));
            self.wake_by(&mut state, deadline);
        }
    }

    pub fn look_soon(&self) {
        let mut state = self.state.lock();
        let next = *state.next_look.get_or_insert_with(|| Instant::now() + LOOK_EVERY);
        self.wake_by(&mut state, next);
    }

    /// Most calls end long before the alarm that an earlier one set, and so cost no wake-up.
    fn wake_by(&self, state: &mut State, time: Instant) {
        if state.alarm.is_none_or(|alarm| time < alarm) {
            state.alarm = Some(time);
            self.nudged.notify_one();
        }
    }

    fn next_duty(&self) -> Option<Duty> {
        let mut state = self.state.lock();
        while !state.is_stopped {
            let now = Instant::now();
            if state.deadlines.first().is_some_and(|it| it.0 <= now) {
                return state.deadlines.pop_first().map(|it| Duty::Expire(it.1));
            }
            if state.next_look.take_if(|it| *it <= now).is_some() {
                return Some(Duty::Look);
            }
            let times = [state.deadlines.first().map(|it| it.0), state.next_look, state.alarm];
            state.alarm = times.into_iter().flatten().filter(|&it| it > now).min();
            match state.alarm {
                Some(alarm) => drop(self.nudged.wait_until(&mut state, alarm)),
                None => self.nudged.wait(&mut state),
            }
        }
        None
    }
}

fn run(desk: &Desk, runtime: &WeakRuntime) {
    while let Some(duty) = desk.supervisor.next_duty()
        && let Some(runtime) = runtime.upgrade()
    {
        match duty {
            Duty::Expire(call) => runtime.expire_call(call),
            Duty::Look => runtime.look_at_waiting_calls(),
        }
    }
}
