//! Makes one program of several modules, as a static linker would of their object files.
//!
//! 1. [`symbols`] picks the one global that each public name stands for.
//! 2. [`join`] puts all globals, chosen or not, into one module, in which every reference goes to the chosen one.
//! 3. [`sweep`] drops those that were not chosen, unless an alias or a block's address still needs that very body.
//!
//! The files keep their text, so positions and debug information still work. Only writing makes one text of them.

mod copies;
mod error;
mod internalize;
mod join;
mod rebind;
mod sweep;
mod symbols;

use std::cmp::Reverse;

use self::copies::Unchosen;
pub use self::error::LinkError;
pub use self::internalize::HiddenName;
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
        Self::link_with(modules.into_iter().collect(), Unchosen::Dropped)
    }

    /// Like [`Module::link`], but the copies of an inline or weak function that differ from the chosen one stay, as
    /// private functions. An analysis can then cover whichever copy a linker takes.
    ///
    /// ```
    /// use attributor_ir::Module;
    ///
    /// let file = |result| Module::parse(format!("define linkonce_odr i8 @f() {{ ret i8 {result} }}"));
    /// let program = Module::link_keeping_copies([file(1)?, file(1)?, file(2)?])?;
    /// assert_eq!(program.copies(program.global_named("f").unwrap()).count(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn link_keeping_copies(modules: impl IntoIterator<Item = Self>) -> Result<Self, LinkError> {
        Self::link_with(modules.into_iter().collect(), Unchosen::Kept)
    }

    fn link_with(mut modules: Vec<Self>, unchosen: Unchosen) -> Result<Self, LinkError> {
        if modules.len() < 2 {
            return modules.pop().ok_or(LinkError::NoModules);
        }
        if modules.iter().map(Self::text_len).sum::<usize>() >= limits::TEXT_BYTES {
            return Err(LinkError::TooLarge);
        }
        check_triples(&modules)?;
        let mut modules = with_one_layout(modules)?;
        let resolution = Resolution::of(&modules)?;
        let assembly_clash = crate::assembly::find_clash(&modules).or(symbols::part_from_assembly(&mut modules));
        let mut program = Self { assembly_clash, ..join::join(modules, &resolution, unchosen)? };
        program.retain_reachable(|global| resolution.is_chosen(global));
        symbols::rename_locals(&mut program)?;
        Ok(program)
    }

    /// How many source offsets the module's files take. Each has one for its end.
    pub(crate) fn text_len(&self) -> usize {
        self.files.iter().map(|file| file.text.len() + 1).sum()
    }
}

fn check_triples(modules: &[Module]) -> Result<(), LinkError> {
    let mut with_triples = modules.iter().filter_map(|module| Some((module, linkable_part(module.triple()?))));
    if let Some((first, target)) = with_triples.next()
        && let Some((second, _)) = with_triples.find(|(_, other)| *other != target)
    {
        let [first, second] = [first, second].map(|module| module.files[0].name.clone());
        return Err(LinkError::TargetsDiffer { property: "triple", first, second });
    }
    Ok(())
}

/// Gives the program's layout to the files that state none. Sizes are fixed while reading, so they are read again.
fn with_one_layout(modules: Vec<Module>) -> Result<Vec<Module>, LinkError> {
    let authority = |module: &&Module| Reverse((module.states_layout, module.data_layout.is_known()));
    let model = modules.iter().min_by_key(authority).expect("there are modules");
    let (layout, first) = (model.data_layout.clone(), model.files[0].name.clone());
    let conform = |module: Module| {
        if module.data_layout.agrees_with(&layout) {
            return Ok(module);
        }
        let second = module.files[0].name.clone();
        let conformed = (!module.states_layout && module.is_as_written).then(|| module.read_again(&layout)).flatten();
        conformed.ok_or_else(|| LinkError::TargetsDiffer { property: "datalayout", first: first.clone(), second })
    };
    modules.into_iter().map(conform).collect()
}

/// The architecture and the ABI of a triple. Vendors and versions do not matter, and ARM and Thumb code mix.
fn linkable_part(triple: &str) -> (String, &str) {
    let architecture = triple.split('-').next().unwrap_or_default().replace("thumb", "arm");
    let abi = triple.rsplit('-').next().unwrap_or_default();
    (architecture.trim_end_matches('a').into(), abi.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.'))
}
