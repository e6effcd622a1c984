//! What each pointer may point to, and so which functions each indirect call may reach.
//!
//! ```
//! use attributor::program::pointers::Object;
//!
//! let module = attributor_ir::Module::parse(
//!     r#"target triple = "thumbv7m-none-eabi"
//!     @hook = internal global ptr null
//!     define internal void @tick() { ret void }
//!     define internal void @set(ptr %slot) { store ptr @tick, ptr %slot  ret void }
//!     define void @main() {
//!       call void @set(ptr @hook)
//!       %hook = load ptr, ptr @hook
//!       call void %hook()
//!       ret void
//!     }"#,
//! )?;
//! let [hook, tick, set, main] = ["hook", "tick", "set", "main"].map(|name| module.global_named(name).unwrap());
//! let facts = attributor::infer(&module, &Default::default());
//! let pointers = facts.program().pointers();
//!
//! let call = pointers.indirect_calls(main).next().unwrap();
//! let targets = pointers.targets(main, call);
//! assert!(targets.is_complete && targets.functions == [tick] && !pointers.escapes(tick));
//!
//! let slot = &pointers.pointees(set, attributor_ir::Operand::Arg(0).into()).unwrap()[0];
//! assert_eq!((slot.object, slot.offsets.exact()), (Object::Global(hook), Some(0)));
//! # Ok::<(), attributor_ir::ParseError>(())
//! ```
//!
//! The analysis is by inclusion, and tells fields apart by their offsets. It does not tell the times within a run apart.

// Each body is read once, in parallel (`scan`), into rules over variables (`template`). The solver (`solve`) makes
// instances of those as it finds calls, several for the functions that `cloning` picks.
mod cloning;
mod constants;
mod declared;
mod explain;
mod instances;
mod offsets;
mod queries;
mod scan;
mod sets;
mod solve;
mod subject;
mod template;

use std::sync::{Arc, OnceLock};

use attributor_ir::{GlobalId, Id, IdVec};
use rayon::prelude::*;

use self::cloning::Cloning;
pub use self::explain::{Hop, Route};
pub use self::instances::Callees;
pub use self::offsets::Offsets;
pub use self::queries::{Object, Pointee, Stats, Targets};
use self::solve::Graph;
pub use self::solve::InstanceId;
use self::subject::Subject;
use self::template::Template;
use crate::program::Ir;

/// The template of each function whose body is read.
type Templates = IdVec<GlobalId, Option<Arc<Template>>>;

/// The result of the analysis. [`Ir::pointers`] and [`Ir::pointers_by_caller`] give one.
#[derive(Clone, Copy)]
pub struct PointsTo<'a> {
    ir: &'a Ir<'a>,
    /// Absent if nothing is known.
    solution: Option<&'a Solution>,
}

struct Solution {
    templates: Arc<Templates>,
    cloning: Cloning,
    graph: Graph,
    instances: IdVec<GlobalId, Vec<InstanceId>>,
}

impl Solution {
    fn new(subject: &Subject<'_>, templates: Arc<Templates>, cloning: Cloning) -> Option<Self> {
        let graph = solve::solve(subject, &templates, &cloning, None)?;
        let mut instances = IdVec::filled(Vec::new(), templates.len());
        for (id, instance) in graph.instances.iter() {
            instance.function.into_iter().for_each(|function| instances[function].push(id));
        }
        Some(Self { templates, cloning, graph, instances })
    }
}

/// The solutions that have been asked for.
pub(crate) struct Solutions {
    /// The functions that the user asks about; none for all.
    roots: Vec<GlobalId>,
    merged: OnceLock<Option<Solution>>,
    by_caller: OnceLock<Option<Solution>>,
}

impl Solutions {
    pub fn new(roots: &[GlobalId]) -> Self {
        Self { roots: roots.into(), merged: OnceLock::new(), by_caller: OnceLock::new() }
    }
}

/// A thread that waits for rayon may take up another task that asks too, so the work is not done under the lock.
fn cached(cell: &OnceLock<Option<Solution>>, solve: impl FnOnce() -> Option<Solution>) -> Option<&Solution> {
    let solved = cell.get().is_none().then(solve);
    cell.get_or_init(|| solved.flatten()).as_ref()
}

impl Ir<'_> {
    /// What pointers point to. It is worked out on first use, and keeps apart only the callers of allocators.
    pub fn pointers(&self) -> PointsTo<'_> {
        let solve = || {
            let _span = tracing::debug_span!("pointers").entered();
            let subject = self.module().data_layout().is_known().then(|| Subject::new(self))?;
            let scan = |index| Some(scan::template_of_body(&subject, subject.body(GlobalId::new(index))?, None).into());
            let templates: Vec<_> = (0..self.module().globals().len()).into_par_iter().map(scan).collect();
            let templates = Arc::new(templates.into());
            let cloning = Cloning::of_allocators(&subject, &templates);
            Solution::new(&subject, templates, cloning)
        };
        PointsTo { ir: self, solution: cached(&self.solutions.merged, solve) }
    }

    /// As [`Ir::pointers`], but a routine that is given different callbacks has an [instance](PointsTo::callees) for each.
    pub fn pointers_by_caller(&self) -> PointsTo<'_> {
        let merged = self.pointers().solution;
        let solve = || {
            let _span = tracing::debug_span!("pointers by caller").entered();
            let Solution { templates, cloning, graph, .. } = merged?;
            // An open module may bring a whole standard library, of which the roots use little.
            let roots = if self.module().hidden_names().is_empty() { &self.solutions.roots[..] } else { &[] };
            let cloning = cloning.clone().with_callbacks(templates, graph, roots)?;
            // More instances make more objects, which can be too many where fewer were not.
            let is_no_wider = |finer: &Solution| finer.graph.widened_objects == 0 || graph.widened_objects > 0;
            Solution::new(&Subject::new(self), templates.clone(), cloning).filter(is_no_wider)
        };
        PointsTo { ir: self, solution: cached(&self.solutions.by_caller, solve).or(merged) }
    }

    /// As much as can be had in about the time that inference takes.
    ///
    /// That is [`Ir::pointers_by_caller`] up to 100,000 instructions. Above, it is [`Ir::pointers`] for a whole program,
    /// and for an open module only the targets that [`CallSite::targets`](crate::program::CallSite::targets) has.
    pub fn quick_pointers(&self) -> PointsTo<'_> {
        if self.is_large() { self.pointers_for_inference() } else { self.pointers_by_caller() }
    }

    /// Most of what a large library stores is within its users' reach, so the work would seldom pay.
    pub(crate) fn pointers_for_inference(&self) -> PointsTo<'_> {
        let is_open = self.module().hidden_names().is_empty();
        if is_open && self.is_large() || self.pointer_limit.is_some_and(|limit| self.inst_count() > limit) {
            PointsTo { ir: self, solution: None }
        } else {
            self.pointers()
        }
    }

    fn is_large(&self) -> bool {
        self.inst_count() > 100_000
    }

    fn inst_count(&self) -> usize {
        self.definitions().map(|function| function.body().insts().len()).sum()
    }

    /// The finer of the two that has been worked out.
    pub fn solved_pointers(&self) -> Option<PointsTo<'_>> {
        let by_caller = self.solutions.by_caller.get().and_then(Option::as_ref);
        self.solutions.merged.get().map(|merged| PointsTo { ir: self, solution: by_caller.or(merged.as_ref()) })
    }
}
