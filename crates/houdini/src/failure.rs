//! The host's errors, put so that a model can act on them.

use cortexel::acting::{ToolFailure, nearest_names};
use serde_json::Value;

/// An argument that makes no sense.
pub(crate) fn invalid(message: impl Into<String>) -> ToolFailure {
    ToolFailure::new("InvalidArguments", message)
}

/// A failure with the middle of a long message left out, since it may quote a huge argument.
pub(crate) fn shortened(mut failure: ToolFailure) -> ToolFailure {
    const KEPT_BYTES: usize = 4000;
    let message = &mut failure.message;
    if message.len() > 2 * KEPT_BYTES {
        let cut =
            [KEPT_BYTES, message.len() - KEPT_BYTES].map(|at| message.floor_char_boundary(at));
        message.replace_range(cut[0]..cut[1], " … ");
    }
    failure
}

/// Says that there is no `kind` called `name` in `place`, with the real names most like it.
pub(crate) fn missing<'a>(
    kind: &str,
    name: &str,
    place: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> ToolFailure {
    let place = if place.is_empty() { String::new() } else { format!(" in {place}") };
    let advice = match nearest_names(name, known).join(", ") {
        names if names.is_empty() => "there is none there".to_owned(),
        names => format!("the nearest are {names}"),
    };
    ToolFailure::new("NotFound", format!("there is no {kind} {name:?}{place}; {advice}"))
}

/// The failure that the host reported as `error`.
pub(crate) fn reported(error: &Value) -> ToolFailure {
    let text = |field: &str| error[field].as_str().unwrap_or_default();
    match error["known"].as_array() {
        Some(known) => missing(
            text("kind"),
            text("name"),
            text("place"),
            known.iter().filter_map(Value::as_str),
        ),
        None => ToolFailure {
            traceback: text("traceback").to_owned(),
            ..ToolFailure::new(text("type"), text("message"))
        },
    }
}
