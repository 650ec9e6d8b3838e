//! Reflexes: what a verified claim becomes, until its call fails.

use bevy_ecs::prelude::*;
use cortexel_agent::{Action, Agenda, Dispatched, Ended, Ending};
use cortexel_core::{Context, Id, Ids, Input, InputError, Lane, ToolCall};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Claim, ClaimState, VerificationError, judge::Resolved};

/// Whether a claim answers its intent when that comes again.
#[derive(Component, Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Reflex {
    /// Set by the verdict that verifies it, and by nothing else.
    pub learnt: bool,
    /// Set for good by one failure of its call, or by the person.
    pub retired: bool,
}

/// The call that served a claim's intent, which makes its reflex a motor one. It holds no consent.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Motion {
    /// The tool.
    pub tool: String,
    /// The SHA-256 of the arguments, as the gate had it.
    pub payload_digest: String,
}

/// Content: the arguments of a [`Motion`].
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MotionArguments {
    /// As JSON text.
    pub arguments: String,
    /// Stands for the project in which the call ran. It is made again in no other.
    pub project: Id,
}

impl MotionArguments {
    /// What stands for the project in this folder.
    pub fn project_id(folder: &std::path::Path) -> Id {
        let tidied = std::path::PathBuf::from_iter(folder.components());
        Id::named("project", tidied.to_string_lossy().as_bytes())
    }
}

/// Says that a call served a claim's intent. Its content is a [`MotionArguments`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Serve {
    /// The claim.
    pub id: Id,
    /// A call that ran, and gave a result.
    pub call: Id,
}

impl Serve {
    /// What `call` did, if it succeeded.
    pub fn motion(world: &World, call: Id) -> Result<Motion, InputError> {
        let motion = || {
            call.get::<Ended>(world).filter(|it| it.ending == Ending::Done)?;
            let payload_digest = call.get::<Action>(world)?.payload_digest.clone();
            Some(Motion { tool: call.get::<ToolCall>(world)?.name.clone(), payload_digest })
        };
        Ok(motion().ok_or(VerificationError::Field("call must be one that has succeeded"))?)
    }
}

impl Input for Serve {
    const KIND: &'static str = "reflect.serve/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn subject(&self) -> Option<Id> {
        Some(self.id)
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        Claim::require(world, self.id)?;
        Self::motion(world, self.call).map(drop)
    }

    fn apply(&self, world: &mut World, _: &Context) {
        if let (Some(claim), Ok(motion)) = (self.id.entity(world), Self::motion(world, self.call)) {
            world.entity_mut(claim).insert(motion);
        }
    }
}

/// Stops a claim from acting as a reflex, for good.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RetireReflex {
    /// The claim.
    pub id: Id,
}

impl Input for RetireReflex {
    const KIND: &'static str = "reflect.retire_reflex/1";

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        self.id.require::<Reflex>(world, "claim")
    }

    fn apply(&self, world: &mut World, _: &Context) {
        if let Some(mut reflex) = self.id.entity(world).and_then(|it| world.get_mut::<Reflex>(it)) {
            reflex.retired = true;
        }
    }
}

pub(super) fn learn(resolved: Res<Resolved>, mut reflexes: Query<&mut Reflex>) {
    if let Some((claim, ClaimState::Verified)) = resolved.0
        && let Ok(mut reflex) = reflexes.get_mut(claim)
    {
        reflex.learnt = true;
    }
}

/// Whoever made the call: the same tool has failed with the same arguments. A refusal is the
/// person's choice, and says nothing against the call.
pub(super) fn retire_failed(
    agenda: Res<Agenda>,
    ids: Res<Ids>,
    calls: Query<(&ToolCall, &Action, Ref<Ended>), With<Dispatched>>,
    mut reflexes: Query<(&Motion, &mut Reflex)>,
) {
    let moved = agenda.moved.iter().filter_map(|&it| calls.get(ids.get(it)?).ok());
    for (call, action, ended) in moved {
        let has_failed =
            matches!(ended.ending, Ending::Failed | Ending::TimedOut | Ending::Unknown);
        // The agenda outlives its tick, but not a snapshot, so an older end must not count.
        if !(has_failed && ended.is_added()) {
            continue;
        }
        for (motion, mut reflex) in &mut reflexes {
            if motion.tool == call.name && motion.payload_digest == action.payload_digest {
                reflex.retired = true;
            }
        }
    }
}
