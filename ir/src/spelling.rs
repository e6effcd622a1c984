//! How things were written: positions, names and text, for messages and reports.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::{Index, Range};

use crate::source::SourceFile;
use crate::text::keywords::Keyword;
use crate::text::{Cursor, Span, Symbol, quote};
use crate::{
    BlockId, Body, Constant, Excerpt, GlobalId, Id, IdVec, InstId, Module, Operand, Position, SourceOffset, StructType,
    Type, TypeId, Value,
};

/// What a parameter or a block is called.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Label {
    Number(u32),
    /// Where in its file the name starts, after any sigil.
    NameAt(u32),
}

impl Label {
    pub(crate) fn symbol(self, text: &[u8]) -> Symbol<'_> {
        match self {
            Self::Number(number) => Symbol::Number(number),
            Self::NameAt(at) => Cursor::new(text, at as usize).bare_symbol(0).expect("the reader has read this name"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ParamSpelling {
    pub(crate) attrs: Span,
    pub(crate) label: Label,
}

/// Where the parts of a function's definition lie in its file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spelling {
    pub(crate) ret_attrs: Span,
    pub(crate) params: Vec<ParamSpelling>,
    pub(crate) function_attrs: Span,
    /// From the opening brace up to the closing one.
    pub(crate) braces: Span,
    pub(crate) blocks: IdVec<BlockId, Label>,
}

fn spell(sigil: char, symbol: &Symbol<'_>) -> String {
    match symbol {
        Symbol::Number(number) => format!("{sigil}{number}"),
        Symbol::Name(name) => format!("{sigil}{}", quote(name)),
    }
}

/// Positions, names and text.
impl Module {
    /// The file, line and column of `offset`.
    pub fn position(&self, offset: SourceOffset) -> Position {
        let file = self.file_of(offset);
        file.position(file.local(offset))
    }

    /// The line that holds `offset`, shortened if it is long.
    pub fn excerpt(&self, offset: SourceOffset) -> Excerpt {
        let file = self.file_of(offset);
        file.excerpt(file.local(offset))
    }

    /// The text of `inst`, without its metadata attachments, as it was before any edit.
    pub fn inst_text(&self, body: &Body, inst: InstId) -> Cow<'_, str> {
        let (file, extent) = self.inst_extent(body, inst);
        let mut text = file.cursor(extent.start);
        let mut end = extent.start;
        while text.at() < extent.end && !text.rest().starts_with(b"#dbg_") {
            let is_comma = text.peek() == b',';
            let Ok(tree_end) = text.skip_tree() else { break };
            if text.peek() == b':' || is_comma && text.peek() == b'!' && text.peek_second() != b'{' {
                break;
            }
            end = tree_end;
        }
        String::from_utf8_lossy(&file.text[extent.start..end])
    }

    /// The label of `block` in the defined function `function`, such as `%entry` or `%7`.
    ///
    /// # Panics
    /// If `function` has no such block.
    pub fn block_name(&self, function: GlobalId, block: BlockId) -> String {
        let body = self.body(function).expect("only a body has blocks");
        spell('%', &body.spelling.blocks[block].symbol(&self.file_of(self[function].offset).text))
    }

    /// `value`, an operand inside `owner`, much as the text has it: `%x`, `@main`, `-1` or `null`.
    ///
    /// Aggregates and constant expressions are only named, not spelled out.
    pub fn value_name(&self, owner: GlobalId, value: Value) -> String {
        let file = self.file_of(self[owner].offset);
        match (value.kind(), self.body(owner)) {
            (Operand::Global(global), _) if self[global].is_unnamed => format!("@{}", self[global].name),
            (Operand::Global(global), _) => format!("@{}", quote(self[global].name.as_bytes())),
            (Operand::Const(constant), _) => constant_name(&self[constant], &self[self.constant_types[constant]]),
            (Operand::Arg(position), Some(body)) => {
                spell('%', &body.spelling.params[position as usize].label.symbol(&file.text))
            }
            (Operand::Arg(position), None) => format!("%{position}"),
            (Operand::Inst(inst), body) => {
                let place = body.map(|body| (self.file_of(body[inst].offset), body[inst].offset));
                let symbol = place.and_then(|(file, offset)| file.cursor(file.local(offset)).symbol(b'%').ok());
                symbol.map_or_else(|| "an unnamed value".into(), |symbol| spell('%', &symbol))
            }
        }
    }

    /// `ty` as the text would have it.
    pub fn type_name(&self, ty: TypeId) -> String {
        type_name(self, ty)
    }

    pub(crate) fn file_of(&self, offset: SourceOffset) -> &SourceFile {
        &self.files[self.files.partition_point(|file| file.start <= offset.0) - 1]
    }

    /// The text from `inst` up to the instruction that was read after it.
    pub(crate) fn inst_extent(&self, body: &Body, inst: InstId) -> (&SourceFile, Range<usize>) {
        let file = self.file_of(body[inst].offset);
        if let Some(provenance) = &body.provenance {
            let start = file.local(body[inst].offset);
            return (file, start..start + provenance.sources[inst].len as usize);
        }
        let next = body.insts.values().get(inst.index() + 1);
        let end = next.map_or(body.spelling.braces.range().end, |next| file.local(next.offset));
        (file, file.local(body[inst].offset)..end)
    }
}

fn constant_name(constant: &Constant, ty: &Type) -> String {
    match (constant, ty) {
        (Constant::Int(value), Type::Int(1)) => (*value != 0).to_string(),
        (Constant::Int(value), Type::Int(bits) | Type::Byte(bits)) => {
            ((value << (128 - bits)).cast_signed() >> (128 - bits)).to_string()
        }
        (Constant::Float(bits), _) => format!("{bits:#X}"),
        (Constant::Null, _) => "null".into(),
        (Constant::Zero, _) => "zeroinitializer".into(),
        (Constant::Undef, _) => "undef".into(),
        (Constant::Poison, _) => "poison".into(),
        (Constant::Asm(_), _) => "inline assembly".into(),
        _ => "a constant".into(),
    }
}

pub(crate) fn type_name(types: &impl Index<TypeId, Output = Type>, ty: TypeId) -> String {
    let mut name = String::new();
    if write_type(&mut name, types, ty).is_err() {
        name += "...";
    }
    name
}

/// Fails once `out` is very long. Types that are named but are no structures can make it exponentially so.
fn write_type(out: &mut String, types: &impl Index<TypeId, Output = Type>, ty: TypeId) -> fmt::Result {
    const LONGEST: usize = 1 << 16;
    let enclose = |out: &mut String, open: &str, parts: &[TypeId], close: &str| {
        out.write_str(open)?;
        for (index, &part) in parts.iter().enumerate() {
            out.write_str(if index == 0 { "" } else { ", " })?;
            write_type(out, types, part)?;
        }
        out.write_str(close)
    };
    match &types[ty] {
        _ if out.len() > LONGEST => Err(fmt::Error),
        Type::Void => out.write_str("void"),
        Type::Label => out.write_str("label"),
        Type::Metadata => out.write_str("metadata"),
        Type::Token => out.write_str("token"),
        Type::Target(text) => out.write_str(text),
        Type::Int(bits) => write!(out, "i{bits}"),
        Type::Byte(bits) => write!(out, "b{bits}"),
        Type::Float(kind) => out.write_str(kind.keyword()),
        Type::Ptr { address_space: 0 } => out.write_str("ptr"),
        Type::Ptr { address_space } => write!(out, "ptr addrspace({address_space})"),
        &Type::Array { len, element } => enclose(out, &format!("[{len} x "), &[element], "]"),
        &Type::Vector { len, element, scalable: false } => enclose(out, &format!("<{len} x "), &[element], ">"),
        &Type::Vector { len, element, scalable: true } => enclose(out, &format!("<vscale x {len} x "), &[element], ">"),
        Type::Opaque(name) | Type::Struct(StructType { name: Some(name), .. }) => write!(out, "%{}", quote(&name.0)),
        Type::Struct(ty) if ty.packed => enclose(out, "<{ ", &ty.fields, " }>"),
        Type::Struct(ty) => enclose(out, "{ ", &ty.fields, " }"),
        Type::Function(ty) => {
            let close = if !ty.variadic {
                ")"
            } else if ty.params.is_empty() {
                "...)"
            } else {
                ", ...)"
            };
            write_type(out, types, ty.ret).and_then(|()| enclose(out, " (", &ty.params, close))
        }
    }
}
