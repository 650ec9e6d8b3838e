//! Reads transcripts while they are written, with work in proportion to what is new.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::ErrorKind,
    ops::Bound,
    path::{Path, PathBuf},
    slice,
};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::{
    Key, Options, ReadError, Reading, Skipped, SourceFile,
    draft::Draft,
    exclude::Exclusions,
    find::find,
    growing::{Growing, News},
    merge::{Part, merge},
    scan::Scanner,
};

/// Gives, reading by reading, the events that [`read`](crate::read) would find in the finished
/// Claude Code transcripts and Codex rollouts, wherever their writers pause.
///
/// An event comes again, under the same key, when a model call's counts have grown, when another
/// file repeats it, and when its file has been replaced or has woken from a long silence.
pub struct Tail {
    exclusions: Exclusions,
    ignored: Option<PathBuf>,
    /// By real path.
    files: BTreeMap<PathBuf, Growing>,
    /// The files that speak of each session or sub-agent.
    kin: HashMap<Key, BTreeSet<PathBuf>>,
    /// No file is due before this.
    due: f64,
    /// What could not be listed, and has been reported.
    unlisted: HashSet<PathBuf>,
}

impl Tail {
    /// Leaves out the projects in `exclude`, and never opens a file under the real path `ignored`.
    ///
    /// # Errors
    ///
    /// If a pattern in `exclude` is invalid.
    pub fn new(exclude: &[String], ignored: Option<PathBuf>) -> Result<Self, ReadError> {
        let (files, kin, unlisted) = Default::default();
        let exclusions = Exclusions::new(exclude)?;
        Ok(Self { exclusions, ignored, files, kin, due: f64::INFINITY, unlisted })
    }

    /// Whether silence alone may have settled something by `now`.
    pub fn is_due(&self, now: f64) -> bool {
        self.due <= now
    }

    /// What is new at `now` in these files and folders, and what silence has settled in any other.
    /// Runs on the current rayon pool. Of `options`, only `latest` and `progress` are used.
    pub fn read(&mut self, paths: &[PathBuf], now: f64, options: &Options) -> Reading {
        let mut reading = Reading::default();
        let mut chosen = BTreeSet::new();
        if self.is_due(now) {
            let due = self.files.iter().filter(|(_, file)| file.due <= now);
            chosen.extend(due.map(|(path, _)| path.clone()));
            let later = self.files.values().map(|file| file.due).filter(|&due| due > now);
            self.due = later.fold(f64::INFINITY, f64::min);
        }
        // A file that is due is listed too: it may have grown a moment ago.
        for path in paths.iter().chain(&chosen.clone()) {
            self.list(path, now, &mut chosen, &mut reading.skipped);
        }
        let mut files: Vec<_> = chosen.iter().filter_map(|path| self.remove(path)).collect();
        let scanner = Scanner::new(options, files.iter().map(Growing::unread).sum());
        let news = files.par_iter_mut().with_max_len(1).map(|file| file.read(&scanner, now));
        let news: Vec<_> = news.collect();

        let (mut parts, mut speakers) = (Vec::new(), BTreeSet::new());
        for (mut file, news) in files.into_iter().zip(news) {
            let path = &file.found.path;
            let was_unreadable = std::mem::replace(&mut file.unreadable, news.is_err());
            let skip = |line, reason| Skipped { file: path.clone(), line, reason };
            match news {
                Ok(News { part, flaws }) => {
                    let flaws = flaws.into_iter().map(|(line, flaw)| skip(line, flaw.to_owned()));
                    reading.skipped.extend(flaws);
                    if let Some(mut part) = part.filter(|it| it.events.iter().any(Option::is_some))
                    {
                        let events = part.events.iter_mut().flatten();
                        events.for_each(|pending| pending.event.file = reading.files.len());
                        let format = file.shape.format();
                        reading.files.push(SourceFile { path: path.clone(), format });
                        speakers.insert(file.found.real.clone());
                        parts.push(part);
                    }
                }
                Err(error) if was_unreadable || error.kind() == ErrorKind::NotFound => {}
                Err(error) => reading.skipped.push(skip(0, error.to_string())),
            }
            self.insert(file);
        }
        let silent = self.relatives(speakers).into_iter().filter_map(|path| self.files.get(&path));
        parts.extend(silent.map(|file| Part { draft: file.draft.clone(), events: Vec::new() }));
        merge(parts, &self.exclusions, &mut reading);
        reading.sort_skipped();
        reading
    }

    /// Chooses the files under `path` that have changed, and forgets those that have gone.
    fn list(
        &mut self,
        path: &PathBuf,
        now: f64,
        chosen: &mut BTreeSet<PathBuf>,
        skipped: &mut Vec<Skipped>,
    ) {
        if self.is_ignored(path) {
            return;
        }
        let mut trouble = Vec::new();
        let found = find(slice::from_ref(path), &mut trouble).unwrap_or_else(|error| {
            if let ReadError::Io { path, source } = error
                && source.kind() != ErrorKind::NotFound
            {
                trouble.push(Skipped { file: path, line: 0, reason: source.to_string() });
            }
            Vec::new()
        });
        skipped.extend(trouble.into_iter().filter(|it| self.unlisted.insert(it.file.clone())));

        let present: HashSet<_> = found.iter().map(|file| &file.real).collect();
        let from_here = self.files.range::<PathBuf, _>((Bound::Included(path), Bound::Unbounded));
        let known = from_here.map(|(known, _)| known).take_while(|known| known.starts_with(path));
        for gone in Vec::from_iter(known.filter(|known| !present.contains(known)).cloned()) {
            self.remove(&gone);
        }
        for found in found {
            let real = found.real.clone();
            if self.is_ignored(&real) {
                continue;
            }
            let has_news = match self.files.get_mut(&real) {
                Some(file) => file.sighted(found, now),
                None => self.files.insert(real.clone(), Growing::new(found, now)).is_none(),
            };
            chosen.extend(has_news.then_some(real));
        }
    }

    fn is_ignored(&self, path: &Path) -> bool {
        self.ignored.as_ref().is_some_and(|ignored| path.starts_with(ignored))
    }

    fn insert(&mut self, file: Growing) {
        for key in subjects(&file.draft) {
            self.kin.entry(key).or_default().insert(file.found.real.clone());
        }
        self.due = self.due.min(file.due);
        self.files.insert(file.found.real.clone(), file);
    }

    fn remove(&mut self, path: &Path) -> Option<Growing> {
        let file = self.files.remove(path)?;
        for key in subjects(&file.draft) {
            if self.kin.get_mut(&key).is_some_and(|files| files.remove(path) && files.is_empty()) {
                self.kin.remove(&key);
            }
        }
        Some(file)
    }

    /// The other files of the same sessions, which tell whose sub-agents these are, in what
    /// project they work and whether that is excluded.
    fn relatives(&self, files: BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let mut waiting = Vec::from_iter(&files);
        let (mut met, mut keys) = (HashSet::from_iter(&files), HashSet::default());
        let mut relatives = Vec::new();
        while let Some(path) = waiting.pop() {
            let fresh = subjects(&self.files[path].draft).filter(|&key| keys.insert(key));
            for other in fresh.filter_map(|key| self.kin.get(&key)).flatten() {
                if met.insert(other) {
                    waiting.push(other);
                    relatives.push(other.clone());
                }
            }
        }
        relatives
    }
}

/// The keys of a draft's sessions and sub-agents.
fn subjects(draft: &Draft) -> impl Iterator<Item = Key> {
    let agents = draft.threads.iter().filter_map(|thread| Some(thread.agent.as_ref()?.key));
    draft.threads.iter().map(|thread| thread.session).chain(agents)
}
