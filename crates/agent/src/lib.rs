//! Agents that act: tool calls, the one gate that they pass, and the record that they leave.
//!
//! A call is an entity that goes from requested, through the gate, to [`AwaitingApproval`],
//! [`Queued`], [`Dispatched`] and [`Ended`]. Nothing here runs a tool. A driver does that when it
//! sees [`Dispatched`] on a call of its own, so a replay runs none.

mod agenda;
mod answer;
mod call;
mod delegate;
mod dispatch;
mod end;
mod gate;
mod health;
mod ledger;
mod provenance;
mod request;
mod risk;
mod settings;
mod turn;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use cortexel_core::{BuiltIn, InputApp, PersistApp, SettingsApp, Tick};

pub use agenda::Agenda;
pub use answer::{Answer, Verdict};
pub use call::{
    Action, AwaitingApproval, Decision, Dispatched, Ended, Ending, Open, Origin, Progress, Queued,
};
pub use delegate::{
    Delegate, Enrolled, LatencyClass, ModelProtocol, ModelSettings, Need, Prices, SetDelegate,
    registry, select,
};
pub use dispatch::{Suspend, Suspended, Workload};
pub use end::EndCall;
pub use gate::{Check, Refusal, Situation, Tolerance, judge};
pub use health::{
    INTEGRITY_VIOLATION, ImportRecommendation, Outcomes, Recommendation, Recommendations,
    Recommended, Urgency, Vitals,
};
pub use ledger::{
    DepositVerdict, Fields, InLedger, LedgerChain, LedgerEntry, LedgerError, LedgerLink,
    RemoveVerdict, object_text,
};
pub use provenance::{Chain, ImportRecord, Provenance, digest};
pub use request::{Grant, RequestCall};
pub use risk::{Consent, Gate, Risk};
pub use settings::GateSettings;
pub use turn::{
    EndTurn, StartTurn, Turn, TurnEnd, TurnOpen, TurnPrompt, TurnReply, TurnSettings, TurnStatus,
};

/// Why an input about a call was refused.
#[derive(Debug, thiserror::Error, PartialEq)]
pub enum AgentError {
    /// The call was answered already, has run out of time, or never needed an answer.
    #[error("the call {0} is not waiting for approval")]
    NotWaiting(cortexel_core::Id),
    /// Standing consent does not reach this call.
    #[error("a critical tool or a batch is approved one call at a time, not for a session")]
    EachTime,
    /// Only a call that was dispatched can have a result.
    #[error("the call {0} was not dispatched")]
    NotDispatched(cortexel_core::Id),
}

/// Adds the inputs, components and systems of this crate. It needs the core and cognition plugins.
pub struct AgentPlugin;

impl Plugin for AgentPlugin {
    fn build(&self, app: &mut App) {
        app.add_settings::<GateSettings>()
            .add_input::<RequestCall>()
            .add_input::<Answer>()
            .add_input::<EndCall>()
            .add_input::<Suspend>()
            .add_input::<ImportRecord>()
            .init_resource::<Agenda>()
            .persist::<Action>("tool_call.action", 1)
            .persist::<Decision>("tool_call.decision", 1)
            .persist::<Open>("tool_call.open", 1)
            .persist::<AwaitingApproval>("tool_call.awaiting", 1)
            .persist::<Queued>("tool_call.queued", 1)
            .persist::<Dispatched>("tool_call.dispatched", 1)
            .persist::<Ended>("tool_call.ended", 1)
            .persist::<Workload>("agent.workload", 1)
            .persist::<Suspended>("agent.suspended", 1)
            .persist::<Provenance>("provenance", 1)
            .persist::<Chain>("provenance_chain", 1);
        turn::register(app);
        delegate::register(app);
        ledger::register(app);
        health::register(app);

        let act = (gate::gate, dispatch::dispatch).chain().in_set(BuiltIn::Gate);
        let publish =
            (provenance::record, health::assess, agenda::close).chain().in_set(BuiltIn::Record);
        app.add_systems(Tick, (act, publish).run_if(Agenda::is_open));
    }
}

/// Gives unit enums the names that they are stored under.
macro_rules! display_as_stored {
    ($($name:ty),+) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                serde::Serialize::serialize(self, formatter)
            }
        }
    )+};
}
pub(crate) use display_as_stored;
