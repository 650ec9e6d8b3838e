//! Turns replay without their model or their tools. `tests/python/test_turns.py` has the rest.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use cortexel::{
    PlayOptions, Runtime,
    acting::{Gate, Tool},
    agent::TurnEnd,
    person,
    turns::{TurnOptions, TurnStatus},
};
use serde_json::{Value, json};

/// Answers one request with each of `choices`, in OpenAI's protocol, and then is gone.
fn serve(listener: TcpListener, choices: [Value; 2]) {
    for choice in choices {
        let mut client = BufReader::new(listener.accept().unwrap().0);
        let head = client.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty());
        let length = |it: String| it.to_lowercase().strip_prefix("content-length: ")?.parse().ok();
        let length = head.filter_map(length).last().unwrap();
        client.read_exact(&mut vec![0; length]).unwrap();
        let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n";
        let chunk = json!({"choices": [choice]});
        write!(client.get_mut(), "{head}\r\ndata: {chunk}\n\ndata: [DONE]\n\n").unwrap();
    }
}

#[test]
fn a_recorded_turn_replays_with_no_server_and_no_tool() {
    let folder = tempfile::tempdir().unwrap();
    let (recording, store) = (folder.path().join("run.jsonl"), folder.path().join("store"));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let call = json!({"index": 0, "id": "a", "function": {"name": "warm", "arguments": "{}"}});
    let choices = [
        json!({"index": 0, "delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}),
        json!({"index": 0, "delta": {"content": "It is 5600 K."}, "finish_reason": "stop"}),
    ];
    let server = thread::spawn(|| serve(listener, choices));
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&runs);
    let warm = Tool::new("warm", "Warm it.", Gate::Review, move |_, _| {
        Ok(counted.fetch_add(1, SeqCst).into())
    });

    let runtime = (Runtime::builder().wake(false).record(&recording))
        .set("model.protocol", "openai")
        .set("model.base_url", url)
        .set("model.key_variable", "none")
        .open(&store)
        .unwrap();
    runtime.register_tool(warm.clone()).unwrap();
    let memory = runtime.deposit("The rim light stays at 5600 K").unwrap();
    let turn = runtime.submit_turn("Warm the rim light", TurnOptions::chat("/show")).unwrap();
    let result = turn.result();
    assert_eq!((result.status, result.error), (TurnStatus::Complete, None));
    server.join().unwrap();
    assert!(runtime.state(person()).unwrap().is_some());
    let hash = runtime.state_hash().unwrap();
    runtime.close().unwrap();

    let replayed = Runtime::builder().wake(false).in_memory().unwrap();
    replayed.register_tool(warm).unwrap();
    replayed.replay(&[&recording], &PlayOptions::default()).unwrap();
    assert_eq!(replayed.state_hash().unwrap(), hash);
    let end = replayed.read(|world| turn.id().get::<TurnEnd>(world).cloned()).unwrap().unwrap();
    assert_eq!((end.iterations, end.tool_calls, end.used), (2, 1, vec![memory]));
    assert_eq!(Runtime::builder().wake(false).open(&store).unwrap().state_hash().unwrap(), hash);
    assert_eq!(runs.load(SeqCst), 1);
}
