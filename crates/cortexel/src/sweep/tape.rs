//! Keeps a run's inputs in memory, to play them again.

use bevy_ecs::prelude::*;
use cortexel_core::{CodecError, Context, Descriptions, Envelope, Input, InputKinds, Part, Time};
use cortexel_memory::Consolidate;

use crate::{Error, Result, Runtime};

/// An input from which any number of copies can be made.
#[derive(PartialEq)]
pub(crate) struct Taped {
    pub time: Time,
    pub kind: &'static str,
    body: Box<str>,
    content: Vec<(&'static str, Vec<u8>)>,
}

impl Taped {
    fn all(world: &World, inputs: &[Envelope]) -> Result<Vec<Self>> {
        let descriptions = world.resource::<Descriptions>();
        let of = |Envelope { input, context }: &Envelope| {
            let content = context.content.iter().map(|part| {
                let (description, mut bytes) = (descriptions.of_content(&**part)?, Vec::new());
                description.to_bytes(&**part, &mut bytes).map(|()| (description.name, bytes))
            });
            let mut content: Vec<_> = content.collect::<Result<_, _>>()?;
            // Formats differ in the order that they give it in.
            content.sort_by_key(|(name, _)| *name);
            Ok(Self {
                time: context.time,
                kind: input.kind(),
                body: input.to_json()?.into(),
                content,
            })
        };
        inputs.iter().map(of).collect::<Result<_, _>>().map_err(uncopyable)
    }

    pub fn is<T: Input>(&self) -> bool {
        self.kind == T::KIND
    }

    pub fn copy(&self, world: &World) -> Result<Envelope> {
        let descriptions = world.resource::<Descriptions>();
        let content =
            self.content.iter().map(|(name, it)| descriptions.named(name)?.read_bytes(it));
        let content = content.collect::<Result<_, _>>().map_err(uncopyable)?;
        let input = world.resource::<InputKinds>().decode(self.kind, &self.body);
        Ok(Envelope {
            input: input.map_err(uncopyable)?,
            context: Context { time: self.time, content },
        })
    }
}

/// Content has no `Clone`, so it is copied by way of its bytes.
pub(crate) fn copy_content(
    descriptions: &Descriptions,
    content: &[Box<Part>],
    scratch: &mut Vec<u8>,
) -> Result<Vec<Box<Part>>> {
    let copies = content.iter().map(|part| {
        let description = descriptions.of_content(&**part)?;
        scratch.clear();
        description.to_bytes(&**part, scratch)?;
        description.read_bytes(scratch)
    });
    copies.collect::<Result<_, _>>().map_err(uncopyable)
}

pub(crate) fn uncopyable(error: CodecError) -> Error {
    Error::Invalid(format!("a plugin's value cannot be copied: {error}"))
}

/// While a world has this, its writer keeps inputs in it.
#[derive(Resource)]
pub(crate) enum Tap {
    /// What the world was offered, in its batches, before it added sleep passes of its own.
    Offered(Vec<Vec<Taped>>),
    /// What `Offered` becomes on meeting a recording, which is as quick to read again as to copy.
    MetRecording,
    /// What the world accepted, as in a recording.
    Accepted(Vec<Taped>),
}

impl Tap {
    pub fn offered(world: &mut World, inputs: &[Envelope], is_recorded: bool) -> Result<()> {
        // The writer makes this one itself, from the state of its own world.
        let is_wanted = inputs.iter().any(|input| input.body::<Consolidate>().is_none());
        if is_wanted && matches!(world.get_resource(), Some(Self::Offered(_))) {
            if is_recorded {
                world.insert_resource(Self::MetRecording);
            } else if let (taped, Self::Offered(batches)) =
                (Taped::all(world, inputs)?, &mut *world.resource_mut())
            {
                batches.push(taped);
            }
        }
        Ok(())
    }

    pub fn accepted(world: &mut World, inputs: &[Envelope]) -> Result<()> {
        if matches!(world.get_resource(), Some(Self::Accepted(_)))
            && let (taped, Self::Accepted(all)) =
                (Taped::all(world, inputs)?, &mut *world.resource_mut())
        {
            all.extend(taped);
        }
        Ok(())
    }

    pub(super) fn put_on(self, runtime: &Runtime) {
        runtime.shared.engine.write().world_mut().insert_resource(self);
    }

    pub(super) fn take_from(runtime: &Runtime) -> Option<Self> {
        runtime.shared.engine.write().world_mut().remove_resource()
    }
}
