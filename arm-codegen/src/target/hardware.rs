//! The optional parts of a processor, from its name and from LLVM's feature strings.

use super::{Arch, FloatAbi, Fpu};
use crate::Error;

/// A generation of the floating-point architecture. Each includes the earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FpuVersion {
    None,
    V2,
    V3,
    V4,
    V5,
}

/// A processor that can be chosen by name.
pub struct Processor {
    name: &'static str,
    pub arch: Arch,
    /// What it always has beyond its architecture.
    features: &'static [&'static str],
    /// The smallest FPU that it is built with, if it has one at all.
    fpu: &'static str,
}

const SECURE: &[&str] = &["+trustzone"];
const MULTIPROCESSOR: &[&str] = &["+trustzone", "+mp"];
const VIRTUALISED: &[&str] = &["+armv7ve"];

const PROCESSORS: &[Processor] = &[
    Processor { name: "cortex-a5", arch: Arch::V7A, features: MULTIPROCESSOR, fpu: "+vfp4d16" },
    Processor { name: "cortex-a7", arch: Arch::V7A, features: VIRTUALISED, fpu: "+vfp4d16" },
    Processor { name: "cortex-a8", arch: Arch::V7A, features: SECURE, fpu: "+vfp3" },
    Processor { name: "cortex-a9", arch: Arch::V7A, features: MULTIPROCESSOR, fpu: "+vfp3d16" },
    Processor { name: "cortex-a12", arch: Arch::V7A, features: VIRTUALISED, fpu: "+vfp4" },
    Processor { name: "cortex-a15", arch: Arch::V7A, features: VIRTUALISED, fpu: "+vfp4" },
    Processor { name: "cortex-a17", arch: Arch::V7A, features: VIRTUALISED, fpu: "+vfp4" },
    Processor { name: "cortex-a32", arch: Arch::V8A, features: &["+crc"], fpu: "+fp-armv8" },
    Processor { name: "cortex-a35", arch: Arch::V8A, features: &["+crc"], fpu: "+fp-armv8" },
    Processor { name: "cortex-a53", arch: Arch::V8A, features: &["+crc"], fpu: "+fp-armv8" },
    Processor { name: "cortex-a55", arch: Arch::V8A, features: &["+crc"], fpu: "+fp-armv8" },
    Processor { name: "cortex-a57", arch: Arch::V8A, features: &["+crc"], fpu: "+fp-armv8" },
    Processor { name: "cortex-a72", arch: Arch::V8A, features: &["+crc"], fpu: "+fp-armv8" },
    Processor { name: "cortex-a73", arch: Arch::V8A, features: &["+crc"], fpu: "+fp-armv8" },
    Processor { name: "cortex-r4", arch: Arch::V7R, features: &[], fpu: "-fpregs" },
    Processor { name: "cortex-r4f", arch: Arch::V7R, features: &[], fpu: "+vfp3d16" },
    Processor { name: "cortex-r5", arch: Arch::V7R, features: &["+hwdiv-arm"], fpu: "+vfp3d16sp" },
    Processor { name: "cortex-m0", arch: Arch::V6M, features: &[], fpu: "-fpregs" },
    Processor { name: "cortex-m0plus", arch: Arch::V6M, features: &[], fpu: "-fpregs" },
    Processor { name: "cortex-m1", arch: Arch::V6M, features: &[], fpu: "-fpregs" },
    Processor { name: "cortex-m3", arch: Arch::V7M, features: &[], fpu: "-fpregs" },
    Processor { name: "cortex-m4", arch: Arch::V7EM, features: &[], fpu: "+vfp4d16sp" },
    Processor { name: "cortex-m7", arch: Arch::V7EM, features: &[], fpu: "+fp-armv8d16sp" },
    Processor { name: "cortex-m23", arch: Arch::V8MBase, features: &[], fpu: "-fpregs" },
    Processor { name: "cortex-m33", arch: Arch::V8MMain, features: &["+dsp"], fpu: "+fp-armv8d16sp" },
    Processor { name: "cortex-m55", arch: Arch::V81MMain, features: &["+dsp"], fpu: "+fp-armv8d16" },
    Processor { name: "cortex-m85", arch: Arch::V81MMain, features: &["+dsp"], fpu: "+fp-armv8d16" },
];

impl Processor {
    pub fn named(name: &str) -> Result<&'static Processor, Error> {
        PROCESSORS.iter().find(|processor| processor.name == name).ok_or_else(|| {
            let names: Vec<_> = PROCESSORS.iter().map(|processor| processor.name).collect();
            Error::new(format!("the processor `{name}` is not supported; the processors are {}", names.join(", ")))
        })
    }
}

/// Which optional parts exist.
#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    pub fpu_version: FpuVersion,
    has_doubles: bool,
    pub has_upper_doubles: bool,
    pub has_neon: bool,
    pub has_dsp: bool,
    pub divides_in_a32: bool,
    pub divides_in_thumb: bool,
    pub extensions: Extensions,
}

bitflags::bitflags! {
    /// Parts that only assembly uses.
    #[derive(Clone, Copy, Debug)]
    pub struct Extensions: u8 {
        /// `smc`
        const SECURITY = 1;
        /// `hvc`, `eret` and the banked registers.
        const VIRTUALISATION = 2;
        /// `pldw`
        const MULTIPROCESSING = 4;
        const CRC = 8;
        const CRYPTO = 16;
        const MVE = 32;
        const MVE_FLOAT = 64;
    }
}

impl Hardware {
    /// What is certain without features. Every FPU is optional, so only the hard-float ABI proves that there is one.
    pub fn baseline(arch: Arch, processor: Option<&Processor>, float_abi: FloatAbi) -> Hardware {
        let mut hardware = Hardware {
            fpu_version: FpuVersion::None,
            has_doubles: false,
            has_upper_doubles: false,
            has_neon: false,
            has_dsp: !arch.is_microcontroller() || arch == Arch::V7EM,
            divides_in_a32: false,
            divides_in_thumb: !matches!(arch, Arch::V7A | Arch::V6M),
            extensions: Extensions::empty(),
        };
        if arch == Arch::V8A {
            hardware.apply("+armv7ve");
        }
        processor.iter().flat_map(|processor| processor.features).for_each(|feature| hardware.apply(feature));
        if float_abi == FloatAbi::Hard {
            hardware.apply(match (processor, arch) {
                (Some(processor), _) => processor.fpu,
                (None, Arch::V7A) => "+vfp3d16",
                (None, Arch::V8A) => "+fp-armv8",
                (None, Arch::V7R) => "+vfp3d16sp",
                (None, Arch::V6M | Arch::V7M | Arch::V8MBase) => "-fpregs",
                (None, Arch::V7EM) => "+vfp4d16sp",
                (None, Arch::V8MMain | Arch::V81MMain) => "+fp-armv8d16sp",
            });
        }
        hardware
    }

    pub fn fpu(&self) -> Fpu {
        match self.fpu_version {
            FpuVersion::None => Fpu::None,
            _ if self.has_doubles => Fpu::Double,
            _ => Fpu::SingleOnly,
        }
    }

    /// Turns on a feature with all that it needs, or turns it off with all that needs it. Others are ignored.
    pub fn apply(&mut self, feature: &str) {
        let Some((sign, name)) = feature.split_at_checked(1) else { return };
        let is_on = sign == "+";
        match name {
            "dsp" => self.has_dsp = is_on,
            "hwdiv" => self.divides_in_thumb = is_on,
            "hwdiv-arm" => self.divides_in_a32 = is_on,
            "trustzone" => self.extensions.set(Extensions::SECURITY, is_on),
            "mp" => self.extensions.set(Extensions::MULTIPROCESSING, is_on),
            "crc" => self.extensions.set(Extensions::CRC, is_on),
            "aes" | "sha2" | "crypto" => self.extensions.set(Extensions::CRYPTO, is_on),
            "mve" if !is_on => self.extensions -= Extensions::MVE | Extensions::MVE_FLOAT,
            "mve" => self.extensions |= Extensions::MVE,
            "mve.fp" if is_on => self.extensions |= Extensions::MVE | Extensions::MVE_FLOAT,
            "virtualization" if is_on => {
                self.extensions |= Extensions::VIRTUALISATION;
                (self.divides_in_a32, self.divides_in_thumb) = (true, true);
            }
            "armv7ve" if is_on => ["+trustzone", "+mp", "+virtualization"].iter().for_each(|part| self.apply(part)),
            "fp64" => self.has_doubles = is_on,
            "d32" => self.has_upper_doubles = is_on,
            "fpregs" if !is_on => self.fpu_version = FpuVersion::None,
            "neon" if is_on => {
                self.apply("+vfp3");
                self.has_neon = true;
            }
            "neon" => self.has_neon = false,
            _ => self.apply_fpu(name, is_on),
        }
        self.has_upper_doubles &= self.fpu() == Fpu::Double || is_on;
        self.has_neon &= self.has_upper_doubles;
    }

    /// An FPU's name is its generation, then `d16` if it lacks d16-d31, then `sp` if it lacks double precision.
    fn apply_fpu(&mut self, name: &str, is_on: bool) {
        use FpuVersion::*;
        let generations = [("vfp2", V2, None), ("vfp3", V3, V2), ("vfp4", V4, V3), ("fp-armv8", V5, V4)];
        for (stem, version, previous) in generations {
            let Some(variant @ ("" | "sp" | "d16" | "d16sp")) = name.strip_prefix(stem) else { continue };
            let (is_small, is_single) = (version == V2 || variant.starts_with("d16"), variant.ends_with("sp"));
            if is_on {
                self.fpu_version = self.fpu_version.max(version);
                self.has_doubles |= !is_single;
                self.has_upper_doubles |= !is_small;
            } else if is_small && is_single {
                self.fpu_version = self.fpu_version.min(previous);
            }
        }
    }

    pub fn intersection(self, other: Hardware) -> Hardware {
        Hardware {
            fpu_version: self.fpu_version.min(other.fpu_version),
            has_doubles: self.has_doubles && other.has_doubles,
            has_upper_doubles: self.has_upper_doubles && other.has_upper_doubles,
            has_neon: self.has_neon && other.has_neon,
            has_dsp: self.has_dsp && other.has_dsp,
            divides_in_a32: self.divides_in_a32 && other.divides_in_a32,
            divides_in_thumb: self.divides_in_thumb && other.divides_in_thumb,
            extensions: self.extensions & other.extensions,
        }
    }

    pub fn union(self, other: Hardware) -> Hardware {
        Hardware {
            fpu_version: self.fpu_version.max(other.fpu_version),
            has_doubles: self.has_doubles || other.has_doubles,
            has_upper_doubles: self.has_upper_doubles || other.has_upper_doubles,
            has_neon: self.has_neon || other.has_neon,
            has_dsp: self.has_dsp || other.has_dsp,
            divides_in_a32: self.divides_in_a32 || other.divides_in_a32,
            divides_in_thumb: self.divides_in_thumb || other.divides_in_thumb,
            extensions: self.extensions | other.extensions,
        }
    }
}
