//! The labels and operands of assembly, beside the symbols' own names.

use std::fmt::{self, Display};

use attributor_ir::{GlobalId, Id, Module};

use super::chunk::Relocation;
use crate::Error;
use crate::mir::{Label, Routine, Symbol, TableId};
pub use crate::plan::names::*;
use crate::target::{Isa, Target};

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
    matches!(symbol, Symbol::Block(function, _) if target.isa_of(function).is_thumb()).into()
}

/// A label on this object's copy of a function or variable, whichever copy the linker picks for the name.
pub fn start(global: GlobalId) -> impl Display {
    fmt::from_fn(move |out| write!(out, ".Lstart{}", global.index()))
}

pub fn start_of(routine: Routine) -> impl Display {
    fmt::from_fn(move |out| write!(out, ".Lstart{}", number(routine)))
}

pub fn label(routine: Routine, label: Label) -> impl Display {
    fmt::from_fn(move |out| write!(out, ".LBB{}_{}", number(routine), label.index()))
}

/// A label that only debug information uses.
pub fn offset_in(routine: Routine, offset: u32) -> impl Display {
    fmt::from_fn(move |out| write!(out, ".Lat{}_{offset}", number(routine)))
}

fn number(routine: Routine) -> impl Display {
    fmt::from_fn(move |out| match routine.fragment {
        None => write!(out, "{}", routine.function.index()),
        Some(fragment) => write!(out, "f{}", fragment.index()),
    })
}

pub fn table(function: GlobalId, table: TableId) -> impl Display {
    fmt::from_fn(move |out| write!(out, ".Ltable{}_{}", function.index(), table.index()))
}

pub fn isa_directive(isa: Isa) -> &'static str {
    if isa.is_thumb() { ".thumb" } else { ".arm" }
}
