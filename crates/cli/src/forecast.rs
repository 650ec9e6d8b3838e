//! `cortexel forecast`. The comments on arguments are the text of `--help`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use cortexel::{
    Runtime, Skipped,
    forecast::Model,
    forecasting::{self, EvalOptions, Evaluation, Judged, Share, Source, Training},
};
use serde_json::json;

use crate::{
    DONE, Output,
    show::{
        page::Page,
        printable,
        units::{counted, number},
    },
    store::Store,
    upkeep::has_extension,
};

#[derive(Args)]
pub struct Forecast {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Train a model, and install it if it beats the installed one on held-out sessions
    Train {
        /// Transcripts, recordings, stores or .ron scenes [default: the store]
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Also write the new model to this folder as XGBoost JSON, whether it wins or not
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Score the installed model beside the answer "same as now"
    Eval(Eval),
    /// Write the installed model to a folder as XGBoost JSON
    Export {
        /// The folder
        dir: PathBuf,
    },
    /// Install a model from a folder of XGBoost JSON, without judging it
    Install {
        /// The folder
        dir: PathBuf,
    },
    /// Print features and labels as JSON, to train a model elsewhere
    Table {
        /// Transcripts, recordings, stores or .ron scenes [default: the store]
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Use this many generated sessions
        #[arg(long, value_name = "N", conflicts_with = "paths")]
        generated: Option<u64>,
    },
    /// Go back to the built-in model
    Reset,
}

#[derive(Args)]
struct Eval {
    /// Transcripts, recordings, stores or .ron scenes [default: the store, or generated sessions
    /// if it has nothing to score]
    #[arg(value_name = "PATH", conflicts_with_all = ["generated", "persistence", "seed"])]
    paths: Vec<PathBuf>,
    /// Score on this many generated sessions [default: 2000]
    #[arg(long, value_name = "N")]
    generated: Option<u64>,
    /// Their persistence, from 0 to 1 [default: 0.5]
    #[arg(long, value_name = "P")]
    persistence: Option<f64>,
    /// Their seed [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Score the model in this folder in place of the installed one
    #[arg(long, value_name = "DIR")]
    model: Option<PathBuf>,
    /// Score every session, even those that the model may have been trained on
    #[arg(long)]
    all_sessions: bool,
    /// Draw the accuracy and the calibration
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

pub fn forecast(forecast: Forecast, store: &Store, output: &Output) -> Result<u8> {
    match forecast.action {
        Action::Train { paths, out } => train(paths, out, store, output)?,
        Action::Eval(arguments) => eval(arguments, store, output)?,
        Action::Export { dir } => {
            // A slip in the store's name must not put the built-in model over a trained one.
            let is_trained = forecasting::load_model(&dir).is_ok_and(|it| it != *Model::built_in());
            if is_trained { store.existing()? } else { store.or_empty()? }
                .export_forecast_model(&dir)?;
            let dir = dir.to_string_lossy();
            output.print(&json!({ "exported": dir }), || {
                format!("Wrote the model to {}\n", printable(&dir))
            })?;
        }
        Action::Install { dir } => {
            // Read first, so that a wrong model makes no store.
            let model = forecasting::load_model(&dir)?;
            store.create()?.install_forecast_model(&model)?;
            output.print(&json!({ "installed": true }), || "Installed the model\n".into())?;
        }
        Action::Table { paths, generated } => {
            // Not the seed that `eval` scores on by default.
            let invent =
                |sessions| Source::Generated { sessions, seed: u64::MAX, persistence: 0.5 };
            let table =
                store.or_empty()?.forecast_table(&generated.map_or(source(paths), invent))?;
            Output { json: true }.print(&table, String::new)?;
        }
        Action::Reset => {
            store.or_empty()?.reset_forecast_model()?;
            output.print(&json!({ "reset": true }), || "The built-in model is in use\n".into())?;
        }
    }
    Ok(DONE)
}

fn source(paths: Vec<PathBuf>) -> Source {
    if paths.is_empty() { Source::World } else { Source::Paths(paths) }
}

fn train(paths: Vec<PathBuf>, out: Option<PathBuf>, store: &Store, output: &Output) -> Result<()> {
    let had_store = Runtime::is_store(store.path()?);
    let training = store.or_empty()?.train_forecast(&source(paths), out.as_deref())?;
    // A store is made only once there is a model to keep in it.
    if training.installed && !had_store {
        store.create()?.install_forecast_model(&training.model)?;
    }
    mention(&training.skipped);
    output.print(&training, || {
        let written = out.map(|dir| printable(&dir.to_string_lossy()));
        let written = written.map(|dir| format!("Wrote the new model to {dir}\n"));
        show_training(&training) + &written.unwrap_or_default()
    })
}

fn eval(eval: Eval, store: &Store, output: &Output) -> Result<()> {
    ensure!(eval.plot.iter().all(|it| has_extension(it, &["svg"])), "--plot needs a .svg file");
    let model = eval.model.map(forecasting::load_model).transpose()?;
    let options = EvalOptions { model, all_sessions: eval.all_sessions };
    let runtime = store.or_empty()?;
    let generated = Source::Generated {
        sessions: eval.generated.unwrap_or(2_000),
        seed: eval.seed.unwrap_or(0),
        persistence: eval.persistence.unwrap_or(0.5),
    };
    let is_asked = eval.generated.or(eval.seed).is_some() || eval.persistence.is_some();
    let is_generated = is_asked || eval.paths.is_empty() && !runtime.has_forecast_windows()?;
    let source = if is_generated { generated } else { source(eval.paths) };
    let evaluation = runtime.evaluate_forecast(&source, &options)?;
    if let Some(file) = &eval.plot {
        evaluation.figure().save(file)?;
    }
    mention(&evaluation.skipped);
    output.print(&evaluation, || show_evaluation(&evaluation))
}

pub fn mention(skipped: &[Skipped]) {
    if !skipped.is_empty() {
        let count = counted(skipped.len() as u64, "item");
        let _ = writeln!(io::stderr(), "note: {count} could not be read; `replay` lists them");
    }
}

fn percent(share: Share) -> String {
    share.ratio().map_or_else(|| "-".into(), |ratio| format!("{:.1}%", 100.0 * ratio))
}

fn out_of(share: Share) -> String {
    format!("{} of {}", number(share.count), number(share.of))
}

fn show_training(training: &Training) -> String {
    let Training { old, new, buffer, .. } = training;
    let mut page = Page::new(true);
    page.line(format!(
        "Trained on {} of {} from {}, and {} synthetic anchors",
        number(buffer.kept),
        counted(buffer.lived, "observation"),
        counted(training.training_sessions, "session"),
        number(buffer.anchors),
    ));
    let synthetic = training.held_out_synthetic;
    let origins = [
        (training.held_out_sessions - synthetic, "recorded session"),
        (synthetic, "synthetic session"),
    ];
    let origins =
        origins.into_iter().filter(|it| it.0 > 0).map(|(count, noun)| counted(count, noun));
    page.heading("Held out", &origins.collect::<Vec<_>>().join(" and "));
    let header = ["", "surprise", "right 1 ahead", "right 5 ahead", "Brier"].map(String::from);
    let rows = [("installed", old), ("new", new)].map(|(name, scores)| {
        let [next, fifth] = scores.all_four().map(|row| percent(row.right));
        [name.into(), fixed(scores.surprise), next, fifth, fixed(scores.calibration.brier)]
    });
    page.table("<>>>>", [header].into_iter().chain(rows));
    let change = format!("{:.4}", training.gain.abs());
    page.line(match training.installed {
        true => format!("\nInstalled the new model: its surprise is {change} lower."),
        false if training.gain == 0.0 => "\nKept the installed model: the new one ties.".into(),
        false => format!("\nKept the installed model: the new one's surprise is {change} higher."),
    });
    if training.installed && !training.learnt_risks {
        page.line(
            "The risk of red is forecast as before: these sessions could not show a better way.",
        );
    }
    page.finish()
}

fn fixed(value: Option<f64>) -> String {
    value.map_or_else(|| "-".into(), |value| format!("{value:.4}"))
}

fn show_evaluation(evaluation: &Evaluation) -> String {
    let mut page = Page::new(true);
    page.line(format!("Scored {}. {}", evaluation.model_name(), evaluation.caveat));
    evaluation.sets.iter().for_each(|set| show_set(&mut page, set));
    page.finish()
}

fn show_set(page: &mut Page, set: &Judged) {
    let scores = &set.scores;
    let size = [(set.sessions, "session"), (scores.forecasts, "forecast")];
    page.heading(&set.title, &size.map(|(count, noun)| counted(count, noun)).join(", "));
    for note in &set.notes {
        page.line(format!("  {note}"));
    }
    if scores.forecasts == 0 {
        return;
    }
    page.line("");
    let header = ["ahead", "state", "right", "same as now", "right on changes", "changes", "of"];
    let rows = scores.accuracy.iter().map(|row| {
        let [right, same, on_changes] =
            [row.right, row.same_as_now, row.right_on_changes].map(percent);
        let [changes, all] = [row.right_on_changes.of, row.right.of].map(number);
        [row.horizon.to_string(), row.facet.into(), right, same, on_changes, changes, all]
    });
    page.table("><>>>>>", [header.map(String::from)].into_iter().chain(rows));

    let (caught, precision) = (scores.warnings.onsets_caught, scores.warnings.precision);
    let row = |name: &str, share| [name.into(), out_of(share), percent(share)];
    let false_alarms = Share { count: precision.of - precision.count, ..precision };
    let early = number(scores.warnings.onsets_too_early);
    page.line("");
    page.table(
        "<>>",
        [
            row("RED onsets warned of, up to 5 before", caught),
            ["More RED onsets, before any forecast".into(), early, String::new()],
            row("Warnings that RED followed", precision),
            row("False alarms", false_alarms),
        ],
    );

    let calibration = &scores.calibration;
    if calibration.bins.is_empty() {
        return;
    }
    page.line("");
    let header = ["risk of RED within 5", "mean", "happened", "forecasts"].map(String::from);
    let rows = calibration.bins.iter().map(|bin| {
        let range = format!("{:.0}–{:.0}%", 100.0 * bin.range.0, 100.0 * bin.range.1);
        [range, format!("{:.1}%", 100.0 * bin.risk), percent(bin.red), number(bin.red.of)]
    });
    page.table("<>>>", [header].into_iter().chain(rows));
    let [brier, base] = [calibration.brier, calibration.brier_of_base_rate].map(fixed);
    page.line(format!("  Brier score {brier}; a constant risk would get {base}"));
}
