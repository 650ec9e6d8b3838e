//! Settings with the values to try for each.

use cortexel_core::Settings;
use serde_json::Value;

use crate::{Error, Result, preset::parse_value};

/// The most points that a grid may have.
pub const MOST_POINTS: usize = 10_000;

/// Every combination of some settings' values.
#[derive(Clone, Debug)]
pub struct Grid(Vec<(String, Vec<Value>)>);

impl Grid {
    /// A grid of at least one key, each given once and with at least one value.
    pub fn new(axes: Vec<(String, Vec<Value>)>) -> Result<Self> {
        let refuse = |message: String| Err(Error::Invalid(message));
        if axes.is_empty() {
            let example = "memory.half_life_seconds=3600,86400";
            return refuse(format!("the grid is empty; give it a setting, such as {example}"));
        }
        for (at, (key, values)) in axes.iter().enumerate() {
            if values.is_empty() {
                return refuse(format!("the grid is empty, because {key} has no values"));
            }
            if axes[..at].iter().any(|(earlier, _)| earlier == key) {
                return refuse(format!("{key} is given twice; list all its values in one place"));
            }
        }
        let points: f64 = axes.iter().map(|(_, values)| values.len() as f64).product();
        if points > MOST_POINTS as f64 {
            return refuse(format!(
                "the grid has {points} points, and the most is {MOST_POINTS}; use fewer values"
            ));
        }
        Ok(Self(axes))
    }

    /// A grid from what [`parse_axis`] reads.
    pub fn parse(axes: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        Self::new(axes.into_iter().map(|axis| parse_axis(axis.as_ref())).collect::<Result<_>>()?)
    }

    /// Its settings, in the order given.
    pub fn keys(&self) -> Vec<String> {
        self.0.iter().map(|(key, _)| key.clone()).collect()
    }

    /// Its points in order: the last key moves fastest.
    pub fn points(&self) -> Vec<Settings> {
        self.0.iter().fold(vec![Settings::new()], |points, (key, values)| {
            let extended = |point: &Settings, value: &Value| {
                point.clone().into_iter().chain([(key.clone(), value.clone())]).collect()
            };
            points.iter().flat_map(|point| values.iter().map(|it| extended(point, it))).collect()
        })
    }
}

/// Reads `KEY=V1,V2,…`. A value may be a range that includes its end: `0.5..0.9:0.1` adds its
/// step, `600..9600:x2` multiplies by it, and `1..5` counts.
pub fn parse_axis(text: &str) -> Result<(String, Vec<Value>)> {
    let (key, list) = text.split_once('=').ok_or_else(|| {
        let example = "memory.half_life_seconds=3600,86400";
        Error::Invalid(format!("expected KEY=V1,V2, such as {example}, not {text:?}"))
    })?;
    let mut values = Vec::new();
    for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
        match item.split_once("..").and_then(|(first, rest)| Some((number(first)?, rest))) {
            Some((first, rest)) => values.extend(range(first, rest).ok_or_else(|| {
                Error::Invalid(format!(
                    "{item:?} is not a rising range such as 1..5, 0.5..0.9:0.1 or 600..9600:x2"
                ))
            })?),
            None => values.push(parse_value(item)),
        }
        if values.len() > MOST_POINTS {
            let message = format!("{key} has more than {MOST_POINTS} values; use a longer step");
            return Err(Error::Invalid(message));
        }
    }
    Ok((key.trim().to_owned(), values))
}

fn number(text: &str) -> Option<f64> {
    parse_value(text).as_f64()
}

/// The values from `first`, but never more than one past the limit.
fn range(first: f64, rest: &str) -> Option<Vec<Value>> {
    let (last, step) = match rest.split_once(':') {
        Some(both) => both,
        // Counting from a fraction is a forgotten step, not a wish for one value.
        None => Some((rest, "1")).filter(|_| first.fract() == 0.0)?,
    };
    let factor = step.trim().strip_prefix(['x', 'X']);
    let (last, step) = (number(last)?, number(factor.unwrap_or(step))?);
    let rises = if factor.is_some() { step > 1.0 && first > 0.0 } else { step > 0.0 };
    let nth = |at: usize| match factor {
        Some(_) => first * libm::pow(step, at as f64),
        None => first + step * at as f64,
    };
    // Rounded, so that 0.1 + 0.2 is the 0.3 that a person would type.
    let rounded = |value: f64| format!("{value:.13e}").parse().unwrap_or(value);
    let values = (0..=MOST_POINTS).map(nth).map(rounded).take_while(|&value| value <= last);
    (rises && first <= last).then(|| values.map(|it| parse_value(&it.to_string())).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn ranges_give_the_numbers_that_a_person_would_type() {
        let values = |list: &str| parse_axis(&format!("k={list}")).ok().map(|it| json!(it.1));
        assert_eq!(values("0.1..0.4:0.1"), Some(json!([0.1, 0.2, 0.3, 0.4])));
        assert_eq!(values("600..5000:x2, 1..3,"), Some(json!([600, 1200, 2400, 4800, 1, 2, 3])));
        assert_eq!(values("Delete,TRUE,../a.json"), Some(json!(["delete", true, "../a.json"])));
        for bad in ["5..1", "1..5:0", "0..5:x2", "1..5:x1", "1..", "0.1..0.9", "1..1e18"] {
            assert_eq!(values(bad), None, "{bad}");
        }
    }
}
