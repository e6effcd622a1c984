//! The instructions that compute or touch memory. Each takes its record's fields, and gives the type of its result.

use super::body::code;
use super::function::{FunctionPrinter, Operand};
use super::operators::FAST_MATH;
use super::refusal::{Result, entry, keyword};
use super::stream::{Fields, signed};
use super::text::{If, put};
use super::types::{Form, TypeRef};

impl FunctionPrinter<'_, '_> {
    /// Writes the instruction whose record is at this position, and returns the type of any result.
    pub(super) fn instruction(&mut self, record: usize) -> Result<Option<TypeRef>> {
        let (code, mut all) = self.body.records.get(record);
        let fields = &mut all;
        let result = match code {
            code::BINARY => Some(self.binary(fields)?),
            code::CAST => Some(self.cast(fields)?),
            code::COMPARE => Some(self.compare(fields)?),
            code::SELECT => Some(self.select(fields)?),
            code::PHI => Some(self.phi(fields)?),
            code::FNEG | code::FREEZE => Some(self.unary(code, fields)?),
            code::EXTRACT_VALUE | code::INSERT_VALUE => Some(self.on_aggregate(code, fields)?),
            code::EXTRACT_ELEMENT | code::INSERT_ELEMENT | code::SHUFFLE => Some(self.on_vector(code, fields)?),
            code::GEP => Some(self.gep(fields)?),
            code::ALLOCA => Some(self.alloca(fields)?),
            code::LOAD | code::ATOMIC_LOAD => Some(self.load(code == code::ATOMIC_LOAD, fields)?),
            code::STORE | code::ATOMIC_STORE => self.store(code == code::ATOMIC_STORE, fields).map(|()| None)?,
            code::CMPXCHG => Some(self.compare_exchange(fields)?),
            code::ATOMIC_RMW => Some(self.atomic_update(fields)?),
            code::FENCE => {
                put!(self.out.text, "fence");
                self.ordering(fields.array()?).map(|()| None)?
            }
            code::VA_ARG => {
                let (list, ty) = (self.operand_of(fields.next()?, fields)?, fields.next()?);
                self.typed("va_arg ", list)?;
                put!(self.out.text, ", ", self.out.module.types.name(ty)?);
                Some(ty)
            }
            code::CALL | code::INVOKE | code::CALL_BR => Some(self.call(code, record, fields)?),
            _ => self.control(code, fields)?,
        };
        fields.finish().map(|()| result)
    }

    fn operand_pair(&self, fields: &mut Fields<'_>) -> Result<(Operand, Operand)> {
        let first = self.operand(fields)?;
        Ok((first, self.operand_of(first.ty, fields)?))
    }

    fn binary(&mut self, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let ((lhs, rhs), [operator, flags]) = (self.operand_pair(fields)?, fields.padded()?);
        self.out.binary_operator(operator, flags, lhs.ty)?;
        self.typed(" ", lhs)?;
        self.untyped(", ", rhs.id).map(|()| lhs.ty)
    }

    fn unary(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let (value, [operator, flags]) = (self.operand(fields)?, fields.padded()?);
        put!(
            self.out.text,
            if code == code::FREEZE { "freeze" } else { keyword(&["fneg"], operator, "unary operator")? }
        );
        self.out.text.flags(flags, FAST_MATH)?;
        self.typed(" ", value).map(|()| value.ty)
    }

    fn cast(&mut self, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let (value, [ty, operator, flags]) = (self.operand(fields)?, fields.padded()?);
        self.out.cast_operator(operator, flags)?;
        self.typed(" ", value)?;
        put!(self.out.text, " to ");
        self.out.ty(ty).map(|()| ty)
    }

    fn compare(&mut self, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let ((lhs, rhs), [predicate, flags]) = (self.operand_pair(fields)?, fields.padded()?);
        self.out.comparison_operator(predicate, flags)?;
        self.typed(" ", lhs)?;
        self.untyped(", ", rhs.id)?;
        let types = &self.out.module.types;
        types.shaped_like(lhs.ty, types.named(b"i1")?)
    }

    fn select(&mut self, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let ((if_true, if_false), condition, [flags]) =
            (self.operand_pair(fields)?, self.operand(fields)?, fields.padded()?);
        put!(self.out.text, "select");
        self.out.text.flags(flags, FAST_MATH)?;
        self.typed(" ", condition)?;
        self.typed(", ", if_true)?;
        self.typed(", ", if_false).map(|()| if_true.ty)
    }

    fn phi(&mut self, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let (ty, (incomings, flags)) = (fields.next()?, fields.rest().as_chunks());
        put!(self.out.text, "phi");
        self.out.text.flags(flags.first().copied().unwrap_or(0), FAST_MATH)?;
        put!(self.out.text, " ");
        self.out.ty(ty)?;
        for (index, &[distance, block]) in incomings.iter().enumerate() {
            self.untyped(if index == 0 { " [ " } else { ", [ " }, self.absolute(signed(distance).cast_unsigned()))?;
            self.block(", ", block)?;
            put!(self.out.text, " ]");
        }
        Ok(ty)
    }

    fn on_aggregate(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let (aggregate, is_insertion) = (self.operand(fields)?, code == code::INSERT_VALUE);
        self.typed(if is_insertion { "insertvalue " } else { "extractvalue " }, aggregate)?;
        if is_insertion {
            self.typed(", ", self.operand(fields)?)?;
        }
        let member = fields.rest().iter().try_fold(aggregate.ty, |ty, &index| {
            put!(self.out.text, ", ", index);
            self.out.module.types.member(ty, index)
        })?;
        Ok(if is_insertion { aggregate.ty } else { member })
    }

    fn on_vector(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let (types, vector) = (&self.out.module.types, self.operand(fields)?);
        let element = types.scalar(vector.ty)?;
        let (name, second) = match code {
            code::EXTRACT_ELEMENT => ("extractelement ", None),
            code::INSERT_ELEMENT => ("insertelement ", Some(self.operand_of(element, fields)?)),
            _ => ("shufflevector ", Some(self.operand_of(vector.ty, fields)?)),
        };
        let last = self.operand(fields)?;
        self.typed(name, vector)?;
        second.into_iter().chain([last]).try_for_each(|operand| self.typed(", ", operand))?;
        match code {
            code::INSERT_ELEMENT => Ok(vector.ty),
            // An index has no lanes, and a mask has those of the result.
            _ => types.shaped_like(last.ty, element),
        }
    }

    fn gep(&mut self, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let (types, [flags, source], base) = (&self.out.module.types, fields.array()?, self.operand(fields)?);
        self.out.gep_operator(flags)?;
        put!(self.out.text, " ", types.name(source)?);
        self.typed(", ", base)?;
        let mut result = base.ty;
        while !fields.is_empty() {
            let index = self.operand(fields)?;
            self.typed(", ", index)?;
            if let Form::Vector { .. } = types.form(index.ty)? {
                result = types.shaped_like(index.ty, types.scalar(base.ty)?)?;
            }
        }
        Ok(result)
    }

    fn alloca(&mut self, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let (module, [ty, count_type, count, packed]) = (self.out.module, fields.array()?);
        let address_space = fields.optional().unwrap_or(module.layout.alloca_address_space.into());
        put!(self.out.text, "alloca ", If(packed >> 5 & 1 == 1, "inalloca "), If(packed >> 7 & 1 == 1, "swifterror "));
        self.out.ty(ty)?;
        if self.out.small_integer(count) != Some(1) || !matches!(module.types.form(count_type)?, Form::Int(32)) {
            self.typed(", ", Operand { id: count, ty: count_type })?;
        }
        // The alignment's bits lie on both sides of the flags.
        self.out.alignment(", align ", packed & 31 | (packed >> 8 & 7) << 5);
        if address_space != 0 {
            put!(self.out.text, ", addrspace(", address_space, ")");
        }
        module.types.pointer(address_space)
    }

    fn load(&mut self, is_atomic: bool, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let (ptr, [ty, align, is_volatile]) = (self.operand(fields)?, fields.array()?);
        put!(self.out.text, "load ", If(is_atomic, "atomic "), If(is_volatile != 0, "volatile "));
        self.out.ty(ty)?;
        self.access(ptr, align, is_atomic, fields).map(|()| ty)
    }

    fn store(&mut self, is_atomic: bool, fields: &mut Fields<'_>) -> Result<()> {
        let (ptr, value, [align, is_volatile]) = (self.operand(fields)?, self.operand(fields)?, fields.array()?);
        put!(self.out.text, "store", If(is_atomic, " atomic"), If(is_volatile != 0, " volatile"));
        self.typed(" ", value)?;
        self.access(ptr, align, is_atomic, fields)
    }

    fn access(&mut self, ptr: Operand, align: u64, is_atomic: bool, fields: &mut Fields<'_>) -> Result<()> {
        self.typed(", ", ptr)?;
        if is_atomic {
            self.ordering(fields.array()?)?;
        }
        self.out.alignment(", align ", align);
        Ok(())
    }

    fn compare_exchange(&mut self, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let (ptr, (expected, new)) = (self.operand(fields)?, self.operand_pair(fields)?);
        let [is_volatile, success, scope, failure, is_weak, align] = fields.padded()?;
        put!(self.out.text, "cmpxchg", If(is_weak != 0, " weak"), If(is_volatile != 0, " volatile"));
        self.typed(" ", ptr)?;
        self.typed(", ", expected)?;
        self.typed(", ", new)?;
        self.ordering([success, scope])?;
        self.ordering([failure, WHOLE_SYSTEM])?;
        self.out.alignment(", align ", align);
        let types = &self.out.module.types;
        types.named(&[b"{ ", types.name(new.ty)?, b", i1 }"].concat())
    }

    fn atomic_update(&mut self, fields: &mut Fields<'_>) -> Result<TypeRef> {
        const ELEMENTWISE: u64 = 1 << 5;
        #[rustfmt::skip]
        const OPERATIONS: &[&str] = &[
            "xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "fadd", "fsub", "fmax", "fmin",
            "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum", "fmaximumnum", "fminimumnum",
        ];
        let (ptr, value) = (self.operand(fields)?, self.operand(fields)?);
        let [operation, is_volatile, ordering, scope, align] = fields.padded()?;
        put!(
            self.out.text,
            "atomicrmw ",
            If(is_volatile != 0, "volatile "),
            If(operation & ELEMENTWISE != 0, "elementwise ")
        );
        put!(self.out.text, keyword(OPERATIONS, operation & !ELEMENTWISE, "atomic operation")?);
        self.typed(" ", ptr)?;
        self.typed(", ", value)?;
        self.ordering([ordering, scope])?;
        self.out.alignment(", align ", align);
        Ok(value.ty)
    }

    fn ordering(&mut self, [ordering, scope]: [u64; 2]) -> Result<()> {
        const ORDERINGS: &[&str] = &["?", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"];
        match scope {
            WHOLE_SYSTEM => {}
            0 => put!(self.out.text, " syncscope(\"singlethread\")"),
            _ => put!(self.out.text, " syncscope(", &entry(&self.out.module.sync_scopes, scope, "scope")?[..], ")"),
        }
        put!(self.out.text, " ", keyword(ORDERINGS, ordering, "ordering")?);
        Ok(())
    }
}

/// The scope of an atomic operation that names none.
const WHOLE_SYSTEM: u64 = 1;
