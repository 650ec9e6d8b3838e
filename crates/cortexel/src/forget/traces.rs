//! Finds the prompts, calls, agents and titles that hold the words of some memories.

use bevy_ecs::prelude::*;
use cortexel_agent::{Turn, TurnEnd, TurnPrompt, TurnReply};
use cortexel_cognition::{Observation, Prompt};
use cortexel_core::{AgentInfo, Envelope, Id, InSession, SessionInfo, Time, ToolError, ToolTarget};
use cortexel_memory::{Deposited, Record};
use cortexel_perception::{CookNotes, HipPath};
use cortexel_reflect::composition::Opinion;
use cortexel_reflect::inquiry::BoundaryWords;
use cortexel_reflect::verification::{
    Claim, ClaimText, Finding, Motion, MotionArguments, RetireReflex, Reword, SafeguardText,
};
use foldhash::{HashMap, HashSet};

use super::{
    each,
    words::{Words, plain, words},
};
use crate::Result;

/// A shorter word in a title tells nothing of its source.
const TELLING_WORD_BYTES: usize = 5;

/// Stands for a claim's text that held the words.
const FORGOTTEN: &str = "(forgotten)";

pub(super) struct Search<'a> {
    pub words: Words,
    memories: HashSet<Id>,
    by_session: HashMap<&'a str, Said<'a>>,
}

/// The memories of one session.
#[derive(Default)]
struct Said<'a> {
    /// As bits.
    times: HashSet<u64>,
    texts: Vec<&'a str>,
}

impl<'a> Search<'a> {
    pub fn of(world: &'a World, memories: &[Entity]) -> Result<Self> {
        let records = memories
            .iter()
            .filter_map(|&it| Some((world.get::<Record>(it)?, world.get::<Deposited>(it)?)));
        let mut by_session = HashMap::<_, Said>::default();
        for (record, deposited) in records.clone() {
            if let Some(session) = &record.session {
                let said = by_session.entry(session.as_str()).or_default();
                said.times.insert(deposited.created.unix().to_bits());
                said.texts.push(&record.payload);
            }
        }
        let words = Words::of(records.map(|(it, _)| it.payload.as_str()))?;
        let memories = memories.iter().filter_map(|&it| world.get(it).copied()).collect();
        Ok(Self { words, memories, by_session })
    }

    /// A title is the start of a prompt or a model's summary, so in a memory's own session one
    /// word in common is enough.
    pub fn finds_in_title(&self, info: &SessionInfo) -> bool {
        let title = plain(info.title.trim_end_matches(['…', '.']));
        let gave_it = |text: &&str| {
            let text = plain(text);
            text.contains(&title)
                || words(&title).any(|word| word.len() >= TELLING_WORD_BYTES && text.contains(word))
        };
        let said = self.by_session.get(info.name.as_str());
        !title.is_empty()
            && (self.words.are_in(&title) || said.is_some_and(|it| it.texts.iter().any(gave_it)))
    }

    /// The prompts, turns, calls and agents that hold the words, or from which they were taken.
    pub fn holders(&self, world: &World) -> Vec<Entity> {
        let gave_a_memory = |turn: Entity| {
            let info = world.get::<SessionInfo>(world.get::<InSession>(turn)?.0)?;
            let time = world.get::<Observation>(turn)?.time.unix().to_bits();
            self.by_session.get(info.name.as_str())?.times.get(&time)
        };
        let quotes = |text: &String| self.words.are_in(text);
        // A reply may have put a memory in other words.
        let names_one = |ids: &[Id]| ids.iter().any(|it| self.memories.contains(it));
        [
            those(world, |_, it: &Turn| names_one(&it.recalled)),
            those(world, |_, it: &TurnEnd| names_one(&it.used)),
            those(world, |_, it: &TurnPrompt| quotes(&it.excerpt)),
            those(world, |_, it: &TurnReply| quotes(&it.excerpt) || quotes(&it.error)),
            those(world, |turn, it: &Prompt| quotes(&it.text) || gave_a_memory(turn).is_some()),
            those(world, |_, it: &ToolTarget| quotes(&it.target) || it.changes.iter().any(quotes)),
            those(world, |_, it: &Claim| names_one(&[it.memory]) || names_one(&it.earlier)),
            those(world, |_, it: &ClaimText| quotes(&it.intent) || quotes(&it.domain)),
            those(world, |_, it: &Finding| quotes(&it.reason) || quotes(&it.what_would_help)),
            those(world, |_, it: &MotionArguments| quotes(&it.arguments)),
            those(world, |_, it: &ToolError| quotes(&it.excerpt)),
            those(world, |_, it: &AgentInfo| quotes(&it.name)),
            those(world, |_, it: &CookNotes| quotes(&it.node) || it.logs.iter().any(quotes)),
            those(world, |_, it: &HipPath| quotes(&it.path)),
            those(world, |_, it: &BoundaryWords| quotes(&it.text)),
        ]
        .concat()
    }

    /// The facts and safeguards that hold the words. Each was stated for its own sake, so it stays.
    pub fn statements(&self, world: &World) -> Vec<Entity> {
        let quotes = |text: &String| self.words.are_in(text);
        [
            those(world, |_, it: &Opinion| it.says(quotes)),
            those(world, |_, it: &SafeguardText| quotes(&it.reason)),
        ]
        .concat()
    }

    /// If the erased `id` is a claim whose answer stays, the inputs that let it still be judged. Its
    /// finding stays erased, since that may put an earlier answer in other words.
    pub fn mending(&self, world: &World, id: Id, now: Time) -> Option<Vec<Envelope>> {
        id.get::<Claim>(world).filter(|it| !self.memories.contains(&it.memory))?;
        let ClaimText { intent, domain } = id.get(world)?;
        let kept = |it: &str| if self.words.are_in(it) { FORGOTTEN } else { it }.to_owned();
        let text = ClaimText { intent: kept(intent), domain: kept(domain) };
        let retire = (text.intent != *intent).then(|| Envelope::new(now, RetireReflex { id }));
        let call = id
            .get::<MotionArguments>(world)
            .filter(|it| id.get::<Motion>(world).is_some() && !self.words.are_in(&it.arguments));
        let reword = Envelope::new(now, Reword { id }).with(text);
        let reword = call.cloned().into_iter().fold(reword, Envelope::with);
        Some([reword].into_iter().chain(retire).collect())
    }
}

fn those<C: Component>(world: &World, holds: impl Fn(Entity, &C) -> bool) -> Vec<Entity> {
    each(world).into_iter().filter(|&(entity, it)| holds(entity, it)).map(|it| it.0).collect()
}
