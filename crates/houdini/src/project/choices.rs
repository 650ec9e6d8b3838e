//! Which models a project's store asks, and whether it tracks state: as the studio fixed, or else
//! as the person chose for that store, or else as they chose for their default one.

use std::path::Path;

use cortexel::{
    Error, Result, Runtime, Settings,
    cognition::Routing,
    delegates::{Delegate, Standing},
    llm::Key,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{note, noted, own_store};
use crate::policy::Policy;

/// What we last put in the store. Whatever differs from it is the person's own choice.
const NOTE: &str = "choices.json";
const TRACKING: &str = "cognition.enabled";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Choices {
    models: Vec<Delegate>,
    tracks_state: bool,
}

impl Default for Choices {
    fn default() -> Self {
        Self { models: vec![Delegate::default()], tracks_state: true }
    }
}

impl Choices {
    /// Models that came with a stage, and that the person has not confirmed, are not their choice.
    fn of(runtime: &Runtime) -> Result<Self> {
        let confirmed = standings(runtime)?.into_iter().filter(|it| it.confirmed);
        let models = confirmed.map(|it| it.delegate).collect();
        Ok(Self { models, tracks_state: tracks_state(runtime)? })
    }

    fn of_store(path: &Path) -> Result<Self> {
        if !Runtime::is_store(path) {
            return Ok(Self::default());
        }
        let read = Runtime::builder().open_read_only(path).and_then(|it| Self::of(&it));
        read.map_err(|error| {
            let path = path.display();
            Error::Invalid(format!("your model settings in {path} cannot be read: {error}"))
        })
    }
}

/// Gives a store that has just been opened the studio's choices, and then the person's.
pub fn prepare(runtime: &Runtime, store: &Path, policy: &Policy) -> Result<()> {
    let own = own_store()?;
    if own == store {
        return enforce(runtime, policy);
    }
    let (present, before) = (Choices::of(runtime)?, noted::<Choices>(store, NOTE));
    let mut given = before.clone();
    let takes_models = policy.models().is_none() && are_same(&present.models, &before.models);
    let takes_tracking =
        policy.state_tracking.is_none() && present.tracks_state == before.tracks_state;
    if takes_models || takes_tracking {
        let theirs = Choices::of_store(&own)?;
        if takes_models && !theirs.models.is_empty() {
            set_models(runtime, &theirs.models)?;
            given.models = theirs.models;
        }
        if takes_tracking {
            set_tracking(runtime, theirs.tracks_state)?;
            given.tracks_state = theirs.tracks_state;
        }
    }
    enforce(runtime, policy)?;
    given.models = policy.models().unwrap_or(given.models);
    given.tracks_state = policy.state_tracking.unwrap_or(given.tracks_state);
    if given == before { Ok(()) } else { note(store, NOTE, &given) }
}

/// Gives a project's `store` the person's choice of `model.*` or state tracking. With `everywhere`
/// their default store gets it too, and with that every project that has no choice of its own.
pub fn choose(
    runtime: &Runtime,
    store: &Path,
    settings: &Settings,
    everywhere: bool,
) -> Result<()> {
    let has_a_model = settings.keys().any(|it| it.starts_with("model."));
    let configure = |runtime: &Runtime| {
        let has_delegates =
            standings(runtime)?.iter().any(|it| it.delegate.name != Delegate::OF_THE_SETTINGS);
        if has_a_model && has_delegates {
            let why = "delegates would answer instead; change them with `cortexel delegates`";
            return Err(Error::Invalid(why.into()));
        }
        runtime.configure(settings.clone()).map(drop)
    };
    configure(runtime)?;
    let own = own_store()?;
    if !everywhere || own == store {
        return Ok(());
    }
    Runtime::open(&own).and_then(|it| configure(&it).and(it.close())).map_err(|error| {
        Error::Invalid(format!("that holds for this project only: {}: {error}", own.display()))
    })?;
    // It is not this project's own choice, so the next one for every project reaches it too.
    let (present, mut given) = (Choices::of(runtime)?, noted::<Choices>(store, NOTE));
    if has_a_model {
        given.models = present.models;
    }
    if settings.contains_key(TRACKING) {
        given.tracks_state = present.tracks_state;
    }
    note(store, NOTE, &given)
}

/// Puts back whatever the policy fixes. It writes only if something differs.
pub fn enforce(runtime: &Runtime, policy: &Policy) -> Result<()> {
    if let Some(models) = policy.models() {
        runtime.allow_only_models(models.iter().map(|it| it.model.clone()).collect())?;
        set_models(runtime, &models)?;
    }
    policy.state_tracking.map_or(Ok(()), |wanted| set_tracking(runtime, wanted))
}

/// The delegate that would answer now, if it lacks its key, and its destination in words. Those end
/// with the name of the key's variable.
pub fn missing_key(runtime: &Runtime) -> Result<Option<(String, String)>> {
    let routing = runtime.present_routing()?;
    let picked = runtime.delegates(&routing)?.into_iter().find(|it| it.picked && it.confirmed);
    let answers = |key| runtime.choose_model(&routing, None, key).is_ok();
    let keyless = picked.filter(|_| !answers(None) && answers(Some(Key::new("any"))));
    Ok(keyless.map(|it| (it.delegate.name, it.destination)))
}

fn standings(runtime: &Runtime) -> Result<Vec<Standing>> {
    runtime.delegates(&Routing::default())
}

fn tracks_state(runtime: &Runtime) -> Result<bool> {
    Ok(runtime.settings()?.get(TRACKING) != Some(&Value::Bool(false)))
}

fn are_same(some: &[Delegate], others: &[Delegate]) -> bool {
    some.len() == others.len() && some.iter().all(|it| others.contains(it))
}

fn set_tracking(runtime: &Runtime, wanted: bool) -> Result<()> {
    if tracks_state(runtime)? != wanted {
        runtime.configure([(TRACKING, wanted)])?;
    }
    Ok(())
}

fn set_models(runtime: &Runtime, wanted: &[Delegate]) -> Result<()> {
    let present = standings(runtime)?;
    let is_present = |it: &Delegate| present.iter().any(|had| had.confirmed && had.delegate == *it);
    // Added first, so that at no moment does a turn fall back on the settings' model.
    for delegate in wanted.iter().filter(|it| !is_present(it)) {
        if delegate.name == Delegate::OF_THE_SETTINGS {
            let mut settings = Settings::new();
            flatten("model", json!(delegate.model), &mut settings);
            runtime.configure(settings)?;
        } else {
            runtime.add_delegate(delegate.clone())?;
        }
    }
    let is_unwanted = |name: &&String| {
        *name != Delegate::OF_THE_SETTINGS && wanted.iter().all(|it| it.name != **name)
    };
    let names = present.iter().map(|it| &it.delegate.name);
    names.filter(is_unwanted).try_for_each(|name| runtime.remove_delegate(name))
}

fn flatten(key: &str, value: Value, into: &mut Settings) {
    match value {
        Value::Object(fields) => {
            fields.into_iter().for_each(|(name, it)| flatten(&format!("{key}.{name}"), it, into));
        }
        value => _ = into.insert(key.to_owned(), value),
    }
}
