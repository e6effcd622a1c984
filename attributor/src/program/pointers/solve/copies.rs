//! Copies of memory, cell by cell.
//!
//! Each copy has an object for the bytes in transit. Its sources forward their written cells to that, and it forwards
//! its own to each destination, so the work is the sum of the two and not their product.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::Shape;
use super::{Edge, NodeId, Origin, Passage, Solver, Use};
use crate::program::pointers::Offsets;
use crate::program::pointers::declared::TypeName;
use crate::program::pointers::sets::{Address, Flags, ObjectId, Region, Set};
use crate::program::pointers::template::{Access, Local, LocalId, Step, Tag};

/// A `memmove` within one object would shift its cells for ever. After this many, they span all of it.
const MOST_COPIED_CELLS: usize = 512;
/// The plain members of a larger part of an object are not told from its pointers.
const MOST_WORDS_SEARCHED: u32 = 2048;

/// The bytes at `from` and after, `size` of them or all, are also at `to`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Forwarding {
    from: Region,
    size: Option<u32>,
    to: Address,
}

pub(super) struct Planned {
    object: ObjectId,
    cell: (Shape, NodeId),
    forwarding: Forwarding,
}

#[derive(Default)]
pub(super) struct Copies {
    known: FxHashSet<(ObjectId, Forwarding)>,
    planned: VecDeque<Planned>,
    /// For a copy and a type, the whole objects of that type that it reads.
    tails: FxHashMap<(ObjectId, TypeName), ObjectId>,
}

impl Copies {
    pub fn plan(&mut self, object: ObjectId, cell: (Shape, NodeId), forwarding: Forwarding) {
        self.planned.push_back(Planned { object, cell, forwarding });
    }

    pub fn next_to_forward(&mut self) -> Option<Planned> {
        self.planned.pop_front()
    }
}

/// Any of the first `size` bytes, or of all.
fn first_bytes(size: Option<u32>) -> Shape {
    size.map_or(Shape::untagged(Region::At(Offsets::FORWARD), 1), |size| Shape::untagged(Region::START, size))
}

impl Solver<'_> {
    pub(super) fn copy_from(&mut self, used: Use, pointers: Set, access: Access, buffer: LocalId) {
        let buffer = self.graph.instances[used.instance].object_of(buffer);
        let mut foreign = access.value_without_an_object(pointers.flags);
        if self.any_may_reach_neighbours(pointers, access) {
            foreign |= Flags::FOREIGN;
        }
        if !foreign.is_empty() {
            let cell = self.writer(buffer, first_bytes(access.size));
            self.send(cell, Set::of_flags(foreign), used.cause());
        }
        for index in 0..self.graph.lists[pointers.list].len() {
            let source = self.graph.lists[pointers.list][index];
            let Some(from) = self.start_of_copy(source, access) else { continue };
            self.add_forwarding(source.object, Forwarding { from, size: access.size, to: Address::start_of(buffer) });
            if let Some(tail) = self.tail(buffer, source.object, from) {
                self.add_forwarding(
                    source.object,
                    Forwarding { from: Region::START, size: None, to: Address::start_of(tail) },
                );
            }
        }
    }

    pub(super) fn copy_to(&mut self, used: Use, pointers: Set, access: Access, buffer: LocalId) {
        let buffer = self.graph.instances[used.instance].object_of(buffer);
        if self.may_be_foreign(pointers, access) || self.any_may_reach_neighbours(pointers, access) {
            let contents = self.reader(buffer, Shape::WHOLE);
            self.leak(contents, used.cause());
        }
        for index in 0..self.graph.lists[pointers.list].len() {
            let target = self.graph.lists[pointers.list][index];
            if !self.graph.objects[target.object].is_writable {
                continue;
            }
            let Some(region) = self.start_of_copy(target, access) else { continue };
            let to = Address { region, ..target };
            self.add_forwarding(buffer, Forwarding { from: Region::START, size: access.size, to });
            if let Some(tail) = self.tail(buffer, to.object, to.region) {
                self.add_forwarding(
                    tail,
                    Forwarding { from: Region::START, size: None, to: Address::start_of(to.object) },
                );
            }
        }
    }

    fn any_may_reach_neighbours(&self, pointers: Set, access: Access) -> bool {
        self.graph.lists[pointers.list].iter().any(|&address| self.may_reach_neighbours(address, access))
    }

    fn start_of_copy(&self, address: Address, access: Access) -> Option<Region> {
        let start = Address { region: self.accessed(address, access)?, ..address };
        Some(match self.graph.objects[address.object].origin {
            Origin::Local(_, Local::VariadicTail) => Region::ANYWHERE,
            _ if access.size.is_none() && self.advanced(start, Step::ONWARDS) == Region::PlainData => Region::PlainData,
            _ => start.region,
        })
    }

    /// A copy between plain members of two objects of one type may be of all the members from there on.
    fn tail(&mut self, buffer: ObjectId, object: ObjectId, start: Region) -> Option<ObjectId> {
        let typing = self.graph.objects[object].typing.clone();
        let name = typing.name().filter(|_| start == Region::PlainData)?;
        if let Some(&tail) = self.copies.tails.get(&(buffer, name)) {
            return Some(tail);
        }
        let tail = self.new_object(self.graph.objects[buffer].origin, typing, true);
        self.copies.tails.insert((buffer, name), tail);
        Some(tail)
    }

    fn add_forwarding(&mut self, object: ObjectId, forwarding: Forwarding) {
        self.graph.work += 1;
        if self.copies.known.insert((object, forwarding)) {
            let cells = self.cells(object);
            cells.forwardings.push(forwarding);
            for cell in cells.written.near(forwarding.source()) {
                self.copies.plan(object, cell, forwarding);
            }
        }
    }

    pub(super) fn forward(&mut self, Planned { object, cell: (written, node), forwarding }: Planned) {
        self.graph.work += 1;
        let Forwarding { from, size, to } = forwarding;
        let tag =
            if matches!(written.tag, Tag::Pointer | Tag::CopiedPointer) { Tag::CopiedPointer } else { Tag::Anything };
        let all = Shape { tag, ..first_bytes(size) };
        match (written.region, from) {
            (Region::At(offsets), Region::At(starts)) => {
                if let Some(part) = part_within(offsets.plus(starts.times(-1)), written.size, size) {
                    self.deliver(node, Shape { tag, ..part }, to, Passage::Free);
                }
            }
            (Region::PlainData, Region::START)
                if to.region == Region::START && self.have_one_type(object, to.object) =>
            {
                self.deliver(node, all, Address { region: Region::PlainData, ..to }, Passage::Free);
            }
            (Region::PlainData, Region::At(starts)) if let Some(runs) = self.plain_runs(object, starts, size) => {
                runs.into_iter().for_each(|run| self.deliver(node, Shape { tag, ..run }, to, Passage::Free));
                self.deliver(node, all, to, Passage::AgainstTheRules);
            }
            _ => self.deliver(node, all, to, self.passage(object, written, forwarding.source())),
        }
    }

    fn have_one_type(&self, first: ObjectId, second: ObjectId) -> bool {
        let [first, second] = [first, second].map(|object| self.graph.objects[object].typing.name());
        first.is_some() && first == second
    }

    /// The stretches between the declared pointers in `size` bytes from `starts`.
    fn plain_runs(&self, object: ObjectId, starts: Offsets, size: Option<u32>) -> Option<Vec<Shape>> {
        let (typing, word) = (&self.graph.objects[object].typing, self.subject.word);
        let rest = || u32::try_from(self.subject.declared.size(typing)? as i64 - starts.exact()?).ok();
        let size = size.or_else(rest).filter(|&size| size <= MOST_WORDS_SEARCHED * word)?;
        let mut runs = Vec::<(u32, u32)>::new();
        for offset in (0..size).step_by(word as usize) {
            let end = size.min(offset + word);
            match runs.last_mut() {
                _ if self.subject.declared.is_within_a_pointer(
                    typing,
                    starts.plus(Offsets::exactly(offset.into())),
                    end - offset,
                ) => {}
                Some(run) if run.1 == offset => run.1 = end,
                _ => runs.push((offset, end)),
            }
        }
        let shape = |(start, end): (u32, u32)| Shape::untagged(Region::At(Offsets::exactly(start.into())), end - start);
        Some(runs.into_iter().map(shape).collect())
    }

    /// Writes what `node` holds to `part` of the bytes at `to`.
    fn deliver(&mut self, node: NodeId, part: Shape, to: Address, passage: Passage) {
        let mut shape = match to.region {
            Region::PlainData => Shape { tag: part.tag, ..Shape::PLAIN_DATA },
            region => match self.within(to.object, region.offsets().plus(part.region.offsets()), part.size) {
                Some(offsets) => Shape { region: Region::At(offsets), ..part },
                None => return,
            },
        };
        let cells = self.cells(to.object);
        if cells.written.get(shape).is_none() {
            cells.copied_in += 1;
            shape = if cells.copied_in > MOST_COPIED_CELLS { Shape::WHOLE } else { shape };
        }
        let cell = self.writer(to.object, shape);
        self.add_edge(node, Edge { to: cell, passage });
    }
}

impl Forwarding {
    fn source(self) -> Shape {
        match (self.from, self.size) {
            (Region::PlainData, _) => Shape::PLAIN_DATA,
            (from, Some(size)) => Shape::untagged(from, size),
            (from, None) => Shape::untagged(Region::At(from.offsets().plus(Offsets::FORWARD)), 1),
        }
    }
}

/// What lies within the first `limit` bytes, of `size` bytes at any of `offsets`.
fn part_within(offsets: Offsets, size: u32, limit: Option<u32>) -> Option<Shape> {
    let (size, limit) = (i64::from(size), limit.map_or(i64::MAX, i64::from));
    let offsets = offsets.clipped(1 - size, limit - 1)?;
    let (offsets, size) = match (offsets.exact(), offsets.lowest(), offsets.highest()) {
        (Some(offset), ..) => (Offsets::exactly(offset.max(0)), limit.min(offset + size) - offset.max(0)),
        (_, Some(0..), highest) if highest.is_none_or(|highest| highest + size <= limit) => (offsets, size),
        _ => (offsets.plus(Offsets::up_to(size as u64 - 1)).clipped(0, limit - 1)?, 1),
    };
    Some(Shape::untagged(Region::At(offsets), size as u32))
}
