//! Which functions come from Rust, whose rules promise more than the IR's.

use attributor_ir::{Attr, GlobalId, Module};

use super::{Ir, Param};
use crate::names;

pub(super) fn is_all_rust(module: &Module) -> bool {
    let mut compilers = module.named_metadata("llvm.ident").peekable();
    compilers.peek().is_some()
        && compilers.all(|it| it.operands().any(|name| name.as_str().is_some_and(|it| it.starts_with("rustc"))))
}

impl Ir<'_> {
    pub(crate) fn is_rust(&self, function: GlobalId) -> bool {
        let symbol = || str::from_utf8(self.module[function].name.as_bytes()).ok();
        let is_mangled = |symbol: &str| symbol.starts_with("_R") || symbol.contains("17h");
        self.is_all_rust || symbol().is_some_and(|symbol| is_mangled(symbol) && names::demangle_rust(symbol).is_some())
    }

    /// Whether the parameter is a Rust reference, whose object nothing may free during the call. A `Box` is not marked
    /// `dereferenceable`, for that very reason, and a reference to a cell is not `noalias`.
    pub(crate) fn is_borrowed(&self, param: Param) -> bool {
        let attrs = self.written(param.function, param.position());
        attrs.dereferenceable > 0 && attrs.has(Attr::NoAlias) && self.is_rust(param.function)
    }
}
