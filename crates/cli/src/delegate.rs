//! `delegate`.

use crate::{Output, store::Store};

#[derive(clap::Args)]
pub struct Delegate {}

pub fn delegate(_: Delegate, _: &Store, _: &Output) -> anyhow::Result<u8> {
    anyhow::bail!("not built yet")
}
