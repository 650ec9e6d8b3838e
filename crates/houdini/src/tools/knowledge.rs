//! The knowledge tools.

use super::Handler;

pub(super) const HANDLERS: &[(&str, Handler)] = &[];
