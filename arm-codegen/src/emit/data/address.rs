//! Evaluates constant expressions as far as that can be done before linking.

use attributor_ir::{BinaryOp, CastOp, Constant, GlobalId, Module, Operand, Type, TypeId, Value};

use super::image::layout;
use crate::Error;
use crate::mir::Symbol;

/// `symbol - origin + addend`, in the width of the expression's type.
#[derive(Clone, Copy)]
pub struct Address {
    pub symbol: Option<Symbol>,
    pub origin: Option<Symbol>,
    pub addend: i128,
}

impl Address {
    /// The value of a constant integer or pointer.
    pub fn of(module: &Module, value: Value) -> Result<Address, Error> {
        let Some(constant) = module.constant(value) else {
            let Operand::Global(global) = value.kind() else { return Err(unsupported("this value")) };
            return Ok(Address::at(Symbol::Global(global)));
        };
        match *constant {
            Constant::Int(bits) | Constant::Float(bits) => Ok(Address::number(bits.cast_signed())),
            Constant::Null | Constant::Zero | Constant::Undef | Constant::Poison => Ok(Address::number(0)),
            Constant::BlockAddress { function, block } => Ok(Address::at(Symbol::Block(function, block))),
            Constant::DsoLocalEquivalent(global) | Constant::NoCfi(global) => Ok(Address::at(Symbol::Global(global))),
            Constant::Cast { op, value: operand } => {
                Address::of(module, operand)?.cast(op, bits_of(module, operand)?, bits_of(module, value)?)
            }
            Constant::Binary { op, lhs, rhs, .. } => Address::of(module, lhs)?.combine(op, Address::of(module, rhs)?),
            Constant::Gep { source, base, ref indices, .. } => {
                let offset = gep_offset(module, source, indices)?;
                Address::of(module, base)?.combine(BinaryOp::Add, Address::number(offset))
            }
            Constant::Other { ref keyword, .. } => Err(unsupported(&format!("`{keyword}`"))),
            _ => Err(unsupported("an expression on vectors or very wide integers")),
        }
    }

    fn at(symbol: Symbol) -> Address {
        Address { symbol: Some(symbol), origin: None, addend: 0 }
    }

    fn number(addend: i128) -> Address {
        Address { symbol: None, origin: None, addend }
    }

    pub fn as_number(self) -> Option<i128> {
        (self.symbol.is_none() && self.origin.is_none()).then_some(self.addend)
    }

    fn cast(self, op: CastOp, from: u32, to: u32) -> Result<Address, Error> {
        use CastOp::*;
        match (op, self.as_number()) {
            (SExt, Some(number)) => Ok(Address::number(sign_extend(number, from))),
            (Trunc | ZExt | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast, Some(number)) => {
                Ok(Address::number((number.cast_unsigned() & u128::MAX >> (128 - from)).cast_signed()))
            }
            // Only the low 32 bits of such a value mean anything; whoever stores more of it must check.
            (Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast, None) if to >= 32 => Ok(self),
            _ => Err(unsupported("this conversion of an address")),
        }
    }

    fn combine(self, op: BinaryOp, rhs: Address) -> Result<Address, Error> {
        let rhs = match (op, self.as_number(), rhs.as_number()) {
            (BinaryOp::Add, ..) => rhs,
            (BinaryOp::Sub, ..) => {
                Address { symbol: rhs.origin, origin: rhs.symbol, addend: rhs.addend.wrapping_neg() }
            }
            (BinaryOp::Mul, Some(lhs), Some(rhs)) => return Ok(Address::number(lhs.wrapping_mul(rhs))),
            (BinaryOp::Xor, Some(lhs), Some(rhs)) => return Ok(Address::number(lhs ^ rhs)),
            _ => return Err(unsupported("arithmetic other than addition and subtraction")),
        };
        if self.symbol.and(rhs.symbol).or(self.origin.and(rhs.origin)).is_some() {
            return Err(unsupported("the sum of two addresses"));
        }
        let (symbol, origin) = (self.symbol.or(rhs.symbol), self.origin.or(rhs.origin));
        let addend = self.addend.wrapping_add(rhs.addend);
        Ok(if symbol == origin { Address::number(addend) } else { Address { symbol, origin, addend } })
    }
}

fn gep_offset(module: &Module, source: TypeId, indices: &[Value]) -> Result<i128, Error> {
    let (mut offset, mut ty) = (0i128, source);
    for (position, &index) in indices.iter().enumerate() {
        let number = Address::of(module, index)?.as_number().ok_or_else(|| unsupported("an address as an index"))?;
        let number = sign_extend(number, bits_of(module, index)?);
        match &module[ty] {
            _ if position == 0 => {}
            Type::Array { element, .. } | Type::Vector { element, .. } => ty = *element,
            Type::Struct(structure) if (0..structure.fields.len() as i128).contains(&number) => {
                offset = offset.wrapping_add(layout(module, ty)?.field_offsets[number as usize].into());
                ty = structure.fields[number as usize];
                continue;
            }
            _ => return Err(unsupported("this index")),
        }
        offset = offset.wrapping_add(number.wrapping_mul(layout(module, ty)?.size.into()));
    }
    Ok(offset)
}

/// The type of a global or a constant.
pub fn type_of(module: &Module, value: Value) -> TypeId {
    // Only instructions and arguments have an owner.
    module.type_of(<GlobalId as attributor_ir::Id>::new(0), value)
}

fn bits_of(module: &Module, value: Value) -> Result<u32, Error> {
    match module[type_of(module, value)] {
        Type::Int(bits @ ..=128) => Ok(bits),
        Type::Float(kind) => Ok(kind.bits()),
        Type::Ptr { .. } => Ok(32),
        _ => Err(unsupported("an expression on vectors or very wide integers")),
    }
}

fn sign_extend(number: i128, bits: u32) -> i128 {
    number << (128 - bits) >> (128 - bits)
}

pub fn unsupported(what: &str) -> Error {
    Error::new(format!("{what} is not supported in an initialiser"))
}
