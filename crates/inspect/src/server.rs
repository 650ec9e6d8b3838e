//! Serves the page and its views to a browser on this machine.

use std::{io, sync::Arc};

use axum::{
    Router,
    extract::{Path, Query, State, rejection::QueryRejection},
    http::{HeaderValue, StatusCode, header},
    middleware,
    response::{Html, IntoResponse, Response},
    routing::get,
};
use cortexel_loopback::{Background, Denial, Listener, Rules, TokenPlace};
use serde_json::{Value, json};

use crate::{Ask, Error, Inspector, Result, page};

/// Views that may be worked on at once; the rest wait their turn.
const WORKERS: usize = 4;
const JSON: &str = "application/json";
const METRICS: &str = "text/plain; version=0.0.4; charset=utf-8";

/// A running server. Dropping it stops it.
pub struct Server {
    url: String,
    _running: Background,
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
        let listener = Listener::bind(port)?;
        let url = format!("http://127.0.0.1:{}/?token={}", listener.port(), listener.token());
        let routes = Router::new()
            .route("/", get(|| async { Html(page::served()) }))
            .route("/api/{name}", get(view))
            .route("/metrics", get(metrics))
            .layer(middleware::map_response(async |response| kept_private(response)))
            .with_state(Arc::new(inspector));
        let rules = Rules {
            thread: "cortexel-inspect",
            workers: WORKERS,
            token: TokenPlace::HeaderOrQuery,
            refuse,
        };
        Ok(Self { url, _running: listener.serve(routes, rules)? })
    }
}

fn answer(status: StatusCode, body: &Value) -> Response {
    (status, [(header::CONTENT_TYPE, JSON)], body.to_string()).into_response()
}

fn refusal(status: StatusCode, why: impl ToString) -> Response {
    answer(status, &json!({"error": why.to_string()}))
}

fn refuse(denial: Denial) -> Response {
    let why = match denial {
        Denial::Foreign => "the inspector answers only its own page, at 127.0.0.1",
        Denial::Token => "open the whole address that was printed, with its token",
    };
    kept_private(refusal(denial.status(), why))
}

fn kept_private(mut response: Response) -> Response {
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
    State(inspector): State<Arc<Inspector>>,
    Path(name): Path<String>,
    ask: Result<Query<Ask>, QueryRejection>,
) -> Response {
    match ask {
        Ok(ask) => work(move || Ok(answer(StatusCode::OK, &inspector.view(&name, &ask)?))).await,
        Err(error) => refusal(StatusCode::BAD_REQUEST, error.body_text()),
    }
}

async fn metrics(State(inspector): State<Arc<Inspector>>) -> Response {
    work(move || {
        let text = inspector.run(0)?.profiler.metrics()?;
        Ok(([(header::CONTENT_TYPE, METRICS)], text).into_response())
    })
    .await
}
