//! The operation on the person's profile. Comments on fields are what a model reads.

use cortexel_reflect::verification::Trust;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Caller, Effect, Operation, coach::NoArguments};
use crate::{Id, Result, Runtime, person};

pub(super) fn operations() -> [Operation; 1] {
    [Operation::new(
        "trigger_cognitive_recalibration",
        Effect::Sets,
        "Reset the person's profile and the trust score, only when they ask. `cortexel intake --restore` brings the profile back.",
        recalibrate,
    )]
}

#[derive(Serialize, JsonSchema)]
struct Recalibrated {
    status: &'static str,
    user_id: Id,
    intake_complete: bool,
    trust_score: f64,
}

fn recalibrate(runtime: &Runtime, _: &Caller, _: NoArguments) -> Result<Recalibrated> {
    let intake_complete = runtime.recalibrate()?.intake_complete;
    let trust_score = runtime.read(|world| Trust::of(world).view().score)?;
    Ok(Recalibrated { status: "recalibrated", user_id: person(), intake_complete, trust_score })
}
