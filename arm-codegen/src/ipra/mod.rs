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

use std::sync::Mutex;

use attributor::engine::{self, Attribute, Bounds, Context, MaySet, Program, Solver};
use attributor_ir::{GlobalId, Id, IdVec};
use rayon::prelude::*;

pub use audit::audit;
pub use summary::{Reliance, Summary};

use crate::Error;
use crate::mir::RegSet;
use crate::pipeline::{Finished, Selected};
use crate::unit::Unit;

/// The mask of each function that has one of its own.
pub type Masks<'a> = dyn Fn(GlobalId) -> RegSet + 'a;

struct Machine<'a> {
    unit: &'a Unit<'a>,
    functions: IdVec<GlobalId, Option<Selected>>,
    /// Whether some call uses the function's mask.
    is_consulted: IdVec<GlobalId, bool>,
    certain: IdVec<GlobalId, RegSet>,
    finished: IdVec<GlobalId, Mutex<Option<Result<Finished, Error>>>>,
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
        self.functions[global(unit)].iter().flat_map(|selected| &selected.consulted).map(|&callee| key(callee))
    }
}

impl Machine<'_> {
    /// The most that a function's mask can hold.
    fn widest(&self, function: GlobalId) -> RegSet {
        RegSet::CALLER_SAVED
            - self.functions[function].as_ref().map_or(RegSet::EMPTY, |selected| selected.summary.saved)
    }

    /// Runs `then` on the function's code, which is made anew unless it is still right for `masks`.
    fn finish<T>(
        &self,
        selected: &Selected,
        masks: &Masks,
        then: impl FnOnce(&mut Option<Result<Finished, Error>>) -> T,
    ) -> T {
        let mut slot = self.finished[selected.function.id].lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if !slot.as_ref().is_some_and(|known| known.as_ref().ok().is_none_or(|finished| finished.reliance.holds(masks)))
        {
            *slot = Some(selected.finish(self.unit, masks));
        }
        then(&mut slot)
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
        let own = machine.functions[global(key)]
            .as_ref()
            .map_or(widest, |selected| selected.summary.mask(&|_| RegSet::EMPTY));
        Bounds::new(widest.into(), own.into())
    }

    fn update(&self, cx: &Context<Machine>, unit: engine::Unit) -> MaySet {
        let Some(selected) = &cx.program().functions[global(unit)] else { return RegSet::CALLER_SAVED.into() };
        selected.summary.mask(&|callee| cx.get::<Self>(key(callee)).into()).into()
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
        let Some(selected) = &cx.program().functions[global(unit)] else { return RegSet::CALLER_SAVED.into() };
        let masks = |callee| cx.get::<Self>(key(callee)).into();
        cx.program().finish(selected, &masks, |result| match result {
            Some(Ok(finished)) => finished.summary.mask(&masks).into(),
            _ => RegSet::CALLER_SAVED.into(),
        })
    }
}

/// Finishes each function against its callees' masks, and hands it to `emit` with its own.
pub fn finish_all<T: Send>(
    unit: &Unit,
    functions: IdVec<GlobalId, Option<Selected>>,
    emit: impl Fn(Finished, RegSet) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let mut is_consulted = IdVec::filled(false, functions.len());
    functions
        .values()
        .iter()
        .flatten()
        .flat_map(|selected| &selected.consulted)
        .for_each(|&callee| is_consulted[callee] = true);
    let finished = functions.ids().map(|_| Mutex::default()).collect();
    let mut machine = Machine { unit, functions, is_consulted, certain: IdVec::default(), finished };
    let options = || unit.options.engine.clone();
    let certain = Solver::new(&machine, options()).with(CertainClobbers).solve();
    machine.certain = machine.functions.ids().map(|id| certain.get::<CertainClobbers>(key(id)).into()).collect();
    let solution = Solver::new(&machine, options()).with(Clobbers).solve();

    let masks = |function| solution.get::<Clobbers>(key(function)).into();
    let complete = |selected: &Selected| {
        let finished = machine.finish(selected, &masks, Option::take)?;
        Some(finished.and_then(|finished| {
            let mask = finished.summary.mask(&masks);
            emit(finished, mask)
        }))
    };
    // The largest go first, so that no thread is left with one at the end.
    let mut order: Vec<&Selected> = machine.functions.values().iter().flatten().collect();
    order.sort_by_key(|selected| std::cmp::Reverse(selected.function.values.len()));
    let mut results: Vec<_> =
        order.into_iter().par_bridge().map(|selected| (selected.function.id, complete(selected))).collect();
    results.sort_unstable_by_key(|&(id, _)| id);
    results.into_iter().filter_map(|(_, result)| result).collect()
}
