//! OpenTelemetry traces.

use serde_json::{Value, json};

use crate::support::*;

/// A span that starts at second `id` and ends at second `end`.
fn span(id: i64, parent: i64, end: i64, attributes: Value) -> Value {
    let attributes = attributes.as_object().unwrap().iter().map(|(key, value)| match value {
        Value::String(_) => json!({"key": key, "value": {"stringValue": value}}),
        Value::Number(_) => json!({"key": key, "value": {"intValue": value.to_string()}}),
        _ => json!({"key": key, "value": value}),
    });
    let nanos = |second| format!("{}000000000", START + second);
    json!({"traceId": "ab".repeat(16), "spanId": format!("{id:016x}"), "name": "work",
        "parentSpanId": format!("{parent:016x}"), "attributes": attributes.collect::<Vec<_>>(),
        "startTimeUnixNano": nanos(id), "endTimeUnixNano": nanos(end)})
}

fn agent(id: i64, parent: i64, end: i64, name: &str) -> Value {
    span(
        id,
        parent,
        end,
        json!({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}),
    )
}

fn tool(id: i64, parent: i64, end: i64, name: &str) -> Value {
    span(
        id,
        parent,
        end,
        json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": r#"{"query": "farm"}"#}),
    )
}

fn chat(id: i64, parent: i64, asked: &str, said: &str) -> Value {
    let message = |role, text| json!({"role": role, "parts": [{"type": "text", "content": text}]});
    span(
        id,
        parent,
        id + 1,
        json!({"gen_ai.operation.name": "chat", "gen_ai.request.model": "small",
        "gen_ai.input.messages": json!([message("system",
            "Be brief"), message("user", asked)]).to_string(),
        "gen_ai.output.messages": json!([message("assistant", said)]).to_string(),
        "gen_ai.usage.input_tokens": 100, "gen_ai.usage.cache_read.input_tokens": 60,
        "gen_ai.usage.output_tokens": 5}),
    )
}

fn spans() -> Vec<Value> {
    let failed = json!({"status": {"code": 2, "message": "farm is down"}});
    vec![
        chat(20, 1, "Check the farm", "The farm is down."),
        with(tool(8, 7, 9, "ping"), failed),
        chat(10, 7, "From the parent", "To the parent"),
        agent(7, 6, 12, "scout"),
        tool(6, 1, 13, "delegate"),
        chat(4, 3, "Check the farm", "Asking the scout."),
        span(3, 2, 5, json!({"gen_ai.request.model": "small", "gen_ai.usage.input_tokens": 100})),
        agent(2, 1, 30, "wrangler_bot"),
        agent(1, 0, 31, "wrangler-bot"),
    ]
}

fn resource() -> Value {
    json!({"attributes": [{"key": "service.name", "value": {"stringValue": "wrangler"}}]})
}

fn export(spans: &[Value]) -> Value {
    json!({"resourceSpans": [{"resource": resource(), "scopeSpans": [{"spans": spans}]}]})
}

pub fn sample() -> String {
    format!("{:#}", export(&spans()))
}

const STORY: [&str; 7] = [
    "> Check the farm",
    "Instruction: Check the farm",
    "delegate farm",
    "[scout] ping farm",
    "[scout] Error farm is down",
    "Ok",
    "Reply: The farm is down.",
];

#[test]
fn every_envelope_gives_the_same_events() {
    let exports: Vec<_> = spans().chunks(2).map(export).collect();
    let tempo = json!({"batches": [{"instrumentationLibrarySpans": [{"spans": spans()}],
        "resource": resource()}]});
    let (first, rest) = exports.split_at(2);
    let layouts = [
        vec![sample()],
        vec![export(&spans()).to_string()],
        vec![format!("{:#}", json!(exports))],
        vec![json!(exports).to_string()],
        vec![format!("{tempo:#}")],
        vec![jsonl(&exports)],
        vec![jsonl(rest), jsonl(first), jsonl(first)],
    ];
    for files in layouts {
        let reading = read_with(&files, &<_>::default());
        assert_eq!(story(&reading), STORY);
        assert_eq!(skipped(&reading), []);
        assert_eq!(tokens(&reading), [[40, 5, 60, 0]; 3]);
        assert_eq!(reading.sessions[0].product, "wrangler");
        assert!(reading.agents.len() == 1 && reading.agents[0].spawned_by.is_some());
    }
}

#[test]
fn each_convention_for_messages_is_read() {
    let string = |key, text| json!({"key": key, "value": {"stringValue": text}});
    let structured = |role, text| {
        let message =
            json!({"kvlistValue": {"values": [string("role", role), string("content", text)]}});
        json!({"arrayValue": {"values": [message]}})
    };
    let model =
        |attributes| span(1, 0, 2, with(attributes, json!({"gen_ai.request.model": "small"})));
    let events = json!([
        {"name": "gen_ai.user.message", "attributes": [string("content", "hello")]},
        {"name": "gen_ai.choice", "attributes": [string("message", r#"{"content":"Farm idle"}"#)]},
    ]);
    for span in [
        model(json!({"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "hello",
            "gen_ai.prompt.1.role": "user", "gen_ai.prompt.1.content": "Observation: idle",
            "gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.content": "Farm idle"})),
        model(json!({"openinference.span.kind": "LLM", "output.value": "Farm idle",
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.contents.0.message_content.text": "hello"})),
        model(json!({"gen_ai.input.messages": structured("user", "hello"),
            "gen_ai.output.messages": structured("assistant", "Farm idle")})),
        model(json!({"gen_ai.prompt": r#"[{"role":"user","content":"hello"},{"role":"to"#,
            "gen_ai.completion": "Farm idle"})),
        with(model(json!({})), json!({"events": events})),
    ] {
        assert_eq!(story(&read_files(&[&[export(&[span])]])), ["> hello", "Reply: Farm idle"]);
    }
}

#[test]
fn ids_may_be_hex_base64_or_numbers() {
    let dump = json!({"spans": [{"name": "execute_tool ping", "start_time": START * 1_000_000_000,
        "context": {"trace_id": 1, "span_id": 1}, "status": {"status_code": "error"}}]});
    let ids = |trace: &str, id: &str| {
        export(&[with(tool(1, 0, 2, "ping"), json!({"traceId": trace, "spanId": id}))])
    };
    let hex = ids(&format!("{:032x}", 1), "0000000000000001");
    let reading =
        read_files(&[&[dump], &[hex], &[ids("AAAAAAAAAAAAAAAAAAAAAQ==", "AAAAAAAAAAE=")]]);
    assert_eq!(story(&reading), ["ping", "Error"]);
}

#[test]
fn traces_of_one_conversation_are_one_session() {
    let trace = |id: i64, asked| {
        let root = span(id, 0, id + 5, json!({"gen_ai.conversation.id": "chat-7"}));
        [root, chat(id + 1, id, asked, "")]
            .map(|span| with(span, json!({"traceId": format!("{id:032x}")})))
    };
    let reading = read_files(&[&[export(
        &[trace(1, "hello"), trace(10, "hello"), trace(20, "thanks")].concat(),
    )]]);
    assert_eq!(story(&reading), ["> hello", "> thanks"]);
    assert_eq!((reading.sessions.len(), &*reading.sessions[0].name), (1, "chat-7"));
}

#[test]
fn two_spans_for_one_tool_call_count_once() {
    let inner = with(tool(2, 1, 3, "ping"), json!({"status": {"code": "STATUS_CODE_ERROR"}}));
    assert_eq!(
        story(&read_files(&[&[export(&[tool(1, 0, 4, "ping"), inner])]])),
        ["ping farm", "Error"]
    );
}

#[test]
fn damage_costs_only_the_line_or_span_that_has_it() {
    let whole = export(&spans()).to_string();
    let lines = read_text(format!("{}\n{whole}\n", &whole[..whole.len() / 2]));
    assert_eq!(story(&lines), STORY);
    assert_eq!(skipped(&lines), [(1, "torn: the JSON ends early")]);

    let document = sample();
    let torn = read_text(&document[..document.len() - 12]);
    assert_eq!(story(&torn), STORY);
    assert_eq!(torn.skipped.len(), 1);

    let spoiled = read_text(document.replace("farm is down\"\n", "farm is down\n"));
    assert_eq!(story(&spoiled), [&STORY[..3], &STORY[5..]].concat());
    let [(line, "not valid JSON")] = skipped(&spoiled)[..] else { panic!("{:?}", spoiled.skipped) };
    assert_eq!(document.lines().nth(line as usize - 1).unwrap().trim(), "{");
}

#[test]
fn a_huge_attribute_loses_nothing_else() {
    let huge =
        span(40, 1, 41, json!({"a.result": "frame\n".repeat(500_000), "gen_ai.tool.name": "log"}));
    let export = export(&[vec![huge], spans()].concat());
    for file in [export.to_string(), format!("{export:#}")] {
        assert_eq!(story(&read_text(file)), [&STORY[..6], &["log", "Ok"]].concat());
    }
}
