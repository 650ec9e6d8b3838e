//! Exact top-k search by cosine, weighted per row.
//!
//! A search scans small integer codes whose error is bounded, and computes in full precision only
//! the rows that the bound cannot rule out. It returns what a plain scan returns, bit for bit, on
//! every CPU and thread count. `docs/recall-kernel.md` has the layout and the proof.
//! [`SparseIndex`] trades that promise for speed on many rows.
//!
//! ```
//! use cortexel_index::{Index, search};
//!
//! let mut index = Index::new(2);
//! index.push(&[1.0, 0.0])?;
//! index.push(&[3.0, 4.0])?;
//!
//! // The first row is nearer, but has faded.
//! let weights = [0.25_f32, 1.0];
//! let hits = search(&index.blocks(), &[1.0, 0.0], 1, &weights[..], None, None)?;
//! assert_eq!((hits[0].row, hits[0].score), (1, 0.6));
//! # Ok::<(), cortexel_index::IndexError>(())
//! ```

mod block;
mod codes;
mod error;
mod index;
mod kernel;
mod mask;
mod quantise;
mod query;
mod scan;
mod score;
mod search;
mod shortlist;
mod sparse;
mod vector;
mod weights;

pub use block::Block;
pub use codes::{CodeLine, Codes, GROUP_ROWS, GroupFactors};
pub use error::IndexError;
pub use index::Index;
pub use kernel::Kernel;
pub use mask::RowMask;
pub use score::Hit;
pub use search::{search, search_many, worth_threads};
pub use sparse::{Masks, SparseCode, SparseIndex};
pub use vector::{MAX_DIMENSION, check_vector};
pub use weights::{UnitWeight, Weights};
