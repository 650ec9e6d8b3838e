//! Text for a person at a terminal.

mod account;
pub mod page;
mod states;
mod store;
pub mod units;

pub use self::{
    account::account,
    page::{printable, verbatim},
    states::outlook,
    store::*,
};
