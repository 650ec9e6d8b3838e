//! Parses one span, without knowing any other.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Deserialize;

use super::{
    attributes::Attributes,
    messages::{self, ASSISTANT, USER},
};
use crate::{
    Key, ModelCall, Outcome, PROMPT_LIMIT, Tokens, ToolEnd, ToolStart,
    draft::{key, native},
    json::{self, Flaw, Json},
    text::Cleaner,
    tool,
    worth::Reply,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Recorded<'a> {
    #[serde(alias = "trace_id")]
    trace_id: Json<'a>,
    #[serde(alias = "span_id")]
    span_id: Json<'a>,
    #[serde(alias = "parent_span_id", alias = "parent_id")]
    parent_span_id: Json<'a>,
    #[serde(alias = "start_time_unix_nano", alias = "start_time")]
    start_time_unix_nano: Json<'a>,
    #[serde(alias = "end_time_unix_nano", alias = "end_time")]
    end_time_unix_nano: Json<'a>,
    name: Json<'a>,
    status: Json<'a>,
    attributes: Attributes<'a>,
    events: Option<Vec<SpanEvent<'a>>>,
    // An SDK's dump has these three in place of the ids and the envelope.
    context: Json<'a>,
    parent: Json<'a>,
    resource: Option<Resource<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct SpanEvent<'a> {
    pub name: Json<'a>,
    pub attributes: Attributes<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub(super) struct Resource<'a> {
    attributes: Attributes<'a>,
}

impl Resource<'_> {
    pub fn service(&self) -> Option<Arc<str>> {
        let name = self.attributes.text(&["service.name"]);
        (!name.is_empty() && !name.starts_with("unknown_service")).then(|| name.into())
    }
}

/// What is kept of a span.
pub(crate) struct Span {
    pub(super) key: Key,
    pub(super) parent: Key,
    pub(super) trace: String,
    pub(super) conversation: String,
    pub(super) service: Option<Arc<str>>,
    pub(super) start: f64,
    pub(super) end: f64,
    pub(super) role: Role,
    /// The user messages in its input, each with its count of redactions.
    pub(super) prompts: Vec<(String, u64)>,
    pub(super) reply: Option<(Reply, u64)>,
    pub(super) redactions: u64,
}

pub(super) enum Role {
    Agent(String),
    Tool(Box<(ToolStart, ToolEnd)>),
    Model(ModelCall),
    Other,
}

pub(super) fn parse(text: &str, latest: f64) -> Result<Span, Flaw> {
    let span: Recorded = serde_json::from_str(text).map_err(|error| json::flaw(&error))?;
    let trace = hex(span.trace_id.or(span.context.get("trace_id")), 32);
    let id = hex(span.span_id.or(span.context.get("span_id")), 16);
    if id.is_empty() {
        return Err("the span has no id");
    }
    let start = json::dated(span.start_time_unix_nano, latest)?.ok_or(json::BAD_TIME)?;
    let end = json::dated(span.end_time_unix_nano, latest)?.map_or(start, |end| end.max(start));
    let scope = native("trace", &trace);
    let parent = key(scope, hex(span.parent_span_id.or(span.parent.get("span_id")), 16));
    let key = key(scope, id);

    let cleaner = &mut Cleaner::default();
    let role = role(&span, key, end - start, cleaner);
    let redactions = cleaner.take_count();
    let (attributes, events) = (&span.attributes, span.events.as_deref().unwrap_or_default());
    let (mut asked, mut said) = (Vec::new(), Vec::new());
    if matches!(role, Role::Model(_) | Role::Agent(_)) {
        (asked, said) = (USER.texts(attributes, events), ASSISTANT.texts(attributes, events));
        let plain = |name| {
            let text = attributes.text(&[name]);
            (!text.starts_with(['{', '['])).then(|| text.into_owned())
        };
        if asked.is_empty() && matches!(role, Role::Agent(_)) {
            asked.extend(plain("input.value"));
        }
        if said.is_empty() {
            said.extend(plain("output.value").filter(|text| !text.is_empty()));
            said.extend(plain("gen_ai.output"));
        }
    }
    let typed = asked.iter().filter_map(|text| messages::typed(text));
    let prompts: Vec<_> =
        typed.map(|text| (cleaner.prose(text, PROMPT_LIMIT), cleaner.take_count())).collect();
    // A reply to nothing but a framework's own text, such as a plan, is not for the person.
    let addressed = asked.is_empty() || !prompts.is_empty();
    let reply = said.first().filter(|_| addressed).and_then(|text| Reply::new(text, cleaner));
    let reply = reply.map(|reply| (reply, cleaner.take_count()));
    let conversation = attributes.text(&["gen_ai.conversation.id", "session.id"]).into_owned();
    let service = span.resource.as_ref().and_then(Resource::service);
    Ok(Span {
        key,
        parent,
        trace,
        conversation,
        service,
        start,
        end,
        role,
        prompts,
        reply,
        redactions,
    })
}

/// An id of `digits` hex digits, from hex, base64 or an integer.
fn hex(id: Json, digits: usize) -> String {
    if let Ok(number) = id.raw().parse::<u128>() {
        return format!("{number:0digits$x}");
    }
    let text = id.text();
    match STANDARD.decode(&*text) {
        Ok(bytes) if bytes.len() * 2 == digits => {
            let number = bytes.into_iter().fold(0, |number, byte| number << 8 | u128::from(byte));
            format!("{number:0digits$x}")
        }
        _ => text.trim_start_matches("0x").to_ascii_lowercase(),
    }
}

fn role(span: &Recorded, key: Key, duration: f64, cleaner: &mut Cleaner) -> Role {
    const KINDS: [&str; 4] = [
        "gen_ai.operation.name",
        "openinference.span.kind",
        "traceloop.span.kind",
        "llm.request.type",
    ];
    const TOOL_NAMES: [&str; 3] = ["gen_ai.tool.name", "tool.name", "ai.toolCall.name"];
    let attributes = &span.attributes;
    let title = span.name.text();
    let name = |names: &[&str], operation: &str| match &*attributes.text(names) {
        "" => title.trim_start_matches(operation).to_owned(),
        name => name.to_owned(),
    };
    let model =
        attributes.text(&["gen_ai.response.model", "gen_ai.request.model", "llm.model_name"]);
    let kind = match attributes.text(&KINDS).to_ascii_lowercase() {
        kind if !kind.is_empty() => kind,
        _ if !attributes.text(&TOOL_NAMES).is_empty() => "tool".to_owned(),
        _ if title.starts_with("execute_tool ") => "tool".to_owned(),
        _ if !model.is_empty() => "llm".to_owned(),
        none => none,
    };
    match &*kind {
        // Google's ADK adds a span that sums up parallel calls, beside their own.
        "execute_tool" | "tool" if !title.ends_with("(merged)") => {
            Role::Tool(Box::new(tool_call(span, key, &name(&TOOL_NAMES, "execute_tool "), cleaner)))
        }
        "invoke_agent" | "agent" => {
            Role::Agent(name(&["gen_ai.agent.name", "agent.name"], "invoke_agent "))
        }
        "chat" | "generate_content" | "text_completion" | "completion" | "call_llm" | "llm" => {
            let (model, tokens) = (cleaner.name(&model), tokens(attributes));
            Role::Model(ModelCall { model, tokens, duration: Some(duration) })
        }
        _ => Role::Other,
    }
}

fn tool_call(
    span: &Recorded,
    call: Key,
    name: &str,
    cleaner: &mut Cleaner,
) -> (ToolStart, ToolEnd) {
    let arguments = span.attributes.text(&[
        "gen_ai.tool.call.arguments",
        "gen_ai.tool.args",
        "gcp.vertex.agent.tool_call_args",
        "ai.toolCall.args",
        "traceloop.entity.input",
        "input.value",
    ]);
    let start = tool::start(call, name, &arguments, cleaner);
    let status = span.status;
    let code = status.get("code").or(status.get("status_code")).tag().to_ascii_lowercase();
    if json::count(&code) != 2 && !code.ends_with("error") {
        return (start, tool::end(call, Outcome::Ok, false));
    }
    let events = span.events.iter().flatten();
    let why = std::iter::once(status.get("message").or(status.get("description")).text())
        .chain(events.map(|event| event.attributes.text(&["exception.message"])))
        .find(|text| !text.is_empty())
        .unwrap_or_else(|| span.attributes.text(&["error.type", "output.value"]));
    (start, tool::failure(call, &why, cleaner))
}

fn tokens(attributes: &Attributes) -> Tokens {
    let input = attributes.count(&[
        "gen_ai.usage.input_tokens",
        "gen_ai.usage.prompt_tokens",
        "llm.token_count.prompt",
    ]);
    let output = attributes.count(&[
        "gen_ai.usage.output_tokens",
        "gen_ai.usage.completion_tokens",
        "llm.token_count.completion",
    ]);
    let cache_read = attributes.count(&[
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "llm.token_count.prompt_details.cache_read",
    ]);
    let cache_write = attributes.count(&[
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "llm.token_count.prompt_details.cache_write",
    ]);
    // The conventions count cached tokens as input too. A smaller input shows this span did not.
    let input = input.checked_sub(cache_read + cache_write).unwrap_or(input);
    Tokens { input, output, cache_read, cache_write }
}
