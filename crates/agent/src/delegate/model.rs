//! The `model.*` settings, which are also what each delegate knows of its model.

use bevy_ecs::prelude::*;
use cortexel_core::{Section, SettingError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const ADVICE: &str = "keys are never stored, so keep yours in an environment variable";

/// The API that a model's server speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ModelProtocol {
    /// Anthropic's Messages API.
    Anthropic,
    /// OpenAI's chat completions, which local servers also speak.
    OpenAi,
}

/// What a million tokens cost, in a currency of the user's choice. 0 is not given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Prices {
    /// Input that was not cached.
    pub input: f64,
    /// Output.
    pub output: f64,
    /// Input read from the cache.
    pub cache_read: f64,
    /// Input written to the cache.
    pub cache_write: f64,
}

impl Prices {
    /// `None` if no price is given. Cached input with no price of its own costs as other input.
    pub fn given(self) -> Option<Self> {
        let or_input = |price: f64| if price > 0.0 { price } else { self.input };
        let (cache_read, cache_write) = (or_input(self.cache_read), or_input(self.cache_write));
        (self != Self::default()).then_some(Self { cache_read, cache_write, ..self })
    }
}

/// A model, and where it is served.
#[derive(Resource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// What the server speaks.
    pub protocol: ModelProtocol,
    /// The model's name there.
    pub name: String,
    /// The server's address. Empty is the provider's own.
    pub base_url: String,
    /// The environment variable with the key, or `none`. Empty is the provider's usual one, which
    /// goes only to the provider and to this machine.
    pub key_variable: String,
    /// The most tokens in one reply.
    pub max_tokens: u32,
    /// The model's context window.
    pub context_tokens: u32,
    /// What its tokens cost.
    pub price: Prices,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            protocol: ModelProtocol::Anthropic,
            name: "claude-sonnet-5-6".into(),
            base_url: String::new(),
            key_variable: String::new(),
            max_tokens: 8192,
            context_tokens: 200_000,
            price: Prices::default(),
        }
    }
}

impl Section for ModelSettings {
    const NAME: &'static str = "model";

    /// No refusal quotes the value, which may be a key.
    fn validate(&self) -> Result<(), SettingError> {
        let Self { name, base_url, key_variable, price, .. } = self;
        let is_name = (1..=256).contains(&name.trim().len()) && !name.contains(char::is_control);
        let reason = format!("it must be a model's name; {ADVICE}");
        SettingError::unless(is_name && !holds_a_key(name), "model.name", &reason)?;
        let reason = format!(
            "it must be an address such as http://localhost:11434/v1, with no user name, \
             password, query or key; {ADVICE}"
        );
        SettingError::unless(is_base_url(base_url), "model.base_url", &reason)?;
        let reason = format!("it must be a variable's name, such as MY_API_KEY, or none; {ADVICE}");
        SettingError::unless(is_variable(key_variable), "model.key_variable", &reason)?;
        for (count, key) in
            [(self.max_tokens, "model.max_tokens"), (self.context_tokens, "model.context_tokens")]
        {
            SettingError::unless(count > 0, key, "it must be 1 or more")?;
        }
        let prices = [
            (price.input, "model.price.input"),
            (price.output, "model.price.output"),
            (price.cache_read, "model.price.cache_read"),
            (price.cache_write, "model.price.cache_write"),
        ];
        prices.into_iter().try_for_each(|(price, key)| {
            SettingError::unless((0.0..=1e12).contains(&price), key, "it must be from 0 to 1e12")
        })
    }
}

/// Whether a part of `text` starts as the keys of Anthropic and OpenAI do.
pub(super) fn holds_a_key(text: &str) -> bool {
    text.split(['/', ' ', ':']).any(|part| part.starts_with("sk-") && part.len() >= 20)
}

fn is_base_url(text: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || ":/.-_~%[]".contains(it);
    let rest = text.strip_prefix("https://").or(text.strip_prefix("http://"));
    let has_host = rest.is_some_and(|it| !it.is_empty() && !it.starts_with(['/', ':']));
    text.is_empty()
        || (has_host && text.len() <= 2048 && text.chars().all(is_plain) && !holds_a_key(text))
}

/// A key is a long run of letters and digits, and a variable's name is short words in one case.
fn is_variable(text: &str) -> bool {
    let is_word = |it: &str| it.len() < 20 && it.bytes().all(|it| it.is_ascii_alphanumeric());
    text.len() <= 64
        && text.split('_').all(is_word)
        && !text.starts_with(|it: char| it.is_ascii_digit())
        && (text == text.to_ascii_uppercase() || text == text.to_ascii_lowercase())
}
