//! A simulated year of daily work, in memory and on a store: do its costs stay flat?
//!
//! A round is an exchange, a recall, a tool call, a deposit and a signal of attention, and sleep is
//! automatic. Times are the CPU time of the whole process, so checkpoints count and waits for the
//! disk do not.
//!
//! Nothing is ever dropped, so flat means this. A write and a sleep pass cost the same however much
//! is kept. A recall searches every memory, and the heap and an opening hold every entity, so those
//! cost the same for each one kept. A figure misses if its mean over the last three months is more
//! than 1.5 times that over months 2 to 4. The heap is the resident memory that no file backs, since
//! an allocator that counts would slow the other benchmarks.

use std::path::Path;

use anyhow::{Result, ensure};
use cortexel::{
    Id, ManualClock, NewMemory, Runtime, Signals,
    acting::{Gate, Origin, Requester, Tool},
    core::Ids,
    memory::MemoryKind,
};
use cpu_time::ProcessTime;
use serde_json::json;

use crate::measure::{judge, memory_bytes, report};

const START: f64 = 1_780_000_000.0;
const HOUR: f64 = 3600.0;
const MONTHS: usize = 12;
const DAYS_A_MONTH: usize = 30;
const SESSIONS_A_DAY: usize = 2;
const WRITES_A_ROUND: usize = 4;
const VOCABULARY: f64 = 20_000.0;
const MOST_GROWTH: f64 = 1.5;
/// Each with its unit.
const FIGURES: [(&str, &str); 5] = [
    ("a write", "µs"),
    ("a night's pass", "µs"),
    ("recall for each memory", "ns"),
    ("heap for each entity", "bytes"),
    ("opening for each entity", "ns"),
];

/// CPU seconds.
#[derive(Default)]
struct Spent {
    recalling: f64,
    sleeping: f64,
}

fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let began = ProcessTime::now();
    let result = work();
    *seconds += began.elapsed().as_secs_f64();
    result
}

struct Artist {
    clock: ManualClock,
    rounds: usize,
    dice: Id,
}

impl Artist {
    /// In 0..1.
    fn chance(&mut self) -> f64 {
        self.dice = self.dice.child(0);
        f64::from(self.dice.as_u128() as u32) / 2f64.powi(32)
    }

    /// Words as uneven as a language's.
    fn sentence(&mut self, words: usize) -> String {
        let word = |_| format!("w{}x", VOCABULARY.powf(self.chance()) as usize);
        Vec::from_iter((0..words).map(word)).join(" ")
    }

    fn open(&self, store: Option<&Path>) -> Result<Runtime> {
        let builder = Runtime::builder().clock(self.clock.clone());
        let runtime = match store {
            Some(folder) => builder.open(folder)?,
            None => builder.in_memory()?,
        };
        runtime.register_tool(Tool::new(
            "set_parm",
            "Set a parameter.",
            Gate::Inform,
            |_, _| Ok(json!({})),
        ))?;
        Ok(runtime)
    }

    fn work_a_day(&mut self, runtime: &Runtime, day: usize, spent: &mut Spent) -> Result<()> {
        let mut today = Vec::new();
        for round in 0..self.rounds {
            self.clock.advance(8.0 * HOUR / self.rounds as f64)?;
            let session = format!("day {day}, part {}", round * SESSIONS_A_DAY / self.rounds);
            let prompt = self.sentence(8);
            runtime.observe(&session, Some(&prompt), Signals::default())?;
            let hits = timed(&mut spent.recalling, || runtime.query(prompt.as_str(), 5))?;
            let requester = Requester::new(Origin::Host, "assistant", &session, "/");
            let call = runtime.submit_call("set_parm", json!({"value": round}), &requester)?;
            ensure!(call.result().is_ok(), "a call failed");

            let mut memory = NewMemory::new(self.sentence(12));
            memory.record.session = Some(session);
            if self.chance() < 0.01 {
                memory.record.kind = MemoryKind::Decision;
            }
            today.push(runtime.deposit(memory)?);
            let earlier = today[(self.chance() * today.len() as f64) as usize];
            let used = hits.first().map(|hit| hit.id).into_iter().chain([earlier]);
            runtime.signal_attention(used.map(|id| (id, 0.2)))?;
        }
        // The one pass that can be timed alone. It moves most of the day's memories.
        self.clock.advance(16.0 * HOUR)?;
        timed(&mut spent.sleeping, || runtime.run_sleep_pass())?;
        Ok(())
    }
}

/// Reports each month, and judges whether each figure stayed flat.
pub fn run(store: Option<&Path>, rounds: usize, seed: u64) -> Result<()> {
    let figures = &FIGURES[..FIGURES.len() - usize::from(store.is_none())];
    let place = if store.is_some() { "On a store" } else { "In memory" };
    let (heap_bytes, dice) = (|| memory_bytes("RssAnon"), Id::named("soak", seed.to_le_bytes()));
    let mut artist = Artist { clock: ManualClock::new(START)?, rounds, dice };
    let (heap_before, mut runtime, mut months) = (heap_bytes()?, artist.open(store)?, Vec::new());
    for month in 0..MONTHS {
        let (mut spent, mut all, mut opening) = (Spent::default(), 0.0, 0.0);
        let memories_before = runtime.memory_count()?;
        for day in month * DAYS_A_MONTH..(month + 1) * DAYS_A_MONTH {
            timed(&mut all, || artist.work_a_day(&runtime, day, &mut spent))?;
        }
        let (memories, heap) = (runtime.memory_count()?, heap_bytes()? - heap_before);
        let entities = runtime.read(|world| world.resource::<Ids>().count())? as f64;
        if store.is_some() {
            runtime.close()?;
            runtime = timed(&mut opening, || artist.open(store))?;
        }
        let (rounds, searched) =
            ((rounds * DAYS_A_MONTH) as f64, (memories_before + memories) as f64 / 2.0);
        let row = [
            1e6 * (all - spent.recalling - spent.sleeping) / rounds / WRITES_A_ROUND as f64,
            1e6 * spent.sleeping / DAYS_A_MONTH as f64,
            1e9 * spent.recalling / rounds / searched,
            heap / entities,
            1e9 * opening / entities,
        ];
        let (recall, megabytes) = (1e6 * spent.recalling / rounds, heap / 1e6);
        let mut cells = vec![format!("a recall {recall:.0} µs, heap {megabytes:.0} MB")];
        cells.extend(store.map(|_| format!("opening {:.0} ms", opening * 1e3)));
        let named = figures.iter().zip(row);
        cells.extend(named.map(|((name, unit), value)| format!("{name} {value:.0} {unit}")));
        let case =
            format!("{place}, month {}: {memories} memories, {entities} entities", month + 1);
        report(&case, &cells.join(", "));
        months.push(row);
    }

    for (at, (name, unit)) in figures.iter().enumerate() {
        let mean = |months: &[[f64; FIGURES.len()]]| {
            months.iter().map(|it| it[at]).sum::<f64>() / months.len() as f64
        };
        let (late, early) = (mean(&months[MONTHS - 3..]), mean(&months[1..4]));
        judge(
            &format!("{place}, months 10 to 12 beside 2 to 4: {name}"),
            &format!("{:.2}x ({late:.0} against {early:.0} {unit})", late / early),
            &format!("at most {MOST_GROWTH}x"),
            late / early <= MOST_GROWTH,
        );
    }
    Ok(())
}
