//! Values that are one of a few constants, of any type. LLVM has no attribute for this, but it decides comparisons, and
//! a rewrite can put the only constant in the value's place.
//!
//! A member is a constant of the text that the value is a copy of. Nothing is computed, and nothing is concluded from a
//! comparison, so two true sets always share the member that the value came from, and may be intersected.

use std::fmt;

use attributor_ir::{
    Attr, AttrPosition, CastOp, Constant, FloatKind, FloatPredicate, GlobalId, InstId, Module, Op, Operand, Type,
    TypeId, UnnamedAddr, Value,
};
use smallvec::SmallVec;

use super::{Interval, Live, NoUndef, Property, Query, Range};
use crate::engine::Lattice;
use crate::facts::Facts;
use crate::program::Definition;
use crate::program::Ir;

/// The value is one of a few [`Constants`], or is poison.
pub struct OneOf;

/// A constant, which the module's text need not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Literal {
    /// An integer of at most 64 bits, sign-extended.
    Int(i64),
    /// The `zeroinitializer` of any other type, such as the null pointer.
    Zero,
    /// A global or a constant of the module. No part of it is `undef`, and it is the same in every thread.
    Value(Value),
}

/// At most four constants besides zero, or any value at all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Constants {
    /// Sorted, and then absent.
    others: [Option<Value>; Self::MAX],
    has_zero: bool,
    is_known: bool,
}

impl Constants {
    const MAX: usize = 4;
    const NONE: Self = Self { others: [None; Self::MAX], has_zero: false, is_known: true };
    pub(super) const ZERO: Self = Self { has_zero: true, ..Self::NONE };

    fn new(others: impl IntoIterator<Item = Value>, has_zero: bool) -> Self {
        let mut all = SmallVec::<[Value; 2 * Self::MAX]>::from_iter(others);
        all.sort_unstable();
        all.dedup();
        let others = std::array::from_fn(|index| all.get(index).copied());
        if all.len() <= Self::MAX { Self { others, has_zero, is_known: true } } else { Self::worst() }
    }

    fn others(self) -> impl Iterator<Item = Value> + Clone {
        self.others.into_iter().flatten()
    }

    /// The members, each as [`Literal::Zero`] or [`Literal::Value`], unless the value may be anything.
    pub fn members(self) -> Option<impl Iterator<Item = Literal> + Clone> {
        self.is_known
            .then(|| self.has_zero.then_some(Literal::Zero).into_iter().chain(self.others().map(Literal::Value)))
    }

    fn only(self) -> Option<Literal> {
        let mut members = self.members()?;
        members.next().filter(|_| members.next().is_none())
    }
}

impl Lattice for Constants {
    fn worst() -> Self {
        Self { is_known: false, ..Self::NONE }
    }

    fn join(&self, other: &Self) -> Self {
        match (*self, *other) {
            (Self { is_known: false, .. }, _) | (_, Self { is_known: false, .. }) => Self::worst(),
            (Self::NONE, only) | (only, Self::NONE) => only,
            (first, second) if first == second => first,
            (first, second) => Self::new(first.others().chain(second.others()), first.has_zero || second.has_zero),
        }
    }

    fn meet(&self, other: &Self) -> Self {
        match (*self, *other) {
            (Self { is_known: false, .. }, only) | (only, Self { is_known: false, .. }) => only,
            (first, second) => {
                let common = first.others().filter(|&member| second.others.contains(&Some(member)));
                Self::new(common, first.has_zero && second.has_zero)
            }
        }
    }
}

impl fmt::Debug for Constants {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.members() {
            Some(members) => out.debug_set().entries(members).finish(),
            None => out.write_str("any value"),
        }
    }
}

impl Property for OneOf {
    type State = Constants;

    const BEST: Constants = Constants::NONE;
    const NAME: &'static str = "constant";
    const ATTRIBUTE_NAMES: [&'static str; 2] = ["result-constant", "passed-constant"];
    const OBSTACLE: &'static str = "gives a value that is not known to be one of a few constants";
    const SURVIVES_MEMORY: bool = true;

    /// A [`Range`] says all that there is to say of a boolean.
    fn applies_to(ir: &Ir<'_>, ty: TypeId) -> bool {
        ty == TypeId::PTR || ty != TypeId::I1 && NoUndef::applies_to(ir, ty)
    }

    fn of_zero() -> Constants {
        Constants::ZERO
    }

    fn derive(query: &mut Query<'_, '_, '_, Self>, value: Value, at: InstId) -> Constants {
        let function = query.live.function;
        match (function.module.constant(value), function.op_of(value)) {
            (Some(Constant::Int(0) | Constant::Float(0) | Constant::Null | Constant::Zero), _) => Constants::ZERO,
            (_, Some(&Op::Select { condition, if_true, if_false })) if query.type_of(condition) == TypeId::I1 => {
                query.either(if_true, if_false, at)
            }
            _ if is_definite(function.module, value) => {
                Constants { others: [Some(value), None, None, None], ..Self::BEST }
            }
            _ => Constants::worst(),
        }
    }
}

/// Whether `value` is a constant that means the same at each use, in every function and thread.
fn is_definite(module: &Module, value: Value) -> bool {
    match value.kind() {
        Operand::Global(global) => module[global].thread_local.is_none(),
        Operand::Const(constant) => match &module[constant] {
            Constant::Int(_) | Constant::WideInt(_) | Constant::Float(_) | Constant::Bytes(_) => true,
            Constant::Null | Constant::Zero => true,
            whole @ (Constant::Aggregate(_) | Constant::Splat(_) | Constant::Cast { .. } | Constant::Gep { .. }) => {
                whole.operands().all(|part| is_definite(module, part))
            }
            _ => false,
        },
        Operand::Inst(_) | Operand::Arg(_) => false,
    }
}

impl Query<'_, '_, '_, Range> {
    /// The few integers that `value` may be, sign-extended. Unlike an interval, they may have gaps.
    pub(super) fn few_integers(&mut self, value: Value, at: InstId) -> Option<SmallVec<[i64; 5]>> {
        let function = self.live.function;
        let (narrow, mask) = match function.op_of(function.resolve(value)) {
            Some(&Op::Cast { op: CastOp::SExt, value }) => (value, -1),
            Some(&Op::Cast { op: CastOp::ZExt, value }) => {
                (value, i64::MAX >> 63u32.checked_sub(function.int_width(function.type_of(value))?)?)
            }
            _ => (value, -1),
        };
        let integer = |member| match member {
            Literal::Value(value) => function.integer(value).map(|integer| integer & mask),
            _ => Some(0),
        };
        self.ask::<OneOf>(narrow, at).members()?.map(integer).collect()
    }

    /// The outcomes of comparing `value` with the constant `other`, if `compare` knows it for each possible pair.
    pub(super) fn outcomes(
        &mut self,
        (value, other): (Value, Value),
        at: InstId,
        compare: impl Fn(Literal, Literal) -> Option<bool>,
    ) -> Interval {
        let mut outcomes = || {
            let other = self.live.function.resolve(other);
            matches!(other.kind(), Operand::Const(_) | Operand::Global(_)).then_some(())?;
            let other = self.ask::<OneOf>(other, at).only()?;
            let outcome =
                |all: Interval, member| Some(all.join(&Interval::single(-i64::from(compare(member, other)?))));
            self.ask::<OneOf>(value, at).members()?.try_fold(Interval::EMPTY, outcome)
        };
        outcomes().unwrap_or(Interval::worst())
    }
}

/// Whether two constant pointers are equal, if that is certain.
pub(super) fn are_equal(ir: &Ir<'_>, first: Literal, second: Literal) -> Option<bool> {
    let module = ir.module();
    let has_own_address = |literal| match literal {
        Literal::Value(value) if let Operand::Global(global) = value.kind() => {
            let is_empty = ir.as_variable(global).is_some()
                && module.certain_layout(module[global].value_type).is_none_or(|layout| layout.size == 0);
            let is_own = module.binding(global) == attributor_ir::Binding::Exact && !module.is_placed(&module[global]);
            ir.is_object(global) && is_own && module[global].unnamed_addr == UnnamedAddr::None && !is_empty
        }
        _ => false,
    };
    (first == second || has_own_address(first) && has_own_address(second)).then_some(first == second)
}

/// The outcome of an `fcmp` of two constants of type `ty`, unless the floating-point environment may change it.
pub(super) fn compare_floats(
    function: Definition<'_>,
    (predicate, ty): (FloatPredicate, TypeId),
    first: Literal,
    second: Literal,
) -> Option<bool> {
    use FloatPredicate::*;
    use std::cmp::Ordering::*;
    let number = |literal| {
        let Literal::Value(value) = literal else { return Some(0.0) };
        let &Constant::Float(bits) = function.module.constant(value)? else { return None };
        match function.module[ty] {
            Type::Float(FloatKind::Single) => {
                Some(f32::from_bits(bits as u32)).filter(|x| !x.is_subnormal()).map(f64::from)
            }
            Type::Float(FloatKind::Double) => Some(f64::from_bits(bits as u64)).filter(|x| !x.is_subnormal()),
            _ => None,
        }
    };
    let holds = match number(first)?.partial_cmp(&number(second)?) {
        Some(Less) => matches!(predicate, Olt | Ole | One | Ord | Ult | Ule | Une | True),
        Some(Equal) => matches!(predicate, Oeq | Oge | Ole | Ord | Ueq | Uge | Ule | True),
        Some(Greater) => matches!(predicate, Ogt | Oge | One | Ord | Ugt | Uge | Une | True),
        None => matches!(predicate, Uno | Ueq | Ugt | Uge | Ult | Ule | Une | True),
    };
    (matches!(function.module[ty], Type::Float(_)) && !function.has(Attr::StrictFp)).then_some(holds)
}

/// The one value of a type of `width` bits that `bounds` leave, or for any other type the only one of `constants`.
fn literal(
    width: Option<u32>,
    bounds: impl FnOnce() -> Interval,
    constants: impl FnOnce() -> Constants,
) -> Option<Literal> {
    match width {
        Some(width) => {
            let bounds = bounds().meet(&Interval::full(width));
            (bounds.len() == 1).then(|| Literal::Int(*bounds.bounds().start()))
        }
        None => constants().only(),
    }
}

impl Live<'_, '_> {
    /// The constant that `value` is just before `at`, unless it is poison. The instruction that computes a value may be
    /// `at` itself, and then the answer holds at each of its uses.
    pub fn constant(&self, value: Value, at: InstId) -> Option<Literal> {
        let width = self.function.int_width(self.function.type_of(value));
        literal(width, || self.value::<Range>(value, at), || self.value::<OneOf>(value, at))
    }
}

impl Facts<'_> {
    /// The constant that the parameter or result at `position` always is, unless it is poison.
    ///
    /// ```
    /// use attributor::attributes::Literal;
    /// use attributor_ir::{AttrPosition, Module};
    ///
    /// let module = Module::parse(
    ///     "define internal i8 @f(ptr %p, float %x) { ret i8 7 }
    ///      define void @main(float %any) { call i8 @f(ptr null, float %any)  ret void }",
    /// )?;
    /// let (facts, f) = (attributor::infer(&module, &Default::default()), module.global_named("f").unwrap());
    /// let positions = [AttrPosition::Return, AttrPosition::Param(0), AttrPosition::Param(1)];
    /// assert_eq!(positions.map(|at| facts.constant(f, at)), [Some(Literal::Int(7)), Some(Literal::Zero), None]);
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn constant(&self, function: GlobalId, position: AttrPosition) -> Option<Literal> {
        let width = self.ir.int_width(self.subject(function, position).ty());
        literal(width, || self.value::<Range>(function, position), || self.value::<OneOf>(function, position))
    }
}
