//! Memories as one Markdown page, for reading.

use std::{collections::BTreeMap, io::Write, path::Path};

use cortexel_memory::{Details, Memory};
use serde::Serialize;

use crate::{Error, Result, Runtime, stage::require_ours};

/// Tells an export from a page that someone wrote.
const MARK: &str = "<!-- Exported by Cortexel. The next export replaces this file. -->";

impl Runtime {
    /// Writes the memories to `path` by scope, and returns how many. Those taken from a person's
    /// transcripts are left out unless `personal`. It replaces an earlier export, and no other file.
    pub fn export_markdown(&self, path: impl AsRef<Path>, personal: bool) -> Result<usize> {
        let path = path.as_ref();
        self.require_outside_the_store(path)?;
        require_ours(path, MARK)?;
        let mut memories = self.memories()?;
        memories.retain(|memory| personal || memory.citation.is_none());
        let write = || {
            let folder = std::path::absolute(path)?.with_file_name("");
            std::fs::create_dir_all(&folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(page(&memories).as_bytes())?;
            draft.persist(path).map_err(std::io::Error::from)
        };
        write().map(|_| memories.len()).map_err(Error::io("write", path))
    }
}

fn page(memories: &[Memory]) -> String {
    let mut by_scope = BTreeMap::<_, Vec<_>>::new();
    memories.iter().for_each(|memory| by_scope.entry(&memory.scope).or_default().push(memory));
    let mut page = format!("# Memories\n\n{MARK}\n");
    for (scope, memories) in by_scope {
        page += &format!("\n## {}\n", escaped(scope.as_deref().unwrap_or("Global")));
        for memory in memories {
            let day = memory.created.timestamp().strftime("%Y-%m-%d %H:%M");
            page += &format!("\n### {day} UTC, {}\n\n", name_of(memory.kind));
            // Two spaces keep a line break.
            memory
                .payload
                .lines()
                .for_each(|line| page += &format!("> {}  \n", escaped(line.trim())));
            page.push('\n');
            for (label, values) in
                facts(memory).into_iter().filter(|(_, values)| !values.is_empty())
            {
                page += &format!("- {label}: {}\n", escaped(&values.join("; ")));
            }
        }
    }
    page
}

fn name_of(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|it| it.as_str().map(str::to_owned))
        .unwrap_or_default()
}

fn facts(memory: &Memory) -> Vec<(&'static str, Vec<String>)> {
    let Details {
        reasons, alternatives, scene_file, node_paths, frame, links, status, uri, ..
    } = memory.details.as_deref().cloned().unwrap_or_default();
    let mut state = vec![memory.state.name().to_owned(), format!("{} tier", name_of(memory.tier))];
    state.extend(
        (memory.protected_floor > 0.0).then(|| format!("floor {}", memory.protected_floor)),
    );
    state.extend(memory.superseded.map(|time| format!("superseded on {time}")));
    state.extend(memory.hidden.then(|| "hidden".to_owned()));
    vec![
        ("Reasons", reasons),
        ("Alternatives", alternatives),
        ("Status", Vec::from_iter(status)),
        ("Refers to", Vec::from_iter(uri)),
        ("Tags", memory.tags.clone()),
        ("Scene", Vec::from_iter(scene_file)),
        ("Nodes", node_paths),
        ("Frame", Vec::from_iter(frame.map(|frame| frame.to_string()))),
        (
            "Links",
            links.iter().map(|link| format!("{} {}", name_of(link.kind), link.target)).collect(),
        ),
        (
            "From",
            [&memory.author, &memory.source, &memory.session]
                .into_iter()
                .flatten()
                .cloned()
                .collect(),
        ),
        ("State", state),
        ("Id", vec![memory.id.to_string()]),
    ]
}

/// `text` as one line in which CommonMark finds no markup.
fn escaped(text: &str) -> String {
    let characters: Vec<_> = text.chars().collect();
    let digits = characters.iter().take_while(|it| it.is_ascii_digit()).count();
    let is_in_a_word = |at: usize| {
        [at.wrapping_sub(1), at + 1]
            .iter()
            .all(|&it| characters.get(it).is_some_and(|it| it.is_alphanumeric()))
    };
    let mut escaped = String::new();
    for (at, &character) in characters.iter().enumerate() {
        let is_markup = match character {
            '\\' | '`' | '*' | '[' | ']' | '<' | '>' | '#' | '|' | '~' | '&' | '$' => true,
            '_' => !is_in_a_word(at),
            '-' | '+' | '=' => at == 0,
            '.' | ')' => at == digits && at > 0,
            _ => false,
        };
        escaped.extend(is_markup.then_some('\\'));
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::escaped;

    #[test]
    fn markup_becomes_text_and_text_stays() {
        assert_eq!(escaped("<img src=x> ![a](b)\n# h"), r"\<img src=x\> !\[a\](b) \# h");
        assert_eq!(
            [escaped("- a"), escaped("12. a"), escaped("_a_")],
            [r"\- a", r"12\. a", r"\_a\_"]
        );
        assert_eq!(escaped("Use /obj/pyro_sim, frames 1-10."), "Use /obj/pyro_sim, frames 1-10.");
    }
}
