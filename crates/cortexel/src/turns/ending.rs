//! How a turn ends: its result, its record, and what its conversation keeps.

use cortexel_agent::{EndTurn, TurnEnd, TurnOpen, TurnReply, TurnStatus};
use cortexel_core::{Envelope, RecordInterrupt};
use cortexel_llm::{Block, Message, Role};
use cortexel_memory::SignalAttention;

use super::{
    TurnResult, attention,
    run::{Run, Stop},
};
use crate::{Result, Runtime};

impl Run<'_> {
    pub fn end(mut self, outcome: Result<(), Stop>) -> TurnResult {
        let Stop(status, why) = outcome.err().unwrap_or(Stop(TurnStatus::Complete, String::new()));
        self.result.status = status;
        self.result.error = Some(self.secrets.hidden(&why)).filter(|it| !it.is_empty());
        self.result.memories_used =
            attention::used(&self.shown, &self.job.prompt, &self.said.messages);
        self.result.messages.clone_from(&self.said.messages);
        self.conversations.show(self.session(), &self.said);
        if let Err(error) = self.record_end() {
            tracing::warn!(%error, "the end of a turn was not saved");
        }

        let (session, messages) = (&self.job.options.requester.session, &mut self.said.messages);
        if messages.iter().any(|it| it.role == Role::Assistant) {
            // Some servers insist that the two sides alternate.
            if messages.last().is_some_and(|it| it.role == Role::User) {
                let note = Block::Text(format!("[This turn ended early: {status}.]"));
                messages.push(Message::assistant(vec![note]));
            }
            self.conversations.keep(session, self.said);
        } else if !self.conversations.is_cleared(session) {
            // A prompt that got no answer is left out, or asking again would say it twice.
            let newer = self.conversations.take_notices(session);
            self.conversations.add_notices(session, self.notices.into_iter().chain(newer));
        }
        self.result
    }

    fn record_end(&self) -> Result<()> {
        let (id, result) = (self.said.turn, &self.result);
        self.runtime()?.write(|writer| {
            let (world, time) = (writer.world(), writer.now);
            if id.get::<TurnOpen>(world).is_none() {
                return Ok(());
            }
            let end = TurnEnd {
                time,
                status: result.status,
                iterations: result.iterations,
                tool_calls: result.tool_calls_made,
                tool_errors: result.tool_errors,
                tokens: result.tokens,
                used: result.memories_used.clone(),
            };
            let reply = (!self.said.is_forgotten(world)).then(|| TurnReply {
                excerpt: self.secrets.excerpt(&result.text),
                error: self.secrets.excerpt(result.error.as_deref().unwrap_or_default()),
            });
            let end = Envelope::new(time, EndTurn { id, end });
            let mut inputs = vec![reply.into_iter().fold(end, Envelope::with)];
            if !result.memories_used.is_empty() {
                let weights = result.memories_used.iter().map(|&it| (it, attention::WEIGHT));
                inputs.push(Envelope::new(time, SignalAttention { weights: weights.collect() }));
            }
            if self.job.turn.is_interrupted() && self.job.options.is_the_persons() {
                let (id, session) = (id.child(0), Runtime::session_id(self.session()));
                inputs.push(Envelope::new(time, RecordInterrupt { id, session }));
            }
            writer.apply(inputs)
        })
    }
}
