//! Tests of the whole library, in `tests/`; their data is in `data/`.
