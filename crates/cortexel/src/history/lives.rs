//! What happened to each memory, as seen by observers of the real systems.

use std::any::Any;

use bevy_ecs::prelude::*;
use cortexel_core::{AnyInput, Context, Id, Time};
use cortexel_memory::{
    Archived, Deposited, Hidden, MemorySettings, QueuedAttention, SignalAttention, Sleep,
    SleepReport, Staged, Superseded, Utility, Volatile,
};
use foldhash::HashMap;
use serde::Serialize;

/// What one sleep pass did, in numbers of memories.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct SleepPass {
    /// The input that ran it.
    pub input: u64,
    /// Its time.
    pub time: Time,
    /// Those that took attention.
    pub attended: u64,
    /// Those that were archived or deleted.
    pub pruned: u64,
    /// Those that were chosen for the cold tier.
    pub staged: u64,
    /// Those that attention brought back.
    pub revived: u64,
}

/// A memory's decay curve, and what befell it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Life {
    /// The pieces of the curve, in order.
    pub stretches: Vec<Stretch>,
    /// In order. Any before the history's start are missing.
    pub events: Vec<Event>,
}

/// Until the next stretch, the utility at `time` is `utility.at(time, half_life)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Stretch {
    /// When it starts.
    pub from: Time,
    /// The utility as it was settled then.
    pub utility: Utility,
    /// The half-life in seconds.
    pub half_life: f64,
}

/// One thing that befell a memory.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Event {
    /// The input that caused it.
    pub input: u64,
    /// That input's time.
    pub time: Time,
    /// What it was.
    pub what: Happening,
    /// The weight of attention, the new floor, or else the utility then.
    pub value: Option<f64>,
}

/// What can befall a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    /// It was made.
    Deposited,
    /// Attention was queued for it.
    Attention,
    /// A sleep pass added that attention to its utility.
    Lifted,
    /// Its floor changed.
    Floor,
    /// It faded out of working memory.
    Archived,
    /// It was chosen for the cold tier.
    Staged,
    /// Attention or a floor brought it back to working memory.
    Revived,
    /// A sleep pass destroyed it.
    Deleted,
    /// A person destroyed it.
    Forgotten,
    /// It was hidden from recall.
    Hidden,
    /// It was shown again.
    Shown,
    /// A newer memory replaced it.
    Superseded,
}

#[derive(Resource, Default)]
pub(super) struct Lives {
    /// The input being applied.
    pub input: u64,
    time: Time,
    is_asleep: bool,
    sleeps: Vec<SleepPass>,
    /// Each memory that a pass deleted, with that input.
    pub deleted: Vec<(u64, Id)>,
    notes: HashMap<Id, Vec<(u64, Note)>>,
}

enum Note {
    Stretch(Stretch),
    /// With no value if that is the utility, which the same input may yet change.
    Event(Time, Happening, Option<f64>),
}

impl Note {
    fn stretch(utility: Utility, settings: &MemorySettings) -> Self {
        let half_life = settings.half_life_seconds;
        Self::Stretch(Stretch { from: utility.since, utility, half_life })
    }
}

fn noting<E>(what: Happening) -> impl Fn(On<E>, Query<&Id>, ResMut<Lives>)
where
    E: bevy_ecs::event::EventPattern<Event: EntityEvent>,
{
    move |on, ids, mut lives| {
        if let Ok(&id) = ids.get(on.event().event_target()) {
            lives.note(id, what, None);
        }
    }
}

fn note_utility(
    on: On<Insert<Utility>>,
    memories: Query<(&Id, &Utility, Has<QueuedAttention>)>,
    settings: Res<MemorySettings>,
    mut lives: ResMut<Lives>,
) {
    let Ok((&id, &utility, is_attended)) = memories.get(on.entity) else { return };
    let (input, is_asleep) = (lives.input, lives.is_asleep);
    let notes = lives.notes.entry(id).or_insert_with(|| Vec::with_capacity(3));
    let last = notes.iter_mut().rev().find_map(|(input, note)| match note {
        Note::Stretch(stretch) => Some((*input, stretch.utility.floor, note)),
        Note::Event(..) => None,
    });
    let is_new_floor = last.as_ref().is_some_and(|it| it.1 != utility.floor);
    let is_first = last.as_ref().is_none_or(|it| it.0 != input);
    match last {
        Some((.., note)) if !is_first => *note = Note::stretch(utility, &settings),
        _ => notes.push((input, Note::stretch(utility, &settings))),
    }
    if is_new_floor {
        lives.note(id, Happening::Floor, Some(utility.floor));
    } else if is_first && is_asleep && is_attended {
        lives.note(id, Happening::Lifted, None);
    }
}

impl Lives {
    /// Starts to watch a world that has had `input` inputs.
    pub fn watch(world: &mut World, input: u64) {
        let mut memories = world.query::<(&Id, &Utility)>();
        let first = |utility| vec![(input, Note::stretch(utility, world.resource()))];
        let notes = memories.iter(world).map(|(&id, &utility)| (id, first(utility))).collect();
        world.insert_resource(Self { input, notes, ..Self::default() });
        world.add_observer(note_utility);
        world.add_observer(noting::<Add<Deposited>>(Happening::Deposited));
        world.add_observer(noting::<Add<Archived>>(Happening::Archived));
        world.add_observer(noting::<Add<Staged>>(Happening::Staged));
        world.add_observer(noting::<Add<Volatile>>(Happening::Revived));
        world.add_observer(noting::<Add<Hidden>>(Happening::Hidden));
        world.add_observer(noting::<Remove<Hidden>>(Happening::Shown));
        world.add_observer(noting::<Add<Superseded>>(Happening::Superseded));
        world.add_observer(noting::<Despawn<Deposited>>(Happening::Forgotten));
    }

    fn note(&mut self, id: Id, what: Happening, value: Option<f64>) {
        use Happening::{Deleted, Deposited, Forgotten};

        let what = if what == Forgotten && self.is_asleep { Deleted } else { what };
        let notes = self.notes.entry(id).or_insert_with(|| Vec::with_capacity(3));
        // What a memory is made with, or goes with, does not befall it.
        let mut same_input = notes.iter().rev().take_while(|it| it.0 == self.input);
        if what == Deposited {
            notes.retain(|it| it.0 != self.input || matches!(it.1, Note::Stretch(_)));
        } else if same_input
            .any(|it| matches!(it.1, Note::Event(_, Deposited | Deleted | Forgotten, _)))
        {
            return;
        }
        notes.push((self.input, Note::Event(self.time, what, value)));
        self.deleted.extend((what == Deleted).then_some((self.input, id)));
    }

    /// Applies the input with this number.
    pub fn apply(number: u64, input: &dyn AnyInput, world: &mut World, context: &Context) {
        Self::end_tick(world);
        let (body, mut lives) = (input as &dyn Any, world.resource_mut::<Self>());
        (lives.input, lives.time, lives.is_asleep) = (number, context.time, body.is::<Sleep>());
        input.any_apply(world, context);
        for &(id, weight) in
            body.downcast_ref::<SignalAttention>().iter().flat_map(|it| &it.weights)
        {
            if id.get::<QueuedAttention>(world).is_some() {
                world.resource_mut::<Self>().note(id, Happening::Attention, Some(weight));
            }
        }
    }

    /// Takes the report of a sleep pass, if the last input was one.
    pub fn end_tick(world: &mut World) {
        let &Self { input, is_asleep: true, .. } = world.resource() else { return };
        let SleepReport { time, attention_updated, pruned, staged, revived, .. } = world.resource();
        let [pruned, staged, revived] = [pruned, staged, revived].map(|ids| ids.len() as u64);
        let pass =
            SleepPass { input, time: *time, attended: *attention_updated, pruned, staged, revived };
        let mut lives = world.resource_mut::<Self>();
        lives.sleeps.push(pass);
        lives.is_asleep = false;
    }

    pub fn knows(&self, id: Id) -> bool {
        self.notes.contains_key(&id)
    }

    pub fn sleeps(&self) -> &[SleepPass] {
        &self.sleeps
    }

    pub fn of(&self, id: Id, through: u64) -> Life {
        let (notes, mut life) =
            (self.notes.get(&id).map_or(&[][..], Vec::as_slice), Life::default());
        for notes in notes.chunk_by(|a, b| a.0 == b.0).take_while(|it| it[0].0 <= through) {
            for (_, note) in notes {
                if let Note::Stretch(stretch) = note {
                    life.stretches.push(*stretch);
                }
            }
            for (input, note) in notes {
                if let &Note::Event(time, what, value) = note {
                    let utility = life.stretches.last().map(|it| it.utility.at(time, it.half_life));
                    life.events.push(Event { input: *input, time, what, value: value.or(utility) });
                }
            }
        }
        life
    }
}
