//! Counts the arcs behind a prim before `openusd`, which has no limit, composes it.
//!
//! A target is composed once for each way to reach it, so arcs that branch and rejoin multiply.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::Path,
    rc::Rc,
};

use openusd::{
    sdf::{self, AbstractData},
    usd::Stage,
};

use crate::{
    arc_lists::{Edit, Target, field},
    files::Files,
    sublayers,
};

/// Each of a subject's 1,000 opinions may be an arc. A prim of a production asset has a few dozen.
const MOST_ARCS: usize = 2_000;
/// `openusd` takes a chain of 100 for a cycle.
const MOST_LEVELS: usize = 64;

/// Strongest first.
const ARC_FIELDS: [&str; 4] = ["inheritPaths", "references", "payload", "specializes"];

/// A prim in the stack of some root layer.
type Site = (String, sdf::Path);

/// The strongest selection in each set, by how many levels above the prim it is and by its name.
type Selections = BTreeMap<(usize, String), String>;

/// A list of arcs, by its place in [`ARC_FIELDS`] and its spec.
type List = (usize, sdf::Path);

#[derive(Default)]
struct Stack {
    /// Strongest first.
    layers: Vec<String>,
    relocates: sdf::RelocateList,
}

pub(crate) struct Arcs<'a> {
    stage: &'a Stage,
    files: &'a Files,
    /// By root layer.
    stacks: HashMap<String, Rc<Stack>>,
    /// Layers that the stage has yet to open; `None` for one that it will fail to.
    unopened: HashMap<String, Option<Box<dyn AbstractData>>>,
    selections: Selections,
}

impl<'a> Arcs<'a> {
    pub fn new(stage: &'a Stage, files: &'a Files) -> Self {
        let (stacks, unopened, selections) = Default::default();
        Self { stage, files, stacks, unopened, selections }
    }

    pub fn require_few(&mut self, prim: &sdf::Path) -> Result<(), String> {
        let root = self.stage.root_layer().identifier().to_owned();
        self.selections.clear();
        // A weaker spec may select a variant of a stronger one.
        loop {
            let selected = self.selections.len();
            self.count(&mut vec![(root.clone(), prim.clone())], &mut 0)?;
            if self.selections.len() == selected {
                self.unopened.clear();
                return Ok(());
            }
        }
    }

    /// Adds the arcs behind the last site of `trail`.
    fn count(&mut self, trail: &mut Vec<Site>, count: &mut usize) -> Result<(), String> {
        let Some(site) = trail.last() else { return Ok(()) };
        for (stack, prim) in self.targets(site) {
            *count += 1;
            if *count > MOST_ARCS {
                return Err(format!(
                    "it is composed through more than the limit of {MOST_ARCS} arcs"
                ));
            }
            if trail.len() > MOST_LEVELS {
                return Err(format!(
                    "its arcs are nested too deeply; the limit is {MOST_LEVELS} levels"
                ));
            }
            // The stage reports a cycle.
            if !trail.iter().any(|it| it.0 == stack && it.1.is_nested_with(&prim)) {
                trail.push((stack, prim));
                self.count(trail, count)?;
                trail.pop();
            }
        }
        Ok(())
    }

    /// Where the relocates and arcs on a prim and on its ancestors lead it, strongest first.
    fn targets(&mut self, (root, prim): &Site) -> Vec<Site> {
        let stack = self.stack(root);
        let moved = stack.relocates.iter().filter(|(_, to)| !to.is_empty());
        let sources = moved.filter_map(|(from, to)| prim.replace_prefix(to, from));
        let mut targets = Vec::from_iter(sources.map(|source| (root.clone(), source)));
        for ((_, spec), (layer, target)) in self.arcs(&stack, prim) {
            let layer = if layer.is_empty() { root.clone() } else { layer };
            let owner = spec.strip_all_variant_selections();
            let target = match target.is_empty() {
                true => self.read(&layer, default_prim).flatten(),
                false => Some(owner.make_absolute(&target)),
            };
            targets.extend(target.and_then(|it| Some((layer, prim.replace_prefix(&owner, &it)?))));
        }
        targets
    }

    /// The arcs that are left once every layer has edited the lists. Each names its layer in full.
    fn arcs(&mut self, stack: &Stack, prim: &sdf::Path) -> Vec<(List, Target)> {
        let (mut arcs, mut settled, mut closed) = (Vec::new(), HashSet::new(), HashSet::new());
        for layer in &stack.layers {
            let mut selections = std::mem::take(&mut self.selections);
            let edits = self.read(layer, |data| edits(data, prim, &mut selections));
            self.selections = selections;
            for (list, Edit { added, deleted, is_whole }) in edits.into_iter().flatten() {
                if closed.contains(&list) {
                    continue;
                }
                let anchored = |(asset, prim): Target| {
                    (list.clone(), (Files::identifier(&asset, layer), prim))
                };
                let first = arcs.len();
                arcs.extend(added.into_iter().map(anchored).filter(|it| !settled.contains(it)));
                settled
                    .extend(arcs[first..].iter().cloned().chain(deleted.into_iter().map(anchored)));
                closed.extend(is_whole.then_some(list));
            }
        }
        arcs.sort_by_key(|((field, _), _)| *field);
        arcs
    }

    fn stack(&mut self, root: &str) -> Rc<Stack> {
        if let Some(stack) = self.stacks.get(root) {
            return Rc::clone(stack);
        }
        let (mut stack, mut seen) = (Stack::default(), HashSet::new());
        let mut waiting = vec![root.to_owned()];
        while let Some(layer) = waiting.pop() {
            if seen.insert(layer.clone()) {
                let below = self.read(&layer, sublayers::named_by).unwrap_or_default();
                waiting.extend(below.iter().rev().map(|asset| Files::identifier(asset, &layer)));
                stack.relocates.extend(self.read(&layer, relocates).flatten().unwrap_or_default());
                stack.layers.push(layer);
            }
        }
        Rc::clone(self.stacks.entry(root.to_owned()).or_insert(stack.into()))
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
    let name = field(layer, &sdf::Path::abs_root(), "defaultPrim")?.try_as_token()?;
    sdf::Path::abs_root().append_path(name.as_str().trim_start_matches('/')).ok()
}

fn relocates(layer: &dyn AbstractData) -> Option<sdf::RelocateList> {
    field(layer, &sdf::Path::abs_root(), "layerRelocates")?.try_as_relocates()
}

/// What one layer does to the arcs of `prim` and its ancestors, in the variants that are selected.
fn edits(
    layer: &dyn AbstractData,
    prim: &sdf::Path,
    selections: &mut Selections,
) -> Vec<(List, Edit)> {
    let (mut edits, mut specs) = (Vec::new(), vec![sdf::Path::abs_root()]);
    let heights = (0..prim.prim_element_count()).rev();
    for (name, height) in prim.as_str().split('/').skip(1).zip(heights) {
        let mut waiting =
            Vec::from_iter(specs.drain(..).filter_map(|it| it.append_path(name).ok()));
        while let Some(spec) = waiting.pop() {
            if !layer.has_spec(&spec) {
                continue;
            }
            let selected = field(layer, &spec, "variantSelection");
            for (set, variant) in
                selected.and_then(sdf::Value::try_as_variant_selection_map).unwrap_or_default()
            {
                selections.entry((height, set)).or_insert(variant);
            }
            let here = selections.iter().filter(|(set, _)| set.0 == height);
            waiting
                .extend(here.map(|(set, variant)| spec.append_variant_selection(&set.1, variant)));
            let edit = |(place, name)| Some(((place, spec.clone()), Edit::of(layer, &spec, name)?));
            edits.extend(ARC_FIELDS.into_iter().enumerate().filter_map(edit));
            specs.push(spec);
        }
    }
    edits
}
