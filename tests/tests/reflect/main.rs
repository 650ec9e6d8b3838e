//! Reflection, each system switched on and off.
