//! Who makes a call, and what they may reach.

use std::{path::PathBuf, sync::Arc};

use cortexel_agent::{Gate, Origin};
use cortexel_core::Id;
use serde::{Deserialize, Serialize};

use super::{Approval, Tool};

/// The tools that an agent may ask for. The gate still applies to each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Allowlist {
    /// Those that only read.
    Strict,
    /// Those that need no consent.
    Standard,
    /// All.
    Unrestricted,
    /// Those with these names.
    #[serde(untagged)]
    Only(Vec<String>),
}

/// Who makes a call. The program that holds the runtime fills it in, never a model or a client.
#[derive(Clone)]
pub struct Requester {
    /// The way by which the call comes. In [`Origin::Chat`] with a `turn`, the person's request
    /// covers reversible edits.
    pub origin: Origin,
    /// The agent's name. An agent runs one mutating call at a time.
    pub agent: String,
    /// The session's name.
    pub session: String,
    /// The folder whose memories the call sees.
    pub project: PathBuf,
    /// The turn that the call serves.
    pub turn: Option<Id>,
    /// With none, [`Origin::Autonomy`] gets [`Allowlist::Standard`], and the rest every tool.
    pub allowlist: Option<Allowlist>,
    /// If any are given, a mutating call must have [targets](Tool::targets), each under one of
    /// these paths.
    pub within: Vec<String>,
    /// Consent tokens from [`grant`](crate::Runtime::grant).
    pub tokens: Vec<String>,
    /// Is told of each call that starts to wait for the person. It must not block.
    pub on_waiting: Option<Arc<dyn Fn(&Approval) + Send + Sync>>,
    /// Is asked just before a tool begins whether its caller has gone. It must not block.
    pub is_withdrawn: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Requester {
    /// An agent in a session, with no limits but the gate's.
    pub fn new(
        origin: Origin,
        agent: impl Into<String>,
        session: impl Into<String>,
        project: impl Into<PathBuf>,
    ) -> Self {
        let (agent, session, project) = (agent.into(), session.into(), project.into());
        let (turn, allowlist, within, tokens, on_waiting, is_withdrawn) = Default::default();
        Self {
            origin,
            agent,
            session,
            project,
            turn,
            allowlist,
            within,
            tokens,
            on_waiting,
            is_withdrawn,
        }
    }

    /// The program that holds the runtime, working in `project`.
    pub fn host(project: impl Into<PathBuf>) -> Self {
        let project = project.into();
        Self::new(Origin::Host, "host", format!("calls in {}", project.display()), project)
    }

    /// Whether `tool` is on the allowlist.
    pub fn may_use(&self, tool: &Tool) -> bool {
        let standard = (self.origin == Origin::Autonomy).then_some(&Allowlist::Standard);
        match self.allowlist.as_ref().or(standard) {
            None | Some(Allowlist::Unrestricted) => true,
            Some(Allowlist::Strict) => tool.gate == Gate::None,
            Some(Allowlist::Standard) => tool.risk().level() <= Gate::Inform,
            Some(Allowlist::Only(names)) => {
                tool.name == super::finder::FIND
                    || names.iter().any(|it| *it == tool.name || tool.aliases.contains(it))
            }
        }
    }
}

/// Whether a call to `tool` names targets, and each is `root` or under it.
pub(super) fn acts_within(tool: &Tool, arguments: &serde_json::Value, roots: &[String]) -> bool {
    fn parts(path: &str) -> std::str::Split<'_, [char; 2]> {
        path.trim_end_matches(['/', '\\']).split(['/', '\\'])
    }
    let is_under = |path: &str, root: &String| {
        let mut rest = parts(path);
        parts(root).all(|part| rest.next() == Some(part)) && rest.all(|part| part != "..")
    };
    let given = tool.targets.iter().filter_map(|name| arguments.get(name));
    let mut paths = given
        .flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice))
        .peekable();
    paths.peek().is_some()
        && paths.all(|it| it.as_str().is_some_and(|it| roots.iter().any(|root| is_under(it, root))))
}
