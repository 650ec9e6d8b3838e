//! What a studio fixes for its artists; see `docs/houdini.md`.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use cortexel::{
    Error, Result,
    acting::nearest_names,
    delegates::{Delegate, ModelSettings},
    read_text,
};
use serde::Deserialize;

/// The policy's name in the folder that holds the plugin.
pub const FILE: &str = "policy.json";
/// Names the folder of a studio's plugin, so that its policy binds an artist's own copy too.
pub const SITE_VARIABLE: &str = "CORTEXEL_HOUDINI_SITE";
pub(crate) const FILE_VARIABLE: &str = "CORTEXEL_HOUDINI_POLICY";
const MOST_BYTES: u64 = 1 << 20;

/// A site's rules. What is left out is the artist's to choose.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The file that it was read from.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    model: Option<ModelSettings>,
    delegates: Option<Vec<Delegate>>,
    /// If given, only the tools with these names or groups exist.
    pub only_tools: Option<Vec<String>>,
    /// The tools with these names or groups do not exist.
    pub denied_tools: Vec<String>,
    /// Whether the artist's state is estimated.
    pub state_tracking: Option<bool>,
    /// Whether MCP clients may be served.
    pub mcp: Option<bool>,
    /// Whether WebSocket clients may be served.
    pub websocket: Option<bool>,
    /// The folder that holds each user's stores.
    pub stores: Option<PathBuf>,
}

impl Policy {
    /// The policy that applies: the studio package's, or the one beside the `plugin` folder, or the
    /// one that the environment names. One that is there and cannot be used is an error.
    pub fn find(plugin: Option<&Path>) -> Result<Self> {
        Self::first_of(plugin.and_then(Path::parent).map(Path::to_owned), None)
    }

    /// The same for plugins in any of `homes`, whose package files may set `FILE_VARIABLE`.
    pub(crate) fn first_of(
        homes: impl IntoIterator<Item = PathBuf>,
        named: Option<PathBuf>,
    ) -> Result<Self> {
        let site = variable(SITE_VARIABLE);
        if let Some(site) = site.as_ref().filter(|it| !it.is_dir()) {
            return Err(Error::Invalid(format!(
                "{SITE_VARIABLE} names {}, which is not a folder, so nothing runs until the \
                 studio's policy can be looked for there",
                site.display()
            )));
        }
        // A dangling link or a folder that cannot be read is not the absence of a policy.
        let is_there = |path: &PathBuf| {
            !fs::symlink_metadata(path).is_err_and(|it| it.kind() == std::io::ErrorKind::NotFound)
        };
        let found = site.into_iter().chain(homes).map(|it| it.join(FILE)).find(is_there);
        found.or(named).or_else(|| variable(FILE_VARIABLE)).map_or(Ok(Self::default()), Self::read)
    }

    /// The policy in a file.
    pub fn read(path: PathBuf) -> Result<Self> {
        let text = match fs::metadata(&path) {
            Ok(it) if !it.is_file() => Err("it is not a file".to_owned()),
            _ => (fs::File::open(&path).and_then(|it| read_text(it, MOST_BYTES)))
                .map_err(|it| it.to_string()),
        };
        match text.and_then(|text| Self::parse(&text)) {
            Ok(policy) => Ok(Self { path: Some(path), ..policy }),
            Err(why) => Err(Error::Invalid(format!(
                "the studio policy {} cannot be used, so nothing runs until it is mended: {why}",
                path.display()
            ))),
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        // A list would be read as the fields in order.
        if !text.trim_start().starts_with('{') {
            return Err("it must be a JSON object".into());
        }
        let policy: Self = serde_json::from_str(text).map_err(|it| explained(&it))?;
        if policy.model.is_some() && policy.delegates.is_some() {
            return Err("give \"model\" or \"delegates\", not both".into());
        }
        let delegates = policy.delegates.as_deref().unwrap_or_default();
        let is_taken = |at: usize, name: &str| {
            name == Delegate::OF_THE_SETTINGS || delegates[..at].iter().any(|it| it.name == name)
        };
        if policy.delegates.as_ref().is_some_and(Vec::is_empty)
            || delegates.iter().enumerate().any(|(at, it)| is_taken(at, &it.name))
        {
            return Err("\"delegates\" needs at least one, each with a name of its own".into());
        }
        for delegate in policy.models().iter().flatten() {
            delegate.validate().map_err(|it| it.to_string())?;
        }
        if policy.stores.as_ref().is_some_and(|it| !it.is_absolute()) {
            return Err("\"stores\" must be an absolute path".into());
        }
        Ok(policy)
    }

    /// The only models that may be asked, if it fixes them.
    pub fn models(&self) -> Option<Vec<Delegate>> {
        let only = |model| vec![Delegate::new(Delegate::OF_THE_SETTINGS, model)];
        self.delegates.clone().or_else(|| self.model.clone().map(only))
    }
}

/// The path in an environment variable, unless it is unset or empty.
pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from)
}

/// Serde quotes an unknown key, and then every known one, in backticks.
fn explained(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next().filter(|_| message.starts_with("unknown field")) {
        Some(key) => {
            let nearest = nearest_names(key, quoted).join(", ");
            format!("there is no key {key:?} (line {}); the nearest are {nearest}", error.line())
        }
        None => message,
    }
}
