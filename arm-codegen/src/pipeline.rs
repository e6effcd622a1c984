//! The pipeline, from a module to a file.

use attributor_ir::{self as ir, Attr, GlobalId, Id, IdVec, Linkage, Module, Operand};
use rayon::prelude::*;

use crate::flow::Cfg;
use crate::frame::{self, Frame};
use crate::ipra::{self, Masks, Reliance, Summary};
use crate::mir::{CallExit, FrameKind, Function, Listing, Reg, RegSet, SiteKind, Unwind};
use crate::regalloc::{self, Registers};
use crate::target::{Fpu, Target};
use crate::unit::Unit;
use crate::{Error, Footprint, Options, emit, flatten, lower, ssa, tidy};

/// Compiles `module` to an ELF object or to assembly, in the caller's rayon pool.
///
/// ```
/// use attributor_arm::{Format, Options, compile};
///
/// let module = attributor_ir::Module::parse("define i32 @twice(i32 %x) { %y = shl i32 %x, 1 ret i32 %y }")?;
/// let assembly = compile(&module, &Options::default().target("thumbv7m-none-eabi").format(Format::Assembly))?;
/// assert!(String::from_utf8(assembly)?.contains("lsls"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compile(module: &Module, options: &Options) -> Result<Vec<u8>, Error> {
    let target = Target::of(module, options)?;
    let unit = Unit::new(module, &target, options);
    let functions = ipra::finish_all(&unit, select_all(&unit)?, |mut finished, mask| {
        finished.listing.notes = notes(&unit, finished.listing.function, mask);
        emit::assemble(module, &target, &unit.sections, finished.listing)
    })?;
    emit::write(module, &target, &unit.sections, functions)
}

/// The room that each function needs in the code that [`compile`] makes with the same options.
///
/// ```
/// use attributor_arm::{Options, measure};
///
/// let module = attributor_ir::Module::parse("define void @nothing() { ret void }")?;
/// let footprints = measure(&module, &Options::default().target("thumbv7m-none-eabi"))?;
/// assert_eq!((footprints[0].code_bytes, footprints[0].frame_bytes), (2, 0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn measure(module: &Module, options: &Options) -> Result<Vec<Footprint>, Error> {
    let target = Target::of(module, options)?;
    let unit = Unit::new(module, &target, options);
    ipra::finish_all(&unit, select_all(&unit)?, |Finished { listing, frame, .. }, _| {
        let footprint = Footprint::of(&listing, &frame);
        Ok(Footprint { code_bytes: emit::assemble(module, &target, &unit.sections, listing)?.size(), ..footprint })
    })
}

fn select_all(unit: &Unit) -> Result<IdVec<GlobalId, Option<Selected>>, Error> {
    let select = |index| Selected::of(unit, GlobalId::new(index));
    (0..unit.module.globals().len()).into_par_iter().map(select).collect::<Vec<_>>().into_iter().collect()
}

/// A function that is ready for allocation. Up to here, no function depends on another's code.
pub struct Selected {
    pub function: Function,
    cfg: Cfg,
    pub summary: Summary,
    /// The callees whose masks it uses.
    pub consulted: Vec<GlobalId>,
}

pub struct Finished {
    listing: Listing,
    frame: Frame,
    pub summary: Summary,
    pub reliance: Reliance,
}

impl Selected {
    fn of(unit: &Unit, id: GlobalId) -> Result<Option<Selected>, Error> {
        let global = &unit.module[id];
        let Some((header, body)) =
            global.as_function().zip(unit.module.body(id)).filter(|_| global.linkage != Linkage::AvailableExternally)
        else {
            return Ok(None);
        };
        let mut function = lower::lower(unit, id, header, body).map_err(|error| error.within(global))?;
        let cfg = ssa::optimise(&mut function, unit.target);
        let mut consulted: Vec<_> = function.sites.values().iter().filter_map(|site| site.call()?.body).collect();
        consulted.sort_unstable();
        consulted.dedup();
        Ok(Some(Selected {
            summary: Summary::of(&function, &cfg).restoring(function.needs.preserved),
            function,
            cfg,
            consulted,
        }))
    }

    pub fn finish(&self, unit: &Unit, masks: &Masks) -> Result<Finished, Error> {
        let id = self.function.id;
        self.try_finish(unit, masks).map_err(|error| error.within(&unit.module[id]))
    }

    fn try_finish(&self, unit: &Unit, masks: &Masks) -> Result<Finished, Error> {
        let mut ssa = self.function.clone();
        apply_masks(&mut ssa, masks);
        let unwind = unwind_entry(unit, &ssa);
        let mut attempt = self.allocate(unit, &ssa, RegSet::EMPTY, unwind.is_some())?;
        if attempt.2.needs_scratch(&attempt.0, &attempt.1) {
            attempt = self.allocate(unit, &ssa, Reg::LR.units(), unwind.is_some())?;
        }
        let (mut function, cfg, frame) = attempt;
        let reliance = if self.consulted.is_empty() { Reliance::default() } else { Reliance::of(&function, &cfg) };
        let summary = Summary::of(&function, &cfg).also_writing(frame.fillers);
        let frame::Outcome { steps, restored } = frame::insert(&mut function, &cfg, &frame)?;
        let summary = summary.restoring(restored);
        let (cfg, order) = tidy::after_frame(&mut function);
        let (mut listing, pads) = flatten::flatten(&function, &cfg, &order, &unit.interfaces[ssa.id].address_taken);
        let personality = unwind.as_ref().and_then(|unwind| unwind.personality).filter(|_| !pads.is_empty());
        listing.unwind = unwind.map(|_| Unwind { steps, personality, pads, type_infos: function.type_infos });
        Ok(Finished { listing, frame, summary, reliance })
    }

    /// Allocates all registers but `scratch`, tidies up, and plans the frame.
    fn allocate(
        &self,
        unit: &Unit,
        ssa: &Function,
        scratch: RegSet,
        may_unwind: bool,
    ) -> Result<(Function, Cfg, Frame), Error> {
        let existing = if unit.target.fpu == Fpu::None { RegSet::CORE } else { RegSet::ALL };
        let platform = if unit.target.reserves_r9 { Reg::core(9).units() } else { RegSet::EMPTY };
        let allocatable =
            existing - RegSet::of(&[Reg::SP, Reg::PC]) - platform - frame::reserved_registers(ssa) - scratch;
        let saved_if_used = match ssa.needs.kind {
            FrameKind::Exception { .. } => RegSet::ALL,
            _ => RegSet::CALLEE_SAVED | Reg::LR.units(),
        };
        let mut function = regalloc::allocate(ssa, &self.cfg, Registers { allocatable, saved_if_used });
        if unit.options.verify {
            let fixed = ssa.sites.values().iter().fold(RegSet::EMPTY, |all, site| all | site.input_regs());
            regalloc::check(ssa, &function, allocatable | fixed).map_err(|fault| {
                tracing::debug!("before allocation:\n{ssa}after allocation:\n{function}");
                Error::new(format!("internal error: the register allocation is wrong: {fault}"))
            })?;
        }
        let mut cfg = tidy::before_frame(&mut function);
        if unit.options.audit_calls {
            ipra::audit(&mut function, &cfg, existing);
            cfg = Cfg::of(&function);
        }
        let frame = Frame::of(&function, &cfg, scratch, may_unwind)?;
        Ok((function, cfg, frame))
    }
}

/// Narrows the clobbers of each call whose callee has a mask of its own. The unwinder keeps only what the ABI does.
fn apply_masks(function: &mut Function, masks: &Masks) {
    for site in function.sites.values_mut() {
        match site.kind {
            SiteKind::Call(_) if site.leaves_function() => site.clobbers = RegSet::EMPTY,
            SiteKind::Call(call) if let (Some(body), CallExit::Continue) = (call.body, call.exit) => {
                site.clobbers = (masks(body) | call.branch_clobbers) - call.keeps;
            }
            _ => {}
        }
    }
}

/// The start of the function's unwind tables, if it needs any.
fn unwind_entry(unit: &Unit, function: &Function) -> Option<Unwind> {
    let (module, header) = (unit.module, unit.module[function.id].as_function()?);
    let attrs = &module[module[header.attrs].function];
    let personality = header.personality.and_then(|value| match value.kind() {
        Operand::Global(global) => Some(global),
        _ => match module.constant(value)? {
            ir::Constant::Cast { value, .. } if let Operand::Global(global) = value.kind() => Some(global),
            _ => None,
        },
    });
    let is_needed = attrs.has(Attr::UwTable) || !attrs.has(Attr::NoUnwind) || !function.handlers.is_empty();
    is_needed.then(|| Unwind { personality, ..Unwind::default() })
}

/// The comment above a function in assembly.
fn notes(unit: &Unit, function: GlobalId, mask: RegSet) -> Vec<String> {
    if unit.options.format != crate::Format::Assembly {
        return Vec::new();
    }
    let interface = &unit.interfaces[function];
    let facts = [
        interface.is_nounwind.then(|| "nounwind".to_owned()),
        interface.is_noreturn.then(|| "noreturn".to_owned()),
        interface.returned.map(|position| format!("arg{position}:returned")),
    ];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    let clobbers = if interface.has_own_mask { mask } else { RegSet::CALLER_SAVED };
    vec![
        format!("facts: {}", if facts.is_empty() { "none".to_owned() } else { facts.join(" ") }),
        format!("clobbers: {clobbers}"),
    ]
}
