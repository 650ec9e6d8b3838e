//! Parses one line of a Claude Code transcript, on any thread.

use std::sync::Arc;

use serde::Deserialize;

use super::{person, session_key};
use crate::{
    KEEP_LIMIT, Key, ModelCall, Outcome, PROMPT_LIMIT, Tokens,
    draft::{Act, Spawn, Title, is_unique, key, native},
    json::{self, Content, Flaw, Json},
    text::Cleaner,
    thin::{GAP, thin},
    tool,
    worth::Reply,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    r#type: Json<'a>,
    subtype: Json<'a>,
    uuid: Json<'a>,
    parent_uuid: Json<'a>,
    session_id: Json<'a>,
    agent_id: Json<'a>,
    timestamp: Json<'a>,
    cwd: Json<'a>,
    is_sidechain: Json<'a>,
    is_meta: Json<'a>,
    is_compact_summary: Json<'a>,
    is_api_error_message: Json<'a>,
    origin: Json<'a>,
    message: Option<Message<'a>>,
    tool_use_result: Json<'a>,
    attachment: Json<'a>,
    summary: Json<'a>,
    leaf_uuid: Json<'a>,
    custom_title: Json<'a>,
    ai_title: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    id: Json<'a>,
    model: Json<'a>,
    content: Option<Content<Block<'a>>>,
    stop_reason: Json<'a>,
    usage: Option<Usage<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    r#type: Json<'a>,
    text: Json<'a>,
    id: Json<'a>,
    name: Json<'a>,
    input: Json<'a>,
    tool_use_id: Json<'a>,
    content: Json<'a>,
    is_error: Json<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Usage<'a> {
    input_tokens: Json<'a>,
    output_tokens: Json<'a>,
    cache_read_input_tokens: Json<'a>,
    cache_creation_input_tokens: Json<'a>,
}

/// What a line contributes.
#[derive(Default)]
pub(crate) struct Record {
    pub(super) id: Key,
    pub(super) time: Option<f64>,
    pub(super) session: Arc<str>,
    pub(super) folder: Arc<str>,
    pub(super) sidechain: Option<Box<Sidechain>>,
    /// Each with its key and its count of redactions.
    pub(super) acts: Vec<(Key, Act, u64)>,
    pub(super) spawns: Vec<Spawn>,
    pub(super) title: Option<Box<Title>>,
    /// Whether it depends on a string that thinning may have cut.
    has_long_text: bool,
}

/// How a sub-agent's line is tied to its agent.
pub(super) struct Sidechain {
    /// Empty in old transcripts, where only the chain of parents tells.
    pub agent: String,
    pub parent: Option<Key>,
    pub brief: Option<Key>,
}

/// The key of the prompt that a sub-agent is started with.
pub(super) fn brief_key(session: &str, prompt: &str) -> Key {
    key(session_key(session), prompt.trim())
}

pub(crate) fn parse(
    text: &str,
    latest: f64,
    previous: Option<&Record>,
) -> Result<Option<Record>, Flaw> {
    if let Some(thinned) = thin(text, 0)
        && let Ok(Some(record)) = parse_all(&thinned, latest, previous)
        && !record.has_long_text
    {
        return Ok(Some(record));
    }
    parse_all(text, latest, previous)
}

fn parse_all(text: &str, latest: f64, previous: Option<&Record>) -> Result<Option<Record>, Flaw> {
    let Some(mut line) = json::record::<Line>(text, &["user", "assistant"])? else {
        return Ok(None);
    };
    let message = line.message.take();
    let mut parser = Parser { line: &line, record: Record::default(), cleaner: Cleaner::default() };
    let kind = line.r#type.tag();
    parser.record.id = parser.key("claude line", line.uuid).unwrap_or_else(|| key(0, text));
    if line.is_sidechain.is_true() {
        let parent = parser.key("claude line", line.parent_uuid);
        let agent = line.agent_id.text().into_owned();
        parser.record.sidechain = Some(Box::new(Sidechain { agent, parent, brief: None }));
    }
    match (kind, message) {
        ("user", Some(message)) => parser.user(message),
        ("assistant", Some(message)) => parser.assistant(message),
        ("user" | "assistant", None) => return Err("it has no message"),
        ("attachment", _) => parser.attachment(),
        ("system", _) if matches!(line.subtype.tag(), "stop_hook_summary" | "turn_duration") => {
            parser.boundary();
        }
        ("summary" | "custom-title" | "ai-title", _) => parser.title(),
        _ => {}
    }
    let mut record = parser.record;
    let names = [line.uuid, line.parent_uuid, line.session_id, line.agent_id, line.cwd];
    record.has_long_text |= !line.uuid.exists() || names.into_iter().any(is_cut);
    record.session = shared(line.session_id, previous.map(|previous| &previous.session));
    record.folder = shared(line.cwd, previous.map(|previous| &previous.folder));
    if !record.acts.is_empty() {
        record.time = json::dated(line.timestamp, latest)?;
    }
    Ok(Some(record))
}

fn is_cut(field: Json) -> bool {
    field.raw().contains(GAP)
}

/// A field's text. Nearly every line repeats the one before, so that copy is used again.
fn shared(field: Json, previous: Option<&Arc<str>>) -> Arc<str> {
    let text = field.text();
    previous.filter(|previous| ***previous == *text).cloned().unwrap_or_else(|| text.into())
}

/// Whether a record's `origin`, which newer versions write, allows that a person sent it.
fn is_human(origin: Json) -> bool {
    matches!(origin.get("kind").tag(), "" | "human")
}

struct Parser<'a> {
    line: &'a Line<'a>,
    record: Record,
    cleaner: Cleaner,
}

impl Parser<'_> {
    /// The key of a native id. A resumed session repeats ids under a new session id, so the
    /// session is part of the key only when the id alone is not enough.
    fn key(&self, kind: &str, id: Json) -> Option<Key> {
        match id.tag() {
            "" => None,
            id if is_unique(id) => Some(native(kind, id)),
            id => Some(key(native(kind, id), self.line.session_id.tag())),
        }
    }

    fn push(&mut self, key: Key, act: Act) {
        // Most lines have one or two acts, and all records are held until their file is read.
        self.record.acts.reserve_exact(1);
        self.record.acts.push((key, act, self.cleaner.take_count()));
    }

    fn boundary(&mut self) {
        self.push(key(self.record.id, "boundary"), Act::Boundary);
    }

    fn user(&mut self, message: Message) {
        let mut texts = Vec::new();
        match message.content {
            Some(Content::Text(text)) => texts.push(text),
            Some(Content::List(blocks)) => {
                for block in blocks {
                    match block.r#type.tag() {
                        "text" => texts.push(block.text.text().into_owned()),
                        "tool_result" => self.result(&block),
                        _ => {}
                    }
                }
            }
            None => {}
        }
        self.record.has_long_text |= !texts.is_empty();
        let (line, id) = (self.line, self.record.id);
        if texts.is_empty() || line.is_meta.is_true() || line.is_compact_summary.is_true() {
            return;
        }
        if let Some(sidechain) = &mut self.record.sidechain {
            sidechain.brief = Some(brief_key(&line.session_id.text(), &texts.join("\n")));
            return;
        }
        if texts.iter().any(|text| person::is_interrupt(text)) {
            self.push(key(id, "interrupt"), Act::Interrupt);
        }
        let typed: Vec<_> = texts.iter().filter_map(|text| person::typed(text)).collect();
        if typed.is_empty() || !is_human(line.origin) {
            return self.boundary();
        }
        let prompt = self.cleaner.prose(&typed.join("\n\n"), PROMPT_LIMIT);
        self.push(id, Act::Prompt(prompt));
    }

    fn result(&mut self, block: &Block) {
        let Some(call) = self.key("claude call", block.tool_use_id) else { return };
        self.record.has_long_text |= block.is_error.is_true() || is_cut(block.tool_use_id);
        let end = if block.is_error.is_true() {
            person::failed(call, &block.content.content(), &mut self.cleaner)
        } else {
            tool::end(call, Outcome::Ok, false)
        };
        self.push(key(call, "end"), Act::End(end));

        // The details mostly repeat the output; a search is far cheaper than parsing them.
        let details = self.line.tool_use_result;
        let has = |name: &str| details.raw().contains(name);
        if has("\"agentId\"") {
            let session = session_key(&self.line.session_id.text());
            let child = key(session, details.get("agentId").tag());
            self.record.spawns.push(Spawn { call, child, name: None });
        } else if has("\"answers\"") && details.get("questions").exists() {
            self.record.has_long_text = true;
            for (question, answer) in details.get("answers").fields() {
                let id = key(call, &question);
                let question = self.cleaner.line(&question, KEEP_LIMIT);
                let answer = self.cleaner.line(&answer.content(), KEEP_LIMIT);
                if !answer.is_empty() {
                    self.push(id, Act::Answer { question, answer });
                }
            }
        }
    }

    fn assistant(&mut self, message: Message) {
        // Claude Code writes its own notices, such as API errors, as replies of this model.
        if message.model.tag() == "<synthetic>" || self.line.is_api_error_message.is_true() {
            return;
        }
        self.record.has_long_text |= is_cut(message.id) || is_cut(message.model);
        let usage = message.usage.unwrap_or_default();
        let tokens = Tokens {
            input: usage.input_tokens.count(),
            output: usage.output_tokens.count(),
            cache_read: usage.cache_read_input_tokens.count(),
            cache_write: usage.cache_creation_input_tokens.count(),
        };
        let reply = self.key("claude reply", message.id).unwrap_or(key(self.record.id, "model"));
        // The name is cleaned later, once for all the lines of the reply.
        let model = message.model.text().into_owned();
        self.push(reply, Act::Model(ModelCall { model, tokens, duration: None }));

        let (mut text, blocks) = match message.content {
            Some(Content::Text(text)) => (text, Vec::new()),
            Some(Content::List(blocks)) => (String::new(), blocks),
            None => return,
        };
        let may_be_final =
            self.record.sidechain.is_none() && message.stop_reason.tag() != "tool_use";
        for block in blocks {
            match block.r#type.tag() {
                "text" if may_be_final => text.extend([&*block.text.text(), "\n\n"]),
                "tool_use" => {
                    text.clear();
                    self.call(&block);
                }
                _ => {}
            }
        }
        self.record.has_long_text |= text.contains(GAP);
        if let Some(reply) = Reply::new(&text, &mut self.cleaner) {
            self.push(self.record.id, Act::Say(reply));
            if message.stop_reason.tag() == "end_turn" {
                self.boundary();
            }
        }
    }

    fn call(&mut self, block: &Block) {
        let Some(call) = self.key("claude call", block.id) else { return };
        let name = block.name.text();
        if matches!(&*name, "Task" | "Agent") {
            let input = block.input;
            let child = brief_key(&self.line.session_id.text(), &input.get("prompt").text());
            let name =
                input.get("name").or(input.get("subagent_type")).or(input.get("description"));
            let name = Some(name.text().into_owned()).filter(|name| !name.is_empty());
            self.record.spawns.push(Spawn { call, child, name });
        }
        let start = tool::start(call, &name, block.input.raw(), &mut self.cleaner);
        // Of an edit, only the path is used.
        let is_edit = matches!(&*name, "Edit" | "MultiEdit" | "Write");
        let cut = if is_edit {
            start.changed.iter().all(|path| path.contains(GAP))
        } else {
            is_cut(block.input)
        };
        self.record.has_long_text |= cut || is_cut(block.id) || is_cut(block.name);
        self.push(call, Act::Start(start));
    }

    fn attachment(&mut self) {
        let attachment = self.line.attachment;
        if !attachment.raw().contains("\"queued_command\"")
            || !matches!(attachment.get("commandMode").tag(), "" | "prompt")
            || attachment.get("isMeta").is_true()
            || !is_human(attachment.get("origin"))
        {
            return;
        }
        self.record.has_long_text = true;
        if let Some(text) = person::typed(&attachment.get("prompt").content()) {
            let text = self.cleaner.prose(&text, PROMPT_LIMIT);
            self.push(self.record.id, Act::Aside(text));
        }
    }

    fn title(&mut self) {
        self.record.has_long_text = true;
        let line = self.line;
        // A summary names the last line that it covers, which is often in another file.
        let leaf = self.key("claude line", line.leaf_uuid);
        let of = leaf.unwrap_or_else(|| session_key(&line.session_id.text()));
        let text = self.cleaner.name(&line.custom_title.or(line.ai_title).or(line.summary).text());
        let (chosen, redactions) = (line.custom_title.exists(), self.cleaner.take_count());
        self.record.title = Some(Box::new(Title { of, chosen, text, redactions }));
    }
}
