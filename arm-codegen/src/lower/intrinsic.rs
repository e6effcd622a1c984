//! Intrinsics that touch memory or the stack, or trap. Those that only compute are in [`super::lane_intrinsic`],
//! those of masks in [`super::masked`], and ARM's own in [`super::processor`].

use attributor_ir::Intrinsic::{self, *};
use attributor_ir::{self as ir, Align, BinaryOp, Constant, GlobalId, InstFlags, InstId, IntrinsicKind, TypeId, Value};
use smallvec::smallvec;

use super::processor::Instruction;
use super::{Flow, Lowerer, Result, arithmetic, lane_intrinsic, unsupported};
use crate::build::{Argument, Convention, Overlap, Parts, Pointer, Request, Sign};
use crate::mir::{Callee, Class, Op, Reg, Runtime, Symbol, SystemOp, Width};
use crate::target::{Fpu, Os};

/// An inline copy or fill is unrolled, up to this many bytes.
const LONGEST_INLINE: u32 = 1 << 16;

/// The only rounding mode of the run-time library's floats, as C numbers it.
const ROUND_TO_NEAREST: u32 = 1;

impl Lowerer<'_> {
    pub(super) fn is_annotation(&self, inst: InstId) -> bool {
        let intrinsic = self.body[inst].op.call().and_then(|call| self.module.intrinsic(self.body[call].callee));
        intrinsic
            .is_some_and(|intrinsic| intrinsic.kind() == IntrinsicKind::Annotation || intrinsic == Intrinsic::VaEnd)
    }

    pub(super) fn intrinsic(&mut self, inst: InstId, callee: GlobalId, call: &ir::Call) -> Result<Flow> {
        if self.is_annotation(inst) {
            return Ok(Flow::Continues);
        }
        let (module, ty, args) = (self.module, self.body[inst].ty, &self.body[call.args]);
        let intrinsic = module[callee].intrinsic().unwrap_or(Intrinsic::Unknown);
        let name = || module[callee].intrinsic_name().unwrap_or_default();
        let parts = match (intrinsic.kind(), args) {
            (IntrinsicKind::Identity, &[value, ..]) => Some(self.value(value)?),
            (IntrinsicKind::Arithmetic, _)
                if !self.code.is_thumb1()
                    && let Some((value, signed, bits)) = self.as_saturation(inst) =>
            {
                let src = self.word(value)?;
                Some(smallvec![self.code.define(Class::Core, |dst| Op::Saturate { signed, dst, src, bits })])
            }
            (IntrinsicKind::Arithmetic | IntrinsicKind::Math, _) => Some(self.lanewise(
                ty,
                args,
                |code, scalar, lanes| lane_intrinsic::apply(code, intrinsic, scalar, lanes),
            )?),
            (IntrinsicKind::Reduction, [start @ .., vector]) => Some(self.reduce(intrinsic, start, *vector)?),
            (IntrinsicKind::Trap, _) => Some(self.trap(intrinsic, call).map(|()| Parts::new())?),
            _ if matches!(intrinsic, MaskedLoad | MaskedStore | MaskedGather | MaskedScatter) => {
                self.masked_access(intrinsic, call)?
            }
            (IntrinsicKind::Other, _) if let Some(parts) = self.mask_intrinsic(name(), call)? => Some(parts),
            (IntrinsicKind::Other, _) => self.processor_intrinsic(inst, name(), call)?,
            _ => self.query(intrinsic, call, args)?,
        };
        let Some(parts) = parts else { return unsupported(format_args!("the intrinsic `llvm.{}`", name())) };
        // The verifier does not know every intrinsic's signature.
        if !parts.iter().map(|part| part.class()).eq(self.code.classes(self.shape(ty)?)) {
            return unsupported(format_args!("`llvm.{}` with this type", name()));
        }
        self.results[inst] = parts;
        Ok(Flow::Continues)
    }

    /// If `inst` clamps a word to the range of a narrower integer: that word, whether the range is signed, and its bits.
    fn as_saturation(&self, inst: InstId) -> Option<(Value, bool, u8)> {
        let bounding = |value: Value| {
            let ir::Operand::Inst(inst) = value.kind() else { return None };
            let call = &self.body[self.body[inst].op.call().filter(|_| self.body[inst].ty == TypeId::I32)?];
            let &[bounded, bound] = &self.body[call.args] else { return None };
            let &Constant::Int(bound) = self.module.constant(bound)? else { return None };
            Some((self.module.intrinsic(call.callee)?, bounded, bound as i32))
        };
        let (outer, inner, last) = bounding(inst.into())?;
        let (value, low, high) = match (outer, bounding(inner)?) {
            (Smin, (Smax, value, low)) | (Umin, (Smax, value, low @ 0)) => (value, low, last),
            (Smax, (Smin, value, high)) => (value, last, high),
            _ => return None,
        };
        let count = high.checked_add(1).filter(|&count| count > 1 && count.count_ones() == 1)?;
        (low == 0 || low == -count).then(|| (value, low < 0, count.ilog2() as u8 + u8::from(low < 0)))
    }

    pub(super) fn immediate(&self, value: Value) -> Result<u32> {
        match self.module.constant(value) {
            Some(&Constant::Int(value)) => Ok(value as u32),
            _ => unsupported("a variable in place of an intrinsic's constant operand"),
        }
    }

    /// Lowers an intrinsic that asks for a value, or else an [effect](Self::effect).
    fn query(&mut self, intrinsic: Intrinsic, call: &ir::Call, args: &[Value]) -> Result<Option<Parts>> {
        let result = self.shape(self.module.signature(call.signature).ret)?;
        let mut every_word = |word: u32| (0..result.size.div_ceil(4)).map(|_| self.code.int(word)).collect();
        Ok(Some(match (intrinsic, args) {
            (IsConstant, _) | (AllowRuntimeCheck | AllowUbsanCheck, _) => every_word((intrinsic != IsConstant).into()),
            (InvariantStart, _) => every_word(0),
            (Objectsize, &[_, wants_least, ..]) => {
                every_word(if self.module.constant(wants_least) == Some(&Constant::Int(0)) { u32::MAX } else { 0 })
            }
            (ThreadlocalAddress, &[value]) => self.value(value)?,
            (GetRounding, []) if self.plan.target.fpu == Fpu::None => smallvec![self.code.int(ROUND_TO_NEAREST)],
            (GetRounding, []) => self.instruction(Instruction::ROUNDING_MODE, call)?,
            (EhTypeidFor, &[type_info]) => {
                let selector = self.selector(type_info)?;
                smallvec![self.code.int(selector)]
            }
            (ThreadPointer, []) => smallvec![self.thread_pointer()],
            (Stacksave, []) => smallvec![self.code.stack_pointer()],
            (Frameaddress, &[depth]) => smallvec![self.frame_record(depth)?],
            (Returnaddress, &[depth]) => {
                let record = Pointer::new(self.frame_record(depth)?, 4);
                smallvec![self.code.load_part(Width::Word, record.plus(4))]
            }
            (LoadRelative, &[base, offset]) => {
                let (base, offset) = (self.word(base)?, self.word(offset)?);
                let entry = Pointer::new(self.code.add(base, offset), 4);
                let distance = self.code.load_part(Width::Word, entry);
                smallvec![self.code.add(base, distance)]
            }
            _ => return Ok(self.effect(intrinsic, call, args)?.then(Parts::new)),
        }))
    }

    /// Lowers an intrinsic without a result, if it is one.
    fn effect(&mut self, intrinsic: Intrinsic, call: &ir::Call, args: &[Value]) -> Result<bool> {
        match (intrinsic, args) {
            (Memcpy | MemcpyInline | Memmove | Memset | MemsetInline, &[to, source, size, volatile]) => {
                self.block_operation(intrinsic, call, [to, source, size, volatile])?;
            }
            (VaStart, &[list]) => {
                let (list, first) = (Pointer::new(self.word(list)?, 4), self.code.variadic_arguments());
                self.code.store_part(Width::Word, first, list);
            }
            (VaCopy, &[to, from]) => {
                let (to, from) = (Pointer::new(self.word(to)?, 4), Pointer::new(self.word(from)?, 4));
                self.code.copy_inline(to, from, 4, Overlap::Never);
            }
            (Stackrestore, &[saved]) => {
                let saved = self.word(saved)?;
                self.code.set_stack_pointer(saved);
            }
            (Prefetch, _) if self.code.is_thumb1() => {}
            (Prefetch, &[address, ..]) => {
                let base = self.word(address)?;
                self.code.emit(Op::Preload { base });
            }
            (ClearCache, &[start, end]) if self.plan.target.os == Os::Linux => {
                let range = [self.word(start)?, self.word(end)?];
                self.code.call_on_words(Runtime::ClearCache, &range);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn trap(&mut self, intrinsic: Intrinsic, call: &ir::Call) -> Result<()> {
        if self.module[self.module[call.attrs].function].string("trap-func-name").is_some_and(|name| !name.is_empty()) {
            return self.call_trap_function(call);
        }
        self.code.emit(Op::System(if intrinsic == Intrinsic::Debugtrap {
            SystemOp::Breakpoint
        } else {
            SystemOp::Trap
        }));
        Ok(())
    }

    /// Calls the function of `-ftrap-function`. That of `llvm.ubsantrap` gets the number of the check.
    fn call_trap_function(&mut self, call: &ir::Call) -> Result<()> {
        let attrs = self.module[call.attrs].function;
        let name = self.module[attrs].string("trap-func-name").unwrap_or_default();
        let symbol = match self.module.global_named(name) {
            Some(global) => Symbol::Global(global),
            None if name.contains(char::is_control) => return unsupported("a trap function with such a name"),
            None => Symbol::TrapFunction(attrs),
        };
        let mut request = Request::new(Callee::Direct(symbol), Convention::BASE, self.shape(TypeId::VOID)?);
        request.may_unwind = false;
        for &check in &self.body[call.args] {
            let number = self.extended_word(Sign::Unsigned, check)?;
            request.args.push(Argument::Value(self.shape(TypeId::I32)?, smallvec![number]));
        }
        self.code.call(request);
        Ok(())
    }

    fn block_operation(
        &mut self,
        intrinsic: Intrinsic,
        call: &ir::Call,
        [to, source, size, volatile]: [Value; 4],
    ) -> Result<()> {
        let (module, is_volatile) = (self.module, self.immediate(volatile)? != 0);
        let align = |position| module[module[call.attrs].param(position)].align.unwrap_or(Align::ONE);
        let (to, source) = (self.pointer(to, align(0), is_volatile)?, self.pointer(source, align(1), is_volatile)?);
        let size = self.extended_word(Sign::Unsigned, size)?;
        match (intrinsic, self.code.as_int(size)) {
            (Memcpy, _) => self.code.copy_memory(to, source, size, Overlap::Never),
            (Memmove, _) => self.code.copy_memory(to, source, size, Overlap::Possible),
            (Memset, _) => self.code.fill_memory(to, source.base, size),
            (MemcpyInline, Some(size @ ..=LONGEST_INLINE)) => self.code.copy_inline(to, source, size, Overlap::Never),
            (_, Some(size @ ..=LONGEST_INLINE)) => self.code.fill_inline(to, source.base, size),
            _ => return unsupported(format_args!("`llvm.{}` of a variable or huge size", intrinsic.name())),
        }
        Ok(())
    }

    /// The address of the frame record so many callers up. It holds the next one's address and the return address.
    fn frame_record(&mut self, depth: Value) -> Result<Reg> {
        self.code.function.needs.frame_record = true;
        let frame_pointer = self.code.function.needs.frame_registers.frame_pointer;
        let own = self.code.define(Class::Core, |dst| Op::copy(dst, frame_pointer));
        let depth = self.immediate(depth)?.min(1 << 16);
        Ok((0..depth).fold(own, |record, _| self.code.load_part(Width::Word, Pointer::new(record, 4))))
    }

    /// Folds the lanes of `vector` in order, after a starting value if there is one.
    fn reduce(&mut self, intrinsic: Intrinsic, start: &[Value], vector: Value) -> Result<Parts> {
        let (scalar, mut lanes) = (self.shape_of(vector)?.fields[0].scalar, self.lanes(vector)?.into_iter());
        let first = match start {
            &[start] => self.value(start)?,
            _ => lanes.next().unwrap_or_default(),
        };
        lanes.try_fold(first, |total, lane| {
            let mut choose = |choice| lane_intrinsic::of_two(&mut self.code, choice, scalar, &total, &lane);
            let op = match intrinsic {
                ReduceAdd => BinaryOp::Add,
                ReduceMul => BinaryOp::Mul,
                ReduceAnd => BinaryOp::And,
                ReduceOr => BinaryOp::Or,
                ReduceXor => BinaryOp::Xor,
                ReduceFadd => BinaryOp::FAdd,
                ReduceFmul => BinaryOp::FMul,
                ReduceSmax => return choose(Smax),
                ReduceSmin => return choose(Smin),
                ReduceUmax => return choose(Umax),
                ReduceUmin => return choose(Umin),
                ReduceFmax => return choose(Maxnum),
                ReduceFmin => return choose(Minnum),
                ReduceFmaximum => return choose(Maximum),
                ReduceFminimum => return choose(Minimum),
                _ => return unsupported(format_args!("the intrinsic `llvm.{}`", intrinsic.name())),
            };
            arithmetic::binary(&mut self.code, op, InstFlags::empty(), scalar, &total, &lane)
        })
    }
}
