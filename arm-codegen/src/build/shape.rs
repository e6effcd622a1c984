//! Types, as far as code generation cares about them.

use smallvec::SmallVec;

use super::Builder;
use crate::mir::{Class, Reg};
use crate::target::Fpu;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float {
    Half,
    Single,
    Double,
}

/// A number. A pointer is a 32-bit integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Int(u32),
    Float(Float),
}

impl Scalar {
    pub const WORD: Scalar = Scalar::Int(32);

    pub fn bits(self) -> u32 {
        match self {
            Scalar::Int(bits) => bits,
            Scalar::Float(Float::Half) => 16,
            Scalar::Float(Float::Single) => 32,
            Scalar::Float(Float::Double) => 64,
        }
    }

    pub fn words(self) -> usize {
        self.bits().div_ceil(32) as usize
    }
}

/// A scalar or a vector, at its place in an aggregate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub scalar: Scalar,
    /// The length of a vector.
    pub lanes: Option<u32>,
    pub offset: u32,
}

impl Field {
    pub fn of(scalar: Scalar) -> Field {
        Field { scalar, lanes: None, offset: 0 }
    }

    pub fn lane_count(self) -> u32 {
        self.lanes.unwrap_or(1)
    }

    pub fn bits(self) -> u32 {
        self.scalar.bits() * self.lane_count()
    }
}

/// A type with its nesting flattened. `void` has no fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub fields: SmallVec<[Field; 1]>,
    pub size: u32,
    pub align: u32,
    /// Whether it is a structure or an array.
    pub is_aggregate: bool,
    /// Whether it is an array of integers, which is how front ends pass a structure.
    pub is_integer_array: bool,
}

impl Shape {
    /// A structure of `scalars`, none wider than 64 bits.
    pub fn of(scalars: &[Scalar]) -> Shape {
        let mut shape = Shape { align: 1, ..Shape::default() };
        for &scalar in scalars {
            let bytes = scalar.bits().div_ceil(8).next_power_of_two();
            let offset = shape.size.next_multiple_of(bytes);
            shape.fields.push(Field { offset, ..Field::of(scalar) });
            (shape.size, shape.align) = (offset + bytes, shape.align.max(bytes));
        }
        shape
    }
}

impl Builder<'_> {
    /// Whether the hardware computes in `float`. If not, its bits are held like an integer's.
    pub fn is_native(&self, float: Float) -> bool {
        match float {
            Float::Half => false,
            Float::Single => self.target.fpu >= Fpu::SingleOnly,
            Float::Double => self.target.fpu == Fpu::Double,
        }
    }

    /// The class and number of the registers that hold `scalar`.
    pub fn parts_of(&self, scalar: Scalar) -> (Class, usize) {
        match scalar {
            Scalar::Float(Float::Single) if self.is_native(Float::Single) => (Class::Single, 1),
            Scalar::Float(Float::Double) if self.is_native(Float::Double) => (Class::Double, 1),
            _ => (Class::Core, scalar.words()),
        }
    }

    pub fn part_count(&self, field: Field) -> usize {
        self.parts_of(field.scalar).1 * field.lane_count() as usize
    }

    /// Each field of a value, with its parts.
    pub fn split_fields<'p>(&self, shape: &Shape, mut parts: &'p [Reg]) -> SmallVec<[(Field, &'p [Reg]); 2]> {
        let mut take = |field: Field| parts.split_off(..self.part_count(field)).unwrap_or_default();
        shape.fields.iter().map(|&field| (field, take(field))).collect()
    }

    /// The class of each part of `shape`.
    pub fn classes(&self, shape: &Shape) -> SmallVec<[Class; 8]> {
        let of_field = |&field: &Field| std::iter::repeat_n(self.parts_of(field.scalar).0, self.part_count(field));
        shape.fields.iter().flat_map(of_field).collect()
    }
}
