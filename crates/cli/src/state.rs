//! `state`. The comments on arguments are the text of `--help`.

use anyhow::Result;
use clap::Args;
use cortexel::{
    Correction,
    cognition::{Burnout, Energy, Momentum},
    person,
};

use crate::{DONE, Output, memories::named, store::Store};

#[derive(Args)]
pub struct State {
    /// Say how you really are: crashed, cold_start, building, rolling or peak
    #[arg(long, value_parser = named::<Momentum>)]
    momentum: Option<Momentum>,
    /// green, yellow, orange or red
    #[arg(long, value_parser = named::<Burnout>)]
    burnout: Option<Burnout>,
    /// depleted, low, medium or high
    #[arg(long, value_parser = named::<Energy>)]
    energy: Option<Energy>,
}

pub fn state(
    State { momentum, burnout, energy }: State,
    store: &Store,
    output: &Output,
) -> Result<u8> {
    let state = match (momentum, burnout, energy) {
        (None, None, None) => store.or_empty()?.state(person())?,
        _ => Some(store.create()?.correct(person(), Correction { momentum, burnout, energy })?),
    };
    output.print(&state, || match &state {
        Some(state @ cortexel::State { momentum, burnout, energy, burst, time, .. }) => {
            let outlook = crate::show::outlook(state).map(|it| it + "\n").unwrap_or_default();
            format!("As of {time}: momentum {momentum}, burnout {burnout}, energy {energy}, burst {burst}\n{outlook}")
        }
        None => "There is no estimate yet; replaying transcripts into the store makes one.\n".into(),
    })?;
    Ok(DONE)
}
