//! A tool's definition, from which alone the risk of a call follows.

use std::{sync::Arc, time::Duration};

use cortexel_agent::{Gate, Risk};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{ToolContext, ToolFailure};
use crate::operations::{Caller, Effect, Operation};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// Our own tools cannot hang, but may wait for a model to load or for another process.
const BUILT_IN_TIMEOUT: Duration = Duration::from_secs(3600);

type Handler = dyn Fn(&ToolContext, &Value) -> Result<Value, ToolFailure> + Send + Sync;
type Verifier = dyn Fn(&Value) -> Result<(), String> + Send + Sync;
type Planner = dyn Fn(&Value) -> Result<Vec<Step>, String> + Send + Sync;

/// One call within a batch.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub arguments: Value,
}

/// Something that a model may ask for. Give it to
/// [`register_tool`](crate::Runtime::register_tool).
#[derive(Clone, Serialize)]
pub struct Tool {
    /// Up to 64 letters, digits, `_` and `-`.
    pub name: String,
    /// Other names for it.
    pub aliases: Vec<String>,
    /// When to use it, for a model to read.
    pub description: String,
    /// How much consent it needs. [`Gate::None`] says that it only reads.
    pub gate: Gate,
    /// Whether what it does can be undone. If not, it needs at least [`Gate::Approve`].
    pub reversible: bool,
    /// The JSON Schema of its arguments, which are an object.
    pub input_schema: Map<String, Value>,
    /// The JSON Schema of its result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Map<String, Value>>,
    /// Whether a model is shown it from the start, or finds it with `find_tools`.
    #[serde(skip)]
    pub listed: bool,
    /// Words by which `find_tools` finds it, besides its name and description.
    #[serde(skip)]
    pub keywords: String,
    /// Whether a second call with the same arguments changes nothing more.
    #[serde(skip)]
    pub idempotent: bool,
    /// Whether it changes memories and nothing else, which RED does not stop.
    #[serde(skip)]
    pub memory_only: bool,
    /// Whether it only stops work, which neither RED nor its agent's running call holds back.
    #[serde(skip)]
    pub only_stops: bool,
    /// How long it may wait for its agent, and then how long it may run.
    #[serde(skip)]
    pub timeout: Duration,
    /// The arguments that name the paths on which it acts, for a caller's or a token's scope.
    #[serde(skip)]
    pub targets: Vec<String>,
    #[serde(skip)]
    pub(super) is_built_in: bool,
    #[serde(skip)]
    pub(super) verifier: Option<Arc<Verifier>>,
    #[serde(skip)]
    pub(super) planner: Option<Arc<Planner>>,
    #[serde(skip)]
    pub(super) handler: Arc<Handler>,
}

impl Tool {
    /// A tool that takes any object. Below [`Gate::Approve`] it counts as reversible. `handler`
    /// runs on a thread of the runtime's; if it panics, the call fails.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        gate: Gate,
        handler: impl Fn(&ToolContext, &Value) -> Result<Value, ToolFailure> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            aliases: Vec::new(),
            description: description.into(),
            gate,
            reversible: gate < Gate::Approve,
            input_schema: object(json!({"type": "object", "properties": {}})),
            output_schema: None,
            listed: true,
            keywords: String::new(),
            idempotent: gate == Gate::None,
            memory_only: false,
            only_stops: false,
            timeout: DEFAULT_TIMEOUT,
            targets: Vec::new(),
            is_built_in: false,
            verifier: None,
            planner: None,
            handler: Arc::new(handler),
        }
    }

    /// Gives it the JSON Schema of its arguments.
    #[must_use]
    pub fn with_schema(self, schema: Value) -> Self {
        Self { input_schema: object(schema), ..self }
    }

    /// Adds a check of its own, which runs before anyone is asked to approve. It sees only
    /// arguments that fit the schema, and must be quick.
    #[must_use]
    pub fn with_verifier(
        self,
        verify: impl Fn(&Value) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        Self { verifier: Some(Arc::new(verify)), ..self }
    }

    /// Makes it a batch, as risky as the riskiest of the steps that `plan` finds in its arguments.
    /// Its handler runs them with [`ToolContext::run_step`].
    #[must_use]
    pub fn with_steps(
        self,
        plan: impl Fn(&Value) -> Result<Vec<Step>, String> + Send + Sync + 'static,
    ) -> Self {
        Self { planner: Some(Arc::new(plan)), ..self }
    }

    /// What a call to it puts at stake, apart from any steps.
    pub fn risk(&self) -> Risk {
        Risk {
            gate: self.gate,
            irreversible_steps: (self.gate > Gate::None && !self.reversible).into(),
            never_held: self.memory_only || self.only_stops,
            is_batch: self.planner.is_some(),
        }
    }
}

fn object(value: Value) -> Map<String, Value> {
    if let Value::Object(fields) = value { fields } else { Map::new() }
}

impl From<Operation> for Tool {
    fn from(operation: Operation) -> Self {
        let (check, performed) = (operation.check, operation.clone());
        let perform = move |context: &ToolContext, arguments: &Value| {
            let caller = Caller { project: context.requester().project.clone() };
            Ok(performed.call(&context.runtime()?, &caller, arguments.clone())?)
        };
        Self {
            aliases: operation.aliases.iter().map(|&it| it.to_owned()).collect(),
            input_schema: operation.input_schema,
            output_schema: Some(operation.output_schema),
            idempotent: operation.effect != Effect::Adds,
            memory_only: true,
            timeout: BUILT_IN_TIMEOUT,
            is_built_in: true,
            ..Self::new(operation.name, operation.description, operation.gate, perform)
        }
        .with_verifier(check)
    }
}
