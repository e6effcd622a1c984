//! Objects, their types, and their escape to foreign code.

use std::sync::Arc;

use attributor_ir::{BinaryOp, Constant, GlobalId, GlobalKind, Id, Operand, Value};

use super::memory::Shape;
use super::{Cause, InstanceId, NodeId, Solver};
use crate::program::pointers::Offsets;
use crate::program::pointers::constants::{self, Content};
use crate::program::pointers::declared::{Members, Typing};
use crate::program::pointers::sets::{Address, ListId, ObjectId, Region, Set};
use crate::program::pointers::template::Local;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::program::pointers) enum Origin {
    Code(GlobalId),
    Variable(GlobalId),
    /// All constant strings.
    Text,
    Local(InstanceId, Local),
}

pub(in crate::program::pointers) struct Object {
    pub origin: Origin,
    pub typing: Typing,
    pub is_writable: bool,
    pub has_escaped: bool,
}

impl Object {
    /// Whether nothing more is known of it than of foreign memory.
    pub fn is_foreign(&self) -> bool {
        self.has_escaped && self.is_writable
    }
}

impl Solver<'_> {
    pub(super) fn new_object(&mut self, origin: Origin, typing: Typing, is_writable: bool) -> ObjectId {
        self.cells.push(None);
        self.graph.objects.push(Object { origin, typing, is_writable, has_escaped: false })
    }

    pub(super) fn add_globals(&mut self) {
        let (ir, module) = (self.subject.ir, self.subject.ir.module());
        for global in module.globals() {
            let is_constant = matches!(&module[global].kind, GlobalKind::Variable(variable)
                if variable.is_constant && !variable.is_externally_initialized);
            match constants::is_code(module, global) {
                true => self.new_object(Origin::Code(global), Typing::Unknown, false),
                false => {
                    self.new_object(Origin::Variable(global), Typing::Declared(module[global].value_type), !is_constant)
                }
            };
        }
        self.new_object(Origin::Text, Typing::Unknown, false);
        // A relative pointer is used as an index, and indexes are not followed.
        for constant in
            module.constants().filter(|&it| matches!(module[it], Constant::Binary { op: BinaryOp::Sub, .. }))
        {
            self.escape_constant(Operand::Const(constant).into());
        }
        for global in module.globals() {
            let is_set_outside =
                matches!(&module[global].kind, GlobalKind::Variable(variable) if variable.is_externally_initialized);
            // No call is followed into a body that is not read, so it has to start by itself.
            let is_unread = ir.definition(global).is_some() && self.subject.body(global).is_none();
            if is_set_outside || is_unread || ir.is_known_outside(global) && !module[global].is_declaration() {
                self.escape(global.into(), Cause::Public);
            }
            // The unwinder and the loader call these, and another file's copy may be chosen.
            if module[global].initializer().is_none() && !matches!(module[global].kind, GlobalKind::Alias { .. }) {
                module[global].operands().for_each(|operand| self.escape_constant(operand));
                module.copies(global).for_each(|copy| self.escape(copy.into(), Cause::Public));
            }
        }
    }

    fn escape_constant(&mut self, value: Value) {
        let module = self.subject.ir.module();
        constants::for_each_part(module, value, &mut |_, _, content| {
            if let Content::Address(global, _) = content {
                self.escape(global.into(), Cause::Public);
            }
        });
        // A weak variable has no address of ours, but may be the one that the linker keeps.
        if let Operand::Global(global) = value.kind() {
            self.escape(global.into(), Cause::Public);
        }
    }

    pub(super) fn set_of(&mut self, content: Content) -> Set {
        let address = match content {
            Content::Flags(flags) => return Set::of_flags(flags),
            Content::Address(global, _) if self.subject.is_text(global) => {
                Address::start_of(ObjectId::new(self.subject.ir.module().globals().len()))
            }
            Content::Address(global, offsets) => Address { object: global.into(), region: Region::At(offsets) },
        };
        Set { list: self.graph.lists.intern(vec![address]), ..Set::EMPTY }
    }

    /// Those of `offsets` at which `size` bytes are at least partly in `object`.
    pub(super) fn within(&self, object: ObjectId, offsets: Offsets, size: u32) -> Option<Offsets> {
        let extent = self.subject.declared.size(&self.graph.objects[object].typing);
        offsets.clipped(1 - i64::from(size), extent.map_or(i64::MAX, |extent| extent as i64 - 1))
    }

    /// Gives a type to the objects on the heap that `pointers` point to the start of.
    pub(super) fn declare(&mut self, pointers: Set, members: &Arc<Members>) {
        for index in 0..self.graph.lists[pointers.list].len() {
            let Address { object: id, region } = self.graph.lists[pointers.list][index];
            let object = &mut self.graph.objects[id];
            match &object.typing {
                _ if region != Region::START || !matches!(object.origin, Origin::Local(_, Local::Heap(_))) => {}
                Typing::Unknown => object.typing = Typing::Tagged(members.clone()),
                Typing::Tagged(known) if known.name != members.name && known.list != members.list => {
                    // What the first type has kept apart must meet after all.
                    object.typing = Typing::Mixed;
                    let (all, plain) = (self.reader(id, Shape::WHOLE), self.writer(id, Shape::PLAIN_DATA));
                    let anywhere = self.writer(id, Shape::WHOLE);
                    self.connect(all, plain);
                    self.connect(plain, anywhere);
                }
                _ => {}
            }
        }
    }

    /// Whatever `node` holds escapes.
    pub(super) fn leak(&mut self, node: NodeId, cause: Cause) {
        self.graph.trace.iter_mut().for_each(|trace| _ = trace.leaks.entry(node).or_insert(cause));
        self.connect(node, NodeId::OUTSIDE);
    }

    /// Says whether that makes any object escape.
    pub(super) fn release_what_was_set_aside(&mut self) -> bool {
        let Some(pointer) = self.distance_as_a_pointer else { return false };
        for index in 0..self.set_aside.len() {
            let (end, origin) = self.set_aside[index];
            let addresses = |node: NodeId| &self.graph.lists[self.graph.nodes[node].set.list];
            let is_followed = |object: ObjectId, origin| {
                matches!(self.graph.objects[object].origin, Origin::Code(_))
                    || addresses(origin).binary_search_by_key(&object, |address| address.object).is_ok()
            };
            let objects = addresses(end).iter().map(|address| address.object);
            let lost: Vec<_> =
                objects.filter(|&object| origin.is_none_or(|origin| !is_followed(object, origin))).collect();
            lost.into_iter().for_each(|object| self.escape(object, Cause::SetAside { pointer }));
        }
        !self.escaping.is_empty()
    }

    pub(super) fn escape_all(&mut self, list: ListId, cause: Cause) {
        if list != ListId::EMPTY && self.escaped_lists.insert(list) {
            for index in 0..self.graph.lists[list].len() {
                self.escape(self.graph.lists[list][index].object, cause);
            }
        }
    }

    pub(super) fn escape(&mut self, id: ObjectId, cause: Cause) {
        self.graph.work += 1;
        let object = &mut self.graph.objects[id];
        if !std::mem::replace(&mut object.has_escaped, true) {
            self.escapes += u32::from(object.is_writable);
            self.escaping.push(id);
            self.graph.trace.iter_mut().for_each(|trace| trace.note_escape(id, cause));
        }
    }

    /// Lets foreign code do all that it can with `object`.
    pub(super) fn hand_over(&mut self, object: ObjectId) {
        let module = self.subject.ir.module();
        match self.graph.objects[object].origin {
            Origin::Code(global) | Origin::Variable(global)
                if let GlobalKind::Alias { target } = module[global].kind =>
            {
                self.escape_constant(target);
            }
            Origin::Code(function) => self.call_from_outside(function),
            Origin::Text => {}
            Origin::Variable(_) | Origin::Local(..) => {
                let contents = self.reader(object, Shape::WHOLE);
                self.connect(contents, NodeId::OUTSIDE);
                if self.graph.objects[object].is_writable {
                    let cell = self.writer(object, Shape::WHOLE);
                    self.send(cell, Set::FOREIGN, Cause::Escaped(object));
                }
            }
        }
    }
}
