//! The operation by which a model gives verdicts.

use super::{Effect, Operation};
use crate::reflecting::verification::resolve_verifications;

pub(super) fn operations() -> [Operation; 1] {
    let about =
        "Give verdicts on pending claims. Judge only whether each answer truly meets its intent.";
    [Operation::new("resolve_verifications", Effect::Adds, about, resolve_verifications)]
}
