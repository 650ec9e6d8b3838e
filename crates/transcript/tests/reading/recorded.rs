//! Real recordings, which are kept beside the workspace and not in it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use cortexel_transcript::{EventKind, Options, Outcome, read};

/// Their folder, if it is there.
pub fn folder() -> Option<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/outside/sessions");
    if !root.join("expected.json").exists() {
        let required = std::env::var("CORTEXEL_REQUIRE_SHARED").is_ok_and(|value| value == "1");
        assert!(!required, "{} is missing", root.display());
        eprintln!("skipped: {} is missing", root.display());
        return None;
    }
    Some(root)
}

#[test]
fn real_recordings_give_their_known_counts() {
    let Some(root) = folder() else { return };
    let expected = std::fs::read_to_string(root.join("expected.json")).unwrap();
    let mut expected: BTreeMap<String, BTreeMap<String, Option<u64>>> =
        serde_json::from_str(&expected).unwrap();
    let sets = ["claude-code/", "codex/", "otlp/", "otel-sdk/"];
    expected.retain(|file, _| sets.iter().any(|set| file.starts_with(set)));
    assert!(!expected.is_empty());
    for (file, counts) in expected {
        let reading = read(&[root.join(&file)], &Options::default()).unwrap();
        assert_eq!(reading.skipped, []);
        for (name, count) in counts {
            let counted: fn(&EventKind) -> bool = match &*name {
                "human_prompts" => |kind| matches!(kind, EventKind::Prompt { .. }),
                "tool_calls" => |kind| matches!(kind, EventKind::ToolStart(_)),
                "tool_results" => |kind| matches!(kind, EventKind::ToolEnd(_)),
                "tool_errors" => |kind| matches!(kind, EventKind::ToolEnd(end) if end.is_error),
                "tool_errors_that_are_user_refusals" => |kind| match kind {
                    EventKind::ToolEnd(end) => end.outcome == Outcome::Refused,
                    _ => false,
                },
                "interrupts" => |kind| matches!(kind, EventKind::Interrupt),
                _ => continue,
            };
            let found = reading.events.iter().filter(|event| counted(&event.kind)).count() as u64;
            assert!(
                count.is_none_or(|count| count == found),
                "{file}: {name} is {found}, not {count:?}"
            );
        }
    }
}
