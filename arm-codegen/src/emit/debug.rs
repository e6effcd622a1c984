//! Writes debug information as assembly.

use attributor_ir::Module;
use gimli::write::CallFrameInstruction;

use super::function::Layout;
use super::names;
use super::text::{Text, directive, quoted};
use crate::debug::{Described, Section, Target};
use crate::mir::Symbol;

/// Prints what a routine's debug information needs among its instructions.
pub struct Marker<'a> {
    described: &'a Described,
    rules: &'a [(u32, CallFrameInstruction)],
    offsets: Vec<u32>,
    last: Option<u32>,
}

impl<'a> Marker<'a> {
    pub fn start(described: &'a Described, layout: &Layout, out: &mut Text) -> Marker<'a> {
        described.frame.iter().for_each(|_| directive!(out, ".cfi_startproc"));
        Marker {
            described,
            rules: described.frame.as_deref().unwrap_or_default(),
            offsets: layout.extent().offsets,
            last: None,
        }
    }

    /// The text has come to the instruction at `position` in the listing.
    pub fn mark(&mut self, position: usize, out: &mut Text) {
        let offset = self.offsets[position];
        if !self.described.is_exact && self.last.replace(offset) != Some(offset) {
            out.label(names::offset_in(self.described.routine, offset));
        }
        for (_, rule) in self.rules.split_off(..self.rules.partition_point(|rule| rule.0 <= offset)).unwrap_or_default()
        {
            match rule {
                CallFrameInstruction::Cfa(reg, offset) => directive!(out, ".cfi_def_cfa\t{}, {offset}", reg.0),
                CallFrameInstruction::CfaOffset(offset) => directive!(out, ".cfi_def_cfa_offset\t{offset}"),
                CallFrameInstruction::Offset(reg, offset) => directive!(out, ".cfi_offset\t{}, {offset}", reg.0),
                CallFrameInstruction::Register(reg, other) => directive!(out, ".cfi_register\t{}, {}", reg.0, other.0),
                CallFrameInstruction::SameValue(reg) => directive!(out, ".cfi_same_value\t{}", reg.0),
                CallFrameInstruction::Undefined(reg) => directive!(out, ".cfi_undefined\t{}", reg.0),
                _ => unreachable!("no other rule is made"),
            }
        }
    }

    pub fn end(mut self, out: &mut Text) {
        self.mark(self.offsets.len() - 1, out);
        self.described.frame.iter().for_each(|_| directive!(out, ".cfi_endproc"));
    }
}

pub fn print(module: &Module, sections: &[Section], out: &mut Text) {
    let strings = sections.iter().find(|section| section.is_strings()).map(|section| section.name);
    for section @ Section { name, bytes, links } in sections {
        let mut position = 0;
        out.line("");
        if section.is_strings() {
            // A linker moves each string by itself, so each needs a label.
            directive!(out, ".section\t{name}, \"MS\", %progbits, 1");
            for string in bytes[..bytes.len() - 1].split(|&byte| byte == 0) {
                out.line(format_args!(".L{name}.{position}:\t.asciz\t{}", quoted(string)));
                position += string.len() + 1;
            }
            continue;
        }
        directive!(out, ".section\t{name}, \"\", %progbits");
        out.label(format_args!(".L{name}"));
        for &(offset, target, addend) in links {
            out.data(&bytes[position..offset as usize]);
            position = offset as usize + 4;
            let (symbol, addend) = (|global| names::symbol(module, Symbol::Global(global)), addend.cast_signed());
            match target {
                Target::Section(name) if Some(name) == strings => directive!(out, ".word\t.L{name}.{addend}"),
                Target::Section(name) => directive!(out, ".word\t.L{name}+{addend}"),
                Target::Code(routine) => directive!(out, ".word\t{}+{addend}", names::start_of(routine)),
                Target::Label(routine, at) => directive!(out, ".word\t{}+{addend}", names::offset_in(routine, at)),
                Target::Global(global) => directive!(out, ".word\t{}{addend:+}", symbol(global)),
                Target::ThreadLocal(global) => directive!(out, ".word\t{}(TLSLDO)", symbol(global)),
            }
        }
        out.data(&bytes[position..]);
    }
}
