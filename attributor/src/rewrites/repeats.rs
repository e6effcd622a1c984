//! Reuses what has been computed, loaded or stored already, and drops stores that change nothing or are overwritten.
//!
//! What memory holds is carried along forward edges only, and for a few places at a time.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::graph::Dominators;
use attributor_ir::{
    BinaryOp, BlockId, CastOp, IdVec, InstFlags, InstId, IntPredicate, Intrinsic, IntrinsicKind, ModRef, Op, Operand,
    TypeId, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Round;
use super::support::address::{Address, Addresses, Transfer, is_distinct_object};
use super::support::calls::{intrinsic, is_removable, memory_use, returns_twice};

const MOST_PLACES: usize = 24;

/// What tells one computation from another.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Binary(BinaryOp, Value, Value),
    Cast(CastOp, Value, TypeId),
    /// A condition is cheaper to test again than to keep, so these count only within a block.
    Compare(IntPredicate, Value, Value, BlockId),
    Select(Value, Value, Value),
    Offset(TypeId, Value, SmallVec<[Value; 2]>),
}

/// Some bytes of memory.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    pointer: Value,
    address: Address,
    size: Option<u64>,
}

/// A place that is known to hold `value`.
#[derive(Clone, Copy)]
struct Content {
    place: Place,
    value: Value,
    /// The load or store that has shown it, if that is the same on every way here.
    witness: Option<InstId>,
    /// The store that put it there, if that is in this block and nothing can have read it.
    unread: Option<InstId>,
}

struct Pass<'a, 'f, 'm> {
    body: &'a mut Draft,
    edit: &'a Edit<'a>,
    round: &'a Round<'f, 'm>,
    addresses: Addresses,
    escapes: IdVec<InstId, bool>,
    known: Vec<Content>,
}

pub fn apply(body: &mut Draft, edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    let order = body.reverse_postorder();
    let addresses = Addresses::of(edit, body, &order);
    if addresses.insts.iter().any(|&inst| returns_twice(edit, body, inst)) {
        return;
    }
    let (predecessors, mut at_end) = (body.predecessors(), body.block_table(Vec::<Content>::new()));
    let (mut computed, mut dominators) = (FxHashMap::default(), None);
    let escapes = addresses.escaping_locals(edit, body);
    let mut pass = Pass { body, edit, round, addresses, escapes, known: Vec::new() };
    let mut next = 0;
    for block in order {
        // A block that has not been visited yet holds nothing.
        if let [first, others @ ..] = &predecessors[block][..] {
            let is_in = |content: &Content, from| {
                at_end[from].iter().any(|it: &Content| it.value == content.value && it.place.is(content.place))
            };
            let common = at_end[*first].iter().filter(|content| others.iter().all(|&from| is_in(content, from)));
            pass.known.extend(common.map(|&content| Content {
                unread: None,
                witness: content.witness.filter(|_| others.is_empty()),
                ..content
            }));
        }
        while let Some(&inst) = pass.addresses.insts.get(next).filter(|&&inst| pass.body.block_of(inst) == Some(block))
        {
            next += 1;
            pass.body.refresh(inst);
            let Some(key) = key_of(pass.body, block, inst).filter(|_| !round.may_call_busy_helper(pass.body[inst].op))
            else {
                pass.visit_memory(inst);
                continue;
            };
            let (earlier, home) = computed.entry(key).or_insert((inst, block));
            if *earlier == inst {
                continue;
            } else if *home == block
                || dominators.get_or_insert_with(|| Dominators::of(pass.body)).dominates(*home, block)
            {
                pass.reuse(inst, (*earlier).into(), "computation reused");
            } else {
                (*earlier, *home) = (inst, block);
            }
        }
        at_end[block] = std::mem::take(&mut pass.known);
    }
}

fn key_of(body: &Draft, block: BlockId, inst: InstId) -> Option<Key> {
    Some(match body[inst].op {
        Op::Binary { op, lhs, rhs } => Key::Binary(op, lhs, rhs),
        Op::Cast { op, value } => Key::Cast(op, value, body[inst].ty),
        Op::ICmp { predicate, lhs, rhs } => Key::Compare(predicate, lhs, rhs, block),
        Op::Select { condition, if_true, if_false } => Key::Select(condition, if_true, if_false),
        Op::Gep { source, base, indices } => Key::Offset(source, base, body[indices].into()),
        _ => return None,
    })
}

impl Place {
    fn is(self, other: Self) -> bool {
        self.size == other.size
            && (self.pointer == other.pointer || self.address == other.address && self.address.offset.is_some())
    }
}

impl Pass<'_, '_, '_> {
    /// Puts `value` in the place of `inst`. If that computes the same, it may now promise only what both did.
    fn reuse(&mut self, inst: InstId, value: Value, change: &'static str) {
        if let Some(earlier) = value.as_inst() {
            let is_twin = std::mem::discriminant(&self.body[earlier].op) == std::mem::discriminant(&self.body[inst].op);
            match self.body[earlier].op {
                Op::Load { .. } if !self.body[earlier].flags.contains(InstFlags::HAS_NOUNDEF) => {
                    self.body.set_flags(earlier, InstFlags::empty());
                }
                Op::Load { .. } => {}
                _ if is_twin => self.body.set_flags(earlier, self.body[earlier].flags & self.body[inst].flags),
                _ => {}
            }
        }
        self.body.replace(inst, value);
        self.round.note(self.body.function(), change, "");
    }

    fn place(&self, pointer: Value, size: Option<u64>) -> Place {
        Place { pointer, address: self.addresses.get(self.edit, self.body, pointer), size }
    }

    fn place_of_type(&self, pointer: Value, ty: TypeId) -> Place {
        self.place(pointer, self.edit.layout(ty).map(|layout| layout.store_size))
    }

    /// Whether only this body's own accesses can reach `place`.
    fn is_private(&self, place: Place) -> bool {
        place
            .address
            .base
            .as_inst()
            .is_some_and(|base| matches!(self.body[base].op, Op::Alloca { .. }) && !self.escapes[base])
    }

    fn may_overlap(&self, first: Place, second: Place) -> bool {
        let end = |place: Place| place.address.offset?.checked_add_unsigned(place.size?);
        let precedes = |low, high: Place| end(low).zip(high.address.offset).is_some_and(|(end, start)| end <= start);
        let is_distinct = |place: Place| is_distinct_object(self.edit, self.body, place.address.base);
        if first.address.base == second.address.base {
            return !precedes(first, second) && !precedes(second, first);
        }
        !(self.is_private(first) || self.is_private(second) || is_distinct(first) && is_distinct(second))
    }

    fn read(&mut self, is_read: impl Fn(&Self, Place) -> bool) {
        for index in 0..self.known.len() {
            if self.known[index].unread.is_some() && is_read(self, self.known[index].place) {
                self.known[index].unread = None;
            }
        }
    }

    fn forget(&mut self, is_lost: impl Fn(&Self, Content) -> bool) {
        let mut known = std::mem::take(&mut self.known);
        known.retain(|&content| !is_lost(self, content));
        self.known = known;
    }

    fn remember(&mut self, content: Content) {
        if self.known.len() == MOST_PLACES {
            self.known.remove(0);
        }
        self.known.push(content);
    }

    fn content(&self, place: Place, ty: TypeId) -> Option<Content> {
        self.known.iter().copied().find(|it| it.place.is(place) && self.edit.type_of(self.body, it.value) == ty)
    }

    fn visit_memory(&mut self, inst: InstId) {
        match self.body[inst].op {
            Op::Load { ptr, access } if access.is_plain() => {
                let place = self.place_of_type(ptr, self.body[inst].ty);
                if let Some(content) = self.content(place, self.body[inst].ty) {
                    return self.reuse(inst, content.value, "load replaced");
                }
                self.read(|pass, stored| pass.may_overlap(stored, place));
                self.remember(Content { place, value: inst.into(), witness: Some(inst), unread: None });
            }
            Op::Store { value, ptr, access } if access.is_plain() => {
                let ty = self.edit.type_of(self.body, value);
                let place = self.place_of_type(ptr, ty);
                let before = self.content(place, ty);
                // A store of the same bits may still give them another type.
                let tag = |access| self.edit.metadata(self.body, access, "tbaa");
                let witness = before.filter(|content| content.value == value).and_then(|content| content.witness);
                let is_idle = witness.is_some_and(|witness| tag(witness) == tag(inst));
                if let Some(store) = if is_idle { Some(inst) } else { before.and_then(|content| content.unread) } {
                    self.body.remove(store);
                    self.round.note(self.body.function(), "store removed", "");
                }
                if !is_idle {
                    self.forget(|pass, content| pass.may_overlap(content.place, place));
                    self.remember(Content { place, value, witness: Some(inst), unread: Some(inst) });
                }
            }
            Op::Phi(_) | Op::Br(_) | Op::CondBr { .. } => {}
            _ if !self.known.is_empty() => self.visit_other(inst),
            _ => {}
        }
    }

    fn visit_other(&mut self, inst: InstId) {
        let intrinsic = intrinsic(self.edit, self.body, inst);
        let written = match (Transfer::of(self.edit, self.body, inst), intrinsic, self.body[inst].op) {
            (Some(transfer), ..) => Some(self.place(transfer.target, transfer.len)),
            (_, Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), Op::Call(call)) => {
                self.body[self.body[call].args].last().map(|&local| self.place(local, None))
            }
            (_, Some(other), _) if other.kind() == IntrinsicKind::Annotation => return,
            _ => None,
        };
        let access = memory_use(self.edit, self.round, self.body, inst);
        if !access.is_empty() || !is_removable(self.edit, self.round, self.body, inst) {
            self.read(|_, _| true);
        }
        // A value that is kept across a call takes a saved register, which costs more than loading it again.
        let is_call = self.body[inst].op.call().is_some() && intrinsic.is_none();
        let is_costly = |value: Value| is_call && matches!(value.kind(), Operand::Inst(_) | Operand::Arg(_));
        self.forget(|pass, content| match written {
            Some(place) => pass.may_overlap(content.place, place),
            None => !pass.is_private(content.place) && (access.contains(ModRef::WRITE) || is_costly(content.value)),
        });
    }
}
