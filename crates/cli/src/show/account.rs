//! The account that `run` and `replay` print.

mod memories;

use std::collections::BTreeSet;

use console::Term;
use cortexel::{
    Played,
    report::{Report, Top},
};

use self::memories::{kept_and_faded, recalls};
use super::{
    page::{Page, printable},
    states::states,
    units::{clock, counted, date, day, duration, number, rough},
};

/// In a narrower terminal, the columns that matter least make room for the rest.
const WIDE: u16 = 100;

pub fn account(title: &str, report: &Report, played: &Played, limit: usize) -> String {
    let is_whole = limit == usize::MAX;
    let is_narrow = !is_whole && Term::stdout().size_checked().is_some_and(|(_, it)| it < WIDE);
    let mut page = Page::new(is_whole);
    summary(&mut page, title, report, played);
    sessions(&mut page, report, is_narrow);
    time(&mut page, report);
    tokens(&mut page, report, is_narrow);
    tools(&mut page, report);
    failures(&mut page, report);
    files(&mut page, report);
    states(&mut page, report, limit, is_narrow);
    kept_and_faded(&mut page, report, is_narrow);
    recalls(&mut page, played);
    if !played.facts.is_empty() {
        crate::fact::table(&mut page, &played.facts);
    }
    crate::person::check_ins(&mut page, &played.check_ins);
    crate::inquiry::put_in_a_scene(&mut page, &played.inquiries);
    problems(&mut page, report, played, limit);
    page.heading("State hash", &report.status.state_hash.to_string());
    page.finish()
}

/// `cell`, or nothing: a table leaves out a column that is empty throughout.
fn only_if(is_shown: bool, cell: String) -> String {
    if is_shown { cell } else { String::new() }
}

/// A share in 0..=1 as a percentage and a bar.
fn share(share: f64) -> [String; 2] {
    const BAR: f64 = 24.0;
    [format!("{:.0}%", share * 100.0), "█".repeat((share * BAR).round() as usize)]
}

fn folder_name(path: &str) -> &str {
    path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or_default()
}

/// `text` with paths in `project` made relative to it, or among `several` to its parent.
fn within(project: &str, several: bool, text: &str) -> String {
    let name = folder_name(project);
    let mut text = printable(text);
    for slash in ["/", "\\"].into_iter().filter(|_| !name.is_empty() && name != project) {
        let short = only_if(several, format!("{}{slash}", printable(name)));
        text = text.replace(&format!("{}{slash}", printable(project)), &short);
    }
    text
}

fn are_several<'a>(projects: impl Iterator<Item = &'a String>) -> bool {
    projects.collect::<BTreeSet<_>>().len() > 1
}

fn listed(counts: &[(u64, &str)]) -> String {
    let present = counts.iter().filter(|(count, _)| *count > 0);
    present.map(|(count, what)| format!("{} {what}", number(*count))).collect::<Vec<_>>().join(", ")
}

fn in_brackets(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!(" ({text})") }
}

fn summary(page: &mut Page, title: &str, report: &Report, played: &Played) {
    let status = &report.status;
    let replayed = format!("Replayed {}", counted(played.files, "file"));
    let title = [title, if played.files > 0 { &replayed } else { "" }, "Summary"];
    let title = title.into_iter().find(|title| !title.is_empty()).unwrap_or_default();
    let is_empty = status.sessions + status.memories.total() == 0;
    let span = match report.since {
        _ if is_empty => "no prompts, tool calls or memories were found".to_owned(),
        Some(since) if day(since) == day(status.time) => {
            format!("{} to {} UTC", date(since), clock(status.time))
        }
        Some(since) => format!("{} to {} UTC", date(since), date(status.time)),
        None => format!("until {} UTC", date(status.time)),
    };
    page.heading(title, &span);
    if status.sessions > 0 {
        let failed = status.tool_errors - status.refusals;
        let endings = in_brackets(&listed(&[(failed, "failed"), (status.refusals, "refused")]));
        let calls = format!(", {}{endings}", counted(status.tool_calls, "tool call"));
        page.whole_line(format!(
            "  {}, {}{}{}",
            counted(status.sessions, "session"),
            counted(status.prompts, "prompt"),
            only_if(status.tool_calls > 0, calls),
            only_if(
                status.interrupts > 0,
                format!(", {}", counted(status.interrupts, "interrupt"))
            ),
        ));
    }
    let states = status.memories;
    if states.total() > 0 {
        let by_state = listed(&[
            (states.volatile, "volatile"),
            (states.staged_for_sync, "staged"),
            (states.consolidated, "consolidated"),
            (states.archived, "archived"),
        ]);
        let (all, passes) = (counted(states.total(), "memory"), number(status.sleep_passes));
        let plural = only_if(status.sleep_passes != 1, "es".to_owned());
        page.whole_line(format!("  {all} ({by_state}), {passes} sleep pass{plural}"));
    }
    if played.redactions > 0 {
        page.line(format!("  {} redacted", counted(played.redactions, "credential")));
    }
    if played.excluded_sessions > 0 {
        page.line(format!("  {} excluded", counted(played.excluded_sessions, "session")));
    }
    if !played.skipped.is_empty() {
        page.line(format!("  {} skipped, see below", counted(played.skipped.len() as u64, "item")));
    }
    for timing in played.timings.iter().filter(|timing| timing.count > 0) {
        let (all, each) =
            (duration(timing.seconds), duration(timing.seconds / timing.count as f64));
        page.line(format!("  {} {} took {all}, {each} each", number(timing.count), timing.what));
    }
}

fn latest<T>(list: &Top<T>) -> String {
    let (shown, total) = (list.items.len(), list.total);
    only_if(shown < total, format!("the latest {shown} of {}", number(total as u64)))
}

fn sessions(page: &mut Page, Report { session_list, sub_agents, .. }: &Report, is_narrow: bool) {
    if session_list.total > 0 {
        page.heading("Sessions", &latest(session_list));
        let has_calls = session_list.items.iter().any(|session| session.tool_calls > 0);
        page.table(
            "<>>>><<",
            session_list.items.iter().map(|session| {
                let (info, tokens) = (&session.info, session.tokens.total());
                [
                    date(session.started),
                    only_if(!is_narrow, duration(session.ended.since(session.started))),
                    counted(session.prompts, "prompt"),
                    only_if(has_calls, counted(session.tool_calls, "call")),
                    only_if(
                        !is_narrow && session_list.total > 1 && tokens > 0,
                        format!("{} tokens", rough(tokens)),
                    ),
                    only_if(!is_narrow, folder_name(&info.project).to_owned()),
                    if info.title.is_empty() { &info.name } else { &info.title }.clone(),
                ]
            }),
        );
    }
    if sub_agents.total > 0 {
        page.heading("Sub-agents", &latest(sub_agents));
        page.table(
            ">><",
            sub_agents.items.iter().map(|agent| {
                let tokens = format!("{} tokens", rough(agent.tokens.total()));
                [
                    counted(agent.tool_calls, "call"),
                    tokens,
                    format!("{} › {}", agent.parent, agent.name),
                ]
            }),
        );
    }
}

fn time(page: &mut Page, report: &Report) {
    let used = report.time_use;
    let active = used.tools + used.model + used.person;
    if used.tools + used.model == 0.0 {
        return;
    }
    let breaks = format!("and {} of breaks", duration(used.away));
    page.heading(
        "Time",
        &format!("{} at work {}", duration(active), if used.away > 0.0 { &breaks } else { "" }),
    );
    let shares = [("model", used.model), ("tools", used.tools), ("person", used.person)];
    page.table(
        "<>><",
        shares.into_iter().filter(|&(_, seconds)| seconds > 0.0).map(|(name, seconds)| {
            let [percent, bar] = share(seconds / active);
            [name.to_owned(), duration(seconds), percent, bar]
        }),
    );
}

fn tokens(page: &mut Page, report: &Report, is_narrow: bool) {
    let used: Vec<_> = report.models.iter().filter(|model| model.tokens.total() > 0).collect();
    if used.is_empty() {
        return;
    }
    page.heading("Tokens", "");
    let header = ["", "replies", "input", "output", "cache read", "cache write"].map(String::from);
    let rows = used.iter().map(|it| {
        let name = if it.model.is_empty() { "unnamed model" } else { &it.model };
        let counts =
            [it.tokens.input, it.tokens.output, it.tokens.cache_read, it.tokens.cache_write];
        let [input, output, read, written] = counts.map(rough);
        [name.to_owned(), number(it.calls), input, output, read, written]
    });
    let rows =
        [header].into_iter().chain(rows).map(|[name, replies, input, output, read, written]| {
            [name, only_if(!is_narrow, replies), input, output, read, written]
        });
    page.table("<>>>>>", rows);
}

fn tools(page: &mut Page, Report { tools, .. }: &Report) {
    if tools.total > 0 {
        page.heading("Tools", "by time, which includes waiting for approval");
        page.table(
            "<>>>",
            tools.items.iter().map(|tool| {
                let errors =
                    if tool.errors > 0 { counted(tool.errors, "error") } else { String::new() };
                [tool.name.clone(), counted(tool.calls, "call"), duration(tool.seconds), errors]
            }),
        );
        page.rest(tools.items.len(), tools.total);
    }
}

fn failures(page: &mut Page, Report { repeated_failures: failures, .. }: &Report) {
    if failures.total == 0 {
        return;
    }
    page.heading("Repeated failures", "");
    let several = are_several(failures.items.iter().map(|failure| &failure.project));
    for failure in &failures.items {
        let [target, error] = [
            (&failure.target, failure.targets, "targets"),
            (&failure.error, failure.errors, "errors"),
        ]
        .map(|(first, count, what)| {
            only_if(count > 1, format!("{count} {what}, first: "))
                + &within(&failure.project, several, first)
        });
        page.line(format!("  {:>3}×  {}  {target}", failure.count, printable(&failure.tool)));
        if !error.is_empty() {
            page.line(format!("        {error}"));
        }
    }
    page.rest(failures.items.len(), failures.total);
}

fn files(page: &mut Page, Report { files_changed: files, .. }: &Report) {
    if files.total == 0 {
        return;
    }
    page.heading("Files changed", "");
    let several = are_several(files.items.iter().map(|file| &file.project));
    page.table(
        "><",
        files
            .items
            .iter()
            .map(|it| [format!("{}×", it.edits), within(&it.project, several, &it.path)]),
    );
    page.rest(files.items.len(), files.total);
}

fn problems(page: &mut Page, report: &Report, played: &Played, limit: usize) {
    if !played.skipped.is_empty() {
        page.heading("Skipped", "");
        for skipped in played.skipped.iter().take(limit) {
            let line = if skipped.line > 0 { format!(":{}", skipped.line) } else { String::new() };
            page.whole_line(format!(
                "  {}{line}: {}",
                printable(&skipped.file),
                printable(&skipped.reason)
            ));
        }
        page.rest(limit, played.skipped.len());
    }
    if let Some(check) = &report.invariants {
        let checked = counted(check.checked, "observation");
        page.heading("Invariants", &format!("{} broken in {checked}", number(check.broken)));
        check.violations.iter().take(limit).for_each(|it| page.whole_line(format!("  {it}")));
        page.rest(limit, check.broken as usize);
    }
}
