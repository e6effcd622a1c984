//! The addresses that an image's code and data hold.
//!
//! A linked file has no relocations, so any number that equals an address counts as one. That errs on the safe side.

use std::cell::LazyCell;

use attributor_ir::IdVec;
use rustc_hash::FxHashSet;

use super::code::{Code, RoutineId};
use super::dwarf::Dwarf;
use super::elf::Symbol;
use super::flow::{Callee, Event, Trace};
use super::vectors::Vectors;

pub struct References {
    pub all: Vec<Reference>,
    /// The routines that call each routine directly, in order.
    pub callers: IdVec<RoutineId, Vec<RoutineId>>,
}

#[derive(Clone, Copy)]
pub struct Reference {
    pub holder: Holder,
    pub address: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Holder {
    Routine(RoutineId),
    /// The variable or constant that has the symbol with this index, at this offset.
    Object(usize, u32),
    /// Data that has no symbol.
    Unnamed,
}

impl Holder {
    pub fn name(self, code: &Code<'_>) -> String {
        match self {
            Self::Routine(routine) => code.name_of(routine),
            Self::Object(object, _) => code.elf.symbols[object].name.clone(),
            Self::Unnamed => "data without a name".into(),
        }
    }
}

impl References {
    pub fn new(
        code: &Code<'_>,
        traces: &IdVec<RoutineId, Trace>,
        vectors: Option<&Vectors>,
        dwarf: &Dwarf<'_>,
    ) -> Self {
        let (mut all, mut literals) = (Vec::new(), FxHashSet::default());
        let mut callers = IdVec::filled(Vec::new(), traces.len());
        // A fragment's notes are among those of its callers.
        for (routine, trace) in traces.iter().filter(|&(routine, _)| !code.routines[routine].is_fragment) {
            let only_called = trace.only_called();
            for note in &trace.notes {
                match note.event {
                    Event::Address { value, literal } => {
                        let is_only_called = code.routine_at(value).is_some_and(|callee| only_called.contains(&callee));
                        all.extend(
                            (!is_only_called).then_some(Reference { holder: Holder::Routine(routine), address: value }),
                        );
                        literals.extend(literal);
                    }
                    Event::Call { callee: Callee::Routine(callee), .. } if callers[callee].last() != Some(&routine) => {
                        callers[callee].push(routine);
                    }
                    _ => {}
                }
            }
        }

        let symbols = &code.elf.symbols;
        let objects: Vec<_> = (0..symbols.len()).filter(|&index| symbols[index].is_object()).collect();
        let number_arrays = LazyCell::new(|| dwarf.number_arrays());
        // No linker can put an address into a number of another size, or across two numbers.
        let is_number = |object: usize, offset: u32| {
            number_arrays.get(&symbols[object].address).is_some_and(|&size| size != 4 || !offset.is_multiple_of(4))
        };
        let is_vector = |place| vectors.is_some_and(|vectors| vectors.certain.contains(&place));
        for (place, address) in code.words().filter(|&(_, word)| code.is_address(word)) {
            let before = objects[..objects.partition_point(|&index| symbols[index].address <= place)].last();
            let holder = match before.filter(|&&index| symbols[index].addresses().contains(&place)) {
                _ if is_vector(place) || literals.contains(&place) => continue,
                Some(&index) if is_out_of_reach(code, &symbols[index], address) => continue,
                Some(&index) if is_number(index, place - symbols[index].address) => continue,
                Some(&index) => Holder::Object(index, place - symbols[index].address),
                None => Holder::Unnamed,
            };
            if place % 4 == 0 || may_be_packed(code, place, holder) {
                all.push(Reference { holder, address });
            }
        }
        // The unwinder's tables have these as offsets.
        let personalities =
            symbols.iter().filter(|it| it.name.ends_with("personality_v0") || it.name == "rust_eh_personality");
        all.extend(personalities.map(|it| Reference { holder: Holder::Unnamed, address: it.address }));
        Self { all, callers }
    }

    /// The references to the entries of routines.
    pub fn to_routines(&self, code: &Code<'_>) -> impl Iterator<Item = (Holder, RoutineId)> {
        self.all.iter().filter_map(|reference| Some((reference.holder, code.routine_at(reference.address)?)))
    }
}

/// Whether the unaligned word at `place` could be a pointer in a packed structure. Where memory starts at address 0, the
/// end of a string and its padding look like one.
fn may_be_packed(code: &Code<'_>, place: u32, holder: Holder) -> bool {
    let is_text = |place: u32| code.elf.read(place, 1).is_some_and(|byte| matches!(byte, 0x20..0x7f | 0x0a));
    let ends_a_string =
        code.elf.read(place + 2, 2) == Some(0) && [place.wrapping_sub(1), place].into_iter().all(is_text);
    match holder {
        Holder::Object(index, offset) => offset + 4 <= code.elf.symbols[index].size,
        _ => !ends_a_string && code.routine_around(place).is_none_or(|it| !code.routines[it].has_size),
    }
}

/// Whether `address` is that of a routine which is local to another source file than `holder` is.
fn is_out_of_reach(code: &Code<'_>, holder: &Symbol, address: u32) -> bool {
    let is_elsewhere = |symbol: &Symbol| symbol.source().zip(holder.source()).is_some_and(|(own, other)| own != other);
    let mut symbols = code.routine_at(address).into_iter().flat_map(|routine| code.symbols_of(routine)).peekable();
    symbols.peek().is_some() && symbols.all(is_elsewhere)
}
