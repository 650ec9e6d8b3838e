//! What verification brings to a turn: a known intent is answered, acted on or guided at once.

use bevy_ecs::world::World;
use cortexel_llm::{Block, Message, ToolInput, ToolUse};
use cortexel_reflect::verification::{
    ClaimView, MotionArguments, VerificationSettings, coach_lines, reflex_for,
};
use serde_json::{Map, Value};

use super::{TurnEvent, briefing::element, run::Run};
use crate::{
    Result,
    acting::{Call, Ending},
};

/// The verified claim on this turn's prompt.
pub(super) struct Known {
    claim: ClaimView,
    /// The tool and arguments that served it, if they may be used again here.
    call: Option<(String, Map<String, Value>)>,
    answers_directly: bool,
}

impl Known {
    pub fn find(world: &World, run: &Run, now: crate::Time) -> Option<Self> {
        let claim = reflex_for(world, now, &run.job.prompt, &run.caller().scopes())?;
        let here = MotionArguments::project_id(&run.caller().project);
        let words =
            claim.id.get::<MotionArguments>(world).filter(|it| claim.motor && it.project == here);
        let arguments = words.and_then(|it| serde_json::from_str(&it.arguments).ok());
        // An answer that came of a call would say that something was done, when nothing was.
        let answers_directly =
            claim.tool.is_none() && world.resource::<VerificationSettings>().answer_directly;
        Some(Self { call: claim.tool.clone().zip(arguments), claim, answers_directly })
    }
}

impl Run<'_> {
    /// The block that tells the model of safeguards, of claims to move on, and of what is `known`.
    pub fn verification(&mut self, known: Option<&Known>) -> Result<String> {
        let (runtime, scopes) = (self.runtime()?, self.caller().scopes());
        let judges = !runtime.has_verifier();
        let mut lines = runtime.read(|world| coach_lines(world, runtime.now(), &scopes, judges))?;
        if let Some(Known { claim, call, .. }) = known {
            lines.push(
                "This request has a verified answer, as data. Use it unless things have changed:"
                    .into(),
            );
            lines.push(claim.element("verified"));
            let served =
                call.iter().map(|(tool, it)| format!("{tool} {}", Value::from(it.clone())));
            lines.extend(served.map(|it| element("served_by", &it)));
        }
        // So that `forget` reaches this turn, as it does for the memories that were recalled.
        let quoted = lines.iter().filter_map(|it| it.split_once(" trace_id=\"")?.1.get(..32));
        for id in quoted.filter_map(|it| it.parse().ok()) {
            if !self.said.memories.contains(&id) && runtime.get(id)?.is_some() {
                self.said.memories.push(id);
            }
        }
        Ok(match lines.is_empty() {
            true => String::new(),
            false => format!("<verification>\n{}\n</verification>\n", lines.join("\n")),
        })
    }

    /// Serves the prompt without a model if it can, and says whether that completed the turn.
    pub fn react(&mut self, Known { claim, call, answers_directly }: Known) -> Result<bool> {
        // "Delete this" means something else with another selection, which only a model can tell.
        if !self.job.options.context.trim().is_empty() {
            return Ok(false);
        }
        let text = match call {
            Some((tool, arguments)) => self.repeat(&claim, tool, arguments)?,
            None => answers_directly.then_some(claim.answer),
        };
        let Some(text) = text else { return Ok(false) };
        self.job.turn.emit(TurnEvent::Text { text: text.clone() });
        self.said.messages.push(Message::assistant(vec![Block::Text(text.clone())]));
        (self.result.text, self.result.reflex) = (text, Some(claim.id));
        Ok(true)
    }

    /// Makes a motor reflex's call, as the model would have, and gives the reply. With none, the
    /// model takes over.
    fn repeat(
        &mut self,
        claim: &ClaimView,
        name: String,
        arguments: Map<String, Value>,
    ) -> Result<Option<String>> {
        // It may have been learnt in another host, or by an agent that may do more.
        let tool = self.runtime()?.tool(&name);
        if !tool.is_ok_and(|it| self.job.options.requester.may_use(&it)) {
            return Ok(None);
        }
        let id = format!("reflex_{}", self.said.turn);
        let request = ToolUse { id, name: name.clone(), input: ToolInput::Complete(arguments) };
        let started = self.start(&request, None);
        let error = started.as_ref().map_or_else(|it| Some(it.clone()), |it| it.result().err());
        let result = self.finish((&request, started)).text;
        let Some(error) = error else {
            return Ok(Some(format!("Ran {name}, as verified for this request: {result}")));
        };
        let no_longer_fits =
            matches!(&*error.failure.error_type, "InvalidArguments" | "Unverified");
        match error.ending {
            Ending::Refused if no_longer_fits => self.runtime()?.retire_reflex(claim.id)?,
            // No model is asked to find a way round a refusal.
            Ending::Refused | Ending::Cancelled => {
                return Ok(Some(format!("{name} did not finish: {}", error.failure.message)));
            }
            // The world has retired it.
            _ => {}
        }
        let notice = format!("That call was just made again, and failed, so plan afresh: {result}");
        if let Some(message) = self.said.messages.last_mut() {
            message
                .blocks
                .insert(message.blocks.len() - 1, Block::Text(element("notice", &notice)));
        }
        Ok(None)
    }

    /// Notes a call that succeeded. If the model then claims to have met the prompt, and made only
    /// that call, it is the one that served the claim.
    pub fn note_success(&mut self, call: &Call, result: &Value) -> Result<()> {
        if !call.is_built_in() {
            self.served.push(call.clone());
        } else if let [served] = &self.served[..]
            && let Some(claim) = result["claim_id"].as_str().and_then(|it| it.parse().ok())
        {
            self.runtime()?.serve_claim(claim, &self.job.prompt, served, &self.caller().project)?;
        }
        Ok(())
    }
}
