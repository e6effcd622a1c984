//! A finished function: a flat list of instructions, and what the unwinder needs to know about it.

use attributor_ir::{self as ir, GlobalId, IdVec};

use super::{AsmId, Bodies, DoubleRun, FragmentId, Inst, Label, Reg, RegList, RegSet, Symbol, TableId};
use crate::target::Isa;

/// A function's code in its final order. Registers are physical, and immediates and offsets are in range.
///
/// Control never runs off the end: an `Unreachable` follows a call that does not return.
#[derive(Debug)]
pub struct Listing {
    /// For a fragment, one of the functions that it was taken out of.
    pub function: GlobalId,
    pub fragment: Option<FragmentId>,
    pub isa: Isa,
    pub code: Vec<Inst>,
    /// Every label's number is below this.
    pub label_count: usize,
    /// How often the code after each of the first labels runs, for each call of the function.
    pub frequencies: IdVec<Label, f32>,
    /// Targets may lie before or after the jump. One `TableJump` uses each table that is used at all.
    pub tables: IdVec<TableId, Vec<Label>>,
    /// Inline assembly, with its operands filled in.
    pub asm: IdVec<AsmId, Vec<u8>>,
    /// Where each `blockaddress` of this function leads.
    pub address_taken: Vec<(ir::BlockId, Label)>,
    /// How to unwind out of any call; none if that cannot happen and no table is wanted.
    pub unwind: Option<Unwind>,
    /// Whether lr is saved wherever there is a branch, so that ARMv6-M can make a far one with `bl`.
    pub is_link_free: bool,
    /// By position in `code`, in order.
    pub contracts: Vec<(usize, Contract)>,
    /// By position, in order: each call of a fragment, with the tag of the last instruction that it stands for.
    pub outlined: Vec<(usize, super::Tag)>,
    /// Lines for the assembly's comment above the function.
    pub notes: Vec<String>,
}

impl Listing {
    /// A listing with nothing in it.
    pub fn new(function: GlobalId, isa: Isa) -> Listing {
        Listing {
            function,
            fragment: None,
            isa,
            code: Vec::new(),
            label_count: 0,
            frequencies: IdVec::default(),
            tables: IdVec::default(),
            asm: IdVec::default(),
            address_taken: Vec::new(),
            unwind: None,
            is_link_free: false,
            contracts: Vec::new(),
            outlined: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn routine(&self) -> Routine {
        Routine { fragment: self.fragment, function: self.function }
    }

    pub fn contract_at(&self, position: usize) -> Option<Contract> {
        let found = self.contracts.binary_search_by_key(&position, |&(position, _)| position);
        found.ok().map(|index| self.contracts[index].1)
    }
}

/// Whose code a listing is: a function's, or that of a fragment that was taken out of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Routine {
    pub fragment: Option<FragmentId>,
    pub function: GlobalId,
}

impl Routine {
    pub fn symbol(self) -> Symbol {
        self.fragment.map_or(Symbol::Global(self.function), Symbol::Fragment)
    }
}

/// What an instruction of a listing does that cannot be read off it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Contract {
    /// A jump through a register returns. With no contract at all, it is a computed `goto`.
    Returns,
    /// A call or tail call, which `keeps` registers as they were because they hold a `returned` argument. An
    /// indirect one may know its `bodies`.
    Calls { keeps: RegSet, bodies: Option<Bodies> },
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
