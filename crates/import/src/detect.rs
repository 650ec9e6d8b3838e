//! Finds out what a path holds.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use crate::{SourceError, synapse::PaperFiles};

const RECORDS: &str = "memory.jsonl";
const LEDGER: &str = "ledger";
const PROVENANCE: &str = "provenance";
const HEALTH_HISTORY: &str = "agent_health_history.jsonl";
const SNAPSHOT: &str = "snapshot.json";
const WAL: &str = "wal.log";
const HARLO_ROOT: &str = "harlo.usda";
const STAGE_ROOT: &str = "cortex_root.usda";
const MONETA_FOLDER: &str = ".moneta";
/// Where a project keeps its store, newest name first.
const STORE_FOLDERS: [&str; 3] = [".synapse", ".nexus", ".engram"];
/// Folders inside a store, each with a file that shows the folder above to be the store.
const INNER_FOLDERS: [(&str, &str); 3] =
    [("usd", SNAPSHOT), (MONETA_FOLDER, RECORDS), ("delegates", HARLO_ROOT)];
/// Enough of a file to tell its format.
const HEAD_BYTES: u64 = 16 << 10;

/// Something that can be imported.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A store of Moneta, of SYNAPSE, or of SYNAPSE on Moneta.
    Memories(MemoryFiles),
    /// SYNAPSE's ledger, provenance or history of health, and the memories beside them.
    Papers(PaperFiles, Option<MemoryFiles>),
    /// The root layer of a Harlo stage.
    Harlo(PathBuf),
    /// The root layer of any other USD stage, which may be Cortexel's.
    Stage(PathBuf),
}

/// The files of one store of memories.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MemoryFiles {
    /// SYNAPSE's lines.
    pub records: Option<PathBuf>,
    /// Moneta's snapshot.
    pub snapshot: Option<PathBuf>,
    /// Moneta's log of attention.
    pub wal: Option<PathBuf>,
    /// Moneta's USD layers, oldest first.
    pub layers: Vec<PathBuf>,
    /// The logs that Moneta writes in place of USD.
    pub cold_logs: Vec<PathBuf>,
}

impl Source {
    /// What a folder holds. A file with one of a store's own names stands for that store; any
    /// other, such as a backup, is read alone.
    pub fn detect(path: &Path) -> Result<Self, SourceError> {
        let found = match fs::metadata(path).map_err(SourceError::io(path))? {
            kind if kind.is_dir() => Self::in_project(path)?,
            kind if kind.is_file() => Self::of_file(path)?,
            // A pipe would lose what is read to tell its format.
            _ => None,
        };
        found.ok_or_else(|| SourceError::Unknown(path.to_owned()))
    }

    fn in_project(folder: &Path) -> Result<Option<Self>, SourceError> {
        let stores = STORE_FOLDERS.iter().map(|name| folder.join(name)).filter(|it| it.is_dir());
        for folder in stores.chain([outermost(folder)]) {
            if let Some(source) = Self::in_folder(&folder)? {
                return Ok(Some(source));
            }
        }
        // SYNAPSE can be told to keep either in a folder of any name.
        Self::of_papers(json_files(folder)?)
    }

    fn in_folder(folder: &Path) -> Result<Option<Self>, SourceError> {
        let papers = PaperFiles {
            ledger: json_files(&folder.join(LEDGER))?,
            provenance: json_files(&folder.join(PROVENANCE))?,
            history: Some(folder.join(HEALTH_HISTORY)).filter(|it| it.is_file()),
        };
        Ok(match Self::store_in(folder)? {
            store if papers == PaperFiles::default() => store,
            Some(Self::Memories(files)) => Some(Self::Papers(papers, Some(files))),
            None => Some(Self::Papers(papers, None)),
            stage => stage,
        })
    }

    /// Files of one kind, which the first that shows any decides.
    fn of_papers(files: Vec<PathBuf>) -> Result<Option<Self>, SourceError> {
        let mut papers = PaperFiles::default();
        for file in &files {
            let head = head(file)?;
            if head.contains("\"verified_by\"") {
                papers.ledger.clone_from(&files);
            } else if head.contains("\"op_id\"") {
                papers.provenance.clone_from(&files);
            } else if files.len() == 1 && head.contains("\"recommendation\"") {
                papers.history = Some(file.clone());
            } else {
                continue;
            }
            return Ok(Some(Self::Papers(papers, None)));
        }
        Ok(None)
    }

    fn store_in(folder: &Path) -> Result<Option<Self>, SourceError> {
        let existing = |path: PathBuf| path.is_file().then_some(path);
        let moneta = Some(folder.join(MONETA_FOLDER)).filter(|it| it.is_dir());
        let moneta = moneta.as_deref().unwrap_or(folder);
        let mut files = MemoryFiles {
            records: existing(folder.join(RECORDS)),
            snapshot: existing(moneta.join(SNAPSHOT)),
            ..MemoryFiles::default()
        };
        // Cortexel's own layers have the same names as Moneta's.
        let mut is_moneta = files.snapshot.is_some();
        for file in [files_in(moneta)?, files_in(&moneta.join("usd"))?].concat() {
            if is_layer(&file) {
                is_moneta = is_moneta || is_moneta_layer(&head(&file)?);
                files.layers.push(file);
            } else if name(&file).ends_with(".jsonl") && is_cold_log(&head(&file)?) {
                files.cold_logs.push(file);
            }
        }
        if !is_moneta {
            files.layers.clear();
        }
        if files == MemoryFiles::default() {
            let harlo = existing(folder.join(HARLO_ROOT)).map(Self::Harlo);
            return Ok(harlo.or(stage_root(folder)?.map(Self::Stage)));
        }
        Ok(Some(Self::Memories(MemoryFiles { wal: existing(moneta.join(WAL)), ..files })))
    }

    fn of_file(path: &Path) -> Result<Option<Self>, SourceError> {
        let (head, file) = (head(path)?, path.to_owned());
        if name(path) == HARLO_ROOT {
            return Ok(Some(Self::Harlo(file)));
        }
        let folder = path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        let is_part = [RECORDS, SNAPSHOT, WAL, "index.json", "key.fingerprint"]
            .contains(&name(path))
            || is_layer(path)
            || head.contains("def \"delegate\"");
        if is_part && let Some(source) = Self::in_folder(&outermost(folder))? {
            return Ok(Some(source));
        }
        let mut files = MemoryFiles::default();
        if head.starts_with("#usda") || head.starts_with("PXR-USDC") {
            if head.contains("\"schema_name\":\"CognitiveObservation\"") {
                return Ok(Some(Self::Harlo(file)));
            } else if !is_moneta_layer(&head) {
                return Ok(Some(Self::Stage(file)));
            }
            files.layers.push(file);
        } else if is_cold_log(&head) {
            files.cold_logs.push(file);
        } else if head.contains("\"snapshot_version\"") || head.contains("\"semantic_vector\"") {
            files.snapshot = Some(file);
        } else if head.contains("\"memory_type\"") || head.contains(crate::synapse::ENCRYPTED) {
            files.records = Some(file);
        } else {
            return Self::of_papers(vec![file]);
        }
        Ok(Some(Self::Memories(files)))
    }
}

/// The store that `folder` is a part of, or `folder` itself.
fn outermost(folder: &Path) -> PathBuf {
    let mut found = folder.to_owned();
    for (inner, sign) in INNER_FOLDERS {
        if let Ok(real) = found.canonicalize()
            && let Some(parent) = real.parent()
            && name(&real) == inner
            && parent.join(sign).is_file()
        {
            found = parent.to_owned();
        }
    }
    found
}

/// The root of a Cortexel store's stage, or of the one export that `folder` holds or belongs to.
fn stage_root(folder: &Path) -> Result<Option<PathBuf>, SourceError> {
    let mut roots = files_in(folder)?;
    roots.retain(|file| name(file).ends_with(".usda") && file.with_extension("layers").is_dir());
    roots.extend([folder.join(STAGE_ROOT), folder.join("stage").join(STAGE_ROOT)]);
    roots.extend(name(folder).ends_with(".layers").then(|| folder.with_extension("usda")));
    roots.retain(|root| root.is_file());
    Ok(roots.pop().filter(|_| roots.is_empty()))
}

/// The files in a folder that need not exist, by name.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>, SourceError> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let paths = fs::read_dir(folder).and_then(|all| all.map(|it| Ok(it?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(SourceError::io(folder))?;
    paths.retain(|path| path.is_file());
    paths.sort();
    Ok(paths)
}

/// Hidden files are passed over: they are half-written, or a file manager's.
fn json_files(folder: &Path) -> Result<Vec<PathBuf>, SourceError> {
    let mut files = files_in(folder)?;
    files.retain(|it| name(it).to_lowercase().ends_with(".json") && !name(it).starts_with('.'));
    Ok(files)
}

fn head(path: &Path) -> Result<String, SourceError> {
    let mut bytes = Vec::new();
    let read = File::open(path)
        .and_then(|file| cortexel_text::decoded(file).take(HEAD_BYTES).read_to_end(&mut bytes));
    read.map_err(SourceError::io(path))?;
    Ok(String::from_utf8_lossy(&bytes).trim_start().to_owned())
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn is_layer(path: &Path) -> bool {
    name(path).starts_with("cortex_") && name(path).ends_with(".usda")
}

fn is_moneta_layer(head: &str) -> bool {
    head.lines().any(|line| line.starts_with("def MonetaMemory "))
}

fn is_cold_log(head: &str) -> bool {
    head.contains("\"authored_at\"") && head.contains("\"entries\"")
}
