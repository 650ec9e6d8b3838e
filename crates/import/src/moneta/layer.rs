//! `cortex_*.usda`: Moneta's cold tier, and SYNAPSE's mirror of its records.

use std::path::Path;

use cortexel_usd::{Prim, Value, read_layer};

use super::row::{Row, Written, source_id};
use crate::{Place, Remark, SourceError};

/// The memories of one layer. Its sublayers are not followed, since Moneta's lists are wrong.
pub(crate) fn layer(path: &Path, skipped: &mut Vec<Remark>) -> Result<Vec<Row>, SourceError> {
    let (place, mut rows) = (Place::file(path), Vec::new());
    for prim in read_layer(path)?.prims.iter().filter(|prim| prim.type_name == "MonetaMemory") {
        let text = |name| prim.value(name).and_then(Value::as_str);
        match (prim.name().strip_prefix("Memory_"), text("id"), text("payload")) {
            (Some(id), _, Some(payload)) => {
                rows.push(written(prim, id, payload).mend_cold(place.clone(), None));
            }
            (None, Some(id), Some(payload)) => {
                let (id, place, payload) = (source_id(id), place.clone(), payload.to_owned());
                let (vector, history, mended) = Default::default();
                rows.push(Row { id, place, payload, vector, history, mended });
            }
            // The mirror's root has this type too.
            (None, None, None) => {}
            _ => skipped.push(place.remark(format!("<{}> has no id or no payload", prim.path))),
        }
    }
    Ok(rows)
}

fn written(prim: &Prim, id: &str, payload: &str) -> Written {
    let number = |name| prim.value(name).and_then(Value::as_f64).filter(|it| !it.is_nan());
    Written {
        entity_id: id.to_owned(),
        payload: payload.to_owned(),
        utility: number("utility"),
        attended_count: number("attendedCount"),
        protected_floor: number("protectedFloor"),
        last_evaluated: number("lastEvaluated"),
        ..Written::default()
    }
}
