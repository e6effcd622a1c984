//! Turns a group of simultaneous moves into instructions.
//!
//! A move runs once nothing still reads its destination. A cycle is broken by parking one source in a spare register,
//! or failing that in the frame. Moves into memory that do not come from a register borrow one in the same way.

use attributor_ir::{Id, IdVec};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::resolve::{Location, Move};
use crate::mir::{
    Access, Address, Class, Function, Inst, Op, Origin, Reg, RegSet, Slot, SlotId, SlotKind, VReg, Width,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Storage {
    Reg(Reg),
    Slot(SlotId),
    Constant(VReg),
}

impl Storage {
    fn overlaps(self, other: Storage) -> bool {
        self == other || self.units().intersects(other.units())
    }

    fn units(self) -> RegSet {
        if let Storage::Reg(reg) = self { reg.units() } else { RegSet::EMPTY }
    }
}

#[derive(Clone, Copy)]
struct Transfer {
    from: Storage,
    to: Storage,
    class: Class,
}

pub struct Shuffler<'a> {
    function: &'a Function,
    /// The function's slots, and the spill slots made so far.
    pub slots: IdVec<SlotId, Slot>,
    slot_of_web: FxHashMap<VReg, SlotId>,
    /// The slots in which a value can wait while a cycle is broken.
    parking: Vec<SlotId>,
    /// For each slot, how many pending moves read it. That spares a search of all pairs.
    readers: Vec<i32>,
}

impl<'a> Shuffler<'a> {
    pub fn new(function: &'a Function) -> Self {
        Shuffler {
            function,
            slots: function.slots.clone(),
            slot_of_web: FxHashMap::default(),
            parking: Vec::new(),
            readers: Vec::new(),
        }
    }

    /// Appends code for `moves` to `out`. `spare` gives registers that hold nothing else; the moves' own may be among them.
    pub fn shuffle(&mut self, moves: impl Iterator<Item = Move>, spare: impl Fn() -> RegSet, out: &mut Vec<Inst>) {
        let mut pending = SmallVec::<[Transfer; 8]>::new();
        // Even a move that does nothing keeps its register from being spare.
        let mut filled = RegSet::EMPTY;
        for each in moves {
            let class = each.value.class();
            match (self.storage(each.from, class), self.storage(each.to, class)) {
                (Some(from), Some(to)) if from != to => pending.push(Transfer { from, to, class }),
                (Some(from), _) => filled |= from.units(),
                _ => {}
            }
        }
        // Stores first, which frees registers; constants last, where they do not stand between a load and its use.
        pending.sort_by_key(|each| (matches!(each.to, Storage::Reg(_)), matches!(each.from, Storage::Constant(_))));
        pending.iter().for_each(|each| self.count_readers(each.from, 1));
        while !pending.is_empty() {
            let sources = pending.iter().fold(RegSet::EMPTY, |all, each| all | each.from.units());
            let free = |class| (spare() - sources - filled).regs(class).next();
            let is_ready = |each: &Transfer| match each.to {
                Storage::Slot(slot) => !self.is_awaited(slot),
                to => !sources.intersects(to.units()),
            };
            if let Some(ready) = pending.iter().position(is_ready) {
                let each = pending.remove(ready);
                self.transfer(each, || free(each.class), out);
                self.count_readers(each.from, -1);
                filled |= each.to.units();
            } else {
                let is_in_the_way = |each: &&Transfer| pending.iter().any(|other| other.to.overlaps(each.from));
                let Transfer { from, class, .. } = *pending.iter().find(is_in_the_way).unwrap_or(&pending[0]);
                let destinations = pending.iter().fold(RegSet::EMPTY, |all, each| all | each.to.units());
                let spare_reg = free(class).filter(|&reg| !destinations.overlaps(reg));
                let to = spare_reg.map_or_else(|| Storage::Slot(self.parking_slot(class)), Storage::Reg);
                for each in pending.iter_mut().filter(|each| each.from == from) {
                    each.from = to;
                    self.count_readers(to, 1);
                }
                self.transfer(Transfer { from, to, class }, || None, out);
                if let Storage::Slot(slot) = from {
                    self.readers[slot.index()] = 0;
                }
            }
        }
    }

    fn transfer(&mut self, transfer: Transfer, spare: impl Fn() -> Option<Reg>, out: &mut Vec<Inst>) {
        let is_direct = match (transfer.from, transfer.to) {
            (Storage::Reg(_), Storage::Reg(_)) => true,
            (Storage::Reg(reg), _) | (_, Storage::Reg(reg)) => reg.is_low() || !self.function.isa.is_thumb1(),
            _ => false,
        };
        if is_direct {
            return out.push(self.inst(transfer.from, transfer.to));
        }
        let spare = spare();
        let via = Storage::Reg(spare.unwrap_or(Reg::physical(transfer.class, 0)));
        let borrowed = spare.is_none().then(|| Storage::Slot(self.parking_slot(transfer.class)));
        out.extend(borrowed.map(|slot| self.inst(via, slot)));
        out.extend([self.inst(transfer.from, via), self.inst(via, transfer.to)]);
        out.extend(borrowed.map(|slot| self.inst(slot, via)));
    }

    fn storage(&mut self, location: Location, class: Class) -> Option<Storage> {
        Some(match location {
            Location::Reg(reg) => Storage::Reg(reg),
            Location::Spilled(web) => {
                Storage::Slot(*self.slot_of_web.entry(web).or_insert_with(|| self.slots.push(spill_slot(class))))
            }
            Location::Constant(value) => Storage::Constant(value),
            Location::Undefined => return None,
        })
    }

    fn parking_slot(&mut self, class: Class) -> SlotId {
        let fits = |&slot: &SlotId| !self.is_awaited(slot) && self.slots[slot].size == class.bytes();
        self.parking.iter().copied().find(fits).unwrap_or_else(|| {
            let slot = self.slots.push(spill_slot(class));
            self.parking.push(slot);
            slot
        })
    }

    fn is_awaited(&self, slot: SlotId) -> bool {
        self.readers.get(slot.index()).is_some_and(|&count| count > 0)
    }

    fn count_readers(&mut self, storage: Storage, change: i32) {
        if let Storage::Slot(slot) = storage {
            self.readers.resize(self.slots.len(), 0);
            self.readers[slot.index()] += change;
        }
    }

    /// The instruction for a move to or from a register.
    fn inst(&self, from: Storage, to: Storage) -> Inst {
        let (address, access) = (|slot| Address::Slot { slot, offset: 0 }, Access::Aligned);
        Inst::from(match (from, to) {
            (Storage::Reg(src), Storage::Reg(dst)) => Op::copy(dst, src),
            (Storage::Reg(src), Storage::Slot(slot)) => {
                Op::Store { width: Width::of(src.class()), src, address: address(slot), access }
            }
            (Storage::Slot(slot), Storage::Reg(dst)) => {
                Op::Load { width: Width::of(dst.class()), dst, address: address(slot), access }
            }
            (Storage::Constant(value), Storage::Reg(dst)) if let Origin::Constant(op) = self.function.values[value] => {
                op.with_result(dst)
            }
            _ => unreachable!("one end of a move is a register"),
        })
    }
}

fn spill_slot(class: Class) -> Slot {
    Slot { kind: SlotKind::Spill, size: class.bytes(), align: 4 }
}
