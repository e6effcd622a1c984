//! A parallel interprocedural fixpoint engine, and LLVM attribute inference built on it.
//!
//! The [`engine`] knows no IR, and is all that remains without the `ir` feature.

pub mod engine;
