//! As much of SideFX's wiki markup as a search needs. A model reads the rest as it stands.

use std::{cmp::Reverse, collections::BTreeSet};

use cortexel_text::for_each_term;

const MOST_ANSWER_BYTES: usize = 4000;
const MOST_PARAGRAPH_BYTES: usize = 1500;
const MOST_SUMMARY_BYTES: usize = 300;
/// The properties that give the names which a script uses.
const KEPT_PROPERTIES: [&str; 4] = ["id", "internal", "context", "channels"];

pub(super) struct Page {
    pub title: String,
    pub summary: String,
    /// An indented block is one paragraph with the line above it, as a parameter is with its help.
    pub paragraphs: Vec<String>,
}

fn is_noise(line: &str) -> bool {
    let property = line.trim().strip_prefix('#').and_then(|it| it.split_once(':')).map(|it| it.0);
    property.is_some_and(|it| it.chars().all(char::is_alphabetic) && !KEPT_PROPERTIES.contains(&it))
}

fn start(text: &str, bytes: usize) -> String {
    let mark = if text.len() > bytes { "…" } else { "" };
    format!("{}{mark}", &text[..text.floor_char_boundary(bytes)])
}

fn terms(text: &str) -> BTreeSet<String> {
    let mut terms = BTreeSet::new();
    for_each_term(text, |term| _ = terms.insert(term.to_owned()));
    terms
}

impl Page {
    pub fn parse(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let title = text.lines().find_map(|it| it.trim().strip_prefix("= ")?.strip_suffix('='));
        let summary = text.split("\"\"\"").nth(1).unwrap_or_default().split_whitespace();
        let (mut paragraphs, mut follows_a_gap) = (Vec::<String>::new(), true);
        for line in text.lines().map(str::trim_end).filter(|it| !is_noise(it)) {
            match paragraphs.last_mut() {
                _ if line.is_empty() => {}
                Some(last) if !follows_a_gap || line.starts_with([' ', '\t']) => {
                    last.extend(["\n", line]);
                }
                _ => paragraphs.push(line.to_owned()),
            }
            follows_a_gap = line.is_empty();
        }
        Self {
            title: title.unwrap_or_default().trim().to_owned(),
            summary: start(&Vec::from_iter(summary).join(" "), MOST_SUMMARY_BYTES),
            paragraphs,
        }
    }

    /// The paragraphs that bear most on `query` and fit an answer, in the page's order.
    pub fn passages_for(&self, query: &str) -> String {
        let wanted = terms(query);
        let mut ranked = Vec::from_iter(self.paragraphs.iter().enumerate());
        ranked.sort_by_cached_key(|it| Reverse(terms(it.1).intersection(&wanted).count()));
        let (mut chosen, mut room) = (Vec::new(), MOST_ANSWER_BYTES);
        for (at, paragraph) in ranked {
            let paragraph = start(paragraph, MOST_PARAGRAPH_BYTES);
            if let Some(left) = room.checked_sub(paragraph.len() + 2) {
                room = left;
                chosen.push((at, paragraph));
            }
        }
        chosen.sort();
        let left_out = self.paragraphs.len() - chosen.len();
        let note = (left_out > 0).then(|| format!("({left_out} paragraphs left out)"));
        Vec::from_iter(chosen.into_iter().map(|it| it.1).chain(note)).join("\n\n")
    }
}
