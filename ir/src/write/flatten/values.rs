//! Spells types, constants and attributes from the tables, for what has no text to copy.

use std::fmt::Write;

use super::names::Names;
use crate::spelling::type_name;
use crate::text::keywords::{FAST_MATH, Keyword};
use crate::text::{escape, quote};
use crate::write::attrs::{spell_captures, spell_memory};
use crate::{
    Attr, AttrSet, BlockId, Captures, Constant, Dialect, FloatKind, GlobalId, Id, InstFlags, Operand, StructType, Type,
    TypeId, Value,
};

impl Names<'_> {
    pub(super) fn ty(&self, ty: TypeId) -> String {
        type_name(&self.types, ty)
    }

    /// A global or a constant, after its type.
    pub(super) fn typed_constant(&self, value: Value) -> String {
        // The owner matters only for local values.
        format!("{} {}", self.ty(self.module.type_of(GlobalId::new(0), value)), self.constant(value))
    }

    /// A global or a constant.
    pub(super) fn constant(&self, value: Value) -> String {
        let id = match value.kind() {
            Operand::Const(id) => id,
            Operand::Global(global) => return self.globals[global].clone(),
            Operand::Inst(_) | Operand::Arg(_) => unreachable!("a constant holds no local value"),
        };
        let (constant, ty) = (&self.module[id], self.module.constant_types[id]);
        let parts = || Vec::from_iter(constant.operands().map(|part| self.typed_constant(part))).join(", ");
        match (constant, &self.module[ty]) {
            (Constant::Int(bits), Type::Int(1)) => (*bits != 0).to_string(),
            (Constant::Int(bits), Type::Int(width) | Type::Byte(width)) => signed(*bits, *width).to_string(),
            (Constant::Int(bits), _) => bits.to_string(),
            (Constant::WideInt(words), _) => {
                words.iter().rev().fold("u0x".into(), |text, word| format!("{text}{word:016X}"))
            }
            (Constant::Float(bits), ty) => {
                float(*bits, if let &Type::Float(kind) = ty { kind } else { FloatKind::Double })
            }
            (Constant::Null, _) => "null".into(),
            (Constant::Zero, Type::Token) => "none".into(),
            (Constant::Zero, _) => "zeroinitializer".into(),
            (Constant::Undef, _) => "undef".into(),
            (Constant::Poison, _) => "poison".into(),
            (Constant::Metadata, _) => "!{}".into(),
            (Constant::Bytes(bytes), _) => format!("c{}", escape(bytes)),
            (Constant::Aggregate(_), Type::Array { .. }) => format!("[{}]", parts()),
            (Constant::Aggregate(_), Type::Struct(StructType { packed: false, .. })) => format!("{{ {} }}", parts()),
            (Constant::Aggregate(_), Type::Struct(_)) => format!("<{{ {} }}>", parts()),
            (Constant::Aggregate(_), _) => format!("<{}>", parts()),
            (Constant::Splat(_), _) => format!("splat ({})", parts()),
            (Constant::Cast { op, .. }, _) => format!("{} ({} to {})", op.keyword(), parts(), self.ty(ty)),
            (Constant::Binary { op, flags, .. }, _) => format!("{}{} ({})", op.keyword(), keywords(*flags), parts()),
            (Constant::Gep { source, flags, .. }, _) => {
                format!("getelementptr{} ({}, {})", keywords(*flags), self.ty(*source), parts())
            }
            (&Constant::BlockAddress { function, block }, _) => {
                format!("blockaddress({}, {})", self.globals[function], self.addressed_label(function, block))
            }
            (&Constant::DsoLocalEquivalent(global), _) => format!("dso_local_equivalent {}", self.globals[global]),
            (&Constant::NoCfi(global), _) => format!("no_cfi {}", self.globals[global]),
            (Constant::Other { keyword, .. }, _) => format!("{keyword} ({})", parts()),
            (Constant::Asm(asm), _) => {
                let words = [
                    (asm.has_side_effects, " sideeffect"),
                    (asm.aligns_stack, " alignstack"),
                    (asm.may_unwind, " unwind"),
                ];
                let words: String = words.into_iter().filter_map(|(is_set, word)| is_set.then_some(word)).collect();
                format!("asm{words} {}, {}", escape(&asm.template), escape(asm.constraints.as_bytes()))
            }
        }
    }

    /// With the `%`. In a body that has been edited, it can be told without naming the rest.
    pub(super) fn addressed_label(&self, function: GlobalId, block: BlockId) -> String {
        match self.module.body(function).is_some_and(|body| body.provenance.is_some()) {
            true => format!("%{}", quote(format!("addressed.{}", block.index()).as_bytes())),
            false => self.module.block_name(function, block),
        }
    }

    /// Each attribute but `align`, with a space before it, as a group has them.
    pub(super) fn function_attrs(&self, set: &AttrSet) -> String {
        let mut text = self.common_attrs(set);
        set.align_stack.iter().for_each(|align| _ = write!(text, " alignstack={}", align.bytes()));
        text
    }

    /// Each attribute of a parameter or a result, with a space before it.
    pub(super) fn value_attrs(&self, set: &AttrSet) -> String {
        let mut text = self.common_attrs(set);
        set.align.iter().for_each(|align| _ = write!(text, " align {}", align.bytes()));
        set.align_stack.iter().for_each(|align| _ = write!(text, " alignstack({})", align.bytes()));
        text
    }

    fn common_attrs(&self, set: &AttrSet) -> String {
        let (mut words, dialect) = (Vec::new(), self.module.dialect());
        // `initializes` is only a promise, and an edit may have broken it.
        let is_written = |word: &&str| ![Attr::Initializes, Attr::NoFpClass].iter().any(|attr| attr.keyword() == *word);
        words.extend(set.keywords().filter(is_written).map(|word| format!("{word}{}", set.arguments_of(word))));
        for (word, bytes) in
            [("dereferenceable", set.dereferenceable), ("dereferenceable_or_null", set.dereferenceable_or_null)]
        {
            words.extend((bytes != 0).then(|| format!("{word}({bytes})")));
        }
        for (word, ty) in [("byval", set.byval), ("sret", set.sret), ("elementtype", set.element_type)] {
            words.extend(ty.map(|ty| format!("{word}({})", self.ty(ty))));
        }
        words.extend(set.captures.and_then(|captures| match dialect {
            Dialect::Llvm19 => (captures == Captures::NONE).then(|| "nocapture".into()),
            _ => Some(format!("captures({})", spell_captures(captures))),
        }));
        words.extend(set.memory.map(|memory| format!("memory({})", spell_memory(memory, dialect))));
        words.extend(set.range.map(|range| {
            format!("range(i{} {}, {})", range.bits, signed(range.start, range.bits), signed(range.end, range.bits))
        }));
        words.extend((!set.nofpclass.is_empty()).then(|| format!("nofpclass({})", set.nofpclass)));
        words.extend(set.strings().map(|(key, value)| match value {
            "" => escape(key.as_bytes()),
            _ => format!("{}={}", escape(key.as_bytes()), escape(value.as_bytes())),
        }));
        words.into_iter().flat_map(|word| [" ".into(), word]).collect()
    }
}

/// The keywords of an operation's flags, each with a space before it.
pub(super) fn keywords(mut flags: InstFlags) -> String {
    let mut text = String::new();
    let all = [
        (InstFlags::INBOUNDS | InstFlags::NUSW, " inbounds"),
        (InstFlags::NUSW, " nusw"),
        (InstFlags::NUW, " nuw"),
        (InstFlags::NSW, " nsw"),
        (InstFlags::EXACT, " exact"),
        (InstFlags::DISJOINT, " disjoint"),
        (InstFlags::NNEG, " nneg"),
        (InstFlags::SAMESIGN, " samesign"),
        (FAST_MATH, " fast"),
        (InstFlags::REASSOC, " reassoc"),
        (InstFlags::NNAN, " nnan"),
        (InstFlags::NINF, " ninf"),
        (InstFlags::NSZ, " nsz"),
        (InstFlags::ARCP, " arcp"),
        (InstFlags::CONTRACT, " contract"),
        (InstFlags::AFN, " afn"),
        (InstFlags::WEAK, " weak"),
    ];
    for (some, word) in all {
        if flags.contains(some) {
            flags -= some;
            text += word;
        }
    }
    text
}

fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)).cast_signed() >> (128 - width)
}

/// In the hexadecimal forms that every release reads.
fn float(bits: u128, kind: FloatKind) -> String {
    let (low, high) = (bits as u64, (bits >> 64) as u64);
    match kind {
        FloatKind::Half => format!("0xH{low:04X}"),
        FloatKind::BFloat => format!("0xR{low:04X}"),
        FloatKind::Single => format!("0x{:016X}", crate::bitcode::widened(low as u32)),
        FloatKind::Double => format!("0x{low:016X}"),
        FloatKind::X86Fp80 => format!("0xK{high:04X}{low:016X}"),
        FloatKind::Fp128 => format!("0xL{low:016X}{high:016X}"),
        FloatKind::PpcFp128 => format!("0xM{low:016X}{high:016X}"),
    }
}
