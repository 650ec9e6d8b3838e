//! The timeline of a person's state, with the reason for each change.

use console::style;
use cortexel::{
    State,
    cognition::{Change, Facet},
    report::{Timeline, Top},
};

use super::{
    page::{Page, printable},
    units::{clock, counted, day},
};

/// A timeline is worth more lines than another list.
const MOMENTS_PER_ITEM: usize = 4;
const MOST_STREAMS: usize = 2;

pub fn timelines(page: &mut Page, timelines: &Top<Timeline>, limit: usize) {
    let shown = if limit == usize::MAX { limit } else { MOST_STREAMS };
    for timeline in timelines.items.iter().take(shown) {
        let title = match timelines.total {
            1 => "State".to_owned(),
            _ => format!("State in {}", timeline.session),
        };
        page.heading(&title, "estimated from activity, not a diagnosis");
        moments(page, timeline, limit.saturating_mul(MOMENTS_PER_ITEM));
        page.line(format!("  At the end: {}", levels(&timeline.state)));
    }
    if timelines.total > shown {
        page.line(format!("  … and {}", counted((timelines.total - shown) as u64, "more stream")));
    }
}

fn moments(page: &mut Page, timeline: &Timeline, limit: usize) {
    let earlier = timeline.moments.len().saturating_sub(limit);
    if earlier > 0 {
        page.line(format!("  … {}", counted(earlier as u64, "earlier change")));
    }
    let mut today = String::new();
    for moment in &timeline.moments[earlier..] {
        if today != day(moment.time) {
            today = day(moment.time);
            page.line(format!("  {}", style(&today).dim()));
        }
        let mut time = clock(moment.time);
        let mut said = moment.prompt.as_ref().map(|text| format!("“{}”", printable(text)));
        for change in &moment.changes {
            let said = style(said.take().unwrap_or_default()).dim();
            page.line(format!(
                "  {time:5}  {}  {:44}  {said}",
                moved(change),
                change.cause.to_string()
            ));
            time.clear();
        }
    }
}

fn moved(change: &Change) -> String {
    let text = style(format!(
        "{:8} {:24}",
        change.facet,
        format!("{} → {}", change.before(), change.after())
    ));
    match (change.facet, change.after()) {
        (Facet::Burnout, "red") => text.red().bold(),
        (Facet::Burnout, "green") => text.green(),
        (Facet::Burnout, _) => text.yellow(),
        _ => text,
    }
    .to_string()
}

fn levels(state: &State) -> String {
    if !state.estimated {
        return "estimation is off".to_owned();
    }
    let State { momentum, burnout, energy, burst, load, .. } = state;
    format!(
        "momentum {momentum}, burnout {burnout}, energy {energy}, burst {burst}, load {load:.2}"
    )
}
