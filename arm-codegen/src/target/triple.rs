//! Reads a target triple.

use super::{Arch, FloatAbi, Isa, Os};
use crate::Error;

/// What a supported triple says.
#[derive(Clone, Copy)]
pub struct Triple {
    /// None for a bare `arm` or `thumb`.
    pub arch: Option<Arch>,
    pub isa: Isa,
    pub os: Os,
    pub float_abi: FloatAbi,
}

impl Triple {
    pub fn parse(name: &str) -> Result<Triple, Error> {
        Triple::supported(name).ok_or_else(|| {
            Error::new(format!(
                "the target `{name}` is not supported; the targets are armv7a, thumbv7a, armv8a or thumbv8a with \
                 -linux-gnueabi[hf], -linux-musleabi[hf] or -none-eabi[hf], and armv7r, thumbv7r, thumbv6m, thumbv7m, \
                 thumbv7em, thumbv8m.base, thumbv8m.main or thumbv8.1m.main with -none-eabi[hf]"
            ))
        })
    }

    fn supported(name: &str) -> Option<Triple> {
        let parts: Vec<&str> = name.split('-').collect();
        let [machine, vendor_and_system @ .., environment] = &parts[..] else { return None };
        let (isa, version) = match machine.strip_prefix("thumb") {
            Some(version) => (Isa::Thumb, version),
            None => (Isa::A32, machine.strip_prefix("arm")?),
        };
        let arch = match version {
            "" => None,
            "v7" | "v7a" | "v7l" | "v7hl" | "v7ve" | "v7neon" => Some(Arch::V7A),
            "v8" | "v8a" | "v8l" | "v8.1a" | "v8.2a" => Some(Arch::V8A),
            "v7r" => Some(Arch::V7R),
            "v6m" | "v6sm" => Some(Arch::V6M),
            "v8m.base" => Some(Arch::V8MBase),
            "v8.1m.main" => Some(Arch::V81MMain),
            "v7m" => Some(Arch::V7M),
            "v7em" => Some(Arch::V7EM),
            "v8m.main" => Some(Arch::V8MMain),
            _ => return None,
        };
        let system = vendor_and_system.last().map(|system| without_version(system));
        let os = match (system, without_version(environment).trim_end_matches("hf")) {
            (Some("linux"), "gnueabi" | "musleabi" | "eabi") => Os::Linux,
            (None | Some("none" | "unknown" | ""), "eabi") => Os::BareMetal,
            _ => return None,
        };
        Some(Triple { arch, isa, os, float_abi: float_abi_of(name)? })
    }
}

/// Where code for the triple `name` passes floats, if that is for some ARM EABI, supported or not.
pub fn float_abi_of(name: &str) -> Option<FloatAbi> {
    let environment = name.rsplit('-').next().filter(|last| last.contains("eabi"))?;
    let is_arm = name.starts_with("arm") || name.starts_with("thumb");
    is_arm.then_some(if environment.contains("eabihf") { FloatAbi::Hard } else { FloatAbi::Soft })
}

/// Zig writes `linux5.10.0` and `gnueabihf2.34.0`.
fn without_version(part: &str) -> &str {
    part.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.')
}
