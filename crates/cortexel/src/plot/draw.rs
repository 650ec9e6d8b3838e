//! Lays a figure out and writes its elements.

use super::{
    Figure, Panel,
    axis::{Axis, label},
    style::{Look, SHEET, escaped},
};

const MARGIN: f64 = 18.0;
const PANEL_WIDTH: f64 = 390.0;
const PANEL_HEIGHT: f64 = 270.0;
/// The edges of the plotting area within a panel.
const LEFT: f64 = 62.0;
const RIGHT: f64 = PANEL_WIDTH - 24.0;
const TOP: f64 = 42.0;
const BOTTOM: f64 = PANEL_HEIGHT - 50.0;
/// A generous width for a character of small text, since no font is at hand to measure.
const CHARACTER: f64 = 6.6;
const MARKERS_ON_A_LINE: usize = 24;

pub(super) fn figure(figure: &Figure) -> String {
    let count = figure.panels.len().max(1);
    let columns = if count == 4 { 2 } else { count.min(3) };
    let width = 2.0 * MARGIN + columns as f64 * PANEL_WIDTH;
    let mut names = Vec::new();
    for series in figure.panels.iter().flat_map(|panel| &panel.series) {
        if !names.contains(&series.name.as_str()) {
            names.push(series.name.as_str());
        }
    }

    let (mut body, mut y) = (String::new(), MARGIN + 14.0);
    body += &text(MARGIN, y, "class='cx-title'", &figure.title, (width - 2.0 * MARGIN) / 1.45);
    if !figure.note.is_empty() {
        y += 19.0;
        body += &text(MARGIN, y, "", &figure.note, width - 2.0 * MARGIN);
    }
    body += &legend(figure, &names, width, &mut y);
    for (at, panel) in figure.panels.iter().enumerate() {
        let left = MARGIN + (at % columns) as f64 * PANEL_WIDTH;
        let top = y + 8.0 + (at / columns) as f64 * PANEL_HEIGHT;
        body += &format!("\n<g transform='translate({left} {top})'>{}</g>", chart(panel, &names));
    }
    let height = y + MARGIN + count.div_ceil(columns) as f64 * PANEL_HEIGHT;
    let patterns = String::from_iter((0..names.len()).map(|at| Look(at).pattern()));
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' class='cx-plot' role='img' width='{width}' \
         height='{height}' viewBox='0 0 {width} {height}' font-family='sans-serif' font-size='11'>\
         <title>{}</title>\n<style>{SHEET}</style>\n<defs>{patterns}</defs>\n\
         <rect class='cx-paper' width='{width}' height='{height}' rx='8'/>{body}\n</svg>\n",
        escaped(&figure.title)
    )
}

/// Writes the legend in rows below `y`, and moves `y` to the last of them.
fn legend(figure: &Figure, names: &[&str], width: f64, y: &mut f64) -> String {
    let (mut svg, mut x) = (String::new(), width);
    for (at, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        let is_drawn = |as_bars: bool| {
            let panels = figure.panels.iter().filter(|it| it.groups.is_some() == as_bars);
            panels.flat_map(|panel| &panel.series).any(|series| series.name == *name)
        };
        let room = (name.chars().count() as f64 * CHARACTER).min(width - 2.0 * MARGIN - 60.0);
        if x + 60.0 + room > width - MARGIN {
            (x, *y) = (MARGIN, *y + 21.0);
        }
        if is_drawn(true) {
            svg += &Look(at).bar(x, *y - 10.0, 14.0, 12.0);
            x += 20.0;
        }
        if is_drawn(false) {
            svg += &Look(at).line(&[(x, *y - 4.0), (x + 32.0, *y - 4.0)]);
            svg += &Look(at).marker((x + 16.0, *y - 4.0));
            x += 38.0;
        }
        svg += &text(x, *y, "", name, room);
        x += room + 16.0;
    }
    svg
}

fn chart(panel: &Panel, names: &[&str]) -> String {
    let points = || panel.series.iter().flat_map(|series| &series.points);
    // A bar is read by its length, so its axis holds zero.
    let base = panel.groups.as_ref().map(|_| 0.0);
    let y_axis = Axis::covering(points().map(|it| it.1).chain(base), panel.y_range);
    let look = |name: &str| Look(names.iter().position(|it| *it == name).unwrap_or(0));

    let mut svg = text(LEFT, TOP - 18.0, "class='cx-heading'", &panel.title, (RIGHT - LEFT) / 1.15);
    for (value, name) in &y_axis.ticks {
        let y = up(&y_axis, *value);
        svg += &rule("class='cx-grid'", (LEFT, y), (RIGHT, y));
        svg += &text(LEFT - 8.0, y + 4.0, "text-anchor='end'", name, f64::INFINITY);
    }
    let turned = "text-anchor='middle' transform='rotate(-90)'";
    let y_label = caption(&panel.y_label, y_axis.is_log);
    svg += &text(-(TOP + BOTTOM) / 2.0, 10.0, turned, &y_label, PANEL_HEIGHT - TOP);
    svg += &rule("class='cx-rule'", (LEFT, BOTTOM), (RIGHT, BOTTOM));
    let (marks, is_log) = match &panel.groups {
        Some(groups) => (bars(panel, groups, &y_axis, look), false),
        None => {
            let x_axis = Axis::covering(points().map(|it| it.0), panel.x_range);
            (lines(panel, &x_axis, &y_axis, look), x_axis.is_log)
        }
    };
    let x_label = caption(&panel.x_label, is_log);
    svg + &marks + &centred((LEFT + RIGHT) / 2.0, BOTTOM + 36.0, &x_label, RIGHT - LEFT + 40.0)
}

fn lines(panel: &Panel, x_axis: &Axis, y_axis: &Axis, look: impl Fn(&str) -> Look) -> String {
    let across = |x| LEFT + x_axis.share(x) * (RIGHT - LEFT);
    let place = |&(x, y): &(f64, f64)| (across(x), up(y_axis, y));
    let mut svg = String::new();
    for (value, name) in &x_axis.ticks {
        let x = across(*value);
        svg += &rule("class='cx-rule'", (x, BOTTOM), (x, BOTTOM + 4.0));
        svg += &centred(x, BOTTOM + 18.0, name, f64::INFINITY);
    }
    if panel.has_diagonal {
        let (from, to) = (x_axis.low.max(y_axis.low), x_axis.high.min(y_axis.high));
        let dashed = "class='cx-rule' stroke-dasharray='4 4'";
        svg += &rule(dashed, place(&(from, from)), place(&(to, to)));
    }
    for series in &panel.series {
        let (look, points) = (look(&series.name), Vec::from_iter(series.points.iter().map(place)));
        svg += &look.line(&points);
        let every = points.len().div_ceil(MARKERS_ON_A_LINE).max(1);
        svg.extend(points.iter().step_by(every).map(|&point| look.marker(point)));
    }
    svg
}

fn bars(panel: &Panel, groups: &[String], y_axis: &Axis, look: impl Fn(&str) -> Look) -> String {
    let (slot, count) = ((RIGHT - LEFT) / groups.len() as f64, panel.series.len() as f64);
    let width = (0.8 * slot / count).min(48.0);
    let middle = |group: f64| LEFT + (group + 0.5) * slot;
    let mut svg = String::new();
    for (at, name) in groups.iter().enumerate() {
        svg += &centred(middle(at as f64), BOTTOM + 18.0, name, slot);
    }
    for (at, series) in panel.series.iter().enumerate() {
        let in_a_group = |it: &&(f64, f64)| (0.0..groups.len() as f64).contains(&it.0);
        for &(group, value) in series.points.iter().filter(in_a_group) {
            let x = middle(group) + (at as f64 - (count - 1.0) / 2.0) * width;
            let (top, foot) = (up(y_axis, value.max(0.0)), up(y_axis, value.min(0.0)));
            svg += &look(&series.name).bar(x - 0.44 * width, top, 0.88 * width, foot - top);
            let name = label(value, if value.abs() < 1.0 { 2 } else { 3 });
            if name.len() as f64 * CHARACTER <= width + 3.0 {
                svg += &centred(x, top - 5.0, &name, f64::INFINITY);
            }
        }
    }
    svg
}

fn up(axis: &Axis, value: f64) -> f64 {
    BOTTOM - axis.share(value) * (BOTTOM - TOP)
}

fn caption(label: &str, is_log: bool) -> String {
    if is_log { format!("{label} (log scale)") } else { label.to_owned() }
}

fn rule(attributes: &str, (x1, y1): (f64, f64), (x2, y2): (f64, f64)) -> String {
    format!("<path {attributes} d='M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}'/>")
}

fn centred(x: f64, y: f64, words: &str, room: f64) -> String {
    text(x, y, "text-anchor='middle'", words, room)
}

/// Words that are cut to fit `room`, and then shown whole under the pointer.
fn text(x: f64, y: f64, attributes: &str, words: &str, room: f64) -> String {
    let fitting = (room / CHARACTER + 0.5) as usize;
    let content = if words.chars().count() > fitting {
        let start = String::from_iter(words.chars().take(fitting.saturating_sub(1)));
        format!("{}…<title>{}</title>", escaped(&start), escaped(words))
    } else {
        escaped(words)
    };
    format!("<text x='{x:.1}' y='{y:.1}' {attributes}>{content}</text>")
}
