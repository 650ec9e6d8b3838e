//! Inputs: the only way that anything reaches the world.

use std::{any::Any, error::Error};

use bevy_app::App;
use bevy_ecs::prelude::*;
use foldhash::HashMap;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::{Id, SettingError, Time};

/// A typed change to the world. Register it with [`InputApp::add_input`].
///
/// An input holds no one's words. Those travel beside it as content (see [`Envelope::with`]),
/// which can be erased, so `check` must accept, and `apply` do the same, when content is missing.
pub trait Input: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The stable, versioned name under which it is recorded, such as `"memory.deposit/1"`.
    const KIND: &'static str;

    /// Which other inputs may share its tick.
    fn lane(&self) -> Lane {
        Lane::Shared
    }

    /// The entity that takes the envelope's content once the input is applied.
    fn subject(&self) -> Option<Id> {
        None
    }

    /// Accepts or refuses the input. A refused input changes nothing and is not recorded.
    fn check(&self, _world: &World, _context: &Context) -> Result<(), InputError> {
        Ok(())
    }

    /// Makes the change, straight after `check` has accepted it.
    fn apply(&self, world: &mut World, context: &Context);
}

/// Which inputs may share a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// Any.
    Shared,
    /// Any but another in the lane of this id, so that systems see each in turn.
    Of(Id),
    /// None.
    Alone,
}

/// Why the world refused an input.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    /// The input would create or finish something a second time.
    #[error("{0} is already in the world")]
    Duplicate(Id),
    /// The input refers to something that is not there.
    #[error("no {what} has the id {id}")]
    Unknown {
        /// What was looked for, such as `"session"`.
        what: &'static str,
        /// The id that was given.
        id: Id,
    },
    /// No plugin of this world registered the input or its content.
    #[error("no plugin of this world takes {0}")]
    Unregistered(String),
    /// A setting is unknown or has a bad value.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// A plugin's own reason; downcast it to that plugin's error type.
    #[error(transparent)]
    Plugin(Box<dyn Error + Send + Sync>),
}

impl InputError {
    /// Wraps a plugin's own error.
    pub fn plugin(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Plugin(error.into())
    }
}

/// An [`Input`] of any type.
pub trait AnyInput: Any + Send + Sync {
    /// See [`Input::KIND`].
    fn kind(&self) -> &'static str;
    /// See [`Input::lane`].
    fn any_lane(&self) -> Lane;
    /// See [`Input::subject`].
    fn any_subject(&self) -> Option<Id>;
    /// See [`Input::check`].
    fn any_check(&self, world: &World, context: &Context) -> Result<(), InputError>;
    /// See [`Input::apply`].
    fn any_apply(&self, world: &mut World, context: &Context);
    /// The input's body as JSON.
    fn to_json(&self) -> serde_json::Result<Box<RawValue>>;
}

impl<T: Input> AnyInput for T {
    fn kind(&self) -> &'static str {
        T::KIND
    }

    fn any_lane(&self) -> Lane {
        self.lane()
    }

    fn any_subject(&self) -> Option<Id> {
        self.subject()
    }

    fn any_check(&self, world: &World, context: &Context) -> Result<(), InputError> {
        self.check(world, context)
    }

    fn any_apply(&self, world: &mut World, context: &Context) {
        self.apply(world, context);
    }

    fn to_json(&self) -> serde_json::Result<Box<RawValue>> {
        serde_json::value::to_raw_value(self)
    }
}

/// What comes with an input.
pub struct Context {
    /// When the event happened, which may be before the world's clock.
    pub time: Time,
    /// The erasable part: values of types registered with
    /// [`persist_content`](crate::PersistApp::persist_content).
    pub content: Vec<Box<dyn Any + Send + Sync>>,
}

impl Context {
    /// The content of type `T`, for `check` to validate.
    pub fn content<T: Any>(&self) -> Option<&T> {
        self.content.iter().find_map(|part| part.downcast_ref())
    }
}

/// An input with its time and content. Its sequence number is its place in the journal.
pub struct Envelope {
    /// The typed body.
    pub input: Box<dyn AnyInput>,
    /// Its time and content.
    pub context: Context,
}

impl Envelope {
    /// An input that happened at `time`.
    pub fn new(time: Time, input: impl Input) -> Self {
        Self { input: Box::new(input), context: Context { time, content: Vec::new() } }
    }

    /// Adds content for the input's subject.
    #[must_use]
    pub fn with(mut self, content: impl Any + Send + Sync) -> Self {
        self.context.content.push(Box::new(content));
        self
    }

    /// The body, if it is a `T`.
    pub fn body<T: Input>(&self) -> Option<&T> {
        (self.input.as_ref() as &dyn Any).downcast_ref()
    }
}

/// Stored data that this world cannot read, or a value that cannot be stored.
#[derive(Debug, thiserror::Error)]
pub enum CodecError {
    /// The name belongs to no plugin of this world.
    #[error("no plugin of this world knows {0:?}")]
    Unknown(String),
    /// The JSON does not fit the type.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// The bytes do not fit the type.
    #[error(transparent)]
    Bytes(#[from] postcard::Error),
}

type Decode = fn(&str) -> serde_json::Result<Box<dyn AnyInput>>;

/// The kinds of input that this world takes.
#[derive(Resource, Default, Clone)]
pub struct InputKinds(HashMap<&'static str, Decode>);

impl InputKinds {
    /// Whether a plugin registered `kind`.
    pub fn contains(&self, kind: &str) -> bool {
        self.0.contains_key(kind)
    }

    /// Every kind, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &'static str> {
        self.0.keys().copied()
    }

    /// Reads a recorded body.
    pub fn decode(&self, kind: &str, json: &str) -> Result<Box<dyn AnyInput>, CodecError> {
        let decode = self.0.get(kind).ok_or_else(|| CodecError::Unknown(kind.to_owned()))?;
        Ok(decode(json)?)
    }
}

/// Lets a plugin register its inputs.
pub trait InputApp {
    /// Makes the world take, record and replay `T`.
    ///
    /// # Panics
    /// If another input has the same [`Input::KIND`].
    fn add_input<T: Input>(&mut self) -> &mut Self;
}

impl InputApp for App {
    fn add_input<T: Input>(&mut self) -> &mut Self {
        let decode: Decode = |json| Ok(Box::new(serde_json::from_str::<T>(json)?));
        let earlier = self.world_mut().resource_mut::<InputKinds>().0.insert(T::KIND, decode);
        assert!(earlier.is_none(), "two inputs are called {}", T::KIND);
        self
    }
}
