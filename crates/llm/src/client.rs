//! Asks for a reply until one arrives whole.

use crate::{Cancel, Endpoint, Error, Event, Reply, Request};

/// A model to ask. It may be shared between threads.
#[derive(Clone, Debug)]
pub struct Client {
    endpoint: Endpoint,
}

impl Client {
    /// Checks the endpoint's settings, without connecting.
    pub fn new(endpoint: Endpoint) -> Result<Self, Error> {
        endpoint.url()?;
        Ok(Self { endpoint })
    }

    /// The endpoint that it was made with.
    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Blocks until a reply is whole, calling `listener` on this thread as it arrives.
    pub fn stream(
        &self,
        _request: &Request,
        cancel: &Cancel,
        _listener: &mut dyn FnMut(Event),
    ) -> Result<Reply, Error> {
        cancel.check()?;
        Err(Error::Endpoint("streaming is not built yet".into()))
    }
}
