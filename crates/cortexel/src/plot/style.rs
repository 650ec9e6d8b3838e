//! How series and text look.

/// Each is clear against both backgrounds.
const COLOURS: [&str; 7] =
    ["#2b83d6", "#e0701a", "#12a07a", "#c4609f", "#b39100", "#8670e0", "#7f8b98"];
const DASHES: [&str; 5] = ["none", "7 4", "2 3", "9 3 2 3", "13 4"];
/// Circle, square, triangle, diamond, inverted triangle, cross; each from its centre.
const MARKERS: [&str; 6] = [
    "m-3.6 0a3.6 3.6 0 1 0 7.2 0a3.6 3.6 0 1 0-7.2 0",
    "m-3.2-3.2h6.4v6.4h-6.4z",
    "m0-4.6l4.3 7.8h-8.6z",
    "m0-4.6l4.6 4.6-4.6 4.6-4.6-4.6z",
    "m0 4.6l4.3-7.8h-8.6z",
    "m-1.5-4.5h3v3h3v3h-3v3h-3v-3h-3v-3h3z",
];
const HATCHES: [&str; 6] = [
    "",
    "M-1 1l2-2M0 6l6-6M5 7l2-2",
    "M0 3h6",
    "M-1 5l2 2M0 0l6 6M5-1l2 2",
    "M2 3h2",
    "M0 3h6M3 0v6",
];

/// Scoped by a class, because a style inside an SVG applies to the whole page that holds it.
pub(super) const SHEET: &str = "\
.cx-plot{font:11px system-ui,'Segoe UI',Helvetica,Arial,'DejaVu Sans',sans-serif}\
.cx-paper{fill:#fff}.cx-plot text{fill:#57606a}.cx-grid{stroke:#e3e7eb}.cx-rule{stroke:#8c959f}\
.cx-plot .cx-title,.cx-plot .cx-heading{fill:#1f2328;font-weight:600;font-size:13px}\
.cx-plot .cx-title{font-size:16px}\
@media(prefers-color-scheme:dark){.cx-paper{fill:#14181d}.cx-plot text{fill:#aab4bf}\
.cx-grid{stroke:#2b323b}.cx-plot .cx-title,.cx-plot .cx-heading{fill:#e9eef3}}";

/// The look of the series with this place in the legend.
#[derive(Clone, Copy)]
pub(super) struct Look(pub usize);

impl Look {
    fn of(self, choices: &[&'static str]) -> &'static str {
        choices[self.0 % choices.len()]
    }

    pub fn line(self, points: &[(f64, f64)]) -> String {
        let points = String::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1} ")));
        let (colour, dashes) = (self.of(&COLOURS), self.of(&DASHES));
        format!(
            "<polyline points='{points}' fill='none' stroke='{colour}' stroke-width='1.8' \
             stroke-linejoin='round' stroke-dasharray='{dashes}'/>"
        )
    }

    pub fn marker(self, (x, y): (f64, f64)) -> String {
        format!("<path d='M{x:.1} {y:.1}{}' fill='{}'/>", self.of(&MARKERS), self.of(&COLOURS))
    }

    /// What [`bar`](Self::bar) fills with. Equal ids mean equal patterns, so figures can share a page.
    pub fn pattern(self) -> String {
        let (id, colour, hatch) = (self.0, self.of(&COLOURS), self.of(&HATCHES));
        format!(
            "<pattern id='cx-fill-{id}' width='6' height='6' patternUnits='userSpaceOnUse'>\
             <rect width='6' height='6' fill='{colour}'/>\
             <path d='M0 0{hatch}' stroke='#fff' stroke-opacity='.7' stroke-width='1.2'/></pattern>"
        )
    }

    pub fn bar(self, x: f64, y: f64, width: f64, height: f64) -> String {
        let (id, colour) = (self.0, self.of(&COLOURS));
        format!(
            "<rect x='{x:.1}' y='{y:.1}' width='{width:.1}' height='{height:.1}' \
             fill='url(#cx-fill-{id})' stroke='{colour}'/>"
        )
    }
}

/// `text` as the content of an element, without the characters that XML forbids.
pub(super) fn escaped(text: &str) -> String {
    let text =
        text.replace(|it: char| it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}'), " ");
    cortexel_text::escaped(&text).replace('"', "&quot;")
}
