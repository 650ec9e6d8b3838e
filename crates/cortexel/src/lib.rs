//! A headless ECS runtime for agent memory and working state.
