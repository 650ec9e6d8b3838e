//! Tells a person's words from what Claude Code writes in the person's name.

use crate::{
    KEEP_LIMIT, Key, Outcome, ToolEnd,
    text::{Cleaner, between},
    tool,
};

const INTERRUPT: &str = "[Request interrupted by user";

/// Tags that open a text which is no prompt: commands, their output, and other agents' messages.
const NOT_TYPED: [&str; 9] = [
    "<command-",
    "<local-command-",
    "<bash-",
    "<task-notification",
    "<teammate-message",
    "<cross-session-message",
    "<user-prompt-submit-hook",
    "Caveat: The messages below were generated",
    "This session is being continued from a previous conversation",
];

/// Tags of context that may share a block with the prompt.
const CONTEXT: [&str; 4] =
    ["system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics"];

const REFUSALS: [&str; 3] = [
    "The user doesn't want to proceed",
    "The user doesn't want to take this action",
    "The agent proposed a plan that was rejected by the user",
];
const REASONS: [&str; 2] = ["the user said:", "reason for the rejection:"];

pub(super) fn is_interrupt(text: &str) -> bool {
    text.trim_start().starts_with(INTERRUPT)
}

/// What the person typed in a text block, if anything.
pub(super) fn typed(block: &str) -> Option<String> {
    let mut text = block.trim().to_owned();
    for tag in CONTEXT {
        if !text.contains(tag) {
            continue;
        }
        let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
        let mut parts = text.split(&open);
        let mut rest = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            match part.split_once(&close) {
                Some((_, after)) => rest.push_str(after),
                // Without its end, a tag in mid-text is one that the person is talking about.
                None if !rest.is_empty() => rest.extend([&open, part]),
                None => {}
            }
        }
        text = rest;
    }
    let text =
        between(&text, "<user-memory-input>", "</user-memory-input>").unwrap_or(&text).trim();
    let generated = is_interrupt(text) || NOT_TYPED.iter().any(|tag| text.starts_with(tag));
    // The terminal client records a newline typed as backslash and Enter with its backslash.
    (!generated && !text.is_empty()).then(|| text.replace("\\\n", "\n"))
}

/// How a call ended whose result is flagged as an error.
pub(super) fn failed(call: Key, output: &str, cleaner: &mut Cleaner) -> ToolEnd {
    let text = output.trim_start().trim_start_matches("<tool_use_error>");
    if REFUSALS.iter().any(|refusal| text.starts_with(refusal)) {
        let said = REASONS.iter().find_map(|lead| between(text, lead, "\n\nNote: The user's next"));
        let said = said.filter(|said| !said.trim_start().starts_with("The user wants to clarify"));
        let reason = said.and_then(typed).map(|reason| cleaner.prose(&reason, KEEP_LIMIT));
        return ToolEnd { reason, ..tool::end(call, Outcome::Refused, true) };
    }
    // A stopped shell command has its exit code on the first line.
    if text.lines().take(2).any(|line| is_interrupt(line) || line == "Interrupted by user") {
        return tool::end(call, Outcome::Interrupted, true);
    }
    tool::failure(call, output, cleaner)
}
