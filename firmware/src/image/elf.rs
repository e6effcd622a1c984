//! The sections and symbols of a linked ELF file, and the memory that they describe.

use std::ops::Range;

use object::elf::{self, FileHeader32};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, SectionIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Error;

type Header = FileHeader32<LE>;

pub struct Elf<'d> {
    pub entry: u32,
    /// Those that take up memory, in order of address.
    pub sections: Vec<Section<'d>>,
    /// In order of address.
    pub symbols: Vec<Symbol>,
    pub debug_sections: FxHashMap<&'d [u8], &'d [u8]>,
    pub processor: Processor,
    /// The bytes of one thread's own variables, with their padding.
    pub thread_local_bytes: u32,
}

pub struct Section<'d> {
    pub name: String,
    pub addresses: Range<u32>,
    /// Empty if the file has no contents for it.
    pub bytes: &'d [u8],
    pub is_writable: bool,
    pub is_unwind_index: bool,
    /// Where code and data start, by the mapping symbols and in order.
    pub contents: Vec<(u32, Content)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    Data,
    A32,
    Thumb,
}

pub struct Symbol {
    pub name: String,
    pub address: u32,
    pub size: u32,
    pub kind: SymbolKind,
    pub binding: Binding,
    /// What the symbol table calls the file of a local symbol.
    file: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    Object,
    /// A place in assembly, or a value from a linker script.
    Label,
}

/// From the best name to show to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Global,
    Local,
    Weak,
}

/// What the build attributes say.
#[derive(Clone, Copy, Default)]
pub struct Processor {
    pub is_microcontroller: bool,
    /// ARMv6-M, which has four levels of priority.
    pub is_v6m: bool,
}

impl From<object::read::Error> for Error {
    fn from(error: object::read::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// Whether `start` begins an ELF file that a linker has finished.
pub fn is_linked(start: &[u8]) -> bool {
    start.starts_with(b"\x7fELF") && matches!(start.get(16..18), Some([2 | 3, 0] | [0, 2 | 3]))
}

impl<'d> Elf<'d> {
    pub fn parse(file: &'d [u8]) -> Result<Self, Error> {
        let header = header_of(file)?;
        let table = header.sections(LE, file)?;
        let (mut sections, mut debug_sections) = (FxHashMap::default(), FxHashMap::default());
        let (mut processor, mut thread_local_bytes) = (Processor::default(), 0u32);
        for (index, section) in table.enumerate() {
            let (name, bytes) = (table.section_name(LE, section)?, section.data(LE, file)?);
            let has = |flag: elf::SectionFlags| section.sh_flags(LE).0 & flag.0 != 0;
            let start = section.sh_addr(LE);
            if has(elf::SHF_TLS) {
                let padded = section.sh_size(LE).checked_next_multiple_of(section.sh_addralign(LE).max(8));
                thread_local_bytes = thread_local_bytes.saturating_add(padded.unwrap_or(u32::MAX));
            }
            match section.sh_type(LE) {
                elf::SHT_DYNAMIC => return Err(Error::Dynamic),
                elf::SHT_ARM_ATTRIBUTES => processor = read_processor(section, file)?,
                _ if has(elf::SHF_COMPRESSED) => {}
                _ if !has(elf::SHF_ALLOC) => _ = debug_sections.insert(name, bytes),
                // Zeroed thread-local data is only a pattern, and shares its addresses with what follows.
                elf::SHT_NOBITS if has(elf::SHF_TLS) => {}
                _ => {
                    let end = start.checked_add(section.sh_size(LE));
                    let section = Section {
                        name: String::from_utf8_lossy(name).into(),
                        addresses: start..end.ok_or_else(|| Error::Damaged("a section ends past 4 GiB".into()))?,
                        bytes,
                        is_writable: has(elf::SHF_WRITE),
                        is_unwind_index: section.sh_type(LE) == elf::SHT_ARM_EXIDX,
                        contents: Vec::new(),
                    };
                    sections.insert(index, section);
                }
            }
        }
        let symbols = read_symbols(&table, file, &mut sections)?;
        let mut sections: Vec<_> = sections.into_iter().filter(|(_, it)| !it.addresses.is_empty()).collect();
        sections.sort_by_key(|(index, section)| (section.addresses.start, index.0));
        let mut sections: Vec<_> = sections.into_iter().map(|(_, section)| section).collect();
        sections.iter_mut().for_each(|section| section.contents.sort_unstable());
        check_contents(&sections, &symbols)?;
        sections.iter_mut().for_each(|section| section.end_code(&symbols));
        Ok(Self { entry: header.e_entry(LE), sections, symbols, debug_sections, processor, thread_local_bytes })
    }

    pub fn section_at(&self, address: u32) -> Option<&Section<'d>> {
        let before = &self.sections[..self.sections.partition_point(|section| section.addresses.start <= address)];
        before.last().filter(|section| section.addresses.contains(&address))
    }

    /// The number in the `bytes` at `address`, as the program starts.
    pub fn read(&self, address: u32, bytes: u32) -> Option<u32> {
        let section = self.section_at(address)?;
        let found = section.bytes.get((address - section.addresses.start) as usize..)?.get(..bytes as usize)?;
        Some(found.iter().rev().fold(0, |number, &byte| number << 8 | u32::from(byte)))
    }

    /// The symbols with exactly this address.
    pub fn symbols_at(&self, address: u32) -> &[Symbol] {
        let rest = &self.symbols[self.symbols.partition_point(|symbol| symbol.address < address)..];
        &rest[..rest.partition_point(|symbol| symbol.address == address)]
    }

    /// The variable or constant that `address` lies in, if it is the last to start before that.
    pub fn object_around(&self, address: u32) -> Option<&Symbol> {
        let last = self.symbols[..self.symbols.partition_point(|symbol| symbol.address <= address)].last()?;
        self.symbols_at(last.address).iter().find(|it| it.is_object() && it.addresses().contains(&address))
    }

    pub fn has_function_at(&self, address: u32) -> bool {
        self.symbols_at(address).iter().any(|symbol| symbol.kind == SymbolKind::Function)
    }

    /// The starts of the functions that may have landing pads, unless there is an unwinder whose index is not found.
    pub fn functions_with_handlers(&self) -> Option<FxHashSet<u32>> {
        const CANNOT_UNWIND: u32 = 1;
        let Some(index) = self.sections.iter().find(|section| section.is_unwind_index) else {
            return (!self.symbols.iter().any(|symbol| symbol.name.contains("_personality"))).then(FxHashSet::default);
        };
        // Each entry is a 31-bit offset to a function, and a word that leads to a table unless its top bit is set.
        let with_table = |entry: u32| {
            self.read(entry.checked_add(4)?, 4).filter(|&word| word != CANNOT_UNWIND && word >> 31 == 0)?;
            Some(entry.wrapping_add_signed((self.read(entry, 4)? << 1) as i32 >> 1) & !1)
        };
        Some(index.addresses.clone().step_by(8).take(index.bytes.len() / 8).filter_map(with_table).collect())
    }

    pub fn value_of(&self, name: &str) -> Option<u32> {
        self.symbols.iter().find(|symbol| symbol.name == name).map(|symbol| symbol.address)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(|symbol| symbol.is_object())
    }
}

impl Section<'_> {
    /// The stretches of code and data that make up its bytes.
    pub fn stretches(&self) -> impl Iterator<Item = (Range<u32>, Content)> {
        let end = self.addresses.start + self.bytes.len() as u32;
        let starts = [(self.addresses.start, Content::Data)].into_iter().chain(self.contents.iter().copied());
        let ends = self.contents.iter().map(|&(start, _)| start).chain([end]);
        let stretches = starts.zip(ends).map(move |((start, content), next)| (start..next.min(end), content));
        stretches.filter(|(range, _)| !range.is_empty())
    }

    /// Clang gives its constants no mapping symbol, and linker scripts put them after the last function.
    fn end_code(&mut self, symbols: &[Symbol]) {
        let is_function = |symbol: &&Symbol| symbol.kind == SymbolKind::Function;
        let inside = &symbols[..symbols.partition_point(|symbol| symbol.address < self.addresses.end)];
        let inside = inside.iter().rev().take_while(|symbol| symbol.address >= self.addresses.start);
        let Some(last) = inside.clone().find(is_function).filter(|last| last.size > 0) else { return };
        let end = inside.filter(is_function).map(|it| it.addresses().end & !1).max().unwrap_or(last.address);
        let has_more = self.contents.iter().any(|&(start, content)| start >= end && content != Content::Data);
        if !has_more && self.addresses.contains(&end) {
            self.contents.insert(self.contents.partition_point(|&(start, _)| start < end), (end, Content::Data));
        }
    }

    pub fn slice(&self, addresses: &Range<u32>) -> &[u8] {
        &self.bytes[(addresses.start - self.addresses.start) as usize..(addresses.end - self.addresses.start) as usize]
    }
}

impl Symbol {
    /// The source file that it is local to. After link-time optimisation, symbols do not say.
    pub fn source(&self) -> Option<&str> {
        let is_source = |file: &&str| {
            let extension = file.rsplit_once('.').map_or("", |(_, extension)| extension);
            ["c", "cc", "cpp", "cxx", "s"].iter().any(|it| extension.eq_ignore_ascii_case(it))
        };
        // ThinLTO lets other files use what it has renamed so.
        self.file.as_deref().filter(is_source).filter(|_| !self.name.contains(".llvm."))
    }

    /// Whether it is a variable or a constant that has a size.
    pub fn is_object(&self) -> bool {
        self.kind == SymbolKind::Object && self.size > 0
    }

    pub fn addresses(&self) -> Range<u32> {
        self.address..self.address.saturating_add(self.size)
    }
}

fn header_of(file: &[u8]) -> Result<&Header, Error> {
    let [0x7f, b'E', b'L', b'F', class, order, ..] = *file else { return Err(Error::NotElf) };
    let machine = file.get(18..20).ok_or_else(|| Error::Damaged("it ends in its header".into()))?;
    match (class, order, machine) {
        (1, 1, [40, 0]) if is_linked(file) => Ok(Header::parse(file)?),
        (1, 1, [40, 0]) => Err(Error::NotLinked),
        (1, 2, [0, 40]) => Err(Error::Foreign("big-endian ARM")),
        (_, _, [3 | 62, 0]) => Err(Error::Foreign("x86")),
        (_, _, [183, 0]) => Err(Error::Foreign("AArch64")),
        (_, _, [243, 0]) => Err(Error::Foreign("RISC-V")),
        _ => Err(Error::Foreign("another processor")),
    }
}

fn read_symbols(
    table: &SectionTable<'_, Header>,
    file: &[u8],
    sections: &mut FxHashMap<SectionIndex, Section<'_>>,
) -> Result<Vec<Symbol>, Error> {
    let (entries, mut symbols, mut source) = (table.symbols(LE, file, elf::SHT_SYMTAB)?, Vec::new(), None);
    for (index, entry) in entries.enumerate() {
        let (name, address) = (String::from_utf8_lossy(entries.symbol_name(LE, entry)?), entry.st_value(LE));
        let section = entries.symbol_section(LE, entry, index)?.and_then(|index| sections.get_mut(&index));
        let kind = match entry.st_type() {
            elf::STT_FILE => {
                source = Some(name.into_owned());
                continue;
            }
            _ if name.is_empty() || entry.is_undefined(LE) || section.is_none() && !entry.is_absolute(LE) => continue,
            elf::STT_FUNC | elf::STT_GNU_IFUNC => SymbolKind::Function,
            elf::STT_OBJECT => SymbolKind::Object,
            elf::STT_NOTYPE => SymbolKind::Label,
            _ => continue,
        };
        let content = match name.split('.').next() {
            Some("$a") => Content::A32,
            Some("$t") => Content::Thumb,
            Some("$d") => Content::Data,
            _ => {
                let weak_or_global = if entry.is_weak() { Binding::Weak } else { Binding::Global };
                // lld lists hidden symbols among the locals of their file, though other files can name them.
                let is_local = entry.is_local() && entry.st_visibility() == elf::STV_DEFAULT;
                let (binding, file) = if is_local { (Binding::Local, source.clone()) } else { (weak_or_global, None) };
                symbols.push(Symbol { name: name.into(), address, size: entry.st_size(LE), kind, binding, file });
                continue;
            }
        };
        if let Some(section) = section.filter(|section| section.addresses.contains(&address)) {
            section.contents.push((if content == Content::Data { address } else { address & !1 }, content));
        }
    }
    symbols.sort_by_key(|symbol| (symbol.address, symbol.kind != SymbolKind::Function, symbol.binding));
    Ok(symbols)
}

/// Without symbols, code cannot be told from data. With overlays, an address does not say which code is meant.
fn check_contents(sections: &[Section<'_>], symbols: &[Symbol]) -> Result<(), Error> {
    let filled: Vec<_> = sections.iter().filter(|section| !section.bytes.is_empty()).collect();
    if let Some(pair) = filled.windows(2).find(|pair| pair[0].addresses.end > pair[1].addresses.start) {
        return Err(Error::Overlap(pair[0].name.clone(), pair[1].name.clone()));
    }
    if filled.iter().any(|it| it.contents.first().is_some_and(|&(start, _)| start < it.addresses.start)) {
        return Err(Error::Damaged("code starts at an odd address".into()));
    }
    let has_code = filled.iter().flat_map(|section| &section.contents).any(|&(_, content)| content != Content::Data);
    let has_names = symbols.iter().any(|symbol| symbol.kind != SymbolKind::Object);
    if has_code && has_names { Ok(()) } else { Err(Error::Stripped) }
}

fn read_processor(section: &elf::SectionHeader32<LE>, file: &[u8]) -> Result<Processor, Error> {
    const ARCHITECTURE: u64 = 6;
    const PROFILE: u64 = 7;
    let (mut processor, mut vendors) = (Processor::default(), section.attributes(LE, file)?.subsections()?);
    while let Some(vendor) = vendors.next()? {
        let Some(list) = vendor.subsubsections().next()?.filter(|_| vendor.vendor() == b"aeabi") else { continue };
        let mut attributes = list.attributes();
        while let Some(tag) = attributes.read_tag()? {
            match tag {
                ARCHITECTURE => processor.is_v6m = matches!(attributes.read_integer()?, 11 | 12),
                PROFILE => processor.is_microcontroller = attributes.read_integer()? == u64::from(b'M'),
                // The names of the processor, and the version of the ABI, which are all that may come before those.
                4 | 5 | 67 => _ = attributes.read_string()?,
                64 => _ = attributes.read_integer()?,
                _ => break,
            }
        }
    }
    Ok(processor)
}
