//! The inputs that raise, put and answer inquiries.

use bevy_ecs::prelude::*;
use cortexel_core::{Context, Id, Input, InputError, Lane, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Answer, Finding, Inquiry, InquiryStatus, PatternSettings, admits};

/// The most inquiries that one look raises.
const MOST_RAISED: u64 = 3;

/// The last look for patterns.
#[derive(Component, Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Looked {
    /// When it was.
    pub time: Time,
}

impl Looked {
    fn id() -> Id {
        Id::named("pattern_look", "")
    }

    /// Whether there has been a look on the person's day of `now`.
    pub fn today(world: &World, now: Time) -> bool {
        let settings = world.resource::<PatternSettings>();
        Self::id().get::<Self>(world).is_some_and(|it| settings.day(it.time) == settings.day(now))
    }
}

/// Raises inquiries for the first few findings that the guard [`admits`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Look {
    /// The surest first.
    pub findings: Vec<Finding>,
}

impl Input for Look {
    const KIND: &'static str = "reflect.look/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn check(&self, _: &World, _: &Context) -> Result<(), InputError> {
        let numbers =
            |it: &Finding| [("usual", it.usual), ("seen", it.seen), ("chance", it.chance)];
        let wrong = self.findings.iter().flat_map(numbers).find(|it| !(0.0..=1.0).contains(&it.1));
        wrong.map_or(Ok(()), |(field, _)| {
            Err(InputError::plugin(format!("{field} must be in 0..=1")))
        })
    }

    fn apply(&self, world: &mut World, &Context { time, .. }: &Context) {
        let looked = Looked::id().entity_or_spawn(world);
        world.entity_mut(looked).insert(Looked { time });
        let expires = time.plus(world.resource::<PatternSettings>().lifetime_seconds);
        let mut raised = 0;
        for finding in &self.findings {
            let id = Looked::id().child(time.unix().to_bits()).child(raised);
            if raised < MOST_RAISED && id.entity(world).is_none() && admits(world, finding, time) {
                let inquiry = Inquiry {
                    finding: finding.clone(),
                    status: InquiryStatus::Waiting,
                    raised: time,
                    not_before: time,
                    expires,
                    asked: None,
                    answered: None,
                };
                world.spawn((id, inquiry));
                raised += 1;
            }
        }
    }
}

fn status_of(id: Id, world: &World, now: Time) -> Result<InquiryStatus, InputError> {
    let inquiry = id.get::<Inquiry>(world).ok_or(InputError::Unknown { what: "inquiry", id })?;
    Ok(inquiry.status_at(now))
}

fn change(id: Id, world: &mut World, change: impl FnOnce(&mut Inquiry)) {
    if let Some(mut inquiry) = id.entity(world).and_then(|it| world.get_mut::<Inquiry>(it)) {
        change(&mut inquiry);
    }
}

/// Records that a waiting inquiry was put to the person, so that it is not put again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ask {
    /// The inquiry.
    pub id: Id,
}

impl Input for Ask {
    const KIND: &'static str = "reflect.ask/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn check(&self, world: &World, context: &Context) -> Result<(), InputError> {
        match status_of(self.id, world, context.time)? {
            InquiryStatus::Waiting => Ok(()),
            _ => Err(InputError::plugin("id: that inquiry is no longer waiting")),
        }
    }

    fn apply(&self, world: &mut World, &Context { time, .. }: &Context) {
        let expires = time.plus(world.resource::<PatternSettings>().lifetime_seconds);
        change(self.id, world, |it| {
            (it.status, it.asked, it.expires) = (InquiryStatus::Asked, Some(time), expires);
        });
    }
}

/// The person's answer. They can always back away further, but no answer undoes a refusal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AnswerInquiry {
    /// The inquiry.
    pub id: Id,
    /// What they said.
    pub answer: Answer,
}

impl Input for AnswerInquiry {
    const KIND: &'static str = "reflect.answer_inquiry/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn check(&self, world: &World, context: &Context) -> Result<(), InputError> {
        use InquiryStatus::*;
        let reason = match (status_of(self.id, world, context.time)?, self.answer) {
            (_, Answer::Never) | (Waiting | Asked | Deferred, _) => return Ok(()),
            (Expired | Accepted | Rejected, Answer::Reject) => return Ok(()),
            (Expired, _) => "has expired, and takes only `reject` or `never`",
            (Accepted, _) => "was accepted, and takes only `reject` or `never`",
            (Rejected | Dismissed, _) => "was turned down for good",
        };
        Err(InputError::plugin(format!("answer: that inquiry {reason}")))
    }

    fn apply(&self, world: &mut World, context: &Context) {
        let status = match self.answer {
            Answer::Accept => InquiryStatus::Accepted,
            Answer::Reject => InquiryStatus::Rejected,
            Answer::NotNow => InquiryStatus::Deferred,
            Answer::Never => InquiryStatus::Dismissed,
        };
        change(self.id, world, |it| (it.status, it.answered) = (status, Some(context.time)));
    }
}
