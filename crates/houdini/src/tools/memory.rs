//! The memory tools.

use super::Handler;

pub(super) const HANDLERS: &[(&str, Handler)] = &[];
