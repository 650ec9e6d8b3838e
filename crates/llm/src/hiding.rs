//! Takes a key out of other text, without giving it to the caller.

use crate::Key;

/// A shorter one is a local server's placeholder, such as "ollama", and may be an ordinary word.
const SHORTEST_SECRET: usize = 8;

impl Key {
    fn worth_hiding(&self) -> Option<&str> {
        Some(self.expose()).filter(|key| key.len() >= SHORTEST_SECRET)
    }

    /// `text` with `[key]` in place of this key.
    pub fn hidden_in(&self, text: &str) -> String {
        self.worth_hiding().map_or_else(|| text.to_owned(), |key| text.replace(key, "[key]"))
    }

    /// Where an end of streamed `text` that may go on to be this key starts, or else its length.
    pub fn start_at_the_end_of(&self, text: &str) -> usize {
        let key = self.worth_hiding().unwrap_or_default();
        (text.len().saturating_sub(key.len())..text.len())
            .find(|&at| text.get(at..).is_some_and(|end| key.starts_with(end)))
            .unwrap_or(text.len())
    }
}
