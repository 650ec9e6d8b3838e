//! Works out what the gate needs to know from a call's words, which the world never reads.

use std::{
    fmt::Write,
    panic::{self, AssertUnwindSafe},
    sync::Arc,
};

use cortexel_agent::{Gate, Refusal, Risk};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Desk, Requester, Step, Tool, requester::acts_within};

/// The largest arguments that a call may have, as JSON.
pub const MOST_ARGUMENT_BYTES: usize = 4 << 20;
const MOST_STEPS: usize = 1000;
/// How much is kept of arguments that no one has to approve.
pub(super) const EXCERPT_BYTES: usize = 512;

/// A call as the gate will see it.
pub(super) struct Assessment {
    /// None if there is no such tool.
    pub tool: Option<Arc<Tool>>,
    pub risk: Risk,
    pub steps: Vec<Step>,
    /// What stands against it, each with the message for the caller.
    pub objections: Vec<(Refusal, String)>,
    pub digest: String,
}

/// A host's check that panics has not passed.
fn guarded<T>(check: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    let check = || super::context::as_a_tool(None, check);
    panic::catch_unwind(AssertUnwindSafe(check))
        .unwrap_or_else(|_| Err("its check panicked".into()))
}

impl Assessment {
    pub fn of(desk: &Desk, name: &str, arguments: &Value, requester: &Requester) -> Self {
        let json = serde_json::to_vec(arguments).unwrap_or_default();
        let digest = hex::encode(Sha256::digest(&json));
        let (tool, steps, objections) = Default::default();
        let mut whole = Self { tool, risk: Risk::UNKNOWN, steps, objections, digest };
        if json.len() > MOST_ARGUMENT_BYTES {
            let why = format!("the arguments are over the limit of {MOST_ARGUMENT_BYTES} bytes");
            whole.objections.push((Refusal::TooLarge, why));
        }
        whole.tool = whole.examine(desk, name, arguments, requester);
        let Some(tool) = whole.tool.clone() else { return whole };
        whole.risk = tool.risk();
        if let Some(plan) = tool.planner.as_ref().filter(|_| whole.objections.is_empty()) {
            match guarded(|| plan(arguments)) {
                Ok(steps) if steps.len() <= MOST_STEPS => whole.take(desk, steps, requester),
                Ok(_) => whole
                    .object(Refusal::TooLarge, format!("a batch has at most {MOST_STEPS} steps")),
                Err(why) => whole.object(Refusal::InvalidArguments, why),
            }
        }
        whole
    }

    /// Whether its words are a memory's, which have their own place.
    pub fn is_about_memory(&self) -> bool {
        self.tool.as_ref().is_some_and(|it| it.memory_only)
    }

    fn object(&mut self, refusal: Refusal, why: impl Into<String>) {
        self.objections.push((refusal, why.into()));
    }

    fn take(&mut self, desk: &Desk, steps: Vec<Step>, requester: &Requester) {
        for (step, number) in steps.iter().zip(1..) {
            let before = self.objections.len();
            let tool = self.examine(desk, &step.tool, &step.arguments, requester);
            let risk = tool.map_or(Risk::UNKNOWN, |tool| tool.risk());
            if risk.is_batch {
                self.object(Refusal::InvalidArguments, "a batch cannot hold another");
            }
            self.risk = self.risk.with_step(risk);
            for (_, why) in &mut self.objections[before..] {
                *why = format!("step {number}: {why}");
            }
        }
        self.steps = steps;
    }

    /// Notes the objections to one call, and gives its tool.
    fn examine(
        &mut self,
        desk: &Desk,
        name: &str,
        arguments: &Value,
        requester: &Requester,
    ) -> Option<Arc<Tool>> {
        let registry = desk.registry().read();
        let Some(registered) = registry.get(name).cloned() else {
            self.object(Refusal::UnknownTool, registry.no_such(name));
            return None;
        };
        drop(registry);
        let tool = &registered.tool;
        let is_bounded = !requester.within.is_empty() && tool.planner.is_none();
        let is_harmless = tool.memory_only || (tool.gate == Gate::None && tool.targets.is_empty());
        if !requester.may_use(tool) {
            self.object(Refusal::NotAllowed, format!("{name} is not on this agent's allowlist"));
        } else if is_bounded && !is_harmless && !acts_within(tool, arguments, &requester.within) {
            let roots = requester.within.join(", ");
            self.object(Refusal::OutOfScope, format!("this agent may act only within {roots}"));
        } else if let Err(why) = registered.validate(arguments) {
            self.object(Refusal::InvalidArguments, why);
        } else if let Some(Err(why)) = tool.verifier.as_ref().map(|it| guarded(|| it(arguments))) {
            self.object(
                if tool.is_built_in { Refusal::InvalidArguments } else { Refusal::Unverified },
                why,
            );
        }
        Some(tool.clone())
    }
}

/// Arguments for a person to read: one `name: value` line for each value, with text as it is.
pub(super) fn readable(arguments: &Value) -> String {
    fn lines(name: &str, value: &Value, text: &mut String) {
        let inner = |part: &dyn std::fmt::Display| match name {
            "" => part.to_string(),
            _ => format!("{name}.{part}"),
        };
        let is_plain = |it: &Value| !it.is_string() && !it.is_object();
        match value {
            Value::Object(fields) if name.is_empty() || !fields.is_empty() => {
                fields.iter().for_each(|(key, it)| lines(&inner(&key.escape_debug()), it, text));
            }
            Value::Array(items) if !items.iter().all(is_plain) => {
                items.iter().enumerate().for_each(|(at, it)| lines(&inner(&at), it, text));
            }
            // Indented, so that a line of text cannot pass for another argument, and all alike, so
            // that code keeps its meaning.
            Value::String(words) if words.contains('\n') => {
                _ = writeln!(text, "{name}:\n    {}", words.replace('\n', "\n    "));
            }
            Value::String(words) => _ = writeln!(text, "{name}: {words}"),
            _ => _ = writeln!(text, "{name}: {value}"),
        }
    }
    let mut text = String::new();
    lines("", arguments, &mut text);
    text.pop();
    text
}

/// The start of a text, without credentials.
pub(super) fn excerpt(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return cortexel_transcript::redact(text).0.into_owned();
    }
    crate::inspection::start_of(text, bytes)
}
