//! Checks the names and paths that a caller gives. Houdini reads many a parameter as a pattern, so
//! a path with a space, a star or a variable in it would reach other prims than the one named.

use serde_json::Value;

use crate::{Outcome, failure::invalid};

fn is_identifier(text: &str) -> bool {
    text.starts_with(|it: char| !it.is_numeric())
        && text.chars().all(|it| it.is_alphanumeric() || it == '_')
}

/// The name of a prim, a collection or a variant set. `what` is the argument.
pub(crate) fn identifier<'a>(value: &'a Value, what: &str) -> Outcome<&'a str> {
    value.as_str().filter(|it| is_identifier(it)).ok_or_else(|| {
        invalid(format!("{what} must be letters, digits and _, with no digit first, not {value}"))
    })
}

/// The path of one prim.
pub(super) fn prim_path(value: &Value) -> Outcome<&str> {
    let is_path =
        |it: &&str| it.strip_prefix('/').is_some_and(|it| it.split('/').all(is_identifier));
    value.as_str().filter(is_path).ok_or_else(|| {
        invalid(format!("{value} is not a prim's path, which is like /world/rock_1"))
    })
}

/// The paths in a list, which may be left out.
pub(super) fn prim_paths(list: &Value) -> Outcome<Vec<&str>> {
    list.as_array().into_iter().flatten().map(prim_path).collect()
}

/// A Houdini prim pattern that runs no code.
pub(crate) fn prim_pattern(pattern: &str) -> Outcome<&str> {
    if pattern.trim().is_empty() {
        return Err(invalid("a prim pattern cannot be empty; give a path, or one like /geo/*"));
    }
    if pattern.contains(['{', '`']) {
        let why = "Houdini would run what a pattern has in braces or backticks; use paths and *";
        return Err(cortexel::acting::ToolFailure::new("CodeRefused", why));
    }
    Ok(pattern)
}

/// A text, or those in a list.
pub(crate) fn texts(value: &Value) -> Vec<&str> {
    let listed = value.as_array().into_iter().flatten().filter_map(Value::as_str);
    listed.chain(value.as_str()).collect()
}

/// Refuses any of `names` that is given, since it would have no effect `when`.
pub(crate) fn refuse_given(arguments: &Value, names: &[&str], when: &str) -> Outcome<()> {
    match names.iter().find(|&&it| !arguments[it].is_null()) {
        Some(name) => Err(invalid(format!("{name} has no effect {when}; leave it out"))),
        None => Ok(()),
    }
}

/// A prim's name for a file.
pub(super) fn named_after(file: &str) -> String {
    let name = file.rsplit(['/', '\\']).next().and_then(|it| it.split('.').next()).unwrap_or(file);
    let name = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    if is_identifier(&name) { name } else { format!("_{name}") }
}
