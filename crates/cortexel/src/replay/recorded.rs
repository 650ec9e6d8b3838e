//! Feeds the world with inputs that a world once accepted: a recording, or a store's journal.

use std::path::{Path, PathBuf};

use bevy_ecs::prelude::*;
use cortexel_core::{Configure, Envelope, Erased, Id, InputError, Restore, Time};
use cortexel_memory::Deposited;
use foldhash::HashSet;

use super::Feed;
use crate::{
    Error, Result, Runtime, Skipped,
    forecast::Model,
    forecasting::{changes_the_model, is_blank},
    play::CHUNK,
    recording::RecordingReader,
    store::JournalReader,
};

enum Reader {
    Recording(Box<RecordingReader>),
    Journal(Box<JournalReader>),
}

pub(super) struct Recorded<'a> {
    runtime: &'a Runtime,
    pub path: PathBuf,
    reader: Reader,
    /// The next input, with its line or sequence number.
    head: Option<(Envelope, u64)>,
    /// What the world had erased before this began, and must not get back.
    erased: HashSet<Id>,
    /// The memories that it had, which a [`Restore`] would set back unchecked.
    memories: HashSet<Id>,
    /// Whether it had a model installed, which stays.
    keeps_model: bool,
}

fn ids_with<C: Component>(world: &World) -> HashSet<Id> {
    let query = world.try_query_filtered::<&Id, With<C>>();
    query.map(|mut query| query.iter(world).copied().collect()).unwrap_or_default()
}

impl<'a> Recorded<'a> {
    pub fn open(runtime: &'a Runtime, path: &Path, skipped: &mut Vec<Skipped>) -> Result<Self> {
        let is_empty = runtime.read(is_blank)?;
        let keeps_model = runtime.read(|world| Model::installed(world).is_some())?;
        let reader = if Runtime::is_store(path) {
            let journal = JournalReader::open(path, &runtime.shared.driver.blueprint)?;
            if journal.has_base && !is_empty {
                let path = path.display();
                return Err(Error::Invalid(format!(
                    "{path} is compacted, so it replays only into an empty world"
                )));
            }
            Reader::Journal(journal.into())
        } else {
            Reader::Recording(runtime.read(|world| RecordingReader::open(path, world))??.into())
        };
        let (erased, memories) =
            runtime.read(|world| (ids_with::<Erased>(world), ids_with::<Deposited>(world)))?;
        let mut this = Self {
            runtime,
            path: path.to_owned(),
            reader,
            head: None,
            erased,
            memories,
            keeps_model,
        };
        this.read_head(skipped)?;
        if !is_empty {
            this.skip_what_the_world_has(skipped)?;
        }
        Ok(this)
    }

    pub fn starts_from_a_snapshot(&self) -> bool {
        matches!(&self.reader, Reader::Journal(journal) if journal.has_base)
    }

    fn read_head(&mut self, skipped: &mut Vec<Skipped>) -> Result<()> {
        self.read_next(skipped)?;
        while let Some((_, line)) =
            self.head.take_if(|it| self.keeps_model && changes_the_model(&it.0))
        {
            let reason = "a change of forecast model, where another is installed";
            skipped.push(Skipped::new(&self.path, line, reason));
            self.read_next(skipped)?;
        }
        Ok(())
    }

    fn read_next(&mut self, skipped: &mut Vec<Skipped>) -> Result<()> {
        self.head = match &mut self.reader {
            Reader::Journal(journal) => journal.next()?.map(|input| (input, journal.seq())),
            Reader::Recording(recording) => loop {
                match recording.next()?.transpose() {
                    Ok(input) => break input.map(|input| (input, recording.line)),
                    Err(error) => skipped.push(Skipped::new(&self.path, recording.line, error)),
                }
            },
        };
        if let Some((input, _)) = &mut self.head
            && let Some(Configure(changes)) = input.body()
        {
            input.input = Box::new(self.runtime.yielding(changes.clone()));
        }
        Ok(())
    }

    /// The world refuses a second deposit itself, but not every input that brings words.
    fn would_undo(&self, input: &Envelope) -> bool {
        input.input.any_subject().is_some_and(|id| match input.body::<Restore>() {
            Some(_) => self.erased.contains(&id) || self.memories.contains(&id),
            None => self.erased.contains(&id) && !input.context.content.is_empty(),
        })
    }

    /// Attention and sleep have no id for the world to refuse a second time, so a start that it
    /// has had before is passed over whole, up to the first entity that is new to it.
    fn skip_what_the_world_has(&mut self, skipped: &mut Vec<Skipped>) -> Result<()> {
        let (mut opening, mut is_known) = (Vec::<Envelope>::new(), false);
        while let Some((input, _)) = &self.head {
            match input.input.any_subject() {
                Some(id) if self.runtime.read(|world| id.entity(world).is_none())? => break,
                Some(_) => is_known = true,
                None if is_known => {}
                None => opening.extend(self.head.take().map(|(input, _)| input)),
            }
            self.read_head(skipped)?;
        }
        if is_known {
            Ok(())
        } else if opening.iter().any(|input| input.body::<Restore>().is_some()) {
            // It would replace the world's clock, its count of deposits and its dimension.
            Err(Error::Invalid(format!(
                "{} starts from a stage, so it replays only into an empty world; export it and \
                 use `import`",
                self.path.display()
            )))
        } else {
            self.runtime.shared.write(|writer| writer.offer_recorded(opening).map(drop))
        }
    }
}

impl Feed for Recorded<'_> {
    fn next_time(&self) -> Option<Time> {
        self.head.as_ref().map(|(input, _)| input.context.time)
    }

    fn feed(&mut self, through: Option<Time>, skipped: &mut Vec<Skipped>) -> Result<()> {
        let (mut inputs, mut lines, latest) =
            (Vec::new(), Vec::new(), self.runtime.latest_allowed());
        while inputs.len() < CHUNK
            && let Some((input, line)) =
                self.head.take_if(|(it, _)| through.is_none_or(|end| it.context.time <= end))
        {
            if input.context.time > latest {
                skipped.push(Skipped::new(&self.path, line, Error::Future(input.context.time)));
            } else if !self.would_undo(&input) {
                inputs.push(input);
                lines.push(line);
            }
            self.read_head(skipped)?;
        }
        for (at, error) in self.runtime.shared.write(|writer| writer.offer_recorded(inputs))? {
            if !matches!(error, InputError::Duplicate(_)) {
                skipped.push(Skipped::new(&self.path, lines[at], error));
            }
        }
        Ok(())
    }

    fn progress(&self) -> (u64, u64) {
        match &self.reader {
            Reader::Recording(recording) => (recording.bytes_read, recording.bytes_total),
            Reader::Journal(journal) => (journal.seq(), journal.head),
        }
    }
}
