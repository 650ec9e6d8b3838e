//! The runtime's side of reflection: what reads words, and so happens before an input is made.

pub mod association;
pub mod composition;
pub mod inquiry;
pub mod profile;
pub mod verification;
