//! Trains, judges and installs the model behind forecasts.
//!
//! ```
//! use cortexel::{Runtime, forecasting::{EvalOptions, Source}};
//!
//! let generated = Source::Generated { sessions: 100, seed: 1, persistence: 0.5 };
//! let evaluation = Runtime::in_memory()?.evaluate_forecast(&generated, &EvalOptions::default())?;
//! let [_, fifth] = evaluation.sets[0].scores.all_four();
//! assert!(fifth.right.count > fifth.same_as_now.count);
//! # Ok::<(), cortexel::Error>(())
//! ```

mod buffer;
mod corpus;
mod evaluate;
mod figure;
mod model;
mod score;
mod table;
mod train;

pub(crate) use self::model::{Unusable, changes_the_model, is_blank};
pub use self::{
    buffer::{ANCHORS, MAX_LIVED},
    corpus::{Origin, Source, is_held_out},
    evaluate::{EvalOptions, Evaluation, Judged},
    model::{load_model, save_model},
    score::{Accuracy, Calibration, FACETS, RiskBin, Scores, Share, Warnings},
    table::Table,
    train::{Buffer, Training},
};
