//! Inquiry.
