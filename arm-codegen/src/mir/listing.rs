//! A finished function: a flat list of instructions, and what the unwinder needs to know about it.

use attributor_ir::{self as ir, GlobalId, IdVec};

use super::{AsmId, DoubleRun, Inst, Label, Reg, RegList, RegSet, TableId};
use crate::target::Isa;

/// A function's code in its final order. Registers are physical, and immediates and offsets are in range.
///
/// Control never runs off the end: an `Unreachable` follows a call that does not return.
#[derive(Debug)]
pub struct Listing {
    pub function: GlobalId,
    pub isa: Isa,
    pub code: Vec<Inst>,
    /// Every label's number is below this.
    pub label_count: usize,
    /// Targets may lie before or after the jump. One `TableJump` uses each table that is used at all.
    pub tables: IdVec<TableId, Vec<Label>>,
    /// Inline assembly, with its operands filled in.
    pub asm: IdVec<AsmId, Vec<u8>>,
    /// Where each `blockaddress` of this function leads.
    pub address_taken: Vec<(ir::BlockId, Label)>,
    /// How to unwind out of any call; none if that cannot happen and no table is wanted.
    pub unwind: Option<Unwind>,
    /// By position in `code`, in order.
    pub contracts: Vec<(usize, Contract)>,
    /// Lines for the assembly's comment above the function.
    pub notes: Vec<String>,
}

/// What an instruction of a listing does that cannot be read off it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contract {
    /// A jump through a register returns. With no contract at all, it is a computed `goto`.
    Returns,
    /// A call or tail call leaves these registers as they were, as they hold a `returned` argument.
    Calls { keeps: RegSet },
    /// Assembly declares that it changes these.
    Writes(RegSet),
}

/// The contents of a function's exception tables.
#[derive(Debug, Default)]
pub struct Unwind {
    /// What the prologue did, in order.
    pub steps: Vec<FrameStep>,
    /// Present if there are landing pads.
    pub personality: Option<GlobalId>,
    /// What each label that a call unwinds to wants to catch.
    pub pads: Vec<(Label, Handlers)>,
    /// The type table: selector n stands for entry n - 1. `None` catches everything.
    pub type_infos: Vec<Option<GlobalId>>,
}

/// One step of a prologue, as the unwinder sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameStep {
    /// `.save`
    Save(RegList),
    /// `.vsave`
    SaveFloats(DoubleRun),
    /// `.pad`: this many bytes that need no restoring.
    Pad(u32),
    /// `.setfp reg, sp, #offset`. Later steps do not matter to the unwinder.
    SetFramePointer { reg: Reg, offset: u32 },
}

/// The clauses of a landing pad.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Handlers {
    /// In the order in which they are tried.
    pub clauses: Vec<Handler>,
    pub is_cleanup: bool,
}

/// One clause. The numbers are selectors: see [`Unwind::type_infos`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Handler {
    Catch(u32),
    Filter(Vec<u32>),
}
