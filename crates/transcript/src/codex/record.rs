//! Parses one line of a Codex rollout, without knowing any other.

use serde::Deserialize;

use super::output;
use crate::{
    KEEP_LIMIT, Key, Outcome, PROMPT_LIMIT, TARGET_LIMIT, Tokens, ToolEnd, ToolStart,
    draft::{is_unique, key, native},
    json::{self, Flaw, Json},
    text::{Cleaner, PATH_LIMIT, between, one_line},
    thin::{GAP, thin},
    tool,
    worth::Reply,
};

/// The values of `type` on a line that has a payload.
pub(crate) const WRAPPERS: [&str; 5] =
    ["session_meta", "turn_context", "response_item", "event_msg", "compacted"];

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    r#type: Json<'a>,
    timestamp: Json<'a>,
    payload: Option<Payload<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Payload<'a> {
    r#type: Json<'a>,
    id: Json<'a>,
    cwd: Json<'a>,
    model: Json<'a>,
    source: Json<'a>,
    forked_from_id: Json<'a>,
    thread_name: Json<'a>,
    role: Json<'a>,
    kind: Json<'a>,
    phase: Json<'a>,
    reason: Json<'a>,
    message: Json<'a>,
    content: Json<'a>,
    call_id: Json<'a>,
    name: Json<'a>,
    arguments: Json<'a>,
    input: Json<'a>,
    action: Json<'a>,
    output: Json<'a>,
    info: Option<Info<'a>>,
    item: Option<Item<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Info<'a> {
    total_token_usage: Option<Usage<'a>>,
    last_token_usage: Option<Usage<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Usage<'a> {
    input_tokens: Json<'a>,
    cached_input_tokens: Json<'a>,
    output_tokens: Json<'a>,
}

/// The item of an `item_completed` event, which replaces the older events from 2026 on.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Item<'a> {
    r#type: Json<'a>,
    id: Json<'a>,
    content: Json<'a>,
    phase: Json<'a>,
    status: Json<'a>,
    command: Json<'a>,
    exit_code: Json<'a>,
    aggregated_output: Json<'a>,
    stderr: Json<'a>,
    changes: Json<'a>,
}

pub(crate) struct Record {
    pub(super) time: Option<f64>,
    pub(super) redactions: u64,
    pub(super) entry: Entry,
}

pub(super) enum Entry {
    Meta(Meta),
    Context {
        folder: String,
        model: String,
    },
    Title(String),
    /// `item` tells the two events apart that can log one prompt.
    Prompt {
        text: String,
        item: bool,
    },
    Say(Reply),
    /// `local` is set when the call's id is unique only within its session.
    Start {
        start: ToolStart,
        local: bool,
    },
    End {
        end: ToolEnd,
        local: bool,
        answers: Vec<(String, String)>,
        child: Option<String>,
    },
    /// A call that puts questions, each with its id, to the person.
    Ask {
        start: ToolStart,
        local: bool,
        questions: Vec<(String, String)>,
    },
    /// A command or patch that may have been run by a script and not by a call of its own.
    Operation {
        start: ToolStart,
        end: ToolEnd,
        local: bool,
    },
    Usage {
        total: Tokens,
        last: Option<Tokens>,
    },
    Interrupt,
    TurnEnd,
}

pub(super) struct Meta {
    pub id: String,
    pub folder: String,
    pub forked_from: String,
    /// The parent's thread id and the agent's name, in a sub-agent's rollout.
    pub spawned: Option<(String, String)>,
}

pub(crate) fn parse(text: &str, latest: f64) -> Result<Option<Record>, Flaw> {
    // The ends of an output are enough to tell that its call went well.
    if text[..text.floor_char_boundary(128)].contains("_call_output")
        && let Some(thinned) = thin(text, output::EDGE)
        && let Ok(Some(record)) = parse_all(&thinned, latest)
        && matches!(&record.entry, Entry::End { end, .. } if end.outcome == Outcome::Ok)
        && !thinned.contains(r#"{\"answers\""#)
    {
        return Ok(Some(record));
    }
    parse_all(text, latest)
}

fn parse_all(text: &str, latest: f64) -> Result<Option<Record>, Flaw> {
    let Some(line) = json::record::<Line>(text, &WRAPPERS)? else { return Ok(None) };
    let cleaner = &mut Cleaner::default();
    let entry = match (line.r#type.tag(), line.payload) {
        ("session_meta", Some(payload)) => Some(meta(&payload)),
        ("turn_context", Some(payload)) => Some(Entry::Context {
            folder: payload.cwd.text().into_owned(),
            model: cleaner.name(&payload.model.text()),
        }),
        ("response_item", Some(payload)) => response(&payload, cleaner),
        ("event_msg", Some(payload)) => event(payload, cleaner),
        (kind, None) if WRAPPERS.contains(&kind) => return Err("it has no payload"),
        (_, None) => json::record::<Payload>(text, &[])?.and_then(|item| bare(&item, cleaner)),
        _ => None,
    };
    let Some(entry) = entry else { return Ok(None) };
    let time = json::dated(line.timestamp, latest)?;
    Ok(Some(Record { time, redactions: cleaner.take_count(), entry }))
}

fn meta(payload: &Payload) -> Entry {
    let spawn = payload.source.get("subagent").get("thread_spawn");
    let name = spawn.get("agent_nickname").or(spawn.get("agent_role")).or(payload.id);
    let parent = spawn.get("parent_thread_id").text();
    Entry::Meta(Meta {
        id: payload.id.text().into_owned(),
        folder: payload.cwd.text().into_owned(),
        forked_from: payload.forked_from_id.text().into_owned(),
        spawned: (!parent.is_empty()).then(|| (parent.into_owned(), name.text().into_owned())),
    })
}

/// A line of the oldest format, which has no events: prompts are known by their role alone.
fn bare(item: &Payload, cleaner: &mut Cleaner) -> Option<Entry> {
    match (item.r#type.tag(), item.role.tag()) {
        ("", _) => item.id.exists().then(|| meta(item)),
        ("message", "user") => {
            let text = item.content.content();
            if text.starts_with("<environment_context>") {
                let folder = between(&text, "<cwd>", "</cwd>")
                    .or_else(|| between(&text, "Current working directory: ", "\n"))?;
                return Some(Entry::Context { folder: folder.to_owned(), model: String::new() });
            }
            (!text.starts_with("<user_instructions>")).then(|| prompt(&text, false, cleaner))
        }
        _ => response(item, cleaner),
    }
}

fn prompt(text: &str, item: bool, cleaner: &mut Cleaner) -> Entry {
    let typed = text.split_once("## My request for Codex:").map_or(text, |(_, typed)| typed);
    Entry::Prompt { text: cleaner.prose(typed, PROMPT_LIMIT), item }
}

fn say(text: &str, phase: Json, cleaner: &mut Cleaner) -> Option<Entry> {
    (phase.tag() != "commentary").then(|| Reply::new(text, cleaner))?.map(Entry::Say)
}

fn call_key(id: Json) -> Option<(Key, bool)> {
    // An id that was thinned would not find its call.
    (id.exists() && !id.tag().contains(GAP))
        .then(|| (native("codex call", id.tag()), !is_unique(id.tag())))
}

fn response(item: &Payload, cleaner: &mut Cleaner) -> Option<Entry> {
    match item.r#type.tag() {
        "message" if item.role.tag() == "assistant" => {
            say(&item.content.content(), item.phase, cleaner)
        }
        "function_call" | "custom_tool_call" | "local_shell_call" => {
            let (call, local) = call_key(item.call_id.or(item.id))?;
            let name = if item.name.exists() { item.name.text() } else { "shell".into() };
            let given = item.arguments.or(item.input).or(item.action);
            let arguments =
                if given.raw().starts_with('{') { given.raw().into() } else { given.text() };
            let start = tool::start(call, &name, &arguments, cleaner);
            if name != "request_user_input" {
                return Some(Entry::Start { start, local });
            }
            let questions =
                Json::of(&arguments).get("questions").items().into_iter().map(|asked| {
                    let text = cleaner.line(&asked.get("question").text(), KEEP_LIMIT);
                    (asked.get("id").text().into_owned(), text)
                });
            Some(Entry::Ask { start, local, questions: questions.collect() })
        }
        "function_call_output" | "custom_tool_call_output" => {
            let (call, local) = call_key(item.call_id)?;
            let end = output::ended(call, item.output, cleaner);
            let raw = item.output.tag();
            let structured =
                raw.starts_with(r#"{\"answers\""#) || raw.starts_with(r#"{\"agent_id\""#);
            let text = if structured { item.output.text() } else { "".into() };
            let result = if structured { Json::of(&text) } else { Json::default() };
            let answers =
                result.get("answers").fields().into_iter().map(|(id, given)| {
                    (id, cleaner.line(&given.get("answers").content(), KEEP_LIMIT))
                });
            let child =
                Some(result.get("agent_id").text().into_owned()).filter(|id| !id.is_empty());
            Some(Entry::End { end, local, answers: answers.collect(), child })
        }
        _ => None,
    }
}

fn event(payload: Payload, cleaner: &mut Cleaner) -> Option<Entry> {
    match payload.r#type.tag() {
        "user_message" if matches!(payload.kind.tag(), "" | "plain") => {
            Some(prompt(&payload.message.text(), false, cleaner))
        }
        "agent_message" => say(&payload.message.text(), payload.phase, cleaner),
        "item_completed" => completed(&payload.item?, cleaner),
        "token_count" => {
            let info = payload.info?;
            let (total, last) = (info.total_token_usage?, info.last_token_usage);
            Some(Entry::Usage { total: tokens(&total), last: last.as_ref().map(tokens) })
        }
        "turn_aborted" if matches!(payload.reason.tag(), "" | "interrupted") => {
            Some(Entry::Interrupt)
        }
        "task_complete" | "turn_complete" => Some(Entry::TurnEnd),
        "thread_name_updated" => Some(Entry::Title(cleaner.name(&payload.thread_name.text()))),
        _ => None,
    }
}

fn tokens(usage: &Usage) -> Tokens {
    let (input, cache_read) = (usage.input_tokens.count(), usage.cached_input_tokens.count());
    let output = usage.output_tokens.count();
    Tokens { input: input.saturating_sub(cache_read), output, cache_read, cache_write: 0 }
}

fn completed(item: &Item, cleaner: &mut Cleaner) -> Option<Entry> {
    let (call, local) = call_key(item.id).unwrap_or((key(0, item.command.raw()), true));
    let start = match item.r#type.tag() {
        "UserMessage" => return Some(prompt(&item.content.content(), true, cleaner)),
        "AgentMessage" => return say(&item.content.content(), item.phase, cleaner),
        "CommandExecution" => {
            let arguments = format!(r#"{{"command":{}}}"#, item.command.raw());
            tool::start(call, "exec_command", &arguments, cleaner)
        }
        "FileChange" => {
            let paths = item.changes.fields().into_keys();
            let changed: Vec<_> = paths.map(|path| cleaner.prose(&path, PATH_LIMIT)).collect();
            let target = one_line(&changed.join(", "), TARGET_LIMIT);
            ToolStart { call, name: "apply_patch".to_owned(), target, changed }
        }
        _ => return None,
    };
    let end = match (item.status.tag(), item.exit_code.raw()) {
        ("declined", _) => tool::end(call, Outcome::Refused, true),
        (status, "" | "0") if status != "failed" => tool::end(call, Outcome::Ok, false),
        _ => tool::failure(call, &item.aggregated_output.or(item.stderr).text(), cleaner),
    };
    Some(Entry::Operation { start, end, local })
}
