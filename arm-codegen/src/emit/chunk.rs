//! Bytes with holes that an address will fill.

use attributor_ir::GlobalId;
use object::elf;

use crate::mir::{Cond, Symbol};
use crate::target::Isa;

/// The contents of a function, a variable or a table.
#[derive(Default)]
pub struct Chunk {
    pub bytes: Vec<u8>,
    /// In the order of their offsets.
    pub fixups: Vec<Fixup>,
}

impl Chunk {
    pub fn push_word(&mut self, relocation: Relocation, referent: Referent, addend: i32) {
        self.fixups.push(Fixup::new(self.bytes.len() as u32, relocation, referent, addend));
        self.bytes.extend_from_slice(&[0; 4]);
    }

    pub fn pad_to(&mut self, align: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(align), 0);
    }
}

/// Four bytes that depend on where something is.
#[derive(Clone, Copy, Debug)]
pub struct Fixup {
    pub offset: u32,
    pub relocation: Relocation,
    pub referent: Referent,
    pub addend: i32,
    /// An address to subtract. It lies in the referent's function or variable, or else in the fixup's own.
    pub origin: Option<Symbol>,
}

impl Fixup {
    pub fn new(offset: u32, relocation: Relocation, referent: Referent, addend: i32) -> Fixup {
        Fixup { offset, relocation, referent, addend, origin: None }
    }
}

/// What a fixup points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent {
    Symbol(Symbol),
    /// The first byte of this object's copy of a function, without the Thumb bit.
    Code(GlobalId),
}

impl From<Symbol> for Referent {
    fn from(symbol: Symbol) -> Referent {
        Referent::Symbol(symbol)
    }
}

/// How a fixup's value is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relocation {
    Absolute,
    Relative,
    /// The distance to the referent's entry in the global offset table.
    GotRelative,
    TlsLocalExec,
    TlsInitialExec,
    TlsGeneralDynamic,
    /// A whole `b` or `bl` instruction.
    Branch {
        isa: Isa,
        cond: Cond,
        links: bool,
    },
    /// A distance in the low 31 bits, as unwind tables have them.
    Relative31,
    /// An entry in a list of constructors or destructors. The platform decides what that is.
    Initializer,
    /// A type that a handler catches. The platform decides what that is.
    TypeInfo,
}

impl Relocation {
    /// What follows the symbol in assembly.
    pub fn operator(self) -> &'static str {
        match self {
            Relocation::Absolute | Relocation::Relative | Relocation::Branch { .. } => "",
            Relocation::GotRelative => "(GOT_PREL)",
            Relocation::TlsLocalExec => "(TPOFF)",
            Relocation::TlsInitialExec => "(GOTTPOFF)",
            Relocation::TlsGeneralDynamic => "(TLSGD)",
            Relocation::Relative31 => "(PREL31)",
            Relocation::Initializer => "(TARGET1)",
            Relocation::TypeInfo => "(TARGET2)",
        }
    }

    pub fn elf_type(self) -> elf::RelocationType {
        match self {
            Relocation::Absolute => elf::R_ARM_ABS32,
            Relocation::Relative => elf::R_ARM_REL32,
            Relocation::GotRelative => elf::R_ARM_GOT_PREL,
            Relocation::TlsLocalExec => elf::R_ARM_TLS_LE32,
            Relocation::TlsInitialExec => elf::R_ARM_TLS_IE32,
            Relocation::TlsGeneralDynamic => elf::R_ARM_TLS_GD32,
            // Only an unconditional `bl` can become a `blx`.
            Relocation::Branch { isa: Isa::A32, cond: Cond::Always, links: true } => elf::R_ARM_CALL,
            Relocation::Branch { isa: Isa::A32, .. } => elf::R_ARM_JUMP24,
            Relocation::Branch { links: true, .. } => elf::R_ARM_THM_PC22,
            Relocation::Branch { .. } => elf::R_ARM_THM_JUMP24,
            Relocation::Relative31 => elf::R_ARM_PREL31,
            Relocation::Initializer => elf::R_ARM_TARGET1,
            Relocation::TypeInfo => elf::R_ARM_TARGET2,
        }
    }
}

/// What bytes in a code section are. Disassemblers and linkers learn it from mapping symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Code(Isa),
    Data,
}
