//! Inputs and world state as the bytes that a store keeps.

use std::collections::HashMap;

use bevy_ecs::prelude::*;
use cortexel_core::{
    Class, CodecError, Context, Description, Descriptions, Envelope, Id, InputKinds, Outcome, Time,
};
use cortexel_memory::Vector;
use cortexel_store::{Database, Entry, StoreError, Subject};

use super::{finder::Finder, newcomers::Newcomers};
use crate::{Error, Result};

/// A snapshot is written in pieces of about this size.
const PIECE_BYTES: usize = 256 << 10;

pub(super) fn subject(id: Id) -> Subject {
    id.as_u128().to_be_bytes()
}

pub(super) fn id(subject: Subject) -> Id {
    Id::from_u128(u128::from_be_bytes(subject))
}

pub(super) fn damaged(what: impl ToString) -> Error {
    StoreError::Damaged(what.to_string()).into()
}

/// Appends what `write` appends, after its length.
fn put_frame(
    bytes: &mut Vec<u8>,
    write: impl FnOnce(&mut Vec<u8>) -> Result<(), CodecError>,
) -> Result<()> {
    let start = bytes.len() + size_of::<u32>();
    bytes.resize(start, 0);
    write(bytes).map_err(|error| Error::Invalid(format!("a value cannot be stored: {error}")))?;
    let length = u32::try_from(bytes.len() - start).unwrap_or(u32::MAX);
    bytes[start - size_of::<u32>()..start].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

fn take_frame<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8]> {
    let frame = bytes
        .split_first_chunk()
        .and_then(|(length, rest)| rest.split_at_checked(u32::from_le_bytes(*length) as usize));
    let (frame, rest) = frame.ok_or_else(|| damaged("a value is cut short"))?;
    *bytes = rest;
    Ok(frame)
}

/// The kinds of input and the persistent types of this process's plugins.
///
/// What a store holds under any other name is passed over; such a store is opened read-only.
pub(crate) struct Vocabulary {
    pub(super) kinds: InputKinds,
    /// Each under `name/version`.
    types: Vec<(String, Description)>,
    descriptions: Descriptions,
    /// Every name, sorted, one on each line.
    pub text: String,
}

impl Vocabulary {
    pub fn of(world: &World) -> Self {
        let (kinds, descriptions) =
            (world.resource::<InputKinds>(), world.resource::<Descriptions>());
        let types: Vec<_> = descriptions
            .iter()
            .map(|it| (format!("{}/{}", it.name, it.version), it.clone()))
            .collect();
        let mut names: Vec<_> = types.iter().map(|(name, _)| name.as_str()).collect();
        kinds.iter().for_each(|kind| names.push(kind));
        names.sort_unstable();
        Self {
            text: names.join("\n"),
            kinds: kinds.clone(),
            types,
            descriptions: descriptions.clone(),
        }
    }

    /// The position of a type, for [`description`](Self::description).
    fn find(&self, name: &[u8]) -> Option<usize> {
        self.types.iter().rposition(|(known, _)| known.as_bytes() == name)
    }

    pub fn description(&self, position: usize) -> &Description {
        &self.types[position].1
    }

    /// Journals what the world accepted after input `head`, and erases what it erased.
    pub fn append(&self, database: &Database, head: u64, outcome: &Outcome) -> Result<()> {
        let unstorable =
            |error: CodecError| Error::Invalid(format!("an input cannot be stored: {error}"));
        let mut words = Vec::new();
        for (Envelope { input, context }, seq) in outcome.accepted.iter().zip(head + 1..) {
            let body = input.to_json().map_err(|error| unstorable(error.into()))?;
            if !super::is_built_in(input.kind()) {
                // A value such as NaN is written without complaint, and would fail at every opening.
                self.kinds.decode(input.kind(), body.get()).map_err(unstorable)?;
            }
            database.append(&Entry {
                seq,
                time: context.time.unix(),
                kind: input.kind(),
                body: body.get(),
            })?;
            let Some(id) = input.any_subject().filter(|_| !context.content.is_empty()) else {
                continue;
            };
            words.clear();
            for part in context.content.iter().map(Box::as_ref).filter(|part| !part.is::<Vector>())
            {
                let description = self.descriptions.of_content(part).map_err(unstorable)?;
                let name = self.types.iter().rfind(|(_, known)| known.name == description.name);
                put_frame(&mut words, |bytes| {
                    bytes.extend(name.into_iter().flat_map(|(name, _)| name.bytes()));
                    Ok(())
                })?;
                put_frame(&mut words, |bytes| description.to_bytes(part, bytes))?;
            }
            database.append_content(
                seq,
                subject(id),
                &words,
                context.content().map(Vector::values),
            )?;
        }
        let erased = outcome.erased.iter().map(|&(after, id)| (subject(id), head + after as u64));
        Ok(database.erase(&HashMap::from_iter(erased))?)
    }

    /// Visits each part of some stored words, as its type's position and its bytes.
    pub fn each_part<'a>(
        &self,
        mut words: &'a [u8],
        mut visit: impl FnMut(usize, &'a [u8]) -> Result<()>,
    ) -> Result<()> {
        while !words.is_empty() {
            let (name, bytes) = (take_frame(&mut words)?, take_frame(&mut words)?);
            self.find(name).map_or(Ok(()), |position| visit(position, bytes))?;
        }
        Ok(())
    }

    /// The inputs after `after`, up to `through`, with or without their content.
    pub fn read_inputs(
        &self,
        database: &Database,
        after: u64,
        through: u64,
        with_content: bool,
    ) -> Result<Vec<Envelope>> {
        let inputs = self.read_each_input(database, after, through, with_content)?;
        Ok(inputs.into_iter().flatten().collect())
    }

    /// Like [`read_inputs`](Self::read_inputs), with `None` for each of an unknown kind.
    pub(super) fn read_each_input(
        &self,
        database: &Database,
        after: u64,
        through: u64,
        with_content: bool,
    ) -> Result<Vec<Option<Envelope>>> {
        let mut inputs = Vec::new();
        database.entries(after, through, |Entry { seq, time, kind, body }| {
            let context =
                Context { time: Time::from_unix(time).map_err(damaged)?, content: Vec::new() };
            inputs.push(match self.kinds.decode(kind, body) {
                Ok(input) => Some(Envelope { input, context }),
                Err(CodecError::Unknown(_)) => None,
                Err(error) => return Err(damaged(format!("input {seq}: {error}"))),
            });
            Ok(())
        })?;
        if with_content {
            let mut add = |seq: u64, part| {
                let input = seq.checked_sub(after + 1).and_then(|at| inputs.get_mut(at as usize));
                if let Some(input) = input.ok_or_else(|| damaged("content is out of order"))? {
                    input.context.content.push(part);
                }
                Ok(())
            };
            let (mut expected, mut found) = (Vec::new(), Vec::new());
            database.contents(after, through, |content| {
                expected.extend(content.has_vector.then_some(content.seq));
                self.each_part(content.words, |position, bytes| {
                    add(content.seq, self.description(position).read_bytes(bytes).map_err(damaged)?)
                })
            })?;
            database.vectors(after, through, |seq, floats| {
                found.push(seq);
                add(seq, Box::new(Vector::from_bytes(floats).map_err(damaged)?))
            })?;
            if found != expected {
                return Err(damaged(format!("a vector is missing after input {after}")));
            }
        }
        Ok(inputs)
    }

    /// Writes the world's state, without content, as the snapshot after input `seq`.
    pub fn write_snapshot(&self, database: &Database, seq: u64, world: &World) -> Result<()> {
        database.write_snapshot(seq, |write| {
            let mut piece = Vec::new();
            for (name, description) in
                self.types.iter().filter(|(_, it)| it.class != Class::Content)
            {
                let mut written = Ok(());
                description.each(world, &mut |id, value| {
                    if written.is_ok() {
                        piece.extend_from_slice(&subject(id));
                        written = put_frame(&mut piece, |bytes| description.to_bytes(value, bytes));
                    }
                    if written.is_ok() && piece.len() >= PIECE_BYTES {
                        written = write(name, &piece).map_err(Error::from);
                        piece.clear();
                    }
                });
                written?;
                if !piece.is_empty() {
                    write(name, &piece)?;
                    piece.clear();
                }
            }
            Ok(())
        })
    }

    /// Gives an empty world the state of the snapshot after input `seq`.
    pub(super) fn read_snapshot(
        &self,
        database: &Database,
        seq: u64,
        world: &mut World,
    ) -> Result<Finder> {
        let (mut finder, mut newcomers) = (Finder::default(), Newcomers::default());
        database.read_snapshot(seq, |name, mut piece| {
            let Some(description) = self.find(name.as_bytes()).map(|it| self.description(it))
            else {
                return Ok(());
            };
            let (mut ids, mut values, known) = (Vec::new(), Vec::new(), world.resource());
            while let Some((&subject, rest)) = piece.split_first_chunk() {
                piece = rest;
                let bytes = take_frame(&mut piece)?;
                if !newcomers.take(name, id(subject), bytes, known)? {
                    ids.push(id(subject));
                    values.push(bytes);
                }
            }
            if ids.is_empty() {
                return Ok(());
            }
            newcomers.spawn(world, &mut finder);
            let values: Vec<_> =
                finder.find_or_spawn(world, &ids).into_iter().zip(values).collect();
            let attached = description.attach_encoded(world, &values);
            attached.map_err(|error| damaged(format!("{name} in snapshot {seq}: {error}")))
        })?;
        newcomers.spawn(world, &mut finder);
        Ok(finder)
    }
}
