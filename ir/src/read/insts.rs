//! The choice among instructions, and the grammar of those that only compute.

use super::parser::Parser;
use super::rules::{self, Class};
use crate::text::keywords::{self, FAST_MATH};
use crate::text::{Result, ensure, fail};
use crate::{BinaryOp, CastOp, Constant, Incoming, InstFlags, List, Op, TailKind, Type, TypeId, Value};

/// An instruction, and the type of its result.
pub(super) type Parsed = Result<(Op, TypeId)>;

impl Parser<'_> {
    #[inline]
    pub(super) fn inst(&mut self) -> Parsed {
        let start = self.text;
        match self.text.word() {
            b"load" => self.load(),
            b"store" => self.store(),
            b"getelementptr" => self.gep(),
            b"alloca" => self.alloca(),
            b"fence" => self.fence(),
            b"cmpxchg" => self.compare_exchange(),
            b"atomicrmw" => self.atomic_update(),
            b"va_arg" => self.va_arg(),

            b"call" => self.call(TailKind::None),
            b"tail" => self.marked_call(TailKind::Tail),
            b"musttail" => self.marked_call(TailKind::MustTail),
            b"notail" => self.marked_call(TailKind::NoTail),
            b"invoke" => self.invoke(),
            b"callbr" => self.call_branch(),

            b"br" => self.branch(),
            b"ret" => self.ret(),
            b"switch" => self.switch(),
            b"indirectbr" => self.indirect_branch(),
            b"unreachable" => Ok((Op::Unreachable, TypeId::VOID)),
            b"resume" => Ok((Op::Resume(self.typed_value()?.1), TypeId::VOID)),
            b"landingpad" => self.landing_pad(),
            b"catchswitch" => self.catch_switch(),
            b"catchpad" => self.funclet_pad(|parent, args| Op::CatchPad { parent, args }),
            b"cleanuppad" => self.funclet_pad(|parent, args| Op::CleanupPad { parent, args }),
            b"catchret" => self.catch_return(),
            b"cleanupret" => self.cleanup_return(),

            b"icmp" => self.int_compare(),
            b"fcmp" => self.float_compare(),
            b"phi" => self.phi(),
            b"select" => self.select(),
            b"fneg" => self.negate(),
            b"freeze" => self.typed_value().map(|(ty, value)| (Op::Freeze(value), ty)),
            b"extractvalue" => self.extract_value(),
            b"insertvalue" => self.insert_value(),
            b"extractelement" => self.extract_element(),
            b"insertelement" => self.insert_element(),
            b"shufflevector" => self.shuffle(),
            word => match (keywords::binary_op(word), keywords::cast_op(word)) {
                (Some(op), _) => self.binary(op),
                (_, Some(op)) => self.cast(op, start.at()),
                _ if start.peek() == b'}' || self.text.peek() == b':' => {
                    fail!(start.at(), "the block before this does not end in a terminator")
                }
                _ => Err(start.expected("an instruction")),
            },
        }
    }

    /// Reads flags for as long as they are among `allowed`.
    #[inline]
    pub(super) fn inst_flags(&mut self, allowed: InstFlags) -> InstFlags {
        let mut flags = InstFlags::empty();
        // An integer type comes next far more often than a flag does.
        while !self.text.peek_second().is_ascii_digit()
            && let Some(flag) =
                self.text.eat_keyword(|word| keywords::inst_flag(word).filter(|&flag| allowed.contains(flag)))
        {
            flags |= flag;
        }
        flags
    }

    /// `type lhs, rhs`.
    #[inline]
    fn operand_pair(&mut self) -> Result<(TypeId, Value, Value)> {
        let (ty, lhs) = self.typed_value()?;
        self.text.expect(b',')?;
        Ok((ty, lhs, self.value(ty)?))
    }

    fn binary(&mut self, op: BinaryOp) -> Parsed {
        self.flags = self.inst_flags(rules::binary_flags(op));
        let at = self.text.at();
        let (ty, lhs, rhs) = self.operand_pair()?;
        self.check_binary(op, ty, at)?;
        Ok((Op::Binary { op, lhs, rhs }, ty))
    }

    fn negate(&mut self) -> Parsed {
        self.flags = self.inst_flags(FAST_MATH);
        let at = self.text.at();
        let (ty, value) = self.typed_value()?;
        self.check_class(ty, Class::Float, at)?;
        Ok((Op::FNeg(value), ty))
    }

    fn cast(&mut self, op: CastOp, at: usize) -> Parsed {
        self.flags = self.inst_flags(rules::cast_flags(op));
        let (from, value) = self.typed_value()?;
        self.text.expect_word("to")?;
        let to = self.value_type()?;
        let op = self.checked_cast(op, from, to, at)?;
        Ok((Op::Cast { op, value }, to))
    }

    fn int_compare(&mut self) -> Parsed {
        self.flags.set(InstFlags::SAMESIGN, self.text.eat_word("samesign"));
        let predicate = self.text.keyword("a predicate", keywords::int_predicate)?;
        let at = self.text.at();
        let (ty, lhs, rhs) = self.operand_pair()?;
        if self.tables.class(ty) != Class::Ptr {
            self.check_class(ty, Class::Int, at)?;
        }
        Ok((Op::ICmp { predicate, lhs, rhs }, self.shaped_like(ty, TypeId::I1)?))
    }

    fn float_compare(&mut self) -> Parsed {
        self.flags = self.inst_flags(FAST_MATH);
        let predicate = self.text.keyword("a predicate", keywords::float_predicate)?;
        let at = self.text.at();
        let (ty, lhs, rhs) = self.operand_pair()?;
        self.check_class(ty, Class::Float, at)?;
        Ok((Op::FCmp { predicate, lhs, rhs }, self.shaped_like(ty, TypeId::I1)?))
    }

    fn select(&mut self) -> Parsed {
        self.flags = self.inst_flags(FAST_MATH);
        let at = self.text.at();
        let (condition_type, condition) = self.typed_value()?;
        self.text.expect(b',')?;
        let (ty, if_true) = self.typed_value()?;
        self.text.expect(b',')?;
        let if_false = self.value_of_type(ty)?;
        if condition_type != TypeId::I1 {
            let mask = self.shaped_like(ty, TypeId::I1)?;
            self.check_same(condition_type, mask, at)?;
        }
        ensure!(ty != TypeId::TOKEN, at, "a `select` cannot choose a token");
        Ok((Op::Select { condition, if_true, if_false }, ty))
    }

    fn phi(&mut self) -> Parsed {
        self.flags = self.inst_flags(FAST_MATH);
        let at = self.text.at();
        let ty = self.value_type()?;
        ensure!(ty != TypeId::TOKEN, at, "a `phi` cannot choose a token");
        let first = self.body.incomings.len();
        let mut has_more = self.text.peek() == b'[';
        while has_more {
            self.text.expect(b'[')?;
            let value = self.value(ty)?;
            self.text.expect(b',')?;
            let block = self.block_name()?;
            self.text.expect(b']')?;
            self.body.incomings.push(Incoming { value, block });
            has_more = self.text.eat_operand_comma();
        }
        Ok((Op::Phi(List::new(first..self.body.incomings.len())), ty))
    }

    /// The indices into `aggregate`, and the type that they select.
    fn member_path(&mut self, aggregate: TypeId) -> Result<(List<u32>, TypeId)> {
        let (first, mut ty) = (self.body.indices.len(), aggregate);
        self.text.expect(b',')?;
        loop {
            let at = self.text.at();
            let index: u32 = self.text.number()?;
            let Some(member) = self.tables.member(ty, index.into()) else {
                fail!(at, "`{}` has no member {index}", self.show(ty))
            };
            ty = member;
            self.body.indices.push(index);
            if !self.text.eat_operand_comma() {
                return Ok((List::new(first..self.body.indices.len()), ty));
            }
        }
    }

    fn extract_value(&mut self) -> Parsed {
        let (ty, aggregate) = self.typed_value()?;
        let (indices, member) = self.member_path(ty)?;
        Ok((Op::ExtractValue { aggregate, indices }, member))
    }

    fn insert_value(&mut self) -> Parsed {
        let (ty, aggregate) = self.typed_value()?;
        self.text.expect(b',')?;
        let at = self.text.at();
        let (element_type, element) = self.typed_value()?;
        let (indices, member) = self.member_path(ty)?;
        self.check_same(element_type, member, at)?;
        Ok((Op::InsertValue { aggregate, element, indices }, ty))
    }

    /// A vector and the comma after it.
    fn vector_operand(&mut self) -> Result<(TypeId, Value)> {
        let at = self.text.at();
        let (ty, vector) = self.typed_value()?;
        ensure!(self.tables.lanes(ty).is_some(), at, "expected a vector, found `{}`", self.show(ty));
        self.text.expect(b',')?;
        Ok((ty, vector))
    }

    /// An operand of `class` that is no vector.
    #[inline]
    pub(super) fn scalar_operand(&mut self, class: Class) -> Result<(TypeId, Value)> {
        let at = self.text.at();
        let ty = self.ty()?;
        if ty != TypeId::PTR || class != Class::Ptr {
            self.check_scalar(ty, class, at)?;
        }
        Ok((ty, self.value(ty)?))
    }

    fn extract_element(&mut self) -> Parsed {
        let (ty, vector) = self.vector_operand()?;
        let (_, index) = self.scalar_operand(Class::Int)?;
        Ok((Op::ExtractElement { vector, index }, self.tables.scalar(ty)))
    }

    fn insert_element(&mut self) -> Parsed {
        let (ty, vector) = self.vector_operand()?;
        let element = self.value_of_type(self.tables.scalar(ty))?;
        self.text.expect(b',')?;
        let (_, index) = self.scalar_operand(Class::Int)?;
        Ok((Op::InsertElement { vector, element, index }, ty))
    }

    fn shuffle(&mut self) -> Parsed {
        let (ty, first) = self.vector_operand()?;
        let second = self.value_of_type(ty)?;
        self.text.expect(b',')?;
        let at = self.text.at();
        let (mask_type, mask) = self.typed_constant()?;
        let is_valid = match (&self.tables[ty], &self.tables[mask_type]) {
            (
                &Type::Vector { len, scalable, .. },
                &Type::Vector { element: TypeId::I32, scalable: mask_scalable, .. },
            ) => scalable == mask_scalable && self.selects_lanes(mask, 2 * len),
            _ => false,
        };
        ensure!(is_valid, at, "a mask must be a vector of `i32` constants that select lanes of the operands");
        Ok((Op::ShuffleVector { first, second, mask }, self.shaped_like(mask_type, self.tables.scalar(ty))?))
    }

    fn selects_lanes(&self, mask: Value, lanes: u32) -> bool {
        match self.tables.constant(mask) {
            Some(Constant::Zero | Constant::Undef | Constant::Poison) => true,
            Some(&Constant::Int(lane)) => lane < lanes.into(),
            Some(&Constant::Splat(lane)) => self.selects_lanes(lane, lanes),
            Some(Constant::Aggregate(all)) => all.iter().all(|&lane| self.selects_lanes(lane, lanes)),
            _ => false,
        }
    }
}
