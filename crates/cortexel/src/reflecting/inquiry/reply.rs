//! Reads a person's own words as an answer. To accept, all of them must say yes; backing away
//! takes less, since a mistake there costs only a question.

use cortexel_reflect::inquiry::Answer;

const YES: &str = "accept|yes|yep|yeah|yup|true|correct|exactly|indeed|agreed|i agree|spot on|\
    thats right|that is right|thats true|that is true|thats correct|that is correct|youre right|\
    you are right|it is|it does|i do|sounds right|that sounds right|good catch";
const NO: &str = "reject|no|nope|nah|wrong|false|incorrect|not true|not really|not at all|\
    i disagree|i dont think so|thats wrong|that is wrong|youre wrong|you are wrong|thats not true|\
    that is not true|thats not right|that is not right|it isnt|it is not";
const LATER: &str = "not now|not right now|not today|later|maybe later|ask me later|another time|\
    some other time|never mind|skip|dont ask now|dont ask me now|dont ask me today|no thanks";
const NEVER: &str = "never|never again|drop it|leave it|leave me alone|none of your business";
/// These wave the subject away, whatever follows them.
const NEVER_STARTS: &str = "stop asking|dont ask|do not ask|never ask|dont bring|do not bring|\
    i dont want to talk about|i do not want to talk about|id rather not";
const COURTESY: &str = "please|thanks|thank you|sorry";

/// What is left of `clause` after each of `phrases` that it starts with.
fn after<'a>(clause: &'a str, phrases: &'a str) -> impl Iterator<Item = &'a str> {
    phrases.split('|').filter_map(move |it| clause.strip_prefix(it)?.strip_prefix(' '))
}

/// Whether `clause` is one or more of `phrases` and nothing else, bar courtesies.
fn says(clause: &str, phrases: &str) -> bool {
    let (mut rest, mut found) = (clause, false);
    while !rest.is_empty() {
        let longest = after(rest, phrases).min_by_key(|it| it.len());
        found |= longest.is_some();
        let Some(next) = longest.or_else(|| after(rest, COURTESY).next()) else { return false };
        rest = next;
    }
    found
}

/// The answer in a person's words, or `None` if it is unclear. It reads English only.
pub fn read_answer(words: &str) -> Option<Answer> {
    let plain = words.to_lowercase().replace(['\'', '’', '\u{feff}'], "").replace(['_', '-'], " ");
    let mut clauses = Vec::from_iter(
        (plain.split([',', '.', ';', ':', '!', '\n', '—']))
            .map(|it| it.split_whitespace().flat_map(|word| [word, " "]).collect::<String>()),
    );
    clauses.retain(|it| !it.is_empty() && !after(it, COURTESY).any(str::is_empty));
    let any = |phrases| clauses.iter().any(|it| says(it, phrases));
    let waves_away = |clause: &String| {
        let clause = after(clause, COURTESY).next().unwrap_or(clause);
        after(clause, NEVER_STARTS).next().is_some() && !says(clause, LATER)
    };
    if any(NEVER) || clauses.iter().any(waves_away) {
        Some(Answer::Never)
    } else if any(LATER) {
        Some(Answer::NotNow)
    } else if says(clauses.first()?, NO) && !any(YES) {
        Some(Answer::Reject)
    } else {
        let is_grudging = ["...", "yeah yeah", "yeah, yeah"].iter().any(|it| plain.contains(it));
        (!is_grudging && clauses.iter().all(|it| says(it, YES))).then_some(Answer::Accept)
    }
}
