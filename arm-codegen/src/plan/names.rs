//! What symbols are called, and how assembly spells them.

use std::borrow::Cow;
use std::fmt::{self, Display};

use attributor_ir::{AttrSetId, Comdat, Global, Id, Linkage, Module};

use crate::mir::{FragmentId, Runtime, Symbol};

/// In assembly, one name is one symbol. So a definition that outlives its hidden name gets this prefix there.
pub const LOCAL_PREFIX: &str = "local.";

pub const ESCAPED: [char; 2] = ['"', '\\'];

/// The name of `global` in the symbol table.
pub fn of(global: &Global) -> Cow<'_, [u8]> {
    let name = global.name.as_bytes();
    // A leading 1 asks for the rest as it is.
    if let Some(name) = name.strip_prefix(&[1]) {
        return name.into();
    }
    let is_runtime = || str::from_utf8(name).is_ok_and(|name| Runtime::named(name).is_some());
    match (global.linkage, global.is_unnamed) {
        (Linkage::Private, true) => [b".L__unnamed_", name].concat().into(),
        (Linkage::Private, false) => [b".L", name].concat().into(),
        (_, true) => [b"__unnamed_", name].concat().into(),
        // Otherwise an assembler would send our calls of the run-time library here.
        (Linkage::Internal, false) if is_runtime() => [name, b".local"].concat().into(),
        _ => name.into(),
    }
}

/// The name of `global` in assembly.
pub fn in_text<'m>(module: &Module, global: &'m Global) -> Cow<'m, [u8]> {
    if is_hidden(module, global.name.as_bytes()) {
        [LOCAL_PREFIX.as_bytes(), &of(global)].concat().into()
    } else {
        of(global)
    }
}

pub fn of_comdat(comdat: &Comdat) -> &[u8] {
    verbatim(comdat.name.as_bytes())
}

/// `name` without the leading 1 that asks for the rest as it is.
pub fn verbatim(name: &[u8]) -> &[u8] {
    name.strip_prefix(&[1]).unwrap_or(name)
}

pub fn of_trap_function(module: &Module, attrs: AttrSetId) -> &str {
    module[attrs].string("trap-func-name").unwrap_or_default()
}

/// Debuggers know this name, and step over such a function.
pub fn of_fragment(module: &Module, fragment: FragmentId) -> String {
    let mut name = format!("OUTLINED_FUNCTION_{}", fragment.index());
    while module.global_named(&name).is_some() {
        name.push('_');
    }
    name
}

/// Whether `name` was public until the program was taken for whole.
pub fn is_hidden(module: &Module, name: &[u8]) -> bool {
    module.hidden_names().binary_search_by(|hidden| hidden.name.as_bytes().cmp(name)).is_ok()
}

/// A name as assembly spells it: in quotes, unless it is a plain identifier.
pub fn spelled(name: impl AsRef<[u8]>) -> impl Display {
    fmt::from_fn(move |out| {
        let name = String::from_utf8_lossy(name.as_ref());
        let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic() || "_.".contains(first))
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte));
        if is_plain {
            return out.write_str(&name);
        }
        out.write_str("\"")?;
        for letter in name.chars() {
            write!(out, "{}{letter}", if ESCAPED.contains(&letter) { "\\" } else { "" })?;
        }
        out.write_str("\"")
    })
}

/// `symbol` as assembly spells it.
pub fn symbol(module: &Module, symbol: Symbol) -> impl Display {
    fmt::from_fn(move |out| match symbol {
        Symbol::Global(global) => spelled(in_text(module, &module[global])).fmt(out),
        Symbol::TrapFunction(attrs) => spelled(of_trap_function(module, attrs)).fmt(out),
        Symbol::Runtime(runtime) => out.write_str(runtime.name()),
        Symbol::Fragment(fragment) => out.write_str(&of_fragment(module, fragment)),
        Symbol::Block(function, block) => write!(out, ".Lblock{}_{}", function.index(), block.index()),
    })
}
