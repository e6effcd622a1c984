//! Builds machine code in SSA form, for operations on values of any type. It knows no LLVM instructions.
//!
//! A value is a list of *parts*: virtual registers, least significant or first field first. An integer's bits above its
//! width are rubbish unless [`known`] says otherwise. Constants fold as they are met.
//!
//! The code is in a plain form that later passes can match: any value may be an immediate or an offset, a zero
//! extension is an `and`, and a sign extension is a bit-field extract. Flags never live across blocks.

mod abi;
mod atomic;
mod bits;
mod call;
mod condition;
mod convert;
mod copy;
mod divide;
mod entry;
mod float;
mod known;
mod memory;
mod overflow;
mod shape;
mod switch;
mod wide;
mod word;

use attributor_ir::IdVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use abi::{Convention, Location, Locations};
pub use atomic::Barriers;
pub use call::{Argument, Exit, Request};
pub use condition::Logic;
pub use copy::Overlap;
pub use divide::Division;
pub use entry::{Parameter, Passing, Placement};
pub use float::FloatOp;
pub use memory::Pointer;
pub use overflow::Arithmetic;
pub use shape::{Field, Float, Scalar, Shape};
pub use switch::Case;

use crate::mir::{
    Block, Class, Edge, Function, Inst, Label, Op, Origin, Reg, Runtime, Site, Slot, SlotId, SlotKind, Tag, VReg,
};
use crate::target::{Os, Target};
use condition::Test;
use known::Known;

/// The registers that hold one value.
pub type Parts = SmallVec<[Reg; 4]>;

/// How an integer's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Unsigned,
    Signed,
}

/// What the builder remembers about a virtual register.
#[derive(Clone, Copy, Default)]
struct Note {
    known: Known,
    /// The block and position of the instruction that computes it, for the simple ones.
    position: Option<(Label, u32)>,
    /// For a truth value, the index of the test that it stands for.
    test: Option<u32>,
}

pub struct Builder<'a> {
    pub function: Function,
    pub target: &'a Target,
    /// The helpers that the program defines itself. Of these, no more is known than of any function.
    pub own_helpers: &'a [Runtime],
    /// Whether memory is copied by `__aeabi_memcpy` and its kin, as against C's functions.
    pub uses_aeabi_memory_helpers: bool,
    pub may_use_jump_tables: bool,
    /// Whether a call may have to go further than a branch does.
    pub makes_long_calls: bool,
    /// Whether a required tail call may write to the function's own stack arguments.
    pub overwrites_arguments: bool,
    /// What new instructions get.
    pub tag: Tag,
    block: Label,
    notes: IdVec<VReg, Note>,
    tests: Vec<Test>,
    /// The index of the first test that was made in the current block.
    first_local_test: usize,
    constants: FxHashMap<Op, Reg>,
    divisions: Vec<divide::Done>,
    /// The last few element addresses in this block: base, index and stride, then the address.
    elements: Vec<((Reg, Reg, u32), Reg)>,
    entry: entry::Entry,
    /// The constants that are to hold the size of the outgoing arguments, once that is known.
    outgoing_sizes: Vec<Reg>,
}

impl<'a> Builder<'a> {
    /// A builder at the start of `function`.
    pub fn new(function: Function, target: &'a Target) -> Self {
        let size = function.blocks.len();
        Builder {
            function,
            target,
            own_helpers: &[],
            uses_aeabi_memory_helpers: target.os == Os::BareMetal,
            may_use_jump_tables: true,
            makes_long_calls: false,
            overwrites_arguments: false,
            tag: Tag::NONE,
            block: Label::ENTRY,
            notes: Vec::with_capacity(8 * size).into(),
            tests: Vec::with_capacity(size),
            first_local_test: 0,
            constants: FxHashMap::with_capacity_and_hasher(size.clamp(14, 112), Default::default()),
            divisions: Vec::new(),
            elements: Vec::new(),
            entry: entry::Entry::default(),
            outgoing_sizes: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Function {
        let outgoing = &mut self.function.slots[SlotId::OUTGOING].size;
        let value = outgoing.next_multiple_of(8);
        // The first dynamic allocation takes all of that room, so no slot may lie in the padding.
        if self.function.needs.dynamic_stack {
            *outgoing = value;
        }
        for dst in self.outgoing_sizes {
            if let Some((label, index)) = self.notes[dst.id()].position {
                self.function.blocks[label].insts[index as usize].op = Op::Const { dst, value };
            }
        }
        self.function
    }

    pub fn is_thumb1(&self) -> bool {
        self.function.isa.is_thumb1()
    }

    pub fn new_block(&mut self) -> Label {
        self.function.blocks.push(Block::default())
    }

    pub fn current_block(&self) -> Label {
        self.block
    }

    /// Goes on at the end of `label`.
    pub fn switch_to(&mut self, label: Label) {
        self.block = label;
        self.first_local_test = self.tests.len();
        self.divisions.clear();
        self.elements.clear();
    }

    /// Adds a parameter to the block `label`.
    pub fn param(&mut self, label: Label, class: Class) -> Reg {
        let param = self.fresh(class);
        self.function.blocks[label].params.push(param);
        param
    }

    /// A new block with parameters like `values`, and those parameters.
    pub fn block_taking(&mut self, values: &[Reg]) -> (Label, Parts) {
        let label = self.new_block();
        (label, values.iter().map(|value| self.param(label, value.class())).collect())
    }

    /// A register for an instruction to define.
    pub fn fresh(&mut self, class: Class) -> Reg {
        self.value_from(class, Origin::Computed)
    }

    /// A register in which any bits will do. Only edges and sites may use it.
    pub fn undefined(&mut self, class: Class) -> Reg {
        self.value_from(class, Origin::Undefined)
    }

    fn is_undefined(&self, parts: &[Reg]) -> bool {
        parts.iter().all(|part| self.function.values[part.id()] == Origin::Undefined)
    }

    fn value_from(&mut self, class: Class, origin: Origin) -> Reg {
        self.notes.push(Note::default());
        self.function.new_value(class, origin)
    }

    /// The constant that `make` computes, given a register for it.
    pub fn constant(&mut self, class: Class, make: impl FnOnce(Reg) -> Op) -> Reg {
        let op = make(Reg::physical(class, 0));
        if let Some(&reg) = self.constants.get(&op) {
            return reg;
        }
        let reg = self.value_from(class, Origin::Constant(op));
        self.notes[reg.id()].known = self.known_result(&op);
        self.constants.insert(op, reg);
        reg
    }

    pub fn emit(&mut self, inst: impl Into<Inst>) {
        self.function.blocks[self.block].insts.push(Inst { tag: self.tag, ..inst.into() });
    }

    /// Emits the instruction that `make` returns for a new register, and returns that register.
    pub fn define(&mut self, class: Class, make: impl FnOnce(Reg) -> Op) -> Reg {
        let dst = self.fresh(class);
        let op = make(dst);
        let position = Some((self.block, self.function.blocks[self.block].insts.len() as u32));
        self.notes[dst.id()] = Note { known: self.known_result(&op), position, test: None };
        self.emit(op);
        dst
    }

    /// The instruction that [`Builder::define`] made for `reg`.
    fn definition(&self, reg: Reg) -> Option<Op> {
        let (label, index) = self.notes[reg.id()].position?;
        Some(self.function.blocks[label].insts[index as usize].op)
    }

    pub fn site(&mut self, site: Site) {
        let id = self.function.sites.push(site);
        self.emit(Op::Site(id));
    }

    /// Ends the block with `op`, which leads along `edges`.
    pub fn end(&mut self, op: Op, edges: impl IntoIterator<Item = Edge>) {
        self.emit(op);
        self.function.blocks[self.block].edges.extend(edges);
    }

    pub fn jump(&mut self, edge: Edge) {
        self.end(Op::Jump, [edge]);
    }

    /// The constant whose bits are all clear.
    pub fn zero(&mut self, class: Class) -> Reg {
        if class == Class::Core {
            self.int(0)
        } else {
            self.constant(class, |dst| Op::FloatConst { dst, bits: [0; 2] })
        }
    }

    /// Whether `reg` is the address of a symbol or a slot.
    pub fn is_address_constant(&self, reg: Reg) -> bool {
        matches!(self.function.constant(reg), Some(Op::Address { .. } | Op::SlotAddress { .. }))
    }

    /// A new object in the frame.
    pub fn local(&mut self, size: u32, align: u32) -> Reg {
        let slot = self.function.slots.push(Slot { kind: SlotKind::Local, size, align });
        self.slot_address(slot, 0)
    }

    pub fn slot_address(&mut self, slot: SlotId, offset: i32) -> Reg {
        self.constant(Class::Core, |dst| Op::SlotAddress { dst, slot, offset })
    }
}
