//! Answers each connection with the next of a list of raw responses.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::mpsc::{Receiver, channel},
    thread,
    time::Duration,
};

use cortexel_llm::*;
use serde_json::{Value, json};

/// Ends a response after which the server stays silent until the client hangs up.
pub const HANG: &str = "<hang>";
pub const PATIENCE: Duration = Duration::from_secs(20);

pub struct Server {
    pub endpoint: Endpoint,
    /// The head and the body of each request.
    pub requests: Receiver<(String, Value)>,
    pub hang_ups: Receiver<()>,
}

pub fn serve(protocol: Protocol, responses: Vec<String>) -> Server {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut endpoint =
        Endpoint::new(protocol, format!("http://{}", listener.local_addr().unwrap()), "m");
    endpoint.retries.first_wait = Duration::from_millis(4);
    endpoint.timeouts.idle = PATIENCE;
    let ((received, requests), (hung_up, hang_ups)) = (channel(), channel());
    thread::spawn(move || {
        for response in responses {
            let mut socket = BufReader::new(listener.accept().unwrap().0);
            let mut head = String::new();
            while socket.read_line(&mut head).unwrap() > 2 {}
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.unwrap().parse().unwrap()];
            socket.read_exact(&mut body).unwrap();
            let _ = received.send((head, serde_json::from_slice(&body).unwrap()));
            let _ = socket.get_mut().write_all(response.trim_end_matches(HANG).as_bytes());
            if response.ends_with(HANG) {
                let _ = socket.read(&mut [0]);
                let _ = hung_up.send(());
            }
        }
    });
    Server { endpoint, requests, hang_ups }
}

impl Server {
    pub fn ask_with(
        &self,
        cancel: &Cancel,
        listener: &mut dyn FnMut(Event),
    ) -> Result<Reply, Error> {
        let request =
            Request { messages: vec![Message::user("Hi")], max_tokens: 9, ..Request::default() };
        Client::new(self.endpoint.clone())?.stream(&request, cancel, listener)
    }

    pub fn ask(&self) -> Result<Reply, Error> {
        self.ask_with(&Cancel::new(), &mut |_| {})
    }
}

pub fn status(code: u16, headers: &str, error: Value) -> String {
    format!("HTTP/1.1 {code} X\r\n{headers}\r\n{}", json!({"error": error}))
}

pub fn stream(events: impl IntoIterator<Item = Value>) -> String {
    let events: String = events.into_iter().map(|event| format!("data: {event}\n\n")).collect();
    format!("HTTP/1.1 200 OK\r\ncontent-type: text/event-stream; charset=utf-8\r\n\r\n{events}")
}

pub fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

pub fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

pub fn hello() -> String {
    stream([delta(json!({"content": "Hello"})), finish("stop")])
}
