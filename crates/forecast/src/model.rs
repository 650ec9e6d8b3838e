//! A whole model, and how its sums become a forecast.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fmt,
    sync::{Arc, LazyLock},
};

use cortexel_cognition::{Burnout, Burst, Energy, Forecast, Momentum, Outlook, Outlooks, rules};
use rayon::prelude::*;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};

use crate::trees::{Arrays, Booster, Objective, check_size};
use crate::walk::{Sums, Walker};
use crate::{Features, ForecastError, Head, Target, xgboost};

macro_rules! assets {
    ($($head:literal)+) => {
        [$(include_str!(concat!("../../../assets/forecast/", $head, ".json"))),+]
    };
}

/// The files of the built-in model, in the order of [`Head::all`].
const BUILT_IN: [&str; Head::COUNT] = assets!(
    "momentum_1" "burnout_1" "energy_1" "burst_1" "red_risk_1"
    "momentum_5" "burnout_5" "energy_5" "burst_5" "red_risk_5"
);

/// Gradient-boosted trees for every [`Head`]. It is checked when it is made, so predicting cannot
/// fail, and is cheap to clone. Serde sees it as flat arrays of numbers.
#[derive(Clone)]
pub struct Model(Arc<(Vec<Booster>, Walker)>);

impl Model {
    /// The model that ships with Cortexel, trained on generated sessions.
    pub fn built_in() -> &'static Self {
        static MODEL: LazyLock<Model> = LazyLock::new(|| {
            Model::read(|head| Some(BUILT_IN[head.0])).expect("the built-in model is sound")
        });
        &MODEL
    }

    /// Reads XGBoost JSON: for each head, the text under the name [`Head::file`].
    pub fn from_json(files: &BTreeMap<String, String>) -> Result<Self, ForecastError> {
        Self::read(|head| files.get(&head.file()).map(String::as_str))
    }

    /// The files that [`from_json`](Self::from_json) reads, each of which XGBoost can load.
    pub fn to_json(&self) -> BTreeMap<String, String> {
        Head::all().map(|head| (head.file(), xgboost::write(self.booster(head)))).into()
    }

    /// The forecast for one window. It is one that the rules allow, and its parts agree.
    pub fn predict(&self, features: &Features) -> Outlooks {
        let (sums, heads) = (self.0.1.sums(features), Head::all());
        let (near, far) = heads.split_at(Head::COUNT / 2);
        let next = self.outlook(&sums, near, 0.0);
        Outlooks { next, fifth: self.outlook(&sums, far, next.red_risk) }
    }

    /// [`predict`](Self::predict) for many windows, on the caller's rayon pool.
    pub fn predict_batch(&self, rows: &[Features]) -> Vec<Outlooks> {
        rows.par_iter().with_min_len(512).map(|row| self.predict(row)).collect()
    }

    /// What XGBoost predicts from one head's file: the chance of each level, an ordinal that is
    /// not yet rounded, or a risk.
    pub fn predict_head(&self, head: Head, features: &Features) -> Vec<f32> {
        let booster = self.booster(head);
        let mut sums = self.0.1.sums(features)[head.0][..booster.base_scores.len()].to_vec();
        booster.objective.transform(&mut sums);
        sums
    }

    /// Its forecasts of levels, with another's risks of RED.
    pub fn with_risks_of(&self, other: &Self) -> Result<Self, ForecastError> {
        let source = |head: Head| if head.target() == Target::RedRisk { other } else { self };
        Self::new(Head::all().map(|head| source(head).booster(head).clone()).into())
    }

    /// How many trees it has.
    pub fn trees(&self) -> usize {
        self.0.0.iter().map(|booster| booster.trees.len()).sum()
    }

    /// How many nodes they have.
    pub fn nodes(&self) -> usize {
        self.0.0.iter().map(nodes).sum()
    }

    /// A model of one booster for each head, in order.
    pub(crate) fn new(boosters: Vec<Booster>) -> Result<Self, ForecastError> {
        check_size(boosters.iter().map(nodes).sum())?;
        Head::all().into_iter().try_for_each(|head| boosters[head.0].check(head))?;
        let walker = Walker::new(&boosters);
        Ok(Self(Arc::new((boosters, walker))))
    }

    fn read<'a>(text: impl Fn(Head) -> Option<&'a str>) -> Result<Self, ForecastError> {
        let read = |head: Head| {
            xgboost::read(head, text(head).ok_or_else(|| ForecastError::MissingFile(head.file()))?)
        };
        Self::new(Head::all().into_iter().map(read).collect::<Result<_, _>>()?)
    }

    fn booster(&self, head: Head) -> &Booster {
        &self.0.0[head.0]
    }

    /// The outlook from the heads of one horizon. A longer horizon's risk includes a shorter's.
    fn outlook(&self, sums: &Sums, heads: &[Head], least_risk: f64) -> Outlook {
        let level = |target: Target| self.level(heads[target as usize], sums);
        let mut risk = sums[heads[Target::RedRisk as usize].0];
        Objective::Logistic.transform(&mut risk);
        let red_risk = (libm::round(f64::from(risk[0]) * 1e4) / 1e4).max(least_risk);
        let worst = if red_risk < Forecast::WARNING_RISK { Burnout::Orange } else { Burnout::Red };
        let burnout = Burnout::ALL[level(Target::Burnout)].min(worst);
        let (burst, momentum) = rules::clamp(
            burnout,
            Burst::ALL[level(Target::Burst)],
            Momentum::ALL[level(Target::Momentum)],
        );
        Outlook { momentum, burnout, energy: Energy::ALL[level(Target::Energy)], burst, red_risk }
    }

    fn level(&self, head: Head, sums: &Sums) -> usize {
        let (booster, sums) = (self.booster(head), &sums[head.0]);
        if booster.objective == Objective::Ordinal {
            return (libm::roundf(sums[0]) as usize).min(head.target().outputs() - 1);
        }
        let likelier =
            |best: usize, level: usize| if sums[level] > sums[best] { level } else { best };
        (1..booster.base_scores.len()).fold(0, likelier)
    }
}

fn nodes(booster: &Booster) -> usize {
    booster.trees.iter().map(|tree| tree.nodes.len()).sum()
}

impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        self.0.0 == other.0.0
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Model({} trees, {} nodes)", self.trees(), self.nodes())
    }
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Arrays::pack(&self.0.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let boosters = Arrays::deserialize(deserializer)?.unpack();
        let boosters = boosters.ok_or_else(|| D::Error::custom("the model's arrays do not fit"))?;
        Self::new(boosters).map_err(D::Error::custom)
    }
}

impl JsonSchema for Model {
    fn schema_name() -> Cow<'static, str> {
        "Model".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Arrays::json_schema(generator)
    }
}
