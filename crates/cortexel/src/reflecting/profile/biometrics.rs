//! Biometric samples, and their one effect: a load at which the person is asked before a change.

use std::{collections::BTreeMap, path::Path};

use bevy_ecs::world::World;
use cortexel_agent::Tolerance;
use cortexel_core::Time;
use cortexel_import::samples::{self, Measure, Sample};
use cortexel_reflect::profile::ProfileSettings;
use serde::Serialize;
use serde_json::Value;

use crate::{Error, Result, Runtime, acting::require_the_person};

/// A watch's clock may run this far ahead of ours.
const SKEW_SECONDS: f64 = 60.0;

/// The measures that bear on load, and the load that the mean of each gives.
const LOADS: [(Measure, fn(f64) -> f64); 3] = [
    (Measure::HeartRate, |beats| beats / 140.0),
    (Measure::HeartRateVariabilitySdnn, |milliseconds| 20.0 / milliseconds),
    (Measure::RespiratoryRate, |breaths| (breaths - 16.0) / 9.0),
];

/// What the fresh samples say. It is for the person alone: give it to no model and no log.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub struct BodyLoad {
    /// Whether samples are taken.
    pub enabled: bool,
    /// How many are fresh.
    pub samples: usize,
    /// The load that they give, in 0..=1, if there are any.
    pub load: Option<f64>,
    /// Whether that reaches the person's depleting load.
    pub depleted: bool,
}

/// What became of the samples that were given. All but the fresh ones were dropped.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub struct SamplesTaken {
    /// Those that count.
    pub fresh: u64,
    /// Those that are too old.
    pub stale: u64,
    /// Those dated ahead of the clock.
    pub future: u64,
    /// Those of a measure that has no bearing on load.
    pub unused: u64,
    /// The load afterwards.
    #[serde(flatten)]
    pub body: BodyLoad,
}

/// The times at which a sample is fresh.
#[derive(Clone, Copy)]
struct Window {
    from: Time,
    to: Time,
}

impl Window {
    /// `None` unless samples are taken.
    fn at(world: &World, now: Time) -> Option<Self> {
        let settings = world.resource::<ProfileSettings>();
        let (from, to) = (now.plus(-settings.fresh_seconds), now.plus(SKEW_SECONDS));
        settings.takes_samples().then_some(Self { from, to })
    }
}

/// One sample a second of each measure, so that a repeat counts once and the set is bounded.
type Distinct = BTreeMap<(u64, Measure), Sample>;

fn keyed(sample: Sample) -> ((u64, Measure), Sample) {
    ((sample.time.unix() as u64, sample.measure), sample)
}

fn load(samples: &[Sample]) -> Option<f64> {
    let of_one = |(measure, load): (Measure, fn(f64) -> f64)| {
        let values = samples.iter().filter(|it| it.measure == measure).map(|it| it.value);
        let count = values.clone().count();
        (count > 0).then(|| load(values.sum::<f64>() / count as f64).clamp(0.0, 1.0))
    };
    LOADS.into_iter().filter_map(of_one).max_by(f64::total_cmp)
}

impl Runtime {
    /// Takes the samples in a file of JSON Lines or CSV, or in Apple Health's export.xml or
    /// export.zip. If one is malformed, none is taken.
    pub fn add_biometrics_file(&self, path: impl AsRef<Path>) -> Result<SamplesTaken> {
        self.take_samples(|recent, take| {
            samples::read(path.as_ref(), recent, take).map_err(|it| Error::Invalid(it.to_string()))
        })
    }

    /// The same for samples as JSON objects.
    pub fn add_biometrics(&self, samples: &[Value]) -> Result<SamplesTaken> {
        self.take_samples(|_, take| {
            samples.iter().zip(1..).try_for_each(|(json, number)| {
                let sample = Sample::from_json(json).map(&mut *take);
                sample.map_err(|it| Error::Invalid(format!("sample {number}: {it}")))
            })
        })
    }

    fn take_samples(
        &self,
        read: impl FnOnce(Time, &mut dyn FnMut(Sample)) -> Result<()>,
    ) -> Result<SamplesTaken> {
        require_the_person("add biometric samples")?;
        if let Some(reason) = self.store_status()?.and_then(|it| it.read_only) {
            return Err(Error::ReadOnly(reason));
        }
        let window = self.read(|world| Window::at(world, self.now()))?.ok_or_else(|| {
            Error::Invalid(
                "biometric samples are off; to opt in, run \
                 `cortexel configure profile.biometrics=true profile.enabled=true`"
                    .into(),
            )
        })?;
        let (mut taken, mut fresh) = (SamplesTaken::default(), Distinct::new());
        read(window.from, &mut |sample| match sample.time {
            time if time < window.from => taken.stale += 1,
            time if time > window.to => taken.future += 1,
            _ if LOADS.iter().all(|it| it.0 != sample.measure) => taken.unused += 1,
            _ => {
                taken.fresh += 1;
                fresh.extend([keyed(sample)]);
            }
        })?;
        if !fresh.is_empty() {
            self.with_samples(|held| {
                let all = Distinct::from_iter(held.drain(..).map(keyed).chain(fresh));
                held.extend(all.into_values());
            })?;
        }
        Ok(SamplesTaken { body: self.body_load()?, ..taken })
    }

    /// The load that the fresh samples give. Those that no longer count are erased meanwhile.
    pub fn body_load(&self) -> Result<BodyLoad> {
        self.read(|world| self.body_load_in(world, self.now()))?
    }

    fn body_load_in(&self, world: &World, now: Time) -> Result<BodyLoad> {
        let window = Window::at(world, now);
        let none = BodyLoad { enabled: window.is_some(), ..BodyLoad::default() };
        if !self.may_have_samples() {
            return Ok(none);
        }
        self.with_samples(|held| {
            held.retain(|sample| window.is_some_and(|it| (it.from..=it.to).contains(&sample.time)));
            let load = load(held);
            let depleted = load.is_some_and(|it| Tolerance::of(world).is_depleted_by(it));
            BodyLoad { samples: held.len(), load, depleted, ..none }
        })
    }

    /// Erases every sample, and says how many there were.
    pub fn erase_biometrics(&self) -> Result<usize> {
        require_the_person("erase biometric samples")?;
        if self.may_have_samples() { self.with_samples(|it| it.drain(..).count()) } else { Ok(0) }
    }

    /// Whether a call must do without standing consent. Withholding that here, before the input is
    /// made, has the effect that depletion has in the gate, and journals nothing of the body.
    /// If the samples cannot be read, asking is the safe side.
    pub(crate) fn is_body_depleted(&self, world: &World, now: Time) -> bool {
        self.body_load_in(world, now).map_or(Window::at(world, now).is_some(), |it| it.depleted)
    }
}
