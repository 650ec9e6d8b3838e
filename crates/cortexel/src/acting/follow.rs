//! Performs what the world has decided about this process's calls, once that is on disk.

use std::sync::Arc;

use bevy_ecs::world::World;
use cortexel_agent::{
    Agenda, AwaitingApproval, Consent, Decision, Ending, GateSettings, Progress, Refusal,
};
use cortexel_core::{Envelope, Erased, ToolError};

use super::{Approval, Desk, ToolFailure, call::Pending, perform::work};
use crate::{Result, Runtime, writer::Writer};

/// A write that may move calls on.
pub(super) struct Acts<'a, 'b> {
    pub writer: &'a mut Writer<'b>,
    desk: &'a Desk,
    moves: Vec<(Arc<Pending>, Move)>,
}

/// Where one of our calls now stands.
struct Move {
    progress: Progress,
    approval: Option<Approval>,
    /// Who allowed its tool for the rest of the session.
    allowed_by: Option<String>,
    failure: Option<ToolFailure>,
}

impl Acts<'_, '_> {
    pub fn apply(&mut self, input: Envelope) -> Result<()> {
        self.writer.apply(vec![input])?;
        self.note_moves();
        Ok(())
    }

    /// Applies an input that another process may have got in ahead of.
    pub fn offer(&mut self, input: Envelope) -> Result<()> {
        if self.writer.offer(vec![input])?.is_empty() {
            self.note_moves();
        }
        Ok(())
    }

    fn note_moves(&mut self) {
        let (world, pending) = (self.writer.world(), self.desk.pending.lock());
        let ours = world.resource::<Agenda>().moved.iter().filter_map(|id| pending.get(id));
        self.moves.extend(ours.filter_map(|call| Some((call.clone(), Move::of(world, call)?))));
    }
}

impl Move {
    fn of(world: &World, call: &Pending) -> Option<Self> {
        let (progress, decision) = (Progress::of(world, call.id)?, call.id.get::<Decision>(world)?);
        let allowed =
            decision.grant.as_ref().filter(|it| it.consent == Consent::ApprovalForSession);
        Some(Self {
            progress,
            approval: Approval::of(world, call.id, Some(call)),
            allowed_by: allowed.map(|it| it.by.clone()),
            failure: decision.refusal.map(|refusal| explained(world, call, refusal)),
        })
    }
}

fn explained(world: &World, call: &Pending, refusal: Refusal) -> ToolFailure {
    let why = match refusal {
        Refusal::Red => "the person is at their limit (RED), so nothing is changed for them now; \
            reads and memory still work, and they can correct the state"
            .to_owned(),
        Refusal::Rejected => match call.id.get::<ToolError>(world) {
            Some(reason) => format!("the person refused this call: {}", reason.excerpt),
            None => "the person refused this call; do not try it another way".to_owned(),
        },
        Refusal::Silence => SILENCE.to_owned(),
        Refusal::TooIrreversible => format!(
            "one approval covers at most {} steps that cannot be undone; split the batch",
            world.resource::<GateSettings>().max_irreversible_steps
        ),
        _ => (call.assessment.objections.iter().find(|it| it.0 == refusal))
            .map_or_else(String::new, |it| it.1.clone()),
    };
    ToolFailure::new(refusal.error_type(), why)
}

pub(super) const SILENCE: &str = "no one approved this call in time, so it did not run; \
    the person answers in their panel, or with `cortexel approve`";

fn rank(progress: Option<Progress>) -> u8 {
    match progress {
        None => 0,
        Some(Progress::AwaitingApproval) => 1,
        Some(Progress::Queued) => 2,
        Some(Progress::Dispatched) => 3,
        Some(Progress::Ended(_)) => 4,
    }
}

impl Runtime {
    /// A write about calls. What follows from it is done only once it has been committed.
    pub(super) fn act<T>(&self, write: impl FnOnce(&mut Acts) -> Result<T>) -> Result<T> {
        let (value, moves) = self.write(|writer| {
            let mut acts = Acts { writer, desk: &self.shared.desk, moves: Vec::new() };
            Ok((write(&mut acts)?, acts.moves))
        })?;
        moves.into_iter().for_each(|(call, moved)| self.follow_move(call, moved));
        Ok(value)
    }

    fn follow_move(
        &self,
        call: Arc<Pending>,
        Move { progress, approval, allowed_by, failure }: Move,
    ) {
        let desk = &self.shared.desk;
        let before = {
            let mut state = call.state.lock();
            // Threads may report moves out of order.
            if state.is_ending || rank(state.progress) >= rank(Some(progress)) {
                return;
            }
            state.progress.replace(progress)
        };
        if let Some(by) = allowed_by.filter(|_| rank(before) < rank(Some(Progress::Queued))) {
            desk.keyring.lock().allow(&call.requester.session, &call.name, by);
        }
        let timeout = call.assessment.tool.as_ref().map(|it| it.timeout);
        match progress {
            // The world has this deadline, and each look compares it with the runtime's clock.
            Progress::AwaitingApproval => {
                desk.supervisor.look_soon();
                approval.zip(call.requester.on_waiting.as_ref()).inspect(|(it, tell)| tell(it));
            }
            Progress::Queued => {
                desk.supervisor.set_deadline(&call, timeout);
                desk.supervisor.look_soon();
            }
            Progress::Dispatched => {
                desk.supervisor.set_deadline(&call, timeout);
                let (shared, its) = (Arc::clone(desk), Arc::clone(&call));
                if let Err(error) = desk.workers.run(move || work(&shared, &its)) {
                    let failure = ToolFailure::new("NoThread", format!("it did not run: {error}"));
                    self.end_call(&call, Ending::Failed, failure);
                }
            }
            Progress::Ended(ending) => {
                if call.claim() {
                    let unknown =
                        || ToolFailure::new("OwnerGone", "another process ended this call");
                    desk.release(&call, Err(call.error(ending, failure.unwrap_or_else(unknown))));
                }
            }
        }
    }

    /// Takes in what other processes did to the calls that wait, and refuses those that have waited
    /// too long for the person.
    pub(super) fn look_at_waiting_calls(&self) {
        let seen = |call: &Pending| call.state.lock().progress;
        let mut waiting = self.shared.desk.open_calls();
        waiting
            .retain(|it| matches!(seen(it), Some(Progress::AwaitingApproval | Progress::Queued)));
        if waiting.is_empty() {
            return;
        }
        self.shared.desk.supervisor.look_soon();
        let is_stale = |world: &World, call: &Pending| {
            Progress::of(world, call.id) != seen(call)
                || self.is_held_by_an_orphan(world, Self::agent_id(&call.requester.agent))
        };
        // Through a write, since a read may show what is not yet on disk.
        let catch_up = |acts: &mut Acts| {
            self.end_orphans(acts)?;
            let moved =
                |call: &Arc<Pending>| Some((call.clone(), Move::of(acts.writer.world(), call)?));
            let moves = Vec::from_iter(waiting.iter().filter_map(moved));
            acts.moves.extend(moves);
            Ok(())
        };
        let (now, mut overdue, mut forgotten) = (self.now(), Vec::new(), Vec::new());
        let looked = self.read(|world| {
            let is_overdue = |it: &&Arc<Pending>| {
                it.id.get::<AwaitingApproval>(world).is_some_and(|it| now > it.until)
            };
            overdue.extend(waiting.iter().filter(is_overdue));
            forgotten.extend(waiting.iter().filter(|it| it.id.get::<Erased>(world).is_some()));
            waiting.iter().any(|call| is_stale(world, call))
        });
        if let Err(error) = looked.and_then(|it| if it { self.act(catch_up) } else { Ok(()) }) {
            tracing::warn!(%error, "the calls that wait could not be looked at");
        }
        forgotten.into_iter().for_each(|call| self.stop_call(call, Ending::Cancelled));
        overdue.into_iter().for_each(|call| self.stop_call(call, Ending::TimedOut));
    }
}
