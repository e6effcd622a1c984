//! The grammar of instructions that address or touch memory.

use super::insts::Parsed;
use super::parser::Parser;
use super::rules::{self, Class};
use crate::text::keywords;
use crate::text::{Result, ensure};
use crate::{Access, Align, AtomicOp, Constant, InstFlags, List, Op, Ordering, StructType, Type, TypeId, Value};

impl Parser<'_> {
    pub(super) fn alloca(&mut self) -> Parsed {
        let is_special = self.text.eat_word("inalloca") | self.text.eat_word("swifterror");
        self.flags.set(InstFlags::SPECIAL_ALLOCA, is_special);
        let allocated = self.sized_type()?;
        let (mut count, mut align, mut space) = (None, None, None);
        while self.text.eat_operand_comma() {
            if self.text.eat_word("align") {
                align = Some(self.alignment()?);
            } else if let Some(written) = self.address_space()? {
                space = Some(written);
            } else if count.is_none() && align.is_none() && space.is_none() {
                count = Some(self.scalar_operand(Class::Int)?.1);
            } else {
                return Err(self.text.expected("`align` or `addrspace`"));
            }
        }
        let count = count.unwrap_or_else(|| self.tables.intern_constant(TypeId::I32, Constant::Int(1)));
        let layout = self.tables.known_layout(allocated);
        let align = align.unwrap_or_else(|| layout.map_or(Align::ONE, |layout| layout.preferred_align));
        Ok((Op::Alloca { allocated, count, align }, self.pointer_type(space.unwrap_or(0))?))
    }

    pub(super) fn load(&mut self) -> Parsed {
        let (is_atomic, is_volatile) = (self.text.eat_word("atomic"), self.text.eat_word("volatile"));
        let ty = self.sized_type()?;
        self.text.expect(b',')?;
        let (_, ptr) = self.scalar_operand(Class::Ptr)?;
        let forbidden = [Ordering::Release, Ordering::AcqRel];
        let ordering = if is_atomic { self.atomic_ordering(ty, &forbidden)? } else { Ordering::NotAtomic };
        Ok((Op::Load { ptr, access: self.access(ty, ordering, is_volatile)? }, ty))
    }

    pub(super) fn store(&mut self) -> Parsed {
        let (is_atomic, is_volatile) = (self.text.eat_word("atomic"), self.text.eat_word("volatile"));
        let (ty, value) = self.stored_operand()?;
        self.text.expect(b',')?;
        let (_, ptr) = self.scalar_operand(Class::Ptr)?;
        let forbidden = [Ordering::Acquire, Ordering::AcqRel];
        let ordering = if is_atomic { self.atomic_ordering(ty, &forbidden)? } else { Ordering::NotAtomic };
        Ok((Op::Store { value, ptr, access: self.access(ty, ordering, is_volatile)? }, TypeId::VOID))
    }

    pub(super) fn gep(&mut self) -> Parsed {
        self.flags = self.inst_flags(rules::GEP_FLAGS);
        let source = self.sized_type()?;
        self.text.expect(b',')?;
        let at = self.text.at();
        let (base_type, base) = self.typed_value()?;
        let mut walk = self.start_gep(source, base_type, at)?;
        let first = self.body.values.len();
        while self.text.eat_operand_comma() {
            let at = self.text.at();
            let (ty, index) = self.typed_value()?;
            self.step_gep(&mut walk, ty, index, at)?;
            self.body.values.push(index);
        }
        Ok((Op::Gep { source, base, indices: List::new(first..self.body.values.len()) }, walk.result))
    }

    pub(super) fn fence(&mut self) -> Parsed {
        self.sync_scope()?;
        Ok((Op::Fence(self.ordering(&[Ordering::Unordered, Ordering::Monotonic])?), TypeId::VOID))
    }

    pub(super) fn compare_exchange(&mut self) -> Parsed {
        self.flags.set(InstFlags::WEAK, self.text.eat_word("weak"));
        let is_volatile = self.text.eat_word("volatile");
        let (_, ptr) = self.scalar_operand(Class::Ptr)?;
        self.text.expect(b',')?;
        let at = self.text.at();
        let (ty, expected) = self.stored_operand()?;
        if !self.tables.is_scalar(ty, Class::Ptr) {
            self.check_scalar(ty, Class::Int, at)?;
        }
        self.text.expect(b',')?;
        let new = self.value_of_type(ty)?;
        let success = self.atomic_ordering(ty, &[Ordering::Unordered])?;
        let failure = self.ordering(&[Ordering::Unordered, Ordering::Release, Ordering::AcqRel])?;
        let access = self.access(ty, success, is_volatile)?;
        let result = Type::Struct(StructType { name: None, fields: [ty, TypeId::I1].into(), packed: false });
        Ok((Op::CmpXchg { ptr, expected, new, access, failure }, self.intern_type(result, at)?))
    }

    pub(super) fn atomic_update(&mut self) -> Parsed {
        use AtomicOp::*;
        let is_volatile = self.text.eat_word("volatile");
        // To update a whole vector at once is one way to update each element.
        self.text.eat_word("elementwise");
        let op = self.text.keyword("an atomic operation", keywords::atomic_op)?;
        let (_, ptr) = self.scalar_operand(Class::Ptr)?;
        self.text.expect(b',')?;
        let at = self.text.at();
        let (ty, value) = self.stored_operand()?;
        match op {
            Xchg => {}
            FAdd | FSub | FMax | FMin | FMaximum | FMinimum | FMaximumNum | FMinimumNum => {
                self.check_class(ty, Class::Float, at)?
            }
            _ => self.check_class(ty, Class::Int, at)?,
        }
        let ordering = self.atomic_ordering(ty, &[Ordering::Unordered])?;
        Ok((Op::AtomicRmw { op, ptr, value, access: self.access(ty, ordering, is_volatile)? }, ty))
    }

    pub(super) fn va_arg(&mut self) -> Parsed {
        let (_, list) = self.scalar_operand(Class::Ptr)?;
        self.text.expect(b',')?;
        Ok((Op::VaArg { list }, self.sized_type()?))
    }

    #[inline]
    fn stored_operand(&mut self) -> Result<(TypeId, Value)> {
        let ty = self.sized_type()?;
        Ok((ty, self.value(ty)?))
    }

    /// Completes an access to a `ty` with its optional alignment.
    #[inline]
    fn access(&mut self, ty: TypeId, ordering: Ordering, is_volatile: bool) -> Result<Access> {
        let align = if self.text.eat_operand_comma() {
            self.text.expect_word("align")?;
            self.alignment()?
        } else {
            self.tables.known_layout(ty).map_or(Align::ONE, |layout| match ordering {
                Ordering::NotAtomic => layout.align,
                _ => Align::from_bytes(layout.store_size).unwrap_or(layout.align),
            })
        };
        Ok(Access { align, ordering, is_volatile })
    }

    /// The scope and ordering of an atomic access to a `ty`.
    fn atomic_ordering(&mut self, ty: TypeId, forbidden: &[Ordering]) -> Result<Ordering> {
        let lanes = self.tables.lanes(ty).map_or(1, |(len, _)| u64::from(len));
        let bits = self.tables.scalar_bits(self.tables.scalar(ty)).map_or(0, |bits| u64::from(bits) * lanes);
        ensure!(
            bits >= 8 && bits.is_power_of_two(),
            self.text.at(),
            "`{}` cannot be accessed atomically",
            self.show(ty)
        );
        self.sync_scope()?;
        self.ordering(forbidden)
    }

    fn ordering(&mut self, forbidden: &[Ordering]) -> Result<Ordering> {
        let allowed = |word: &[u8]| keywords::ordering(word).filter(|ordering| !forbidden.contains(ordering));
        self.text.keyword("an ordering that this instruction allows", allowed)
    }

    fn sync_scope(&mut self) -> Result<()> {
        if self.text.eat_word("syncscope") {
            self.text.expect(b'(')?;
            self.flags.set(InstFlags::SINGLE_THREAD, *self.text.string()? == *b"singlethread");
            self.text.expect(b')')?;
        }
        Ok(())
    }
}
