//! Input that is torn, malformed or saved differently.

use cortexel_transcript::{EventKind, Options, read};
use serde_json::json;

use crate::{claude, codex, support::*, traces};

fn samples() -> [String; 3] {
    [jsonl(&claude::sample()), jsonl(&codex::sample()), traces::sample()]
}

#[test]
fn bad_lines_are_reported_and_unknown_ones_passed_over() {
    let mut file = b"{\"type\":\"user\",\"mess\n{\"a\":\"\xff\"}\n[1]\n".to_vec();
    file.extend(
        jsonl(&[
            json!({"type": "user", "message": 7}),
            with(user(1, "When?"), json!({"timestamp": "yesterday"})),
            user(1000, "From the future"),
            json!({"type": "novelty", "message": 7, "timestamp": []}),
        ])
        .bytes(),
    );
    file.extend(jsonl(&claude::sample()).bytes());
    let reading = read_with(&[file], &Options { latest: (START + 100) as f64, ..<_>::default() });
    let expected = [
        (1, "torn: the JSON ends early"),
        (2, "not valid UTF-8"),
        (3, "not a JSON object"),
        (4, "a field has an unexpected type"),
        (5, "its time is missing or unreadable"),
        (6, "it is dated in the future"),
    ];
    assert_eq!(skipped(&reading), expected);
    assert_eq!(story(&reading), story(&read_files(&[&claude::sample()])));
}

#[test]
fn half_a_surrogate_pair_does_not_lose_the_line() {
    let lines = jsonl(&[user(1, "hello HALF"), runs(2, "HALFls"), result(3, 2, true, "cut HALF")]);
    let reading = read_text(lines.replace("HALF", "\\ud83d"));
    assert_eq!(story(&reading), ["> hello", "Bash ls", "Error cut"]);
}

#[test]
fn a_bom_crlf_and_blank_lines_change_nothing() {
    for sample in samples() {
        let plain = read_text(&sample);
        let windows = read_text(format!("\u{feff}{}", sample.replace('\n', "\r\n")));
        assert_eq!((&windows.events, &windows.sessions), (&plain.events, &plain.sessions));
        let spaced = read_text(format!("\n{}", sample.replace('\n', "\n \n")));
        assert_eq!((story(&spaced), skipped(&spaced)), (story(&plain), vec![]));
    }
}

#[test]
fn mutated_recordings_never_panic_and_stay_consistent() {
    const PIECES: [&str; 12] = [
        "\"",
        "\\",
        "{",
        "]",
        "\n",
        "é",
        "\\ud800",
        "null",
        "-1e99",
        "?",
        "99999999999999999999",
        "\\u001b[",
    ];
    let mut rng = fastrand::Rng::with_seed(7);
    let folder = tempfile::tempdir().unwrap();
    for sample in samples().iter().cycle().take(900) {
        let mut bytes = sample.clone().into_bytes();
        for _ in 0..rng.usize(1..6) {
            let at = rng.usize(..bytes.len());
            let end = bytes.len().min(at + rng.usize(..12));
            let from = rng.usize(..bytes.len());
            let copied = bytes[from..bytes.len().min(from + 40)].to_vec();
            let piece = if rng.bool() { copied } else { PIECES[rng.usize(..PIECES.len())].into() };
            bytes.splice(at..end, piece);
        }
        write(folder.path(), "mutant", bytes);
        let reading = read(&[folder.path().into()], &Options::default()).unwrap();
        assert!(reading.events.is_sorted_by(|a, b| a.time <= b.time));
        let mut started = Vec::new();
        for event in &reading.events {
            assert!(
                event.session < reading.sessions.len() && event.agent < Some(reading.agents.len())
            );
            match &event.kind {
                EventKind::ToolStart(start) => started.push(start.call),
                EventKind::ToolEnd(end) => assert!(started.contains(&end.call)),
                _ => {}
            }
        }
    }
}
