//! A set of answers, from a person, a map or a file.

use std::{fs::File, path::Path};

use cortexel_reflect::profile::Traits;
use serde_json::{Map, Value};

use super::questions::{Dimension, QUESTIONS};
use crate::{Error, Result, read_text};

/// The score for each of the [`QUESTIONS`], or `None` for one that was skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Answers(pub [Option<f64>; QUESTIONS.len()]);

impl Answers {
    /// The most text that a set of answers may have.
    pub const MOST_BYTES: u64 = 64 << 10;

    /// Reads numbers or words, by the key of their question.
    pub fn from_map(answers: &Map<String, Value>) -> Result<Self> {
        let mut all = Self::default();
        for (key, answer) in answers {
            let answer = match answer {
                Value::String(words) => words,
                Value::Number(choice) => &choice.to_string(),
                Value::Null => "",
                _ => return Err(Error::Invalid(format!("{key}: expected a number or a text"))),
            };
            all.answer(key, answer).map_err(Error::Invalid)?;
        }
        Ok(all)
    }

    /// Reads a JSON object, or lines of `key: answer`.
    pub fn from_file(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::io("read", path))?;
        let invalid = |reason| Error::Invalid(format!("{}: {reason}", path.display()));
        let text = read_text(file, Self::MOST_BYTES).map_err(|it| invalid(it.to_string()))?;
        if text.trim_start().starts_with('{') {
            let answers = serde_json::from_str(&text).map_err(|it| invalid(it.to_string()))?;
            return Self::from_map(&answers).map_err(|it| invalid(it.to_string()));
        }
        let mut all = Self::default();
        for (line, number) in text.lines().flat_map(|it| it.split('\r')).map(str::trim).zip(1..) {
            if !line.is_empty() && !line.starts_with('#') {
                let parts = line.split_once([':', '=']).ok_or("expected `key: answer`".to_owned());
                let answered = parts.and_then(|(key, answer)| all.answer(key, answer));
                answered
                    .map_err(|it| Error::Invalid(format!("{}:{number}: {it}", path.display())))?;
            }
        }
        Ok(all)
    }

    fn answer(&mut self, key: &str, answer: &str) -> Result<(), String> {
        let key = key.trim();
        let place = QUESTIONS.iter().position(|it| it.key.eq_ignore_ascii_case(key));
        let place = place.ok_or_else(|| {
            let keys = QUESTIONS.map(|it| it.key).join(", ");
            format!("{key:.40}: no such question; the questions are {keys}")
        })?;
        let earlier = std::mem::replace(&mut self.0[place], QUESTIONS[place].score(answer)?);
        earlier.map_or(Ok(()), |_| Err(format!("{key}: it is answered twice")))
    }

    /// The mean of each dimension.
    pub fn traits(&self) -> Traits {
        let mean = |dimension| {
            let asked = QUESTIONS.iter().zip(self.0).filter(|it| it.0.dimension == dimension);
            let scores = Vec::from_iter(asked.filter_map(|it| it.1));
            (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64)
        };
        Traits {
            associativity: mean(Dimension::Associativity),
            detail: mean(Dimension::Detail),
            attention: mean(Dimension::Attention),
            stress: mean(Dimension::Stress),
        }
    }
}
