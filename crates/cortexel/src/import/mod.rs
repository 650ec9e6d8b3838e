//! Imports: what another store holds becomes inputs, all in one write.

mod colleague;
mod exchange;
mod facts;
mod harlo;
mod incoming;
mod memories;
mod papers;
mod parity;
mod report;
mod synapse;
mod vectors;

use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use bevy_ecs::world::World;
use cortexel_core::{Envelope, Erased, Id, Restore, Time};
use cortexel_import::Source;
use foldhash::HashSet;
use rayon::ThreadPool;
use serde::Serialize;

pub use self::{
    parity::{Mismatch, Parity},
    report::{ImportFormat, ImportReport, VectorCounts},
    vectors::Vectors,
};
use crate::{Error, Progress, Result, Runtime};

/// Options for [`Runtime::import`].
#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    /// Reports what would be added, and writes nothing.
    pub dry_run: bool,
    /// Reads the world back against the source. With `dry_run`, this only compares.
    pub verify: bool,
    /// The key of an encrypted SYNAPSE store. Without it the key is taken from
    /// `SYNAPSE_ENCRYPTION_KEY`, or else from `~/.synapse/encryption.key`.
    pub key_file: Option<PathBuf>,
    /// The scope of the memories that have none.
    pub scope: Option<String>,
    /// The author of the memories that have none. A Cortexel stage defaults to its file's name.
    pub author: Option<String>,
    /// What becomes of the source's vectors.
    pub vectors: Vectors,
    /// The session that takes a Harlo stage's exchanges, in place of the one that they name.
    pub session: Option<String>,
}

/// The records of one kind of source.
trait Load {
    /// The inputs that add what the world lacks. The world must accept every one of them.
    fn plan(&self, target: &Target, report: &mut ImportReport) -> Result<Vec<Envelope>>;

    /// Compares the world with the source. What changes with use is compared for `added` only.
    fn verify(&self, world: &World, added: &HashSet<Id>) -> Result<Parity>;
}

impl<A: Load, B: Load> Load for (A, B) {
    fn plan(&self, target: &Target, report: &mut ImportReport) -> Result<Vec<Envelope>> {
        let mut inputs = self.0.plan(target, report)?;
        inputs.extend(self.1.plan(target, report)?);
        Ok(inputs)
    }

    fn verify(&self, world: &World, added: &HashSet<Id>) -> Result<Parity> {
        Ok(self.0.verify(world, added)?.and(self.1.verify(world, added)?))
    }
}

/// The world that an import is planned for.
struct Target<'a> {
    world: &'a World,
    now: Time,
    latest_allowed: Time,
    pool: &'a ThreadPool,
}

impl Target<'_> {
    /// Whether `id` is free; one that is not is counted.
    fn is_new(&self, id: Id, report: &mut ImportReport) -> bool {
        let Some(entity) = id.entity(self.world) else { return true };
        match self.world.get::<Erased>(entity) {
            Some(_) => report.forgotten += 1,
            None => report.already_present += 1,
        }
        false
    }
}

/// A [`Restore`], built one value at a time.
struct Parts(Restore);

impl Parts {
    fn of(id: Id) -> Self {
        Self(Restore { id, parts: Default::default() })
    }

    fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.0.parts.insert(name.to_owned(), serde_json::json!(value));
        self
    }

    fn at(self, time: Time) -> Envelope {
        Envelope::new(time, self.0)
    }
}

impl Runtime {
    /// Adds what a Moneta store, a SYNAPSE store, a Harlo stage or another Cortexel stage holds and
    /// this world lacks, all of it or none. The source is only read. A second import changes
    /// nothing, and what was forgotten does not return.
    pub fn import(&self, path: impl AsRef<Path>, options: &ImportOptions) -> Result<ImportReport> {
        self.import_source(ImportSource::read(path, options)?)
    }

    /// The second half of [`import`](Self::import).
    pub fn import_source(&self, source: ImportSource) -> Result<ImportReport> {
        self.import_source_with(source, |_| ControlFlow::Continue(()))
    }

    /// The same, and tells `progress` how far embedding has come, as
    /// [`configure_with`](Self::configure_with) does.
    pub fn import_source_with(
        &self,
        source: ImportSource,
        progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<ImportReport> {
        let embedder = self.embedder()?;
        embedder.model()?;
        let ImportSource { load, mut report, options } = source;
        report.dry_run = options.dry_run;
        let (pool, latest_allowed) = (self.pool()?, self.latest_allowed());
        let verify = |world: &World, added: HashSet<Id>| {
            options.verify.then(|| load.verify(world, &added)).transpose()
        };
        report.parity = if options.dry_run {
            let now = self.now();
            self.read(|world| {
                load.plan(&Target { world, now, latest_allowed, pool }, &mut report)?;
                verify(world, HashSet::default())
            })??
        } else {
            // The world is not woken: a pass that these old dates make due waits for the next write.
            self.shared.write(|writer| {
                let target =
                    Target { world: writer.world(), now: writer.now, latest_allowed, pool };
                let inputs = load.plan(&target, &mut report)?;
                let added: HashSet<_> =
                    inputs.iter().filter_map(|it| it.input.any_subject()).collect();
                report.new_ids.extend(added.iter().filter(|it| it.entity(target.world).is_none()));
                report.new_ids.sort_unstable();
                match writer.offer_recorded(inputs)?.into_iter().next() {
                    Some((_, refusal)) => Err(Error::from(refusal)),
                    None => verify(writer.world(), added),
                }
            })?
        };
        if !options.dry_run {
            self.reembed(embedder, progress)?;
        }
        Ok(report)
    }
}

/// A source that has been read, for a caller who wants to know that before opening a store.
pub struct ImportSource {
    load: Box<dyn Load + Send>,
    report: ImportReport,
    options: ImportOptions,
}

impl ImportSource {
    /// The first half of [`Runtime::import`].
    pub fn read(path: impl AsRef<Path>, options: &ImportOptions) -> Result<Self> {
        Ok(match Source::detect(path.as_ref())? {
            Source::Memories(files) => {
                Self::of(memories::Batch::of_store(&files, options)?, options)
            }
            Source::Papers(files, Some(memories)) => {
                let (memories, mut report) = memories::Batch::of_store(&memories, options)?;
                let papers = papers::Papers::read(&files, false, &mut report)?;
                Self::of(((memories, papers), report), options)
            }
            Source::Papers(files, None) => {
                let mut report = ImportReport::new(ImportFormat::Synapse, &[]);
                Self::of((papers::Papers::read(&files, true, &mut report)?, report), options)
            }
            Source::Harlo(root) => Self::of(harlo::Exchanges::read(&root, options)?, options),
            Source::Stage(root) => Self::of(colleague::read(&root, options)?, options),
        })
    }

    fn of(
        (load, report): (impl Load + Send + 'static, ImportReport),
        options: &ImportOptions,
    ) -> Self {
        Self { load: Box::new(load), report, options: options.clone() }
    }
}
