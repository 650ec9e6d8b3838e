//! `hook`: serves one of Claude Code's hook events.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use bstr::BString;
use cortexel::{
    Filter, MOST_TEXT_BYTES, PlayOptions, Runtime,
    operations::{Caller, fitting_a_prompt, for_a_prompt},
    read_text,
};
use serde::Deserialize;

use crate::{DONE, Output, store::Store};

/// Claude Code shows a model only a preview of hook output past 10,000 characters.
const BUDGET_TOKENS: usize = 1200;
const MOST_DECISIONS: usize = 20;
/// Claude Code writes its transcript a little late, so `Stop` looks this often for the reply.
const LOOKS: usize = 10;
const PAUSE: Duration = Duration::from_millis(50);
const TAIL_BYTES: u64 = 256 << 10;

#[derive(Deserialize)]
struct Event {
    hook_event_name: String,
    cwd: PathBuf,
    transcript_path: Option<PathBuf>,
    /// As bytes, since JavaScript may cut a string within a surrogate pair.
    #[serde(default)]
    prompt: BString,
    last_assistant_message: Option<BString>,
}

/// A failure has status 1, which Claude Code reports and passes over; only 2 would block a prompt.
pub fn hook(store: &Store, output: &Output) -> Result<u8> {
    let input = read_text(io::stdin(), MOST_TEXT_BYTES).context("cannot read the hook's event")?;
    let event: Event = serde_json::from_str(&input)
        .context("expected a Claude Code hook event on standard input")?;
    let here = Caller { project: event.cwd };
    let context = match event.hook_event_name.as_str() {
        "SessionStart" => at_the_start(&store.or_empty()?, &here)?,
        "UserPromptSubmit" => store.or_empty()?.context_for(&event.prompt.to_string(), &here)?,
        name @ ("Stop" | "SubagentStop" | "SessionEnd" | "PreCompact") => {
            if let Some(transcript) = event.transcript_path.filter(|path| path.exists()) {
                // The other two come in mid-turn, when the agent's last words are not its reply.
                let reply = event.last_assistant_message.unwrap_or_default().to_string();
                let is_over =
                    name == "SessionEnd" || (name == "Stop" && arrives(&reply, &transcript)?);
                // Sub-agents write to a folder that is named after the transcript.
                let folder = Some(transcript.with_extension(""))
                    .filter(|it| it.is_dir() && !Runtime::is_store(it));
                let paths = Vec::from_iter([transcript].into_iter().chain(folder));
                let (runtime, options) = (store.create()?, PlayOptions::default());
                if is_over {
                    runtime.replay_finished(&paths, &options)?;
                } else {
                    runtime.replay(&paths, &options)?;
                }
            }
            String::new()
        }
        _ => String::new(),
    };
    output.print(&context, || context.clone())?;
    Ok(DONE)
}

/// Waits a moment for the end of `reply` to reach the transcript, and says whether it did.
fn arrives(reply: &str, transcript: &Path) -> Result<bool> {
    let quoted = serde_json::to_string(reply.trim().lines().next_back().unwrap_or_default())?;
    let mut file = File::open(transcript)?;
    for _ in 0..LOOKS {
        let mut tail = Vec::new();
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        file.read_to_end(&mut tail)?;
        let tail = String::from_utf8_lossy(&tail);
        let whole_lines = &tail[..tail.rfind('\n').unwrap_or_default()];
        if whole_lines.contains(&quoted[1..quoted.len() - 1]) {
            return Ok(true);
        }
        thread::sleep(PAUSE);
    }
    Ok(false)
}

/// The newest protected memories: the decisions that still stand.
fn at_the_start(runtime: &Runtime, caller: &Caller) -> Result<String> {
    let here = Filter { scopes: caller.scopes(), ..Filter::default() };
    let mut memories = runtime.list(&here, usize::MAX)?;
    memories.retain(|memory| memory.protected_floor > 0.0);
    memories.reverse();
    Ok(for_a_prompt(fitting_a_prompt(memories, BUDGET_TOKENS).iter().take(MOST_DECISIONS)))
}
