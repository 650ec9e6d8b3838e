//! Feeds the world from one of Cortexel's own recordings.

use std::path::Path;

use cortexel_core::{Configure, Envelope, InputError, Time};

use super::Feed;
use crate::{Result, Runtime, Skipped, play::CHUNK, recording::RecordingReader};

pub(super) struct Recorded<'a> {
    runtime: &'a Runtime,
    reader: RecordingReader,
    /// The next input, which is on the reader's current line.
    head: Option<Envelope>,
}

impl<'a> Recorded<'a> {
    pub fn open(runtime: &'a Runtime, path: &Path, skipped: &mut Vec<Skipped>) -> Result<Self> {
        let reader = runtime.read(|world| RecordingReader::open(path, world))??;
        let mut this = Self { runtime, reader, head: None };
        this.read_head(skipped)?;
        Ok(this)
    }

    fn read_head(&mut self, skipped: &mut Vec<Skipped>) -> Result<()> {
        while let Some(line) = self.reader.next()? {
            match line {
                Ok(mut input) => {
                    if let Some(Configure(changes)) = input.body() {
                        input.input = Box::new(self.runtime.yielding(changes.clone()));
                    }
                    self.head = Some(input);
                    break;
                }
                Err(error) => {
                    skipped.push(Skipped::new(&self.reader.path, self.reader.line, error))
                }
            }
        }
        Ok(())
    }
}

impl Feed for Recorded<'_> {
    fn next_time(&self) -> Option<Time> {
        self.head.as_ref().map(|input| input.context.time)
    }

    fn feed(&mut self, through: Option<Time>, skipped: &mut Vec<Skipped>) -> Result<()> {
        let (mut inputs, mut lines) = (Vec::new(), Vec::new());
        while inputs.len() < CHUNK
            && let Some(input) =
                self.head.take_if(|it| through.is_none_or(|end| it.context.time <= end))
        {
            inputs.push(input);
            lines.push(self.reader.line);
            self.read_head(skipped)?;
        }
        for (at, error) in self.runtime.shared.write(|writer| writer.offer_recorded(inputs))? {
            if !matches!(error, InputError::Duplicate(_)) {
                skipped.push(Skipped::new(&self.reader.path, lines[at], error));
            }
        }
        Ok(())
    }

    fn progress(&self) -> (u64, u64) {
        (self.reader.bytes_read, self.reader.bytes_total)
    }
}
