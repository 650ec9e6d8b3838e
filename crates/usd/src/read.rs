//! Reads prims from one layer, or from all that a stage composes.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::Arc,
};

use openusd::{
    sdf::{self, AbstractData},
    usd::Stage,
};

use crate::{
    Attribute, Layer, Prim, UsdError, arc_lists,
    arcs::Arcs,
    files::{Files, guarded},
    leaves::{self, Stack},
    quirks::MAX_DEPTH,
    sublayers,
};

/// References to prims that hold references multiply, so a few lines can name billions of prims.
const MOST_PRIMS_PER_BYTE: u64 = 16;

/// Reads a `.usda`, `.usdc` or `.usd` file by itself.
pub fn read_layer(path: impl AsRef<Path>) -> Result<Layer, UsdError> {
    let path = path.as_ref();
    guarded(path, |files| {
        let data = files.parse(path)?;
        let root = sdf::Path::abs_root();
        let site = |spec| Site { data: data.as_ref(), spec, file: path.into(), files };
        let (mut prims, mut waiting) = (Vec::new(), vec![root.clone()]);
        while let Some(spec) = waiting.pop() {
            let site = site(spec.clone());
            waiting.extend(site.children()?.iter().rev().filter_map(|name| child(&spec, name)));
            if spec != root {
                prims.push(resolve(&spec, &[site])?);
            }
        }
        Ok(Layer { sublayers: sublayers::named_by(data.as_ref()), prims })
    })
}

/// Composes a stage with its payloads. It gives each prim that is defined, active and not
/// abstract, before its children. Any fault in composition is an error.
pub fn read_stage(path: impl AsRef<Path>) -> Result<Vec<Prim>, UsdError> {
    let path = path.as_ref();
    guarded(path, |files| {
        let stage = files.open_stage(path)?;
        let prims = traverse(&stage, files, path);
        // A missing layer explains more than whatever it left incomplete.
        files.check(&stage, path).and(prims)
    })
}

fn traverse(stage: &Stage, files: &Files, file: &Path) -> Result<Vec<Prim>, UsdError> {
    let (root, local) = (sdf::Path::abs_root(), HashSet::from_iter(stage.layer_stack()));
    let (mut prims, mut layers_seen, mut has_relocates) = (Vec::new(), 0, false);
    let mut arcs = Arcs::new(stage, files);
    // Each prim comes with the specs that its parent lists, unless it is inside an instance.
    let mut waiting = vec![(root.clone(), Some(Stack::new()))];
    for met in 0.. {
        let Some((path, listed)) = waiting.pop() else { break };
        if met > MOST_PRIMS_PER_BYTE * files.bytes_read() {
            let limit = format!("{MOST_PRIMS_PER_BYTE} prims for each byte of its layers");
            return Err(UsdError::new(file, format!("it composes more than the limit of {limit}")));
        }
        let failed = |error| UsdError::new(file, format!("{error:#}")).in_prim(path.as_str());
        if layers_seen != stage.layer_count() {
            (layers_seen, has_relocates) = (stage.layer_count(), leaves::has_relocates(stage));
        }
        let is_in_instance = listed.is_none();
        let listed = listed.filter(|listed| !listed.is_empty() && !has_relocates);
        let stack = match listed.and_then(|listed| leaves::complete(stage, &local, &path, listed)) {
            Some(stack) => stack,
            None if path == root => {
                stage.layer_stack().into_iter().map(|layer| (layer, root.clone())).collect()
            }
            None => {
                arcs.require_few(&path)
                    .map_err(|why| UsdError::new(file, why).in_prim(path.as_str()))?;
                stage.prim(path.clone()).prim_stack().map_err(failed)?
            }
        };
        let Some((prim, mut children)) = compose(stage, files, &path, &stack)? else { continue };
        prims.extend((path != root).then_some(prim));
        if children.is_empty() && !has_relocates {
            continue;
        }
        let parent = stage.prim(path.clone());
        let is_shared = is_in_instance || parent.is_instanceable().map_err(failed)?;
        for name in parent.child_names().map_err(failed)?.iter().rev().map(|name| name.as_str()) {
            let spec = |place: usize| Some((stack[place].0.clone(), child(&stack[place].1, name)?));
            let listed = children.remove(name).into_iter().flatten().filter_map(spec).collect();
            waiting.extend(child(&path, name).map(|path| (path, (!is_shared).then_some(listed))));
        }
    }
    Ok(prims)
}

/// For each child's name, the places in its parent's stack that list it.
type Children = HashMap<String, Vec<usize>>;

/// The prim with its children, unless a traversal passes it by.
fn compose(
    stage: &Stage,
    files: &Files,
    prim: &sdf::Path,
    stack: &Stack,
) -> Result<Option<(Prim, Children)>, UsdError> {
    let layers: Option<Vec<_>> = stack.iter().map(|(layer, _)| stage.layer(layer)).collect();
    let sites = stack.iter().zip(layers.iter().flatten()).map(|((name, spec), layer)| Site {
        data: layer.data(),
        spec: spec.clone(),
        file: files.shared(name.clone()),
        files,
    });
    let sites: Vec<_> = sites.collect();
    let (mut specifier, mut active, mut children) = (None, None, Children::new());
    for (place, site) in sites.iter().enumerate() {
        let given = site.field(&site.spec, "specifier")?.and_then(sdf::Value::try_as_specifier);
        specifier = specifier.or(given.filter(|&given| given != sdf::Specifier::Over));
        active = active.or(site.field(&site.spec, "active")?.and_then(sdf::Value::try_as_bool));
        site.children()?.into_iter().for_each(|it| children.entry(it).or_default().push(place));
    }
    let specs: Vec<_> = sites.iter().map(|site| (site.data, &site.spec)).collect();
    if let Some((place, target)) = arc_lists::dangling(&specs).filter(|_| active != Some(false)) {
        return Err(sites[place].error(format!("it refers to <{target}>, which is not there")));
    }
    let is_wanted = specifier == Some(sdf::Specifier::Def) && active != Some(false);
    if sites.is_empty() || !(is_wanted || prim.is_abs_root()) {
        return Ok(None);
    }
    Ok(Some((resolve(prim, &sites)?, children)))
}

fn child(parent: &sdf::Path, name: &str) -> Option<sdf::Path> {
    parent.append_path(name).ok()
}

/// Takes each value from the strongest of `sites` that has one. There is at least one site.
fn resolve(path: &sdf::Path, sites: &[Site]) -> Result<Prim, UsdError> {
    let mut type_name = None;
    // Each attribute, with whether its default is settled.
    let mut found: Vec<(Attribute, bool)> = Vec::new();
    for site in sites {
        type_name = type_name.or(site.token(&site.spec, "typeName")?);
        // In order of name, to search.
        let mut stronger = Vec::from_iter(0..found.len());
        stronger.sort_unstable_by_key(|&at| &found[at].0.name);
        for name in site.names("propertyChildren")? {
            let Some((attribute, has_default)) = site.attribute(name)? else { continue };
            let place = stronger.binary_search_by_key(&&attribute.name, |&at| &found[at].0.name);
            match place.ok().map(|place| &mut found[stronger[place]]) {
                None => found.push((attribute, has_default)),
                Some((winner, true)) => winner.overridden.extend(attribute.value),
                Some((winner, settled)) => {
                    (winner.value, *settled) = (attribute.value, has_default)
                }
            }
        }
    }
    Ok(Prim {
        path: path.as_str().to_owned(),
        type_name: type_name.unwrap_or_default(),
        attributes: found.into_iter().map(|(attribute, _)| attribute).collect(),
        file: sites[0].file.clone(),
    })
}

/// What one layer says about a prim.
struct Site<'a> {
    data: &'a dyn AbstractData,
    spec: sdf::Path,
    file: Arc<Path>,
    files: &'a Files,
}

impl Site<'_> {
    fn error(&self, message: impl std::fmt::Display) -> UsdError {
        UsdError::new(&self.file, message).in_prim(self.spec.as_str())
    }

    fn field(&self, spec: &sdf::Path, name: &str) -> Result<Option<sdf::Value>, UsdError> {
        let value = self.data.try_field(spec, name).map_err(|error| self.error(error))?;
        Ok(value.map(|value| value.into_owned()))
    }

    fn token(&self, spec: &sdf::Path, name: &str) -> Result<Option<String>, UsdError> {
        let token = self.field(spec, name)?.and_then(sdf::Value::try_as_token);
        Ok(token.map(String::from).filter(|token| !token.is_empty()))
    }

    fn names(&self, field: &str) -> Result<Vec<String>, UsdError> {
        let names = self.field(&self.spec, field)?.and_then(sdf::Value::try_as_token_vec);
        Ok(names.into_iter().flatten().map(String::from).collect())
    }

    /// The names of the prim's children, checked so that a traversal must end.
    fn children(&self) -> Result<Vec<String>, UsdError> {
        let names = self.names("primChildren")?;
        if !names.is_empty() && self.spec.as_str().matches('/').count() > MAX_DEPTH {
            let why = format!("prims are nested too deeply; the limit is {MAX_DEPTH} levels");
            return Err(self.error(why));
        }
        let mut seen = HashSet::with_capacity(names.len());
        for name in &names {
            let is_allowed = |it: char| it == '_' || it.is_alphanumeric() || !it.is_ascii();
            if name.is_empty() || !name.chars().all(is_allowed) {
                return Err(self.error(format!("{name:?} is not a prim name")));
            }
            if !seen.insert(name) {
                return Err(self.error(format!("the prim {name:?} appears twice")));
            }
        }
        Ok(names)
    }

    /// An attribute with samples or a default, and whether it has the latter, perhaps blocked.
    fn attribute(&self, name: String) -> Result<Option<(Attribute, bool)>, UsdError> {
        let spec = self.spec.append_property(&name).map_err(|error| self.error(error))?;
        let default = self.field(&spec, "default")?;
        let samples = self.field(&spec, "timeSamples")?.and_then(sdf::Value::try_as_time_samples);
        let has_default = default.is_some();
        if !has_default && samples.is_none() {
            return Ok(None);
        }
        let type_name = self.token(&spec, "typeName")?.unwrap_or_default();
        let plain = |value| self.files.plain(value, &type_name, &self.file);
        let value = default.map(plain).filter(|value| *value != crate::Value::Blocked);
        let samples = samples.into_iter().flatten().map(|(time, value)| (time, plain(value)));
        let mut samples: Vec<_> = samples.collect();
        samples.sort_by(|a, b| a.0.total_cmp(&b.0));
        let custom = self.field(&spec, "custom")? == Some(sdf::Value::Bool(true));
        let (name, file) = (self.files.name(name), self.file.clone());
        let attribute =
            Attribute { name, type_name, custom, value, overridden: Vec::new(), samples, file };
        Ok(Some((attribute, has_default)))
    }
}
