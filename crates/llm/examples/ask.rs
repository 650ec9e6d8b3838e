//! Asks a model for one reply, and prints each event and then the outcome as a line of JSON.
//!
//! `ask anthropic|openai BASE_URL MODEL` reads a `Request` as one line of JSON from standard
//! input; a second line cancels it. The key, if any, is in `MODEL_KEY`.

use std::{env, io, thread};

use cortexel_llm::{Cancel, Client, Endpoint, Key, Request};
use serde_json::json;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [protocol, url, model] = arguments.as_slice() else {
        return Err("usage: ask anthropic|openai BASE_URL MODEL".into());
    };
    let mut endpoint = Endpoint::new(serde_json::from_value(json!(protocol))?, url, model);
    endpoint.key = env::var("MODEL_KEY").ok().map(Key::new);
    let line = io::stdin().lines().next().ok_or("give a request on standard input")??;
    let request: Request = serde_json::from_str(&line)?;

    let cancel = Cancel::new();
    let canceller = cancel.clone();
    let waiting = thread::spawn(move || io::stdin().lines().for_each(|_| canceller.cancel()));

    let mut print = |event| println!("{}", json!(event));
    match Client::new(endpoint).and_then(|client| client.stream(&request, &cancel, &mut print)) {
        Ok(reply) => println!("{}", json!({"reply": reply})),
        Err(error) => println!("{}", json!({"error": error.to_string()})),
    }
    // Lives until its input ends, so that a test can tell a closed connection from an exit.
    waiting.join().map_err(|_| "cannot read standard input".into())
}
