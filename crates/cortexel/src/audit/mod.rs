//! Checks the record of what agents did.
