//! A scene's steps on facts.

use super::script::Performance;
use crate::{
    Error, Result,
    reflecting::composition::{FactQuery, Plan, Statement},
};

impl Performance<'_> {
    pub(super) fn fact(&mut self, statement: &Statement) -> Result<()> {
        self.flush()?;
        self.cut |= self.options.is_past_the_end(self.now);
        if self.cut {
            return Ok(());
        }
        let id = self.new_id();
        let inputs = self.runtime.read(|world| {
            let mut plan = Plan::new(world, self.now);
            plan.state(statement, id, id.child(0)).map(|()| plan.inputs)
        })?;
        inputs.map_err(Error::Invalid)?.into_iter().try_for_each(|input| self.emit(input))
    }

    pub(super) fn show_facts(&mut self, subject: &str) -> Result<()> {
        self.flush()?;
        if !self.options.is_past_the_end(self.now) {
            let query = FactQuery { subject: Some(subject.to_owned()), ..FactQuery::default() };
            self.played.facts.extend(self.runtime.facts(&query)?);
        }
        Ok(())
    }
}
