//! Serves the page and its views to a browser on this machine.

use std::{
    io,
    net::{Ipv4Addr, TcpListener},
    sync::Arc,
    thread::{self, JoinHandle},
};

use axum::{
    Router,
    extract::{Path, Query, Request, State, rejection::QueryRejection},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{Html, IntoResponse, Response},
    routing::get,
};
use serde::Deserialize;
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tokio::sync::oneshot;

use crate::{Ask, Error, Inspector, Result, page};

/// Views that may be worked on at once; the rest wait their turn.
const WORKERS: usize = 4;
const JSON: &str = "application/json";
const METRICS: &str = "text/plain; version=0.0.4; charset=utf-8";

/// A running server. Dropping it stops it.
pub struct Server {
    url: String,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

struct Site {
    inspector: Inspector,
    token: String,
    port: u16,
}

impl Inspector {
    /// Serves on the loopback address, from a thread of its own. Port 0 stands for any free one.
    pub fn serve(self, port: u16) -> Result<Server> {
        Server::start(self, port).map_err(|reason| Error::Serve { port, reason })
    }
}

impl Server {
    /// The page's address, with the token that it needs.
    pub fn url(&self) -> &str {
        &self.url
    }

    fn start(inspector: Inspector, port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        let mut secret = [0; 16];
        getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
        let (token, port) =
            (format!("{:032x}", u128::from_le_bytes(secret)), listener.local_addr()?.port());
        let url = format!("http://127.0.0.1:{port}/?token={token}");

        let site = Arc::new(Site { inspector, token, port });
        let routes = Router::new()
            .route("/", get(|| async { Html(page::served()) }))
            .route("/api/{name}", get(view))
            .route("/metrics", get(metrics))
            .layer(middleware::from_fn_with_state(Arc::clone(&site), guard))
            .with_state(site);
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let tasks = builder.enable_all().max_blocking_threads(WORKERS).build()?;
        let listener = tasks.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        tasks.spawn(axum::serve(listener, routes).into_future());
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("cortexel-inspect".into()).spawn(move || {
            let _ = tasks.block_on(stopped);
            // A long seek must not hold up whoever is closing.
            tasks.shutdown_background();
        })?;
        Ok(Self { url, running: Some((stop, thread)) })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

#[derive(Deserialize)]
struct Token {
    token: String,
}

impl Site {
    /// Another name for this address is how a foreign page would get round the browser's rules.
    fn is_from_here(&self, headers: &HeaderMap) -> bool {
        let text = |name| headers.get(name).map(|it: &HeaderValue| it.to_str().unwrap_or_default());
        let is_ours = |host: &str| {
            ["127.0.0.1", "localhost"].iter().any(|it| host == format!("{it}:{}", self.port))
        };
        text(header::HOST).is_some_and(is_ours)
            && text(header::ORIGIN).is_none_or(|it| it.strip_prefix("http://").is_some_and(is_ours))
    }

    fn has_token(&self, request: &Request) -> bool {
        let header = request.headers().get(header::AUTHORIZATION);
        let bearer = header.and_then(|it| it.to_str().ok()?.split_once(' '));
        let bearer =
            bearer.filter(|it| it.0.eq_ignore_ascii_case("bearer")).map(|it| it.1.as_bytes());
        let query = Query::<Token>::try_from_uri(request.uri()).ok();
        let mut given = bearer.into_iter().chain(query.as_ref().map(|it| it.token.as_bytes()));
        given.any(|token| token.ct_eq(self.token.as_bytes()).into())
    }
}

fn answer(status: StatusCode, body: &Value) -> Response {
    (status, [(header::CONTENT_TYPE, JSON)], body.to_string()).into_response()
}

fn refusal(status: StatusCode, why: impl ToString) -> Response {
    answer(status, &json!({"error": why.to_string()}))
}

async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let mut response = if !site.is_from_here(request.headers()) {
        refusal(StatusCode::FORBIDDEN, "the inspector answers only its own page, at 127.0.0.1")
    } else if !site.has_token(&request) {
        refusal(StatusCode::UNAUTHORIZED, "open the whole address that was printed, with its token")
    } else {
        next.run(request).await
    };
    let headers = [
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
    ];
    response.headers_mut().extend(headers.map(|(name, it)| (name, HeaderValue::from_static(it))));
    response
}

/// Does the work off the server's thread, and holds nothing while the browser reads the answer.
async fn work(job: impl FnOnce() -> Result<Response> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(job).await {
        Ok(Ok(response)) => response,
        Ok(Err(error @ Error::Unknown(_))) => refusal(StatusCode::NOT_FOUND, error),
        Ok(Err(error @ Error::Closed)) => refusal(StatusCode::GONE, error),
        Ok(Err(error)) => refusal(StatusCode::BAD_REQUEST, error),
        Err(error) => refusal(StatusCode::INTERNAL_SERVER_ERROR, error),
    }
}

async fn view(
    State(site): State<Arc<Site>>,
    Path(name): Path<String>,
    ask: Result<Query<Ask>, QueryRejection>,
) -> Response {
    match ask {
        Ok(ask) => {
            work(move || Ok(answer(StatusCode::OK, &site.inspector.view(&name, &ask)?))).await
        }
        Err(error) => refusal(StatusCode::BAD_REQUEST, error.body_text()),
    }
}

async fn metrics(State(site): State<Arc<Site>>) -> Response {
    work(move || {
        let text = site.inspector.run(0)?.profiler.metrics()?;
        Ok(([(header::CONTENT_TYPE, METRICS)], text).into_response())
    })
    .await
}
