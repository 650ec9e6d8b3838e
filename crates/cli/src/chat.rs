//! `chat`.

use crate::{Output, store::Store};

#[derive(clap::Args)]
pub struct Chat {}

pub fn chat(_: Chat, _: &Store, _: &Output) -> anyhow::Result<u8> {
    anyhow::bail!("not built yet")
}
