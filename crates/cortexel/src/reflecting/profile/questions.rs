//! The intake's questions, and how an answer becomes a number. No answer's words are kept.

use serde::Serialize;

/// What a question measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dimension {
    Associativity,
    Detail,
    Attention,
    Stress,
}

/// One question, answered from 1 (its first pole) to 5 (its second).
#[derive(Debug, Serialize)]
pub struct Question {
    /// Its name in a file of answers.
    pub key: &'static str,
    /// What is asked.
    pub text: &'static str,
    /// The two ends of the scale.
    pub poles: [&'static str; 2],
    #[serde(skip)]
    pub(super) dimension: Dimension,
    /// The starts of words that speak for each pole. They are English, and model-labelled.
    #[serde(skip)]
    cues: [&'static str; 2],
}

const OVERALL: &str =
    "overall overview structur big whole shape outline summar gist broad general map";
const SPECIFIC: &str = "specific detail exact particular concrete number small fine example";

/// The six, in the order in which they are asked.
pub const QUESTIONS: [Question; 6] = [
    Question {
        key: "thinking",
        text: "How do you work through a new problem?",
        poles: ["step by step", "by connecting it to many other things"],
        dimension: Dimension::Associativity,
        cues: [
            "step order sequen linear methodic systematic checklist",
            "connect link relat associat jump tangent pattern remind",
        ],
    },
    Question {
        key: "noticing",
        text: "What do you notice first in someone else's work?",
        poles: ["the overall structure", "specific details"],
        dimension: Dimension::Detail,
        cues: [OVERALL, SPECIFIC],
    },
    Question {
        key: "focus",
        text: "How does your best work get done?",
        poles: ["in long, sustained stretches", "in short bursts"],
        dimension: Dimension::Attention,
        cues: [
            "long sustain stretch hours deep steady uninterrupt marathon",
            "short burst sprint quick switch spurt brief",
        ],
    },
    Question {
        key: "pressure",
        text: "What does pressure do to your thinking?",
        poles: ["it scatters it", "it sharpens it"],
        dimension: Dimension::Stress,
        cues: [
            "scatter overwhelm panic freez froze fog distract anxi worse apart blank",
            "sharp focus thriv clear better calm energi",
        ],
    },
    Question {
        key: "explanations",
        text: "Which explanation helps you more?",
        poles: ["a precise definition", "an analogy"],
        dimension: Dimension::Associativity,
        cues: ["precis defin formal exact literal rigor", "analog metaphor compar story stories"],
    },
    Question {
        key: "briefing",
        text: "What should come first when you are briefed?",
        poles: ["the big picture", "the specifics"],
        dimension: Dimension::Detail,
        cues: [OVERALL, SPECIFIC],
    },
];

const SKIPS: [&str; 8] = ["", "skip", "pass", "idk", "next", "dunno", "no idea", "i dont know"];
const MIDDLES: [&str; 6] = ["both", "either", "neither", "depends", "mix", "between"];
/// What follows one of these in its clause is what the person is not.
const DENIALS: [&str; 14] = [
    "not", "no", "never", "dont", "doesnt", "cant", "cannot", "hate", "lose", "less", "than",
    "instead", "rarely", "over",
];
const CLAUSE_STARTS: [&str; 2] = ["but", "so"];

impl Question {
    /// An answer as a score in 0..=1, or `None` for a skip. One that says nothing that is
    /// understood is refused, since a guess would set a threshold unseen.
    pub fn score(&self, answer: &str) -> Result<Option<f64>, String> {
        let answer = answer.to_lowercase().replace(['\'', '’', '"'], "");
        let answer = answer.trim().trim_end_matches(['.', ')', '!']);
        let score = match answer.parse::<f64>() {
            _ if SKIPS.contains(&answer) => return Ok(None),
            Ok(choice) => (1.0..=5.0).contains(&choice).then_some((choice - 1.0) / 4.0),
            Err(_) => self.leaning(answer),
        };
        let Self { key, poles: [low, high], .. } = self;
        let expected = || format!("{key}: answer from 1 ({low}) to 5 ({high}), or skip");
        score.map(Some).ok_or_else(expected)
    }

    fn leaning(&self, answer: &str) -> Option<f64> {
        let (mut votes, mut is_torn) = ([0.0; 2], false);
        for clause in answer.split([',', ';', '.', ':']) {
            let mut is_denied = false;
            for word in clause.split(|it: char| !it.is_alphanumeric()) {
                // "Details first, then the overview" is a vote for details.
                if word == "then" && votes != [0.0; 2] {
                    return Some(votes[1] / (votes[0] + votes[1]));
                }
                is_denied =
                    (is_denied || DENIALS.contains(&word)) && !CLAUSE_STARTS.contains(&word);
                is_torn |= MIDDLES.contains(&word);
                let speaks = |cues: &&str| cues.split(' ').any(|cue| word.starts_with(cue));
                if let Some(pole) = self.cues.iter().position(speaks) {
                    votes[pole ^ usize::from(is_denied)] += 1.0;
                }
            }
        }
        let all = votes[0] + votes[1];
        if all > 0.0 { Some(votes[1] / all) } else { is_torn.then_some(0.5) }
    }
}
