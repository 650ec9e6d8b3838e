//! Forgetting: works out which entities hold some words, while the words are still there.

use aho_corasick::AhoCorasick;
use bevy_ecs::prelude::*;
use cortexel_cognition::{Observation, Prompt};
use cortexel_core::{
    ActsFor, AgentInfo, Describe, Envelope, Id, InSession, InputError, SessionEvents, SessionInfo,
    SubAgentOf, ToolError, ToolTarget,
};
use cortexel_memory::{Deposited, Forget, Record, in_deposit_order};
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use crate::{Error, Result, Runtime};

/// Excerpts are cut short, so a text is looked for by this many characters of its start.
const NEEDLE_CHARS: usize = 48;
/// A shorter text, such as "no", stands in much that has nothing to do with it.
const SHORTEST_NEEDLE: usize = 8;

/// What to forget. An [`Id`] converts into one.
#[derive(Clone, Copy, Debug)]
pub enum Forgetting<'a> {
    /// One memory.
    Memory(Id),
    /// The memories of the session with this name, and its prompts, commands and title.
    Session(&'a str),
    /// The memories of a project, and the prompts, commands and titles of its sessions.
    Scope(&'a str),
}

impl From<Id> for Forgetting<'_> {
    fn from(id: Id) -> Self {
        Self::Memory(id)
    }
}

/// What [`Runtime::forget`] erased.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Forgotten {
    /// The memories.
    pub memories: Vec<Id>,
    /// How many prompts, commands, errors and titles went with them.
    pub traces: usize,
    /// Other memories that hold the same words. They were not asked for, so they stay.
    pub also_in: Vec<Id>,
}

impl Runtime {
    /// Destroys memories for good, with the prompts, commands and titles that hold their words.
    /// Once it returns, none of that is in any file of the store, and reading the same source
    /// again does not bring it back.
    pub fn forget<'a>(&self, what: impl Into<Forgetting<'a>>) -> Result<Forgotten> {
        let what = what.into();
        let forgotten = self.write(|writer| {
            let Plan { forget, retitled, also_in } = Plan::of(writer.world(), what)?;
            let forgotten = Forgotten {
                memories: forget.memories.clone(),
                traces: forget.traces.len(),
                also_in,
            };
            let mut inputs = vec![Envelope::new(writer.now, forget)];
            inputs.extend(
                retitled
                    .into_iter()
                    .map(|(id, info)| Envelope::new(writer.now, Describe { id }).with(info)),
            );
            writer.offer_recorded(inputs)?;
            Ok(forgotten)
        })?;
        self.scrub().map_err(|source| Error::ErasureUnfinished(source.into()))?;
        Ok(forgotten)
    }
}

struct Plan {
    forget: Forget,
    /// Sessions that lose only their title.
    retitled: Vec<(Id, SessionInfo)>,
    also_in: Vec<Id>,
}

fn each<C: Component>(world: &World) -> Vec<(Entity, &C)> {
    world.try_query::<(Entity, &C)>().map_or_else(Vec::new, |mut query| query.iter(world).collect())
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Plan {
    fn of(world: &World, what: Forgetting) -> Result<Self> {
        let is_chosen = |session: Option<&str>, scope: Option<&str>| match what {
            Forgetting::Memory(_) => false,
            Forgetting::Session(name) => session == Some(name) && !name.is_empty(),
            Forgetting::Scope(name) => scope == Some(name) && !name.is_empty(),
        };
        let (memories, others): (Vec<_>, Vec<_>) = in_deposit_order(world).partition(|&memory| {
            matches!(what, Forgetting::Memory(id) if world.get(memory) == Some(&id))
                || world
                    .get::<Record>(memory)
                    .is_some_and(|it| is_chosen(it.session.as_deref(), it.scope.as_deref()))
        });
        let mut sessions = each::<SessionInfo>(world);
        sessions.retain(|(_, info)| is_chosen(Some(&info.name), Some(&info.project)));
        if memories.is_empty() && sessions.is_empty() {
            return Err(match what {
                Forgetting::Memory(id) => InputError::Unknown { what: "memory", id }.into(),
                Forgetting::Session(name) => {
                    Error::Invalid(format!("there is no session {name:?}"))
                }
                Forgetting::Scope(name) => {
                    Error::Invalid(format!("there is nothing in the scope {name:?}"))
                }
            });
        }

        let mut traces: HashSet<_> =
            sessions.iter().flat_map(|&(session, _)| with_its_events(world, session)).collect();
        let words = Words::of(world, &memories)?;
        let mut retitled = Vec::new();
        for (session, info) in each::<SessionInfo>(world) {
            if words.are_in_title(info) && traces.insert(session) {
                retitled.extend(
                    world
                        .get(session)
                        .map(|&id| (id, SessionInfo { title: String::new(), ..info.clone() })),
                );
            }
        }
        traces.extend(words.holders(world));

        let ids = |entities: &mut dyn Iterator<Item = Entity>| {
            Vec::from_iter(entities.filter_map(|it| world.get::<Id>(it).copied()))
        };
        let mut traces = ids(&mut traces.into_iter());
        traces.sort_unstable();
        retitled.sort_unstable_by_key(|&(id, _)| id);
        let repeats = |&other: &Entity| {
            world.get::<Record>(other).is_some_and(|it| words.are_in(&it.payload))
        };
        let also_in = ids(&mut others.into_iter().filter(repeats));
        Ok(Self {
            forget: Forget { memories: ids(&mut memories.into_iter()), traces },
            retitled,
            also_in,
        })
    }
}

/// A session, and whatever in it holds words.
fn with_its_events(world: &World, session: Entity) -> Vec<Entity> {
    let mut found = vec![session];
    for event in world
        .get::<SessionEvents>(session)
        .into_iter()
        .flat_map(|events| events.iter())
        .map(|it| world.entity(it))
    {
        if event.contains::<Prompt>()
            || event.contains::<ToolTarget>()
            || event.contains::<ToolError>()
        {
            found.push(event.id());
        }
        found.extend(
            event
                .get::<ActsFor>()
                .map(|it| it.0)
                .filter(|&it| world.get::<SubAgentOf>(it).is_some()),
        );
    }
    found
}

/// The texts of the memories being forgotten.
struct Words<'a> {
    needles: AhoCorasick,
    /// Each text with the bits of its time, by the name of its session.
    by_session: HashMap<&'a str, Vec<(u64, String)>>,
}

impl<'a> Words<'a> {
    fn of(world: &'a World, memories: &[Entity]) -> Result<Self> {
        let (mut needles, mut by_session) = (Vec::new(), HashMap::<_, Vec<_>>::default());
        for (record, deposited) in memories
            .iter()
            .filter_map(|&it| Some((world.get::<Record>(it)?, world.get::<Deposited>(it)?)))
        {
            let text = on_one_line(&record.payload);
            needles.push(text.chars().take(NEEDLE_CHARS).collect::<String>());
            if let Some(session) = &record.session {
                by_session
                    .entry(session.as_str())
                    .or_default()
                    .push((deposited.created.unix().to_bits(), text));
            }
        }
        by_session.values_mut().for_each(|texts| texts.sort_unstable());
        needles.retain(|needle| needle.len() >= SHORTEST_NEEDLE);
        let needles =
            AhoCorasick::new(needles).map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(Self { needles, by_session })
    }

    fn are_in(&self, text: &str) -> bool {
        self.needles.is_match(text)
            || (text.contains(['\n', '\t', '\r']) || text.contains("  "))
                && self.needles.is_match(&on_one_line(text))
    }

    /// A title may be the start of a prompt, and shorter than any needle.
    fn are_in_title(&self, info: &SessionInfo) -> bool {
        let title = on_one_line(info.title.trim_end_matches(['…', '.']));
        let texts = self.by_session.get(info.name.as_str()).into_iter().flatten();
        self.are_in(&title)
            || !title.is_empty() && texts.into_iter().any(|(_, text)| text.contains(&title))
    }

    /// The prompts, calls and agents that hold these words, or from which they were taken.
    fn holders(&self, world: &World) -> Vec<Entity> {
        let gave_a_memory = |turn: Entity| {
            let info = world.get::<SessionInfo>(world.get::<InSession>(turn)?.0)?;
            let time = world.get::<Observation>(turn)?.time.unix().to_bits();
            self.by_session.get(info.name.as_str())?.binary_search_by_key(&time, |it| it.0).ok()
        };
        let mut found = Vec::new();
        let mut look = |entity, holds: bool| found.extend(holds.then_some(entity));
        each::<Prompt>(world).into_iter().for_each(|(turn, it)| {
            look(turn, self.are_in(&it.text) || gave_a_memory(turn).is_some())
        });
        each::<ToolTarget>(world)
            .into_iter()
            .for_each(|(call, it)| look(call, self.are_in(&it.target)));
        each::<ToolError>(world)
            .into_iter()
            .for_each(|(call, it)| look(call, self.are_in(&it.excerpt)));
        each::<AgentInfo>(world)
            .into_iter()
            .for_each(|(agent, it)| look(agent, self.are_in(&it.name)));
        found
    }
}
