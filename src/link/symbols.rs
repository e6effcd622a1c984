//! The public symbols of a module or an object, and stubs: objects that have symbols and no code.

use anyhow::Result;
use attributor_ir::{Global, GlobalUses, Linkage, Module};
use object::write::{self, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, Object, ObjectKind, ObjectSymbol, SectionKind, SymbolFlags,
    SymbolKind, SymbolScope, elf,
};

const STACK_NOTE: &str = ".note.GNU-stack";

pub type Name = Vec<u8>;

/// How firmly a file claims a name. Among equals, a linker keeps the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    WeakUse,
    Use,
    Weak,
    Common,
    Strong,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Code,
    Data,
    ThreadLocal,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Symbol {
    pub name: Name,
    pub role: Role,
    kind: Kind,
}

impl Symbol {
    pub fn code(name: &str, role: Role) -> Self {
        Self { name: name.into(), role, kind: Kind::Code }
    }

    pub fn is_definition(&self) -> bool {
        self.role > Role::Use
    }
}

/// A leading byte 1 only says that the name is written as it is.
pub fn name_of(global: &Global) -> &[u8] {
    global.name.as_bytes().strip_prefix(b"\x01").unwrap_or(global.name.as_bytes())
}

pub fn is_public(global: &Global) -> bool {
    !global.linkage.is_local() && !global.is_unnamed && !global.name.as_bytes().starts_with(b"llvm.")
}

/// Those of the globals, without those of the module's assembly.
pub fn of_module(module: &Module) -> Vec<Symbol> {
    let uses = module.global_uses();
    let symbol = |id| {
        let global: &Global = &module[id];
        let role = match global.linkage {
            _ if !is_public(global) || !global.is_defined_here() && uses[id] == GlobalUses::PUBLIC => return None,
            Linkage::ExternWeak => Role::WeakUse,
            _ if !global.is_defined_here() => Role::Use,
            Linkage::Common => Role::Common,
            Linkage::External if global.comdat.is_none() => Role::Strong,
            _ => Role::Weak,
        };
        let kind = match module[module.aliasee(id)].as_function() {
            Some(_) => Kind::Code,
            None if global.thread_local.is_some() => Kind::ThreadLocal,
            None => Kind::Data,
        };
        Some(Symbol { name: name_of(global).into(), role, kind })
    };
    module.globals().filter_map(symbol).collect()
}

/// A shared library's definitions give way to any in the program, so they count as mere mentions.
pub fn of_object(bytes: &[u8]) -> Result<Vec<Symbol>> {
    let object = object::File::parse(bytes)?;
    let is_shared = object.kind() == ObjectKind::Dynamic;
    let table = if is_shared { object.dynamic_symbols() } else { object.symbols() };
    let symbols = table.filter(ObjectSymbol::is_global).map(|symbol| {
        let role = match (symbol.is_undefined(), symbol.is_weak()) {
            _ if is_shared => Role::WeakUse,
            (true, true) => Role::WeakUse,
            (true, false) => Role::Use,
            (false, true) => Role::Weak,
            (false, false) if symbol.is_common() => Role::Common,
            (false, false) => Role::Strong,
        };
        let kind = match symbol.kind() {
            SymbolKind::Tls => Kind::ThreadLocal,
            SymbolKind::Data => Kind::Data,
            _ => Kind::Code,
        };
        Ok(Symbol { name: symbol.name_bytes()?.into(), role, kind })
    });
    symbols.collect()
}

/// Whether an object says that it needs no executable stack. GNU ld warns if only some objects do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StackNote {
    Absent,
    Present,
}

impl StackNote {
    pub fn of(object: &[u8]) -> Result<Self> {
        Ok(object::File::parse(object)?.section_by_name(STACK_NOTE).map_or(Self::Absent, |_| Self::Present))
    }
}

/// An object with `symbols` and no relocations. If it defines nothing, it adds nothing to an image.
pub fn stub<'s>(symbols: impl IntoIterator<Item = &'s Symbol>, note: StackNote) -> Result<Vec<u8>> {
    let mut object = write::Object::new(BinaryFormat::Elf, Architecture::Arm, Endianness::Little);
    let e_flags = elf::FileFlags(elf::EF_ARM_EABI_VER5.0);
    object.flags = FileFlags::Elf { os_abi: elf::ELFOSABI_NONE, abi_version: 0, e_flags };
    if note == StackNote::Present {
        object.add_section(Vec::new(), STACK_NOTE.into(), SectionKind::Other);
    }
    for symbol in symbols {
        let (kind, home) = match symbol.kind {
            Kind::Code => (SymbolKind::Text, write::StandardSection::Text),
            Kind::Data => (SymbolKind::Data, write::StandardSection::Data),
            Kind::ThreadLocal => (SymbolKind::Tls, write::StandardSection::Tls),
        };
        let section = match symbol.role {
            Role::WeakUse | Role::Use => SymbolSection::Undefined,
            Role::Common => SymbolSection::Common,
            Role::Weak | Role::Strong => SymbolSection::Section(object.section_id(home)),
        };
        let size = u64::from(symbol.role == Role::Common);
        object.add_symbol(write::Symbol {
            name: symbol.name.clone(),
            value: size,
            size,
            kind,
            scope: SymbolScope::Dynamic,
            weak: matches!(symbol.role, Role::WeakUse | Role::Weak),
            section,
            flags: SymbolFlags::None,
        });
    }
    Ok(object.write()?)
}
