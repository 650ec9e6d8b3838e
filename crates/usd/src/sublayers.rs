//! Bounds a stack of sublayers as its files are read, before `openusd` lays it out.
//!
//! A layer stands in the stack once for each way to reach it, so a few files can name billions.

use std::collections::{BTreeSet, HashMap};

use openusd::sdf::{self, AbstractData};

use crate::{arc_lists::field, quirks::MAX_DEPTH};

/// A cold tier adds one for each day.
const MOST_LAYERS: usize = 20_000;

/// The asset paths of a layer's sublayers, as they are written.
pub(crate) fn named_by(layer: &dyn AbstractData) -> Vec<String> {
    match field(layer, &sdf::Path::abs_root(), "subLayers") {
        Some(sdf::Value::StringVec(paths)) => paths,
        _ => Vec::new(),
    }
}

/// Layers by identifier.
#[derive(Default)]
pub(crate) struct Sublayers {
    below: HashMap<String, Vec<String>>,
    above: HashMap<String, Vec<String>>,
}

#[derive(Clone, Copy, Default)]
struct Extent {
    layers: usize,
    levels: usize,
}

impl Sublayers {
    /// Fails if a stack that holds `layer` is now past a limit, or has no end.
    pub fn note(&mut self, layer: &str, sublayers: Vec<String>) -> Result<(), String> {
        if sublayers.is_empty() || self.below.contains_key(layer) {
            return Ok(());
        }
        for sublayer in &sublayers {
            self.above.entry(sublayer.clone()).or_default().push(layer.to_owned());
        }
        self.below.insert(layer.to_owned(), sublayers);
        let holders = self.holders(layer);
        if holders.contains(layer) {
            return Err(format!("its sublayers form a cycle through @{layer}@"));
        }
        let mut known = HashMap::new();
        for holder in [layer].into_iter().chain(holders) {
            let Extent { layers, levels } = self.extent(holder, &mut known);
            if levels > MAX_DEPTH {
                return Err(format!(
                    "sublayers are nested too deeply; the limit is {MAX_DEPTH} levels"
                ));
            }
            if layers > MOST_LAYERS {
                return Err(format!(
                    "its stack has more than the limit of {MOST_LAYERS} sublayers"
                ));
            }
        }
        Ok(())
    }

    /// The layers that have `layer` somewhere below them.
    fn holders<'a>(&'a self, layer: &'a str) -> BTreeSet<&'a str> {
        let (mut waiting, mut holders) = (vec![layer], BTreeSet::new());
        while let Some(next) = waiting.pop() {
            let above = self.above.get(next).into_iter().flatten().map(String::as_str);
            waiting.extend(above.filter(|it| holders.insert(*it)));
        }
        holders
    }

    fn extent<'a>(&'a self, layer: &'a str, known: &mut HashMap<&'a str, Extent>) -> Extent {
        if let Some(&extent) = known.get(layer) {
            return extent;
        }
        let mut extent = Extent::default();
        for sublayer in self.below.get(layer).into_iter().flatten() {
            let Extent { layers, levels } = self.extent(sublayer, known);
            extent.layers = extent.layers.saturating_add(layers).saturating_add(1);
            extent.levels = extent.levels.max(levels + 1);
        }
        known.insert(layer, extent);
        extent
    }
}
