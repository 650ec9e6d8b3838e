//! Counts every run of one system or kind of input, and times as many as the world can afford.
//!
//! Timing a run costs about 100 ns, and a whole tick can take 2 µs. So a busy row is timed about
//! once in [`PERIOD`], and that run stands for those since the last. Whether to time a run is
//! settled before it starts, so slow runs are no likelier to be picked than quick ones.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hdrhistogram::Histogram;

/// In nanoseconds, as every time here is.
const PERIOD: u64 = 500_000;
/// A run this long among short ones is a stall: the thread lost its core, or a table grew.
const STALL: u64 = 100_000;
const FIRST_RUNS_TIMED: u64 = 64;
const LONGEST_STRIDE: u64 = 256;
const HOUR: u64 = 3_600_000_000_000;

/// A number that only the ticking thread changes, which needs no locked instruction.
#[derive(Default)]
pub(super) struct Tally(AtomicU64);

impl Tally {
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    pub fn add_one(&self) -> u64 {
        let next = self.get() + 1;
        self.set(next);
        next
    }
}

/// The part of a row that every run touches.
#[derive(Default)]
pub(super) struct Count {
    pub runs: Tally,
    /// The number of the next run to sample.
    due: Tally,
}

impl Count {
    /// Counts a run, and says whether to sample it.
    pub fn run(&self) -> bool {
        self.runs.add_one() >= self.due.get()
    }

    /// Has the next run sampled. A world that has slowed down would otherwise wait out a stride
    /// that was chosen while it was busy.
    pub fn hasten(&self) {
        self.due.set(0);
    }
}

/// The part of a row that only timed runs touch.
pub(super) struct Times {
    histogram: Histogram<u64>,
    total: u64,
    /// How many runs the histogram stands for.
    covered: u64,
    /// When the last sample ended.
    sampled_at: u64,
}

impl Default for Times {
    fn default() -> Self {
        let histogram = Histogram::new_with_max(HOUR, 2).expect("the bounds are constants");
        Self { histogram, total: 0, covered: 0, sampled_at: 0 }
    }
}

impl Times {
    /// Takes a run that was sure to be timed, and so stands for itself alone.
    pub fn certain(&mut self, count: &Count, duration: u64) {
        self.record(duration, 1);
        count.due.add_one();
    }

    /// Takes a sampled run that ended at `now`, and chooses the next.
    pub fn sampled(&mut self, count: &Count, duration: u64, now: u64) {
        let runs = count.runs.get();
        let weight = runs.saturating_sub(self.covered).max(1);
        if duration > STALL && self.covered > 0 {
            // Counted for every run since the last sample, it could outweigh the whole profile.
            self.record(self.histogram.value_at_quantile(0.5), weight - 1);
            self.record(duration, 1);
        } else {
            self.record(duration, weight);
        }
        let pace = (now.saturating_sub(self.sampled_at) / weight).max(1);
        self.sampled_at = now;
        let longest = if runs < FIRST_RUNS_TIMED { 1 } else { LONGEST_STRIDE.min(2 * weight) };
        let stride = (PERIOD / pace).clamp(1, longest);
        // Varied, or a workload that repeats could always be met at the same point.
        let noise = (now ^ runs).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        count.due.set(runs + stride.div_ceil(2) + noise % stride);
    }

    fn record(&mut self, duration: u64, weight: u64) {
        self.histogram.saturating_record_n(duration, weight);
        self.total = self.total.saturating_add(duration.saturating_mul(weight));
        self.covered += weight;
    }

    /// In seconds, to within 1%.
    pub fn quantile(&self, quantile: f64) -> Option<f64> {
        (self.covered > 0).then(|| self.histogram.value_at_quantile(quantile) as f64 / 1e9)
    }

    /// In seconds.
    pub fn total(&self) -> f64 {
        self.total as f64 / 1e9
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs a row on a made-up clock, and returns its times and how many runs were timed.
    fn simulate(runs: u64, pause: u64, duration: impl Fn(u64) -> u64) -> (Times, u64) {
        let (count, mut times, mut now, mut timed) = (Count::default(), Times::default(), 0, 0);
        for run in 0..runs {
            now += pause + duration(run);
            if count.run() {
                times.sampled(&count, duration(run), now);
                timed += 1;
            }
        }
        assert_eq!(count.runs.get(), runs);
        (times, timed)
    }

    #[test]
    fn a_few_samples_of_a_busy_row_give_its_times_even_if_it_repeats() {
        let (times, timed) =
            simulate(2_000_000, 1_000, |run| if run % 16 == 0 { 9_000 } else { 1_000 });
        assert!(timed < 20_000, "{timed}");
        let is_near = |found: f64, truth: f64, share: f64| (found / truth - 1.0).abs() < share;
        assert!(is_near(times.total(), 3.0, 0.05), "{}", times.total());
        assert!(is_near(times.quantile(0.5).unwrap(), 1e-6, 0.01));
        assert!(is_near(times.quantile(0.99).unwrap(), 9e-6, 0.01));
    }

    #[test]
    fn a_stall_that_is_sampled_counts_once() {
        let (mut times, _) = simulate(10_000, 0, |_| 1_000);
        let (before, count) = (times.total(), Count::default());
        count.runs.set(times.covered + 200);
        times.sampled(&count, 1_000_000_000, 2_000_000_000);
        assert!((1.0..1.001).contains(&(times.total() - before)), "{}", times.total());
    }

    #[test]
    fn every_run_of_a_rare_row_is_timed() {
        let (times, timed) = simulate(1_000, PERIOD, |run| run);
        assert_eq!((timed, times.total), (1_000, 499_500));
    }
}
