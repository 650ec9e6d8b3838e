//! Reflection, each system switched on and off.

mod association;
mod composition;
mod inquiry;
mod profile;
mod verification;
