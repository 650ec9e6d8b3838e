//! `health`.

use crate::{Output, store::Store};

#[derive(clap::Args)]
pub struct Health {}

pub fn health(_: Health, _: &Store, _: &Output) -> anyhow::Result<u8> {
    anyhow::bail!("not built yet")
}
