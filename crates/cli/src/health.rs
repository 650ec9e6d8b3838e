//! `health`. The comments on the arguments are the text of `--help`.

use cortexel::audit::{self, AgentHealth, Recommended};

use crate::{
    DONE, Output,
    show::{
        page::{Page, printable},
        units::{counted, date},
    },
    store::Store,
};

#[derive(clap::Args)]
pub struct Health {
    /// Also list the recommendations that were recorded
    #[arg(long)]
    history: bool,
}

pub fn health(asked: Health, store: &Store, output: &Output) -> anyhow::Result<u8> {
    let health = store.or_empty()?.health()?;
    output.print(&health, || account(&health, asked.history))?;
    Ok(DONE)
}

fn account(health: &audit::Health, history: bool) -> String {
    let mut page = Page::new(true);
    page.heading("Health", "over the last 50 calls of each");
    let row = |it: &AgentHealth| {
        let rate = it.success_rate.map(|rate| format!("{:.0}% succeeded", rate * 100.0));
        [it.name.clone(), counted(it.operations.into(), "call"), rate.unwrap_or_default()]
    };
    page.table("<>>", [&health.overall].into_iter().chain(&health.agents).map(row));
    page.heading("Recommendations", if health.recommendations.is_empty() { "none" } else { "" });
    for it in &health.recommendations {
        let line = format!("{} {} {}: {}", it.severity, it.kind, it.target, it.rationale);
        page.line(format!("  {}", printable(&line)));
    }
    if history {
        page.heading("History", &counted(health.history.len() as u64, "recommendation"));
        let row = |Recommended { time, recommendation: it, .. }: &Recommended<_>| {
            [date(*time), it.severity.to_string(), it.kind.clone(), it.target.clone()]
        };
        page.table("<<<<", health.history.iter().map(row));
    }
    page.finish()
}
