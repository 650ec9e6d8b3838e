//! Models that answer turns, and the choice among them; see `docs/delegates.md`.

mod confirmed;
mod destination;

use bevy_ecs::world::World;
pub use cortexel_agent::{Delegate, LatencyClass, ModelProtocol, ModelSettings, Prices};
use cortexel_agent::{Need, SetDelegate, registry, select};
use cortexel_cognition::{Routing, State};
use cortexel_core::{AddAgent, AgentInfo, Envelope};
use cortexel_llm::{Endpoint, Key};
use serde::Serialize;

pub(crate) use self::confirmed::{Confirmed, redirects};
use self::destination::Destination;
use crate::{Error, Result, Runtime, acting::require_the_person};

/// The model that is to answer.
#[derive(Clone, Debug)]
pub struct Chosen {
    /// The delegate's name as an agent.
    pub agent: String,
    /// Where to ask, with the key.
    pub endpoint: Endpoint,
    /// The most tokens in one reply.
    pub max_tokens: u32,
    /// The model's context window.
    pub context_tokens: u32,
    /// What a million tokens cost, if the user said.
    pub prices: Option<Prices>,
}

/// A delegate, and how it stands for one routing.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Standing {
    /// The delegate.
    #[serde(flatten)]
    pub delegate: Delegate,
    /// Its address and key variable, in words.
    pub destination: String,
    /// Whether it may be contacted.
    pub confirmed: bool,
    /// Whether it would answer.
    pub picked: bool,
    /// Why, or why not.
    pub why: String,
}

impl Runtime {
    /// The model for an exchange: the `delegate` of that name, or else the registry's pick for
    /// `routing`. Without `key`, it reads the delegate's variable.
    pub fn choose_model(
        &self,
        routing: &Routing,
        delegate: Option<&str>,
        key: Option<Key>,
    ) -> Result<Chosen> {
        let Delegate { name, model, .. } = self
            .read(|world| match delegate {
                Some(name) => named(world, name),
                None => {
                    let all = candidates(world);
                    Ok(select(all.iter().collect(), routing).0.cloned().unwrap_or_default())
                }
            })?
            .and_then(checked)?;
        if self.shared.desk.only_models.read().as_ref().is_some_and(|it| !it.contains(&model)) {
            return Err(Error::Invalid(format!(
                "the delegate {name} is not one that this program allows"
            )));
        }
        let to = Destination::of(&model);
        if !self.is_confirmed(&to)? {
            return Err(Error::Invalid(format!(
                "the delegate {name} would send your prompts and memories to {to}, which you have \
                 not named here; to allow that, run `cortexel delegate confirm \"{name}\"`"
            )));
        }
        let key = if key.is_some() { key } else { to.key()? };
        self.shared.desk.secrets.write().add(key.as_ref());
        Ok(Chosen {
            agent: name,
            endpoint: Endpoint { key, ..Endpoint::new(to.protocol, to.address, model.name) },
            max_tokens: model.max_tokens,
            context_tokens: model.context_tokens,
            prices: model.price.given(),
        })
    }

    /// Lets this runtime ask only these models, whatever its store comes to say.
    pub fn allow_only_models(&self, models: Vec<ModelSettings>) -> Result<()> {
        require_the_person("choose the models")?;
        *self.shared.desk.only_models.write() = Some(models);
        Ok(())
    }

    /// Notes the key of every confirmed destination, so that none is stored or sent to another.
    pub(crate) fn learn_keys(&self) {
        let models = self.read(|world| {
            let registered = registry(world).into_iter().map(|it| it.1.model.clone());
            Vec::from_iter(registered.chain([world.resource::<ModelSettings>().clone()]))
        });
        let destinations = models.iter().flatten().map(Destination::of);
        for to in destinations.filter(|to| self.is_confirmed(to).unwrap_or(false)) {
            self.shared.desk.secrets.write().add(to.key().ok().flatten().as_ref());
        }
    }

    /// Registers a delegate, in place of any of that name, and confirms its destination.
    pub fn add_delegate(&self, delegate: Delegate) -> Result<()> {
        require_the_person("add a delegate")?;
        delegate.validate()?;
        if delegate.name == Delegate::OF_THE_SETTINGS {
            let advice =
                "`default` stands for the model.* settings; give the delegate another name";
            return Err(Error::Invalid(advice.into()));
        }
        let (agent, to) = (Self::agent_id(&delegate.name), Destination::of(&delegate.model));
        self.write(|writer| {
            let mut inputs = Vec::new();
            if agent.entity(writer.world()).is_none() {
                let add = AddAgent { id: agent, parent: None, spawned_by: None };
                let info = AgentInfo { name: delegate.name.clone() };
                inputs.push(Envelope::new(writer.now, add).with(info));
            }
            inputs.push(Envelope::new(writer.now, SetDelegate { agent, delegate: Some(delegate) }));
            writer.apply(inputs)
        })?;
        self.confirm(&to)
    }

    /// Takes a delegate out of the registry. The record of its work stays.
    pub fn remove_delegate(&self, name: &str) -> Result<()> {
        require_the_person("remove a delegate")?;
        self.write(|writer| {
            let found = registry(writer.world()).into_iter().find(|it| it.1.name == name);
            let agent = found.ok_or_else(|| unknown(name))?.0;
            writer.apply_now(SetDelegate { agent, delegate: None })
        })
    }

    /// Allows requests to the destination of a delegate that came from elsewhere, and gives that
    /// destination in words.
    pub fn confirm_delegate(&self, name: &str) -> Result<String> {
        let to = Destination::of(&checked(self.read(|world| named(world, name))??)?.model);
        self.confirm(&to).map(|()| to.to_string())
    }

    /// What the person's latest state asks of a delegate.
    pub fn present_routing(&self) -> Result<Routing> {
        let state = self.read(|world| {
            let streams = cortexel_cognition::streams(world).into_iter();
            streams.filter_map(|it| State::of_stream(world, it)).max_by_key(|it| it.time)
        })?;
        Ok(state.map_or_else(Routing::default, |state| {
            let State { expert, requires_coding, latency, budget, .. } = state;
            Routing { expert, requires_coding, latency, budget }
        }))
    }

    /// The delegates in order of priority, each with how it stands for `routing`.
    pub fn delegates(&self, routing: &Routing) -> Result<Vec<Standing>> {
        let all = self.read(candidates)?;
        let (winner, needs) = select(all.iter().collect(), routing);
        let standing = |delegate: &Delegate| {
            let (to, picked) = (Destination::of(&delegate.model), Some(delegate) == winner);
            Ok(Standing {
                delegate: delegate.clone(),
                destination: to.to_string(),
                confirmed: self.is_confirmed(&to)?,
                picked,
                why: why(&delegate.name, picked, &needs),
            })
        };
        all.iter().map(standing).collect()
    }
}

fn why(name: &str, is_picked: bool, needs: &[Need]) -> String {
    if let Some(need) = needs.iter().find(|need| need.ruled_out.iter().any(|it| it == name)) {
        return format!("it does not {}", need.what);
    }
    if !is_picked {
        return "one of higher priority also fits".to_owned();
    }
    let listed = |is_skipped, start: &str| {
        let those = needs.iter().filter(|it| it.is_skipped == is_skipped);
        let those = Vec::from_iter(those.map(|it| it.what.as_str()));
        (!those.is_empty()).then(|| format!("{start} {}", those.join(", ")))
    };
    let parts = [listed(false, "it is the first that can"), listed(true, "none left can")];
    Vec::from_iter(parts.into_iter().flatten()).join("; ")
}

/// A recording can restore a delegate past the rules.
fn checked(delegate: Delegate) -> Result<Delegate> {
    delegate.validate()?;
    Ok(delegate)
}

fn of_the_settings(world: &World) -> Delegate {
    Delegate::new(Delegate::OF_THE_SETTINGS, world.resource::<ModelSettings>().clone())
}

fn candidates(world: &World) -> Vec<Delegate> {
    let registered = Vec::from_iter(registry(world).into_iter().map(|it| it.1.clone()));
    if registered.is_empty() { vec![of_the_settings(world)] } else { registered }
}

fn named(world: &World, name: &str) -> Result<Delegate> {
    let mut all = candidates(world).into_iter().chain([of_the_settings(world)]);
    all.find(|it| it.name == name).ok_or_else(|| unknown(name))
}

fn unknown(name: &str) -> Error {
    Error::Invalid(format!("no delegate {name:?} is registered; see `cortexel delegate list`"))
}
