//! One client: its login, its commands and their replies.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use axum::extract::ws::{Message, WebSocket};
use cortexel::acting::{Call, Origin, Progress, Requester};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tokio::{
    task::{JoinSet, spawn_blocking},
    time::{Instant, interval_at, timeout},
};

use crate::Service;

pub(crate) const MOST_PENDING: usize = 100;
const VERSION: &str = "4.0.0";
const HEARTBEAT: Duration = Duration::from_secs(30);
const LOGIN_TIME: Duration = Duration::from_secs(10);
/// Clients give up after 60 s, and a command that they have given up on must not start later.
const STARTING_TIME: Duration = Duration::from_secs(58);

/// A client's session. When it ends, so do its calls and whatever was allowed in it.
struct Session {
    service: Arc<Service>,
    requester: Requester,
    calls: Vec<Call>,
}

impl Drop for Session {
    fn drop(&mut self) {
        // The last first, so that ending one starts none behind it.
        self.calls.iter().rev().for_each(|call| _ = call.cancel());
        self.service.runtime.upgrade().inspect(|it| it.revoke_session(&self.requester.session));
    }
}

fn reply(request: &Value, outcome: Result<Value, String>) -> Value {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    json!({
        "id": request.get("id").unwrap_or(&"unknown".into()),
        "success": outcome.is_ok(),
        "error": outcome.as_ref().err(),
        "data": outcome.ok(),
        "sequence": request.get("sequence").unwrap_or(&0.into()),
        "timestamp": now,
        "protocol_version": VERSION,
    })
}

async fn send(socket: &mut WebSocket, message: Value) -> Option<()> {
    socket.send(Message::text(message.to_string())).await.ok()
}

/// The next request, which is null if it is not a JSON object; `None` once the client has gone.
async fn receive(socket: &mut WebSocket) -> Option<Value> {
    loop {
        match socket.recv().await?.ok()? {
            Message::Close(_) => return None,
            Message::Ping(_) | Message::Pong(_) => {}
            message => {
                let request = serde_json::from_slice(&message.into_data());
                return Some(request.ok().filter(Value::is_object).unwrap_or_default());
            }
        }
    }
}

async fn log_in(service: &Service, socket: &mut WebSocket) -> Option<()> {
    send(socket, json!({"type": "auth_required", "protocol_version": VERSION})).await?;
    let request = timeout(LOGIN_TIME, receive(socket)).await.ok()??;
    let key = request["payload"]["key"].as_str().filter(|_| request["type"] == "authenticate");
    let is_right = key.is_some_and(|it| it.as_bytes().ct_eq(service.token.as_bytes()).into());
    let refusal = "first send `authenticate`, with the server's token as `payload.key`";
    let mut answer = reply(&request, is_right.then(|| json!({})).ok_or(refusal.to_owned()));
    answer["type"] = if is_right { "auth_success" } else { "auth_failed" }.into();
    send(socket, answer).await.filter(|()| is_right)
}

fn outcome(call: &Call) -> Result<Value, String> {
    if call.wait(STARTING_TIME).is_none() && call.progress() != Progress::Dispatched {
        call.cancel();
    }
    call.result().map_err(|it| format!("{}: {}", it.failure.error_type, it.failure.message))
}

impl Session {
    /// Commands are submitted in the order in which they came, and answered as they end.
    async fn submit(&mut self, request: &mut Value) -> Result<Call, String> {
        let command =
            request["type"].as_str().ok_or("a request is a JSON object with a `type`")?.to_owned();
        self.calls.retain(|call| !call.done());
        if self.calls.len() >= MOST_PENDING {
            return Err(format!("{MOST_PENDING} commands are pending; wait for some of them"));
        }
        let payload = Some(request["payload"].take()).filter(|it| !it.is_null());
        let step = (self.service.translate)(&command, payload.unwrap_or(json!({})));
        let (runtime, requester) = (self.service.runtime.clone(), self.requester.clone());
        let submitted = spawn_blocking(move || {
            let runtime = runtime.upgrade().ok_or("the runtime is closed")?;
            runtime.submit_call(&step.tool, step.arguments, &requester).map_err(|it| it.to_string())
        });
        let call = submitted.await.map_err(|error| error.to_string())??;
        self.calls.push(call.clone());
        Ok(call)
    }
}

pub(crate) async fn serve(service: Arc<Service>, mut socket: WebSocket) {
    converse(service, &mut socket).await;
    let _ = socket.send(Message::Close(None)).await;
}

async fn converse(service: Arc<Service>, socket: &mut WebSocket) -> Option<()> {
    log_in(&service, socket).await?;
    let name = format!("socket {}", cortexel_loopback::random_name().ok()?);
    let requester = Requester::new(Origin::Socket, "socket", name, &service.project);
    let (mut session, mut replies) =
        (Session { service, requester, calls: Vec::new() }, JoinSet::new());
    let mut heartbeat = interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
    loop {
        tokio::select! {
            _ = heartbeat.tick() => socket.send(Message::Ping(<_>::default())).await.ok()?,
            Some(ready) = replies.join_next() => send(socket, ready.ok()?).await?,
            request = receive(socket) => {
                let mut request = request?;
                if request["type"] == "heartbeat" {
                    send(socket, reply(&request, Ok(json!({"pong": true})))).await?;
                    continue;
                }
                match session.submit(&mut request).await {
                    Ok(call) => drop(replies.spawn_blocking(move || reply(&request, outcome(&call)))),
                    Err(why) => send(socket, reply(&request, Err(why))).await?,
                }
            }
        }
    }
}
