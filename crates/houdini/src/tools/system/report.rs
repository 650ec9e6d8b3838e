//! Files in the project's reports folder.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::Path,
};

use cortexel::acting::ToolFailure;
use serde_json::{Value, json};

use crate::{Host, Outcome, failure::invalid, tools::scene::text};

const FOLDER: &str = "reports";

pub(super) fn write(host: &Host, arguments: &Value) -> Outcome {
    let (relative, content) = (text(&arguments["relative_path"]), text(&arguments["content"]));
    let names = Vec::from_iter([FOLDER].into_iter().chain(relative.split(['/', '\\'])));
    // Windows drops the dots and spaces that end a name, and reads a colon as a drive or stream.
    let is_odd = |name: &&str| {
        name.is_empty()
            || name.ends_with(['.', ' '])
            || name.contains(|it: char| it == ':' || it.is_control())
    };
    if names.iter().any(is_odd) {
        let advice = "give a path within the reports folder, such as shot010/notes.md";
        return Err(invalid(format!("{relative:?} will not do; {advice}")));
    }
    let mut path = host.bridge.options.project.clone();
    if !path.is_absolute() {
        return Err(invalid("there is no project folder; set $JOB"));
    }
    for name in names {
        path.push(name);
        if path.is_symlink() {
            let link = path.display();
            return Err(invalid(format!("{link} is a link, which may lead out of the reports")));
        }
    }
    let is_replaced = path.exists();
    if is_replaced && arguments["overwrite"] != true {
        return Err(invalid(format!("{} exists; pass overwrite to replace it", path.display())));
    }
    let draft = is_replaced.then(|| path.with_file_name(format!(".{}.tmp", host.call.id())));
    save(&path, draft.as_deref(), content)
        .map_err(|it| ToolFailure::new("OSError", format!("{}: {it}", path.display())))?;
    Ok(json!({"path": path.display().to_string(), "bytes": content.len(), "replaced": is_replaced}))
}

/// With a `draft`, the old file stays whole until the new one is.
fn save(path: &Path, draft: Option<&Path>, content: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().ok_or(ErrorKind::InvalidInput)?)?;
    let new = draft.unwrap_or(path);
    let written = File::create_new(new)?.write_all(content.as_bytes());
    let placed = written.and_then(|()| draft.map_or(Ok(()), |draft| fs::rename(draft, path)));
    placed.inspect_err(|_| drop(fs::remove_file(new)))
}
