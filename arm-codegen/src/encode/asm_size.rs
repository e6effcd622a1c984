//! Bounds the size of inline assembly without assembling it.
//!
//! The bound only picks the forms of the branches and loads that cross the assembly. If a macro defined elsewhere
//! defeats it, the assembler reports the distance that is out of range.

/// Stands for any size: more than a conditional branch, a table or a literal load reaches.
pub const UNKNOWN: u32 = (1 << 20) + 4;

/// A pseudo-instruction such as `adrl` makes two instructions.
const INSTRUCTION: u32 = 8;

/// At least as many bytes as `source` assembles to, and a multiple of four.
pub fn upper_bound(source: &[u8]) -> u32 {
    let source = String::from_utf8_lossy(source);
    let total = source.split(['\n', ';']).try_fold(0u32, |total, statement| total.checked_add(size_of(statement)?));
    total.filter(|&total| total < 1 << 30).map_or(UNKNOWN, |total| total.next_multiple_of(4))
}

fn size_of(statement: &str) -> Option<u32> {
    let statement = without_labels(statement);
    let (name, operands) = statement.split_once(char::is_whitespace).unwrap_or((statement, ""));
    let first_operand = || number(operands.split([',', '@']).next()?.trim());
    let Some(directive) = name.strip_prefix('.') else {
        return Some(if name.is_empty() || name.starts_with(['@', '#']) { 0 } else { INSTRUCTION });
    };
    match directive {
        "space" | "skip" | "zero" | "balign" => first_operand(),
        "align" | "p2align" => 1u32.checked_shl(first_operand()?.max(2)),
        "byte" | "short" | "hword" | "word" | "long" | "quad" | "inst" | "inst.n" | "inst.w" => {
            Some(8 * operands.split(',').count() as u32)
        }
        "syntax" | "arch" | "arch_extension" | "fpu" | "global" | "globl" | "weak" | "hidden" | "type" | "size"
        | "set" | "equ" | "thumb_func" | "save" | "vsave" | "pad" | "setfp" => Some(0),
        _ => None,
    }
}

fn without_labels(mut statement: &str) -> &str {
    let is_name = |text: &str| text.trim().chars().all(|c| c.is_alphanumeric() || "_.$".contains(c));
    while let Some((_, rest)) = statement.split_once(':').filter(|(label, _)| is_name(label)) {
        statement = rest;
    }
    statement.trim()
}

/// A decimal or hexadecimal number. An octal one reads as more than it is.
fn number(text: &str) -> Option<u32> {
    text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |digits| u32::from_str_radix(digits, 16).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_instructions_and_reserved_space() {
        assert_eq!(upper_bound(b"1: @ only a comment"), 0);
        assert_eq!(upper_bound(b"mov r0, r1; 2: movw r0, #:lower16:x"), 2 * INSTRUCTION);
        assert_eq!(upper_bound(b"b 1f\n\t.space 0x1000, 0\n1:"), INSTRUCTION + 4096);
    }

    #[test]
    fn gives_up_on_repetition_and_expressions() {
        assert_eq!(upper_bound(b".rept 900\nnop\n.endr"), UNKNOWN);
        assert_eq!(upper_bound(b".space 4 * 1000"), UNKNOWN);
    }
}
