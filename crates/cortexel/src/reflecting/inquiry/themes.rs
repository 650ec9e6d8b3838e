//! Recurring themes: words that turn up together on more days than their own frequencies explain.
//! No two texts are compared, and each text adds a bounded number of pairs.

use cortexel_reflect::inquiry::{
    Finding, MOST_CHANCE, Measure, PatternKind, WordKey, statistics::binomial_tail,
};
use foldhash::{HashMap, HashSet};

use super::history::{Day, Event, finding, key_of};

/// A text's start says what it is about.
const READ_BYTES: usize = 400;
const MOST_TERMS: usize = 24;
const LEAST_DAYS: usize = 3;
const MOST_WORDS: usize = 6;
const MOST_THEMES: usize = 20;

/// Stems that go together in talk about anything, as in "make sure" and "looks good".
#[rustfmt::skip]
const FILLER: &[&str] = &[
    "again", "ahead", "don", "doesn", "didn", "done", "get", "good", "great", "isn", "know", "lik",
    "look", "mak", "need", "not", "okai", "one", "out", "see", "still", "sur", "thank", "think",
    "tri", "try", "use", "want", "work", "yes",
];

fn terms_of(text: &str) -> Vec<WordKey> {
    let mut terms = Vec::new();
    cortexel_text::for_each_term(&text[..text.floor_char_boundary(READ_BYTES)], |term| {
        let is_telling = term.len() > 2 && term.chars().any(char::is_alphabetic);
        if terms.len() < MOST_TERMS && is_telling && !FILLER.contains(&term) {
            let key = key_of(term);
            terms.extend((!terms.contains(&key)).then_some(key));
        }
    });
    terms
}

struct Text<'a> {
    event: &'a Event<'a>,
    terms: Vec<WordKey>,
}

#[derive(Default)]
struct Term {
    /// How many texts have it.
    count: usize,
    /// The first such text of each day.
    firsts: Vec<usize>,
    last_day: Option<usize>,
}

struct Pair {
    words: [WordKey; 2],
    chance: f64,
    expected: f64,
}

pub(super) fn themes(days: &[Day]) -> Vec<Finding> {
    let (mut texts, mut terms) = (Vec::new(), HashMap::<WordKey, Term>::default());
    for (number, day) in days.iter().enumerate() {
        let mut said = HashSet::default();
        for event in day.iter().filter(|it| !it.text.is_empty() && said.insert(it.text)) {
            let text = Text { event, terms: terms_of(event.text) };
            for &key in &text.terms {
                let term = terms.entry(key).or_default();
                term.count += 1;
                if term.last_day.replace(number) != Some(number) {
                    term.firsts.push(texts.len());
                }
            }
            texts.push(text);
        }
    }
    let mut themes = Vec::<Finding>::new();
    for Pair { words, chance, expected } in pairs(&texts, &terms) {
        let firsts = &terms[&words[0]].firsts;
        let hits = firsts.iter().map(|&at| &texts[at]).filter(|it| it.terms.contains(&words[1]));
        let hits = Vec::from_iter(hits.map(|it| it.event));
        // Pairs from the same texts are one theme.
        let shares_texts = |theme: &Finding| {
            2 * hits.iter().filter(|it| theme.evidence.contains(&it.id)).count()
                > theme.evidence.len()
        };
        if let Some(theme) = themes.iter_mut().find(|it| shares_texts(it)) {
            let keys = &mut theme.topic.keys;
            for word in words {
                keys.extend((keys.len() < MOST_WORDS && !keys.contains(&word)).then_some(word));
            }
        } else if themes.len() == MOST_THEMES {
            break;
        } else if !themes.iter().any(|it| it.topic.touches(&words)) {
            let levels = (Measure::Share, expected, hits.len() as f64 / firsts.len() as f64);
            themes.extend(finding(
                (PatternKind::RecurringTheme, words.into()),
                levels,
                chance,
                &hits,
            ));
        }
    }
    themes
}

/// The pairs that beat chance, surest first. For each day on which a word came up, its first text
/// is one trial, and the other word's share of all words gives the odds of finding that there too.
fn pairs(texts: &[Text], terms: &HashMap<WordKey, Term>) -> Vec<Pair> {
    let slots: usize = texts.iter().map(|it| it.terms.len()).sum();
    let recurring = Vec::from_iter(terms.iter().filter(|it| it.1.firsts.len() >= LEAST_DAYS));
    // Every word could have been the partner, whether or not it turned out to recur.
    let tried = recurring.len() as f64 * terms.len() as f64;
    let (mut pairs, mut partners) = (Vec::new(), HashMap::<WordKey, usize>::default());
    for (&word, Term { firsts, .. }) in recurring {
        let mut room = 0;
        for &other in firsts.iter().flat_map(|&at| &texts[at].terms).filter(|&&it| it != word) {
            *partners.entry(other).or_default() += 1;
            room += 1;
        }
        for (other, hits) in partners.drain().filter(|it| it.1 >= LEAST_DAYS) {
            let share = terms[&other].count as f64 / slots as f64;
            let expected = (share * f64::from(room) / firsts.len() as f64).min(1.0);
            let chance = binomial_tail(hits, firsts.len(), expected) * tried;
            if chance <= MOST_CHANCE {
                pairs.push(Pair { words: [word, other], chance, expected });
            }
        }
    }
    pairs.sort_unstable_by(|a, b| a.chance.total_cmp(&b.chance).then(a.words.cmp(&b.words)));
    pairs
}
