//! Delegates: agents that stand for a model, and the registry that picks among them.

mod model;
mod select;

use bevy_app::App;
use bevy_ecs::prelude::*;
use cortexel_cognition::TaskKind;
use cortexel_core::{
    Agent, Context, Id, Input, InputApp, InputError, PersistApp, Section, SettingError, SettingsApp,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{
    model::{ModelProtocol, ModelSettings, Prices},
    select::{Need, registry, select},
};

/// How soon a delegate answers, fastest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum LatencyClass {
    /// At once.
    Realtime,
    /// At the pace of conversation.
    Interactive,
    /// When it is done.
    Batch,
}

crate::display_as_stored!(LatencyClass, ModelProtocol);

/// A model, and the work that it suits.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Delegate {
    /// Its name as an agent.
    pub name: String,
    /// Its model.
    pub model: ModelSettings,
    /// The kinds of work that it takes.
    pub tasks: Vec<TaskKind>,
    /// Whether it writes code.
    pub codes: bool,
    /// How soon it answers.
    pub latency: LatencyClass,
    /// How many tokens of material one token of its window stands for.
    pub compression: f64,
}

impl Default for Delegate {
    fn default() -> Self {
        Self::new(Self::OF_THE_SETTINGS, ModelSettings::default())
    }
}

impl Delegate {
    /// The name of the delegate that the `model.*` settings describe.
    pub const OF_THE_SETTINGS: &str = "default";

    /// An interactive one that takes any work.
    pub fn new(name: impl Into<String>, model: ModelSettings) -> Self {
        let (name, tasks) = (name.into(), TaskKind::ALL.to_vec());
        Self {
            name,
            model,
            tasks,
            codes: true,
            latency: LatencyClass::Interactive,
            compression: 1.0,
        }
    }

    /// Its window times its compression.
    pub fn effective_context(&self) -> u64 {
        (f64::from(self.model.context_tokens) * self.compression) as u64
    }

    /// Refuses values out of range, and any that looks like a key.
    pub fn validate(&self) -> Result<(), SettingError> {
        let name = &self.name;
        let is_name = name.starts_with(char::is_alphanumeric)
            && name.chars().count() <= 64
            && name.chars().all(|it| it.is_alphanumeric() || " ._-".contains(it))
            && !model::holds_a_key(name);
        let reason =
            "it must be a letter or digit, then up to 63 of those, spaces, '.', '_' or '-'";
        SettingError::unless(is_name, "a delegate's name", reason)?;
        let is_factor = self.compression > 0.0 && self.compression <= 1000.0;
        SettingError::unless(is_factor, "compression", "it must be above 0, and at most 1000")?;
        self.model.validate()
    }
}

/// A delegate's place among those registered, which breaks ties.
#[derive(Component, Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Enrolled {
    /// Lower is earlier.
    pub order: u32,
}

/// Makes an agent a delegate, or with none, an ordinary agent again. One that is replaced keeps
/// its place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetDelegate {
    /// The agent.
    pub agent: Id,
    /// What it stands for.
    pub delegate: Option<Delegate>,
}

impl Input for SetDelegate {
    const KIND: &'static str = "agent.set_delegate/1";

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.delegate.as_ref().map_or(Ok(()), Delegate::validate)?;
        self.agent.require::<Agent>(world, "agent")
    }

    fn apply(&self, world: &mut World, _: &Context) {
        let Some(agent) = self.agent.entity(world) else { return };
        let Some(delegate) = self.delegate.clone() else {
            world.entity_mut(agent).remove::<(Delegate, Enrolled)>();
            return;
        };
        let last = world.query::<&Enrolled>().iter(world).map(|it| it.order).max();
        let order = last.map_or(0, |it| it.saturating_add(1));
        world.entity_mut(agent).insert(delegate).insert_if_new(Enrolled { order });
    }
}

pub(crate) fn register(app: &mut App) {
    app.add_settings::<ModelSettings>()
        .add_input::<SetDelegate>()
        .persist::<Delegate>("agent.delegate", 1)
        .persist::<Enrolled>("agent.enrolled", 1);
}
