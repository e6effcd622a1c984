//! Turns the files of a build into modules: text, bitcode, objects, and the members of archives that are needed.
//!
//! Each file or member is a [`Unit`]. Those that were named are taken; a member is taken once something taken needs a
//! name that it is the first to define. As with lld, the order of archives and of other files does not matter.

mod archive;
pub(crate) mod content;
mod parts;
mod unit;

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::content::Content;
pub use self::parts::FilePart;
use self::unit::Unit;
use crate::bitcode::DebugInfo;
use crate::{DataLayout, Module, Name, ParseError, limits};

/// Reads the inputs of a link, which it tells apart by their content.
///
/// ```
/// use attributor_ir::{Loader, Module};
///
/// let mut loader = Loader::new();
/// loader.add("main.ll", "declare void @f() define void @main() { call void @f() ret void }");
/// loader.add("f.ll", "define void @f() { ret void }");
/// let program = Module::link(loader.load()?.modules)?;
/// assert!(program.body(program.global_named("f").unwrap()).is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Loader {
    files: Vec<(PathBuf, Vec<u8>)>,
    required: Vec<Name>,
    layout: DataLayout,
    debug_info: DebugInfo,
}

/// What a [`Loader`] has read.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// To link, in the order of the files and of their members.
    pub modules: Vec<Module>,
    /// The objects and needed members that have no IR. To the modules, their functions are outside code.
    pub without_ir: Vec<String>,
}

impl Loader {
    /// A loader without files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file. Its `path` names it in positions, and tells where the members of a thin archive are.
    pub fn add(&mut self, path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> &mut Self {
        self.files.push((path.into(), bytes.into()));
        self
    }

    /// Takes the member that defines `name`, if any does, although no file may need it. A linker's `-u` does so.
    pub fn require(&mut self, name: impl AsRef<[u8]>) -> &mut Self {
        self.required.push(Name(name.as_ref().into()));
        self
    }

    /// Sets the layout that [`Module::parse_with_layout`] is given for each file.
    pub fn layout(&mut self, fallback: &DataLayout) -> &mut Self {
        self.layout = fallback.clone();
        self
    }

    /// Leaves the debug information of bitcode undecoded, which saves much of the time. That is for modules that are only
    /// analysed: nothing in them has a place in the source, and LLVM would not accept their text.
    pub fn skip_debug_info(&mut self) -> &mut Self {
        self.debug_info = DebugInfo::Skipped;
        self
    }

    /// Reads the files, in the caller's rayon pool. If all are archives, all their members are taken.
    ///
    /// The modules remember the names that objects without IR use or define, and [`Module::internalize`] keeps those.
    pub fn load(mut self) -> Result<Loaded, ParseError> {
        let mut units = Vec::new();
        for (path, bytes) in &mut self.files {
            match Content::of(bytes) {
                Ok(Content::Archive) => {
                    let members = archive::members(path, bytes)?.into_iter();
                    units.extend(members.map(|member| Unit::new(member.name, member.bytes, true)));
                }
                _ => units.push(Unit::new(path.display().to_string(), Cow::Owned(std::mem::take(bytes)), false)),
            }
        }
        let has_program = units.iter().any(|unit| !unit.is_member);
        let has_choice = has_program && units.iter().any(|unit| unit.is_member);
        let reading = Reading { layout: &self.layout, debug_info: self.debug_info, text_bytes: AtomicUsize::new(0) };
        reading.for_each(units.iter_mut(), |unit| unit.survey(has_choice, &reading))?;
        if has_choice {
            take_needed(&mut units, &self.required, &reading)?;
        } else {
            reading.for_each(units.iter_mut(), |unit| unit.take(&reading))?;
        }
        Ok(gather(units))
    }
}

/// What reading every unit shares.
struct Reading<'a> {
    layout: &'a DataLayout,
    debug_info: DebugInfo,
    text_bytes: AtomicUsize,
}

impl Reading<'_> {
    /// Does `work` in parallel, and reports the fault of the first unit that has one.
    fn for_each<'u, 'd: 'u>(
        &self,
        units: impl Iterator<Item = &'u mut Unit<'d>>,
        work: impl Fn(&mut Unit<'d>) -> Result<(), ParseError> + Sync,
    ) -> Result<(), ParseError> {
        let mut units: Vec<_> = units.collect();
        let is_full = || self.text_bytes.load(Relaxed) >= limits::TEXT_BYTES;
        let results: Vec<_> =
            units.par_iter_mut().with_max_len(1).map(|unit| if is_full() { Ok(()) } else { work(unit) }).collect();
        match units.first() {
            Some(first) if is_full() => {
                Err(ParseError::of_file(&first.name, "the files hold 2 GiB or more of text together"))
            }
            _ => results.into_iter().collect(),
        }
    }

    fn parse(&self, name: &str, bytes: Cow<'_, [u8]>) -> Result<Module, ParseError> {
        let module = Module::parse_bytes(name.into(), bytes, self.layout, self.debug_info)?;
        self.text_bytes.fetch_add(module.text_len(), Relaxed);
        Ok(module)
    }
}

/// Takes the units that are no members, and then in rounds the members that those taken so far need.
fn take_needed(units: &mut [Unit<'_>], required: &[Name], reading: &Reading<'_>) -> Result<(), ParseError> {
    let offers: Vec<Vec<Name>> = units.iter_mut().map(|unit| std::mem::take(&mut unit.defined)).collect();
    let mut providers = FxHashMap::default();
    for (index, names) in offers.iter().enumerate().rev() {
        providers.extend(names.iter().map(|name| (name.as_bytes(), index)));
    }
    let mut round: Vec<usize> = (0..units.len()).filter(|&index| !units[index].is_member).collect();
    let mut defined: FxHashSet<_> = round.iter().flat_map(|&index| &offers[index]).map(Name::as_bytes).collect();
    // Generated code calls these although the IR shows no call.
    let helpers = offers.iter().flatten().filter(|name| unit::is_helper(name.as_bytes()));
    let mut needed: Vec<Name> = required.iter().chain(helpers).cloned().collect();
    while !round.is_empty() {
        round.sort_unstable();
        let in_round = units.iter_mut().enumerate().filter(|(index, _)| round.binary_search(index).is_ok());
        reading.for_each(in_round.map(|(_, unit)| unit), |unit| unit.take(reading))?;
        needed.extend(round.drain(..).flat_map(|index| units[index].needed()));
        for name in needed.drain(..) {
            if let Some(&provider) = providers.get(name.as_bytes()).filter(|_| !defined.contains(name.as_bytes())) {
                defined.extend(offers[provider].iter().map(Name::as_bytes));
                round.push(provider);
            }
        }
    }
    Ok(())
}

fn gather(units: Vec<Unit<'_>>) -> Loaded {
    let (mut loaded, mut native_names) = (Loaded { modules: Vec::new(), without_ir: Vec::new() }, FxHashSet::default());
    for unit in units {
        // A member that nothing here needs may still be needed by a library that the real link adds.
        native_names.extend(unit.native_names);
        match unit.module {
            Some(module) if unit.is_taken => loaded.modules.push(module),
            None if unit.is_taken => loaded.without_ir.push(unit.name),
            _ => {}
        }
    }
    if let Some(first) = loaded.modules.first_mut() {
        first.native_names = native_names;
    }
    loaded
}
