//! A crash-safe journal that several processes share.
