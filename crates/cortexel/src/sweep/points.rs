//! Plays a source once for each point, with one world on each thread.

use std::{
    num::NonZero,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    thread,
};

use cortexel_core::{Configure, Settings, state_hash};
use parking_lot::Mutex;

use super::{Grid, Measures, Options, Row, Source, Table, Tap, plain, tape::Taped};
use crate::{Builder, Embedder, Error, Progress, Result, Runtime};

/// The settings that replay reads while it turns transcripts into inputs: for their vectors, and
/// for the pass after their last event. Points that agree on these are offered the same inputs.
const SHAPING: [&str; 3] = ["embedder", "memory.idle_seconds", "memory.auto_sleep"];

/// The settings whose effect a recording already holds, as vectors or as sleep passes.
const RECORDED: [&str; 4] =
    ["embedder", "memory.idle_seconds", "memory.auto_sleep", "memory.max_entities"];

type Open<'a> = &'a (dyn Fn() -> Builder + Sync);

/// Plays `source` at each point of `grid`, in a world that `open` begins: [`Runtime::builder`], or
/// that with a preset or plugins. Each row is that of a plain run with the point's settings.
pub fn sweep(source: &Source, grid: &Grid, open: Open, options: &Options) -> Result<Table> {
    sweep_points(source, grid.keys(), &grid.points(), open, options)
}

/// Like [`sweep`] for any list of points, such as one worker's share of a grid.
pub fn sweep_points(
    source: &Source,
    keys: Vec<String>,
    points: &[Settings],
    open: Open,
    options: &Options,
) -> Result<Table> {
    validate(points, open)?;
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let threads = options.threads.map_or(cores, |asked| asked.get().min(4 * cores));
    let work = Work { source, points, open, options, threads, rows: Mutex::default() };
    let has_recordings = match source {
        Source::Scene(_) => work.play_all(&Vec::from_iter(0..points.len())).map(|()| false)?,
        Source::Files(_) => work.replay_all()?,
    };
    let fixed = keys.iter().filter(|key| has_recordings && RECORDED.contains(&key.as_str()));
    let note = |key| {
        format!(
            "recordings and stores keep their own sleep passes and vectors, whatever {key} is; \
             sweep the scene or the transcripts instead"
        )
    };
    let notes = fixed.map(note).chain(source.notes()?).collect();
    let mut rows = work.rows.into_inner();
    rows.sort_by_key(|&(at, _)| at);
    Ok(Table { keys, rows: rows.into_iter().map(|(_, row)| row).collect(), notes })
}

impl Grid {
    /// Refuses what [`sweep`] would refuse before its first run: an unknown key or a bad value.
    pub fn validate(&self, open: Open) -> Result<()> {
        validate(&self.points(), open)
    }
}

fn validate(points: &[Settings], open: Open) -> Result<()> {
    open().wake(false).in_memory()?.read(|world| {
        points.iter().try_for_each(|point| {
            Configure(point.clone()).validate(world)?;
            Embedder::named_in(point).map(drop)
        })
    })?
}

struct Work<'a> {
    source: &'a Source,
    points: &'a [Settings],
    open: Open<'a>,
    options: &'a Options<'a>,
    threads: usize,
    rows: Mutex<Vec<(usize, Row)>>,
}

impl Work<'_> {
    /// Reads transcripts once for all the points that can share their inputs, and says whether
    /// there were recordings among the files.
    fn replay_all(&self) -> Result<bool> {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let shape = |at: usize| SHAPING.map(|key| self.points[at].get(key));
        for at in 0..self.points.len() {
            match groups.iter_mut().rfind(|group| shape(group[0]) == shape(at)) {
                Some(group) => group.push(at),
                None => groups.push(vec![at]),
            }
        }
        let (mut has_recordings, mut unshared) = (false, Vec::new());
        for group in groups {
            let (first, rest) = (group[0], &group[1..]);
            // The very first point is always tapped, to learn what the files are.
            if has_recordings || (rest.is_empty() && first > 0) {
                unshared.extend(group);
                continue;
            }
            let (tap, skipped) = self.point(first, self.threads, |runtime| {
                Tap::Offered(Vec::new()).put_on(runtime);
                let skipped = self.source.play(runtime, self.options)?.skipped.len();
                Ok((Tap::take_from(runtime), skipped))
            })?;
            if let Some(Tap::Offered(batches)) = tap {
                self.in_parallel(rest, |runtime| offer(runtime, &batches).map(|()| skipped))?;
            } else {
                has_recordings = true;
                unshared.extend(rest);
            }
        }
        self.play_all(&unshared).map(|()| has_recordings)
    }

    fn play_all(&self, points: &[usize]) -> Result<()> {
        self.in_parallel(points, |it| Ok(self.source.play(it, self.options)?.skipped.len()))
    }

    /// These are plain threads: one of a pool would start another world whenever its own waited.
    fn in_parallel(
        &self,
        points: &[usize],
        play: impl Fn(&Runtime) -> Result<usize> + Sync,
    ) -> Result<()> {
        let workers = self.threads.min(points.len()).max(1);
        let (next, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let failures = Mutex::new(Vec::new());
        let work = || {
            while !has_failed.load(SeqCst)
                && let Some(&at) = points.get(next.fetch_add(1, SeqCst))
            {
                if let Err(error) = self.point(at, self.threads / workers, |it| Ok(((), play(it)?)))
                {
                    has_failed.store(true, SeqCst);
                    failures.lock().push((at, error));
                }
            }
        };
        thread::scope(|scope| {
            for _ in 1..workers {
                // If the system refuses a thread, the others take its share.
                drop(thread::Builder::new().spawn_scoped(scope, work));
            }
            work();
        });
        let first = failures.into_inner().into_iter().min_by_key(|&(at, _)| at);
        first.map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Adds the row of one point. `play` also says how many lines it skipped.
    fn point<T>(
        &self,
        at: usize,
        threads: usize,
        play: impl FnOnce(&Runtime) -> Result<(T, usize)>,
    ) -> Result<(T, usize)> {
        let settings = self.points[at].clone();
        let threads = NonZero::new(threads).unwrap_or(NonZero::<usize>::MIN);
        let builder = (self.open)().wake(false).threads(threads);
        let runtime = settings
            .iter()
            .fold(builder, |it, (key, value)| it.set(key, value.clone()))
            .in_memory()?;
        let (kept, skipped) = play(&runtime).map_err(|error| naming(&settings, error))?;
        let row = runtime.read(|world| Row {
            settings,
            measures: Measures::of(world, skipped),
            state_hash: state_hash(world).to_string(),
        })?;
        let done = {
            let mut rows = self.rows.lock();
            rows.push((at, row));
            rows.len() as u64
        };
        let progress = Progress { stage: "sweeping", done, total: self.points.len() as u64 };
        match self.options.progress.is_some_and(|tell| tell(progress).is_break()) {
            true => Err(Error::Invalid("the sweep was broken off".into())),
            false => Ok((kept, skipped)),
        }
    }
}

fn offer(runtime: &Runtime, batches: &[Vec<Taped>]) -> Result<()> {
    batches.iter().try_for_each(|batch| {
        runtime.shared.write(|writer| {
            let inputs = batch.iter().map(|it| it.copy(writer.world())).collect::<Result<_>>()?;
            writer.offer(inputs).map(drop)
        })
    })
}

/// A scene may fail at one point and not at another, as when it pins more than a quota allows.
fn naming(point: &Settings, error: Error) -> Error {
    let Error::Scene { position, message } = error else { return error };
    let point = Vec::from_iter(point.iter().map(|(key, value)| format!("{key}={}", plain(value))));
    Error::Scene { position, message: format!("{message} (with {})", point.join(", ")) }
}
