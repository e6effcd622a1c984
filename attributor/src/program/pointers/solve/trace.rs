//! Records how things first came to each node, when an explanation is wanted.

use attributor_ir::InstId;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{InstanceId, NodeId};
use crate::program::pointers::sets::{Address, Flags, ObjectId};

/// Why a node has something, or why an object has escaped.
#[derive(Clone, Copy, Debug)]
pub(in crate::program::pointers) enum Cause {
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
    /// Its address became a number, and this node uses such a number as a pointer.
    SetAside {
        pointer: NodeId,
    },
    Public,
    WrongType,
    TooMany,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::program::pointers) enum Item {
    Flag(Flags),
    Object(ObjectId),
}

#[derive(Default)]
pub(in crate::program::pointers) struct Trace {
    /// The objects whose addresses are followed.
    pub followed: FxHashSet<ObjectId>,
    pub arrivals: IndexMap<(NodeId, Item), Cause, FxBuildHasher>,
    /// The store that joins a value to a cell.
    pub stores: FxHashMap<(NodeId, NodeId), (InstanceId, Option<InstId>)>,
    /// With the number of arrivals until then.
    pub escapes: FxHashMap<ObjectId, (Cause, usize)>,
    /// Why all that a node holds escapes.
    pub leaks: FxHashMap<NodeId, Cause>,
}

impl Trace {
    pub(super) fn note(&mut self, node: NodeId, flags: Flags, addresses: &[Address], cause: Cause) {
        let objects = addresses.iter().map(|address| address.object).filter(|object| self.followed.contains(object));
        for item in objects.map(Item::Object).chain(flags.iter().map(Item::Flag)) {
            self.arrivals.entry((node, item)).or_insert(cause);
        }
    }

    /// The flag that best explains why `node` is unknown, of the first `count` arrivals.
    pub fn worst_flag(&self, node: NodeId, count: usize) -> Option<Item> {
        let flags = [Flags::FOREIGN, Flags::ODD, Flags::NUMBER, Flags::STRAY].map(Item::Flag);
        flags.into_iter().find(|&flag| self.arrivals.get_index_of(&(node, flag)).is_some_and(|index| index < count))
    }

    pub(super) fn note_escape(&mut self, object: ObjectId, cause: Cause) {
        self.escapes.insert(object, (cause, self.arrivals.len()));
    }
}
