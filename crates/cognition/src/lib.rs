//! Estimates a person's working state from their activity.
