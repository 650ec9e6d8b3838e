//! Claims and their verdicts, safeguards, and the barrier that a model's output passes.
//!
//! ```
//! use cortexel::{Runtime, reflecting::verification::{NewClaim, Outcome}};
//!
//! let runtime = Runtime::in_memory()?;
//! let claimed = runtime.claim(NewClaim::new("How warm is the rim light?", "The rim is 3200 K"))?;
//! runtime.judge(claimed.claim_id.unwrap(), Outcome::Rejected.into())?;
//! assert!(runtime.query("rim", 5)?.is_empty());
//! # Ok::<(), cortexel::Error>(())
//! ```

mod barrier;
mod claims;
mod operation;
mod safeguards;
mod verdict;
mod verifier;

pub use cortexel_reflect::verification::{
    ClaimState, ClaimView, Hold, Judged, Outcome, SafeguardEffect, SafeguardKind, SafeguardView,
    Summary, TrustTier, TrustView, coach_lines, summary,
};

pub use self::{
    barrier::{KeptOutput, MOST_OUTPUT_BYTES, parsed},
    claims::{Claimed, NewClaim},
    safeguards::NewSafeguard,
    verdict::Judgement,
    verifier::Question,
};
pub(crate) use self::{
    barrier::{check_injection_state, check_tags},
    claims::{Claiming, fixable_with},
    operation::resolve_verifications,
    safeguards::objection,
    verifier::Verifying,
};
use crate::{Error, Result};

/// A claim is put to models whole, so it must be short.
const MOST_TEXT_BYTES: usize = 8192;

/// The words of `field` without credentials, unless they are too long.
fn bounded(field: &str, text: &str) -> Result<String> {
    if text.len() > MOST_TEXT_BYTES {
        return Err(Error::Invalid(format!(
            "{field}: it may have at most {MOST_TEXT_BYTES} bytes"
        )));
    }
    Ok(cortexel_transcript::redact(text).0.into_owned())
}

/// Like [`bounded`], for words that must be there.
fn required(field: &str, text: &str) -> Result<String> {
    match text.trim() {
        "" => Err(Error::Invalid(format!("{field}: it must not be blank"))),
        _ => bounded(field, text),
    }
}
