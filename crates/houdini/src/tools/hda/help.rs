//! An asset's help page, in Houdini's wiki markup.

use serde_json::Value;

use super::{items, text};
use crate::{
    Outcome,
    failure::{invalid, missing},
};

/// `words` on one line, with each character that could be markup as a character reference.
fn line(words: &str) -> String {
    let escaped = |word: &str| {
        let plain =
            |it: char| !(it.is_ascii_punctuation() || it.is_control()) || ".,;'?".contains(it);
        let written =
            |it: char| if plain(it) { String::from(it) } else { format!("&#{};", it as u32) };
        word.chars().map(written).collect::<String>()
    };
    Vec::from_iter(words.split_whitespace().map(escaped)).join(" ")
}

/// The page for `asset`, from its `summary`, `description`, `tips`, `inputs`, `parameters_help`
/// and `author`.
pub(super) fn page(asset: &Value, given: &Value) -> Outcome<String> {
    let said = |field: &str| Some(line(text(&given[field]))).filter(|it| !it.is_empty());
    let mut blocks = Vec::from_iter(said("summary").map(|it| format!("\"\"\"{it}\"\"\"")));
    let lines = Vec::from_iter(text(&given["description"]).lines().map(line));
    blocks.extend(lines.split(String::is_empty).filter(|it| !it.is_empty()).map(|it| it.join(" ")));
    blocks.extend(items(&given["tips"]).iter().map(|it| format!("TIP:\n    {}", line(text(it)))));
    blocks.extend(said("author").map(|it| format!("By {it}")));

    for (at, label) in items(&given["inputs"]).iter().enumerate() {
        blocks.extend((at == 0).then(|| "@inputs".to_owned()));
        blocks.push(format!("{}:\n    Input {}.", line(text(label)), at + 1));
    }
    for (at, (name, help)) in given["parameters_help"].as_object().into_iter().flatten().enumerate()
    {
        let Some(label) = asset["parms"][name].as_str() else {
            let known = asset["parms"].as_object().into_iter().flat_map(|it| it.keys());
            let place = text(&asset["operator_type"]);
            return Err(missing("parameter", name, place, known.map(String::as_str)));
        };
        blocks.extend((at == 0).then(|| "@parameters".to_owned()));
        blocks.push(format!("{}:\n    #id: {name}\n\n    {}", line(label), line(text(help))));
    }
    if blocks.is_empty() {
        return Err(invalid("the page would be empty; give a summary or a description"));
    }
    Ok(format!("= {} =\n\n#type: node\n\n{}\n", line(text(&asset["label"])), blocks.join("\n\n")))
}
