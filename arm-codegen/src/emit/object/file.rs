//! Lays sections, relocations and symbols out as an ELF file.

use attributor_ir::{ComdatId, IdVec, Module};
use indexmap::IndexMap;
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader, Sym};
use object::{LittleEndian, elf};
use rustc_hash::FxBuildHasher;

use super::symbols::{Definition, Record, SymbolId, Symbols};
use crate::Error;
use crate::emit::chunk::Content;
use crate::plan::sections::{Section, SectionId};
use crate::target::{FloatAbi, Target};

/// A section as it is filled.
pub struct Contents {
    pub header: Section,
    /// An unused section is left out of the file.
    pub is_used: bool,
    pub align: u64,
    pub size: u64,
    /// Zeros follow them, up to `size`.
    pub bytes: Vec<u8>,
    pub relocations: Vec<PendingRelocation>,
    /// The section whose order among its peers this one must follow.
    pub follows: Option<SectionId>,
    /// What the latest mapping symbol says.
    pub last_content: Option<Content>,
}

pub struct PendingRelocation {
    pub offset: u32,
    pub symbol: SymbolId,
    pub kind: elf::RelocationType,
}

impl Contents {
    pub fn new(header: Section) -> Contents {
        let (bytes, relocations) = (Vec::new(), Vec::new());
        Contents { header, is_used: false, align: 1, size: 0, bytes, relocations, follows: None, last_content: None }
    }

    pub fn put(&mut self, offset: u32, bytes: &[u8]) {
        let range = offset as usize..offset as usize + bytes.len();
        if !bytes.is_empty() {
            self.bytes.resize(self.bytes.len().max(range.end), 0);
            self.bytes[range].copy_from_slice(bytes);
        }
    }
}

// The tables come first, so that other headers can point at them. Groups follow, ahead of their members.
const STRINGS: u32 = 1;
const SYMBOLS: u32 = 2;

pub fn write<'a>(
    module: &'a Module,
    target: &Target,
    sections: IdVec<SectionId, Contents>,
    mut symbols: Symbols<'a>,
) -> Result<Vec<u8>, Error> {
    let used = || sections.iter().filter(|(_, contents)| contents.is_used);
    let mut groups: IndexMap<ComdatId, Vec<SectionId>, FxBuildHasher> = IndexMap::default();
    for (id, contents) in used() {
        contents.header.group.inspect(|&comdat| groups.entry(comdat).or_default().push(id));
    }
    let signatures: Vec<_> = groups.iter().map(|(&id, members)| symbols.signature(&module[id], members[0])).collect();

    // A section's relocations come right after it.
    let span = |contents: &Contents| u32::from(contents.is_used) + u32::from(!contents.relocations.is_empty());
    let count = SYMBOLS + 1 + groups.len() as u32 + sections.values().iter().map(span).sum::<u32>();
    let has_long_indices = count >= elf::SHN_LORESERVE.into();
    let first = SYMBOLS + 1 + u32::from(has_long_indices) + groups.len() as u32;
    let take = |next: &mut u32, contents| Some(std::mem::replace(next, *next + span(contents)));
    let indices: IdVec<SectionId, u32> = sections.values().iter().scan(first, take).collect();

    let mut file = File::new();
    let symbol_indices = file.add_symbols(&symbols.records, &indices, has_long_indices);
    for (members, signature) in groups.values().zip(signatures) {
        let members = members.iter().flat_map(|&member| indices[member]..indices[member] + span(&sections[member]));
        file.add_group(symbol_indices[signature], members);
    }
    for (_, contents) in used() {
        file.add_contents(contents, contents.follows.map(|code| indices[code]), &symbol_indices);
    }
    let is_gnu = symbols.records.values().iter().any(|record| record.kind == elf::STT_GNU_IFUNC)
        || used().any(|(_, contents)| contents.header.has(elf::SHF_GNU_RETAIN));
    file.finish(target.float_abi, is_gnu)
}

struct File {
    encoder: Encoder<LittleEndian>,
    bytes: Vec<u8>,
    /// From index 1 on.
    headers: Vec<SectionHeader>,
    /// The names of symbols and of sections.
    strings: Vec<u8>,
}

impl File {
    fn new() -> File {
        let encoder = Encoder::new(LittleEndian, false, elf::EM_ARM);
        let bytes = vec![0; encoder.file_header_size() as usize];
        let mut file = File { encoder, bytes, headers: Vec::new(), strings: vec![0] };
        file.add_section(&[b".strtab"], encoder.strtab_section_header(), |_| {});
        file
    }

    fn add_string(&mut self, parts: &[&[u8]]) -> u32 {
        let start = self.strings.len() as u32;
        parts.iter().for_each(|part| self.strings.extend_from_slice(part));
        self.strings.push(0);
        start
    }

    fn add_section(&mut self, name: &[&[u8]], header: SectionHeader, fill: impl FnOnce(&mut File)) {
        self.bytes.resize(self.bytes.len().next_multiple_of(header.sh_addralign.clamp(1, 16) as usize), 0);
        let sh_offset = self.bytes.len() as u64;
        fill(self);
        let sh_size = header.sh_size.max(self.bytes.len() as u64 - sh_offset);
        let sh_name = self.add_string(name);
        self.headers.push(SectionHeader { sh_name, sh_offset, sh_size, ..header });
    }

    fn add_words(&mut self, words: impl IntoIterator<Item = u32>) {
        self.bytes.extend(words.into_iter().flat_map(u32::to_le_bytes));
    }

    /// Writes the symbols, local ones first, and returns the index of each.
    fn add_symbols(
        &mut self,
        records: &IdVec<SymbolId, Record>,
        sections: &IdVec<SectionId, u32>,
        has_long_indices: bool,
    ) -> IdVec<SymbolId, u32> {
        let (locals, others): (Vec<_>, Vec<_>) = records.ids().partition(|&id| records[id].binding == elf::STB_LOCAL);
        let mut indices = IdVec::filled(0, records.len());
        let mut long_indices = vec![0];
        let header = self.encoder.symtab_section_header(STRINGS, 1 + locals.len() as u32);
        self.add_section(&[b".symtab"], header, |file| {
            file.encoder.null_symbol(&mut file.bytes);
            for id in locals.into_iter().chain(others) {
                indices[id] = long_indices.len() as u32;
                long_indices.push(file.add_symbol(&records[id], sections).unwrap_or(0));
            }
        });
        if has_long_indices {
            let header = self.encoder.symtab_shndx_section_header(SYMBOLS);
            self.add_section(&[b".symtab_shndx"], header, |file| file.add_words(long_indices));
        }
        indices
    }

    /// Returns the section's index if the symbol has no room for it.
    fn add_symbol(&mut self, record: &Record, sections: &IdVec<SectionId, u32>) -> Option<u32> {
        let (section, st_shndx, st_value) = match record.definition {
            Definition::Outside => (None, elf::SHN_UNDEF, 0),
            Definition::At(place) => (Some(sections[place.section]), elf::SHN_UNDEF, place.offset.into()),
            Definition::Common { align } => (None, elf::SHN_COMMON, align),
        };
        let symbol = Sym {
            section,
            st_name: self.add_string(&[&record.name]),
            st_info: elf::SymbolInfo::new(record.binding, record.kind),
            st_other: elf::SymbolOther(0).with_visibility(record.visibility),
            st_shndx,
            st_value,
            st_size: record.size,
        };
        self.encoder.symbol(&mut self.bytes, &symbol)
    }

    fn add_group(&mut self, signature: u32, members: impl Iterator<Item = u32>) {
        let header = SectionHeader { sh_link: SYMBOLS, sh_info: signature, ..self.encoder.comdat_section_header() };
        self.add_section(&[b".group"], header, |file| file.add_words([elf::GRP_COMDAT.0].into_iter().chain(members)));
    }

    fn add_contents(&mut self, contents: &Contents, follows: Option<u32>, symbols: &IdVec<SymbolId, u32>) {
        let section = &contents.header;
        let flag_if = |holds: bool, flag| if holds { flag } else { elf::SectionFlags(0) };
        let membership = flag_if(section.group.is_some(), elf::SHF_GROUP);
        let header = SectionHeader {
            sh_type: section.kind,
            sh_flags: section.flags | membership | flag_if(follows.is_some(), elf::SHF_LINK_ORDER),
            sh_size: contents.size,
            sh_link: follows.unwrap_or(0),
            sh_addralign: contents.align,
            sh_entsize: section.has(elf::SHF_MERGE).into(),
            ..SectionHeader::default()
        };
        self.add_section(&[&section.name], header, |file| {
            if section.kind != elf::SHT_NOBITS {
                let end = file.bytes.len() + contents.size as usize;
                file.bytes.extend_from_slice(&contents.bytes);
                file.bytes.resize(end, 0);
            }
        });
        if contents.relocations.is_empty() {
            return;
        }
        let header = SectionHeader {
            sh_flags: elf::SHF_INFO_LINK | membership,
            sh_link: SYMBOLS,
            sh_info: self.headers.len() as u32,
            ..self.encoder.relocation_section_header(false)
        };
        self.add_section(&[b".rel", &section.name], header, |file| {
            for &PendingRelocation { offset, symbol, kind } in &contents.relocations {
                let relocation = Rel { r_offset: offset.into(), r_sym: symbols[symbol], r_type: kind, r_addend: 0 };
                file.encoder.relocation(&mut file.bytes, false, &relocation);
            }
        });
    }

    fn finish(self, float_abi: FloatAbi, is_gnu: bool) -> Result<Vec<u8>, Error> {
        let File { encoder, mut bytes, mut headers, strings } = self;
        let table = &mut headers[STRINGS as usize - 1];
        (table.sh_offset, table.sh_size) = (bytes.len() as u64, strings.len() as u64);
        bytes.extend(strings);
        bytes.resize(bytes.len().next_multiple_of(4), 0);

        let layout = FileHeaderLayout {
            e_shoff: bytes.len() as u64,
            section_num: 1 + headers.len() as u32,
            shstrtab_index: STRINGS,
            ..FileHeaderLayout::default()
        };
        encoder.null_section_header(&mut bytes, &layout);
        headers.iter().for_each(|header| encoder.section_header(&mut bytes, header));
        if u32::try_from(bytes.len()).is_err() {
            return Err(Error::new("the object would need 4 GiB or more"));
        }

        let abi = if float_abi == FloatAbi::Hard { elf::EF_ARM_ABI_FLOAT_HARD } else { elf::EF_ARM_ABI_FLOAT_SOFT };
        let header = FileHeader {
            os_abi: if is_gnu { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE },
            abi_version: 0,
            e_type: elf::ET_REL,
            e_machine: elf::EM_ARM,
            e_entry: 0,
            e_flags: elf::FileFlags(elf::EF_ARM_EABI_VER5.0 | abi),
        };
        let mut start = Vec::new();
        encoder.file_header(&mut start, &header, &layout).map_err(|error| Error::new(error.to_string()))?;
        bytes[..start.len()].copy_from_slice(&start);
        Ok(bytes)
    }
}
