//! Forgetting: works out which entities hold some words, while the words are still there.

mod traces;
mod words;

use bevy_ecs::prelude::*;
use cortexel_agent::Turn;
use cortexel_cognition::Prompt;
use cortexel_core::{
    ActsFor, Describe, Envelope, Erased, Id, InputError, SessionEvents, SessionInfo, SubAgentOf,
    ToolError, ToolTarget,
};
use cortexel_memory::{Forget, Record, in_deposit_order};
use cortexel_perception::{CookNotes, HipPath};
use cortexel_reflect::composition::Opinion;
use foldhash::HashSet;
use serde::Serialize;

use self::{traces::Search, words::Words};
use crate::{Error, Result, Runtime};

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
    /// How many prompts, turns, commands, errors and titles went with them.
    pub traces: usize,
    /// Other memories, then facts and safeguards, that hold the same words. They were not asked for, so they stay.
    pub also_in: Vec<Id>,
}

impl Runtime {
    /// Destroys memories for good, with the prompts, commands and titles that hold their words.
    /// Once it returns, none of that is in any file of the store, and reading the same source
    /// again does not bring it back.
    pub fn forget<'a>(&self, what: impl Into<Forgetting<'a>>) -> Result<Forgotten> {
        let what = what.into();
        let erasure = self.write(|writer| {
            let Plan { mut forget, retitled, mending, also_in, sessions, words } =
                Plan::of(writer.world(), what, writer.now)?;
            // A conversation holds more of a turn than the world's excerpts do.
            let (turns, stop_turns) =
                self.shared.conversations.forget(&sessions, &|text| words.are_in(text));
            forget.traces.extend(turns.iter().filter(|it| it.entity(writer.world()).is_some()));
            forget.traces.sort_unstable();
            forget.traces.dedup();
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
            inputs.extend(mending);
            writer.offer_recorded(inputs)?;
            Ok((forgotten, stop_turns))
        });
        self.scrub_after(erasure.map(|(forgotten, stop_turns)| {
            stop_turns();
            forgotten
        }))
    }

    /// Those of `ids` that any process has forgotten, for a host that holds copies of their words.
    pub fn forgotten_among(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Id>> {
        self.read(|world| ids.into_iter().filter(|it| it.get::<Erased>(world).is_some()).collect())
    }
}

struct Plan {
    forget: Forget,
    /// Sessions that lose only their title.
    retitled: Vec<(Id, SessionInfo)>,
    /// For claims that lose only some words.
    mending: Vec<Envelope>,
    also_in: Vec<Id>,
    /// Sessions that lose all their words.
    sessions: Vec<Id>,
    words: Words,
}

fn each<C: Component>(world: &World) -> Vec<(Entity, &C)> {
    world.try_query::<(Entity, &C)>().map_or_else(Vec::new, |mut query| query.iter(world).collect())
}

impl Plan {
    fn of(world: &World, what: Forgetting, now: crate::Time) -> Result<Self> {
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
        let mut facts = each::<Opinion>(world);
        facts.retain(|(_, it)| is_chosen(None, it.scope.as_deref()));
        if memories.is_empty() && sessions.is_empty() && facts.is_empty() {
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
        let search = Search::of(world, &memories)?;
        let mut retitled = Vec::new();
        for (session, info) in each::<SessionInfo>(world) {
            if search.finds_in_title(info) && traces.insert(session) {
                retitled.extend(
                    world
                        .get(session)
                        .map(|&id| (id, SessionInfo { title: String::new(), ..info.clone() })),
                );
            }
        }
        traces.extend(search.holders(world));
        traces.extend(facts.iter().map(|it| it.0));

        let mut statements = search.statements(world);
        statements.retain(|it| !traces.contains(it));
        statements.sort_unstable_by_key(|&it| world.get::<Id>(it));

        let ids = |entities: &mut dyn Iterator<Item = Entity>| {
            Vec::from_iter(entities.filter_map(|it| world.get::<Id>(it).copied()))
        };
        let mut traces = ids(&mut traces.into_iter());
        traces.sort_unstable();
        let mending =
            traces.iter().filter_map(|&it| search.mending(world, it, now)).flatten().collect();
        retitled.sort_unstable_by_key(|&(id, _)| id);
        let repeats = |&other: &Entity| {
            world.get::<Record>(other).is_some_and(|it| search.words.are_in(&it.payload))
        };
        let also_in = ids(&mut others.into_iter().filter(repeats).chain(statements));
        Ok(Self {
            forget: Forget { memories: ids(&mut memories.into_iter()), traces },
            retitled,
            mending,
            also_in,
            sessions: ids(&mut sessions.iter().map(|it| it.0)),
            words: search.words,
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
            || event.contains::<Turn>()
            || event.contains::<ToolTarget>()
            || event.contains::<ToolError>()
            || event.contains::<CookNotes>()
            || event.contains::<HipPath>()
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
