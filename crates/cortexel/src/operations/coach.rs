//! The operations on the person's state. Comments on fields are what a model reads in the schemas.

use std::collections::BTreeMap;

use bevy_ecs::{relationship::RelationshipTarget, world::World};
use cortexel_agent::Action;
use cortexel_cognition::{
    Burnout, Burst, CognitionSettings, Energy, Expert, Momentum, Outlook, State,
};
use cortexel_core::{Session, SessionEvents, SessionInfo, Time, Work};
use cortexel_memory::Census;
use cortexel_reflect::{
    association, composition, profile,
    verification::{self, Section},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Caller, Effect, Operation, fitting_a_prompt, for_a_prompt};
use crate::{Error, Result, Runtime, person, reflecting::inquiry};

/// About 1,200 tokens. Claude Code shows a model only a preview of hook output past 10,000 characters.
const BUDGET_BYTES: usize = 4800;
const BYTES_PER_TOKEN: usize = 4;
const MOST_SAFEGUARD_BYTES: usize = 1000;
/// Room for a line that counts what was left out, and the tags around it.
const NOTE_BYTES: usize = 100;

/// Lines, and the room for more.
struct Block {
    lines: Vec<String>,
    left: usize,
}

impl Block {
    fn add(&mut self, line: String) {
        self.left = self.left.saturating_sub(line.len() + 1);
        self.lines.push(line);
    }

    fn offer(&mut self, line: String) {
        if line.len() < self.left {
            self.add(line);
        }
    }

    /// Adds the elements that fit, under their heading, and returns how many did not.
    fn offer_section(&mut self, Section { heading, elements }: Section) -> usize {
        let (mut heading, mut left_out) = (Some(heading), 0);
        for element in elements {
            if heading.map_or(0, |it| it.len() + 1) + element.len() < self.left {
                heading.take().into_iter().for_each(|it| self.add(it.to_owned()));
                self.add(element);
            } else {
                left_out += 1;
            }
        }
        left_out
    }
}

pub(super) fn operations() -> [Operation; 2] {
    [
        Operation::new(
            "coach",
            Effect::Reads,
            "Ask how to work with the person right now, from an estimate of their focus and strain, with the facts and claims that matter. Empty advice means carry on.",
            coach,
        ),
        Operation::new(
            "status",
            Effect::Reads,
            "List the sessions that are active, and count the memories.",
            status,
        ),
    ]
}

/// What an agent should do differently in this state. In flow, and when all is well, nothing.
pub fn advice(state: &State) -> Option<&'static str> {
    let is_in_flow = state.burst != Burst::None || state.momentum >= Momentum::Rolling;
    Some(match state.expert {
        _ if state.burnout == Burnout::Red => {
            "Time to stop. Make no further changes. Say in two lines where things stand and what to try first later, and suggest a real break."
        }
        _ if state.forecast.values().any(Outlook::is_a_warning) => {
            "On this course they are likely to hit their limit within five exchanges. Finish the step in hand, start nothing new, and suggest a break now."
        }
        _ if state.burnout == Burnout::Orange => {
            "Strain is building. Finish the step in hand, start nothing new, and suggest a short break."
        }
        Expert::Validator => {
            "They sound frustrated. Say plainly what went wrong, do not repeat the last attempt, and check the next one before you report it."
        }
        _ if matches!(state.burst, Burst::Winding | Burst::ExitPrep) => {
            "This has been a long stretch of focus. Steer towards a clean place to stop, and note what comes next."
        }
        _ if is_in_flow => return None,
        _ if state.energy == Energy::Depleted => {
            "Energy is low. Keep answers short, offer one option and not several, and suggest a break."
        }
        Expert::Scaffolder => {
            "They may be stuck. Propose one small next step that can be checked at once."
        }
        _ => return None,
    })
}

/// Whether nothing as long as a break lies between `then` and `now`.
fn is_recent(world: &World, then: Time, now: Time) -> bool {
    now.since(then) < world.resource::<CognitionSettings>().break_seconds
}

impl Runtime {
    /// The [`advice`] for a session given to [`observe`](Self::observe), or else for the person in
    /// transcripts. A state from before a break says nothing of now, and gives none.
    pub fn coach(&self, session: Option<&str>) -> Result<Option<&'static str>> {
        Ok(self.present_state(session)?.as_ref().and_then(advice))
    }

    /// What an agent working for `caller` should know just now, in about 1,200 tokens. First come the
    /// [advice](Self::coach), safeguards, and any question that is due, which this marks as asked.
    /// Then, as they fit: the person's tone and confirmed patterns, the facts that bear most on
    /// `topic`, and claims. Stored words are escaped.
    pub fn coaching(&self, session: Option<&str>, caller: &Caller, topic: &str) -> Result<String> {
        self.coaching_beside(0, session, caller, topic)
    }

    /// The memories that bear on `prompt`, and [`coaching`](Self::coaching), in one such budget.
    pub fn context_for(&self, prompt: &str, caller: &Caller) -> Result<String> {
        let memories = self.memories_for(prompt, caller, BUDGET_BYTES / BYTES_PER_TOKEN)?;
        let share = for_a_prompt(&memories).len().min(BUDGET_BYTES / 2);
        let coaching = self.coaching_beside(share, None, caller, prompt)?;
        let tokens = BUDGET_BYTES.saturating_sub(coaching.len()) / BYTES_PER_TOKEN;
        let memories = for_a_prompt(&fitting_a_prompt(memories, tokens));
        Ok(match coaching.as_str() {
            "" => memories,
            coaching => format!("{memories}<coach>{coaching}</coach>"),
        })
    }

    /// Leaves `spared` bytes of the budget free, unless what comes first needs them.
    fn coaching_beside(
        &self,
        spared: usize,
        session: Option<&str>,
        caller: &Caller,
        topic: &str,
    ) -> Result<String> {
        let mut block = Block { lines: Vec::new(), left: BUDGET_BYTES - NOTE_BYTES };
        self.coach(session)?.into_iter().for_each(|it| block.add(it.to_owned()));
        match self.ask_inquiry(Some(caller)) {
            Ok(Some(question)) => block.add(question.for_a_prompt().trim_end().to_owned()),
            // A question that cannot be marked as asked would be asked for ever.
            Ok(None) | Err(Error::ReadOnly(_)) => {}
            Err(error) => return Err(error),
        }
        let (now, scopes, judges) = (self.now(), caller.scopes(), !self.has_verifier());
        self.read(|world| {
            match block.offer_section(verification::safeguard_section(world, MOST_SAFEGUARD_BYTES))
            {
                0 => {}
                more => block
                    .add(format!("{more} more safeguards hold; `cortexel safeguard` lists them.")),
            }
            block.left = block.left.saturating_sub(spared);
            let tone = profile::coaching(world).into_iter().map(str::to_owned);
            let notes = tone.chain(inquiry::coach_lines(world, now));
            let notes = notes.chain(verification::trust_line(world));
            notes.chain(association::coach_lines(world, now)).for_each(|it| block.offer(it));

            let claims = verification::claim_sections(world, now, &scopes, judges);
            let shares = if claims.iter().all(|it| it.elements.is_empty()) { 1 } else { 2 };
            let room = block.left.saturating_sub(2 * NOTE_BYTES) / shares;
            let facts = composition::coach_lines_within(world, &scopes, topic, room);
            if !facts.is_empty() {
                block.offer(format!("<facts>\n{}\n</facts>", facts.join("\n")));
            }
            claims.into_iter().for_each(|it| _ = block.offer_section(it));
        })?;
        Ok(block.lines.join("\n"))
    }

    fn present_state(&self, session: Option<&str>) -> Result<Option<State>> {
        self.read(|world| {
            let named = session.and_then(|name| State::of_stream(world, Self::session_id(name)));
            let state = named.or_else(|| State::of_stream(world, person()));
            state.filter(|state| is_recent(world, state.time, self.now()))
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Coach {
    /// A session with a state of its own. Leave it out for the person's.
    session_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Coached {
    status: &'static str,
    /// The advice. It rests on an estimate, so the person's own word comes first.
    coach_block: String,
    /// The likeliest state 1 and 5 exchanges ahead, once there have been three.
    forecast: BTreeMap<String, Outlook>,
}

fn coach(runtime: &Runtime, caller: &Caller, coach: Coach) -> Result<Coached> {
    let state = runtime.present_state(coach.session_id.as_deref())?;
    let outlooks = state.iter().flat_map(|state| &state.forecast);
    Ok(Coached {
        status: "ok",
        coach_block: runtime.coaching(coach.session_id.as_deref(), caller, "")?,
        forecast: outlooks.map(|(ahead, &outlook)| (ahead.to_string(), outlook)).collect(),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NoArguments {}

#[derive(Serialize, JsonSchema)]
struct Status {
    status: &'static str,
    /// The names of the sessions with work or a prompt since the length of a break ago.
    active_sessions: Vec<String>,
    count: usize,
    memories: u64,
}

fn status(runtime: &Runtime, _: &Caller, _: NoArguments) -> Result<Status> {
    runtime.read(|world| {
        let mut active_sessions = Vec::new();
        if let Some(mut sessions) = world.try_query::<(&crate::Id, &Session, &Work, &SessionInfo)>()
        {
            for (&id, session, work, info) in sessions.iter(world) {
                // A client's connection is no session in which the person works.
                let is_a_call = |event| world.get::<Action>(event).is_some();
                if id.get::<SessionEvents>(world).is_some_and(|it| it.iter().all(is_a_call)) {
                    continue;
                }
                let turn = State::of_stream(world, id).map(|state| state.time);
                let last = work.last_active.max(turn).unwrap_or(session.started);
                active_sessions
                    .extend(is_recent(world, last, runtime.now()).then(|| info.name.clone()));
            }
        }
        active_sessions.sort_unstable();
        let memories = world.resource::<Census>().states.total();
        Status { status: "ok", count: active_sessions.len(), active_sessions, memories }
    })
}
