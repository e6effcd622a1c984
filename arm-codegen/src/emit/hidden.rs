//! Makes the link fail if another object uses a name that `--whole-program` has hidden.
//!
//! Otherwise a handler that only a native vector table names would vanish, and a weak default would take its place.
//! Each hidden name stays defined, as a symbol of the wrong kind: thread-local if it was not, and the reverse. GNU ld
//! rejects every other mention of such a symbol. lld rejects only other definitions, and references into a section that
//! it has discarded. So the symbols lie in an empty list of dependent libraries, which lld discards and GNU ld keeps.

use attributor_ir::{HiddenName, Module};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian, elf};

use super::names::{self, LOCAL_PREFIX, is_hidden};
use super::text::{Text, directive};
use crate::Error;

pub const SECTION_NAME: &str = ".whole_program_hides_this_name";
/// `SHT_LLVM_DEPENDENT_LIBRARIES`
pub const SECTION_TYPE: elf::SectionType = elf::SectionType(0x6fff_4c04);

pub fn symbol_name(hidden: &HiddenName) -> &[u8] {
    names::verbatim(hidden.name.as_bytes())
}

pub fn symbol_type(hidden: &HiddenName) -> elf::SymbolType {
    if hidden.is_thread_local { elf::STT_OBJECT } else { elf::STT_TLS }
}

pub fn print(module: &Module, out: &mut Text) -> Result<(), Error> {
    if !module.hidden_names().is_empty() {
        directive!(out, ".section\t{SECTION_NAME}, \"\", %{:#x}", SECTION_TYPE.0);
    }
    for hidden in module.hidden_names() {
        names::check_spelling(symbol_name(hidden), false)?;
        let name = names::spelled(symbol_name(hidden));
        directive!(out, ".globl\t{name}");
        directive!(out, ".hidden\t{name}");
        directive!(out, ".type\t{name}, %{}", if hidden.is_thread_local { "object" } else { "tls_object" });
        out.label(name);
    }
    Ok(())
}

/// Takes [`LOCAL_PREFIX`] off the symbols of an assembler's `object`, so that debuggers and maps show the true names.
pub fn restore_local_names(module: &Module, object: &mut [u8]) {
    for (position, name) in shortened_names(module, object).unwrap_or_default() {
        object[position..position + 4].copy_from_slice(&name.to_le_bytes());
    }
}

/// Where each prefixed symbol is in the file, and where its true name starts among the strings.
fn shortened_names(module: &Module, object: &[u8]) -> object::Result<Vec<(usize, u32)>> {
    let sections = elf::FileHeader32::<LittleEndian>::parse(object)?.sections(LittleEndian, object)?;
    let symbols = sections.symbols(LittleEndian, object, elf::SHT_SYMTAB)?;
    let start = sections.section(symbols.section())?.sh_offset(LittleEndian) as usize;
    let mut shortened = Vec::new();
    for (index, symbol) in symbols.iter().enumerate() {
        let name = symbol.name(LittleEndian, symbols.strings())?.strip_prefix(LOCAL_PREFIX.as_bytes());
        if symbol.is_local() && name.is_some_and(|name| is_hidden(module, name)) {
            shortened
                .push((start + index * size_of_val(symbol), symbol.st_name(LittleEndian) + LOCAL_PREFIX.len() as u32));
        }
    }
    Ok(shortened)
}
