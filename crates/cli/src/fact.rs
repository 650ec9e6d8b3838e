//! `fact`. The comments on the arguments are the text of `--help`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use cortexel::{
    MOST_TEXT_BYTES, read_text,
    reflecting::composition::{self, FactQuery, FactValue, Proof, Statement},
};
use serde_json::{Value, json};

use crate::{
    DONE, FAILED, Output,
    search::scope,
    show::{
        page::Page,
        units::{counted, date},
    },
    store::Store,
};

#[derive(clap::Args)]
pub struct Fact {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Assert a value, in place of any that this source gave in this arc
    Set {
        #[command(flatten)]
        said: Said,
        /// A JSON number, flag, list or string; anything else is text
        #[arg(required_unless_present = "block", allow_negative_numbers = true)]
        value: Option<String>,
        /// Take the value as text, whatever it looks like
        #[arg(long)]
        text: bool,
        /// Assert that there is no value, which hides weaker ones
        #[arg(long, conflicts_with = "value")]
        block: bool,
        /// person, agent, tool or document [default: person]
        #[arg(long, value_name = "TYPE")]
        source_type: Option<String>,
    },
    /// Take back a source's opinion, in every arc unless one is named
    Retract(Said),
    /// Apply a file of statements, one JSON object to a line, all or none
    Load {
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Show resolved facts, with whom each overrode
    Show(Which),
    /// Show the facts that have two or more distinct values
    Conflicts(Which),
    /// Print a proof that a fact's winning opinion is under the Merkle root
    Proof(Named),
    /// Check a proof against a root that you trust; it needs no store
    Check {
        /// The file, or - for standard input
        file: PathBuf,
        /// The root, as `cortexel audit` shows it
        #[arg(long, value_name = "HASH")]
        root: String,
    },
}

#[derive(clap::Args)]
struct Named {
    /// What it is about, such as a shot
    subject: String,
    /// Which of its facts
    key: String,
    /// The subject's project; `.` is this folder [default: every project]
    #[arg(long, value_parser = scope)]
    scope: Option<String>,
}

#[derive(clap::Args)]
struct Said {
    #[command(flatten)]
    named: Named,
    /// Who says so
    #[arg(long)]
    source: String,
    /// Strongest first: local (the default), sublayer, inherits, variants, references, payloads or
    /// specializes
    #[arg(long)]
    arc: Option<String>,
}

#[derive(clap::Args)]
struct Which {
    /// Only this subject
    subject: Option<String>,
    /// Only this key
    key: Option<String>,
    /// Only this project
    #[arg(long, value_parser = scope)]
    scope: Option<String>,
}

impl From<Said> for Statement {
    fn from(Said { named: Named { subject, key, scope }, source, arc }: Said) -> Self {
        Self { subject, key, scope, source, arc, ..Self::default() }
    }
}

pub fn fact(Fact { action }: Fact, store: &Store, output: &Output) -> Result<u8> {
    let list = |Which { subject, key, scope }, conflicts| {
        anyhow::Ok(store.or_empty()?.facts(&FactQuery { subject, key, scope, conflicts })?)
    };
    let facts = match action {
        Action::Set { said, value, text, block, source_type } => {
            let value = value.map(|it| if text { json!(it) } else { guessed(it) });
            let value = value.unwrap_or_default();
            store.create()?.state_facts(&[Statement {
                value,
                block,
                source_type,
                ..said.into()
            }])?
        }
        Action::Retract(said) => {
            store.existing()?.state_facts(&[Statement { retract: true, ..said.into() }])?
        }
        Action::Load { file } => {
            let statements = statements(&file)?;
            store.create()?.state_facts(&statements)?
        }
        Action::Show(which) => list(which, false)?,
        Action::Conflicts(which) => list(which, true)?,
        Action::Proof(Named { subject, key, scope }) => {
            let proof = store.existing()?.fact_proof(&scope, &subject, &key)?;
            output.print(&proof, || format!("{:#}\n", json!(proof)))?;
            return Ok(DONE);
        }
        Action::Check { file, root } => {
            let proof: Proof = serde_json::from_str(&read(&file)?).context("that is no proof")?;
            let holds = proof.leads_to(&root);
            let mut page = Page::new(true);
            page.heading(if holds { "Under that root" } else { "Not under that root" }, "");
            page.line(crate::show::printable(&proof.leaf));
            output.print(&json!({"holds": holds, "leaf": proof.leaf}), || page.finish())?;
            return Ok(if holds { DONE } else { FAILED });
        }
    };
    output.print(&facts, || {
        let mut page = Page::new(true);
        table(&mut page, &facts);
        page.finish()
    })?;
    Ok(DONE)
}

/// An object or `null` is no value of a fact, so it too is text.
fn guessed(text: String) -> Value {
    let json = serde_json::from_str(&text).ok();
    json.filter(|it: &Value| !it.is_null() && !it.is_object()).unwrap_or(Value::String(text))
}

fn read(file: &Path) -> Result<String> {
    match file == Path::new("-") {
        true => read_text(io::stdin(), MOST_TEXT_BYTES),
        false => fs::File::open(file).and_then(|it| read_text(it, MOST_TEXT_BYTES)),
    }
    .with_context(|| format!("cannot read {}", file.display()))
}

fn statements(file: &Path) -> Result<Vec<Statement>> {
    let statement = |line| anyhow::Ok(Statement::from_json(&serde_json::from_str(line)?)?);
    let text = read(file)?;
    let lines = text.lines().zip(1..).filter(|it| !it.0.trim().is_empty());
    let place = |number| format!("{}:{number}", file.display());
    lines.map(|(line, number)| statement(line).with_context(|| place(number))).collect()
}

/// Each fact, with the opinions that it overrode beneath it.
pub fn table(page: &mut Page, facts: &[composition::Fact]) {
    let conflicts = facts.iter().filter(|it| it.is_conflict()).count() as u64;
    let counts = [counted(facts.len() as u64, "fact"), counted(conflicts, "conflict")];
    page.heading("Facts", &counts.join(", "));
    let rows = facts.iter().flat_map(|fact| {
        fact.stack().enumerate().map(|(depth, held)| {
            let (it, first) =
                (held.opinion, |text: &str| if depth == 0 { text } else { "" }.into());
            let value = match &it.value {
                FactValue::Blocked => "blocked".to_owned(),
                value => value.to_json().to_string(),
            };
            [
                first(&it.subject),
                first(&it.key),
                if depth == 0 { value } else { format!("  over {value}") },
                it.source.clone(),
                json!(held.assertion.source_type).as_str().unwrap_or_default().to_owned(),
                held.assertion.arc.name(),
                date(held.assertion.time),
                first(if fact.is_conflict() { "conflict" } else { "" }),
                first(it.scope.as_deref().unwrap_or_default()),
            ]
        })
    });
    page.table("<<<<<<<<<", rows);
}
