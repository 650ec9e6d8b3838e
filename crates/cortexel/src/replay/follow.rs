//! Takes in transcripts while they are written.

use std::{
    fs,
    path::Path,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use bevy_ecs::world::World;
use cortexel_core::Id;
use cortexel_transcript::{EventKind, Options, Reading, Tail, Watch};

use super::{
    Feed,
    transcripts::{History, Transcripts, exchange_id, turn_of},
};
use crate::{Error, PlayOptions, Played, Result, Runtime, StoreError};

/// Lines that are written within this time of each other make one write to the store.
const PAUSE: Duration = Duration::from_millis(100);

impl Runtime {
    /// Replays Claude Code transcripts and Codex rollouts, and then takes in what is added to
    /// them, and the files that appear in the folders among `paths`, until `stop` is set.
    ///
    /// `report` is told of each update that added or skipped something. The world ends with what
    /// [`replay`](Self::replay) would take from the finished files, and nothing is added twice.
    ///
    /// ```no_run
    /// use std::sync::atomic::AtomicBool;
    ///
    /// let runtime = cortexel::Runtime::open("store")?;
    /// let stop = AtomicBool::new(false); // Another thread sets it.
    /// runtime.follow(&["transcripts"], &Default::default(), &stop, |update| {
    ///     println!("{} new memories", update.new_memories);
    /// })?;
    /// # Ok::<(), cortexel::Error>(())
    /// ```
    pub fn follow(
        &self,
        paths: &[impl AsRef<Path>],
        options: &PlayOptions,
        stop: &AtomicBool,
        mut report: impl FnMut(Played),
    ) -> Result<()> {
        let paths = Vec::from_iter(paths.iter().map(|path| path.as_ref().to_owned()));
        if options.until.is_some() {
            return Err(Error::Invalid("following has no end, so `until` does not apply".into()));
        }
        if let Some(store) = paths.iter().find(|path| Self::is_store(path)) {
            let store = store.display();
            return Err(Error::Invalid(format!(
                "{store} is a store; only transcripts are followed"
            )));
        }
        // Closing any handle of the store's database would drop this process's locks on it.
        let own = self.shared.store.as_ref().and_then(|it| fs::canonicalize(it.folder.path()).ok());
        let (mut tail, mut watch) = (Tail::new(&options.exclude, own)?, Watch::new(&paths)?);
        let mut history = History::default();
        while !stop.load(Relaxed) {
            let mut unwatched = Vec::new();
            let (changed, now) = (watch.changed(&mut unwatched), self.now().unix());
            if !changed.is_empty() || tail.is_due(now) {
                let progress = |done, total| options.report("reading", done, total);
                let latest = self.latest_allowed().unix();
                let mut reading = self.pool()?.install(|| {
                    let options = Options { latest, progress: Some(&progress), ..<_>::default() };
                    tail.read(&changed, now, &options)
                });
                reading.skipped.append(&mut unwatched);
                // A writer whose clock is fast must not drag the world's clock after it.
                let now = self.now().unix();
                reading.events.iter_mut().for_each(|event| event.time = event.time.min(now));

                let update = loop {
                    match self.take_in(&reading, &mut history, options, stop) {
                        Err(Error::Store(StoreError::Busy)) if !stop.load(Relaxed) => {}
                        update => break update?,
                    }
                };
                let news = update.new_exchanges + update.new_tool_calls + update.new_memories;
                if news > 0 || !update.skipped.is_empty() {
                    report(update);
                }
            }
            thread::sleep(PAUSE);
        }
        Ok(())
    }

    fn take_in(
        &self,
        reading: &Reading,
        history: &mut History,
        options: &PlayOptions,
        stop: &AtomicBool,
    ) -> Result<Played> {
        let mut played = Played::of(reading);
        if reading.events.is_empty() {
            return Ok(played);
        }
        let before = self.read(|world| count_known(world, reading))?;
        let mut transcripts = Transcripts::new(self, reading, std::mem::take(history))?;
        while transcripts.next_time().is_some() && !stop.load(Relaxed) {
            transcripts.feed(None, &mut played.skipped)?;
            let (done, total) = transcripts.progress();
            options.report("replaying", done, total);
        }
        let has_added = transcripts.last_added.is_some();
        *history = transcripts.into_history();
        history.topics.forget_old_sessions();
        if has_added {
            // As after any live write, a sleep pass follows. Old events would make it due at once,
            // so it is told to wait until the files are still.
            self.shared.last_read.store(Some(self.now()));
            self.write(|_| Ok(()))?;
        }
        let after = self.read(|world| count_known(world, reading))?;
        [played.new_exchanges, played.new_tool_calls, played.new_memories] =
            [0, 1, 2].map(|kind| after[kind].saturating_sub(before[kind]));
        Ok(played)
    }
}

/// How many of a reading's exchanges, tool calls and memories the world has.
fn count_known(world: &World, reading: &Reading) -> [u64; 3] {
    let mut counts = [0; 3];
    for event in &reading.events {
        let (kind, id) = match &event.kind {
            _ if turn_of(event).is_some() => (0, exchange_id(event)),
            EventKind::ToolStart(start) => (1, Id::from_u128(start.call)),
            EventKind::Keep { .. } => (2, Id::from_u128(event.key)),
            _ => continue,
        };
        counts[kind] += u64::from(id.entity(world).is_some());
    }
    counts
}
