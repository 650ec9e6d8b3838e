//! `replay --follow`, and other intake from sessions that are still going on.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Child, Command, Stdio},
    sync::{
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc::{self, Receiver},
    },
    thread,
    time::{Duration, Instant},
};

use cortexel::{Filter, ManualClock, PlayOptions, Runtime, Time, core::Clock};
use serde_json::{Value, json};

use crate::{cortexel, real_sessions, transcript::Transcript};

const PATIENCE: Duration = Duration::from_secs(60);

/// The command, which is killed when this is dropped.
struct Follower(Child, Receiver<String>);

impl Follower {
    fn start(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cortexel"));
        command.args(["replay", "--follow", "--store", "store"]).args(arguments);
        let mut child = command.current_dir(folder).stderr(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, said)) =
            (BufReader::new(child.stderr.take().unwrap()), mpsc::channel());
        thread::spawn(move || {
            lines.lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        let follower = Self(child, said);
        follower.says("Following into store");
        follower
    }

    #[track_caller]
    fn says(&self, words: &str) {
        let line = self.1.recv_timeout(PATIENCE).unwrap();
        assert!(line.contains(words), "{line}");
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn append(path: impl AsRef<Path>, bytes: &[u8]) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::File::options().append(true).create(true).open(path).unwrap().write_all(bytes).unwrap();
}

fn texts(runtime: &Runtime) -> Vec<String> {
    let memories = runtime.list(&Filter::default(), usize::MAX).unwrap();
    memories.into_iter().map(|memory| memory.record.payload).collect()
}

/// What must not depend on how the files were cut.
fn outcome(runtime: &Runtime) -> Value {
    let memories = runtime.list(&Filter::default(), usize::MAX).unwrap();
    let mut memories =
        Vec::from_iter(memories.into_iter().map(|it| (it.id.to_string(), it.record)));
    memories.sort_by(|a, b| a.0.cmp(&b.0));
    let report = json!(runtime.report(usize::MAX).unwrap());
    let fields = ["agents", "exchanges", "tool_calls", "tool_errors", "interrupts", "models"];
    json!([fields.map(|field| (field, &report[field])), memories])
}

fn a_session(name: &str, project: &str, began: f64) -> Transcript {
    let mut session = Transcript::new(name, project);
    session.time = began;
    session.prompt("Keep the key light at 3200 K").reply("I will look at the rig first.");
    session.failing_render().reply("The key light is now 3200 K.");
    session
}

#[test]
fn files_cut_at_random_give_what_one_replay_gives() {
    let folder = tempfile::tempdir().unwrap();
    let now = Runtime::in_memory().unwrap().now().unix();
    let mut session = a_session("a", "/show/alley", now - 300.0);
    let mut helper = session.sub_agent("scout");
    helper.prompt("Find the rig").failing_render();
    session.prompt("Use the password=hunter2hunter2 for the farm").reply("The farm has the job.");
    let mut files = vec![
        ("alley/a.jsonl".into(), session.lines.join("\n").into_bytes()),
        ("alley/a/subagents/scout.jsonl".into(), helper.lines.join("\n").into_bytes()),
    ];
    for root in real_sessions::folder()
        .iter()
        .flat_map(|it| ["claude-code", "codex"].map(|set| it.join(set)))
    {
        for path in fs::read_dir(&root).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.strip_prefix(root.parent().unwrap()).unwrap().to_owned();
            files.push((name, fs::read(path).unwrap()));
        }
    }

    let clock = ManualClock::new(now).unwrap();
    let open = || Runtime::builder().clock(clock.clone()).in_memory().unwrap();
    let (followed, replayed, stop) = (open(), open(), AtomicBool::new(false));
    let (paths, options) = ([folder.path()], PlayOptions::default);
    let mut updates = 0;
    let (found, expected) = thread::scope(|scope| {
        let follower = scope.spawn(|| followed.follow(&paths, &options(), &stop, |_| updates += 1));
        let mut random = fastrand::Rng::with_seed(4);
        for left in (1..=20).rev() {
            for (name, rest) in &mut files {
                let cut =
                    if left == 1 { rest.len() } else { random.usize(..=2 * rest.len() / left) };
                append(folder.path().join(name), &Vec::from_iter(rest.drain(..cut)));
            }
            thread::sleep(Duration::from_millis(120));
        }
        replayed.replay_finished(&paths, &options()).unwrap();
        let (expected, began) = (outcome(&replayed), Instant::now());
        // Silence settles the last replies, but only once the rest has been read.
        let waiting =
            |part: usize| outcome(&followed)[part] != expected[part] && began.elapsed() < PATIENCE;
        while waiting(0) {
            thread::sleep(Duration::from_millis(200));
        }
        while waiting(1) {
            thread::sleep(Duration::from_millis(500));
            clock.advance(3600.0).unwrap();
        }
        stop.store(true, SeqCst);
        follower.join().unwrap().unwrap();
        (outcome(&followed), expected)
    });
    assert_eq!(found[0], expected[0]);
    assert_eq!(found[1], expected[1]);
    assert!(updates > 1 && !found.to_string().contains("hunter2"));
    assert!(texts(&followed).contains(&"The farm has the job.".to_owned()));
}

#[test]
fn it_goes_on_through_trouble_and_a_restart_adds_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (here, logs) = (folder.path(), folder.path().join("logs"));
    fs::create_dir(&logs).unwrap();
    let store = Runtime::builder().wake(false).open(here.join("store")).unwrap();
    // This writer's clock is an hour fast.
    let line = |name: &str, project: &str, text: &str| {
        let mut session = Transcript::new(name, project);
        session.time = store.now().unix() + 3600.0;
        session.prompt(text).lines.concat() + "\n"
    };
    // The store lies in the followed folder.
    let follower = Follower::start(here, &[".", "--exclude", "secret"]);
    append(logs.join("new/folder/a"), line("a", "/show", "Keep the fog thin").as_bytes());
    follower.says("added 1 exchange, 1 memory");
    append(logs.join("b"), line("b", "/secret", "The villain is the butler").as_bytes());
    append(logs.join("new/folder/a"), b"{broken\n");
    follower.says("a:2: ");
    fs::remove_dir_all(&logs).unwrap();
    append(logs.join("new/folder/a"), line("c", "/show", "Keep the rain heavy").as_bytes());
    follower.says("added 1 exchange, 1 memory");
    drop(follower);

    let follower = Follower::start(here, &["logs/new/folder/a"]);
    append(logs.join("new/folder/a"), line("d", "/show", "Keep the street wet").as_bytes());
    follower.says("added 1 exchange, 1 memory");
    assert_eq!(texts(&store), ["Keep the fog thin", "Keep the rain heavy", "Keep the street wet"]);
    assert!(store.read(|world| world.resource::<Clock>().latest).unwrap() <= store.now());
}

#[test]
fn wrong_usage_says_what_to_do_and_makes_no_store() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, status, words) in [
        (&["."][..], 2, "--store DIR"),
        (&[".", "--store", "s", "--until", "2026-01-01"], 2, "--until"),
        (&[".", "--store", "s", "--export", "a.usda"], 2, "--export"),
        (&[".", "--store", "s", "--json"], 2, "never ends"),
        (&["missing", "--store", "s"], 1, "cannot read missing"),
    ] {
        let finished = cortexel(folder.path(), &[&["replay", "--follow"], arguments].concat());
        assert!(
            finished.status == status && finished.stderr.contains(words),
            "{}",
            finished.stderr
        );
    }
    assert!(!folder.path().join("s").exists());
}

#[test]
fn a_replay_in_mid_turn_keeps_no_reply_and_leaves_the_clock_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (path, options) = ([folder.path().join("a")], PlayOptions::default());
    let session = a_session("a", "/show", 1.8e9);
    let clock = ManualClock::new(1.8e9 + 36.0).unwrap();
    let runtime = Runtime::builder().clock(clock.clone()).in_memory().unwrap();
    fs::write(&path[0], session.lines[..2].join("\n")).unwrap();
    runtime.replay(&path, &options).unwrap();
    assert_eq!(texts(&runtime), ["Keep the key light at 3200 K"]);
    let latest = runtime.read(|world| world.resource::<Clock>().latest).unwrap();
    assert_eq!(Ok(latest), Time::from_unix(1.8e9 + 35.0));

    session.save(&path[0]);
    clock.set(session.time).unwrap();
    runtime.replay_finished(&path, &options).unwrap();
    assert_eq!(texts(&runtime), ["Keep the key light at 3200 K", "The key light is now 3200 K."]);
}
