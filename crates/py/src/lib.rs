//! The native half of the Python package. `python/cortexel` gives it its public shape, and hands
//! it vectors as bytes and whatever is seldom used as JSON.

mod acting;
mod audit;
mod callback;
mod composition;
mod delegates;
mod error;
mod forecast;
mod handle;
mod houdini;
mod inquiry;
mod mcp;
mod memory;
mod palette;
mod perception;
mod person;
mod runtime;
mod site;
mod socket;
mod sweep;
mod turns;
mod verification;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `cortexel` command, and returns its exit status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    site::note_running_package(py);
    py.detach(|| cortexel_cli::main(arguments))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        acting::{Call, Desk, ToolContext},
        audit::Auditor,
        composition::Composer,
        delegates::Delegates,
        forecast::{
            evaluate_forecast, export_forecast, forecast_warning, install_forecast, train_forecast,
        },
        handle::after_fork,
        houdini::Bridge,
        inquiry::Inquirer,
        main,
        mcp::Mcp,
        memory::{Hit, Memory},
        palette::palette_tools,
        perception::{NodeWatch, Perceiver},
        person::Person,
        runtime::{Clock, Runtime},
        site::{Policy, ProjectStore, changed_stages, houdini_assets, missing_key, take_in_stage},
        socket::SocketServer,
        sweep::{diff, grid_points, sweep_csv, sweep_points, sweep_svg},
        turns::{Conversations, Turn},
        verification::Claims,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const MOST_POINTS: usize = cortexel::sweep::MOST_POINTS;
}
