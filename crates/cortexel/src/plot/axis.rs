//! Where values lie on an axis, and which of them are named.

/// Values this many times apart get a logarithmic axis.
const LOGARITHMIC_FROM: f64 = 50.0;
/// Keeps spans and their steps finite.
const LARGEST: f64 = 1e300;

pub(super) struct Axis {
    /// The ends, as logarithms if `is_log`.
    pub low: f64,
    pub high: f64,
    pub is_log: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// An axis that holds `values` and `range`, and ends on round numbers.
    pub fn covering(values: impl Iterator<Item = f64>, range: Option<(f64, f64)>) -> Self {
        let (mut low, mut high, mut is_whole) = (f64::INFINITY, f64::NEG_INFINITY, range.is_none());
        let ends = range.into_iter().flat_map(<[f64; 2]>::from).filter(|it| it.is_finite());
        for value in values.chain(ends).map(|it| it.clamp(-LARGEST, LARGEST)) {
            (low, high) = (low.min(value), high.max(value));
            is_whole &= value.fract() == 0.0;
        }
        if low > high {
            Self::linear(0.0, 1.0, false)
        } else if range.is_none() && low > 0.0 && high / low >= LOGARITHMIC_FROM {
            Self::logarithmic(low.log10().floor(), high.log10().ceil())
        } else if high - low <= high.abs() * 1e-9 + 1.0 / LARGEST {
            let is_zero = high.abs() <= 1.0 / LARGEST;
            Self::linear(low.min(0.0), if is_zero { 1.0 } else { high.max(0.0) }, is_whole)
        } else {
            Self::linear(low, high, is_whole)
        }
    }

    fn linear(low: f64, high: f64, is_whole: bool) -> Self {
        let least = ((high - low) / 5.0).max(if is_whole { 1.0 } else { 0.0 });
        let power = 10f64.powf(least.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|it| it * power);
        let step = steps.find(|&step| step >= least * 0.999).unwrap_or(10.0 * power);
        let (first, last) = ((low / step + 1e-6).floor(), (high / step - 1e-6).ceil());
        let values = (first as i64..=last as i64).map(|at| at as f64 * step);
        let ticks = values.map(|value| (value, label(value, 11))).collect();
        Self { low: first * step, high: last * step, is_log: false, ticks }
    }

    fn logarithmic(low: f64, high: f64) -> Self {
        let powers = (low as i32..=high as i32).step_by(((high - low) / 6.0).ceil() as usize);
        let ticks = powers.map(|power| 10f64.powi(power)).map(|it| (it, label(it, 3))).collect();
        Self { low, high, is_log: true, ticks }
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let value = if self.is_log { value.log10() } else { value };
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }
}

/// A number in few characters, rounded to `digits` significant ones.
pub(super) fn label(value: f64, digits: usize) -> String {
    let rounded = |value: f64| format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    match value.abs() {
        0.0 => "0".to_owned(),
        1e-4..1e4 => rounded(value).to_string(),
        1e4..1e6 => format!("{}k", rounded(value / 1e3)),
        1e6..1e9 => format!("{}M", rounded(value / 1e6)),
        _ => format!("{:e}", rounded(value.clamp(-LARGEST, LARGEST))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(values: &[f64]) -> String {
        let axis = Axis::covering(values.iter().copied(), None);
        Vec::from_iter(axis.ticks.into_iter().map(|(_, label)| label)).join(" ")
    }

    #[test]
    fn ticks_are_round_and_cover_the_values() {
        assert_eq!(ticks(&[0.1, 0.7]), "0 0.2 0.4 0.6 0.8");
        assert_eq!(ticks(&[3.0, 4.0]), "3 4");
        assert_eq!(ticks(&[-12.0, 30.0]), "-20 -10 0 10 20 30");
        assert_eq!(ticks(&[600.0, 604_800.0]), "100 1000 10k 100k 1M");
    }
}
