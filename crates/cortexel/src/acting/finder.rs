//! Lets a model reach many tools through two, so that its prompt stays short and cached.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Gate, Tool, ToolContext, ToolFailure};

pub(super) const FIND: &str = "find_tools";
pub(super) const USE: &str = "use_tool";
const MOST_FOUND: usize = 6;
/// A word's start stands for its other forms, as "rend" does for "rendering".
const STEM_CHARS: usize = 5;

pub(super) fn find_tools() -> Tool {
    let about =
        "Search for more tools by what they do, and get their schemas. Call one with use_tool.";
    let query = json!({"type": "string", "description": "A few words, or a tool's name"});
    let schema = json!({"type": "object", "properties": {"query": query}, "required": ["query"]});
    let tool = Tool::new(FIND, about, Gate::None, find).with_schema(schema);
    let has_a_query =
        |it: &Value| it["query"].as_str().map(drop).ok_or("query must be text".into());
    Tool { is_built_in: true, ..tool.with_verifier(has_a_query) }
}

/// Only its schema is used: a call to it is [unwrapped](unwrapped) before the gate.
pub(super) fn use_tool(unlisted: &[Arc<Tool>]) -> Tool {
    let about = format!("Call one of {} more tools, as find_tools describes it.", unlisted.len());
    let fields = json!({"name": {"type": "string"}, "arguments": {"type": "object"}});
    let gate = unlisted.iter().map(|it| it.gate).max().unwrap_or(Gate::Critical);
    Tool::new(USE, about, gate, |_, _| Err(ToolFailure::new("ToolNotRegistered", "name a tool")))
        .with_schema(json!({"type": "object", "properties": fields, "required": ["name"]}))
}

/// The tool and arguments that a call really means.
pub(super) fn unwrapped(name: &str, mut arguments: Value) -> (String, Value) {
    match arguments["name"].as_str().filter(|_| name == USE).map(str::to_owned) {
        Some(inner) => (inner, arguments.get_mut("arguments").map_or(json!({}), Value::take)),
        None => (name.to_owned(), arguments),
    }
}

fn stems(text: &str) -> Vec<String> {
    let words = text.split(|it: char| !it.is_alphanumeric()).filter(|it| it.len() > 1);
    let stem =
        |word: &str| word.to_lowercase().trim_end_matches('s').chars().take(STEM_CHARS).collect();
    words.map(stem).collect()
}

fn find(context: &ToolContext, arguments: &Value) -> Result<Value, ToolFailure> {
    let query = arguments["query"].as_str().unwrap_or_default().trim();
    let mut tools = context.runtime()?.tools();
    tools.retain(|tool| tool.name != FIND && context.requester().may_use(tool));
    let names = |it: &Tool| [stems(&it.name), stems(&it.keywords)].concat();
    let words = Vec::from_iter(tools.iter().map(|it| (names(it), stems(&it.description))));
    let mut scores =
        Vec::from_iter(tools.iter().map(|it| if it.name == query { 1e3 } else { 0.0 }));
    for asked in stems(query).iter().take(32) {
        let weight = |(name, about): &(Vec<String>, Vec<String>)| {
            2.0 * f64::from(name.contains(asked)) + f64::from(about.contains(asked))
        };
        // A word that few tools have tells the most.
        let holders = words.iter().filter(|it| weight(it) > 0.0).count().max(1);
        let rarity = (1.0 + tools.len() as f64 / holders as f64).ln();
        scores.iter_mut().zip(&words).for_each(|(score, it)| *score += rarity * weight(it));
    }
    let mut ranked = Vec::from_iter(scores.into_iter().zip(&tools).filter(|it| it.0 > 0.0));
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let described = ranked.iter().take(MOST_FOUND).map(|(_, tool)| {
        let mut found =
            json!({"name": tool.name, "description": tool.description, "gate": tool.risk().level()});
        if tool.listed {
            found["note"] = json!("You have this tool already; call it directly.");
        } else {
            found["input_schema"] = json!(tool.input_schema);
        }
        found
    });
    let others = tools.iter().filter(|it| ranked.is_empty() && !it.listed);
    let others = Vec::from_iter(others.map(|it| &it.name));
    Ok(json!({"tools": Vec::from_iter(described), "other_names": others}))
}
