//! The table of types. Each is spelled once, since nearly every operand is written with its type.

use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::refusal::{Refusal, Result, entry};
use super::stream::{Fields, Records};
use super::text::{If, Name, Quoted, Text, put};
use crate::FloatKind;
use crate::text::keywords::Keyword;

/// A position in the table.
pub(super) type TypeRef = u64;

/// What decoding needs to know of a type's structure.
pub(super) enum Form {
    Void,
    Label,
    Metadata,
    Token,
    Int(u64),
    Byte(u64),
    Float(FloatKind),
    Ptr(u64),
    Array(TypeRef),
    Vector { element: TypeRef, len: u64, is_scalable: bool },
    Struct { fields: Box<[TypeRef]>, is_packed: bool },
    Function { result: TypeRef, params: Box<[TypeRef]>, is_variadic: bool },
    Other,
}

#[derive(Default)]
pub(super) struct Types {
    forms: Vec<Form>,
    names: Vec<Box<[u8]>>,
    by_name: FxHashMap<Box<[u8]>, TypeRef>,
    /// The lines that define the named structures.
    pub(super) definitions: Vec<u8>,
}

mod code {
    pub const COUNT: u64 = 1;
    pub const OPAQUE: u64 = 6;
    pub const INTEGER: u64 = 7;
    pub const ARRAY: u64 = 11;
    pub const VECTOR: u64 = 12;
    pub const LITERAL_STRUCT: u64 = 18;
    /// The name of the next structure or target type.
    pub const NAME: u64 = 19;
    pub const NAMED_STRUCT: u64 = 20;
    pub const FUNCTION: u64 = 21;
    pub const POINTER: u64 = 25;
    pub const TARGET: u64 = 26;
    pub const BYTE: u64 = 27;
}

impl Types {
    pub(super) fn read(records: &Records, budget: &Budget) -> Result<Self> {
        let (mut types, mut definitions) = (Self::default(), Text::new(budget));
        let (mut name, mut unnamed): (&[u64], _) = (&[], 0u64..);
        for (code, mut fields) in records.iter() {
            let mut text = Text::new(budget);
            let form = match code {
                code::COUNT => continue,
                code::NAME => {
                    name = fields.rest();
                    continue;
                }
                code::OPAQUE | code::NAMED_STRUCT => {
                    match std::mem::take(&mut name) {
                        [] => put!(text, "%", unnamed.next().unwrap_or_default()),
                        name => put!(text, "%", Name(name)),
                    }
                    put!(definitions, &text.bytes[..], " = type ", If(code == code::OPAQUE, "opaque"));
                    let form =
                        if code == code::OPAQUE { Form::Other } else { types.structure(fields, &mut definitions)? };
                    put!(definitions, "\n");
                    form
                }
                code::TARGET => types.target(std::mem::take(&mut name), fields, &mut text)?,
                _ => types.literal(code, fields, &mut text)?,
            };
            let name: Box<[u8]> = text.finish()?.into();
            types.by_name.insert(name.clone(), types.forms.len() as TypeRef);
            types.forms.push(form);
            types.names.push(name);
        }
        Ok(Self { definitions: definitions.finish()?, ..types })
    }

    fn literal(&self, code: u64, mut fields: Fields<'_>, text: &mut Text<'_>) -> Result<Form> {
        let form = match code {
            code::LITERAL_STRUCT => return self.structure(fields, text),
            code::INTEGER => Form::Int(fields.next()?),
            code::BYTE => Form::Byte(fields.next()?),
            code::POINTER => Form::Ptr(fields.next()?),
            code::ARRAY => {
                let [len, element] = fields.array()?;
                put!(text, "[", len, " x ", self.name(element)?, "]");
                Form::Array(element)
            }
            code::VECTOR => {
                let [len, element, is_scalable] = fields.padded()?;
                put!(text, "<", If(is_scalable != 0, "vscale x "), len, " x ", self.name(element)?, ">");
                Form::Vector { element, len, is_scalable: is_scalable != 0 }
            }
            code::FUNCTION => {
                let ([is_variadic, result], params) = (fields.array()?, fields.rest());
                put!(text, self.name(result)?, " (");
                self.list(params, text)?;
                put!(text, If(is_variadic != 0, if params.is_empty() { "..." } else { ", ..." }), ")");
                Form::Function { result, params: params.into(), is_variadic: is_variadic != 0 }
            }
            _ => {
                let (form, name) = simple(code).ok_or(Refusal::Unknown("kind of type", code))?;
                put!(text, name);
                form
            }
        };
        match form {
            Form::Int(bits) => put!(text, "i", bits),
            Form::Byte(bits) => put!(text, "b", bits),
            Form::Ptr(space) => put!(text, &*pointer_name(space)),
            _ => {}
        }
        Ok(form)
    }

    fn structure(&self, mut fields: Fields<'_>, text: &mut Text<'_>) -> Result<Form> {
        let (is_packed, fields) = (fields.next()? != 0, fields.rest());
        put!(text, If(is_packed, "<"), "{", If(!fields.is_empty(), " "));
        self.list(fields, text)?;
        put!(text, If(!fields.is_empty(), " "), "}", If(is_packed, ">"));
        Ok(Form::Struct { fields: fields.into(), is_packed })
    }

    fn target(&self, name: &[u64], mut fields: Fields<'_>, text: &mut Text<'_>) -> Result<Form> {
        let count = fields.next()?;
        put!(text, "target(", Quoted(name), If(count != 0, ", "));
        self.list(fields.take(count)?, text)?;
        fields.rest().iter().for_each(|&number| put!(text, ", ", number));
        put!(text, ")");
        Ok(Form::Other)
    }

    fn list(&self, types: &[TypeRef], text: &mut Text<'_>) -> Result<()> {
        types.iter().enumerate().try_for_each(|(index, &ty)| {
            put!(text, If(index > 0, ", "), self.name(ty)?);
            text.check_size()
        })
    }

    #[inline]
    pub(super) fn name(&self, ty: TypeRef) -> Result<&[u8]> {
        entry(&self.names, ty, "type").map(|name| &**name)
    }

    #[inline]
    pub(super) fn form(&self, ty: TypeRef) -> Result<&Form> {
        entry(&self.forms, ty, "type")
    }

    /// The type that an instruction's result has by implication. LLVM lists these too.
    pub(super) fn named(&self, name: &[u8]) -> Result<TypeRef> {
        self.by_name.get(name).copied().ok_or(Refusal::Damaged("the type of a result is missing from the table"))
    }

    pub(super) fn pointer(&self, address_space: u64) -> Result<TypeRef> {
        self.named(pointer_name(address_space).as_bytes())
    }

    /// The element of a vector, or else `ty` itself.
    #[inline]
    pub(super) fn scalar(&self, ty: TypeRef) -> Result<TypeRef> {
        Ok(if let Form::Vector { element, .. } = *self.form(ty)? { element } else { ty })
    }

    /// `element`, in a vector like `model` if that is one.
    pub(super) fn shaped_like(&self, model: TypeRef, element: TypeRef) -> Result<TypeRef> {
        let Form::Vector { len, is_scalable, .. } = *self.form(model)? else { return Ok(element) };
        // No vector holds anything with a long name, and so the search is short.
        let element = self.name(element)?;
        let start = format!("<{}{len} x ", if is_scalable { "vscale x " } else { "" });
        self.named(&[start.as_bytes(), &element[..element.len().min(64)], b">"].concat())
    }

    /// The type of the member of an aggregate at `index`.
    pub(super) fn member(&self, ty: TypeRef, index: u64) -> Result<TypeRef> {
        match self.form(ty)? {
            &Form::Array(element) => Ok(element),
            Form::Struct { fields, .. } => entry(fields, index, "field").copied(),
            _ => Err(Refusal::Damaged("a value that is no aggregate is indexed")),
        }
    }
}

fn pointer_name(address_space: u64) -> std::borrow::Cow<'static, str> {
    if address_space == 0 { "ptr".into() } else { format!("ptr addrspace({address_space})").into() }
}

/// The types that have no fields.
fn simple(code: u64) -> Option<(Form, &'static str)> {
    let float = |kind: FloatKind| (Form::Float(kind), kind.keyword());
    Some(match code {
        2 => (Form::Void, "void"),
        3 => float(FloatKind::Single),
        4 => float(FloatKind::Double),
        5 => (Form::Label, "label"),
        10 => float(FloatKind::Half),
        13 => float(FloatKind::X86Fp80),
        14 => float(FloatKind::Fp128),
        15 => float(FloatKind::PpcFp128),
        16 => (Form::Metadata, "metadata"),
        17 => (Form::Other, "x86_mmx"),
        22 => (Form::Token, "token"),
        23 => float(FloatKind::BFloat),
        24 => (Form::Other, "x86_amx"),
        _ => return None,
    })
}
