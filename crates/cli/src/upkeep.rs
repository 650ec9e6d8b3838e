//! The commands that work on a store as a whole. The comments on arguments are the text of `--help`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use cortexel::{Runtime, Settings, Severity, Skipped, StoreStatus, parse_setting, report::Status};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    DONE, FAILED, Output,
    progress::Bar,
    show,
    store::{Store, builder},
};

pub fn sleep(store: &Store, output: &Output) -> Result<u8> {
    let runtime = store.create()?;
    let report = runtime.run_sleep_pass()?;
    runtime
        .sync_stage()
        .context("the pass ran, but the layers were not written; the next one tries again")?;
    output.print(&report, || show::sleep(&report))?;
    Ok(DONE)
}

#[derive(Serialize)]
struct StatusJson<'a> {
    #[serde(flatten)]
    status: &'a Status,
    /// For the same shape as `run` and `replay`.
    skipped: [Skipped; 0],
    store: &'a Option<StoreStatus>,
    settings: Settings,
}

pub fn status(store: &Store, output: &Output) -> Result<u8> {
    let (runtime, path) = (store.or_empty()?, store.path()?);
    let (status, kept) = (runtime.status()?, runtime.store_status()?);
    let json =
        StatusJson { status: &status, skipped: [], store: &kept, settings: runtime.settings()? };
    output.print(&json, || show::status(&path, &status, kept.as_ref()))?;
    Ok(DONE)
}

#[derive(Args)]
pub struct Configure {
    /// Settings to change; with none, all are shown
    #[arg(value_name = "KEY=VALUE", value_parser = parse_setting)]
    changes: Vec<(String, Value)>,
    /// The same, as an option (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_setting)]
    set: Vec<(String, Value)>,
    /// First set everything as this preset has it: default, moneta or a .ron file
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
}

pub fn configure(configure: Configure, store: &Store, output: &Output) -> Result<u8> {
    let mut changes = match configure.preset {
        Some(preset) => builder().preset(preset).in_memory()?.settings()?,
        None => Settings::new(),
    };
    changes.extend(configure.changes.into_iter().chain(configure.set));
    let mut runtime = store.or_empty()?;
    let before = runtime.settings()?;
    let (is_change, mut embedded) = (!changes.is_empty(), 0);
    if is_change {
        // Tried before a store is made for them.
        let show = Bar::new().until_done();
        runtime.configure_with(changes.clone(), |progress| {
            embedded = progress.done;
            show(progress)
        })?;
        if runtime.store_status()?.is_none() {
            runtime = store.create()?;
            runtime.configure(changes)?;
        }
    }
    let settings = runtime.settings()?;
    output
        .print(&settings, || show::settings(&settings, is_change.then_some(&before), embedded))?;
    Ok(DONE)
}

#[derive(Args)]
pub struct Backup {
    /// A new folder, which becomes a store of its own [default: a dated one beside the store]
    folder: Option<PathBuf>,
}

pub fn backup(Backup { folder }: Backup, store: &Store, output: &Output) -> Result<u8> {
    let runtime = store.existing()?;
    let mut dated: PathBuf = std::fs::canonicalize(store.path()?)?;
    dated
        .as_mut_os_string()
        .push(runtime.now().timestamp().strftime("-backup-%Y%m%d-%H%M%S").to_string());
    let folder = folder.unwrap_or(dated);
    runtime.backup(&folder)?;
    // Opened again, so that what is reported is what the copy holds.
    let copy = builder().open_read_only(&folder)?.status()?;
    let (path, memories) = (folder.display().to_string(), copy.memories.total());
    let json = json!({"path": path, "state_hash": copy.state_hash, "memories": copy.memories});
    output.print(&json, || show::written("Backed up", memories, &path))?;
    Ok(DONE)
}

pub fn compact(store: &Store, output: &Output) -> Result<u8> {
    let compacted = store.existing()?.compact()?;
    output.print(&compacted, || show::compacted(&compacted))?;
    Ok(DONE)
}

#[derive(Args)]
pub struct Export {
    /// A .usda stage, or a .md page for reading
    file: PathBuf,
    /// Include the person's states, prompts and sessions, and the memories taken from them
    #[arg(long)]
    personal: bool,
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|its| extensions.iter().any(|it| its.eq_ignore_ascii_case(it)))
}

/// Exports by the file's extension, and returns what to report.
pub fn export_to(runtime: &Runtime, file: &Path, personal: bool) -> Result<Value> {
    if has_extension(file, &["md", "markdown"]) {
        Ok(json!({"memories": runtime.export_markdown(file, personal)?}))
    } else if has_extension(file, &["usda"]) {
        Ok(serde_json::to_value(runtime.export(file, personal)?)?)
    } else {
        bail!("cannot export to {}: name a .usda or .md file", file.display())
    }
}

pub fn export(Export { file, personal }: Export, store: &Store, output: &Output) -> Result<u8> {
    let runtime = store.existing()?;
    let exported = export_to(&runtime, &file, personal)?;
    let (written, all) =
        (exported["memories"].as_u64().unwrap_or_default(), runtime.memory_count()?);
    output.print(&exported, || {
        let note =
            if written < all { "The rest are personal; --personal includes them.\n" } else { "" };
        show::written("Exported", written, &file.display().to_string()) + note
    })?;
    Ok(DONE)
}

#[derive(Args)]
pub struct Doctor {
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

pub fn doctor(Doctor { strict }: Doctor, store: &Store, output: &Output) -> Result<u8> {
    let diagnosis = builder().doctor(store.path()?)?;
    let passes = diagnosis.worst() < if strict { Severity::Warning } else { Severity::Error };
    output.print(&json!({"ok": passes, "checks": diagnosis.checks}), || {
        show::diagnosis(&diagnosis)
    })?;
    Ok(if passes { DONE } else { FAILED })
}
