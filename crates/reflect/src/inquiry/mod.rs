//! Inquiry: the questions that patterns raise, when one may be put, and what the person rules out.
//!
//! Patterns are found by the runtime, since that takes words. Only a [`Finding`] reaches the
//! world, and it holds none.

mod boundary;
mod finding;
mod inputs;
mod moment;
mod question;
mod settings;
pub mod statistics;

use bevy_app::{App, Plugin};
use bevy_ecs::prelude::*;
use cortexel_cognition::Turns;
use cortexel_core::{BuiltIn, Id, InputApp, PersistApp, SettingsApp, Tick};

pub use boundary::{Boundary, BoundaryWords, LiftBoundary, SetBoundary, is_ruled_out};
pub use finding::{DayPart, Finding, Measure, PatternKind, Topic, WordKey};
pub use inputs::{AnswerInquiry, Ask, Look, Looked};
pub use moment::{Hold, hold, is_the_persons};
pub use question::{Answer, Inquiry, InquiryStatus, MOST_CHANCE, admits, is_confirmed};
pub use settings::PatternSettings;

/// Adds inquiries and boundaries.
pub struct InquiryPlugin;

impl Plugin for InquiryPlugin {
    fn build(&self, app: &mut App) {
        app.add_settings::<PatternSettings>()
            .add_input::<Look>()
            .add_input::<Ask>()
            .add_input::<AnswerInquiry>()
            .add_input::<SetBoundary>()
            .add_input::<LiftBoundary>()
            .persist::<Inquiry>("inquiry", 1)
            .persist::<Looked>("pattern_look", 1)
            .persist::<Boundary>("boundary", 1)
            .persist_content::<BoundaryWords>("boundary.words", 1);
        let follow = moment::follow_turns.run_if(Turns::any).run_if(any_with_component::<Inquiry>);
        app.add_systems(Tick, follow.in_set(BuiltIn::Inquire));
    }
}

/// Every entity with `C`, in order of id.
pub fn all<C: Component>(world: &World) -> Vec<(Id, &C)> {
    let Some(mut query) = world.try_query::<(&Id, &C)>() else { return Vec::new() };
    let mut all = Vec::from_iter(query.iter(world).map(|(&id, it)| (id, it)));
    all.sort_unstable_by_key(|it| it.0);
    all
}

const DAY: f64 = 86_400.0;
