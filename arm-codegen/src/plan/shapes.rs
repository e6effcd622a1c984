//! The [`Shape`] of each IR type, worked out when it is first needed.

use std::sync::OnceLock;

use attributor_ir::{FloatKind, IdVec, Module, Type, TypeId};

use crate::build::{Field, Float, Scalar, Shape};
use crate::error::{Result, unsupported};

/// A value is held in registers, so it cannot be arbitrarily large. Objects in memory have no such limit.
const LARGEST_VALUE_WORDS: u64 = 8192;
/// Multiplication takes instructions in proportion to the square of this.
const WIDEST_INTEGER: u32 = 4096;

pub struct Shapes(IdVec<TypeId, OnceLock<Result<Shape>>>);

impl Shapes {
    pub fn new(module: &Module) -> Shapes {
        Shapes(module.types().map(|_| OnceLock::new()).collect())
    }

    pub fn get(&self, module: &Module, ty: TypeId) -> Result<&Shape> {
        self.0[ty].get_or_init(|| self.compute(module, ty)).as_ref().map_err(Clone::clone)
    }

    fn compute(&self, module: &Module, ty: TypeId) -> Result<Shape> {
        let Some(layout) = module.layout(ty) else {
            return if ty == TypeId::VOID { Ok(Shape::default()) } else { unsupported("a value of no fixed size") };
        };
        let too_large = || unsupported(format_args!("a value of more than {LARGEST_VALUE_WORDS} words in registers"));
        if layout.size > 4 * LARGEST_VALUE_WORDS {
            return too_large();
        }
        let mut shape = Shape { size: layout.size as u32, align: layout.align.bytes() as u32, ..Shape::default() };
        shape.is_aggregate = matches!(module[ty], Type::Struct(_) | Type::Array { .. });
        let mut include = |member: TypeId, start: u64| -> Result<()> {
            let placed = |field: &Field| Field { offset: field.offset + start as u32, ..*field };
            shape.fields.extend(self.get(module, member)?.fields.iter().map(placed));
            Ok(())
        };
        match module[ty] {
            Type::Struct(ref members) => {
                members.fields.iter().zip(&layout.field_offsets).try_for_each(|(&member, &at)| include(member, at))?;
            }
            Type::Array { len, element } => {
                if layout.size > 0 {
                    (0..len).try_for_each(|index| include(element, index * (layout.size / len)))?;
                }
                shape.is_integer_array = matches!(module[element], Type::Int(_));
            }
            Type::Vector { len, element, .. } => {
                shape.fields.push(Field { lanes: Some(len), ..Field::of(scalar(&module[element])?) });
            }
            ref other => shape.fields.push(Field::of(scalar(other)?)),
        }
        let words = |field: &Field| field.scalar.words() as u64 * u64::from(field.lane_count());
        if shape.fields.iter().map(words).sum::<u64>() > LARGEST_VALUE_WORDS { too_large() } else { Ok(shape) }
    }
}

fn scalar(ty: &Type) -> Result<Scalar> {
    match *ty {
        Type::Int(bits @ ..=WIDEST_INTEGER) => Ok(Scalar::Int(bits)),
        Type::Int(_) => unsupported(format_args!("an integer of more than {WIDEST_INTEGER} bits")),
        Type::Ptr { .. } => Ok(Scalar::WORD),
        Type::Float(FloatKind::Half) => Ok(Scalar::Float(Float::Half)),
        Type::Float(FloatKind::Single) => Ok(Scalar::Float(Float::Single)),
        Type::Float(FloatKind::Double) => Ok(Scalar::Float(Float::Double)),
        Type::Float(_) => unsupported("a floating-point type other than half, float and double"),
        _ => unsupported("a value of a target-specific type"),
    }
}
