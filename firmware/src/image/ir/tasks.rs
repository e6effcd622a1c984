//! Finds tasks in the IR, where the machine code leaves doubts: their entries may come from a table or a variable, and
//! link-time optimisation may have inlined their creators.

use attributor::program::pointers::{Object, PointsTo};
use attributor::program::{Definition, Ir};
use attributor_ir::{Constant, GlobalId, GlobalKind, Module, Op, Operand, TypeId, Value};
use rustc_hash::FxHashSet;

use super::evidence::{Evidence, Owner};
use super::initializer::{Word, word_at};
use super::matching::Matching;
use crate::image::code::RoutineId;
use crate::image::kernel::{Creator, Kernel, Source};
use crate::image::tasks::Tasks;

/// How many functions and loads a size is followed through.
const DEEPEST: u32 = 6;

pub fn add<'k>(
    tasks: &mut Tasks<'k>,
    ir: &Ir<'_>,
    matching: &Matching<'_>,
    evidence: &Evidence,
    kernels: &'k [Kernel],
) {
    let (module, search) = (ir.module(), Search { ir, pointers: ir.pointers(), matching });
    let described = kernels.iter().flat_map(|kernel| kernel.creators.iter().map(move |creator| (kernel, creator)));
    let creators: Vec<_> =
        described.filter_map(|(kernel, it)| Some((module.global_named(&it.function)?, kernel, it))).collect();
    let creator_at = |function| creators.iter().find(|creator| creator.0 == function);
    let inner = called_only_by(ir, creators.iter().map(|creator| creator.0).collect());

    let (mut found, mut are_all_understood) = (Vec::new(), true);
    for caller in ir.definitions().filter(|it| !inner.contains(&it.id()) && search.pointers.may_run(it.id())) {
        let Some(body) = module.body(caller.id()) else { continue };
        for call in body.insts().filter_map(|inst| Some(&body[body[inst].op.call()?])) {
            let Some(&(_, kernel, creator)) = module.global_behind(call.callee).and_then(creator_at) else { continue };
            match search.tasks_of(caller.id(), &body[call.args], creator) {
                Some(tasks) => found.extend(tasks.into_iter().map(|task| (task, kernel))),
                None => are_all_understood = false,
            }
        }
    }
    if are_all_understood && !found.is_empty() {
        tasks.doubts.retain(|&(routine, call)| call.is_none() || evidence.owners[routine] != Owner::Ir);
        // The kernel creates tasks of its own.
        tasks.inlined.take_if(|_| creators.iter().any(|creator| module.body(creator.0).is_some()));
    }
    // The machine code's own figure for a size is the surer one.
    let with_size: FxHashSet<_> = tasks.found.keys().filter(|task| task.1.is_some()).map(|task| task.0).collect();
    found.retain(|((entry, _), _)| !with_size.contains(entry));
    // A creator's inner parts may have been inlined, and do not tell the size.
    let with_size: FxHashSet<_> = found.iter().filter(|(task, _)| task.1.is_some()).map(|(task, _)| task.0).collect();
    found.retain(|((entry, size), _)| size.is_some() || !with_size.contains(entry));
    let entries: FxHashSet<_> = found.iter().map(|((entry, _), _)| *entry).collect();
    tasks.found.retain(|(entry, _), _| !entries.contains(entry));
    tasks.found.extend(found);
    tasks.found.sort_unstable_keys();
}

/// The `functions`, and those that only they call.
fn called_only_by(ir: &Ir<'_>, mut functions: FxHashSet<GlobalId>) -> FxHashSet<GlobalId> {
    for _ in 0..DEEPEST {
        let is_inner =
            |&it: &GlobalId| ir.knows_all_callers(it) && ir.callers(it).all(|call| functions.contains(&call.0.id()));
        let inner: Vec<_> = ir.definitions().map(|definition| definition.id()).filter(is_inner).collect();
        functions.extend(inner);
    }
    functions
}

struct Search<'a> {
    ir: &'a Ir<'a>,
    pointers: PointsTo<'a>,
    matching: &'a Matching<'a>,
}

impl Search<'_> {
    fn module(&self) -> &Module {
        self.ir.module()
    }

    /// The entries and the sizes of what one call creates, if all its entries are known.
    fn tasks_of(&self, caller: GlobalId, args: &[Value], creator: &Creator) -> Option<Vec<(RoutineId, Option<u64>)>> {
        let functions = match creator.entry? {
            Source::Argument(position) => {
                let targets = self.pointers.functions(caller, *args.get(position as usize)?);
                targets.is_complete.then_some(targets.functions)?
            }
            Source::Field(position, offset) => {
                let words = self.words(caller, *args.get(position as usize)?, offset.into())?.into_iter();
                words.map(|word| if let Word::Address(it) = word { Some(it) } else { None }).collect::<Option<_>>()?
            }
        };
        let size = creator.size.and_then(|source| match source {
            Source::Argument(position) => self.least(caller, *args.get(position as usize)?, DEEPEST),
            Source::Field(position, offset) => {
                least_of(self.words(caller, *args.get(position as usize)?, offset.into())?)
            }
        });
        let bytes = size.filter(|&size| size > 0).map(|size| u64::from(size) * u64::from(creator.unit));
        let routines = functions.iter().map(|&function| &self.matching.routines[function]);
        routines.clone().all(|it| !it.is_empty()).then(|| routines.flatten().map(|&entry| (entry, bytes)).collect())
    }

    /// The least that `value` can be. Which entry of a table goes with which size is not known.
    fn least(&self, function: GlobalId, value: Value, steps: u32) -> Option<u32> {
        let steps = steps.checked_sub(1)?;
        match value.kind() {
            Operand::Const(constant) => match self.module()[constant] {
                Constant::Int(number) => number.try_into().ok(),
                _ => None,
            },
            Operand::Arg(position) if self.ir.knows_all_callers(function) => {
                let passed = |(caller, call): (Definition<'_>, _)| {
                    self.least(caller.id(), *caller.args(call).get(position as usize)?, steps)
                };
                self.ir.callers(function).map(passed).min()?
            }
            Operand::Inst(inst) => {
                let inst = &self.module().body(function)?[inst];
                match inst.op {
                    Op::Load { ptr, .. } if inst.ty == TypeId::I32 => least_of(self.words(function, ptr, 0)?),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// All that constants may hold at `offset` from `pointer`.
    fn words(&self, function: GlobalId, pointer: Value, offset: u64) -> Option<Vec<Word>> {
        let (module, mut words) = (self.module(), Vec::new());
        for pointee in self.pointers.pointees(function, pointer)? {
            let Object::Global(variable) = pointee.object else { return None };
            let GlobalKind::Variable(it) = &module[variable].kind else { return None };
            let size = module.layout(module[variable].value_type).filter(|_| it.is_constant)?.size;
            for start in (0..size).step_by(4).filter(|&start| pointee.offsets.contains(start as i64)) {
                words.push(word_at(module, variable, start + offset)?);
            }
        }
        Some(words)
    }
}

fn least_of(words: Vec<Word>) -> Option<u32> {
    words.into_iter().map(|word| if let Word::Number(number) = word { Some(number) } else { None }).min()?
}
