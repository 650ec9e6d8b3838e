//! Serves clients on this machine over streamable HTTP.

use std::{io, sync::Arc};

use axum::{
    Router,
    body::Body,
    extract::Request,
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
};
use cortexel::acting::MOST_ARGUMENT_BYTES;
use cortexel_loopback::{Background, Denial, Listener, Rules, TokenPlace};
use http_body_util::BodyExt;
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use tempfile::NamedTempFile;
use tokio_util::sync::CancellationToken;

use crate::{
    Service, THREAD, WORKERS,
    advert::Advert,
    connection::{Connection, Unheard},
    relay,
};

/// Leaves room for the envelope, so that it is the gate that explains the limit on arguments.
const MOST_BODY_BYTES: usize = 2 * MOST_ARGUMENT_BYTES;

/// A running server. Dropping it stops it, and cancels its clients' calls.
pub struct HttpServer {
    port: u16,
    token: String,
    project: String,
    advert: Option<NamedTempFile>,
    running: Background,
}

impl Service {
    /// Serves on the loopback address, from a thread of its own. Port 0 stands for any free one.
    pub fn serve_http(self, port: u16) -> io::Result<HttpServer> {
        let listener = Listener::bind(port).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot serve MCP on port {port}: {error}"))
        })?;
        let (port, token, relayed) = (listener.port(), listener.token().to_owned(), self.clone());
        let project = self.project.canonicalize().unwrap_or_else(|_| self.project.clone());
        let project = project.to_string_lossy().into_owned();
        let connect = move || {
            let mut connection = Connection::new(self.clone())?;
            connection.needs_handshake = true;
            Ok(connection)
        };
        let mut config = StreamableHttpServerConfig::default();
        config.max_request_body_bytes = MOST_BODY_BYTES;
        let sessions = Arc::new(LocalSessionManager::default());
        let routes = Router::new()
            .route_service("/mcp", StreamableHttpService::new(connect, sessions, config))
            .layer(middleware::from_fn(notice_hanging_up))
            .route(relay::PATH, get(async move |request| relay::accept(relayed, request)));
        let rules = Rules { thread: THREAD, workers: WORKERS, token: TokenPlace::Header, refuse };
        Ok(HttpServer {
            port,
            token,
            project,
            advert: None,
            running: listener.serve(routes, rules)?,
        })
    }
}

impl HttpServer {
    /// The address to give a client.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/mcp", self.port)
    }

    /// What a client must send as `Authorization: Bearer`.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// Lets this user's [`attach`](crate::attach) find it by `name`, until it stops.
    pub fn advertise(&mut self, name: &str) -> io::Result<()> {
        let (token, project) = (self.token.clone(), self.project.clone());
        let advert = Advert { name: name.to_owned(), port: self.port, token, project };
        self.advert = Some(advert.publish()?);
        Ok(())
    }

    /// Serves for as long as the process lives.
    pub fn join(self) -> io::Result<()> {
        self.running.join()
    }
}

fn refuse(denial: Denial) -> Response {
    let why = match denial {
        Denial::Foreign => "this server answers only at 127.0.0.1, and no web page",
        Denial::Token => "send the server's token as `Authorization: Bearer TOKEN`",
    };
    (denial.status(), why).into_response()
}

/// A session outlives a dropped connection, but a call that no one waits for must not run.
async fn notice_hanging_up(mut request: Request, next: Next) -> Response {
    let unheard = CancellationToken::new();
    request.extensions_mut().insert(Unheard(unheard.clone()));
    let guard = unheard.drop_guard();
    next.run(request).await.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let _lives_as_long_as_the_body = &guard;
            frame
        }))
    })
}
