//! Finds what was changed in the facts, by their Merkle tree.

use bevy_ecs::world::World;
use cortexel_core::Erased;
use cortexel_reflect::composition::{Assertion, FactRoot, Held, Opinion, due_tree};

use super::{Audit, each};

impl Audit {
    pub(super) fn check_facts(&mut self, world: &World) {
        self.fact_root = FactRoot::of(world);
        let mut assertions = each::<Assertion>(world);
        assertions.sort_unstable_by_key(|&(id, it)| (it.place, id));
        for &(id, assertion) in &assertions {
            let reason = match (id.get::<Opinion>(world), id.get::<Erased>(world)) {
                (None, Some(_)) => continue,
                (Some(opinion), None) if (Held { id, assertion, opinion }).is_sealed() => continue,
                (None, None) => "it is gone, and no retraction is recorded",
                (Some(_), _) => "it was edited",
            };
            self.fault(format!("fact {id}"), reason);
        }
        let FactRoot { leaves, hash } = self.fact_root.clone();
        let subject = "root of the facts".to_owned();
        if !assertions.iter().map(|it| it.1.place).eq(0..leaves) {
            let found = assertions.len();
            self.fault(subject, format!("it counts {leaves} in a row, which the {found} are not"));
        } else if due_tree(world).root() != hash {
            self.fault(subject, "it does not follow from the facts");
        }
    }
}
