//! The processor, floating-point unit and ABI that code is generated for.
//!
//! The triple gives the architecture and the ABI. The hardware is what *all* of the module's functions may use, so a
//! function that asks for more, to be called after a run-time check, never leaks its features into the others.

mod hardware;
#[cfg(test)]
mod tests;
mod triple;

use attributor_ir::{AttrSet, Binding, GlobalId, IdVec, Module, TypeId};
use hardware::Processor;
pub use hardware::{Extensions, FpuVersion, Hardware};
use rustc_hash::FxHashSet;
use triple::Triple;

pub use crate::options::Relocation;
use crate::{Error, Options};

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    A32,
    /// Thumb-2.
    Thumb,
    /// The 16-bit instructions without `it` and `cbz`, and of the 32-bit ones only `bl` and the barriers.
    V6M,
    /// Also `b.w`, `cbz`, `movw`, division and exclusive accesses.
    V8MBase,
}

impl Isa {
    pub fn is_thumb(self) -> bool {
        self != Isa::A32
    }

    /// Whether computing takes 16-bit instructions, which name r0-r7, have no conditions, and mostly set the flags.
    pub fn is_thumb1(self) -> bool {
        matches!(self, Isa::V6M | Isa::V8MBase)
    }
}

/// An architecture profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    V7A,
    V8A,
    V7R,
    V6M,
    V7M,
    V7EM,
    V8MBase,
    V8MMain,
    V81MMain,
}

impl Arch {
    /// Whether this is a Cortex-M, which has no A32.
    pub fn is_microcontroller(self) -> bool {
        !matches!(self, Arch::V7A | Arch::V8A | Arch::V7R)
    }

    fn thumb(self) -> Isa {
        match self {
            Arch::V6M => Isa::V6M,
            Arch::V8MBase => Isa::V8MBase,
            _ => Isa::Thumb,
        }
    }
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

/// The ABI for which a front end has taken the module's structures apart, if that is not the target's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForeignAbi {
    Arm(FloatAbi),
    OtherArchitecture,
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
    pub foreign_abi: Option<ForeignAbi>,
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
    /// Whether Advanced SIMD exists. Only inline assembly uses it.
    pub has_neon: bool,
    /// Whether the M-profile vector extension exists. Only inline assembly uses it.
    pub has_mve: bool,
    /// Whether d16-d31 exist. Only inline assembly uses them.
    pub has_upper_doubles: bool,
    pub fpu_version: FpuVersion,
    /// What *some* function may use, and so what inline assembly may.
    pub richest: Hardware,
    divides_in_a32: bool,
    divides_in_thumb: bool,
    isas: IdVec<GlobalId, Isa>,
}

impl Target {
    /// The target that `module` was made for, unless `options` say otherwise.
    pub fn of(module: &Module, options: &Options) -> Result<Target, Error> {
        let Some(name) = options.triple.as_deref().or(module.triple()) else {
            return Err(Error::new(
                "the module has no `target triple`; choose a target, such as armv7a-linux-gnueabihf",
            ));
        };
        let triple = Triple::parse(name)?;
        check_data_layout(module)?;

        let own_triple = module.triple().and_then(|name| Triple::parse(name).ok());
        let processor = options.cpu.as_deref().map(Processor::named).transpose()?;
        let arch = processor.map(|processor| processor.arch).or(triple.arch).unwrap_or(Arch::V7A);
        if !matches!(arch, Arch::V7A | Arch::V8A) && triple.os == Os::Linux {
            return Err(Error::new(format!("`{name}` needs a Cortex-A processor")));
        }
        let is_retargeted = processor.is_some()
            || own_triple.is_some_and(|own| (own.arch.unwrap_or(Arch::V7A), own.float_abi) != (arch, triple.float_abi));

        let definitions = distinct_definitions(module);
        let described =
            if is_retargeted { Vec::new() } else { described_hardware(module, &definitions, arch, &triple)? };
        let baseline = Hardware::baseline(arch, processor, triple.float_abi);
        let hardware = described.iter().copied().reduce(Hardware::intersection).unwrap_or(baseline);
        if triple.float_abi == FloatAbi::Hard && hardware.fpu_version == FpuVersion::None {
            return Err(Error::new(format!("`{name}` passes floats in VFP registers, but the processor has none")));
        }

        let any_has = |feature| definitions.iter().any(|&(_, attrs)| has_feature(attrs, feature));
        // As for `llc`, features without that register mean `-mtp=soft`.
        let is_thread_register_implied =
            triple.os == Os::Linux && definitions.iter().all(|(_, attrs)| attrs.string("target-features").is_none());
        let foreign_abi = module.triple().and_then(|name| match triple::float_abi_of(name) {
            Some(own) => (own != triple.float_abi).then_some(ForeignAbi::Arm(own)),
            None => Some(ForeignAbi::OtherArchitecture),
        });
        let default_isa = if arch.is_microcontroller() { arch.thumb() } else { triple.isa };
        let usual_isa = own_triple.map_or(default_isa, |own| own.isa);
        let isa_of = |function| match chosen_isa(module, function) {
            Some(isa) if !arch.is_microcontroller() && isa != usual_isa => isa,
            _ => default_isa,
        };
        Ok(Target {
            arch,
            os: triple.os,
            fpu: hardware.fpu(),
            float_abi: triple.float_abi,
            foreign_abi,
            relocation: options.relocation_for(module),
            default_isa,
            has_dsp: hardware.has_dsp,
            has_fused_multiply_add: hardware.fpu_version >= FpuVersion::V4,
            has_thread_register: !arch.is_microcontroller()
                && (is_thread_register_implied || any_has("+read-tp-tpidruro")),
            allows_unaligned: !any_has("+strict-align") && !default_isa.is_thumb1(),
            reserves_r9: any_has("+reserve-r9"),
            has_neon: hardware.has_neon,
            has_mve: hardware.extensions.contains(Extensions::MVE),
            has_upper_doubles: hardware.has_upper_doubles,
            fpu_version: hardware.fpu_version,
            richest: described.into_iter().fold(hardware, Hardware::union),
            divides_in_a32: hardware.divides_in_a32,
            divides_in_thumb: hardware.divides_in_thumb,
            isas: module.globals().map(isa_of).collect(),
        })
    }

    /// The instruction set that `function` is compiled to.
    pub fn isa_of(&self, function: GlobalId) -> Isa {
        self.isas[function]
    }

    /// Whether the name of `global` is certain to mean this very definition, once the object is linked and loaded.
    pub fn binds_exactly(&self, module: &Module, global: GlobalId) -> bool {
        let is_library = self.relocation == Relocation::Pic;
        let binding = if is_library { module.binding_in_shared_library(global) } else { module.binding(global) };
        binding == Binding::Exact
    }

    /// Whether `sdiv` and `udiv` exist in `isa`.
    pub fn has_divide(&self, isa: Isa) -> bool {
        if isa == Isa::A32 { self.divides_in_a32 } else { self.divides_in_thumb }
    }

    /// Whether `vmov` takes an immediate.
    pub fn has_float_immediates(&self) -> bool {
        self.fpu_version >= FpuVersion::V3
    }
}

/// Sizes and offsets were fixed when the module was read, so they must already be ARM's.
fn check_data_layout(module: &Module) -> Result<(), Error> {
    let layout = module.data_layout();
    let is_eight_aligned = |ty| module.layout(ty).is_some_and(|layout| layout.align.bytes() == 8);
    if layout.is_big_endian() || layout.pointer_bits(0) != 32 || !is_eight_aligned(TypeId::I64) {
        return Err(Error::new(
            "the module's `target datalayout` is not that of little-endian ARM EABI, \
             which is \"e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64\"",
        ));
    }
    Ok(())
}

impl Options {
    /// The relocation model that `module` is compiled for: the one that was chosen, or else that of its flags.
    pub fn relocation_for(&self, module: &Module) -> Relocation {
        self.relocation.unwrap_or_else(|| relocation_of(module))
    }
}

fn relocation_of(module: &Module) -> Relocation {
    let is_set = |flag| module.module_flag(flag).is_some_and(|level| level != 0);
    match (is_set("PIE Level"), is_set("PIC Level")) {
        (true, _) => Relocation::Pie,
        (false, true) => Relocation::Pic,
        (false, false) => Relocation::Static,
    }
}

/// One defined function for each set of function attributes.
fn distinct_definitions(module: &Module) -> Vec<(GlobalId, &AttrSet)> {
    let mut seen = FxHashSet::default();
    let attrs_of =
        |id: GlobalId| Some((id, module[module[id].as_function().filter(|it| it.body.is_some())?.attrs].function));
    let definitions = module.globals().filter_map(attrs_of);
    definitions.filter(|&(_, attrs)| seen.insert(attrs)).map(|(id, attrs)| (id, &module[attrs])).collect()
}

pub fn has_feature(attrs: &AttrSet, feature: &str) -> bool {
    // The list is long and is asked about for every function, and a search is much quicker than splitting it.
    attrs.string("target-features").is_some_and(|list| list.contains(feature))
        && features(attrs).any(|each| each == feature)
}

fn features(attrs: &AttrSet) -> impl Iterator<Item = &str> {
    attrs.string("target-features").unwrap_or_default().split(',')
}

/// What each function that describes its hardware may use.
fn described_hardware(
    module: &Module,
    definitions: &[(GlobalId, &AttrSet)],
    arch: Arch,
    triple: &Triple,
) -> Result<Vec<Hardware>, Error> {
    let mut described = Vec::new();
    for &(function, attrs) in definitions {
        let cpu = attrs.string("target-cpu");
        if cpu.is_none() && attrs.string("target-features").is_none() {
            continue;
        }
        check_architecture(attrs, triple).map_err(|error| error.within(&module[function]))?;
        let processor = cpu.and_then(|name| Processor::named(name).ok()).filter(|processor| processor.arch == arch);
        let mut hardware = Hardware::baseline(arch, processor, triple.float_abi);
        // The smallest architectures have no optional parts.
        features(attrs).filter(|_| !arch.thumb().is_thumb1()).for_each(|feature| hardware.apply(feature));
        if attrs.string("use-soft-float") == Some("true") || has_feature(attrs, "+soft-float") {
            hardware.apply("-fpregs");
        }
        described.push(hardware);
    }
    Ok(described)
}

/// Rejects features that name an older architecture than ours, where the triple leaves that open.
fn check_architecture(attrs: &AttrSet, triple: &Triple) -> Result<(), Error> {
    let is_at_least_v7 = triple.arch.is_some() || features(attrs).any(|feature| matches!(feature, "+v7" | "+armv7-a"));
    let is_older =
        |feature: &str| ["+v4", "+v5", "+v6", "+armv4", "+armv5", "+armv6"].iter().any(|it| feature.starts_with(it));
    match features(attrs).find(|feature| !is_at_least_v7 && is_older(feature)) {
        Some(feature) => Err(Error::new(format!("the target feature `{feature}` is not supported"))),
        None => Ok(()),
    }
}

/// The instruction set that a defined function's features name.
fn chosen_isa(module: &Module, function: GlobalId) -> Option<Isa> {
    let function = module[function].as_function().filter(|function| function.body.is_some())?;
    let features = module[module[function.attrs].function].string("target-features")?;
    let sign = features[..features.rfind("thumb-mode")?].bytes().next_back()?;
    Some(if sign == b'+' { Isa::Thumb } else { Isa::A32 })
}
