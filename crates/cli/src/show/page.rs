//! Lines, headings and tables that fit the terminal.

use console::{Alignment, Term, measure_text_width, pad_str, style, truncate_str};

const WIDTH_WHEN_PIPED: usize = 120;

fn is_hidden(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with its lines and spacing, and with what a terminal would obey spelt out.
pub fn verbatim(text: &str) -> String {
    let shown = |it: char| match it {
        _ if is_hidden(it) && !matches!(it, '\n' | '\t') => it.escape_default().to_string(),
        _ => it.to_string(),
    };
    text.chars().map(shown).collect()
}

/// `text` on one line, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    let words = text.split(|it: char| it.is_whitespace() || is_hidden(it));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

pub struct Page {
    text: String,
    width: usize,
}

impl Page {
    /// A page that cuts long lines, unless `whole`.
    pub fn new(whole: bool) -> Self {
        let terminal = Term::stdout().size_checked().map(|(_, columns)| usize::from(columns));
        let width = if whole { usize::MAX } else { terminal.unwrap_or(WIDTH_WHEN_PIPED).max(40) };
        Self { text: String::new(), width }
    }

    /// Adds a line, in which a user's text has been through [`printable`].
    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text += &truncate_str(line.as_ref().trim_end(), self.width, "…");
        self.text.push('\n');
    }

    /// Adds a line that is never cut.
    pub fn whole_line(&mut self, line: impl AsRef<str>) {
        self.text += line.as_ref();
        self.text.push('\n');
    }

    pub fn heading(&mut self, title: &str, note: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.line(format!("{}  {}", style(printable(title)).bold(), style(printable(note)).dim()));
    }

    /// Adds rows in columns; `align` has `<` or `>` for each.
    pub fn table<const N: usize>(
        &mut self,
        align: &str,
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| printable(&cell))).collect();
        let widest = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max();
        let widths: [usize; N] = std::array::from_fn(|column| widest(column).unwrap_or(0).min(44));
        for row in &rows {
            let mut line = String::new();
            for (column, (cell, side)) in row.iter().zip(align.chars()).enumerate() {
                if widths[column] == 0 {
                    continue;
                }
                line += "  ";
                line += &match side {
                    '>' => pad_str(cell, widths[column], Alignment::Right, None),
                    _ if column == N - 1 || measure_text_width(cell) == widths[column] => {
                        cell.into()
                    }
                    _ => pad_str(cell, widths[column], Alignment::Left, Some("…")),
                };
            }
            self.line(line);
        }
    }

    /// Says how much of a list was left out.
    pub fn rest(&mut self, shown: usize, total: usize) {
        if total > shown {
            let rest = format!("  … and {} more", super::units::number((total - shown) as u64));
            self.line(style(rest).dim().to_string());
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}
