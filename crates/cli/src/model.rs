//! `cortexel model`: installing and listing the models that embed text.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use cortexel::{
    Progress,
    embed::{self, HASH_DIMENSION, MiniLm, Source},
};
use serde_json::json;

use crate::{DONE, Output, progress::Bar, show::printable};

#[derive(Args)]
pub struct Model {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Install a model from huggingface.co (or HF_ENDPOINT), or mend a damaged one
    Pull {
        /// The model
        #[arg(ignore_case = true)]
        name: Name,
        /// Take model.onnx and tokenizer.json from this folder, without the network
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
    },
    /// Show the embedders, and which are installed
    List,
}

#[derive(Clone, Copy, ValueEnum)]
enum Name {
    /// all-MiniLM-L6-v2 (91 MB)
    Minilm,
}

pub fn model(model: Model, output: &Output) -> Result<u8> {
    match model.action {
        Action::Pull { name: Name::Minilm, from } => pull(from, output)?,
        Action::List => list(output)?,
    }
    Ok(DONE)
}

fn pull(from: Option<PathBuf>, output: &Output) -> Result<()> {
    let path = {
        let bar = Bar::new();
        let progress = |done, total| bar.update(Progress { stage: "pulling", done, total });
        embed::pull(&from.map_or_else(Source::hub, Source::Folder), &progress)?
    };
    let path = path.to_string_lossy();
    output.print(&json!({ "name": "minilm", "path": path }), || {
        format!("minilm is installed at {}\n", printable(&path))
    })
}

fn list(output: &Output) -> Result<()> {
    let path = MiniLm::path_in(&embed::models_folder()?);
    let path = MiniLm::is_installed().then(|| path.to_string_lossy());
    let models = json!([
        { "name": "hash", "dimension": HASH_DIMENSION, "installed": true, "path": null },
        { "name": "minilm", "dimension": MiniLm::DIMENSION, "installed": path.is_some(), "path": path },
    ]);
    output.print(&models, || {
        let state = match &path {
            Some(path) => format!("installed at {}", printable(path)),
            None => "not installed: run `cortexel model pull minilm`".into(),
        };
        format!("hash    built in\nminilm  {state}\n")
    })
}
