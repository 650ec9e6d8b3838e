//! The `cortexel` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    cortexel_cli::main(std::env::args_os()).into()
}
