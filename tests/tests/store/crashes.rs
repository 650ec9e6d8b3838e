//! Nothing acknowledged is lost, and the store opens, after a kill or a failed write.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    process::Command,
    thread,
    time::Duration,
};

use cortexel::{Id, Severity};

use crate::{
    MANY, assert_no_worse_than,
    child::{Dice, spawn},
    files, fill, holders, open, vector_bytes,
};

const KILLS: u64 = 520;
const KILLS_PER_STORE: u64 = 40;
const PHASES: [&str; 5] = ["open", "write", "checkpoint", "compact", "forget"];

/// What children have said.
#[derive(Default)]
struct Promises {
    kept: BTreeMap<Id, String>,
    /// Those whose forgetting began, and whether it returned.
    doomed: BTreeMap<Id, bool>,
    doing: String,
}

impl Promises {
    fn hear(&mut self, line: &str) {
        match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["kept", id, text] => drop(self.kept.insert(id.parse().unwrap(), text.to_owned())),
            [word @ ("doomed" | "forgot"), id] => {
                self.doomed.insert(id.parse().unwrap(), word == "forgot");
            }
            ["doing", phase] => phase.clone_into(&mut self.doing),
            _ => {}
        }
    }

    fn check(&mut self, store: &Path, context: &str) {
        let runtime = open(store);
        let mut gone = BTreeSet::new();
        for (id, text) in &self.kept {
            match (runtime.get(*id).unwrap(), self.doomed.get(id)) {
                (Some(memory), None | Some(false)) => {
                    assert_eq!(&memory.payload, text, "{context}")
                }
                (None, Some(_)) => drop(gone.insert(*id)),
                (found, _) => panic!("{context}: {id} is {found:?}"),
            }
        }
        // A forgetting that the kill interrupted has either not happened, or is now complete.
        let files = if gone.is_empty() { BTreeMap::new() } else { files(store) };
        for text in gone.iter().filter_map(|id| self.kept.remove(id)) {
            assert!(holders(&files, text.as_bytes()).is_empty(), "{context}: {text}");
            assert!(
                holders(&files, &vector_bytes(&text)).is_empty(),
                "{context}: the vector of {text}"
            );
        }
        self.doomed.clear();
    }
}

#[test]
fn kills_at_random_moments_lose_nothing() {
    let seed = std::env::var("CORTEXEL_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut dice, mut killed_in) = (Dice::new(seed), BTreeMap::<String, u64>::new());
    for first in (0..KILLS).step_by(KILLS_PER_STORE as usize) {
        let (store, mut promises) = (tempfile::tempdir().unwrap(), Promises::default());
        // The first store crosses into its first cache file while it is being killed.
        if first == 0 {
            fill(&open(store.path()), MANY - 150);
        }
        for kill in first..first + KILLS_PER_STORE {
            let (mut child, mut lines) = spawn(&[], "churn", store.path(), seed * KILLS + kill);
            let target = format!("doing {}", PHASES[dice.below(PHASES.len())]);
            let reached =
                lines.by_ref().inspect(|line| promises.hear(line)).any(|line| line == target);
            assert!(reached, "seed {seed}, kill {kill}: the child failed");
            // From microseconds to tens of milliseconds, to suit both quick and slow phases.
            let longest = 64 << dice.below(10);
            thread::sleep(Duration::from_micros(dice.below(longest) as u64));
            child.kill().unwrap();
            child.wait().unwrap();
            lines.for_each(|line| promises.hear(&line));
            *killed_in.entry(promises.doing.clone()).or_default() += 1;
            promises.check(store.path(), &format!("seed {seed}, kill {kill}"));
        }
        assert_no_worse_than(Severity::Warning, store.path());
    }
    println!("killed in {killed_in:?}");
    assert!(PHASES.iter().all(|&phase| killed_in[phase] >= 10), "{killed_in:?}");
}

/// Runs a child out of room, then checks what it leaves in `store`.
fn exhaust(wrapper: &[&str], written: &Path, store: &Path) {
    let (mut child, lines) = spawn(wrapper, "exhaust", written, 0);
    let (lines, mut promises) = (Vec::from_iter(lines), Promises::default());
    assert!(child.wait().unwrap().success());
    lines.iter().for_each(|line| promises.hear(line));
    assert_eq!(lines.iter().filter(|line| line.starts_with("failed")).count(), 5);
    assert!(!promises.kept.is_empty());
    promises.check(store, "after running out of room");

    let runtime = open(store);
    assert_eq!(runtime.memory_count().unwrap(), promises.kept.len() as u64);
    assert_eq!(lines.last(), Some(&format!("hash {}", runtime.state_hash().unwrap())));
    fill(&runtime, 1);
    assert_no_worse_than(Severity::Ok, store);
}

#[test]
fn a_failed_write_loses_nothing() {
    for blocks in [500, 900, 2000] {
        let store = tempfile::tempdir().unwrap();
        let limit = format!(r#"trap "" XFSZ; ulimit -f {blocks}; exec "$@""#);
        exhaust(&["sh", "-c", &limit, "sh"], store.path(), store.path());
    }
}

#[test]
fn a_full_disk_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (disk, copy) = (folder.path().join("disk"), folder.path().join("copy"));
    std::fs::create_dir(&disk).unwrap();
    let own_mounts = ["unshare", "--user", "--map-root-user", "--mount"];
    let trial = Command::new(own_mounts[0])
        .args(&own_mounts[1..])
        .args(["mount", "-t", "tmpfs", "tmpfs"])
        .arg(&disk)
        .output();
    if !trial.is_ok_and(|output| output.status.success()) {
        return println!("skipped: this system gives a process no mounts of its own");
    }
    // The small disk is visible only to the child, so the store is copied out when that ends.
    let script = r#"disk=$1 copy=$2; shift 2
        mount -t tmpfs -o size=700k tmpfs "$disk" && "$@" && cp -r "$disk/store" "$copy""#;
    let wrapper = [
        &own_mounts[..],
        &["sh", "-c", script, "sh", disk.to_str().unwrap(), copy.to_str().unwrap()],
    ];
    exhaust(&wrapper.concat(), &disk.join("store"), &copy);
}
