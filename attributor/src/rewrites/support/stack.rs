//! How much stack the locals of a chain of calls take. Saved registers and spills are left to the code generator.

use attributor_ir::BlockId;
use attributor_ir::edit::{Draft, Edit};

use super::address::local_size;

/// The bytes of the locals that last as long as the frame.
pub fn frame_size(edit: &Edit<'_>, body: &Draft) -> u64 {
    body.insts_of(BlockId::ENTRY).filter_map(|inst| local_size(edit, body, inst)).fold(0, u64::saturating_add)
}

/// The deepest chain of calls from a function, whatever the code that is not seen may need.
#[derive(Clone, Copy, Debug, Default)]
pub struct Depth {
    seen: u64,
    /// The most that is in use when such code is called, if any is.
    at_unseen: Option<u64>,
}

impl Depth {
    pub const UNSEEN: Self = Self { seen: 0, at_unseen: Some(0) };

    pub fn max(self, other: Self) -> Self {
        Self { seen: self.seen.max(other.seen), at_unseen: self.at_unseen.max(other.at_unseen) }
    }

    pub fn plus(self, bytes: u64) -> Self {
        let add = |depth: u64| depth.saturating_add(bytes);
        Self { seen: add(self.seen), at_unseen: self.at_unseen.map(add) }
    }

    pub fn is_within(self, limit: Self) -> bool {
        self.seen <= limit.seen && self.at_unseen.unwrap_or(0) <= limit.at_unseen.unwrap_or(limit.seen)
    }
}
