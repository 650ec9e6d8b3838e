//! `ledger`.

use crate::{Output, store::Store};

#[derive(clap::Args)]
pub struct Ledger {}

pub fn ledger(_: Ledger, _: &Store, _: &Output) -> anyhow::Result<u8> {
    anyhow::bail!("not built yet")
}
