//! Where a model's requests go, and with which key.

use std::{fmt, net::IpAddr};

use cortexel_agent::{ModelProtocol, ModelSettings};
use cortexel_llm::{Key, Protocol};

use crate::{Error, Result};

const NO_KEY: &str = "none";

/// What the person has to have named before anything is sent.
pub(super) struct Destination {
    pub protocol: Protocol,
    pub address: String,
    pub variable: Option<String>,
    /// Most local servers of OpenAI's protocol take no key.
    is_key_optional: bool,
}

impl Destination {
    pub fn of(model: &ModelSettings) -> Self {
        let protocol = match model.protocol {
            ModelProtocol::Anthropic => Protocol::Anthropic,
            ModelProtocol::OpenAi => Protocol::OpenAi,
        };
        let given = Some(model.base_url.trim_end_matches('/')).filter(|it| !it.is_empty());
        let address = given.unwrap_or(protocol.default_base_url()).to_owned();
        let mut to = Self { protocol, address, variable: None, is_key_optional: false };
        match model.key_variable.as_str() {
            "" if to.is_the_provider() || to.is_this_machine() => {
                to.variable = Some(protocol.key_variable().to_owned());
                to.is_key_optional = protocol == Protocol::OpenAi && to.is_this_machine();
            }
            _ if !Self::names_a_variable(model) => {}
            named => to.variable = Some(named.to_owned()),
        }
        to
    }

    /// Whether `model` names a variable, as opposed to leaving it to the rule or wanting no key.
    pub fn names_a_variable(model: &ModelSettings) -> bool {
        !model.key_variable.is_empty() && !model.key_variable.eq_ignore_ascii_case(NO_KEY)
    }

    pub fn is_the_provider(&self) -> bool {
        let own = self.protocol.default_base_url().trim_end_matches("/v1");
        self.address.strip_prefix(own).is_some_and(|path| matches!(path, "" | "/v1"))
    }

    /// The provider's own address with its usual variable, which needs no confirming.
    pub fn is_usual(&self) -> bool {
        self.is_the_provider() && self.variable.as_deref() == Some(self.protocol.key_variable())
    }

    fn is_this_machine(&self) -> bool {
        let authority = self.address.split('/').nth(2).unwrap_or_default();
        let host = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        let host = host.map_or(authority, |(host, _)| host).trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost")
            || host.parse::<IpAddr>().is_ok_and(|it| it.to_canonical().is_loopback())
    }

    /// Reads the environment, so the destination must be a confirmed one.
    pub fn key(&self) -> Result<Option<Key>> {
        let Some(variable) = &self.variable else { return Ok(None) };
        let key = std::env::var(variable).ok().filter(|it| !it.trim().is_empty());
        if key.is_none() && !self.is_key_optional {
            let other = match self.is_the_provider() {
                true => "",
                false => ", or set the key variable to none if it takes no key",
            };
            let address = &self.address;
            return Err(Error::Invalid(format!("no API key for {address}: set {variable}{other}")));
        }
        Ok(key.map(Key::new))
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.variable {
            Some(variable) => write!(formatter, "{} with the key in {variable}", self.address),
            None => write!(formatter, "{} with no key", self.address),
        }
    }
}
