//! Memories that fade, take attention and consolidate.
//!
//! A memory's utility halves with each half-life, and attention lifts it. A sleep pass moves
//! faded memories out of working memory: to the cold tier if they were attended often, to the
//! archive if not. Recall finds them wherever they are.

mod adopt;
mod attention;
mod catalogue;
mod catalogue_columns;
mod columns;
mod deposit;
mod details;
mod error;
mod filter;
mod forget;
mod hide;
mod merge;
mod recall;
mod recall_text;
mod record;
mod settings;
mod sleep;
mod space;
mod state;
mod supersede;
mod trigger;
mod utility;
mod vector;
mod view;

use bevy_app::{App, Plugin};
use cortexel_core::PersistApp;

pub use adopt::Adopt;
pub use attention::{Attended, AttendedTogether, QueuedAttention, SignalAttention};
pub use catalogue::{Admitted, newest, select};
pub use columns::{Segment, dimension, settle_columns, use_segments};
pub use deposit::{Deposit, Deposited, SetFloor, Sourced, check_floors, next_ordinal};
pub use details::{Details, Gist, Link, LinkKind, SetGist};
pub use error::MemoryError;
pub use filter::Filter;
pub use forget::Forget;
pub use hide::{Hidden, SetHidden};
pub use merge::{Merge, MergedInto, Repeats, original_of, with_its_group};
pub use recall::{Hit, Recall};
pub use recall_text::{Association, Explanation};
pub use record::{Citation, MAX_PAYLOAD_BYTES, MemoryKind, Record, Tier};
pub use settings::{MemorySettings, OnPrune, RecallSettings};
pub use sleep::{ColdSince, Consolidate, Sleep, SleepReport};
pub use space::{EmbeddedBy, Reembed, Reembeddings, Space, vector_of, vectors_in};
pub use state::{Archived, Census, Consolidated, MemoryState, Staged, StateCounts, Volatile};
pub use supersede::{Reinstate, Supersede, Superseded};
pub use trigger::{SleepLedger, sleep_due};
pub use utility::Utility;
pub use vector::Vector;
pub use view::{Memory, PROTECTED_LAYER, dated_layer, in_deposit_order, memories};

/// Adds memories, their inputs and the sleep pass.
pub struct MemoryPlugin;

impl Plugin for MemoryPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<catalogue::SharedCatalogue>().init_resource::<Reembeddings>();
        settings::register(app);
        state::register(app);
        deposit::register(app);
        space::register(app);
        attention::register(app);
        supersede::register(app);
        hide::register(app);
        app.persist_link::<MergedInto>("memory.merged_into");
        sleep::register(app);
        trigger::register(app);
    }
}
