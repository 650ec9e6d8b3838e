//! The lists of arcs that specs hold.

use openusd::sdf::{self, AbstractData};

/// A field that cannot be read is left for the stage to report.
pub(crate) fn field(layer: &dyn AbstractData, spec: &sdf::Path, name: &str) -> Option<sdf::Value> {
    Some(layer.try_field(spec, name).ok()??.into_owned())
}

/// An asset path and a prim path, either of which may be empty.
pub(crate) type Target = (String, sdf::Path);

/// What one spec does to a list of arcs.
pub(crate) struct Edit {
    pub added: Vec<Target>,
    pub deleted: Vec<Target>,
    /// Whether weaker specs have no say.
    pub is_whole: bool,
}

impl Edit {
    pub fn of(layer: &dyn AbstractData, spec: &sdf::Path, field: &str) -> Option<Self> {
        Some(match &*layer.try_field(spec, field).ok()?? {
            sdf::Value::ReferenceListOp(list) => {
                Self::new(list, |it| (it.asset_path.clone(), it.prim_path.clone()))
            }
            sdf::Value::PayloadListOp(list) => {
                Self::new(list, |it| (it.asset_path.clone(), it.prim_path.clone()))
            }
            sdf::Value::PathListOp(list) => Self::new(list, |it| (String::new(), it.clone())),
            _ => return None,
        })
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

/// A reference or payload to a prim that is not there raises no error. This finds one among the
/// specs that were composed for a prim, strongest first, and returns its place and its target.
pub(crate) fn dangling(specs: &[(&dyn AbstractData, &sdf::Path)]) -> Option<(usize, sdf::Path)> {
    let is_found = |target: &sdf::Path| {
        specs.iter().any(|(_, spec)| spec.strip_all_variant_selections() == *target)
    };
    for field in ["references", "payload"] {
        let mut deleted = Vec::new();
        for (place, &(layer, spec)) in specs.iter().enumerate() {
            let Some(edit) = Edit::of(layer, spec, field) else { continue };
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
