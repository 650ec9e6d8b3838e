//! The base of a Cortexel world: ids, time, inputs, settings and the schedule, with the agent,
//! session and tool-call entities that every plugin shares.
//!
//! The world is a function of its inputs. An [`Engine`] takes [`Envelope`]s in order and ticks the
//! [`Tick`] schedule; no system reads a clock, a file or the network.

mod agent;
mod engine;
mod erase;
mod hash;
mod id;
mod ingest;
mod input;
mod persist;
mod probe;
mod restore;
mod schedule;
mod session;
mod settings;
mod stored;
mod time;
mod tool_call;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;

pub use agent::{AddAgent, Agent, AgentInfo, SpawnedAgents, SpawnedBy, SubAgentOf, SubAgents};
pub use engine::{Engine, EngineError, Outcome};
pub use erase::{Erased, Erasures, destroy, erase_content};
pub use hash::{StateHash, state_hash};
pub use id::{Id, Ids, ParseIdError};
pub use ingest::{Clock, DueInput, Timers, TimersApp};
pub use input::{
    AnyInput, CodecError, Context, Envelope, Input, InputApp, InputError, InputKinds, Lane,
};
pub use persist::{Class, Description, Descriptions, Part, PersistApp};
pub use probe::Probe;
pub use restore::Restore;
pub use schedule::{BuiltIn, CognitionStep, Phase, SleepStep, Tick};
pub use session::{
    Describe, InSession, Interrupt, ModelCall, OpenSession, RecordInterrupt, RecordModelCall,
    Session, SessionEvents, SessionInfo, SessionOf, Sessions, Tokens, Work,
};
pub use settings::{Configure, Section, SettingError, Settings, SettingsApp, settings};
pub use stored::Stored;
pub use time::{Time, TimeError};
pub use tool_call::{
    ActsFor, AgentCalls, CallOutcome, ChildCallOf, ChildCalls, EndToolCall, StartToolCall,
    ToolCall, ToolEnd, ToolError, ToolTarget,
};

/// Declares the schedule and registers the shared entities. Every other plugin needs it first.
pub struct CorePlugin;

impl Plugin for CorePlugin {
    fn build(&self, app: &mut App) {
        app.add_schedule(schedule::declare())
            .init_resource::<Ids>()
            .init_resource::<Timers>()
            .init_resource::<InputKinds>()
            .init_resource::<Descriptions>()
            .init_resource::<settings::Sections>()
            .init_resource::<ingest::Inbox>()
            .init_resource::<ingest::Current>()
            .persist_resource::<Clock>("clock", 1)
            .init_resource::<Erasures>()
            .persist::<Erased>("erased", 1)
            .add_input::<Configure>()
            .add_input::<Restore>()
            .add_systems(Tick, ingest::ingest.in_set(Phase::Ingest));
        app.world_mut().register_component::<Id>();
        agent::register(app);
        session::register(app);
        tool_call::register(app);
    }
}
