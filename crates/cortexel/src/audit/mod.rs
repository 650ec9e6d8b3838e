//! The record of what agents did, the ledger of verdicts, and agents' health.

mod check;
mod facts;
mod health;
mod ledger;

use std::path::Path;

use bevy_ecs::prelude::*;
use cortexel_agent::{Action, Dispatched, Open};
pub use cortexel_agent::{Chain, LedgerEntry, Provenance, Recommendation, Recommended, Urgency};
use cortexel_core::{AgentInfo, Id, Time, ToolCall};
use cortexel_reflect::composition::FactRoot;
use serde::{Deserialize, Serialize};

pub use self::{
    health::{AgentHealth, Health},
    ledger::LedgerItem,
};
use crate::{Diagnosis, Error, Result, Runtime, Severity};

const MOST_FAULTS_LISTED: usize = 1000;

/// What an audit lists. It checks everything, whatever is listed.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditQuery {
    /// The most records and ledger entries to list, of the newest. The default is 10.
    pub limit: usize,
    /// A record's number, or the start of its id, hash or call's id.
    pub record: Option<String>,
    /// A tool's name.
    pub tool: Option<String>,
    /// An agent's name or id.
    pub agent: Option<String>,
    /// A session's name or id.
    pub session: Option<String>,
    /// An outcome, such as `failed`.
    pub outcome: Option<String>,
    /// Heads noted earlier, each of which must still be in a chain, or be the root of the facts.
    pub expect: Vec<String>,
    /// Whether [`Runtime::audit`] also checks every row of its store, and replays it.
    pub check_store: bool,
}

impl Default for AuditQuery {
    fn default() -> Self {
        let (record, tool, agent, session, outcome, expect, check_store) = Default::default();
        Self { limit: 10, record, tool, agent, session, outcome, expect, check_store }
    }
}

/// A sign of tampering.
#[derive(Clone, Debug, Serialize)]
pub struct Fault {
    /// Where, such as `record 3`.
    pub subject: String,
    /// What is wrong there.
    pub reason: String,
}

/// A record, as listed.
#[derive(Clone, Debug, Serialize)]
pub struct AuditRecord {
    /// Its id.
    pub id: Id,
    /// Its agent's name.
    pub agent_name: String,
    /// Its fields.
    #[serde(flatten)]
    pub record: Provenance,
}

/// A mutating call that its tool was given, and that has no record yet.
#[derive(Clone, Debug, Serialize)]
pub struct Unfinished {
    /// The call.
    pub call: Id,
    /// Its tool.
    pub tool: String,
    /// When it was dispatched.
    pub time: Time,
    /// `running`, or `unknown` if its process is gone.
    pub outcome: &'static str,
}

/// What an audit found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Audit {
    /// Whether no fault was found.
    pub sound: bool,
    /// How many were.
    pub fault_count: u64,
    /// The first 1,000.
    pub faults: Vec<Fault>,
    /// The end of the chain of records.
    pub chain: Chain,
    /// How many records fit the query.
    pub matching: usize,
    /// The newest of those, newest first.
    pub records: Vec<AuditRecord>,
    /// The calls that have not ended.
    pub unfinished: Vec<Unfinished>,
    /// The end of the ledger's chain.
    pub ledger_chain: Chain,
    /// How many entries the ledger has.
    pub ledger_count: usize,
    /// The newest of those, newest first.
    pub ledger: Vec<LedgerItem>,
    /// The Merkle root of the facts.
    pub fact_root: FactRoot,
}

impl Runtime {
    /// Checks the records, the ledger and the facts for tampering, and lists some. It changes nothing.
    pub fn audit(&self, query: &AuditQuery) -> Result<Audit> {
        query.validate()?;
        let mut audit = Audit { sound: true, ..Audit::default() };
        if let Some(store) = self.shared.store.as_ref().filter(|_| query.check_store) {
            audit.take(Diagnosis::of(store.folder.path(), &self.shared.driver.blueprint)?);
        }
        // Damage may have left nothing to read.
        let open = match self.read(|world| audit.examine(world, query)) {
            Err(_) if !audit.sound => Vec::new(),
            open => open?,
        };
        let judge = |(call, owner)| match self.is_alive(owner) {
            true => call,
            false => Unfinished { outcome: "unknown", ..call },
        };
        audit.unfinished = open.into_iter().map(judge).collect();
        Ok(audit)
    }
}

impl Audit {
    /// Audits the store in a folder, with all its rows, or the stage with this root layer.
    pub fn of_path(path: impl AsRef<Path>, query: &AuditQuery) -> Result<Self> {
        let (path, builder) = (path.as_ref(), || Runtime::builder().wake(false));
        query.validate()?;
        if path.is_file() {
            let runtime = builder().in_memory()?;
            runtime.load_stage(path)?;
            return runtime.audit(query);
        }
        match builder().open_read_only(path) {
            Ok(runtime) => runtime.audit(&AuditQuery { check_store: true, ..query.clone() }),
            Err(Error::Store(error @ crate::StoreError::Damaged(_))) => {
                let mut audit = Self::default();
                audit.fault("store".to_owned(), error.to_string());
                Ok(audit)
            }
            Err(error) => Err(error),
        }
    }

    fn fault(&mut self, subject: String, reason: impl Into<String>) {
        (self.sound, self.fault_count) = (false, self.fault_count + 1);
        if self.faults.len() < MOST_FAULTS_LISTED {
            self.faults.push(Fault { subject, reason: reason.into() });
        }
    }

    /// A replay seals an edited input into a chain that looks whole. What shows the edit is the
    /// row's checksum, and that the snapshot no longer agrees.
    fn take(&mut self, diagnosis: Diagnosis) {
        for finding in diagnosis.checks {
            if finding.status == Severity::Error && matches!(finding.check, "database" | "replay") {
                self.fault("store".to_owned(), finding.detail);
            }
        }
    }

    /// Returns the calls that have not ended, each with its owner.
    fn examine(&mut self, world: &World, query: &AuditQuery) -> Vec<(Unfinished, Id)> {
        let mut records = self.check(world, &query.expect);
        records.retain(|&(id, record)| query.admits(world, id, record));
        self.matching = records.len();
        let listed = |(id, record): (Id, &Provenance)| AuditRecord {
            id,
            agent_name: agent_name(world, &record.agent),
            record: record.clone(),
        };
        self.records = records.into_iter().rev().take(query.limit).map(listed).collect();
        let ledger = LedgerItem::all(world);
        self.ledger_count = ledger.len();
        self.ledger = ledger.into_iter().rev().take(query.limit).collect();

        let unfinished = |(call, open): (Id, &Open)| {
            call.get::<Action>(world).filter(|it| it.risk.mutates())?;
            let time = call.get::<Dispatched>(world)?.time;
            let tool = call.get::<ToolCall>(world)?.name.clone();
            Some((Unfinished { call, tool, time, outcome: "running" }, open.owner))
        };
        let mut open = Vec::from_iter(each(world).into_iter().filter_map(unfinished));
        open.sort_unstable_by_key(|(it, _)| (it.time, it.call));
        open
    }
}

impl AuditQuery {
    fn validate(&self) -> Result<()> {
        let is_hash = |it: &str| it.len() == 64 && it.bytes().all(|it| it.is_ascii_hexdigit());
        if let Some(bad) = self.expect.iter().find(|it| !is_hash(it.trim())) {
            return Err(Error::Invalid(format!("{bad:?} is not a head: give all 64 hex digits")));
        }
        match &self.outcome {
            Some(name) => serde_json::from_value::<cortexel_agent::Ending>(name.as_str().into())
                .map(drop)
                .map_err(|error| Error::Invalid(format!("outcome: {error}"))),
            None => Ok(()),
        }
    }

    fn admits(&self, world: &World, id: Id, it: &Provenance) -> bool {
        let names_it = |asked: &String| match asked.parse::<u64>() {
            // Ids are shown by their first eight digits, which may all be decimal.
            Ok(index) if asked.len() < 8 => index == it.index,
            _ => [&id.to_string(), &it.hash, &it.call].iter().any(|name| {
                name.get(..asked.len()).is_some_and(|start| start.eq_ignore_ascii_case(asked))
            }),
        };
        let is_its_session = |name: &String| {
            *name == it.session || Runtime::session_id(name).to_string() == it.session
        };
        let is_its_agent =
            |name: &String| *name == it.agent || *name == agent_name(world, &it.agent);
        self.record.as_ref().is_none_or(names_it)
            && self.tool.as_ref().is_none_or(|tool| *tool == it.tool)
            && self.outcome.as_ref().is_none_or(|outcome| *outcome == it.outcome)
            && self.session.as_ref().is_none_or(is_its_session)
            && self.agent.as_ref().is_none_or(is_its_agent)
    }
}

/// Every `C` with its entity's id, in no order.
pub(crate) fn each<C: Component>(world: &World) -> Vec<(Id, &C)> {
    let all =
        |mut query: QueryState<(&Id, &C)>| query.iter(world).map(|(&id, it)| (id, it)).collect();
    world.try_query().map_or_else(Vec::new, all)
}

/// The name of the agent with this id; any other text as it is.
fn agent_name(world: &World, id: &str) -> String {
    let info = id.parse().ok().and_then(|id: Id| id.get::<AgentInfo>(world));
    info.map_or(id, |it| &it.name).to_owned()
}
