//! Operands and constants. Constants are interned, so two values are the same exactly when they are equal.

use std::fmt;

use crate::{BinaryOp, BlockId, CastOp, GlobalId, Id, InstFlags, InstId, Type, TypeId, define_id};

define_id! {
    /// A constant in a [`Module`](crate::Module).
    pub struct ConstId;
}

/// An operand, packed into 32 bits. [`Value::kind`] unpacks it.
///
/// ```
/// use attributor_ir::{BlockId, Constant, Module, Op, Operand};
///
/// let module = Module::parse("define i8 @f(i8 %x) { %y = add i8 %x, -1 ret i8 %y }")?;
/// let body = module.body(module.global_named("f").unwrap()).unwrap();
/// let first = body.insts_of(BlockId::ENTRY).next().unwrap();
/// let Op::Binary { lhs, rhs, .. } = body[first].op else { unreachable!() };
/// assert_eq!(lhs.kind(), Operand::Arg(0));
/// assert_eq!(module.constant(rhs), Some(&Constant::Int(255)));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);

/// What a [`Value`] refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// The result of an instruction in the same body.
    Inst(InstId),
    /// The enclosing function's parameter at this position.
    Arg(u32),
    /// The address of a function, variable, alias or ifunc.
    Global(GlobalId),
    /// Any other constant.
    Const(ConstId),
}

impl Value {
    /// What the value refers to.
    #[inline]
    pub fn kind(self) -> Operand {
        let index = self.0 >> 2;
        match self.0 & 3 {
            0 => Operand::Inst(Id::new(index as usize)),
            1 => Operand::Arg(index),
            2 => Operand::Global(Id::new(index as usize)),
            _ => Operand::Const(Id::new(index as usize)),
        }
    }

    /// The instruction whose result the value is.
    #[inline]
    pub fn as_inst(self) -> Option<InstId> {
        if let Operand::Inst(inst) = self.kind() { Some(inst) } else { None }
    }
}

impl From<Operand> for Value {
    #[inline]
    fn from(operand: Operand) -> Self {
        let (index, tag) = match operand {
            Operand::Inst(id) => (id.index() as u32, 0),
            Operand::Arg(position) => (position, 1),
            Operand::Global(id) => (id.index() as u32, 2),
            Operand::Const(id) => (id.index() as u32, 3),
        };
        Self(index << 2 | tag)
    }
}

impl From<InstId> for Value {
    #[inline]
    fn from(id: InstId) -> Self {
        Operand::Inst(id).into()
    }
}

impl From<GlobalId> for Value {
    #[inline]
    fn from(id: GlobalId) -> Self {
        Operand::Global(id).into()
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(out)
    }
}

/// A constant. The values inside one are globals or constants, never instructions or arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the variants and fields are the LangRef's")]
pub enum Constant {
    /// An integer of at most 128 bits, zero-extended. A scalar integer `zeroinitializer` reads as this.
    Int(u128),
    /// A wider integer, zero-extended, least significant word first.
    WideInt(Box<[u64]>),
    /// The bits of a float in its own format. A scalar float `zeroinitializer` reads as this.
    Float(u128),
    /// The null pointer.
    Null,
    /// `zeroinitializer` of an aggregate, vector or target type, or the token `none`.
    Zero,
    Undef,
    Poison,
    /// A `c"..."` array.
    Bytes(Box<[u8]>),
    /// The elements of an array, structure or vector.
    Aggregate(Box<[Value]>),
    Splat(Value),
    Cast {
        op: CastOp,
        value: Value,
    },
    Binary {
        op: BinaryOp,
        lhs: Value,
        rhs: Value,
        flags: InstFlags,
    },
    Gep {
        source: TypeId,
        base: Value,
        indices: Box<[Value]>,
        flags: InstFlags,
    },
    BlockAddress {
        function: GlobalId,
        block: BlockId,
    },
    DsoLocalEquivalent(GlobalId),
    NoCfi(GlobalId),
    /// The callee of an inline-assembly call.
    Asm(InlineAsm),
    /// A `metadata` operand. What it wraps does not count as a use.
    Metadata,
    /// Any other constant expression, such as `ptrauth` or `shufflevector`: its keyword and what it mentions.
    Other {
        keyword: Box<str>,
        operands: Box<[Value]>,
    },
}

/// The constants that mention no value and no type, as a pattern that keeps matches exhaustive.
macro_rules! leaf {
    () => {
        Constant::Int(_)
            | Constant::WideInt(_)
            | Constant::Float(_)
            | Constant::Null
            | Constant::Zero
            | Constant::Undef
            | Constant::Poison
            | Constant::Bytes(_)
            | Constant::Asm(_)
            | Constant::Metadata
    };
}

pub(crate) use leaf;

impl Constant {
    /// What `zeroinitializer` means for `ty`.
    pub(crate) fn zero(ty: &Type) -> Self {
        match *ty {
            Type::Int(..=128) | Type::Byte(..=128) => Self::Int(0),
            Type::Int(bits) | Type::Byte(bits) => Self::WideInt(vec![0; bits.div_ceil(64) as usize].into()),
            Type::Float(_) => Self::Float(0),
            Type::Ptr { .. } => Self::Null,
            _ => Self::Zero,
        }
    }

    /// The values that this constant is directly made of, or whose address it takes.
    ///
    /// ```
    /// let module = attributor_ir::Module::parse("@pair = constant { i8, ptr } { i8 1, ptr @pair }")?;
    /// let pair = module.global_named("pair").unwrap();
    /// let parts = module.constant(module[pair].initializer().unwrap()).unwrap().operands();
    /// assert!(parts.map(|part| module.value_name(pair, part)).eq(["1", "@pair"]));
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn operands(&self) -> impl Iterator<Item = Value> {
        let (few, many): ([Option<Value>; 2], &[Value]) = match *self {
            Self::Aggregate(ref operands) | Self::Other { ref operands, .. } => ([None; 2], operands),
            Self::Splat(value) | Self::Cast { value, .. } => ([Some(value), None], &[]),
            Self::Binary { lhs, rhs, .. } => ([Some(lhs), Some(rhs)], &[]),
            Self::Gep { base, ref indices, .. } => ([Some(base), None], indices),
            Self::BlockAddress { function: global, .. } | Self::DsoLocalEquivalent(global) | Self::NoCfi(global) => {
                ([Some(Operand::Global(global).into()), None], &[])
            }
            leaf!() => ([None; 2], &[]),
        };
        few.into_iter().flatten().chain(many.iter().copied())
    }
}

/// An inline-assembly expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct InlineAsm {
    /// The template, with escapes decoded.
    pub template: Box<[u8]>,
    /// The comma-separated constraints.
    pub constraints: Box<str>,
    /// `sideeffect`.
    pub has_side_effects: bool,
    /// `alignstack`.
    pub aligns_stack: bool,
    /// `unwind`.
    pub may_unwind: bool,
}
