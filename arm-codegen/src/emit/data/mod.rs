//! Everything in a module but its code: variables, aliases, and the lists of constructors and destructors.

mod address;
mod image;

use attributor_ir::{ComdatKind, Constant, Global, GlobalId, GlobalKind, Linkage, Module, Operand, UnnamedAddr, Value};
use attributor_ir::{Type, TypeId, Variable};
use object::elf;
use rayon::prelude::*;

use self::address::Address;
use super::chunk::{Chunk, Relocation};
use crate::Error;
use crate::mir::Symbol;
use crate::plan::sections::{self, Kind, Section, SectionId, SectionTable, Sections};
use crate::target::{self, Target};

/// The priority of a constructor that states none.
const DEFAULT_PRIORITY: u128 = 65535;

/// The module's data, each part with its section.
pub struct Data {
    /// The functions' sections too.
    pub sections: SectionTable,
    pub items: Vec<Item>,
    pub commons: Vec<Common>,
    pub aliases: Vec<Alias>,
    pub dwarf: Option<Vec<crate::debug::Section>>,
}

/// A variable, or an entry in a list of constructors.
pub struct Item {
    pub global: Option<GlobalId>,
    pub section: SectionId,
    pub align: u64,
    pub size: u64,
    /// Whether the program chose the section.
    is_placed: bool,
    /// Zeros follow it, up to `size`.
    pub chunk: Chunk,
}

impl Item {
    /// The bytes that the item takes up. Two variables may share an address only if the program places them.
    pub fn extent(&self) -> u64 {
        self.size.max((!self.is_placed).into())
    }
}

/// A variable that the linker allocates.
pub struct Common {
    pub global: GlobalId,
    pub align: u64,
    pub size: u64,
}

/// A name for a place in a function or variable that the module defines. An ifunc is one for its resolver.
pub struct Alias {
    pub global: GlobalId,
    pub base: GlobalId,
    pub offset: i32,
    pub size: u64,
}

impl Data {
    pub fn of(module: &Module, target: &Target, plan: &Sections) -> Result<Data, Error> {
        let mut data = Data {
            sections: plan.table.clone(),
            items: Vec::new(),
            commons: Vec::new(),
            aliases: Vec::new(),
            dwarf: None,
        };
        let mut variables = Vec::new();
        for id in module.globals() {
            let global = &module[id];
            let added = check_comdat(module, global).and_then(|()| match global.kind {
                GlobalKind::Alias { target: value } | GlobalKind::IFunc { resolver: value } => {
                    alias(module, id, value).map(|alias| data.aliases.push(alias))
                }
                GlobalKind::Variable(Variable { initializer: Some(value), .. }) => {
                    match (global.name.as_bytes(), global.linkage) {
                        (b"llvm.global_ctors", _) => data.add_initializers(module, ".init_array", value),
                        (b"llvm.global_dtors", _) => data.add_initializers(module, ".fini_array", value),
                        (b"llvm.used" | b"llvm.compiler.used", _) | (_, Linkage::AvailableExternally) => Ok(()),
                        _ if global.section.as_ref().is_some_and(|name| name.as_bytes() == b"llvm.metadata") => Ok(()),
                        (_, Linkage::Appending) => Err(Error::new("an object cannot hold an `appending` variable")),
                        _ => {
                            variables.push((id, value));
                            Ok(())
                        }
                    }
                }
                _ => Ok(()),
            });
            added.map_err(|error| error.within(global))?;
        }
        variables.sort_by_key(|&(id, _)| plan.membership(id).map_or(id, |member| member.anchor));
        image::check_total(module, &variables)?;
        let images: Vec<_> = variables.par_iter().map(|&(id, value)| image::of(module, id, value)).collect();
        for ((id, _), image) in variables.into_iter().zip(images) {
            let added = image.and_then(|chunk| data.add_variable(module, target, plan, id, chunk));
            added.map_err(|error| error.within(&module[id]))?;
        }
        Ok(data)
    }

    fn add_variable(
        &mut self,
        module: &Module,
        target: &Target,
        plan: &Sections,
        id: GlobalId,
        chunk: Chunk,
    ) -> Result<(), Error> {
        let global = &module[id];
        let layout = image::layout(module, global.value_type)?;
        let is_placed = global.section.is_some();
        let align = global.align.unwrap_or(if is_placed { layout.align } else { layout.preferred_align }).bytes();
        if global.linkage == Linkage::Common && global.thread_local.is_none() && !is_placed {
            self.commons.push(Common { global: id, align, size: layout.size.max(1) });
            return Ok(());
        }
        let (kind, align) = match plan.membership(id) {
            Some(member) => (member.kind, member.align),
            None => (kind_of(module, target, global, &chunk, align), align),
        };
        let section = self.sections.add(plan.request(module, id, kind));
        if self.sections[section].kind == elf::SHT_NOBITS && !chunk.bytes.is_empty() {
            let name = String::from_utf8_lossy(&self.sections[section].name);
            return Err(Error::new(format!("the section `{name}` can hold only zeros")));
        }
        self.items.push(Item { global: Some(id), section, align, size: layout.size, is_placed, chunk });
        Ok(())
    }

    /// Each entry of `list` is a priority, a function, and perhaps a global that the entry is dropped with.
    fn add_initializers(&mut self, module: &Module, stem: &str, list: Value) -> Result<(), Error> {
        for &entry in elements(module, list) {
            let malformed = || Error::new("each entry must be a priority and a function");
            let [priority, function, key @ ..] = elements(module, entry) else { continue };
            let Some(&Constant::Int(priority)) = module.constant(*priority) else { return Err(malformed()) };
            let Address { symbol: Some(function), origin: None, addend } = Address::of(module, *function)? else {
                continue;
            };
            let key = match key.first().map(|key| key.kind()) {
                Some(Operand::Global(key)) if !module[key].is_defined_here() => continue,
                Some(Operand::Global(key)) => Some(key),
                _ => None,
            };
            let name = if priority >= DEFAULT_PRIORITY { stem.into() } else { format!("{stem}.{priority:05}") };
            let group = key.and_then(|key| sections::group_of(module, &module[key]));
            let section = self.sections.add(Section { group, ..Section::named(name.as_bytes(), Kind::Data) });
            let mut chunk = Chunk::default();
            chunk.push_word(Relocation::Initializer, function.into(), addend as i32);
            self.items.push(Item { global: None, section, align: 4, size: 4, is_placed: true, chunk });
        }
        Ok(())
    }
}

fn elements(module: &Module, aggregate: Value) -> &[Value] {
    match module.constant(aggregate) {
        Some(Constant::Aggregate(elements)) => elements,
        _ => &[],
    }
}

fn check_comdat(module: &Module, global: &Global) -> Result<(), Error> {
    match global.comdat.map(|comdat| module[comdat].kind) {
        None | Some(ComdatKind::Any | ComdatKind::NoDeduplicate) => Ok(()),
        _ => Err(Error::new("ELF has only comdats of the kinds `any` and `nodeduplicate`")),
    }
}

fn alias(module: &Module, global: GlobalId, mut value: Value) -> Result<Alias, Error> {
    let mut offset = 0i32;
    // A longer chain has a cycle.
    for _ in module.globals() {
        let Address { symbol: Some(Symbol::Global(base)), origin: None, addend } = Address::of(module, value)? else {
            break;
        };
        offset = offset.wrapping_add(addend as i32);
        match module[base].kind {
            GlobalKind::Alias { target } => value = target,
            GlobalKind::IFunc { .. } => break,
            _ if !module[base].is_defined_here() || module[base].linkage == Linkage::Common => break,
            _ => {
                let size = module.layout(module[global].value_type).map_or(0, |layout| layout.size);
                return Ok(Alias { global, base, offset, size });
            }
        }
    }
    Err(Error::new("an alias or ifunc must lead to a function or variable that the module defines"))
}

fn kind_of(module: &Module, target: &Target, global: &Global, chunk: &Chunk, align: u64) -> Kind {
    let is_constant = matches!(global.kind, GlobalKind::Variable(Variable { is_constant: true, .. }));
    let is_zero = chunk.bytes.is_empty();
    let is_static = target.relocation == target::Relocation::Static;
    let may_be_shared = global.unnamed_addr == UnnamedAddr::Global && global.linkage.is_local() && align == 1;
    match (global.thread_local, is_constant) {
        (Some(_), _) if is_zero => Kind::ThreadZero,
        (Some(_), _) => Kind::ThreadData,
        (None, false) if is_zero => Kind::Zero,
        (None, false) => Kind::Data,
        (None, true) if !is_static && !chunk.fixups.is_empty() => Kind::Relocated,
        (None, true) if may_be_shared && is_c_string(module, global.value_type, chunk) => Kind::Strings,
        (None, true) => Kind::ReadOnly,
    }
}

/// Whether the value is an array of bytes whose only zero is its last.
fn is_c_string(module: &Module, ty: TypeId, chunk: &Chunk) -> bool {
    let Type::Array { len, element: TypeId::I8 } = module[ty] else { return false };
    chunk.bytes.iter().take_while(|&&byte| byte != 0).count() as u64 + 1 == len
}
