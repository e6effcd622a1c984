//! Writes the compile units in parallel, and joins their bytes into sections with holes for addresses.

use attributor_ir::{GlobalId, GlobalKind, Id, Module};
use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, DebugFrame, EndianVec, FrameDescriptionEntry, FrameTable,
    RelocateWriter, Relocation, RelocationTarget, Sections,
};
use gimli::{Encoding, LittleEndian, SectionId};
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::entries::Writer;
use super::expression::register;
use super::globals::Globals;
use super::{Described, units};
use crate::Error;
use crate::mir::{Reg, Routine};
use crate::plan::Plan;

/// The contents of a section such as `.debug_info`.
pub struct Section {
    pub name: &'static str,
    pub bytes: Vec<u8>,
    /// In order: the offset of a word, and what it is to hold, plus so much.
    pub links: Vec<(u32, Target, u32)>,
}

#[derive(Clone, Copy)]
pub enum Target {
    Section(&'static str),
    /// The start of a routine, without the Thumb bit.
    Code(Routine),
    /// The label that stands for this offset in a routine whose offsets are not exact.
    Label(Routine, u32),
    Global(GlobalId),
    /// The offset among the module's thread-local variables.
    ThreadLocal(GlobalId),
}

/// What gimli's numbers for symbols mean, in their lowest bits.
#[derive(Clone, Copy)]
pub(super) enum SymbolKind {
    Code,
    Global,
    ThreadLocal,
}

impl SymbolKind {
    pub fn address(self, index: usize, addend: i64) -> Address {
        Address::Symbol { symbol: index << 2 | self as usize, addend }
    }
}

impl Section {
    /// Whether the linker may merge its strings.
    pub fn is_strings(&self) -> bool {
        self.name == SectionId::DebugStr.name()
    }
}

/// Whether the object has `global`, so that its address can be given without changing what is linked.
pub(super) fn is_linkable(module: &Module, global: GlobalId) -> bool {
    let global = &module[global];
    let is_listing = global.section.as_ref().is_some_and(|name| name.as_bytes() == b"llvm.metadata");
    global.is_defined_here() && !is_listing && matches!(global.kind, GlobalKind::Variable(_) | GlobalKind::Function(_))
}

#[derive(Clone)]
struct Part(EndianVec<LittleEndian>, Vec<Relocation>);

impl RelocateWriter for Part {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.0
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.0
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.1.push(relocation);
    }
}

/// The sections that describe the module, whose code is `routines`. An assembler makes `.debug_frame` itself.
pub fn write(plan: &Plan, routines: &[Described], has_frames: bool) -> Result<Vec<Section>, Error> {
    let version = plan.module.module_flag("Dwarf Version").unwrap_or(4).clamp(4, 5) as u16;
    let encoding = Encoding { format: gimli::Format::Dwarf32, version, address_size: 4 };
    let mut members: IndexMap<_, _, FxBuildHasher> = units(plan.module).map(|it| (it.offset(), Vec::new())).collect();
    for (index, body) in routines.iter().enumerate().filter_map(|(index, it)| Some((index, it.body.as_ref()?))) {
        members.entry(body.unit).and_modify(|members| members.push(index));
    }
    let (globals, empty) = (Globals::of(plan.module), || Sections::new(Part(EndianVec::new(LittleEndian), Vec::new())));
    let write_unit = |(unit, members): (_, Vec<usize>)| {
        let (mut parts, mut writer) = (empty(), Writer::new(plan, &globals, plan.module.node_at(unit), encoding));
        writer.add_functions(routines, &members);
        writer.finish().map_or(Ok(()), |mut unit| unit.write(&mut parts)).map(|()| parts)
    };
    let write_frames = || {
        let mut parts = empty();
        frames(routines, &mut parts.debug_frame).map(|()| parts)
    };
    let (mut all, frames): (Vec<_>, _) = rayon::join(
        || Vec::from_iter(members).into_par_iter().map(write_unit).collect(),
        || has_frames.then(write_frames),
    );
    all.extend(frames);

    let mut sections = IndexMap::<SectionId, Section, FxBuildHasher>::default();
    for parts in all {
        let mut parts =
            parts.map_err(|error| Error::new(format!("the debug information cannot be written: {error}")))?;
        let starts: Vec<_> = sections.iter().map(|(&id, section)| (id, section.bytes.len() as u32)).collect();
        let start_of = |id| starts.iter().find(|start| start.0 == id).map_or(0, |start| start.1);
        _ = parts.for_each_mut(|id, Part(bytes, relocations)| {
            let new = || Section { name: id.name(), bytes: Vec::new(), links: Vec::new() };
            let section = sections.entry(id).or_insert_with(new);
            section.bytes.append(&mut bytes.take());
            relocations.sort_by_key(|relocation| relocation.offset);
            for &Relocation { offset, target, addend, .. } in &*relocations {
                let (target, addend) = match target {
                    RelocationTarget::Section(id) => (Target::Section(id.name()), start_of(id) + addend as u32),
                    RelocationTarget::Symbol(symbol) => resolve(routines, symbol, addend as u32),
                };
                let offset = start_of(id) + offset as u32;
                // gimli can relocate only the operand of `DW_OP_addr`, which a debugger would take for an address.
                if let Target::ThreadLocal(_) = target {
                    section.bytes[offset as usize - 1] = gimli::DW_OP_const4u.0;
                }
                section.links.push((offset, target, addend));
            }
            Ok::<(), ()>(())
        });
    }
    Ok(sections.into_values().filter(|section| !section.bytes.is_empty()).collect())
}

fn resolve(routines: &[Described], symbol: usize, addend: u32) -> (Target, u32) {
    let (kinds, index) = ([SymbolKind::Code, SymbolKind::Global, SymbolKind::ThreadLocal], symbol >> 2);
    match kinds[symbol & 3] {
        SymbolKind::Code if routines[index].is_exact => (Target::Code(routines[index].routine), addend),
        SymbolKind::Code => (Target::Label(routines[index].routine, addend & !3), addend & 3),
        SymbolKind::Global => (Target::Global(GlobalId::new(index)), addend),
        SymbolKind::ThreadLocal => (Target::ThreadLocal(GlobalId::new(index)), addend),
    }
}

fn frames(routines: &[Described], out: &mut DebugFrame<Part>) -> gimli::write::Result<()> {
    let encoding = Encoding { format: gimli::Format::Dwarf32, version: 1, address_size: 4 };
    let (mut table, mut common) =
        (FrameTable::default(), CommonInformationEntry::new(encoding, 2, -4, register(Reg::LR)));
    common.add_instruction(CallFrameInstruction::Cfa(register(Reg::SP), 0));
    let common = table.add_cie(common);
    for (index, routine) in routines.iter().enumerate() {
        let Some(rules) = &routine.frame else { continue };
        let mut entry = FrameDescriptionEntry::new(SymbolKind::Code.address(index, 0), routine.size);
        rules.iter().for_each(|(offset, rule)| entry.add_instruction(*offset, rule.clone()));
        table.add_fde(common, entry);
    }
    table.write_debug_frame(out)
}
