//! Real recordings, which are not in this repository; see `docs/testing.md`.

use std::path::PathBuf;

use serde_json::Value;

use crate::{json, repository};

/// Their folder, if it is there.
pub fn folder() -> Option<PathBuf> {
    let folder = repository().join("../shared/outside/sessions");
    if !folder.join("expected.json").exists() {
        assert!(std::env::var_os("CORTEXEL_REQUIRE_SHARED").is_none(), "{folder:?} is missing");
        println!("skipped: {folder:?} is missing");
        return None;
    }
    Some(folder)
}

#[test]
fn real_recordings_give_their_known_counts_and_stay_out_of_red() {
    let Some(folder) = folder() else { return };
    let expected = std::fs::read_to_string(folder.join("expected.json")).unwrap();
    let expected: serde_json::Map<String, Value> = serde_json::from_str(&expected).unwrap();
    let is_ours =
        |name: &str| ["claude-code/", "codex/", "otlp/"].iter().any(|it| name.starts_with(it));
    let mut checked = 0;
    for (name, counts) in expected.iter().filter(|(name, _)| is_ours(name)) {
        let out = json(&folder, &["replay", name, "--check"]);
        for (ours, theirs) in [
            ("prompts", "human_prompts"),
            ("tool_calls", "tool_calls"),
            ("tool_errors", "tool_errors"),
        ] {
            assert!(
                counts[theirs].is_null() || out[ours] == counts[theirs],
                "{name}: {ours} is {}",
                out[ours]
            );
        }
        assert_eq!(out["skipped"], serde_json::json!([]), "{name}");
        assert!(!out["timelines"].to_string().contains(r#""to":"red""#), "{name}");
        checked += 1;
    }
    assert!(checked >= 20);
}
