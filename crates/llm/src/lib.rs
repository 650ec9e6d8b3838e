//! Streams a reply from Anthropic's Messages API or an OpenAI-compatible chat endpoint.
//!
//! ```no_run
//! use cortexel_llm::{Cancel, Client, Endpoint, Event, Message, Protocol, Request};
//!
//! let client = Client::new(Endpoint::new(Protocol::OpenAi, "http://localhost:11434", "qwen3"))?;
//! let request = Request { messages: vec![Message::user("Hello")], max_tokens: 1024, ..Request::default() };
//! let reply = client.stream(&request, &Cancel::new(), &mut |event| {
//!     if let Event::Text(text) = event {
//!         print!("{text}");
//!     }
//! })?;
//! println!("\n{} tokens", reply.usage.total());
//! # Ok::<(), cortexel_llm::Error>(())
//! ```

mod anthropic;
mod cancel;
mod client;
mod draft;
mod endpoint;
mod error;
mod exchange;
mod failure;
mod hiding;
mod message;
mod openai;
mod wire;

pub use cancel::Cancel;
pub use client::Client;
pub use endpoint::{Endpoint, Key, Protocol, Retries, Timeouts};
pub use error::Error;
pub use message::{
    Block, Event, Image, Message, Reply, Request, Role, StopReason, System, ToolInput, ToolResult,
    ToolSpec, ToolUse, Usage,
};

/// The most that a reply's text, reasoning and tool input may hold together, and the most that
/// one event of its stream may.
pub const MAX_REPLY_BYTES: usize = 16 << 20;
