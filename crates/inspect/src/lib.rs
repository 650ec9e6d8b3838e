//! Shows worlds in a browser, live or after any past input.
//!
//! ```
//! use cortexel::Runtime;
//! use cortexel_inspect::{Inspector, Run};
//!
//! let runtime = Runtime::in_memory()?;
//! let server = Inspector::new([Run::live("my agent", &runtime)?]).serve(0)?;
//! println!("open {}", server.url());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `page/api.d.ts` describes what the page is given.

mod allowance;
mod error;
mod page;
mod report;
mod run;
mod server;
mod views;

pub use error::{Error, Result};
pub use run::Run;
pub use server::Server;
pub use views::Ask;

/// One run to look at, or two to compare.
pub struct Inspector {
    runs: Vec<Run>,
}

impl Inspector {
    /// Looks at these runs.
    pub fn new(runs: impl IntoIterator<Item = Run>) -> Self {
        Self { runs: runs.into_iter().collect() }
    }
}
