//! Makes modules in code.
//!
//! A builder writes text and has the reader read it. So a built module is checked, written, linked and reported on just
//! as any other, and a mistake comes back from [`ModuleBuilder::finish`] with the line that it produced.
//!
//! ```
//! use attributor_ir::build::{FunctionBuilder, Header, ModuleBuilder, Term, Ty};
//! use attributor_ir::{BinaryOp, IntPredicate};
//!
//! let factorial = Header::new("factorial", Ty::Int(32), [Ty::Int(32)]);
//! let mut body = FunctionBuilder::new(&factorial);
//! let (n, one) = (body.param(0), Term::int(32, 1));
//! let (base, step) = (body.new_block(), body.new_block());
//! let is_small = body.icmp(IntPredicate::Ule, &n, &one);
//! body.cond_br(&is_small, base, step);
//!
//! body.switch_to(base);
//! body.ret(Some(&one));
//!
//! body.switch_to(step);
//! let less = body.binary(BinaryOp::Sub, &n, &one);
//! let rest = body.call(&factorial, &[&less]);
//! let product = body.binary(BinaryOp::Mul, &n, &rest);
//! body.ret(Some(&product));
//!
//! let module = ModuleBuilder::new().triple("armv7a-linux-gnueabihf").define(&body).finish()?;
//! assert_eq!(module.body(module.global_named("factorial").unwrap()).unwrap().blocks().len(), 3);
//! # Ok::<(), attributor_ir::ParseError>(())
//! ```

mod function;
mod header;
mod term;

use std::fmt::{Display, Write};

pub use self::function::{Block, FunctionBuilder};
pub use self::header::Header;
pub use self::term::{Term, Ty};
use crate::text::keywords::Keyword;
use crate::text::{escape, quote};
use crate::{Linkage, Module, ParseError};

/// A module under construction. Its globals may refer to each other in any order.
///
/// ```
/// use attributor_ir::Linkage;
/// use attributor_ir::build::{ModuleBuilder, Term};
///
/// let mut builder = ModuleBuilder::new();
/// let module = builder.data_layout("e-p:32:32").variable("count", Linkage::Internal, &Term::int(32, 0)).finish()?;
/// assert_eq!(module[module.global_named("count").unwrap()].linkage, Linkage::Internal);
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct ModuleBuilder {
    /// These lines come first, whenever they were given.
    target: String,
    globals: String,
}

impl ModuleBuilder {
    /// A module with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the `target triple`.
    pub fn triple(&mut self, triple: &str) -> &mut Self {
        _ = writeln!(self.target, "target triple = {}", escape(triple.as_bytes()));
        self
    }

    /// Sets the `target datalayout`.
    pub fn data_layout(&mut self, layout: &str) -> &mut Self {
        _ = writeln!(self.target, "target datalayout = {}", escape(layout.as_bytes()));
        self
    }

    /// Declares a function that is defined elsewhere.
    pub fn declare(&mut self, function: &Header) -> &mut Self {
        self.text(format_args!("declare {function}"))
    }

    /// Defines a function.
    pub fn define(&mut self, function: &FunctionBuilder) -> &mut Self {
        self.text(function)
    }

    /// Defines a variable, whose address is [`Term::global`] of its name.
    pub fn variable(&mut self, name: impl AsRef<[u8]>, linkage: Linkage, initializer: &Term) -> &mut Self {
        self.data(name.as_ref(), linkage, "global", initializer)
    }

    /// Defines a variable that never changes.
    pub fn constant(&mut self, name: impl AsRef<[u8]>, linkage: Linkage, initializer: &Term) -> &mut Self {
        self.data(name.as_ref(), linkage, "constant", initializer)
    }

    /// Adds anything else, in LLVM's own syntax.
    pub fn text(&mut self, items: impl Display) -> &mut Self {
        _ = writeln!(self.globals, "\n{items}");
        self
    }

    /// Checks the module. In an error, the file is called `<built>`.
    pub fn finish(&self) -> Result<Module, ParseError> {
        Module::parse_named("<built>", ["source_filename = \"<built>\"\n", &self.target, &self.globals].concat())
    }

    fn data(&mut self, name: &[u8], linkage: Linkage, kind: &str, initializer: &Term) -> &mut Self {
        self.text(format_args!("@{} = {}{kind} {initializer}", quote(name), spell_linkage(linkage)))
    }
}

/// With a space after it. A definition has no keyword for being external.
fn spell_linkage(linkage: Linkage) -> String {
    if linkage == Linkage::External { String::new() } else { format!("{} ", linkage.keyword()) }
}

fn comma_separated(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
