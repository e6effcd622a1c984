//! Constants, which are written out wherever they are used.

use super::attrs::bounds;
use super::printer::Printer;
use super::refusal::{Refusal, Result};
use super::stream::{Fields, signed};
use super::text::{Escaped, Hex, If, Integer, Quoted, put};
use super::types::{Form, TypeRef};
use crate::FloatKind;

mod code {
    pub const NULL: u64 = 2;
    pub const UNDEF: u64 = 3;
    pub const INTEGER: u64 = 4;
    pub const WIDE_INTEGER: u64 = 5;
    pub const FLOAT: u64 = 6;
    pub const AGGREGATE: u64 = 7;
    pub const STRING: u64 = 8;
    /// A string without its last byte, which is zero.
    pub const C_STRING: u64 = 9;
    pub const BINARY: u64 = 10;
    pub const CAST: u64 = 11;
    pub const PLAIN_GEP: u64 = 12;
    pub const EXTRACT_ELEMENT: u64 = 14;
    pub const INSERT_ELEMENT: u64 = 15;
    pub const SHUFFLE: u64 = 16;
    pub const RESIZING_SHUFFLE: u64 = 19;
    pub const INBOUNDS_GEP: u64 = 20;
    pub const BLOCK_ADDRESS: u64 = 21;
    /// An array or vector of numbers.
    pub const DATA: u64 = 22;
    pub const POISON: u64 = 26;
    pub const DSO_LOCAL_EQUIVALENT: u64 = 27;
    pub const NO_CFI: u64 = 29;
    pub const ASM: u64 = 30;
    pub const GEP_WITH_RANGE: u64 = 31;
    pub const GEP: u64 = 32;
    pub const PTRAUTH: u64 = 33;
    pub const PTRAUTH_WITH_SYMBOL: u64 = 34;
    pub const BYTE: u64 = 35;
    pub const WIDE_BYTE: u64 = 36;
}

const MISFIT: Refusal = Refusal::Damaged("a constant does not fit its type");

impl Printer<'_, '_> {
    pub(super) fn constant(&mut self, ty: TypeRef, code: u64, mut fields: Fields<'_>) -> Result<()> {
        let types = &self.module.types;
        match (code, types.form(ty)?) {
            (code::UNDEF, _) => put!(self.text, "undef"),
            (code::POISON, _) => put!(self.text, "poison"),
            (code::NULL, Form::Int(1)) => put!(self.text, "false"),
            (code::NULL, Form::Int(_) | Form::Byte(_)) => put!(self.text, "0"),
            (code::NULL, &Form::Float(kind)) => self.float(kind, [0, 0]),
            (code::NULL, Form::Ptr(_)) => put!(self.text, "null"),
            (code::NULL, Form::Token) => put!(self.text, "none"),
            (code::NULL, _) => put!(self.text, "zeroinitializer"),
            (code::INTEGER | code::WIDE_INTEGER | code::BYTE | code::WIDE_BYTE | code::FLOAT, form) => match *form {
                Form::Int(1) => put!(self.text, if fields.next()? == 0 { "false" } else { "true" }),
                Form::Int(bits) | Form::Byte(bits) => {
                    put!(self.text, Integer { bits, words: fields.rest(), is_signed: true });
                }
                Form::Float(kind) => self.float(kind, fields.padded()?),
                Form::Vector { element, .. } => {
                    put!(self.text, "splat (", types.name(element)?, " ");
                    self.nested(|printer| printer.constant(element, code, fields))?;
                    put!(self.text, ")");
                }
                _ => return Err(MISFIT),
            },
            (code::STRING | code::C_STRING, _) => {
                put!(self.text, "c\"", Escaped(fields.rest()), If(code == code::C_STRING, "\\00"), "\"");
            }
            (code::AGGREGATE, form) => self.aggregate(form, fields.rest(), Self::typed)?,
            (code::DATA, form @ &(Form::Array(element) | Form::Vector { element, .. })) => {
                self.aggregate(form, fields.rest(), |printer, bits| printer.element(element, bits))?;
            }
            (code::DATA, _) => return Err(MISFIT),
            _ => self.expression(ty, code, fields)?,
        }
        Ok(())
    }

    /// The value `id`, if it is an integer constant of at most 64 bits.
    pub(super) fn small_integer(&self, id: u64) -> Option<i64> {
        match self.constant_record(id)? {
            (code::NULL, _) => Some(0),
            (code::INTEGER, Fields(&[value])) => Some(signed(value)),
            _ => None,
        }
    }

    pub(super) fn is_cast_or_offset(&self, id: u64) -> bool {
        use code::*;
        matches!(self.constant_record(id), Some((CAST | PLAIN_GEP | INBOUNDS_GEP | GEP | GEP_WITH_RANGE, _)))
    }

    fn aggregate(&mut self, form: &Form, items: &[u64], write: impl FnMut(&mut Self, u64) -> Result<()>) -> Result<()> {
        let (open, close) = match form {
            Form::Array(_) => ("[", "]"),
            Form::Vector { .. } => ("<", ">"),
            Form::Struct { is_packed: false, .. } => ("{ ", " }"),
            Form::Struct { is_packed: true, .. } => ("<{ ", " }>"),
            _ => return Err(MISFIT),
        };
        put!(self.text, open);
        self.list(items.iter().copied(), write)?;
        put!(self.text, close);
        Ok(())
    }

    fn element(&mut self, ty: TypeRef, bits: u64) -> Result<()> {
        self.ty(ty)?;
        put!(self.text, " ");
        match *self.module.types.form(ty)? {
            Form::Int(width @ 1..=64) | Form::Byte(width @ 1..=64) => {
                put!(self.text, (bits << (64 - width)).cast_signed() >> (64 - width));
            }
            Form::Float(kind) => self.float(kind, [bits, 0]),
            _ => return Err(MISFIT),
        }
        Ok(())
    }

    /// The bits of a float, in the notation of the release that wrote them.
    fn float(&mut self, kind: FloatKind, [first, second]: [u64; 2]) {
        let is_new = self.module.release >= 23;
        let prefix = |old| if is_new { "f0x" } else { old };
        match kind {
            FloatKind::Half => put!(self.text, prefix("0xH"), Hex(first, 4)),
            FloatKind::BFloat => put!(self.text, prefix("0xR"), Hex(first, 4)),
            FloatKind::Single if is_new => put!(self.text, "f0x", Hex(first, 8)),
            FloatKind::Single => put!(self.text, "0x", Hex(widened(first as u32), 16)),
            FloatKind::Double => put!(self.text, prefix("0x"), Hex(first, 16)),
            FloatKind::X86Fp80 => put!(self.text, prefix("0xK"), Hex(first, 16), Hex(second, 4)),
            FloatKind::Fp128 | FloatKind::PpcFp128 if is_new => put!(self.text, "f0x", Hex(second, 16), Hex(first, 16)),
            FloatKind::Fp128 => put!(self.text, "0xL", Hex(first, 16), Hex(second, 16)),
            FloatKind::PpcFp128 => put!(self.text, "0xM", Hex(first, 16), Hex(second, 16)),
        }
    }

    fn expression(&mut self, ty: TypeRef, code: u64, mut fields: Fields<'_>) -> Result<()> {
        match code {
            code::BINARY => {
                let [operator, lhs, rhs, flags] = fields.padded()?;
                self.binary_operator(operator, flags, ty)?;
                self.applied_to("", &[lhs, rhs])
            }
            code::CAST => {
                let [operator, _type, value] = fields.array()?;
                self.cast_operator(operator, 0)?;
                put!(self.text, " (");
                self.typed(value)?;
                put!(self.text, " to ", self.module.types.name(ty)?, ")");
                Ok(())
            }
            code::PLAIN_GEP | code::INBOUNDS_GEP | code::GEP | code::GEP_WITH_RANGE => {
                self.gep_expression(code, fields)
            }
            code::EXTRACT_ELEMENT => {
                let [_, vector, _, index] = fields.array()?;
                self.applied_to("extractelement", &[vector, index])
            }
            code::INSERT_ELEMENT => {
                let [vector, element, _, index] = fields.array()?;
                self.applied_to("insertelement", &[vector, element, index])
            }
            code::SHUFFLE | code::RESIZING_SHUFFLE => {
                fields.take((code == code::RESIZING_SHUFFLE).into())?;
                self.applied_to("shufflevector", fields.rest())
            }
            code::PTRAUTH | code::PTRAUTH_WITH_SYMBOL => self.applied_to("ptrauth", fields.rest()),
            code::DSO_LOCAL_EQUIVALENT | code::NO_CFI => {
                let [_type, global] = fields.array()?;
                put!(self.text, if code == code::NO_CFI { "no_cfi " } else { "dso_local_equivalent " });
                self.value(global)
            }
            code::BLOCK_ADDRESS => {
                let [_type, function, block] = fields.array()?;
                put!(self.text, "blockaddress(");
                self.value(function)?;
                put!(self.text, ", ", self.module.block_name(function, block)?, ")");
                Ok(())
            }
            code::ASM => {
                let [_type, flags] = fields.array()?;
                put!(self.text, "asm");
                self.text.flags(flags, &["sideeffect", "alignstack", "inteldialect", "unwind"])?;
                for before in [" ", ", "] {
                    let len = fields.next()?;
                    put!(self.text, before, Quoted(fields.take(len)?));
                }
                Ok(())
            }
            _ => Err(Refusal::Unknown("kind of constant", code)),
        }
    }

    fn applied_to(&mut self, keyword: &str, operands: &[u64]) -> Result<()> {
        put!(self.text, keyword, " (");
        self.list(operands.iter().copied(), Self::typed)?;
        put!(self.text, ")");
        Ok(())
    }

    fn gep_expression(&mut self, code: u64, mut fields: Fields<'_>) -> Result<()> {
        let source = fields.next()?;
        let has_flags = matches!(code, code::GEP | code::GEP_WITH_RANGE);
        self.gep_operator(if has_flags { fields.next()? } else { (code == code::INBOUNDS_GEP).into() })?;
        if code == code::GEP_WITH_RANGE {
            put!(self.text, " inrange(");
            bounds(fields.next()?, &mut fields, self.text)?;
            put!(self.text, ")");
        }
        put!(self.text, " (");
        self.ty(source)?;
        while !fields.is_empty() {
            let [ty, value] = fields.array()?;
            put!(self.text, ", ");
            self.typed_as(ty, value)?;
        }
        put!(self.text, ")");
        Ok(())
    }
}

/// The double that a `float` is written as. A NaN keeps its payload, which a conversion might not.
pub(crate) fn widened(single: u32) -> u64 {
    let value = f32::from_bits(single);
    if !value.is_nan() {
        return f64::from(value).to_bits();
    }
    u64::from(single >> 31) << 63 | 0x7ff << 52 | u64::from(single & 0x7f_ffff) << 29
}
