//! Interprocedural register allocation: which registers each function may change is an attribute of the machine
//! functions, solved by the same engine as the IR's attributes.
//!
//! A first, cheap solution finds what is *certain* to be in each mask before anything is allocated. For most functions,
//! and most large cycles, that is everything, and nobody has to wait for them. For the rest, updating the mask means
//! compiling the function against its callees' masks. Around a cycle masks start small and only grow, and a function
//! is compiled again only if it kept a value in a register that has since joined a callee's mask. If the iterations
//! run out, the engine falls back to the ABI's mask.

mod summary;

use std::sync::{Mutex, PoisonError};

use attributor::engine::{self, Attribute, Bounds, Context, MaySet, Program, Solver};
use attributor_ir::{GlobalId, Id, IdVec};
use summary::{Reliance, Summary};

use crate::Error;
use crate::mir::RegSet;
use crate::plan::Plan;
use crate::stages::{Allocated, Finished, Masks, Selected};

/// Which masks are worth solving. The others are the ABI's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// Those that some caller in the module uses.
    Used,
    /// All that a caller could use.
    All,
}

/// A selected function, with any code that solving has made for it.
pub struct Draft {
    function: GlobalId,
    size: usize,
    /// From before allocation.
    summary: Summary,
    /// The callees whose masks it uses.
    consulted: Vec<GlobalId>,
    /// The engine updates a function on one thread at a time, but lends only a shared reference.
    work: Mutex<Work>,
}

struct Work {
    selected: Selected,
    trial: Option<Box<Trial>>,
}

/// Code that was made while the masks were still being solved.
struct Trial {
    finished: Finished,
    summary: Summary,
    reliance: Reliance,
}

/// The mask of each global. One that has none of its own has the ABI's.
pub fn solve(plan: &Plan, drafts: &[Draft], wanted: Wanted) -> IdVec<GlobalId, RegSet> {
    let mut functions = IdVec::filled(None, plan.module.globals().len());
    let is_shown = |id| wanted == Wanted::All && plan.interfaces[id].has_own_mask;
    let mut is_consulted: IdVec<GlobalId, bool> = plan.module.globals().map(is_shown).collect();
    for draft in drafts {
        functions[draft.function] = Some(draft);
        draft.consulted.iter().for_each(|&callee| is_consulted[callee] = true);
    }
    let mut machine = Machine { plan, functions, is_consulted, certain: IdVec::default() };

    let certain = Solver::new(&machine, plan.options.engine).with(CertainClobbers).solve();
    machine.certain = machine.functions.ids().map(|id| certain.get::<CertainClobbers>(key(id)).into()).collect();
    let solution = Solver::new(&machine, plan.options.engine).with(Clobbers).solve();
    machine.functions.ids().map(|id| solution.get::<Clobbers>(key(id)).into()).collect()
}

impl Draft {
    pub fn new(plan: &Plan, selected: Selected) -> Draft {
        let Selected { function, cfg } = &selected;
        let bodies = function.sites.values().iter().filter_map(|site| site.call()?.bodies.as_ref());
        let mut consulted: Vec<_> = bodies.flat_map(|bodies| plan.indirect_calls.members(bodies)).collect();
        consulted.sort_unstable();
        consulted.dedup();
        let summary = Summary::of(plan, function, cfg).restoring(function.needs.preserved);
        let (function, size) = (function.id, function.values.len());
        Draft { function, size, summary, consulted, work: Mutex::new(Work { selected, trial: None }) }
    }

    /// Grows with the work that is left.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The function's code for the final `masks`.
    pub fn finish(self, plan: &Plan, masks: &Masks) -> Result<Finished, Error> {
        let Work { mut selected, trial } = self.work.into_inner().unwrap_or_else(PoisonError::into_inner);
        match trial.filter(|trial| trial.reliance.holds(masks)) {
            Some(trial) => Ok(trial.finished),
            None => {
                let finished = selected.allocate(plan, masks).and_then(|allocated| allocated.finish(plan));
                finished.map_err(|error| error.within(&plan.module[self.function]))
            }
        }
    }
}

impl Work {
    /// The function's own mask. Its code is made anew unless it is still right for `masks`.
    fn mask(&mut self, plan: &Plan, masks: &Masks) -> Result<RegSet, Error> {
        let trial = match self.trial.take().filter(|trial| trial.reliance.holds(masks)) {
            Some(trial) => trial,
            None => {
                let allocated = self.selected.allocate(plan, masks)?;
                let Allocated { function, cfg, frame, .. } = &allocated;
                let (summary, reliance) =
                    (Summary::of(plan, function, cfg).also_writing(frame.fillers), Reliance::of(plan, function, cfg));
                let finished = allocated.finish(plan)?;
                Box::new(Trial { summary: summary.restoring(finished.restored), finished, reliance })
            }
        };
        Ok(self.trial.insert(trial).summary.mask(masks))
    }
}

/// The machine functions, as the engine sees them.
struct Machine<'a> {
    plan: &'a Plan<'a>,
    functions: IdVec<GlobalId, Option<&'a Draft>>,
    /// Whether anything uses the function's mask.
    is_consulted: IdVec<GlobalId, bool>,
    certain: IdVec<GlobalId, RegSet>,
}

fn global(unit: engine::Unit) -> GlobalId {
    GlobalId::new(unit.index())
}

fn key(function: GlobalId) -> engine::Unit {
    engine::Unit::new(function.index())
}

impl Program for Machine<'_> {
    fn unit_count(&self) -> usize {
        self.functions.len()
    }

    fn callees(&self, unit: engine::Unit) -> impl Iterator<Item = engine::Unit> {
        self.functions[global(unit)].iter().flat_map(|draft| &draft.consulted).map(|&callee| key(callee))
    }
}

impl Machine<'_> {
    /// The most that a function's mask can hold.
    fn widest(&self, function: GlobalId) -> RegSet {
        RegSet::CALLER_SAVED - self.functions[function].as_ref().map_or(RegSet::EMPTY, |draft| draft.summary.saved)
    }
}

/// What a function will change however it is allocated.
struct CertainClobbers;

impl Attribute<Machine<'_>> for CertainClobbers {
    const NAME: &'static str = "certain-clobbers";
    type Key = engine::Unit;
    type State = MaySet;

    fn initial(&self, machine: &Machine, key: engine::Unit) -> Bounds<MaySet> {
        let widest = machine.widest(global(key));
        let own =
            machine.functions[global(key)].as_ref().map_or(widest, |draft| draft.summary.mask(&|_| RegSet::EMPTY));
        Bounds::new(widest.into(), own.into())
    }

    fn update(&self, cx: &Context<Machine>, unit: engine::Unit) -> MaySet {
        let Some(draft) = &cx.program().functions[global(unit)] else { return RegSet::CALLER_SAVED.into() };
        draft.summary.mask(&|callee| cx.get::<Self>(key(callee)).into()).into()
    }
}

/// What a function's final code may change.
struct Clobbers;

impl Attribute<Machine<'_>> for Clobbers {
    const NAME: &'static str = "clobbers";
    type Key = engine::Unit;
    type State = MaySet;

    fn initial(&self, machine: &Machine, key: engine::Unit) -> Bounds<MaySet> {
        let (widest, certain) = (machine.widest(global(key)), machine.certain[global(key)]);
        if machine.is_consulted[global(key)] && certain != widest {
            Bounds::new(widest.into(), certain.into())
        } else {
            Bounds::fixed(widest.into())
        }
    }

    fn update(&self, cx: &Context<Machine>, unit: engine::Unit) -> MaySet {
        let (machine, masks) = (cx.program(), |callee| cx.get::<Self>(key(callee)).into());
        let draft = machine.functions[global(unit)].as_ref();
        // An error comes again when the function is finished.
        let mask = draft.and_then(|draft| draft.work.lock().ok()?.mask(machine.plan, &masks).ok());
        mask.unwrap_or(RegSet::CALLER_SAVED).into()
    }
}
