//! The words of assembly that stand where only a symbol can. Functions are often named after instructions or registers.

use rustc_hash::FxHashSet;

use crate::Module;
use crate::global_uses::assembly_texts;

/// The starts of the instructions whose last operand may be a symbol, and of those that only look so.
const WITH_SYMBOLS: &str = "b cb adr ldr movw movt call jmp";
const WITHOUT_SYMBOLS: &str = "bic bfi bfc bkpt bx";
/// Any operand of these may be one.
const DIRECTIVES: &str = ".word .long .4byte .quad .set .thumb_set .equ";

pub(crate) fn symbols_in_assembly(module: &Module) -> FxHashSet<String> {
    let mut symbols = FxHashSet::default();
    for text in assembly_texts(module).map(String::from_utf8_lossy) {
        symbols
            .extend(super::definitions::statements(&text).filter_map(symbolic_part).flat_map(names).map(String::from));
    }
    symbols
}

fn symbolic_part(mut statement: &str) -> Option<&str> {
    while let Some((_, rest)) = statement.split_once(':').filter(|(label, _)| !label.trim_end().contains([' ', '\t'])) {
        statement = rest.trim_start();
    }
    let (mnemonic, operands) = statement.split_once([' ', '\t'])?;
    let is_any_of = |starts: &str| starts.split(' ').any(|start| mnemonic.to_ascii_lowercase().starts_with(start));
    let has_symbol = is_any_of(WITH_SYMBOLS) && !is_any_of(WITHOUT_SYMBOLS) && !operands.contains('[');
    if is_any_of(DIRECTIVES) { Some(operands) } else { operands.rsplit([',', '=', ':']).next().filter(|_| has_symbol) }
}

fn names(expression: &str) -> impl Iterator<Item = &str> {
    let words = expression.split(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter));
    words.filter(|word| word.starts_with(|first: char| !first.is_ascii_digit()))
}

#[test]
fn only_symbols_count() {
    let text = r#"module asm "1: str r0, [sp]; mov r0, sp // bl comment\0A ldr r0, =one+4; l: bl two; b 1b; movw r0, #:lower16:three; .word four, five - 2""#;
    let found = symbols_in_assembly(&Module::parse(text).unwrap());
    assert_eq!(found, ["one", "two", "three", "four", "five"].into_iter().map(String::from).collect());
}
