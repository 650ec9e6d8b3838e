//! `audit`.

use crate::{Output, store::Store};

#[derive(clap::Args)]
pub struct Audit {}

pub fn audit(_: Audit, _: &Store, _: &Output) -> anyhow::Result<u8> {
    anyhow::bail!("not built yet")
}
