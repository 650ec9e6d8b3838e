//! Patterns, skills and inquiry. Patterns are worked out when they are read, so they cost replay
//! nothing and keep no words. [`inquiries`] and [`patterns`] serve the inspector, and
//! [`coach_lines`] and [`Runtime::ask_inquiry`] serve `coach`.

mod history;
mod reply;
mod skills;
mod themes;
mod trends;
mod views;
mod wording;

use cortexel_core::{Envelope, Id, InputError, Time};
pub use cortexel_reflect::inquiry::{Answer, Hold, InquiryStatus, PatternKind};
use cortexel_reflect::inquiry::{
    AnswerInquiry, Ask, Boundary, BoundaryWords, Inquiry, LiftBoundary, Look, Looked, SetBoundary,
    Topic, hold,
};
use serde::Serialize;

pub(crate) use self::views::label;
pub use self::{
    reply::read_answer,
    skills::Skill,
    views::{Inquiries, Pattern, Patterns, Question, RuledOut, coach_lines, inquiries, patterns},
};
use crate::{Error, Result, Runtime, operations::Caller};

const MOST_ANSWER_BYTES: usize = 2000;
const MOST_TOPIC_BYTES: usize = 200;

/// What came of an answer.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Answered {
    /// How it was read. `None` is unclear, which changes nothing.
    pub answer: Option<Answer>,
    /// Where the inquiry now stands.
    pub status: InquiryStatus,
}

/// What a boundary rules out.
#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    /// Every pattern of a kind.
    Kind(PatternKind),
    /// Every pattern with any of these words.
    Topic(&'a str),
}

fn check_text(field: &str, text: &str, most: usize) -> Result<()> {
    let fits = text.len() <= most && !text.trim().is_empty();
    let refusal =
        || Error::Invalid(format!("{field}: it must have from 1 to {most} bytes of text"));
    fits.then_some(()).ok_or_else(refusal)
}

impl Runtime {
    /// The patterns and skills in the history. A `caller` sees only the words of their project.
    pub fn patterns(&self, caller: Option<&Caller>) -> Result<Patterns> {
        let scopes = caller.map(Caller::scopes);
        self.read(|world| patterns(world, self.now(), scopes.as_deref()))
    }

    /// The inquiries so far, and the boundaries.
    pub fn inquiries(&self) -> Result<Inquiries> {
        self.read(|world| inquiries(world, self.now()))
    }

    /// The question to put to the person, if one is due and this is a calm moment. It is marked as
    /// asked and never given again, so call this only where they will see it. The first calm call
    /// of a day also looks for new patterns.
    pub fn ask_inquiry(&self, caller: Option<&Caller>) -> Result<Option<Question>> {
        self.ask_inquiry_at(self.now(), caller)
    }

    pub(crate) fn ask_inquiry_at(
        &self,
        now: Time,
        caller: Option<&Caller>,
    ) -> Result<Option<Question>> {
        let findings = self.read(|world| {
            let may_look = !Looked::today(world, now) && hold(world, now).is_none();
            may_look.then(|| views::worth_asking(world, now)).flatten()
        })?;
        if let Some(findings) = findings {
            self.submit(Envelope::new(now, Look { findings }))?;
        }
        let scopes = caller.map(Caller::scopes);
        if self.read(|world| views::due(world, now, scopes.as_deref()))?.is_none() {
            return Ok(None);
        }
        self.write(|writer| {
            // Another process may have put it since.
            let Some(Question { id, .. }) = views::due(writer.world(), now, scopes.as_deref())
            else {
                return Ok(None);
            };
            writer.apply(vec![Envelope::new(now, Ask { id })])?;
            Ok(Question::of(writer.world(), id, now, scopes.as_deref()))
        })
    }

    /// Takes the person's answer: `accept`, `reject`, `not now`, `never`, or their own words,
    /// which are [read](read_answer) and not kept.
    pub fn answer_inquiry(&self, id: Id, words: &str) -> Result<Answered> {
        self.answer_inquiry_at(self.now(), id, words)
    }

    pub(crate) fn answer_inquiry_at(&self, now: Time, id: Id, words: &str) -> Result<Answered> {
        check_text("answer", words, MOST_ANSWER_BYTES)?;
        let answer = read_answer(words);
        if let Some(answer) = answer {
            self.submit(Envelope::new(now, AnswerInquiry { id, answer }))?;
        }
        let status = self.read(|world| id.get::<Inquiry>(world).map(|it| it.status_at(now)))?;
        Ok(Answered { answer, status: status.ok_or(InputError::Unknown { what: "inquiry", id })? })
    }

    /// Rules a subject out, and returns the boundary's id. Twice is once.
    pub fn set_boundary(&self, subject: Subject) -> Result<Id> {
        let (boundary, words) = match subject {
            Subject::Kind(kind) => (Boundary { kind: Some(kind), keys: Vec::new() }, None),
            Subject::Topic(topic) => {
                check_text("topic", topic, MOST_TOPIC_BYTES)?;
                let words = BoundaryWords { text: topic.trim().to_owned() };
                (Boundary { kind: None, keys: history::keys_of(topic) }, Some(words))
            }
        };
        let id = boundary.id();
        self.write(|writer| {
            if id.entity(writer.world()).is_none() {
                let input = Envelope::new(writer.now, SetBoundary(boundary));
                writer.apply(vec![words.into_iter().fold(input, Envelope::with)])?;
            }
            Ok(id)
        })
    }

    /// Lifts a boundary. No operation calls this, so a model cannot.
    pub fn lift_boundary(&self, id: Id) -> Result<()> {
        self.write(|writer| writer.apply_now(LiftBoundary { id }))
    }
}
