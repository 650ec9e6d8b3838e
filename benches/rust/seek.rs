//! Seeks in a history beside replaying all of it, and what keeping it costs a running world.
//!
//! `mixed` needs 3 GB under `target/` and 5 GB of memory; `bench_memories_1m` needs up to 20 GB, and
//! many minutes. Memory is read from Linux's `/proc`.

use std::path::Path;

use anyhow::{Result, ensure};
use cortexel::{
    Builder, Envelope, Id, ManualClock, NewMemory, PlayOptions, Runtime, Scene, Signals,
    core::{
        CallOutcome, EndToolCall, RecordModelCall, StartToolCall, Tokens, ToolError, ToolTarget,
        state_hash,
    },
    history::History,
};

use crate::measure::{judge, memory_bytes, report, timed};

const START: f64 = 1_780_000_000.0;
const SEEKS: u64 = 200;
const STEPS: u64 = 200;
const TARGET_PERCENT: f64 = 2.0;

fn draw(what: &str, number: u64) -> u64 {
    Id::named(what, number.to_le_bytes()).as_u128() as u64
}

/// A person at work with an agent, one call at a time.
struct Work {
    runtime: Runtime,
    clock: ManualClock,
    memories: Vec<Id>,
}

impl Work {
    fn new(builder: Builder) -> Result<Self> {
        let clock = ManualClock::new(START)?;
        Ok(Self { runtime: builder.clock(clock.clone()).in_memory()?, clock, memories: Vec::new() })
    }

    /// A prompt, up to eight model and tool calls, and on most turns a memory and some attention.
    fn turn(&mut self, turn: u64) -> Result<()> {
        let Self { runtime, clock, memories } = self;
        let (name, shot) = (format!("session {}", turn / 40), draw("shot", turn) % 900);
        clock.advance(if turn.is_multiple_of(160) { 50_000.0 } else { 90.0 })?;
        let prompt = format!("Make the rim light of shot {shot} warmer, then render a preview");
        runtime.observe(&name, Some(&prompt), Signals::default())?;
        let session = Runtime::session_id(&name);
        for call in 0..1 + draw("calls", turn) % 9 {
            let (id, time) = (Id::named("call", turn.to_le_bytes()).child(call), runtime.now());
            let (model, tokens) = ("model".to_owned(), Tokens::default());
            let thought = RecordModelCall { id: id.child(0), session, agent: None, model, tokens };
            runtime.submit(Envelope::new(time, thought))?;
            let target = ToolTarget { target: format!("shots/{shot}/light.usda"), changes: vec![] };
            let start = StartToolCall { id, session, agent: None, name: "Edit".into() };
            runtime.submit(Envelope::new(time, start).with(target))?;
            let end = |outcome| Envelope::new(time, EndToolCall { id, outcome });
            runtime.submit(match id.as_u128() % 12 {
                0 => end(CallOutcome::Failed).with(ToolError { excerpt: "no such prim".into() }),
                _ => end(CallOutcome::Ok),
            })?;
        }
        if draw("deposits", turn).is_multiple_of(2) {
            let text = format!("Note {turn}: the rim light of shot {shot} stays at 5600 K");
            memories.push(runtime.deposit(NewMemory::new(text))?);
        }
        if !memories.is_empty() && !draw("attends", turn).is_multiple_of(4) {
            // Mostly the recent, and sometimes any.
            let reach =
                if turn.is_multiple_of(8) { memories.len() } else { memories.len().min(50) };
            let pick =
                |it| memories[memories.len() - 1 - draw("pick", 3 * turn + it) as usize % reach];
            runtime.signal_attention((0..3).map(|it| (pick(it), 0.2)))?;
        }
        Ok(())
    }
}

fn play(workload: &str, turns: u64, builder: Builder) -> Result<Runtime> {
    if matches!(workload, "mixed" | "store") {
        let mut work = Work::new(builder)?;
        (0..turns).try_for_each(|turn| work.turn(turn))?;
        return Ok(work.runtime);
    }
    let scene = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../scenes/{workload}.ron"));
    let runtime = builder.wake(false).in_memory()?;
    runtime.run(&Scene::load(scene)?, &PlayOptions::default())?;
    Ok(runtime)
}

fn megabytes() -> Result<f64> {
    Ok(memory_bytes("VmRSS")? / 1e6)
}

/// The mean and the worst time of reading at each of `inputs`.
fn seek(history: &History, inputs: impl Iterator<Item = u64>) -> Result<(f64, f64)> {
    let times = inputs.map(|at| Ok(timed(|| history.read_at(at, |_| ()))?.0));
    let times = times.collect::<Result<Vec<_>>>()?;
    Ok((times.iter().sum::<f64>() / times.len() as f64, times.into_iter().fold(0.0, f64::max)))
}

/// `limit` is the history's memory limit. A turn of `mixed` or `store` is about 18 inputs.
pub fn seeking(workload: &str, turns: u64, limit: usize) -> Result<()> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let (recording, store) = (folder.path().join("run.jsonl"), folder.path().join("store"));
    let mut runtime = play(workload, turns, Runtime::builder().keep_history().record(&recording))?;
    let mut source = &recording;
    if workload == "store" {
        runtime = Runtime::builder().wake(false).open(&store)?;
        runtime.replay(&[&recording], &PlayOptions::default())?;
        runtime.close()?;
        (runtime, source) = (Runtime::builder().open_read_only(&store)?, &store);
    }
    let (history, running) = (runtime.history()?, megabytes()?);
    let (first, last) = history.range()?.into_inner();
    let (indexing, sleeps) = timed(|| history.sleeps())?;
    let indexed = megabytes()?;

    // With room for one world, this is a replay of everything that does nothing else.
    history.limit_memory(0)?;
    let (inner, _) = seek(&history, [last].into_iter())?;
    history.limit_memory(limit)?;
    let (warming, ()) = timed(|| history.warm())?;
    let anywhere = |it| first + draw("seek", it) % (last - first + 1);
    let (mean, worst) = seek(&history, (0..SEEKS).map(anywhere))?;
    let (warm, middle) = (megabytes()?, first + (last - first) * 3 / 4);
    seek(&history, [middle].into_iter())?;
    let forward = seek(&history, (1..=STEPS).map(|it| middle + it))?;
    let back = seek(&history, (1..=STEPS).map(|it| middle + STEPS - 17 * it))?;
    ensure!(history.read_at(last, state_hash)? == runtime.state_hash()?, "the seeks went astray");
    let ids = runtime.list(&Default::default(), 1000)?;
    let (lives, ()) = timed(|| {
        ids.iter()
            .try_for_each(|it| history.life(it.id, last).and(history.made_by(it.id)).map(drop))
    })?;
    let (listing, _) = timed(|| history.sleeps())?;

    let plain = Runtime::builder().wake(false).in_memory()?;
    let (replay, _) = timed(|| plain.replay(&[source], &PlayOptions::default()))?;
    ensure!(plain.state_hash()? == runtime.state_hash()?, "the replay gave another world");
    let (copying, _) = timed(|| plain.history())?;

    let ms =
        |(mean, worst): (f64, f64)| format!("{:.2} ms, worst {:.1} ms", 1e3 * mean, 1e3 * worst);
    let figure = |what: &str, measured: String| report(&format!("`{workload}`: {what}"), &measured);
    figure("the history", format!("{} inputs, {} sleep passes", last - first, sleeps.len()));
    figure("a seek", ms((mean, worst)));
    for (name, all) in [("a replay", replay), ("the history's own replay", inner)] {
        let (mean, worst) = (100.0 * mean / all, 100.0 * worst / all);
        let case = format!("`{workload}`: a seek, as a share of {name}");
        let measured = format!("{mean:.2}% (worst {worst:.1}%) of {all:.2} s");
        judge(&case, &measured, &format!("under {TARGET_PERCENT}%"), mean < TARGET_PERCENT);
    }
    figure("a step forward", ms(forward));
    figure("a step back", ms(back));
    figure(
        "indexing, warming, a late start",
        format!("{indexing:.2}, {warming:.2}, {copying:.2} s"),
    );
    figure(&format!("the lives of {} memories", ids.len()), format!("{:.1} ms", 1e3 * lives));
    figure("listing the sleep passes", format!("{:.2} ms", 1e3 * listing));
    figure("memory: running, indexed, warm", format!("{running:.0}, {indexed:.0}, {warm:.0} MB"));
    Ok(())
}

/// Two worlds take the same turns in short, alternating runs, so that noise falls on both.
pub fn keeping(turns: u64) -> Result<()> {
    let mut sides = [Work::new(Runtime::builder())?, Work::new(Runtime::builder().keep_history())?];
    let (mut totals, mut ratios) = ([0.0; 2], Vec::new());
    for (round, first) in (0..turns).step_by(200).enumerate() {
        let mut times = [0.0; 2];
        for side in [round % 2, 1 - round % 2] {
            let round = || (first..first + 200).try_for_each(|turn| sides[side].turn(turn));
            times[side] = timed(round)?.0;
            totals[side] += times[side];
        }
        ratios.push(times[1] / times[0]);
    }
    ratios.sort_by(f64::total_cmp);
    let [all, median] =
        [totals[1] / totals[0], ratios[ratios.len() / 2]].map(|it| 100.0 * (it - 1.0));
    let measured =
        format!("{all:+.1}% of {:.2} s, and {median:+.1}% in the median round", totals[0]);
    report("Keeping a history", &measured);
    Ok(())
}
