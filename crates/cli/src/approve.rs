//! `approve`, `suspend` and `resume`: the person's say over agents in other programs.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};
use cortexel::{
    Runtime,
    acting::{Approval, Verdict},
};
use serde_json::json;

use crate::{
    DONE, Output,
    show::{printable, verbatim},
    store::Store,
};

/// So that a slip of one key approves no other call.
const SHORTEST_ID: usize = 4;

#[derive(clap::Args)]
pub struct Approve {
    /// A call's id, or the start of it. Without one, a terminal asks about each call that waits,
    /// and a script gets the list
    id: Option<String>,
    /// Also allow its tool for the rest of its session
    #[arg(long, requires = "id", conflicts_with = "reject")]
    session: bool,
    /// Refuse it
    #[arg(long, requires = "id")]
    reject: bool,
    /// Tell the agent why it is refused
    #[arg(long, requires = "reject", value_name = "TEXT")]
    reason: Option<String>,
    /// Only list the calls that wait
    #[arg(long, conflicts_with = "id")]
    list: bool,
}

/// Characters of no width are harmless in prose, but change what code means.
fn spelt_out(arguments: &str) -> String {
    let shown = |it: char| match u32::from(it) {
        0xad
        | 0x61c
        | 0x200b..=0x200f
        | 0x2028
        | 0x2029
        | 0x2060..=0x2064
        | 0xfeff
        | 0xe0000..=0xe007f => it.escape_default().to_string(),
        _ => it.to_string(),
    };
    verbatim(arguments).chars().map(shown).collect()
}

/// A call as the person must see it to judge it: whole, and with nothing that moves the cursor.
fn described(approval: &Approval, runtime: &Runtime) -> String {
    let Approval { call, tool, arguments, level, agent, until, .. } = approval;
    let undoing = if approval.reversible { "can be undone" } else { "cannot be undone" };
    let seconds = until.since(runtime.now());
    let (id, agent) = (&call.to_string()[..8], printable(agent));
    let lines: String = spelt_out(arguments).lines().map(|it| format!("    {it}\n")).collect();
    format!("{id}  {agent} asks for {tool} ({level}, {undoing}), {seconds:.0} s left\n{lines}")
}

/// The question to put after [`described`].
fn question(approval: &Approval) -> &'static str {
    match approval.can_allow_for_session {
        true => "Run it? [y]es, [a]lways in this session, [N]o: ",
        false => "Run it? [y]es, [N]o: ",
    }
}

/// Anything but a clear yes is no.
fn verdict_in(typed: &str, approval: &Approval) -> Verdict {
    match typed.trim().to_lowercase().as_str() {
        "y" | "yes" => Verdict::Approve,
        "a" | "always" if approval.can_allow_for_session => Verdict::ApproveForSession,
        _ => Verdict::Reject,
    }
}

pub fn approve(approve: Approve, store: &Store, output: &Output) -> Result<u8> {
    let runtime = store.or_empty()?;
    let waiting = runtime.approvals()?;
    let Some(id) = approve.id.map(|it| it.to_lowercase()) else {
        if approve.list || output.json || waiting.is_empty() || !io::stdin().is_terminal() {
            output.print(&waiting, || match waiting.as_slice() {
                [] => "No call is waiting.\n".to_owned(),
                all => all.iter().map(|it| described(it, &runtime)).collect(),
            })?;
        } else {
            waiting.iter().try_for_each(|approval| ask(approval, &runtime))?;
        }
        return Ok(DONE);
    };
    let named = Vec::from_iter(waiting.iter().filter(|it| it.call.to_string().starts_with(&id)));
    let approval = match named.as_slice() {
        [] => bail!("no call that waits has the id {id:?}; `cortexel approve --list` shows them"),
        [only] if id.len() >= SHORTEST_ID => only,
        _ => bail!("give more of the id than {id:?}"),
    };
    let (verdict, done) = match approve {
        Approve { reject: true, .. } => (Verdict::Reject, "Refused"),
        Approve { session: true, .. } => (Verdict::ApproveForSession, "Allowed for its session:"),
        _ => (Verdict::Approve, "Approved"),
    };
    runtime.answer(approval.call, verdict, approve.reason.as_deref())?;
    let result = json!({"call": approval.call, "tool": approval.tool, "verdict": verdict});
    output.print(&result, || format!("{done} {}.\n", approval.tool))?;
    Ok(DONE)
}

fn ask(approval: &Approval, runtime: &Runtime) -> Result<()> {
    write!(io::stderr(), "{}{}", described(approval, runtime), question(approval))?;
    let mut typed = String::new();
    // The end of input is no answer.
    if io::stdin().read_line(&mut typed)? == 0 {
        return Ok(writeln!(io::stderr())?);
    }
    // It may have run out of time meanwhile, and the next still needs its answer.
    if let Err(error) = runtime.answer(approval.call, verdict_in(&typed, approval), None) {
        writeln!(io::stderr(), "{error}")?;
    }
    Ok(())
}

pub fn suspend(agent: &str, suspended: bool, store: &Store, output: &Output) -> Result<u8> {
    let runtime = store.existing()?;
    if suspended { runtime.suspend(agent) } else { runtime.resume(agent) }?;
    let text =
        || format!("{} {}.\n", if suspended { "Suspended" } else { "Resumed" }, printable(agent));
    output.print(&json!({"agent": agent, "suspended": suspended}), text)?;
    Ok(DONE)
}
