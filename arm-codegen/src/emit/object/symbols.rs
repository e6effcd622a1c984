//! The symbol table: all that the object defines, and those outside symbols that it uses.

use std::borrow::Cow;

use attributor_ir::{Comdat, Global, GlobalId, GlobalKind, HiddenName, IdVec, Linkage, Module, Visibility, define_id};
use object::elf;
use rustc_hash::FxHashMap;

use crate::Error;
use crate::emit::chunk::Content;
use crate::emit::data::Common;
use crate::emit::{hidden, names};
use crate::mir::{FragmentId, Symbol};
use crate::plan::sections::SectionId;
use crate::target::Isa;

define_id! {
    /// A symbol, numbered before the local ones are moved to the front.
    pub struct SymbolId;
}

/// A byte in the object.
#[derive(Clone, Copy, Debug)]
pub struct SectionOffset {
    pub section: SectionId,
    pub offset: u32,
}

impl SectionOffset {
    pub fn plus(self, bytes: u32) -> SectionOffset {
        SectionOffset { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

/// One symbol.
pub struct Record<'a> {
    pub name: Cow<'a, [u8]>,
    pub binding: elf::SymbolBind,
    pub kind: elf::SymbolType,
    pub visibility: elf::SymbolVisibility,
    pub definition: Definition,
    pub size: u64,
}

#[derive(Clone, Copy)]
pub enum Definition {
    Outside,
    At(SectionOffset),
    Common { align: u64 },
}

impl<'a> Record<'a> {
    fn local(name: &'a [u8], kind: elf::SymbolType, place: SectionOffset) -> Self {
        let definition = Definition::At(place);
        Record { name: name.into(), binding: elf::STB_LOCAL, kind, visibility: elf::STV_DEFAULT, definition, size: 0 }
    }

    fn of(global: &'a Global, kind: elf::SymbolType, definition: Definition, size: u64) -> Self {
        let binding = match (global.linkage, definition) {
            (Linkage::Private | Linkage::Internal, _) => elf::STB_LOCAL,
            (Linkage::External | Linkage::AvailableExternally, _) | (_, Definition::Common { .. }) => elf::STB_GLOBAL,
            _ => elf::STB_WEAK,
        };
        let kind = match global.kind {
            GlobalKind::IFunc { .. } => elf::STT_GNU_IFUNC,
            _ if global.thread_local.is_some() => elf::STT_TLS,
            _ => kind,
        };
        let visibility = match global.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        Record { name: names::of(global), binding, kind, visibility, definition, size }
    }
}

pub struct Symbols<'a> {
    module: &'a Module,
    pub records: IdVec<SymbolId, Record<'a>>,
    of_globals: IdVec<GlobalId, Option<SymbolId>>,
    places: IdVec<GlobalId, Option<SectionOffset>>,
    pub fragments: FxHashMap<FragmentId, (SectionOffset, SymbolId)>,
    of_sections: FxHashMap<SectionId, SymbolId>,
    of_libraries: FxHashMap<&'a str, SymbolId>,
}

impl<'a> Symbols<'a> {
    pub fn new(module: &'a Module) -> Self {
        Symbols {
            module,
            records: IdVec::default(),
            of_globals: IdVec::filled(None, module.globals().len()),
            places: IdVec::filled(None, module.globals().len()),
            fragments: FxHashMap::default(),
            of_sections: FxHashMap::default(),
            of_libraries: FxHashMap::default(),
        }
    }

    /// Defines `global` as code for `isa`, or else as data.
    pub fn define(&mut self, global: GlobalId, place: SectionOffset, size: u64, isa: Option<Isa>) {
        let kind = if isa.is_some() { elf::STT_FUNC } else { elf::STT_OBJECT };
        let value = SectionOffset { offset: place.offset | u32::from(isa.is_some_and(Isa::is_thumb)), ..place };
        self.places[global] = Some(place);
        self.add_global(global, kind, Definition::At(value), size);
    }

    pub fn define_fragment(&mut self, fragment: FragmentId, place: SectionOffset, size: u64, isa: Isa) {
        let name = names::of_fragment(self.module, fragment).into_bytes().into();
        let record = Record { name, size, ..Record::local(b"", elf::STT_FUNC, place.plus(isa.is_thumb().into())) };
        self.fragments.insert(fragment, (place, self.records.push(record)));
    }

    pub fn define_common(&mut self, &Common { global, align, size }: &Common) {
        self.add_global(global, elf::STT_OBJECT, Definition::Common { align }, size);
    }

    pub fn define_hidden(&mut self, name: &'a HiddenName, section: SectionId) {
        let record =
            Record::local(hidden::symbol_name(name), hidden::symbol_type(name), SectionOffset { section, offset: 0 });
        self.records.push(Record { binding: elf::STB_GLOBAL, visibility: elf::STV_HIDDEN, ..record });
    }

    fn add_global(&mut self, global: GlobalId, kind: elf::SymbolType, definition: Definition, size: u64) -> SymbolId {
        *self.of_globals[global].insert(self.records.push(Record::of(&self.module[global], kind, definition, size)))
    }

    pub fn add_mapping(&mut self, place: SectionOffset, content: Content) {
        let name = match content {
            Content::Code(Isa::A32) => b"$a",
            Content::Code(_) => b"$t",
            Content::Data => b"$d",
        };
        self.records.push(Record::local(name, elf::STT_NOTYPE, place));
    }

    pub fn place_of(&self, global: GlobalId) -> Result<SectionOffset, Error> {
        self.places[global].ok_or_else(|| self.missing(global))
    }

    pub fn of_section(&mut self, section: SectionId) -> SymbolId {
        let record = Record::local(b"", elf::STT_SECTION, SectionOffset { section, offset: 0 });
        *self.of_sections.entry(section).or_insert_with(|| self.records.push(record))
    }

    /// The symbol for a relocation. Everything must have been defined by now.
    pub fn refer_to(&mut self, symbol: Symbol) -> Result<SymbolId, Error> {
        match symbol {
            Symbol::Global(global) => match self.of_globals[global] {
                Some(symbol) => Ok(symbol),
                None if self.module[global].is_defined_here() => Err(self.missing(global)),
                None => Ok(self.add_global(global, elf::STT_NOTYPE, Definition::Outside, 0)),
            },
            Symbol::Runtime(runtime) => self.outside(runtime.name(), elf::STB_GLOBAL),
            Symbol::TrapFunction(attrs) => self.outside(names::of_trap_function(self.module, attrs), elf::STB_GLOBAL),
            Symbol::Fragment(fragment) => Ok(self.fragments[&fragment].1),
            Symbol::Block(..) => unreachable!("a block is reached through its section's symbol"),
        }
    }

    /// A symbol of the run-time library, which the module may itself declare or define.
    pub fn outside(&mut self, name: &'a str, binding: elf::SymbolBind) -> Result<SymbolId, Error> {
        if let Some(&symbol) = self.of_libraries.get(name) {
            return Ok(symbol);
        }
        let symbol = match self.module.global_named(name).filter(|&global| !self.module[global].linkage.is_local()) {
            Some(global) => self.refer_to(Symbol::Global(global))?,
            None => self.records.push(Record {
                name: name.as_bytes().into(),
                binding,
                kind: elf::STT_NOTYPE,
                visibility: elf::STV_DEFAULT,
                definition: Definition::Outside,
                size: 0,
            }),
        };
        self.of_libraries.insert(name, symbol);
        Ok(symbol)
    }

    /// The symbol whose name identifies a group, of which `member` is a section.
    pub fn signature(&mut self, comdat: &'a Comdat, member: SectionId) -> SymbolId {
        let name = names::of_comdat(comdat);
        let namesake = self.module.global_named(comdat.name.as_bytes()).and_then(|global| self.of_globals[global]);
        namesake.filter(|&symbol| *self.records[symbol].name == *name).unwrap_or_else(|| {
            self.records.push(Record::local(name, elf::STT_NOTYPE, SectionOffset { section: member, offset: 0 }))
        })
    }

    fn missing(&self, global: GlobalId) -> Error {
        Error::new(format!("@{} is used, but is not part of the object", self.module[global].name))
    }
}
