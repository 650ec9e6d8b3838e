//! Verification: claims wait for a verdict, verdicts move trust, and what was verified becomes a
//! reflex. Nothing here compares words, so only a verdict can verify a claim.
//!
//! [`summary`] is for an inspector, and [`coach_lines`] for a model.

mod claim;
mod judge;
mod read;
mod reflex;
mod safeguard;
mod settings;
mod trust;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use cortexel_agent::Agenda;
use cortexel_core::{BuiltIn, Id, InputApp, PersistApp, SettingsApp, Tick};

pub use claim::{
    Answers, Claim, ClaimState, ClaimText, Hold, MakeClaim, Revise, Reword, Unresolved,
};
pub use judge::{Finding, Judge, Judged, NoteFailure, Outcome};
pub use read::{
    ClaimView, REFUTED, SafeguardView, Section, Summary, UNVERIFIED, claim_sections, claims,
    coach_lines, is_same_intent, open_claims, reflex_for, safeguard_section, safeguards, summary,
    trust_line,
};
pub use reflex::{Motion, MotionArguments, Reflex, RetireReflex, Serve};
pub use safeguard::{
    AddSafeguard, LiftSafeguard, Safeguard, SafeguardEffect, SafeguardKind, SafeguardText,
};
pub use settings::{MOST_CYCLES, VerificationSettings};
pub use trust::{ResetTrust, Trust, TrustTier, TrustView};

/// Why an input about a claim was refused.
#[derive(Debug, thiserror::Error, PartialEq)]
pub enum VerificationError {
    /// It has had its verdict, or the verdict is on an earlier answer.
    #[error("the claim {0} is not waiting for a verdict")]
    NotPending(Id),
    /// Only a fixable claim takes another answer.
    #[error("the claim {0} is not waiting for a revision")]
    NotFixable(Id),
    /// The person is at RED.
    #[error("verification is halted while the person is at RED")]
    Halted,
    /// The store takes no verdict from a model.
    #[error("verification.models_may_judge is false, so only the person or a verifier can judge")]
    LeftToTheVerifier,
    /// A field is out of range.
    #[error("{0}")]
    Field(&'static str),
}

impl From<VerificationError> for cortexel_core::InputError {
    fn from(error: VerificationError) -> Self {
        Self::plugin(error)
    }
}

/// Adds verification.
pub struct VerificationPlugin;

impl Plugin for VerificationPlugin {
    fn build(&self, app: &mut App) {
        app.add_settings::<VerificationSettings>()
            .add_input::<MakeClaim>()
            .add_input::<Revise>()
            .add_input::<Reword>()
            .add_input::<Judge>()
            .add_input::<NoteFailure>()
            .add_input::<Serve>()
            .add_input::<RetireReflex>()
            .add_input::<AddSafeguard>()
            .add_input::<LiftSafeguard>()
            .add_input::<ResetTrust>()
            .init_resource::<judge::Resolved>()
            .persist::<Claim>("claim", 1)
            .persist::<Answers>("claim.answer", 1)
            .persist::<Unresolved>("claim.unresolved", 1)
            .persist::<Reflex>("claim.reflex", 1)
            .persist::<Motion>("claim.motion", 1)
            .persist::<Safeguard>("safeguard", 1)
            .persist::<Trust>("trust", 1)
            .persist_content::<ClaimText>("claim.text", 1)
            .persist_content::<Finding>("claim.finding", 1)
            .persist_content::<MotionArguments>("claim.call", 1)
            .persist_content::<SafeguardText>("safeguard.text", 1);

        let learn = (trust::score, reflex::learn, judge::clear).chain().run_if(judge::any);
        let erase = claim::erase_unanswered.run_if(claim::any_erased);
        let watch = reflex::retire_failed.run_if(resource_changed::<Agenda>);
        // No other plugin reads or writes what these write.
        app.add_systems(Tick, (learn, watch, erase).chain().in_set(BuiltIn::Verify));
    }
}
