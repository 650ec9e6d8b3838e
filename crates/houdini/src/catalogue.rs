//! The tools, as `assets/houdini/tools` defines them.

use std::{sync::LazyLock, time::Duration};

use cortexel::acting::{Gate, Step, Tool, ToolFailure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::ASSETS;

/// One tool. It is performed by its `read`, its `template`, or else the handler with its name.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    /// Its name.
    pub name: String,
    /// Its command on the WebSocket.
    pub wire: Option<String>,
    /// When to use it, for a model to read.
    pub description: String,
    /// How much consent it needs. From `approve` up, it counts as irreversible.
    pub gate: Gate,
    /// The schema of each argument. A name that ends in `*` is required, and a `default` is filled in.
    #[serde(default)]
    pub arguments: Map<String, Value>,
    /// Whether a model is shown it from the start.
    #[serde(default)]
    pub listed: bool,
    /// Whether it changes memories and nothing else.
    #[serde(default)]
    pub memory_only: bool,
    /// Whether it only stops work, so that nothing holds it back.
    #[serde(default)]
    pub only_stops: bool,
    /// Whether undo does not take back what it does, though that is harmless enough to need no approval.
    #[serde(default)]
    pub beyond_undo: bool,
    /// Words by which `find_tools` finds it, besides its name and description.
    #[serde(default)]
    pub keywords: String,
    /// The seconds that it may take, if not 30.
    pub timeout: Option<u64>,
    /// For the palette: build, fix, explain, optimize or render.
    pub verb: String,
    /// For the palette: any of SOP, LOP, COP, TOP, Karma and USD.
    #[serde(default)]
    pub contexts: Vec<String>,
    /// A [template](crate::template) of one primitive, whose result is the tool's.
    pub read: Option<Value>,
    /// A [template](crate::template) of a mutation.
    pub template: Option<Vec<Value>>,
    /// The name of its file.
    #[serde(skip)]
    pub group: String,
}

const USUAL_SECONDS: u64 = 30;
/// The arguments that name the nodes on which a tool acts.
pub(crate) const TARGETS: [&str; 16] = [
    "node",
    "node_paths",
    "parent",
    "source",
    "target",
    "input_node",
    "stage",
    "after",
    "rop",
    "rop_path",
    "topnet_path",
    "subnet_path",
    "hda_path",
    "cop_path",
    "material_node",
    "rop_node",
];

static ALL: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    let mut all = Vec::new();
    for file in ASSETS.get_dir("tools").into_iter().flat_map(|folder| folder.files()) {
        let group = file.path().file_stem().unwrap_or_default().to_string_lossy();
        let read: Vec<Definition> = serde_json::from_slice(file.contents())
            .unwrap_or_else(|error| panic!("the built-in tools of {group} do not parse: {error}"));
        all.extend(read.into_iter().map(|it| Definition { group: group.to_string(), ..it }));
    }
    all
});

/// Every tool.
pub fn all() -> &'static [Definition] {
    &ALL
}

/// The tool with this name.
pub(crate) fn named(name: &str) -> Option<&'static Definition> {
    all().iter().find(|it| it.name == name)
}

/// The call for which a WebSocket command stands. A tool's own name serves as a command too.
pub fn from_the_wire(command: &str, mut arguments: Value) -> Step {
    let Some(tool) = all().iter().find(|it| it.wire.as_deref() == Some(command)) else {
        return Step { tool: command.to_owned(), arguments };
    };
    // Two arguments have other names there.
    for (ours, theirs) in [("code*", "content"), ("root_path*", "node")] {
        if let Some(fields) =
            arguments.as_object_mut().filter(|_| tool.arguments.contains_key(ours))
            && let Some(value) = fields.remove(theirs)
        {
            fields.insert(ours.trim_end_matches('*').to_owned(), value);
        }
    }
    Step { tool: tool.name.clone(), arguments }
}

impl Definition {
    /// The JSON Schema of its arguments.
    pub fn schema(&self) -> Value {
        let named = self
            .arguments
            .iter()
            .map(|(name, it)| (name.trim_end_matches('*').to_owned(), it.clone()));
        let required = Vec::from_iter(self.arguments.keys().filter_map(|it| it.strip_suffix('*')));
        let mut schema = json!({"type": "object", "properties": Map::from_iter(named), "additionalProperties": false});
        if !required.is_empty() {
            schema["required"] = json!(required);
        }
        schema
    }

    /// `given`, with the default of each argument that is left out.
    pub fn with_defaults(&self, given: &Value) -> Value {
        let mut arguments = given.clone();
        for (name, schema) in self.arguments.iter().filter(|it| given[it.0].is_null()) {
            if let Some(default) = schema.get("default") {
                arguments[name] = default.clone();
            }
        }
        arguments
    }

    /// This tool, performed by `handler`.
    pub fn tool(
        &self,
        handler: impl Fn(&cortexel::acting::ToolContext, &Value) -> Result<Value, ToolFailure>
        + Send
        + Sync
        + 'static,
    ) -> Tool {
        let mut tool =
            Tool::new(&self.name, &self.description, self.gate, handler).with_schema(self.schema());
        let takes = |name: &&str| self.arguments.keys().any(|it| it.trim_end_matches('*') == *name);
        tool.targets = TARGETS.into_iter().filter(takes).map(str::to_owned).collect();
        tool.keywords.clone_from(&self.keywords);
        tool.timeout = Duration::from_secs(self.timeout.unwrap_or(USUAL_SECONDS));
        (tool.listed, tool.memory_only, tool.only_stops) =
            (self.listed, self.memory_only, self.only_stops);
        tool
    }
}
