//! Files that are read while they are written.

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use cortexel_transcript::{EventKind, Key, Options, Reading, Tail, read};
use serde_json::{Value, json};

use crate::support::*;

const HOUR: f64 = 3600.0;

struct Scene {
    folder: tempfile::TempDir,
    tail: Tail,
    now: f64,
}

impl Scene {
    fn new(exclude: &[&str]) -> Self {
        let exclude = Vec::from_iter(exclude.iter().map(|it| it.to_string()));
        let tail = Tail::new(&exclude, None).unwrap();
        Self { folder: tempfile::tempdir().unwrap(), tail, now: START as f64 + 60.0 }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    fn after(&mut self, seconds: f64) -> Reading {
        self.now += seconds;
        self.tail.read(&[self.path("")], self.now, &Options::default())
    }

    fn append(&mut self, name: &str, bytes: impl AsRef<[u8]>) -> Reading {
        let file = fs::File::options().append(true).create(true).open(self.path(name));
        file.unwrap().write_all(bytes.as_ref()).unwrap();
        self.after(0.01)
    }
}

/// Each event with its time, line, session and agent. Only a model call may come twice.
fn gather(events: &mut BTreeMap<Key, String>, reading: &Reading) {
    for event in &reading.events {
        let session = &reading.sessions[event.session];
        let agent = event.agent.map(|agent| &reading.agents[agent].key);
        let (time, kind) = (event.time, &event.kind);
        // Counts that have grown come from a later line.
        let line = if matches!(kind, EventKind::ModelCall(_)) { 0 } else { event.line };
        let told =
            format!("{time} {line} {} {:?} {agent:?} {kind:?}", session.name, session.project);
        let again = events.insert(event.key, told);
        assert!(again.is_none() || matches!(kind, EventKind::ModelCall(_)), "twice: {again:?}");
    }
}

fn assert_any_cuts_give_the_same(name: &str, bytes: &[u8], seeds: u64, cuts: usize) {
    let mut expected = BTreeMap::new();
    let whole = read_text(bytes);
    gather(&mut expected, &whole);
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut ends = Vec::from_iter((0..cuts).map(|_| random.usize(..=bytes.len())));
        // Just before and after the ends of lines, too.
        let newlines = (0..bytes.len()).filter(|&at| bytes[at] == b'\n');
        ends.extend(newlines.filter_map(|at| [Some(at), Some(at + 1), None][random.usize(..3)]));
        ends.extend([0, bytes.len()]);
        ends.sort_unstable();
        let (mut scene, mut found, mut flaws) = (Scene::new(&[]), BTreeMap::new(), Vec::new());
        for piece in ends.windows(2).map(|ends| Some(&bytes[ends[0]..ends[1]])).chain([None]) {
            let reading = match piece {
                Some(piece) => scene.append("0", piece),
                None => scene.after(HOUR),
            };
            gather(&mut found, &reading);
            flaws.extend(reading.skipped.into_iter().map(|it| it.line));
        }
        let differs = |key: &&Key| found.get(key) != expected.get(key);
        let first = found.keys().chain(expected.keys()).find(differs);
        assert_eq!(first.map(|key| (found.get(key), expected.get(key))), None, "{name}, {seed}");
        assert_eq!(flaws, Vec::from_iter(whole.skipped.iter().map(|it| it.line)), "{name}, {seed}");
    }
}

fn part_of_a_reply(n: i64, output: u64, block: Value) -> Value {
    let usage = json!({"input_tokens": 7, "output_tokens": output});
    let message = json!({"id": "one-reply-of-three-lines", "model": "large", "usage": usage, "content": [block]});
    line(n, "assistant", message)
}

#[test]
fn an_invented_transcript_gives_the_same_events_wherever_it_is_cut() {
    let refused = "The user doesn't want to proceed with this tool use. The tool use was rejected";
    let start = jsonl(&[
        json!({"type": "summary", "summary": "Moth", "leafUuid": "elsewhere"}),
        user(0, "Relight the moth at 3200 K, s'il vous plaît 🦋"),
        part_of_a_reply(1, 1, json!({"type": "thinking"})),
        part_of_a_reply(2, 5, text("I will look at the rig first.")),
        part_of_a_reply(3, 90, runs(3, "ls rig")["message"]["content"][0].clone()),
        result(4, 3, false, "key.usd"),
        runs(5, "rm -r cache"),
        result(6, 5, true, refused),
        user(7, "Archive the cache instead"),
        result(8, 9, true, "Error: written before its call"),
        runs(9, "mv cache old"),
        result(10, 99, false, "The call of this one never comes"),
        says(11, "The cache is archived. Shall I render the moth?"),
    ]);
    let rest = jsonl(&[user(12, "yes"), runs(13, "husk"), says(14, "The render has started.")]);
    let bytes = format!("\u{feff}{start}\r\n{{\"type\": broken\n{}", rest.trim_end());
    let told = story(&read_text(&bytes)).join("\n");
    assert!(told.contains("Refusal: ") && told.contains("Answer: "), "{told}");
    assert_any_cuts_give_the_same("invented", bytes.as_bytes(), 60, 12);
}

#[test]
fn real_transcripts_give_the_same_events_wherever_they_are_cut() {
    let Some(root) = crate::recorded::folder() else { return };
    let files = ["claude-code", "codex"].iter().flat_map(|it| fs::read_dir(root.join(it)).unwrap());
    for path in files.map(|entry| entry.unwrap().path()) {
        assert_any_cuts_give_the_same(&path.to_string_lossy(), &fs::read(&path).unwrap(), 2, 100);
    }
}

#[test]
fn last_words_wait_for_a_sign_that_the_turn_is_over() {
    let (asked, said) = (user(0, "Warm the key light"), says(1, "The key is now 3200 K."));
    let kept = "Reply: The key is now 3200 K.".to_owned();
    let mut ended = said.clone();
    ended["message"]["stop_reason"] = "end_turn".into();
    let stopped = with(line(2, "system", json!(null)), json!({"subtype": "stop_hook_summary"}));
    for (lines, is_kept) in [
        (vec![asked.clone(), said.clone()], false),
        (vec![asked.clone(), ended], true),
        (vec![asked, said, stopped], true),
    ] {
        let mut scene = Scene::new(&[]);
        assert_eq!(story(&scene.append("a", jsonl(&lines))).contains(&kept), is_kept);
        assert_eq!(scene.after(300.0).events, []);
        let at =
            |now| story(&read(&[scene.path("a")], &Options { now, ..<_>::default() }).unwrap());
        assert_eq!(at(Some(scene.now)).contains(&kept), is_kept);
        assert!(at(Some(scene.now + HOUR)).contains(&kept) && at(None).contains(&kept));
        // Silence settles it, though no one says that the file has changed.
        let settled = scene.tail.read(&[], scene.now + HOUR, &Options::default());
        assert_eq!(story(&settled).contains(&kept), !is_kept);
        assert!(!scene.tail.is_due(scene.now + 1000.0 * HOUR));
    }
}

#[test]
fn only_new_bytes_are_parsed_and_a_session_keeps_its_title() {
    let mut scene = Scene::new(&[]);
    let lines = (0..500).map(|n| user(n, format!("Light shot number {n}")));
    scene.append("a", jsonl(&Vec::from_iter(lines)));
    let line = jsonl(&[user(500, "Now the fog")]);
    fs::File::options()
        .append(true)
        .open(scene.path("a"))
        .unwrap()
        .write_all(line.as_bytes())
        .unwrap();
    let parsed = std::sync::Mutex::new(0);
    let progress = |done, _| *parsed.lock().unwrap() = done;
    let options = Options { progress: Some(&progress), ..Options::default() };
    let reading = scene.tail.read(&[scene.path("")], scene.now, &options);
    assert_eq!(*parsed.lock().unwrap(), line.len() as u64);
    assert_eq!(reading.sessions[0].title.as_deref(), Some("Light shot number 0"));
    assert_eq!(story(&reading), ["> Now the fog", "Instruction: Now the fog"]);
}

#[test]
fn a_file_that_wakes_goes_on_where_it_stopped_and_reports_a_line_once() {
    let mut scene = Scene::new(&[]);
    let start = jsonl(&[user(0, "Warm the key light"), runs(1, "husk")]);
    assert_eq!(skipped(&scene.append("a", format!("{start}oops\n{{\"type\":"))).len(), 1);
    assert_eq!(skipped(&scene.after(HOUR)), [(4, "torn: the JSON ends early")]);
    let reading = scene.append("a", format!("\n{}", jsonl(&[result(2, 1, false, "done")])));
    assert_eq!((story(&reading), reading.events[0].line), (vec!["Ok".to_owned()], 5));
    assert_eq!(reading.skipped, []);
}

#[test]
fn a_file_may_be_cut_short_replaced_or_deleted() {
    let mut scene = Scene::new(&[]);
    scene.append("a", jsonl(&[user(0, "one"), user(1, "two")]));
    for prompts in [&["six"][..], &["ten", "red", "tan"]] {
        let lines = Vec::from_iter(prompts.iter().zip(2..).map(|(text, n)| user(n, *text)));
        write(&scene.path(""), "a", jsonl(&lines));
        assert_eq!(
            story(&scene.after(1.0)),
            Vec::from_iter(prompts.iter().map(|it| format!("> {it}")))
        );
    }
    fs::remove_file(scene.path("a")).unwrap();
    assert_eq!(scene.after(1.0), Reading::default());
    assert_eq!(story(&scene.append("a", jsonl(&[user(9, "new")]))), ["> new"]);
}

#[cfg(unix)]
#[test]
fn what_is_no_transcript_is_reported_once() {
    let mut scene = Scene::new(&[]);
    std::os::unix::fs::symlink(Path::new("nowhere"), scene.path("link")).unwrap();
    assert_eq!(scene.append("notes", "some\nnotes\n").skipped.len(), 2);
    assert_eq!(scene.append("notes", "more\n").skipped, []);
}

#[test]
fn a_sub_agent_in_a_new_file_has_its_parent_and_its_exclusion() {
    let call = calls(1, "Task", json!({"prompt": "Find the rig", "subagent_type": "scout"}));
    let side = json!({"isSidechain": true, "agentId": "a1", "cwd": "/tmp/worktree"});
    let lines = [user(2, "Find the rig"), runs(3, "ls")].map(|line| with(line, side.clone()));
    for (exclude, expected) in [(&[][..], &["[scout] Bash ls"][..]), (&["moth"], &[])] {
        let mut scene = Scene::new(exclude);
        scene.append("a", jsonl(&[user(0, "Light the moth"), call.clone()]));
        scene.after(HOUR);
        let reading = scene.append("b", jsonl(&lines));
        assert_eq!(story(&reading), expected);
        assert!(reading.agents.iter().all(|agent| agent.spawned_by.is_some()));
        assert!(reading.sessions.iter().all(|it| it.project.as_deref() == Some("/shows/moth")));
    }
}
