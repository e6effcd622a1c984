//! Reads a linked ARM program, whoever compiled it, into a [`Program`] whose stack can be bounded.
//!
//! The machine code gives frames and direct calls. A pointer may reach any function whose address the image takes,
//! unless its value can be read from constants, or IR is given that narrows it. What is not understood becomes a gap.
//!
//! ```no_run
//! use attributor_firmware::stack::{Program, Settings};
//!
//! let program = Program::linked(&std::fs::read("firmware.elf")?, Default::default())?;
//! for stack in program.stacks(&Settings::default())?.bounds {
//!     println!("{}: {} of {:?} bytes, complete: {}", stack.name, stack.bytes, stack.size, stack.is_complete());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod code;
mod decode;
mod dwarf;
mod elf;
mod flow;
mod ir;
mod kernel;
mod references;
mod tasks;
mod vectors;

use std::fmt;

use attributor_ir::{IdVec, Module};

use self::build::Builder;
use self::code::{Code, RoutineId};
use self::dwarf::Dwarf;
use self::elf::Elf;
pub use self::elf::is_linked;
use self::flow::{Flow, Trace};
pub use self::kernel::Kernel;
use self::references::References;
use self::vectors::Vectors;
use crate::stack::Program;

/// What is known of an image beside its file.
#[derive(Default)]
#[must_use]
pub struct Options {
    modules: Vec<Module>,
    roots: Vec<String>,
    kernels: Vec<Kernel>,
}

impl Options {
    /// The IR of some or all of the image's files, not yet linked. If the image shows that it was built from other
    /// sources, the IR is left unused, and [`Program::warnings`] says why.
    pub fn ir(mut self, modules: impl IntoIterator<Item = Module>) -> Self {
        self.modules.extend(modules);
        self
    }

    /// The functions with these names may be called with any arguments, and not only as the image calls them.
    pub fn roots(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.roots.extend(names.into_iter().map(Into::into));
        self
    }

    /// A kernel to recognise. It comes before FreeRTOS, Zephyr, ThreadX and CMSIS-RTOS2, which are built in.
    pub fn kernel(mut self, kernel: Kernel) -> Self {
        self.kernels.push(kernel);
        self
    }
}

/// Why a file cannot be read as an image. Displays as what follows the file's name in a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// It is no ELF file.
    NotElf,
    /// It is for this processor.
    Foreign(&'static str),
    /// It is an object file or a core dump.
    NotLinked,
    /// It is finished only when it is loaded.
    Dynamic,
    /// It lacks the symbols that tell code from data.
    Stripped,
    /// These two sections share addresses.
    Overlap(String, String),
    /// It is cut short, or contradicts itself in this way.
    Damaged(String),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotElf => out.write_str("is not an ELF file"),
            Self::Foreign(processor) => write!(out, "is for {processor}; only 32-bit little-endian ARM is supported"),
            Self::NotLinked => out.write_str("is not a linked program"),
            Self::Dynamic => {
                out.write_str("is linked dynamically, so some of its code is missing; link it with -static")
            }
            Self::Stripped => {
                out.write_str("is stripped of the symbols that tell code from data; give the file as linked")
            }
            Self::Overlap(first, second) => {
                write!(out, "has the sections {first:?} and {second:?} at one address; overlays are not supported")
            }
            Self::Damaged(cause) => write!(out, "is truncated or damaged: {cause}"),
        }
    }
}

impl std::error::Error for Error {}

/// All that the machine code says.
struct Image<'a> {
    code: &'a Code<'a>,
    flow: &'a Flow<'a>,
    vectors: Option<&'a Vectors>,
    traces: &'a IdVec<RoutineId, Trace>,
    references: References,
    dwarf: Dwarf<'a>,
}

impl Program {
    /// The code in the linked ELF `file`.
    pub fn linked(file: &[u8], options: Options) -> Result<Self, Error> {
        let code = &Code::new(Elf::parse(file)?);
        let vectors = Vectors::find(code);
        let mut flow = Flow::new(code, vectors.as_ref());
        let traces = &flow.trace_all();
        let dwarf = Dwarf::new(code);
        tracing::debug!(instructions = code.insts.len(), routines = traces.len(), "walked");
        let references = References::new(code, traces, vectors.as_ref(), &dwarf);
        let image = Image { code, flow: &flow, vectors: vectors.as_ref(), traces, references, dwarf };
        let kernels = Kernel::with_built_in(options.kernels);
        let mut tasks = tasks::find(&image, &kernels);
        let mut builder = Builder::new(&image, &tasks);
        if !options.modules.is_empty()
            && let Err(reason) = ir::apply(&mut builder, &mut tasks, options.modules, &options.roots, &kernels)
        {
            builder.program.warnings.push(format!("the IR is left unused, as it does not fit the image: {reason}"));
        }
        Ok(builder.finish(&tasks))
    }
}
