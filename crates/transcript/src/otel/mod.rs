//! OpenTelemetry traces that follow the GenAI or OpenInference conventions.

mod attributes;
mod document;
mod messages;
mod span;
mod tree;

pub(crate) use document::Document;
pub(crate) use span::Span;
pub(crate) use tree::assemble;
