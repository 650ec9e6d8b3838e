//! Wording scores on invented prompts, and on real ones where they are at hand.

use std::path::{Path, PathBuf};

use cortexel_cognition::{Neighbours, Wording};
use proptest::prelude::*;
use serde_json::Value;

fn tone(text: &str) -> f64 {
    Neighbours::default().read(text).frustration
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Other people's data, which lives beside the workspace and is never copied into it.
fn outside(name: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/outside").join(name);
    if !path.exists() {
        let required = std::env::var("CORTEXEL_REQUIRE_SHARED").is_ok_and(|value| value == "1");
        assert!(!required, "{} is missing", path.display());
        eprintln!("skipped: {} is missing", path.display());
        return None;
    }
    Some(path)
}

fn json_lines(path: &Path) -> Vec<Value> {
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

#[test]
fn bug_reports_are_not_frustration() {
    for report in [
        "the render failed with an error",
        "The build crashes with a segfault when I open the file. Can you take a look?",
        "tests are failing after the merge, the import is broken",
        "Karma aborted on frame 1012 with an out of memory error",
        "I get a 404 from the API and the JSON is invalid",
        "It doesn't compile: missing semicolon, I think",
        "Why is the USD stage empty?",
        "Perfect, thank you!!",
    ] {
        assert!(tone(report) < 0.2, "{report}: {}", tone(report));
    }
}

#[test]
fn firm_instructions_are_not_anger() {
    for prompt in [
        "IMPORTANT: do NOT edit the generated files. NEVER push to main. Run ALL the tests.",
        "Write a SELECT with WHERE x IS NOT NULL AND y IN (1,2) FROM users",
        "Tune the garbage collector; the worst case latency is worse than before",
        "You must NOT change the public API, and you should never add a dependency. If a test is \
         broken, don't delete it. Stop and ask if anything is unclear. The loop must not run \
         forever. Nobody uses the old flag, so remove it completely.",
    ] {
        assert!(tone(prompt) < 0.4, "{prompt}: {}", tone(prompt));
    }
}

#[test]
fn anger_is_frustration() {
    for prompt in [
        "This is ridiculous, I told you not to touch the camera",
        "WHY is it STILL broken?!",
        "this is stupid",
        "JUST FIX THE RENDER ALREADY",
        "wtf, it failed again",
        "ugh, seriously? still not working",
        "I'm so frustrated, nothing works",
    ] {
        assert!(tone(prompt) >= 0.7, "{prompt}: {}", tone(prompt));
    }
}

#[test]
fn pasted_text_is_not_the_persons_tone() {
    let outburst = "damn stupid useless thing STILL NOT working!!";
    assert!(tone(outburst) > 0.9);
    let filler = "frame rendered in 12 s\n".repeat(1000);
    for prompt in [
        format!("Here is the log:\n```\n{outburst}\n```\nWhat does it mean?"),
        format!("Here is the log: ```\n{filler}{outburst}\n``` What does it mean?"),
        format!("It printed\n[12:00:01] {outburst}\n2026-03-01 12:00:02 {outburst}"),
        format!("Traceback (most recent call last):\n    {outburst}\nValueError: {outburst}"),
        format!("Rename the comment `{outburst}` please"),
        format!("The ticket says \"{outburst}\", can you reproduce?"),
        format!("> {outburst}\nDraft a reply"),
        format!("let message = 1; // {outburst} {{"),
    ] {
        assert!(tone(&prompt) < 0.05, "{prompt:.80}: {}", tone(&prompt));
    }
    assert!(tone(&format!("Log:\n```\n{filler}```\n{outburst}")) > 0.9);
}

#[test]
fn follow_ups_are_coherent_enough_for_a_burst() {
    let earlier = ["Add a key light to the kitchen shot, coming through the window"];
    for prompt in [
        "now make it warmer",
        "yes, do that",
        "continue",
        "a bit softer",
        "Move the key light closer to the window",
        "ok, and add a bounce card",
    ] {
        let coherence = Wording::of(prompt, earlier).coherence.unwrap();
        assert!(coherence >= 0.85, "{prompt}: {coherence}");
    }
    assert!(Wording::of("厨房的主光再暖一点", ["给厨房的主光加个柔光"]).coherence.unwrap() > 0.7);
}

#[test]
fn invented_unrelated_prompts_are_not_coherent() {
    let prompts = [
        "Add a key light to the kitchen shot",
        "Write a SQL migration for the invoices table",
        "What is the capital of Mongolia?",
        "Can you fix the flaky login test in CI?",
        "Draft an email to the landlord about the heating",
        "Please explain how Rust lifetimes work",
        "Find a vegetarian recipe with lentils",
        "By the way, is it raining?",
    ];
    let mut neighbours = Neighbours::default();
    assert_eq!(neighbours.read(prompts[0]).coherence, None);
    for prompt in &prompts[1..] {
        let coherence = neighbours.read(prompt).coherence.unwrap();
        assert!(coherence < 0.3, "{prompt}: {coherence}");
    }
}

#[test]
fn only_a_restated_request_is_a_repeat() {
    let repeat = |text, earlier| Wording::of(text, [earlier]).repeat;
    assert_eq!(repeat("Render the beauty pass again", "render the beauty pass"), 1.0);
    assert_eq!(repeat("make the key light cooler", "make the key light warmer"), 0.0);
    assert_eq!(repeat("render frame 1002", "render frame 1001"), 0.0);
    assert_eq!(repeat("continue", "continue"), 0.0);
}

#[test]
fn only_the_ends_of_a_huge_text_are_read() {
    let side = "é plain words ".repeat(100_000);
    assert!(tone(&format!("{side} this is ridiculous, damn it {side}")) < 0.05);
    assert!(tone(&format!("{side} this is ridiculous, damn it")) > 0.7);
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn any_text_scores_in_range(text in "(\\PC|[\n`\"!? ]|```|damn |İ){0,60}", times in 1..90usize) {
        let text = text.repeat(times);
        prop_assert_eq!(Wording::of(&text, [&text]).validate(), Ok(()));
    }
}

/// The chance that a frustrated comment outscores another.
fn auc(scored: &[(f64, bool)]) -> f64 {
    let of = |label| scored.iter().filter(move |row| row.1 == label).map(|row| row.0);
    let wins = of(true).flat_map(|a| of(false).map(move |b| f64::from(a > b) + f64::from(a >= b)));
    wins.sum::<f64>() / 2.0 / (of(true).count() * of(false).count()) as f64
}

#[test]
fn frustration_separates_labelled_comments() {
    let Some(path) = outside("frustration/comments.jsonl") else { return };
    let comments = json_lines(&path);
    // Thread numbers are even. Only the first half may guide a change to the weights.
    for (half, remainder) in [("tuned", 0), ("held out", 2)] {
        let scored: Vec<_> = comments
            .iter()
            .filter(|comment| comment["thread"].as_u64().unwrap() % 4 == remainder)
            .map(|comment| (tone(comment["text"].as_str().unwrap()), comment["label"] != "None"))
            .collect();
        println!("{half}: AUC {:.3} on {} comments", auc(&scored), scored.len());
        assert!(auc(&scored) >= 0.70, "{half}");
    }
}

/// What the person typed in a Claude Code or Codex record, if anything.
fn typed(record: &Value) -> Option<&str> {
    let text = if record["payload"]["type"] == "user_message" {
        record["payload"]["message"].as_str()?.rsplit("for Codex:\n").next()?
    } else if record["type"] == "user" && record["isMeta"] != true && record["isSidechain"] != true
    {
        let content = &record["message"]["content"];
        content.as_str().or_else(|| content.as_array()?.last()?["text"].as_str())?
    } else {
        return None;
    };
    (!text.starts_with(['<', '['])).then_some(text)
}

#[test]
fn real_prompts_are_calm_and_cohere_only_with_their_own_session() {
    let Some(root) = outside("sessions") else { return };
    let files: Vec<Vec<String>> = ["claude-code", "codex"]
        .iter()
        .flat_map(|format| std::fs::read_dir(root.join(format)).unwrap())
        .map(|file| json_lines(&file.unwrap().path()))
        .map(|records| records.iter().filter_map(typed).map(String::from).collect())
        .collect();
    let (mut own, mut one_other, mut whole_other) = (vec![], vec![], vec![]);
    for (i, prompts) in files.iter().enumerate() {
        for (n, prompt) in prompts.iter().enumerate() {
            assert!(tone(prompt) < 0.7, "{prompt}");
            own.extend(Wording::of(prompt, &prompts[..n]).coherence);
            for (_, other) in files.iter().enumerate().filter(|(j, _)| *j != i) {
                one_other.extend(other.iter().filter_map(|o| Wording::of(prompt, [o]).coherence));
                whole_other.extend(Wording::of(prompt, other).coherence);
            }
        }
    }
    let (own, one_other, whole_other) = (median(own), median(one_other), median(whole_other));
    println!("medians: own {own}, another's prompt {one_other}, another session {whole_other}");
    assert!(one_other < 0.3 && whole_other < 0.3);
    assert!(own > 0.7);
}
