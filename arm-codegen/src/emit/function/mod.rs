//! Lays out one function's code.
//!
//! A listing becomes a row of [`Piece`]s, each one instruction or one datum. Literal pools are placed among them using
//! upper bounds on size, so that they stay in range whatever happens next; then branches, literal loads and tables
//! grow until each reaches its target. The result is written as bytes or as text, which describe the same code.

mod binary;
mod expand;
mod pools;
mod relax;
mod text;

use attributor_ir::{GlobalId, IdVec};
pub use binary::MachineCode;

use super::chunk::Relocation;
use crate::Error;
use crate::debug::Extent;
use crate::encode::{Code, ItBlock, asm_size};
use crate::mir::{AsmId, Cond, Inst, Label, Listing, Reach, Reg, Symbol, TableId};
use crate::target::{Isa, Target};

/// For a callee that is not to be reached by a branch, how its address is found.
pub type LongCalls<'a> = dyn Fn(Symbol) -> Option<Reach> + 'a;

/// A function whose every piece has its final place and form.
pub struct Layout {
    /// What is left of the listing once its code has become pieces.
    pub listing: Listing,
    pieces: Vec<Piece>,
    /// The first piece of each instruction of the listing. Whatever moves pieces must keep this true.
    starts: Vec<u32>,
    /// Where each label is. Past inline assembly, these are upper bounds.
    offsets: IdVec<Label, i64>,
    /// Consecutive ranges of code from the function's start, in each of which all calls unwind to the same place.
    pub call_ranges: Vec<CallRange>,
    /// Whether a pool makes the code depend on its address modulo four.
    has_pool: bool,
    has_inline_asm: bool,
    size: i64,
}

/// The code up to `end`, from the end of the previous range.
#[derive(Clone, Copy)]
pub struct CallRange {
    pub end: Label,
    pub pad: Option<Label>,
}

impl Layout {
    pub fn of(listing: Listing, target: &Target, long_calls: &LongCalls) -> Result<Layout, Error> {
        let (mut layout, literals) = expand::expand(listing, target, long_calls)?;
        if !literals.is_empty() {
            layout.place_pools(&literals);
        }
        layout.relax()?;
        Ok(layout)
    }

    pub fn function(&self) -> GlobalId {
        self.listing.function
    }

    pub fn offset_of(&self, label: Label) -> u32 {
        self.offsets[label] as u32
    }

    pub fn alignment(&self) -> u32 {
        if self.isa() == Isa::A32 || self.has_pool { 4 } else { 2 }
    }

    /// The size in bytes, not counting inline assembly whose size is unknown.
    pub fn known_size(&self) -> u64 {
        let is_unknown = |piece: &&Piece| matches!(piece, Piece::Asm { size: asm_size::UNKNOWN, .. });
        self.size as u64 - self.pieces.iter().filter(is_unknown).count() as u64 * u64::from(asm_size::UNKNOWN)
    }

    /// Where the listing's instructions lie. A pool counts as part of a neighbour.
    pub fn extent(&self) -> Extent {
        let (mut offset, mut ends) = (0, vec![0]);
        for piece in &self.pieces {
            offset = match *piece {
                _ if self.has_inline_asm => offset + 4 * i64::from(piece.size() > 0),
                Piece::Align if offset % 4 == 0 => offset,
                _ => offset + piece.size(),
            };
            ends.push(offset as u32);
        }
        debug_assert!(self.has_inline_asm || offset == self.size);
        let starts = self.starts.iter().map(|&start| start as usize).chain([self.pieces.len()]);
        let spans = starts.clone().zip(starts.clone().skip(1));
        Extent {
            offsets: starts.map(|start| ends[start]).collect(),
            is_single: spans.map(|(start, end)| matches!(self.pieces[start..end], [Piece::Plain(..)])).collect(),
            is_exact: !self.has_inline_asm,
        }
    }

    fn isa(&self) -> Isa {
        self.listing.isa
    }

    fn new_label(&mut self) -> Label {
        self.offsets.push(0)
    }
}

/// The unit of layout.
#[derive(Clone, Copy, Debug)]
enum Piece {
    /// An instruction that does not depend on where anything is.
    Plain(Inst, Code),
    /// `vmrs APSR_nzcv, fpscr`
    FloatFlags(Cond),
    It(ItBlock),
    Label(Label),
    /// A label that must stay on the next instruction, which adds pc to a literal.
    Anchor(Label),
    Branch {
        test: Test,
        target: Label,
        form: BranchForm,
    },
    /// `bl`, or `b` for a tail call.
    Call {
        cond: Cond,
        callee: Symbol,
        links: bool,
    },
    LoadLiteral {
        cond: Cond,
        dst: Reg,
        literal: Label,
        is_narrow: bool,
    },
    /// A jump and its table. Only A32 has an `escape`, a branch that is taken instead if its condition holds.
    Table {
        /// In Thumb-1, the jump changes it.
        index: Reg,
        table: TableId,
        len: u32,
        form: TableForm,
        escape: Option<(Cond, Label)>,
    },
    /// Padding to a multiple of four.
    Align,
    Literal(Literal),
    /// Inline assembly of at most `size` bytes.
    Asm {
        text: AsmId,
        size: u32,
    },
}

/// When a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Test {
    Flags(Cond),
    /// `cbz` for `Eq`, `cbnz` for `Ne`.
    Zero(Reg, Cond),
}

impl Test {
    const ALWAYS: Test = Test::Flags(Cond::Always);

    fn inverse(self) -> Test {
        match self {
            Test::Flags(cond) => Test::Flags(cond.inverse()),
            Test::Zero(reg, when) => Test::Zero(reg, when.inverse()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum BranchForm {
    Narrow,
    /// In ARMv6-M, `bl`.
    Wide,
    /// The inverse test skips a 16-bit unconditional branch.
    OverNarrow,
    /// The inverse test skips a 32-bit unconditional branch.
    OverWide,
}

impl BranchForm {
    fn size(self) -> i64 {
        match self {
            BranchForm::Narrow => 2,
            BranchForm::Wide | BranchForm::OverNarrow => 4,
            BranchForm::OverWide => 6,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum TableForm {
    /// `tbb`
    Bytes,
    /// `tbh`
    Halfwords,
    /// Thumb, at any distance and without a free register: the index is scaled in place and added to pc, and each
    /// entry scales it back and branches.
    Stubs,
    /// Thumb-1: an entry of one byte is loaded, doubled and added to pc.
    LoadedBytes,
    /// The same with entries of two bytes.
    LoadedHalfwords,
    /// Thumb-1, at any distance: the index is scaled and added to pc, and each entry is a long branch.
    LongBranches,
    /// A32: pc is loaded from a table of addresses.
    Addresses,
    /// A32, position-independent: the index is added to pc, and each entry is a branch.
    Branches,
}

/// An entry of a literal pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Literal {
    Word(u32),
    Double([u32; 2]),
    /// With an `anchor`, relative to the value that pc has there.
    Symbol {
        symbol: Symbol,
        addend: i32,
        relocation: Relocation,
        anchor: Option<Label>,
    },
}

impl Piece {
    /// The size in the current form; for padding, the most that it can be.
    #[inline]
    fn size(&self) -> i64 {
        match *self {
            Piece::Plain(_, code) => code.size().into(),
            Piece::Label(_) | Piece::Anchor(_) => 0,
            Piece::It(_) | Piece::Align | Piece::LoadLiteral { is_narrow: true, .. } => 2,
            Piece::Literal(Literal::Double(_)) => 8,
            Piece::FloatFlags(_) | Piece::Call { .. } | Piece::LoadLiteral { .. } | Piece::Literal(_) => 4,
            Piece::Branch { form, .. } => form.size(),
            Piece::Table { len, form, .. } => {
                let len = i64::from(len);
                match form {
                    TableForm::Bytes => 4 + len + len % 2,
                    TableForm::Halfwords => 4 + 2 * len,
                    TableForm::LoadedBytes => 8 + len + len % 2,
                    TableForm::LoadedHalfwords => 10 + 2 * len,
                    TableForm::LongBranches => 6 + 4 * len,
                    TableForm::Stubs => 8 + 8 * len,
                    TableForm::Addresses | TableForm::Branches => 8 + 4 * len,
                }
            }
            Piece::Asm { size, .. } => size.into(),
        }
    }

    /// Moves on to the next larger form, if there is one.
    fn grow(&mut self, isa: Isa) -> bool {
        match self {
            _ if isa == Isa::A32 => return false,
            Piece::Branch { test, form, .. } => {
                *form = match (*test, *form) {
                    (Test::ALWAYS, BranchForm::Wide) | (_, BranchForm::OverWide) => return false,
                    (Test::Flags(cond), BranchForm::Narrow) if cond == Cond::Always || !isa.is_thumb1() => {
                        BranchForm::Wide
                    }
                    (_, BranchForm::Narrow) => BranchForm::OverNarrow,
                    (_, BranchForm::Wide | BranchForm::OverNarrow) => BranchForm::OverWide,
                }
            }
            Piece::LoadLiteral { is_narrow: is_narrow @ true, .. } if !isa.is_thumb1() => *is_narrow = false,
            Piece::Table { form: form @ TableForm::Bytes, .. } => *form = TableForm::Halfwords,
            Piece::Table { form: form @ TableForm::Halfwords, .. } => *form = TableForm::Stubs,
            Piece::Table { form: form @ TableForm::LoadedBytes, .. } => *form = TableForm::LoadedHalfwords,
            Piece::Table { form: form @ TableForm::LoadedHalfwords, .. } => *form = TableForm::LongBranches,
            _ => return false,
        }
        true
    }

    fn largest(mut self, isa: Isa) -> Piece {
        while self.grow(isa) {}
        self
    }

    /// The smallest form of a branch.
    fn branch(isa: Isa, test: Test, target: Label) -> Piece {
        Piece::Branch { test, target, form: if isa.is_thumb() { BranchForm::Narrow } else { BranchForm::Wide } }
    }
}
