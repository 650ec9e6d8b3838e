//! A colleague's facts: their opinions join ours, and what they retracted goes here too.

use std::path::Path;

use bevy_ecs::world::World;
use cortexel_core::{Envelope, Id};
use cortexel_reflect::composition::{Assert, Assertion, Opinion, Retracted, standing};
use foldhash::HashSet;

use super::{ImportOptions, ImportReport, Load, Parity, Target};
use crate::{Error, Result, Skipped, audit::each, reflecting::composition::Plan};

pub(super) struct Facts {
    /// In the order in which they came.
    opinions: Vec<(Assert, Opinion)>,
    retracted: Vec<Id>,
}

impl Facts {
    pub fn of(
        theirs: &World,
        root: &Path,
        options: &ImportOptions,
        report: &mut ImportReport,
    ) -> Self {
        let mut all = Vec::from_iter(standing(theirs));
        all.sort_unstable_by_key(|it| (it.assertion.place, it.id));
        let mut opinions = Vec::new();
        for held in all {
            let scope = held.opinion.scope.clone().or_else(|| options.scope.clone());
            let opinion = Opinion { scope, ..held.opinion.clone() };
            let Assertion { time, arc, source_type, .. } = *held.assertion;
            let sealed = held.is_sealed().then_some(()).ok_or("it was edited in the stage".into());
            match sealed.and_then(|()| opinion.validate()) {
                Ok(()) => {
                    opinions.push((Assert::of(&opinion, held.id, time, arc, source_type), opinion))
                }
                Err(why) => {
                    report.skipped.push(Skipped::new(root, 0, format!("fact {}: {why}", held.id)))
                }
            }
        }
        let mut retracted = Vec::from_iter(each::<Retracted>(theirs).into_iter().map(|it| it.0));
        retracted.sort_unstable();
        Self { opinions, retracted }
    }
}

impl Load for Facts {
    fn plan(&self, target: &Target, report: &mut ImportReport) -> Result<Vec<Envelope>> {
        let (world, mut plan) = (target.world, Plan::new(target.world, target.now));
        let (mut retracted, mut outdated) = (0, 0);
        for id in &self.retracted {
            if let (Some(opinion), Some(it)) = (id.get(world), id.get::<Assertion>(world)) {
                retracted += u64::from(plan.retract(opinion, Some(it.arc)));
            }
        }
        for (assert, opinion) in &self.opinions {
            if assert.time > target.latest_allowed {
                return Err(Error::Future(assert.time));
            }
            if target.is_new(assert.id, report) {
                match plan.assert(assert.clone(), opinion.clone(), false).map_err(Error::Invalid)? {
                    true => report.facts += 1,
                    false => outdated += 1,
                }
            }
        }
        report.note_count("Opinions of facts that were retracted there, and so here", retracted);
        report.note_count(
            "Not imported: opinions of facts that their source has since changed",
            outdated,
        );
        Ok(plan.inputs)
    }

    fn verify(&self, world: &World, added: &HashSet<Id>) -> Result<Parity> {
        let mut parity = Parity::default();
        for (Assert { id, .. }, opinion) in &self.opinions {
            let found = id.get::<Opinion>(world);
            if found.is_some() || added.contains(id) {
                parity.compare(*id, "value", Some(&opinion.value), found.map(|it| &it.value));
            }
        }
        Ok(parity)
    }
}
