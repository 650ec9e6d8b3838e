//! Makes whole memories of prims that a person may have written or changed.

use cortexel_core::{Id, Time};
use cortexel_memory::{EmbeddedBy, Gist, Record, Space, Vector};
use cortexel_usd::{Attribute, Prim, UsdError, Value, restore_nul};
use foldhash::HashMap;
use rayon::prelude::*;

use super::{
    entity::{Loaded, entity, fault, id_of},
    gather::digest,
    vocabulary::Vocabulary,
};
use crate::{
    Embedder,
    embedder::{hash_of, words},
};

/// Leaves room to count on, in any language's integers.
pub(super) const MAX_ORDINAL: u64 = 1 << 53;

/// What a stage's memories are read with.
pub(super) struct Reader<'a> {
    pub vocabulary: &'a Vocabulary,
    /// The `CortexelVector` prims, by the id of their memory.
    pub vectors: HashMap<Id, Prim>,
    pub embedder: Embedder,
    /// The date of a memory that has none.
    pub now: Time,
    pub quota: u64,
    /// The next ordinal, which reading moves on.
    pub count: u64,
    /// The length of every vector, which reading may fix.
    pub dimension: Option<u64>,
}

struct Read {
    loaded: Loaded,
    dimension: Option<u64>,
    is_protected: bool,
    /// Whether a person gave it its floor.
    is_pinned_here: bool,
}

impl Reader<'_> {
    /// The memories in deposit order.
    pub fn read(&mut self, mut prims: Vec<Prim>) -> Result<Vec<Loaded>, UsdError> {
        self.number(&mut prims)?;
        let all: Vec<_> = prims.into_par_iter().map(|prim| self.memory(prim)).collect();
        let all = all.into_iter().collect::<Result<Vec<_>, _>>()?;
        for memory in &all {
            let Some(found) = memory.dimension else { continue };
            let expected = *self.dimension.get_or_insert(found);
            if found != expected {
                let message = format!("it needs a `vector` of {expected} values, not of {found}");
                return Err(memory.loaded.error(message));
            }
        }
        if all.iter().filter(|it| it.is_protected).count() as u64 > self.quota
            && let Some(memory) = all.iter().rfind(|it| it.is_pinned_here)
        {
            let message = format!("its floor is past memory.protected_quota, {}", self.quota);
            return Err(memory.loaded.error(message));
        }
        Ok(all.into_iter().map(|memory| memory.loaded).collect())
    }

    /// Sorts the prims. One with no ordinal, or with another's by way of a reference, goes last.
    fn number(&mut self, prims: &mut [Prim]) -> Result<(), UsdError> {
        let given = |prim: &Prim| prim.value("ordinal").and_then(Value::as_i64).map(|it| it as u64);
        let is_copy = |prim: &Prim| !prim.name().ends_with(&id_of(prim).to_string());
        prims.sort_by_cached_key(|prim| (given(prim), is_copy(prim), prim.path.clone()));
        let is_wrong = |prim: &&Prim| {
            prim.value("ordinal").is_some() && given(prim).is_none_or(|it| it > MAX_ORDINAL)
        };
        if let Some(prim) = prims.iter().find(is_wrong) {
            return Err(fault(prim, "ordinal", format!("must be an integer in 0..={MAX_ORDINAL}")));
        }
        self.count = self.count.max(prims.last().and_then(given).map_or(0, |last| last + 1));
        let mut previous = None;
        for prim in prims.iter_mut() {
            let ordinal = given(prim);
            if ordinal.is_none() || ordinal == previous {
                set(prim, "ordinal", Value::Int(self.count.into()));
                self.count += 1;
            }
            previous = ordinal;
        }
        prims.sort_by_cached_key(given);
        Ok(())
    }

    fn memory(&self, mut prim: Prim) -> Result<Read, UsdError> {
        let id = id_of(&prim);
        let is_erased = prim.value("erased") == Some(&Value::Bool(true));
        let is_new = prim.value("created").is_none();
        let is_pinned_here = is_new || prim.attribute("protectedFloor").is_some_and(is_overridden);
        let has_floor = prim.value("protectedFloor").is_some();
        let own_vector = take(&mut prim, "vector");
        self.fill(&mut prim);
        let mut loaded = entity(self.vocabulary, &prim, id, None)?;

        let maker = loaded.content.extract_if(.., |part| part.is::<EmbeddedBy>()).last();
        let maker = maker.and_then(|part| part.downcast_ref().copied());
        let record = loaded.content.iter().find_map(|part| part.downcast_ref::<Record>());
        let default_floor = record.map_or(0.0, Record::default_floor);
        let vector = match record {
            Some(record) => {
                // An import may leave a memory with no text, or with no vector among others that
                // have one.
                let is_sourced = loaded.state.contains_key("memory.sourced");
                let is_textless = is_sourced && record.payload.trim_start().is_empty();
                if !is_textless {
                    Record::check_text(&record.payload)
                        .map_err(|it| unfit(&prim, "payload", it))?;
                }
                let is_foreign = self.dimension.is_some_and(|it| it != Embedder::DIMENSION as u64);
                let may_have_none = (is_foreign && !is_new)
                    || (is_sourced && (is_textless || !self.vectors.is_empty()));
                let has_one =
                    !may_have_none || own_vector.is_some() || self.vectors.contains_key(&id);
                has_one
                    .then(|| self.vector(&prim, own_vector, maker, &record.payload))
                    .transpose()?
            }
            None if is_erased => None,
            None => return Err(fault(&prim, "payload", "is missing")),
        };
        for gist in loaded.content.iter().filter_map(|part| part.downcast_ref::<Gist>()) {
            Record::check_text(&gist.text).map_err(|error| unfit(&prim, "gist:text", error))?;
        }
        let (vector, maker) = vector.unzip();
        let details = loaded.content.iter().find_map(|part| part.downcast_ref());
        let maker =
            maker.flatten().or_else(|| hash_of(words(record?, details), vector.as_ref()?.values()));
        loaded.content.extend(maker.map(|maker| Box::new(maker) as _));
        let dimension = vector.as_ref().map(|vector| vector.values().len() as u64);
        loaded.content.extend(vector.map(|vector| Box::new(vector) as _));

        let utility = loaded.state.entry("memory.utility".to_owned()).or_default();
        if !has_floor {
            utility["floor"] = default_floor.into();
        }
        let is_protected = utility["floor"].as_f64() > Some(0.0);
        let is_pinned_here = is_pinned_here && is_protected;
        // As when a memory is pinned in a running world.
        let state = loaded.state.entry("memory.state".to_owned()).or_default();
        if is_pinned_here && *state == "archived" {
            *state = "volatile".into();
        }
        Ok(Read { loaded, dimension, is_protected, is_pinned_here })
    }

    /// Gives what is missing the values of a new deposit.
    fn fill(&self, prim: &mut Prim) {
        let created = prim.value("created").cloned().unwrap_or(Value::Number(self.now.unix()));
        let state = prim.value("state").and_then(Value::as_str);
        let is_cold = matches!(state, Some("staged_for_sync" | "consolidated"));
        let defaults = [
            ("created", created.clone()),
            ("lastEvaluated", created),
            ("utility", Value::Number(1.0)),
            ("attendedCount", Value::Int(0)),
            ("state", Value::Text("volatile".to_owned())),
        ];
        let cold_since = is_cold.then(|| ("coldSince", Value::Number(self.now.unix())));
        for (name, value) in defaults.into_iter().chain(cold_since) {
            if prim.attribute(name).is_none_or(|it| it.value.is_none() && it.samples.is_empty()) {
                set(prim, name, value);
            }
        }
    }

    /// The memory's own vector, or that of its vector prim, or else its text embedded.
    fn vector(
        &self,
        prim: &Prim,
        own: Option<Attribute>,
        maker: Space,
        text: &str,
    ) -> Result<(Vector, Space), UsdError> {
        let embedded = || match self.embedder.embed(text) {
            Ok(vector) => Ok((vector, Some(self.embedder.into()))),
            Err(error) => Err(fault(prim, "payload", format!("cannot be embedded: {error}"))),
        };
        let maker = maker.filter(|_| own.is_none());
        let holder = self.vectors.get(&id_of(prim)).filter(|_| own.is_none());
        let attribute = own.as_ref().or(holder.and_then(|it| it.attribute("vector")));
        let Some((attribute, value)) = attribute.and_then(|it| Some((it, it.value.as_ref()?)))
        else {
            return embedded();
        };
        let wrong = |message: String| {
            let error = UsdError::new(&attribute.file, format!("vector {message}"));
            error.in_prim(&holder.unwrap_or(prim).path)
        };
        let values = match value {
            Value::Floats(values) => Some(values.clone()),
            Value::List(values) => values.iter().map(|it| Some(it.as_f64()? as f32)).collect(),
            _ => None,
        };
        let values = values.ok_or_else(|| wrong("must be of the type float[]".to_owned()))?;
        let vector = Vector::new(values).map_err(|error| wrong(format!("is wrong: {error}")))?;
        // A vector that we made of the old text follows the new; a caller's own cannot.
        let is_stale = if maker.is_some() {
            holder.and_then(|it| it.value("embeddedFrom")?.as_str()) != Some(&digest(text))
        } else {
            let old = prim.attribute("payload").into_iter().flat_map(|it| &it.overridden);
            let mut old = old.filter_map(Value::as_str).map(|old| restore_nul(old.to_owned()));
            old.any(|old| old != text && hash_of(&old, vector.values()).is_some())
        };
        if is_stale { embedded() } else { Ok((vector, maker)) }
    }
}

fn unfit(prim: &Prim, name: &str, error: impl std::fmt::Display) -> UsdError {
    fault(prim, name, format!("is wrong: {error}"))
}

fn is_overridden(attribute: &Attribute) -> bool {
    attribute.overridden.iter().any(|weaker| Some(weaker) != attribute.value.as_ref())
}

pub(super) fn take(prim: &mut Prim, name: &str) -> Option<Attribute> {
    let place = prim.attributes.iter().position(|attribute| attribute.name == name)?;
    Some(prim.attributes.remove(place))
}

fn set(prim: &mut Prim, name: &str, value: Value) {
    take(prim, name);
    prim.attributes.push(Attribute {
        name: name.to_owned(),
        type_name: String::new(),
        custom: false,
        value: Some(value),
        overridden: Vec::new(),
        samples: Vec::new(),
        file: prim.file.clone(),
    });
}
