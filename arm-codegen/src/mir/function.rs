//! A function as a graph of blocks.

use std::fmt;

use attributor_ir::{self as ir, GlobalId, Id, IdVec};
use smallvec::SmallVec;
use thin_vec::ThinVec;

use super::{
    Address, AsmId, Callee, Class, Goal, Handlers, Inst, Label, Op, Reg, RegSet, Role, SiteId, SlotId, TableId, VReg,
};
use crate::target::Isa;
use crate::tuning::{LEAST_SIZE, Tuning};

/// A function between selection and flattening. It starts in [`Label::ENTRY`], with an [`SiteKind::Entry`] site.
#[derive(Clone, Debug)]
pub struct Function {
    pub id: GlobalId,
    pub isa: Isa,
    pub goal: Goal,
    /// Whether size matters more than speed, and is worth more of our time.
    pub is_minimal: bool,
    /// Whether each statement is to keep its own code, in its own place.
    pub is_unoptimised: bool,
    /// Blocks that the entry does not reach mean nothing.
    pub blocks: IdVec<Label, Block>,
    pub values: IdVec<VReg, Origin>,
    pub sites: IdVec<SiteId, Site>,
    /// Each entry is the position of an edge among the jumping block's.
    pub tables: IdVec<TableId, Vec<u32>>,
    pub slots: IdVec<SlotId, Slot>,
    pub asm: IdVec<AsmId, Vec<u8>>,
    /// These labels must stay where they are.
    pub address_taken: Vec<(ir::BlockId, Label)>,
    pub handlers: Vec<Handlers>,
    pub type_infos: Vec<Option<GlobalId>>,
    pub needs: Needs,
    pub trail: Option<Box<super::Trail>>,
}

/// What the body asks of its frame and of the passes.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// Whether the body moves sp.
    pub dynamic_stack: bool,
    /// Whether the frame pointer must point at a frame record.
    pub frame_record: bool,
    pub frame_registers: FrameRegisters,
    /// Whether its assembly changes a part of the FPU that is never allocated: d16-d31 or FPSCR.
    pub changes_fpu_state: bool,
    /// Whether the body calls something like `setjmp`.
    pub returns_twice: bool,
    /// How many of r0-r3, counted down from r3, the prologue stores just below the stack arguments.
    pub stored_arguments: u32,
    /// The alignment that the prologue must give sp, whatever it had on entry.
    pub forced_alignment: Option<u32>,
    /// What the function saves for its callers beyond the ABI's demands.
    pub preserved: RegSet,
    pub kind: FrameKind,
}

/// The registers that a frame takes if it needs them.
#[derive(Clone, Copy, Debug)]
pub struct FrameRegisters {
    pub frame_pointer: Reg,
    /// Addresses the locals of a frame in which neither sp nor the frame pointer can.
    pub base_pointer: Reg,
}

impl Default for FrameRegisters {
    fn default() -> Self {
        FrameRegisters { frame_pointer: Reg::core(11), base_pointer: Reg::core(10) }
    }
}

/// Who enters and leaves the function, and so what its frame must save.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FrameKind {
    #[default]
    Ordinary,
    /// The body is all assembly, and gets no frame.
    Naked,
    /// An A-profile exception handler, which saves every register and returns to `lr - return_offset`.
    Exception { return_offset: u8 },
}

/// Where a virtual register's value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// From one instruction or block parameter.
    Computed,
    /// From this instruction, which may run anywhere and any number of times; its result register is a placeholder.
    /// Edges and sites can use such a value although no block defines it.
    Constant(Op),
    /// Any bits will do. No block defines it.
    Undefined,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The SSA values that each incoming edge supplies.
    pub params: ThinVec<Reg>,
    /// Exactly the last one ends the block.
    pub insts: Vec<Inst>,
    pub edges: SmallVec<[Edge; 2]>,
    /// How often the block is thought to run for each call of the function.
    pub frequency: f32,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub target: Label,
    pub args: ThinVec<Reg>,
    /// How likely the edge is, relative to its siblings.
    pub weight: f32,
}

// Every pass reads every block, and in a large function waits for memory as it does.
const _: () = assert!(size_of::<Block>() <= 80);

impl Block {
    /// The instruction that ends the block.
    pub fn terminator(&self) -> Op {
        self.insts.last().map_or(Op::Unreachable, |last| last.op)
    }

    pub fn ends_in_jump(&self) -> bool {
        matches!(self.terminator(), Op::Jump)
    }

    /// A block that only jumps along `edge`, after `insts`.
    pub fn leading_to(edge: Edge, mut insts: Vec<Inst>, frequency: f32) -> Block {
        insts.push(Op::Jump.into());
        Block { insts, edges: smallvec::smallvec![edge], frequency, ..Block::default() }
    }
}

impl Edge {
    pub fn to(target: Label) -> Edge {
        Edge { target, args: ThinVec::new(), weight: 1.0 }
    }

    pub fn passing(target: Label, args: &[Reg]) -> Edge {
        Edge { args: args.into(), ..Edge::to(target) }
    }

    pub fn weighing(self, weight: f32) -> Edge {
        Edge { weight, ..self }
    }
}

/// An operation whose operands sit in fixed registers. The allocator moves them there and back.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub kind: SiteKind,
    pub inputs: SmallVec<[Fixed; 4]>,
    pub outputs: SmallVec<[Fixed; 2]>,
    /// What it may change besides its outputs. It always may change the flags.
    pub clobbers: RegSet,
}

impl Site {
    pub fn new(kind: SiteKind) -> Site {
        Site { kind, inputs: SmallVec::new(), outputs: SmallVec::new(), clobbers: RegSet::EMPTY }
    }

    pub fn input_regs(&self) -> RegSet {
        self.inputs.iter().map(|input| input.reg).collect()
    }

    pub fn output_regs(&self) -> RegSet {
        self.outputs.iter().map(|output| output.reg).collect()
    }

    /// Whether the site is a return or a tail call.
    pub fn leaves_function(&self) -> bool {
        matches!(self.kind, SiteKind::Return | SiteKind::Call(Call { exit: CallExit::Tail { .. }, .. }))
    }

    pub fn call(&self) -> Option<&Call> {
        match &self.kind {
            SiteKind::Call(call) => Some(call),
            _ => None,
        }
    }
}

/// A virtual register, and the physical one that it is in at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixed {
    pub value: Reg,
    pub reg: Reg,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SiteKind {
    /// Its outputs are the parameters.
    Entry,
    /// Ends a block.
    Return,
    Call(Call),
    Asm(AsmId),
    /// An exclusive-access loop on a doubleword. Inputs: the address, the expected words, the new words. Outputs: the
    /// old words. It clobbers one register, for the store's status. With the address alone, it is just an exclusive load.
    CompareSwap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// An indirect callee is in a physical register, which is among the site's inputs.
    pub callee: Callee,
    pub exit: CallExit,
    pub bodies: Option<Bodies>,
    /// What the call is known to keep whatever the callee's mask says, because a `returned` argument is there.
    pub keeps: RegSet,
    /// The register of a `returned` argument that is not kept. Its value comes back in the only output.
    pub echoes: Option<Reg>,
    /// What the call may change whatever the callee's mask says: the link register, and whatever a veneer uses.
    pub branch_clobbers: RegSet,
    pub may_unwind: bool,
    /// Whether it leaves all memory as it was.
    pub only_reads: bool,
}

/// The functions of this module of which a call is certain to run one, and whose masks may be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bodies {
    One(GlobalId),
    /// The plan's list with this number.
    AnyOf(u32),
}

/// Where control goes after a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallExit {
    Continue,
    /// The call ends its block: it returns along the first edge, or unwinds along the second to these handlers.
    Invoke {
        handlers: u32,
    },
    /// The call ends its block, and takes the place of a return.
    Tail {
        is_required: bool,
    },
}

/// An object in the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub kind: SlotKind,
    pub size: u32,
    pub align: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    /// At sp on entry: the stack arguments. Stored argument registers are at negative offsets.
    Incoming,
    /// At sp: the stack arguments of calls.
    Outgoing,
    Local,
    /// A local that the stack protector guards. The riskiest lie next to the canary.
    Guarded(Risk),
    /// Only the allocator's moves touch it.
    Spill,
    /// A stack protector's canary, which lies above all locals.
    Canary,
}

/// How likely a local is to be overrun.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    AddressTaken,
    SmallArray,
    LargeArray,
}

impl SlotId {
    pub const INCOMING: SlotId = SlotId::at(0);
    pub const OUTGOING: SlotId = SlotId::at(1);
}

impl Function {
    pub fn new(id: GlobalId, isa: Isa, goal: Goal) -> Function {
        let area = |kind| Slot { kind, size: 0, align: 8 };
        Function {
            id,
            isa,
            goal,
            is_minimal: false,
            is_unoptimised: false,
            trail: None,
            blocks: vec![Block::default()].into(),
            values: IdVec::default(),
            sites: IdVec::default(),
            tables: IdVec::default(),
            slots: vec![area(SlotKind::Incoming), area(SlotKind::Outgoing)].into(),
            asm: IdVec::default(),
            address_taken: Vec::new(),
            handlers: Vec::new(),
            type_infos: Vec::new(),
            needs: Needs::default(),
        }
    }

    pub fn new_value(&mut self, class: Class, origin: Origin) -> Reg {
        Reg::virtual_(class, self.values.push(origin))
    }

    /// The instruction that makes `reg`, if that is a constant.
    pub fn constant(&self, reg: Reg) -> Option<&Op> {
        match &self.values[reg.as_virtual()?] {
            Origin::Constant(op) => Some(op),
            _ => None,
        }
    }

    /// The value of `reg`, if that is an integer constant.
    pub fn integer(&self, reg: Reg) -> Option<u32> {
        match self.constant(reg)? {
            Op::Const { value, .. } => Some(*value),
            _ => None,
        }
    }

    /// Visits the virtual registers of `inst`, a site's included, uses first.
    #[inline]
    pub fn for_each_value(&self, inst: &Inst, mut visit: impl FnMut(Reg, Role)) {
        if let Op::Site(site) = inst.op {
            let site = &self.sites[site];
            site.inputs.iter().for_each(|input| visit(input.value, Role::Use));
            site.outputs.iter().for_each(|output| visit(output.value, Role::Def));
        } else {
            inst.op.for_each_reg(|reg, role| {
                if reg.as_virtual().is_some() {
                    visit(reg, role);
                }
            });
        }
    }

    /// Replaces each virtual register that the blocks `labels` read.
    pub fn rename_uses(&mut self, labels: &[Label], rename: impl Fn(Reg) -> Reg) {
        self.trail.iter_mut().for_each(|trail| trail.rename(&rename));
        labels.iter().for_each(|&label| self.rename_uses_in(label, &rename));
    }

    /// For values that go on under their old names elsewhere.
    pub fn rename_uses_in(&mut self, label: Label, rename: impl Fn(Reg) -> Reg) {
        let block = &mut self.blocks[label];
        for inst in &mut block.insts {
            if let Op::Site(site) = inst.op {
                self.sites[site].inputs.iter_mut().for_each(|input| input.value = rename(input.value));
            }
            inst.op.for_each_reg_mut(|reg, role| {
                if role != Role::Def && reg.as_virtual().is_some() {
                    *reg = rename(*reg);
                }
            });
        }
        block.edges.iter_mut().flat_map(|edge| &mut edge.args).for_each(|arg| *arg = rename(*arg));
    }

    /// Replaces each slot that an instruction or a constant names.
    pub fn rename_slots(&mut self, rename: impl Fn(SlotId) -> SlotId) {
        let insts = self.blocks.values_mut().iter_mut().flat_map(|block| &mut block.insts).map(|inst| &mut inst.op);
        let constants = self.values.values_mut().iter_mut().filter_map(|origin| match origin {
            Origin::Constant(op) => Some(op),
            _ => None,
        });
        for op in insts.chain(constants) {
            if let Op::Load { address: Address::Slot { slot, .. }, .. }
            | Op::Store { address: Address::Slot { slot, .. }, .. }
            | Op::SlotAddress { slot, .. } = op
            {
                *slot = rename(*slot);
            }
        }
    }

    /// The site that `inst` is, if it is one.
    #[inline]
    pub fn site_of(&self, inst: &Inst) -> Option<&Site> {
        if let Op::Site(site) = inst.op { Some(&self.sites[site]) } else { None }
    }

    /// Whether Thumb's 16-bit instructions are worth some trouble.
    pub fn counts_bytes(&self) -> bool {
        self.isa.is_thumb() && self.goal == Goal::Size
    }

    pub fn tuning(&self) -> &'static Tuning {
        if self.is_minimal { &LEAST_SIZE } else { self.goal.tuning() }
    }

    /// What an instruction costs in a block that runs with `frequency`.
    pub fn cost_at(&self, frequency: f32) -> f32 {
        let tuning = self.tuning();
        tuning.fixed_cost
            + tuning.frequency_cost * frequency.min(tuning.highest_frequency)
            + tuning.root_frequency_cost * frequency.sqrt()
    }
}

impl fmt::Display for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (label, block) in self.blocks.iter().filter(|(_, block)| !block.insts.is_empty()) {
            writeln!(out, "block {} {:?}, frequency {}", label.index(), block.params, block.frequency)?;
            for inst in &block.insts {
                match inst.op {
                    Op::Site(site) => writeln!(out, "    {:?}", self.sites[site])?,
                    op => writeln!(out, "    {op:?} {:?} {:?}", inst.cond, inst.flags)?,
                }
            }
            block.edges.iter().try_for_each(|edge| writeln!(out, "    -> {} {:?}", edge.target.index(), edge.args))?;
        }
        Ok(())
    }
}
