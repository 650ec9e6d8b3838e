//! Renders one frame, and judges that by its file.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant, SystemTime},
};

use cortexel::acting::ToolFailure;
use cortexel_frames::{Error, Image};
use serde::Serialize;
use serde_json::{Value, json};

use super::setup::{Setup, slashed};
use crate::{Host, Outcome, template};

/// The longest side of a preview.
pub(super) const PREVIEW: usize = 384;
/// The type of the failure of a render that ended with no image.
pub(super) const NO_IMAGE: &str = "NoImage";
const GLANCE: Duration = Duration::from_millis(50);

/// What is changed for one render. The names are those of `templates/render_overrides.json`.
#[derive(Clone, Default, PartialEq, Serialize)]
pub(super) struct Overrides {
    pub size: Option<[u64; 2]>,
    /// The percentage of the usual size, if there is no `size`.
    pub scale: Option<u64>,
    pub samples: Option<u64>,
    /// Whether Houdini waits for the renderer. Otherwise it does so only if it has no interface.
    pub waits: Option<bool>,
}

impl Overrides {
    /// Those that are set.
    pub fn to_json(&self) -> Value {
        let mut fields = json!(self);
        if let Value::Object(fields) = &mut fields {
            fields.retain(|_, value| !value.is_null());
        }
        fields
    }
}

pub(super) struct Order<'a> {
    pub frame: f64,
    pub file: &'a Path,
    pub overrides: &'a Overrides,
    /// How long to wait for the file.
    pub patience: Duration,
}

pub(super) fn patience(arguments: &Value) -> Duration {
    Duration::try_from_secs_f64(arguments["frame_timeout"].as_f64().unwrap_or(0.0))
        .unwrap_or_default()
}

fn stamp(file: &Path) -> Option<(SystemTime, u64)> {
    let facts = file.metadata().ok()?;
    Some((facts.modified().ok()?, facts.len()))
}

/// Overrides last for one visit to the main thread, so the artist never sees or saves them.
pub(super) fn render(host: &Host, setup: &Setup, order: &Order) -> Outcome<Image> {
    let is_stopped = || host.call.is_cancelled() || host.bridge.pump.is_closed();
    let Order { frame, file, overrides, patience } = *order;
    let waits = overrides.waits.unwrap_or(!setup.has_ui);
    let mut values = overrides.to_json();
    (values["rop"], values["file"]) = (json!(setup.rop_path()), json!(slashed(file)));
    values["settings"] = json!(setup.settings().map(|it| &it.path));
    values["waits"] = json!(waits);
    let sets = template::named("render_overrides", &values)?.ops;

    if is_stopped() {
        return Err(ToolFailure::new("Cancelled", format!("stopped before frame {frame}")));
    }
    let (mut seen, id) = (stamp(file), setup.rop.as_ref().map(|it| it.id));
    let launch = json!({"op": "render", "node": setup.rop_path(), "session_id": id, "frame": frame, "overrides": sets});
    host.ask(launch)?;

    let (began, name) = (Instant::now(), file.display());
    let mut why = "no new file is there".to_owned();
    loop {
        if let Some(now) = stamp(file).filter(|&now| Some(now) != seen) {
            seen = Some(now);
            match Image::open(file) {
                Ok(image) => return Ok(image),
                Err(error @ (Error::Unsupported(_) | Error::TooLarge(..))) => {
                    return Err(ToolFailure::new("UnreadableImage", format!("{name}: {error}")));
                }
                Err(error) => why = error.to_string(),
            }
        }
        let running = "The renderer may still be running";
        let (kind, message) = if waits {
            (
                NO_IMAGE,
                format!(
                    "frame {frame} ended, but for {name}, {why}. Check the licence and the ROP's log"
                ),
            )
        } else if is_stopped() {
            ("Cancelled", format!("stopped during frame {frame}. {running}"))
        } else if began.elapsed() > patience {
            let seconds = patience.as_secs_f64();
            (
                "Timeout",
                format!(
                    "after {seconds} s, for {name}, {why}. {running}; if so, raise frame_timeout"
                ),
            )
        } else {
            // A half-written file is read again at each glance, so they grow rarer.
            thread::sleep((began.elapsed() / 10).clamp(GLANCE / 10, GLANCE * 10));
            continue;
        };
        return Err(ToolFailure::new(kind, message));
    }
}
