//! `audit`. The comments on the arguments are the text of `--help`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use cortexel::audit::{self, AuditQuery, AuditRecord, Chain};
use serde_json::json;

use crate::{
    DONE, FAILED, Output, ledger,
    show::{
        page::{Page, printable},
        units::{counted, date},
    },
    store::Store,
};

const FAULTS_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Audit {
    /// A store's folder, or the root layer of an exported stage [default: your store]
    #[arg(value_name = "STORE|STAGE.usda")]
    path: Option<PathBuf>,
    /// List this many of the newest records and ledger entries
    #[arg(long, short = 'n', default_value_t = AuditQuery::default().limit)]
    limit: usize,
    /// Show one record whole: its number, or the start of its id, hash or call's id
    #[arg(long, visible_alias = "call", value_name = "ID")]
    record: Option<String>,
    /// List only the records of this tool
    #[arg(long)]
    tool: Option<String>,
    /// List only the records of this agent
    #[arg(long)]
    agent: Option<String>,
    /// List only the records of this session
    #[arg(long)]
    session: Option<String>,
    /// List only those that are done, failed, refused, cancelled, timed_out or unknown
    #[arg(long)]
    outcome: Option<String>,
    /// Fail unless this head, noted earlier, is still in its chain or is the root of the facts
    #[arg(long, value_name = "HASH")]
    expect: Vec<String>,
}

pub fn audit(audit: Audit, store: &Store, output: &Output) -> Result<u8> {
    let Audit { path, limit, record, tool, agent, session, outcome, expect } = audit;
    let query =
        AuditQuery { limit, record, tool, agent, session, outcome, expect, check_store: true };
    let found = audit::Audit::of_path(path.map_or_else(|| store.path(), Ok)?, &query)?;
    if let Some(asked) = query.record.as_ref().filter(|_| found.sound) {
        ensure!(found.matching > 0, "no record or call has the id {asked:?}");
    }
    output.print(&found, || account(&found, query.record.is_some()))?;
    Ok(if found.sound { DONE } else { FAILED })
}

fn account(found: &audit::Audit, whole: bool) -> String {
    let mut page = Page::new(true);
    let end = |Chain { head, .. }: &Chain, count, noun| match head.as_str() {
        "" => counted(count, noun),
        head => format!("{}, head {head}", counted(count, noun)),
    };
    page.heading("Records", &end(&found.chain, found.chain.length, "record"));
    if whole {
        found.records.iter().for_each(|it| ledger::fields(&mut page, &json!(it)));
    } else {
        page.table("><<<<<<", found.records.iter().map(row));
    }
    page.rest(found.records.len(), found.matching);
    if !found.unfinished.is_empty() {
        page.heading("Not ended", "");
        let row = |it: &audit::Unfinished| {
            [date(it.time), it.call.to_string(), it.tool.clone(), it.outcome.to_owned()]
        };
        page.table("<<<<", found.unfinished.iter().map(row));
    }
    if !whole {
        page.heading("Ledger", &end(&found.ledger_chain, found.ledger_count as u64, "entry"));
        page.table("<<<<<", found.ledger.iter().map(ledger::row));
        page.rest(found.ledger.len(), found.ledger_count);
    }
    if !whole && found.fact_root.leaves > 0 {
        let (count, root) = (counted(found.fact_root.leaves, "assertion"), &found.fact_root.hash);
        page.heading("Facts", &format!("{count}, root {}", printable(root)));
    }
    match found.sound {
        true => page.heading("Sound", "no sign of tampering"),
        false => page.heading("Tampered with or damaged", &counted(found.fault_count, "fault")),
    }
    for fault in found.faults.iter().take(FAULTS_SHOWN) {
        page.line(format!("  {}", printable(&format!("{}: {}", fault.subject, fault.reason))));
    }
    page.rest(FAULTS_SHOWN, found.fault_count as usize);
    page.finish()
}

fn row(AuditRecord { agent_name, record: it, .. }: &AuditRecord) -> [String; 7] {
    let (call, consent) = match (it.is_imported(), it.approved_by.as_str()) {
        (true, _) => (it.call.clone(), "imported".to_owned()),
        (_, "") => (it.call.chars().take(8).collect(), it.consent.clone()),
        (_, person) => (it.call.chars().take(8).collect(), format!("{} by {person}", it.consent)),
    };
    let outcome = format!("{} {}", it.outcome, it.error_type).trim_end().to_owned();
    [
        it.index.to_string(),
        date(it.time),
        call,
        agent_name.clone(),
        it.tool.clone(),
        outcome,
        consent,
    ]
}
