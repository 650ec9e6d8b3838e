//! What a call puts at stake, and the kinds of consent that can cover it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How much consent a tool needs.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    /// None: it only reads.
    None,
    /// None, but the person can see that it happened, and undo it.
    Inform,
    /// The person's own request is enough.
    Review,
    /// The person approves the call, or allows the tool.
    Approve,
    /// The person approves each call.
    Critical,
}

/// What a call puts at stake. It comes from the tool's definition, never from the caller.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Risk {
    /// The level of the tool, or of a batch's riskiest step.
    pub gate: Gate,
    /// How many of its steps cannot be undone.
    pub irreversible_steps: u32,
    /// Whether it only changes memories or stops work, so that neither RED nor its agent's
    /// running call holds it back.
    pub never_held: bool,
    /// Whether it runs other tools.
    pub is_batch: bool,
}

impl Risk {
    /// That of a tool that no one has defined.
    pub const UNKNOWN: Self =
        Self { gate: Gate::Critical, irreversible_steps: 1, never_held: false, is_batch: false };

    /// Whether the call changes anything.
    pub fn mutates(self) -> bool {
        self.gate > Gate::None
    }

    /// The level that applies: what cannot be undone needs approval, whatever its tool says.
    pub fn level(self) -> Gate {
        if self.irreversible_steps > 0 { self.gate.max(Gate::Approve) } else { self.gate }
    }

    /// Whether consent that was given for many calls can cover this one.
    pub fn takes_standing_consent(self) -> bool {
        self.gate < Gate::Critical && !self.is_batch
    }

    /// The risk of a batch that also has `step`.
    #[must_use]
    pub fn with_step(self, step: Self) -> Self {
        Self {
            gate: self.gate.max(step.gate),
            irreversible_steps: self.irreversible_steps.saturating_add(step.irreversible_steps),
            never_held: self.never_held && step.never_held,
            is_batch: true,
        }
    }
}

/// Why a call may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Consent {
    /// Its level needs none.
    NotNeeded,
    /// It serves a request that the person typed.
    Request,
    /// The person approved this call.
    Approval,
    /// The person approved this call, and its tool for the rest of the session.
    ApprovalForSession,
    /// The person allowed its tool earlier, for a session or with a reusable token.
    Allowance,
    /// It came with a single-use token.
    Token,
    /// It is a step of a batch that had consent.
    Batch,
}

crate::display_as_stored!(Gate, Consent);
