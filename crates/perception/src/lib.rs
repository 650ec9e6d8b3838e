//! What happens in Houdini: changes of the scene file, and TOP cooks.
//!
//! Each is an entity in a session, and so is personal. Neither counts as the agent's work or as an
//! exchange, so no number of failed work items moves the person's state or closes the gate.

mod cook;
mod hip;

use bevy_app::{App, Plugin};
use cortexel_core::{InputApp, PersistApp};

pub use cook::{Cook, CookNotes, CookState, FailedItem, FailedItems, ReportCook, Tally};
pub use hip::{ChangeHip, HipChange, HipEvent, HipPath};

/// Adds the inputs and components of this crate. It needs the core plugin.
pub struct HoudiniPlugin;

impl Plugin for HoudiniPlugin {
    fn build(&self, app: &mut App) {
        app.add_input::<ReportCook>()
            .add_input::<ChangeHip>()
            .persist::<Cook>("cook", 1)
            .persist::<FailedItems>("cook.failed_items", 1)
            .persist_content::<CookNotes>("cook.notes", 1)
            .persist::<HipChange>("hip_change", 1)
            .persist_content::<HipPath>("hip_change.file", 1);
    }
}
