//! The cortexel command.
