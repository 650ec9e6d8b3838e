//! The workarounds for `openusd` 0.6, with those for binary layers in `binary`; `tests/quirks.rs`
//! has a test for each.
//!
//! Text is rewritten before `openusd` sees it, line for line. Any string that it would misread is
//! decoded here and replaced by its number in a table.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    fmt::Write,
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

use crate::{UsdError, Value, binary, floats::FloatArrays};

/// The parser recurses at every bracket.
pub(crate) const MAX_DEPTH: usize = 200;
/// Unoptimised, the lexer recurses at every character of a literal that is not ASCII.
const MAX_LITERAL_BYTES: usize = 4096;
/// Composition recurses at every arc. Only the part that is used takes memory.
const STACK_BYTES: usize = 256 << 20;
/// Starts a string that stands for an entry of the table.
const STAND_IN: char = '\u{1}';
/// Starts a property name that stands for an entry of the table.
const NAME_STAND_IN: &str = "_cortexelName";
/// A layer is read whole. This is the vectors of about a million memories.
const MOST_LAYER_GIB: u64 = 4;
const STRAY: &str = "a character that has no place here";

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
    strings: Vec<String>,
    floats: FloatArrays,
    paths: Vec<PathBuf>,
    shared: HashMap<String, Arc<Path>>,
    /// The number in `strings` of each property name that stands there.
    names: HashMap<String, usize>,
    binary: HashSet<PathBuf>,
    bytes_read: u64,
}

impl Files {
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
        let bytes = whole(path).map_err(|error| UsdError::new(path, error))?;
        if !opened.paths.iter().any(|it| it.as_os_str() == path) {
            opened.paths.push(path.to_owned());
            opened.bytes_read += bytes.len() as u64;
        }
        if bytes.starts_with(binary::MAGIC) {
            opened.binary.insert(path.to_owned());
            return binary::readable(bytes).map_err(|refusal| UsdError::new(path, refusal));
        }
        let text = str::from_utf8(&bytes).map(|text| text.trim_start_matches('\u{feff}'));
        let text = text.ok().filter(|text| text.starts_with("#usda")).ok_or_else(|| {
            UsdError::new(path, "not a USD layer: expected UTF-8 text that starts with `#usda 1.0`")
        })?;
        let mut rewritten = String::new();
        match rewrite(text, &mut rewritten, &mut opened) {
            Ok(()) => Ok(rewritten.into_bytes()),
            Err(message) => Err(at_end_of(&rewritten, path, &message)),
        }
    }

    pub fn parse(&self, path: &Path) -> Result<Box<dyn sdf::AbstractData>, UsdError> {
        let bytes = self.bytes(path)?;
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
        let paths = self.0.borrow().paths.clone();
        paths.iter().rev().find_map(|path| Self::default().parse(path).err()).unwrap_or(vague)
    }

    /// A property's name as it was written.
    pub fn name(&self, name: String) -> String {
        self.entry(name.strip_prefix(NAME_STAND_IN)).unwrap_or(name)
    }

    fn entry(&self, number: Option<&str>) -> Option<String> {
        self.0.borrow().strings.get(number?.parse::<usize>().ok()?).cloned()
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
            Sdf::FloatVec(all) => {
                Value::Floats(self.0.borrow().floats.original(&all).cloned().unwrap_or(all))
            }
            Sdf::DoubleVec(all) => list(all, Value::Number),
            Sdf::StringVec(all) => list(all, text),
            Sdf::TokenVec(all) => list(all, |it| text(it.into())),
            Sdf::ValueBlock | Sdf::None => Value::Blocked,
            _ => Value::Other,
        }
    }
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

/// A reference or payload to a prim that is not there raises no error. This finds one among the
/// specs that were composed for a prim, strongest first, and returns its place and its target.
pub(crate) fn dangling_arc(
    specs: &[(&dyn sdf::AbstractData, &sdf::Path)],
) -> Option<(usize, String)> {
    fn targets<T: Default + Clone + PartialEq>(
        arcs: &sdf::ListOp<T>,
        target: fn(&T) -> &sdf::Path,
    ) -> (Vec<sdf::Path>, Vec<sdf::Path>, bool) {
        let lists = [&arcs.explicit_items, &arcs.added_items, &arcs.prepended_items];
        let added = lists.into_iter().flatten().chain(&arcs.appended_items).map(target).cloned();
        (added.collect(), arcs.deleted_items.iter().map(target).cloned().collect(), arcs.explicit)
    }
    for field in ["references", "payload"] {
        let mut deleted = Vec::new();
        for (place, (data, spec)) in specs.iter().enumerate() {
            let (added, dropped, is_whole) = match data.try_field(spec, field).ok()?.as_deref() {
                Some(sdf::Value::ReferenceListOp(arcs)) => targets(arcs, |it| &it.prim_path),
                Some(sdf::Value::PayloadListOp(arcs)) => targets(arcs, |it| &it.prim_path),
                _ => continue,
            };
            let is_found = |target: &sdf::Path| {
                specs.iter().any(|(_, spec)| spec.strip_all_variant_selections() == *target)
            };
            let is_missing =
                |it: &&sdf::Path| !it.is_empty() && !deleted.contains(*it) && !is_found(it);
            if let Some(target) = added.iter().find(is_missing) {
                return Some((place, target.to_string()));
            }
            deleted.extend(dropped);
            if is_whole {
                break;
            }
        }
    }
    None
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

/// Copies `text` in the subset that `openusd` reads rightly, up to any fault.
fn rewrite(text: &str, out: &mut String, opened: &mut Opened) -> Result<(), String> {
    let Opened { strings, names, floats, .. } = opened;
    let line_end = |rest: &str| rest.find(['\r', '\n']).unwrap_or(rest.len());
    let keep_lines = |out: &mut String, dropped: &str| out.extend(dropped.matches('\n'));
    let is_word = |it: char| it.is_alphanumeric() || matches!(it, '_' | ':');
    let (header, mut rest) = text.split_at(line_end(text));
    // With a space after it, the header is taken for a comment.
    out.push_str(header.trim_end());
    let needs_care: [bool; 256] =
        std::array::from_fn(|byte| byte > 127 || b"\"'#/@<([{}])".contains(&(byte as u8)));
    let mut depth = 0usize;
    loop {
        let Some(plain) = rest.bytes().position(|byte| needs_care[usize::from(byte)]) else {
            out.push_str(rest);
            return Ok(());
        };
        if out.ends_with('{') && rest[..plain].contains(": -0,") {
            // A whole time sample is read as an integer, which would lose the sign of zero.
            out.push_str(&rest[..plain].replace(": -0,", ": -0.0,"));
        } else {
            out.push_str(&rest[..plain]);
        }
        rest = &rest[plain..];
        let length = match rest.as_bytes() {
            [b'#', ..] | [b'/', b'/', ..] => line_end(rest),
            [b'/', b'*', ..] => {
                let length = rest[2..].find("*/").ok_or("a comment is not closed")? + 4;
                keep_lines(out, &rest[..length]);
                length
            }
            [b'"' | b'\'', ..] => {
                let (body, length) = string_at(rest).ok_or("a string is not closed")?;
                let is_safe = length == body.len() + 2
                    && length <= MAX_LITERAL_BYTES
                    && !body.bytes().any(|byte| byte == b'\\' || byte < b' ');
                if is_safe {
                    out.push_str(&rest[..length]);
                } else {
                    let _ = write!(out, "\"{STAND_IN}{}\"", strings.len());
                    strings.push(unescape(body));
                    keep_lines(out, body);
                }
                length
            }
            [b'@' | b'<', ..] => {
                let close = ["@@@", "@"].into_iter().find(|it| rest.starts_with(it)).unwrap_or(">");
                let body = rest[close.len()..].find(close).filter(|&it| it <= MAX_LITERAL_BYTES);
                let length = body.ok_or("a path is not closed")? + 2 * close.len();
                out.push_str(&rest[..length]);
                length
            }
            // A property name that is not ASCII does not parse.
            [0x80..=0xff, ..] => {
                let length = rest.find(|it| !is_word(it)).unwrap_or(rest.len());
                if length == 0 {
                    return Err(STRAY.into());
                }
                let name = out.split_off(out.trim_end_matches(is_word).len()) + &rest[..length];
                let number = names.entry(name).or_insert_with_key(|name| {
                    strings.push(name.clone());
                    strings.len() - 1
                });
                let _ = write!(out, "{NAME_STAND_IN}{number}");
                length
            }
            _ => match floats.take(rest, out) {
                Some(length) => length,
                None => copy_bracket(rest, out, &mut depth).map(|()| 1)?,
            },
        };
        rest = &rest[length..];
    }
}

fn copy_bracket(rest: &str, out: &mut String, depth: &mut usize) -> Result<(), String> {
    // Arrays of unsigned integers do not parse.
    let unsigned = [" uint", " uint64", "\tuint", "\tuint64"];
    if let Some(name) = unsigned.iter().find(|&name| rest.starts_with("[]") && out.ends_with(name))
    {
        out.replace_range(out.len() + 1 - name.len().., "int64");
    }
    *depth = if rest.starts_with(['(', '[', '{']) { *depth + 1 } else { depth.saturating_sub(1) };
    if *depth > MAX_DEPTH {
        return Err(format!("it is nested too deeply; the limit is {MAX_DEPTH} levels"));
    }
    if rest.starts_with('/') {
        return Err("a stray `/`".into());
    }
    out.push_str(&rest[..1]);
    Ok(())
}

/// The inside and the whole length of the string that starts `text`, in any of the four quotings.
fn string_at(text: &str) -> Option<(&str, usize)> {
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| text.starts_with(quote))?;
    let (bytes, mut at) = (text.as_bytes(), quote.len());
    loop {
        at += memchr::memchr3(bytes[0], b'\\', b'\n', bytes.get(at..)?)?;
        match bytes[at] {
            b'\\' => at += 2,
            b'\n' if quote.len() == 1 => return None,
            _ if text[at..].starts_with(quote) => {
                return Some((&text[quote.len()..at], at + quote.len()));
            }
            _ => at += 1,
        }
    }
}

/// Undoes C's escapes. A raw CR before a line feed comes from the file's line ends, and is dropped.
fn unescape(body: &str) -> String {
    let (mut plain, mut rest) = (Vec::with_capacity(body.len()), body.bytes().peekable());
    while let Some(byte) = rest.next() {
        if byte != b'\\' {
            plain.extend((byte != b'\r' || rest.peek() != Some(&b'\n')).then_some(byte));
            continue;
        }
        let escape = rest.next().unwrap_or(b'\\');
        let mut digits = |radix: u8, first: u8| {
            let digit = |byte: &u8| char::from(*byte).to_digit(radix.into());
            let more = (0..2).map_while(|_| digit(&rest.next_if(|byte| digit(byte).is_some())?));
            more.fold(first, |sum, digit| sum.wrapping_mul(radix).wrapping_add(digit as u8))
        };
        plain.push(match escape {
            b'a' => 7,
            b'b' => 8,
            b't' => b'\t',
            b'n' => b'\n',
            b'v' => 11,
            b'f' => 12,
            b'r' => b'\r',
            b'x' => digits(16, 0),
            b'0'..=b'7' => digits(8, escape - b'0'),
            other => other,
        });
    }
    String::from_utf8_lossy(&plain).into_owned()
}

/// A fault on the last line of some rewritten text, in the prim that is open there.
fn at_end_of(text: &str, file: &Path, message: &str) -> UsdError {
    // Each open bracket, with the name of the prim that it opens.
    let mut open: Vec<Option<&str>> = Vec::new();
    let (mut named, mut expects_name, mut rest) = (None, false, text);
    while let Some(at) = rest.find(['"', '\'', '{', '}', '(', ')']) {
        let is_specifier = |word| matches!(word, "def" | "over" | "class");
        expects_name |= rest[..at].split_whitespace().rev().take(2).any(is_specifier);
        rest = &rest[at..];
        let (body, length) = string_at(rest).unwrap_or(("", 1));
        match rest.as_bytes()[0] {
            b'(' => open.push(named.take()),
            b')' => named = open.pop().flatten(),
            b'{' => open.push(named.take()),
            b'}' => drop(open.pop()),
            _ if expects_name => (named, expects_name) = (Some(body), false),
            _ => {}
        }
        rest = &rest[length..];
    }
    let names = open.into_iter().chain([named]).flatten().take(8);
    let prim: String = names.flat_map(|name| ["/", name]).collect();
    let (line, prim) = (text.split('\n').count(), Some(prim).filter(|prim| !prim.is_empty()));
    UsdError { line: Some(line), prim, ..UsdError::new(file, message) }
}
