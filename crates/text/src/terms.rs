//! Cuts text into the terms that carry its meaning.
//!
//! Stored vectors depend on these rules, so a change to them is a new embedder.

/// Calls `visit` with each term of `text`: lower case, lightly stemmed, and without the commonest
/// English words. Scripts written without spaces give overlapping pairs of characters.
pub fn for_each_term(text: &str, mut visit: impl FnMut(&str)) {
    let mut word = String::new();
    let mut unspaced_run = 0;
    for character in text.chars().chain([' ']) {
        let unspaced = is_unspaced(character);
        if unspaced_run > 0 && !unspaced {
            if unspaced_run == 1 {
                visit(&word);
            }
            unspaced_run = 0;
            word.clear();
        }
        if character.is_ascii_alphanumeric() {
            word.push(character.to_ascii_lowercase());
        } else if character.is_alphanumeric() && !unspaced {
            word.extend(character.to_lowercase());
        } else if unspaced_run == 0 && !word.is_empty() {
            if !is_common(&word) {
                stem(&mut word);
                visit(&word);
            }
            word.clear();
        }
        if unspaced {
            word.push(character);
            unspaced_run += 1;
            if unspaced_run > 1 {
                visit(&word);
                word.remove(0);
            }
        }
    }
}

/// Thai, kana, Han and Hangul, whose words a space does not reliably end.
fn is_unspaced(character: char) -> bool {
    matches!(character,
        '\u{e01}'..='\u{e4e}' | '\u{3041}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7a3}' | '\u{20000}'..='\u{323af}')
}

#[rustfmt::skip]
fn is_common(word: &str) -> bool {
    matches!(word,
        "a" | "about" | "all" | "also" | "am" | "an" | "and" | "any" | "are" | "as" | "at" | "be"
        | "been" | "but" | "by" | "can" | "could" | "d" | "did" | "do" | "does" | "for" | "from"
        | "had" | "has" | "have" | "he" | "her" | "here" | "him" | "his" | "how" | "i" | "if" | "in"
        | "into" | "is" | "it" | "its" | "just" | "let" | "ll" | "m" | "me" | "my" | "now" | "of"
        | "on" | "or" | "our" | "please" | "re" | "s" | "she" | "should" | "so" | "some" | "t"
        | "than" | "that" | "the" | "their" | "them" | "then" | "there" | "these" | "they" | "this"
        | "those" | "to" | "us" | "ve" | "was" | "we" | "were" | "what" | "when" | "where" | "which"
        | "who" | "why" | "will" | "with" | "would" | "you" | "your")
}

/// Joins the regular English inflections of a word.
fn stem(word: &mut String) {
    if !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return;
    }
    let strip = |word: &mut String, suffix: &str| {
        let fits = word.len() >= suffix.len() + 3 && word.ends_with(suffix);
        word.truncate(word.len() - if fits { suffix.len() } else { 0 });
        fits
    };
    if !["ss", "us", "is"].iter().any(|ending| word.ends_with(ending)) {
        strip(word, "s");
    }
    if (strip(word, "ing") || strip(word, "ed"))
        && let [_, _, .., before, last] = word.as_bytes()
        && before == last
        && b"bgmnprt".contains(last)
    {
        word.pop();
    }
    if !strip(word, "e") && strip(word, "y") {
        word.push('i');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        for_each_term(text, |term| terms.push(term.to_owned()));
        terms
    }

    #[test]
    fn inflections_meet() {
        assert_eq!(terms("Renders rendering RENDERED"), ["render"; 3]);
        assert_eq!(terms("cache caches caching cached"), ["cach"; 4]);
        assert_eq!(terms("copy copies copied"), ["copi"; 3]);
        assert_eq!(terms("clip clipped pass passes"), ["clip", "clip", "pass", "pass"]);
    }

    #[test]
    fn paths_split_and_common_words_go() {
        assert_eq!(terms("It is in /obj/geo1/pyro_sim"), ["obj", "geo1", "pyro", "sim"]);
    }

    #[test]
    fn unspaced_scripts_give_pairs() {
        assert_eq!(terms("rim灯光太亮ok 光"), ["rim", "灯光", "光太", "太亮", "ok", "光"]);
    }
}
