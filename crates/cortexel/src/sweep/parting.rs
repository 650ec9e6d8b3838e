//! Where two runs part, and how they end.

use bevy_app::App;
use cortexel_core::{Id, StateHash, Time, settings, state_hash};
use serde::Serialize;
use serde_json::json;

use super::{
    Differences, Field, Measures, Options, Source, Tap,
    differences::{compare, differences, label},
    lockstep::{Steps, Track},
};
use crate::{Builder, Result, Runtime};

/// Two runs compared. Each pair has the first run's value and then the second's.
#[derive(Debug, Serialize)]
pub struct Diff {
    /// Whether they took the same inputs through the same states, whatever their settings.
    pub same: bool,
    /// The settings that differ at the end.
    pub settings: Vec<Field>,
    /// How many inputs each accepted.
    pub inputs: [u64; 2],
    /// Where they first differ.
    pub parting: Option<Parting>,
    /// How their last worlds differ. Runs that part may meet again.
    pub ends: Differences,
    /// The measures of those worlds.
    pub measures: [Measures; 2],
    /// Their hashes, which cover the settings too.
    pub state_hashes: [StateHash; 2],
}

/// The first input after which two runs differ.
#[derive(Debug, Serialize)]
pub struct Parting {
    /// Whether both took the same input here, with different results.
    pub same_input: bool,
    /// That input in each run; `None` for one that had ended.
    pub input: [Option<InputAt>; 2],
    /// How the worlds differ once each has taken its input.
    pub differences: Differences,
}

/// An input's place in a run.
#[derive(Debug, Serialize)]
pub struct InputAt {
    /// Its place among the accepted inputs, from 1: its `seq` in a recording of the run.
    pub number: u64,
    /// When it happened.
    pub time: Time,
    /// Its kind, such as `"memory.sleep/1"`.
    pub kind: &'static str,
    /// The entity that it is about.
    pub subject: Option<Id>,
    /// The start of that entity's text, prompt or name.
    pub label: Option<String>,
}

/// Plays two sources, or one under two sets of settings, each in a world that its builder makes,
/// and compares the runs. At most `limit` entities are listed for each component.
pub fn diff(runs: [(&Source, Builder); 2], options: &Options, limit: usize) -> Result<Diff> {
    let [(source_a, a), (source_b, b)] = runs;
    // Both are opened first, so that a bad setting is refused before any work.
    let (a, b) = (open_tapped(a, options)?, open_tapped(b, options)?);
    let skipped =
        [source_a.play(&a, options)?.skipped.len(), source_b.play(&b, options)?.skipped.len()];
    let tracks = [&a, &b].map(|runtime| Track {
        blueprint: runtime.shared.driver.blueprint.clone(),
        inputs: match Tap::take_from(runtime) {
            Some(Tap::Accepted(inputs)) => inputs,
            _ => Vec::new(),
        },
    });
    let mut diff = a.read(|a| {
        b.read(|b| {
            let mut changed = Vec::new();
            compare(String::new(), &json!(settings(a)), &json!(settings(b)), &mut changed);
            differences(a, b, limit).map(|ends| Diff {
                same: ends.is_empty(),
                settings: changed,
                inputs: tracks.each_ref().map(|track| track.inputs.len() as u64),
                parting: None,
                ends,
                measures: [Measures::of(a, skipped[0]), Measures::of(b, skipped[1])],
                state_hashes: [a, b].map(state_hash),
            })
        })
    })???;
    // Two more worlds are about to be made.
    drop((a, b));
    diff.parting = parting(&tracks, limit)?;
    diff.same &= diff.parting.is_none();
    Ok(diff)
}

fn open_tapped(builder: Builder, options: &Options) -> Result<Runtime> {
    // As a plugin, so that it is there for the opening settings.
    let tap = |app: &mut App| {
        app.insert_resource(Tap::Accepted(Vec::new()));
    };
    options.threads.into_iter().fold(builder, Builder::threads).wake(false).plugins(tap).in_memory()
}

fn parting(tracks: &[Track; 2], limit: usize) -> Result<Option<Parting>> {
    let steps = Steps::of(tracks);
    let Some(count) = steps.until_parted()? else { return Ok(None) };
    let worlds = steps.worlds_after(count)?;
    let [a, b] = worlds.both();
    let input = |side: usize, world| -> Result<_> {
        let at = steps.pairs[count - 1][side];
        let Some(input) = tracks[side].inputs.get(at) else { return Ok(None) };
        let subject = input.copy(world)?.input.any_subject();
        let label = subject.and_then(|id| label(world, id));
        Ok(Some(InputAt {
            number: at as u64 + 1,
            time: input.time,
            kind: input.kind,
            subject,
            label,
        }))
    };
    Ok(Some(Parting {
        same_input: !(steps.ends_unequal && count == steps.pairs.len()),
        input: [input(0, a)?, input(1, b)?],
        differences: differences(a, b, limit)?,
    }))
}
