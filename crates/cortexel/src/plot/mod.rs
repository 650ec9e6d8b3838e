//! Small charts as SVG: lines with markers and grouped bars, in panels that share a legend.
//!
//! ```
//! use cortexel::plot::{Figure, Panel};
//!
//! let accuracy = Panel::bars("Accuracy", ["1 ahead", "5 ahead"])
//!     .values("forecast", [0.81, 0.62])
//!     .values("same as now", [0.76, 0.41]);
//! let calibration = Panel::lines("Calibration")
//!     .points("forecast", [(0.1, 0.08), (0.5, 0.55), (0.9, 0.86)])
//!     .x_label("predicted")
//!     .y_label("observed")
//!     .diagonal();
//! let svg = Figure::new("Forecasts").panel(accuracy).panel(calibration).to_svg();
//! assert!(svg.starts_with("<svg"));
//! ```
//!
//! A figure brings its own background and follows the reader's light or dark scheme. Series differ
//! in marker, dash and hatching as well as in colour. Values that are not finite are left out.

mod axis;
mod draw;
mod style;

use std::{fs, path::Path};

use crate::{Error, Result};

/// Panels in rows, under one title and one legend. A series looks the same in every panel.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Figure {
    title: String,
    note: String,
    panels: Vec<Panel>,
}

/// One chart.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Panel {
    title: String,
    x_label: String,
    y_label: String,
    /// The names under groups of bars. Without them, the series are lines.
    groups: Option<Vec<String>>,
    series: Vec<Series>,
    x_range: Option<(f64, f64)>,
    y_range: Option<(f64, f64)>,
    has_diagonal: bool,
}

#[derive(Clone, Debug)]
struct Series {
    name: String,
    points: Vec<(f64, f64)>,
}

impl Figure {
    /// A figure with no panels yet.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// Puts a line of small print under the title.
    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    /// Adds a panel.
    pub fn panel(mut self, panel: Panel) -> Self {
        self.panels.push(panel);
        self
    }

    /// The figure as one `<svg>` element, for a file or for a place in a page.
    pub fn to_svg(&self) -> String {
        draw::figure(self)
    }

    /// Writes the figure to a file, in place of what was there.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        fs::write(&path, self.to_svg()).map_err(Error::io("write", path.as_ref()))
    }
}

impl Panel {
    /// A chart of lines, to be added with [`points`](Self::points). An axis with no fixed range is
    /// logarithmic if its values are above zero and span a factor of 50.
    pub fn lines(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// A chart of bars from zero in named groups, to be added with [`values`](Self::values).
    pub fn bars(title: impl Into<String>, groups: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { groups: Some(groups.into_iter().map(Into::into).collect()), ..Self::lines(title) }
    }

    /// Adds a series of `(x, y)`, joined in the order given. An empty name has no legend.
    pub fn points(
        mut self,
        name: impl Into<String>,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let finite = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite());
        self.series.push(Series { name: name.into(), points: finite.collect() });
        self
    }

    /// Adds a series with one value for each group.
    pub fn values(self, name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        self.points(name, values.into_iter().enumerate().map(|(at, value)| (at as f64, value)))
    }

    /// Names the horizontal axis.
    pub fn x_label(self, label: impl Into<String>) -> Self {
        Self { x_label: label.into(), ..self }
    }

    /// Names the vertical axis.
    pub fn y_label(self, label: impl Into<String>) -> Self {
        Self { y_label: label.into(), ..self }
    }

    /// Makes the horizontal axis linear, and has it cover at least this range.
    pub fn x_range(self, low: f64, high: f64) -> Self {
        Self { x_range: Some((low, high)), ..self }
    }

    /// Makes the vertical axis linear, and has it cover at least this range.
    pub fn y_range(self, low: f64, high: f64) -> Self {
        Self { y_range: Some((low, high)), ..self }
    }

    /// Draws `y = x` for reference. Axes with no range of their own then cover 0 to 1.
    pub fn diagonal(self) -> Self {
        let unit = Some((0.0, 1.0));
        let (x_range, y_range) = (self.x_range.or(unit), self.y_range.or(unit));
        Self { has_diagonal: true, x_range, y_range, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        let text = "</text><b>&\"\u{0}";
        let panel = Panel::bars(text, [text]).values(text, [1.0]).x_label(text).y_label(text);
        let svg = Figure::new(text).note(text).panel(panel).to_svg();
        assert!(svg.contains("&lt;/text&gt;&lt;b&gt;&amp;&quot;"));
        assert!(!svg.contains("<b>") && !svg.contains('\0'));
    }

    #[test]
    fn any_numbers_give_finite_coordinates() {
        let (max, nan) = (f64::MAX, f64::NAN);
        for values in [&[][..], &[0.0], &[7.0, 7.0], &[nan, 1.0], &[-max, max], &[5e-324, max]] {
            let lines = Panel::lines("").points("a", values.iter().map(|&it| (it, it)));
            let bars = Panel::bars("", ["x", "y"]).values("a", values.iter().copied());
            let svg = Figure::new("").panel(lines).panel(bars.y_range(nan, 1.0)).to_svg();
            assert!(!svg.contains("NaN") && !svg.contains("inf"), "{values:?}");
        }
    }
}
