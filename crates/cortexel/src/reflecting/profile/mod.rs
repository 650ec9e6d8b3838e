//! The person's profile and their biometric samples. `docs/person.md` describes both.

mod answers;
mod biometrics;
mod questions;
mod shelf;

use bevy_ecs::world::World;
use cortexel_agent::Situation;
use cortexel_core::{Envelope, Id, Time};
pub use cortexel_reflect::profile::Summary;
use cortexel_reflect::{
    profile::{Calibrate, coaching, summary},
    verification::ResetTrust,
};
use serde::Serialize;

pub(crate) use self::shelf::Shelf;
pub use self::{
    answers::Answers,
    biometrics::{BodyLoad, SamplesTaken},
    questions::{QUESTIONS, Question},
};
use crate::{Result, Runtime, acting::require_the_person};

/// How the person would be treated at one moment of a scene.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CheckIn {
    /// When.
    pub time: Time,
    /// Whether the gate counts them as depleted, and so asks before each change.
    pub depleted: bool,
    /// How an agent is told to speak.
    pub coaching: Vec<&'static str>,
}

impl CheckIn {
    pub(crate) fn at(world: &World, session: Id, time: Time) -> Self {
        let depleted = Situation::at(world, session, time).depleted;
        Self { time, depleted, coaching: coaching(world) }
    }
}

/// The inputs of a recalibration. Boundaries, claims and memories are not its business.
pub(crate) fn recalibration(time: Time) -> Vec<Envelope> {
    vec![Envelope::new(time, Calibrate::Reset), Envelope::new(time, ResetTrust {})]
}

impl Runtime {
    /// The profile, and the thresholds in force.
    pub fn profile(&self) -> Result<Summary> {
        self.read(summary)
    }

    /// Sets the profile from the person's answers. The one that it replaces can be restored.
    pub fn intake(&self, answers: &Answers) -> Result<Summary> {
        require_the_person("answer the intake")?;
        self.calibrate(|now| vec![Envelope::new(now, Calibrate::Set(answers.traits()))])
    }

    /// Puts the profile aside, and sets the trust score to 0.
    pub fn recalibrate(&self) -> Result<Summary> {
        self.calibrate(recalibration)
    }

    /// Brings back the profile that the last intake or recalibration put aside.
    pub fn restore_profile(&self) -> Result<Summary> {
        require_the_person("restore a profile")?;
        self.calibrate(|now| vec![Envelope::new(now, Calibrate::Restore)])
    }

    fn calibrate(&self, inputs: impl FnOnce(Time) -> Vec<Envelope>) -> Result<Summary> {
        self.write(|writer| writer.apply(inputs(writer.now)).map(|()| summary(writer.world())))
    }
}
