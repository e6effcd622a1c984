//! The cap on the memory and time that decoding may take.
//!
//! Bitcode shares types, constants and strings that text repeats, so a few bytes can stand for any amount of text.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::refusal::{Refusal, Result};
use crate::limits;

/// The bytes of records and of text that all threads together may make.
pub(super) struct Budget {
    limit: u64,
    spent: AtomicU64,
}

impl Budget {
    pub(super) fn for_file(bytes: usize) -> Self {
        let limit = limits::BITCODE_ALLOWANCE + limits::BITCODE_EXPANSION * bytes as u64;
        Self { limit: limit.min(2 * limits::TEXT_BYTES as u64), spent: AtomicU64::new(0) }
    }

    pub(super) fn charge(&self, bytes: usize) -> Result<()> {
        self.spent.fetch_add(bytes as u64, Relaxed);
        self.check()
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.spent.load(Relaxed) <= self.limit { Ok(()) } else { Err(Refusal::TooLarge) }
    }

    /// Refuses, before it is made, one piece that would exceed the whole budget.
    #[inline]
    pub(super) fn check_room(&self, bytes: usize) -> Result<()> {
        if bytes as u64 <= self.limit { Ok(()) } else { Err(Refusal::TooLarge) }
    }
}
