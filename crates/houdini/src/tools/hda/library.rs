//! Which asset files may be written.

use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use super::text;
use crate::{Host, Outcome, failure::invalid};

const EXTENSIONS: [&str; 6] = ["hda", "hdalc", "hdanc", "otl", "otllc", "otlnc"];

fn expanded(host: &Host, path: &str) -> Outcome<String> {
    Ok(text(&host.ask(json!({"op": "expand", "text": path}))?[0]).to_owned())
}

/// `path` with the links resolved in as much of it as exists.
fn resolved(path: &Path) -> PathBuf {
    let through =
        |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
    path.ancestors().find_map(through).unwrap_or_else(|| path.to_owned())
}

/// Where Houdini is installed.
pub(super) fn factory_folders(host: &Host) -> Outcome<Vec<PathBuf>> {
    let named = [host.bridge.options.houdini.clone(), Some(expanded(host, "$HFS")?.into())];
    Ok(named.into_iter().flatten().filter(|it| it.is_absolute()).collect())
}

fn refuse_the_factory(host: &Host, file: &Path) -> Outcome<()> {
    if factory_folders(host)?.iter().any(|it| resolved(file).starts_with(resolved(it))) {
        let file = file.display();
        return Err(invalid(format!("{file} is part of Houdini itself, which is never changed")));
    }
    Ok(())
}

/// The file for a new asset. The host sees that it does not exist at the moment of writing.
pub(super) fn new_file(host: &Host, save_path: &Value) -> Outcome<String> {
    let name = expanded(host, text(save_path))?;
    let file = Path::new(&name);
    let is_an_asset = file
        .extension()
        .is_some_and(|end| EXTENSIONS.iter().any(|it| end.eq_ignore_ascii_case(it)));
    let is_direct = file.is_absolute() && file.components().all(|it| it != Component::ParentDir);
    // Houdini expands the name once more.
    if !is_an_asset || !is_direct || name.contains(['`', '$']) {
        let example = "a full path with no .., such as $HIP/otls/rock.hda";
        return Err(invalid(format!("save_path is {example}, unlike {name:?}")));
    }
    refuse_the_factory(host, file)?;
    Ok(name)
}

/// The definition of `node`, if it may be changed and could be restored.
pub(super) fn editable(host: &Host, node: &Value) -> Outcome {
    let asset = host.ask(json!({"op": "assets", "node": node}))?[0].clone();
    let file = Path::new(text(&asset["file"]));
    refuse_the_factory(host, file)?;
    if !file.is_file() {
        let place = file.display();
        return Err(invalid(format!("the asset is in {place}; save it as one .hda file first")));
    }
    Ok(asset)
}
