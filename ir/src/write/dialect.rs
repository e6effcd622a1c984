//! Which LLVM's spelling of attributes a module uses.

use crate::Module;

/// A range of LLVM releases that spell attributes alike. Each reads what the earlier ones write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Dialect {
    /// Up to LLVM 20: `nocapture`, and `errno` is ordinary memory.
    Llvm19,
    /// `captures(...)` and `errnomem`.
    Llvm21,
    /// As [`Dialect::Llvm21`], in a module that also mentions the `target_mem` locations.
    Llvm22,
}

impl Module {
    /// The dialect that new attributes are written in: the one that the module's own attributes use, or else that of
    /// the compiler in `llvm.ident`, or else the oldest.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The dialect of a module whose own attributes show `spelled`, if they show any.
    pub(crate) fn detect_dialect(&self, spelled: Option<Dialect>) -> Dialect {
        spelled.unwrap_or_else(|| if self.has_new_producer() { Dialect::Llvm21 } else { Dialect::Llvm19 })
    }

    fn has_new_producer(&self) -> bool {
        let mut idents = self.named_metadata("llvm.ident").filter_map(|ident| ident.operands().next());
        idents.any(|ident| {
            let ident = ident.as_str().unwrap_or_default();
            let number_after = |prefix| ident.split_once(prefix)?.1.split('.').next()?.parse::<u32>().ok();
            // Rust 1.91 was the first with LLVM 21.
            number_after("clang version ") >= Some(21) || number_after("rustc version 1.") >= Some(91)
        })
    }
}
