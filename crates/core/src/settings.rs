//! Settings: typed sections, addressed by dotted keys and changed only by an input.

use std::collections::BTreeMap;

use bevy_app::App;
use bevy_ecs::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Class, Context, Input, InputError, Lane, Time, persist::describe, stored::Global};

/// Values by dotted key, such as `memory.half_life_seconds`.
pub type Settings = BTreeMap<String, Value>;

/// A plugin's settings, kept as a resource. Its keys are `NAME.field`, to any depth.
pub trait Section: Resource + Default + Clone + Serialize + DeserializeOwned + JsonSchema {
    /// The first part of its keys.
    const NAME: &'static str;

    /// Refuses values out of range.
    fn validate(&self) -> Result<(), SettingError> {
        Ok(())
    }

    /// Runs just after the section has been replaced, to bring the world in line with it.
    fn changed(_world: &mut World, _before: &Self, _time: Time) {}
}

/// A setting that was refused.
#[derive(Debug, thiserror::Error, PartialEq)]
pub enum SettingError {
    /// There is no such key.
    #[error("unknown setting {key:?}; the nearest is {nearest:?}")]
    Unknown {
        /// The key that was given.
        key: String,
        /// The real key most like it.
        nearest: String,
    },
    /// The value has the wrong type or is out of range.
    #[error("bad value for {key}: {reason}")]
    Invalid {
        /// The whole dotted key.
        key: String,
        /// What the value must be.
        reason: String,
    },
}

impl SettingError {
    /// Refuses `key` with `reason` unless `holds`.
    pub fn unless(holds: bool, key: &str, reason: &str) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::Invalid { key: key.into(), reason: reason.into() }) }
    }
}

#[derive(Clone, Copy)]
struct Registered {
    read: fn(&World, &mut Settings),
    check: fn(&World, &Settings) -> Result<(), SettingError>,
    apply: fn(&mut World, &Settings, Time),
}

#[derive(Resource, Default)]
pub(crate) struct Sections(Vec<Registered>);

/// Lets a plugin register its settings.
pub trait SettingsApp {
    /// Adds the section `T` with its defaults, as part of the world's state.
    fn add_settings<T: Section>(&mut self) -> &mut Self;
}

impl SettingsApp for App {
    fn add_settings<T: Section>(&mut self) -> &mut Self {
        self.world_mut().resource_mut::<Sections>().0.push(Registered {
            read: |world, all| flatten(T::NAME.to_owned(), tree::<T>(world), all),
            check: |world, changes| updated::<T>(world, changes).map(drop),
            apply: |world, changes, time| {
                if let Ok(Some(section)) = updated::<T>(world, changes) {
                    let before = world.resource::<T>().clone();
                    world.insert_resource(section);
                    T::changed(world, &before, time);
                }
            },
        });
        describe::<Global<T>>(self, T::NAME, 1, Class::Settings, false)
    }
}

/// Every setting of the world with its present value.
pub fn settings(world: &World) -> Settings {
    let mut all = Settings::new();
    world.resource::<Sections>().0.iter().for_each(|section| (section.read)(world, &mut all));
    all
}

fn tree<T: Section>(world: &World) -> Value {
    serde_json::to_value(world.resource::<T>()).unwrap_or_default()
}

fn flatten(key: String, value: Value, all: &mut Settings) {
    match value {
        Value::Object(fields) => {
            fields.into_iter().for_each(|(name, it)| flatten(format!("{key}.{name}"), it, all));
        }
        value => drop(all.insert(key, value)),
    }
}

/// The section with its share of `changes`, or `None` if it has no share.
fn updated<T: Section>(world: &World, changes: &Settings) -> Result<Option<T>, SettingError> {
    let (mut tree, mut section) = (tree::<T>(world), None);
    for (key, value) in changes {
        let Some(slot) =
            key.strip_prefix(T::NAME).and_then(|path| tree.pointer_mut(&path.replace('.', "/")))
        else {
            continue;
        };
        *slot = match value.as_f64() {
            // People write a count as 1e4, and scripts as 100.0.
            Some(count) if slot.is_u64() && count == count as u64 as f64 => (count as u64).into(),
            _ => value.clone(),
        };
        // Reading it back after each key tells which key is wrong.
        let invalid = |error: serde_json::Error| SettingError::Invalid {
            key: key.clone(),
            reason: in_plain_words(&error),
        };
        section = Some(T::deserialize(&tree).map_err(invalid)?);
    }
    section.as_ref().map_or(Ok(()), T::validate)?;
    Ok(section)
}

fn in_plain_words(error: &serde_json::Error) -> String {
    match error.to_string().rsplit_once(", expected ").map(|(_, expected)| expected) {
        Some("f64") => "it must be a number".to_owned(),
        Some("u32" | "u64") => "it must be a whole number, 0 or more".to_owned(),
        Some("a boolean") => "it must be true or false".to_owned(),
        Some(expected) => format!("it must be {expected}"),
        None => "it is not one of the values that this setting takes".to_owned(),
    }
}

/// Changes some settings, all or none, and keeps the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Configure(pub Settings);

impl Configure {
    /// Says whether the world would take these settings.
    pub fn validate(&self, world: &World) -> Result<(), SettingError> {
        let known = settings(world);
        if let Some(key) = self.0.keys().find(|key| !known.contains_key(*key)) {
            return Err(SettingError::Unknown { key: key.clone(), nearest: nearest(key, &known) });
        }
        world.resource::<Sections>().0.iter().try_for_each(|it| (it.check)(world, &self.0))
    }
}

fn nearest(key: &str, known: &Settings) -> String {
    let key: String = key.to_lowercase().chars().take(100).collect();
    // Shared letter pairs find a key whose section or unit was left off; edit distance would not.
    let likeness = |candidate: &&String| strsim::sorensen_dice(&key, candidate);
    known.keys().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).cloned().unwrap_or_default()
}

impl Input for Configure {
    const KIND: &'static str = "core.configure/1";

    fn lane(&self) -> Lane {
        Lane::Alone
    }

    fn check(&self, world: &World, _: &Context) -> Result<(), InputError> {
        Ok(self.validate(world)?)
    }

    fn apply(&self, world: &mut World, context: &Context) {
        for section in world.resource::<Sections>().0.clone() {
            (section.apply)(world, &self.0, context.time);
        }
    }
}
