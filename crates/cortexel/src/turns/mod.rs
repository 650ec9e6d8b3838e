//! Turns: a prompt, and the model calls and tool calls that answer it.

/// What a process holds for its turns.
#[derive(Default)]
pub(crate) struct Conversations {}

impl crate::Runtime {
    pub(crate) fn close_turns(&self) {
        let _ = &self.shared.conversations;
    }
}
