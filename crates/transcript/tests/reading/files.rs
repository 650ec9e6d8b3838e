//! Folders, large files, threads and options.

use std::sync::Mutex;

use cortexel_transcript::{Options, ReadError, read};
use serde_json::json;

use crate::{claude, codex, support::*, traces};

#[test]
fn an_unknown_file_is_an_error_only_when_it_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    let notes = write(root, "notes.jsonl", "{\"type\":\"note\"}\n");
    let recording = write(root, "run", "{\"cortexel_recording\":1}\n");
    let transcript = write(root, "deep/er/a.txt", jsonl(&claude::sample()));
    let empty = write(root, "empty", "\n");
    #[cfg(unix)]
    std::os::unix::fs::symlink(root, root.join("deep/loop")).unwrap();

    let reading = read(&[root.into(), transcript, empty], &Options::default()).unwrap();
    assert_eq!((reading.files.len(), &reading.recordings[..]), (1, &[recording][..]));
    assert_eq!(skipped(&reading), [(0, "in no known format")]);
    let error = read(&[notes], &Options::default()).unwrap_err().to_string();
    assert!(
        ["notes.jsonl", "Claude Code", "Codex", "OTLP"].iter().all(|word| error.contains(word))
    );
    assert!(matches!(read(&[root.join("gone")], &Options::default()), Err(ReadError::Io { .. })));
}

#[test]
fn threads_and_argument_order_change_nothing() {
    let folder = tempfile::tempdir().unwrap();
    // Several ranges' worth, with one line that is longer than a range.
    let calls = (0..30).flat_map(|n| {
        let output = "x".repeat(if n == 9 { 4_500_000 } else { 100_000 });
        [runs(100 + 2 * n, "ls"), result(101 + 2 * n, 100 + 2 * n, false, &output)]
    });
    let mut paths = vec![
        write(folder.path(), "large", jsonl(&calls.collect::<Vec<_>>()) + "{\"torn"),
        write(folder.path(), "a", jsonl(&claude::sample())),
        write(folder.path(), "b", jsonl(&codex::sample())),
        write(folder.path(), "c", traces::sample()),
    ];
    let size: u64 = paths.iter().map(|path| path.metadata().unwrap().len()).sum();
    let [one, three] = [1, 3].map(|threads| {
        paths.reverse();
        let furthest = Mutex::new((0, 0));
        let progress = |done, total| {
            let mut furthest = furthest.lock().unwrap();
            *furthest = (done, total).max(*furthest);
        };
        let options = Options { progress: Some(&progress), ..Options::default() };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let reading = pool.install(|| read(&paths, &options)).unwrap();
        assert_eq!(*furthest.lock().unwrap(), (size, size));
        reading
    });
    assert_eq!(one, three);
    assert_eq!(story(&one).iter().filter(|told| *told == "Ok").count(), 33);
    assert_eq!(skipped(&one), [(61, "torn: the JSON ends early")]);
}

#[test]
fn projects_are_excluded_by_path_name_or_glob() {
    let inside =
        |n, folder: &str| with(user(n, "hello"), json!({"cwd": folder, "sessionId": folder}));
    let folders = ["/shows/moth", "/shows/moth/fx", "/shows/mother", "C:\\[old]\\crow"];
    let file = jsonl(&(0..).zip(folders).map(|(n, folder)| inside(n, folder)).collect::<Vec<_>>());
    let options = |pattern: &str| Options { exclude: vec![pattern.to_owned()], ..<_>::default() };
    for (pattern, count) in
        [("/shows/moth/", 2), ("moth", 2), ("/shows/*", 3), ("C:\\[old]", 1), ("/fx", 0)]
    {
        let reading = read_with(&[&file], &options(pattern));
        assert_eq!(
            (reading.excluded_sessions, reading.events.len() as u64),
            (count, 4 - count),
            "{pattern}"
        );
    }
    assert!(matches!(read(&[], &options("[")), Err(ReadError::BadPattern { .. })));
}
