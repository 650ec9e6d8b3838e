//! What the inspector costs a running world, and how quickly it shows a million memories.

use std::{
    fs,
    io::{Read, Write},
    mem,
    net::TcpStream,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use cortexel::{Id, NewMemory, Runtime, Signals};
use cortexel_inspect::{Inspector, Run, Server};
use serde_json::Value;

use crate::measure::{judge, median, timed};

const MOST_SLOWDOWN: f64 = 0.05;
/// The longest that a view may take, in seconds, once it has been shown before.
const FLUID: f64 = 0.1;
const BATCH: usize = 1000;
const DIMENSION: u64 = 64;

/// The two worlds take turns this often, so that both meet the same noise.
const TURN: Duration = Duration::from_millis(5);
/// The page asks once in this time.
const POLL: Duration = Duration::from_secs(1);

/// The calls of a workload, by number. They bring their vectors, since embedding would hide the cost.
type Call = fn(&Runtime, usize) -> cortexel::Result<()>;

const WORKLOADS: [(&str, Call); 3] =
    [("deposits", deposit), ("exchanges", exchange), ("batches", batch)];

#[derive(Clone, Copy)]
enum Watcher {
    /// Shows the noise.
    Nothing,
    /// An inspector that was opened, asked once and closed.
    Closed,
    Profiler,
    /// An inspector whose page asks for these views, after `runs` and `summary`; or has no page.
    Inspector(&'static [&'static str]),
}

const WATCHERS: [(&str, Watcher); 8] = [
    ("Nothing", Watcher::Nothing),
    ("Closed", Watcher::Closed),
    ("Profiler", Watcher::Profiler),
    ("No page", Watcher::Inspector(&[])),
    ("Systems", Watcher::Inspector(&["systems"])),
    ("Timeline", Watcher::Inspector(&["timeline?columns=400"])),
    ("Memories", Watcher::Inspector(&["memories"])),
    ("Entities", Watcher::Inspector(&["kinds", "entities"])),
];

fn memory(number: usize) -> NewMemory {
    let id = Id::named("bench", number.to_le_bytes());
    let bytes = (0..DIMENSION / 16).flat_map(|it| id.child(it).as_u128().to_le_bytes());
    let text = format!("Note {number}: the rim light of shot {} stays warm", number % 5000);
    NewMemory::new(text).embedding(Vec::from_iter(bytes.map(|byte| f32::from(byte) - 127.5)))
}

fn deposit(runtime: &Runtime, number: usize) -> cortexel::Result<()> {
    runtime.deposit(memory(number)).map(drop)
}

fn exchange(runtime: &Runtime, _: usize) -> cortexel::Result<()> {
    runtime.observe("shot 40", Some("Make the fill softer"), Signals::default()).map(drop)
}

fn batch(runtime: &Runtime, number: usize) -> cortexel::Result<()> {
    runtime.deposit_many((number * BATCH..(number + 1) * BATCH).map(memory)).map(drop)
}

fn inspect(runtime: &Runtime) -> Result<Server> {
    Ok(Inspector::new([Run::live("bench", runtime)?]).serve(0)?)
}

/// Asks for a view as the page does, and returns the body.
fn get(url: &str, view: &str) -> Result<String> {
    let parts = url.strip_prefix("http://").and_then(|rest| rest.split_once("/?token="));
    let (host, token) = parts.context("the inspector's address has another form")?;
    let (mut stream, mut answer) = (TcpStream::connect(host)?, String::new());
    let headers = format!("Host: {host}\r\nAuthorization: Bearer {token}\r\nConnection: close");
    stream.write_all(format!("GET /api/{view} HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes())?;
    stream.read_to_string(&mut answer)?;
    ensure!(answer.starts_with("HTTP/1.1 200"), "{view}: {answer}");
    Ok(answer.split_once("\r\n\r\n").context("no body")?.1.to_owned())
}

fn poll(url: &str, views: &[&str]) -> Result<()> {
    ["runs", "summary"].iter().chain(views).try_for_each(|view| get(url, view).map(drop))
}

/// One of the two worlds, with the time that its calls have taken.
struct Side<'a> {
    runtime: &'a Runtime,
    call: Call,
    calls: usize,
    spent: Duration,
}

/// How long this thread has waited for a core, which only Linux tells.
fn waited_for_a_core() -> Duration {
    let numbers = fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    Duration::from_nanos(numbers.split(' ').nth(1).and_then(|it| it.parse().ok()).unwrap_or(0))
}

impl<'a> Side<'a> {
    fn new(runtime: &'a Runtime, call: Call) -> Self {
        Self { runtime, call, calls: 0, spent: Duration::ZERO }
    }

    /// Waiting for a lock or the disk counts; giving way to another program does not.
    fn run(&mut self, goes_on: impl Fn(usize) -> bool) -> Result<()> {
        let (began, waited) = (Instant::now(), waited_for_a_core());
        while goes_on(self.calls) {
            (self.call)(self.runtime, self.calls)?;
            self.calls += 1;
        }
        let waited = waited_for_a_core() - waited;
        self.spent += began.elapsed().saturating_sub(waited);
        Ok(())
    }
}

/// Gives two new worlds the same calls for one poll's time, and returns by what share the watched
/// one was slower. It alone runs while the page is being answered, so it bears all of that.
fn slowdown(call: Call, is_stored: bool, watcher: Watcher) -> Result<f64> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let open = |name| match is_stored {
        true => Runtime::open(folder.path().join(name)),
        false => Runtime::in_memory(),
    };
    let (watched, plain) = (open("watched")?, open("plain")?);
    let (_profiler, server, mut views) = match watcher {
        Watcher::Nothing => (None, None, &[][..]),
        Watcher::Closed => {
            poll(inspect(&watched)?.url(), &["systems"])?;
            (None, None, &[][..])
        }
        Watcher::Profiler => (Some(watched.profiler()), None, &[][..]),
        Watcher::Inspector(views) => (None, Some(inspect(&watched)?), views),
    };

    let (mut with, mut without) = (Side::new(&watched, call), Side::new(&plain, call));
    for turn in 0.. {
        if let Some(server) = server.as_ref().filter(|_| with.spent > POLL / 2 && !views.is_empty())
        {
            let views = mem::take(&mut views);
            thread::scope(|scope| {
                let (page, began) = (scope.spawn(|| poll(server.url(), views)), Instant::now());
                let is_late = |calls: usize| calls.is_multiple_of(16) && began.elapsed() > 2 * POLL;
                with.run(|calls| !page.is_finished() && !is_late(calls))?;
                page.join().expect("the page panicked")
            })?;
            without.run(|calls| calls < with.calls)?;
        }
        if with.spent >= POLL {
            break;
        }
        // Whichever goes first meets colder caches and fresher memory.
        let pace = TURN.div_duration_f64(without.spent.max(TURN));
        let end = with.calls + 1 + (with.calls as f64 * pace) as usize;
        let mut sides = [&mut with, &mut without];
        sides.rotate_left(Id::WORLD.child(turn).as_u128() as usize % 2);
        sides.into_iter().try_for_each(|side| side.run(|calls| calls < end))?;
    }
    Ok(with.spent.div_duration_f64(without.spent) - 1.0)
}

/// Measures the workloads whose names hold one of `only`, or all of them.
pub fn overhead(repeats: usize, only: &[String]) -> Result<()> {
    let target = format!("at most {}%", MOST_SLOWDOWN * 100.0);
    for (place, is_stored) in [("in memory", false), ("on a store", true)] {
        for (name, call) in WORKLOADS {
            let case = format!("Slowdown of {name} {place}");
            if !only.is_empty() && !only.iter().any(|it| case.contains(it)) {
                continue;
            }
            let (mut shares, mut is_met) = (Vec::new(), true);
            for (name, watcher) in WATCHERS {
                let share = median(repeats, || slowdown(call, is_stored, watcher))?;
                shares.push(format!("{name} {:+.1}%", share * 100.0));
                is_met &= share <= MOST_SLOWDOWN;
            }
            judge(&case, &shares.join(", "), &target, is_met);
        }
    }
    Ok(())
}

/// There is one exchange to ten memories.
pub fn views(memories: usize, repeats: usize) -> Result<()> {
    let runtime = Runtime::builder().keep_history().in_memory()?;
    (0..memories / BATCH).try_for_each(|number| batch(&runtime, number))?;
    (0..memories / 10).try_for_each(|number| exchange(&runtime, number))?;
    runtime.run_sleep_pass()?;
    let id = runtime.deposit(memory(memories))?;
    let server = inspect(&runtime)?;
    let seconds = |view: &str| Ok(timed(|| get(server.url(), view))?.0);

    let (middle, prefix) = (memories / 2, &id.to_string()[..6]);
    let kinds: Value = serde_json::from_str(&get(server.url(), "kinds")?)?;
    let kinds = kinds["kinds"].as_array().context("no kinds")?;
    let commonest = kinds.iter().max_by_key(|kind| kind["count"].as_u64());
    let kind = commonest.and_then(|kind| kind["name"].as_str()).context("no kind")?;
    for view in [
        "runs",
        "summary",
        "systems",
        "memories",
        &format!("memories?offset={middle}"),
        "memories?state=volatile",
        "memories?q=shot+4321",
        "memories?q=rim+light",
        "kinds",
        "entities",
        &format!("entities?kind={kind}&offset={middle}"),
        &format!("entities?q={prefix}"),
        "entities?q=shot+4321",
        &format!("entity?id={id}"),
        "timeline?columns=400",
        &format!("memory?id={id}"),
        "sleeps",
        &format!("inputs?from={middle}"),
        &format!("memories?at={middle}"),
    ] {
        let (first, again) = (seconds(view)?, median(repeats, || seconds(view))?);
        let case = format!("`{}`", view.replace(&id.to_string(), "ID").replace(prefix, "PREFIX"));
        let measured = format!("{:.1} ms, and {:.1} ms the first time", again * 1e3, first * 1e3);
        judge(&case, &measured, &format!("at most {} ms", FLUID * 1e3), again <= FLUID);
    }
    Ok(())
}
