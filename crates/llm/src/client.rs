//! Asks for a reply until one arrives whole.

use ureq::http::{self, HeaderValue, Uri};

use crate::{
    Cancel, Endpoint, Error, Event, Protocol, Reply, Request, anthropic,
    draft::Draft,
    exchange::Exchange,
    failure::{Failure, backoff, header},
    openai::{self, NEW_LIMIT, OLD_LIMIT},
    wire::{Decoder, read_reply},
};

/// A model to ask. It may be shared between threads.
#[derive(Clone, Debug)]
pub struct Client {
    endpoint: Endpoint,
    url: Uri,
}

impl Client {
    /// Checks the endpoint's settings, without connecting.
    pub fn new(endpoint: Endpoint) -> Result<Self, Error> {
        Ok(Self { url: endpoint.url()?, endpoint })
    }

    /// The endpoint that it was made with.
    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Blocks until a reply is whole, calling `listener` on this thread as it arrives.
    /// Nothing of a failed attempt is returned, so a retry cannot make a tool run twice.
    pub fn stream(
        &self,
        request: &Request,
        cancel: &Cancel,
        listener: &mut dyn FnMut(Event),
    ) -> Result<Reply, Error> {
        let retries = &self.endpoint.retries;
        let mut limit = if self.endpoint.is_own_service(&self.url) { NEW_LIMIT } else { OLD_LIMIT };
        let mut attempt = 0;
        loop {
            cancel.check()?;
            let outcome = self.attempt(request, limit, cancel, listener);
            cancel.check()?;
            let Failure { error, may_pass, wait } = match outcome {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let mut error = error.scrubbed(self.endpoint.secret());
            if limit == OLD_LIMIT && asks_for_new_limit(&error) {
                limit = NEW_LIMIT;
                continue;
            }
            if !may_pass || attempt == retries.count {
                return Err(error);
            }
            attempt += 1;
            let why = error.detail().cloned().unwrap_or_default();
            let wait = wait.unwrap_or_else(|| backoff(retries, attempt));
            if wait > retries.longest_wait {
                return Err(Error::WaitTooLong { wait, why });
            }
            listener(Event::Retrying { attempt, wait, why });
            cancel.sleep(wait)?;
        }
    }

    fn attempt(
        &self,
        request: &Request,
        limit: &str,
        cancel: &Cancel,
        listener: &mut dyn FnMut(Event),
    ) -> Result<Reply, Failure> {
        let exchange = Exchange::start(self.post(request, limit)?, self.endpoint.timeouts, cancel)?;
        let head = exchange.head()?;
        let status = head.status.as_u16();
        if status == 401 && self.endpoint.secret().is_none() {
            return Err(self.endpoint.missing_key().into());
        }
        if !head.status.is_success() {
            return Err(Failure::from_response(status, &head.headers, &exchange.text()));
        }
        let media = header(&head.headers, "content-type").unwrap_or_default();
        if !media.to_ascii_lowercase().starts_with("text/event-stream") {
            return Err(Error::Protocol(format!(
                "it is not a stream of events: {}",
                exchange.text()
            ))
            .into());
        }
        let decoder: &mut dyn Decoder = match self.endpoint.protocol {
            Protocol::Anthropic => &mut anthropic::Events::default(),
            Protocol::OpenAi => &mut openai::Chunks::default(),
        };
        read_reply(decoder, Draft::new(request, listener), || exchange.chunk())
    }

    fn post(&self, request: &Request, limit: &str) -> Result<http::Request<String>, Error> {
        let unusable = |error: http::Error| Error::Endpoint(error.to_string());
        let model = &self.endpoint.model;
        let mut post = http::Request::post(&self.url)
            .header("content-type", "application/json")
            .header("accept", "text/event-stream");
        let (body, key_header, key_prefix) = match self.endpoint.protocol {
            Protocol::Anthropic => {
                post = post.header("anthropic-version", anthropic::VERSION);
                (anthropic::body(model, request), "x-api-key", "")
            }
            Protocol::OpenAi => (openai::body(model, request, limit), "authorization", "Bearer "),
        };
        if let Some(key) = self.endpoint.secret() {
            let mut value = HeaderValue::try_from(format!("{key_prefix}{key}"))
                .map_err(|error| unusable(error.into()))?;
            value.set_sensitive(true);
            post = post.header(key_header, value);
        }
        post.body(body.to_string()).map_err(unusable)
    }
}

/// OpenAI's reasoning models say so when they are reached through a gateway.
fn asks_for_new_limit(error: &Error) -> bool {
    matches!(error, Error::BadRequest { message, .. } if message.contains(NEW_LIMIT) && message.contains("not supported"))
}
