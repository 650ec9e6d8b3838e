//! Reads a Claude Code transcript or a Codex rollout, at once or stretch by stretch.

use std::{io, mem::take};

use crate::{
    claude, codex,
    detect::Shape,
    draft::Draft,
    json::{BAD_TIME, Flaw},
    scan::{Scanned, Scanner, Stretch},
    turns::Turns,
};

/// What the lines so far mean for those to come.
pub(crate) struct Transcript {
    assembler: Assembler,
    pub turns: Turns,
}

enum Assembler {
    Claude(Box<claude::Assembler>),
    Codex(Box<codex::Assembler>),
}

impl Transcript {
    /// `None` for a file of any other shape.
    pub fn new(shape: Shape) -> Option<Self> {
        let assembler = match shape {
            Shape::ClaudeCode => Assembler::Claude(Box::default()),
            Shape::Codex => Assembler::Codex(Box::default()),
            _ => return None,
        };
        Some(Self { assembler, turns: Turns::default() })
    }

    /// Reads the next lines into `draft` and the turns. Gives their flaws, and the number of the
    /// last. An error changes nothing.
    pub fn read(
        &mut self,
        scanner: &Scanner,
        file: usize,
        stretch: Stretch,
        draft: &mut Draft,
    ) -> io::Result<(Vec<(u64, Flaw)>, u64)> {
        let (mut flaws, lines) = match &mut self.assembler {
            Assembler::Claude(assembler) => {
                let Scanned { records, flaws, lines } =
                    scanner.transcript(stretch, claude::parse)?;
                *draft = assembler.extend(take(draft), file, records);
                (flaws, lines)
            }
            Assembler::Codex(assembler) => {
                let Scanned { records, flaws, lines } =
                    scanner.transcript(stretch, |line, latest, _| codex::parse(line, latest))?;
                *draft = assembler.extend(take(draft), file, records);
                (flaws, lines)
            }
        };
        // A record without a time takes its neighbour's, but some record has to have one.
        if self.turns.began.is_none() && draft.steps.iter().all(|step| step.time.is_none()) {
            flaws.extend(draft.steps.drain(..).map(|step| (step.line, BAD_TIME)));
        }
        self.turns.follow(draft);
        Ok((flaws, lines))
    }
}
