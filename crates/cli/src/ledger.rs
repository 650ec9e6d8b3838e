//! `ledger`. The comments on the arguments are the text of `--help`.

use anyhow::{Result, bail};
use cortexel::{
    Runtime,
    audit::{LedgerEntry, LedgerItem},
};
use serde_json::{Map, Value, json, value::to_raw_value};

use crate::{
    DONE, Output,
    show::{
        page::{Page, printable},
        units::{counted, date},
    },
    store::Store,
};

/// So that a slip of one key removes no other entry.
const SHORTEST_ID: usize = 4;

#[derive(clap::Args)]
pub struct Ledger {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a verdict, and print its id. The same verdict twice is one entry
    Add {
        title: String,
        /// Who or what verified it
        #[arg(long, value_name = "WHO")]
        verified_by: String,
        /// Such as Confirmation, DeadEnd, DocConformance, Deferred or SubstrateAssumption
        #[arg(long, default_value = "Confirmation")]
        kind: String,
        /// Any other field, such as notes=TEXT or extra.ticket=41. Repeat artifact_path or probe
        /// for a list
        #[arg(long, value_name = "FIELD=TEXT")]
        set: Vec<String>,
    },
    /// List the entries, oldest first. This is the default
    List {
        /// Only those of this kind
        #[arg(long)]
        kind: Option<String>,
    },
    /// Show every field of one entry
    Show {
        /// Its id, or the start of it
        id: String,
    },
    /// Erase an entry's words for good. The audit keeps that it was removed
    Remove {
        /// Its id, or the start of it
        id: String,
    },
}

pub fn ledger(ledger: Ledger, store: &Store, output: &Output) -> Result<u8> {
    let mut page = Page::new(true);
    let result = match ledger.action.unwrap_or(Action::List { kind: None }) {
        Action::Add { title, verified_by, kind, set } => {
            let given = [("title", title), ("verified_by", verified_by), ("kind", kind)];
            let mut object = Map::from_iter(given.map(|(name, text)| (name.into(), text.into())));
            set.iter().try_for_each(|assignment| assign(&mut object, assignment))?;
            let entry = LedgerEntry::from_json(object);
            // Checked first, so that a bad entry makes no store.
            entry.validate()?;
            let id = store.create()?.ledger_add(entry)?;
            page.line(id.to_string());
            to_raw_value(&json!({ "id": id }))
        }
        Action::List { kind } => {
            let mut items = store.or_empty()?.ledger()?;
            items.retain(|it| {
                kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case(&it.entry.kind))
            });
            page.heading("Ledger", &counted(items.len() as u64, "entry"));
            page.table("<<<<<", items.iter().map(row));
            to_raw_value(&items)
        }
        Action::Show { id } => {
            let item = find(&store.or_empty()?, &id)?;
            page.heading(&item.id.to_string(), &date(item.deposited));
            fields(&mut page, &item.entry.to_json());
            to_raw_value(&item)
        }
        Action::Remove { id } => {
            let runtime = store.existing()?;
            let id = find(&runtime, &id)?.id;
            runtime.ledger_remove(id)?;
            page.line(format!("Removed {id}."));
            to_raw_value(&json!({ "removed": id }))
        }
    };
    output.print(&result?, || page.finish())?;
    Ok(DONE)
}

fn assign(object: &mut Map<String, Value>, assignment: &str) -> Result<()> {
    let Some((name, text)) = assignment.split_once('=') else {
        bail!("{assignment:?} is not FIELD=TEXT");
    };
    match (name, name.split_once('.')) {
        (_, Some((map @ ("extra" | "session_meta"), key))) => {
            object.entry(map).or_insert(Value::Null)[key] = text.into();
        }
        ("extra" | "session_meta", _) => bail!("give {name} a key, as in {name}.KEY=TEXT"),
        ("artifact_path" | "probe", _) => {
            let list = object.entry(name).or_insert_with(|| json!([])).as_array_mut();
            list.into_iter().for_each(|list| list.push(text.into()));
        }
        _ if LedgerEntry::FIELDS.contains(&name) => drop(object.insert(name.into(), text.into())),
        _ => bail!(
            "{name:?} is not a field; use extra.{name}, or one of {}",
            LedgerEntry::FIELDS.join(", ")
        ),
    }
    Ok(())
}

fn find(runtime: &Runtime, id: &str) -> Result<LedgerItem> {
    let (mut items, start) = (runtime.ledger()?, id.to_lowercase());
    items.retain(|it| it.id.to_string().starts_with(&start));
    match items.pop() {
        None => bail!("no ledger entry has the id {id:?}; `cortexel ledger list` shows them"),
        Some(only) if items.is_empty() && id.len() >= SHORTEST_ID => Ok(only),
        Some(_) => bail!("give more of the id than {id:?}"),
    }
}

pub fn row(LedgerItem { id, deposited, entry }: &LedgerItem) -> [String; 5] {
    let texts = [&entry.title, &entry.question, &entry.claim_text, &entry.notes];
    let title = texts.into_iter().find(|it| !it.is_empty()).cloned().unwrap_or_default();
    let id = id.to_string()[..8].to_owned();
    [id, date(*deposited), entry.kind.clone(), entry.verified_by.clone(), title]
}

/// Adds a line for each member of `object` that is not empty.
pub fn fields(page: &mut Page, object: &Value) {
    for (name, value) in object.as_object().into_iter().flatten() {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if !["", "[]", "{}"].contains(&text.as_str()) {
            page.line(format!("  {:<15} {}", printable(name), printable(&text)));
        }
    }
}
