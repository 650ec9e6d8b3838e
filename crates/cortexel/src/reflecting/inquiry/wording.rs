//! Puts a finding into words. They are read from its evidence each time, so none is stored, and
//! what was forgotten or lies in another project cannot show.

use bevy_ecs::world::World;
use cortexel_reflect::inquiry::{DayPart, Finding, Measure, PatternKind};

use super::history::{Event, Scopes, key_of, keys_of};

const MOST_WORD_BYTES: usize = 60;

pub(super) fn part_name(part: DayPart) -> &'static str {
    match part {
        DayPart::Morning => "morning",
        DayPart::Afternoon => "afternoon",
        DayPart::Evening => "evening",
        DayPart::Night => "night",
    }
}

pub(super) fn measure_name(measure: Measure) -> &'static str {
    match measure {
        Measure::Load => "strain",
        Measure::Frustration => "frustration",
        Measure::Failures => "tool failure",
        Measure::Share => "share",
    }
}

/// What else could account for it.
pub(super) fn alternative(finding: &Finding) -> &'static str {
    match (finding.topic.kind, finding.measure) {
        (PatternKind::RecurringTheme, _) => {
            "It may be a routine or a turn of phrase, and nothing unresolved."
        }
        (PatternKind::TimeOfDay, _) => {
            "It may be the hours already worked, or the tasks that fall then, and not the time itself."
        }
        (PatternKind::Escalation, Measure::Failures) => {
            "The tools or the project may have changed, and not the way you work."
        }
        (PatternKind::Escalation, _) => {
            "It may be a deadline or a harder stretch of work that will pass."
        }
        (PatternKind::Growth, Measure::Share) => {
            "The project may simply call for more of it just now."
        }
        (PatternKind::Growth, _) => "The recent tasks may simply have been easier.",
    }
}

/// What it claims, or `None` if its words are out of reach.
pub(super) fn description(world: &World, finding: &Finding, scopes: Scopes) -> Option<String> {
    let &Finding { usual, seen, days, ref topic, .. } = finding;
    let mut events = (finding.evidence.iter().rev())
        .filter_map(|id| Event::read(world, world.get_entity(id.entity(world)?).ok()?, scopes));
    let measure = measure_name(finding.measure);
    let change = format!("from {usual:.2} to {seen:.2} over {days} working days");
    Some(match topic.kind {
        PatternKind::RecurringTheme => {
            let words = events.map(|it| words_in(it.text, &topic.keys)).max_by_key(Vec::len);
            format!(
                "“{}” has come up on {days} separate days.",
                words.filter(|it| it.len() > 1)?.join(" ").trim_end()
            )
        }
        PatternKind::TimeOfDay => format!(
            "Your {measure} seems higher in the {}: {seen:.2} against {usual:.2} in the rest of the day, over {days} days.",
            part_name(finding.part?)
        ),
        PatternKind::Escalation if finding.measure == Measure::Failures => {
            format!("The share of tool calls that fail has risen {change}.")
        }
        PatternKind::Escalation => format!("Your {measure} seems to have risen {change}."),
        PatternKind::Growth => {
            let domain = events
                .find_map(|it| it.domains.into_iter().find(|it| keys_of(it) == topic.keys))?;
            let domain = shortened(domain);
            match finding.measure {
                Measure::Share => {
                    format!("“{domain}” is growing: its share of your work went {change}.")
                }
                _ => format!(
                    "“{domain}” seems to come more easily: frustration in it fell {change}."
                ),
            }
        }
    })
}

fn shortened(word: &str) -> &str {
    &word[..word.floor_char_boundary(MOST_WORD_BYTES)]
}

/// The words of `text` that have these keys, as they are spelt there.
fn words_in<'a>(text: &'a str, keys: &[u32]) -> Vec<&'a str> {
    let (mut missing, mut words) = (keys.to_vec(), Vec::new());
    for word in text.split(|it: char| !it.is_alphanumeric()) {
        let before = missing.len();
        cortexel_text::for_each_term(word, |term| missing.retain(|&key| key != key_of(term)));
        // A script without spaces has several terms in one word.
        let found = before - missing.len();
        words.extend((0..found).map(|number| if number == 0 { shortened(word) } else { "" }));
    }
    words
}
