//! Closes a program: only its entry points stay visible from outside.
//!
//! The program is still linked with a C library and a runtime, and its own assembly is not understood here. So whatever
//! those can know by name stays as well.

use rustc_hash::FxHashSet;

use super::LinkError;
use crate::global_uses::AssemblyNames;
use crate::{Constant, Global, GlobalId, IdVec, Linkage, Module, Name, Visibility, library};

/// What a library uses by name, beside the functions of its [families](crate::library).
const RUNTIME_SYMBOLS: &str = "abort raise stdin stdout stderr rust_eh_personality";
/// The mangled starts of C++'s `operator new`, `new[]`, `delete` and `delete[]`, and of the functions in `std`.
const REPLACEABLE_IN_CPP: [&[u8]; 5] = [b"_Znw", b"_Zna", b"_Zdl", b"_Zda", b"_ZSt"];
/// In the symbols of the allocator and the panic handler, which Rust's own libraries call.
const RUST_RUNTIME: &[u8] = b"7___rustc";

/// The name of a definition that other objects could use until [`Module::internalize`] made it local or dropped it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HiddenName {
    /// The name that was public.
    pub name: Name,
    /// Whether it named a thread-local variable.
    pub is_thread_local: bool,
}

/// Whole programs.
impl Module {
    /// Makes every definition but the `entry_points` local, and drops what they cannot reach.
    ///
    /// These stay too, because code that is not IR may know them: members of `llvm.used` and `llvm.compiler.used`,
    /// names that occur in assembly, globals that are [placed](Module::is_placed), unmangled names that start with `_`, and replacements
    /// for [library functions](crate::library), which the rest of the library or generated code may call.
    ///
    /// ```
    /// use attributor_ir::{Linkage, Module};
    ///
    /// let module = Module::parse(
    ///     "define void @main() { call void @used() ret void }
    ///      define void @used() { ret void }
    ///      define void @unused() { ret void }",
    /// )?;
    /// let program = module.internalize(["main"])?;
    /// assert_eq!(program[program.global_named("used").unwrap()].linkage, Linkage::Internal);
    /// assert_eq!(program.global_named("unused"), None);
    /// assert!(program.hidden_names().iter().map(|hidden| hidden.name.to_string()).eq(["unused", "used"]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn internalize(mut self, entry_points: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Self, LinkError> {
        let mut is_kept = self.known_outside();
        for name in entry_points {
            let defined = self.global_named(&name).filter(|&global| self[global].is_defined_here());
            is_kept[defined.ok_or_else(|| LinkError::Undefined(Name(name.as_ref().into())))?] = true;
        }
        for (global, &is_kept) in self.globals.values_mut().iter_mut().zip(is_kept.values()) {
            if is_kept {
                // Unlike a weak definition, a link-once one may be dropped if nothing uses it.
                global.linkage = match global.linkage {
                    Linkage::LinkOnce => Linkage::Weak,
                    Linkage::LinkOnceOdr => Linkage::WeakOdr,
                    other => other,
                };
            } else if global.is_defined_here() {
                if is_the_only_copy(global) {
                    let is_thread_local = global.thread_local.is_some();
                    self.hidden_names.push(HiddenName { name: global.name.clone(), is_thread_local });
                }
                global.linkage = if global.linkage.is_local() { global.linkage } else { Linkage::Internal };
                (global.visibility, global.is_dso_local, global.comdat) = (Visibility::Default, true, None);
            }
        }
        self.hidden_names.sort_unstable_by(|first, second| first.name.cmp(&second.name));
        self.retain_reachable(|global| is_kept[global]);
        Ok(self)
    }

    /// The names that [`Module::internalize`] has hidden, sorted. If another object uses one of them, the program was
    /// not whole. Inline functions and templates are not among them, as each object that uses one has a copy.
    pub fn hidden_names(&self) -> &[HiddenName] {
        &self.hidden_names
    }

    fn known_outside(&self) -> IdVec<GlobalId, bool> {
        let assembly = AssemblyNames::of(self);
        let names: FxHashSet<_> = RUNTIME_SYMBOLS.split(' ').map(str::as_bytes).collect();
        let is_known = |global: &Global| {
            let name = global.name.as_bytes();
            let is_reserved = name.starts_with(b"_") && !name.starts_with(b"_Z") && !name.starts_with(b"_R");
            let is_public_and_known = is_reserved
                || global.linkage == Linkage::Appending
                || REPLACEABLE_IN_CPP.iter().any(|start| name.starts_with(start))
                || name.windows(RUST_RUNTIME.len()).any(|part| part == RUST_RUNTIME)
                || library::replaced_family(self, global).is_some();
            let is_discardable = matches!(global.linkage, Linkage::LinkOnce | Linkage::LinkOnceOdr);
            let is_named = || {
                names.contains(name)
                    || assembly.may_name(global)
                    || self.is_named_by_native_code(global)
                    || is_public_and_known && !is_discardable
            };
            global.is_defined_here()
                && (self.is_placed(global) && !is_discardable || !global.linkage.is_local() && is_named())
        };
        let mut is_kept: IdVec<_, _> = self.globals.values().iter().map(is_known).collect();
        self.used_globals().for_each(|global| is_kept[global] = true);
        let trap_functions = self.attr_sets.values().iter().filter_map(|attrs| attrs.string("trap-func-name"));
        trap_functions.filter_map(|name| self.global_named(name)).for_each(|global| is_kept[global] = true);
        is_kept
    }

    /// The members of `llvm.used` and `llvm.compiler.used`.
    pub(super) fn used_globals(&self) -> impl Iterator<Item = GlobalId> {
        let is_list = |global: &&Global| matches!(global.name.as_bytes(), b"llvm.used" | b"llvm.compiler.used");
        let lists = self.globals.values().iter().filter(is_list).filter_map(|list| self.constant(list.initializer()?));
        lists.flat_map(Constant::operands).filter_map(|member| self.base_of(member))
    }
}

/// Whether another object that has the name of the definition `global` must mean this very one, or replace it.
fn is_the_only_copy(global: &Global) -> bool {
    let is_public = matches!(global.linkage, Linkage::External | Linkage::Weak | Linkage::Common);
    is_public && !global.is_unnamed && global.comdat.is_none()
}
