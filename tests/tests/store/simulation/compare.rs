//! Whether what a process sees is what the model says.

use std::fmt::Debug;

use cortexel::Id;

use super::{
    model::{Memory, Model},
    orders::{Order, Question, Row, View},
};
use crate::vector;

const UTILITY_WEIGHT: f64 = 0.1;

type Verdict = Result<(), String>;

fn same<T: Debug + PartialEq>(what: &str, expected: T, seen: T) -> Verdict {
    holds(expected == seen, || format!("{what}: expected {expected:?}, saw {seen:?}"))
}

fn close(what: &str, expected: f64, seen: f64, margin: f64) -> Verdict {
    holds((expected - seen).abs() <= margin, || format!("{what}: expected {expected}, saw {seen}"))
}

fn holds(is_so: bool, otherwise: impl FnOnce() -> String) -> Verdict {
    if is_so { Ok(()) } else { Err(otherwise()) }
}

/// The model learns here the ids of memories that were never acknowledged.
pub fn compare(model: &mut Model, view: &View, order: &Order) -> Verdict {
    same("counts", &model.counts(), &view.counts)?;
    same("memories", model.memories.len(), view.memories.len())?;
    for (memory, (id, row, utility)) in model.memories.iter_mut().zip(&view.memories) {
        same("id", *memory.id.get_or_insert(*id), *id)?;
        same("memory", &memory.row, row)?;
        close(&row.draft.text, memory.utility(order.now), *utility, 1e-9)?;
    }
    let question = &order.question;
    let admitted = Vec::from_iter(model.memories.iter().filter(|it| admits(question, &it.row)));
    let newest = &admitted[admitted.len().saturating_sub(question.limit)..];
    same("listing", &Vec::from_iter(newest.iter().flat_map(|it| it.id)), &view.listed)?;
    recall_by_vector(&admitted, &view.by_vector, order)?;
    recall_by_word(&admitted, &view.by_word, question)
}

fn admits(filter: &Question, row: &Row) -> bool {
    let was_replaced = row.superseded.is_some_and(|time| filter.as_of.is_none_or(|it| time <= it));
    (filter.scopes.is_empty() || filter.scopes.contains(&row.draft.scope))
        && filter.tags.iter().all(|tag| row.draft.tags.contains(tag))
        && (filter.session.is_none() || filter.session == row.draft.session)
        && filter.state.is_none_or(|state| state == row.state)
        && filter.since.is_none_or(|since| row.created >= since)
        && filter.as_of.is_none_or(|as_of| row.created <= as_of)
        && (filter.superseded || !was_replaced)
        && (filter.hidden || !row.hidden)
}

fn among<'a>(admitted: &[&'a Memory], id: Id) -> Result<&'a Memory, String> {
    let found = admitted.iter().find(|it| it.id == Some(id));
    found.copied().ok_or_else(|| format!("recall gave {id}, which it should have left out"))
}

fn cosine(a: &[f32], b: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| {
        a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>()
    };
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

/// Scores are compared rank by rank, so that rounding may swap near ties.
fn recall_by_vector(admitted: &[&Memory], hits: &[(Id, f64)], order: &Order) -> Verdict {
    let (query, limit) = (vector(&order.question.vector), order.question.limit);
    let score = |memory: &Memory| {
        let cosine = cosine(&query, &vector(memory.vector.as_ref()?));
        let weight = 1.0 - UTILITY_WEIGHT + UTILITY_WEIGHT * memory.utility(order.now);
        Some(if cosine < 0.0 { cosine } else { cosine * weight })
    };
    let mut best = Vec::from_iter(admitted.iter().filter_map(|it| score(it)));
    best.sort_by(|a, b| b.total_cmp(a));
    // With no vector of a caller's, the embedder's are searched, and the model has none of those.
    let searched = if best.is_empty() { admitted.len() } else { best.len() };
    same("hits by vector", searched.min(limit), hits.len())?;
    for (rank, &(id, seen)) in hits.iter().enumerate() {
        let memory = among(admitted, id)?;
        holds(hits[..rank].iter().all(|it| it.0 != id), || format!("recall gave {id} twice"))?;
        if let Some(&expected) = best.get(rank) {
            close("the score at a rank", expected, seen, 1e-5)?;
            close("a hit's own score", score(memory).unwrap_or(f64::NAN), seen, 1e-5)?;
        }
    }
    Ok(())
}

/// Neighbours and associates may follow, but a memory with the word comes first.
fn recall_by_word(admitted: &[&Memory], hits: &[Id], question: &Question) -> Verdict {
    let has_it = |memory: &&Memory| memory.row.draft.text.contains(&question.word);
    let hits = hits.iter().map(|&id| among(admitted, id)).collect::<Result<Vec<_>, _>>()?;
    same(
        "the first hit by word",
        admitted.iter().any(has_it).then_some(true),
        hits.first().map(has_it),
    )
}
