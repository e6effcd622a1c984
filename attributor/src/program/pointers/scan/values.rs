//! How each instruction's result comes from its operands.

use attributor_ir::{
    Attr, AttrPosition, BinaryOp, CastOp, InstFlags, InstId, Op, Operand, Ordering, Type, TypeId, Value,
};

use super::Scanner;
use super::addresses::{base_and_step, is_odd};
use crate::program::pointers::sets::Flags;
use crate::program::pointers::template::{Access, Change, Local, Rule, Seed, Step, Var, Words};

impl Scanner<'_> {
    /// Adds the rules that fill `result`, the variables of `inst`.
    pub(super) fn define(&mut self, inst: InstId, result: Words) {
        let (function, body) = (self.function, self.function.body);
        if let Some(stores) = function.stores_read_by(inst) {
            return self.choose(stores.iter().filter_map(|stored| stored.value), result);
        }
        match body[inst].op {
            Op::Select { if_true, if_false, .. } => self.choose([if_true, if_false], result),
            Op::Phi(incomings) => {
                let live: Vec<_> = body[incomings].iter().filter(|each| self.is_live(each.block)).collect();
                self.choose(live.into_iter().map(|each| each.value), result);
            }
            Op::Freeze(value) => self.choose([value], result),
            Op::Cast { op, value } => self.cast(op, value, body[inst].ty, result),
            Op::Binary { op, lhs, rhs } => self.binary(inst, op, [lhs, rhs], result),
            Op::Gep { .. } if function.ir.is_pointer(body[inst].ty) => self.offset(inst, result),
            Op::Gep { .. } | Op::FNeg(_) | Op::ICmp { .. } | Op::FCmp { .. } => {
                self.compute(inst, result, Change::Blur)
            }

            Op::Alloca { allocated, count, .. } => {
                let ty = (function.integer(count) == Some(1)).then_some(allocated);
                let local = self.builder.template.locals.push(Local::Stack(inst, ty));
                self.builder.seed(result.first, Seed::Local(local));
            }
            Op::Load { ptr, access } | Op::AtomicRmw { ptr, access, .. } => {
                self.load(inst, ptr, access, body[inst].ty, result);
            }
            Op::CmpXchg { ptr, new, access, .. } => {
                let ty = function.type_of(new);
                self.load(inst, ptr, access, ty, Words { count: self.builder.subject.word_count(ty), ..result });
            }
            Op::VaArg { list } => {
                let (list, tail) = (self.var(list), self.builder.new_var());
                let access = Access::of_bytes(Step::NONE);
                self.builder.rule(list, Rule::Load { to: tail, access: self.builder.whole_va_list() });
                result.vars().for_each(|to| self.builder.rule(tail, Rule::Load { to, access }));
            }

            Op::ExtractValue { aggregate, indices } => {
                self.extract(aggregate, self.member(function.type_of(aggregate), &body[indices]), result);
            }
            Op::InsertValue { aggregate, element, indices } => {
                self.insert(aggregate, element, self.member(body[inst].ty, &body[indices]), result);
            }
            Op::ExtractElement { vector, index } => self.extract(vector, self.lane(vector, index), result),
            Op::InsertElement { vector, element, index } => {
                self.insert(vector, element, self.lane(vector, index), result);
            }
            Op::ShuffleVector { first, second, .. } => {
                for vector in [first, second] {
                    let words = self.words(vector);
                    self.builder.mix(words, result, Change::None);
                }
            }
            Op::LandingPad { .. } => self.builder.seed_all(result, Flags::FOREIGN),

            // Their rules come with their effects.
            Op::Call(_) | Op::Invoke { .. } | Op::CallBr { .. } => {}
            // They give a token, or nothing.
            Op::CatchPad { .. } | Op::CleanupPad { .. } | Op::CatchSwitch { .. } | Op::CatchRet { .. } => {}
            Op::Store { .. } | Op::Fence(_) | Op::Ret(_) | Op::Br(_) | Op::CondBr { .. } | Op::Switch { .. } => {}
            Op::IndirectBr { .. } | Op::Resume(_) | Op::CleanupRet { .. } | Op::Unreachable => {}
        }
    }

    fn choose(&mut self, values: impl IntoIterator<Item = Value>, result: Words) {
        for value in values {
            let words = self.cursor(value, self.builder.at.map(Value::from));
            self.builder.copy(words, result);
        }
    }

    /// The result is a number, in which any operand's address may be hidden.
    fn compute(&mut self, inst: InstId, result: Words, change: Change) {
        self.builder.seed_all(result, Flags::NUMBER);
        self.function.body.for_each_operand(inst, |operand| {
            let words = self.words(operand);
            self.builder.mix(words, result, change);
        });
    }

    fn offset(&mut self, inst: InstId, result: Words) {
        let (base, step) = base_and_step(self.function, inst.into());
        match self.function.body[inst].op {
            // This is how Rust makes a pointer of a number.
            Op::Gep { base, indices, .. } if self.function.is_null(base) => {
                self.function.body[indices].iter().for_each(|&index| self.make_pointer(index, result));
            }
            _ => {
                let base = self.var(base);
                self.builder.flow(base, result.first, Change::Step(step));
            }
        }
    }

    fn make_pointer(&mut self, number: Value, result: Words) {
        let words = self.words(number);
        if !is_odd(self.function, number) {
            return self.builder.mix(words, result, Change::ToPointer);
        }
        let tagged = self.builder.new_var().into();
        self.builder.seed_all(result, Flags::ODD);
        self.builder.mix(words, tagged, Change::Blur);
        self.builder.mix(tagged, result, Change::Reveal);
    }

    fn cast(&mut self, op: CastOp, value: Value, ty: TypeId, result: Words) {
        let (subject, source) = (self.builder.subject, self.function.type_of(value));
        let is_low_first = !subject.ir.module().data_layout().is_big_endian();
        let is_scalar = matches!(subject.ir.module()[ty], Type::Int(_));
        let words = self.words(value);
        match op {
            CastOp::IntToPtr if self.is_a_copied_field(value) => self.builder.mix(words, result, Change::Reveal),
            CastOp::IntToPtr => self.make_pointer(value, result),
            CastOp::ZExt | CastOp::SExt if source == TypeId::I1 => self.builder.seed_all(result, Flags::NUMBER),
            // An enum may keep a small number where another variant has a pointer.
            CastOp::ZExt if is_scalar && subject.is_narrow(source) && self.builder.template.is_rust => {
                self.builder.rule(words.first, Rule::SetAside { origin: None });
                self.builder.flow(words.first, result.first, Change::Forget);
            }
            // Two pointers may travel as one wide integer.
            CastOp::ZExt if is_scalar && is_low_first => {
                self.builder.copy(words, Words { count: words.count, ..result })
            }
            CastOp::Trunc if is_scalar && is_low_first && !subject.is_narrow(ty) => {
                self.builder.copy(Words { count: words.count.min(result.count), ..words }, result);
            }
            _ => {
                self.builder.seed_all(result, Flags::NUMBER);
                self.builder.mix(words, result, Change::Blur);
            }
        }
    }

    /// Whether `value` is a word of a Rust enum, which the optimiser has loaded as an integer for one variant and now
    /// converts for another. A load that the source has is `!noundef`.
    fn is_a_copied_field(&self, value: Value) -> bool {
        let (function, Operand::Inst(inst)) = (self.function, value.kind()) else { return false };
        let is_optimised = function.ir.written(function.id, AttrPosition::Param(0)).has(Attr::NoUndef);
        self.builder.template.is_rust
            && is_optimised
            && matches!(function.body[inst].op, Op::Load { access, .. } if !access.is_volatile && access.ordering == Ordering::NotAtomic)
            && !function.body[inst].flags.contains(InstFlags::HAS_NOUNDEF)
    }

    fn binary(&mut self, inst: InstId, op: BinaryOp, [lhs, rhs]: [Value; 2], result: Words) {
        let (function, subject) = (self.function, self.builder.subject);
        let is_address = |value| matches!(function.op_of(value), Some(Op::Cast { op: CastOp::PtrToInt, .. }));
        let is_pair = result.count == 2 && !subject.ir.module().data_layout().is_big_endian();
        let moves_a_word = is_pair && function.integer(rhs) == Some(8 * i64::from(subject.word));
        match op {
            BinaryOp::LShr | BinaryOp::Shl if moves_a_word => {
                let (from, to) = if op == BinaryOp::Shl { (0, 1) } else { (1, 0) };
                let words = self.words(lhs);
                self.builder.flow(words.at(from), result.at(to), Change::None);
            }
            BinaryOp::Or if is_pair && self.joins_halves(inst, [lhs, rhs]) => self.choose([lhs, rhs], result),
            // Lengths go everywhere, and hardly ever become addresses again.
            BinaryOp::Sub if is_address(lhs) && is_address(rhs) => {
                let (end, origin) = (self.var(lhs), self.var(rhs));
                self.builder.set_aside(end, origin, result);
                // An index may bring a function back, and indexes are not followed.
                self.builder.flow(end, Var::OUTSIDE, Change::AgainstTheRules);
            }
            // `core::fmt` keeps a length in a pointer.
            BinaryOp::LShr if self.builder.template.is_rust && is_address(lhs) && function.integer(rhs) == Some(1) => {
                let address = self.var(lhs);
                self.builder.set_aside(address, Var::NOTHING, result);
            }
            BinaryOp::Shl | BinaryOp::Or | BinaryOp::And => self.compute(inst, result, Change::Repack),
            _ => self.compute(inst, result, Change::Blur),
        }
    }

    /// Whether the `or` at `inst` has one operand in its upper word, and nothing else there.
    fn joins_halves(&self, inst: InstId, operands: [Value; 2]) -> bool {
        let (function, bits) = (self.function, 8 * i64::from(self.builder.subject.word));
        let is_upper = |value| {
            matches!(function.op_of(value), Some(&Op::Binary { op: BinaryOp::Shl, rhs, .. })
                if function.integer(rhs) == Some(bits))
        };
        let is_lower = |value| matches!(function.op_of(value), Some(Op::Cast { op: CastOp::ZExt, .. }));
        function.body[inst].flags.contains(InstFlags::DISJOINT)
            && operands.into_iter().any(is_upper)
            && operands.into_iter().any(is_lower)
    }

    /// The offset and the size of the member of `ty` that `indices` choose.
    fn member(&self, mut ty: TypeId, indices: &[u32]) -> Option<(u64, u64)> {
        let module = self.function.module;
        let mut offset = 0;
        for &index in indices {
            let (start, inner) = match &module[ty] {
                Type::Struct(record) => {
                    (module.layout(ty)?.field_offsets[index as usize], record.fields[index as usize])
                }
                &Type::Array { element, .. } => (u64::from(index) * module.layout(element)?.size, element),
                _ => return None,
            };
            (offset, ty) = (offset + start, inner);
        }
        Some((offset, module.layout(ty)?.store_size))
    }

    fn lane(&self, vector: Value, index: Value) -> Option<(u64, u64)> {
        let module = self.function.module;
        let Type::Vector { element, len, .. } = module[self.function.type_of(vector)] else { return None };
        let index = u32::try_from(self.function.integer(index)?).ok().filter(|&index| index < len)?;
        let size = module.layout(element).filter(|_| !self.builder.subject.is_narrow(element))?.size;
        Some((u64::from(index) * size, size))
    }

    fn extract(&mut self, whole: Value, member: Option<(u64, u64)>, result: Words) {
        let words = self.words(whole);
        match member {
            Some((offset, size)) => self.builder.copy(self.builder.subject.part_of(words, offset, size), result),
            None => self.builder.mix(words, result, Change::None),
        }
    }

    fn insert(&mut self, whole: Value, part: Value, member: Option<(u64, u64)>, result: Words) {
        self.choose([whole], result);
        let words = self.words(part);
        match member {
            Some((offset, size)) => self.builder.copy(words, self.builder.subject.part_of(result, offset, size)),
            None => self.builder.mix(words, result, Change::None),
        }
    }
}
