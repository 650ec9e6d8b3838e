//! Serves a runtime's tools in SYNAPSE's WebSocket protocol, version 4.0.0, to clients on this
//! machine that have the token. Every command passes the gate.

mod connection;

use std::{io, path::PathBuf, sync::Arc};

use axum::{Router, extract::WebSocketUpgrade, response::IntoResponse, routing::get};
use cortexel::{
    Runtime,
    acting::{MOST_ARGUMENT_BYTES, Step},
    inspection::WeakRuntime,
};
use cortexel_loopback::{Background, Listener, Rules, TokenPlace};
use serde_json::Value;

/// A shorter token could be guessed.
const SHORTEST_TOKEN: usize = 16;

/// Gives the call for which a command and its payload stand.
pub type Translate = fn(&str, Value) -> Step;

struct Service {
    runtime: WeakRuntime,
    project: PathBuf,
    token: String,
    translate: Translate,
}

/// A running server. Dropping it stops it, and cancels its clients' calls.
pub struct Server {
    /// The address to give a client.
    pub url: String,
    /// What a client must send as its `key`.
    pub token: String,
    _running: Background,
}

/// Serves from a thread of its own. Port 0 stands for any free one; with no `token`, one is made.
pub fn serve(
    runtime: &Runtime,
    project: PathBuf,
    port: u16,
    token: Option<String>,
    translate: Translate,
) -> io::Result<Server> {
    if token.as_ref().is_some_and(|it| it.len() < SHORTEST_TOKEN) {
        let why = format!("the WebSocket's key must have at least {SHORTEST_TOKEN} characters");
        return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
    }
    let listener = Listener::bind(port).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot serve the WebSocket on port {port}: {error}"))
    })?;
    let url = format!("ws://127.0.0.1:{}/synapse", listener.port());
    let token = token.unwrap_or_else(|| listener.token().to_owned());
    let service = Arc::new(Service {
        runtime: runtime.downgrade(),
        project,
        token: token.clone(),
        translate,
    });
    let accept = async move |upgrade: WebSocketUpgrade| {
        // Room for the envelope, so that it is the gate that explains the limit on arguments.
        let upgrade = upgrade.max_message_size(2 * MOST_ARGUMENT_BYTES);
        upgrade.on_upgrade(|socket| connection::serve(service, socket))
    };
    let rules = Rules {
        thread: "cortexel-socket",
        workers: 4 * connection::MOST_PENDING,
        token: TokenPlace::Protocol,
        refuse: |denial| {
            (denial.status(), "this server answers only at 127.0.0.1, and no web page")
                .into_response()
        },
    };
    let routes = Router::new().route("/synapse", get(accept.clone())).route("/", get(accept));
    Ok(Server { url, token, _running: listener.serve(routes, rules)? })
}
