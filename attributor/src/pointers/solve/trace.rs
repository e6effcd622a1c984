//! Records how things first came to each node, when an explanation is wanted.

use attributor_ir::InstId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::NodeId;
use crate::pointers::sets::{Address, Flags, ObjectId};

/// Why a node has something, or why an object has escaped.
#[derive(Clone, Copy, Debug)]
pub(in crate::pointers) enum Cause {
    /// The program's text puts it there.
    Initial,
    /// An edge from this node.
    From(NodeId),
    /// A rule of this node, for this instruction.
    Flow(NodeId, Option<InstId>),
    /// This instruction goes through the pointer in this node, which is unknown.
    Through(NodeId, Option<InstId>),
    /// Foreign code has this object.
    Escaped(ObjectId),
    Public,
    WrongType,
    TooMany,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::pointers) enum Item {
    /// Any of the flags.
    Unknown,
    Object(ObjectId),
}

#[derive(Default)]
pub(in crate::pointers) struct Trace {
    /// The objects whose addresses are followed.
    pub followed: FxHashSet<ObjectId>,
    pub arrivals: FxHashMap<(NodeId, Item), Cause>,
    pub escapes: FxHashMap<ObjectId, Cause>,
}

impl Trace {
    pub(super) fn note(&mut self, node: NodeId, flags: Flags, addresses: &[Address], cause: Cause) {
        let objects = addresses.iter().map(|address| address.object).filter(|object| self.followed.contains(object));
        for item in objects.map(Item::Object).chain((!flags.is_empty()).then_some(Item::Unknown)) {
            self.arrivals.entry((node, item)).or_insert(cause);
        }
    }

    pub(super) fn note_escape(&mut self, object: ObjectId, cause: Cause) {
        self.escapes.insert(object, cause);
    }
}
