//! Reflection, each system switched on and off.

mod association;
mod composition;
mod inquiry;
mod verification;
mod profile;
