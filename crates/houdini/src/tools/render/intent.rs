//! What a sentence such as "draft of frames 1-24 at 960x540" asks for.

use crate::{Outcome, failure::invalid};

#[derive(Default)]
pub(super) struct Intent {
    pub rop: Option<String>,
    pub range: Option<[i64; 3]>,
    pub size: Option<[u64; 2]>,
    pub samples: Option<u64>,
    pub is_draft: bool,
}

/// A number that is not understood is refused, since it may have been the frames.
pub(super) fn parse(text: &str) -> Outcome<Intent> {
    let words =
        text.split_whitespace().map(|it| it.trim_matches([',', '.', ';', ':', '!', '(', ')']));
    let words = Vec::from_iter(words);
    let word = |at: usize| words.get(at).map_or(String::new(), |it| it.to_lowercase());
    let number = |at: usize| word(at).parse::<i64>().ok();
    let pair = |at: usize, between: &[char]| {
        let word = word(at);
        let (one, other) = word.split_once(between)?;
        Some([one.parse::<u32>().ok()?, other.parse().ok()?])
    };
    let (mut intent, mut at, mut step) = (Intent::default(), 0, 1);
    while at < words.len() {
        let (mut taken, mut range) = (1, None);
        let before = at.checked_sub(1).map_or(String::new(), word);
        if words[at].starts_with('/') {
            intent.rop = Some(words[at].to_owned());
        } else if ["draft", "preview"].contains(&word(at).as_str()) {
            intent.is_draft = true;
        } else if let Some(size) = pair(at, &['x', '×']).filter(|it| !it.contains(&0)) {
            intent.size = Some(size.map(u64::from));
        } else if let Some(ends) = pair(at, &['-', '–']) {
            range = Some(ends.map(i64::from));
        } else if let Some(value) = number(at) {
            match (before.as_str(), word(at + 1).as_str(), number(at + 2)) {
                (_, "to" | "through" | "-", Some(last)) => {
                    (range, taken) = (Some([value, last]), 3)
                }
                (_, "samples" | "spp", _) if value > 0 => {
                    intent.samples = Some(value.unsigned_abs())
                }
                ("frame" | "frames", ..) => range = Some([value, value]),
                ("step" | "by" | "every", ..) => step = value,
                _ => return Err(unclear(words[at])),
            }
        } else if words[at].starts_with(|it: char| it.is_ascii_digit()) {
            return Err(unclear(words[at]));
        }
        if let Some([first, last]) = range
            && intent.range.replace([first, last, 1]).is_some()
        {
            return Err(unclear(words[at]));
        }
        at += taken;
    }
    if step != 1 && intent.range.is_none() {
        return Err(unclear("step"));
    }
    intent.range = intent.range.map(|[first, last, _]| [first, last, step]);
    Ok(intent)
}

fn unclear(word: &str) -> cortexel::acting::ToolFailure {
    let example = "frames 1-24 step 2 at 1920x1080 with 64 samples";
    invalid(format!("{word:?} is not understood; give one range, as in {example:?}"))
}
