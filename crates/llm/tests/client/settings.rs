use cortexel_llm::{Protocol::*, *};
use serde_json::json;

use crate::server::*;

const KEY: &str = "sk-secret-123";

#[test]
fn base_urls_work_as_people_write_them() {
    for (protocol, base, path) in [
        (OpenAi, "/", "/v1/chat/completions"),
        (OpenAi, "/v1/ ", "/v1/chat/completions"),
        (OpenAi, "/v1/chat/completions", "/v1/chat/completions"),
        (OpenAi, "/v1beta/openai/", "/v1beta/openai/chat/completions"),
        (Anthropic, "", "/v1/messages"),
        (Anthropic, "/v1", "/v1/messages"),
        (Anthropic, "/anthropic/", "/anthropic/v1/messages"),
    ] {
        let mut server = serve(protocol, vec![status(400, "", json!(""))]);
        server.endpoint.base_url += base;
        server.ask().unwrap_err();
        assert!(server.requests.recv().unwrap().0.starts_with(&format!("POST {path} ")), "{base}");
    }
}

/// `Client::new` makes no connection.
#[test]
fn unsafe_settings_are_refused_without_being_quoted() {
    let client = |url, key| {
        Client::new(Endpoint { key: Some(Key::new(key)), ..Endpoint::new(Anthropic, url, "m") })
    };
    for (url, key) in [
        ("https://me:secret@model.invalid", KEY),
        ("https://model.invalid/?key=secret", KEY),
        ("http://model.invalid", KEY),
        ("http://localhost.invalid", KEY),
        ("https://model.invalid", "secret\r\nx: y"),
        ("https://model.invalid:99999", ""),
        ("ftp://model.invalid", ""),
        ("localhost:11434", ""),
    ] {
        assert!(
            matches!(client(url, key), Err(Error::Endpoint(why)) if !why.contains("secret")),
            "{url}"
        );
    }
    for (url, key) in [
        ("http://LOCALHOST:1", KEY),
        ("http://[::1]:1", KEY),
        ("https://model.invalid", KEY),
        ("http://model.invalid", " "),
    ] {
        assert!(!format!("{:?}", client(url, key).unwrap()).contains("secret"));
    }
    let missing = client(Anthropic.default_base_url(), "").unwrap_err();
    assert_eq!(missing, Error::MissingKey { variable: "ANTHROPIC_API_KEY" });
}

#[test]
fn an_echoed_key_is_hidden() {
    let mut echoes = vec![
        stream([json!({"error": {"message": KEY}})]),
        stream([]) + &format!("data: {KEY}\n\n"),
        status(200, "", json!(KEY)),
        status(400, "", json!("x".repeat(582) + KEY)),
    ];
    echoes.extend([401, 402, 429, 500].map(|code| status(code, "", json!({"odd": KEY}))));
    for echo in echoes {
        let mut server = serve(OpenAi, vec![echo; 4]);
        server.endpoint.key = Some(Key::new(KEY));
        let mut shown = String::new();
        let outcome = server.ask_with(&Cancel::new(), &mut |event| shown += &format!("{event:?}"));
        shown += &format!("{outcome:?}");
        assert!(shown.contains("[key]") && !shown.contains("sk-"), "{shown}");
    }
}
