//! How well forecasts matched what followed them.

use cortexel_cognition::{Burnout, Forecast, Outlook, Outlooks};
use cortexel_forecast::{Example, Levels, Outcome};
use serde::Serialize;

use super::corpus::{Case, Corpus};

/// The names of the four levels, and of their being right together.
pub const FACETS: [&str; 5] = ["momentum", "burnout", "energy", "burst", "all four"];
const RISK_BINS: usize = 10;
/// The furthest that a forecast looks.
pub(super) const REACH: usize = Forecast::HORIZONS[1];

/// A count out of a total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Share {
    /// How many.
    pub count: u64,
    /// Out of how many.
    pub of: u64,
}

impl Share {
    /// The share in 0..=1, unless there was nothing to count.
    pub fn ratio(self) -> Option<f64> {
        (self.of > 0).then(|| self.count as f64 / self.of as f64)
    }

    fn add(&mut self, holds: bool) {
        self.count += u64::from(holds);
        self.of += 1;
    }
}

/// How often one level, or all four, were foreseen at one horizon.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Accuracy {
    /// How many exchanges ahead.
    pub horizon: usize,
    /// One of [`FACETS`].
    pub facet: &'static str,
    /// The forecasts that were right.
    pub right: Share,
    /// How often the answer "same as now" was.
    pub same_as_now: Share,
    /// The forecasts that were right where that answer was not.
    pub right_on_changes: Share,
}

/// Warnings of RED against its onsets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Warnings {
    /// The onsets with a warning in the five exchanges before, of those with a forecast there.
    pub onsets_caught: Share,
    /// The onsets that came before any forecast could be made.
    pub onsets_too_early: u64,
    /// The warnings that RED followed within five exchanges. The rest are false alarms.
    pub precision: Share,
}

/// The forecasts whose risk lay in one range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct RiskBin {
    /// The range.
    pub range: (f64, f64),
    /// Their mean risk.
    pub risk: f64,
    /// Those that RED followed.
    pub red: Share,
}

/// Whether the risk of RED within five exchanges means what it says, before RED has begun.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Calibration {
    /// The mean squared error of the risk, unless there was none to score.
    pub brier: Option<f64>,
    /// The same for a constant risk, equal to how often RED came in these very sessions.
    pub brier_of_base_rate: Option<f64>,
    /// The reliability table, without its empty rows.
    pub bins: Vec<RiskBin>,
}

/// Every measure of a model on some sessions.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scores {
    /// How many forecasts were scored.
    pub forecasts: u64,
    /// The mean surprise, in 0..=1, unless there were none.
    pub surprise: Option<f64>,
    /// A row for each horizon and each of [`FACETS`].
    pub accuracy: Vec<Accuracy>,
    /// Warnings of RED.
    pub warnings: Warnings,
    /// The calibration of its risk.
    pub calibration: Calibration,
}

impl Scores {
    /// Scores the cases that are `chosen`. There is a forecast for every case.
    pub(super) fn of(
        corpus: &Corpus,
        mut forecasts: &[Outlooks],
        chosen: impl Fn(&Case) -> bool,
    ) -> Self {
        let mut tally = Tally::new();
        for run in corpus.runs() {
            let said;
            (said, forecasts) = forecasts.split_at(run.len());
            for at in (0..run.len()).filter(|&at| chosen(&run[at])) {
                tally.add_forecast(&said[at], &run[at].example);
                tally.warnings.add(run, said, at);
            }
        }
        tally.finish()
    }

    /// The row for all four levels together, at each horizon.
    pub fn all_four(&self) -> [Accuracy; 2] {
        [1, 2].map(|horizons| self.accuracy[horizons * FACETS.len() - 1])
    }
}

/// Whether two states agree in each of [`FACETS`].
fn agreement(a: Levels, b: Levels) -> [bool; 5] {
    [
        a.momentum == b.momentum,
        a.burnout == b.burnout,
        a.energy == b.energy,
        a.burst == b.burst,
        a == b,
    ]
}

fn is_red(levels: Levels) -> bool {
    levels.burnout == Burnout::Red
}

/// Each outlook whose outcome is known, beside it.
fn known(forecast: &Outlooks, example: &Example) -> impl Iterator<Item = (Outlook, Outcome)> {
    std::iter::once((forecast.next, example.next)).chain(Some(forecast.fifth).zip(example.fifth))
}

fn squared_error(said: &Outlook, outcome: &Outcome) -> f64 {
    let error = said.red_risk - f64::from(outcome.red);
    error * error
}

/// How wrong a forecast was, in 0..=1: half for the share of its levels that missed, and half for
/// the squared error of its risks.
pub(super) fn surprise(forecast: &Outlooks, example: &Example) -> f64 {
    let errors = known(forecast, example).map(|(said, outcome)| {
        let right = agreement((&said).into(), outcome.levels);
        let missed = right[..4].iter().filter(|&&right| !right).count() as f64 / 4.0;
        (missed + squared_error(&said, &outcome)) / 2.0
    });
    errors.sum::<f64>() / known(forecast, example).count() as f64
}

impl Warnings {
    fn add(&mut self, run: &[Case], said: &[Outlooks], at: usize) {
        let is_calm = |at: &usize| !is_red(run[*at].example.now);
        let warns = |at: usize| said[at].fifth.is_a_warning();
        if !is_calm(&at) {
            self.onsets_too_early += u64::from(at == 0);
            return;
        }
        if run[at].example.next.red {
            let mut before = (0..=at).rev().take(REACH).take_while(is_calm);
            self.onsets_caught.add(before.any(warns));
        }
        // A warning just before a session ends is held against the model unless RED came.
        if warns(at) {
            self.precision.add(run[at..].iter().take(REACH).any(|case| case.example.next.red));
        }
    }
}

/// The sums behind [`Scores`].
struct Tally {
    forecasts: u64,
    surprise: f64,
    accuracy: Vec<Accuracy>,
    warnings: Warnings,
    squared_error: f64,
    /// The sum of the risks in each range, and what followed them.
    bins: [(f64, Share); RISK_BINS],
}

impl Tally {
    fn new() -> Self {
        let row = |horizon, facet| {
            let (right, same_as_now, right_on_changes) = Default::default();
            Accuracy { horizon, facet, right, same_as_now, right_on_changes }
        };
        let rows = Forecast::HORIZONS.map(|horizon| FACETS.map(|facet| row(horizon, facet)));
        let (forecasts, surprise, warnings, squared_error, bins) = Default::default();
        Self { forecasts, surprise, accuracy: rows.concat(), warnings, squared_error, bins }
    }

    fn add_forecast(&mut self, forecast: &Outlooks, example: &Example) {
        self.forecasts += 1;
        self.surprise += surprise(forecast, example);
        let tables = self.accuracy.chunks_mut(FACETS.len());
        for (rows, (said, Outcome { levels, .. })) in tables.zip(known(forecast, example)) {
            let (right, same) = (agreement((&said).into(), levels), agreement(example.now, levels));
            for (facet, row) in rows.iter_mut().enumerate() {
                row.right.add(right[facet]);
                row.same_as_now.add(same[facet]);
                if !same[facet] {
                    row.right_on_changes.add(right[facet]);
                }
            }
        }
        // That RED stays RED is easy to foresee, and would flatter the risk.
        if let Some(outcome) = example.fifth.filter(|_| !is_red(example.now)) {
            let risk = forecast.fifth.red_risk;
            let bin = &mut self.bins[((risk * RISK_BINS as f64) as usize).min(RISK_BINS - 1)];
            bin.0 += risk;
            bin.1.add(outcome.red);
            self.squared_error += squared_error(&forecast.fifth, &outcome);
        }
    }

    fn finish(self) -> Scores {
        let Self { forecasts, surprise, accuracy, warnings, squared_error, bins } = self;
        let mean = |sum: f64, count: u64| (count > 0).then(|| sum / count as f64);
        let red = bins.iter().fold(Share::default(), |all, (_, red)| Share {
            count: all.count + red.count,
            of: all.of + red.of,
        });
        let edge = |at: usize| at as f64 / RISK_BINS as f64;
        let bins = bins.into_iter().enumerate().filter_map(|(at, (risks, red))| {
            Some(RiskBin { range: (edge(at), edge(at + 1)), risk: mean(risks, red.of)?, red })
        });
        let calibration = Calibration {
            brier: mean(squared_error, red.of),
            brier_of_base_rate: red.ratio().map(|rate| rate * (1.0 - rate)),
            bins: bins.collect(),
        };
        let surprise = mean(surprise, forecasts);
        Scores { forecasts, surprise, accuracy, warnings, calibration }
    }
}

#[cfg(test)]
mod tests {
    use cortexel_cognition::Estimate;
    use cortexel_core::{Id, Time};
    use cortexel_forecast::Features;

    use super::*;
    use crate::forecasting::Origin;

    /// Scores a run in which `R` is RED, and whose forecasts are GREEN with these risks in tenths.
    fn scores(burnout: &str, risks: &str) -> Scores {
        let calm = Levels::from(&Estimate::default());
        let red = Levels { burnout: Burnout::Red, ..calm };
        let levels = Vec::from_iter(burnout.chars().map(|it| if it == 'R' { red } else { calm }));
        let outcome = |at: usize, ahead: usize| {
            let levels_then = *levels.get(at + ahead)?;
            Some(Outcome { levels: levels_then, red: levels[at + 1..=at + ahead].contains(&red) })
        };
        let id = Id::named("session", "");
        let case = |at: usize| {
            let example = Example {
                observation: id.child(at as u64),
                session: id,
                stream: id,
                index: at as u64,
                features: Features([0.0; Features::COUNT]),
                now: levels[at],
                next: outcome(at, 1)?,
                fifth: outcome(at, 5),
                weight: 1.0,
            };
            Some(Case { example, time: Time::default(), origin: Origin::Recorded, forecast: None })
        };
        let forecast = |tenths: char| {
            let Levels { momentum, burnout, energy, burst } = calm;
            let red_risk = f64::from(tenths.to_digit(10).unwrap()) / 10.0;
            let outlook = Outlook { momentum, burnout, energy, burst, red_risk };
            Outlooks { next: outlook, fifth: outlook }
        };
        let cases = (0..levels.len()).filter_map(case).collect();
        let forecasts = Vec::from_iter(risks.chars().map(forecast));
        Scores::of(&Corpus { cases, skipped: Vec::new() }, &forecasts, |_| true)
    }

    #[test]
    fn a_warning_counts_for_exactly_five_exchanges() {
        let share = |count, of| Share { count, of };
        let warnings = |burnout, risks| scores(burnout, risks).warnings;
        let (early, in_time) = (warnings("......R", "900000"), warnings("......R", "090000"));
        assert_eq!((early.onsets_caught, early.precision), (share(0, 1), share(0, 1)));
        assert_eq!((in_time.onsets_caught, in_time.precision), (share(1, 1), share(1, 1)));
        // A risk given during RED is no warning of the next onset.
        let again = warnings("RR.R", "990");
        assert_eq!((again.onsets_too_early, again.onsets_caught), (1, share(0, 1)));
        assert_eq!(again.precision, share(0, 0));
    }

    #[test]
    fn accuracy_and_calibration_match_a_worked_example() {
        let scores = scores("......R.", "2800000");
        let [next, fifth] = scores.all_four();
        let counts = |row: Accuracy| {
            [row.right, row.same_as_now, row.right_on_changes].map(|it| (it.count, it.of))
        };
        assert_eq!(counts(next), [(6, 7), (5, 7), (1, 2)]);
        assert_eq!(counts(fifth), [(2, 3), (2, 3), (0, 1)]);
        let Calibration { brier, brier_of_base_rate, bins } = scores.calibration;
        assert!((brier.unwrap() - (0.04 + 0.04 + 1.0) / 3.0).abs() < 1e-12);
        assert!((brier_of_base_rate.unwrap() - 2.0 / 9.0).abs() < 1e-12);
        let bins = Vec::from_iter(bins.iter().map(|bin| (bin.range.0, bin.red.count)));
        assert_eq!(bins, [(0.0, 1), (0.2, 0), (0.8, 1)]);
    }
}
