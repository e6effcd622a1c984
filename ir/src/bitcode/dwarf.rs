//! The names of the constants in debug information. LLVM reads a number wherever one here lacks a name.

use super::text::{If, Text, put};

/// A prefix, and what follows it for each of the common values, in ascending order.
#[derive(Clone, Copy)]
pub(super) struct Names(&'static str, &'static [(u64, &'static str)]);

impl Names {
    pub(super) fn write(self, value: u64, text: &mut Text<'_>) {
        match self.1.binary_search_by_key(&value, |entry| entry.0) {
            Ok(index) => put!(text, self.0, self.1[index].1),
            Err(_) => put!(text, value),
        }
    }
}

/// A prefix, and what follows it for each pattern of bits. A pattern comes before those that are part of it.
#[derive(Clone, Copy)]
pub(super) struct Flags(&'static str, &'static [(u64, &'static str)]);

impl Flags {
    pub(super) fn write(self, all: u64, text: &mut Text<'_>) {
        let mut left = all;
        for &(bits, name) in self.1 {
            if left & bits == bits {
                put!(text, If(left != all, " | "), self.0, name);
                left &= !bits;
            }
        }
        if left != 0 || all == 0 {
            put!(text, If(left != all, " | "), left);
        }
    }
}

#[rustfmt::skip]
pub(super) const TAGS: Names = Names("DW_TAG_", &[
    (0x01, "array_type"), (0x02, "class_type"), (0x04, "enumeration_type"), (0x08, "imported_declaration"),
    (0x0d, "member"), (0x0f, "pointer_type"), (0x10, "reference_type"), (0x12, "string_type"),
    (0x13, "structure_type"), (0x16, "typedef"), (0x17, "union_type"), (0x1c, "inheritance"),
    (0x1f, "ptr_to_member_type"), (0x24, "base_type"), (0x26, "const_type"), (0x2a, "friend"),
    (0x30, "template_value_parameter"), (0x33, "variant_part"), (0x34, "variable"), (0x35, "volatile_type"),
    (0x37, "restrict_type"), (0x3a, "imported_module"), (0x3b, "unspecified_type"), (0x42, "rvalue_reference_type"),
    (0x47, "atomic_type"), (0x4106, "GNU_template_template_param"), (0x4107, "GNU_template_parameter_pack"),
]);

#[rustfmt::skip]
pub(super) const ENCODINGS: Names = Names("DW_ATE_", &[
    (1, "address"), (2, "boolean"), (3, "complex_float"), (4, "float"), (5, "signed"), (6, "signed_char"),
    (7, "unsigned"), (8, "unsigned_char"), (16, "UTF"),
]);

#[rustfmt::skip]
pub(super) const LANGUAGES: Names = Names("DW_LANG_", &[
    (0x01, "C89"), (0x02, "C"), (0x04, "C_plus_plus"), (0x0c, "C99"), (0x10, "ObjC"), (0x11, "ObjC_plus_plus"),
    (0x1a, "C_plus_plus_11"), (0x1c, "Rust"), (0x1d, "C11"), (0x1e, "Swift"), (0x21, "C_plus_plus_14"),
]);

pub(super) const DIALECTS: Names = Names("DW_LLVM_LANG_DIALECT_", &[(1, "simt"), (2, "tile")]);
pub(super) const MACROS: Names = Names("DW_MACINFO_", &[(1, "define"), (2, "undef"), (3, "start_file")]);
pub(super) const CHECKSUMS: Names = Names("CSK_", &[(1, "MD5"), (2, "SHA1"), (3, "SHA256")]);
pub(super) const NAME_TABLES: Names = Names("", &[(1, "GNU"), (2, "None"), (3, "Apple")]);
pub(super) const EMISSIONS: Names =
    Names("", &[(0, "NoDebug"), (1, "FullDebug"), (2, "LineTablesOnly"), (3, "DebugDirectivesOnly")]);

#[rustfmt::skip]
pub(super) const NODE_FLAGS: Flags = Flags("DIFlag", &[
    (3, "Public"), (1, "Private"), (2, "Protected"), (1 << 2, "FwdDecl"), (1 << 5, "Virtual"), (1 << 6, "Artificial"),
    (1 << 7, "Explicit"), (1 << 8, "Prototyped"), (1 << 10, "ObjectPointer"), (1 << 11, "Vector"),
    (1 << 12, "StaticMember"), (1 << 13, "LValueReference"), (1 << 14, "RValueReference"), (1 << 15, "ExportSymbols"),
    (1 << 19, "BitField"), (1 << 20, "NoReturn"), (1 << 22, "TypePassByValue"), (1 << 23, "TypePassByReference"),
    (1 << 24, "EnumClass"), (1 << 25, "Thunk"), (1 << 26, "NonTrivial"), (1 << 29, "AllCallsDescribed"),
]);

#[rustfmt::skip]
pub(super) const SUBPROGRAM_FLAGS: Flags = Flags("DISPFlag", &[
    (1, "Virtual"), (2, "PureVirtual"), (1 << 2, "LocalToUnit"), (1 << 3, "Definition"), (1 << 4, "Optimized"),
    (1 << 8, "MainSubprogram"), (1 << 9, "Deleted"),
]);

/// The name of an operation in a `DIExpression`, and how many operands follow it.
#[rustfmt::skip]
fn operation(code: u64) -> Option<(&'static str, usize)> {
    const ARITHMETIC: [&str; 15] = [
        "abs", "and", "div", "minus", "mod", "mul", "neg", "not", "or", "plus", "plus_uconst", "shl", "shr", "shra", "xor",
    ];
    Some(match code {
        0x06 => ("deref", 0), 0x10 => ("constu", 1), 0x11 => ("consts", 1), 0x12 => ("dup", 0), 0x16 => ("swap", 0),
        0x19..=0x27 => (ARITHMETIC[code as usize - 0x19], usize::from(code == 0x23)),
        0x29..=0x2e => (["eq", "ge", "gt", "le", "lt", "ne"][code as usize - 0x29], 0),
        0x94 => ("deref_size", 1), 0x9f => ("stack_value", 0),
        0x1000 => ("LLVM_fragment", 2), 0x1001 => ("LLVM_convert", 2), 0x1003 => ("LLVM_entry_value", 1),
        0x1005 => ("LLVM_arg", 1),
        _ => return None,
    })
}

/// The inside of a `DIExpression`. After an operation that has no name here, all is written as numbers.
pub(super) fn expression(elements: &[u64], text: &mut Text<'_>) {
    let mut operands_left = 0;
    for (index, &element) in elements.iter().enumerate() {
        put!(text, If(index > 0, ", "));
        match operation(element).filter(|_| operands_left == 0) {
            Some((name, operands)) => {
                put!(text, "DW_OP_", name);
                operands_left = operands;
            }
            None => {
                put!(text, element);
                operands_left = operands_left.wrapping_sub(1);
            }
        }
    }
}
