//! What-if runs: a [`sweep`] over a grid of settings, and a [`diff`] of two runs.
//!
//! ```
//! use cortexel::{Runtime, Scene, sweep::{Grid, Options, Source, sweep}};
//!
//! let text = r#"Scene(start: "2026-03-09", script: [Remember(text: "Fog"), Wait("1 day"), Sleep])"#;
//! let source = Source::Scene(Scene::parse("fog.ron", text)?.into());
//! let grid = Grid::parse(["memory.half_life_seconds=3600,86400"])?;
//! let table = sweep(&source, &grid, &Runtime::builder, &Options::default())?;
//! assert_eq!([table.rows[0].measures.archived, table.rows[1].measures.archived], [1, 0]);
//! # Ok::<(), cortexel::Error>(())
//! ```

mod chart;
mod differences;
mod grid;
mod lockstep;
mod measures;
mod parting;
mod points;
mod source;
mod table;
mod tape;

pub(crate) use self::tape::{Tap, copy_content, uncopyable};
pub use self::{
    differences::{Difference, Differences, Field, differences},
    grid::{Grid, MOST_POINTS, parse_axis},
    measures::Measures,
    parting::{Diff, InputAt, Parting, diff},
    points::{sweep, sweep_points},
    source::{Options, Source},
    table::{Row, Table, plain},
};
