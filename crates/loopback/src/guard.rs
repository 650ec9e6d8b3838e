//! Decides which requests are let in.

use axum::{
    extract::{Query, Request},
    http::{HeaderMap, HeaderValue, StatusCode, header},
};
use serde::Deserialize;
use subtle::ConstantTimeEq;

/// Where a client gives the token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenPlace {
    /// As a bearer token.
    Header,
    /// That, or as `?token=`, for a browser's address bar.
    HeaderOrQuery,
    /// In the protocol that the request opens, whose server must check it.
    Protocol,
}

/// Why a request is not let in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denial {
    /// Its `Host` or `Origin` is not this server's.
    Foreign,
    /// Its token is missing or wrong.
    Token,
}

impl Denial {
    /// The status that goes with it.
    pub fn status(self) -> StatusCode {
        match self {
            Self::Foreign => StatusCode::FORBIDDEN,
            Self::Token => StatusCode::UNAUTHORIZED,
        }
    }
}

pub(crate) struct Guard {
    pub port: u16,
    pub token: String,
    pub place: TokenPlace,
}

#[derive(Deserialize)]
struct Token {
    token: String,
}

impl Guard {
    pub fn denial(&self, request: &Request) -> Option<Denial> {
        if !self.is_from_here(request.headers()) {
            return Some(Denial::Foreign);
        }
        (self.place != TokenPlace::Protocol && !self.has_token(request)).then_some(Denial::Token)
    }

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
        let query = Query::<Token>::try_from_uri(request.uri())
            .ok()
            .filter(|_| self.place == TokenPlace::HeaderOrQuery);
        let mut given = bearer.into_iter().chain(query.as_ref().map(|it| it.token.as_bytes()));
        given.any(|token| token.ct_eq(self.token.as_bytes()).into())
    }
}
