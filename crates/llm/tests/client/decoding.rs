use cortexel_llm::*;
use serde_json::{Value, json};

use crate::server::*;

fn calls(deltas: &[Value], reason: &str) -> Reply {
    let deltas = deltas.iter().map(|call| delta(json!({"tool_calls": [call]})));
    serve(Protocol::OpenAi, vec![stream(deltas.chain([finish(reason)]))]).ask().unwrap()
}

fn call(
    index: Option<u32>,
    id: Option<&str>,
    name: Option<&str>,
    arguments: impl Into<Value>,
) -> Value {
    json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments.into()}})
}

fn inputs(reply: &Reply) -> Vec<ToolInput> {
    reply.tool_uses().map(|call| call.input.clone()).collect()
}

fn numbered(n: u32) -> ToolInput {
    ToolInput::Complete(serde_json::from_value(json!({"n": n})).unwrap())
}

#[test]
fn every_way_of_streaming_two_calls_gives_two_calls() {
    let (f, a, b, one, two) = (Some("f"), Some("a"), Some("b"), r#"{"n":1}"#, r#"{"n":2}"#);
    let open = r#"{"n":"#;
    for deltas in [
        vec![
            call(Some(0), a, f, open),
            call(Some(1), b, f, open),
            call(Some(0), None, None, "1}"),
            call(Some(1), None, None, "2}"),
        ],
        vec![call(None, a, f, open), call(None, b, f, two), call(None, a, None, "1}")],
        vec![call(None, None, f, one), call(None, None, f, open), call(None, None, None, "2}")],
        vec![call(Some(0), a, f, one), call(Some(0), b, f, two)],
        vec![call(Some(0), a, f, one), call(Some(1), a, f, two)],
        vec![
            call(Some(0), a, f, open),
            call(Some(0), a, f, "1}"),
            call(Some(0), a, f, ""),
            call(Some(1), b, f, two),
        ],
        vec![call(None, None, f, json!({"n": 1})), call(None, None, f, json!({"n": 2}))],
    ] {
        let reply = calls(&deltas, "stop");
        assert_eq!(inputs(&reply), [numbered(1), numbered(2)], "{deltas:?}");
        assert_eq!(reply.stop, StopReason::ToolUse);
        let ids: Vec<_> = reply.tool_uses().map(|call| call.id.as_str()).collect();
        assert!(ids[0] != ids[1] && !ids.contains(&""));
    }
}

#[test]
fn input_that_is_cut_off_or_no_object_is_marked() {
    let second = |raw: &str, reason| {
        let deltas =
            [call(Some(0), None, Some("f"), r#"{"n":1}"#), call(Some(1), None, Some("f"), raw)];
        let mut inputs = inputs(&calls(&deltas, reason));
        assert_eq!(inputs[0], numbered(1));
        inputs.remove(1)
    };
    for raw in ["", r#"{"n":"#, r#"{"n":1}"#] {
        assert_eq!(second(raw, "length"), ToolInput::Truncated(raw.into()));
    }
    assert_eq!(second("", "abort"), ToolInput::Truncated(String::new()));
    for raw in [r#"{"n":"#, "[1]", "null", "{'n':1}", "{}{}"] {
        assert!(matches!(second(raw, "tool_calls"), ToolInput::Invalid { .. }), "{raw}");
    }
    assert_eq!(second("", "tool_calls"), ToolInput::Complete(Default::default()));
}

#[test]
fn events_may_use_any_line_ending_with_a_bom_comments_and_several_data_lines() {
    let lines = "\u{feff}data:{\"choices\":\n: comment\ndata: [{\"delta\":{\"content\":\"é\"},\"finish_reason\":\"stop\"}]}\nid: 1\n\ndata: [DONE]\n\n";
    for ending in ["\n", "\r\n", "\r"] {
        let response = stream([]) + &lines.replace('\n', ending) + HANG;
        assert_eq!(serve(Protocol::OpenAi, vec![response]).ask().unwrap().text(), "é");
    }
}

#[test]
fn anthropic_keeps_thinking_and_skips_what_it_does_not_know() {
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let more =
        |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let response = stream([
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 3, "output_tokens": 1, "cache_read_input_tokens": 5}}}),
        json!({"type": "novelty"}),
        start(0, json!({"type": "thinking"})),
        more(0, json!({"type": "thinking_delta", "thinking": "Hm"})),
        more(0, json!({"type": "signature_delta", "signature": "s"})),
        start(1, json!({"type": "server_tool_use"})),
        more(1, json!({"type": "input_json_delta", "partial_json": "{"})),
        start(2, json!({"type": "tool_use", "id": "a", "name": "f", "input": {}})),
        more(2, json!({"type": "input_json_delta", "partial_json": r#"{"n":1}"#})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 8, "input_tokens": null}}),
        json!({"type": "message_stop"}),
    ]);
    let reply = serve(Protocol::Anthropic, vec![response]).ask().unwrap();
    let call = Block::ToolUse(ToolUse { id: "a".into(), name: "f".into(), input: numbered(1) });
    assert_eq!(reply.blocks, [Block::Thinking { text: "Hm".into(), signature: "s".into() }, call]);
    assert_eq!(reply.usage, Usage { input: 3, output: 8, cache_read: 5, cache_write: 0 });
}

#[test]
fn oversized_replies_are_refused() {
    let mebibyte = format!("data: {}\n\n", delta(json!({"content": "x".repeat(1 << 20)})));
    for response in [
        stream([]) + &mebibyte.repeat(17),
        stream([]) + "data: " + &"x".repeat(MAX_REPLY_BYTES + 1),
        stream(
            (0..2000).map(|n| delta(json!({"tool_calls": [call(Some(n), None, Some("f"), "")]}))),
        ),
    ] {
        assert!(matches!(serve(Protocol::OpenAi, vec![response]).ask(), Err(Error::TooLarge(_))));
    }
}

#[test]
fn other_protocols_are_reported() {
    for response in [
        status(200, "content-type: text/html\r\n", json!("")),
        stream([]) + "data: {\n\n",
        hello(),
        "SSH-2.0\r\n\r\n".into(),
    ] {
        let outcome = serve(Protocol::Anthropic, vec![response]).ask();
        assert!(matches!(outcome, Err(Error::Protocol(_))), "{outcome:?}");
    }
}
