//! Notices that a routine may give the processor other handlers than those in the image's vector table.
//!
//! It may write VTOR, write into the table, or fill a table in RAM that a chip without VTOR then maps to address 0.

use std::collections::BTreeSet;
use std::ops::Range;

use super::loans::{Lent, Loan};
use super::state::State;
use super::value::Value;
use super::walk::Walk;
use super::{Callee, Event};
use crate::image::decode::{Operand, Place, Width};

/// The system control block, and its register that holds the address of the vector table.
const CONTROL_BLOCK: Range<u32> = 0xe000_ed00..0xe000_ee00;
const VTOR: u32 = 0xe000_ed08;
/// The other addresses from which structures reach VTOR: the start of all the system's registers, and the one before it.
const SYSTEM_REGISTERS: u32 = 0xe000_e000;
const OTHER_BASES: [u32; 2] = [SYSTEM_REGISTERS, VTOR - 4];
/// No table is less aligned.
const TABLE_ALIGNMENT: u32 = 128;
/// Where chips have the RAM that they can map to address 0, and the bytes of ARMv6-M's longest table.
const REMAPPABLE: [u32; 2] = [0x1000_0000, 0x2000_0000];
const LONGEST_REMAPPED: u32 = 192;

fn as_control_block(value: &Value) -> Option<u32> {
    value.number().filter(|&it| it == CONTROL_BLOCK.start || it == VTOR)
}

/// What any run of any block has shown. A loop's first turn, which alone has known addresses, counts too.
#[derive(Default)]
pub struct Relocation {
    moves_at: Option<u32>,
    hands_on_control_block_at: Option<u32>,
    pub(super) uses_control_block: bool,
}

impl Relocation {
    /// The instruction to blame, if any.
    pub fn found_at(&self) -> Option<u32> {
        // After an access, the address may only be left over in its register. `Flow::consequences` asks the callees.
        self.moves_at.or(self.hands_on_control_block_at.filter(|_| !self.uses_control_block))
    }
}

impl Walk<'_> {
    /// The word at `address`, if that is VTOR or the table's first.
    pub(super) fn load_of_vectors(&mut self, address: &Value) -> Option<Value> {
        let (vectors, elf) = (self.flow.vectors?, &self.code.elf);
        self.relocation.uses_control_block |= address.number().is_some_and(|it| CONTROL_BLOCK.contains(&it));
        match *address {
            Value::Number(VTOR) => Some(Value::Vector(Some(0))),
            Value::Vector(Some(0)) => Some(Value::Number(vectors.initial_sp)),
            Value::Vector(offset) => {
                let known = offset.and_then(|it| self.code.constant(vectors.address.checked_add(it)?, 4));
                self.take_handlers(|handler| known.is_none_or(|known| known == handler));
                known.map(Value::Number)
            }
            Value::Number(place) if place == vectors.address => Some(Value::Number(vectors.initial_sp)),
            Value::Number(place) => {
                let first_value = elf.read(place, 4).filter(|_| self.is_writable(place)).map(Value::Number);
                self.blame_if(first_value.is_some_and(|it| as_control_block(&it).is_some()));
                None
            }
            _ => None,
        }
    }

    /// A table in flash may be indexed by its name. At address 0, that cannot be told from other arithmetic.
    pub(super) fn watch_indexed_load(&mut self, state: &State, at: Place, width: Width) {
        let is_table = |base| self.flow.vectors.is_some_and(|it| it.address != 0 && it.certain.contains(&base));
        let [base, offset] = [at.base, at.offset].map(|operand| state.operand(operand).number());
        if width == Width::Word && base.xor(offset).is_some_and(is_table) {
            self.take_handlers(|_| true);
        }
    }

    /// Lets pointers reach the handlers that may have been read from the table.
    fn take_handlers(&mut self, is_read: impl Fn(u32) -> bool) {
        let handlers = self.flow.vectors.iter().flat_map(|it| &it.handlers).map(|it| it.1);
        let read: BTreeSet<_> = handlers.filter(|&handler| is_read(handler)).collect();
        read.into_iter().for_each(|value| self.note(Event::Address { value, literal: None }));
    }

    /// Whether `operand` is a register that holds an address in a vector table which lies in RAM.
    pub(super) fn is_in_writable_table(&self, state: &State, operand: Operand) -> bool {
        let address = matches!(operand, Operand::Reg(_, 0)).then(|| state.operand(operand).number()).flatten();
        self.flow
            .vectors
            .zip(address)
            .is_some_and(|(vectors, it)| vectors.certain.contains(&it) && self.is_writable(it))
    }

    pub(super) fn watch_store(&mut self, address: &Value, value: &Value) {
        let Some(vectors) = self.flow.vectors else { return };
        self.relocation.uses_control_block |= address.number().is_some_and(|it| CONTROL_BLOCK.contains(&it));
        let is_a_handler = || value.routines(self.code).next().is_some();
        let moves = match *address {
            Value::Number(VTOR) => value.number() != Some(vectors.address) && *value != Value::Vector(Some(0)),
            // As `NVIC_SetVector` does, where the table lies in RAM.
            Value::Vector(_) => true,
            Value::Number(place) if vectors.certain.contains(&place) => {
                is_a_handler() || place > vectors.address && self.is_writable(place) && value.number().is_none()
            }
            Value::Number(place) if self.may_be_remapped(place) && is_a_handler() => true,
            Value::Number(place) => value.number() == Some(vectors.initial_sp) && self.has_room_for_table(place),
            _ => false,
        };
        // What is kept on the stack is still followed, and so is the table's address in a variable of its own.
        let is_a_word = |place| self.code.elf.symbols_at(place).iter().any(|it| it.size == 4);
        let escapes = match address {
            Value::Stack(_) => false,
            &Value::Number(place) if !self.is_writable(place) || is_a_word(place) => as_control_block(value).is_some(),
            _ => as_control_block(value).is_some() || matches!(value, Value::Vector(_)),
        };
        self.blame_if(moves || escapes);
        self.watch_handing_on(value);
    }

    pub(super) fn watch_call(&mut self, callee: Callee, state: &State) {
        let Some(vectors) = self.flow.vectors else { return };
        let numbers = || (0..4).filter_map(|reg| state.get(reg).number());
        let is_copy = |routine| self.code.symbols_of(routine).any(|it| it.name.contains("memcpy"));
        let copies_table = match callee {
            Callee::Routine(routine) if is_copy(routine) => {
                (state.get(1).number() == Some(vectors.address) || state.get(1) == Value::Vector(Some(0)))
                    && state.get(0).number().is_some_and(|place| self.has_room_for_table(place))
            }
            // Any other function is more likely to be given a zero than a table at address 0.
            _ => numbers().any(|it| it == vectors.address && it != 0) && numbers().any(|it| self.may_be_remapped(it)),
        };
        let names_vtor =
            [SYSTEM_REGISTERS, VTOR - SYSTEM_REGISTERS].into_iter().all(|part| numbers().any(|it| it == part));
        self.blame_if(copies_table || names_vtor);
        for (reg, value) in (0..4).map(|reg| (reg, state.get(reg))) {
            self.watch_handing_on(&value);
            let base = as_control_block(&value).or(value.number().filter(|it| OTHER_BASES.contains(it)));
            if let Some(lent) = base.map(Lent::Base).or(matches!(value, Value::Vector(_)).then_some(Lent::Vector)) {
                self.note(Event::Lends(Loan { callee, reg, lent }));
            }
        }
    }

    pub(super) fn watch_handing_on(&mut self, value: &Value) {
        if self.flow.vectors.is_some() && as_control_block(value).is_some() {
            self.relocation.hands_on_control_block_at = Some(self.own_address());
        }
    }

    fn is_writable(&self, place: u32) -> bool {
        self.code.elf.section_at(place).is_some_and(|section| section.is_writable)
    }

    /// Whether `place` is among the first words of RAM, and these are not ordinary variables.
    fn may_be_remapped(&self, place: u32) -> bool {
        let elf = &self.code.elf;
        let is_a_table = |start: u32| match elf.symbols_at(start).iter().map(|it| it.size).max() {
            Some(size @ 1..) => place - start < size && (TABLE_ALIGNMENT / 2..=2 * TABLE_ALIGNMENT).contains(&size),
            _ => !elf.objects().any(|object| object.addresses().contains(&place)),
        };
        let is_near = |start: &u32| (*start..start + LONGEST_REMAPPED).contains(&place);
        elf.processor.is_v6m && REMAPPABLE.into_iter().find(is_near).is_some_and(is_a_table)
    }

    fn has_room_for_table(&self, place: u32) -> bool {
        let is_small = |size| (1..TABLE_ALIGNMENT / 2).contains(&size);
        place.is_multiple_of(TABLE_ALIGNMENT) && !self.code.elf.symbols_at(place).iter().any(|it| is_small(it.size))
    }

    fn blame_if(&mut self, moves: bool) {
        self.relocation.moves_at = self.relocation.moves_at.or(moves.then(|| self.own_address()));
    }
}
