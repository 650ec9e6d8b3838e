//! `sample`, `schema` and `completions`, which write out what the program has built in. The
//! comments on arguments are the text of `--help`.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, bail, ensure};
use clap::{
    Args, CommandFactory, ValueHint,
    builder::{PossibleValuesParser, TypedValueParser},
};
use clap_complete::Shell;
use cortexel::{SampleScene, Scene};
use serde_json::json;

use crate::{DONE, Output, args::Cli, show::printable, store::builder, upkeep::has_extension};

#[derive(Args)]
pub struct Sample {
    /// The scene to write out; with none, all are listed
    #[arg(value_name = "NAME", ignore_case = true, value_parser = sample_names())]
    scene: Option<SampleScene>,
    /// A new .ron file [default: NAME.ron]
    file: Option<PathBuf>,
}

fn sample_names() -> impl TypedValueParser<Value = SampleScene> {
    PossibleValuesParser::new(SampleScene::ALL.iter().map(|it| it.name))
        .try_map(|name| SampleScene::named(&name).context("there is no such scene"))
}

pub fn sample(Sample { scene, file }: Sample, output: &Output) -> Result<u8> {
    let Some(scene) = scene else { return list_samples(output) };
    let file = file.unwrap_or_else(|| format!("{}.ron", scene.name).into());
    let path = file.to_string_lossy();
    ensure!(has_extension(&file, &["ron"]), "cannot write {path}: a scene needs a .ron file");
    match File::create_new(&file).and_then(|mut it| it.write_all(scene.text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{path} is there already; name another file")
        }
        written => written.with_context(|| format!("cannot write {path}"))?,
    }
    let text = || format!("Wrote {}. Edit it, and give it to `cortexel run`.\n", printable(&path));
    output.print(&json!({ "path": path }), text).map(|()| DONE)
}

fn list_samples(output: &Output) -> Result<u8> {
    let (mut list, mut text) = (Vec::new(), String::new());
    for SampleScene { name, text: ron } in SampleScene::ALL {
        let scene = Scene::parse(name, ron)?;
        list.push(json!({"name": name, "title": scene.name()}));
        text += &format!("{name:14}{}\n", scene.name());
    }
    text += "\n`cortexel run NAME` runs one, and `cortexel sample NAME` writes it out to edit.\n";
    output.print(&list, || text).map(|()| DONE)
}

#[derive(Args)]
pub struct Schema {
    /// A folder for the schema alone, to put on PXR_PLUGINPATH_NAME
    #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
    folder: PathBuf,
}

pub fn schema(Schema { folder }: Schema, output: &Output) -> Result<u8> {
    let schema = builder().in_memory()?.usd_schema()?;
    let folder = std::path::absolute(folder)?;
    let path = folder.to_string_lossy();
    let files =
        [("plugInfo.json", schema.plug_info), ("generatedSchema.usda", schema.generated_schema)];
    // Every USD plugin has files of these names.
    for (name, _) in &files {
        let is_foreign = |it: Vec<u8>| !String::from_utf8_lossy(&it).contains("CortexelMemory");
        ensure!(
            !fs::read(folder.join(name)).is_ok_and(is_foreign),
            "{path} has another plugin's {name}; name a new folder"
        );
    }
    fs::create_dir_all(&folder)
        .and_then(|()| files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text)))
        .with_context(|| format!("cannot write in {path}"))?;
    let text = || format!("Wrote the schema. Add {} to PXR_PLUGINPATH_NAME.\n", printable(&path));
    output.print(&json!({"path": path, "files": files.map(|it| it.0)}), text).map(|()| DONE)
}

#[derive(Args)]
pub struct Completions {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn completions(Completions { shell }: Completions, output: &Output) -> Result<u8> {
    // Gathered first, since the generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "cortexel", &mut script);
    let script = String::from_utf8(script)?;
    output.print(&json!({ "script": script }), || script).map(|()| DONE)
}
