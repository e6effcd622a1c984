//! The module flags that are understood, and what the files of one program must agree on.

use attributor_ir::{FileId, Global, GlobalId, GlobalKind, IdVec, Linkage, Metadata, Module, Node, SourceOffset};

use super::Names;
use crate::{Error, Options};

const MET: &str = "PIC-Level PIE-Level SemanticInterposition min_enum_size wchar_size";

/// For debug info, link-time optimisation and profiles.
const INFORMATIVE: &str = "CFI-Canonical-Jump-Tables CG-Profile Code-Model CodeView DWARF64 Debug-Info-Version \
    Dwarf-Version Large-Data-Threshold SDK-Version Unique-Source-File-Identifier Virtual-Function-Elim";

/// For passes that have run before the code generator, or repeated on each function that they concern.
const OPTIMISER: &str = "CSProfileSummary CodeViewGHash EnableSplitLTOUnit EnableValueProfiling LTOPostLink MemProf* \
    ProfileSummary StrictVTablePointers* ThinLTO UnifiedLTO alloc-token-* arm-eabi-fp-* cfi-normalize-integers \
    debug-info-assignment-tracking direct-access-external-data frame-pointer nosanitize_* openmp uwtable";

/// These mean nothing for ARM and ELF, or only qualify another flag.
const FOREIGN: &str = "MaxTLSAlign RtLibUseGOT cfguard-mechanism indirect_branch_cs_prefix kcfi-* stack-probe-size \
    stack-protector-guard-offset stack-protector-guard-reg winx64-*";

/// A hyphen in these lists stands for a space too.
static UNDERSTOOD: Names = Names::of(&[MET, INFORMATIVE, OPTIMISER, FOREIGN]);

/// Hardening, which these ask for unless they are zero.
static IDLE_AT_ZERO: Names = Names::of(&[
    "branch-protection-pauth-lr branch-target-enforcement guarded-control-stack kcfi sign-return-address*",
]);

/// The bytes of a `wchar_t` in a file from clang that does not say. From version 23 it only notes other sizes.
const USUAL_WCHAR_SIZE: u64 = 4;

const ROPI_OR_RWPI: &str = "clang made this for ROPI or RWPI (-fropi, -frwpi), which is not supported; \
    if it did not, choose a relocation model";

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
            name if IDLE_AT_ZERO.contains(name) => self.value.as_int() == Some(0),
            name => UNDERSTOOD.contains(&name.replace(' ', "-")),
        }
    }
}

/// What one of the module's files says about itself.
struct File<'m> {
    id: FileId,
    flags: Vec<Flag<'m>>,
    /// Where it says that clang wrote it, if nothing else did.
    by_clang: Option<SourceOffset>,
}

impl<'m> File<'m> {
    fn read(module: &'m Module, id: FileId) -> File<'m> {
        let is_clang =
            |node: Node| node.operands().any(|name| name.as_str().is_some_and(|name| name.contains("clang")));
        let writers = || module.file_metadata(id, "llvm.ident");
        let by_clang = writers().next().filter(|_| writers().all(is_clang)).map(Node::offset);
        File { id, flags: module.file_metadata(id, "llvm.module.flags").filter_map(Flag::read).collect(), by_clang }
    }

    /// The value of an integer flag, and where it is given.
    fn number(&self, name: &str) -> Option<(u64, SourceOffset)> {
        let flag = self.flags.iter().find(|flag| flag.name == name)?;
        Some((flag.value.as_int()?, flag.offset))
    }

    fn wchar_size(&self) -> Option<(u64, SourceOffset)> {
        self.number("wchar_size").or(self.by_clang.map(|offset| (USUAL_WCHAR_SIZE, offset)))
    }

    /// The IR does not record `-fropi` or `-frwpi`. They show only in that clang, which otherwise takes each variable
    /// of a program at a fixed address for `dso_local`, does not.
    fn betrays_ropi_or_rwpi(&self, global: &Global) -> bool {
        let is_movable_variable = matches!(global.kind, GlobalKind::Variable(_))
            && global.linkage == Linkage::External
            && global.thread_local.is_none()
            && !global.is_dso_local;
        // Passes and the run-time library declare variables of their own.
        let may_be_movable_anyway = || {
            let is_indirect = matches!(self.number("direct-access-external-data"), Some((0, _)));
            global.is_declaration() && (is_indirect || global.name.as_bytes().starts_with(b"_"))
        };
        is_movable_variable && self.by_clang.is_some() && self.number("PIC Level").is_none() && !may_be_movable_anyway()
    }
}

pub fn check(module: &Module, options: &Options) -> Result<(), Error> {
    let files: IdVec<FileId, File> = module.files().map(|id| File::read(module, id)).collect();
    if let Some(flag) = files.values().iter().flat_map(|file| &file.flags).find(|flag| !flag.is_understood()) {
        let cause = format!("the module flag `{}` is not supported", flag.name.escape_debug());
        return Err(Error::new(cause).at(flag.offset));
    }
    check_agreement(module, files.values(), "wchar_size", File::wchar_size)?;
    check_agreement(module, files.values(), "min_enum_size", |file| file.number("min_enum_size"))?;

    let is_telltale = |&id: &GlobalId| files[module.file_with(id)].betrays_ropi_or_rwpi(&module[id]);
    match module.globals().find(is_telltale).filter(|_| options.relocation.is_none()) {
        Some(variable) => Err(Error::new(ROPI_OR_RWPI).within(&module[variable])),
        None => Ok(()),
    }
}

/// Files that differ in the size of a C type lay out their structures differently.
fn check_agreement<'m>(
    module: &Module,
    files: &[File<'m>],
    name: &str,
    size_in: impl Fn(&File<'m>) -> Option<(u64, SourceOffset)>,
) -> Result<(), Error> {
    let mut sizes = files.iter().filter_map(|file| Some((file.id, size_in(file)?)));
    let Some((first, (usual, _))) = sizes.next() else { return Ok(()) };
    let Some((_, (size, offset))) = sizes.find(|&(_, (size, _))| size != usual) else { return Ok(()) };
    let other = module.file_name(first);
    Err(Error::new(format!("`{name}` is {size} here, but {usual} in {other}; build both with the same flags"))
        .at(offset))
}
