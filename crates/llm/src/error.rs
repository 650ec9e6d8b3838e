//! What can go wrong, and what to do about it.

use std::time::Duration;

/// Why there is no reply. No variant holds the key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The endpoint's settings cannot be used.
    #[error("the model endpoint cannot be used: {0}")]
    Endpoint(String),
    /// The server wants a key, and none was given.
    #[error("the model endpoint needs an API key: give one, for instance in {variable}")]
    MissingKey {
        /// The environment variable that usually holds it.
        variable: &'static str,
    },
    /// No connection could be made.
    #[error("cannot reach {url} ({why}): check the base URL, and that the server is running")]
    Unreachable {
        /// Where the request was to go.
        url: String,
        /// The cause.
        why: String,
    },
    /// The connection broke or fell silent before the reply was whole.
    #[error("the model's reply broke off ({0}): try again")]
    Interrupted(String),
    /// The key was refused.
    #[error("the model endpoint refused the key ({0}): check the key and its permissions")]
    Auth(String),
    /// The account has no credit left.
    #[error("the model account is out of quota ({0}): check its plan and billing")]
    Quota(String),
    /// Too many requests or tokens.
    #[error("the model endpoint is limiting the rate ({0}): try again later")]
    RateLimited(String),
    /// The server is busy or failed.
    #[error("the model endpoint is overloaded or failing ({0}): try again later")]
    Overloaded(String),
    /// The server asked for a longer wait than [`Retries::longest_wait`](crate::Retries).
    #[error("the model endpoint asks for a wait of {:.0} s ({why}): try again then", wait.as_secs_f64().ceil())]
    WaitTooLong {
        /// The wait that it asked for.
        wait: Duration,
        /// What it said.
        why: String,
    },
    /// The server refused the request, and would do so again.
    #[error("the model endpoint refused the request ({message}): {}", advice(*status))]
    BadRequest {
        /// The HTTP status.
        status: u16,
        /// What it said.
        message: String,
    },
    /// The answer does not follow the protocol.
    #[error("the model endpoint's answer cannot be read ({0}): check the protocol and base URL")]
    Protocol(String),
    /// The reply passed [`MAX_REPLY_BYTES`](crate::MAX_REPLY_BYTES) or another limit on size.
    #[error("the model's reply has {0}: lower max_tokens")]
    TooLarge(String),
    /// [`Cancel::cancel`](crate::Cancel::cancel) was called.
    #[error("the request was cancelled")]
    Cancelled,
}

fn advice(status: u16) -> &'static str {
    match status {
        300..400 => "redirects are not followed, so give the final address as the base URL",
        404 | 405 => "check the model's name, the protocol and the base URL",
        413 => "shorten the conversation",
        _ => "change the request or the model's settings",
    }
}

const MAX_DETAIL_CHARS: usize = 600;

impl Error {
    /// Makes a server's words fit to show: no key, no control characters, and not too many.
    pub(crate) fn scrubbed(mut self, key: Option<&str>) -> Self {
        if let Some(detail) = self.detail() {
            // The key goes first, or the cut could leave a part of it.
            let hidden = key.map_or_else(|| detail.clone(), |key| detail.replace(key, "[key]"));
            let shown = hidden.chars().take(MAX_DETAIL_CHARS);
            *detail = shown.map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
        }
        self
    }

    /// The cause, without the advice.
    pub(crate) fn detail(&mut self) -> Option<&mut String> {
        match self {
            Self::Endpoint(text)
            | Self::Unreachable { why: text, .. }
            | Self::Interrupted(text)
            | Self::Auth(text)
            | Self::Quota(text)
            | Self::RateLimited(text)
            | Self::Overloaded(text)
            | Self::WaitTooLong { why: text, .. }
            | Self::BadRequest { message: text, .. }
            | Self::Protocol(text)
            | Self::TooLarge(text) => Some(text),
            Self::MissingKey { .. } | Self::Cancelled => None,
        }
    }
}
