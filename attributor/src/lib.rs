//! A parallel interprocedural fixpoint engine, and LLVM attribute inference built on it.
//!
//! | To | See |
//! | --- | --- |
//! | Infer facts about a module, query them and write them out | [`infer()`], [`Facts`] |
//! | Find the targets of indirect calls, and what pointers point to | [`program::pointers`] |
//! | Add an attribute of your own | [`infer_with`], [`attributes`], [`program`] |
//! | Have it explained and written like a built-in one | [`Inference`], [`Config::with`] |
//! | Rewrite a module with the facts | [`rewrites`] |
//! | Solve over a program type of your own | [`engine`], which is all that remains without the `ir` feature |
//!
//! Nothing here prints or starts threads: work runs in the caller's rayon pool, and logs go to `tracing`.

#[cfg(feature = "ir")]
pub mod attributes;
#[cfg(feature = "ir")]
mod config;
#[cfg(feature = "ir")]
pub mod effects;
pub mod engine;
#[cfg(feature = "ir")]
mod facts;
#[cfg(feature = "ir")]
mod gains;
#[cfg(feature = "ir")]
mod infer;
#[cfg(feature = "ir")]
mod location;
#[cfg(feature = "ir")]
pub mod names;
#[cfg(feature = "ir")]
pub mod program;
#[cfg(feature = "ir")]
mod question;
#[cfg(feature = "ir")]
pub mod rewrites;

#[cfg(feature = "ir")]
pub use {
    attributes::Kind,
    config::Config,
    facts::{Explanation, Fact, Facts, Inference, Link, Manifest, PositionKind, Premise, Subject},
    gains::Gain,
    infer::{infer, infer_with},
    location::Location,
    program::linkage::is_exact,
    question::{Question, UnknownQuestion},
};

/// Runs the examples in the manual.
#[cfg(all(doctest, feature = "ir"))]
#[doc = include_str!("../../docs/writing-attributes.md")]
struct Manual;

#[cfg(all(doctest, feature = "ir"))]
#[doc = include_str!("../../docs/optimize.md")]
struct ManualOfRewrites;
