//! One HTTP request, on a thread of its own so that the caller is never stuck in a system call.

use std::{
    io::{ErrorKind, Read},
    thread,
    time::Instant,
};

use crossbeam::channel::{Receiver, Sender, bounded, select_biased};
use ureq::{
    Agent,
    http::{self, response::Parts},
    tls::{RootCerts, TlsConfig},
};

use crate::{Cancel, Error, Timeouts, endpoint::is_loopback, failure::Failure};

const CHUNK_BYTES: usize = 16 << 10;
const MAX_ERROR_BYTES: usize = 64 << 10;

/// Dropping it closes the connection.
pub(crate) struct Exchange<'a> {
    agent: Agent,
    head: Receiver<Result<Parts, Failure>>,
    chunks: Receiver<Result<Vec<u8>, Failure>>,
    cancel: &'a Cancel,
    timeouts: Timeouts,
    started: Instant,
}

impl<'a> Exchange<'a> {
    pub fn start(
        request: http::Request<String>,
        timeouts: Timeouts,
        cancel: &'a Cancel,
    ) -> Result<Self, Error> {
        let agent = agent(request.uri(), timeouts);
        let ((send_head, head), (send_chunk, chunks)) = (bounded(1), bounded(16));
        let (worker, url) = (agent.clone(), request.uri().to_string());
        let work = move || match worker.run(request) {
            Ok(response) => {
                let (parts, body) = response.into_parts();
                let _ = send_head.send(Ok(parts));
                forward(body.into_reader(), &send_chunk);
            }
            Err(error) => drop(send_head.send(Err(no_response(url, &error)))),
        };
        (thread::Builder::new().name("cortexel-llm".into()).spawn(work))
            .map_err(|error| Error::Interrupted(format!("no thread could start: {error}")))?;
        Ok(Self { agent, head, chunks, cancel, timeouts, started: Instant::now() })
    }

    pub fn head(&self) -> Result<Parts, Failure> {
        self.receive(&self.head)?.ok_or_else(|| Error::Interrupted("no response".into()).into())
    }

    /// The next piece of the body, or `None` at its end.
    pub fn chunk(&self) -> Result<Option<Vec<u8>>, Failure> {
        self.receive(&self.chunks)
    }

    /// As much as can be had of the start of the body.
    pub fn text(&self) -> String {
        let mut body = Vec::new();
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = self.chunk()
        {
            body.extend(chunk);
        }
        String::from_utf8_lossy(&body).into_owned()
    }

    fn receive<T>(&self, from: &Receiver<Result<T, Failure>>) -> Result<Option<T>, Failure> {
        let Timeouts { idle, reply, .. } = self.timeouts;
        let left = reply.saturating_sub(self.started.elapsed());
        if !left.is_zero() {
            select_biased! {
                recv(self.cancel.signal) -> _ => return Err(Error::Cancelled.into()),
                recv(from) -> received => return received.ok().transpose(),
                default(idle.min(left)) => {}
            }
        }
        if idle < left {
            return Err(Error::Interrupted(format!("nothing arrived for {idle:?}")).into());
        }
        let error = Error::Interrupted(format!("it took more than {reply:?}"));
        Err(Failure { may_pass: false, ..error.into() })
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        self.agent.clone().shutdown();
    }
}

/// Each exchange has its own agent, because shutting one down closes all its connections.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster")]
fn agent(url: &http::Uri, timeouts: Timeouts) -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("cortexel/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_resolve(Some(timeouts.connect))
        .timeout_connect(Some(timeouts.connect));
    if is_loopback(url) { config.proxy(None) } else { config }.build().into()
}

fn forward(mut body: impl Read, chunks: &Sender<Result<Vec<u8>, Failure>>) {
    let mut buffer = vec![0; CHUNK_BYTES];
    loop {
        let chunk = match body.read(&mut buffer) {
            Ok(0) => return,
            Ok(length) => Ok(buffer[..length].to_vec()),
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(error) => Err(Error::Interrupted(error.to_string()).into()),
        };
        let failed = chunk.is_err();
        if chunks.send(chunk).is_err() || failed {
            return;
        }
    }
}

fn no_response(url: String, error: &ureq::Error) -> Failure {
    use ErrorKind::*;
    let why = error.to_string();
    let kind = if let ureq::Error::Io(error) = error { error.kind() } else { Other };
    match (error, kind) {
        (_, UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe) => {
            Error::Interrupted(why).into()
        }
        (ureq::Error::Protocol(_), _) => Error::Protocol(why).into(),
        // A bad certificate or handshake will be as bad next time.
        (ureq::Error::Rustls(_) | ureq::Error::Tls(_), _) | (_, InvalidData) => {
            Failure { may_pass: false, ..Error::Unreachable { url, why }.into() }
        }
        _ => Error::Unreachable { url, why }.into(),
    }
}
