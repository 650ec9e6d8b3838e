//! The timeline of a person's state, with the reason for each change.

use std::{collections::BTreeMap, fmt::Display};

use console::{measure_text_width, style};
use cortexel::{
    State,
    cognition::{Change, Facet, Outlook},
    report::{Levels, Moment, Report},
};

use super::{
    page::{Page, printable},
    units::{clock, counted, day, number},
};

/// A timeline is worth more lines than another list.
const MOMENTS_PER_ITEM: usize = 4;
/// More streams than this are counted by level.
const MOST_STREAMS: usize = 4;
const NOTE: &str = "estimated from activity, not a diagnosis";

pub fn states(page: &mut Page, report: &Report, limit: usize, is_narrow: bool) {
    let timelines = &report.timelines;
    if timelines.total > MOST_STREAMS && limit != usize::MAX {
        let Levels { momentum, burnout, energy } = &report.levels;
        page.heading(&format!("{} at the end", counted(timelines.total as u64, "state")), NOTE);
        let rows =
            [("momentum", tally(momentum)), ("burnout", tally(burnout)), ("energy", tally(energy))];
        return page.table("<<", rows.map(|(facet, tally)| [facet.to_owned(), tally]));
    }
    for timeline in &timelines.items {
        let title = match timelines.total {
            1 => "State".to_owned(),
            _ => format!("State in {}", timeline.session),
        };
        page.heading(&title, NOTE);
        let earlier = timeline.moments.len().saturating_sub(limit.saturating_mul(MOMENTS_PER_ITEM));
        if earlier > 0 {
            page.line(format!("  … {}", counted(earlier as u64, "earlier change")));
        }
        moments(page, &timeline.moments[earlier..], is_narrow);
        let when = if timeline.moments.is_empty() { "Unchanged" } else { "At the end" };
        page.whole_line(format!("  {when}: {}", levels(&timeline.state)));
        outlook(&timeline.state).into_iter().for_each(|it| page.whole_line(format!("  {it}")));
    }
}

fn tally(counts: &BTreeMap<impl Display, u64>) -> String {
    let each = counts.iter().map(|(level, &count)| format!("{} {level}", number(count)));
    each.collect::<Vec<_>>().join(", ")
}

fn moments(page: &mut Page, moments: &[Moment], is_narrow: bool) {
    let widest = |text: fn(&Change) -> String| {
        let changes = moments.iter().flat_map(|moment| &moment.changes);
        changes.map(|change| measure_text_width(&text(change))).max().unwrap_or(0)
    };
    let (move_width, cause_width) = (widest(moved), widest(|change| change.cause.to_string()));
    let mut today = String::new();
    for moment in moments {
        if today != day(moment.time) {
            today = day(moment.time);
            page.line(format!("  {}", style(&today).dim()));
        }
        let mut time = clock(moment.time);
        let mut said = moment.prompt.as_ref().map(|text| format!("“{}”", printable(text)));
        for change in &moment.changes {
            let cause = change.cause.to_string();
            if is_narrow {
                // The reason is never cut: the terminal wraps it.
                page.whole_line(format!(
                    "  {time:5}  {}: {cause}",
                    coloured(change, moved(change))
                ));
            } else {
                let moved = coloured(change, format!("{:move_width$}", moved(change)));
                let said = style(said.take().unwrap_or_default()).dim();
                page.line(format!("  {time:5}  {moved}  {cause:cause_width$}  {said}"));
            }
            time.clear();
        }
        if let Some(risk) = moment.warning {
            let warning = format!("forecast {:.0}% risk of red within 5 exchanges", 100.0 * risk);
            page.whole_line(format!("  {time:5}  {}", style(warning).yellow()));
        }
    }
}

fn moved(change: &Change) -> String {
    format!("{:8} {} → {}", change.facet, change.before(), change.after())
}

fn coloured(change: &Change, text: String) -> impl Display {
    match (change.facet, change.after()) {
        (Facet::Burnout, "red") => style(text).red().bold(),
        (Facet::Burnout, "green") => style(text).green(),
        (Facet::Burnout, _) => style(text).yellow(),
        _ => style(text),
    }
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

/// The furthest forecast, if there is one.
pub fn outlook(state: &State) -> Option<String> {
    let (ahead, Outlook { momentum, burnout, energy, burst, red_risk }) =
        state.forecast.last_key_value()?;
    Some(format!(
        "Forecast, {ahead} ahead: momentum {momentum}, burnout {burnout}, energy {energy}, burst {burst}, risk of red {:.0}%",
        100.0 * red_risk
    ))
}
