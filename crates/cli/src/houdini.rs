//! `cortexel houdini`. The comments on the arguments are the text of `--help`.

use std::{
    env,
    io::{self, Write},
    path::{self, Path, PathBuf},
};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use cortexel::Runtime;
use cortexel_houdini::{
    install::{
        Account, Installed, Origin, Plugin, RUNNING_PACKAGE, Removed, Target, build_wheel,
        installed_policy, own_checkout,
    },
    policy::Policy,
    project::{Project, outdated_stages},
};
use serde_json::json;
use tempfile::TempDir;

use crate::{DONE, Output, show::printable};

const MISSING: &str = "the plugin will not load yet. It needs the cortexel Python package, which \
    this program and python3 both lack, so only its hooks were installed. Run this command again \
    with --build to build the package from source (it takes some minutes), or with --wheel FILE \
    if you have a wheel";

#[derive(Args)]
pub struct Houdini {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Install the plugin for Houdini 20.5, 21 and 22, or update it
    Install {
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        package: Package,
    },
    /// Remove the plugin. Stores and a studio's policy stay
    Uninstall(Place),
    /// Print the folder of your store for a project, to give to --store
    Store {
        /// The project's folder [default: $JOB]
        job: Option<PathBuf>,
        /// Your studio's policy, if it moves the stores [default: the one that Houdini would find]
        #[arg(long, value_name = "FILE")]
        policy: Option<PathBuf>,
    },
}

#[derive(Args)]
struct Place {
    /// A Houdini preference folder, such as ~/houdini21.0 [default: each that you have]
    #[arg(long, value_name = "DIR")]
    prefs: Vec<PathBuf>,
    /// A folder for HOUDINI_PACKAGE_DIR, which can then be moved and made read-only
    #[arg(long, value_name = "DIR", conflicts_with = "prefs")]
    studio: Option<PathBuf>,
    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Args)]
#[group(multiple = false)]
struct Package {
    /// Take the Python package from this wheel [default: the package that runs this command, or
    /// python3's]
    #[arg(long, value_name = "FILE")]
    wheel: Option<PathBuf>,
    /// Take it from this folder, such as a site-packages
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    /// Build it with pip from this checkout [default: the one that Cargo built this command from]
    #[arg(long, value_name = "DIR", conflicts_with = "dry_run")]
    build: Option<Option<PathBuf>>,
}

impl Package {
    /// With a wheel that is built comes its folder, which goes when it is dropped.
    fn origin(self) -> Result<(Option<Origin>, Option<TempDir>)> {
        let Some(checkout) = self.build else {
            let given = self.wheel.map(Origin::Wheel).or(self.from.map(Origin::Folder));
            return Ok((given.or_else(Origin::find), None));
        };
        // A wheel was built in some temporary folder, whose name anyone may have taken since.
        ensure!(
            checkout.is_some() || RUNNING_PACKAGE.get().is_none(),
            "this command came with its Python package; leave out --build"
        );
        let (checkout, scratch) = (checkout.as_deref().unwrap_or(own_checkout()), TempDir::new()?);
        Ok((Some(build_wheel(checkout, scratch.path())?), Some(scratch)))
    }
}

impl Place {
    fn targets(&self) -> Result<Vec<Target>> {
        if let Some(folder) = &self.studio {
            return Ok(vec![Target::Studio(path::absolute(folder)?)]);
        }
        let mut folders = self.prefs.clone();
        if folders.is_empty() {
            folders = Account::present().preference_folders();
            folders.retain(|it| it.is_dir());
        }
        folders.iter().map(|it| Ok(Target::Preferences(path::absolute(it)?))).collect()
    }
}

pub fn houdini(houdini: Houdini, output: &Output) -> Result<u8> {
    match houdini.action {
        Action::Install { place, package } => install(&place, package, output),
        Action::Uninstall(place) => uninstall(&place, output),
        Action::Store { job, policy } => {
            let policy = policy.map_or_else(installed_policy, Policy::read)?;
            let job = job.or_else(|| env::var_os("JOB").map(Into::into)).unwrap_or_default();
            let project = Project::of(&job, None, &policy)?;
            if !Runtime::is_store(&project.store) {
                let warning = "there is no store there yet. If Houdini has opened this project, \
                    run this with its HOUDINI_PACKAGE_DIR, or give --policy";
                writeln!(io::stderr(), "warning: {warning}")?;
            }
            output.print(&project, || format!("{}\n", shown(&project.store)))
        }
    }
    .map(|()| DONE)
}

fn install(place: &Place, package: Package, output: &Output) -> Result<()> {
    let targets = place.targets()?;
    ensure!(
        !targets.is_empty(),
        "found no preference folder of Houdini 20.5, 21 or 22; start Houdini once to make one, or \
         name it with --prefs DIR"
    );
    let (origin, _scratch) = package.origin()?;
    let plugin = Plugin::new(origin.as_ref())?;
    let install = |is_dry_run| -> cortexel::Result<Vec<Installed>> {
        targets.iter().map(|it| it.install(&plugin, is_dry_run)).collect()
    };
    // A refusal in one folder comes before anything is written in another.
    let installed =
        install(true).and_then(|it| if place.dry_run { Ok(it) } else { install(false) })?;
    let missing = origin.is_none().then_some(MISSING);
    let report = json!({
        "dry_run": place.dry_run,
        "installed": serde_json::to_value(&installed)?,
        "package_from": origin.as_ref().map(|it| it.path().to_string_lossy()),
        "self_contained": origin.is_some(),
        "missing": missing,
    });
    output.print(&report, || {
        let mut text = String::new();
        let verb = if place.dry_run { "Would write" } else { "Wrote" };
        for Installed { package_file, plugin, files, sample_policy } in &installed {
            text += &format!("{verb} {}\n", shown(package_file));
            text += &format!("  and {files} files in {}\n", shown(plugin));
            if let Some(sample) = sample_policy {
                text +=
                    "Put the package file's folder on HOUDINI_PACKAGE_DIR. For a policy, edit\n";
                text += &format!("  {} and save it there as policy.json\n", shown(sample));
            }
        }
        if !place.dry_run && missing.is_none() {
            text += "Restart Houdini, and choose Cortexel in a pane's New Pane Tab Type menu.\n";
        }
        text
    })?;
    missing.iter().try_for_each(|it| writeln!(io::stderr(), "\nWARNING: {it}."))?;
    Ok(())
}

fn uninstall(place: &Place, output: &Output) -> Result<()> {
    let mut all = Removed::default();
    for target in place.targets()? {
        let Removed { removed, kept } = target.uninstall(place.dry_run)?;
        all.removed.extend(removed);
        all.kept.extend(kept);
    }
    let mut report = serde_json::to_value(&all)?;
    report["dry_run"] = place.dry_run.into();
    output.print(&report, || {
        let verb = if place.dry_run { "Would remove" } else { "Removed" };
        let removed = all.removed.iter().map(|it| format!("{verb} {}\n", shown(it)));
        let kept = all.kept.iter().map(|it| format!("Kept what we did not write: {}\n", shown(it)));
        let end = match all.removed.is_empty() {
            true => "There is nothing of the plugin's to remove.\n",
            false => "Your stores are untouched.\n",
        };
        String::from_iter(removed.chain(kept)) + end
    })
}

/// After `forget`: names the stages published from this store that still hold what it erased.
pub fn warn_of_published(runtime: &Runtime, store: &Path) -> Result<()> {
    for stage in outdated_stages(runtime, store)? {
        let advice = "publish again from Houdini to take it out";
        let stage = shown(&stage);
        writeln!(io::stderr(), "warning: {stage} still has a memory that you forgot; {advice}")?;
    }
    Ok(())
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}
