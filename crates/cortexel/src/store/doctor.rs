//! Checks a store's real data, and changes none of it.

use std::path::Path;

use bevy_ecs::world::World;
use cortexel_core::{Id, state_hash};
use cortexel_memory::{Census, ColdSince, Record, Sourced, Staged, Utility, in_deposit_order};
use cortexel_store::{Access, CacheHealth, Database, FORMAT, Folder, StoreError};
use serde::Serialize;

use super::{
    RULES, beyond,
    codec::Vocabulary,
    load::{Contents, Loader},
};
use crate::{Error, Result, Runtime, builder::Blueprint};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// All is well.
    Ok,
    /// No data is lost, but something wants attention.
    Warning,
    /// Data is damaged or cannot be read.
    Error,
}

/// The result of one check.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// What was checked.
    pub check: &'static str,
    /// How it went.
    pub status: Severity,
    /// What was found, and what to do about it.
    pub detail: String,
}

/// What [`Builder::doctor`](crate::Builder::doctor) found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Diagnosis {
    /// The checks that could be made, in order.
    pub checks: Vec<Finding>,
}

impl Diagnosis {
    /// The gravest finding.
    pub fn worst(&self) -> Severity {
        self.checks.iter().map(|finding| finding.status).max().unwrap_or(Severity::Ok)
    }

    pub(crate) fn of(path: &Path, blueprint: &Blueprint) -> Result<Self> {
        let mut diagnosis = Self::default();
        let examined = Folder::open(path, false).map_err(Error::from).and_then(|folder| {
            let database = folder.connect(Access::Read)?;
            database.transaction(Access::Read, || diagnosis.examine(&folder, &database, blueprint))
        });
        match examined {
            Err(Error::Store(error @ (StoreError::Damaged(_) | StoreError::Newer(_)))) => {
                diagnosis.note("database", Severity::Error, error.to_string());
            }
            other => other?,
        }
        Ok(diagnosis)
    }

    fn note(&mut self, check: &'static str, status: Severity, detail: impl Into<String>) {
        self.checks.push(Finding { check, status, detail: detail.into() });
    }

    /// Notes `fault` if there is one, and `well` if not.
    fn expect(
        &mut self,
        check: &'static str,
        fault: Option<(Severity, String)>,
        well: impl Into<String>,
    ) {
        let (status, detail) = fault.unwrap_or_else(|| (Severity::Ok, well.into()));
        self.note(check, status, detail);
    }

    fn examine(
        &mut self,
        folder: &Folder,
        database: &Database,
        blueprint: &Blueprint,
    ) -> Result<()> {
        use Severity::{Error as Grave, Warning};

        if let Some(fault) = database.structural_faults()?.into_iter().next() {
            return Err(StoreError::Damaged(fault).into());
        }
        database.require_no_lost_rows()?;
        let (state, head) = (database.state()?, database.head()?);
        let (mut live, mut replayed) = (blueprint.build()?, blueprint.build()?);
        let vocabulary = Vocabulary::of(live.world());
        let loader = |contents| Loader { database, vocabulary: &vocabulary, contents };
        loader(Contents::Cached(folder)).load(&mut live, state.latest, head)?;
        loader(Contents::Database).load(&mut replayed, state.base, head)?;
        self.note(
            "database",
            Severity::Ok,
            format!("format {FORMAT}; {head} inputs; every checksum holds"),
        );

        let is_foreign = beyond(&vocabulary, &state).is_some();
        let foreign =
            "a later release or another plugin wrote to it, so this program can only read it";
        self.expect(
            "rules",
            is_foreign.then(|| (Warning, foreign.into())),
            "this program can write to it",
        );

        let (hash, other) = (state_hash(live.world()), state_hash(replayed.world()));
        let severity = if is_foreign { Warning } else { Grave };
        let differs = (hash != other)
            .then(|| (severity, format!("the journal gives {other}, but the snapshot {hash}")));
        if state.rules < RULES {
            self.note("replay", Severity::Ok, "not compared, since an earlier release wrote it");
        } else {
            self.expect("replay", differs, format!("the journal replays to the live hash {hash}"));
        }

        let world = live.world();
        // Only an import can bring a memory that never had any.
        let is_wordless = |&it: &_| {
            world.get::<Sourced>(it).is_none()
                && world.get::<Record>(it).is_none_or(|it| it.payload.is_empty())
        };
        let wordless = in_deposit_order(world).filter(is_wordless).count();
        let all = format!("all {} have their text", world.resource::<Census>().states.total());
        self.expect(
            "memories",
            (wordless > 0).then(|| (Grave, format!("{wordless} have no text"))),
            all,
        );

        let CacheHealth { sound, missing, damaged } = folder.cache_health(database)?;
        let harm = (damaged > 0).then(|| {
            (Warning, format!("{damaged} damaged file(s); the next opening rebuilds them"))
        });
        self.expect("cache", harm, format!("{sound} file(s) sound, {missing} not yet built"));

        let unfinished = "erased text may still be in some files; the next opening finishes that";
        self.expect(
            "erasure",
            (state.scrub_due > 0).then(|| (Warning, unfinished.into())),
            "none is unfinished",
        );

        if folder.has_had_a_stage() || folder.stage().exists() {
            let stage = stage_fault(world, &folder.stage());
            self.expect(
                "stage",
                stage.map(|it| (Warning, format!("{it}; `cortexel sleep` writes it again"))),
                "it holds the cold and protected memories, and no others",
            );
        } else {
            self.note("stage", Severity::Ok, "not yet written");
        }

        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            let is_open =
                |path: &Path| path.metadata().is_ok_and(|it| it.permissions().mode() & 0o077 != 0);
            let exposed = is_open(folder.path()) && is_open(&folder.path().join("store.db"));
            let fault = exposed.then(|| {
                (Warning, "other users can read the database; use chmod 700 on the folder".into())
            });
            self.expect("privacy", fault, "only its owner can read the database");
        }
        Ok(())
    }
}

/// Reads the layers back, and compares them with the memories that belong in them.
fn stage_fault(world: &World, folder: &Path) -> Option<String> {
    let belongs = |&it: &_| {
        world.get::<ColdSince>(it).is_some() || world.get(it).is_some_and(Utility::is_protected)
    };
    let cold: Vec<_> = in_deposit_order(world).filter(belongs).collect();
    let root = folder.join("cortex_root.usda");
    if cold.is_empty() && !root.exists() {
        return None;
    }
    let compare = || {
        let read_back = Runtime::builder().wake(false).in_memory()?;
        read_back.load_stage(&root)?;
        read_back.read(|stage| {
            let is_there = |memory| {
                let written = world.get::<Id>(memory).and_then(|id| id.get::<Record>(stage));
                world.get::<Staged>(memory).is_none() && written == world.get(memory)
            };
            let ids = in_deposit_order(stage).filter_map(|memory| stage.get::<Id>(memory));
            let strays = ids.filter(|id| id.get::<Record>(world).is_none()).count();
            (cold.iter().filter(|&&memory| !is_there(memory)).count(), strays)
        })
    };
    match compare() {
        Ok((0, 0)) => None,
        Ok((0, strays)) => Some(format!("it holds {strays} memories that the store does not")),
        Ok((absent, _)) => Some(format!("it lacks {absent} of {} memories", cold.len())),
        Err(error) => Some(error.to_string()),
    }
}
