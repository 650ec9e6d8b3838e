//! Exact weighted top-k cosine search.
