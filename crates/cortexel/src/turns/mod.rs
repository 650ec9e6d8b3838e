//! Turns: a prompt, and the model calls and tool calls that answer it.
//!
//! ```no_run
//! use cortexel::{Runtime, turns::{TurnEvent, TurnOptions}};
//!
//! let runtime = Runtime::in_memory()?;
//! let turn = runtime.submit_turn("How warm is the rim light?", TurnOptions::chat("."))?;
//! for event in turn.events() {
//!     if let TurnEvent::Text { text } = event {
//!         print!("{text}");
//!     }
//! }
//! println!("\n{}", turn.result().status);
//! # Ok::<(), cortexel::Error>(())
//! ```

mod asking;
mod attention;
mod briefing;
mod conversation;
mod ending;
mod handle;
mod opening;
mod record;
mod reflex;
mod run;
mod submit;
mod tools;
mod window;

pub use cortexel_agent::TurnStatus;

pub(crate) use self::conversation::Conversations;
pub use self::{
    handle::{Turn, TurnEvent, TurnResult},
    submit::{MOST_PROMPT_BYTES, TurnOptions},
};
