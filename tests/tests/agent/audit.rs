//! The audit finds each kind of tampering, and none where there is none.

use std::{fs, path::Path};

use cortexel::{
    Envelope, Id, Runtime,
    acting::{Gate, Requester, Tool, Verdict},
    agent::Open,
    audit::{Audit, AuditQuery, Provenance},
    core::Restore,
};
use serde_json::{Value, json};

use crate::ledger::verdict;

/// Four records, of which the last was approved, and two verdicts.
fn worked(runtime: Runtime) -> Runtime {
    let host = Requester::host(".");
    for (name, gate) in [("nudge", Gate::Inform), ("render", Gate::Approve)] {
        runtime.register_tool(Tool::new(name, "A tool.", gate, |_, _| Ok(json!({})))).unwrap();
    }
    for by in 0..3 {
        runtime.call_tool("nudge", json!({ "by": by }), &host).unwrap();
    }
    let call = runtime.submit_call("render", json!({}), &host).unwrap();
    runtime.answer(call.id(), Verdict::Approve, None).unwrap();
    call.result().unwrap();
    for title in ["Husk writes nothing", "Undo is flat"] {
        runtime.ledger_add(verdict(title)).unwrap();
    }
    runtime
}

fn audit(runtime: &Runtime) -> Audit {
    runtime.audit(&AuditQuery::default()).unwrap()
}

fn assert_finds(audit: &Audit, words: &str) {
    let faults = format!("{:?}", audit.faults);
    assert!(!audit.sound && faults.contains(words), "{words:?} is not in {faults}");
}

fn overwrite(runtime: &Runtime, id: Id, name: &str, value: Value) {
    let parts = [(name.to_owned(), value)].into();
    runtime.submit(Envelope::new(runtime.now(), Restore { id, parts })).unwrap();
}

/// Audits an export after `edit` has been over each of its layers.
fn edited(runtime: &Runtime, edit: impl Fn(&str) -> String) -> Audit {
    fn visit(path: &Path, edit: &dyn Fn(&str) -> String) {
        match fs::read_dir(path) {
            Ok(files) => files.for_each(|file| visit(&file.unwrap().path(), edit)),
            Err(_) => fs::write(path, edit(&fs::read_to_string(path).unwrap())).unwrap(),
        }
    }
    let folder = tempfile::tempdir().unwrap();
    runtime.export(folder.path().join("all.usda"), true).unwrap();
    visit(folder.path(), &edit);
    Audit::of_path(folder.path().join("all.usda"), &AuditQuery::default()).unwrap()
}

/// A layer without the prim whose name ends in `id`.
fn without(text: &str, id: Id) -> String {
    let Some(name) = text.find(&format!("_{id}\"")) else { return text.to_owned() };
    let start = text[..name].rfind("def ").unwrap();
    let end = name + text[name..].find("}\n").unwrap() + 1;
    [&text[..start], &text[end..]].concat()
}

#[test]
fn records_are_listed_with_who_approved() {
    let runtime = worked(Runtime::in_memory().unwrap());
    let (hash, all) = (runtime.state_hash().unwrap(), audit(&runtime));
    assert!(all.sound, "{:?}", all.faults);
    assert_eq!((all.matching, all.ledger_count), (4, 2));
    assert_eq!(all.records[0].record.approved_by, cortexel::acting::person_name());
    let indices = |query| {
        Vec::from_iter(runtime.audit(&query).unwrap().records.iter().map(|it| it.record.index))
    };
    let some = AuditQuery::default;
    assert_eq!(indices(AuditQuery { tool: Some("nudge".into()), limit: 2, ..some() }), [2, 1]);
    assert_eq!(
        indices(AuditQuery { record: Some(all.records[2].record.call.clone()), ..some() }),
        [1]
    );
    assert!(indices(AuditQuery { agent: Some("other".into()), ..some() }).is_empty());
    assert_eq!(runtime.state_hash().unwrap(), hash);
}

#[test]
fn a_default_export_is_sound_and_has_no_records() {
    let (runtime, folder) = (worked(Runtime::in_memory().unwrap()), tempfile::tempdir().unwrap());
    let path = folder.path().join("team.usda");
    runtime.export(&path, false).unwrap();
    let found = Audit::of_path(&path, &AuditQuery::default()).unwrap();
    assert_eq!((found.sound, found.chain.length, found.ledger_count), (true, 0, 2));
    let theirs = Runtime::in_memory().unwrap();
    theirs.load_stage(&path).unwrap();
    assert_eq!(theirs.health().unwrap().overall.operations, 0);
}

#[test]
fn edits_to_a_stage_show() {
    let runtime = worked(Runtime::in_memory().unwrap());
    let all = audit(&runtime);
    let untouched = edited(&runtime, str::to_owned);
    assert!(untouched.sound, "{:?}", untouched.faults);
    assert_eq!(untouched.chain, all.chain);

    let replaced = |from: &str, to: &str| edited(&runtime, |text| text.replace(from, to));
    let removed = |id| edited(&runtime, |text| without(text, id));
    assert_finds(&replaced("\"render\"", "\"nudge\""), "it was edited");
    assert_finds(&replaced("Undo is flat", "Undo is deep"), "ledger entry");
    assert_finds(&removed(Provenance::id_at(1)), "1 before it are missing");
    assert_finds(&removed(Provenance::id_at(3)), "the chain ends at 3");
    assert_finds(&removed(Provenance::id_at(3)), "its record is missing");
    assert_finds(&removed(all.records[1].record.call.parse().unwrap()), "is missing, or");
    assert_finds(&removed(all.ledger[0].id), "no removal is recorded");
    let [one, two] = [1, 2].map(|index| Provenance::id_at(index).to_string());
    let swap = |text: &str| text.replace(&one, "\0").replace(&two, &one).replace('\0', &two);
    assert_finds(&edited(&runtime, swap), "moved or inserted");
}

#[test]
fn forgeries_with_fitting_hashes_show() {
    let forged = |id, change: fn(&mut Provenance)| {
        let runtime = worked(Runtime::in_memory().unwrap());
        let mut record = audit(&runtime).records[2].record.clone();
        change(&mut record);
        record.hash = record.due_hash();
        overwrite(&runtime, id, "provenance", json!(record));
        audit(&runtime)
    };
    let resealed = forged(Provenance::id_at(1), |it| it.approved_by = "Mira".into());
    assert_finds(&resealed, "does not follow");
    assert_finds(&resealed, "disagrees");
    assert_finds(&forged(Id::named("forged", ""), |_| ()), "moved or inserted");

    let runtime = worked(Runtime::in_memory().unwrap());
    let head = json!({"length": 4, "head": "0".repeat(64)});
    overwrite(&runtime, cortexel::audit::Chain::id(), "provenance_chain", head);
    assert_finds(&audit(&runtime), "not the hash of the last");
}

#[test]
fn a_noted_head_must_still_be_there() {
    let runtime = worked(Runtime::in_memory().unwrap());
    let noted = audit(&runtime);
    let expect = vec![noted.chain.head, noted.ledger_chain.head];
    let query = AuditQuery { expect, ..AuditQuery::default() };
    runtime.call_tool("nudge", json!({}), &Requester::host(".")).unwrap();
    assert!(runtime.audit(&query).unwrap().sound);
    assert_finds(&worked(Runtime::in_memory().unwrap()).audit(&query).unwrap(), "neither chain");
}

#[test]
fn a_call_whose_process_is_gone_has_an_unknown_outcome() {
    let (runtime, folder) = (Runtime::in_memory().unwrap(), tempfile::tempdir().unwrap());
    let (release, held) = std::sync::mpsc::channel::<()>();
    let held = std::sync::Mutex::new(held);
    let cook = Tool::new("cook", "A tool.", Gate::Inform, move |_, _| {
        Ok(json!({"released": held.lock().unwrap().recv().is_ok()}))
    });
    runtime.register_tool(cook).unwrap();
    let call = runtime.submit_call("cook", json!({}), &Requester::host(".")).unwrap();
    assert_eq!(audit(&runtime).unfinished[0].outcome, "running");

    let path = folder.path().join("all.usda");
    runtime.export(&path, true).unwrap();
    assert!(runtime.read(|world| call.id().get::<Open>(world).is_some()).unwrap());
    let found = Audit::of_path(&path, &AuditQuery::default()).unwrap();
    assert_eq!((found.sound, found.unfinished[0].outcome), (true, "unknown"));
    drop(release);
}
