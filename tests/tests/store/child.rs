//! A second process for the tests to share a store with, or to kill. It is this same test program.

use std::{
    env,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
};

use cortexel::{Id, Runtime};

use crate::{note, open, quiet};

/// Seeded numbers.
pub struct Dice(Id);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Id::named("dice", seed.to_le_bytes()))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.child(0);
        (self.0.as_u128() % limit as u128) as usize
    }
}

/// Starts a child that does `job` on `store`, through `wrapper` if that names a program.
pub fn spawn(
    wrapper: &[&str],
    job: &str,
    store: &Path,
    seed: u64,
) -> (Child, impl Iterator<Item = String> + use<>) {
    let program = env::current_exe().unwrap();
    let mut words = wrapper.iter().map(AsRef::as_ref).chain([program.as_os_str()]);
    let mut child = Command::new(words.next().unwrap())
        .args(words)
        .args(["--exact", "child::run_when_spawned", "--nocapture", "--quiet"])
        .env("CORTEXEL_TEST_JOB", format!("{job} {seed} {}", store.display()))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    // A line without its last mark was cut off by a kill.
    (child, lines.filter_map(|line| Some(line.strip_prefix("» ")?.strip_suffix(" «")?.to_owned())))
}

pub fn say(line: impl std::fmt::Display) {
    println!("» {line} «");
}

#[test]
fn run_when_spawned() {
    let Ok(order) = env::var("CORTEXEL_TEST_JOB") else {
        // Run by itself, it checks that a child can be heard.
        let (mut child, lines) = spawn(&[], "greet", Path::new("."), 7);
        assert_eq!(Vec::from_iter(lines), ["hello 7"]);
        return assert!(child.wait().unwrap().success());
    };
    let [job, seed, store] = order.splitn(3, ' ').collect::<Vec<_>>()[..] else {
        panic!("{order}")
    };
    let (seed, store) = (seed.parse().unwrap(), Path::new(store));
    match job {
        "greet" => say(format!("hello {seed}")),
        "churn" => churn(store, seed),
        "write" => write(store, seed),
        "serve" => crate::simulation::worker::serve(store, seed),
        "hold" => hold(store),
        "exhaust" => exhaust(store),
        "intrude" => {
            say(Runtime::open(store).map_or_else(|error| error.to_string(), |_| "opened".into()))
        }
        _ => panic!("{job}"),
    }
}

fn wait_for_the_parent() {
    std::io::stdin().lines().next();
}

fn deposit(runtime: &Runtime, texts: &[String], floor: f64) -> cortexel::Result<Vec<Id>> {
    let ids = runtime.deposit_many(texts.iter().map(|text| note(text).floor(floor)))?;
    ids.iter().zip(texts).for_each(|(id, text)| say(format!("kept {id} {text}")));
    Ok(ids)
}

/// Does a bit of everything until it is killed, and says what it begins and what is acknowledged.
fn churn(store: &Path, seed: u64) {
    say("doing open");
    let (runtime, mut dice, mut mine) = (open(store), Dice::new(seed), Vec::new());
    for step in 0.. {
        let texts =
            |count| Vec::from_iter((0..count).map(|it| format!("secret-{seed}-{step}-{it}-end")));
        match dice.below(7) {
            0 => {
                say("doing checkpoint");
                runtime.checkpoint().unwrap();
            }
            1 => {
                say("doing compact");
                runtime.compact().unwrap();
            }
            2 | 3 if !mine.is_empty() => {
                let id = mine.swap_remove(dice.below(mine.len()));
                say(format!("doomed {id}"));
                say("doing forget");
                runtime.forget(id).unwrap();
                say(format!("forgot {id}"));
            }
            _ => {
                say("doing write");
                let floor = if dice.below(3) == 0 { 0.5 } else { 0.0 };
                mine.extend(deposit(&runtime, &texts(1 + dice.below(4)), floor).unwrap());
            }
        }
    }
}

/// Writes from two threads beside other writers, then gives its hash when the parent asks.
fn write(store: &Path, seed: u64) {
    let runtime =
        Runtime::builder().set("memory.max_entities", 50).wake(false).open(store).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..2 {
            let runtime = &runtime;
            scope.spawn(move || {
                for step in 0..60 {
                    let ids =
                        deposit(runtime, &[format!("writer-{seed}-{thread}-{step}")], 0.0).unwrap();
                    runtime.signal_attention([(ids[0], 0.1)]).unwrap();
                    match step {
                        20 => runtime.checkpoint().unwrap(),
                        40 if seed == 0 => drop(runtime.compact().unwrap()),
                        _ => drop(runtime.observe("shared", None, Default::default()).unwrap()),
                    }
                }
            });
        }
    });
    say("done");
    wait_for_the_parent();
    say(runtime.state_hash().unwrap());
}

/// Keeps the store open, with its cache mapped, and closes it when the parent says.
fn hold(store: &Path) {
    let runtime = open(store);
    say(runtime.memory_count().unwrap());
    wait_for_the_parent();
    runtime.deposit(note("from the second process").floor(0.5)).unwrap();
    runtime.checkpoint().unwrap();
    say(runtime.state_hash().unwrap());
}

/// Writes until there is no room, and checks that what failed left no mark.
fn exhaust(store: &Path) {
    let runtime = quiet().open(store).unwrap();
    let mut failures = 0;
    for step in 0..5000 {
        let before = runtime.state_hash().unwrap();
        let texts =
            Vec::from_iter((0..1 + step % 7).map(|it| format!("{step}-{it}-{}", "x".repeat(3000))));
        if let Err(error) = deposit(&runtime, &texts, 0.0) {
            say(format!("failed {error}"));
            assert_eq!(runtime.state_hash().unwrap(), before);
            // These may fail too, but must do no harm.
            let _ = (runtime.checkpoint(), runtime.compact());
            failures += 1;
        }
        if failures == 5 {
            break;
        }
    }
    say(format!("hash {}", runtime.state_hash().unwrap()));
}
