//! `claim` and `safeguard`. The comments on the arguments are the text of `--help`.

use std::io;

use anyhow::{Context, Result, bail};
use cortexel::{
    Id, Runtime, read_text,
    reflecting::verification::{
        ClaimView, Hold, MOST_OUTPUT_BYTES, NewClaim, NewSafeguard, SafeguardEffect, parsed,
    },
};
use serde_json::json;

use crate::{
    DONE, Output,
    search::scope,
    show::page::{Page, printable},
    store::Store,
};

/// So that a slip of one key names nothing else.
const SHORTEST_ID: usize = 4;

#[derive(clap::Args)]
pub struct Claim {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Keep an answer as unverified, and queue it for a verdict
    Add {
        /// The question or request
        intent: String,
        /// What is said to answer it
        answer: String,
        /// Its field of work, which decides how many verdicts it may have
        #[arg(long)]
        domain: Option<String>,
        /// Its project; . is this folder [default: none, so it is global]
        #[arg(long, value_parser = scope)]
        scope: Option<String>,
    },
    /// Show trust, and the claims that wait. This is the default
    List {
        /// Resolved claims too
        #[arg(long)]
        all: bool,
    },
    /// Give a verdict
    Judge {
        /// The claim's id, or the start of it
        id: String,
        #[arg(value_parser = ["verified", "rejected", "fixable", "spec_gamed", "unprovable"])]
        outcome: String,
        /// What was found; needed if fixable or unprovable
        #[arg(long, default_value = "")]
        reason: String,
        /// What would settle it; needed if unprovable
        #[arg(long, default_value = "")]
        what_would_help: String,
    },
    /// Give a fixable claim another answer
    Revise {
        /// The claim's id, or the start of it
        id: String,
        answer: String,
    },
    /// Stop a verified claim from acting as a reflex
    Retire {
        /// The claim's id, or the start of it
        id: String,
    },
    /// Keep the facts and decisions in a model's JSON output, read from standard input
    Keep {
        /// Their project; . is this folder [default: none, so they are global]
        #[arg(long, value_parser = scope)]
        scope: Option<String>,
    },
}

fn only(what: &str, start: &str, ids: impl Iterator<Item = Id>) -> Result<Id> {
    let digits = start.trim().to_lowercase();
    match Vec::from_iter(ids.filter(|it| it.to_string().starts_with(&digits)))[..] {
        [] => bail!("no {what} has an id that starts with {start:?}"),
        [id] if digits.len() >= SHORTEST_ID => Ok(id),
        _ => bail!("give more of the {what}'s id"),
    }
}

fn describe(page: &mut Page, it: &ClaimView) {
    let notes = [
        (it.hold == Some(Hold::Deferred), ", deferred until the burst ends"),
        (it.hold == Some(Hold::Halted), ", halted at RED"),
        (it.reflex, ", a reflex"),
        (it.motor, " that makes its call"),
        (it.retired, ", retired"),
    ];
    let notes = String::from_iter(notes.into_iter().filter(|it| it.0).map(|it| it.1));
    page.whole_line(format!("{}  {}{notes}", it.id, it.claim.state));
    for (name, text) in [
        ("intent", &it.text.intent),
        ("answer", &it.answer),
        ("tool", &it.tool.clone().unwrap_or_default()),
        ("reason", &it.finding.reason),
        ("would help", &it.finding.what_would_help),
    ] {
        if !text.is_empty() {
            page.whole_line(format!("  {name}: {}", printable(text)));
        }
    }
}

pub fn claim(asked: Claim, store: &Store, output: &Output) -> Result<u8> {
    let mut page = Page::new(true);
    let mut change = |id: &str, change: &dyn Fn(&Runtime, Id) -> Result<ClaimView>| {
        let runtime = store.existing()?;
        let id = only("claim", id, runtime.claims(true)?.iter().map(|it| it.id))?;
        let claim = change(&runtime, id)?;
        describe(&mut page, &claim);
        anyhow::Ok(json!(claim))
    };
    let result = match asked.action.unwrap_or(Action::List { all: false }) {
        Action::Judge { id, outcome, reason, what_would_help } => {
            let verdict =
                json!({"outcome": outcome, "reason": reason, "what_would_help": what_would_help});
            change(&id, &|it, id| Ok(it.judge(id, parsed(&verdict).map_err(anyhow::Error::msg)?)?))?
        }
        Action::Revise { id, answer } => change(&id, &|it, id| Ok(it.revise(id, &answer)?))?,
        Action::Retire { id } => {
            change(&id, &|it, id| Ok(it.retire_reflex(id).and_then(|()| it.get_claim(id))?))?
        }
        Action::Add { intent, answer, domain, scope } => {
            let claim = NewClaim { domain, scope, ..NewClaim::new(intent, answer) };
            let made = store.create()?.claim(claim)?;
            page.line(made.claim_id.map_or_else(
                || format!("verification is off, so it is the plain memory {}", made.trace_id),
                |it| it.to_string(),
            ));
            json!(made)
        }
        Action::List { all } => {
            let runtime = store.or_empty()?;
            let (trust, claims) = (runtime.trust()?, runtime.claims(all)?);
            let counts = format!("{} verified, {} refuted", trust.verified, trust.refuted);
            page.heading("Trust", &format!("{:.2} ({}): {counts}", trust.score, trust.tier));
            page.heading("Claims", if claims.is_empty() { "none" } else { "" });
            claims.iter().for_each(|it| describe(&mut page, it));
            json!({"trust": trust, "claims": claims})
        }
        Action::Keep { scope } => {
            let text = read_text(io::stdin(), MOST_OUTPUT_BYTES as u64);
            let text = text.context("cannot read standard input")?;
            let kept = store.create()?.keep_output(&text, scope.as_deref())?;
            kept.facts.iter().chain(&kept.decisions).for_each(|it| page.line(it.to_string()));
            json!(kept)
        }
    };
    output.print(&result, || page.finish())?;
    Ok(DONE)
}

#[derive(clap::Args)]
pub struct Safeguard {
    #[command(subcommand)]
    action: Option<Guard>,
}

#[derive(clap::Subcommand)]
enum Guard {
    /// Have the gate refuse a tool, from now on
    Forbid {
        tool: String,
        #[command(flatten)]
        why: Why,
    },
    /// Have models told something in every turn
    Warn {
        /// The tool that it is about
        #[arg(long)]
        tool: Option<String>,
        #[command(flatten)]
        why: Why,
    },
    /// List the decisions that hold. This is the default
    List,
    /// End a decision
    Lift {
        /// Its id, or the start of it
        id: String,
    },
}

#[derive(clap::Args)]
struct Why {
    /// Your decision, in words
    reason: String,
    /// What it concerns
    #[arg(long, default_value = "safety", value_parser = ["safety", "consent"])]
    kind: String,
}

pub fn safeguard(asked: Safeguard, store: &Store, output: &Output) -> Result<u8> {
    let mut page = Page::new(true);
    let mut add = |effect, tool: Option<String>, Why { reason, kind }| {
        let kind = serde_json::from_value(kind.into())?;
        let runtime = store.create()?;
        let doubt = tool.as_deref().and_then(|it| runtime.doubt_about_tool(it));
        let id = runtime.add_safeguard(NewSafeguard { kind, effect, tool, reason })?;
        doubt.iter().for_each(|it| eprintln!("warning: {}", printable(it)));
        page.line(id.to_string());
        anyhow::Ok(json!({ "id": id }))
    };
    let result = match asked.action.unwrap_or(Guard::List) {
        Guard::Forbid { tool, why } => add(SafeguardEffect::Forbid, Some(tool), why)?,
        Guard::Warn { tool, why } => add(SafeguardEffect::Warn, tool, why)?,
        Guard::Lift { id } => {
            let runtime = store.existing()?;
            let id = only("safeguard", &id, runtime.safeguards()?.iter().map(|it| it.id))?;
            runtime.lift_safeguard(id)?;
            page.line(format!("lifted {id}"));
            json!({ "lifted": id })
        }
        Guard::List => {
            let all = store.or_empty()?.safeguards()?;
            page.heading("Safeguards", if all.is_empty() { "none" } else { "" });
            for it in &all {
                let is_a_ban = it.safeguard.effect == SafeguardEffect::Forbid;
                let effect = if is_a_ban { "forbid" } else { "warn" };
                let tool = String::from_iter(it.safeguard.tool.iter().map(|it| format!(" {it}")));
                page.whole_line(printable(&format!("{}  {effect}{tool}: {}", it.id, it.reason)));
            }
            json!(all)
        }
    };
    output.print(&result, || page.finish())?;
    Ok(DONE)
}
