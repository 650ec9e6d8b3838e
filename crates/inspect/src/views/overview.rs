//! The views of a run as a whole.

use cortexel::{
    core::{Configure, Input},
    history::PastInput,
    report::Status,
};
use serde_json::{Value, json};

use super::{Ask, entities::Catalogue};
use crate::{Error, Result, Run};

const MOST_DIFFERENCES: usize = 20;
/// Those of the builder, of a store or recording, and of a scene.
const MOST_OPENING: usize = 3;
/// A longer body, such as a whole model, is shown by its size.
const LONGEST_BODY: usize = 4096;

pub(super) fn runs(runs: &[Run]) -> Result<Value> {
    let describe = |run: &Run| {
        let (first, last) = run.history.range()?.into_inner();
        let start = run.history.inputs(first + 1, MOST_OPENING)?;
        let opening = start.iter().take_while(|input| input.kind == Configure::KIND).count();
        Ok(
            json!({"name": run.name, "live": run.is_live, "first": first, "last": last, "opening": opening}),
        )
    };
    Ok(json!({"runs": runs.iter().map(describe).collect::<Result<Vec<_>>>()?}))
}

fn describe(catalogue: &Catalogue, input: &PastInput) -> Value {
    let PastInput { number, time, kind, subject, body } = input;
    let bytes = body.to_string().len();
    let body = if bytes > LONGEST_BODY { &json!(format!("{bytes} bytes")) } else { body };
    let subject = subject.map(|id| catalogue.reference(id));
    json!({"number": number, "time": time, "kind": kind, "subject": subject, "body": body})
}

pub(super) fn summary(run: &Run, ask: &Ask) -> Result<Value> {
    let at = ask.at.map_or_else(|| run.last(), Ok)?;
    let input = run.history.inputs(at, 1)?.into_iter().find(|input| input.number == at);
    run.read(ask.at, |moment| {
        let mut summary = json!(Status::unhashed(moment.world));
        summary["at"] = json!(at);
        summary["time"] = json!(moment.time);
        summary["input"] = json!(input.map(|it| describe(&Catalogue::of(moment.world), &it)));
        summary["state_hash"] =
            json!((ask.hash != 0).then(|| cortexel::core::state_hash(moment.world)));
        summary
    })
}

pub(super) fn inputs(run: &Run, ask: &Ask) -> Result<Value> {
    let inputs = run.history.inputs(ask.from as u64, ask.limit())?;
    run.read(None, |moment| {
        let catalogue = Catalogue::of(moment.world);
        json!({"items": Vec::from_iter(inputs.iter().map(|input| describe(&catalogue, input)))})
    })
}

pub(super) fn sleeps(run: &Run, ask: &Ask) -> Result<Value> {
    let mut passes = run.history.sleeps()?;
    passes.retain(|pass| {
        let period = ask.since.unwrap_or(f64::MIN)..=ask.until.unwrap_or(f64::MAX);
        ask.at.is_none_or(|at| pass.input <= at) && period.contains(&pass.time.unix())
    });
    Ok(ask.page(passes.len(), passes, Some))
}

pub(super) fn differences([a, b]: [&Run; 2], ask: &Ask) -> Result<Value> {
    // Holding one world while waiting for the same would never end.
    if a.runtime == b.runtime {
        return Err(Error::Unknown("second runtime to compare".into()));
    }
    let found = a.read(ask.at, |a| {
        b.read(ask.at1, |b| cortexel::sweep::differences(a.world, b.world, MOST_DIFFERENCES))
    });
    Ok(json!(found???))
}
