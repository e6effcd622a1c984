//! The processor, floating-point unit and ABI that code is generated for.

use attributor_ir::{GlobalId, Module};

use crate::{Error, Options};

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    A32,
    Thumb,
}

/// An architecture profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    V7A,
    V7M,
    V7EM,
    V8MMain,
}

/// Which precisions the hardware computes in. With any FPU, d0-d15 can be loaded, stored and moved to core registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fpu {
    None,
    SingleOnly,
    Double,
}

/// Where the C convention passes floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatAbi {
    Soft,
    Hard,
}

/// What the object may be linked into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relocation {
    Static,
    /// A position-independent executable.
    Pie,
    /// A shared library.
    Pic,
}

/// The environment that the code runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Os {
    Linux,
    BareMetal,
}

/// All that code generation needs to know about the machine.
#[derive(Clone, Debug)]
pub struct Target {
    pub arch: Arch,
    pub os: Os,
    pub fpu: Fpu,
    pub float_abi: FloatAbi,
    pub relocation: Relocation,
    /// The instruction set of functions that do not choose one.
    pub default_isa: Isa,
    pub has_dsp: bool,
    pub has_fused_multiply_add: bool,
    /// Whether `mrc` reads the thread pointer; otherwise `__aeabi_read_tp` does.
    pub has_thread_register: bool,
    /// Whether `ldr` and `ldrh` may use any address.
    pub allows_unaligned: bool,
    /// Whether r9 belongs to the platform.
    pub reserves_r9: bool,
    divides_in_a32: bool,
    divides_in_thumb: bool,
}

impl Target {
    /// The target that `module` was made for, unless `options` say otherwise.
    pub fn of(module: &Module, _options: &Options) -> Result<Target, Error> {
        let is_thumb = module.triple().is_some_and(|triple| triple.starts_with("thumb"));
        Ok(Target {
            arch: Arch::V7A,
            os: Os::Linux,
            fpu: Fpu::Double,
            float_abi: FloatAbi::Hard,
            relocation: Relocation::Static,
            default_isa: if is_thumb { Isa::Thumb } else { Isa::A32 },
            has_dsp: true,
            has_fused_multiply_add: false,
            has_thread_register: true,
            allows_unaligned: true,
            reserves_r9: false,
            divides_in_a32: false,
            divides_in_thumb: false,
        })
    }

    /// The instruction set that `function` is compiled to.
    pub fn isa_of(&self, _module: &Module, _function: GlobalId) -> Isa {
        self.default_isa
    }

    /// Whether `sdiv` and `udiv` exist in `isa`.
    pub fn has_divide(&self, isa: Isa) -> bool {
        if isa == Isa::A32 { self.divides_in_a32 } else { self.divides_in_thumb }
    }
}
