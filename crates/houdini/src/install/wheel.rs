//! Builds the Python package, for a command that was built without one.

use std::{env, fs, io, path::Path, process::Command};

use cortexel::{Error, Result};

use super::{Origin, files::PYTHON};
use crate::project::cannot;

/// The checkout that this program was built from, which may since have gone. `cargo install --git`
/// keeps its own for a while.
pub fn own_checkout() -> &'static Path {
    let own = Path::new(env!("CARGO_MANIFEST_DIR"));
    own.ancestors().nth(2).unwrap_or(own)
}

/// Has pip build a wheel of `checkout` in the empty folder `scratch`. What pip prints goes to
/// standard error.
pub fn build_wheel(checkout: &Path, scratch: &Path) -> Result<Origin> {
    // Absolute, or pip would take a bare name for a package to download.
    let checkout = std::path::absolute(checkout).map_err(cannot("read", checkout))?;
    if !checkout.join("crates/py/Cargo.toml").is_file() {
        return Err(Error::Invalid(format!(
            "there is no checkout of Cortexel in {}; clone one, and name it with --build DIR",
            checkout.display()
        )));
    }
    let (wheels, mut pip) = (scratch.join("wheels"), Command::new(PYTHON));
    pip.args(["-m", "pip", "wheel", "--no-deps", "--wheel-dir"]).args([&wheels, &checkout]);
    // Otherwise gigabytes would stay in a checkout that only Cargo knows of.
    let target = env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| scratch.join("target").into());
    // `-m` looks in the working folder first, which might hold any `pip.py`.
    pip.env("CARGO_TARGET_DIR", target).current_dir(scratch);
    let why = match pip.stdout(io::stderr()).status() {
        Ok(status) => match fs::read_dir(&wheels).into_iter().flatten().flatten().next() {
            Some(wheel) if status.success() => return Ok(Origin::Wheel(wheel.path())),
            _ => "pip built no wheel".to_owned(),
        },
        Err(error) => format!("cannot run {PYTHON} ({error})"),
    };
    Err(Error::Invalid(format!(
        "{why}. --build needs Rust, and Python 3.10 or later with pip; or give a wheel with --wheel"
    )))
}
