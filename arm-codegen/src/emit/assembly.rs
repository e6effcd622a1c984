//! Writes the module as GNU assembly.

use attributor_ir::{Global, GlobalId, GlobalKind, Linkage, Module, Visibility};
use object::elf;
use rustc_hash::FxHashSet;

use super::chunk::Referent;
use super::data::{Alias, Data, Item};
use super::function::Layout;
use super::text::{Text, directive, quoted};
use super::{Placed, attributes, debug, hidden, names, unwind};
use crate::Error;
use crate::debug::Described;
use crate::mir::Symbol;
use crate::plan::sections::{Section, Sections};
use crate::target::{Os, Target};

/// The text of one function, without the directive that chooses its section.
pub fn function(
    module: &Module,
    target: &Target,
    sections: &Sections,
    layout: &Layout,
    align: u64,
    prefix: &[u8],
    described: Option<&Described>,
) -> Text {
    let (routine, isa) = (layout.listing.routine(), layout.listing.isa);
    let name = names::symbol(module, routine.symbol());
    let mut out = Text::default();
    layout.listing.notes.iter().for_each(|note| out.comment(note));
    directive!(out, "{}", names::isa_directive(isa));
    directive!(out, ".p2align\t{}", align.ilog2());
    out.data(prefix);
    match routine.fragment {
        None => declare(module, &module[routine.function], "function", &mut out),
        Some(_) => directive!(out, ".type\t{name}, %function"),
    }
    // In this order, the assembler takes only the name for a Thumb function and sets its bit 0.
    out.label(names::start_of(routine));
    if isa.is_thumb() {
        directive!(out, ".thumb_func");
    }
    out.label(&name);
    directive!(out, ".fnstart");
    let mut marker = described.map(|described| debug::Marker::start(described, layout, &mut out));
    layout.print(module, target, sections, &mut out, |position, out| {
        marker.iter_mut().for_each(|it| it.mark(position, out))
    });
    marker.into_iter().for_each(|marker| marker.end(&mut out));
    directive!(out, ".size\t{name}, .-{}", names::start_of(routine));
    unwind::print(module, layout, &mut out);
    directive!(out, ".fnend");
    out
}

pub fn write(module: &Module, target: &Target, functions: &[Placed<Text>], data: &Data) -> Result<Text, Error> {
    let mut out = Text::default();
    directive!(out, ".syntax\tunified");
    attributes::print(module, target, &mut out);
    data.dwarf.iter().for_each(|_| directive!(out, ".cfi_sections\t.debug_frame"));
    if !module.asm().is_empty() {
        directive!(out, "{}", names::isa_directive(target.default_isa));
        out.verbatim(module.asm());
        directive!(out, ".ltorg");
        directive!(out, ".syntax\tunified");
    }
    for Placed { routine, section, code } in functions {
        out.line("");
        out.owners.push((out.bytes.len(), Some(routine.function)));
        enter(module, &data.sections[*section], &mut out);
        out.append(code);
    }
    out.owners.push((out.bytes.len(), None));

    let aliased: FxHashSet<_> = data.aliases.iter().map(|alias| alias.base).collect();
    let mut current = None;
    for item in &data.items {
        out.line("");
        if current.replace(item.section) != Some(item.section) {
            enter(module, &data.sections[item.section], &mut out);
        }
        print_item(module, target, item, &aliased, &mut out);
    }
    out.line("");
    for common in &data.commons {
        let global = &module[common.global];
        directive!(out, ".comm\t{}, {}, {}", names::spelled(names::in_text(module, global)), common.size, common.align);
        print_visibility(module, global, &mut out);
    }
    data.aliases.iter().for_each(|alias| print_alias(module, target, alias, &mut out));
    data.dwarf.iter().for_each(|sections| debug::print(module, sections, &mut out));
    declare_imports(module, &mut out)?;
    hidden::print(module, &mut out)?;
    if unwind::is_unwinder_optional(target) {
        let is_outside = |name: &&str| module.global_named(name).is_none();
        let routines = unwind::STANDARD_PERSONALITIES.into_iter().filter(is_outside);
        for name in routines {
            directive!(out, ".weak\t{name}");
            // GNU `as` drops a weak symbol that only its own unwind tables use, and then fails to find it.
            directive!(out, ".set\t.Lkeep{name}, {name}");
        }
    }
    if target.os == Os::Linux {
        directive!(out, ".section\t.note.GNU-stack, \"\", %progbits");
    }
    Ok(out)
}

fn enter(module: &Module, section: &Section, out: &mut Text) {
    let letters = [
        (elf::SHF_ALLOC, 'a'),
        (elf::SHF_WRITE, 'w'),
        (elf::SHF_EXECINSTR, 'x'),
        (elf::SHF_MERGE, 'M'),
        (elf::SHF_STRINGS, 'S'),
        (elf::SHF_TLS, 'T'),
        (elf::SHF_GNU_RETAIN, 'R'),
    ];
    let flags: String = letters.into_iter().filter(|&(flag, _)| section.has(flag)).map(|(_, letter)| letter).collect();
    let kind = match section.kind {
        elf::SHT_NOBITS => "nobits",
        elf::SHT_NOTE => "note",
        elf::SHT_INIT_ARRAY => "init_array",
        elf::SHT_FINI_ARRAY => "fini_array",
        elf::SHT_PREINIT_ARRAY => "preinit_array",
        _ => "progbits",
    };
    let (name, entry_size) = (quoted(&section.name), if section.has(elf::SHF_MERGE) { ", 1" } else { "" });
    match section.group.map(|comdat| quoted(names::of_comdat(&module[comdat]))) {
        None => directive!(out, ".section\t{name}, \"{flags}\", %{kind}{entry_size}"),
        Some(group) => directive!(out, ".section\t{name}, \"{flags}G\", %{kind}{entry_size}, {group}, comdat"),
    }
}

/// States the binding, visibility and type of a symbol that the file defines.
fn declare(module: &Module, global: &Global, kind: &str, out: &mut Text) {
    let name = names::spelled(names::in_text(module, global));
    match global.linkage {
        Linkage::Private | Linkage::Internal => {}
        Linkage::External => directive!(out, ".globl\t{name}"),
        _ => directive!(out, ".weak\t{name}"),
    }
    print_visibility(module, global, out);
    directive!(out, ".type\t{name}, %{kind}");
}

fn print_visibility(module: &Module, global: &Global, out: &mut Text) {
    match global.visibility {
        Visibility::Default => {}
        Visibility::Hidden => directive!(out, ".hidden\t{}", names::spelled(names::in_text(module, global))),
        Visibility::Protected => directive!(out, ".protected\t{}", names::spelled(names::in_text(module, global))),
    }
}

fn print_item(module: &Module, target: &Target, item: &Item, aliased: &FxHashSet<GlobalId>, out: &mut Text) {
    if item.align > 1 {
        directive!(out, ".p2align\t{}", item.align.ilog2());
    }
    if let Some(variable) = item.global {
        let name = names::symbol(module, Symbol::Global(variable));
        declare(module, &module[variable], "object", out);
        directive!(out, ".size\t{name}, {}", item.size);
        if aliased.contains(&variable) || item.chunk.fixups.iter().any(|fixup| fixup.origin.is_some()) {
            out.label(names::start(variable));
        }
        out.label(name);
    }
    let mut position = 0;
    for fixup in &item.chunk.fixups {
        out.data(&item.chunk.bytes[position..fixup.offset as usize]);
        position = fixup.offset as usize + 4;
        let Referent::Symbol(symbol) = fixup.referent else { unreachable!("only code refers to its own start") };
        out.mention_with(symbol, fixup.relocation);
        let addend = fixup.addend.wrapping_sub(fixup.origin.map_or(0, |origin| names::thumb_bit(target, origin)));
        let value = names::value(module, target, symbol, fixup.relocation, addend);
        match fixup.origin {
            None => directive!(out, ".word\t{value}"),
            Some(Symbol::Global(origin)) => directive!(out, ".word\t{value}-{}", names::start(origin)),
            Some(origin) => directive!(out, ".word\t{value}-{}", names::symbol(module, origin)),
        }
    }
    out.data(&item.chunk.bytes[position..]);
    if let zeros @ 1.. = item.extent() - item.chunk.bytes.len() as u64 {
        directive!(out, ".zero\t{zeros}");
    }
}

fn print_alias(module: &Module, target: &Target, alias: &Alias, out: &mut Text) {
    let global = &module[alias.global];
    let is_code = module[alias.base].as_function().is_some();
    let name = names::spelled(names::in_text(module, global));
    let set = if is_code && target.isa_of(alias.base).is_thumb() { ".thumb_set" } else { ".set" };
    directive!(out, "{set}\t{name}, {}{:+}", names::start(alias.base), alias.offset);
    match global.kind {
        GlobalKind::IFunc { .. } => declare(module, global, "gnu_indirect_function", out),
        _ => declare(module, global, if is_code { "function" } else { "object" }, out),
    }
    directive!(out, ".size\t{name}, {}", alias.size);
}

/// States what is unusual about the symbols that other files define, and checks all names.
fn declare_imports(module: &Module, out: &mut Text) -> Result<(), Error> {
    let mentioned: FxHashSet<_> = out.mentions.drain(..).collect();
    for id in module.globals() {
        let global = &module[id];
        let [is_bare, meets_operator] = [false, true].map(|form| mentioned.contains(&(Symbol::Global(id), form)));
        // Inline assembly may use a weak symbol without our knowing.
        let is_used = is_bare || meets_operator || global.linkage == Linkage::ExternWeak;
        if is_used || global.is_defined_here() {
            names::check_spelling(&names::of(global), meets_operator).map_err(|error| error.within(global))?;
        }
        if is_used && !global.is_defined_here() {
            if global.linkage == Linkage::ExternWeak {
                directive!(out, ".weak\t{}", names::spelled(names::in_text(module, global)));
            }
            print_visibility(module, global, out);
        }
    }
    Ok(())
}
