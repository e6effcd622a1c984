//! Finds the registers of an IR value, and applies operations to each lane of a vector.

use attributor_ir::{Constant, GlobalId, InstFlags, IntRange, Linkage, Operand, TlsModel, TypeId, Value};
use smallvec::{SmallVec, smallvec};

use super::survey::Usage;
use super::{Lowerer, Result, unsupported};
use crate::build::{Builder, Float, Parts, Scalar, Shape, Sign};
use crate::mir::{Class, Op, Reach, Reg, Runtime, Symbol};
use crate::target::Relocation;

/// A scalar operand, or one lane of a vector operand.
#[derive(Clone, Copy)]
pub struct Lane<'a> {
    pub scalar: Scalar,
    pub parts: &'a [Reg],
}

/// The format of a scalar that is known to be a float.
pub fn format_of(scalar: Scalar) -> Result<Float> {
    match scalar {
        Scalar::Float(float) => Ok(float),
        Scalar::Int(_) => unsupported("a floating-point operation on integers"),
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn shape(&self, ty: TypeId) -> Result<&'a Shape> {
        self.plan.shape(ty)
    }

    pub(super) fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(self.id, value)
    }

    pub(super) fn shape_of(&self, value: Value) -> Result<&'a Shape> {
        self.shape(self.type_of(value))
    }

    pub(super) fn value(&mut self, value: Value) -> Result<Parts> {
        match value.kind() {
            Operand::Inst(inst) => Ok(Parts::from_slice(&self.results[inst])),
            Operand::Arg(position) => Ok(Parts::from_slice(&self.params[position as usize])),
            Operand::Global(global) => Ok(smallvec![self.global_address(global)?]),
            Operand::Const(constant) => self.constant(&self.module[constant], self.type_of(value)),
        }
    }

    /// A pointer, or the low word of an integer.
    pub(super) fn word(&mut self, value: Value) -> Result<Reg> {
        match value.kind() {
            Operand::Inst(inst) => Ok(self.results[inst][0]),
            _ => Ok(self.value(value)?[0]),
        }
    }

    /// An integer, extended or truncated to a word.
    pub(super) fn extended_word(&mut self, sign: Sign, value: Value) -> Result<Reg> {
        let (word, bits) = (self.word(value)?, self.shape_of(value)?.fields[0].bits());
        Ok(self.code.extend(sign, word, bits.min(32)))
    }

    /// As [`Lowerer::value`], for an edge or a site, which need not move an undefined value at all.
    pub(super) fn passed_value(&mut self, value: Value, extension: Option<Sign>) -> Result<Parts> {
        let shape = self.shape_of(value)?;
        match (self.module.constant(value), extension.zip(narrow_bits(shape))) {
            (_, Some((sign, _))) => Ok(smallvec![self.extended_word(sign, value)?]),
            (Some(Constant::Undef | Constant::Poison), _) => {
                Ok(self.code.classes(shape).into_iter().map(|class| self.code.undefined(class)).collect())
            }
            _ => self.value(value),
        }
    }

    fn constant(&mut self, constant: &'a Constant, ty: TypeId) -> Result<Parts> {
        let shape = self.shape(ty)?;
        let words = || 0..shape.fields[0].scalar.words();
        match *constant {
            Constant::Int(value) => Ok(words().map(|at| self.code.int((value >> (32 * at)) as u32)).collect()),
            Constant::WideInt(ref limbs) => {
                let word = |at: usize| limbs.get(at / 2).map_or(0, |limb| (limb >> (32 * (at % 2))) as u32);
                Ok(words().map(|at| self.code.int(word(at))).collect())
            }
            Constant::Float(bits) => Ok(self.code.float(format_of(shape.fields[0].scalar)?, bits as u64)),
            Constant::Null | Constant::Zero | Constant::Undef | Constant::Poison => {
                Ok(self.code.classes(shape).into_iter().map(|class| self.code.zero(class)).collect())
            }
            Constant::Bytes(ref bytes) => Ok(bytes.iter().map(|&byte| self.code.int(byte.into())).collect()),
            Constant::Aggregate(ref members) => members.iter().try_fold(Parts::new(), |mut all, &member| {
                all.extend(self.value(member)?);
                Ok(all)
            }),
            Constant::Splat(lane) => Ok(self.value(lane)?.repeat(shape.fields[0].lane_count() as usize).into()),
            Constant::Cast { op, value } => self.cast(op, InstFlags::empty(), ty, value),
            Constant::Binary { op, lhs, rhs, .. } => {
                self.binary(op, InstFlags::empty(), ty, [lhs, rhs], Usage::default())
            }
            Constant::Gep { source, base, ref indices, .. } => self.element_address(ty, source, base, indices),
            Constant::BlockAddress { function, block } => {
                Ok(smallvec![self.symbol_address(Symbol::Block(function, block), true)])
            }
            Constant::DsoLocalEquivalent(global) | Constant::NoCfi(global) => {
                Ok(smallvec![self.global_address(global)?])
            }
            Constant::Other { ref keyword, .. } => unsupported(format_args!("the constant expression `{keyword}`")),
            Constant::Asm(_) | Constant::Metadata => unsupported("this kind of operand"),
        }
    }

    fn global_address(&mut self, id: GlobalId) -> Result<Reg> {
        if let Some(member) = self.plan.sections.membership(id) {
            let anchor = self.symbol_address(Symbol::Global(member.anchor), true);
            return Ok(self.code.add_int(anchor, member.offset));
        }
        let (global, symbol) = (&self.module[id], Symbol::Global(id));
        let relocation = self.plan.target.relocation;
        let is_local = global.is_dso_local && global.linkage != Linkage::ExternWeak;
        let Some(written) = global.thread_local else { return Ok(self.symbol_address(symbol, is_local)) };
        let possible = match relocation {
            Relocation::Pic => TlsModel::GeneralDynamic,
            _ if is_local || !global.is_declaration() => TlsModel::LocalExec,
            _ => TlsModel::InitialExec,
        };
        let reach = match written.max(possible) {
            TlsModel::LocalExec => Reach::TlsLocalExec,
            TlsModel::InitialExec => Reach::TlsInitialExec,
            TlsModel::GeneralDynamic | TlsModel::LocalDynamic => Reach::TlsGeneralDynamic,
        };
        let key = self.code.constant(Class::Core, |dst| Op::Address { dst, symbol, addend: 0, reach });
        if reach == Reach::TlsGeneralDynamic {
            return Ok(self.code.call_helper(Runtime::TlsGetAddr, &[(Scalar::WORD, &[key])], &[Scalar::WORD])[0]);
        }
        let thread = self.thread_pointer();
        Ok(self.code.add(thread, key))
    }

    pub(super) fn thread_pointer(&mut self) -> Reg {
        if self.plan.target.has_thread_register {
            return self.code.define(Class::Core, |dst| Op::ThreadPointer { dst });
        }
        self.code.call_helper(Runtime::ReadThreadPointer, &[], &[Scalar::WORD])[0]
    }

    /// The address of `symbol`, which `is_local` if it is certain to be in the same executable or library.
    pub(super) fn symbol_address(&mut self, symbol: Symbol, is_local: bool) -> Reg {
        let reach = match self.plan.target.relocation {
            Relocation::Static => Reach::Absolute,
            _ if is_local => Reach::PcRelative,
            _ => Reach::Got,
        };
        self.code.constant(Class::Core, |dst| Op::Address { dst, symbol, addend: 0, reach })
    }

    /// Records what an extension attribute and a range say about `parts`, which are new.
    pub(super) fn assume(&mut self, shape: &Shape, parts: &[Reg], extension: Option<Sign>, range: Option<IntRange>) {
        if let Some((sign, bits)) = extension.zip(narrow_bits(shape)) {
            self.code.assume_extended(sign, parts[0], bits);
        }
        if let (Some(IntRange { bits: bits @ ..=32, start, end }), &[word]) = (range, parts)
            && start < end
            && self.code.is_extended(Sign::Unsigned, word, bits)
        {
            self.code.assume_extended(Sign::Unsigned, word, u128::BITS - (end - 1).leading_zeros());
        }
    }

    /// Applies `op` to scalars, or to each lane of vectors. It gets the result's scalar type and the operands, and
    /// returns the lane's part of each field of the result.
    pub(super) fn lanewise(
        &mut self,
        result: TypeId,
        operands: &[Value],
        mut op: impl FnMut(&mut Builder, Scalar, &[Lane]) -> Result<Parts>,
    ) -> Result<Parts> {
        let mut inputs = SmallVec::<[_; 4]>::new();
        for &operand in operands {
            let [field] = self.shape_of(operand)?.fields[..] else { return unsupported("arithmetic on an aggregate") };
            inputs.push((field, self.value(operand)?));
        }
        let fields = &self.shape(result)?.fields;
        let Some(first) = fields.first() else { return unsupported("arithmetic without a result") };
        let Some(count) = first.lanes else {
            let lanes: SmallVec<[_; 4]> =
                inputs.iter().map(|(field, parts)| Lane { scalar: field.scalar, parts }).collect();
            return op(&mut self.code, first.scalar, &lanes);
        };
        let mut outputs = vec![Parts::new(); fields.len()];
        for index in 0..count as usize {
            let lanes = inputs.iter().map(|(field, parts)| {
                let width = parts.len() / field.lane_count() as usize;
                Lane { scalar: field.scalar, parts: &parts[index * width % parts.len()..][..width] }
            });
            let mut computed = op(&mut self.code, first.scalar, &lanes.collect::<SmallVec<[_; 4]>>())?.into_iter();
            for (output, field) in outputs.iter_mut().zip(fields) {
                output.extend(computed.by_ref().take(self.code.parts_of(field.scalar).1));
            }
        }
        Ok(outputs.into_iter().flatten().collect())
    }
}

/// The width of a scalar integer that is narrower than a word.
pub fn narrow_bits(shape: &Shape) -> Option<u32> {
    match shape.fields[..] {
        [field] if field.lanes.is_none() && matches!(field.scalar, Scalar::Int(..32)) => Some(field.bits()),
        _ => None,
    }
}
