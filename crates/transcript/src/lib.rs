//! Reads Claude Code, Codex and OpenTelemetry recordings.
