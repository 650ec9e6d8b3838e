//! Where a model is, and how patiently to ask it.

use std::{fmt, net::IpAddr, time::Duration};

use serde::{Deserialize, Serialize};
use ureq::http::Uri;

use crate::Error;

/// The API that a server speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// Anthropic's Messages API.
    Anthropic,
    /// OpenAI's chat completions, which Ollama, llama.cpp, vLLM and LM Studio also serve.
    OpenAi,
}

impl Protocol {
    /// The base URL of the protocol's own service.
    pub fn default_base_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::OpenAi => "https://api.openai.com/v1",
        }
    }

    /// The environment variable that usually holds that service's key. This crate does not read it.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::OpenAi => "OPENAI_API_KEY",
        }
    }
}

/// An API key. It cannot be printed or serialised.
#[derive(Clone, PartialEq, Eq)]
pub struct Key(String);

impl Key {
    /// Trims white space. A blank key counts as none.
    pub fn new(key: impl AsRef<str>) -> Self {
        Self(key.as_ref().trim().to_owned())
    }

    pub(crate) fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Key(hidden)")
    }
}

/// How long to wait for a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeouts {
    /// For a connection; 10 s by default.
    pub connect: Duration,
    /// For the next byte; 5 minutes by default, since a local model may have to load first.
    pub idle: Duration,
    /// For the whole of one attempt; an hour by default.
    pub reply: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            connect: Duration::from_secs(10),
            idle: Duration::from_secs(300),
            reply: Duration::from_secs(3600),
        }
    }
}

/// How often to try again after a failure that may pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retries {
    /// Attempts after the first; 3 by default.
    pub count: u32,
    /// The first wait, which doubles each time; 0.5 s by default.
    pub first_wait: Duration,
    /// The longest wait; 60 s by default. A server that asks for more gets no retry.
    pub longest_wait: Duration,
}

impl Default for Retries {
    fn default() -> Self {
        Self {
            count: 3,
            first_wait: Duration::from_millis(500),
            longest_wait: Duration::from_secs(60),
        }
    }
}

/// A model on a server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// What the server speaks.
    pub protocol: Protocol,
    /// Its address, with or without `/v1` or a final slash.
    pub base_url: String,
    /// The model's name there.
    pub model: String,
    /// Local servers need none.
    pub key: Option<Key>,
    /// How long to wait.
    pub timeouts: Timeouts,
    /// How often to try again.
    pub retries: Retries,
}

impl Endpoint {
    /// One with no key, and the default timeouts and retries.
    pub fn new(protocol: Protocol, base_url: impl Into<String>, model: impl Into<String>) -> Self {
        Self {
            protocol,
            base_url: base_url.into(),
            model: model.into(),
            key: None,
            timeouts: Timeouts::default(),
            retries: Retries::default(),
        }
    }

    pub(crate) fn secret(&self) -> Option<&str> {
        self.key.as_ref().map(Key::expose).filter(|key| !key.is_empty())
    }

    pub(crate) fn missing_key(&self) -> Error {
        Error::MissingKey { variable: self.protocol.key_variable() }
    }

    /// Checks the settings, and gives the address to post to. A refused URL is never quoted,
    /// since it may hold a secret.
    pub(crate) fn url(&self) -> Result<Uri, Error> {
        let refuse = |why: &str| Error::Endpoint(why.to_owned());
        let malformed = || refuse("give a base URL such as http://localhost:11434/v1");
        let text = self.base_url.trim();
        if text.contains(['?', '#']) {
            return Err(refuse("remove the query or fragment from the base URL"));
        }
        let base: Uri = text.parse().map_err(|_| malformed())?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (base.scheme_str(), base.authority())
        else {
            return Err(malformed());
        };
        if authority.as_str().contains('@') {
            return Err(refuse(
                "remove the user name and password from the base URL, and give a key",
            ));
        }
        let has_port = authority.as_str() != authority.host();
        if authority.host().is_empty() || (has_port && authority.port_u16().is_none()) {
            return Err(malformed());
        }
        if self.model.trim().is_empty() {
            return Err(refuse("give the model's name"));
        }
        match self.secret() {
            Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Err(refuse(
                    "the key has a space or a character outside ASCII; copy it again",
                ));
            }
            Some(_) if scheme == "http" && !is_loopback(&base) => {
                return Err(refuse(
                    "a key goes over plain http only to this machine; use https, or no key",
                ));
            }
            None if self.is_own_service(&base) => return Err(self.missing_key()),
            _ => {}
        }
        let path = route(self.protocol, base.path());
        format!("{scheme}://{authority}{path}").parse().map_err(|_| malformed())
    }

    /// Whether `url` is at Anthropic or OpenAI themselves, as opposed to a compatible server.
    pub(crate) fn is_own_service(&self, url: &Uri) -> bool {
        let own = Uri::from_static(self.protocol.default_base_url());
        own.host().zip(url.host()).is_some_and(|(own, host)| own.eq_ignore_ascii_case(host))
    }
}

fn route(protocol: Protocol, base: &str) -> String {
    let leaf = match protocol {
        Protocol::Anthropic => "/messages",
        Protocol::OpenAi => "/chat/completions",
    };
    let base = base.trim_end_matches('/');
    if base.ends_with(leaf) {
        return base.to_owned();
    }
    // As with the official clients: OpenAI's base includes the version, and Anthropic's does not.
    let versioned = match protocol {
        Protocol::Anthropic => base.ends_with("/v1"),
        Protocol::OpenAi => !base.is_empty(),
    };
    format!("{base}{}{leaf}", if versioned { "" } else { "/v1" })
}

pub(crate) fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
}
