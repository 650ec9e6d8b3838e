//! Writes ticks in the JSON array form of the Chrome Trace Event format, one event a line.
//!
//! That form may lack its closing bracket, so the trace of a process that was killed still opens.

use std::{
    fmt,
    fs::File,
    io::{self, Read, Write},
    ops::Range,
    path::Path,
};

use serde_json::Value;

use super::outline::Outline;
use crate::{Error, Result};

const SIGNATURE: &str =
    r#"[{"ph":"M","pid":1,"tid":1,"name":"process_name","args":{"name":"cortexel"}}"#;
const THREAD: &str = r#"{"ph":"M","pid":1,"tid":1,"name":"thread_name","args":{"name":"world"}}"#;
const BUFFER_BYTES: usize = 1 << 16;
/// Kept free for the last event and the bracket.
const ENDING_BYTES: u64 = 256;

/// One run of a system or input, in the meter's nanoseconds.
pub(super) struct Span {
    pub row: usize,
    pub time: Range<u64>,
}

pub(super) struct TraceFile {
    file: File,
    /// Whole ticks only, so that the file never ends within an event.
    unwritten: Vec<u8>,
    /// Bytes that may yet go to the file.
    room: u64,
    is_full: bool,
    failure: Option<io::Error>,
    origin: u64,
    /// As JSON, for each of the meter's rows.
    names: Vec<String>,
    /// As JSON, each system's outermost set.
    phases: Vec<Option<String>>,
}

/// Nanoseconds, shown as the format's microseconds.
struct Micros(u64);

impl fmt::Display for Micros {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

/// Starts a trace at `path`, in the place of nothing but an empty file or an earlier trace.
pub(super) fn create(path: &Path) -> Result<File> {
    if path.is_file() {
        let mut start = Vec::new();
        let found = File::open(path).map(|file| file.take(SIGNATURE.len() as u64));
        found.and_then(|mut it| it.read_to_end(&mut start)).map_err(Error::io("read", path))?;
        if !start.is_empty() && start != SIGNATURE.as_bytes() {
            let path = path.display();
            return Err(Error::Invalid(format!(
                "{path} is not a Cortexel trace, so it is not replaced; choose another name"
            )));
        }
    }
    let start = |mut file: File| write!(file, "{SIGNATURE},\n{THREAD}").map(|()| file);
    File::create(path).and_then(start).map_err(Error::io("write a trace to", path))
}

impl TraceFile {
    pub fn new(file: File, limit: u64, origin: u64, outline: &Outline, kinds: &[&str]) -> Self {
        let quoted = |name: &str| Value::from(name).to_string();
        let systems = || outline.systems.iter();
        let names = systems().map(|it| it.name.as_str()).chain(kinds.iter().copied());
        Self {
            file,
            unwritten: Vec::new(),
            room: limit.saturating_sub((SIGNATURE.len() + THREAD.len()) as u64 + ENDING_BYTES),
            is_full: false,
            failure: None,
            origin,
            names: names.map(quoted).collect(),
            phases: systems().map(|it| it.sets.first().map(|set| quoted(set))).collect(),
        }
    }

    pub fn is_full(&self) -> bool {
        self.is_full
    }

    pub fn has_room(&self) -> bool {
        !self.is_full && self.failure.is_none()
    }

    /// Adds a tick. A failure ends the trace, and never the write that was being traced.
    pub fn tick(&mut self, number: u64, taken: u64, time: Range<u64>, spans: &[Span]) {
        if self.has_room() && time.start >= self.origin {
            self.failure = self.add(number, taken, time, spans).err();
        }
    }

    fn add(&mut self, number: u64, taken: u64, time: Range<u64>, spans: &[Span]) -> io::Result<()> {
        let Self { unwritten, names, phases, origin, .. } = self;
        let (before, start) = (unwritten.len(), Micros(time.start - *origin));
        let mut event = |category: &str, name: &str, time: Range<u64>, rest: fmt::Arguments| {
            let (ts, dur) = (Micros(time.start - *origin), Micros(time.end - time.start));
            unwritten.extend(b",\n{\"ph\":\"X\",\"pid\":1,\"tid\":1,");
            write!(unwritten, r#""cat":"{category}","name":{name},"ts":{ts},"dur":{dur}{rest}}}"#)
        };
        let whole = |spans: &[&Span]| spans[0].time.start..spans[spans.len() - 1].time.end;
        let args = format_args!(r#","args":{{"number":{number},"inputs":{taken}}}"#);
        event("tick", r#""tick""#, time, args)?;
        let (systems, inputs): (Vec<_>, Vec<_>) =
            spans.iter().partition(|span| span.row < phases.len());
        for run in systems.chunk_by(|one, next| phases[one.row] == phases[next.row]) {
            if let Some(phase) = &phases[run[0].row] {
                event("phase", phase, whole(run), format_args!(""))?;
            }
            for span in run {
                event("system", &names[span.row], span.time.clone(), format_args!(""))?;
            }
        }
        for run in inputs.chunk_by(|one, next| one.row == next.row) {
            let args = format_args!(r#","args":{{"count":{}}}"#, run.len());
            event("input", &names[run[0].row], whole(run), args)?;
        }

        if unwritten.len() as u64 > self.room {
            self.is_full = true;
            unwritten.truncate(before);
            unwritten.extend(b",\n{\"ph\":\"i\",\"pid\":1,\"tid\":1,\"s\":\"t\",");
            write!(unwritten, r#""name":"the trace reached its size limit","ts":{start}}}"#)?;
        }
        if self.is_full || unwritten.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(&self.unwritten)?;
        self.room = self.room.saturating_sub(self.unwritten.len() as u64);
        self.unwritten.clear();
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        self.unwritten.extend(b"\n]\n");
        self.flush()
    }
}
