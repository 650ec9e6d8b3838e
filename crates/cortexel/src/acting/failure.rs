//! How a call goes wrong.

use std::{iter::successors, sync::Arc};

use cortexel_agent::Ending;
use serde_json::{Value, json};

use crate::Error;

/// The most of a message or a traceback that goes back to a model.
const MOST_BYTES: usize = 4000;

/// The error that a tool gives.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ToolFailure {
    /// Its class, such as `ValueError`.
    pub error_type: String,
    /// What went wrong, for a model to act on.
    pub message: String,
    /// Where it went wrong, or empty.
    pub traceback: String,
    /// The runtime's own error, if it was one.
    pub cause: Option<Arc<Error>>,
}

impl ToolFailure {
    /// An error of this class.
    pub fn new(error_type: impl Into<String>, message: impl Into<String>) -> Self {
        let (error_type, message) = (error_type.into(), message.into());
        Self { error_type, message, traceback: String::new(), cause: None }
    }

    /// Cut to length, and without credentials. A class is kept as state, so it may be only a name.
    pub(super) fn tidied(self) -> Self {
        let is_a_name = self.error_type.len() <= 64
            && self.error_type.bytes().all(|it| it.is_ascii_alphanumeric() || b"_.".contains(&it));
        let traceback = cortexel_transcript::redact(&self.traceback).0;
        let last_frames = traceback.ceil_char_boundary(traceback.len().saturating_sub(MOST_BYTES));
        Self {
            error_type: if is_a_name { self.error_type } else { "Error".into() },
            message: super::assess::excerpt(&self.message, MOST_BYTES),
            traceback: traceback[last_frames..].to_owned(),
            cause: self.cause,
        }
    }
}

impl From<Error> for ToolFailure {
    fn from(error: Error) -> Self {
        let causes = successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let message = Vec::from_iter(causes.map(ToString::to_string)).join(": ");
        Self { cause: Some(error.into()), ..Self::new("CortexelError", message) }
    }
}

/// Why a call gave no result.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{tool}: {failure}")]
pub struct CallError {
    /// The tool that was asked for.
    pub tool: String,
    /// How the call ended.
    pub ending: Ending,
    /// What went wrong.
    pub failure: ToolFailure,
}

impl CallError {
    /// The structured result that a model gets.
    pub fn to_json(&self) -> Value {
        let ToolFailure { error_type, message, traceback, .. } = &self.failure;
        let mut result = json!({"status": "error", "tool": self.tool, "outcome": self.ending,
            "error_type": error_type, "error": message});
        if !traceback.is_empty() {
            result["traceback"] = traceback.as_str().into();
        }
        result
    }
}
