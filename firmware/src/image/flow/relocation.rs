//! Notices that a routine may give the processor other handlers than those in the image's vector table.
//!
//! It may write VTOR, write into the table, or copy the table to RAM that a chip without VTOR then maps to address 0.

use std::ops::Range;

use super::Callee;
use super::state::State;
use super::value::{Source, Value};
use super::walk::Walk;

/// The system control block, and its register that holds the address of the vector table.
const CONTROL_BLOCK: Range<u32> = 0xe000_ed00..0xe000_ee00;
const VTOR: u32 = 0xe000_ed08;
/// No table is less aligned.
const TABLE_ALIGNMENT: u32 = 128;

/// What any run of any block has shown. A loop's first turn, which alone has known addresses, counts too.
#[derive(Default)]
pub struct Relocation {
    moves_at: Option<u32>,
    hands_on_control_block_at: Option<u32>,
    uses_control_block: bool,
    reads_vtor: bool,
}

impl Relocation {
    /// The instruction to blame, if any.
    pub fn found_at(&self) -> Option<u32> {
        // After an access, the address is only left over in its register.
        self.moves_at.or(self.hands_on_control_block_at.filter(|_| !self.uses_control_block))
    }
}

impl Walk<'_> {
    /// The word at `address`, if that is VTOR or the table's first.
    pub(super) fn load_of_vectors(&mut self, address: &Value) -> Option<Value> {
        let (vectors, address) = self.flow.vectors.zip(address.number())?;
        self.relocation.uses_control_block |= CONTROL_BLOCK.contains(&address);
        self.relocation.reads_vtor |= address == VTOR;
        match address {
            VTOR => Some(Value::Number(vectors.address)),
            _ => (address == vectors.address).then_some(Value::Number(vectors.initial_sp)),
        }
    }

    pub(super) fn watch_store(&mut self, address: &Value, value: &Value) {
        let Some(vectors) = self.flow.vectors else { return };
        self.relocation.uses_control_block |= address.number().is_some_and(|it| CONTROL_BLOCK.contains(&it));
        let reads_vtor = self.relocation.reads_vtor;
        let moves = match *address {
            Value::Number(VTOR) => value.number() != Some(vectors.address),
            // As `NVIC_SetVector` does, where the table lies in RAM.
            Value::Number(place) if vectors.certain.contains(&place) => {
                reads_vtor || value.routines(self.code).next().is_some()
            }
            Value::Number(place) => value.number() == Some(vectors.initial_sp) && self.has_room_for_table(place),
            Value::Unknown(Source::Arithmetic) | Value::Indexed(_) | Value::Range { .. } => reads_vtor,
            _ => false,
        };
        self.blame_if(moves);
        self.watch_handing_on(value);
    }

    pub(super) fn watch_call(&mut self, callee: Callee, state: &State) {
        let Some(vectors) = self.flow.vectors else { return };
        let is_copy = |routine| self.code.symbols_of(routine).any(|it| it.name.contains("memcpy"));
        let copies_table = state.get(1).number() == Some(vectors.address)
            && state.get(0).number().is_some_and(|place| self.has_room_for_table(place))
            && matches!(callee, Callee::Routine(routine) if is_copy(routine));
        self.blame_if(copies_table);
        (0..4).for_each(|reg| self.watch_handing_on(&state.get(reg)));
    }

    fn watch_handing_on(&mut self, value: &Value) {
        if value.number().is_some_and(|it| it == CONTROL_BLOCK.start || it == VTOR) {
            self.relocation.hands_on_control_block_at = Some(self.own_address());
        }
    }

    fn has_room_for_table(&self, place: u32) -> bool {
        let is_small = |size| (1..TABLE_ALIGNMENT / 2).contains(&size);
        place.is_multiple_of(TABLE_ALIGNMENT) && !self.code.elf.symbols_at(place).iter().any(|it| is_small(it.size))
    }

    fn blame_if(&mut self, moves: bool) {
        self.relocation.moves_at = self.relocation.moves_at.or(moves.then(|| self.own_address()));
    }
}
