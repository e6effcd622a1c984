//! Exception tables, as Arm's EHABI32 lays them out.
//!
//! Every function has two words in `.ARM.exidx`: its address, and either how to unwind it or a pointer into
//! `.ARM.extab`. An entry there names a personality routine, says how to unwind, and ends with that routine's data.

mod handlers;
mod opcodes;

use attributor_ir::Module;

use self::handlers::HandlerTable;
use super::chunk::{Chunk, Relocation};
use super::function::Layout;
use super::names;
use super::text::{Text, directive};
use crate::encode::Syntax;
use crate::mir::{FrameStep, Symbol, Unwind};
use crate::target::{Os, Target};

/// The second word of an index entry through which nothing may unwind.
pub const CANNOT_UNWIND: u32 = 1;

pub const STANDARD_PERSONALITIES: [&str; 2] = ["__aeabi_unwind_cpp_pr0", "__aeabi_unwind_cpp_pr1"];

/// Whether tables refer to the standard routines weakly. Those come with the unwinder, which whatever throws brings
/// in; firmware that never throws should not carry it, and often cannot link it.
pub fn is_unwinder_optional(target: &Target) -> bool {
    target.os == Os::BareMetal
}

/// How a function is unwound.
pub enum Entry {
    CannotUnwind,
    /// The second word of the index entry, for personality routine 0.
    Inline(u32),
    /// An entry of `.ARM.extab`. If it names no personality routine, it is for routine 1.
    Table {
        chunk: Chunk,
        is_compact: bool,
    },
}

impl Entry {
    pub fn of(layout: &Layout) -> Entry {
        let Some(unwind) = &layout.listing.unwind else { return Entry::CannotUnwind };
        let opcodes = opcodes::undo(steps(unwind));
        let mut chunk = Chunk::default();
        match unwind.personality {
            None if opcodes.len() <= 3 => return Entry::Inline(opcodes::words(&[0x80], &opcodes)[0]),
            None => {
                push_opcodes(&mut chunk, &[0x81], &opcodes);
                // An empty list of descriptors.
                chunk.bytes.extend_from_slice(&[0; 4]);
            }
            Some(personality) => {
                chunk.push_word(Relocation::Relative31, Symbol::Global(personality).into(), 0);
                push_opcodes(&mut chunk, &[], &opcodes);
                HandlerTable::of(layout, unwind).encode(&mut chunk);
            }
        }
        Entry::Table { chunk, is_compact: unwind.personality.is_none() }
    }

    /// The standard personality routine that the entry needs without naming it.
    pub fn implied_personality(&self) -> Option<&'static str> {
        match self {
            Entry::Inline(_) => Some(STANDARD_PERSONALITIES[0]),
            Entry::Table { is_compact: true, .. } => Some(STANDARD_PERSONALITIES[1]),
            _ => None,
        }
    }
}

/// Appends `prefix`, the number of further words, and the opcodes.
fn push_opcodes(chunk: &mut Chunk, prefix: &[u8], opcodes: &[u8]) {
    let further_words = (prefix.len() + opcodes.len()) / 4;
    let words = opcodes::words(&[prefix, &[further_words as u8]].concat(), opcodes);
    chunk.bytes.extend(words.into_iter().flat_map(u32::to_le_bytes));
}

/// The steps that the unwinder has to undo.
fn steps(unwind: &Unwind) -> &[FrameStep] {
    let frame_pointer = unwind.steps.iter().position(|step| matches!(step, FrameStep::SetFramePointer { .. }));
    &unwind.steps[..frame_pointer.map_or(unwind.steps.len(), |position| position + 1)]
}

/// Appends the directives from which an assembler makes the function's entry. They come just before `.fnend`.
pub fn print(module: &Module, layout: &Layout, out: &mut Text) {
    let Some(unwind) = &layout.listing.unwind else { return directive!(out, ".cantunwind") };
    for &step in steps(unwind) {
        match step {
            FrameStep::Save(regs) => directive!(out, ".save\t{}", Syntax(regs)),
            FrameStep::SaveFloats(run) => directive!(out, ".vsave\t{}", Syntax(run)),
            FrameStep::Pad(bytes) => directive!(out, ".pad\t#{bytes}"),
            FrameStep::SetFramePointer { reg, offset } => directive!(out, ".setfp\t{reg}, sp, #{offset}"),
        }
    }
    if let Some(personality) = unwind.personality.map(Symbol::Global) {
        out.mention(personality);
        directive!(out, ".personality\t{}", names::symbol(module, personality));
        directive!(out, ".handlerdata");
        HandlerTable::of(layout, unwind).print(module, out);
    }
}

fn push_unsigned(bytes: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

fn push_signed(bytes: &mut Vec<u8>, mut value: i32) {
    while !(-0x40..0x40).contains(&value) {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8 & 0x7f);
}
