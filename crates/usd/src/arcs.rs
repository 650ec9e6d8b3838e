//! Counts the arcs behind a prim before `openusd`, which has no limit, composes it.
//!
//! A target is composed once for each way to reach it, so arcs that branch and rejoin multiply.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::Path,
    rc::Rc,
};

use openusd::{
    sdf::{self, AbstractData},
    usd::Stage,
};

use crate::{files::Files, sublayers};

/// A prim of a production asset has a few dozen.
const MOST_ARCS: usize = 500;

const ARC_FIELDS: [&str; 4] = ["references", "payload", "inheritPaths", "specializes"];

/// A prim in the stack of some root layer.
type Site = (String, sdf::Path);

/// An asset path and a prim path, either of which may be empty.
type Target = (String, sdf::Path);

/// What one spec does to a list of arcs.
#[derive(Default)]
struct Edit {
    added: Vec<Target>,
    deleted: Vec<Target>,
    /// Whether weaker specs have no say.
    is_whole: bool,
}

impl Edit {
    fn of(layer: &dyn AbstractData, spec: &sdf::Path, field: &str) -> Self {
        match layer.try_field(spec, field).ok().flatten().as_deref() {
            Some(sdf::Value::ReferenceListOp(list)) => {
                Self::new(list, |it| (it.asset_path.clone(), it.prim_path.clone()))
            }
            Some(sdf::Value::PayloadListOp(list)) => {
                Self::new(list, |it| (it.asset_path.clone(), it.prim_path.clone()))
            }
            Some(sdf::Value::PathListOp(list)) => Self::new(list, |it| (String::new(), it.clone())),
            _ => Self::default(),
        }
    }

    fn new<T: Default + Clone + PartialEq>(
        list: &sdf::ListOp<T>,
        target: fn(&T) -> Target,
    ) -> Self {
        let added = [&list.explicit_items, &list.added_items, &list.prepended_items];
        Self {
            added: added.into_iter().flatten().chain(&list.appended_items).map(target).collect(),
            deleted: list.deleted_items.iter().map(target).collect(),
            is_whole: list.explicit,
        }
    }
}

pub(crate) struct Arcs<'a> {
    stage: &'a Stage,
    files: &'a Files,
    /// The layers of each stack, by its root.
    stacks: HashMap<String, Rc<[String]>>,
    /// Layers that the stage has yet to open; `None` for one that it will fail to.
    unopened: HashMap<String, Option<Box<dyn AbstractData>>>,
    /// Each set and variant that the prim's specs select. Only those variants are followed.
    selections: BTreeSet<(String, String)>,
}

impl<'a> Arcs<'a> {
    pub fn new(stage: &'a Stage, files: &'a Files) -> Self {
        let (stacks, unopened, selections) = Default::default();
        Self { stage, files, stacks, unopened, selections }
    }

    pub fn require_few(&mut self, prim: &sdf::Path) -> Result<(), String> {
        let root = self.stage.root_layer().identifier().to_owned();
        self.selections.clear();
        let count = loop {
            // A weaker spec may select a variant of a stronger one.
            let (selected, mut count) = (self.selections.len(), 0);
            self.count(&mut vec![(root.clone(), prim.clone())], &mut count);
            if count > MOST_ARCS || self.selections.len() == selected {
                break count;
            }
        };
        self.unopened.clear();
        match count > MOST_ARCS {
            true => Err(format!("it is composed through more than the limit of {MOST_ARCS} arcs")),
            false => Ok(()),
        }
    }

    /// Adds the arcs behind the last site of `trail`, up to one past the limit.
    fn count(&mut self, trail: &mut Vec<Site>, count: &mut usize) {
        let Some(site) = trail.last() else { return };
        for (stack, prim) in self.targets(site) {
            // The stage reports a cycle.
            let is_cycle = trail.iter().any(|it| it.0 == stack && it.1.is_nested_with(&prim));
            *count += 1;
            if *count > MOST_ARCS {
                return;
            }
            if !is_cycle {
                trail.push((stack, prim));
                self.count(trail, count);
                trail.pop();
            }
        }
    }

    /// Where the arcs on a prim and on its ancestors lead it. One that several layers repeat counts once.
    fn targets(&mut self, (stack, prim): &Site) -> Vec<Site> {
        let mut targets = Vec::new();
        let mut repeats = HashMap::new();
        for layer in self.stack(stack).iter() {
            let mut selections = std::mem::take(&mut self.selections);
            let arcs = self.read(layer, |data| authored(data, prim, &mut selections));
            self.selections = selections;
            for (owner, (asset, target)) in arcs.into_iter().flatten() {
                let root = match asset.is_empty() {
                    true => stack.clone(),
                    false => Files::identifier(&asset, layer),
                };
                let target = match target.is_empty() {
                    true => self.read(&root, default_prim).flatten(),
                    false => Some(owner.make_absolute(&target)),
                };
                if let Some(target) = target.and_then(|it| prim.replace_prefix(&owner, &it)) {
                    let site = (root, target);
                    let is_new =
                        repeats.entry(site.clone()).or_insert_with(|| layer.clone()) == layer;
                    targets.extend(is_new.then_some(site));
                }
            }
        }
        targets
    }

    fn stack(&mut self, root: &str) -> Rc<[String]> {
        if let Some(layers) = self.stacks.get(root) {
            return Rc::clone(layers);
        }
        let (mut layers, mut waiting) = (Vec::new(), vec![root.to_owned()]);
        let mut seen = HashSet::from([root.to_owned()]);
        while let Some(layer) = waiting.pop() {
            let below = self.read(&layer, sublayers::named_by).into_iter().flatten();
            let below = below.map(|asset| Files::identifier(&asset, &layer));
            waiting.extend(below.filter(|it| seen.insert(it.clone())));
            layers.push(layer);
        }
        Rc::clone(self.stacks.entry(root.to_owned()).or_insert(layers.into()))
    }

    fn read<T>(&mut self, layer: &str, read: impl FnOnce(&dyn AbstractData) -> T) -> Option<T> {
        if let Some(layer) = self.stage.layer(layer) {
            return Some(read(layer.data()));
        }
        let parse = || self.files.preview(Path::new(layer));
        self.unopened.entry(layer.to_owned()).or_insert_with(parse).as_deref().map(read)
    }
}

fn default_prim(layer: &dyn AbstractData) -> Option<sdf::Path> {
    let name = layer.try_field(&sdf::Path::abs_root(), "defaultPrim").ok()??;
    let name = name.into_owned().try_as_token()?;
    sdf::Path::abs_root().append_path(name.as_str().trim_start_matches('/')).ok()
}

/// The arcs that one layer puts on `prim` and its ancestors, each with the prim that it is on.
fn authored(
    layer: &dyn AbstractData,
    prim: &sdf::Path,
    selections: &mut BTreeSet<(String, String)>,
) -> Vec<(sdf::Path, Target)> {
    let (mut arcs, mut specs) = (Vec::new(), vec![sdf::Path::abs_root()]);
    for name in prim.as_str().split('/').skip(1) {
        let mut waiting =
            Vec::from_iter(specs.drain(..).filter_map(|it| it.append_path(name).ok()));
        while let Some(spec) = waiting.pop() {
            if !layer.has_spec(&spec) {
                continue;
            }
            let selected = layer.try_field(&spec, "variantSelection").ok().flatten();
            let selected = selected.and_then(|it| it.into_owned().try_as_variant_selection_map());
            selections.extend(selected.into_iter().flatten());
            waiting.extend(selections.iter().map(|it| spec.append_variant_selection(&it.0, &it.1)));
            let added = ARC_FIELDS.iter().flat_map(|field| Edit::of(layer, &spec, field).added);
            arcs.extend(added.map(|target| (spec.strip_all_variant_selections(), target)));
            specs.push(spec);
        }
    }
    arcs
}

/// A reference or payload to a prim that is not there raises no error. This finds one among the
/// specs that were composed for a prim, strongest first, and returns its place and its target.
pub(crate) fn dangling(specs: &[(&dyn AbstractData, &sdf::Path)]) -> Option<(usize, sdf::Path)> {
    let is_found = |target: &sdf::Path| {
        specs.iter().any(|(_, spec)| spec.strip_all_variant_selections() == *target)
    };
    for field in ["references", "payload"] {
        let mut deleted = Vec::new();
        for (place, &(layer, spec)) in specs.iter().enumerate() {
            let edit = Edit::of(layer, spec, field);
            let is_missing =
                |it: &sdf::Path| !it.is_empty() && !deleted.contains(it) && !is_found(it);
            if let Some(target) = edit.added.into_iter().map(|it| it.1).find(is_missing) {
                return Some((place, target));
            }
            deleted.extend(edit.deleted.into_iter().map(|it| it.1));
            if edit.is_whole {
                break;
            }
        }
    }
    None
}
