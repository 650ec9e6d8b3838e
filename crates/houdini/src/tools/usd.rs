//! The usd tools.

mod chain;

pub(super) use chain::Tip;

use super::Handler;

pub(super) const HANDLERS: &[(&str, Handler)] = &[];
