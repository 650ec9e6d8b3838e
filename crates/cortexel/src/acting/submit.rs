//! Puts a call to the gate. Every path to a tool comes through here.

use std::sync::{Arc, atomic::Ordering::SeqCst};

use bevy_ecs::world::World;
use cortexel_agent::{
    Action, Consent, Decision, Ending, Gate, Grant, Open, Origin, Refusal, RequestCall, Suspend,
    Suspended, Workload,
};
use cortexel_core::{AddAgent, AgentInfo, Envelope, Id, ToolTarget, Work};
use serde_json::Value;

use super::{
    Call, CallResult, Requester, Step, ToolFailure,
    approval::for_approval,
    assess::{Assessment, EXCERPT_BYTES, excerpt, readable},
    call::Pending,
    context::{present_call, require_the_person},
    finder,
    follow::Acts,
    person_name,
    supervisor::Supervisor,
};
use crate::{
    Error, Result, Runtime, observe::opening, reflecting::verification::objection,
    secrets::Secrets, writer::Writer,
};

/// Stands for the name of a tool that does not exist, since that name is a model's words.
const UNKNOWN_TOOL: &str = "unknown";
/// How deep calls may nest, so that a tool that calls itself stops.
const MOST_DEPTH: usize = 32;

impl Runtime {
    /// The id of the agent with this name.
    pub fn agent_id(name: &str) -> Id {
        Id::named("agent", name)
    }

    /// Asks for a call, and returns without waiting for the person or the tool. A refusal is the
    /// call's result; an error here means that the call could not be recorded, and so is not made.
    ///
    /// From within a tool, the call is a child of that one and has its requester, whatever is given.
    pub fn submit_call(&self, tool: &str, arguments: Value, requester: &Requester) -> Result<Call> {
        let (name, arguments) = finder::unwrapped(tool, arguments);
        let parent = present_call(self);
        let requester = parent.as_ref().map_or(requester, |it| &it.requester).clone();
        self.request(self.drafted(name, arguments, requester), parent.as_deref(), None)
    }

    /// Asks for a call, and waits for its result.
    pub fn call_tool(&self, tool: &str, arguments: Value, requester: &Requester) -> CallResult {
        let call = self.submit_call(tool, arguments, requester).map_err(|error| super::CallError {
            tool: tool.to_owned(),
            ending: Ending::Failed,
            failure: error.into(),
        });
        call?.result()
    }

    pub(super) fn submit_step(
        &self,
        batch: &Pending,
        step: &Step,
        requester: Requester,
    ) -> Result<Call> {
        let draft = self.drafted(step.tool.clone(), step.arguments.clone(), requester);
        // The tool may have been replaced by a riskier one since the batch was judged.
        let is_covered = draft.assessment.risk.level() <= batch.assessment.risk.level();
        self.request(draft, Some(batch), Some(is_covered))
    }

    fn drafted(&self, name: String, arguments: Value, requester: Requester) -> Pending {
        let mut assessment = Assessment::of(&self.shared.desk, &name, &arguments, &requester);
        let forbidden = self.forbidden(&assessment);
        assessment.objections.extend(forbidden.map(|why| (Refusal::NotAllowed, why)));
        let name =
            assessment.tool.as_ref().map_or_else(|| excerpt(&name, 128), |it| it.name.clone());
        let (is_called_off, state, settled) = Default::default();
        let (id, runtime) = (Id::WORLD, self.downgrade());
        Pending {
            id,
            name,
            assessment,
            arguments,
            requester,
            runtime,
            is_called_off,
            state,
            settled,
        }
    }

    /// The safeguard that stands against a call or one of its steps. If that cannot be read, the
    /// call is not made either.
    pub(super) fn forbidden(&self, call: &Assessment) -> Option<String> {
        let tool = call.tool.clone().filter(|it| !it.is_built_in || call.risk.mutates())?;
        let steps = call.steps.iter().filter_map(|it| self.tool(&it.tool).ok());
        let tools = Vec::from_iter(steps.chain([tool]));
        let found = self.read(|world| tools.iter().find_map(|it| objection(world, it)));
        found.unwrap_or_else(|error| Some(error.to_string()))
    }

    /// `step` is set for a step of the batch `parent`, and says whether its consent covers it.
    fn request(
        &self,
        draft: Pending,
        parent: Option<&Pending>,
        step: Option<bool>,
    ) -> Result<Call> {
        let desk = &self.shared.desk;
        if desk.is_closed.load(SeqCst) {
            return Err(Error::Invalid("the runtime is closed".into()));
        }
        if parent.is_some_and(Pending::is_called_off) {
            return Err(Error::Invalid("the call within which this one is made is over".into()));
        }
        let is_ours = draft.assessment.tool.as_ref().is_some_and(|it| it.is_built_in);
        if is_ours && !draft.assessment.risk.mutates() && draft.requester.turn.is_none() {
            return Ok(read_at_once(draft));
        }
        if Supervisor::start(desk, self.downgrade())? {
            self.learn_keys();
        }
        // What is handed over to another agent is on its own.
        let keeper = parent.filter(|it| it.requester.agent == draft.requester.agent);
        if let Some(parent) = keeper.filter(|_| draft.assessment.risk.mutates()) {
            // Calls within a tool pass its agent's queue, so they take their turns here.
            parent.wait_for_children(|it| it.assessment.risk.mutates());
        }
        let (target, mut made) = (kept_words(&draft, &desk.secrets.read()), None);
        let recorded = self.act(|acts| {
            let call = self.open_call(acts.writer, draft, parent)?;
            self.put_to_the_gate(acts, made.insert(call), parent, step, target)
        });
        match (recorded, made) {
            (Ok(()), Some(call)) => {
                if let Some(parent) = keeper {
                    parent.state.lock().children.push(Arc::downgrade(&call));
                    if parent.is_called_off() {
                        self.stop_call(&call, Ending::Cancelled);
                    }
                }
                Ok(Call(call))
            }
            (recorded, made) => {
                made.inspect(|call| drop(desk.pending.lock().remove(&call.id)));
                Err(recorded.err().unwrap_or_else(|| Error::Invalid("no call was made".into())))
            }
        }
    }

    /// Makes the requester's agent and session if they are new, and gives the call its id.
    fn open_call(
        &self,
        writer: &mut Writer,
        draft: Pending,
        parent: Option<&Pending>,
    ) -> Result<Arc<Pending>> {
        let (_, session) = Self::open_for(writer, &draft.requester)?;
        let world = writer.world();
        let above = |it: &bevy_ecs::entity::Entity| {
            world.get::<cortexel_core::ChildCallOf>(*it).map(|parent| parent.0)
        };
        let line = std::iter::successors(parent.and_then(|it| it.id.entity(world)), above);
        if line.take(MOST_DEPTH).count() == MOST_DEPTH {
            return Err(Error::Invalid(format!("calls may nest only {MOST_DEPTH} deep")));
        }
        let mut pending = self.shared.desk.pending.lock();
        let calls = Id::named("calls", session.as_u128().to_le_bytes());
        let mut ids =
            (session.get::<Work>(world).map_or(0, |it| it.calls)..).map(|it| calls.child(it));
        let id = ids.find(|id| id.entity(world).is_none() && !pending.contains_key(id));
        let call = Arc::new(Pending { id: id.unwrap_or(calls), ..draft });
        pending.insert(call.id, Arc::clone(&call));
        Ok(call)
    }

    /// Makes the requester's agent and session if they are new, and gives their ids.
    pub(crate) fn open_for(writer: &mut Writer, requester: &Requester) -> Result<(Id, Id)> {
        let agent = open_agent(writer, &requester.agent)?;
        let project = || requester.project.display().to_string();
        if let Some(input) = opening(writer, &requester.session, Some(agent), project) {
            writer.apply(vec![input])?;
        }
        Ok((agent, Self::session_id(&requester.session)))
    }

    fn put_to_the_gate(
        &self,
        acts: &mut Acts,
        call: &Pending,
        parent: Option<&Pending>,
        step: Option<bool>,
        target: Option<ToolTarget>,
    ) -> Result<()> {
        let Pending { id, assessment, requester, arguments, .. } = call;
        let (agent, now) = (Self::agent_id(&requester.agent), acts.writer.now);
        if self.is_held_by_an_orphan(acts.writer.world(), agent) {
            self.end_orphans(acts)?;
        }

        let mut offers = Vec::new();
        let mut keyring = self.shared.desk.keyring.lock();
        if let Some(tool) =
            assessment.tool.as_ref().filter(|_| assessment.risk.level() > Gate::Inform)
        {
            let batch = parent.filter(|_| step == Some(true));
            let batch =
                batch.and_then(|it| it.id.get::<Decision>(acts.writer.world())?.grant.clone());
            offers.extend(batch.map(|it| (Grant { consent: Consent::Batch, ..it }, None)));
            if requester.origin == Origin::Chat && requester.turn.is_some() {
                offers.push((Grant { consent: Consent::Request, by: person_name() }, None));
            }
            let held = keyring.offers(requester, tool, arguments, now);
            offers.extend(held.into_iter().map(|(grant, source)| (grant, Some(source))));
            if self.is_body_depleted(acts.writer.world(), now) {
                offers.retain(|it| matches!(it.0.consent, Consent::Token | Consent::Batch));
            }
        }
        let request = RequestCall {
            id: *id,
            session: Self::session_id(&requester.session),
            agent,
            parent: parent.map(|it| it.id),
            owner: self.owner()?,
            tool: assessment.tool.as_ref().map_or(UNKNOWN_TOOL, |it| &it.name).to_owned(),
            action: Action {
                risk: assessment.risk,
                origin: if step.is_some() { Origin::Batch } else { requester.origin },
                turn: requester.turn,
                payload_digest: assessment.digest.clone(),
            },
            objections: assessment.objections.iter().map(|it| it.0).collect(),
            offers: offers.iter().map(|it| it.0.clone()).collect(),
        };
        acts.apply(target.into_iter().fold(Envelope::new(now, request), Envelope::with))?;

        let taken = id.get::<Decision>(acts.writer.world()).and_then(|it| it.grant.as_ref());
        let source = offers.iter().find(|it| Some(&it.0) == taken).and_then(|it| it.1);
        source.inspect(|&source| keyring.spend(source));
        call.state.lock().source = source;
        Ok(())
    }

    pub(super) fn is_held_by_an_orphan(&self, world: &World, agent: Id) -> bool {
        let running = agent.get::<Workload>(world).and_then(|it| it.running);
        running.is_some_and(|id| id.get::<Open>(world).is_some_and(|it| self.is_orphan(id, it)))
    }

    /// Holds an agent's calls and turns until [`resume`](Self::resume), in every process and
    /// through a restart. A call that is running goes on.
    pub fn suspend(&self, agent: &str) -> Result<()> {
        self.set_suspended(agent, true)
    }

    /// Lets a suspended agent go on.
    pub fn resume(&self, agent: &str) -> Result<()> {
        require_the_person("resume an agent")?;
        self.set_suspended(agent, false)
    }

    /// Whether the agent with this name is suspended.
    pub fn is_suspended(&self, agent: &str) -> Result<bool> {
        self.read(|world| Self::agent_id(agent).get::<Suspended>(world).is_some())
    }

    fn set_suspended(&self, name: &str, suspended: bool) -> Result<()> {
        self.act(|acts| {
            let agent = Self::agent_id(name);
            if agent.entity(acts.writer.world()).is_none() {
                return Err(Error::Invalid(format!("there is no agent {name:?}")));
            }
            acts.apply(Envelope::new(acts.writer.now, Suspend { agent, suspended }))
        })
    }
}

fn open_agent(writer: &mut Writer, name: &str) -> Result<Id> {
    let id = Runtime::agent_id(name);
    if id.entity(writer.world()).is_none() {
        let add = Envelope::new(writer.now, AddAgent { id, parent: None, spawned_by: None });
        writer.apply(vec![add.with(AgentInfo { name: name.to_owned() })])?;
    }
    Ok(id)
}

/// Reads change nothing in the world, so one of ours that serves no turn leaves no entity.
fn read_at_once(draft: Pending) -> Call {
    let call = Arc::new(draft);
    call.settle(match call.assessment.objections.first() {
        Some((refusal, why)) => {
            Err(call.error(Ending::Refused, ToolFailure::new(refusal.error_type(), why)))
        }
        None => super::perform::perform(&call),
    });
    Call(call)
}

/// What is stored of a call's arguments: all of them if another process may have to show them to
/// the person, and none of a memory's, which has its own place.
fn kept_words(call: &Pending, secrets: &Secrets) -> Option<ToolTarget> {
    let Assessment { tool, risk, objections, .. } = &call.assessment;
    let may_wait = risk.level() > Gate::Inform && objections.is_empty();
    let target = match tool {
        None => call.name.clone(),
        Some(_) if may_wait => for_approval(&readable(&call.arguments), secrets),
        Some(_) if call.assessment.is_about_memory() => return None,
        Some(_) => excerpt(&secrets.hidden(&readable(&call.arguments)), EXCERPT_BYTES),
    };
    Some(ToolTarget { target, changes: Vec::new() })
}
