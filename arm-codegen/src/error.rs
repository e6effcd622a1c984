//! Why a module could not be compiled.

use std::fmt;

use attributor_ir::{Module, SourceFrame, SourceOffset};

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

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

pub(crate) fn unsupported<T>(what: impl fmt::Display) -> Result<T> {
    Err(Error::new(format!("{what} is not supported")))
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

    /// Adds the line of the original source, if the module has debug info for the error's place.
    pub(crate) fn with_source_line(self, module: &Module) -> Self {
        match self.offset.and_then(|offset| source_of(module, offset)) {
            Some(SourceFrame { file: Some(file), line, .. }) => {
                let file = file.replace(char::is_control, " ");
                Error { cause: format!("{} (from {file}:{line})", self.cause), ..self }
            }
            _ => self,
        }
    }

    /// The instruction or global at fault, unless the fault is the whole module's.
    pub fn offset(&self) -> Option<SourceOffset> {
        self.offset
    }
}

/// Where the instruction at `offset` was written, or else the function that is there or around it.
fn source_of(module: &Module, offset: SourceOffset) -> Option<SourceFrame> {
    let function = module.globals().filter(|&id| module[id].offset <= offset).max_by_key(|&id| module[id].offset)?;
    let body = module.body(function)?;
    let inst = body.insts().find(|&inst| body[inst].offset == offset);
    if inst.is_none() && module[function].offset != offset {
        return None;
    }
    let frames = inst.map(|inst| module.source_frames(body, inst)).unwrap_or_default();
    frames.into_iter().chain(module.source_frame_of(function)).find(|frame| frame.line != 0)
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}
