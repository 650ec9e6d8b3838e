//! `import`. The comments on the arguments are the text of `--help`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use cortexel::{
    ImportFormat, ImportOptions, ImportReport, ImportSource, Parity, Runtime, Skipped, StateHash,
    Vectors,
};
use serde::Serialize;

use crate::{
    DONE, FAILED, Output,
    progress::Bar,
    show::{
        page::{Page, printable},
        units::{counted, number},
    },
    store::{Store, builder},
};

const SHOWN: usize = 20;

#[derive(Args)]
pub struct Import {
    /// A store's folder, a project that holds one, or one of its files
    pub path: PathBuf,
    /// Report what would be added, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Read everything back against the source, and fail on a mismatch
    #[arg(long)]
    pub verify: bool,
    /// The key of an encrypted SYNAPSE store [default: SYNAPSE_ENCRYPTION_KEY, then
    /// ~/.synapse/encryption.key]
    #[arg(long, value_name = "FILE")]
    pub key_file: Option<PathBuf>,
    /// Give this scope to the memories that have none
    #[arg(long, value_name = "S")]
    pub scope: Option<String>,
    /// Give this author to the memories that have none [default for a Cortexel stage: its name]
    #[arg(long, value_name = "NAME")]
    pub author: Option<String>,
    /// Embed the text, and set the source's vectors aside
    #[arg(long)]
    pub reembed: bool,
    /// Search by the source's vectors even if they have the built-in embedder's length
    #[arg(long, conflicts_with = "reembed")]
    pub keep_vectors: bool,
    /// Put a Harlo stage's exchanges in this session [default: the one that they name]
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    report: &'a ImportReport,
    state_hash: StateHash,
}

pub fn import(import: Import, store: &Store, output: &Output) -> Result<u8> {
    let Import { path, dry_run, verify, key_file, scope, author, session, .. } = import;
    let vectors = match (import.reembed, import.keep_vectors) {
        (true, _) => Vectors::Reembed,
        (_, true) => Vectors::Keep,
        _ => Vectors::Auto,
    };
    let options = ImportOptions { dry_run, verify, key_file, scope, author, vectors, session };
    // Read first, so that a bad source or key makes no store.
    let source = ImportSource::read(path, &options)?;
    let runtime = match dry_run {
        false => store.create()?,
        true if Runtime::is_store(store.path()?) => builder().open_read_only(store.path()?)?,
        true => builder().in_memory()?,
    };
    let report = runtime.import_source_with(source, Bar::new().until_done())?;
    let json = Json { report: &report, state_hash: runtime.state_hash()? };
    output.print(&json, || account(&report))?;
    Ok(if report.parity.as_ref().is_none_or(Parity::holds) { DONE } else { FAILED })
}

fn account(report: &ImportReport) -> String {
    let (source, noun) = match report.format {
        ImportFormat::Moneta => ("Moneta store", "memory"),
        ImportFormat::Synapse => ("SYNAPSE store", "memory"),
        ImportFormat::Harlo => ("Harlo stage", "exchange"),
        ImportFormat::Cortexel => ("Cortexel stage", "memory"),
    };
    let verb = if report.dry_run { "to add" } else { "added" };
    let mut page = Page::new(true);
    page.heading(source, if report.dry_run { "dry run: nothing was written" } else { "" });
    page.line(format!(
        "  {} {verb}, {} already present, {} forgotten, {} skipped",
        counted(report.added, noun),
        number(report.already_present),
        number(report.forgotten),
        number(report.skipped.len() as u64),
    ));
    let papers = [
        (report.ledger_entries, "ledger entry"),
        (report.facts, "fact"),
        (report.provenance_records, "provenance record"),
        (report.recommendations, "recommendation"),
    ];
    for (count, noun) in papers.into_iter().filter(|&(count, _)| count > 0) {
        page.line(format!("  {} {verb}", counted(count, noun)));
    }
    let counts = [
        (report.protected, "protected"),
        (report.vectors.kept, "with their own vector"),
        (report.vectors.embedded, "embedded from their text"),
        (report.attention_queued, "signals of attention for the next sleep pass"),
    ];
    for (count, what) in counts.into_iter().filter(|&(count, _)| count > 0) {
        page.line(format!("  {} {what}", number(count)));
    }
    let session = report.session.iter().map(|name| format!("Their session is {name:?}."));
    for note in session.chain(report.notes.iter().cloned()) {
        page.line(format!("  {}", printable(&note)));
    }
    remarks(&mut page, "Skipped", &report.skipped);
    remarks(&mut page, "Mended", &report.mended);
    report.parity.iter().for_each(|found| parity(&mut page, found));
    page.finish()
}

fn remarks(page: &mut Page, title: &str, remarks: &[Skipped]) {
    if !remarks.is_empty() {
        page.heading(title, "");
    }
    for Skipped { file, line, reason } in remarks.iter().take(SHOWN) {
        let line = if *line > 0 { format!(":{line}") } else { String::new() };
        page.line(format!("  {}", printable(&format!("{file}{line}: {reason}"))));
    }
    page.rest(SHOWN, remarks.len());
}

fn parity(page: &mut Page, parity: &Parity) {
    let (matches, comparisons) = (number(parity.matches), number(parity.comparisons));
    page.heading("Parity", &format!("{matches} of {comparisons} fields match"));
    let short = |value: &_| console::truncate_str(&format!("{value}"), 60, "…").into_owned();
    for mismatch in parity.mismatches.iter().take(SHOWN) {
        let [expected, found] = [&mismatch.expected, &mismatch.found].map(short);
        let line = format!("{} {}: source {expected}, store {found}", mismatch.id, mismatch.field);
        page.line(format!("  {}", printable(&line)));
    }
    page.rest(SHOWN, (parity.comparisons - parity.matches) as usize);
}
