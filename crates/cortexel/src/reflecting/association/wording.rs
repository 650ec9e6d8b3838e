//! When two texts say the same. Nearness of vectors cannot tell: "5600 K" lies next to "6500 K".

use memchr::memmem::Finder;

/// Words that never change what is said.
const FILLERS: [&str; 2] = ["the", "please"];

/// Writes a text without what cannot matter: spacing, fillers, a capital at its start and a stop at
/// its end. Text of several lines may be code, so it keeps all but the space around it.
pub(super) fn write_plainly(text: &str, out: &mut Vec<u8>) {
    let text = text.trim();
    if text.contains('\n') {
        return out.extend(text.as_bytes());
    }
    let stopless = text.strip_suffix(['.', '!']).filter(|it| it.ends_with(char::is_alphanumeric));
    let mut is_first = true;
    for word in stopless.unwrap_or(text).split_ascii_whitespace() {
        let is_filler =
            |filler: &&str| word == *filler || is_first && word.eq_ignore_ascii_case(filler);
        if FILLERS.iter().any(is_filler) {
            continue;
        }
        let start = out.len();
        out.extend(word.as_bytes());
        let rest = &out[start + 1..];
        if is_first && !rest.is_empty() && rest.iter().all(u8::is_ascii_lowercase) {
            out[start].make_ascii_lowercase();
        }
        out.push(b' ');
        is_first = false;
    }
    if is_first {
        out.extend(text.as_bytes());
    }
}

/// Finds something that every text holds which says the same as `text`.
pub(super) fn telltale(text: &str) -> Finder<'static> {
    let mut plain = Vec::new();
    write_plainly(text, &mut plain);
    let longest = plain.split(u8::is_ascii_whitespace).max_by_key(|word| word.len());
    // Its first letter may have been a capital.
    Finder::new(longest.and_then(|word| word.get(1..)).unwrap_or_default()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_say_the_same_hold_each_others_telltale() {
        let alike = [
            &["Overexposed rim", "please  overexposed the rim.", "The overexposed rim!"][..],
            &["use the ACEScg.", "Use ACEScg"],
            &["the please", " the please "],
            &["a\n b", "a\n b\n"],
            &["é", "é."],
        ];
        let plain = |text| {
            let mut plain = Vec::new();
            write_plainly(text, &mut plain);
            plain
        };
        for (one, other) in alike.iter().flat_map(|it| it.iter().zip(it.iter().cycle().skip(1))) {
            assert_eq!(plain(one), plain(other));
            assert!(telltale(one).find(other.as_bytes()).is_some(), "{one} in {other}");
        }
        assert!(telltale("overexposed rim").find(b"underlit rim").is_none());
    }
}
