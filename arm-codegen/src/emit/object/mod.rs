//! Writes the module as an ELF relocatable object.
//!
//! Every function and variable first gets its place. Then their bytes are copied in, and each fixup is either settled
//! or left to the linker as a relocation, with its addend in the bytes.

mod file;
mod symbols;

use attributor_ir::{BlockId, GlobalId, IdVec, Module};
use object::elf;
use rustc_hash::FxHashMap;

use self::file::{Contents, PendingRelocation};
use self::symbols::{SectionOffset, SymbolId, Symbols};
use super::chunk::{Chunk, Content, Fixup, Referent, Relocation};
use super::data::Data;
use super::unwind::{self, CANNOT_UNWIND, Entry};
use super::{Binary, Placed, attributes, hidden, names};
use crate::encode::{branch, in_memory_order};
use crate::mir::{Cond, Routine, Symbol};
use crate::plan::sections::{Section, SectionId, Sections};
use crate::target::{Isa, Os, Target};
use crate::{Error, debug};

pub fn write(
    module: &Module,
    target: &Target,
    plan: &Sections,
    functions: &[Placed<Binary>],
    data: &Data,
) -> Result<Vec<u8>, Error> {
    let mut object = Object {
        module,
        target,
        plan,
        sections: data.sections.iter().cloned().map(Contents::new).collect(),
        symbols: Symbols::new(module),
        blocks: FxHashMap::default(),
        unwind_sections: FxHashMap::default(),
    };
    let located = |global: GlobalId| move |error: Error| error.within(&module[global]);
    for Placed { routine, section, code } in functions {
        object.place_function(*routine, *section, code).map_err(located(routine.function))?;
    }
    let item_places = object.place_data(data)?;

    for Placed { routine, code, .. } in functions {
        object.fill_function(*routine, code).map_err(located(routine.function))?;
    }
    for (item, place) in data.items.iter().zip(item_places) {
        let filled = object.fill(item.global, place, &item.chunk);
        filled.map_err(|error| item.global.map_or(error.clone(), |global| error.within(&module[global])))?;
    }
    data.dwarf.iter().try_for_each(|sections| object.add_dwarf(sections))?;
    object.add_hidden_names();
    object.add_notes();
    file::write(module, target, object.sections, object.symbols)
}

struct Object<'a> {
    module: &'a Module,
    target: &'a Target,
    plan: &'a Sections,
    sections: IdVec<SectionId, Contents>,
    symbols: Symbols<'a>,
    /// Where each block whose address is taken lies in its function.
    blocks: FxHashMap<(GlobalId, BlockId), u32>,
    /// The index and the table that describe a code section.
    unwind_sections: FxHashMap<(SectionId, elf::SectionType), SectionId>,
}

impl Object<'_> {
    fn reserve(&mut self, section: SectionId, align: u64, size: u64) -> Result<SectionOffset, Error> {
        let contents = &mut self.sections[section];
        let offset = contents.size.next_multiple_of(align);
        contents.size = offset + size;
        contents.align = contents.align.max(align);
        contents.is_used = true;
        if i32::try_from(contents.size.max(align)).is_err() {
            return Err(Error::new("the section would need 2 GiB or more"));
        }
        Ok(SectionOffset { section, offset: offset as u32 })
    }

    /// Says what lies from `place` on, if the section holds code and that changes there.
    fn map(&mut self, place: SectionOffset, content: Content) {
        let contents = &mut self.sections[place.section];
        if contents.header.has(elf::SHF_EXECINSTR) && contents.last_content.replace(content) != Some(content) {
            self.symbols.add_mapping(place, content);
        }
    }

    fn place_function(&mut self, routine: Routine, section: SectionId, binary: &Binary) -> Result<(), Error> {
        let (function, size) = (routine.function, binary.code.chunk.bytes.len() as u64);
        if !binary.prefix.is_empty() {
            let start = self.reserve(section, binary.align, binary.prefix.len() as u64)?;
            self.map(start, Content::Data);
            self.sections[section].put(start.offset, &binary.prefix);
        }
        let place = self.reserve(section, binary.align, size)?;
        match routine.fragment {
            None => self.symbols.define(function, place, size, Some(self.target.isa_of(function))),
            Some(fragment) => self.symbols.define_fragment(fragment, place, size, self.target.isa_of(function)),
        }
        binary.code.contents.iter().for_each(|&(offset, content)| self.map(place.plus(offset), content));
        self.blocks.extend(binary.code.blocks.iter().map(|&(block, offset)| ((function, block), offset)));
        Ok(())
    }

    fn place_data(&mut self, data: &Data) -> Result<Vec<SectionOffset>, Error> {
        let module = self.module;
        let mut places = Vec::with_capacity(data.items.len());
        for item in &data.items {
            let place = self.reserve(item.section, item.align, item.extent());
            let place = place.map_err(|error| item.global.map_or(error.clone(), |it| error.within(&module[it])))?;
            self.map(place, Content::Data);
            item.global.inspect(|&variable| self.symbols.define(variable, place, item.size, None));
            places.push(place);
        }
        data.commons.iter().for_each(|common| self.symbols.define_common(common));
        for alias in &data.aliases {
            let place = self.symbols.place_of(alias.base)?.plus(alias.offset.cast_unsigned());
            let isa = module[alias.base].as_function().map(|_| self.target.isa_of(alias.base));
            self.symbols.define(alias.global, place, alias.size, isa);
        }
        Ok(places)
    }

    fn fill_function(&mut self, routine: Routine, binary: &Binary) -> Result<(), Error> {
        let (function, code) = (routine.function, self.place_of(routine.symbol())?);
        self.fill(Some(function), code, &binary.code.chunk)?;

        let index = self.unwind_section(code.section, ".ARM.exidx", elf::SHT_ARM_EXIDX);
        let entry = self.reserve(index, 4, 8)?;
        if let Some(name) = binary.unwind.implied_personality() {
            // This only makes the linker bring the routine in.
            let binding = if unwind::is_unwinder_optional(self.target) { elf::STB_WEAK } else { elf::STB_GLOBAL };
            let routine = self.symbols.outside(name, binding)?;
            self.relocate(entry, routine, elf::R_ARM_NONE, 0);
        }
        self.relocate_to_place(entry, code, Relocation::Relative31, 0);
        match &binary.unwind {
            Entry::CannotUnwind => self.put_word(entry.plus(4), CANNOT_UNWIND),
            Entry::Inline(word) => self.put_word(entry.plus(4), *word),
            Entry::Table { chunk, .. } => {
                let table = self.unwind_section(code.section, ".ARM.extab", elf::SHT_PROGBITS);
                let details = self.reserve(table, 4, chunk.bytes.len() as u64)?;
                self.fill(Some(function), details, chunk)?;
                self.relocate_to_place(entry.plus(4), details, Relocation::Relative31, 0);
            }
        }
        Ok(())
    }

    fn unwind_section(&mut self, code: SectionId, stem: &str, kind: elf::SectionType) -> SectionId {
        *self.unwind_sections.entry((code, kind)).or_insert_with(|| {
            let described = &self.sections[code].header;
            let suffix = if described.name == b".text" { &[][..] } else { &described.name };
            let name = [stem.as_bytes(), suffix].concat();
            let header = Section { name, group: described.group, kind, flags: elf::SHF_ALLOC };
            self.sections
                .push(Contents { follows: (kind == elf::SHT_ARM_EXIDX).then_some(code), ..Contents::new(header) })
        })
    }

    /// Copies in `chunk`, which belongs to `owner`.
    fn fill(&mut self, owner: Option<GlobalId>, place: SectionOffset, chunk: &Chunk) -> Result<(), Error> {
        self.sections[place.section].put(place.offset, &chunk.bytes);
        chunk.fixups.iter().try_for_each(|fixup| self.settle(owner, place.plus(fixup.offset), fixup))
    }

    fn settle(&mut self, owner: Option<GlobalId>, place: SectionOffset, fixup: &Fixup) -> Result<(), Error> {
        let Fixup { mut relocation, referent, mut addend, origin, .. } = *fixup;
        let inner_place = match referent {
            Referent::Code(function) => Some(self.symbols.place_of(function)?),
            Referent::Symbol(block @ Symbol::Block(..)) => Some(self.place_of(block)?),
            Referent::Symbol(_) => None,
        };
        match (origin.map(|origin| self.place_of(origin)).transpose()?, inner_place) {
            (Some(origin), Some(block)) if origin.section == block.section => {
                self.put_word(place, block.offset.wrapping_sub(origin.offset).wrapping_add_signed(addend));
                return Ok(());
            }
            (Some(origin), _) => {
                relocation = Relocation::Relative;
                addend = addend.wrapping_add_unsigned(place.offset - origin.offset);
            }
            (None, _) => {}
        }
        match (inner_place, referent, relocation) {
            (Some(inner), ..) => self.relocate_to_place(place, inner, relocation, addend),
            (_, Referent::Symbol(callee), Relocation::Branch { isa, cond, links })
                if owner.is_some_and(|caller| self.plan.resolves(caller, callee)) =>
            {
                let distance = i64::from(self.place_of(callee)?.offset) - i64::from(place.offset);
                self.put_word(place, branch_word(isa, cond, links, distance)?);
            }
            (_, Referent::Symbol(symbol), _) => {
                let word = match relocation {
                    Relocation::Branch { isa, cond, links } => branch_word(isa, cond, links, 0)?,
                    _ => addend.cast_unsigned(),
                };
                let symbol = self.symbols.refer_to(symbol)?;
                self.relocate(place, symbol, relocation.elf_type(), word);
            }
            (None, Referent::Code(_), _) => unreachable!("code has a place"),
        }
        Ok(())
    }

    /// Where a global that the object defines lies, or the value of a block's address.
    fn place_of(&self, symbol: Symbol) -> Result<SectionOffset, Error> {
        match symbol {
            Symbol::Global(global) => self.symbols.place_of(global),
            Symbol::Fragment(fragment) => Ok(self.symbols.fragments[&fragment].0),
            Symbol::Block(function, block) if let Some(&offset) = self.blocks.get(&(function, block)) => {
                Ok(self.symbols.place_of(function)?.plus(offset + names::thumb_bit(self.target, symbol) as u32))
            }
            _ => Err(Error::new(format!("the object does not define {}", names::symbol(self.module, symbol)))),
        }
    }

    fn relocate_to_place(
        &mut self,
        place: SectionOffset,
        referent: SectionOffset,
        relocation: Relocation,
        addend: i32,
    ) {
        let section = self.symbols.of_section(referent.section);
        self.relocate(place, section, relocation.elf_type(), referent.offset.wrapping_add_signed(addend));
    }

    fn relocate(&mut self, place: SectionOffset, symbol: SymbolId, kind: elf::RelocationType, word: u32) {
        self.sections[place.section].relocations.push(PendingRelocation { offset: place.offset, symbol, kind });
        self.put_word(place, word);
    }

    fn put_word(&mut self, place: SectionOffset, word: u32) {
        self.sections[place.section].put(place.offset, &word.to_le_bytes());
    }

    fn add_dwarf(&mut self, dwarf: &[debug::Section]) -> Result<(), Error> {
        let mut ids = FxHashMap::default();
        for section in dwarf {
            let flags = if section.is_strings() { elf::SHF_MERGE | elf::SHF_STRINGS } else { elf::SectionFlags(0) };
            let header = Section { name: section.name.into(), group: None, kind: elf::SHT_PROGBITS, flags };
            let id = self.sections.push(Contents { bytes: section.bytes.clone(), ..Contents::new(header) });
            ids.insert(section.name, self.reserve(id, 1, section.bytes.len() as u64)?);
        }
        for section in dwarf {
            let start = ids[section.name];
            for &(offset, target, addend) in &section.links {
                let (symbol, base) = match target {
                    debug::Target::Section(name) => (self.symbols.of_section(ids[name].section), 0),
                    debug::Target::Code(routine) | debug::Target::Label(routine, _) => {
                        let place = self.place_of(routine.symbol())?;
                        (self.symbols.of_section(place.section), place.offset)
                    }
                    debug::Target::Global(id) | debug::Target::ThreadLocal(id) => {
                        (self.symbols.refer_to(Symbol::Global(id))?, 0)
                    }
                };
                let is_offset = matches!(target, debug::Target::ThreadLocal(_));
                let kind = if is_offset { elf::R_ARM_TLS_LDO32 } else { elf::R_ARM_ABS32 };
                self.relocate(start.plus(offset), symbol, kind, base.wrapping_add(addend));
            }
        }
        Ok(())
    }

    fn add_hidden_names(&mut self) {
        if self.module.hidden_names().is_empty() {
            return;
        }
        let (name, flags) = (hidden::SECTION_NAME.into(), elf::SectionFlags(0));
        let header = Section { name, group: None, kind: hidden::SECTION_TYPE, flags };
        let section = self.sections.push(Contents { is_used: true, ..Contents::new(header) });
        self.module.hidden_names().iter().for_each(|name| self.symbols.define_hidden(name, section));
    }

    /// Adds the sections that only the linker reads.
    fn add_notes(&mut self) {
        let stack = (self.target.os == Os::Linux).then(|| (".note.GNU-stack", elf::SHT_PROGBITS, Vec::new()));
        let attributes = (".ARM.attributes", elf::SHT_ARM_ATTRIBUTES, attributes::encode(self.module, self.target));
        for (name, kind, bytes) in stack.into_iter().chain([attributes]) {
            let header = Section { name: name.into(), group: None, kind, flags: elf::SectionFlags(0) };
            self.sections.push(Contents { size: bytes.len() as u64, bytes, is_used: true, ..Contents::new(header) });
        }
    }
}

/// The `b` or `bl` that goes `distance` bytes from its own address, as it lies in memory.
fn branch_word(isa: Isa, cond: Cond, links: bool, distance: i64) -> Result<u32, Error> {
    // In Thumb, an IT block supplies the condition.
    let cond = if isa.is_thumb() { Cond::Always } else { cond };
    let offset = distance - branch::pc_bias(isa);
    if !branch::wide_range(isa, cond).contains(&offset) {
        return Err(Error::new("the section is larger than a call can span; give each function a section of its own"));
    }
    let bits = if links { branch::with_link(isa, cond, offset) } else { branch::wide(isa, cond, offset) };
    Ok(in_memory_order(bits, isa))
}
