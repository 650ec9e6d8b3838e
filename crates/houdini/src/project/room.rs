//! The folder that a studio's artists share for their stores.

use std::{fs, io, path::Path};

use cortexel::Result;

use super::cannot;
use crate::policy::Policy;

/// Makes the policy's `stores` so that every login can add its folder, whoever comes first. Only a
/// login's folder and what is in it are private.
pub fn make_room(policy: &Policy) -> Result<()> {
    let Some(stores) = &policy.stores else { return Ok(()) };
    // Sticky, as /tmp is, so that no one can move another's folder.
    create(stores, 0o1777).map_err(cannot("create", stores))?;
    let own = super::login_folder(stores);
    create(&own, 0o700).and_then(|()| require_own(&own)).map_err(cannot("keep stores in", &own))
}

/// A folder that is there is left as it is.
fn create(folder: &Path, mode: u32) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    folder.parent().map_or(Ok(()), |it| create(it, 0o755))?;
    match fs::create_dir(folder) {
        Err(_) if folder.is_dir() => Ok(()),
        made => made.and_then(|()| set_mode(folder, mode)),
    }
}

#[cfg(unix)]
fn set_mode(folder: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

/// Anyone may have made a folder with this login's name.
#[cfg(unix)]
fn require_own(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    let us = tempfile::tempfile_in(folder)?.metadata()?.uid();
    let is_ours = fs::metadata(folder)?.uid() == us;
    if is_ours { Ok(()) } else { Err(io::Error::other("it belongs to another user")) }
}

#[cfg(not(unix))]
fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

#[cfg(not(unix))]
fn require_own(_: &Path) -> io::Result<()> {
    Ok(())
}
