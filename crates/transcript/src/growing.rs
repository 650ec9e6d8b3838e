//! One file that may still be written to, and how far it has been read.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    mem::take,
    ops::Range,
};

use foldhash::HashSet;
use serde::de::IgnoredAny;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    EventKind, Key,
    cast::title_from,
    detect::{Shape, UNKNOWN, detect},
    draft::Draft,
    find::Found,
    json::{Flaw, TORN},
    lines::{Lines, is_utf16},
    merge::Part,
    scan::{Scanner, Stretch},
    transcript::Transcript,
    turns::{Pending, TURN_SECONDS, is_recent},
};

/// An old session whose file is still for this long is over, and not just being copied here.
const COPY_SECONDS: f64 = 5.0;
/// The bytes at each end of what was read by which a file is known again.
const SAMPLE: u64 = 4096;
const BLOCK: u64 = 64 << 10;
const NOT_FOLLOWED: &str = "traces and recordings are not followed; replay it once it is finished";

pub(crate) struct Growing {
    pub found: Found,
    /// When it was last seen to change.
    changed: f64,
    /// When it must be read even if it has not changed.
    pub due: f64,
    pub shape: Shape,
    /// Its threads and their ties, which other files may need at any time.
    pub draft: Draft,
    place: Place,
    /// Dropped after a long silence, and rebuilt if the file goes on.
    live: Option<Box<Live>>,
    /// Whether the last attempt to read it failed.
    pub unreadable: bool,
    /// Whether it has been reported as no transcript.
    reported: bool,
}

#[derive(Default)]
struct Place {
    /// The end of the last whole line.
    bytes: u64,
    lines: u64,
    fingerprint: u64,
    /// No line ends between `bytes` and here.
    searched: u64,
    /// An unfinished line that has been reported.
    torn: Option<u64>,
}

struct Live {
    transcript: Transcript,
    /// Ends whose start has not come.
    early: Vec<Pending>,
    /// Calls that have started and not ended.
    running: HashSet<Key>,
}

/// What one look at a file gave.
#[derive(Default)]
pub(crate) struct News {
    pub part: Option<Part>,
    pub flaws: Vec<(u64, Flaw)>,
}

impl Growing {
    pub fn new(found: Found, now: f64) -> Self {
        let modified = found.modified.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        let (draft, place, live, unreadable, reported) = Default::default();
        let changed = modified.as_secs_f64().min(now);
        Self {
            found,
            changed,
            due: now,
            shape: Shape::Empty,
            draft,
            place,
            live,
            unreadable,
            reported,
        }
    }

    /// Takes a new listing of the file, and says whether there may be something to read.
    pub fn sighted(&mut self, found: Found, now: f64) -> bool {
        let differs = (found.size, found.modified) != (self.found.size, self.found.modified);
        if differs {
            (self.found, self.changed) = (found, now);
        }
        // A file that could not be opened looks the same once it can.
        differs || self.unreadable
    }

    pub fn unread(&self) -> u64 {
        self.found.size.saturating_sub(self.place.bytes)
    }

    /// Gives the events that have become certain since the last call.
    pub fn read(&mut self, scanner: &Scanner, now: f64) -> io::Result<News> {
        self.due = f64::INFINITY;
        let (path, size) = (self.found.path.clone(), self.found.size);
        let mut file = File::open(&path)?;
        // No agent writes it, so it is a copy that will not grow.
        if is_utf16(&mut file)? {
            return Err(io::Error::other("a file in UTF-16 is not followed; replay it once"));
        }
        let is_same = size >= self.place.searched
            && fingerprint(&mut file, self.place.bytes)? == self.place.fingerprint;
        if !is_same || self.place.bytes == 0 {
            (self.place, self.draft, self.live) = Default::default();
            self.shape = detect(&path)?;
        }
        let Some(mut live) = self.revive(scanner)? else { return self.pass_over(&mut file) };

        let end = self.end_of_whole_lines(&mut file)?;
        // Taken first, so that a replacement during the reading is noticed next time.
        let sample = fingerprint(&mut file, end)?;
        let place = &mut self.place;
        let stretch = Stretch { path: &path, bytes: place.bytes..end, lines_before: place.lines };
        let (mut flaws, lines) = live.transcript.read(scanner, 0, stretch, &mut self.draft)?;
        flaws.retain(|&(line, _)| Some(line) != place.torn);
        *place = Place { bytes: end, lines, fingerprint: sample, searched: size, ..*place };

        let silence = now - self.changed;
        let is_over = silence >= TURN_SECONDS;
        let is_being_written = silence < COPY_SECONDS || end < size;
        if is_over && end < size && place.torn.replace(lines + 1) != Some(lines + 1) {
            flaws.push((lines + 1, TORN));
        }
        let may_go_on = |time| !is_over && (is_being_written || is_recent(time, now));
        let part = live.release(&mut self.draft, may_go_on);
        if !is_over {
            let wait = if silence < COPY_SECONDS { COPY_SECONDS } else { TURN_SECONDS };
            (self.live, self.due) = (Some(live), self.changed + wait);
        }
        Ok(News { part: Some(part), flaws })
    }

    /// The state after the lines that have been read; `None` if the file is no transcript.
    fn revive(&mut self, scanner: &Scanner) -> io::Result<Option<Box<Live>>> {
        if self.live.is_some() {
            return Ok(self.live.take());
        }
        let Some(transcript) = Transcript::new(self.shape) else { return Ok(None) };
        let mut live = Live { transcript, early: Vec::new(), running: HashSet::default() };
        let (path, mut draft) = (&self.found.path, Draft::default());
        let stretch = Stretch { path, bytes: 0..self.place.bytes, lines_before: 0 };
        live.transcript.read(scanner, 0, stretch, &mut draft)?;
        // The last words may not have been given yet, if an error came between.
        live.release(&mut draft, |_| true);
        self.draft = draft;
        Ok(Some(Box::new(live)))
    }

    fn pass_over(&mut self, file: &mut File) -> io::Result<News> {
        let flaw = match self.shape {
            // A first line that is half written does not tell the format yet.
            _ if self.reported || last_line_end(file, 0..self.found.size)?.is_none() => None,
            Shape::Empty => None,
            Shape::Unknown => Some(UNKNOWN),
            _ => Some(NOT_FOLLOWED),
        };
        self.reported |= flaw.is_some();
        Ok(News { part: None, flaws: Vec::from_iter(flaw.map(|flaw| (0, flaw))) })
    }

    /// A last line counts as whole without its line end, if it is JSON.
    fn end_of_whole_lines(&self, file: &mut File) -> io::Result<u64> {
        let size = self.found.size;
        let end = last_line_end(file, self.place.searched..size)?.unwrap_or(self.place.bytes);
        if end == size
            || !bytes_in(file, end.max(size - size.min(8))..size)?.trim_ascii().ends_with(b"}")
        {
            return Ok(end);
        }
        let mut rest = Lines::open(&self.found.path, end..size)?;
        let is_json = |line| serde_json::from_slice::<IgnoredAny>(line).is_ok();
        Ok(if !rest.advance()? || rest.record()?.is_ok_and(is_json) { size } else { end })
    }
}

impl Live {
    /// Gives the new events, and leaves in `draft` what later ones need to know of them.
    fn release(&mut self, draft: &mut Draft, may_go_on: impl Fn(f64) -> bool) -> Part {
        let repeats = self.transcript.turns.expect_more();
        let mut events = self.transcript.turns.release(may_go_on);
        let anchors = take(&mut draft.anchors);
        let before = Draft { anchors, ..draft.clone() };
        let early = self.early.iter().cloned().map(Some).collect::<Vec<_>>();
        for pending @ Pending { event, .. } in events.iter().flatten() {
            let thread = &mut draft.threads[event.session];
            match &event.kind {
                EventKind::Prompt { text } if thread.earlier_title.is_none() => {
                    thread.earlier_title = title_from(text);
                }
                EventKind::ModelCall(call)
                    if !call.model.is_empty() && !repeats.contains(&event.key) =>
                {
                    *thread.earlier_replies.entry(call.model.clone()).or_default() += 1;
                }
                EventKind::ToolStart(start) => {
                    draft.earlier_calls.insert(start.call, event.session);
                    let ends_it = |early: &mut Pending| matches!(&early.event.kind, EventKind::ToolEnd(end) if end.call == start.call);
                    if self.early.extract_if(.., ends_it).count() == 0 {
                        self.running.insert(start.call);
                    }
                }
                EventKind::ToolEnd(end) if !self.running.remove(&end.call) => {
                    self.early.push(pending.clone());
                }
                _ => {}
            }
        }
        let spawning: HashSet<_> = draft.spawns.iter().map(|spawn| spawn.call).collect();
        draft
            .earlier_calls
            .retain(|call, _| self.running.contains(call) || spawning.contains(call));
        draft.earlier_calls.shrink_to_fit();
        // A title is written again and again, and only the last of its kind counts.
        let mut kinds = HashSet::default();
        draft.titles.reverse();
        draft.titles.retain(|it| !it.text.is_empty() && kinds.insert((it.of, it.chosen)));
        draft.titles.reverse();
        events.splice(..0, early);
        Part { draft: before, events }
    }
}

fn bytes_in(file: &mut File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity((range.end - range.start) as usize);
    file.seek(SeekFrom::Start(range.start))?;
    file.take(range.end - range.start).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Tells a file that has grown from another that has taken its place.
fn fingerprint(file: &mut File, end: u64) -> io::Result<u64> {
    let sample = end.min(SAMPLE);
    Ok(xxh3_64(&[bytes_in(file, 0..sample)?, bytes_in(file, end - sample..end)?].concat()))
}

/// The position after the last line end in `range`.
fn last_line_end(file: &mut File, Range { start, mut end }: Range<u64>) -> io::Result<Option<u64>> {
    while end > start {
        let from = start.max(end.saturating_sub(BLOCK));
        if let Some(at) = memchr::memrchr(b'\n', &bytes_in(file, from..end)?) {
            return Ok(Some(from + at as u64 + 1));
        }
        end = from;
    }
    Ok(None)
}
