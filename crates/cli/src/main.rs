//! The `cortexel` command.

use std::process::ExitCode;

/// Inputs are made on one thread and freed on another, which system allocators do slowly. The
/// library leaves this choice to its host.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    cortexel_cli::main(std::env::args_os()).into()
}
