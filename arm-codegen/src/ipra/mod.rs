//! Interprocedural register allocation: which registers each function may change is an attribute of the machine
//! functions, solved by the same engine as the IR's attributes.
//!
//! A first, cheap solution finds what is *certain* to be in each mask before anything is allocated. For most functions,
//! and most large cycles, that is everything, and nobody has to wait for them. For the rest, updating the mask means
//! compiling the function against its callees' masks. Around a cycle masks start small and only grow, and a function
//! is compiled again only if it kept a value in a register that has since joined a callee's mask. If the iterations
//! run out, the engine falls back to the ABI's mask.

mod audit;
mod summary;

use std::sync::{Mutex, MutexGuard, PoisonError};

use attributor::engine::{self, Attribute, Bounds, Context, MaySet, Program, Solver};
use attributor_ir::{GlobalId, Id, IdVec};
use rayon::prelude::*;

pub use audit::audit;
use summary::{Reliance, Summary};

use crate::mir::RegSet;
use crate::pipeline::{Allocated, Finished, Selected};
use crate::unit::Unit;
use crate::{Error, Format};

/// The mask of each function that has one of its own.
pub type Masks<'a> = dyn Fn(GlobalId) -> RegSet + 'a;

struct Machine<'a> {
    unit: &'a Unit<'a>,
    functions: IdVec<GlobalId, Option<Member>>,
    /// Whether anything uses the function's mask.
    is_consulted: IdVec<GlobalId, bool>,
    certain: IdVec<GlobalId, RegSet>,
}

/// A function that has code.
struct Member {
    id: GlobalId,
    size: usize,
    /// From before allocation.
    summary: Summary,
    /// The callees whose masks it uses.
    consulted: Vec<GlobalId>,
    /// Taken when the function is emitted.
    work: Mutex<Option<Work>>,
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

impl Member {
    fn new(selected: Selected) -> Member {
        let Selected { function, cfg } = &selected;
        let mut consulted: Vec<_> = function.sites.values().iter().filter_map(|site| site.call()?.body).collect();
        consulted.sort_unstable();
        consulted.dedup();
        let summary = Summary::of(function, cfg).restoring(function.needs.preserved);
        let (id, size) = (function.id, function.values.len());
        Member { id, size, summary, consulted, work: Mutex::new(Some(Work { selected, trial: None })) }
    }

    fn work(&self) -> MutexGuard<'_, Option<Work>> {
        self.work.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Work {
    /// The function's own mask. Its code is made anew unless it is still right for `masks`.
    fn mask(&mut self, unit: &Unit, masks: &Masks) -> Result<RegSet, Error> {
        let trial = match self.trial.take().filter(|trial| trial.reliance.holds(masks)) {
            Some(trial) => trial,
            None => {
                let allocated = self.selected.allocate(unit, masks)?;
                let Allocated { function, cfg, frame, .. } = &allocated;
                let (summary, reliance) =
                    (Summary::of(function, cfg).also_writing(frame.fillers), Reliance::of(function, cfg));
                let finished = allocated.finish(unit);
                Box::new(Trial { summary: summary.restoring(finished.restored), finished, reliance })
            }
        };
        Ok(self.trial.insert(trial).summary.mask(masks))
    }

    fn finish(mut self, unit: &Unit, masks: &Masks) -> Result<Finished, Error> {
        match self.trial.filter(|trial| trial.reliance.holds(masks)) {
            Some(trial) => Ok(trial.finished),
            None => Ok(self.selected.allocate(unit, masks)?.finish(unit)),
        }
    }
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
        self.functions[global(unit)].iter().flat_map(|member| &member.consulted).map(|&callee| key(callee))
    }
}

impl Machine<'_> {
    /// The most that a function's mask can hold.
    fn widest(&self, function: GlobalId) -> RegSet {
        RegSet::CALLER_SAVED - self.functions[function].as_ref().map_or(RegSet::EMPTY, |member| member.summary.saved)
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
            machine.functions[global(key)].as_ref().map_or(widest, |member| member.summary.mask(&|_| RegSet::EMPTY));
        Bounds::new(widest.into(), own.into())
    }

    fn update(&self, cx: &Context<Machine>, unit: engine::Unit) -> MaySet {
        let Some(member) = &cx.program().functions[global(unit)] else { return RegSet::CALLER_SAVED.into() };
        member.summary.mask(&|callee| cx.get::<Self>(key(callee)).into()).into()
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
        let member = machine.functions[global(unit)].as_ref();
        // An error comes again when the function is finished.
        let mask = member.and_then(|member| member.work().as_mut()?.mask(machine.unit, &masks).ok());
        mask.unwrap_or(RegSet::CALLER_SAVED).into()
    }
}

/// Selects each function, finishes it against its callees' masks, and hands it to `emit` with its own.
pub fn finish_all<T: Send>(
    unit: &Unit,
    select: impl Fn(GlobalId) -> Result<Option<Selected>, Error> + Sync,
    emit: impl Fn(Finished, RegSet) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let member = |index| Ok(select(GlobalId::new(index))?.map(Member::new));
    let members: Vec<Result<_, Error>> = (0..unit.module.globals().len()).into_par_iter().map(member).collect();
    let functions: IdVec<GlobalId, _> = members.into_iter().collect::<Result<_, _>>()?;
    // Assembly shows every mask that a caller could use.
    let is_shown = |id| unit.options.format == Format::Assembly && unit.interfaces[id].has_own_mask;
    let mut is_consulted: IdVec<GlobalId, bool> = functions.ids().map(is_shown).collect();
    for &callee in functions.values().iter().flatten().flat_map(|member| &member.consulted) {
        is_consulted[callee] = true;
    }
    let mut machine = Machine { unit, functions, is_consulted, certain: IdVec::default() };

    let certain = Solver::new(&machine, unit.options.engine).with(CertainClobbers).solve();
    machine.certain = machine.functions.ids().map(|id| certain.get::<CertainClobbers>(key(id)).into()).collect();
    let solution = Solver::new(&machine, unit.options.engine).with(Clobbers).solve();

    let masks = |function| solution.get::<Clobbers>(key(function)).into();
    let complete = |member: &Member| {
        let finished =
            member.work().take()?.finish(unit, &masks).map_err(|error| error.within(&unit.module[member.id]));
        Some((member.id, finished.and_then(|finished| emit(finished, masks(member.id)))))
    };
    // The largest go first, so that no thread is left with one at the end.
    let mut order: Vec<&Member> = machine.functions.values().iter().flatten().collect();
    order.sort_by_key(|member| std::cmp::Reverse(member.size));
    let mut results: Vec<_> = order.into_iter().par_bridge().filter_map(complete).collect();
    results.sort_unstable_by_key(|&(id, _)| id);
    results.into_iter().map(|(_, result)| result).collect()
}
