//! Build attributes, which tell a linker what the object needs and which ABI it follows (ADDENDA32 3.3).

use attributor_ir::Module;
use object::write::elf::AttributesWriter;
use object::{Endianness, elf};

use super::text::{Text, directive};
use crate::target::{Arch, Extensions, FloatAbi, Fpu, FpuVersion, Hardware, Isa, Relocation, Target};

/// A tag's name without `Tag_`, its number, and its value.
type Attribute = (&'static str, u8, u8);

/// The assemblers' name for `arch`, and its `CPU_arch`, `CPU_arch_profile` and `THUMB_ISA_use`.
fn describe(arch: Arch) -> (&'static str, u8, u8, u8) {
    match arch {
        Arch::V7A => ("armv7-a", 10, b'A', 2),
        Arch::V8A => ("armv8-a", 14, b'A', 2),
        Arch::V7R => ("armv7-r", 10, b'R', 2),
        // With `svc`, as in every Cortex-M0.
        Arch::V6M => ("armv6s-m", 12, b'M', 1),
        Arch::V7M => ("armv7-m", 10, b'M', 2),
        Arch::V7EM => ("armv7e-m", 13, b'M', 2),
        Arch::V8MBase => ("armv8-m.base", 16, b'M', 3),
        Arch::V8MMain => ("armv8-m.main", 17, b'M', 3),
        Arch::V81MMain => ("armv8.1-m.main", 21, b'M', 3),
    }
}

/// The attributes in the order of their tags, without those that have the default, 0.
fn attributes(module: &Module, target: &Target) -> impl Iterator<Item = Attribute> {
    let (_, arch, profile, thumb) = describe(target.arch);
    let lacks_upper_doubles = u8::from(!target.has_upper_doubles);
    let fpu = match target.fpu_version {
        FpuVersion::None => 0,
        FpuVersion::V2 => 2,
        FpuVersion::V3 => 3 + lacks_upper_doubles,
        FpuVersion::V4 => 5 + lacks_upper_doubles,
        FpuVersion::V5 => 7 + lacks_upper_doubles,
    };
    let simd = 1 + u8::from(target.fpu_version >= FpuVersion::V4) + u8::from(target.fpu_version >= FpuVersion::V5);
    let when = |holds: bool, value: u8| if holds { value } else { 0 };
    let is_movable = target.relocation != Relocation::Static;
    let enum_size = module.module_flag("min_enum_size").map_or(0, |bytes| if bytes == 4 { 2 } else { 1 });
    let all = [
        ("CPU_arch", 6, arch),
        ("CPU_arch_profile", 7, profile),
        ("ARM_ISA_use", 8, when(!target.arch.is_microcontroller(), 1)),
        ("THUMB_ISA_use", 9, thumb),
        ("FP_arch", 10, fpu),
        ("Advanced_SIMD_arch", 12, when(target.has_neon, simd)),
        ("ABI_PCS_R9_use", 14, when(target.reserves_r9, 3)),
        ("ABI_PCS_RW_data", 15, when(is_movable, 1)),
        ("ABI_PCS_RO_data", 16, when(is_movable, 1)),
        ("ABI_PCS_GOT_use", 17, 1 + u8::from(is_movable)),
        ("ABI_PCS_wchar_t", 18, module.module_flag("wchar_size").map_or(0, |bytes| if bytes == 2 { 2 } else { 4 })),
        ("ABI_FP_denormal", 20, 1),
        ("ABI_FP_number_model", 23, 3),
        ("ABI_align_needed", 24, 1),
        ("ABI_align_preserved", 25, 1),
        ("ABI_enum_size", 26, enum_size),
        ("ABI_HardFP_use", 27, when(target.fpu == Fpu::SingleOnly, 1)),
        ("ABI_VFP_args", 28, when(target.float_abi == FloatAbi::Hard, 1)),
        ("CPU_unaligned_access", 34, when(target.allows_unaligned, 1)),
        ("DIV_use", 44, when(has_divide_extension(target), 2)),
        ("DSP_extension", 46, when(has_dsp_extension(target), 1)),
        ("MVE_arch", 48, when(target.has_mve, 1 + u8::from(target.richest.extensions.contains(Extensions::MVE_FLOAT)))),
    ];
    all.into_iter().filter(|&(.., value)| value != 0)
}

fn has_divide_extension(target: &Target) -> bool {
    match target.arch {
        Arch::V7A => target.has_divide(Isa::A32) || target.has_divide(Isa::Thumb),
        arch => arch == Arch::V7R && target.has_divide(Isa::A32),
    }
}

fn has_dsp_extension(target: &Target) -> bool {
    matches!(target.arch, Arch::V8MMain | Arch::V81MMain) && target.has_dsp
}

/// The contents of `.ARM.attributes`.
pub fn encode(module: &Module, target: &Target) -> Vec<u8> {
    let mut writer = AttributesWriter::new(Endianness::Little);
    writer.start_subsection(b"aeabi");
    writer.start_subsubsection(elf::Tag_File);
    for (_, tag, value) in attributes(module, target) {
        writer.write_attribute_tag(tag.into());
        writer.write_attribute_integer(value.into());
    }
    writer.end_subsubsection();
    writer.end_subsection();
    writer.data()
}

/// Appends the directives that tell an assembler which instructions exist, and the attributes.
pub fn print(module: &Module, target: &Target, out: &mut Text) {
    let (arch, hardware) = (target.arch, &target.richest);
    directive!(out, ".arch\t{}", describe(arch).0);
    directive!(out, ".fpu\t{}", fpu_name(hardware));
    let has = |extension| hardware.extensions.contains(extension);
    let extensions = [
        ("idiv", arch == Arch::V7A && (hardware.divides_in_a32 || hardware.divides_in_thumb)),
        ("idiv", arch == Arch::V7R && hardware.divides_in_a32),
        ("sec", arch == Arch::V7A && has(Extensions::SECURITY)),
        ("virt", arch == Arch::V7A && has(Extensions::VIRTUALISATION)),
        ("mp", arch == Arch::V7A && has(Extensions::MULTIPROCESSING)),
        ("crc", arch == Arch::V8A && has(Extensions::CRC)),
        ("crypto", arch == Arch::V8A && has(Extensions::CRYPTO)),
        ("dsp", matches!(arch, Arch::V8MMain | Arch::V81MMain) && hardware.has_dsp),
        ("mve", arch == Arch::V81MMain && has(Extensions::MVE)),
        ("mve.fp", arch == Arch::V81MMain && has(Extensions::MVE_FLOAT)),
    ];
    for (name, _) in extensions.into_iter().filter(|&(_, exists)| exists) {
        directive!(out, ".arch_extension\t{name}");
    }
    for (name, tag, value) in attributes(module, target) {
        directive!(out, ".eabi_attribute\t{tag}, {value}\t@ Tag_{name}");
    }
}

fn fpu_name(hardware: &Hardware) -> &'static str {
    let [single, small, large, neon] = match hardware.fpu_version {
        FpuVersion::None => return "softvfp",
        FpuVersion::V2 => return "vfpv2",
        FpuVersion::V3 => ["vfpv3xd", "vfpv3-d16", "vfpv3", "neon"],
        FpuVersion::V4 => ["fpv4-sp-d16", "vfpv4-d16", "vfpv4", "neon-vfpv4"],
        FpuVersion::V5 => ["fpv5-sp-d16", "fpv5-d16", "fp-armv8", "neon-fp-armv8"],
    };
    match hardware.fpu() {
        Fpu::SingleOnly => single,
        _ if hardware.has_neon => neon,
        _ if hardware.has_upper_doubles => large,
        _ => small,
    }
}
