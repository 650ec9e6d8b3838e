//! Sorts failures into those that may pass and those that will not, and times the retries.

use std::time::{Duration, SystemTime};

use serde_json::Value;
use ureq::http::HeaderMap;

use crate::{Error, Retries, wire::string};

/// A failed attempt. Its text may still hold the key.
#[derive(Debug)]
pub(crate) struct Failure {
    pub error: Error,
    pub may_pass: bool,
    /// The wait that the server asked for.
    pub wait: Option<Duration>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        use Error::*;
        let may_pass =
            matches!(error, Unreachable { .. } | Interrupted(_) | RateLimited(_) | Overloaded(_));
        Self { error, may_pass, wait: None }
    }
}

impl Failure {
    pub fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let mut failure = Self::from(classify(Some(status), body));
        failure.may_pass &= header(headers, "x-should-retry") != Some("false");
        failure.wait = asked_wait(headers, SystemTime::now());
        failure
    }

    pub fn in_stream(data: &str) -> Self {
        classify(None, data).into()
    }
}

fn classify(status: Option<u16>, body: &str) -> Error {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let error = if json["error"].is_null() { &json } else { &json["error"] };
    let said = [&error["message"], error, &error["detail"]].into_iter().find_map(Value::as_str);
    let said = match said {
        Some(said) => said.to_owned(),
        None if json.is_null() => body.trim().to_owned(),
        // Written afresh, so that no needless escape hides the key from scrubbing.
        None => json.to_string(),
    };
    let message = match status {
        Some(status) if said.is_empty() => format!("HTTP {status}"),
        Some(status) => format!("HTTP {status}: {said}"),
        None => said,
    };
    let names = [string(&error["code"]), string(&error["type"])];
    // OpenAI reports this as a 429, but no wait will mend it.
    if names.contains(&"insufficient_quota") || names.contains(&"billing_error") {
        return Error::Quota(message);
    }
    let code =
        error["code"].as_u64().filter(|code| (400..600).contains(code)).map(|code| code as u16);
    match status.or(code).or_else(|| names.into_iter().find_map(status_of)).unwrap_or(500) {
        401 | 403 => Error::Auth(message),
        402 => Error::Quota(message),
        429 => Error::RateLimited(message),
        408 | 409 | 500.. => Error::Overloaded(message),
        status => Error::BadRequest { status, message },
    }
}

/// The status that an error in a stream would have had before the stream began.
fn status_of(name: &str) -> Option<u16> {
    Some(match name {
        "invalid_request_error" | "context_length_exceeded" => 400,
        "authentication_error" | "invalid_api_key" => 401,
        "permission_error" => 403,
        "not_found_error" => 404,
        "request_too_large" => 413,
        "rate_limit_error" | "rate_limit_exceeded" => 429,
        _ => return None,
    })
}

pub(crate) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

fn asked_wait(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let number = |name, per_second: f64| {
        let count = header(headers, name)?.parse::<f64>().ok().filter(|count| *count >= 0.0)?;
        Some(Duration::try_from_secs_f64(count / per_second).unwrap_or(Duration::MAX))
    };
    let date = |name| httpdate::parse_http_date(header(headers, name)?).ok();
    // By the server's clock if it gives it, since ours may be wrong.
    let until = || date("retry-after")?.duration_since(date("date").unwrap_or(now)).ok();
    number("retry-after-ms", 1000.0).or_else(|| number("retry-after", 1.0)).or_else(until)
}

/// The wait before retry `attempt`, less up to a quarter so that agents do not retry in step.
pub(crate) fn backoff(retries: &Retries, attempt: u32) -> Duration {
    let doubled = retries.first_wait.saturating_mul(2u32.saturating_pow(attempt - 1));
    let wait = doubled.min(retries.longest_wait);
    wait - (wait / 4).mul_f64(fastrand::f64())
}
