//! The simulation's processes, as their parent sees them.

use std::{
    collections::BTreeMap,
    io::Write,
    path::{Path, PathBuf},
    process::Child,
    thread,
    time::Duration,
};

use super::orders::{Answer, Order};
use crate::child::spawn;

pub const WORKERS: usize = 3;

struct Worker {
    child: Child,
    lines: Box<dyn Iterator<Item = String>>,
}

impl Worker {
    fn spawn(store: &Path, number: usize) -> Self {
        let (child, lines) = spawn(&[], "serve", store, number as u64);
        Self { child, lines: Box::new(lines) }
    }

    fn wait_until_ready(&mut self) {
        assert_eq!(self.lines.next().as_deref(), Some("ready"), "the store did not open");
    }

    fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
    }
}

pub struct Crew {
    store: PathBuf,
    workers: Vec<Worker>,
    /// How long each kind of job last took.
    seconds: BTreeMap<String, f64>,
}

impl Crew {
    pub fn start(store: &Path) -> Self {
        let mut workers = Vec::from_iter((0..WORKERS).map(|number| Worker::spawn(store, number)));
        workers.iter_mut().for_each(Worker::wait_until_ready);
        Self { store: store.to_owned(), workers, seconds: BTreeMap::new() }
    }

    /// Gives workers their orders at once. With `kill`, the first dies at that share of the time
    /// that such a job takes, and another opens the store in its place.
    pub fn perform(&mut self, orders: &[(usize, Order)], kill: Option<f64>) -> Vec<Option<Answer>> {
        for (number, order) in orders {
            let line = serde_json::to_string(order).unwrap() + "\n";
            let input = self.workers[*number].child.stdin.as_mut().unwrap();
            input.write_all(line.as_bytes()).unwrap();
        }
        let mut answers = Vec::new();
        let mut rest = orders.iter();
        if let Some(share) = kill
            && let Some((number, order)) = rest.next()
        {
            let usual = self.seconds.get(&order.job.name()).unwrap_or(&0.01);
            thread::sleep(Duration::from_secs_f64(usual * share));
            self.workers[*number].kill();
            answers.push(self.answer(*number, order));
            self.workers[*number] = Worker::spawn(&self.store, *number);
            self.workers[*number].wait_until_ready();
        }
        for (number, order) in rest {
            answers.push(Some(self.answer(*number, order).expect("a process died by itself")));
        }
        answers
    }

    fn answer(&mut self, number: usize, order: &Order) -> Option<Answer> {
        let (answer, seconds) = serde_json::from_str(&self.workers[number].lines.next()?).unwrap();
        self.seconds.insert(order.job.name(), seconds);
        Some(answer)
    }
}
