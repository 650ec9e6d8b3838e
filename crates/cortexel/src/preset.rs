//! Settings as users write them: presets, and `KEY=VALUE`.

use std::path::Path;

use cortexel_core::Settings;
use serde_json::Value;

use crate::{Error, Result, scene::Source};

const BUILT_IN: [(&str, &str); 2] = [
    ("default", include_str!("../../../assets/presets/default.ron")),
    ("moneta", include_str!("../../../assets/presets/moneta.ron")),
];

/// The settings of a built-in preset, or of a `.ron` file found from `folder`.
pub(crate) fn load(name: &str, folder: &Path) -> Result<Settings> {
    let source = match BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        Some((name, text)) => Source::new(name.into(), text),
        None if name.to_lowercase().ends_with(".ron") => Source::read(&folder.join(name))?,
        None => {
            let known = BUILT_IN.map(|(name, _)| name).join(", ");
            let message = format!("unknown preset {name:?}; use {known} or a .ron file");
            return Err(Error::Invalid(message));
        }
    };
    Ok(source.settings(source.text())?.into_iter().map(|(key, value, _)| (key, value)).collect())
}

/// Reads a setting's value as typed: a number, `true` or `false`, a word in any letter case, or
/// else text.
pub(crate) fn parse_value(text: &str) -> Value {
    let text = text.trim();
    if let Ok(flag) = text.to_lowercase().parse::<bool>() {
        return flag.into();
    }
    if text.starts_with(char::is_alphabetic)
        && text.chars().all(|it| it.is_alphabetic() || it == '_')
    {
        return text.to_lowercase().into();
    }
    ron::from_str(text).ok().filter(|value: &Value| !value.is_null()).unwrap_or_else(|| text.into())
}

/// Reads `KEY=VALUE`.
pub fn parse_setting(text: &str) -> Result<(String, Value)> {
    let (key, value) = text.split_once('=').ok_or_else(|| {
        Error::Invalid(format!("expected KEY=VALUE, such as memory.on_prune=delete, not {text:?}"))
    })?;
    // These are someone else's names, in which letter case counts.
    let is_a_name = ["model.name", "model.key_variable"].contains(&key.trim());
    let name = || value.trim().trim_matches('"').into();
    Ok((key.trim().to_owned(), if is_a_name { name() } else { parse_value(value) }))
}
