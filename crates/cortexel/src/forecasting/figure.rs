//! An evaluation as a picture.

use super::{Accuracy, Evaluation, FACETS, Judged, Origin, Share};
use crate::plot::{Figure, Panel};

impl Evaluation {
    /// For each set of sessions, the accuracy at both horizons and the calibration of the risk.
    pub fn figure(&self) -> Figure {
        let titles = self.sets.iter().map(|set| {
            let seen = if set.maybe_trained_on > 0 { ", some perhaps trained on" } else { "" };
            format!("{}: {} scored{seen}.", set.title, set.sessions)
        });
        let note = format!("{} {}", titles.collect::<Vec<_>>().join(" "), self.caveat);
        let figure = Figure::new(format!("Forecasts of {}", self.model_name())).note(note);
        self.sets.iter().flat_map(panels).fold(figure, Figure::panel)
    }
}

fn percent(share: Share) -> f64 {
    share.ratio().map_or(f64::NAN, |ratio| 100.0 * ratio)
}

fn panels(set: &Judged) -> Vec<Panel> {
    let origin = if set.origin == Origin::Recorded { "Recorded" } else { "Synthetic" };
    let accuracy = |rows: &[Accuracy]| {
        Panel::bars(format!("{origin}: {} ahead", rows[0].horizon), FACETS)
            .values("forecast", rows.iter().map(|row| percent(row.right).round()))
            .values("same as now", rows.iter().map(|row| percent(row.same_as_now).round()))
            .y_label("% right")
            .y_range(0.0, 100.0)
    };
    let bins = set.scores.calibration.bins.iter();
    let calibration = Panel::lines(format!("{origin}: RED within 5"))
        .points("forecast", bins.map(|bin| (100.0 * bin.risk, percent(bin.red))))
        .x_label("risk given, %")
        .y_label("happened, %")
        .x_range(0.0, 100.0)
        .y_range(0.0, 100.0)
        .diagonal();
    set.scores.accuracy.chunks(FACETS.len()).map(accuracy).chain([calibration]).collect()
}
