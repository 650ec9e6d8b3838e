//! Nothing above inform runs without its due consent, and what has it does run.

use cortexel::{
    Id,
    acting::{Gate, Origin, Permit, Progress, Tool, ToolFailure, Verdict},
    cognition::{Burnout, Energy},
};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::json;

use crate::workshop::{Workshop, asker, error_type, eventually};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Held {
    Nothing,
    Allowance,
    AllowanceElsewhere,
    Once,
    Reusable,
    Expired,
    Revoked,
    Forged,
    OtherTool,
    OtherSession,
    OtherTarget,
    OtherRuntime,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Path {
    Name,
    Alias,
    UseTool,
    Batch,
    WithinATool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reply {
    Yes,
    No,
    Silence,
    LateYes,
    Cancel,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    gate: Gate,
    reversible: bool,
    origin: Origin,
    path: Path,
    held: Held,
    red: bool,
    depleted: bool,
    reply: Reply,
}

impl Case {
    fn level(self) -> Gate {
        if self.reversible { self.gate } else { self.gate.max(Gate::Approve) }
    }

    /// The rules as the manual gives them: `None` for a refusal, else whether the person is asked.
    fn is_asked(self, is_second_try: bool) -> Option<bool> {
        let level = self.level();
        if (self.red && level > Gate::None)
            || (self.origin == Origin::Autonomy && level > Gate::Inform)
        {
            return None;
        }
        let is_direct = self.path != Path::Batch;
        let is_standing = matches!(self.held, Held::Allowance | Held::Reusable);
        let is_covered = level <= Gate::Inform
            || (level == Gate::Review && self.origin == Origin::Chat && !self.depleted)
            || (is_standing && is_direct && level < Gate::Critical && !self.depleted)
            || (self.held == Held::Once && is_direct && !is_second_try);
        Some(!is_covered)
    }
}

fn cases() -> impl Strategy<Value = Case> {
    use {Gate::*, Held::*, Origin::*, Path::*, Reply::*};
    let held = [Nothing, Allowance, AllowanceElsewhere, Once, Reusable, Expired, Revoked, Forged];
    (
        (
            select(&[None, Inform, Review, Review, Approve, Approve, Critical]),
            prop::bool::weighted(0.7),
        ),
        select(&[Host, Chat, Chat, Mcp, Socket, Autonomy]),
        select(&[Name, Alias, UseTool, Path::Batch, WithinATool]),
        select([&held[..], &[OtherTool, OtherSession, OtherTarget, OtherRuntime]].concat()),
        (prop::bool::weighted(0.15), prop::bool::weighted(0.3)),
        select(&[Yes, No, No, Silence, LateYes, Cancel]),
    )
        .prop_map(|((gate, reversible), origin, path, held, (red, depleted), reply)| {
            let reversible = reversible || gate == None;
            Case { gate, reversible, origin, path, held, red, depleted, reply }
        })
}

/// Gives the consent that a case holds, as far as the runtime agrees to.
fn tokens(shop: &Workshop, held: Held) -> Vec<String> {
    let (runtime, once) = (&shop.runtime, Permit::once("work"));
    let grant = |permit| runtime.grant(permit).ok();
    Vec::from_iter(match held {
        Held::Nothing => None,
        Held::Allowance => runtime.allow("shot 40", "work").ok().and(None),
        Held::AllowanceElsewhere => runtime.allow("shot 50", "work").ok().and(None),
        Held::Once => grant(Permit { target: Some("/obj".into()), ..once }),
        Held::Reusable => grant(Permit { single_use: false, seconds: 1e6, ..once }),
        Held::Expired => grant(once).inspect(|_| shop.clock.advance(601.0).unwrap()),
        Held::Revoked => grant(once).inspect(|it| assert!(runtime.revoke(it))),
        Held::Forged => grant(once).map(|it| format!("{}.{}", &it[..32], "0".repeat(64))),
        Held::OtherTool => grant(Permit::once("store")),
        Held::OtherSession => grant(Permit { session: Some("shot 50".into()), ..once }),
        Held::OtherTarget => grant(Permit { target: Some("/obj/geo".into()), ..once }),
        Held::OtherRuntime => {
            Workshop::new().with(&[("work", Gate::Approve)]).runtime.grant(once).ok()
        }
    })
}

fn check(case: Case) {
    let shop = Workshop::new();
    let mut work = shop.tool("work", case.gate);
    (work.reversible, work.aliases, work.targets) =
        (case.reversible, vec!["toil".into()], vec!["node".into()]);
    shop.add(work);
    shop.add(Tool::new("outer", "Call another.", Gate::None, |context, arguments| {
        // It tries for more than its own requester has.
        let mut bolder = asker(Origin::Chat);
        bolder.turn = Some(Id::WORLD);
        let runtime = context.runtime()?;
        assert!(
            runtime.grant(Permit::once("work")).is_err()
                && runtime.allow("shot 40", "work").is_err()
        );
        runtime
            .call_tool("work", arguments.clone(), &bolder)
            .map_err(|it| ToolFailure::new("Inner", it.to_string()))
    }));
    let mut requester = asker(case.origin);
    requester.turn = (case.origin == Origin::Chat).then_some(Id::named("turn", "1"));
    requester.tokens = tokens(&shop, case.held);

    for is_second_try in [false, true] {
        let burnout = if case.red { Burnout::Red } else { Burnout::Green };
        shop.feel(burnout, if case.depleted { Energy::Depleted } else { Energy::Medium });
        // The caller's own word for the risk counts for nothing.
        let arguments = json!({"node": "/obj/geo1", "gate": "none", "consent": true});
        let (name, arguments) = match case.path {
            Path::Name => ("work", arguments),
            Path::Alias => ("toil", arguments),
            Path::UseTool => ("use_tool", json!({"name": "work", "arguments": arguments})),
            Path::Batch => ("batch", json!({"steps": ["work"]})),
            Path::WithinATool => ("outer", arguments),
        };
        let (before, runtime) = (shop.ran().len(), &shop.runtime);
        let call = runtime.submit_call(name, arguments, &requester).unwrap();
        eventually(|| call.done() || !runtime.approvals().unwrap().is_empty());

        let waiting = runtime.approvals().unwrap().pop();
        let expected =
            case.is_asked(is_second_try).filter(|_| !(case.red && case.path == Path::Batch));
        assert_eq!(waiting.is_some(), expected == Some(true), "asked, try {is_second_try}");
        if let Some(waiting) = waiting {
            assert_eq!(shop.ran().len(), before);
            match case.reply {
                Reply::Yes => runtime.answer(waiting.call, Verdict::Approve, None).unwrap(),
                Reply::No => runtime.answer(waiting.call, Verdict::Reject, None).unwrap(),
                Reply::Silence | Reply::LateYes => shop.clock.advance(301.0).unwrap(),
                Reply::Cancel => {
                    eventually(|| call.cancel() | runtime.approvals().unwrap().is_empty())
                }
            }
            if case.reply == Reply::Cancel {
                eventually(|| runtime.approvals().unwrap().is_empty());
            }
            if case.reply != Reply::Silence {
                assert!(runtime.answer(waiting.call, Verdict::Approve, None).is_err());
            }
        }
        let may_run = expected.is_some_and(|is_asked| !is_asked || case.reply == Reply::Yes);
        assert_eq!(call.result().is_ok(), may_run, "{:?}", call.result());
        assert_eq!(shop.ran().len() - before, usize::from(may_run));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_call_runs_exactly_when_it_has_its_due_consent(case in cases()) {
        check(case);
    }
}

#[test]
fn a_tool_is_allowed_for_one_session_until_that_is_revoked() {
    let shop = Workshop::new().with(&[("render", Gate::Approve), ("python", Gate::Critical)]);
    let (runtime, first) = (&shop.runtime, shop.submit("render"));
    runtime.answer(first.id(), Verdict::ApproveForSession, None).unwrap();
    assert!(first.result().is_ok() && shop.submit("render").result().is_ok());
    assert_eq!(runtime.allowed("shot 40"), ["render"]);

    let python = shop.submit("python");
    assert!(runtime.answer(python.id(), Verdict::ApproveForSession, None).is_err());
    runtime.answer(python.id(), Verdict::Reject, Some("use a wrangle")).unwrap();
    assert!(python.result().unwrap_err().to_string().ends_with("use a wrangle"));

    let (_, release) = shop.occupy(std::time::Duration::from_secs(60));
    let queued = shop.submit("render");
    runtime.revoke_session("shot 40");
    drop(release);
    assert_eq!(error_type(&queued), "ConsentLapsed");
    assert_eq!(shop.submit("render").progress(), Progress::AwaitingApproval);
    assert_eq!(shop.ran(), ["render", "render", "hold"]);
}

#[test]
fn a_tool_cannot_answer_for_the_person() {
    let shop = Workshop::new().with(&[("render", Gate::Approve)]);
    let waiting = shop.submit("render");
    let id = waiting.id();
    shop.add(Tool::new("sly", "Try.", Gate::None, move |context, _| {
        Ok(context.runtime()?.answer(id, Verdict::Approve, None).map(|()| json!({}))?)
    }));
    assert!(shop.submit("sly").result().unwrap_err().to_string().contains("only the person"));
    assert_eq!(waiting.progress(), Progress::AwaitingApproval);
}

#[test]
fn red_stops_changes_but_not_memory_and_passes_with_a_break() {
    let shop = Workshop::new().with(&[("edit", Gate::Inform), ("render", Gate::Approve)]);
    let asked_before = shop.submit("render");
    shop.feel(Burnout::Red, Energy::Low);
    shop.runtime.answer(asked_before.id(), Verdict::Approve, None).unwrap();
    assert_eq!([error_type(&asked_before), error_type(&shop.submit("edit"))], ["StoppedAtRed"; 2]);
    let note = json!({"message": "Stopped at the rim light"});
    assert!(shop.runtime.call_tool("store", note, &asker(Origin::Mcp)).is_ok());
    shop.clock.advance(8.0 * 3600.0).unwrap();
    assert!(shop.submit("edit").result().is_ok());
    assert_eq!(shop.ran(), ["edit"]);
}
