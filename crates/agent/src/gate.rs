//! The gate. It inhibits by default: a call goes on only if all five checks pass.

use bevy_ecs::prelude::*;
use cortexel_cognition::{Burnout, CognitionSettings, Energy, Estimate, Observation, Stream};
use cortexel_core::{Id, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Agenda, AwaitingApproval, Consent, Decision, Dispatched, Gate, GateSettings, Grant, Open, Risk,
    end::refuse,
};

/// How much load the person bears. Their profile sets it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tolerance {
    /// The load from which they count as depleted, whatever their energy.
    #[schemars(range(min = 0, max = 1))]
    pub depleting_load: f64,
}

impl Tolerance {
    /// That of a person with no profile.
    pub const USUAL: Self = Self { depleting_load: 0.85 };

    /// The entity on which the gate looks for it.
    pub fn holder() -> Id {
        Id::named("profile", "InitialAnchorAnnotations")
    }

    /// The person's, or else the usual.
    pub fn of(world: &World) -> Self {
        Self::holder().get(world).copied().unwrap_or(Self::USUAL)
    }

    /// Whether `load` is too much.
    pub fn is_depleted_by(self, load: f64) -> bool {
        load >= self.depleting_load
    }
}

/// The five checks, in the order in which a failure is reported.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// The person is not at RED.
    Anchor,
    /// The call has the consent that its level needs.
    Consent,
    /// Its arguments fit the schema and the tool's own check.
    Verification,
    /// Not too much of it is irreversible.
    Reversibility,
    /// The tool is known, and this caller may use it on this target.
    Scope,
}

/// Why a call may not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// The person is at RED.
    Red,
    /// The person said no.
    Rejected,
    /// No one answered in time.
    Silence,
    /// Its arguments do not fit the tool's schema.
    InvalidArguments,
    /// The tool's own check found against it.
    Unverified,
    /// It has more irreversible steps than one approval may cover.
    TooIrreversible,
    /// No tool has that name.
    UnknownTool,
    /// The tool is not on the caller's allowlist.
    NotAllowed,
    /// Its target is outside the caller's scope.
    OutOfScope,
    /// Its arguments are too large.
    TooLarge,
}

impl Refusal {
    /// The check that it belongs to.
    pub fn check(self) -> Check {
        match self {
            Self::Red => Check::Anchor,
            Self::Rejected | Self::Silence => Check::Consent,
            Self::InvalidArguments | Self::Unverified => Check::Verification,
            Self::TooIrreversible => Check::Reversibility,
            Self::UnknownTool | Self::NotAllowed | Self::OutOfScope | Self::TooLarge => {
                Check::Scope
            }
        }
    }

    /// The `error_type` that the caller and the record get.
    pub fn error_type(self) -> &'static str {
        match self {
            Self::Red => "StoppedAtRed",
            Self::Rejected => "Rejected",
            Self::Silence => "NotApproved",
            Self::InvalidArguments => "InvalidArguments",
            Self::Unverified => "Unverified",
            Self::TooIrreversible => "TooIrreversible",
            Self::UnknownTool => "ToolNotRegistered",
            Self::NotAllowed => "NotAllowed",
            Self::OutOfScope => "OutOfScope",
            Self::TooLarge => "TooLarge",
        }
    }
}

crate::display_as_stored!(Check, Refusal);

/// The person's state, as far as the gate cares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Situation {
    /// Whether burnout is RED.
    pub red: bool,
    /// Whether energy is depleted, or the load is very high.
    pub depleted: bool,
}

impl Situation {
    /// That of the session's own stream of state, or else of the person's. A state from before a
    /// break says nothing of now.
    pub fn at(world: &World, session: Id, now: Time) -> Self {
        let recent = || {
            let stream = session.get::<Stream>(world).or_else(|| Stream::person().get(world))?;
            let latest = world.entity(stream.latest?.entity(world)?);
            let age = now.since(latest.get::<Observation>()?.time);
            let settings = world.resource::<CognitionSettings>();
            latest.get::<Estimate>().filter(|_| settings.enabled && age < settings.break_seconds)
        };
        recent().map_or_else(Self::default, |it| Self {
            red: it.burnout == Burnout::Red,
            depleted: it.energy == Energy::Depleted || Tolerance::of(world).is_depleted_by(it.load),
        })
    }

    /// RED stops changes. It never stops reads or memory.
    pub fn stops(self, risk: Risk) -> bool {
        self.red && risk.mutates() && !risk.never_held
    }
}

/// Runs all five checks. A decision with neither a refusal nor a grant waits for the person.
pub fn judge(
    risk: Risk,
    objections: &[Refusal],
    offers: &[Grant],
    situation: Situation,
    settings: &GateSettings,
) -> Decision {
    let level = match risk.level() {
        Gate::Review if situation.depleted => Gate::Approve,
        level => level,
    };
    let is_enough = |offer: &&Grant| match offer.consent {
        Consent::Request => level == Gate::Review,
        Consent::Allowance => risk.takes_standing_consent() && !situation.depleted,
        Consent::Token | Consent::Batch => true,
        // These come only from the gate itself, and from an answer.
        Consent::NotNeeded | Consent::Approval | Consent::ApprovalForSession => false,
    };
    let grant = match level {
        Gate::None | Gate::Inform => Some(Grant { consent: Consent::NotNeeded, by: String::new() }),
        _ => offers.iter().find(is_enough).cloned(),
    };

    let mut refusals = objections.to_vec();
    // An unknown tool has no risk of its own to be stopped for.
    let is_known = !objections.contains(&Refusal::UnknownTool);
    refusals.extend((is_known && situation.stops(risk)).then_some(Refusal::Red));
    let is_too_much = risk.irreversible_steps > settings.max_irreversible_steps;
    refusals.extend(is_too_much.then_some(Refusal::TooIrreversible));
    let refusal = refusals.iter().copied().min_by_key(|it| it.check());

    let mut failed = Vec::from_iter(refusals.iter().map(|it| it.check()));
    failed.extend(grant.is_none().then_some(Check::Consent));
    failed.sort_unstable();
    failed.dedup();
    let grant = grant.filter(|_| refusal.is_none());
    Decision { level, depleted: situation.depleted, failed, refusal, grant }
}

pub(crate) fn gate(world: &mut World) {
    let mut agenda = world.resource_mut::<Agenda>();
    let (time, Some(mut request)) = (agenda.time, agenda.requested.take()) else { return };
    let Some(call) = request.id.entity(world) else { return };

    // A batch's consent covers its steps only while it runs.
    let is_running = |id: Id| id.get::<Dispatched>(world).and(id.get::<Open>(world)).is_some();
    let is_a_step = request.parent.is_some_and(is_running);
    request.offers.retain(|offer| offer.consent != Consent::Batch || is_a_step);

    let (settings, situation) = (world.resource(), Situation::at(world, request.session, time));
    let decision =
        judge(request.action.risk, &request.objections, &request.offers, situation, settings);
    let until = time.plus(match decision.level {
        Gate::Critical => settings.critical_approval_seconds,
        _ => settings.approval_seconds,
    });
    let (refusal, is_cleared) = (decision.refusal, decision.grant.is_some());
    world.entity_mut(call).insert(decision);
    match refusal {
        Some(refusal) => refuse(world, call, refusal),
        None if is_cleared => world.resource_mut::<Agenda>().cleared = Some(call),
        None => {
            world.entity_mut(call).insert(AwaitingApproval { until });
            Agenda::note_move(world, call);
        }
    }
}
