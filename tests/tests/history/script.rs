//! Seeded work of every kind, and the worlds that a plain replay of it gives.

use std::{collections::HashMap, fs, path::Path};

use bevy_app::App;
use bevy_ecs::world::World;
use cortexel::{
    CortexelPlugins, Envelope, Filter, Id, ManualClock, NewMemory, Runtime, Signals, StateHash,
    core::{
        CallOutcome, Configure, Context, Describe, Descriptions, EndToolCall, Engine, InputKinds,
        SessionInfo, StartToolCall, ToolError, ToolTarget, state_hash,
    },
    history::History,
    memory::{Census, EmbeddedBy, Reembed, StateCounts, Vector, select, vectors_in},
};

use crate::farm::{Farm, Frame, Remark};

pub struct Dice(pub Id);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Id::named("dice", seed.to_le_bytes()))
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.child(0);
        self.0.as_u128() as u64 % limit
    }

    fn among(&mut self, ids: &[Id]) -> Id {
        ids.get(self.below(ids.len().max(1) as u64) as usize).copied().unwrap_or(self.0)
    }

    fn vector(&mut self) -> Vec<f32> {
        (0..8).map(|_| 1.0 + self.below(9) as f32).collect()
    }
}

pub struct Script {
    pub dice: Dice,
    clock: ManualClock,
    memories: Vec<Id>,
    calls: Vec<Id>,
}

impl Script {
    pub fn new(seed: u64, clock: &ManualClock) -> Self {
        Self { dice: Dice::new(seed), clock: clock.clone(), memories: vec![], calls: vec![] }
    }

    /// One call. It may be refused, as when it names a memory that has gone.
    pub fn act(&mut self, runtime: &Runtime, may_delete: bool) {
        let Self { dice, clock, memories, calls } = self;
        clock.advance(dice.below(240) as f64).unwrap();
        let (id, name) = (dice.among(memories), format!("shot {}", dice.below(5)));
        let (session, words) = (Runtime::session_id(&name), format!("warm light {}", dice.0));
        let (new, now) = (dice.0.child(1), runtime.now());
        let set = |key: &str, value| Envelope::new(now, Configure([(key.into(), value)].into()));
        let _ = match dice.below(32) {
            0..=5 => {
                let memory = NewMemory::new(words).embedding(dice.vector());
                let memory = if dice.below(8) == 0 { memory.supersedes(id) } else { memory };
                runtime.deposit(memory).map(|id| memories.push(id))
            }
            6..=9 => runtime.signal_attention([(id, 0.3), (dice.among(memories), 0.1)]),
            10..=12 => runtime.observe(&name, Some(&words), Signals::default()).map(drop),
            13..=15 => {
                calls.push(new);
                let start = StartToolCall { id: new, session, agent: None, name: "Edit".into() };
                let target = ToolTarget { target: words, changes: vec![] };
                runtime.submit(Envelope::new(now, start).with(target))
            }
            16..=18 => {
                let end = EndToolCall { id: dice.among(calls), outcome: CallOutcome::Failed };
                runtime.submit(Envelope::new(now, end).with(ToolError { excerpt: words }))
            }
            19..=22 => {
                let frame = Frame(Id::named("job", dice.below(24).to_le_bytes()));
                runtime.submit(Envelope::new(now, frame).with(Remark(words)))
            }
            23 | 24 => runtime.run_sleep_pass().map(drop),
            25 => runtime.pin(id, dice.below(2) as f64 / 2.0),
            26 => runtime.set_hidden(id, dice.below(2) == 0),
            27 => runtime.set_gist(id, words),
            28 => {
                let info = SessionInfo { name, title: words, ..Default::default() };
                runtime.submit(Envelope::new(now, Describe { id: session }).with(info))
            }
            29 => {
                let anew = Envelope::new(now, Reembed { id }).with(EmbeddedBy::Minilm);
                runtime.submit(anew.with(Vector::new(dice.vector()).unwrap()))
            }
            30 => runtime.submit(set("memory.half_life_seconds", (900 << dice.below(4)).into())),
            _ => {
                let fate = if may_delete && dice.below(2) == 0 { "delete" } else { "archive" };
                runtime.submit(set("memory.on_prune", fate.into()))
            }
        };
    }

    pub fn forget(&mut self, runtime: &Runtime) {
        while runtime.forget(self.dice.among(&self.memories)).is_err() {}
    }
}

/// A world's hash, with what is derived from its state and so lies outside the hash.
#[derive(Debug, PartialEq)]
pub struct Sight {
    hash: StateHash,
    census: (StateCounts, u64),
    entities: usize,
    /// A digest of the memories as they are listed, in order.
    listed: Id,
    vectors: [usize; 2],
}

impl Sight {
    pub fn of(world: &World) -> Self {
        let Census { states, protected } = *world.resource();
        let listed = select(world, &Filter::default()).into_iter();
        let listed = listed.map(|it| world.get::<Id>(it).unwrap());
        Self {
            hash: state_hash(world),
            census: (states, protected),
            entities: world.resource::<cortexel::core::Ids>().count(),
            listed: Id::named(
                "list",
                Vec::from_iter(listed.flat_map(|it| it.as_u128().to_le_bytes())),
            ),
            vectors: [None, Some(EmbeddedBy::Minilm)].map(|space| vectors_in(world, space)),
        }
    }
}

/// Replays a recording in a bare engine, without the content that it goes on to forget, and
/// checks seeks to `targets` against it.
pub fn check_seeks(history: &History, recording: &Path, farm: &Farm, targets: &[u64]) {
    let mut app = App::empty();
    app.add_plugins((CortexelPlugins, farm.clone()));
    let mut engine = Engine::new(app).unwrap();
    let text = fs::read_to_string(recording).unwrap();
    let lines = text.lines().map(|it| serde_json::from_str::<serde_json::Value>(it).unwrap());
    let lines = Vec::from_iter(lines.filter(|it| it.get("seq").is_some()));
    let mut forgotten = HashMap::new();
    for (at, line) in lines.iter().enumerate().filter(|it| it.1["kind"] == "memory.forget/1") {
        let ids = ["memories", "traces"].iter().flat_map(|it| line["body"][it].as_array().unwrap());
        forgotten.extend(ids.map(|id| (id.as_str().unwrap().parse::<Id>().unwrap(), at)));
    }

    let mut expected = HashMap::from([(0, Sight::of(engine.world()))]);
    for (at, line) in lines.iter().enumerate() {
        let (world, kind) = (engine.world(), line["kind"].as_str().unwrap());
        let input = world.resource::<InputKinds>().decode(kind, &line["body"].to_string()).unwrap();
        let is_kept =
            input.any_subject().and_then(|id| forgotten.get(&id)).is_none_or(|&it| it < at);
        let parts = line["content"].as_object().filter(|_| is_kept).into_iter().flatten();
        let content = parts.map(|(name, value)| {
            let name = name.split('/').next().unwrap();
            world.resource::<Descriptions>().named(name).unwrap().read_value(value).unwrap()
        });
        let time = serde_json::from_value(line["time"].clone()).unwrap();
        let context = Context { time, content: content.collect() };
        assert!(engine.replay(vec![Envelope { input, context }]).unwrap().refused.is_empty());
        let number = line["seq"].as_u64().unwrap();
        if targets.contains(&number) {
            expected.insert(number, Sight::of(engine.world()));
        }
    }
    for at in targets {
        assert_eq!(history.read_at(*at, Sight::of).unwrap(), expected[at], "after input {at}");
    }
}

/// Jumps, each followed by a step either way.
pub fn targets(dice: &mut Dice, history: &History, jumps: usize) -> Vec<u64> {
    let (first, last) = history.range().unwrap().into_inner();
    let jumps = (0..jumps).map(|_| first + dice.below(last - first + 1)).chain([last, first]);
    jumps.flat_map(|at| [at, at.saturating_sub(1).max(first), (at + 1).min(last)]).collect()
}
