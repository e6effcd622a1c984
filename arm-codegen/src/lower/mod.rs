//! Turns a function's IR into machine code in SSA form, by walking its blocks and driving a [`Builder`].
//!
//! A block is lowered once an edge into it has been, so definitions come before uses and dead blocks are never seen.
//! IR block n becomes label n, and its phis become that block's parameters.

mod aggregate;
mod arithmetic;
mod asm;
mod atomic;
mod call;
mod constraint;
mod control;
mod exception;
mod intrinsic;
mod lane_intrinsic;
mod lifetimes;
mod memory;
mod processor;
mod promote;
mod protector;
mod register;
mod retarget;
mod shapes;
mod signature;
mod survey;
mod value;

use attributor_ir::{self as ir, Attr, AttrList, BlockId, Body, GlobalId, Id, IdVec, InstId, Module};

pub use self::shapes::Shapes;
use self::survey::Survey;
use crate::Error;
use crate::build::{Builder, Parts};
use crate::interface::goal_of;
use crate::mir::{Function, Label};
use crate::unit::Unit;

type Result<T, E = Error> = std::result::Result<T, E>;

struct Lowerer<'a> {
    unit: &'a Unit<'a>,
    module: &'a Module,
    id: GlobalId,
    header: &'a ir::Function,
    attrs: &'a AttrList,
    body: &'a Body,
    survey: Survey,
    code: Builder<'a>,
    params: Vec<Parts>,
    results: IdVec<InstId, Parts>,
    is_reached: IdVec<BlockId, bool>,
    pending: Vec<BlockId>,
    protector: Option<protector::Protector>,
}

/// Whether the rest of a block has to be lowered.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Continues,
    Ended,
}

pub fn lower(unit: &Unit, id: GlobalId, header: &ir::Function, body: &Body) -> Result<Function> {
    let module = unit.module;
    let attrs = &module[header.attrs];
    let mut function = Function::new(id, unit.target.isa_of(id), goal_of(&module[attrs.function]));
    function.blocks = IdVec::filled(Default::default(), body.blocks().len());
    let mut lowerer = Lowerer {
        unit,
        module,
        id,
        header,
        attrs,
        body,
        survey: Survey::of(module, id, body),
        code: Builder::new(function, unit.target),
        params: Vec::new(),
        results: IdVec::filled(Parts::new(), body.insts().len()),
        is_reached: IdVec::filled(false, body.blocks().len()),
        pending: vec![BlockId::ENTRY],
        protector: None,
    };
    lowerer.enter()?;
    while let Some(block) = lowerer.pending.pop() {
        lowerer.block(block)?;
    }
    lowerer.share_slots();
    Ok(lowerer.code.finish())
}

/// Whether the code for `body` will hold assembly as text.
pub fn needs_assembler(module: &Module, body: &Body) -> bool {
    body.insts().any(|inst| {
        let Some(call) = body[inst].op.call().map(|call| &body[call]) else { return false };
        if let Some(ir::Constant::Asm(asm)) = module.constant(call.callee) {
            return !asm.template.trim_ascii().is_empty();
        }
        processor::Instruction::of(module, call).is_some()
            || register::accessed_by(module, body, inst).is_some_and(|name| !register::is_stack_pointer(&name))
    })
}

fn label_of(block: BlockId) -> Label {
    Label::new(block.index())
}

impl Lowerer<'_> {
    fn block(&mut self, block: BlockId) -> Result<()> {
        if block != BlockId::ENTRY {
            self.code.switch_to(label_of(block));
        }
        self.code.function.blocks[label_of(block)].insts.reserve_exact(self.body.insts_of(block).len() + 2);
        for inst in self.body.insts_of(block) {
            if self.inst(block, inst).map_err(|error| error.at(self.body[inst].offset))? == Flow::Ended {
                break;
            }
        }
        Ok(())
    }

    fn inst(&mut self, block: BlockId, id: InstId) -> Result<Flow> {
        use ir::Op::*;
        let ir::Inst { op, ty, flags, .. } = self.body[id];
        self.results[id] = match op {
            Phi(_) | LandingPad { .. } => return Ok(Flow::Continues),
            Call(call) => return self.call(block, id, &self.body[call], None),
            _ if op.is_terminator() => return self.terminator(block, id).map(|()| Flow::Ended),
            Binary { op, lhs, rhs } => self.binary(op, flags, ty, [lhs, rhs], self.survey.usage(id))?,
            FNeg(value) => self.negate(ty, value)?,
            Freeze(value) => self.freeze(value)?,
            Cast { op, value } => self.cast(op, flags, ty, value)?,
            ICmp { predicate, lhs, rhs } => self.compare_ints(predicate, ty, [lhs, rhs])?,
            FCmp { predicate, lhs, rhs } => self.compare_floats(predicate, ty, [lhs, rhs])?,
            Select { condition, if_true, if_false } => {
                self.select(ty, [condition, if_true, if_false], self.survey.usage(id))?
            }
            Alloca { allocated, count, align } => self.alloca(block, id, allocated, count, align)?,
            Load { ptr, access } => self.load(id, ptr, access)?,
            Store { value, ptr, access } => self.store(id, value, ptr, access)?,
            Gep { source, base, indices } => self.element_address(ty, source, base, &self.body[indices])?,
            VaArg { list } => {
                let (list, shape) = (self.word(list)?, self.shape(ty)?);
                self.code.next_variadic(list, shape)
            }
            Fence(_) | CmpXchg { .. } | AtomicRmw { .. } => self.atomic(id)?,
            _ => self.rearrange(id)?,
        };
        Ok(Flow::Continues)
    }

    fn has_attr(&self, attr: Attr) -> bool {
        self.module[self.attrs.function].has(attr)
    }

    fn has_feature(&self, feature: &str) -> bool {
        crate::target::has_feature(&self.module[self.attrs.function], feature)
    }

    fn string_attr(&self, key: &str) -> Option<&str> {
        self.module[self.attrs.function].string(key)
    }
}

fn unsupported<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(Error::new(format!("{what} is not supported")))
}
