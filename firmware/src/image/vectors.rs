//! The vector table of a Cortex-M, and the size of the main stack.

use std::ops::Range;

use super::code::{Code, RoutineId};
use super::elf::Symbol;

/// The system's exceptions, and as many interrupts as the architecture allows.
const MOST_VECTORS: u32 = 16 + 496;
const SYSTEM_VECTORS: u32 = 16;
const SYSTEM_REGION: u32 = 0xe000_0000;
/// Words in the names of a table's symbols and sections.
const TABLE_WORDS: [&str; 5] = ["vector", "isr", "interrupt", "exception", "intvec"];
/// What linker scripts call the size of the main stack, and its lowest address.
const SIZE_SYMBOLS: [&str; 7] =
    ["__stack_size", "_Min_Stack_Size", "__STACK_SIZE", "STACK_SIZE", "__stack_size__", "_stack_size", "Stack_Size"];
const LIMIT_SYMBOLS: [&str; 6] =
    ["__StackLimit", "_stack_end", "__stack_limit", "_sstack", "__stack_start__", "__StackBottom"];
/// A limit that is further below the top of the stack is likely to lie in another bank of memory.
const LARGEST_BANK: u32 = 1 << 20;

pub struct Vectors {
    pub address: u32,
    /// The words that are certain to be part of the table.
    pub certain: Range<u32>,
    pub initial_sp: u32,
    pub reset: RoutineId,
    /// Each other vector's number, and the address in it.
    pub handlers: Vec<(usize, u32)>,
}

impl Vectors {
    /// Of all places that look like a table, the first that starts the program, or else the first.
    pub fn find(code: &Code<'_>) -> Option<Self> {
        let elf = &code.elf;
        let starts = elf.sections.iter().map(|it| it.addresses.start).chain(elf.symbols.iter().map(|it| it.address));
        let starts = starts.filter(|start| start % 4 == 0 && elf.processor.is_microcontroller);
        let rank = |it: &Self| (code.routines[it.reset].extent.start != elf.entry | 1, it.address);
        starts.filter(|&start| Self::may_start_at(code, start)).filter_map(|it| Self::read(code, it)).min_by_key(rank)
    }

    fn may_start_at(code: &Code<'_>, address: u32) -> bool {
        let word = |number: u32| code.elf.read(address.checked_add(4 * number)?, 4);
        let is_handler = |word: u32| word & 1 == 1 && code.routine_at(word).is_some();
        // Other data may start like a table, but neither at the start of memory nor with the program's entry.
        let is_likely = word(1) == Some(code.elf.entry | 1)
            || address.is_multiple_of(128) && is_named_so(code, address)
            || code.elf.sections.iter().find(|it| !it.bytes.is_empty()).is_some_and(|it| it.addresses.start == address);
        word(0).is_some_and(|sp| sp % 4 == 0 && sp != 0) && word(1).is_some_and(is_handler) && is_likely
    }

    fn read(code: &Code<'_>, address: u32) -> Option<Self> {
        let (elf, section) = (&code.elf, code.elf.section_at(address)?);
        let word = |number: u32| elf.read(address.checked_add(4 * number)?, 4);
        let first_code =
            code.insts[code.indexes_in(&(address..u32::MAX))].first().map_or(u32::MAX, |it| it.address & !1);
        let (mut certain_end, mut handlers) = (address, Vec::new());
        for number in 0..MOST_VECTORS {
            let (place, Some(value)) = (address.saturating_add(4 * number), word(number)) else { break };
            let own = elf.section_at(place).unwrap_or(section);
            let objects = || elf.symbols_at(place).iter().filter(|it| it.is_object());
            let is_part = |symbol: &&Symbol| number == 0 || is_table_name(&symbol.name);
            let ends = objects().filter(is_part).map(|symbol| symbol.addresses().end);
            // A section that is named for the table, and holds no code, is all table.
            let is_all_table = is_table_name(&own.name) && first_code >= own.addresses.end;
            certain_end = ends.chain(is_all_table.then_some(own.addresses.end)).fold(certain_end, u32::max);

            let is_handler = value & 1 == 1 && code.index_of(value).is_some();
            let is_reserved = matches!(number, 0 | 7..=10 | 13) || matches!(value, 0 | u32::MAX);
            let is_something_else =
                objects().any(|object| !may_be_more_vectors(code, object)) || !is_handler && !is_reserved;
            if place >= first_code || place >= certain_end && is_something_else && number > 1 {
                break;
            } else if number < SYSTEM_VECTORS {
                certain_end = certain_end.max(place.saturating_add(4));
            }
            // A vector may lead out of the image, into a ROM. No code lies as high as the magic numbers in some tables.
            let leads_out = value & 1 == 1 && value < SYSTEM_REGION && !is_reserved && elf.section_at(value).is_none();
            handlers.extend((number > 1 && (is_handler || leads_out)).then_some((number as usize, value)));
        }
        let certain = address..certain_end.min(address.saturating_add(4 * MOST_VECTORS));
        Some(Self { address, certain, initial_sp: word(0)?, reset: code.routine_at(word(1)?)?, handlers })
    }

    /// The bytes that the program reserves for its main stack.
    pub fn main_stack_size(&self, code: &Code<'_>) -> Option<u32> {
        let (elf, top) = (&code.elf, self.initial_sp);
        let is_named_so = |name: &str| name.to_lowercase().contains("stack");
        let array = || elf.objects().find(|it| it.addresses().end == top && is_named_so(&it.name)).map(|it| it.size);
        // The Pico SDK has two of these, and means the heap's end by the lower.
        let above = |name: &&str| top.checked_sub(elf.value_of(name)?).filter(|it| (1..=LARGEST_BANK).contains(it));
        let by_limit = || LIMIT_SYMBOLS.iter().filter_map(above).min();
        let by_size = || SIZE_SYMBOLS.iter().find_map(|name| elf.value_of(name));
        let section = || {
            let section = elf.section_at(top - 1).filter(|it| it.addresses.end == top && is_named_so(&it.name))?;
            Some(section.addresses.len() as u32)
        };
        array().or_else(by_limit).or_else(by_size).or_else(section)
    }
}

/// Whether `object`, which follows a part of the table, holds nothing but handlers, and no literal leads to it.
fn may_be_more_vectors(code: &Code<'_>, object: &Symbol) -> bool {
    let is_vector = |word: u32| word == 0 || word & 1 == 1 && code.routine_at(word).is_some();
    let is_of_the_runtime = code.elf.section_at(object.address).is_some_and(|it| it.name.ends_with("_array"));
    !is_of_the_runtime
        && !object.name.contains("sw_isr")
        && object.addresses().step_by(4).all(|it| code.elf.read(it, 4).is_some_and(is_vector))
        && code.words().all(|(_, word)| word != object.address)
}

fn is_table_name(name: &str) -> bool {
    let name = name.to_lowercase();
    // Zephyr's own table of handlers is called through pointers.
    TABLE_WORDS.iter().any(|word| name.contains(word)) && !name.contains("sw_isr")
}

fn is_named_so(code: &Code<'_>, address: u32) -> bool {
    let section = code.elf.section_at(address).filter(|section| section.addresses.start == address);
    let names = code.elf.symbols_at(address).iter().map(|symbol| &symbol.name).chain(section.map(|it| &it.name));
    names.into_iter().any(|name| name.to_lowercase().contains("vector"))
}
