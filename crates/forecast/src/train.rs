//! Trains a model: Newton boosting of each head, as XGBoost's `hist` method does it.

use rayon::prelude::*;

use crate::boost::Binned;
use crate::trees::{Booster, Objective, Tree};
use crate::{Example, ForecastError, Head, Model, Target};

/// The fewest examples with a known outcome five exchanges later that a model is trained on.
pub const MIN_EXAMPLES: usize = 100;

/// How the trees of some heads are grown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Boosting {
    /// From 1 to 1,000. A round has one tree for a risk, and one for each value of a level.
    pub rounds: usize,
    /// The most splits from a root to a leaf, from 1 to 10.
    pub depth: usize,
    /// The share of each step that is taken, above 0 and up to 1; XGBoost's `eta`.
    pub learning_rate: f32,
    /// What a split must gain, from 0; XGBoost's `gamma`.
    pub least_gain: f32,
}

/// How large a model to train. The defaults are those of the built-in model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TrainOptions {
    /// For momentum, burnout, energy and burst.
    pub levels: Boosting,
    /// For the risks of RED, which rest on rare events and must be calibrated.
    pub risks: Boosting,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self {
            levels: Boosting { rounds: 4, depth: 4, learning_rate: 0.9, least_gain: 20.0 },
            risks: Boosting { rounds: 16, depth: 6, learning_rate: 0.5, least_gain: 10.0 },
        }
    }
}

impl Boosting {
    fn check(&self) -> Result<(), ForecastError> {
        require((1..=1000).contains(&self.rounds), "rounds", "from 1 to 1,000")?;
        require((1..=10).contains(&self.depth), "depth", "from 1 to 10")?;
        let rate = self.learning_rate;
        require(rate > 0.0 && rate <= 1.0, "learning_rate", "above 0 and at most 1")?;
        require(self.least_gain >= 0.0, "least_gain", "0 or more")
    }
}

fn require(holds: bool, name: &'static str, expected: &'static str) -> Result<(), ForecastError> {
    if holds { Ok(()) } else { Err(ForecastError::OutOfRange { name, expected }) }
}

impl Model {
    /// Trains a model on the caller's rayon pool. The same examples in the same order give the
    /// same model, on any CPU and with any number of threads.
    pub fn train(examples: &[Example], options: &TrainOptions) -> Result<Self, ForecastError> {
        options.levels.check()?;
        options.risks.check()?;
        let is_weight = |example: &Example| (0.0..=1e6).contains(&example.weight);
        require(examples.iter().all(is_weight), "an example's weight", "from 0 to 1,000,000")?;
        let examples: Vec<_> = examples.iter().filter(|it| it.weight > 0.0).collect();
        let found = examples.iter().filter(|it| it.fifth.is_some()).count();
        if found < MIN_EXAMPLES {
            return Err(ForecastError::TooLittleData { found, needed: MIN_EXAMPLES });
        }
        let binned = Binned::new(&examples.iter().map(|it| &it.features).collect::<Vec<_>>());
        let boost = |head| boost(head, &examples, &binned, options);
        Self::new(Head::all().into_par_iter().map(boost).collect())
    }
}

fn boost(head: Head, examples: &[&Example], binned: &Binned, options: &TrainOptions) -> Booster {
    let known =
        |(row, example): (u32, &&Example)| Some((row, (head.label(example)?, example.weight)));
    let (rows, labels): (Vec<u32>, Vec<_>) = (0..).zip(examples).filter_map(known).unzip();
    // XGBoost doubles the hessian of a softmax, since the trees of a round all move at once.
    let (objective, options, first_label, damping) = match head.target() {
        Target::RedRisk => (Objective::Logistic, &options.risks, 1, 1.0),
        _ => (Objective::Classes, &options.levels, 0, 2.0),
    };
    let outputs = head.target().outputs();
    let base = if objective == Objective::Logistic { base_rate(&labels) } else { 0.0 };
    let mut sums = vec![vec![objective.start(base); examples.len()]; outputs];
    let mut gradients = vec![vec![[0.0; 2]; examples.len()]; outputs];
    let (mut trees, mut chances) = (Vec::new(), vec![0.0; outputs]);
    for _ in 0..options.rounds {
        for (&row, &(label, weight)) in rows.iter().zip(&labels) {
            chances.iter_mut().zip(&sums).for_each(|(chance, sums)| *chance = sums[row as usize]);
            objective.transform(&mut chances);
            for ((level, &chance), gradients) in (first_label..).zip(&chances).zip(&mut gradients) {
                let error = chance - f32::from(level == label);
                let curvature = damping * chance * (1.0 - chance);
                gradients[row as usize] = [weight * error, weight * curvature];
            }
        }
        let grow = |(output, (sums, gradients)): (usize, (&mut Vec<f32>, &Vec<[f32; 2]>))| Tree {
            output,
            nodes: binned.grow(&rows, gradients, sums, options),
        };
        trees.par_extend(sums.par_iter_mut().zip(&gradients).enumerate().map(grow));
    }
    Booster { objective, base_scores: vec![base; outputs], trees }
}

/// The weighted share of RED, kept away from 0 and 1 for examples that have only one outcome.
fn base_rate(labels: &[(u8, f32)]) -> f32 {
    let (mut red, mut all) = (0.5, 1.0);
    for &(label, weight) in labels {
        red += f64::from(label) * f64::from(weight);
        all += f64::from(weight);
    }
    (red / all).clamp(1e-4, 1.0 - 1e-4) as f32
}
