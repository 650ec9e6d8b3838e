//! What a tool needs to name the things in a world, and to watch a runtime that is not its own.

use std::sync::{Arc, Weak};

use bevy_ecs::world::EntityRef;
use cortexel_agent::TurnPrompt;
use cortexel_cognition::Prompt;
use cortexel_core::{AgentInfo, Class, Description, SessionInfo, ToolCall};
use cortexel_memory::{Memory, Record};
use cortexel_reflect::verification::{ClaimText, SafeguardText};

use crate::{
    Runtime,
    runtime::Shared,
    stage::layers::{PERSONAL_LAYER, WORKING_LAYER},
};

/// A handle that does not keep its runtime open.
#[derive(Clone)]
pub struct WeakRuntime(Weak<Shared>);

impl PartialEq for WeakRuntime {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl WeakRuntime {
    /// A second handle to the runtime, unless it has been closed. Hold it only for a moment.
    pub fn upgrade(&self) -> Option<Runtime> {
        self.0.upgrade().map(Runtime::borrowed)
    }
}

impl Runtime {
    /// A handle for a watcher on another thread.
    pub fn downgrade(&self) -> WeakRuntime {
        WeakRuntime(Arc::downgrade(&self.shared))
    }
}

/// The kind of entity that a component marks: a memory, or the name of a state with no dot in it.
pub fn kind_marked_by(
    &Description { name, class, is_link, .. }: &Description,
) -> Option<&'static str> {
    match name {
        "memory.deposited" => Some("memory"),
        "erased" => None,
        _ => (class == Class::State && !is_link && !name.contains('.')).then_some(name),
    }
}

/// An entity's text, prompt, title or name.
pub fn label(entity: EntityRef<'_>) -> Option<&str> {
    let text = (entity.get::<Record>().map(|it| &it.payload))
        .or_else(|| entity.get::<Prompt>().map(|it| &it.text))
        .or_else(|| entity.get::<TurnPrompt>().map(|it| &it.excerpt))
        .or_else(|| {
            entity
                .get::<SessionInfo>()
                .map(|it| if it.title.is_empty() { &it.name } else { &it.title })
        })
        .or_else(|| entity.get::<ClaimText>().map(|it| &it.intent))
        .or_else(|| entity.get::<SafeguardText>().map(|it| &it.reason))
        .or_else(|| entity.get::<cortexel_reflect::composition::Opinion>().map(|it| &it.key))
        .or_else(|| entity.get::<AgentInfo>().map(|it| &it.name))
        .or_else(|| entity.get::<cortexel_reflect::inquiry::BoundaryWords>().map(|it| &it.text))
        .or_else(|| entity.get::<ToolCall>().map(|it| &it.name));
    let layer = entity.get::<cortexel_reflect::profile::ProfileLayer>().map(|it| it.layer.name());
    text.map(String::as_str).or(layer).or_else(|| crate::reflecting::inquiry::label(entity))
}

/// The layer that holds a memory in an export of the whole world.
pub fn layer_of(memory: &Memory) -> String {
    let personal = memory.citation.as_ref().map(|_| PERSONAL_LAYER.to_owned());
    personal.or_else(|| memory.layer()).unwrap_or_else(|| WORKING_LAYER.to_owned())
}

/// The start of a text, for a list. Credentials go first, since half of one would pass unnoticed.
pub fn start_of(text: &str, bytes: usize) -> String {
    /// More than any one-line credential.
    const MARGIN: usize = 4096;

    if text.len() <= bytes {
        return text.to_owned();
    }
    let (text, _) = cortexel_transcript::redact(&text[..text.floor_char_boundary(bytes + MARGIN)]);
    format!("{}…", &text[..text.floor_char_boundary(bytes)])
}
