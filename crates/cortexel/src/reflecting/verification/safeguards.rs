//! The person's explicit safety and consent decisions.

use bevy_ecs::prelude::{With, World};
use cortexel_agent::Dispatched;
use cortexel_core::{Envelope, Id, ToolCall};
use cortexel_reflect::verification::{
    AddSafeguard, LiftSafeguard, Safeguard, SafeguardEffect, SafeguardKind, SafeguardText,
    SafeguardView, safeguards,
};
use serde::Deserialize;

use super::required;
use crate::{
    Error, Result, Runtime,
    acting::{Tool, require_the_person},
    operations::{self, Effect},
};

/// A decision of the person's. No operation takes one, so no model can make one.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewSafeguard {
    /// What it concerns.
    pub kind: SafeguardKind,
    /// What it does.
    pub effect: SafeguardEffect,
    /// The tool that it is about. To forbid, it is needed.
    pub tool: Option<String>,
    /// The person's words.
    pub reason: String,
}

/// Why the person has forbidden `tool`, if they have.
pub(crate) fn objection(world: &World, tool: &Tool) -> Option<String> {
    // Most worlds have none, and every call asks twice.
    world.archetypes().component_index().get(&world.component_id::<Safeguard>()?)?;
    let names_it = |name: &String| *name == tool.name || tool.aliases.contains(name);
    let forbids = |it: &Safeguard| {
        it.effect == SafeguardEffect::Forbid && it.tool.as_ref().is_some_and(names_it)
    };
    let mut all = world.try_query::<(&Safeguard, &Id)>()?;
    // Their words stay out of it, since a call's error is stored and outlives the safeguard.
    let (_, id) = all.iter(world).filter(|it| forbids(it.0)).map(|it| (it.0.made, it.1)).min()?;
    Some(format!("the person has forbidden {} (safeguard {id})", tool.name))
}

impl Runtime {
    /// Makes a decision hold at once, in every program on the store. A tool cannot do this.
    pub fn add_safeguard(&self, new: NewSafeguard) -> Result<Id> {
        require_the_person("add a safeguard")?;
        let NewSafeguard { kind, effect, tool, reason } = new;
        let words = SafeguardText { reason: required("reason", &reason)? };
        let tool = tool.map(|it| required("tool", it.trim())).transpose()?;
        let is_a_read = |it: &str| operations::named(it).is_ok_and(|it| it.effect == Effect::Reads);
        if effect == SafeguardEffect::Forbid && tool.as_deref().is_some_and(is_a_read) {
            return Err(Error::Invalid("tool: the built-in reads cannot be forbidden".into()));
        }
        if let Some(doubt) = tool.as_deref().and_then(|it| self.doubt_about_tool(it)) {
            tracing::warn!("{doubt}");
        }
        self.write(|writer| {
            let first = Id::named("safeguard", writer.now.unix().to_le_bytes());
            let id = (0..).map(|it| first.child(it)).find(|it| it.entity(writer.world()).is_none());
            let (id, safeguard) =
                (id.unwrap_or(first), Safeguard { made: writer.now, kind, effect, tool });
            writer.apply(vec![
                Envelope::new(writer.now, AddSafeguard { id, safeguard }).with(words),
            ])?;
            Ok(id)
        })
    }

    /// A warning for a safeguard on a tool that may be misspelt. It is no error, since the tool may
    /// be another program's.
    pub fn doubt_about_tool(&self, name: &str) -> Option<String> {
        let name = name.trim();
        let is_this = |it: &ToolCall| it.name == name;
        let has_run = |world: &World| {
            let calls = world.try_query_filtered::<&ToolCall, With<Dispatched>>();
            calls.is_some_and(|mut it| it.iter(world).any(is_this))
        };
        (self.tool(name).is_err() && !self.read(has_run).unwrap_or(false)).then(|| {
            format!(
                "no tool known here is named {name:?}, so check the spelling: the safeguard holds \
                 only for a tool with exactly that name"
            )
        })
    }

    /// Ends a decision. A tool cannot do this.
    pub fn lift_safeguard(&self, id: Id) -> Result<()> {
        require_the_person("lift a safeguard")?;
        self.write(|writer| writer.apply_now(LiftSafeguard { id }))
    }

    /// Every decision that holds, oldest first.
    pub fn safeguards(&self) -> Result<Vec<SafeguardView>> {
        self.read(safeguards)
    }
}
