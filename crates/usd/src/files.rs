//! The files of one reading, as `openusd` is given them.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    fs,
    io::{self, Cursor},
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
    thread,
};

use openusd::{
    ar::{Asset, DefaultResolver, ResolvedPath, Resolver},
    pcp, sdf,
    usd::Stage,
    usda::parser::Parser,
    usdc::CrateData,
};

use crate::{
    UsdError, Value, binary,
    quirks::{NAME_STAND_IN, STAND_IN, STRAY, StandIns, at_end_of, rewrite},
    sublayers::{self, Sublayers},
};

/// Composition recurses at every arc. Only the part that is used takes memory.
const STACK_BYTES: usize = 256 << 20;
/// A layer is read whole. This is the vectors of about a million memories.
const MOST_LAYER_GIB: u64 = 4;

/// Runs `read` on a deep stack, and turns a panic over a damaged file into an error.
pub(crate) fn guarded<T: Send>(
    path: &Path,
    read: impl FnOnce(&Files) -> Result<T, UsdError> + Send,
) -> Result<T, UsdError> {
    thread::scope(|scope| {
        let reader = thread::Builder::new().name("cortexel-usd".to_owned()).stack_size(STACK_BYTES);
        let reader = reader.spawn_scoped(scope, || read(&Files::default()));
        let outcome = reader.map_err(|error| UsdError::new(path, error))?.join();
        outcome.unwrap_or_else(|_| Err(UsdError::new(path, "it, or a layer of it, is damaged")))
    })
}

/// The files of one reading.
#[derive(Clone, Default)]
pub(crate) struct Files(Rc<RefCell<Opened>>);

#[derive(Default)]
struct Opened {
    stand_ins: StandIns,
    paths: Vec<PathBuf>,
    shared: HashMap<String, Arc<Path>>,
    binary: HashSet<PathBuf>,
    bytes_read: u64,
    /// The bytes of layers that were read ahead of the stage.
    previewed: HashMap<PathBuf, Vec<u8>>,
    sublayers: Sublayers,
    /// A limit that the layers passed together, after which no more are read.
    refusal: Option<UsdError>,
}

impl Opened {
    fn note_sublayers(
        &mut self,
        path: &Path,
        layer: &dyn sdf::AbstractData,
    ) -> Result<(), UsdError> {
        let name = path.to_string_lossy().into_owned();
        let below = sublayers::named_by(layer);
        let below = below.iter().map(|asset| Files::identifier(asset, &name)).collect();
        let noted = self.sublayers.note(&name, below);
        noted.map_err(|why| self.refusal.insert(UsdError::new(&self.paths[0], why)).clone())
    }
}

impl Files {
    /// What a stage calls the layer that `layer` names as `asset`. An empty name stays empty.
    pub fn identifier(asset: &str, layer: &str) -> String {
        DefaultResolver::new().create_identifier(asset, Some(&ResolvedPath::new(layer)))
    }

    pub fn shared(&self, name: String) -> Arc<Path> {
        let shared = &mut self.0.borrow_mut().shared;
        shared.entry(name).or_insert_with_key(|name| Path::new(name).into()).clone()
    }

    /// The size of the distinct files that have been read so far.
    pub fn bytes_read(&self) -> u64 {
        self.0.borrow().bytes_read
    }

    /// A file's bytes, rewritten so that `openusd` reads them rightly.
    fn bytes(&self, path: &Path) -> Result<Vec<u8>, UsdError> {
        let mut opened = self.0.borrow_mut();
        opened.refusal.clone().map_or(Ok(()), Err)?;
        if let Some(bytes) = opened.previewed.remove(path) {
            return Ok(bytes);
        }
        let bytes = whole(path).map_err(|error| UsdError::new(path, error))?;
        if !opened.paths.iter().any(|it| it.as_os_str() == path) {
            opened.paths.push(path.to_owned());
            opened.bytes_read += bytes.len() as u64;
        }
        if bytes.starts_with(binary::MAGIC) {
            opened.binary.insert(path.to_owned());
            let bytes = binary::readable(bytes).map_err(|refusal| UsdError::new(path, refusal))?;
            if let Ok(layer) = CrateData::open(Cursor::new(&bytes), true) {
                opened.note_sublayers(path, &layer)?;
            }
            return Ok(bytes);
        }
        let text = str::from_utf8(&bytes).map(|text| text.trim_start_matches('\u{feff}'));
        let text = text.ok().filter(|text| text.starts_with("#usda")).ok_or_else(|| {
            UsdError::new(path, "not a USD layer: expected UTF-8 text that starts with `#usda 1.0`")
        })?;
        let mut rewritten = String::new();
        let heading = rewrite(text, &mut rewritten, &mut opened.stand_ins)
            .map_err(|message| at_end_of(&rewritten, path, &message))?;
        if let Ok(specs) = Parser::new(&rewritten[..heading]).parse() {
            opened.note_sublayers(path, &sdf::Data::from_specs(specs))?;
        }
        Ok(rewritten.into_bytes())
    }

    pub fn parse(&self, path: &Path) -> Result<Box<dyn sdf::AbstractData>, UsdError> {
        parse(path, self.bytes(path)?)
    }

    /// Parses a layer that the stage is about to open, which then need not read it again.
    pub fn preview(&self, path: &Path) -> Option<Box<dyn sdf::AbstractData>> {
        let bytes = self.bytes(path).ok()?;
        self.0.borrow_mut().previewed.insert(path.to_owned(), bytes.clone());
        parse(path, bytes).ok()
    }

    pub fn open_stage(&self, path: &Path) -> Result<Stage, UsdError> {
        fs::metadata(path).map_err(|error| UsdError::new(path, error))?;
        let name = path.to_str().ok_or_else(|| UsdError::new(path, "its name is not UTF-8"))?;
        let stage = Stage::builder().resolver(self.clone()).open(name);
        let stage =
            stage.map_err(|error| self.explained(UsdError::new(path, format!("{error:#}"))))?;
        self.check(&stage, path)?;
        Ok(stage)
    }

    /// Fails with the stage's first composition error, which `openusd` only notes.
    pub fn check(&self, stage: &Stage, root: &Path) -> Result<(), UsdError> {
        self.0.borrow().refusal.clone().map_or(Ok(()), Err)?;
        // They come in no fixed order.
        let first = stage.composition_errors().into_iter().min_by_key(ToString::to_string);
        let Some(error) = first else { return Ok(()) };
        Err(match &error {
            pcp::Error::UnresolvedLayer { introduced_by, site_path, asset_path, .. } => {
                UsdError::new(introduced_by, format!("cannot find the layer @{asset_path}@"))
                    .in_prim(site_path.as_str())
            }
            pcp::Error::UnresolvedSublayer { introduced_by, asset_path, .. } => {
                UsdError::new(introduced_by, format!("cannot find the sublayer @{asset_path}@"))
            }
            pcp::Error::UnresolvedPrimPath { introduced_by, site_path, .. } => {
                UsdError::new(introduced_by, &error).in_prim(site_path.as_str())
            }
            pcp::Error::ArcCycle(cycle) => {
                UsdError::new(root, "its references or payloads form a cycle")
                    .in_prim(cycle.composing.as_str())
            }
            _ => self.explained(UsdError::new(root, &error)),
        })
    }

    /// A stage does not say where a layer fails to parse, so this parses each again.
    fn explained(&self, vague: UsdError) -> UsdError {
        let Opened { paths, refusal, .. } = &*self.0.borrow();
        let unparsed = || paths.iter().rev().find_map(|path| Self::default().parse(path).err());
        refusal.clone().or_else(unparsed).unwrap_or(vague)
    }

    /// A property's name as it was written.
    pub fn name(&self, name: String) -> String {
        self.entry(name.strip_prefix(NAME_STAND_IN)).unwrap_or(name)
    }

    fn entry(&self, number: Option<&str>) -> Option<String> {
        self.0.borrow().stand_ins.strings.get(number?.parse::<usize>().ok()?).cloned()
    }

    /// The value of an attribute in `file`. Time samples in text come without their declared type.
    pub fn plain(&self, value: sdf::Value, declared: &str, file: &Path) -> Value {
        use sdf::Value as Sdf;
        fn list<T>(items: Vec<T>, plain: impl FnMut(T) -> Value) -> Value {
            Value::List(items.into_iter().map(plain).collect())
        }
        fn int(number: impl Into<i128>) -> Value {
            Value::Int(number.into())
        }
        let text = |text: String| {
            let number = text.strip_prefix(STAND_IN);
            let number = number.filter(|_| !self.0.borrow().binary.contains(file));
            Value::Text(self.entry(number).unwrap_or(text))
        };
        match value {
            Sdf::Int64(it) if matches!(declared, "double" | "float" | "half") => {
                Value::Number(it as f64)
            }
            Sdf::Int64(it) if declared == "bool" => Value::Bool(it != 0),
            Sdf::Token(it) if declared == "bool" => Value::Bool(it.as_str() == "true"),
            Sdf::Bool(it) => Value::Bool(it),
            Sdf::Uchar(it) => int(it),
            Sdf::Int(it) => int(it),
            Sdf::Uint(it) => int(it),
            Sdf::Int64(it) => int(it),
            Sdf::Uint64(it) => int(it),
            Sdf::Half(it) => Value::of_float(it.into()),
            Sdf::Float(it) => Value::of_float(it),
            Sdf::Double(it) => Value::Number(it),
            Sdf::String(it) => text(it),
            Sdf::Token(it) => text(it.into()),
            Sdf::AssetPath(it) => Value::Text(it.as_str().to_owned()),
            Sdf::BoolVec(all) => list(all, Value::Bool),
            Sdf::UcharVec(all) => list(all, int),
            Sdf::IntVec(all) => list(all, int),
            Sdf::UintVec(all) => list(all, int),
            Sdf::Int64Vec(all) => list(all, int),
            Sdf::Uint64Vec(all) => list(all, int),
            Sdf::HalfVec(all) => Value::Floats(all.into_iter().map(f32::from).collect()),
            Sdf::FloatVec(all) => Value::Floats(
                self.0.borrow().stand_ins.floats.original(&all).cloned().unwrap_or(all),
            ),
            Sdf::DoubleVec(all) => list(all, Value::Number),
            Sdf::StringVec(all) => list(all, text),
            Sdf::TokenVec(all) => list(all, |it| text(it.into())),
            Sdf::ValueBlock | Sdf::None => Value::Blocked,
            _ => Value::Other,
        }
    }
}

fn parse(path: &Path, bytes: Vec<u8>) -> Result<Box<dyn sdf::AbstractData>, UsdError> {
    if bytes.starts_with(binary::MAGIC) {
        let data = CrateData::open(Cursor::new(bytes), true);
        return Ok(Box::new(data.map_err(|error| UsdError::new(path, format!("{error:#}")))?));
    }
    let text = String::from_utf8_lossy(&bytes);
    let mut parser = Parser::new(&text);
    let specs = parser.parse().map_err(|error| {
        let place = parser.last_error_highlight();
        let (line, column) = place.map_or((1, 1), |place| (place.line, place.column));
        let mut lines = text.split_inclusive('\n');
        let mut before: String = lines.by_ref().take(line - 1).collect();
        before.extend(lines.next().unwrap_or_default().chars().take(column - 1));
        let cause = error.root_cause().to_string();
        let cause =
            if cause == "()" { STRAY.into() } else { cause.replace("Logos error: ()", STRAY) };
        at_end_of(&before, path, &format!("cannot parse it: {cause}"))
    })?;
    Ok(Box::new(sdf::Data::from_specs(specs)))
}

fn whole(path: &Path) -> io::Result<Vec<u8>> {
    match fs::metadata(path)? {
        file if !file.is_file() => Err(io::Error::other("not a regular file")),
        file if file.len() > MOST_LAYER_GIB << 30 => {
            Err(io::Error::other(format!("it is larger than the limit of {MOST_LAYER_GIB} GiB")))
        }
        _ => fs::read(path),
    }
}

impl Resolver for Files {
    fn create_identifier(&self, asset_path: &str, anchor: Option<&ResolvedPath>) -> String {
        DefaultResolver::new().create_identifier(asset_path, anchor)
    }

    fn resolve(&self, asset_path: &str) -> Option<ResolvedPath> {
        let path = fs::canonicalize(asset_path).ok()?;
        path.is_file().then(|| ResolvedPath::new(path))
    }

    fn resolve_for_new_asset(&self, _: &str) -> Option<ResolvedPath> {
        None
    }

    fn open_asset(&self, path: &ResolvedPath) -> io::Result<Box<dyn Asset>> {
        Ok(Box::new(Cursor::new(self.bytes(path).map_err(io::Error::other)?)))
    }
}
