//! What a model may ask of a runtime, each described once with its schemas. Harlo's tools keep
//! their names and arguments.

mod coach;
mod memory;
mod patterns;
mod profile;
mod verification;

use std::{path::PathBuf, sync::Arc};

pub use cortexel_agent::Gate;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

pub use self::{
    coach::advice,
    memory::{fitting_a_prompt, for_a_prompt},
};
use crate::{Error, Result, Runtime, reflecting::verification::parsed};

/// Who asks.
#[derive(Clone, Debug)]
pub struct Caller {
    /// The folder in which they work.
    pub project: PathBuf,
}

impl Caller {
    /// The scopes that they see unless they ask for all: the global one, and every project that
    /// their folder is in.
    pub fn scopes(&self) -> Vec<Option<String>> {
        self.project.ancestors().map(|it| Some(it.display().to_string())).chain([None]).collect()
    }
}

/// What an operation does to the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing.
    Reads,
    /// Each call adds something.
    Adds,
    /// It sets something that can be set back.
    Sets,
}

type Handler = dyn Fn(&Runtime, &Caller, Value) -> Result<Value> + Send + Sync;

/// One thing that a model may ask.
#[derive(Clone, Serialize)]
pub struct Operation {
    /// Its name.
    pub name: &'static str,
    /// Other names for it.
    pub aliases: &'static [&'static str],
    /// When to use it, for a model to read.
    pub description: &'static str,
    /// What it does to the world.
    #[serde(skip)]
    pub effect: Effect,
    /// How much consent it needs.
    pub gate: Gate,
    /// The JSON Schema of its arguments.
    pub input_schema: Map<String, Value>,
    /// The JSON Schema of its result.
    pub output_schema: Map<String, Value>,
    #[serde(skip)]
    pub(crate) check: fn(&Value) -> Result<(), String>,
    #[serde(skip)]
    handler: Arc<Handler>,
}

fn schema<T: JsonSchema>() -> Map<String, Value> {
    // Some clients do not follow references.
    let generator =
        SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).into_generator();
    let mut schema = generator.into_root_schema_for::<T>().as_object().cloned().unwrap_or_default();
    schema.remove("title");
    schema.entry("properties").or_insert_with(|| Map::new().into());
    schema
}

impl Operation {
    fn new<In, Out>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        handler: fn(&Runtime, &Caller, In) -> Result<Out>,
    ) -> Self
    where
        In: DeserializeOwned + JsonSchema + 'static,
        Out: Serialize + JsonSchema + 'static,
    {
        let invalid = move |error: serde_json::Error| Error::Invalid(format!("{name}: {error}"));
        let handler = Arc::new(move |runtime: &Runtime, caller: &Caller, arguments: Value| {
            let given = parsed(&arguments).map_err(|why| Error::Invalid(format!("{name}: {why}")));
            let result = handler(runtime, caller, given?)?;
            serde_json::to_value(result).map_err(invalid)
        });
        Self {
            name,
            aliases: &[],
            description,
            effect,
            gate: if effect == Effect::Reads { Gate::None } else { Gate::Inform },
            input_schema: schema::<In>(),
            output_schema: schema::<Out>(),
            check: |arguments| parsed::<In>(arguments).map(drop),
            handler,
        }
    }

    /// Checks the arguments, and performs it.
    pub fn call(&self, runtime: &Runtime, caller: &Caller, arguments: Value) -> Result<Value> {
        (self.handler)(runtime, caller, arguments)
    }
}

/// Every operation.
pub fn all() -> Vec<Operation> {
    memory::operations()
        .into_iter()
        .chain(coach::operations())
        .chain(profile::operations())
        .chain([patterns::operation()])
        .chain(verification::operations())
        .collect()
}

/// The operation with this name.
pub fn named(name: &str) -> Result<Operation> {
    let all = all();
    let names = Vec::from_iter(all.iter().map(|it| it.name)).join(", ");
    let found = all.into_iter().find(|it| it.name == name || it.aliases.contains(&name));
    found.ok_or_else(|| Error::Invalid(format!("there is no tool {name:?}; the tools are {names}")))
}
