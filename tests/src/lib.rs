//! Tests of the whole library, in `tests/`; their data is in `data/`.

/// The pages that have Rust examples, which are compiled.
#[cfg(doctest)]
mod docs {
    #[doc = include_str!("../../docs/history.md")]
    mod history {}
    #[doc = include_str!("../../docs/importing.md")]
    mod importing {}
    #[doc = include_str!("../../docs/model-protocols.md")]
    mod model_protocols {}
    #[doc = include_str!("../../docs/profiling.md")]
    mod profiling {}
}
