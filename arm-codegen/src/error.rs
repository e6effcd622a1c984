//! Why a module could not be compiled.

use std::fmt;

use attributor_ir::SourceOffset;

/// Why a module could not be compiled, and where.
///
/// ```
/// use attributor_arm::{Options, compile};
///
/// let text = "target triple = \"thumbv7m-none-eabi\"\ndefine void @wide(fp128 %x) { ret void }";
/// let module = attributor_ir::Module::parse_named("wide.ll", text)?;
/// let error = compile(&module, &Options::default()).unwrap_err();
/// assert!(error.to_string().starts_with("in @wide: a floating-point type"));
/// assert_eq!(module.position(error.offset().unwrap()).to_string(), "wide.ll:2:1");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    cause: String,
    offset: Option<SourceOffset>,
}

impl Error {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Error { cause: cause.into(), offset: None }
    }

    /// Places the error, unless it has a more exact place already.
    pub(crate) fn at(self, offset: SourceOffset) -> Self {
        Error { offset: self.offset.or(Some(offset)), ..self }
    }

    /// Names the global that was being compiled.
    pub(crate) fn within(self, global: &attributor_ir::Global) -> Self {
        Error { cause: format!("in @{}: {}", global.name, self.cause), ..self.at(global.offset) }
    }

    /// The instruction or global at fault, unless the fault is the whole module's.
    pub fn offset(&self) -> Option<SourceOffset> {
        self.offset
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}
