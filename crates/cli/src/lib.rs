//! The `cortexel` command: it translates arguments into calls on the runtime, and shows results.

mod approve;
mod args;
mod audit;
mod built_in;
mod chat;
mod delegate;
mod diff;
mod fact;
mod forecast;
mod frames;
mod health;
mod hook;
mod houdini;
mod import;
mod inquiry;
mod inspect;
mod ledger;
mod mcp;
mod memories;
mod model;
mod person;
mod play;
mod progress;
mod search;
mod show;
mod state;
mod store;
mod sweep;
mod tools;
mod upkeep;
mod verification;

use std::{
    ffi::OsString,
    io::{self, Write},
};

use clap::Parser;
use serde::Serialize;

use crate::{
    args::{Cli, Command},
    store::Store,
};

const DONE: u8 = 0;
const FAILED: u8 = 1;
const WRONG_USAGE: u8 = 2;

/// Runs one command line, program name first, and returns its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = Vec::from_iter(arguments);
    let cli = match Cli::try_parse_from(&arguments) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            // From a hook, the status of wrong usage would block the person's every prompt.
            let is_hook = arguments.iter().any(|it| it == "hook");
            return match error.use_stderr() {
                true if is_hook => FAILED,
                true => WRONG_USAGE,
                false => DONE,
            };
        }
    };
    let output = Output { json: cli.json && !matches!(cli.command, Command::Mcp(_)) };
    let store = Store(cli.store.filter(|path| !path.is_empty()).map(Into::into));
    let result = match cli.command {
        Command::Run(run) => play::run(run, &store, &output),
        Command::Replay(replay) => play::replay(replay, store, &output),
        Command::Remember(remember) => memories::remember(*remember, &store, &output),
        Command::Recall(recall) => search::recall(*recall, &store, &output),
        Command::List(list) => search::list(*list, &store, &output),
        Command::Update(update) => memories::update(update, &store, &output),
        Command::Forget(forget) => memories::forget(forget, &store, &output),
        Command::Pin(pin) => memories::pin(pin, &store, &output),
        Command::Unpin(unpin) => memories::pin(unpin.into(), &store, &output),
        Command::Unhide { id } => memories::unhide(&id, &store, &output),
        Command::State(levels) => state::state(levels, &store, &output),
        Command::Intake(intake) => person::intake(intake, &store, &output),
        Command::Biometrics(samples) => person::biometrics(samples, &store, &output),
        Command::Chat(chat) => chat::chat(chat, &store, &output),
        Command::Delegate(delegate) => delegate::delegate(delegate, &store, &output),
        Command::Approve(approve) => approve::approve(approve, &store, &output),
        Command::Suspend { agent } => approve::suspend(&agent, true, &store, &output),
        Command::Resume { agent } => approve::suspend(&agent, false, &store, &output),
        Command::Audit(audit) => audit::audit(audit, &store, &output),
        Command::Fact(fact) => fact::fact(fact, &store, &output),
        Command::Ledger(ledger) => ledger::ledger(ledger, &store, &output),
        Command::Claim(claim) => verification::claim(claim, &store, &output),
        Command::Safeguard(guard) => verification::safeguard(guard, &store, &output),
        Command::Health(health) => health::health(health, &store, &output),
        Command::Patterns => inquiry::patterns(&store, &output),
        Command::Inquiry(asked) => inquiry::inquiry(asked, &store, &output),
        Command::Mcp(mcp) => mcp::mcp(mcp, &store),
        Command::Hook => hook::hook(&store, &output),
        Command::Houdini(houdini) => houdini::houdini(houdini, &output),
        Command::Tools => tools::tools(&output),
        Command::Call { tool, arguments } => tools::call(&tool, &arguments, &store, &output),
        Command::Model(model) => model::model(model, &output),
        Command::Forecast(forecast) => forecast::forecast(forecast, &store, &output),
        Command::Frames(frames) => frames::frames(frames, &output),
        Command::Sweep(sweep) => sweep::sweep(sweep, &store, &output),
        Command::Diff(diff) => diff::diff(diff, &output),
        Command::Inspect(inspect) => inspect::inspect(inspect, &store, &output),
        Command::Sleep => upkeep::sleep(&store, &output),
        Command::Status => upkeep::status(&store, &output),
        Command::Configure(configure) => upkeep::configure(configure, &store, &output),
        Command::Import(import) => import::import(import, &store, &output),
        Command::Export(export) => upkeep::export(export, &store, &output),
        Command::Backup(backup) => upkeep::backup(backup, &store, &output),
        Command::Compact => upkeep::compact(&store, &output),
        Command::Doctor(doctor) => upkeep::doctor(doctor, &store, &output),
        Command::Sample(sample) => built_in::sample(sample, &output),
        Command::Schema(schema) => built_in::schema(schema, &output),
        Command::Completions(completions) => built_in::completions(completions, &output),
    };
    result.unwrap_or_else(|error| {
        let message = format!("{error:#}");
        let _ = writeln!(io::stderr(), "error: {}", show::printable(&message));
        let _ = output.print(&serde_json::json!({ "error": message }), String::new);
        FAILED
    })
}

/// Standard output, which gets either one JSON value or text for a person.
struct Output {
    json: bool,
}

impl Output {
    fn print(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> anyhow::Result<()> {
        let text = if self.json { serde_json::to_string(value)? + "\n" } else { text() };
        // Flushed here, since Python does not do it for us when it hosts the command.
        let mut stdout = io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            // The reader, such as `head`, has all that it wants.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => Ok(written?),
        }
    }
}
