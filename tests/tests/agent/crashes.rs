//! Calls among processes that share a store, and after one of them dies.

use std::{
    env, fs,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use cortexel::{
    Runtime,
    acting::{Gate, Origin, Progress, Tool, Verdict},
};
use serde_json::json;

use crate::{
    calls::records,
    workshop::{Workshop, asker, error_type, eventually},
};

const FOLDER: &str = "CORTEXEL_TEST_FOLDER";

#[test]
fn a_call_cut_off_by_a_kill_has_an_unknown_outcome_and_is_not_repeated() {
    let publish = |marks: std::path::PathBuf| {
        Tool::new("publish", "Publish.", Gate::Inform, move |_, _| {
            fs::write(&marks, fs::read_to_string(&marks).unwrap_or_default() + "x").unwrap();
            thread::sleep(Duration::from_secs(60));
            Ok(json!({}))
        })
    };
    if let Some(folder) = env::var_os(FOLDER).map(std::path::PathBuf::from) {
        let shop =
            Workshop::opened(|it| it.open(folder.join("store"))).with(&[("edit", Gate::Inform)]);
        shop.add(publish(folder.join("marks")));
        let calls = [shop.submit("publish"), shop.submit("edit")];
        fs::write(folder.join("ready"), "").unwrap();
        return drop(calls[0].result());
    }

    for is_watching in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let [store, marks, ready] = ["store", "marks", "ready"].map(|it| folder.path().join(it));
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap()])
            .env(FOLDER, folder.path())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        eventually(|| ready.exists() && fs::read(&marks).is_ok_and(|it| !it.is_empty()));
        let open = || {
            let shop = Workshop::opened(|it| it.open(&store)).with(&[("edit", Gate::Inform)]);
            shop.add(publish(marks.clone()));
            shop
        };
        let watcher = is_watching.then(open);
        let behind = watcher.as_ref().map(|it| it.submit("edit"));
        assert!(behind.as_ref().is_none_or(|it| it.progress() == Progress::Queued));
        assert!(records(&open().runtime).is_empty(), "its owner still lives");
        child.kill().unwrap();
        child.wait().unwrap();

        assert!(behind.is_none_or(|it| it.result().is_ok()));
        let shop = watcher.unwrap_or_else(open);
        let outcomes = Vec::from_iter(records(&shop.runtime).into_iter().map(|it| it.outcome));
        assert_eq!(outcomes[..2], ["cancelled", "unknown"]);
        assert_eq!(
            (shop.ran().len(), fs::read_to_string(&marks).unwrap()),
            (is_watching.into(), "x".into())
        );
        drop(shop);
        assert!(Runtime::builder().doctor(&store).unwrap().worst() < cortexel::Severity::Error);
    }
}

#[test]
fn another_process_answers_and_sees_no_credential() {
    let folder = tempfile::tempdir().unwrap();
    let [host, person] = [(); 2].map(|()| Workshop::opened(|it| it.open(folder.path())));
    host.add(host.tool("deploy", Gate::Approve));
    let arguments = json!({"script": "cd /show\nPASSWORD=swordfish make", "frames": [1, 2]});
    let call = host.runtime.submit_call("deploy", arguments, &asker(Origin::Mcp)).unwrap();
    assert!(host.runtime.approvals().unwrap()[0].arguments.contains("swordfish"));
    let seen = person.runtime.approvals().unwrap().remove(0);
    assert_eq!(
        seen.arguments,
        "frames: [1,2]\nscript:\n    cd /show\n    PASSWORD=[redacted] make\n\
        (9 bytes that look like credentials are not shown)"
    );

    person.runtime.answer(seen.call, Verdict::ApproveForSession, None).unwrap();
    call.result().unwrap();
    host.submit("deploy").result().unwrap();
    assert_eq!((host.ran().len(), person.ran().len()), (2, 0));
    assert_eq!(host.runtime.state_hash().unwrap(), person.runtime.state_hash().unwrap());
}

#[test]
fn closing_cancels_what_waits_and_lets_go_of_the_store() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Workshop::opened(|it| it.exclusive().open(folder.path()));
    let shop = open().with(&[("edit", Gate::Inform), ("render", Gate::Approve)]);
    let (hung, _release) = shop.occupy(Duration::from_secs(600));
    let calls = [hung, shop.submit("edit"), shop.submit("render")];
    drop(shop);
    assert_eq!(calls.each_ref().map(error_type), ["Cancelled"; 3]);
    let mut outcomes = Vec::from_iter(records(&open().runtime).into_iter().map(|it| it.outcome));
    outcomes.sort();
    assert_eq!(outcomes, ["cancelled", "cancelled", "unknown"]);
}
