//! Composes plain leaf prims from their parent's specs.
//!
//! A stage looks for every prim in every layer, which a year of daily layers makes slow. A leaf
//! with no arcs but its own variants can only have specs in the layers that list it as a child.

use std::collections::HashSet;

use openusd::{sdf, usd::Stage};

/// A prim's specs, strongest first, each as its layer and its path there.
pub(crate) type Stack = Vec<(String, sdf::Path)>;

/// The fields that have no bearing on composition, or that [`complete`] takes into account.
const PLAIN_FIELDS: &[&str] = &[
    "specifier",
    "typeName",
    "active",
    "propertyChildren",
    "variantSelection",
    "variantSetChildren",
    "variantSetNames",
];

/// Whether a layer that is open moves prims about, so that a parent does not list their specs.
pub(crate) fn has_relocates(stage: &Stage) -> bool {
    let layers = stage.layer_identifiers();
    layers.iter().any(|name| stage.layer(name).is_some_and(|layer| layer.has_relocates()))
}

/// The whole stack of `prim`, given the specs that its parent lists, if it is a plain leaf.
/// `local` names the root layer and its sublayers.
pub(crate) fn complete(
    stage: &Stage,
    local: &HashSet<String>,
    prim: &sdf::Path,
    mut stack: Stack,
) -> Option<Stack> {
    let (mut sets, mut selections) = (None, Vec::new());
    for (layer, spec) in &stack {
        let layer = stage.layer(layer)?;
        for field in layer.data().list_fields(spec)? {
            PLAIN_FIELDS.contains(&field.as_str()).then_some(())?;
            let value = || Some(layer.data().get_field(spec, &field).ok()?.into_owned());
            match field.as_str() {
                "variantSelection" => selections.push(value()?.try_as_variant_selection_map()?),
                "variantSetNames" if sets.is_some() => return None,
                "variantSetNames" => sets = Some(set_names(value()?)?),
                _ => {}
            }
        }
    }
    let Some(sets) = sets else { return Some(stack) };
    stack.iter().all(|(layer, spec)| spec == prim && local.contains(layer)).then_some(())?;
    let mut variants = Stack::new();
    for set in sets {
        let selection = selections.iter().find_map(|selections| selections.get(&set))?;
        let is_name = selection.chars().all(|it| it.is_alphanumeric() || it == '_');
        (is_name && !selection.is_empty()).then_some(())?;
        let spec = prim.append_variant_selection(&set, selection);
        for (layer, _) in &stack {
            if let Some(fields) = stage.layer(layer)?.data().list_fields(&spec) {
                let is_plain = |field: &String| field == "propertyChildren" || field == "specifier";
                fields.iter().all(is_plain).then_some(())?;
                variants.push((layer.clone(), spec.clone()));
            }
        }
    }
    stack.extend(variants);
    Some(stack)
}

/// The variant sets of a list edit that only prepends.
fn set_names(value: sdf::Value) -> Option<Vec<String>> {
    fn prepended<T: Default + Clone + PartialEq>(edit: sdf::ListOp<T>) -> Option<Vec<T>> {
        (edit == sdf::ListOp::prepended(edit.prepended_items.clone()))
            .then_some(edit.prepended_items)
    }
    match value {
        sdf::Value::StringListOp(edit) => prepended(edit),
        sdf::Value::TokenListOp(edit) => {
            Some(prepended(edit)?.into_iter().map(String::from).collect())
        }
        _ => None,
    }
}
