//! Cortexel's own recordings: a header, then one accepted input a line, as JSON.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fs::{File, OpenOptions},
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
};

use bevy_ecs::world::World;
use cortexel_core::{CodecError, Context, Descriptions, Envelope, InputKinds, Time};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Error, Result};

const VERSION: u64 = 1;
/// The largest input, a forecast model with all the nodes that it may have, is well below this.
const MOST_LINE_MIB: u64 = 256;
const SIGNATURE: &str = r#"{"cortexel_recording":"#;

#[derive(Deserialize)]
struct Header {
    cortexel_recording: u64,
}

#[derive(Serialize, Deserialize)]
struct Line<'a> {
    seq: u64,
    time: Time,
    kind: Cow<'a, str>,
    body: Box<RawValue>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    content: BTreeMap<Cow<'a, str>, Box<RawValue>>,
}

impl Line<'_> {
    fn of(
        world: &World,
        seq: u64,
        Envelope { input, context }: &Envelope,
    ) -> Result<Self, CodecError> {
        let descriptions = world.resource::<Descriptions>();
        let content = context.content.iter().map(|part| {
            let description = descriptions.of_content(part.as_ref())?;
            Ok((description.name.into(), description.to_json(part.as_ref())?))
        });
        let (kind, body, content) =
            (input.kind().into(), input.to_json()?, content.collect::<Result<_, CodecError>>()?);
        Ok(Self { seq, time: context.time, kind, body, content })
    }

    fn into_envelope(
        self,
        kinds: &InputKinds,
        descriptions: &Descriptions,
    ) -> Result<Envelope, CodecError> {
        let content = self.content.iter().map(|(name, json)| {
            descriptions.named(name)?.read_value(&serde_json::from_str(json.get())?)
        });
        let context = Context { time: self.time, content: content.collect::<Result<_, _>>()? };
        Ok(Envelope { input: kinds.decode(&self.kind, self.body.get())?, context })
    }
}

pub(crate) struct Recorder {
    pub path: PathBuf,
    /// Opened by the first flush, so that a run that fails to start replaces nothing.
    file: Option<File>,
    unwritten: Vec<u8>,
    inputs: u64,
}

impl Recorder {
    pub fn create(path: PathBuf) -> Result<Self> {
        if path.is_file() {
            let mut start = Vec::new();
            File::open(&path)
                .and_then(|file| file.take(SIGNATURE.len() as u64).read_to_end(&mut start))
                .map_err(Error::io("read", &path))?;
            if !SIGNATURE.as_bytes().starts_with(&start) {
                let message =
                    format!("{} is not a recording, so it is not replaced", path.display());
                return Err(Error::Invalid(message));
            }
        }
        Ok(Self {
            path,
            file: None,
            unwritten: format!("{SIGNATURE}{VERSION}}}\n").into(),
            inputs: 0,
        })
    }

    pub fn append(&mut self, world: &World, inputs: &[Envelope]) -> Result<()> {
        let appended = inputs.iter().try_for_each(|input| {
            self.inputs += 1;
            let line = Line::of(world, self.inputs, input).map_err(io::Error::other)?;
            serde_json::to_writer(&mut self.unwritten, &line)?;
            self.unwritten.write_all(b"\n")
        });
        appended.map_err(Error::io("record to", &self.path))
    }

    pub fn flush(&mut self) -> Result<()> {
        let file = match self.file.take() {
            Some(file) => file,
            None => create_private(&self.path).map_err(Error::io("record to", &self.path))?,
        };
        let written = self.file.insert(file).write_all(&self.unwritten);
        self.unwritten.clear();
        written.map_err(Error::io("record to", &self.path))
    }
}

/// A recording holds a person's prompts, so only its owner may read it.
fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}

/// Reads a recording line by line.
pub(crate) struct RecordingReader {
    pub path: PathBuf,
    pub line: u64,
    pub bytes_read: u64,
    pub bytes_total: u64,
    reader: BufReader<Box<dyn Read>>,
    buffer: Vec<u8>,
    kinds: InputKinds,
    descriptions: Descriptions,
}

impl RecordingReader {
    pub fn open(path: &Path, world: &World) -> Result<Self> {
        let file = File::open(path).map_err(Error::io("read", path))?;
        let mut this = Self {
            path: path.to_owned(),
            line: 0,
            bytes_read: 0,
            bytes_total: file.metadata().map_err(Error::io("read", path))?.len(),
            reader: BufReader::with_capacity(1 << 16, Box::new(cortexel_text::decoded(file))),
            buffer: Vec::new(),
            kinds: world.resource::<InputKinds>().clone(),
            descriptions: world.resource::<Descriptions>().clone(),
        };
        this.advance()?;
        let problem = match serde_json::from_slice(&this.buffer) {
            Ok(Header { cortexel_recording: VERSION }) => return Ok(this),
            Ok(Header { cortexel_recording: found }) => {
                format!("is a recording of version {found}, and this release reads {VERSION}")
            }
            Err(error) => format!("has a damaged header: {error}"),
        };
        Err(Error::Invalid(format!("{} {problem}", path.display())))
    }

    /// Moves to the next line that is not blank.
    fn advance(&mut self) -> Result<bool> {
        loop {
            self.buffer.clear();
            let mut line = self.reader.by_ref().take(MOST_LINE_MIB << 20);
            let read = line.read_until(b'\n', &mut self.buffer);
            self.bytes_read += read.map_err(Error::io("read", &self.path))? as u64;
            self.line += 1;
            if line.limit() == 0 {
                let place = format!("{}:{}", self.path.display(), self.line);
                let why = format!("the line is longer than the limit of {MOST_LINE_MIB} MiB");
                return Err(Error::Invalid(format!("{place}: {why}")));
            }
            if self.buffer.is_empty() || !self.buffer.trim_ascii().is_empty() {
                return Ok(!self.buffer.is_empty());
            }
        }
    }

    /// The next line's input, or why it has none; `None` at the end.
    pub fn next(&mut self) -> Result<Option<Result<Envelope, CodecError>>> {
        Ok(self.advance()?.then(|| {
            serde_json::from_slice::<Line>(&self.buffer)?
                .into_envelope(&self.kinds, &self.descriptions)
        }))
    }
}
