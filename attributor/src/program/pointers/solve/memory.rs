//! Loads and stores.
//!
//! An object has a cell for each shape in which it is written, and one for each in which it is read. An edge joins a
//! written cell to each read cell that it overlaps, so fields need no types, and unions and odd sizes need no rules.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::copies::Forwarding;
use super::{Cause, Edge, NodeId, Origin, Owner, Passage, Solver, Use};
use crate::program::pointers::sets::{Address, Flags, ListId, ObjectId, Region, Set};
use crate::program::pointers::template::{Access, Local, Tag};
use crate::program::pointers::{Offsets, constants};

/// An object has this many cells that span several offsets, for writing and for reading. Then they span all of it.
const MOST_SPANNING_CELLS: usize = 48;
/// With more addresses than this, the accesses through one list share their edges.
const FEW_ADDRESSES: usize = 3;

/// The bytes that an access may touch: `size` of them, from any start in `region`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Shape {
    pub region: Region,
    pub size: u32,
    pub tag: Tag,
}

impl Shape {
    pub const WHOLE: Self = Self::untagged(Region::ANYWHERE, 1);
    pub const PLAIN_DATA: Self = Self::untagged(Region::PlainData, 1);

    pub const fn untagged(region: Region, size: u32) -> Self {
        Self { region, size, tag: Tag::Anything }
    }

    fn exact(self) -> Option<i64> {
        self.region.offsets().exact()
    }
}

/// The cells of one object for one direction.
#[derive(Default)]
pub(super) struct Side {
    exact: BTreeMap<(i64, Shape), NodeId>,
    largest_exact: u32,
    spanning: Vec<(Shape, NodeId)>,
}

impl Side {
    pub fn get(&self, shape: Shape) -> Option<NodeId> {
        match shape.exact() {
            Some(offset) => self.exact.get(&(offset, shape)).copied(),
            None => self.spanning.iter().find(|&&(other, _)| other == shape).map(|&(_, node)| node),
        }
    }

    fn insert(&mut self, shape: Shape, node: NodeId) {
        match shape.exact() {
            Some(offset) => {
                self.exact.insert((offset, shape), node);
                self.largest_exact = self.largest_exact.max(shape.size);
            }
            None => self.spanning.push((shape, node)),
        }
    }

    /// At least those that overlap `shape`.
    pub fn near(&self, shape: Shape) -> SmallVec<[(Shape, NodeId); 8]> {
        let offsets = shape.region.offsets();
        let low = offsets.lowest().map_or(i64::MIN, |lowest| lowest - i64::from(self.largest_exact));
        let high = offsets.highest().map_or(i64::MAX, |highest| highest + i64::from(shape.size));
        let exact = self.exact.range((low, Shape::WHOLE)..).take_while(|((offset, _), _)| *offset < high);
        exact.map(|(&(_, shape), &node)| (shape, node)).chain(self.spanning.iter().copied()).collect()
    }
}

#[derive(Default)]
pub(super) struct Cells {
    pub written: Side,
    read: Side,
    /// The copies that are made of the object's bytes.
    pub forwardings: Vec<Forwarding>,
    /// How many of the written cells copies have made.
    pub copied_in: usize,
}

/// The nodes that stand for an access through any of a list of addresses.
#[derive(Default)]
pub(super) struct Memos {
    loads: FxHashMap<(ListId, Access), NodeId>,
    stores: FxHashMap<(ListId, Access), NodeId>,
    /// Whether a list has a function that is only declared, and so may be a mere symbol.
    symbols: FxHashMap<ListId, bool>,
}

impl Solver<'_> {
    pub(super) fn load(&mut self, used: Use, pointers: Set, access: Access, to: NodeId) {
        self.send(to, Set::of_flags(access.value_without_an_object(pointers.flags)), used.cause());
        let count = self.graph.lists[pointers.list].len();
        let mut sink = to;
        if count > FEW_ADDRESSES {
            if let Some(&junction) = self.memos.loads.get(&(pointers.list, access)) {
                return self.connect(junction, to);
            }
            sink = self.new_node(Owner::Junction);
            self.memos.loads.insert((pointers.list, access), sink);
            self.connect(sink, to);
        }
        for index in 0..count {
            let address = self.graph.lists[pointers.list][index];
            if self.may_reach_neighbours(address, access) {
                self.send(sink, Set::FOREIGN, used.cause());
            }
            if let Some(shape) = self.shape(address, access) {
                let cell = self.reader(address.object, shape);
                self.connect(cell, sink);
            }
        }
    }

    pub(super) fn store(&mut self, used: Use, pointers: Set, access: Access, value: NodeId) {
        if self.may_be_foreign(pointers, access) {
            self.leak(value, used.cause());
        }
        let count = self.graph.lists[pointers.list].len();
        let mut source = value;
        if count > FEW_ADDRESSES && self.graph.trace.is_none() {
            if let Some(&junction) = self.memos.stores.get(&(pointers.list, access)) {
                return self.connect(value, junction);
            }
            source = self.new_node(Owner::Junction);
            self.memos.stores.insert((pointers.list, access), source);
            self.connect(value, source);
        }
        for index in 0..count {
            let address = self.graph.lists[pointers.list][index];
            if self.may_reach_neighbours(address, access) {
                self.leak(source, used.cause());
            }
            if let Some(shape) = self.shape(address, access).filter(|_| self.graph.objects[address.object].is_writable)
            {
                let cell = self.writer(address.object, shape);
                self.note_store(used, source, cell);
                self.connect(source, cell);
            }
        }
    }

    /// Whether a write through `pointers` may be to foreign memory.
    pub(super) fn may_be_foreign(&mut self, pointers: Set, access: Access) -> bool {
        let module = self.subject.ir.module();
        let is_a_symbol = |address: &Address| matches!(self.graph.objects[address.object].origin, Origin::Code(global) if module[global].is_declaration());
        let has_a_symbol = self
            .memos
            .symbols
            .entry(pointers.list)
            .or_insert_with(|| self.graph.lists[pointers.list].iter().any(is_a_symbol));
        pointers.flags.intersects(access.foreign_if) || *has_a_symbol
    }

    /// Whether an access may be to another entry of a table that the linker gathers.
    pub(super) fn may_reach_neighbours(&self, address: Address, access: Access) -> bool {
        let (object, ir) = (&self.graph.objects[address.object], self.subject.ir);
        let is_within = || {
            let offsets = address.region.offsets().plus(access.step.total());
            let end = offsets.highest()? + i64::from(access.size?);
            Some(offsets.lowest()? >= 0 && end <= self.subject.declared.size(&object.typing)? as i64)
        };
        matches!(object.origin, Origin::Variable(global) if ir.may_be_a_table_entry(global))
            && is_within() != Some(true)
    }

    fn note_store(&mut self, used: Use, value: NodeId, cell: NodeId) {
        self.graph
            .trace
            .iter_mut()
            .for_each(|trace| _ = trace.stores.entry((value, cell)).or_insert((used.instance, used.at)));
    }

    /// Nothing, if the access is out of bounds.
    fn shape(&self, address: Address, access: Access) -> Option<Shape> {
        let region = self.accessed(address, access)?;
        if let Origin::Code(_) | Origin::Text | Origin::Local(_, Local::VariadicTail) =
            self.graph.objects[address.object].origin
        {
            return Some(Shape::WHOLE);
        }
        let size = access.size.unwrap_or(1);
        match region {
            Region::PlainData => Some(Shape { tag: access.tag, ..Shape::PLAIN_DATA }),
            _ => Some(Shape {
                region: Region::At(self.within(address.object, region.offsets(), size)?),
                size,
                tag: access.tag,
            }),
        }
    }

    /// The cells of `object`. The first to ask puts its initialiser there.
    pub(super) fn cells(&mut self, object: ObjectId) -> &mut Cells {
        if self.cells[object].is_none() {
            self.cells[object] = Some(Box::default());
            self.initialise(object);
        }
        self.cells[object].get_or_insert_default()
    }

    fn initialise(&mut self, object: ObjectId) {
        let module = self.subject.ir.module();
        match self.graph.objects[object].origin {
            origin @ (Origin::Code(_) | Origin::Text) => {
                let flags = match origin {
                    // Programs declare a linker's symbols as functions.
                    Origin::Code(global) if module[global].is_declaration() => Flags::FOREIGN,
                    Origin::Code(_) => Flags::STRAY,
                    _ => Flags::NUMBER,
                };
                let cell = self.writer(object, Shape::WHOLE);
                self.send(cell, Set::of_flags(flags), Cause::Initial);
            }
            Origin::Variable(global) if let Some(initializer) = module[global].initializer() => {
                constants::for_each_part(module, initializer, &mut |offset, size, content| {
                    let region = Region::At(Offsets::exactly(offset as i64));
                    let cell = self
                        .writer(object, u32::try_from(size).map_or(Shape::WHOLE, |size| Shape::untagged(region, size)));
                    let set = self.set_of(content);
                    self.send(cell, set, Cause::Initial);
                });
            }
            Origin::Variable(_) | Origin::Local(..) => {}
        }
    }

    pub(super) fn reader(&mut self, object: ObjectId, shape: Shape) -> NodeId {
        let side = &self.cells(object).read;
        if let Some(cell) = side.get(shape) {
            return cell;
        } else if side.spanning.len() >= MOST_SPANNING_CELLS && shape.exact().is_none() && shape != Shape::WHOLE {
            return self.reader(object, Shape::WHOLE);
        }
        let cell = self.new_node(Owner::Cell(object));
        self.cells(object).read.insert(shape, cell);
        for written in self.cells(object).written.near(shape) {
            self.join(object, written, (shape, cell));
        }
        cell
    }

    pub(super) fn writer(&mut self, object: ObjectId, shape: Shape) -> NodeId {
        let side = &self.cells(object).written;
        if let Some(cell) = side.get(shape) {
            return cell;
        } else if side.spanning.len() >= MOST_SPANNING_CELLS && shape.exact().is_none() && shape != Shape::WHOLE {
            return self.writer(object, Shape::WHOLE);
        }
        let cell = self.new_node(Owner::Cell(object));
        self.cells(object).written.insert(shape, cell);
        for read in self.cells(object).read.near(shape) {
            self.join(object, (shape, cell), read);
        }
        for index in 0..self.cells(object).forwardings.len() {
            let forwarding = self.cells(object).forwardings[index];
            self.copies.plan(object, (shape, cell), forwarding);
        }
        cell
    }

    fn join(&mut self, object: ObjectId, (written, from): (Shape, NodeId), (read, to): (Shape, NodeId)) {
        self.graph.work += 1;
        if written.region.offsets().overlap(written.size, read.region.offsets(), read.size) {
            self.add_edge(from, Edge { to, passage: self.passage(object, written, read) });
        }
    }

    /// What the rules of the source language say about two shapes whose bytes may meet.
    pub(super) fn passage(&self, object: ObjectId, written: Shape, read: Shape) -> Passage {
        let is_pointer_member = |shape: Shape| {
            let typing = &self.graph.objects[object].typing;
            self.subject.declared.is_within_a_pointer(typing, shape.region.offsets(), shape.size)
        };
        match (written.tag, read.tag) {
            _ if written.region == Region::PlainData && is_pointer_member(read) => Passage::AgainstTheRules,
            _ if read.region == Region::PlainData && is_pointer_member(written) => Passage::Spill,
            (Tag::Number, Tag::Pointer) | (Tag::Pointer, Tag::Number) => Passage::AgainstTheRules,
            (Tag::CopiedPointer, Tag::Number) => Passage::ToNumber,
            _ => Passage::Free,
        }
    }
}
