//! A sweep as a figure.

use foldhash::{HashMap, HashSet};

use super::{Row, Table, plain};
use crate::plot::{Figure, Panel};

/// More series than this cannot be told apart.
const MOST_SERIES: usize = 12;

impl Table {
    /// A panel for each of the [telling columns](Self::telling_columns), against the settings that
    /// move it. The one with the most values runs across, numbers before words, and each
    /// combination of the others is a series.
    pub fn figure(&self) -> Figure {
        let (moving, fixed): (Vec<_>, Vec<_>) =
            self.keys.iter().map(String::as_str).partition(|key| self.values(key).len() > 1);
        let mut notes = Vec::from_iter(self.rows.first().map(|row| describe(&fixed, row)));
        notes.retain(|note| !note.is_empty());
        if self.is_flat() && self.rows.len() > 1 {
            notes.push("No measure varies".to_owned());
        }
        let figure = Figure::new("Sweep").note(notes.join(". "));
        self.telling_columns().into_iter().fold(figure, |figure, (name, column)| {
            let mut keys = moving.clone();
            keys.retain(|key| self.moves(key, &column));
            if keys.is_empty() {
                keys.extend(moving.first().or(fixed.first()));
            }
            figure.panel(self.panel(name.replace('_', " "), &column, keys))
        })
    }

    fn panel(&self, mut title: String, column: &[f64], mut keys: Vec<&str>) -> Panel {
        let is_numeric = |key: &str| self.rows.iter().all(|row| row.setting(key).is_number());
        let best = keys.iter().rev().max_by_key(|key| (is_numeric(key), self.values(key).len()));
        let across = best.copied().unwrap_or_default();
        keys.retain(|key| *key != across);
        let series_of = Vec::from_iter(self.rows.iter().map(|row| describe(&keys, row)));
        let (series, groups) = (distinct(series_of.iter().cloned()), self.values(across));
        let has_lines = is_numeric(across) && groups.len() > 1;
        let x_of = |row: &Row| match row.setting(across) {
            value if has_lines => value.as_f64(),
            value => groups.iter().position(|it| *it == plain(value)).map(|at| at as f64),
        };
        if series.len() > MOST_SERIES {
            title += &format!(" ({MOST_SERIES} of {} series)", series.len());
        }
        let panel = if has_lines { Panel::lines(title) } else { Panel::bars(title, &groups) };
        series.iter().take(MOST_SERIES).fold(panel.x_label(across), |panel, name| {
            let own = (0..self.rows.len()).filter(|&at| series_of[at] == *name);
            let mut points =
                Vec::from_iter(own.filter_map(|at| Some((x_of(&self.rows[at])?, column[at]))));
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            points.dedup();
            panel.points(name, points)
        })
    }

    fn values(&self, key: &str) -> Vec<String> {
        distinct(self.rows.iter().map(|row| plain(row.setting(key))))
    }

    /// Whether any two rows that differ in `key` alone differ in `column`.
    fn moves(&self, key: &str, column: &[f64]) -> bool {
        let others = Vec::from_iter(self.keys.iter().map(String::as_str).filter(|it| *it != key));
        let mut first = HashMap::default();
        let mut rows = self.rows.iter().zip(column);
        rows.any(|(row, value)| *first.entry(describe(&others, row)).or_insert(value) != value)
    }
}

fn describe(keys: &[&str], row: &Row) -> String {
    Vec::from_iter(keys.iter().map(|key| format!("{key} = {}", plain(row.setting(key))))).join(", ")
}

/// Each text once, in the order of first appearance.
fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::default();
    texts.filter(|text| seen.insert(text.clone())).collect()
}
