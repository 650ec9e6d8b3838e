//! The calls that wait for the person, and their answers.

use std::env;

use bevy_ecs::prelude::*;
use cortexel_agent::{Action, Answer, AwaitingApproval, Decision, Gate, Open, Origin, Verdict};
use cortexel_core::{
    ActsFor, AgentInfo, Envelope, Erased, Id, InSession, SessionInfo, Time, ToolCall, ToolError,
    ToolTarget,
};
use serde::Serialize;

use super::{
    assess::{EXCERPT_BYTES, excerpt, readable},
    call::Pending,
    context::require_the_person,
};
use crate::{Error, Result, Runtime, secrets::Secrets};

/// A call that waits for the person.
#[derive(Clone, Debug, Serialize)]
pub struct Approval {
    /// The call's id.
    pub call: Id,
    /// The tool's name.
    pub tool: String,
    /// All its arguments, one to a line. From another process, credentials in them are redacted.
    pub arguments: String,
    /// The level that applies.
    pub level: Gate,
    /// Whether it can be undone.
    pub reversible: bool,
    /// Whether [`Verdict::ApproveForSession`] is possible.
    pub can_allow_for_session: bool,
    /// The agent's name.
    pub agent: String,
    /// The session's name.
    pub session: String,
    /// The way by which it came.
    pub origin: Origin,
    /// When it was asked for.
    pub asked: Time,
    /// When silence refuses it.
    pub until: Time,
}

/// Ends stored arguments from which credentials were taken.
const PARTLY_HIDDEN: &str = "bytes that look like credentials are not shown)";

/// Arguments as another process may show them, saying how much of them is hidden.
pub(super) fn for_approval(arguments: &str, secrets: &Secrets) -> String {
    let shown = excerpt(&secrets.hidden(arguments), usize::MAX);
    if shown == arguments {
        return shown;
    }
    let kept = shown.replace(cortexel_transcript::REDACTED, "").replace("[key]", "").len();
    format!("{shown}\n({} {PARTLY_HIDDEN}", arguments.len().saturating_sub(kept))
}

/// The name under which consent is recorded: that of the user who runs this process.
pub fn person_name() -> String {
    let name = ["USER", "USERNAME", "LOGNAME"].into_iter().find_map(|it| env::var(it).ok());
    name.filter(|it| !it.is_empty()).unwrap_or_else(|| "person".to_owned())
}

impl Approval {
    pub(super) fn of(world: &World, id: Id, ours: Option<&Pending>) -> Option<Self> {
        let call = world.entity(id.entity(world)?);
        let &AwaitingApproval { until } = call.get()?;
        let (&Action { risk, origin, .. }, ToolCall { name, started }) = (call.get()?, call.get()?);
        let agent = call.get::<ActsFor>().and_then(|it| world.get::<AgentInfo>(it.0));
        let session = call.get::<InSession>().and_then(|it| world.get::<SessionInfo>(it.0));
        Some(Self {
            call: id,
            tool: name.clone(),
            arguments: match ours {
                Some(ours) => readable(&ours.arguments),
                None => call.get::<ToolTarget>()?.target.clone(),
            },
            level: call.get::<Decision>()?.level,
            reversible: risk.irreversible_steps == 0,
            can_allow_for_session: risk.takes_standing_consent(),
            agent: agent.map(|it| it.name.clone()).unwrap_or_default(),
            session: session.map(|it| it.name.clone()).unwrap_or_default(),
            origin,
            asked: *started,
            until,
        })
    }
}

impl Runtime {
    /// The calls that wait for the person in any process on this store, oldest first.
    pub fn approvals(&self) -> Result<Vec<Approval>> {
        self.read(|world| {
            let Some(mut waiting) = world.try_query::<(&Id, &Open, &AwaitingApproval)>() else {
                return Vec::new();
            };
            let (now, mut approvals) = (self.now(), Vec::new());
            for (&id, open, asked) in waiting.iter(world) {
                if now <= asked.until
                    && id.get::<Erased>(world).is_none()
                    && !self.is_orphan(id, open)
                {
                    let ours = self.shared.desk.pending.lock().get(&id).cloned();
                    approvals.extend(Approval::of(world, id, ours.as_deref()));
                }
            }
            approvals.sort_unstable_by_key(|it| (it.asked, it.call));
            approvals
        })
    }

    /// Refuses a yes to what the person cannot have read.
    fn require_in_sight(&self, world: &World, call: Id) -> Result<()> {
        let is_code = call.get::<Decision>(world).is_some_and(|it| it.level == Gate::Critical);
        let is_cut =
            call.get::<ToolTarget>(world).is_some_and(|it| it.target.ends_with(PARTLY_HIDDEN));
        let why = if call.get::<Erased>(world).is_some() {
            "its arguments have been forgotten"
        } else if is_code && is_cut && !self.shared.desk.pending.lock().contains_key(&call) {
            "part of it is hidden here as a credential; answer in the program that made the call"
        } else {
            return Ok(());
        };
        Err(Error::Invalid(format!("{call} cannot be approved: {why}")))
    }

    /// Gives the person's answer to a call that waits, with their reason if it is no. It refuses
    /// within a tool.
    pub fn answer(&self, call: Id, verdict: Verdict, reason: Option<&str>) -> Result<()> {
        require_the_person("answer for a call")?;
        let reason = reason.filter(|it| verdict == Verdict::Reject && !it.trim().is_empty());
        let reason = reason.map(|it| ToolError {
            excerpt: excerpt(&self.shared.desk.secrets.read().hidden(it), EXCERPT_BYTES),
        });
        self.act(|acts| {
            if call.get::<Open>(acts.writer.world()).is_some_and(|it| self.is_orphan(call, it)) {
                return Err(Error::Invalid(format!("the program that made {call} has ended")));
            }
            if verdict != Verdict::Reject {
                self.require_in_sight(acts.writer.world(), call)?;
            }
            let answer = Answer { id: call, verdict, by: person_name() };
            acts.apply(
                reason.into_iter().fold(Envelope::new(acts.writer.now, answer), Envelope::with),
            )
        })
    }
}
