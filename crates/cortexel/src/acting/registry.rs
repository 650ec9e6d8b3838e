//! The tools of a runtime, by name.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use jsonschema::Validator;
use serde_json::Value;

use super::{OVERRIDE, Requester, Tool, finder, require_the_person};
use crate::{Error, Result, Runtime, operations};

/// Both model protocols allow this much.
const MOST_NAME_BYTES: usize = 64;
const LONGEST_TIMEOUT: Duration = Duration::from_secs(7 * 86_400);
/// More would bury the first.
const MOST_FAULTS_NAMED: usize = 5;

/// A tool with its schema compiled.
pub(super) struct Registered {
    pub tool: Arc<Tool>,
    /// None for our own tools, whose types do the checking.
    validator: Option<Validator>,
}

impl Registered {
    /// Says how the arguments differ from the schema, without quoting them.
    pub fn validate(&self, arguments: &Value) -> Result<(), String> {
        if !arguments.is_object() {
            return Err("the arguments must be a JSON object".into());
        }
        let Some(validator) = self.validator.as_ref().filter(|it| !it.is_valid(arguments)) else {
            return Ok(());
        };
        let faults = validator.iter_errors(arguments).take(MOST_FAULTS_NAMED).map(|fault| {
            let place = fault.instance_path().to_string();
            let place = place.strip_prefix('/').unwrap_or("the arguments");
            fault.masked_with(place).to_string()
        });
        Err(Vec::from_iter(faults).join("; "))
    }
}

pub(super) struct Registry {
    in_order: Vec<Arc<Registered>>,
    by_name: HashMap<String, Arc<Registered>>,
}

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self { in_order: Vec::new(), by_name: HashMap::default() };
        for tool in operations::all().into_iter().map(Tool::from) {
            registry.insert(Registered { tool: tool.into(), validator: None });
        }
        let finder = Registered { tool: finder::find_tools().into(), validator: None };
        registry.by_name.insert(finder::FIND.into(), finder.into());
        registry
    }
}

fn names(tool: &Tool) -> impl Iterator<Item = &String> {
    [&tool.name].into_iter().chain(&tool.aliases)
}

impl Registry {
    pub fn get(&self, name: &str) -> Option<&Arc<Registered>> {
        self.by_name.get(name)
    }

    /// What to tell whoever asked for a tool that is not there.
    pub fn no_such(&self, name: &str) -> String {
        let nearest = nearest_names(name, self.in_order.iter().map(|it| it.tool.name.as_str()));
        let name = &name[..name.floor_char_boundary(2 * MOST_NAME_BYTES)];
        format!("there is no tool {name:?}; the nearest are {}", nearest.join(", "))
    }

    fn insert(&mut self, registered: Registered) {
        let registered = Arc::new(registered);
        self.by_name.extend(names(&registered.tool).map(|it| (it.clone(), registered.clone())));
        self.in_order.push(registered);
    }

    fn refuse_names(&self, tool: &Tool) -> Result<(), String> {
        let is_plain = |it: u8| it.is_ascii_alphanumeric() || it == b'_' || it == b'-';
        names(tool).try_for_each(|name| {
            if !(1..=MOST_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_plain) {
                Err(format!("{name:?} must be 1 to {MOST_NAME_BYTES} letters, digits, _ and -"))
            } else if self.get(name).is_some() || [OVERRIDE, finder::USE].contains(&name.as_str()) {
                Err(format!("the name {name} is taken"))
            } else {
                Ok(())
            }
        })
    }
}

/// The three of `known` that are most like `name`.
pub fn nearest_names<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let name = name[..name.floor_char_boundary(2 * MOST_NAME_BYTES)].to_lowercase();
    let likeness = |it: &str| {
        let it = it.to_lowercase();
        strsim::sorensen_dice(&name, &it) + strsim::normalized_damerau_levenshtein(&name, &it)
    };
    let mut ranked = Vec::from_iter(known.into_iter().map(|it| (likeness(it), it)));
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.into_iter().take(3).map(|it| it.1).collect()
}

fn compile(tool: &mut Tool) -> Result<Validator, String> {
    if tool.description.trim().is_empty() {
        return Err("it needs a description".into());
    }
    if tool.timeout.is_zero() || tool.timeout > LONGEST_TIMEOUT {
        return Err("its timeout must be above 0, and at most a week".into());
    }
    if tool.gate == super::Gate::None && !tool.reversible {
        return Err("what cannot be undone is no read, so its gate cannot be none".into());
    }
    if *tool.input_schema.entry("type").or_insert("object".into()) != "object" {
        return Err("its schema must be that of an object".into());
    }
    // Some model servers insist on it.
    tool.input_schema.entry("properties").or_insert_with(|| serde_json::Map::new().into());
    jsonschema::validator_for(&tool.input_schema.clone().into())
        .map_err(|error| format!("its schema is wrong: {error}"))
}

impl Runtime {
    /// Adds a tool, for turns, MCP clients and [`submit_call`](Self::submit_call). It belongs to
    /// this process, and is not stored.
    pub fn register_tool(&self, mut tool: Tool) -> Result<()> {
        require_the_person("register a tool")?;
        let name = tool.name.clone();
        let refusal = |why| Error::Invalid(format!("cannot register the tool {name:?}: {why}"));
        let validator = Some(compile(&mut tool).map_err(refusal)?);
        let mut registry = self.shared.desk.registry().write();
        registry.refuse_names(&tool).map_err(refusal)?;
        registry.insert(Registered { tool: tool.into(), validator });
        Ok(())
    }

    /// Removes a tool that was registered, with any consent to it. Calls under way go on.
    pub fn unregister_tool(&self, name: &str) -> Result<()> {
        require_the_person("remove a tool")?;
        let mut registry = self.shared.desk.registry().write();
        let found = registry.get(name).cloned();
        let gone = found.ok_or_else(|| Error::Invalid(registry.no_such(name)))?;
        if gone.tool.is_built_in {
            return Err(Error::Invalid(format!("{name} is built in")));
        }
        registry.in_order.retain(|it| !Arc::ptr_eq(it, &gone));
        registry.by_name.retain(|_, it| !Arc::ptr_eq(it, &gone));
        drop(registry);
        self.shared.desk.keyring.lock().revoke_tool(&gone.tool.name);
        Ok(())
    }

    /// Every tool, our own first.
    pub fn tools(&self) -> Vec<Arc<Tool>> {
        self.shared.desk.registry().read().in_order.iter().map(|it| it.tool.clone()).collect()
    }

    /// The tool with this name or alias.
    pub fn tool(&self, name: &str) -> Result<Arc<Tool>> {
        let registry = self.shared.desk.registry().read();
        let found = registry.get(name).map(|it| it.tool.clone());
        found.ok_or_else(|| Error::Invalid(registry.no_such(name)))
    }

    /// The tools to show a model: the listed ones that `requester` may use, and if there are
    /// others, `find_tools` and `use_tool` to reach them.
    pub fn tools_shown_to(&self, requester: &Requester) -> Vec<Arc<Tool>> {
        let allowed = self.tools().into_iter().filter(|tool| requester.may_use(tool));
        let (mut shown, unlisted): (Vec<_>, Vec<_>) = allowed.partition(|tool| tool.listed);
        if !unlisted.is_empty() {
            shown.extend([finder::find_tools(), finder::use_tool(&unlisted)].map(Arc::new));
        }
        shown
    }
}
