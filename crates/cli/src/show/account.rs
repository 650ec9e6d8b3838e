//! The account that `run` and `replay` print.

use cortexel::{
    Memory, MemoryState, Played,
    report::{Report, Top},
};

use super::{
    page::{Page, printable},
    states::timelines,
    units::{clock, counted, date, duration, number, rough},
};

pub fn account(title: &str, report: &Report, played: &Played, limit: usize) -> String {
    let mut page = Page::new(limit == usize::MAX);
    summary(&mut page, title, report, played);
    sessions(&mut page, report);
    time(&mut page, report);
    tokens(&mut page, report);
    tools(&mut page, report);
    files(&mut page, report);
    timelines(&mut page, &report.timelines, limit);
    memories(&mut page, "Kept", "by utility now", &report.kept);
    memories(&mut page, "Faded", "archived; recall still finds them", &report.faded);
    recalls(&mut page, played);
    problems(&mut page, report, played, limit);
    page.heading("State hash", &report.status.state_hash.to_string());
    page.finish()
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
    let span = match report.session_list.items.first() {
        _ if is_empty => "nothing happened".to_owned(),
        Some(first) => format!("{} to {} UTC", date(first.started), date(status.time)),
        None => format!("until {} UTC", date(status.time)),
    };
    page.heading(title, &span);
    if status.sessions > 0 {
        let failed = status.tool_errors - status.refusals;
        page.line(format!(
            "  {}, {}, {}{}, {}",
            counted(status.sessions, "session"),
            counted(status.prompts, "prompt"),
            counted(status.tool_calls, "tool call"),
            in_brackets(&listed(&[(failed, "failed"), (status.refusals, "refused")])),
            counted(status.interrupts, "interrupt"),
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
        page.line(format!("  {all} ({by_state}); sleep passes: {passes}"));
    }
    let privacy = listed(&[
        (played.redactions, "credential(s) redacted"),
        (played.excluded_sessions, "session(s) of excluded projects left out"),
    ]);
    if !privacy.is_empty() {
        page.line(format!("  {privacy}"));
    }
    for timing in played.timings.iter().filter(|timing| timing.count > 0) {
        let (all, each) =
            (duration(timing.seconds), duration(timing.seconds / timing.count as f64));
        page.line(format!("  {} {} took {all}, {each} each", number(timing.count), timing.what));
    }
}

fn sessions(page: &mut Page, Report { session_list, sub_agents, .. }: &Report) {
    if session_list.total > 0 {
        page.heading("Sessions", "");
        page.table(
            "<>>><<",
            session_list.items.iter().map(|session| {
                let info = &session.info;
                [
                    date(session.started),
                    duration(session.ended.since(session.started)),
                    counted(session.prompts, "prompt"),
                    counted(session.tool_calls, "call"),
                    info.project.rsplit(['/', '\\']).next().unwrap_or_default().to_owned(),
                    if info.title.is_empty() { &info.name } else { &info.title }.clone(),
                ]
            }),
        );
        page.rest(session_list.items.len(), session_list.total);
    }
    if sub_agents.total > 0 {
        page.heading("Sub-agents", "");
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
        page.rest(sub_agents.items.len(), sub_agents.total);
    }
}

fn time(page: &mut Page, report: &Report) {
    const BAR: f64 = 24.0;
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
        shares.map(|(name, seconds)| {
            let share = seconds / active;
            let bar = "█".repeat((share * BAR).round() as usize);
            [name.to_owned(), duration(seconds), format!("{:.0}%", share * 100.0), bar]
        }),
    );
}

fn tokens(page: &mut Page, report: &Report) {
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
    page.table("<>>>>>", [header].into_iter().chain(rows));
}

fn tools(page: &mut Page, Report { tools, repeated_failures: failures, .. }: &Report) {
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
    if failures.total > 0 {
        page.heading("Repeated failures", "");
        for failure in &failures.items {
            let (tool, target) = (printable(&failure.tool), printable(&failure.target));
            page.line(format!("  {:>3}×  {tool}  {target}", failure.count));
            if !failure.error.is_empty() {
                page.line(format!("        {}", printable(&failure.error)));
            }
        }
        page.rest(failures.items.len(), failures.total);
    }
}

fn files(page: &mut Page, Report { files_changed: files, session_list, .. }: &Report) {
    if files.total == 0 {
        return;
    }
    // Within one project, its folder says nothing.
    let project = match session_list.items.as_slice() {
        [first, rest @ ..] if rest.iter().all(|it| it.info.project == first.info.project) => {
            &first.info.project
        }
        _ => "",
    };
    page.heading("Files changed", "");
    page.table(
        "><",
        files.items.iter().map(|file| {
            let within =
                file.path.strip_prefix(project).and_then(|it| it.strip_prefix(['/', '\\']));
            let path = within.filter(|_| !project.is_empty()).unwrap_or(&file.path);
            [format!("{}×", file.edits), path.to_owned()]
        }),
    );
    page.rest(files.items.len(), files.total);
}

fn memories(page: &mut Page, title: &str, note: &str, memories: &Top<Memory>) {
    if memories.total == 0 {
        return;
    }
    page.heading(title, note);
    page.table(
        "><<<",
        memories.items.iter().map(|memory| {
            let mut notes = Vec::new();
            if memory.protected_floor > 0.0 {
                notes.push("pinned".to_owned());
            }
            if memory.state == MemoryState::Consolidated {
                notes.push("consolidated".to_owned());
            } else if memory.attended_count > 0 {
                notes.push(format!("attended {}×", memory.attended_count));
            }
            let origin = memory.citation.as_ref().map(|citation| {
                let session: String =
                    memory.session.iter().flat_map(|it| it.chars()).take(8).collect();
                format!("{session}:{}", citation.line)
            });
            [
                format!("{:.2}", memory.utility),
                origin.unwrap_or_default(),
                notes.join(", "),
                memory.payload.clone(),
            ]
        }),
    );
    page.rest(memories.items.len(), memories.total);
}

fn recalls(page: &mut Page, played: &Played) {
    for recall in &played.recalls {
        page.heading("Recall", &format!("{} “{}”", clock(recall.time), recall.query));
        page.table(
            "><<",
            recall.hits.iter().map(|hit| {
                [format!("{:.2}", hit.score), hit.state.name().to_owned(), hit.payload.clone()]
            }),
        );
    }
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
