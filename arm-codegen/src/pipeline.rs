//! The pipeline, from a module to a file.

use attributor_ir::{self as ir, Attr, GlobalId, Linkage, Module, Operand};

use crate::flow::Cfg;
use crate::frame::{self, Frame};
use crate::ipra::{self, Masks};
use crate::mir::{CallExit, Function, Listing, RegSet, SiteKind, Unwind};
use crate::regalloc::{self, Registers};
use crate::target::Target;
use crate::unit::Unit;
use crate::{Error, Footprint, Options, emit, flatten, lower, ssa, tidy};

/// Compiles `module` to an ELF object or to assembly, in the caller's rayon pool.
///
/// ```
/// use attributor_arm::{Format, Options, compile};
///
/// let module = attributor_ir::Module::parse(
///     r#"target triple = "thumbv7m-none-eabi"
///     define i32 @twice(i32 %x) { %y = shl i32 %x, 1 ret i32 %y }"#,
/// )?;
/// let assembly = compile(&module, &Options::default().format(Format::Assembly))?;
/// assert!(String::from_utf8(assembly)?.contains("lsls"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compile(module: &Module, options: &Options) -> Result<Vec<u8>, Error> {
    write_file(module, options).map_err(|error| error.with_source_line(module))
}

fn write_file(module: &Module, options: &Options) -> Result<Vec<u8>, Error> {
    let target = Target::of(module, options)?;
    let unit = Unit::new(module, &target, options)?;
    let functions = ipra::finish_all(
        &unit,
        |id| select(&unit, id),
        |mut finished, mask| {
            finished.listing.notes = notes(&unit, finished.listing.function, mask);
            emit::assemble(module, &target, &unit.sections, finished.listing)
        },
    )?;
    emit::write(module, &target, &unit.sections, functions)
}

/// The room that each function needs in the code that [`compile`] makes with the same options.
///
/// ```
/// use attributor_arm::{Options, measure};
///
/// let module = attributor_ir::Module::parse(
///     r#"target triple = "thumbv7m-none-eabi"
///     define void @nothing() { ret void }"#,
/// )?;
/// let footprints = measure(&module, &Options::default())?;
/// assert_eq!((footprints[0].code_bytes, footprints[0].frame_bytes), (2, 0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn measure(module: &Module, options: &Options) -> Result<Vec<Footprint>, Error> {
    let target = Target::of(module, options)?;
    let unit = Unit::new(module, &target, options)?;
    let assembly = attributor_ir::AsmReader::new(module, "arm");
    ipra::finish_all(
        &unit,
        |id| select(&unit, id),
        |Finished { listing, frame, .. }, _| {
            let footprint = Footprint::of(&listing, &frame, &assembly);
            Ok(Footprint { code_bytes: emit::assemble(module, &target, &unit.sections, listing)?.size(), ..footprint })
        },
    )
    .map_err(|error| error.with_source_line(module))
}

/// A function that is ready for allocation. Up to here, no function depends on another's code.
pub struct Selected {
    pub function: Function,
    pub cfg: Cfg,
}

/// A function with physical registers, and the plan of its frame.
pub struct Allocated {
    pub function: Function,
    pub cfg: Cfg,
    pub frame: Frame,
    unwind: Option<Unwind>,
}

/// A function that is ready for encoding.
pub struct Finished {
    listing: Listing,
    frame: Frame,
    /// The registers that have their old values on every return.
    pub restored: RegSet,
}

fn select(unit: &Unit, id: GlobalId) -> Result<Option<Selected>, Error> {
    let global = &unit.module[id];
    let Some((header, body)) =
        global.as_function().zip(unit.module.body(id)).filter(|_| global.linkage != Linkage::AvailableExternally)
    else {
        return Ok(None);
    };
    let mut function = lower::lower(unit, id, header, body).map_err(|error| error.within(global))?;
    let cfg = ssa::optimise(&mut function, unit.target);
    Ok(Some(Selected { function, cfg }))
}

impl Selected {
    /// Allocates against the callees' `masks`. A frame too large for its addressing modes takes a second try.
    pub fn allocate(&mut self, unit: &Unit, masks: &Masks) -> Result<Allocated, Error> {
        apply_masks(&mut self.function, masks);
        let first = self.allocate_without(unit, RegSet::EMPTY)?;
        let needs_scratch = first.frame.needs_scratch(&first.function, &first.cfg);
        if needs_scratch { self.allocate_without(unit, frame::SCRATCH.units()) } else { Ok(first) }
    }

    fn allocate_without(&self, unit: &Unit, scratch: RegSet) -> Result<Allocated, Error> {
        let (ssa, registers) = (&self.function, Registers::of(&self.function, unit.target, scratch));
        let mut function = regalloc::allocate(ssa, &self.cfg, registers);
        if unit.options.verify {
            regalloc::verify(ssa, &function, registers)?;
        }
        let mut cfg = tidy::before_frame(&mut function);
        if unit.options.audit_calls {
            ipra::audit(&mut function, &cfg, unit.target.registers());
            cfg = Cfg::of(&function);
        }
        let unwind = unwind_entry(unit, ssa);
        let frame = Frame::of(&function, &cfg, unit.target, scratch, unwind.is_some())?;
        Ok(Allocated { function, cfg, frame, unwind })
    }
}

impl Allocated {
    pub fn finish(self, unit: &Unit) -> Finished {
        let Allocated { mut function, cfg, frame, unwind } = self;
        let frame::Outcome { steps, restored, cfg } = frame::insert(&mut function, cfg, &frame);
        let (cfg, order) = tidy::after_frame(&mut function, cfg, unit.target.arch);
        let (mut listing, pads) =
            flatten::flatten(&function, &cfg, &order, &unit.interfaces[function.id].address_taken);
        let personality = unwind.as_ref().and_then(|unwind| unwind.personality).filter(|_| !pads.is_empty());
        listing.unwind = unwind.map(|_| Unwind { steps, personality, pads, type_infos: function.type_infos });
        Finished { listing, frame, restored }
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
    vec![
        format!("facts: {}", if facts.is_empty() { "none".to_owned() } else { facts.join(" ") }),
        format!("clobbers: {mask}"),
    ]
}
