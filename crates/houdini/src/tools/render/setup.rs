//! A render node, and the LOPs above it that decide what it writes.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use cortexel::acting::ToolFailure;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Host, Outcome, failure::invalid, template};

/// A node with a role in `templates/render_survey.json`, which also names its values.
#[derive(Clone, Deserialize)]
pub(super) struct Part {
    pub path: String,
    pub role: String,
    pub id: i64,
    pub values: Value,
    /// The image that it names at each frame.
    #[serde(default)]
    files: Vec<String>,
}

impl Part {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.values[name].as_str().filter(|it| !it.is_empty())
    }
}

#[derive(Clone, Deserialize)]
pub(super) struct Setup {
    pub rop: Option<Part>,
    /// The render nodes that might have been meant.
    rops: Vec<String>,
    pub lop: Option<String>,
    /// Nearest to the render first.
    pub chain: Vec<Part>,
    /// The node that the artist sees, if the render does not.
    pub unseen_display: Option<String>,
    pub frames: Vec<f64>,
    pub has_ui: bool,
}

/// Houdini reads a backslash as an escape.
pub(super) fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The names of the parameters that the survey reads.
pub(super) fn parms_of_note() -> Outcome<Vec<Value>> {
    let survey = template::named("render_survey", &json!({}))?;
    let roles = survey.ops.iter().filter_map(|op| op["roles"].as_array()).flatten();
    Ok(roles.filter_map(|it| it["reads"].as_object()).flat_map(|it| it.values().cloned()).collect())
}

impl Setup {
    /// `asked` may have a `rop` or a `lop`, and `frames`.
    pub fn survey(host: &Host, asked: Value) -> Outcome<Self> {
        let found = host.ask_all(template::named("render_survey", &asked)?)?.pop();
        serde_json::from_value(found.unwrap_or_default())
            .map_err(|error| ToolFailure::new("HostError", error.to_string()))
    }

    /// That of the ROP named, or else of the scene's only one. Null `frames` are the present one.
    pub fn of_rop(host: &Host, rop: &Value, frames: Value) -> Outcome<Self> {
        let setup = Self::survey(host, json!({"rop": rop, "frames": frames}))?;
        match (&setup.rop, setup.rops.as_slice()) {
            (Some(_), _) => Ok(setup),
            (None, []) => Err(ToolFailure::new(
                "NotFound",
                "there is no USD Render ROP in /stage or /out; add one after the last LOP",
            )),
            (None, rops) => Err(invalid(format!("name one render node: {}", rops.join(", ")))),
        }
    }

    pub fn rop_path(&self) -> &str {
        self.rop.as_ref().map_or("", |it| &it.path)
    }

    pub fn rop_text(&self, name: &str) -> Option<&str> {
        self.rop.as_ref()?.text(name)
    }

    /// The Karma settings that the ROP names, or else the nearest.
    pub fn settings(&self) -> Option<&Part> {
        let named = self.rop_text("settings");
        let mut all = self.chain.iter().filter(|it| it.role == "settings");
        all.find(|it| named.is_none() || it.text("prim") == named)
    }

    /// The ROP's own first and last frame and step, unless it renders only the present one.
    pub fn own_range(&self) -> Option<[f64; 3]> {
        let rop = self.rop.as_ref().filter(|it| it.values["has_range"] != 0)?;
        serde_json::from_value(rop.values["range"].clone()).ok()
    }

    /// A whole size, where a side that is not given keeps the picture's shape.
    pub fn size(&self, given: [Option<u64>; 2]) -> Outcome<Option<[u64; 2]>> {
        let own = self.rop.as_ref().filter(|it| it.text("size_mode") == Some("specific"));
        let own = own.or(self.settings()).map(|it| it.values["size"].clone());
        let own = own.and_then(|it| serde_json::from_value::<[u64; 2]>(it).ok());
        let scaled = |side: u64, by: u64, of: u64| ((side * by + of / 2) / of.max(1)).max(1);
        match (given, own) {
            ([None, None], _) => Ok(None),
            ([Some(width), Some(height)], _) => Ok(Some([width, height])),
            ([Some(width), None], Some([x, y])) => Ok(Some([width, scaled(width, y, x)])),
            ([None, Some(height)], Some([x, y])) => Ok(Some([scaled(height, x, y), height])),
            _ => Err(invalid("the picture's shape is not known, so give both width and height")),
        }
    }

    /// The image of each frame, which must be one that can be checked.
    pub fn files(&self) -> Outcome<Vec<PathBuf>> {
        let settings = self.settings().map(|it| &it.path);
        let above =
            self.chain.iter().filter(|it| it.role != "settings" || Some(&it.path) == settings);
        let names_one = |it: &&Part| it.files.first().is_some_and(|file| !file.is_empty());
        let refused = |why: String| Err(ToolFailure::new("BadOutput", why));
        let Some(Part { files, path, .. }) = self.rop.iter().chain(above).find(names_one) else {
            return refused("no node names an image; set the ROP's Override Output Image".into());
        };
        for file in files {
            let kind = Path::new(file).extension().unwrap_or_default();
            if !(kind.eq_ignore_ascii_case("exr") || kind.eq_ignore_ascii_case("png")) {
                return refused(format!("{path} writes {file}; only EXR and PNG can be checked"));
            }
            // It is given back to the ROP, which would expand these.
            if !Path::new(file).is_absolute() || file.contains(['`', '$', '<']) {
                return refused(format!("{path} writes {file}; use a plain path, as under $HIP"));
            }
        }
        if HashSet::<&String>::from_iter(files).len() < files.len() {
            return refused(format!(
                "{path} writes several frames to one file; put $F4 in its name"
            ));
        }
        Ok(files.iter().map(PathBuf::from).collect())
    }
}
