//! The store beside bare SQLite and Python's `sqlite3`, in one run on one disk.
//!
//! `cargo bench -p cortexel-benches --bench store`; it needs `python3` and 5 GB under `target/`.

use std::{
    env, fs,
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use cortexel::{Id, NewMemory, Runtime, Signals};
use rusqlite::Connection;

const DIMENSION: usize = 384;
const BULK: usize = 100_000;
const ROUNDS: usize = 5;

const READ_IN_PYTHON: &str = "
import sqlite3, sys, time
began = time.perf_counter()
rows = sqlite3.connect(sys.argv[1]).execute('SELECT * FROM memories').fetchall()
print(time.perf_counter() - began)
";

type Row = (String, Vec<f32>);

fn rows(first: usize, count: usize) -> Vec<Row> {
    let row = |number: usize| {
        let id = Id::named("bench", number.to_le_bytes());
        let bytes = (0..DIMENSION as u64 / 16).flat_map(|it| id.child(it).as_u128().to_le_bytes());
        let text = format!("Note {number}: the rim light of shot {id} stays warm until the review");
        (text, bytes.map(|byte| f32::from(byte) - 127.5).collect())
    };
    (first..first + count).map(row).collect()
}

fn memories(rows: &[Row]) -> Vec<NewMemory> {
    rows.iter().map(|(text, vector)| NewMemory::new(text).embedding(vector.clone())).collect()
}

fn bare(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
         CREATE TABLE memories(id INTEGER PRIMARY KEY, time REAL, payload TEXT, vector BLOB)",
    )?;
    Ok(connection)
}

fn insert(connection: &mut Connection, rows: &[Row]) -> Result<()> {
    let transaction = connection.transaction()?;
    let mut insert =
        transaction.prepare_cached("INSERT INTO memories VALUES (NULL, 1.7e9, ?, ?)")?;
    for (text, vector) in rows {
        insert.execute((text, bytemuck::cast_slice::<f32, u8>(vector)))?;
    }
    drop(insert);
    Ok(transaction.commit()?)
}

fn timed<T>(times: &mut Vec<Duration>, work: impl FnOnce() -> T) -> T {
    let began = Instant::now();
    let result = work();
    times.push(began.elapsed());
    result
}

fn median(times: &[Duration]) -> Duration {
    let mut sorted = times.to_vec();
    sorted.sort_unstable();
    sorted[sorted.len() / 2]
}

fn compare(what: &str, ours: &[Duration], other: &[Duration], most: f64) -> bool {
    let (ours, other) = (median(ours), median(other));
    let ratio = ours.as_secs_f64() / other.as_secs_f64();
    let verdict = if ratio <= most { "met" } else { "MISSED" };
    println!("{what:58} {ours:>10.2?} {other:>10.2?} {ratio:5.2}x  at most {most}x: {verdict}");
    ratio <= most
}

/// Measures in a new process, so that nothing is warm but the system's file cache.
fn in_child(what: &str, store: &Path) -> Result<f64> {
    number_from(Command::new(env::current_exe()?).arg(what).arg(store))
}

fn number_from(command: &mut Command) -> Result<f64> {
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

fn one_deposit(folder: &Path) -> Result<bool> {
    let (runtime, mut connection) =
        (Runtime::open(folder.join("one"))?, bare(&folder.join("one.db"))?);
    let (mut ours, mut other) = (Vec::new(), Vec::new());
    for row in rows(0, 3000).chunks(1) {
        let memory = memories(row).remove(0);
        timed(&mut ours, || runtime.deposit(memory))?;
        timed(&mut other, || insert(&mut connection, row))?;
    }
    Ok(compare("one durable deposit / bare insert", &ours, &other, 1.5))
}

fn bulk_and_opening(folder: &Path) -> Result<bool> {
    let rows = rows(0, BULK);
    let [mut ours, mut other, mut opening, mut python] = [const { Vec::new() }; 4];
    for _ in 0..ROUNDS {
        let round = tempfile::tempdir_in(folder)?;
        let (store, database) = (round.path().join("store"), round.path().join("bare.db"));
        let mut connection = bare(&database)?;
        timed(&mut other, || insert(&mut connection, &rows))?;
        let (runtime, memories) = (Runtime::open(&store)?, memories(&rows));
        timed(&mut ours, || runtime.deposit_many(memories))?;
        drop((runtime, connection));
        opening.push(Duration::from_secs_f64(in_child("open", &store)?));
        let seconds =
            number_from(Command::new("python3").args(["-c", READ_IN_PYTHON]).arg(&database))?;
        python.push(Duration::from_secs_f64(seconds));
    }
    Ok(compare("bulk deposit of 100k / bare inserts in one transaction", &ours, &other, 2.0)
        & compare(
            "opening 100k and one query / Python's sqlite3 reading them",
            &opening,
            &python,
            1.0,
        ))
}

fn late_exchanges(folder: &Path) -> Result<bool> {
    let observe =
        |runtime: &Runtime| runtime.observe("one", Some("Warm the key light"), Signals::default());
    let old = Runtime::open(folder.join("old"))?;
    (0..9900).try_for_each(|_| observe(&old).map(drop))?;
    // The two take turns, so that both meet the same state of the disk.
    let (young, mut early, mut late) =
        (Runtime::open(folder.join("young"))?, Vec::new(), Vec::new());
    for _ in 0..200 {
        timed(&mut early, || observe(&young))?;
        timed(&mut late, || observe(&old))?;
    }
    Ok(compare("exchanges around the 10,000th / around the 100th", &late, &early, 1.2))
}

fn heap_at_a_million(folder: &Path) -> Result<bool> {
    let (store, mut text) = (folder.join("million"), 0);
    let (runtime, mut waits) = (Runtime::open(&store)?, Vec::new());
    for first in (0..10 * BULK).step_by(1000) {
        let rows = rows(first, 1000);
        text += rows.iter().map(|(text, _)| text.len()).sum::<usize>();
        timed(&mut waits, || runtime.deposit_many(memories(&rows)))?;
    }
    runtime.close()?;
    let slowest = waits.iter().max().context("no deposit")?;
    println!(
        "1M in batches of 1,000, beside checkpoints: median {:.1?}, slowest {slowest:.1?}",
        median(&waits)
    );
    println!("opening 1M and one query: {:.2} s", in_child("open", &store)?);
    let each = (in_child("heap", &store)? - text as f64) / (10 * BULK) as f64;
    println!(
        "heap at 1M, less the text: {each:.0} bytes a memory  under 600: {}",
        if each < 600.0 { "met" } else { "MISSED" }
    );
    Ok(each < 600.0)
}

fn open_and_query(store: &str) -> Result<Runtime> {
    let runtime = Runtime::builder().wake(false).open(store)?;
    ensure!(runtime.query(&[1.0; DIMENSION], 10)?.len() == 10);
    Ok(runtime)
}

/// Resident memory that no file backs, which includes the allocator's own waste.
fn anonymous_bytes() -> Result<f64> {
    let status =
        fs::read_to_string("/proc/self/status").context("the heap is measured on Linux")?;
    let line =
        status.lines().find_map(|line| line.strip_prefix("RssAnon:")).context("no RssAnon")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)
}

fn main() -> Result<()> {
    let began = Instant::now();
    match &Vec::from_iter(env::args().skip(1).filter(|it| it != "--bench"))[..] {
        [what, store] if what == "open" => {
            open_and_query(store).map(|_| println!("{}", began.elapsed().as_secs_f64()))
        }
        [what, store] if what == "heap" => {
            open_and_query(store).and_then(|_open| anonymous_bytes()).map(|it| println!("{it}"))
        }
        chosen => {
            let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
            let cases: [(&str, fn(&Path) -> Result<bool>); 4] = [
                ("one", one_deposit),
                ("bulk", bulk_and_opening),
                ("exchanges", late_exchanges),
                ("million", heap_at_a_million),
            ];
            let mut met = true;
            for (_, case) in cases.iter().filter(|(name, _)| chosen.iter().all(|it| it == name)) {
                met &= case(folder.path())?;
            }
            ensure!(met, "a target was missed");
            Ok(())
        }
    }
}
