//! The runtime's errors as Python's exceptions.

use std::iter::successors;

use cortexel::{Error, memory::MemoryError};
use pyo3::{PyErr, import_exception};

mod exception {
    use super::import_exception;

    import_exception!(cortexel.errors, Error);
    import_exception!(cortexel.errors, InvalidInputError);
    import_exception!(cortexel.errors, ProtectedQuotaExceededError);
    import_exception!(cortexel.errors, StoreError);
}

pub type Result<T> = std::result::Result<T, Failure>;

/// An error on its way to Python. It can be made without the GIL.
pub enum Failure {
    Runtime(Error),
    Argument(String),
    Inspector(cortexel_inspect::Error),
    Serving(std::io::Error),
    Unusable(&'static str),
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Runtime(error.into())
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Runtime(error) => raised(&error),
            Failure::Argument(message) => exception::InvalidInputError::new_err(message),
            Failure::Inspector(error) => exception::Error::new_err(error.to_string()),
            Failure::Serving(error) => exception::Error::new_err(error.to_string()),
            Failure::Unusable(message) => exception::Error::new_err(message),
        }
    }
}

/// The exception for one of the runtime's errors.
pub fn raised(error: &Error) -> PyErr {
    let causes = successors(Some(error as &dyn std::error::Error), |error| error.source());
    let message = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
    match error {
        Error::Memory(MemoryError::ProtectedQuotaExceeded { .. }) => {
            exception::ProtectedQuotaExceededError::new_err(message)
        }
        Error::Store(_) | Error::ReadOnly(_) | Error::NotSaved(_) | Error::ErasureUnfinished(_) => {
            exception::StoreError::new_err(message)
        }
        Error::Engine(_) | Error::Embed(_) | Error::Io { .. } => exception::Error::new_err(message),
        _ => exception::InvalidInputError::new_err(message),
    }
}

pub fn from_json<T: serde::de::DeserializeOwned>(json: &str) -> Result<T> {
    // By way of a value, so that the message does not point into JSON that the caller never saw.
    let value = serde_json::from_str(json)
        .map_err(|_| Failure::Argument("numbers must be finite, and text valid Unicode".into()))?;
    serde_json::from_value(value).map_err(|error| Failure::Argument(error.to_string()))
}

pub fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Failure::Argument(error.to_string()))
}
