//! Tests against chance. Each takes one value for each day, and gives a one-sided p-value.

use libm::{erfc, exp, lgamma, log, log1p, sqrt};

/// No measure is finer than this, so a flat series cannot make a tiny change certain.
const LEAST_DEVIATION: f64 = 0.02;
/// A short series hides its autocorrelation, so at least this much is assumed.
const LEAST_CARRY_OVER: f64 = 0.3;
const MOST_CARRY_OVER: f64 = 0.9;

/// The mean, or 0 of nothing.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, n), it| (sum + it, n + 1.0));
    sum / f64::max(count, 1.0)
}

/// What a p-value is multiplied by at look `number`, from 1. The reciprocals sum to 1, so all the
/// looks that there will ever be are together as strict as one.
pub fn cost_of_look(number: usize) -> f64 {
    let left_after = |looks: usize| log(2.0) / log(looks as f64 + 2.0);
    1.0 / (left_after(number.max(1) - 1) - left_after(number.max(1)))
}

/// An upper bound on the chance of `hits` or more in `trials`, each with the chance `rate`.
pub fn binomial_tail(hits: usize, trials: usize, rate: f64) -> f64 {
    let (k, n) = (hits as f64, trials as f64);
    if k <= n * rate {
        return 1.0;
    }
    let ways = lgamma(n + 1.0) - lgamma(k + 1.0) - lgamma(n - k + 1.0);
    // Each later term shrinks by at least this ratio.
    let ratio = (n - k) / (k + 1.0) * rate / (1.0 - rate);
    (exp(ways + k * log(rate) + (n - k) * log1p(-rate)) / (1.0 - ratio)).min(1.0)
}

/// The upper tail of Student's t, by a normal approximation that errs on the high side.
fn student_tail(t: f64, freedom: f64) -> f64 {
    if t <= 0.0 || freedom < 2.0 {
        return 1.0;
    }
    erfc(sqrt((freedom - 0.5) * log1p(t * t / freedom) / 2.0)) / 2.0
}

fn deviation(residuals: impl Iterator<Item = f64>, freedom: f64) -> f64 {
    sqrt(residuals.map(|it| it * it).sum::<f64>() / freedom).max(LEAST_DEVIATION)
}

/// The chance of a mean this far above zero, if the true one is zero.
pub fn above_zero(values: &[f64]) -> f64 {
    let (count, mean) = (values.len() as f64, mean(values.iter().copied()));
    let deviation = deviation(values.iter().map(|it| it - mean), count - 1.0);
    student_tail(mean * sqrt(count) / deviation, count - 1.0)
}

/// A straight line through daily values.
#[derive(Clone, Copy, Debug)]
pub struct Slope {
    /// The line at the first day.
    pub from: f64,
    /// The line at the last.
    pub to: f64,
    /// The chance of one as steep in that direction, if the values only wander.
    pub chance: f64,
}

/// The slope, the residuals, and the sum of squares of the positions.
fn fit(values: &[f64]) -> (f64, Vec<f64>, f64) {
    let (middle, mean) = ((values.len() as f64 - 1.0) / 2.0, mean(values.iter().copied()));
    let points = || values.iter().enumerate().map(|(at, it)| (at as f64 - middle, it - mean));
    let spread: f64 = points().map(|(x, _)| x * x).sum();
    let slope = points().map(|(x, y)| x * y).sum::<f64>() / spread;
    (slope, points().map(|(x, y)| y - slope * x).collect(), spread)
}

/// The trend of five values or more. A bad day carries over into the next, which looks like a
/// trend, so the test is on what is left once that is taken out (Cochrane–Orcutt).
pub fn slope(values: &[f64]) -> Option<Slope> {
    let count = Some(values.len() as f64).filter(|&count| count >= 5.0)?;
    let (slope, residuals, _) = fit(values);
    let lagged: f64 = residuals.windows(2).map(|pair| pair[0] * pair[1]).sum();
    let measured = lagged / residuals.iter().map(|it| it * it).sum::<f64>().max(1e-12);
    // Fitting a line biases the measured autocorrelation downwards by about this much.
    let carry =
        (measured + (2.0 + 4.0 * measured) / count).clamp(LEAST_CARRY_OVER, MOST_CARRY_OVER);
    let news = Vec::from_iter(values.windows(2).map(|pair| pair[1] - carry * pair[0]));
    let (left, residuals, spread) = fit(&news);
    let t = left * slope.signum() * sqrt(spread) / deviation(residuals.into_iter(), count - 4.0);
    let end = |side: f64| {
        (mean(values.iter().copied()) + side * slope * (count - 1.0) / 2.0).clamp(0.0, 1.0)
    };
    Some(Slope { from: end(-1.0), to: end(1.0), chance: student_tail(t, count - 4.0) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tails_are_close_to_the_exact_ones_and_never_below() {
        let pairs = [
            (binomial_tail(9, 10, 0.5), 11.0 / 1024.0),
            (binomial_tail(5, 5, 0.1), 0.999_999e-5),
            (student_tail(2.228, 10.0), 0.025),
            (student_tail(4.144, 10.0), 0.001),
        ];
        for (bound, exact) in pairs {
            assert!((exact..exact * 1.1).contains(&bound), "{bound} for {exact}");
        }
    }

    #[test]
    fn all_looks_together_spend_no_more_than_one() {
        let spent: f64 = (1..100_000).map(|look| 1.0 / cost_of_look(look)).sum();
        assert!((0.9..1.0).contains(&spent), "{spent}");
    }
}
