//! The words of assembly that stand where only a symbol can. Functions are often named after instructions or registers.

use rustc_hash::FxHashSet;

use crate::Module;
use crate::global_uses::assembly_texts;

/// The starts of the instructions and directives whose last operand may be a symbol, and of those that only look so.
const WITH_SYMBOLS: &str = "b cb adr ldr movw movt .word .long .4byte call jmp";
const WITHOUT_SYMBOLS: &str = "bic bfi bfc bkpt bx";

pub(crate) fn symbols_in_assembly(module: &Module) -> FxHashSet<String> {
    let mut symbols = FxHashSet::default();
    for text in assembly_texts(module).map(String::from_utf8_lossy) {
        symbols.extend(super::definitions::statements(&text).filter_map(symbol_of).map(String::from));
    }
    symbols
}

fn symbol_of(mut statement: &str) -> Option<&str> {
    while let Some((_, rest)) = statement.split_once(':').filter(|(label, _)| !label.trim_end().contains([' ', '\t'])) {
        statement = rest.trim_start();
    }
    let (mnemonic, operands) = statement.split_once([' ', '\t'])?;
    let is_any_of = |starts: &str| starts.split(' ').any(|start| mnemonic.to_ascii_lowercase().starts_with(start));
    (is_any_of(WITH_SYMBOLS) && !is_any_of(WITHOUT_SYMBOLS) && !operands.contains('[')).then_some(())?;
    let operand = operands.rsplit([',', '=', ':']).next()?.trim_start_matches([' ', '\t', '(']);
    let word = operand.split(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter)).next()?;
    word.starts_with(|first: char| !first.is_ascii_digit()).then_some(word)
}

#[test]
fn only_symbols_count() {
    let text = r#"module asm "1: str r0, [sp]; mov r0, sp // bl comment\0A ldr r0, =one+4; l: bl two; b 1b; movw r0, #:lower16:three""#;
    let found = symbols_in_assembly(&Module::parse(text).unwrap());
    assert_eq!(found, ["one", "two", "three"].into_iter().map(String::from).collect());
}
