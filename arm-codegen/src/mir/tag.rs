//! What a function carries along for a debugger. No pass may base a decision on any of it.

use std::hash::{Hash, Hasher};

/// Where an instruction came from. All tags are equal, so that they cannot change the code.
///
/// A pass that rewrites an instruction keeps its tag. One that adds an instruction need not give it any.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Tag(#[expect(dead_code)] u32);

impl Tag {
    pub const NONE: Tag = Tag(0);

    pub fn new(index: usize) -> Tag {
        Tag(index as u32 + 1)
    }
}

impl PartialEq for Tag {
    fn eq(&self, _: &Tag) -> bool {
        true
    }
}

impl Hash for Tag {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
