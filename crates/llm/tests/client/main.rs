//! The client against raw bytes served on 127.0.0.1.

mod decoding;
mod retries;
mod server;
mod settings;
