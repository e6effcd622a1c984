//! What firmware needs of its memory. So far that is the [`stack`], of our own code or of any linked [`image`].
//!
//! Nothing here prints or starts threads: work runs in the caller's rayon pool.

pub mod image;
pub mod stack;
