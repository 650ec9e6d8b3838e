//! Facts that several sources assert, resolved in USD's order of strength; see `docs/composition.md`.

mod plan;
mod statement;

use bevy_ecs::world::World;
use cortexel_core::Id;
pub use cortexel_reflect::composition::{
    Arc, Fact, FactRoot, FactValue, Proof, SourceType, coach_lines, summary,
};
use cortexel_reflect::composition::{Subjects, resolve, standing, subject_id};
use serde::Deserialize;

pub(crate) use self::plan::Plan;
pub use self::statement::Statement;
use crate::{Error, Result, Runtime, operations::Caller};

/// Which facts to list. What is left out does not narrow the list.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FactQuery {
    /// A subject.
    pub subject: Option<String>,
    /// A key.
    pub key: Option<String>,
    /// A project.
    pub scope: Option<String>,
    /// Whether to list only those with two or more distinct values.
    pub conflicts: bool,
}

impl FactQuery {
    fn answer(&self, world: &World) -> Vec<Fact> {
        let fits = |asked: &Option<String>, it| asked.is_none() || asked.as_ref() == it;
        let opinions = standing(world).filter(|it| {
            fits(&self.subject, Some(&it.opinion.subject))
                && fits(&self.key, Some(&it.opinion.key))
                && fits(&self.scope, it.opinion.scope.as_ref())
        });
        let mut facts = resolve(world, opinions);
        facts.retain(|it| !self.conflicts || it.is_conflict());
        facts
    }
}

impl Runtime {
    /// Asserts and retracts, in order, all or none. Returns the facts concerned that still have an
    /// opinion. The words of what was retracted or replaced are erased.
    pub fn state_facts(&self, statements: &[Statement]) -> Result<Vec<Fact>> {
        // The salts must not follow from the ids, which outlive the words.
        let [ids, salts] = [random_id()?, random_id()?];
        let latest = self.latest_allowed();
        let facts = self.write(|writer| {
            let mut plan = Plan::new(writer.world(), writer.now);
            for (it, number) in statements.iter().zip(1..) {
                let planned = match it.time.filter(|&time| time > latest) {
                    Some(time) => Err(format!("time: {}", Error::Future(time))),
                    None => plan.state(it, ids.child(number), salts.child(number)),
                };
                planned.map_err(|why| match statements.len() {
                    1 => Error::Invalid(why),
                    _ => Error::Invalid(format!("statement {number}: {why}")),
                })?;
            }
            let inputs = plan.inputs;
            writer.apply(inputs)?;
            let named = statements.iter().map(|it| (subject_id(&it.scope, &it.subject), &it.key));
            let named = foldhash::HashSet::from_iter(named);
            let world = writer.world();
            let opinions = named.into_iter().flat_map(|(subject, key)| {
                Subjects::opinions(world, subject).filter(move |it| it.opinion.key == *key)
            });
            Ok(resolve(world, opinions))
        });
        if statements.iter().any(|it| it.retract) { self.scrub_after(facts) } else { facts }
    }

    /// Resolved facts with their provenance, in order of subject, scope and key.
    pub fn facts(&self, query: &FactQuery) -> Result<Vec<Fact>> {
        self.read(|world| query.answer(world))
    }

    /// A proof that the winning opinion of a fact is under the present Merkle root.
    pub fn fact_proof(&self, scope: &Option<String>, subject: &str, key: &str) -> Result<Proof> {
        self.read(|world| {
            let opinions = Subjects::opinions(world, subject_id(scope, subject));
            let fact = resolve(world, opinions.filter(|it| it.opinion.key == key)).pop();
            let missing = || format!("{subject:?} has no fact {key:?} in that scope");
            fact.map(|it| Proof::of(world, it.winner())).ok_or_else(|| Error::Invalid(missing()))
        })?
    }

    /// What a model is told of the facts of the caller's project; see [`coach_lines`].
    pub fn facts_for(&self, prompt: &str, caller: &Caller) -> Result<Vec<String>> {
        self.read(|world| coach_lines(world, &caller.scopes(), prompt))
    }
}

fn random_id() -> Result<Id> {
    Ok(Id::from_u128(u128::from_le_bytes(crate::acting::random()?)))
}
