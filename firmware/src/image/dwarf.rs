//! What the image's DWARF says, if it has any: where an instruction was written, and which tables hold only numbers.

use std::convert::Infallible;
use std::sync::Arc;

use addr2line::Context;
use addr2line::gimli::{self, AttributeValue, EndianSlice, LittleEndian, UnitOffset, UnitRef};
use attributor::{Location, names};
use rustc_hash::FxHashMap;

use super::code::Code;

type Reader<'a> = EndianSlice<'a, LittleEndian>;

pub struct Dwarf<'a> {
    code: &'a Code<'a>,
    sections: Arc<gimli::Dwarf<Reader<'a>>>,
    /// Absent if the sections cannot be read.
    context: Option<Context<Reader<'a>>>,
}

/// A function that an instruction is part of, with the place in it.
struct Frame {
    symbol: String,
    location: Option<Location>,
}

impl<'a> Dwarf<'a> {
    pub fn new(code: &'a Code<'a>) -> Self {
        let section = |name: &str| code.elf.debug_sections.get(name.as_bytes()).copied().unwrap_or_default();
        let Ok(sections) = gimli::Dwarf::load(|id| Ok::<_, Infallible>(Reader::new(section(id.name()), LittleEndian)));
        let sections = Arc::new(sections);
        Self { code, context: Context::from_arc_dwarf(sections.clone()).ok(), sections }
    }

    fn units(&self) -> impl Iterator<Item = gimli::Unit<Reader<'a>>> {
        let mut headers = self.sections.units();
        std::iter::from_fn(move || self.sections.unit(headers.next().ok()??).ok())
    }

    /// The size of an element of each array of numbers, by the array's address.
    pub fn number_arrays(&self) -> FxHashMap<u32, u64> {
        let mut arrays = FxHashMap::default();
        for unit in self.units() {
            let (mut entries, unit) = (unit.entries(), unit.unit_ref(&self.sections));
            while let Ok(Some(entry)) = entries.next_dfs() {
                if entry.tag() == gimli::DW_TAG_variable
                    && let Some(address) = entry.attr_value(gimli::DW_AT_location).and_then(|it| address_in(unit, it))
                {
                    arrays.extend(number_size(unit, entry.offset()).map(|size| (address, size)));
                }
            }
        }
        // That is where the DWARF of dropped variables lies.
        arrays.remove(&0);
        arrays
    }

    /// The path and the MD5 sum of each source file that has one.
    pub fn checksums(&self) -> Vec<(String, u128)> {
        let mut sums = Vec::new();
        for unit in self.units() {
            let Some(header) = unit.line_program.as_ref().map(|it| it.header()).filter(|it| it.file_has_md5()) else {
                continue;
            };
            for file in header.file_names() {
                let path = self.sections.attr_string(&unit, file.path_name()).ok();
                sums.extend(path.map(|path| (String::from_utf8_lossy(&path).into(), u128::from_be_bytes(*file.md5()))));
            }
        }
        sums
    }

    pub fn location(&self, address: u32) -> Option<Location> {
        self.frames(address)?.swap_remove(0).location
    }

    /// The [authors](crate::stack::Gap::authors) of the instruction at `address`.
    pub fn authors(&self, address: u32) -> Vec<Option<String>> {
        let mut inlined = self.frames(address).unwrap_or_default();
        inlined.pop();
        let mut authors = Vec::new();
        for Frame { symbol, location } in inlined {
            authors.push(Some(symbol));
            if !location.is_some_and(|location| location.is_in_the_standard_library()) {
                return authors;
            }
        }
        authors.push(None);
        authors
    }

    /// From the innermost to the outermost, and never none.
    fn frames(&self, address: u32) -> Option<Vec<Frame>> {
        let mut found = self.context.as_ref()?.find_frames((address & !1).into()).skip_all_loads().ok()?;
        let mut frames = Vec::new();
        while let Some(frame) = found.next().ok()? {
            let symbol = frame.function?.raw_name().ok()?.into_owned();
            let location = frame.location.and_then(|place| {
                let function = names::demangle(&symbol).unwrap_or_else(|| symbol.clone());
                Some(Location::new(function, place.file?.into(), place.line.unwrap_or(0), place.column.unwrap_or(0)))
            });
            frames.push(Frame { symbol, location });
        }
        // A linker leaves the DWARF of the functions that it drops, at address 0, where flash may start.
        let (outermost, routine) = (&frames.last()?.symbol, self.code.routine_around(address)?);
        self.code.symbols_of(routine).any(|symbol| symbol.name.contains(outermost)).then_some(frames)
    }
}

/// The address of a variable, if its `location` is a fixed one.
fn address_in<'a>(unit: UnitRef<'_, Reader<'a>>, location: AttributeValue<Reader<'a>>) -> Option<u32> {
    let mut operations = location.exprloc_value()?.operations(unit.encoding());
    let address = match operations.next().ok()?? {
        gimli::Operation::Address { address } => address,
        gimli::Operation::AddressIndex { index } => unit.address(index).ok()?,
        _ => return None,
    };
    operations.next().ok()?.is_none().then_some(address.try_into().ok()?)
}

/// The size of the number that the variable at `offset` is, or is an array of.
fn number_size(unit: UnitRef<'_, Reader<'_>>, mut offset: UnitOffset) -> Option<u64> {
    const LONGEST_CHAIN: usize = 16;
    for _ in 0..LONGEST_CHAIN {
        let entry = unit.entry(offset).ok()?;
        let next = match entry.tag() {
            gimli::DW_TAG_base_type => return entry.attr_value(gimli::DW_AT_byte_size)?.udata_value(),
            gimli::DW_TAG_variable => {
                entry.attr_value(gimli::DW_AT_type).or(entry.attr_value(gimli::DW_AT_specification))
            }
            gimli::DW_TAG_array_type
            | gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_typedef => entry.attr_value(gimli::DW_AT_type),
            _ => None,
        };
        let AttributeValue::UnitRef(next) = next? else { return None };
        offset = next;
    }
    None
}
