//! Makes one program of several modules, as a static linker would of their object files.
//!
//! 1. [`symbols`] picks the one global that each public name stands for.
//! 2. [`join`] puts all globals, chosen or not, into one module, in which every reference goes to the chosen one.
//! 3. [`sweep`] drops those that were not chosen, unless an alias or a block's address still needs that very body.
//!
//! The files keep their text, so positions and debug information still work, but there is no one text to write.

mod error;
mod internalize;
mod join;
mod sweep;
mod symbols;

pub use self::error::LinkError;
use self::symbols::Resolution;
use crate::{Module, limits};

/// Linking.
impl Module {
    /// Links `modules` into one.
    ///
    /// A strong definition beats a `common` one, which beats a weak one; among equals the first wins, as does the first
    /// of two comdats. `appending` arrays are joined. A local whose name is taken gets a suffix such as `.1`.
    ///
    /// ```
    /// use attributor_ir::Module;
    ///
    /// let caller = Module::parse_named("a.ll", "declare void @f()\ndefine void @main() { call void @f() ret void }")?;
    /// let callee = Module::parse_named("b.ll", "define void @f() { ret void }")?;
    /// let program = Module::link([caller, callee])?;
    /// let f = program.global_named("f").unwrap();
    /// assert_eq!(program.position(program[f].offset).to_string(), "b.ll:1:1");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn link(modules: impl IntoIterator<Item = Self>) -> Result<Self, LinkError> {
        let mut modules: Vec<_> = modules.into_iter().collect();
        if modules.len() < 2 {
            return modules.pop().ok_or(LinkError::NoModules);
        }
        if modules.iter().map(Self::text_len).sum::<usize>() >= limits::TEXT_BYTES {
            return Err(LinkError::TooLarge);
        }
        check_targets(&modules)?;
        let resolution = Resolution::of(&modules)?;
        let mut program = join::join(modules, &resolution)?;
        program.retain_reachable(|global| resolution.is_chosen(global));
        symbols::rename_locals(&mut program)?;
        Ok(program)
    }

    /// How many source offsets the module's files take. Each has one for its end.
    fn text_len(&self) -> usize {
        self.files.iter().map(|file| file.text.len() + 1).sum()
    }
}

fn check_targets(modules: &[Module]) -> Result<(), LinkError> {
    let differ = |first: &Module, second: &Module, property| LinkError::TargetsDiffer {
        property,
        first: first.files[0].name.clone(),
        second: second.files[0].name.clone(),
    };
    let mut with_triples = modules.iter().filter_map(|module| Some((module, linkable_part(module.triple()?))));
    if let Some((first, target)) = with_triples.next()
        && let Some((second, _)) = with_triples.find(|(_, other)| *other != target)
    {
        return Err(differ(first, second, "triple"));
    }
    match modules.iter().find(|module| module.data_layout != modules[0].data_layout) {
        Some(second) => Err(differ(&modules[0], second, "datalayout")),
        None => Ok(()),
    }
}

/// The architecture and the ABI of a triple. Vendors and versions do not matter, and ARM and Thumb code mix.
fn linkable_part(triple: &str) -> (String, &str) {
    let architecture = triple.split('-').next().unwrap_or_default().replace("thumb", "arm");
    let abi = triple.rsplit('-').next().unwrap_or_default();
    (architecture.trim_end_matches('a').into(), abi.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.'))
}
