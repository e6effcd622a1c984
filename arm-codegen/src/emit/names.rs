//! What symbols and labels are called, and how assembly spells them.

use std::borrow::Cow;
use std::fmt::{self, Display};

use attributor_ir::{AttrSetId, Comdat, Global, GlobalId, Id, Linkage, Module};

use super::chunk::Relocation;
use super::hidden;
use crate::Error;
use crate::mir::{Label, Runtime, Symbol, TableId};
use crate::target::{Isa, Target};

const ESCAPED: [char; 2] = ['"', '\\'];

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
    if hidden::needs_prefix(module, global) {
        [hidden::LOCAL_PREFIX.as_bytes(), &of(global)].concat().into()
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

/// Fails unless GNU `as` can read `name`. It misreads an escape in a name that an operator follows.
pub fn check_spelling(name: &[u8], meets_operator: bool) -> Result<(), Error> {
    let obstacle = match str::from_utf8(name) {
        Ok("") => "an empty name",
        Ok(name) if name.contains(char::is_control) => "a name with control characters",
        Ok(name) if meets_operator && name.contains(ESCAPED) => "this use of a name with quotes or backslashes",
        Ok(_) => return Ok(()),
        Err(_) => "a name that is not UTF-8",
    };
    Err(Error::new(format!("assembly cannot spell {obstacle}")))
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
        Symbol::Block(function, block) => write!(out, ".Lblock{}_{}", function.index(), block.index()),
    })
}

/// The operand of a `.word`.
pub fn value(module: &Module, target: &Target, of: Symbol, relocation: Relocation, addend: i32) -> impl Display {
    let addend = addend.wrapping_add(thumb_bit(target, of));
    fmt::from_fn(move |out| {
        write!(out, "{}{}", symbol(module, of), relocation.operator())?;
        if addend == 0 { Ok(()) } else { write!(out, "{addend:+}") }
    })
}

/// What the value of `symbol` has above its label. Linkers add this bit for functions, but not for blocks.
pub fn thumb_bit(target: &Target, symbol: Symbol) -> i32 {
    matches!(symbol, Symbol::Block(function, _) if target.isa_of(function) == Isa::Thumb).into()
}

/// A label on this object's copy of a function or variable, whichever copy the linker picks for the name.
pub fn start(global: GlobalId) -> impl Display {
    fmt::from_fn(move |out| write!(out, ".Lstart{}", global.index()))
}

pub fn label(function: GlobalId, label: Label) -> impl Display {
    fmt::from_fn(move |out| write!(out, ".LBB{}_{}", function.index(), label.index()))
}

pub fn table(function: GlobalId, table: TableId) -> impl Display {
    fmt::from_fn(move |out| write!(out, ".Ltable{}_{}", function.index(), table.index()))
}

pub fn isa_directive(isa: Isa) -> &'static str {
    if isa == Isa::Thumb { ".thumb" } else { ".arm" }
}
