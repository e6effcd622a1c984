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
mod masked;
mod memory;
mod processor;
mod promote;
mod protector;
mod register;
mod retarget;
mod signature;
mod survey;
mod unoptimised;
mod value;

use attributor_ir::{self as ir, Attr, AttrList, BlockId, Body, GlobalId, Id, IdVec, InstId, Module};

use self::survey::Survey;
use crate::build::{Builder, Parts};
use crate::error::{Result, unsupported};
use crate::mir::{self, Function, Label, Tag, Trail};
use crate::plan::Plan;
use crate::plan::goal_of;

struct Lowerer<'a> {
    plan: &'a Plan<'a>,
    module: &'a Module,
    id: GlobalId,
    header: &'a ir::Function,
    attrs: &'a AttrList,
    body: &'a Body,
    survey: Survey,
    code: Builder<'a>,
    params: Vec<Parts>,
    results: IdVec<InstId, Parts>,
    /// Where a debugger finds the pointers that have slots of their own.
    kept: Vec<(ir::Value, Parts)>,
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

pub fn lower(plan: &Plan, id: GlobalId, header: &ir::Function, body: &Body) -> Result<Function> {
    let module = plan.module;
    let attrs = &module[header.attrs];
    let mut function = Function::new(id, plan.target.isa_of(id), goal_of(&module[attrs.function]));
    function.blocks = IdVec::filled(Default::default(), body.blocks().len());
    function.sites = Vec::with_capacity(body.insts().len() / 8 + 2).into();
    function.values = Vec::with_capacity(body.insts().len()).into();
    let mut lowerer = Lowerer {
        plan,
        module,
        id,
        header,
        attrs,
        body,
        survey: Survey::of(module, id, body),
        code: Builder::new(function, &plan.target),
        params: Vec::new(),
        results: IdVec::filled(Parts::new(), body.insts().len()),
        kept: Vec::new(),
        is_reached: IdVec::filled(false, body.blocks().len()),
        pending: vec![BlockId::ENTRY],
        protector: None,
    };
    lowerer.enter()?;
    if lowerer.code.function.is_unoptimised && !lowerer.has_attr(Attr::Naked) {
        lowerer.keep_parameters();
    }
    while let Some(block) = lowerer.pending.pop() {
        lowerer.block(block)?;
    }
    lowerer.share_slots();
    let trail = plan.writes_dwarf.then(|| lowerer.take_trail().into());
    Ok(Function { trail, ..lowerer.code.finish() })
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
            self.code.tag = Tag::new(inst.index());
            if self.inst(block, inst).map_err(|error| error.at(self.body[inst].offset))? == Flow::Ended {
                break;
            }
        }
        Ok(())
    }

    fn inst(&mut self, block: BlockId, id: InstId) -> Result<Flow> {
        use ir::Op::*;
        let ir::Inst { op, ty, flags, .. } = self.body[id];
        let ended = |()| Flow::Ended;
        self.results[id] = match op {
            Phi(_) | LandingPad { .. } => return Ok(Flow::Continues),
            Call(call) => return self.call(block, id, &self.body[call], None),
            Ret(value) => return self.leave(value).map(ended),
            Br(target) => return self.jump(block, target).map(ended),
            CondBr { condition, if_true, if_false } => {
                return self.branch(block, id, condition, [if_true, if_false]).map(ended);
            }
            Switch { value, default, cases } => {
                return self.switch(block, value, default, &self.body[cases]).map(ended);
            }
            IndirectBr { address, targets } => {
                return self.jump_indirectly(block, address, &self.body[targets]).map(ended);
            }
            Invoke { call, normal, unwind } => {
                if self.call(block, id, &self.body[call], Some(unwind))? == Flow::Continues {
                    self.jump(block, normal)?;
                }
                return Ok(Flow::Ended);
            }
            Resume(exception) => return self.resume(exception).map(ended),
            Unreachable => {
                self.code.end(mir::Op::Unreachable, []);
                return Ok(Flow::Ended);
            }
            CallBr { .. } => return unsupported("`asm goto`"),
            CatchPad { .. } | CleanupPad { .. } | CatchSwitch { .. } | CatchRet { .. } | CleanupRet { .. } => {
                return unsupported("Windows-style exception handling");
            }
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
            Fence(_) => self.fence(flags),
            CmpXchg { ptr, expected, new, access, failure } => {
                self.compare_exchange(id, ptr, [expected, new], access, failure)?
            }
            AtomicRmw { op, ptr, value, access } => self.atomic_update(id, op, ptr, value, access)?,
            ExtractValue { aggregate, indices } => self.extract_member(aggregate, &self.body[indices])?,
            InsertValue { aggregate, element, indices } => {
                self.insert_member(aggregate, element, &self.body[indices])?
            }
            ExtractElement { vector, index } => self.extract_lane(vector, index)?,
            InsertElement { vector, element, index } => self.insert_lane(vector, element, index)?,
            ShuffleVector { first, second, mask } => self.shuffle([first, second], mask)?,
        };
        Ok(Flow::Continues)
    }

    /// Where a debugger is to look for the IR's values.
    fn take_trail(&mut self) -> Trail {
        let (mut results, mut arguments) = (std::mem::take(&mut self.results), std::mem::take(&mut self.params));
        for (value, parts) in self.kept.drain(..) {
            match value.kind() {
                ir::Operand::Arg(position) => arguments[position as usize] = parts,
                _ => value.as_inst().into_iter().for_each(|inst| results[inst] = parts.clone()),
            }
        }
        // Callers pass nothing for a parameter that is never read.
        let ignored = arguments.iter_mut().enumerate().filter(|it| self.plan.interfaces[self.id].ignores(it.0));
        ignored.for_each(|(_, parts)| parts.clear());
        Trail { results, arguments, ..Trail::default() }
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
