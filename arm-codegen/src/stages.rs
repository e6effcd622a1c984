//! The way of one function from IR to a listing: [`Selected`], then [`Allocated`], then [`Finished`].

use attributor_ir::{self as ir, Attr, GlobalId, Operand};

use crate::flow::Cfg;
use crate::frame::{self, Frame};
use crate::mir::{CallExit, Function, Listing, Phase, RegSet, SiteKind, Unwind};
use crate::plan::Plan;
use crate::regalloc::{self, Registers};
use crate::verify::{self, Passes};
use crate::{Error, debug, flatten, lower, ssa, tidy};

/// The registers that a call of each function may change.
pub type Masks<'a> = dyn Fn(GlobalId) -> RegSet + 'a;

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
    pub listing: Listing,
    pub frame: Frame,
    /// The registers that have their old values on every return.
    pub restored: RegSet,
    pub description: Option<debug::Description>,
}

/// The code of `id` in SSA form, if the object is to have any.
pub fn select(plan: &Plan, id: GlobalId) -> Result<Option<Selected>, Error> {
    let global = &plan.module[id];
    let Some((header, body)) = global.as_function().zip(plan.module.body(id)).filter(|_| global.is_defined_here())
    else {
        return Ok(None);
    };
    let select = || {
        let mut function = lower::lower(plan, id, header, body)?;
        let passes = Passes::after("selection", &mut function, Phase::Selected, plan.options.verify)?;
        let cfg = ssa::optimise(passes, &plan.target)?;
        function.record_originals(&cfg.order);
        Ok(Some(Selected { function, cfg }))
    };
    select().map_err(|error: Error| error.within(global))
}

impl Selected {
    /// Allocates against the callees' `masks`. A frame too large for its addressing modes takes a second try.
    pub fn allocate(&mut self, plan: &Plan, masks: &Masks) -> Result<Allocated, Error> {
        apply_masks(plan, &mut self.function, masks);
        let first = self.allocate_without(plan, RegSet::EMPTY)?;
        let needs_scratch = first.frame.needs_scratch(&first.function, &first.cfg);
        if needs_scratch { self.allocate_without(plan, frame::SCRATCH.units()) } else { Ok(first) }
    }

    fn allocate_without(&self, plan: &Plan, scratch: RegSet) -> Result<Allocated, Error> {
        let (ssa, registers) = (&self.function, Registers::of(&self.function, &plan.target, scratch));
        let mut function = regalloc::allocate(ssa, &self.cfg, registers);
        if plan.options.verify {
            regalloc::verify(ssa, &function, registers)?;
        }
        let mut passes = Passes::after("allocation", &mut function, Phase::Allocated, plan.options.verify)?;
        let mut cfg = tidy::before_frame(&mut passes)?;
        if plan.options.audit_calls {
            passes.run("auditing calls", |function| verify::audit(function, &cfg, RegSet::of_target(&plan.target)))?;
            cfg = Cfg::of(&function);
        }
        let unwind = unwind_entry(plan, ssa);
        let frame = Frame::of(&function, &cfg, &plan.target, scratch, unwind.is_some())?;
        Ok(Allocated { function, cfg, frame, unwind })
    }
}

impl Allocated {
    pub fn finish(self, plan: &Plan) -> Result<Finished, Error> {
        let Allocated { mut function, cfg, frame, unwind } = self;
        let frame::Outcome { steps, restored, cfg } = frame::insert(&mut function, cfg, &frame);
        let mut passes = Passes::after("inserting the frame", &mut function, Phase::Framed, plan.options.verify)?;
        let cfg = tidy::after_frame(&mut passes, cfg, plan.target.arch)?;
        let description = debug::describe(plan.module, passes.function, &cfg, &frame);
        let (cfg, order) = tidy::order_blocks(&mut passes, cfg)?;
        let (mut listing, pads) =
            flatten::flatten(&function, &cfg, &order, &plan.interfaces[function.id].address_taken);
        listing.is_link_free = frame.branches_far;
        let personality = unwind.as_ref().and_then(|unwind| unwind.personality).filter(|_| !pads.is_empty());
        listing.unwind = unwind.map(|_| Unwind { steps, personality, pads, type_infos: function.type_infos });
        Ok(Finished { listing, frame, restored, description })
    }
}

/// Narrows the clobbers of each call whose callee has a mask of its own. The unwinder keeps only what the ABI does.
fn apply_masks(plan: &Plan, function: &mut Function, masks: &Masks) {
    for site in function.sites.values_mut() {
        match site.kind {
            SiteKind::Call(_) if site.leaves_function() => site.clobbers = RegSet::EMPTY,
            SiteKind::Call(call) if let (Some(bodies), CallExit::Continue) = (call.bodies, call.exit) => {
                let callees = plan.indirect_calls.members(&bodies);
                site.clobbers = callees.fold(call.branch_clobbers, |all, callee| all | masks(callee)) - call.keeps;
            }
            _ => {}
        }
    }
}

/// The start of the function's unwind tables, if it needs any.
fn unwind_entry(plan: &Plan, function: &Function) -> Option<Unwind> {
    let (module, header) = (plan.module, plan.module[function.id].as_function()?);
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
