//! Inputs, ids, time, settings and the schedule of a Cortexel world.
