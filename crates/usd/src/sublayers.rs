//! Bounds a stack of sublayers as its files are read, before `openusd` lays it out.
//!
//! A layer stands in the stack once for each way to reach it, so a few files can name billions.

use std::collections::HashMap;

use openusd::sdf::{self, AbstractData};

use crate::quirks::MAX_DEPTH;

/// A cold tier adds one for each day.
const MOST_LAYERS: usize = 20_000;

/// The asset paths of a layer's sublayers, as they are written.
pub(crate) fn named_by(layer: &dyn AbstractData) -> Vec<String> {
    match layer.try_field(&sdf::Path::abs_root(), "subLayers").ok().flatten().as_deref() {
        Some(sdf::Value::StringVec(paths)) => paths.clone(),
        _ => Vec::new(),
    }
}

/// The sublayers of each layer that has any, by identifier.
#[derive(Default)]
pub(crate) struct Sublayers(HashMap<String, Vec<String>>);

#[derive(Clone, Copy, Default)]
struct Extent {
    layers: usize,
    levels: usize,
}

impl Sublayers {
    /// Fails if some stack is now past a limit.
    pub fn note(&mut self, layer: String, sublayers: Vec<String>) -> Result<(), String> {
        if sublayers.is_empty() || self.0.insert(layer, sublayers).is_some() {
            return Ok(());
        }
        let mut known = HashMap::new();
        let extents = Vec::from_iter(self.0.keys().map(|layer| self.extent(layer, &mut known)));
        if extents.iter().any(|it| it.levels > MAX_DEPTH) {
            Err(format!("sublayers are nested too deeply; the limit is {MAX_DEPTH} levels"))
        } else if extents.iter().any(|it| it.layers > MOST_LAYERS) {
            Err(format!("its stack has more than the limit of {MOST_LAYERS} sublayers"))
        } else {
            Ok(())
        }
    }

    fn extent<'a>(&'a self, layer: &'a str, known: &mut HashMap<&'a str, Extent>) -> Extent {
        if let Some(&extent) = known.get(layer) {
            return extent;
        }
        // A cycle adds nothing here; the stage reports it.
        let mut extent = *known.entry(layer).or_default();
        for sublayer in self.0.get(layer).into_iter().flatten() {
            let Extent { layers, levels } = self.extent(sublayer, known);
            extent.layers = extent.layers.saturating_add(layers).saturating_add(1);
            extent.levels = extent.levels.max(levels + 1);
        }
        known.insert(layer, extent);
        extent
    }
}
