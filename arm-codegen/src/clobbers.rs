//! What each compiled function expects of its callers, and what it may change.

use std::fmt;

use attributor_ir::{GlobalId, Module};

use crate::build::{self, Placement};
use crate::error::Result;
use crate::ipra::Wanted;
use crate::mir::{Class, Reg, RegSet};
use crate::pipeline::{generate, with_plan};
use crate::plan::Plan;
use crate::{Error, Options};

/// The mask and the convention of each function in the code that [`compile`](crate::compile) makes with the same
/// options, in the module's order.
///
/// ```
/// use attributor_arm::{Location, Options, Register, clobbers};
///
/// let module = attributor_ir::Module::parse(
///     r#"target triple = "thumbv7m-none-eabi"
///     define i32 @add(i32 %x, i32 %y) { %sum = add i32 %x, %y  ret i32 %sum }"#,
/// )?;
/// let add = &clobbers(&module, &Options::default())?[0];
/// assert_eq!(add.mask, [Register::Core(0), Register::Core(14)]);
/// assert_eq!(add.convention.arguments[1], [Location::Register(Register::Core(1))]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn clobbers(module: &Module, options: &Options) -> Result<Vec<Clobbers>, Error> {
    with_plan(module, options, None, |plan| {
        let mut code = generate(plan, Wanted::All)?;
        code.outline(plan)?;
        let functions = code.functions.iter().map(|finished| finished.listing.function);
        functions.map(|function| Clobbers::of(plan, function, code.masks[function])).collect()
    })
}

/// How one compiled function is called. [`clobbers`] makes these.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Clobbers {
    /// The function.
    pub function: GlobalId,
    /// The registers that may have changed when a call returns: core ones first, and a double in place of its halves.
    ///
    /// This is the ABI's whole set unless the body is certain to be the one that runs. The flags, FPSCR and d16-d31
    /// may always change, and r12 too if the linker resolves the call.
    pub mask: Vec<Register>,
    /// Where its arguments and its result are.
    pub convention: Convention,
}

/// Where each word of a function's arguments and result is, the least significant or first one first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Convention {
    /// Whether the code generator chose it, as it does if it sees every call. Otherwise it is the ABI's.
    pub is_private: bool,
    /// For each named parameter. A `byval` one is the words of its structure, as far as its first on the stack.
    pub arguments: Vec<Vec<Location>>,
    /// Nothing if the result is too large for registers: its address is then passed before all arguments.
    pub result: Option<Vec<Location>>,
}

/// Where one word is at a call. Displays as `r0` or `[sp, #4]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// In a core or single register.
    Register(Register),
    /// So many bytes above sp.
    Stack(u32),
}

/// A register, by its number. Displays as assembly names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Register {
    /// r0-r15, of which r14 is lr.
    Core(u8),
    /// s0-s31.
    Single(u8),
    /// d0-d15.
    Double(u8),
}

impl Clobbers {
    fn of(plan: &Plan, function: GlobalId, mask: RegSet) -> Result<Clobbers> {
        let (module, header) = (plan.module, plan.module[function].as_function().expect("only functions have code"));
        let result = plan.shape(module.signature(module[function].value_type).ret)?;
        let (convention, parameters) = (plan.convention_of(function, header)?, plan.parameters_of(function, header)?);
        let Placement { arguments, result } = Placement::of(&plan.target, convention, &parameters, result);
        let publish = |words: build::Locations| words.into_iter().map(Location::of).collect();
        let convention = Convention {
            is_private: plan.interfaces[function].private_convention.is_some(),
            arguments: arguments.into_iter().map(publish).collect(),
            result: result.map(publish),
        };
        Ok(Clobbers { function, mask: mask.widest_regs().map(Register::of).collect(), convention })
    }
}

impl Location {
    fn of(location: build::Location) -> Location {
        match location {
            build::Location::Reg(reg) => Location::Register(Register::of(reg)),
            build::Location::Stack(offset) => Location::Stack(offset),
        }
    }
}

impl Register {
    fn of(reg: Reg) -> Register {
        let number = reg.number() as u8;
        match reg.class() {
            Class::Core => Register::Core(number),
            Class::Single => Register::Single(number),
            Class::Double => Register::Double(number),
        }
    }
}

impl fmt::Display for Register {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Register::Core(number @ ..16) => Reg::core(number.into()).fmt(out),
            Register::Core(number) => write!(out, "r{number}"),
            Register::Single(number) => write!(out, "s{number}"),
            Register::Double(number) => write!(out, "d{number}"),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Register(register) => register.fmt(out),
            Location::Stack(offset) => write!(out, "[sp, #{offset}]"),
        }
    }
}
