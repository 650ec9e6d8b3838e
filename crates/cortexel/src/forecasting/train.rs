//! Retraining: a new model takes the place of the installed one only by beating it.

use std::path::Path;

use cortexel_core::Id;
use cortexel_forecast::{Boosting, Example, InstallModel, MIN_EXAMPLES, Model, TrainOptions};
use serde::Serialize;

use super::{
    ANCHORS, MAX_LIVED, Origin, Scores, Source, buffer,
    corpus::{Case, Corpus},
    is_held_out, save_model,
    score::{REACH, surprise},
};
use crate::{Error, Result, Runtime, Skipped};

/// The fewest held-out windows that may decide between two models.
const MIN_HELD_OUT: usize = 25;
/// The fewest held-out onsets of RED that may decide between their risks.
const MIN_ONSETS: u64 = 3;
/// How many exchanges before its last a window reads.
const LOOK_BACK: usize = 2;
/// The generated sessions that the anchors are spread over, and their persistence.
const ANCHOR_SESSIONS: (u64, f64) = (400, 0.5);
/// The buffer is far smaller than the built-in model's data, so a split needs less evidence and
/// a step is shorter.
const OPTIONS: TrainOptions = TrainOptions {
    levels: Boosting { rounds: 6, depth: 4, learning_rate: 0.7, least_gain: 4.0 },
    risks: Boosting { rounds: 20, depth: 3, learning_rate: 0.4, least_gain: 2.0 },
};

/// What went into a training.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Buffer {
    /// The lived observations that could be trained on.
    pub lived: u64,
    /// Those that the buffer kept.
    pub kept: u64,
    /// The synthetic anchors beside them.
    pub anchors: u64,
}

/// What came of a training.
#[derive(Clone, Debug, Serialize)]
pub struct Training {
    /// Whether the new model won, and is now in use.
    pub installed: bool,
    /// The old model's mean surprise on the held-out sessions, less the new one's.
    pub gain: f64,
    /// Whether its risks of RED are new too. They are only if held-out sessions have three onsets
    /// or more, and it warns of no fewer.
    pub learnt_risks: bool,
    /// How many sessions could be trained on.
    pub training_sessions: u64,
    /// How many were held out.
    pub held_out_sessions: u64,
    /// How many of those are synthetic.
    pub held_out_synthetic: u64,
    /// What it was trained on.
    pub buffer: Buffer,
    /// The scores of the model that was in use, on the held-out sessions.
    pub old: Scores,
    /// Those of the new model.
    pub new: Scores,
    /// The lines and files that could not be read.
    pub skipped: Vec<Skipped>,
    /// The new model.
    #[serde(skip)]
    pub model: Model,
}

impl Runtime {
    /// Trains a model on the observation buffer of `source`, and installs it if it is less
    /// surprised than the present one by [held-out](is_held_out) sessions. Either way it is
    /// written to the folder `out`, if one is named. The world is not locked meanwhile.
    pub fn train_forecast(&self, source: &Source, out: Option<&Path>) -> Result<Training> {
        out.map_or(Ok(()), super::model::require_no_other_model)?;
        let (old_model, corpus) = (self.forecast_model()?, self.corpus(source)?);
        let is_test = |case: &Case| is_held_out(case.example.session);
        let mut lived = trainable(&corpus);
        require_enough(&lived, &corpus)?;
        lived.sort_by_key(|case| case.time);

        let mut examples = sample(&lived, &old_model);
        let kept = examples.len();
        examples.extend(self.anchors(kept as f32 / MAX_LIVED as f32)?);
        let mut model = self.pool()?.install(|| Model::train(&examples, &OPTIONS))?;
        let old = self.score(&old_model, &corpus, is_test)?;
        let mut new = self.score(&model, &corpus, is_test)?;
        // Calm sessions would reward a model that never warns.
        let [before, after] = [&old, &new].map(|scores| scores.warnings.onsets_caught);
        let learnt_risks = after.of >= MIN_ONSETS && after.count >= before.count;
        if !learnt_risks {
            model = model.with_risks_of(&old_model)?;
            new = self.score(&model, &corpus, is_test)?;
        }
        let gain = old.surprise.zip(new.surprise).map_or(0.0, |(old, new)| old - new);

        out.map_or(Ok(()), |folder| save_model(&model, folder))?;
        let installed = gain > 0.0;
        if installed {
            self.write(|writer| match *Model::of(writer.world()) == old_model {
                true => writer.apply_now(InstallModel(model.clone())),
                false => Err(Error::Invalid(
                    "another model was installed during the training; train again".into(),
                )),
            })?;
        }
        let [lived, kept, anchors] = [lived.len(), kept, examples.len() - kept].map(|it| it as u64);
        Ok(Training {
            installed,
            gain,
            learnt_risks,
            training_sessions: corpus.sessions(|case| !is_test(case)),
            held_out_sessions: corpus.sessions(is_test),
            held_out_synthetic: corpus.sessions(|it| is_test(it) && it.origin == Origin::Synthetic),
            buffer: Buffer { lived, kept, anchors },
            old,
            new,
            skipped: corpus.skipped,
            model,
        })
    }

    /// The same windows at every training, so that a calm history does not unlearn a crisis.
    fn anchors(&self, weight: f32) -> Result<Vec<Example>> {
        let (sessions, persistence) = ANCHOR_SESSIONS;
        let cases = self.generated(Id::named("forecast", "anchors"), sessions, persistence)?;
        let spread = (0..ANCHORS).filter_map(|number| cases.get(number * cases.len() / ANCHORS));
        Ok(spread.map(|case| Example { weight, ..case.example }).collect())
    }
}

/// The cases that show nothing of a held-out session. One stream may pass through many sessions,
/// so a window or its outcome can reach into another than its own.
fn trainable(corpus: &Corpus) -> Vec<&Case> {
    let is_clear = |run: &[Case], at: usize| {
        let near = &run[at.saturating_sub(LOOK_BACK)..run.len().min(at + REACH + 1)];
        !near.iter().any(|case| is_held_out(case.example.session))
    };
    let mut cases = Vec::new();
    for run in corpus.runs() {
        cases.extend((0..run.len()).filter(|&at| is_clear(run, at)).map(|at| &run[at]));
    }
    cases
}

fn require_enough(lived: &[&Case], corpus: &Corpus) -> Result<()> {
    let is_whole = |case: &Case| case.example.fifth.is_some();
    let training = lived.iter().filter(|case| is_whole(case)).count();
    let held_out =
        corpus.cases.iter().filter(|it| is_whole(it) && is_held_out(it.example.session)).count();
    if training >= MIN_EXAMPLES && held_out >= MIN_HELD_OUT {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "too little data to train: it takes {MIN_EXAMPLES} exchanges to learn from and \
         {MIN_HELD_OUT} in held-out sessions, each with five more after it, and there are \
         {training} and {held_out}; add more sessions"
    )))
}

/// The lived part of the buffer. Where no forecast was made at the time, `model` stands in.
fn sample(lived: &[&Case], model: &Model) -> Vec<Example> {
    let surprises = lived.iter().map(|Case { example, forecast, .. }| {
        let forecast = forecast.unwrap_or_else(|| model.predict(&example.features));
        (example.observation, surprise(&forecast, example))
    });
    let kept = buffer::keep(&surprises.collect::<Vec<_>>());
    let weighted =
        |(at, weight): (usize, f64)| Example { weight: weight as f32, ..lived[at].example };
    kept.into_iter().map(weighted).collect()
}
