//! A seeded simulation: three processes work on one store through kills and jumps of the clock,
//! and what they see is checked against a plain model after every step.
//!
//! In a step, up to three get an order at once, and one may be killed. The model tries the writes
//! in every order, with and without one that was not acknowledged, and one of those must fit.
//! A seed fixes the choices but not who wins a race, so a failure also keeps its store and log.

mod compare;
mod crew;
mod model;
mod orders;
mod plan;
pub mod worker;

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    fs::{self, File},
    io::Write as _,
    panic::{self, AssertUnwindSafe},
    path::{Path, PathBuf},
};

use aho_corasick::AhoCorasick;
use cortexel::{ManualClock, PlayOptions, Runtime};

use self::{
    compare::compare,
    crew::{Crew, WORKERS},
    model::Model,
    orders::{Answer, Job, Order, View},
    plan::Planner,
};
use crate::{START, files, quiet, vector_bytes};

const STEPS_BETWEEN_AUDITS: usize = 40;
/// A little under the inputs that fill the first file of the cache.
const PADDING: usize = 4040;

/// How often each thing happened.
type Tally = BTreeMap<String, u64>;

/// An order, and its answer unless a kill came first.
type Outcome = (Order, Option<Answer>);

#[test]
fn the_whole_system_agrees_with_a_plain_model() {
    let number = |name, usual| env::var(name).map_or(usual, |it| it.parse::<u64>().expect(name));
    let (first, seeds) = (number("CORTEXEL_TEST_SEED", 1), number("CORTEXEL_SIM_SEEDS", 1));
    let (steps, mut tally) = (number("CORTEXEL_SIM_STEPS", 120), Tally::new());
    for seed in first..first + seeds {
        println!("seed {seed}");
        let folder = tempfile::tempdir().unwrap();
        let run = || Simulation::start(folder.path(), seed, &mut tally).run(steps as usize);
        if panic::catch_unwind(AssertUnwindSafe(run)).is_err() {
            panic!(
                "seed {seed} failed; its store and log are in {}. To run it again:\n\
                 CORTEXEL_TEST_SEED={seed} CORTEXEL_SIM_STEPS={steps} \
                 cargo test -p cortexel-tests --test store simulation",
                folder.keep().display()
            );
        }
    }
    println!("{seeds} seed(s) survived {tally:#?}");
}

struct Simulation<'a> {
    store: PathBuf,
    crew: Crew,
    planner: Planner,
    /// Every model that fits what has been seen. There is nearly always just one.
    models: Vec<Model>,
    /// Whether a kill may have left memories on their way to the cold tier.
    may_be_staged: bool,
    /// The writes killed since the last `forget`, as text. One that was never stored may be in the log.
    killed_writes: String,
    log: File,
    tally: &'a mut Tally,
}

impl<'a> Simulation<'a> {
    fn start(folder: &Path, seed: u64, tally: &'a mut Tally) -> Self {
        let (store, mut model) = (folder.join("store"), Model::default());
        // With an even seed, the processes race to make the store.
        if seed % 2 == 1 {
            pad(&store);
            model.pad(PADDING, START);
        }
        let (crew, log) = (Crew::start(&store), File::create(folder.join("log")).unwrap());
        let (planner, models, killed_writes) = (Planner::new(seed), vec![model], String::new());
        Self { store, crew, planner, models, may_be_staged: false, killed_writes, log, tally }
    }

    fn run(mut self, steps: usize) {
        for step in 1..=steps {
            writeln!(self.log, "step {step}").unwrap();
            self.step();
            if step % STEPS_BETWEEN_AUDITS == 0 || step == steps {
                self.audit();
            }
        }
        let model = self.models.remove(0);
        let merged = model.memories.iter().filter(|it| it.row.merged_into.is_some()).count();
        let counts = model.counts();
        self.count("sleep passes", counts.passes);
        self.count("at the end, merged", merged as u64);
        self.count("at the end, archived", counts.archived);
        self.count("at the end, consolidated", counts.consolidated);
    }

    fn count(&mut self, what: &str, times: u64) {
        *self.tally.entry(what.to_owned()).or_default() += times;
    }

    fn order(&mut self, worker: usize, job: Job) -> Order {
        let question = self.planner.question(&self.models[0]);
        let order = Order { job, now: self.planner.now, question };
        writeln!(self.log, "  {worker}: {order:?}").unwrap();
        order
    }

    fn step(&mut self) {
        self.count("steps", 1);
        if let Some(jump) = self.planner.move_clock() {
            self.count(&format!("clock jumps {jump}"), 1);
        }
        let first = self.planner.dice.below(WORKERS);
        let at_once =
            if self.planner.one_in(2) { 1 } else { 2 + self.planner.dice.below(WORKERS - 1) };
        let orders = Vec::from_iter((first..first + at_once).map(|worker| {
            let job = self.planner.job(&self.models[0]);
            (worker % WORKERS, self.order(worker % WORKERS, job))
        }));
        let kill = self.planner.one_in(5).then(|| self.planner.dice.below(1000) as f64 / 1000.0);
        let answers = self.crew.perform(&orders, kill);
        let mut outcomes = Vec::from_iter(orders.into_iter().map(|it| it.1).zip(answers));
        self.may_be_staged |= kill.is_some();
        self.count("steps with a race", (at_once > 1).into());
        self.count("kills", kill.is_some().into());
        outcomes.iter_mut().for_each(|outcome| self.note(outcome));

        let writes = Vec::from_iter(outcomes.iter().filter(|it| matches!(it.0.job, Job::Write(_))));
        let (mut moments, mut ends) = (Vec::new(), Vec::new());
        for model in &self.models {
            interleave(model, &writes, &mut moments, &mut ends);
        }
        assert!(!ends.is_empty(), "the model would not have answered so: {outcomes:#?}");
        for (order, answer) in &outcomes {
            if let Some(Answer::Saw(copy)) = answer {
                fitting(moments.iter().map(|it| (it.clone(), ())), copy, order);
            }
        }

        let worker = self.planner.dice.below(WORKERS);
        let (order, view) = self.look(worker, Job::Look);
        let fits = fitting(ends, &view, &order);
        if writes.iter().any(|it| it.1.is_none()) {
            let fate = if fits.iter().all(|it| it.1) { "wholly absent" } else { "wholly there" };
            self.count(&format!("killed writes {fate}"), 1);
        }
        self.models = fits.into_iter().fold(Vec::new(), |mut distinct, (model, _)| {
            distinct.extend(Some(model).filter(|it| !distinct.contains(it)));
            distinct
        });
        let forgets = || writes.iter().filter(|it| it.0.job.name().starts_with("Forget"));
        if forgets().any(|it| it.1.is_some()) {
            self.killed_writes.clear();
        }
        for (order, _) in writes.iter().filter(|it| it.1.is_none()) {
            self.killed_writes += &format!("{:?}", order.job);
        }
        if forgets().next().is_some() {
            self.search_the_files();
        }
    }

    /// Counts an outcome, and checks it if it is not a write's.
    fn note(&mut self, (order, answer): &mut Outcome) {
        let name = order.job.name();
        self.count(&format!("orders to {name}"), 1);
        match (&order.job, &answer) {
            (Job::Write(_), Some(Answer::Failed(why))) => {
                writeln!(self.log, "  {name} was refused: {why}").unwrap();
                self.count("writes rightly refused", 1);
            }
            (_, Some(Answer::Failed(why))) => panic!("{name} failed: {why}"),
            (_, Some(_)) => {}
            (job, None) => {
                writeln!(self.log, "  {name} was killed").unwrap();
                self.count(&format!("kills during {name}"), 1);
                // A backup that was cut short is either no store or a whole one.
                if let Job::Backup(name) = job
                    && let folder = self.store.with_file_name(name)
                    && Runtime::is_store(&folder)
                {
                    *answer = Some(Answer::Saw(worker::view_backup(&folder, order).unwrap()));
                }
            }
        }
        if let Job::Backup(name) = &order.job {
            drop(fs::remove_dir_all(self.store.with_file_name(name)));
        }
    }

    /// Has one process do a job while the others rest.
    fn alone(&mut self, worker: usize, job: Job) -> (Order, Answer) {
        let order = self.order(worker, job);
        let answer = self.crew.perform(&[(worker, order.clone())], None).remove(0);
        let mut outcome = (order, answer);
        self.note(&mut outcome);
        (outcome.0, outcome.1.unwrap())
    }

    fn look(&mut self, worker: usize, job: Job) -> (Order, View) {
        let (order, Answer::Saw(view)) = self.alone(worker, job) else { panic!("no view") };
        assert!(self.may_be_staged || view.staged == 0, "memories did not reach the cold tier");
        (order, view)
    }

    /// Every process, the journal, an export and a backup give one hash, and fit the model.
    fn audit(&mut self) {
        self.count("audits", 1);
        let worker = self.planner.dice.below(WORKERS);
        self.alone(worker, Job::SyncStage);
        self.may_be_staged = false;
        self.alone(worker, Job::Doctor { strict: true });
        let copies = [Job::Replay(self.planner.latest), Job::Export, Job::Backup("audit".into())];
        let jobs = (0..WORKERS).map(|it| (it, Job::Look)).chain(copies.map(|job| (worker, job)));
        let hashes = Vec::from_iter(jobs.map(|(worker, job)| {
            let (order, view) = self.look(worker, job);
            fitting(self.models.iter().map(|it| (it.clone(), ())), &view, &order);
            (order.job.name(), view.hash)
        }));
        assert!(hashes.iter().all(|it| it.1 == hashes[0].1), "the hashes differ: {hashes:#?}");
        self.search_the_files();
    }

    /// No file holds a word or a vector that is forgotten.
    fn search_the_files(&mut self) {
        let marks = &self.planner.marks;
        let (words, vectors) =
            (AhoCorasick::new(marks).unwrap(), marks.iter().map(|it| vector_bytes(it)));
        let needles = marks.iter().map(|it| it.clone().into_bytes()).chain(vectors);
        let (needles, files) = (AhoCorasick::new(needles).unwrap(), files(&self.store));
        let mut found = BTreeSet::new();
        for (path, bytes) in &files {
            found.extend(needles.find_iter(bytes).map(|it| (it.pattern().as_usize(), path)));
        }

        let in_text =
            |text: &str| Vec::from_iter(words.find_iter(text).map(|it| it.pattern().as_usize()));
        let (mut kept, mut prompts) = (BTreeSet::new(), BTreeSet::new());
        for model in &self.models {
            for memory in &model.memories {
                kept.extend(
                    [&memory.row.draft.text, &memory.row.draft.author]
                        .into_iter()
                        .flat_map(|it| in_text(it)),
                );
                let vector = memory.vector.iter().flat_map(|it| in_text(it));
                kept.extend(vector.map(|it| marks.len() + it));
            }
            prompts.extend(model.prompts.iter().flat_map(|it| in_text(&it.1)));
        }
        let is_forgotten = |needle: &usize| !kept.contains(needle) && !prompts.contains(needle);
        let is_from_a_kill = |needle: usize, path: &Path| {
            path.ends_with("store.db-wal")
                && self.killed_writes.contains(&marks[needle % marks.len()])
        };
        let leak = found.iter().find(|it| is_forgotten(&it.0) && !is_from_a_kill(it.0, it.1));
        if let Some((needle, path)) = leak {
            let what = if *needle < marks.len() { "word" } else { "vector" };
            panic!("the forgotten {what} {} is in {path:?}", marks[needle % marks.len()]);
        }
        // A page's end can split a few, but a search that finds none proves nothing.
        let seen = BTreeSet::from_iter(found.iter().map(|it| it.0));
        assert!(2 * seen.len() >= kept.len(), "the search missed what is there");
        let has_cache = files.keys().any(|path| path.starts_with(self.store.join("cache")));
        self.count("searches of the files", 1);
        self.count("searches of the files, with a cache", has_cache.into());
    }
}

/// Starts a store with inputs that make no entity, so that the run fills a file of the cache.
fn pad(store: &Path) {
    let builder = || quiet().clock(ManualClock::new(START).unwrap());
    let recording = store.with_file_name("padding.jsonl");
    let runtime = builder().record(&recording).in_memory().unwrap();
    (0..PADDING).for_each(|_| runtime.signal_attention([]).unwrap());
    builder().open(store).unwrap().replay(&[recording], &PlayOptions::default()).unwrap();
}

/// Tries `writes` in every order that gives their answers. It collects each model on the way, and
/// each at the end with whether it lacks a write that was killed.
fn interleave(
    model: &Model,
    writes: &[&Outcome],
    moments: &mut Vec<Model>,
    ends: &mut Vec<(Model, bool)>,
) {
    moments.push(model.clone());
    if writes.iter().all(|it| it.1.is_none()) {
        ends.push((model.clone(), !writes.is_empty()));
    }
    for (at, (order, answer)) in writes.iter().enumerate() {
        let Job::Write(write) = &order.job else { continue };
        let ids = if let Some(Answer::Done(ids)) = answer { ids.as_slice() } else { &[] };
        let mut next = model.clone();
        let is_taken = next.apply(write, order.now, ids).is_some();
        if is_taken != matches!(answer, Some(Answer::Failed(_))) {
            interleave(&next, &[&writes[..at], &writes[at + 1..]].concat(), moments, ends);
        }
    }
}

/// Those of the `candidates` that fit a view. There must be one.
fn fitting<T>(
    candidates: impl IntoIterator<Item = (Model, T)>,
    view: &View,
    order: &Order,
) -> Vec<(Model, T)> {
    let (mut fits, mut differences) = (Vec::new(), BTreeSet::new());
    for (mut model, note) in candidates {
        match compare(&mut model, view, order) {
            Ok(()) => fits.push((model, note)),
            Err(difference) => drop(differences.insert(difference)),
        }
    }
    assert!(!fits.is_empty(), "no model fits {order:?}: {differences:#?}");
    fits
}
