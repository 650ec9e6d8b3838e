//! Scores each prompt against the ones before it. Parallel windows each keep their own topic.

use cortexel_cognition::{Neighbours, Wording};
use cortexel_transcript::Key;
use foldhash::HashMap;

/// How many sessions a follower keeps the topic of.
const MOST_SESSIONS: usize = 256;

#[derive(Default)]
pub(super) struct Topics {
    /// By session, with the number of its latest prompt.
    neighbours: HashMap<Key, (Neighbours, u64)>,
    last_speaker: Option<Key>,
    prompts: u64,
}

impl Topics {
    /// A session's first prompt is compared with what the person last said anywhere.
    pub fn wording(&mut self, session: Key, text: &str) -> Wording {
        let before = self.last_speaker.replace(session);
        if !self.neighbours.contains_key(&session) {
            let inherited = before.and_then(|before| self.neighbours.get(&before)).cloned();
            self.neighbours.insert(session, inherited.unwrap_or_default());
        }
        self.prompts += 1;
        let (neighbours, latest) = self.neighbours.entry(session).or_default();
        *latest = self.prompts;
        neighbours.read(text)
    }

    pub fn forget_old_sessions(&mut self) {
        if self.neighbours.len() > MOST_SESSIONS {
            let mut latest = Vec::from_iter(self.neighbours.values().map(|&(_, latest)| latest));
            let (_, &mut oldest, _) = latest.select_nth_unstable_by(MOST_SESSIONS, |a, b| b.cmp(a));
            self.neighbours.retain(|_, (_, latest)| *latest > oldest);
        }
    }
}
