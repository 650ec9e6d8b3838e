//! Takes in what a host application has seen.

use cortexel_core::{Envelope, Erased, Id};
use cortexel_perception::{ChangeHip, CookNotes, HipPath, ReportCook};

use crate::{Result, Runtime, observe::opening};

pub use cortexel_transcript::redact;

/// Something that happened in Houdini.
#[derive(Clone, Debug)]
pub enum Percept {
    /// The scene file changed.
    Hip(ChangeHip, HipPath),
    /// A cook went on. It needs notes only when they have changed.
    Cook(ReportCook, Option<CookNotes>),
}

impl Runtime {
    /// Records `percepts` in one write, and opens their session in `project` if need be. A cook
    /// that was forgotten while it ran does not get its notes back; such cooks are returned.
    pub fn perceive(&self, session: &str, project: &str, percepts: &[Percept]) -> Result<Vec<Id>> {
        self.write(|writer| {
            let mut inputs = Vec::from_iter(opening(writer, session, None, || project.to_owned()));
            let mut forgotten = Vec::new();
            inputs.extend(percepts.iter().cloned().map(|percept| match percept {
                Percept::Hip(change, path) => Envelope::new(writer.now, change).with(path),
                Percept::Cook(report, _) if report.id.get::<Erased>(writer.world()).is_some() => {
                    forgotten.push(report.id);
                    Envelope::new(writer.now, report)
                }
                Percept::Cook(report, notes) => {
                    notes.into_iter().fold(Envelope::new(writer.now, report), Envelope::with)
                }
            }));
            writer.apply(inputs)?;
            Ok(forgotten)
        })
    }
}
