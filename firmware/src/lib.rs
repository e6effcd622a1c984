//! What firmware needs of its memory. So far that is the [`stack`].
//!
//! Nothing here prints or starts threads: work runs in the caller's rayon pool.

pub mod stack;
