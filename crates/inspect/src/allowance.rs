//! Rations the time for which a busy world is held.

use std::time::{Duration, Instant};

/// The share of its time that a world may spend waiting for readers.
const SHARE: f64 = 0.02;
/// What may be saved up, in seconds, so that a click is answered at once.
const MOST_SAVED: f64 = 0.1;
const LONGEST_WAIT: f64 = 5.0;

pub(crate) struct Allowance {
    seconds: f64,
    since: Instant,
    /// The world's last input at the last read.
    input: u64,
}

impl Allowance {
    pub fn new(now: Instant) -> Self {
        Self { seconds: MOST_SAVED, since: now, input: 0 }
    }

    /// How long to wait before reading a world whose last input is `input`.
    pub fn wait(&mut self, input: u64, now: Instant) -> Duration {
        let earned = SHARE * now.duration_since(self.since).as_secs_f64();
        // A world that took no input lost nothing.
        let is_idle = input == self.input;
        let seconds = if is_idle { MOST_SAVED } else { (self.seconds + earned).min(MOST_SAVED) };
        *self = Self { seconds, since: now, input };
        Duration::from_secs_f64((-seconds / SHARE).clamp(0.0, LONGEST_WAIT))
    }

    pub fn spend(&mut self, held: Duration) {
        self.seconds -= held.as_secs_f64();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_who_never_pauses_holds_a_busy_world_for_its_share_and_an_idle_one_freely() {
        let (start, read) = (Instant::now(), Duration::from_millis(10));
        let (mut allowance, mut now) = (Allowance::new(start), start);
        for input in 1..=1000 {
            now += allowance.wait(input, now) + read;
            allowance.spend(read);
        }
        let share = (1000 * read).div_duration_f64(now - start);
        assert!((0.019..0.021).contains(&share), "{share}");
        assert_eq!(allowance.wait(1000, now), Duration::ZERO);
    }
}
