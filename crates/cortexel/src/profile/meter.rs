//! Counts and times the ticks of one world. The clock is read here, and never reaches the world.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Instant,
};

use bevy_ecs::world::World;
use cortexel_core::{Engine, InputKinds, Lane};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{
    System,
    outline::Outline,
    queues::Queues,
    sampling::{Count, Tally, Times},
    trace_file::{Span, TraceFile},
};

/// A tick of this many inputs is long enough to be timed whole.
const LONG_TICK: u64 = 16;

/// Has a row for each system, in order of running, and then one for each kind of input.
pub(super) struct Meter {
    pub outline: Outline,
    pub kinds: Vec<&'static str>,
    pub ticks: Tally,
    pub queues: Queues,
    /// Whether there is a trace, without the lock.
    pub is_traced: AtomicBool,
    kind_positions: HashMap<&'static str, usize>,
    /// Inputs mostly come in runs of one kind.
    last_kind: Tally,
    counts: Vec<Count>,
    tick: TickState,
    origin: Instant,
    pub timed: Mutex<Timed>,
}

#[derive(Default)]
struct TickState {
    /// Whether the tick before was long, or this one is the first of its run.
    may_be_long: AtomicBool,
    times_every_system: AtomicBool,
    is_traced: AtomicBool,
    has_timed: AtomicBool,
    /// Whether the last system is still being timed, so that its commands count as its own.
    is_lingering: AtomicBool,
}

/// What only timed runs touch.
#[derive(Default)]
pub(super) struct Timed {
    rows: Vec<Times>,
    system: Option<Running>,
    input: Option<Running>,
    tick_start: u64,
    spans: Vec<Span>,
    pub trace: Option<TraceFile>,
}

struct Running {
    row: usize,
    start: u64,
    is_certain: bool,
}

impl Meter {
    pub fn new(engine: &Engine) -> Self {
        let outline = Outline::of(engine);
        let mut kinds: Vec<_> = engine.world().resource::<InputKinds>().iter().collect();
        kinds.sort_unstable();
        let (ticks, queues, is_traced, last_kind, tick, timed) = Default::default();
        Self {
            kind_positions: kinds.iter().copied().zip(0..).collect(),
            counts: (0..outline.systems.len() + kinds.len()).map(|_| Count::default()).collect(),
            origin: Instant::now(),
            outline,
            kinds,
            ticks,
            queues,
            is_traced,
            last_kind,
            tick,
            timed,
        }
    }

    /// Starts from nothing. No tick may be running.
    pub fn restart(&self) {
        self.timed.lock().rows = self.counts.iter().map(|_| Times::default()).collect();
        self.counts.iter().for_each(|count| count.runs.set(0));
        self.counts.iter().for_each(Count::hasten);
        self.ticks.set(0);
        self.queues.clear();
        self.tick.may_be_long.store(true, Relaxed);
    }

    /// Nanoseconds since the meter was made.
    pub fn now(&self) -> u64 {
        self.origin.elapsed().as_nanos() as u64
    }

    /// Each system with its times.
    pub fn systems(&self) -> impl Iterator<Item = System> {
        let systems = self.outline.systems.iter().cloned().enumerate();
        systems.map(|(row, system)| self.measured(row, system))
    }

    /// Each kind of input that was applied, as if it were a system within `ingest`.
    pub fn inputs(&self) -> impl Iterator<Item = System> {
        let Outline { systems, ingest, .. } = &self.outline;
        let rows = (systems.len()..).zip(&self.kinds);
        rows.filter(|&(row, _)| self.counts[row].runs.get() > 0).map(|(row, &kind)| {
            let mut input = System { name: kind.to_owned(), ..systems[*ingest].clone() };
            input.sets.push("Inputs".into());
            self.measured(row, input)
        })
    }

    /// Locks for one row at a time, so a tick never waits long.
    fn measured(&self, row: usize, system: System) -> System {
        let (count, times) = (&self.counts[row], &self.timed.lock().rows[row]);
        count.hasten();
        let (median, p99) = (times.quantile(0.5), times.quantile(0.99));
        System { runs: count.runs.get(), median, p99, total: times.total(), ..system }
    }

    pub fn tick_starts(&self, waiting: u64, lane: Lane) {
        let (tick, is_traced) = (&self.tick, self.is_traced.load(Relaxed));
        let is_long = waiting >= LONG_TICK && tick.may_be_long.load(Relaxed);
        tick.times_every_system.store(is_traced || is_long || lane == Lane::Alone, Relaxed);
        tick.is_traced.store(is_traced, Relaxed);
        // A panic may have left it set.
        tick.is_lingering.store(false, Relaxed);
        self.queues.waiting.set(waiting);
        if is_traced {
            let mut timed = self.timed.lock();
            timed.spans.clear();
            timed.tick_start = self.now();
        }
    }

    pub fn tick_ends(&self, world: &World, waiting: u64) {
        self.end_lingering();
        let (number, taken) = (self.ticks.add_one(), self.queues.waiting.get() - waiting);
        self.queues.waiting.set(waiting);
        self.queues.taken.set(taken);
        self.tick.may_be_long.store(waiting == 0 || taken >= LONG_TICK, Relaxed);
        // A tick of one input sets no record, unless it ticks alone, and then it is timed.
        if take(&self.tick.has_timed) || taken > 1 {
            self.queues.look(world);
        }
        if self.tick.is_traced.load(Relaxed) {
            let (end, mut timed) = (self.now(), self.timed.lock());
            if let Timed { trace: Some(trace), spans, tick_start, .. } = &mut *timed {
                trace.tick(number, taken, *tick_start..end, spans);
                self.is_traced.store(trace.has_room(), Relaxed);
            }
        }
    }

    pub fn system_starts(&self, position: usize) -> bool {
        self.end_lingering();
        let Some(&row) = self.outline.probed.get(position) else { return false };
        let is_certain = self.tick.times_every_system.load(Relaxed);
        if !self.counts[row].run() && !is_certain {
            return false;
        }
        let lingers = self.outline.has_commands[row] && row != self.outline.ingest;
        self.tick.is_lingering.store(lingers, Relaxed);
        self.start(row, is_certain);
        !lingers
    }

    pub fn input_starts(&self, world: &World, kind: &'static str, lane: Lane) -> bool {
        let mut position = self.last_kind.get() as usize;
        if self.kinds.get(position) != Some(&kind) {
            let Some(&found) = self.kind_positions.get(kind) else { return false };
            self.last_kind.set(found as u64);
            position = found;
        }
        let (row, is_alone) = (self.outline.systems.len() + position, lane == Lane::Alone);
        if is_alone {
            // It may be a sleep pass that fell due, and about to empty a queue.
            self.tick.times_every_system.store(true, Relaxed);
            self.queues.look(world);
        }
        let is_certain = is_alone || self.tick.is_traced.load(Relaxed);
        let is_timed = self.counts[row].run() || is_certain;
        if is_timed {
            self.start(row, is_certain);
        }
        is_timed
    }

    #[cold]
    fn start(&self, row: usize, is_certain: bool) {
        self.tick.has_timed.store(true, Relaxed);
        let mut timed = self.timed.lock();
        timed.input = None;
        let is_system = row < self.outline.systems.len();
        let slot = if is_system { &mut timed.system } else { &mut timed.input };
        *slot = Some(Running { row, is_certain, start: self.now() });
    }

    #[cold]
    pub fn step_ends(&self) {
        let (end, timed) = (self.now(), &mut *self.timed.lock());
        let running = timed.input.take().or_else(|| timed.system.take());
        let Some(Running { row, start, is_certain }) = running else { return };
        let (times, count, duration) =
            (&mut timed.rows[row], &self.counts[row], end.saturating_sub(start));
        if is_certain {
            times.certain(count, duration);
        } else {
            times.sampled(count, duration, end);
        }
        if self.tick.is_traced.load(Relaxed) {
            timed.spans.push(Span { row, time: start..end });
        }
    }

    fn end_lingering(&self) {
        if take(&self.tick.is_lingering) {
            self.step_ends();
        }
    }
}

/// Clears a flag that one thread uses, more cheaply than a swap would.
fn take(flag: &AtomicBool) -> bool {
    let was_set = flag.load(Relaxed);
    flag.store(false, Relaxed);
    was_set
}
