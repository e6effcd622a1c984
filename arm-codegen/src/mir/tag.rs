//! What a function carries along for a debugger. No pass may base a decision on any of it.

use std::hash::{Hash, Hasher};

use attributor_ir::{IdVec, InstId};
use smallvec::SmallVec;

use super::{Fixed, Function, Label, Op, Origin, Reg, VReg};

/// Where an instruction came from. All tags are equal, so that they cannot change the code.
///
/// A pass that rewrites an instruction keeps its tag. One that adds an instruction need not give it any.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Tag(u32);

impl Tag {
    pub const NONE: Tag = Tag(0);

    pub fn new(index: usize) -> Tag {
        Tag(index as u32 + 1)
    }

    pub fn index(self) -> Option<usize> {
        (self.0 as usize).checked_sub(1)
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

/// What the passes leave behind about one function, if debug information is wanted.
///
/// In selection, a tag is the index of an IR instruction. From allocation on, it is an index into `originals`.
#[derive(Clone, Debug, Default)]
pub struct Trail {
    /// The values that hold the result of each IR instruction.
    pub results: IdVec<InstId, SmallVec<[Reg; 4]>>,
    pub arguments: Vec<SmallVec<[Reg; 4]>>,
    /// Each instruction as it was in SSA form, and the tag that it had then.
    pub originals: Vec<(Tag, Op)>,
    pub origins: IdVec<VReg, Origin>,
    /// The registers that hold block parameters where their blocks start.
    pub params: Vec<(Label, Fixed)>,
    /// The first of each pair has taken the place of the second.
    pub merges: Vec<[Tag; 2]>,
}

impl Trail {
    pub fn rename(&mut self, rename: impl Fn(Reg) -> Reg) {
        self.results.values_mut().iter_mut().chain(&mut self.arguments).flatten().for_each(|it| *it = rename(*it));
    }

    /// The tag for an instruction that takes the place of another.
    pub fn merge(&mut self, kept: Tag, gone: Tag) -> Tag {
        if kept.index().and(gone.index()).is_none() {
            return Tag::NONE;
        }
        self.merges.push([kept, gone]);
        kept
    }
}

impl Function {
    /// Notes what each instruction is in SSA form, and gives it a tag of its own.
    pub fn record_originals(&mut self, labels: &[Label]) {
        let Some(trail) = &mut self.trail else { return };
        trail.origins = self.values.clone();
        for &label in labels {
            for inst in &mut self.blocks[label].insts {
                trail.originals.push((inst.tag, inst.op));
                inst.tag = Tag::new(trail.originals.len() - 1);
            }
        }
    }
}
