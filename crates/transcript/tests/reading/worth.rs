//! What is worth a memory.

use cortexel_transcript::KEEP_LIMIT;
use serde_json::{Value, json};

use crate::support::*;

const REFUSED: &str = "The user doesn't want to proceed with this tool use.";

fn kept(lines: &[Value]) -> Vec<String> {
    let kinds = ["Instruction: ", "Refusal: ", "Answer: "];
    let story = story(&read_files(&[lines])).into_iter();
    story.filter(|told| kinds.iter().any(|kind| told.starts_with(kind))).collect()
}

#[test]
fn pleasantries_and_nudges_are_not_kept() {
    for prompt in ["Great work, thanks!", "ok continue", "yes", "/compact now", "Warmup", "👍", "2"]
    {
        assert_eq!(kept(&[user(1, prompt)]), [""; 0], "{prompt}");
    }
    for prompt in
        ["use pnpm", "Thanks, now bake the lights", "/tmp/a.exr is black", "影を柔らかくして"]
    {
        assert_eq!(kept(&[user(1, prompt)]), [format!("Instruction: {prompt}")]);
    }
    assert_eq!(story(&read_files(&[&[says(1, "You're welcome!")]])), [""; 0]);
}

#[test]
fn a_short_answer_is_joined_to_its_question() {
    let after = |reply, prompt| kept(&[says(1, reply), user(2, prompt)]);
    assert_eq!(
        after("Baked.\n\nDelete the old cache?", "yes"),
        ["Answer: Q: Delete the old cache?\nA: yes"]
    );
    assert_eq!(
        after("Which renderer?\n1. Karma\n2. Arnold", "2"),
        ["Answer: Q: Which renderer? 1. Karma 2. Arnold\nA: 2"]
    );
    assert_eq!(after("Delete the old cache?", "thanks"), [""; 0]);
    assert_eq!(after("See a.test/?page=2", "yes"), [""; 0]);
    assert_eq!(after("Anything else?", "add fog"), ["Instruction: add fog"]);
}

#[test]
fn answers_from_a_dialog_are_kept() {
    let details = json!({"toolUseResult": {"questions": [], "answers": {"Which format?": "EXR"}}});
    let lines = [calls(1, "AskUserQuestion", json!({})), with(result(2, 1, false, ""), details)];
    assert_eq!(kept(&lines), ["Answer: Q: Which format?\nA: EXR"]);
}

#[test]
fn a_refusal_keeps_its_reason_with_the_call() {
    let expected = ["Refusal: Refused Bash `rm -r cache`: archive it instead"];
    let typed = format!("{REFUSED} To tell you how to proceed, the user said:\narchive it instead");
    assert_eq!(kept(&[runs(1, "rm -r cache"), result(2, 1, true, &typed)]), expected);

    let then = |second| {
        let stop = user(3, "[Request interrupted by user for tool use]");
        kept(&[
            runs(1, "rm -r cache"),
            result(2, 1, true, REFUSED),
            stop,
            user(second, "archive it instead"),
        ])
    };
    assert_eq!(then(30), expected);
    assert_eq!(then(7200), ["Instruction: archive it instead"]);
}

#[test]
fn a_long_text_is_clipped_after_a_sentence() {
    let kept = kept(&[user(1, "Keep the café warm. ".repeat(300))]);
    let text = kept[0].strip_prefix("Instruction: ").unwrap();
    assert!(text.len() <= KEEP_LIMIT && text.len() > KEEP_LIMIT - 30 && text.ends_with("warm. …"));
}
