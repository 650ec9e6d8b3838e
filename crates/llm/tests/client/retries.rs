use std::{
    thread,
    time::{Duration, Instant},
};

use cortexel_llm::*;
use serde_json::json;

use crate::server::*;

fn ask_and_list_waits(server: &Server) -> (Result<Reply, Error>, Vec<Duration>) {
    let mut waits = Vec::new();
    let outcome = server.ask_with(&Cancel::new(), &mut |event| {
        if let Event::Retrying { wait, .. } = event {
            waits.push(wait);
        }
    });
    (outcome, waits)
}

#[test]
fn what_may_pass_is_retried_and_leaves_nothing_in_the_reply() {
    let call =
        delta(json!({"tool_calls": [{"id": "a", "function": {"name": "f", "arguments": "{}"}}]}));
    let broken = [
        String::new(),
        stream([call.clone()]),
        stream([call.clone()]) + "data: [DONE]\n\n",
        stream([call, json!({"error": {"type": "server_error"}})]),
    ];
    let statuses = [408, 409, 429, 500, 503, 529].map(|code| status(code, "", json!("busy")));
    for failure in broken.into_iter().chain(statuses) {
        let (reply, waits) = ask_and_list_waits(&serve(Protocol::OpenAi, vec![failure, hello()]));
        assert_eq!((reply.unwrap().blocks, waits.len()), (vec![Block::Text("Hello".into())], 1));
    }
}

#[test]
fn what_will_not_pass_is_not_retried() {
    for (failure, advice) in [
        (status(400, "", json!({"message": "too long"})), "too long"),
        (status(401, "", json!("no")), "OPENAI_API_KEY"),
        (status(403, "", json!("no")), "check the key"),
        (status(404, "", json!("no")), "model's name"),
        (status(307, "location: /elsewhere\r\n", json!("")), "redirects are not followed"),
        (status(429, "", json!({"code": "insufficient_quota"})), "billing"),
        (status(500, "x-should-retry: false\r\n", json!("no")), "failing"),
        (status(429, "retry-after: 3600\r\n", json!("no")), "wait of 3600 s"),
        (status(429, "retry-after: 1e300\r\n", json!("no")), "wait of"),
        (stream([json!({"error": {"type": "invalid_request_error", "message": "odd"}})]), "odd"),
    ] {
        let error = serve(Protocol::OpenAi, vec![failure, hello()]).ask().unwrap_err();
        assert!(error.to_string().contains(advice), "{error}");
    }
}

#[test]
fn waits_double_until_the_retries_run_out() {
    let (outcome, waits) =
        ask_and_list_waits(&serve(Protocol::OpenAi, vec![status(529, "", json!("busy")); 5]));
    assert_eq!((outcome, waits.len()), (Err(Error::Overloaded("HTTP 529: busy".into())), 3));
    for (wait, most) in waits.iter().zip([4000, 8000, 16000]) {
        assert!((most * 3 / 4..=most).contains(&wait.as_micros()));
    }
}

#[test]
fn the_wait_is_the_one_asked_for_and_can_be_cancelled() {
    for (headers, seconds) in [
        ("retry-after: 50\r\n", 50.0),
        ("retry-after: 50\r\nretry-after-ms: 40500\r\n", 40.5),
        (
            "date: Sun, 06 Nov 1994 08:49:00 GMT\r\nretry-after: Sun, 06 Nov 1994 08:49:37 GMT\r\n",
            37.0,
        ),
    ] {
        let server = serve(Protocol::OpenAi, vec![status(429, headers, json!(""))]);
        let (cancel, started) = (Cancel::new(), Instant::now());
        let outcome = server.ask_with(&cancel, &mut |event| {
            assert!(matches!(event, Event::Retrying { attempt: 1, wait, .. } if wait.as_secs_f64() == seconds));
            let cancel = cancel.clone();
            thread::spawn(move || cancel.cancel());
        });
        assert_eq!(outcome, Err(Error::Cancelled));
        assert!(started.elapsed() < PATIENCE);
    }
}

#[test]
fn cancelling_closes_a_silent_connection() {
    for response in [String::new(), stream([]), status(500, "", json!(""))] {
        let mut server = serve(Protocol::OpenAi, vec![response + HANG]);
        let requests = std::mem::replace(&mut server.requests, std::sync::mpsc::channel().1);
        let (cancel, started) = (Cancel::new(), Instant::now());
        let canceller = cancel.clone();
        thread::spawn(move || {
            requests.recv().unwrap();
            thread::sleep(Duration::from_millis(50));
            canceller.cancel();
        });
        assert_eq!(server.ask_with(&cancel, &mut |_| {}), Err(Error::Cancelled));
        assert!(started.elapsed() < PATIENCE);
        server.hang_ups.recv_timeout(PATIENCE).unwrap();
    }
}

#[test]
fn silence_and_slowness_time_out() {
    let short = Duration::from_millis(50);
    let usual = Timeouts::default();
    for (timeouts, why) in [
        (Timeouts { idle: short, ..usual }, "nothing arrived for 50ms"),
        (Timeouts { reply: short, ..usual }, "it took more than 50ms"),
    ] {
        let mut server = serve(Protocol::OpenAi, vec![HANG.into()]);
        (server.endpoint.timeouts, server.endpoint.retries.count) = (timeouts, 0);
        assert_eq!(server.ask(), Err(Error::Interrupted(why.into())));
    }
}

#[test]
fn the_limit_takes_its_new_name_when_the_server_asks() {
    let refusal =
        json!("'max_tokens' is not supported with this model. Use 'max_completion_tokens'.");
    let server = serve(Protocol::OpenAi, vec![status(400, "", refusal), hello()]);
    server.ask().unwrap();
    let limits: Vec<_> = (server.requests.try_iter())
        .map(|(_, body)| (body["max_tokens"].as_u64(), body["max_completion_tokens"].as_u64()))
        .collect();
    assert_eq!(limits, [(Some(9), None), (None, Some(9))]);
}
