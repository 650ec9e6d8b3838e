//! Replays transcripts and recordings into the world, merged by time.

mod follow;
mod recorded;
mod returns;
mod topics;
mod transcripts;

use std::{
    fs,
    path::{Path, PathBuf},
};

use cortexel_core::Time;
use cortexel_memory::MemorySettings;
use cortexel_transcript::Reading;

use self::{
    recorded::Recorded,
    transcripts::{History, Transcripts},
};
use crate::{Error, PlayOptions, Played, Result, Runtime, Skipped};

/// Events in order, waiting for their turn.
trait Feed {
    fn next_time(&self) -> Option<Time>;

    /// Gives the world its next event, and some more of those up to `through`.
    fn feed(&mut self, through: Option<Time>, skipped: &mut Vec<Skipped>) -> Result<()>;

    /// The work done and the work in all.
    fn progress(&self) -> (u64, u64);
}

impl Runtime {
    /// Replays Claude Code transcripts, Codex rollouts, OpenTelemetry traces, and Cortexel's
    /// recordings and stores, in any mix. What the world already holds is not added again.
    ///
    /// A session may still be going on, so an agent's words of the last 15 minutes are left for a
    /// later replay unless the file shows that they ended its turn.
    pub fn replay(&self, paths: &[impl AsRef<Path>], options: &PlayOptions) -> Result<Played> {
        self.replay_as_of(Some(self.now().unix()), paths, options)
    }

    /// Like [`replay`](Self::replay), for a caller who knows that every agent has ended its turn.
    pub fn replay_finished(
        &self,
        paths: &[impl AsRef<Path>],
        options: &PlayOptions,
    ) -> Result<Played> {
        self.replay_as_of(None, paths, options)
    }

    fn replay_as_of(
        &self,
        now: Option<f64>,
        paths: &[impl AsRef<Path>],
        options: &PlayOptions,
    ) -> Result<Played> {
        let named = paths.iter().map(|path| path.as_ref().to_owned());
        let (stores, paths): (Vec<_>, Vec<_>) = named.partition(|path| Self::is_store(path));
        let progress = |done, total| options.report("reading", done, total);
        let (exclude, latest) = (options.exclude.clone(), self.latest_allowed().unix());
        let reading = self.pool()?.install(|| {
            let options =
                cortexel_transcript::Options { exclude, latest, now, progress: Some(&progress) };
            cortexel_transcript::read(&paths, &options)
        })?;
        self.refuse_to_read_own_output(stores.iter().chain(&reading.recordings))?;

        let mut played = Played::of(&reading);
        played.files += stores.len() as u64;
        let mut recordings = Vec::new();
        for path in stores.iter().chain(&reading.recordings) {
            match Recorded::open(self, path, &mut played.skipped) {
                Ok(recorded) => recordings.push(recorded),
                Err(error) if paths.contains(path) || stores.contains(path) => return Err(error),
                Err(error) => played.skipped.push(Skipped::new(path, 0, error)),
            }
        }
        let mut transcripts = Transcripts::new(self, &reading, History::default())?;
        let mut feeds: Vec<_> = recordings.iter_mut().map(|it| it as &mut dyn Feed).collect();
        feeds.push(&mut transcripts);

        if merge(&mut feeds, options, &mut played.skipped)? {
            // A transcript ends in silence, so the pass that silence brings is part of it,
            // unless that silence is yet to come.
            let idle = self.read(|world| world.resource::<MemorySettings>().idle_seconds)?;
            let silent = transcripts.last_added.map(|last| last.plus(idle));
            self.fade_until(options.until.or(silent.filter(|&silent| silent <= self.now())))?;
        }
        let latest = self.read(|world| world.resource::<cortexel_core::Clock>().latest)?;
        let is_too_late = options.is_past_the_end(latest);
        for recorded in recordings.iter().filter(|it| is_too_late && it.starts_from_a_snapshot()) {
            let reason = format!("the time to stop at: it is compacted, and starts at {latest}");
            played.skipped.push(Skipped::new(&recorded.path, 0, reason));
        }
        if !recordings.is_empty() {
            self.shared.label_hashed_vectors()?;
        }
        self.shared.consolidate();
        played.skipped.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        Ok(played)
    }

    fn refuse_to_read_own_output<'a>(
        &self,
        mut paths: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<()> {
        let recording = self.shared.recorder.lock().as_ref().map(|recorder| recorder.path.clone());
        let store = self.shared.store.as_ref().map(|store| store.folder.path().to_owned());
        let own: Vec<_> = recording.into_iter().chain(store).flat_map(fs::canonicalize).collect();
        let clash = paths.find(|path| fs::canonicalize(path).is_ok_and(|path| own.contains(&path)));
        clash.map_or(Ok(()), |path| {
            Err(Error::Invalid(format!(
                "{} cannot be both replayed and written to",
                path.display()
            )))
        })
    }
}

impl Played {
    fn of(reading: &Reading) -> Self {
        let skipped = reading.skipped.iter().map(|it| Skipped::new(&it.file, it.line, &it.reason));
        Self {
            files: (reading.files.len() + reading.recordings.len()) as u64,
            skipped: skipped.collect(),
            redactions: reading.redactions,
            excluded_sessions: reading.excluded_sessions,
            ..Self::default()
        }
    }
}

/// Feeds the world in order of time, and says whether every event was reached.
fn merge(
    feeds: &mut [&mut dyn Feed],
    options: &PlayOptions,
    skipped: &mut Vec<Skipped>,
) -> Result<bool> {
    loop {
        let heads =
            || feeds.iter().enumerate().filter_map(|(at, feed)| Some((feed.next_time()?, at)));
        let Some((time, first)) = heads().min() else { return Ok(true) };
        if options.is_past_the_end(time) {
            return Ok(false);
        }
        let others = heads().filter(|&(_, at)| at != first).map(|(time, _)| time);
        let through = others.chain(options.until).min();
        feeds[first].feed(through, skipped)?;
        let progress = feeds.iter().map(|feed| feed.progress());
        let (done, total) = progress.fold((0, 0), |sum, feed| (sum.0 + feed.0, sum.1 + feed.1));
        options.report("replaying", done, total);
    }
}
