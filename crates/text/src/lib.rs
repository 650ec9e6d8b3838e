//! Terms, dates and BM25 search over text. A query is text, never syntax.

mod dates;
mod decode;
mod keys;
mod lexicon;
mod markup;
mod postings;
mod terms;

pub use dates::named_periods;
pub use decode::decoded;
pub use lexicon::{Lexicon, Match};
pub use markup::escaped;
pub use terms::for_each_term;
