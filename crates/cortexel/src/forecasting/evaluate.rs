//! Judging a model on sessions that it was not trained on.

use cortexel_forecast::Model;
use serde::Serialize;

use super::{
    Origin, Scores, Source,
    corpus::{Case, Corpus},
    is_held_out,
};
use crate::{Error, Result, Runtime, Skipped};

const CAVEAT: &str = "The states are Cortexel's estimates from activity, not clinical ones.";
/// Below this many forecasts, one standard error of a share can pass 2 points.
const FEW_FORECASTS: u64 = 600;

/// Options for [`Runtime::evaluate_forecast`].
#[derive(Clone, Debug, Default)]
pub struct EvalOptions {
    /// A model to judge in place of the installed one.
    pub model: Option<Model>,
    /// Scores every session, even those that the model may have been trained on.
    pub all_sessions: bool,
}

/// How a model did.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// Whether it is the model that ships with Cortexel.
    pub built_in: bool,
    /// What the scores are not about.
    pub caveat: &'static str,
    /// One for each [`Origin`] among the sessions.
    pub sets: Vec<Judged>,
    /// The lines and files that could not be read.
    pub skipped: Vec<Skipped>,
}

/// How a model did on the sessions of one origin.
#[derive(Clone, Debug, Serialize)]
pub struct Judged {
    /// That origin.
    pub origin: Origin,
    /// The same, for a heading.
    pub title: String,
    /// How many sessions were scored.
    pub sessions: u64,
    /// How many of those the model may have been trained on.
    pub maybe_trained_on: u64,
    /// How many were left out for that reason.
    pub left_out: u64,
    /// What a reader of the scores must know.
    pub notes: Vec<String>,
    /// The scores.
    #[serde(flatten)]
    pub scores: Scores,
}

impl Evaluation {
    /// The model, as a sentence would name it.
    pub fn model_name(&self) -> &'static str {
        if self.built_in { "the built-in model" } else { "a trained model" }
    }
}

impl Runtime {
    /// Scores a model's forecasts against what followed them, and changes nothing. Any model but
    /// the built-in one is scored only on [held-out](is_held_out) or newly generated sessions.
    pub fn evaluate_forecast(&self, source: &Source, options: &EvalOptions) -> Result<Evaluation> {
        let model = options.model.clone().map_or_else(|| self.forecast_model(), Ok)?;
        let (corpus, built_in) = (self.corpus(source)?, model == *Model::built_in());
        let are_new = built_in || matches!(source, Source::Generated { .. });
        let is_unseen = |case: &Case| are_new || is_held_out(case.example.session);
        let mut sets = Vec::new();
        for origin in [Origin::Recorded, Origin::Synthetic] {
            let all = corpus.sessions(|case| case.origin == origin);
            if all == 0 {
                continue;
            }
            let seen = corpus.sessions(|case| case.origin == origin && !is_unseen(case));
            let (maybe_trained_on, left_out) =
                if options.all_sessions { (seen, 0) } else { (0, seen) };
            let chosen = |case: &Case| case.origin == origin && (left_out == 0 || is_unseen(case));
            let scores = self.score(&model, &corpus, chosen)?;
            let (title, sessions, notes) = (title(origin, source), all - left_out, Vec::new());
            let set = Judged { origin, title, sessions, maybe_trained_on, left_out, notes, scores };
            sets.push(Judged { notes: set.notes(are_new), ..set });
        }
        if sets.is_empty() {
            return Err(Error::Invalid(
                "there is nothing to score: that takes four exchanges in a row; add longer sessions"
                    .into(),
            ));
        }
        Ok(Evaluation { built_in, caveat: CAVEAT, sets, skipped: corpus.skipped })
    }

    pub(super) fn score(
        &self,
        model: &Model,
        corpus: &Corpus,
        chosen: impl Fn(&Case) -> bool,
    ) -> Result<Scores> {
        let rows = Vec::from_iter(corpus.cases.iter().map(|case| case.example.features));
        let forecasts = self.pool()?.install(|| model.predict_batch(&rows));
        Ok(Scores::of(corpus, &forecasts, chosen))
    }
}

fn title(origin: Origin, source: &Source) -> String {
    match (origin, source) {
        (_, Source::Generated { persistence, .. }) => {
            format!("Synthetic sessions at persistence {persistence}")
        }
        (Origin::Synthetic, _) => "Synthetic sessions".into(),
        (Origin::Recorded, _) => "Recorded sessions".into(),
    }
}

impl Judged {
    fn notes(&self, are_new: bool) -> Vec<String> {
        let Self { maybe_trained_on, left_out, .. } = *self;
        let split = match (are_new, maybe_trained_on) {
            (true, _) => "The model was trained on none of them.".into(),
            (_, 0) => format!(
                "These are the ones that `forecast train` holds out; {left_out} more are left out. \
                 A model trained elsewhere may have seen any."
            ),
            _ => format!(
                "The model may have been trained on {maybe_trained_on} of them, which flatters it."
            ),
        };
        let synthetic = (self.origin == Origin::Synthetic)
            .then(|| "They are invented, so the scores say nothing about people.".into());
        let few = (self.scores.forecasts < FEW_FORECASTS)
            .then(|| "There are too few forecasts to trust small differences.".into());
        [Some(split), synthetic, few].into_iter().flatten().collect()
    }
}
