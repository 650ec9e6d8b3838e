//! Association.
