//! Build attributes, which tell a linker what the object needs and which ABI it follows (ADDENDA32 3.3).

use attributor_ir::Module;
use object::write::elf::AttributesWriter;
use object::{Endianness, elf};

use super::text::{Text, directive};
use crate::target::{Arch, Extensions, FloatAbi, Fpu, FpuVersion, Hardware, Isa, Relocation, Target};

/// A tag's name without `Tag_`, its number, and its value.
type Attribute = (&'static str, u8, u8);

/// The attributes in the order of their tags, without those that have the default, 0.
fn attributes(module: &Module, target: &Target) -> impl Iterator<Item = Attribute> {
    let (arch, profile, thumb) = match target.arch {
        Arch::V7A => (10, b'A', 2),
        Arch::V7M => (10, b'M', 2),
        Arch::V7EM => (13, b'M', 2),
        Arch::V8MMain => (17, b'M', 3),
    };
    let lacks_upper_doubles = u8::from(!target.has_upper_doubles);
    let fpu = match target.fpu_version {
        FpuVersion::None => 0,
        FpuVersion::V2 => 2,
        FpuVersion::V3 => 3 + lacks_upper_doubles,
        FpuVersion::V4 => 5 + lacks_upper_doubles,
        FpuVersion::V5 => 7 + lacks_upper_doubles,
    };
    let when = |holds: bool, value: u8| if holds { value } else { 0 };
    let is_movable = target.relocation != Relocation::Static;
    let enum_size = module.module_flag("min_enum_size").map_or(0, |bytes| if bytes == 4 { 2 } else { 1 });
    let all = [
        ("CPU_arch", 6, arch),
        ("CPU_arch_profile", 7, profile),
        ("ARM_ISA_use", 8, when(target.arch == Arch::V7A, 1)),
        ("THUMB_ISA_use", 9, thumb),
        ("FP_arch", 10, fpu),
        ("Advanced_SIMD_arch", 12, when(target.has_neon, 1 + u8::from(target.has_fused_multiply_add))),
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
    ];
    all.into_iter().filter(|&(.., value)| value != 0)
}

fn has_divide_extension(target: &Target) -> bool {
    target.arch == Arch::V7A && (target.has_divide(Isa::A32) || target.has_divide(Isa::Thumb))
}

fn has_dsp_extension(target: &Target) -> bool {
    target.arch == Arch::V8MMain && target.has_dsp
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
    let arch = match target.arch {
        Arch::V7A => "armv7-a",
        Arch::V7M => "armv7-m",
        Arch::V7EM => "armv7e-m",
        Arch::V8MMain => "armv8-m.main",
    };
    directive!(out, ".arch\t{arch}");
    let (hardware, is_application) = (&target.richest, target.arch == Arch::V7A);
    let extensions = [
        ("idiv", is_application && (hardware.divides_in_a32 || hardware.divides_in_thumb)),
        ("sec", is_application && hardware.extensions.contains(Extensions::SECURITY)),
        ("virt", is_application && hardware.extensions.contains(Extensions::VIRTUALISATION)),
        ("mp", is_application && hardware.extensions.contains(Extensions::MULTIPROCESSING)),
        ("dsp", target.arch == Arch::V8MMain && hardware.has_dsp),
    ];
    for (name, _) in extensions.into_iter().filter(|&(_, exists)| exists) {
        directive!(out, ".arch_extension\t{name}");
    }
    directive!(out, ".fpu\t{}", fpu_name(hardware));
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
