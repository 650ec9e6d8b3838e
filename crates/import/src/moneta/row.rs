//! One memory as Moneta wrote it, which checked none of its values.

use serde::Deserialize;

use crate::{History, Place, Remark, Residence, SourceId};

/// A row as it stands in a file. `None` is a NaN, or a key that is missing.
#[derive(Default, Deserialize)]
pub(super) struct Written {
    pub entity_id: String,
    pub payload: String,
    pub semantic_vector: Option<Vec<Option<f64>>>,
    pub utility: Option<f64>,
    pub attended_count: Option<f64>,
    pub protected_floor: Option<f64>,
    pub last_evaluated: Option<f64>,
    pub state: Option<f64>,
}

/// A row whose values are in range.
pub(crate) struct Row {
    pub id: SourceId,
    pub place: Place,
    pub payload: String,
    pub vector: Vec<f64>,
    pub history: Option<History>,
    pub mended: Vec<Remark>,
}

/// The id of a UUID with or without hyphens. Anything else is an id of SYNAPSE's.
pub(super) fn source_id(text: &str) -> SourceId {
    let digits = text.replace('-', "");
    match u128::from_str_radix(&digits, 16) {
        Ok(bits) if digits.len() == 32 && bits != 0 => SourceId::Moneta(bits),
        _ => SourceId::Synapse(text.to_owned()),
    }
}

impl Written {
    /// A row of a file that was written at `written`, which stands in for a missing time.
    pub fn mend(self, place: Place, written: Option<f64>) -> Row {
        let id = source_id(&self.entity_id);
        let mut mended = Vec::new();
        let mut note = |what: String| mended.push(place.remark(format!("{id}: {what}")));
        let mut unit = |name: &str, value: Option<f64>, default: f64| {
            let kept = value.map_or(default, |value| value.clamp(0.0, 1.0));
            match value {
                None => note(format!("its {name} was not a number and is now {kept}")),
                Some(was) if was != kept => {
                    note(format!("its {name} was {was:?} and is now {kept}"))
                }
                Some(_) => {}
            }
            kept
        };
        let floor = unit("floor", self.protected_floor, 0.0);
        let utility = unit("utility", self.utility, 1.0);
        let residence = match self.state {
            None | Some(0.0) => Residence::Volatile,
            Some(1.0) => Residence::Staged,
            Some(2.0) => Residence::Consolidated,
            Some(state) => {
                note(format!("its state was {state:?} and is now volatile"));
                Residence::Volatile
            }
        };
        let vector = self.semantic_vector.map_or(Ok(Vec::new()), usable).unwrap_or_else(|fault| {
            note(format!("its vector {fault} and was dropped"));
            Vec::new()
        });
        let history = History {
            utility,
            evaluated: self.last_evaluated.or(written),
            attended: self.attended_count.unwrap_or(0.0) as u64,
            floor,
            residence,
            cold_since: None,
        };
        Row { id, place, payload: self.payload, vector, history: Some(history), mended }
    }

    /// A copy in the cold tier, which was written as its utility was last evaluated.
    pub fn mend_cold(self, place: Place, written: Option<f64>) -> Row {
        let mut row = Self { state: Some(2.0), ..self }.mend(place, written);
        if let Some(history) = &mut row.history {
            history.cold_since = history.evaluated;
        }
        row
    }
}

fn usable(values: Vec<Option<f64>>) -> Result<Vec<f64>, &'static str> {
    let finite = values.into_iter().map(|value| value.filter(|&it| (it as f32).is_finite()));
    let values: Vec<f64> = finite.collect::<Option<_>>().ok_or("was not finite")?;
    if values.iter().all(|&value| value as f32 == 0.0) { Err("was zero") } else { Ok(values) }
}
