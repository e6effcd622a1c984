//! Sees through the stack slots of unoptimised code, without rewriting it.
//!
//! **Problem.** A front end keeps every variable in an `alloca`, so each use of an argument is a load.
//!
//! **Method.** A *slot* is an entry-block `alloca` used only by plain loads and stores of its own type and by lifetime
//! markers. Reaching definitions, on one bit set per block, give each load the stores that it may read. The `alloca`
//! itself and each marker count as storing `undef`.
//!
//! **Invariants.** A load that only one store reaches is dominated by it, and so *is* the latest instance of the stored
//! value. A body with a `returns_twice` call has edges that the graph does not show, so there a slot may be stored to
//! only once, in the entry block before any call.

use std::ops::Range;

use attributor_ir::{
    BlockId, Body, Constant, GlobalId, Id, IdVec, InstFlags, InstId, Module, Op, Operand, Ordering, Value,
};
use fixedbitset::FixedBitSet;

use super::Builtin;
use super::summary::Summary;

/// Beyond these sizes slots stay ordinary memory, which keeps time and space linear.
const MAX_BITS: usize = 1 << 27;
const MAX_SOURCES_PER_INST: usize = 16;

/// One thing that a load from a slot may read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stored {
    /// The store, marker or `alloca`.
    pub inst: InstId,
    /// `None` if the slot is uninitialised.
    pub value: Option<Value>,
}

#[derive(Default)]
pub(super) struct Slots {
    is_slot: FixedBitSet,
    /// For each load from a slot, its part of `sources`. Empty if there are no slots.
    loads: IdVec<InstId, Range<u32>>,
    sources: Vec<Stored>,
}

/// An instruction that writes a slot (`stored`) or reads it.
#[derive(Clone, Copy)]
struct Touch {
    inst: InstId,
    slot: InstId,
    stored: Option<Stored>,
}

impl Slots {
    pub fn new(module: &Module, function: GlobalId, body: &Body, summary: &Summary) -> Self {
        let (is_slot, touches) = find_slots(module, function, body, summary);
        if touches.is_empty() {
            return Self::default();
        }
        Reaching::new(body, &touches).and_then(|reaching| reaching.solve(body, summary, is_slot)).unwrap_or_default()
    }

    #[inline]
    pub fn is_slot(&self, value: Value) -> bool {
        matches!(value.kind(), Operand::Inst(inst) if self.is_slot.contains(inst.index()))
    }

    #[inline]
    pub fn stores_read_by(&self, inst: InstId) -> Option<&[Stored]> {
        let range = self.loads.values().get(inst.index()).filter(|range| !range.is_empty())?;
        Some(&self.sources[range.start as usize..range.end as usize])
    }

    #[inline]
    pub fn resolve(&self, value: Value) -> Value {
        match value.kind() {
            Operand::Inst(inst) if let Some(&[Stored { value: Some(only), .. }]) = self.stores_read_by(inst) => only,
            _ => value,
        }
    }
}

/// Whether a load's metadata turns some values into poison, so that it is not quite what was stored.
pub(super) fn refines_load(flags: InstFlags) -> bool {
    let refines = InstFlags::HAS_NONNULL | InstFlags::HAS_RANGE | InstFlags::HAS_ALIGN;
    flags.intersects(refines) && !flags.contains(InstFlags::HAS_NOUNDEF)
}

/// The slots, and what touches them, in the order of the text.
fn find_slots(module: &Module, function: GlobalId, body: &Body, summary: &Summary) -> (FixedBitSet, Vec<Touch>) {
    let mut is_slot = FixedBitSet::with_capacity(body.insts_of(BlockId::ENTRY).len());
    is_slot.extend(body.insts_of(BlockId::ENTRY).map(Id::index).filter(|&index| {
        let inst = &body[InstId::new(index)];
        matches!(inst.op, Op::Alloca { count, .. } if module.constant(count) == Some(&Constant::Int(1)))
            && !inst.flags.contains(InstFlags::SPECIAL_ALLOCA)
    }));
    let last_safe_store = summary.returns_twice.then(|| body.terminator(BlockId::ENTRY).min(summary.calls[0].inst));
    let mut touches = Vec::new();
    for inst in body.insts() {
        let writes = |value| Some(Stored { inst, value });
        let touch = match body[inst].op {
            Op::Alloca { .. } => Some((inst.into(), None, writes(None))),
            Op::Load { ptr, access } if !access.is_volatile && access.ordering == Ordering::NotAtomic => {
                (!refines_load(body[inst].flags)).then_some((ptr, Some(inst.into()), None))
            }
            Op::Store { ptr, value, access } if !access.is_volatile && access.ordering == Ordering::NotAtomic => {
                last_safe_store.is_none_or(|last| inst < last).then_some((ptr, Some(value), writes(Some(value))))
            }
            Op::Call(call) if summary.call_at(inst).is_some_and(|site| site.builtin == Builtin::Lifetime) => {
                body[body[call].args].last().filter(|_| last_safe_store.is_none()).map(|&ptr| (ptr, None, writes(None)))
            }
            _ => None,
        };
        let mut allowed_use = None;
        if let Some((ptr, moved, stored)) = touch
            && let Operand::Inst(slot) = ptr.kind()
            && let Op::Alloca { allocated, .. } = body[slot].op
            && moved.is_none_or(|value: Value| module.type_of(function, value) == allocated)
        {
            touches.push(Touch { inst, slot, stored });
            allowed_use = Some(ptr);
        }
        body.for_each_operand(inst, |operand| match operand.kind() {
            _ if allowed_use == Some(operand) => allowed_use = None,
            Operand::Inst(used) if used.index() < is_slot.len() => is_slot.remove(used.index()),
            _ => {}
        });
    }
    touches.retain(|touch| is_slot.contains(touch.slot.index()));
    (is_slot, touches)
}

/// The reaching-definitions problem. Writes are numbered slot by slot, so that one slot's are a run of bits.
struct Reaching<'a> {
    touches: &'a [Touch],
    writes: Vec<(InstId, Stored)>,
    /// For each touch, the numbers of its slot's writes, and its own number.
    numbers: Vec<(Range<usize>, usize)>,
}

impl<'a> Reaching<'a> {
    fn new(body: &Body, touches: &'a [Touch]) -> Option<Self> {
        let mut writes: Vec<_> = touches.iter().filter_map(|touch| Some((touch.slot, touch.stored?))).collect();
        writes.sort_by_key(|&(slot, _)| slot);
        let number = |touch: &Touch| {
            let start = writes.partition_point(|&(slot, _)| slot < touch.slot);
            let end = writes.partition_point(|&(slot, _)| slot <= touch.slot);
            (start..end, start + writes[start..end].partition_point(|(_, stored)| stored.inst < touch.inst))
        };
        let numbers = touches.iter().map(number).collect();
        (writes.len() * body.blocks().len().max(touches.len() / 64) <= MAX_BITS).then_some(Self {
            touches,
            writes,
            numbers,
        })
    }

    /// Carries `reaching` through `block`, showing `read` each load and the writes that reach it.
    fn cross(
        &self,
        body: &Body,
        block: BlockId,
        reaching: &mut FixedBitSet,
        mut read: impl FnMut(InstId, &mut dyn Iterator<Item = usize>),
    ) {
        let first = body.insts_of(block).next();
        let start = self.touches.partition_point(|touch| Some(touch.inst) < first);
        let in_block = self.touches[start..].iter().take_while(|touch| touch.inst < body.terminator(block));
        for (touch, (same_slot, own)) in in_block.zip(&self.numbers[start..]) {
            if touch.stored.is_some() {
                reaching.remove_range(same_slot.clone());
                reaching.insert(*own);
            } else {
                read(touch.inst, &mut same_slot.clone().filter(|&write| reaching.contains(write)));
            }
        }
    }

    fn solve(&self, body: &Body, summary: &Summary, is_slot: FixedBitSet) -> Option<Slots> {
        let flow = &summary.flow;
        let mut reaching = FixedBitSet::with_capacity(self.writes.len());
        let mut on_entry = IdVec::<BlockId, _>::filled(reaching.clone(), body.blocks().len());
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in flow.order() {
                reaching.clone_from(&on_entry[block]);
                self.cross(body, block, &mut reaching, |_, _| {});
                for &next in flow.successors(block) {
                    changed |= flow.is_retreating(block, next) && !reaching.is_subset(&on_entry[next]);
                    on_entry[next].union_with(&reaching);
                }
            }
        }

        let mut slots = Slots { is_slot, loads: IdVec::filled(0..0, body.insts().len()), sources: Vec::new() };
        let budget = MAX_SOURCES_PER_INST * body.insts().len();
        for &block in flow.order() {
            self.cross(body, block, &mut on_entry[block], |load, writes| {
                let start = slots.sources.len();
                for Stored { inst, value } in writes.take(budget - start).map(|write| self.writes[write].1) {
                    slots.sources.push(Stored { inst, value: value.map(|value| slots.resolve(value)) });
                }
                slots.loads[load] = start as u32..slots.sources.len() as u32;
            });
        }
        (slots.sources.len() < budget).then_some(slots)
    }
}
