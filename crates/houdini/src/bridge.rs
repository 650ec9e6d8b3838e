//! Joins a runtime to one Houdini session.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    path::PathBuf,
    sync::Arc,
};

use cortexel::{Runtime, acting::ToolContext};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Host, Outcome, Pump,
    catalogue::{self, Definition},
    failure::{invalid, shortened},
    template::expand,
    tools,
};

/// How a session is set up.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The project's folder, `$JOB`.
    pub project: PathBuf,
    /// Houdini's own folder, `$HFS`, whose help is searched.
    pub houdini: Option<PathBuf>,
    /// If given, only the tools with these names or groups exist.
    pub only_tools: Option<Vec<String>>,
    /// The tools with these names or groups do not exist.
    pub denied_tools: Vec<String>,
}

/// What the tools of one Houdini session share.
pub struct Bridge {
    /// The way to the main thread.
    pub pump: Pump,
    /// How the session is set up.
    pub options: Options,
    parts: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Bridge {
    /// Registers Houdini's tools with `runtime`.
    pub fn attach(runtime: &Runtime, options: Options) -> cortexel::Result<Arc<Self>> {
        let names = || catalogue::all().iter().flat_map(|it| [it.name.as_str(), it.group.as_str()]);
        let mut named = options.only_tools.iter().flatten().chain(&options.denied_tools);
        // A slip in a list of denials must not leave the tool there.
        if let Some(name) = named.find(|&name| names().all(|it| it != name)) {
            let slip = crate::failure::missing("tool or group", name, "", names());
            return Err(cortexel::Error::Invalid(slip.message));
        }
        let bridge = Arc::new(Self { pump: Pump::default(), options, parts: Mutex::default() });
        for definition in catalogue::all().iter().filter(|it| bridge.permits(it)) {
            let (shared, name) = (Arc::clone(&bridge), Arc::<str>::from(definition.name.as_str()));
            let tool = definition.tool(move |call: &ToolContext, arguments| {
                let host = Host {
                    bridge: Arc::clone(&shared),
                    call: call.clone(),
                    tool: Arc::clone(&name),
                };
                perform(definition, &host, &definition.with_defaults(arguments)).map_err(shortened)
            });
            runtime.register_tool(tools::completed(tool))?;
        }
        Ok(bridge)
    }

    fn permits(&self, tool: &Definition) -> bool {
        let has = |names: &Vec<String>| names.contains(&tool.name) || names.contains(&tool.group);
        // It is only the second half of the tools that start a render job.
        let is_wanted =
            tool.name == tools::RENDER_JOB || self.options.only_tools.as_ref().is_none_or(has);
        is_wanted && !has(&self.options.denied_tools)
    }

    /// The session's one `T`, such as its render jobs. The first call makes it.
    pub fn part<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut parts = self.parts.lock();
        let part = parts.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        Arc::clone(part).downcast().unwrap_or_default()
    }
}

fn perform(definition: &Definition, host: &Host, arguments: &Value) -> Outcome {
    crate::arguments::refuse_bad(arguments)?;
    if let Some(handler) = tools::handler(&definition.name) {
        handler(host, arguments)
    } else if let Some(ops) = &definition.template {
        host.mutate(expand(ops, arguments))
    } else {
        let read = expand(definition.read.as_slice(), arguments).ops.pop();
        host.ask(read.ok_or_else(|| invalid(format!("{} has nothing to run", definition.name)))?)
    }
}
