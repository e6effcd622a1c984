//! The inputs that hold IR, and the files that take their places. A unit is one file or one member with IR.

use std::collections::{HashMap, HashSet};
use std::ops::Index;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use anyhow::{Context, Result, bail};
use attributor_arm::Options;
use attributor_ir::{DataLayout, FilePart, Id, IdVec, Module, define_id};
use indexmap::IndexMap;
use rayon::prelude::*;

use super::archive::{self, Member};
use super::assembly::AssemblyDefinitions;
use super::command::{LinkCommand, Replacements};
use super::rehearsal::Rehearsal;
use super::request::Request;
use super::scratch::Scratch;
use super::symbols::{self, Role, StackNote, Symbol};
use crate::cli::{self, Located};

/// The name of the object that all units become.
pub const OBJECT: &str = "attributor.o";
/// The name of the stub with the symbols that only that object showed.
pub const UNFORESEEN: &str = "attributor-unforeseen.o";
/// The name of the stub that comes with the object, and has the uses of the code that was dropped.
pub const USES: &str = "attributor-uses.o";
pub const OWN_FILES: [&str; 3] = [OBJECT, UNFORESEEN, USES];
const STUB_PREFIX: &str = "attributor-stub-";

define_id! {
    /// A file or a member that holds IR.
    pub struct UnitId;
}

impl UnitId {
    fn stub_name(self) -> String {
        format!("{STUB_PREFIX}{}.o", self.index())
    }

    pub fn of_stub(name: &str) -> Option<Self> {
        name.rsplit_once(STUB_PREFIX)?.1.strip_suffix(".o")?.parse().ok().map(Self::new)
    }
}

/// A file, or a member of one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkerInput {
    pub file: PathBuf,
    pub member: Option<String>,
}

impl fmt::Display for LinkerInput {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.file.display())?;
        self.member.iter().try_for_each(|member| write!(out, "({member})"))
    }
}

pub struct Unit {
    pub place: LinkerInput,
    /// The first word of the command that names its file.
    position: usize,
    bytes: Vec<u8>,
    /// Until a program is made of it.
    module: Option<Module>,
    pub symbols: Vec<Symbol>,
    /// The public ones are among the `symbols` too.
    pub in_assembly: AssemblyDefinitions,
    /// The names of all its definitions, local ones too.
    pub definitions: Vec<symbols::Name>,
}

enum Part {
    Ir(UnitId),
    Native(Member<'static>),
}

/// A file with some IR in it.
struct Input {
    path: PathBuf,
    positions: Vec<usize>,
    is_archive: bool,
    parts: Vec<Part>,
}

#[derive(Default)]
pub struct Units {
    units: IdVec<UnitId, Unit>,
    inputs: Vec<Input>,
}

impl Units {
    pub fn read(command: &LinkCommand, request: &Request, options: &Options) -> Result<Self> {
        cli::stage("reading");
        let mut files = IndexMap::<&Path, Vec<usize>>::new();
        for (position, word) in command.words.iter().enumerate() {
            let path = match word.text.strip_prefix("-l") {
                Some(name) => request.library(name),
                None if word.text.starts_with('-') || request.symbol_files.contains(&word.text) => None,
                None => Some(Path::new(&word.text)).filter(|path| path.is_file()),
            };
            path.into_iter().for_each(|path| files.entry(path).or_default().push(position));
        }
        let mut all = Self::default();
        for (path, positions) in files {
            all.add(path, positions)?;
        }
        let surveys: Vec<_> = all.units.values_mut().par_iter_mut().map(|unit| unit.survey(options)).collect();
        surveys.into_iter().collect::<Result<()>>()?;
        Ok(all)
    }

    fn add(&mut self, path: &Path, positions: Vec<usize>) -> Result<()> {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let parts = FilePart::all(path, &bytes).map_err(Located::from)?;
        if !parts.iter().any(|part| holds_ir(path, part)) {
            return Ok(());
        }
        let is_archive = parts[0].member.is_some();
        let parts = parts.into_iter().map(|part| {
            if !holds_ir(path, &part) {
                let (name, bytes) = (part.member.unwrap_or_default(), part.bytes.into_owned().into());
                return Part::Native(Member { name, bytes });
            }
            let (place, bytes) = (LinkerInput { file: path.into(), member: part.member }, part.bytes.into());
            let (symbols, in_assembly, definitions) = Default::default();
            let position = positions[0];
            Part::Ir(self.units.push(Unit { place, position, bytes, module: None, symbols, in_assembly, definitions }))
        });
        let parts = parts.collect();
        self.inputs.push(Input { path: path.into(), positions, is_archive, parts });
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.inputs.is_empty()
    }

    /// The word at which the object of the `taken` units goes: that of the first of them.
    pub fn position(&self, taken: &[UnitId]) -> usize {
        taken.iter().map(|&id| self[id].position).min().expect("some unit is taken")
    }

    pub fn take_modules(&mut self, taken: &[UnitId]) -> Result<Vec<Module>> {
        taken.iter().map(|&id| self.units[id].module.take().map_or_else(|| self[id].parse(), Ok)).collect()
    }

    /// Those of `symbols` that the stubs of the `taken` units lack, or claim less firmly.
    pub fn unforeseen(&self, taken: &[UnitId], mut symbols: Vec<Symbol>) -> Vec<Symbol> {
        let mut roles = HashMap::<&[u8], Role>::new();
        for symbol in taken.iter().flat_map(|&id| &self[id].symbols) {
            roles.entry(&symbol.name).and_modify(|role| *role = symbol.role.max(*role)).or_insert(symbol.role);
        }
        symbols.retain(|symbol| roles.get(&*symbol.name).is_none_or(|&role| role < symbol.role.min(Role::Weak)));
        symbols
    }

    /// Puts a stub in the place of each unit.
    pub fn write_stubs(&self, scratch: &Scratch) -> Result<Replacements> {
        self.replace(scratch, |id| {
            let bytes = symbols::stub(&self[id].symbols, StackNote::Absent)?.into();
            Ok(Some(Member { name: id.stub_name(), bytes }))
        })
    }

    /// Leaves the units out.
    pub fn write_native_members(&self, scratch: &Scratch) -> Result<Replacements> {
        self.replace(scratch, |_| Ok(None))
    }

    fn replace(
        &self,
        scratch: &Scratch,
        stand_in: impl Fn(UnitId) -> Result<Option<Member<'static>>>,
    ) -> Result<Replacements> {
        let mut replacements = Replacements::default();
        for (number, input) in self.inputs.iter().enumerate() {
            let members = input.parts.iter().filter_map(|part| match part {
                Part::Ir(id) => stand_in(*id).transpose(),
                Part::Native(Member { name, bytes }) => {
                    Some(Ok(Member { name: name.clone(), bytes: (**bytes).into() }))
                }
            });
            let file = match &members.collect::<Result<Vec<_>>>()?[..] {
                [] => None,
                [stub] if !input.is_archive => Some(scratch.write(&stub.name, &stub.bytes)?),
                members => Some(scratch.write(input.copy(number), &archive::write(members)?)?),
            };
            replacements.0.extend(input.positions.iter().map(|&position| (position, Vec::from_iter(file.clone()))));
        }
        Ok(replacements)
    }

    /// Where a native member was before its archive was copied.
    pub fn original(&self, place: &LinkerInput, scratch: &Scratch) -> LinkerInput {
        let copied =
            self.inputs.iter().enumerate().find(|(number, input)| scratch.path(input.copy(*number)) == place.file);
        LinkerInput { file: copied.map_or(&place.file, |(_, input)| &input.path).clone(), member: place.member.clone() }
    }

    /// Makes a list of dependencies name the files with IR, and not those that took their places.
    pub fn restore_dependencies(&self, list: &str, scratch: &Scratch) -> String {
        let escaped = |path: &Path| path.display().to_string().replace(' ', "\\ ");
        let all: Vec<_> = self.inputs.iter().map(|input| escaped(&input.path)).collect();
        let copies = self.inputs.iter().enumerate().map(|(number, input)| (input.copy(number), all[number].clone()));
        let own = [(OBJECT.into(), all.join(" ")), (USES.into(), all[0].clone())];
        copies.chain(own).fold(list.into(), |list, (file, originals)| {
            let file = scratch.path(file);
            // Only lld escapes a name.
            list.replace(&escaped(&file), &originals).replace(&*file.to_string_lossy(), &originals)
        })
    }

    /// Fails unless the linker reported each file that it had to read, since all else rests on its report.
    pub fn check_were_read(&self, rehearsal: &Rehearsal) -> Result<()> {
        let read: HashSet<_> = rehearsal.units().collect();
        match self.units.iter().find(|(id, unit)| unit.place.member.is_none() && !read.contains(id)) {
            Some((_, unit)) => bail!("{} holds IR, but the linker does not report it as an object", unit.place),
            None => Ok(()),
        }
    }
}

impl Index<UnitId> for Units {
    type Output = Unit;

    fn index(&self, id: UnitId) -> &Unit {
        &self.units[id]
    }
}

impl Input {
    /// The copy of an archive keeps its name, by which scripts and `--exclude-libs` know it.
    fn copy(&self, number: usize) -> PathBuf {
        Path::new(&number.to_string()).join(self.path.file_name().unwrap_or_default())
    }
}

impl Unit {
    fn parse(&self) -> Result<Module> {
        let module = Module::parse_with_layout(self.place.to_string(), &*self.bytes, &DataLayout::arm());
        Ok(module.map_err(Located::from)?)
    }

    fn survey(&mut self, options: &Options) -> Result<()> {
        let module = self.parse()?;
        self.in_assembly = AssemblyDefinitions::of(&module, options)?;
        self.symbols = symbols::of_module(&module);
        self.symbols.retain(|symbol| self.in_assembly.public.iter().all(|other| other.name != symbol.name));
        self.symbols.extend(self.in_assembly.public.iter().cloned());
        let defined = module.globals().map(|id| &module[id]).filter(|global| global.is_defined_here());
        self.definitions = defined.map(|global| symbols::name_of(global).into()).collect();
        self.module = Some(module);
        Ok(())
    }
}

/// Any other text is a linker script, and a shared library's bitcode is not for us.
fn holds_ir(path: &Path, part: &FilePart<'_>) -> bool {
    if part.bytes.starts_with(b"\x7fELF") {
        let kind = object::File::parse(&*part.bytes).map(|file| object::Object::kind(&file));
        return part.has_bitcode && kind == Ok(object::ObjectKind::Relocatable);
    }
    let name = part.member.as_ref().map_or(path, Path::new);
    part.has_bitcode || part.bytes.starts_with(b"; ModuleID") || name.extension().is_some_and(|end| end == "ll")
}
