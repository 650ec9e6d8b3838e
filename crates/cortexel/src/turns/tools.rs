//! Runs the tool calls of one reply, and gives each its result, whatever happens.

use cortexel_cognition::ExchangeKind;
use cortexel_core::{Id, ToolError};
use cortexel_llm::{Image, ToolInput, ToolResult, ToolUse};
use serde_json::Value;

use super::{
    TurnEvent,
    conversation::{leaf_text, leaves},
    run::Run,
    window,
};
use crate::{
    Result,
    acting::{Call, CallError, CallResult, Ending, ToolFailure},
};

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// Anthropic's limit, which is the lower.
const MOST_IMAGE_BYTES: usize = 5 << 20;

type Started = Result<Call, CallError>;

fn not_run(request: &ToolUse, ending: Ending, failure: ToolFailure) -> CallError {
    CallError { tool: request.name.clone(), ending, failure }
}

impl Run<'_> {
    /// Reads run side by side. A call that changes something runs alone, in the model's order.
    /// With `withheld`, none runs, and that is the reason.
    pub fn answer(&mut self, requests: &[ToolUse], withheld: Option<&str>) -> Vec<ToolResult> {
        let (mut results, mut open) = (Vec::new(), Vec::new());
        for request in requests {
            if self.may_mutate(request) {
                results.extend(open.drain(..).map(|it| self.finish(it)));
            }
            let started = self.start(request, withheld);
            let mutates = started.as_ref().is_ok_and(Call::mutates);
            open.push((request, started));
            if mutates {
                results.extend(open.drain(..).map(|it| self.finish(it)));
            }
        }
        results.extend(open.into_iter().map(|it| self.finish(it)));
        results
    }

    fn may_mutate(&self, request: &ToolUse) -> bool {
        let risk = self.runtime().and_then(|it| it.tool(&request.name)).map(|it| it.risk());
        // `use_tool` is in no registry, and may stand for any tool.
        risk.map_or(true, |it| it.mutates() || it.is_batch)
    }

    pub fn start(&mut self, request: &ToolUse, withheld: Option<&str>) -> Started {
        let (turn, ToolUse { id, name, input }) = (&self.job.turn, request);
        let arguments = match input {
            ToolInput::Complete(object) => Value::Object(object.clone()),
            _ => Value::Null,
        };
        let (id, tool) = (id.clone(), name.clone());
        turn.emit(TurnEvent::ToolRequested { id, tool, arguments: arguments.clone() });
        self.result.tool_calls_made += 1;

        let refuse = |ending, error_type, why: &str| {
            let why = format!("{why}, so the call did not run");
            Err(not_run(request, ending, ToolFailure::new(error_type, why)))
        };
        match (input, withheld) {
            _ if turn.cancellation().is_cancelled() => {
                refuse(Ending::Cancelled, "Cancelled", "the turn was cancelled")
            }
            (_, Some(why)) => refuse(Ending::Cancelled, "Cancelled", why),
            (ToolInput::Truncated(_), _) => {
                let why = "the reply reached its limit within the arguments (send less at once)";
                refuse(Ending::Refused, "TruncatedArguments", why)
            }
            (ToolInput::Invalid { why, .. }, _) => {
                let why = format!("the arguments are not a JSON object ({why})");
                refuse(Ending::Refused, "InvalidArguments", &why)
            }
            (ToolInput::Complete(_), None) => (self.runtime())
                .and_then(|it| it.submit_call(name, arguments, &self.job.options.requester))
                .inspect(|call| turn.adopt(call))
                .map_err(|error| not_run(request, Ending::Failed, error.into())),
        }
    }

    pub fn finish(&mut self, (request, started): (&ToolUse, Started)) -> ToolResult {
        let outcome = started.and_then(|call| {
            let outcome = call.result();
            if let Err(error) = self.learn_from(&call, &outcome) {
                tracing::warn!(%error, "what followed from a tool call was not saved");
            }
            outcome
        });
        let is_error = outcome.is_err();
        let mut value = outcome.unwrap_or_else(|error| error.to_json());
        let image = take_image(&mut value);
        let text = leaf_text(&self.secrets.hidden_in_json(value));
        let text = window::cut(text, self.result_tokens);
        self.result.tool_errors += u32::from(is_error);
        let (id, tool) = (request.id.clone(), request.name.clone());
        let event = TurnEvent::ToolResult { id: id.clone(), tool, text: text.clone(), is_error };
        self.job.turn.emit(event);
        ToolResult { id, text, is_error, image }
    }

    /// Notes the memories in a result, and hears a refusal as the person's words.
    fn learn_from(&mut self, call: &Call, outcome: &CallResult) -> Result<()> {
        let runtime = self.runtime()?;
        match outcome {
            Ok(value) => {
                self.note_success(call, value)?;
                let ids =
                    leaves(value).into_iter().filter_map(|it| it.as_str()?.parse::<Id>().ok());
                for id in ids {
                    if !self.said.memories.contains(&id)
                        && let Some(memory) = runtime.get(id)?
                    {
                        self.said.memories.push(id);
                        self.shown.extend(Some(memory).filter(|_| !call.mutates()));
                    }
                }
            }
            Err(_) => {
                let is_rejected = runtime.read(|world| {
                    let refusal = call.id().get::<cortexel_agent::Decision>(world)?.refusal?;
                    let reason = call.id().get::<ToolError>(world).map(|it| it.excerpt.clone());
                    (refusal == cortexel_agent::Refusal::Rejected).then_some(reason)
                })?;
                if let Some(reason) = is_rejected.filter(|_| self.job.options.is_the_persons()) {
                    let requester = &self.job.options.requester;
                    runtime.hear(requester, ExchangeKind::Refusal, reason.as_deref())?;
                }
            }
        }
        Ok(())
    }
}

/// Takes the picture from a result that has one, and leaves a word in its place. One that a
/// server would refuse is not sent, since it would fail every later request too.
fn take_image(result: &mut Value) -> Option<Image> {
    let field = result.get_mut("image")?;
    let image: Image = serde::Deserialize::deserialize(&*field).ok()?;
    let digits = image.base64.trim_end_matches('=');
    let is_sound = IMAGE_TYPES.contains(&image.media_type.as_str())
        && (1..=MOST_IMAGE_BYTES).contains(&image.base64.len())
        && image.base64.len().is_multiple_of(4)
        && digits.bytes().all(|it| it.is_ascii_alphanumeric() || b"+/".contains(&it));
    *field = match is_sound {
        true => "attached",
        false => "left out: it must be a PNG, JPEG, GIF or WebP in at most 5 MiB of base64",
    }
    .into();
    is_sound.then_some(image)
}
