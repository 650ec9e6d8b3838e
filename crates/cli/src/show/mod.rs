//! Text for a person at a terminal.

mod account;
mod page;
mod states;
mod units;

pub use self::{account::account, page::printable};
