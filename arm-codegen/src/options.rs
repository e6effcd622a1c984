//! What a caller can choose about a compilation.

use std::path::PathBuf;

/// The form of the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// An ELF relocatable object.
    #[default]
    Object,
    /// GNU assembly.
    Assembly,
}

/// What the object may be linked into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Relocation {
    /// A program at a fixed address.
    Static,
    /// A position-independent executable.
    Pie,
    /// A shared library.
    Pic,
}

/// Options for [`compile`](crate::compile). By default, everything about the target comes from the module.
///
/// ```
/// use attributor_arm::{Format, Options, Relocation, compile};
///
/// let module = attributor_ir::Module::parse(
///     r#"target triple = "armv7a-linux-gnueabihf"
///     @count = external global i32
///     define i32 @share(i32 %parts) { %all = load i32, ptr @count %each = udiv i32 %all, %parts ret i32 %each }"#,
/// )?;
/// let assembly = |options: Options| compile(&module, &options.format(Format::Assembly)).map(String::from_utf8);
///
/// assert!(assembly(Options::default())??.contains("__aeabi_uidiv"));
/// assert!(assembly(Options::default().cpu("cortex-a7"))??.contains("udiv\t"));
/// assert!(assembly(Options::default().target("thumbv7m-none-eabi"))??.contains(".thumb"));
/// assert!(assembly(Options::default().relocation(Relocation::Pic))??.contains("count(GOT_PREL)"));
/// assert!(assembly(Options::default().function_sections(true).data_sections(true))??.contains(".text.share"));
/// assert!(assembly(Options::default().ipra(false).outline(false).verify(true))??.contains("clobbers: r0 r1 r2 r3"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) format: Format,
    pub(crate) triple: Option<String>,
    pub(crate) cpu: Option<String>,
    pub(crate) relocation: Option<Relocation>,
    pub(crate) assembler: Option<PathBuf>,
    pub(crate) ipra: bool,
    pub(crate) outline: bool,
    pub(crate) function_sections: bool,
    pub(crate) data_sections: bool,
    pub(crate) verify: bool,
    pub(crate) audit_calls: bool,
    pub(crate) engine: attributor::engine::Options,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            format: Format::Object,
            triple: None,
            cpu: None,
            relocation: None,
            assembler: None,
            ipra: true,
            outline: true,
            function_sections: false,
            data_sections: false,
            verify: cfg!(debug_assertions),
            audit_calls: false,
            engine: attributor::engine::Options::default(),
        }
    }
}

impl Options {
    /// Chooses between an object and assembly.
    #[must_use]
    pub fn format(self, format: Format) -> Self {
        Self { format, ..self }
    }

    /// Compiles for this triple in place of the module's.
    #[must_use]
    pub fn target(self, triple: impl Into<String>) -> Self {
        Self { triple: Some(triple.into()), ..self }
    }

    /// Compiles for this processor, such as `cortex-m4`, in place of the one that the module's functions name.
    #[must_use]
    pub fn cpu(self, cpu: impl Into<String>) -> Self {
        Self { cpu: Some(cpu.into()), ..self }
    }

    /// Uses this relocation model in place of the one in the module's flags. `dso_local` is still believed.
    #[must_use]
    pub fn relocation(self, relocation: Relocation) -> Self {
        Self { relocation: Some(relocation), ..self }
    }

    /// GNU `as`, clang or `llvm-mc`, to make the object of a module with inline or module assembly. Its name tells
    /// which it is. By default, the first on the path of the usual cross assemblers, `clang` and `llvm-mc`.
    ///
    /// ```
    /// use attributor_arm::{Options, compile};
    ///
    /// let module = attributor_ir::Module::parse(r#"target triple = "thumbv7m-none-eabi"  module asm "nop""#)?;
    /// let error = compile(&module, &Options::default().assembler("no-such-as")).unwrap_err();
    /// assert!(error.to_string().contains("no-such-as"));
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    #[must_use]
    pub fn assembler(self, program: impl Into<PathBuf>) -> Self {
        Self { assembler: Some(program.into()), ..self }
    }

    /// Whether a call may rely on what its callee's body does. On by default.
    #[must_use]
    pub fn ipra(self, ipra: bool) -> Self {
        Self { ipra, ..self }
    }

    /// Whether instructions that `minsize` functions repeat are moved out of them, and shared. On by default.
    #[must_use]
    pub fn outline(self, outline: bool) -> Self {
        Self { outline, ..self }
    }

    /// Whether each function gets a section of its own, so that the linker can drop it.
    #[must_use]
    pub fn function_sections(self, function_sections: bool) -> Self {
        Self { function_sections, ..self }
    }

    /// Whether each variable gets a section of its own, so that the linker can drop it.
    #[must_use]
    pub fn data_sections(self, data_sections: bool) -> Self {
        Self { data_sections, ..self }
    }

    /// Whether each function is checked after every pass, and independent checkers prove its allocation and that its
    /// final code keeps to its mask. On by default in debug builds.
    #[must_use]
    pub fn verify(self, verify: bool) -> Self {
        Self { verify, ..self }
    }

    /// Sets the limits and the schedule with which facts and masks are solved. Every setting gives right code.
    #[must_use]
    pub fn engine(self, engine: attributor::engine::Options) -> Self {
        Self { engine, ..self }
    }

    /// A test mode: after each call, the code overwrites every register that the call's mask gives up, and traps if
    /// one that the mask keeps has changed.
    ///
    /// ```
    /// use attributor_arm::{Options, measure};
    ///
    /// let module = attributor_ir::Module::parse(
    ///     r#"target triple = "thumbv7m-none-eabi"
    ///     define i8 @one() { ret i8 1 }
    ///     define i8 @more(i8 %x) { %one = call i8 @one()  %sum = add i8 %x, %one  ret i8 %sum }"#,
    /// )?;
    /// let plain = Options::default().engine(attributor::engine::Options::default().max_iterations(4));
    /// let bytes = |options: &Options| measure(&module, options).map(|footprints| footprints[1].code_bytes);
    /// assert!(bytes(&plain)? < bytes(&plain.audit_calls(true))?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn audit_calls(self, audit_calls: bool) -> Self {
        Self { audit_calls, ..self }
    }
}
