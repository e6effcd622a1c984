//! Every instruction of an image, and the places where routines start.
//!
//! The mapping symbols say what is code. A routine starts at a function's symbol, or where a call goes to. Its size is
//! only a hint: what belongs to a routine is whatever control can reach.

use std::ops::Range;

use attributor_ir::{Id, IdVec, define_id};
use fixedbitset::FixedBitSet;

use super::decode::{self, Inst, Op, Operand};
use super::elf::{Binding, Content, Elf, Section, Symbol, SymbolKind};

/// What lld puts between functions.
const LLD_FILLING: u32 = 0xd4d4;

define_id! {
    pub struct RoutineId;
}

pub struct Code<'d> {
    pub elf: Elf<'d>,
    /// In order of address.
    pub insts: Vec<Inst>,
    /// The instructions that some branch goes to, or at which a routine starts or has ended.
    pub block_starts: FixedBitSet,
    /// In order of address.
    pub routines: IdVec<RoutineId, Routine>,
    /// The data that is surrounded by code: literal pools and jump tables.
    islands: Vec<Range<u32>>,
    /// The addresses that are read relative to the program counter, in order.
    literals: Vec<u32>,
}

pub struct Routine {
    /// From its entry to its end by its symbol, or else to the next routine.
    pub extent: Range<u32>,
    pub has_size: bool,
    /// Indexes of its symbols, from the best to the worst.
    pub symbols: Vec<usize>,
    /// Whether a compiler or a linker has made it up, as a part of its callers.
    pub is_fragment: bool,
}

impl<'d> Code<'d> {
    pub fn new(elf: Elf<'d>) -> Self {
        let (insts, islands) = sweep(&elf);
        let mut literals: Vec<_> = insts.iter().filter_map(literal_of).collect();
        literals.sort_unstable();
        let (block_starts, routines) = Default::default();
        let mut code = Self { elf, insts, block_starts, routines, islands, literals };
        code.routines = code.named_routines();
        code.add_unnamed_routines();
        let ends = code.routines.values().iter().flat_map(|routine| [routine.extent.start, routine.extent.end]);
        let starts = code.insts.iter().filter_map(Inst::branch_target).chain(ends);
        code.block_starts = starts.filter_map(|start| code.index_of(start)).collect();
        code
    }

    /// The instruction that starts at `address`, whose lowest bit must tell the right instruction set.
    pub fn index_of(&self, address: u32) -> Option<usize> {
        self.insts.binary_search_by_key(&address, |inst| inst.address).ok()
    }

    pub fn indexes_in(&self, addresses: &Range<u32>) -> Range<usize> {
        let first_from = |address| self.insts.partition_point(|inst| inst.address < address);
        first_from(addresses.start)..first_from(addresses.end.max(addresses.start))
    }

    pub fn routine_at(&self, entry: u32) -> Option<RoutineId> {
        self.routines.values().binary_search_by_key(&entry, |routine| routine.extent.start).ok().map(RoutineId::new)
    }

    /// The routine that starts at `address`, or after some padding.
    pub fn routine_after(&self, address: u32) -> Option<RoutineId> {
        let index = self.routines.values().partition_point(|routine| routine.extent.start < address);
        let between = &self.insts[self.indexes_in(&(address..self.routines.values().get(index)?.extent.start))];
        let is_filling = |inst: &Inst| is_padding(inst) || self.elf.read(inst.address & !1, 2) == Some(LLD_FILLING);
        between.iter().all(is_filling).then(|| RoutineId::new(index))
    }

    /// Whether a literal pool starts at `address`, or at the next aligned one.
    pub fn has_literal_near(&self, address: u32) -> bool {
        let next = self.literals.get(self.literals.partition_point(|&literal| literal < address & !1));
        next.is_some_and(|&literal| literal - (address & !1) == (address & 2))
    }

    pub fn routine_around(&self, address: u32) -> Option<RoutineId> {
        // A helper's second entry point may have a symbol inside the first one's.
        const NESTED: usize = 4;
        let after = self.routines.values().partition_point(|routine| routine.extent.start <= address);
        (0..after).rev().take(NESTED).map(RoutineId::new).find(|&id| self.routines[id].extent.contains(&address))
    }

    pub fn symbols_of(&self, routine: RoutineId) -> impl Iterator<Item = &Symbol> {
        self.routines[routine].symbols.iter().map(|&index| &self.elf.symbols[index])
    }

    pub fn name_of(&self, routine: RoutineId) -> String {
        let address = || format!("{:#x}", self.routines[routine].extent.start & !1);
        self.symbols_of(routine).next().map_or_else(address, |symbol| symbol.name.clone())
    }

    /// Where a table at `address` must end, if it lies among the code of a routine.
    pub fn end_of_table(&self, address: u32) -> Option<u32> {
        let after = self.islands.partition_point(|island| island.start <= address);
        let island = self.islands[..after].last().filter(|island| island.contains(&address))?;
        let literal = self.literals.get(self.literals.partition_point(|&literal| literal <= address));
        self.routine_around(address | 1).map(|_| island.end.min(literal.copied().unwrap_or(u32::MAX)))
    }

    /// Whether `number` is an address in the image, or that of a function elsewhere which has a symbol.
    pub fn is_address(&self, number: u32) -> bool {
        number != 0 && (self.elf.section_at(number).is_some() || self.elf.has_function_at(number))
    }

    /// The number in the `bytes` at `address`, if the program cannot change it.
    pub fn constant(&self, address: u32, bytes: u32) -> Option<u32> {
        // Code in RAM has its literals there too.
        let is_fixed = !self.elf.section_at(address)?.is_writable
            || self.literals.binary_search(&address).is_ok() && self.end_of_table(address).is_some();
        self.elf.read(address, bytes).filter(|_| is_fixed)
    }

    fn named_routines(&self) -> IdVec<RoutineId, Routine> {
        // A label in assembly lacks the Thumb bit. A public one counts unless it lies inside a function.
        let (mut entries, mut covered) = (Vec::new(), 0);
        for (index, symbol) in self.elf.symbols.iter().enumerate() {
            let entry = [symbol.address, symbol.address | 1].into_iter().find(|&it| self.index_of(it).is_some());
            match (symbol.kind, entry) {
                (SymbolKind::Function, Some(entry)) => {
                    covered = covered.max(symbol.addresses().end & !1);
                    entries.push((entry, false, index));
                }
                (SymbolKind::Label, Some(entry)) if symbol.binding != Binding::Local && symbol.address >= covered => {
                    entries.push((entry, true, index));
                }
                _ => {}
            }
        }
        entries.sort_unstable();
        let routine = |same: &[(u32, bool, usize)]| {
            // Beside a function, a label is a linker script's mark.
            let symbols: Vec<_> = same.iter().filter(|entry| entry.1 == same[0].1).map(|entry| entry.2).collect();
            let size = symbols.iter().map(|&index| self.elf.symbols[index].size).max().unwrap_or(0);
            let is_fragment = symbols.iter().all(|&index| is_made_up(&self.elf.symbols[index]));
            Routine { extent: same[0].0..same[0].0.saturating_add(size), has_size: size > 0, symbols, is_fragment }
        };
        entries.chunk_by(|first, second| first.0 == second.0).map(routine).collect()
    }

    /// Adds what is called, or pointed to, without being part of any function.
    fn add_unnamed_routines(&mut self) {
        let called = self.insts.iter().filter_map(|inst| if let Op::Call(it) = inst.op { Some(it) } else { None });
        let may_start = |&entry: &u32| {
            let before = |index: usize| index.checked_sub(1).map(|index| &self.insts[index]);
            let flows_in = |inst: &Inst| inst.next() == entry && !ends_flow(inst);
            let has_label = || !self.elf.symbols_at(entry & !1).is_empty();
            self.index_of(entry).is_some_and(|index| !before(index).is_some_and(flows_in) || has_label())
        };
        let pointed_to = self.words().map(|(_, word)| word).filter(may_start);
        let is_unclaimed = |&entry: &u32| self.routine_around(entry).is_none() && self.index_of(entry).is_some();
        let mut entries: Vec<_> = called.chain(pointed_to).chain([self.elf.entry]).filter(is_unclaimed).collect();
        entries.retain(|&entry| self.routine_at(entry).is_none());
        entries.sort_unstable();
        entries.dedup();

        let unnamed = |&entry: &u32| {
            let labels = (self.elf.symbols.partition_point(|it| it.address < entry & !1)..self.elf.symbols.len())
                .take_while(|&index| self.elf.symbols[index].address <= entry);
            Routine { extent: entry..entry, has_size: false, symbols: labels.collect(), is_fragment: false }
        };
        let added: Vec<_> = entries.iter().map(unnamed).collect();
        let mut routines = std::mem::take(&mut self.routines).into_values();
        routines.extend(added);
        routines.sort_by_key(|routine| routine.extent.start);
        let mut next = u32::MAX;
        for routine in routines.iter_mut().rev() {
            let start = routine.extent.start;
            if !routine.has_size {
                routine.extent.end = next.min(self.elf.section_at(start).map_or(start, |it| it.addresses.end));
            }
            // Labels may be the cases of the routine before them, so only a function's symbol ends one.
            if routine.symbols.iter().any(|&index| self.elf.symbols[index].kind == SymbolKind::Function) {
                next = start;
            }
        }
        self.routines = routines.into();
    }

    /// Each four bytes that are not code, at any alignment, with their address.
    pub fn words(&self) -> impl Iterator<Item = (u32, u32)> {
        // The unwinder's index holds offsets, not addresses.
        let sections = self.elf.sections.iter().filter(|section| !section.is_unwind_index);
        sections.flat_map(move |section| {
            self.data_in(section).into_iter().flat_map(move |range| {
                let word = |bytes: &[u8]| u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
                (range.start..).zip(section.slice(&range).windows(4).map(word))
            })
        })
    }

    /// Constants need have no mapping symbol, so all that lies outside the functions may be data.
    fn data_in(&self, section: &Section<'_>) -> Vec<Range<u32>> {
        let mut parts = Vec::new();
        for (range, content) in section.stretches() {
            let mut start = range.start;
            let first = self.routines.values().partition_point(|routine| routine.extent.start < range.start);
            let inside = self.routines.values()[first..].iter().take_while(|it| it.extent.start < range.end);
            let around = self.routine_around(range.start | 1).map(|routine| &self.routines[routine]);
            for routine in around.into_iter().chain(inside).filter(|it| it.has_size && content != Content::Data) {
                parts.push(start..routine.extent.start & !1);
                start = start.max(routine.extent.end & !1);
            }
            parts.push(start..range.end);
        }
        parts.retain(|part| !part.is_empty());
        parts.dedup_by(|next, last| (last.end == next.start).then(|| last.end = next.end).is_some());
        parts
    }
}

fn sweep(elf: &Elf<'_>) -> (Vec<Inst>, Vec<Range<u32>>) {
    let (mut insts, mut islands) = (Vec::new(), Vec::<Range<u32>>::new());
    for section in &elf.sections {
        let mut follows_code = false;
        for (range, content) in section.stretches() {
            let bytes = section.slice(&range);
            match content {
                Content::Data => match islands.last_mut().filter(|last| last.end == range.start && follows_code) {
                    Some(last) => last.end = range.end,
                    None => islands.extend(follows_code.then_some(range)),
                },
                Content::A32 => {
                    let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
                    insts.extend(range.step_by(4).zip(words).map(|(address, word)| decode::a32(address, word)));
                }
                Content::Thumb => sweep_thumb(elf, range.start, bytes, &mut insts),
            }
            follows_code |= content != Content::Data;
        }
    }
    (insts, islands)
}

/// Starts afresh at each function, in case what comes before it is data that has no mark.
fn sweep_thumb(elf: &Elf<'_>, start: u32, bytes: &[u8], insts: &mut Vec<Inst>) {
    let symbols = &elf.symbols[elf.symbols.partition_point(|symbol| symbol.address < start)..];
    let offsets = symbols.iter().filter(|it| it.kind == SymbolKind::Function).map(|it| (it.address & !1) - start);
    let ends = offsets.map(|offset| offset as usize).take_while(|&offset| offset < bytes.len()).chain([bytes.len()]);
    let mut offset = 0;
    for end in ends {
        let mut decoder = decode::Thumb::new(elf.processor.is_microcontroller);
        while let Some(inst) = decoder.decode(start.wrapping_add(offset as u32) | 1, &bytes[offset..end]) {
            offset += usize::from(inst.size);
            insts.push(inst);
        }
        offset = end;
    }
}

/// Whether `inst` does nothing, like what fills the room between functions.
pub fn is_padding(inst: &Inst) -> bool {
    match inst.op {
        Op::Other(writes) => writes.0 == 0,
        Op::Alu { op: decode::Alu::Move, to, right, .. } => right == Operand::Reg(to, 0),
        _ => false,
    }
}

fn literal_of(inst: &Inst) -> Option<u32> {
    let (Op::Single { at, .. } | Op::Access { at, .. }) = inst.op else { return None };
    let (Operand::Pc(pc), Operand::Number(offset)) = (at.base, at.offset) else { return None };
    Some(pc.wrapping_add(offset))
}

/// Whether a routine may end with `inst`.
pub fn ends_flow(inst: &Inst) -> bool {
    match inst.op {
        Op::Branch(_) | Op::JumpThrough(_) | Op::Trap | Op::ReturnFromException | Op::Call(_) => true,
        Op::Multiple { is_load, regs, .. } => is_load && regs.0 >> decode::PC != 0,
        Op::Single { is_load, reg, .. } => is_load && reg == decode::PC,
        _ => is_padding(inst),
    }
}

/// Outlined code, and the veneers of GNU ld and lld. Only precision depends on knowing them.
fn is_made_up(symbol: &Symbol) -> bool {
    let name = &symbol.name;
    let is_veneer = name.starts_with("__")
        && (["_veneer", "_from_arm", "_from_thumb"].iter().any(|end| name.ends_with(end)) || name.contains("Thunk_"));
    symbol.binding == Binding::Local && (is_veneer || name.starts_with("OUTLINED_FUNCTION"))
}
