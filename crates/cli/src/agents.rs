//! The commands that agents start: `mcp` and `hook`.

use std::{io, path::PathBuf};

use anyhow::{Context, Result};
use cortexel::{
    Filter, PlayOptions, Runtime,
    operations::{Caller, for_a_prompt},
    within_budget,
};
use serde::Deserialize;

use crate::{DONE, Output, store::Store};

/// Claude Code shows a model only a preview of hook output past 10,000 characters.
const BUDGET_TOKENS: usize = 800;
const MOST_MEMORIES: usize = 5;
/// No one asked for these, so a chance word in common is not enough.
const LEAST_RELEVANCE: f64 = 0.1;
/// A prompt's start says what it is about; the rest may be a pasted log.
const QUERY_BYTES: usize = 2000;

pub fn mcp(project: Option<PathBuf>, store: &Store) -> Result<u8> {
    let project = project.map_or_else(std::env::current_dir, std::path::absolute)?;
    cortexel_mcp::serve(Runtime::open(store.path()?)?, Caller { project })?;
    Ok(DONE)
}

#[derive(Deserialize)]
struct Event {
    hook_event_name: String,
    cwd: PathBuf,
    transcript_path: Option<PathBuf>,
    #[serde(default)]
    prompt: String,
}

/// A failure has status 1, which Claude Code reports and passes over; only 2 would block a prompt.
pub fn hook(store: &Store, output: &Output) -> Result<u8> {
    let event: Event = serde_json::from_reader(io::stdin().lock())
        .context("expected a Claude Code hook event on standard input")?;
    let here = Filter { scopes: Caller { project: event.cwd }.scopes(), ..Filter::default() };
    let context = match event.hook_event_name.as_str() {
        "SessionStart" => at_the_start(&store.or_empty()?, &here)?,
        "UserPromptSubmit" => for_the_prompt(&store.or_empty()?, &here, &event.prompt)?,
        name @ ("Stop" | "SubagentStop" | "SessionEnd" | "PreCompact") => {
            if let Some(transcript) = event.transcript_path.filter(|path| path.exists()) {
                // Sub-agents write to a folder that is named after the transcript.
                let folder = Some(transcript.with_extension("")).filter(|it| it.is_dir());
                let paths = Vec::from_iter([transcript].into_iter().chain(folder));
                let (runtime, options) = (store.create()?, PlayOptions::default());
                // The other two come in mid-turn, when the agent's last words are not its reply.
                match name {
                    "Stop" | "SessionEnd" => runtime.replay_finished(&paths, &options)?,
                    _ => runtime.replay(&paths, &options)?,
                };
            }
            String::new()
        }
        _ => String::new(),
    };
    output.print(&context, || context.clone())?;
    Ok(DONE)
}

/// The newest protected memories: the decisions that still stand.
fn at_the_start(runtime: &Runtime, here: &Filter) -> Result<String> {
    let mut memories = runtime.list(here, usize::MAX)?;
    memories.retain(|memory| memory.protected_floor > 0.0);
    memories.reverse();
    Ok(for_a_prompt(within_budget(memories, BUDGET_TOKENS).iter().take(4 * MOST_MEMORIES)))
}

fn for_the_prompt(runtime: &Runtime, here: &Filter, prompt: &str) -> Result<String> {
    let query = prompt[..prompt.floor_char_boundary(QUERY_BYTES)].trim();
    let mut hits = if query.is_empty() {
        Vec::new()
    } else {
        runtime.query_where(query, MOST_MEMORIES, here)?
    };
    hits.retain(|hit| hit.relevance >= LEAST_RELEVANCE);
    let memories = for_a_prompt(within_budget(hits, BUDGET_TOKENS).iter().map(|hit| &hit.memory));
    let advice = runtime.coach(None)?.map(|advice| format!("<coach>{advice}</coach>"));
    Ok(memories + &advice.unwrap_or_default())
}
