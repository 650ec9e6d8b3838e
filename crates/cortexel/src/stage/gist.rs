//! An extract that stands for a longer text.

use foldhash::HashMap;

/// The longest extract, in characters.
const MAX_CHARS: usize = 160;

/// The sentence whose words recur most in `text`, cut at a word if it is long. Of equals, the
/// earliest wins. A short text is its own gist.
pub(super) fn extract(text: &str) -> String {
    let text = text.trim();
    if text.chars().nth(MAX_CHARS).is_none() {
        return text.to_owned();
    }
    let mut uses = HashMap::<String, u64>::default();
    words(text).for_each(|word| *uses.entry(word).or_default() += 1);
    let weight = |sentence: &&str| {
        let mut distinct: Vec<_> = words(shortened(sentence)).collect();
        distinct.sort_unstable();
        distinct.dedup();
        distinct.iter().filter_map(|word| uses.get(word)).map(|uses| uses - 1).sum::<u64>()
    };
    let best = sentences(text).into_iter().rev().max_by_key(weight).unwrap_or(text);
    let kept = shortened(best);
    if kept.len() < best.len() { format!("{kept}…") } else { kept.to_owned() }
}

/// Words of four letters or more, which leaves out most that carry no meaning.
fn words(text: &str) -> impl Iterator<Item = String> {
    let all = text.split(|it: char| !it.is_alphanumeric());
    all.filter(|word| word.chars().count() > 3).map(str::to_lowercase)
}

fn sentences(text: &str) -> Vec<&str> {
    let (mut sentences, mut start) = (Vec::new(), 0);
    for (at, mark) in text.match_indices(['.', '!', '?', '\n', '。', '！', '？']) {
        let end = at + mark.len();
        // A point inside a number or a file name ends nothing.
        if mark == "\n" || !mark.is_ascii() || text[end..].starts_with(char::is_whitespace) {
            sentences.push(text[start..end].trim());
            start = end;
        }
    }
    sentences.push(text[start..].trim());
    sentences.retain(|sentence| !sentence.is_empty());
    sentences
}

fn shortened(sentence: &str) -> &str {
    let Some((end, _)) = sentence.char_indices().nth(MAX_CHARS) else { return sentence };
    &sentence[..sentence[..end].rfind(' ').filter(|&space| space > end / 2).unwrap_or(end)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_central_sentence_is_chosen() {
        let text = "Notes from dailies on Tuesday. The harbour mist hides the lighthouse in v1.2 of \
            the shot. Thin the mist near the harbour wall. The lighthouse must read at all times.";
        assert_eq!(extract(text), "The harbour mist hides the lighthouse in v1.2 of the shot.");
    }

    #[test]
    fn a_text_with_no_spaces_is_cut_between_characters() {
        assert_eq!(extract(&"灯".repeat(500)), "灯".repeat(MAX_CHARS) + "…");
    }
}
