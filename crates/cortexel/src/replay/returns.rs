//! Finds the memories that a prompt returns to, by the terms that they share.

use bevy_ecs::world::World;
use cortexel_core::Id;
use cortexel_memory::{Deposited, Record, next_ordinal};
use cortexel_text::for_each_term;
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

/// A term leads only to its latest memories, which keeps a replay linear and makes a term that
/// is everywhere count for little.
const LATEST_PER_TERM: usize = 128;
const MOST_RETURNS: usize = 3;
/// The attention of a prompt that repeats a memory whole.
const FULL_WEIGHT: f64 = 0.5;

/// The distinct terms of a text.
#[derive(Default)]
pub(super) struct Terms(Vec<u64>);

impl Terms {
    pub fn of(text: &str) -> Self {
        let mut terms = Vec::new();
        for_each_term(text, |term| terms.push(xxh3_64(term.as_bytes())));
        terms.sort_unstable();
        terms.dedup();
        Self(terms)
    }
}

/// The memories of the projects in which a prompt has been met; `""` stands for no project.
#[derive(Default)]
pub(super) struct Projects {
    by_name: HashMap<String, Returns>,
    /// The world's next ordinal at the last look.
    looked: u64,
    /// What has been added since then, which the world is about to hold.
    added: HashSet<Id>,
}

impl Projects {
    /// Lets prompts return to what the world holds of these projects. A memory's text is read
    /// once, and the world is searched only for a new project or for what others have deposited.
    pub fn prepare<'a>(&mut self, world: &World, projects: impl Iterator<Item = &'a str>) {
        let mut projects = projects.peekable();
        if projects.peek().is_none() {
            return;
        }
        let new: HashSet<_> = projects.filter(|&it| !self.by_name.contains_key(it)).collect();
        self.by_name.extend(new.iter().map(|&name| (name.to_owned(), Returns::default())));
        let added = std::mem::take(&mut self.added);
        let looked = std::mem::replace(&mut self.looked, next_ordinal(world));
        if new.is_empty() && looked + added.len() as u64 == self.looked {
            return;
        }
        let Some(mut memories) = world.try_query::<(&Deposited, &Id, &Record)>() else { return };
        let is_missing = |(deposited, id, record): &(&Deposited, &Id, &Record)| {
            (!new.is_empty() && new.contains(scope_of(record)))
                || (deposited.ordinal >= looked && !added.contains(*id))
        };
        let mut missing = Vec::from_iter(memories.iter(world).filter(is_missing));
        missing.sort_unstable_by_key(|(deposited, ..)| deposited.ordinal);
        for (_, &id, record) in missing {
            if let Some(returns) = self.by_name.get_mut(scope_of(record)) {
                returns.add(id, &Terms::of(&record.payload));
            }
        }
    }

    pub fn add(&mut self, project: &str, id: Id, terms: &Terms) {
        self.added.insert(id);
        if let Some(returns) = self.by_name.get_mut(project) {
            returns.add(id, terms);
        }
    }

    /// The memories that a prompt with these terms returns to, each with its attention.
    pub fn of(&mut self, project: &str, prompt: &Terms) -> Vec<(Id, f64)> {
        self.by_name.get_mut(project).map(|returns| returns.of(prompt)).unwrap_or_default()
    }
}

fn scope_of(record: &Record) -> &str {
    record.scope.as_deref().unwrap_or_default()
}

/// The memories of one project.
#[derive(Default)]
struct Returns {
    /// Each memory with its number of terms.
    memories: Vec<(Id, usize)>,
    by_term: HashMap<u64, Vec<u32>>,
    /// For each memory, the terms shared with the prompt in hand; zero between prompts.
    shared: Vec<u32>,
}

impl Returns {
    fn add(&mut self, id: Id, terms: &Terms) {
        for &term in &terms.0 {
            let memories = self.by_term.entry(term).or_default();
            if memories.len() == 2 * LATEST_PER_TERM {
                memories.drain(..LATEST_PER_TERM);
            }
            memories.push(self.memories.len() as u32);
        }
        self.memories.push((id, terms.0.len()));
        self.shared.push(0);
    }

    fn of(&mut self, prompt: &Terms) -> Vec<(Id, f64)> {
        let mut touched = Vec::new();
        for memories in prompt.0.iter().filter_map(|term| self.by_term.get(term)) {
            for &memory in memories.iter().rev().take(LATEST_PER_TERM) {
                if self.shared[memory as usize] == 0 {
                    touched.push(memory as usize);
                }
                self.shared[memory as usize] += 1;
            }
        }
        let mut found = Vec::new();
        for memory in touched {
            let shared = f64::from(std::mem::take(&mut self.shared[memory]));
            let (asked, kept) = (prompt.0.len() as f64, self.memories[memory].1 as f64);
            let (cosine, covered) = (shared / (asked * kept).sqrt(), shared / asked.min(kept));
            // Either the two are alike, or most of a short one stands in a long one.
            if (shared >= 2.0 && cosine >= 0.35) || (shared >= 3.0 && covered >= 0.5) {
                found.push((cosine, memory, covered));
            }
        }
        found.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let best = found.into_iter().take(MOST_RETURNS);
        best.map(|(_, memory, covered)| (self.memories[memory].0, FULL_WEIGHT * covered)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_returns_to_what_it_is_about_and_to_nothing_else() {
        let (aces, fog) = (Id::named("memory", "aces"), Id::named("memory", "fog"));
        let mut returns = Returns::default();
        returns.add(aces, &Terms::of("Always write beauty renders in ACEScg"));
        returns.add(fog, &Terms::of("The alley fog is cached on the farm"));

        let found = returns.of(&Terms::of("As I said, the beauty render must be ACEScg"));
        assert_eq!(found.iter().map(|(id, _)| *id).collect::<Vec<_>>(), [aces]);
        assert_eq!(returns.of(&Terms::of("Render the turntable tonight")), []);
    }

    #[test]
    fn what_others_deposit_meanwhile_is_met_once() {
        let (runtime, mut projects) = (crate::Runtime::in_memory().unwrap(), Projects::default());
        let mut found = |text| {
            runtime.read(|world| projects.prepare(world, [""].into_iter())).unwrap();
            Vec::from_iter(projects.of("", &Terms::of(text)).into_iter().map(|(id, _)| id))
        };
        let fog = runtime.deposit("The alley fog is cached").unwrap();
        assert_eq!(found("cached alley fog"), [fog]);
        let rain = runtime.deposit("The harbour rain is heavy").unwrap();
        assert_eq!(
            (found("heavy harbour rain"), found("cached alley fog")),
            (vec![rain], vec![fog])
        );
    }
}
