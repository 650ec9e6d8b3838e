//! Text for a person at a terminal.

mod account;
mod page;
mod states;
mod store;
mod units;

pub use self::{account::account, page::printable, store::*};
