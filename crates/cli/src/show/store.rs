//! What the commands on a store print.

use std::path::Path;

use console::style;
use cortexel::{
    Compacted, Diagnosis, Forgotten, Hit, Id, Memory, MemoryState, Settings, Severity, SleepReport,
    StoreStatus, VectorCensus, acting::Tool, memory::Explanation, report::Status,
};
use indicatif::DecimalBytes;

use super::{
    page::{Page, printable},
    units::{counted, date, day, number},
};

const NO_MEMORIES: &str = "No memories. `cortexel remember TEXT` adds one.\n";

/// Enough of an id for `forget` and `pin` to find it.
fn short(id: Id) -> String {
    id.to_string()[..10].to_owned()
}

fn standing(memory: &Memory) -> String {
    match memory.state {
        _ if memory.hidden => "hidden".to_owned(),
        _ if memory.superseded.is_some() => "superseded".to_owned(),
        _ if memory.merged_into.is_some() => "merged".to_owned(),
        _ if memory.protected_floor > 0.0 => "pinned".to_owned(),
        MemoryState::Volatile => String::new(),
        state => state.name().to_owned(),
    }
}

pub fn hits(hits: &[Hit], explain: bool) -> String {
    let mut page = Page::new(true);
    for hit in hits {
        let about =
            [short(hit.id), day(hit.created), standing(hit), hit.scope.clone().unwrap_or_default()];
        page.heading(&format!("{:.2}", hit.score), &about.join(" "));
        hit.payload.lines().for_each(|line| page.line(format!("  {}", printable(line))));
        if let Some(link) = hit.explanation.and_then(|it| it.association) {
            let how = if link.deep { "found by a deeper search" } else { "brought back" };
            let mut line = format!("  {how} through {}", short(link.via));
            if explain {
                let fading = hit.score / hit.relevance;
                line += &format!(": link {:.2} × fading {fading:.2}", link.relevance);
            }
            page.line(style(line).dim().to_string());
        } else if let Some(Explanation { words, neighbours, meaning, date, .. }) =
            hit.explanation.filter(|_| explain)
        {
            let fading = hit.score / hit.relevance;
            let meaning =
                if meaning > 0.0 { format!(" + meaning {meaning:.2}") } else { "".into() };
            let sum = format!(
                "  (words {words:.2} + neighbours {neighbours:.2}{meaning}) × date {date:.2} × fading {fading:.2}"
            );
            page.line(style(sum).dim().to_string());
        }
    }
    page.finish()
}

pub fn memories(memories: &[Memory], has_more: bool) -> String {
    let mut page = Page::new(false);
    if has_more {
        page.line(style("  … --all shows the earlier ones").dim().to_string());
    }
    page.table(
        "<<><<",
        memories.iter().map(|memory| {
            [
                short(memory.id),
                date(memory.created),
                format!("{:.2}", memory.utility),
                standing(memory),
                memory.payload.clone(),
            ]
        }),
    );
    if memories.is_empty() && !has_more { NO_MEMORIES.to_owned() } else { page.finish() }
}

pub fn forgotten(Forgotten { memories, traces, also_in }: &Forgotten) -> String {
    let mut text = format!("Erased {}", counted(memories.len() as u64, "memory"));
    if *traces > 0 {
        text +=
            &format!(", and {} in prompts, commands and titles", counted(*traces as u64, "trace"));
    }
    text += ".\n";
    if !also_in.is_empty() {
        let ids: Vec<_> = also_in.iter().take(10).map(|&id| short(id)).collect();
        let others = counted(also_in.len() as u64, "other memory");
        text += &format!("The same words are still in {others}: {}\n", ids.join(" "));
    }
    text
}

pub fn sleep(report: &SleepReport) -> String {
    let [pruned, staged, revived] =
        [&report.pruned, &report.staged, &report.revived].map(|it| number(it.len() as u64));
    let attended = number(report.attention_updated);
    let mut text = format!(
        "Slept: {attended} took attention, {pruned} pruned, {staged} consolidated, {revived} revived.\n"
    );
    if !report.merged.is_empty() {
        let merges = report.merged.iter().take(10);
        let merges =
            Vec::from_iter(merges.map(|it| format!("{} into {}", short(it.id), short(it.into))));
        text += &format!(
            "Merged {}: {}\n",
            counted(report.merged.len() as u64, "repeat"),
            merges.join(", ")
        );
    }
    text
}

pub fn tools(tools: &[Tool]) -> String {
    let mut page = Page::new(false);
    let row =
        |tool: &Tool| [tool.name.to_owned(), tool.gate.to_string(), tool.description.to_owned()];
    page.table("<<<", tools.iter().map(row));
    page.finish()
}

fn vectors(VectorCensus { embedder, embedded, own, waiting, .. }: VectorCensus) -> String {
    let name = format!("{embedder:?}").to_lowercase();
    let mut text = format!("{} by {name}", number(embedded as u64));
    if own > 0 {
        text += &format!(", {} your own", number(own as u64));
    }
    if waiting > 0 {
        text +=
            &format!("; {} wait for `cortexel configure embedder={name}`", number(waiting as u64));
    }
    text
}

pub fn status(path: &Path, status: &Status, store: Option<&StoreStatus>) -> String {
    let Some(store) = store else {
        return format!(
            "There is no store in {} yet. `cortexel remember TEXT` makes one.\n",
            path.display()
        );
    };
    let mut page = Page::new(true);
    let states = status.memories;
    let by_state = [
        states.volatile,
        states.staged_for_sync,
        states.consolidated,
        states.archived,
        status.protected,
    ];
    let [volatile, staged, consolidated, archived, pinned] = by_state.map(number);
    let mut rows = vec![
        (
            "memories",
            format!(
                "{}: {volatile} volatile, {staged} staged, {consolidated} consolidated, {archived} archived; {pinned} pinned",
                number(states.total())
            ),
        ),
        ("vectors", vectors(status.vectors)),
        (
            "sessions",
            format!(
                "{}: {}, {}",
                number(status.sessions),
                counted(status.prompts, "prompt"),
                counted(status.tool_calls, "tool call")
            ),
        ),
        (
            "database",
            format!(
                "{}, {}, format {}",
                DecimalBytes(store.database_bytes),
                counted(store.inputs, "input"),
                store.format
            ),
        ),
        ("state hash", status.state_hash.to_string()),
    ];
    rows.extend(
        (status.time.unix() > 0.0).then(|| ("last event", format!("{} UTC", date(status.time)))),
    );
    rows.extend(store.read_only.clone().map(|reason| ("read-only", reason)));
    page.heading("Store", &store.path);
    page.table("<<", rows.into_iter().map(|(name, value)| [name.to_owned(), value]));
    page.finish()
}

/// Every setting, or those that differ from `before`.
pub fn settings(settings: &Settings, before: Option<&Settings>, embedded: u64) -> String {
    let shown = settings
        .iter()
        .filter(|&(key, value)| before.is_none_or(|before| before.get(key) != Some(value)));
    let mut text: String = shown.map(|(key, value)| format!("{key} = {value}\n")).collect();
    if embedded > 0 {
        text += &format!("Embedded {}.\n", counted(embedded, "memory"));
    }
    if text.is_empty() { "Nothing changed.\n".to_owned() } else { text }
}

pub fn written(verb: &str, memories: u64, path: &str) -> String {
    format!("{verb} {} to {}\n", counted(memories, "memory"), printable(path))
}

pub fn compacted(compacted: &Compacted) -> String {
    let [before, after] = [compacted.bytes_before, compacted.bytes_after].map(DecimalBytes);
    format!(
        "Dropped {} of history: {before} → {after}\n",
        counted(compacted.inputs_dropped, "input")
    )
}

pub fn diagnosis(diagnosis: &Diagnosis) -> String {
    let line = |finding: &cortexel::Finding| {
        let status = match finding.status {
            Severity::Ok => style("ok     ").green(),
            Severity::Warning => style("warning").yellow(),
            Severity::Error => style("error  ").red().bold(),
        };
        format!("{status}  {:8}  {}\n", finding.check, printable(&finding.detail))
    };
    diagnosis.checks.iter().map(line).collect()
}
