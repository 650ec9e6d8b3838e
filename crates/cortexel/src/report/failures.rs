//! Failures that a person would call the same.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use bevy_ecs::world::World;
use cortexel_core::{CallOutcome, InSession, Time, ToolCall, ToolEnd, ToolError, ToolTarget};
use serde::Serialize;

use super::{Top, activity::project_of, each};

/// A shorter first sentence, such as "Build failed.", does not say what went wrong.
const TELLING_SENTENCE_BYTES: usize = 30;
/// From this length, a word with a digit in it is an id, a hash or a temporary name.
const ID_BYTES: usize = 6;

/// Calls of one tool in one project that failed in the same words, or else on the same target.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    /// The tool.
    pub tool: String,
    /// The project.
    pub project: String,
    /// How often.
    pub count: usize,
    /// What the first of them worked on.
    pub target: String,
    /// How many different targets they had.
    pub targets: usize,
    /// What the first of them said.
    pub error: String,
    /// How many different things they said.
    pub errors: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Failed {
    started: Time,
    target: String,
    error: String,
}

/// By tool, project and gist.
type Groups = BTreeMap<(String, String, String), Vec<Failed>>;

pub(super) fn repeated_failures(world: &World, limit: usize) -> Top<Failure> {
    let mut by_words = Groups::new();
    type Parts<'a> =
        (&'a ToolCall, &'a ToolEnd, &'a InSession, Option<&'a ToolError>, Option<&'a ToolTarget>);
    each::<Parts>(world, |(call, end, within, error, target)| {
        if end.outcome == CallOutcome::Failed {
            let error = error.map(|it| it.excerpt.clone()).unwrap_or_default();
            let target = target.map(|it| it.target.clone()).unwrap_or_default();
            let key = (call.name.clone(), project_of(world, within), gist_of_error(&error));
            by_words.entry(key).or_default().push(Failed { started: call.started, target, error });
        }
    });
    let (mut all, mut by_target) = (Vec::new(), Groups::new());
    for (key, calls) in by_words {
        if calls.len() > 1 && !key.2.is_empty() {
            all.push((key, calls));
            continue;
        }
        for call in calls {
            let key = (key.0.clone(), key.1.clone(), call.target.clone());
            by_target.entry(key).or_default().push(call);
        }
    }
    all.extend(by_target.into_iter().filter(|(_, calls)| calls.len() > 1));
    all.sort_by_key(|(_, calls)| Reverse(calls.len()));
    Top::of(all, limit, |((tool, project, _), calls)| {
        let targets = distinct(calls.iter().map(|call| &call.target));
        let errors = distinct(calls.iter().map(|call| gist_of_error(&call.error)));
        let (count, Failed { target, error, .. }) = (calls.len(), calls.into_iter().min()?);
        Some(Failure { tool, project, count, target, targets, error, errors })
    })
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> usize {
    items.collect::<BTreeSet<_>>().len()
}

/// The words of an error's first sentence, without folders, numbers and ids. Empty if they say no
/// more than that it failed.
fn gist_of_error(error: &str) -> String {
    let mut stops = error.match_indices(". ").map(|(at, _)| at);
    let sentence = &error[..stops.find(|&at| at >= TELLING_SENTENCE_BYTES).unwrap_or(error.len())];
    let names = sentence.split_whitespace().filter_map(|it| it.rsplit(['/', '\\']).next());
    let words = names.flat_map(|name| name.split(|it: char| !it.is_alphanumeric()));
    let words = words.filter(|word| word.len() < ID_BYTES || !word.contains(char::is_numeric));
    let mut gist = String::new();
    for word in words.filter(|word| word.contains(char::is_alphabetic)) {
        gist.extend(word.chars().filter(|it| !it.is_numeric()).chain([' ']));
    }
    if matches!(gist.as_str(), "Exit code " | "Error " | "error ") { String::new() } else { gist }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_numbers_ids_and_details_do_not_tell_errors_apart() {
        for [one, other] in [
            ["test/fog.py::test_cache FAILED [ 50%]", "fog.py::test_cache FAILED [100%]"],
            [
                "cannot open /tmp/a1/out.exr (job 3fa9c01e)",
                "cannot open C:\\b\\out.exr (job 77be02d4)",
            ],
            [
                "Found 2 matches of the string to replace. String: a",
                "Found 12 matches of the string to replace. String: b",
            ],
            ["Exit code 127", ""],
        ] {
            assert_eq!(gist_of_error(one), gist_of_error(other));
        }
        assert_ne!(gist_of_error("Failed. No licence"), gist_of_error("Failed. No memory"));
        assert_ne!(gist_of_error("fog.py not found"), gist_of_error("key.py not found"));
    }
}
