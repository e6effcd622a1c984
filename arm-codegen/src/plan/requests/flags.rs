//! The module flags that are understood, and what the files of one program must agree on.

use attributor_ir::{GlobalKind, Linkage, Metadata, Module, Node, SourceOffset};
use rustc_hash::{FxHashMap, FxHashSet};

use super::is_listed;
use crate::{Error, Options};

const MET: [&str; 5] = ["PIC Level", "PIE Level", "SemanticInterposition", "min_enum_size", "wchar_size"];

/// For debug info, link-time optimisation and profiles.
const INFORMATIVE: [&str; 11] = [
    "CFI Canonical Jump Tables",
    "CG Profile",
    "Code Model",
    "Debug Info Version",
    "Dwarf Version",
    "Large Data Threshold",
    "SDK Version",
    "Unique Source File Identifier",
    "Virtual Function Elim",
    "CodeView",
    "DWARF64",
];

/// For passes that have run before the code generator, or repeated on each function that they concern.
const OPTIMISER: &str = "CSProfileSummary CodeViewGHash EnableSplitLTOUnit EnableValueProfiling LTOPostLink MemProf* \
    ProfileSummary StrictVTablePointers* ThinLTO UnifiedLTO alloc-token-* arm-eabi-fp-* cfi-normalize-integers \
    debug-info-assignment-tracking direct-access-external-data frame-pointer nosanitize_* openmp uwtable";

/// These mean nothing for ARM and ELF, or only qualify another flag.
const FOREIGN: &str = "MaxTLSAlign RtLibUseGOT cfguard-mechanism indirect_branch_cs_prefix kcfi-* stack-probe-size \
    stack-protector-guard-offset stack-protector-guard-reg winx64-*";

/// Hardening, which these ask for unless they are zero.
const IDLE_AT_ZERO: &str = "branch-protection-pauth-lr branch-target-enforcement guarded-control-stack kcfi \
    sign-return-address*";

/// The bytes of a `wchar_t` in a file from clang that does not say. From version 23 it only notes other sizes.
const USUAL_WCHAR_SIZE: u64 = 4;

struct Flag<'m> {
    name: String,
    value: Metadata<'m>,
    offset: SourceOffset,
}

impl<'m> Flag<'m> {
    fn read(node: Node<'m>) -> Option<Flag<'m>> {
        let mut operands = node.operands().skip(1);
        Some(Flag { name: operands.next()?.as_str()?.into_owned(), value: operands.next()?, offset: node.offset() })
    }

    fn is_understood(&self) -> bool {
        let is_one_of = |values: &[&str]| self.value.as_str().is_some_and(|value| values.contains(&&*value));
        match self.name.as_str() {
            "target-abi" => is_one_of(&["", "aapcs", "aapcs-linux", "aapcs-vfp"]),
            "stack-protector-guard" => is_one_of(&["global"]),
            "stack-protector-guard-symbol" => is_one_of(&["__stack_chk_guard"]),
            "override-stack-alignment" => self.value.as_int() == Some(8),
            name if is_listed(&[IDLE_AT_ZERO], name) => self.value.as_int() == Some(0),
            name => MET.contains(&name) || INFORMATIVE.contains(&name) || is_listed(&[OPTIMISER, FOREIGN], name),
        }
    }
}

pub fn check(module: &Module, options: &Options) -> Result<(), Error> {
    let flags: Vec<Flag> = module.named_metadata("llvm.module.flags").filter_map(Flag::read).collect();
    if let Some(Flag { name, offset, .. }) = flags.iter().find(|flag| !flag.is_understood()) {
        return Err(Error::new(format!("the module flag `{}` is not supported", name.escape_debug())).at(*offset));
    }
    let values_of = |name: &str| -> Vec<_> {
        flags
            .iter()
            .filter(|flag| flag.name == name)
            .filter_map(|flag| Some((flag.offset, flag.value.as_int()?)))
            .collect()
    };
    let clang_files = files_from_clang(module);
    let mut wchar_sizes = values_of("wchar_size");
    let stating: FxHashSet<_> = wchar_sizes.iter().map(|&(offset, _)| module.position(offset).file).collect();
    let silent = clang_files.iter().filter(|&(file, _)| !stating.contains(file));
    wchar_sizes.extend(silent.map(|(_, &offset)| (offset, USUAL_WCHAR_SIZE)));
    check_agreement(module, "wchar_size", wchar_sizes)?;
    check_agreement(module, "min_enum_size", values_of("min_enum_size"))?;
    if options.relocation.is_some() || module.module_flag("PIC Level").is_some() || clang_files.is_empty() {
        return Ok(());
    }
    check_static_addresses(module, &clang_files)
}

/// The name of each file that only clang has written, with the place that says so.
fn files_from_clang(module: &Module) -> FxHashMap<String, SourceOffset> {
    let is_clang = |node: &Node| node.operands().any(|name| name.as_str().is_some_and(|name| name.contains("clang")));
    let (ours, others): (Vec<_>, Vec<_>) = module.named_metadata("llvm.ident").partition(is_clang);
    let mut files: FxHashMap<_, _> =
        ours.iter().map(|node| (module.position(node.offset()).file, node.offset())).collect();
    others.iter().for_each(|node| _ = files.remove(&module.position(node.offset()).file));
    files
}

/// Files that differ in the size of a C type lay out their structures differently.
fn check_agreement(module: &Module, name: &str, mut values: Vec<(SourceOffset, u64)>) -> Result<(), Error> {
    values.sort_unstable();
    let Some(&[(first_offset, first), (offset, value)]) = values.array_windows().find(|[a, b]| a.1 != b.1) else {
        return Ok(());
    };
    let other = module.position(first_offset).file;
    Err(Error::new(format!("`{name}` is {value} here, but {first} in {other}; build both with the same flags"))
        .at(offset))
}

/// The IR does not record `-fropi` or `-frwpi`. They show only in that clang, which otherwise takes each variable of a
/// program at a fixed address for `dso_local`, does not.
fn check_static_addresses(module: &Module, clang_files: &FxHashMap<String, SourceOffset>) -> Result<(), Error> {
    let declarations_are_direct = module.module_flag("direct-access-external-data") != Some(0);
    for global in module.globals().map(|id| &module[id]) {
        // Passes and the run-time library declare variables of their own.
        let is_telling =
            !global.is_declaration() || (declarations_are_direct && !global.name.as_bytes().starts_with(b"_"));
        if matches!(global.kind, GlobalKind::Variable(_))
            && global.linkage == Linkage::External
            && global.thread_local.is_none()
            && !global.is_dso_local
            && is_telling
            && clang_files.contains_key(&module.position(global.offset).file)
        {
            let cause = "clang made this for ROPI or RWPI (-fropi, -frwpi), which is not supported; \
                         if it did not, choose a relocation model";
            return Err(Error::new(cause).within(global));
        }
    }
    Ok(())
}
