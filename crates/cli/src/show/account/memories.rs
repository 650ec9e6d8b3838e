//! What was kept, what faded, and what a scene recalled.

use cortexel::{
    Memory, MemoryState, Played,
    report::{Report, Top},
};

use super::{only_if, share};
use crate::show::{
    page::Page,
    units::{clock, day, number},
};

/// Outside any session, a sample this much smaller than the whole says nothing about it.
const MEANINGLESS_SAMPLE: usize = 10;

pub(super) fn kept_and_faded(page: &mut Page, report: &Report, is_narrow: bool) {
    let Report { kept, faded, status, .. } = report;
    let shown = kept.items.len() + faded.items.len();
    if status.sessions == 0 && kept.total + faded.total > shown * MEANINGLESS_SAMPLE {
        return census(page, report);
    }
    list(page, ["Kept", "by utility now"], kept, is_narrow, |it| format!("{:.2}", it.utility));
    let heading = ["Faded", "archived, the latest first; recall still finds them"];
    list(page, heading, faded, is_narrow, |it| day(it.created));
}

fn census(page: &mut Page, Report { status, .. }: &Report) {
    let states = status.memories;
    page.heading("Memories", "--all lists them");
    let rows = [
        ("in working memory", states.volatile),
        ("consolidated", states.staged_for_sync + states.consolidated),
        ("faded", states.archived),
        ("pinned, of all these", status.protected),
    ];
    page.table(
        "<>><",
        rows.into_iter().filter(|&(_, count)| count > 0).map(|(name, count)| {
            let [percent, bar] = share(count as f64 / states.total() as f64);
            [name.to_owned(), number(count), percent, bar]
        }),
    );
}

fn list(
    page: &mut Page,
    [title, note]: [&str; 2],
    memories: &Top<Memory>,
    is_narrow: bool,
    lead: impl Fn(&Memory) -> String,
) {
    if memories.total == 0 {
        return;
    }
    page.heading(title, note);
    page.table(
        "><<<",
        memories
            .items
            .iter()
            .map(|it| [lead(it), only_if(!is_narrow, origin(it)), notes(it), plain(&it.payload)]),
    );
    page.rest(memories.items.len(), memories.total);
}

/// The start of its session's name, and its line.
fn origin(memory: &Memory) -> String {
    let session: String = memory.session.iter().flat_map(|it| it.chars()).take(8).collect();
    memory.citation.as_ref().map(|it| format!("{session}:{}", it.line)).unwrap_or_default()
}

fn notes(memory: &Memory) -> String {
    let speaker = match memory.source.as_deref() {
        Some("user") => "you",
        Some("ai") => "agent",
        _ => "",
    };
    let standing = match memory.attended_count {
        _ if memory.state == MemoryState::Consolidated => "consolidated".to_owned(),
        0 => String::new(),
        count => format!("attended {count}×"),
    };
    let notes = [speaker, if memory.protected_floor > 0.0 { "pinned" } else { "" }, &standing];
    notes.into_iter().filter(|note| !note.is_empty()).collect::<Vec<_>>().join(", ")
}

/// A reply without the Markdown that is noise on one line.
fn plain(text: &str) -> String {
    let lines = text.lines().map(|line| match line.trim_start_matches('#') {
        heading if heading.starts_with(' ') => heading,
        _ => line,
    });
    lines.collect::<Vec<_>>().join(" ").replace("**", "")
}

pub(super) fn recalls(page: &mut Page, played: &Played) {
    for recall in &played.recalls {
        page.heading("Recall", &format!("{} “{}”", clock(recall.time), recall.query));
        if recall.hits.is_empty() {
            page.line("  nothing found");
        }
        page.table(
            "><<",
            recall.hits.iter().map(|hit| {
                [format!("{:.2}", hit.score), hit.state.name().to_owned(), hit.payload.clone()]
            }),
        );
    }
}
