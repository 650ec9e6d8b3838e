//! Patterns, skills and inquiry, on invented histories with and without something in them.

use std::{fs, path::Path};

use cortexel::{
    Builder, Envelope, Forgetting, Id, ManualClock, NewMemory, PlayOptions, Runtime, Scene,
    Signals,
    core::{CallOutcome, EndToolCall, StartToolCall},
    operations::{self, Caller},
    reflecting::inquiry::{
        Answer, Hold, InquiryStatus, PatternKind, Question, Subject, coach_lines, read_answer,
    },
};
use serde_json::json;
use tempfile::tempdir;

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;
/// A midnight, in UTC.
const START: f64 = 20_500.0 * DAY;
const KINDS: [PatternKind; 4] = [
    PatternKind::RecurringTheme,
    PatternKind::TimeOfDay,
    PatternKind::Escalation,
    PatternKind::Growth,
];

/// Someone whose mood, favourite words and domains all carry over from day to day.
struct Person {
    runtime: Runtime,
    clock: ManualClock,
    dice: Id,
    day: u32,
    carry_over: f64,
    /// Mood, the tools' luck, and the taste for each of three domains.
    drifts: [f64; 5],
    in_vogue: [u32; 6],
    planted: Option<PatternKind>,
}

impl Person {
    fn new(seed: u64, planted: Option<PatternKind>) -> Self {
        Self::with(seed, planted, |builder| builder.in_memory().unwrap())
    }

    fn with(seed: u64, planted: Option<PatternKind>, open: impl Fn(Builder) -> Runtime) -> Self {
        let clock = ManualClock::new(START).unwrap();
        let runtime = open(Runtime::builder().clock(clock.clone()).set("memory.auto_sleep", false));
        let (dice, carry_over) =
            (Id::named("history", "").child(seed), 0.2 + 0.1 * (seed % 6) as f64);
        let (drifts, in_vogue) = ([0.0; 5], [90, 110, 130, 150, 170, 190]);
        Self { runtime, clock, dice, day: 0, carry_over, drifts, in_vogue, planted }
    }

    fn uniform(&mut self) -> f64 {
        self.dice = self.dice.child(1);
        (self.dice.as_u128() as u32) as f64 / 2f64.powi(32)
    }

    fn normal(&mut self) -> f64 {
        (0..12).map(|_| self.uniform()).sum::<f64>() - 6.0
    }

    /// Words with Zipf's frequencies, and a few that are in vogue for some days.
    fn text(&mut self) -> String {
        let word = |this: &mut Self| match (this.uniform(), this.uniform()) {
            (..0.1, which) => this.in_vogue[(which * 6.0) as usize],
            (_, rank) => 800f64.powf(rank) as u32,
        };
        let length = 3 + (12.0 * self.uniform().powi(2)) as usize;
        Vec::from_iter((0..length).map(|_| format!("term{}", word(self)))).join(" ")
    }

    fn work_a_day(&mut self) {
        for at in 0..5 {
            let news = (1.0 - self.carry_over.powi(2)).sqrt() * self.normal();
            self.drifts[at] = self.carry_over * self.drifts[at] + news;
        }
        let which = (self.uniform() * 6.0) as usize;
        self.in_vogue[which] = (self.uniform() * 800.0) as u32;
        for hour in [9.0, 14.0, 19.0] {
            if self.uniform() < 0.8 {
                let start = START + f64::from(self.day) * DAY + (hour + self.uniform()) * HOUR;
                self.clock.set(start).unwrap();
                self.sit(hour);
            }
        }
        self.day += 1;
    }

    fn sit(&mut self, hour: f64) {
        let (session, progress) = (format!("{} {hour}", self.day), f64::from(self.day) / 30.0);
        let mut mood = 0.2 + 0.08 * self.drifts[0] + 0.06 * self.normal();
        mood += match self.planted {
            Some(PatternKind::TimeOfDay) if hour > 17.0 => 0.25,
            Some(PatternKind::Escalation) => 0.5 * progress - 0.1,
            _ => 0.0,
        };
        for _ in 0..2 + (self.uniform() * 3.0) as u32 {
            self.clock.advance(200.0).unwrap();
            let frustration = Some((mood + 0.08 * self.normal()).clamp(0.0, 0.85));
            let tastes = [2, 3, 4].map(|at| 0.3 * self.drifts[at] + self.normal());
            let mut domain = ["lighting", "layout", "comp"]
                [(0..3).max_by(|&a, &b| tastes[a].total_cmp(&tastes[b])).unwrap()];
            if self.planted == Some(PatternKind::Growth) && self.uniform() < 0.8 * progress {
                domain = "pyro";
            }
            let signals =
                Signals { frustration, domain: Some(domain.into()), ..Signals::default() };
            let text = self.text();
            self.runtime.observe(&session, Some(&text), signals).unwrap();
        }
        let (id, now) = (self.dice.child(2), self.runtime.now());
        let session = Runtime::session_id(&session);
        let start = StartToolCall { id, session, agent: None, name: "render".into() };
        let fails = self.uniform() < 0.2 + 0.1 * self.drifts[1];
        let outcome = if fails { CallOutcome::Failed } else { CallOutcome::Ok };
        self.runtime.submit(Envelope::new(now, start)).unwrap();
        self.runtime.submit(Envelope::new(now, EndToolCall { id, outcome })).unwrap();
        if self.planted == Some(PatternKind::RecurringTheme) && self.uniform() < 0.3 {
            let mut memory = NewMemory::new(format!("Caustics flicker {}", self.text()));
            memory.record.scope = Some("/shows/harbour".into());
            self.runtime.deposit(memory).unwrap();
        }
    }

    /// Early the next morning, when nothing holds a question back.
    fn ask(&self) -> Option<Question> {
        self.clock.set(START + f64::from(self.day) * DAY + 8.0 * HOUR).unwrap();
        self.runtime.ask_inquiry(None).unwrap()
    }

    fn first_question(&mut self, days: u32) -> Option<Question> {
        (0..days).find_map(|_| {
            self.work_a_day();
            self.ask()
        })
    }

    fn work(mut self, days: u32) -> Self {
        (0..days).for_each(|_| self.work_a_day());
        self
    }
}

fn cross_in_the_evenings() -> Person {
    Person::new(0, Some(PatternKind::TimeOfDay)).work(30)
}

#[test]
fn at_most_one_random_history_in_twenty_ever_raises_an_inquiry() {
    let raises = |&seed: &u64| {
        let mut person = Person::new(seed, None);
        // New evidence is tested once in five working days, so this misses no look.
        for _ in 0..4 + seed % 13 {
            person = person.work(5);
            person.ask();
        }
        !person.runtime.inquiries().unwrap().inquiries.is_empty()
    };
    let raised = (0..200).filter(raises).count();
    println!("{raised} of 200 random histories of 20 to 80 days raised an inquiry");
    assert!(raised <= 10, "{raised}");
}

#[test]
fn planted_patterns_of_each_kind_are_found_and_asked_about() {
    let counts = KINDS.map(|kind| {
        let (mut found, mut asked) = (0, 0);
        for seed in 1000..1020 {
            let person = Person::new(seed, Some(kind)).work(36);
            let patterns = person.runtime.patterns(None).unwrap().patterns;
            found += usize::from(patterns.iter().any(|it| it.kind == kind));
            person.ask();
            let mut raised = person.runtime.inquiries().unwrap().inquiries.into_iter();
            asked += usize::from(raised.any(|it| it.pattern.unwrap().kind == kind));
        }
        println!("{kind:?}: found in {found} of 20, and raised an inquiry in {asked}");
        (found, asked)
    });
    assert!(counts.iter().all(|&(found, asked)| found >= 15 && asked >= 10), "{counts:?}");
}

#[test]
fn copies_from_one_sitting_are_no_theme() {
    let person = Person::new(1, None).work(12);
    for copy in 0..30 {
        person.runtime.deposit(format!("Caustics flicker in take {copy}")).unwrap();
    }
    assert_eq!(person.runtime.patterns(None).unwrap().count, 0);
}

#[test]
fn a_skill_has_a_real_domain_and_a_trend() {
    let person = Person::new(0, Some(PatternKind::Growth)).work(36);
    let skills = person.runtime.patterns(None).unwrap().skills;
    let growing =
        Vec::from_iter(skills.iter().filter(|it| it.trend == "growing").map(|it| &it.domain));
    assert_eq!((skills.len(), growing), (4, vec![&"pyro".to_owned()]));
}

#[test]
fn the_offset_names_the_part_of_the_day() {
    let open = |it: Builder| it.set("patterns.utc_offset_hours", 5).in_memory().unwrap();
    let east = Person::with(0, Some(PatternKind::TimeOfDay), open).work(30);
    for (person, part) in [(cross_in_the_evenings(), "in the evening"), (east, "in the night")] {
        let found = person.runtime.patterns(None).unwrap().patterns;
        assert!(found[0].description.contains(part), "{found:?}");
    }
}

#[test]
fn words_are_read_conservatively() {
    let cases: [(_, &[&str]); 5] = [
        (Some(Answer::Accept), &["Yes, that's right", "accept", "yep that’s true, thanks!"]),
        (Some(Answer::Reject), &["No, that is wrong", "reject", "No. It was the deadline"]),
        (Some(Answer::NotNow), &["not_now", "No, not now", "never mind", "don't ask me now"]),
        (Some(Answer::Never), &["never", "Please stop asking me that", "Yes, but... drop it"]),
        (
            None,
            &[
                "I feel pressure at work",
                "yeah, right",
                "yes?",
                "no idea",
                "Yes, but no",
                "thanks",
                "No, that's right",
                "yesterday",
                "yeah yeah",
                "I never noticed",
                "sí",
                "...",
            ],
        ),
    ];
    for (answer, replies) in cases {
        replies.iter().for_each(|words| assert_eq!(read_answer(words), answer, "{words}"));
    }
}

#[test]
fn red_halts_an_inquiry_and_strain_holds_it() {
    let person = cross_in_the_evenings();
    let hold_after = |session, signals| {
        person.clock.advance(60.0).unwrap();
        person.runtime.observe(session, None, signals).unwrap();
        assert!(person.runtime.ask_inquiry(None).unwrap().is_none());
        person.runtime.inquiries().unwrap().hold
    };
    person.clock.advance(12.0 * HOUR).unwrap();
    assert_eq!(hold_after("a", Signals::default()), Some(Hold::Starting));
    assert_eq!(
        hold_after("b", Signals { frustration: Some(0.6), ..Signals::default() }),
        Some(Hold::Strain)
    );
    let flow = Signals { velocity: Some(1.0), coherence: Some(1.0), ..Signals::default() };
    assert_eq!(hold_after("c", flow), Some(Hold::Burst));
    let red = Signals { exogenous_red: Some(true), ..Signals::default() };
    assert_eq!(hold_after("d", red), Some(Hold::Red));
    person.clock.advance(DAY).unwrap();
    assert!(person.runtime.ask_inquiry(None).unwrap().is_some());
}

#[test]
fn a_waiting_inquiry_rests_after_red_and_expires() {
    let person = Person::new(0, Some(PatternKind::RecurringTheme)).work(30);
    person.clock.advance(12.0 * HOUR).unwrap();
    // From another project it is raised, but cannot be put.
    assert!(
        person.runtime.ask_inquiry(Some(&Caller { project: "/other".into() })).unwrap().is_none()
    );
    let status = || person.runtime.inquiries().unwrap().inquiries[0].status;
    assert_eq!(status(), InquiryStatus::Waiting);
    let red = Signals { exogenous_red: Some(true), ..Signals::default() };
    person.runtime.observe("bad day", None, red).unwrap();
    person.clock.advance(7.0 * HOUR).unwrap();
    assert_eq!(person.runtime.inquiries().unwrap().hold, None);
    assert!(person.runtime.ask_inquiry(None).unwrap().is_none());
    person.clock.advance(3.0 * DAY).unwrap();
    assert_eq!(status(), InquiryStatus::Expired);
}

#[test]
fn only_not_now_lets_a_topic_return_however_the_evidence_grows() {
    for (words, returns) in [
        ("No, that is wrong", false),
        ("never", false),
        ("yes", false),
        ("hm", false),
        ("later", true),
    ] {
        let mut person = cross_in_the_evenings();
        let question = person.ask().unwrap();
        assert!(person.ask().is_none());
        person.runtime.answer_inquiry(question.id, words).unwrap();
        assert!(person.first_question(13).is_none(), "{words}");
        assert_eq!(person.first_question(10).is_some(), returns, "{words}");
    }
}

#[test]
fn a_model_sees_its_project_and_relays_but_undoes_nothing() {
    let person = Person::new(0, Some(PatternKind::RecurringTheme)).work(30);
    let call = |project: &str, arguments| {
        let caller = Caller { project: project.into() };
        operations::named("patterns").unwrap().call(&person.runtime, &caller, arguments)
    };
    let here = call("/shows/harbour/shots", json!({})).unwrap();
    assert!(here["patterns"][0]["description"].as_str().unwrap().contains("Caustics flicker"));
    assert_eq!(call("/shows/other", json!({})).unwrap()["count"], 0);
    let id = person.ask().unwrap().id;
    let relay = |words| call("/shows/harbour", json!({"inquiry_id": id, "answer": words}));
    let before = person.runtime.state_hash().unwrap();
    assert!(relay(" ").unwrap_err().to_string().starts_with("answer:"));
    assert_eq!(relay("I feel pressure at work").unwrap()["answered"]["status"], "asked");
    assert_eq!(person.runtime.state_hash().unwrap(), before);
    assert_eq!(relay("stop asking").unwrap()["answered"]["status"], "dismissed");
    assert!(relay("yes").is_err() && relay("not now").is_err());
    assert_eq!(call("/shows/harbour", json!({})).unwrap()["count"], 0);
}

#[test]
fn with_cognition_off_no_state_is_inferred() {
    let person = cross_in_the_evenings();
    let off = cortexel::core::Configure([("cognition.enabled".into(), false.into())].into());
    person.runtime.submit(Envelope::new(person.runtime.now(), off)).unwrap();
    assert_eq!(person.runtime.patterns(None).unwrap().count, 0);
    assert!(person.ask().is_none());
}

fn holds(folder: &Path, word: &str) -> bool {
    fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).any(|path| match path.is_dir() {
        true => holds(&path, word),
        false => memchr::memmem::find(&fs::read(path).unwrap(), word.as_bytes()).is_some(),
    })
}

#[test]
fn inquiries_and_boundaries_are_saved_replayed_exported_and_forgotten() {
    let folder = tempdir().unwrap();
    let (store, stage) = (folder.path().join("store"), folder.path().join("stage/world.usda"));
    let open = |it: Builder| it.open(&store).unwrap();
    let person = Person::with(0, Some(PatternKind::RecurringTheme), open).work(30);
    assert!(person.ask().unwrap().question.unwrap().contains("Caustics"));
    let lifted = person.runtime.set_boundary(Subject::Kind(PatternKind::RecurringTheme)).unwrap();
    assert_eq!(person.runtime.patterns(None).unwrap().count, 0);
    person.runtime.lift_boundary(lifted).unwrap();
    assert_eq!(person.runtime.patterns(None).unwrap().count, 1);
    person.runtime.set_boundary(Subject::Topic("FLICKERING")).unwrap();
    let hash = person.runtime.state_hash().unwrap();
    person.runtime.close().unwrap();

    let builder = || Runtime::builder().clock(person.clock.clone());
    let [replayed, loaded] = [(); 2].map(|()| builder().in_memory().unwrap());
    replayed.replay(&[&store], &PlayOptions::default()).unwrap();
    let reopened = builder().open(&store).unwrap();
    fs::create_dir(stage.parent().unwrap()).unwrap();
    reopened.export(&stage, false).unwrap();
    assert!(!holds(stage.parent().unwrap(), "FLICKERING"));
    reopened.export(&stage, true).unwrap();
    loaded.load_stage(&stage).unwrap();
    for runtime in [&reopened, &replayed, &loaded] {
        assert_eq!(runtime.state_hash().unwrap(), hash);
        assert_eq!(runtime.patterns(None).unwrap().count, 0);
    }

    reopened.forget(Forgetting::Scope("/shows/harbour")).unwrap();
    assert_eq!(reopened.inquiries().unwrap().inquiries[0].question, None);
    assert!(!holds(&store, "Caustics") && !holds(&store, "caustic"));
}

#[test]
fn switched_off_no_one_notices_the_bad_evenings() {
    let scene = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenes/reflection/inquiry.ron");
    let run = |enabled: bool| {
        let runtime =
            Runtime::builder().wake(false).set("patterns.enabled", enabled).in_memory().unwrap();
        let played = runtime.run(&Scene::load(&scene).unwrap(), &PlayOptions::default()).unwrap();
        let lines = |time: &str| runtime.read(|it| coach_lines(it, time.parse().unwrap())).unwrap();
        assert_eq!(lines("2026-03-20T09:00:00Z"), [""; 0]);
        (played.inquiries, lines("2026-03-20T18:00:00Z"))
    };
    let (asked, advice) = run(true);
    assert_eq!(Vec::from_iter(asked.iter().map(|it| it.status)), [InquiryStatus::Accepted]);
    assert!(advice[0].contains("frustration seems higher in the evening"));
    let (asked, advice) = run(false);
    assert!(asked.is_empty() && advice.is_empty());
}
