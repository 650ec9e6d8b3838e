//! Moneta's files.

mod layer;
mod logs;
mod row;
mod snapshot;

pub(crate) use self::{
    layer::layer,
    logs::{cold_log, wal},
    row::Row,
    snapshot::snapshot,
};
