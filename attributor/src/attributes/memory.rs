//! `memory(...)`: what the live accesses and calls may read and write, by location.
//!
//! A pointer is followed back to the objects that it may be based on. The function's own stack and constant globals do
//! not count. A pointer of unknown origin may be a copy of a parameter, so it counts as argument memory *and* as any
//! other. A callee's argument memory becomes the location of whatever the call passes.

use attributor_ir::{
    Attr, AttrPosition, AttrSet, Constant, Dialect, GlobalId, InstId, MemoryEffects, MemoryLocation, MemoryUse, ModRef,
    Op, Operand, Ordering, Value,
};

use super::uses::Use;
use super::{Call, Cx, Live, Liveness, ReturnedValues};
use crate::engine::{Attribute, Bounds, Lattice, Requirements};
use crate::facts::{Explanation, Fact, Facts, Inference, Manifest, PositionKind, Subject};
use crate::program::{Builtin, Ir};

const READ_WRITE: ModRef = ModRef::all();
const ARGUMENT: MemoryEffects = MemoryEffects::NONE.with(MemoryLocation::Argument, READ_WRITE);
const HIDDEN: MemoryEffects = MemoryEffects::NONE.with(MemoryLocation::Inaccessible, READ_WRITE);
/// `errno` may be an ordinary global.
const GLOBAL: MemoryEffects =
    MemoryEffects::NONE.with(MemoryLocation::Other, READ_WRITE).with(MemoryLocation::Errno, READ_WRITE);
const REACHABLE: MemoryEffects = GLOBAL.union(ARGUMENT);

/// The memory that a function may touch, as its callers can observe.
pub struct Memory;

impl Lattice for MemoryEffects {
    fn worst() -> Self {
        Self::ALL
    }

    fn join(&self, other: &Self) -> Self {
        self.union(*other)
    }

    fn meet(&self, other: &Self) -> Self {
        self.intersection(*other)
    }
}

impl Attribute<Ir<'_>> for Memory {
    const NAME: &'static str = "memory";
    type Key = GlobalId;
    type State = MemoryEffects;

    fn requires(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Liveness);
        needs.benefits_from::<ReturnedValues>();
    }

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<MemoryEffects> {
        let known = written(ir.promised(function, AttrPosition::Function));
        // The callee may overwrite arguments that the caller has laid out in memory for it.
        let is_in_memory = |param| !ir.is_plain(param) && ir.written(function, param.position()).byval.is_none();
        match ir.trusted(function) {
            Some(_) if ir.params(function).any(is_in_memory) => Bounds::new(known, ARGUMENT.intersection(known)),
            Some(_) => Bounds::new(known, MemoryEffects::NONE),
            None => Bounds::fixed(known),
        }
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> MemoryEffects {
        let Some(live) = cx.live(function) else { return MemoryEffects::ALL };
        // Calls come first: one that may do anything saves looking at the rest.
        let mut all = cx.join(cx.join_all(MemoryEffects::NONE, live.calls().map(|call| live.effects_of_call(call))));
        if !all.is_worst() {
            for inst in live.insts() {
                let effects = live.effects_of_access(inst, *all.state());
                all.add(&effects);
            }
        }
        all.finish()
    }
}

pub(super) fn written(attrs: &AttrSet) -> MemoryEffects {
    attrs.memory.unwrap_or(MemoryEffects::ALL)
}

pub(super) fn only_reads(attrs: &AttrSet) -> bool {
    !written(attrs).anywhere().contains(ModRef::WRITE)
}

impl Live<'_, '_> {
    /// What the instruction does to memory, unless it is a call. Effects within `covered` may be left out.
    #[inline]
    fn effects_of_access(&self, inst: InstId, covered: MemoryEffects) -> MemoryEffects {
        let (pointer, kind, access) = match self.function.body[inst].op.memory_use() {
            MemoryUse::At { ptr, kind, access } => (ptr, kind, access),
            MemoryUse::Any => return self.give_up_at(inst, "may touch any memory"),
            MemoryUse::None | MemoryUse::Call(_) => return MemoryEffects::NONE,
        };
        let (effects, reason) = if access.ordering > Ordering::Monotonic {
            (MemoryEffects::ALL, "synchronises, so other threads may touch any memory meanwhile")
        } else if access.is_volatile {
            (self.touch(pointer, READ_WRITE).union(HIDDEN), "is volatile")
        } else if access.ordering == Ordering::Monotonic {
            (self.touch(pointer, READ_WRITE), "is atomic, which counts as reading and writing")
        } else if REACHABLE.intersection(MemoryEffects::everywhere(kind)).implies(&covered) {
            return MemoryEffects::NONE;
        } else {
            (self.touch(pointer, kind), if kind == ModRef::READ { "reads memory" } else { "writes memory" })
        };
        self.blame(inst, reason);
        effects
    }

    /// What `call` does to memory, in this function's locations.
    fn effects_of_call(&self, call: Call<'_, '_>) -> MemoryEffects {
        let callee = call.memory();
        // What the callee reaches by itself may be a parameter of ours that has escaped.
        let mut effects = callee.with(MemoryLocation::Argument, callee.at(MemoryLocation::Other));
        if call.forwards_variadic_tail() {
            effects = effects.union(callee.intersection(ARGUMENT));
        }
        for (index, &operand) in (0..).zip(call.args()) {
            if REACHABLE.implies(&effects) {
                break;
            } else if call.copies(index) {
                effects = effects.union(self.touch(operand, ModRef::READ));
            } else if self.function.ir.may_hold_pointer(self.function.type_of(operand)) {
                let access = callee.at(MemoryLocation::Argument);
                let touched = self.touch(operand, access);
                if !touched.implies(&effects) {
                    let allowed = MemoryEffects::everywhere(self.cx.aside(|| call.access_to(index)));
                    effects = effects.union(touched.intersection(allowed));
                }
            }
        }
        effects
    }

    /// The effects of an `access` through `pointer`.
    fn touch(&self, pointer: Value, access: ModRef) -> MemoryEffects {
        match access.is_empty() {
            true => MemoryEffects::NONE,
            false => self.cx.aside(|| self.locations(pointer)).intersection(MemoryEffects::everywhere(access)),
        }
    }

    fn locations(&self, pointer: Value) -> MemoryEffects {
        let mut locations = MemoryEffects::NONE;
        let is_narrower = self.all_objects(pointer, |object| {
            // Firmware may spell an address as an offset from null.
            let is_address = self.function.resolve(pointer) != object && self.function.strip_offsets(pointer) == object;
            locations = locations.union(self.location_of(object, is_address));
            locations != REACHABLE
        });
        if is_narrower { locations } else { REACHABLE }
    }

    fn location_of(&self, object: Value, is_address: bool) -> MemoryEffects {
        let function = self.function;
        match object.kind() {
            Operand::Arg(_) if function.ir.is_pointer(function.type_of(object)) => ARGUMENT,
            Operand::Global(global) => match function.ir.as_variable(global) {
                Some(variable) if variable.is_constant => MemoryEffects::NONE,
                _ => GLOBAL,
            },
            Operand::Const(constant) => match function.module[constant] {
                Constant::Null if is_address || !function.null_is_invalid(function.type_of(object)) => GLOBAL,
                Constant::Null | Constant::Undef | Constant::Poison => MemoryEffects::NONE,
                _ => REACHABLE,
            },
            Operand::Inst(inst) if matches!(function.body[inst].op, Op::Alloca { .. }) => MemoryEffects::NONE,
            Operand::Inst(inst) if let Some(call) = self.call_at(inst) => self.location_of_result(call),
            _ => REACHABLE,
        }
    }

    /// A block that the library allocates is part of its hidden state for as long as only this function has it.
    fn location_of_result(&self, call: Call<'_, '_>) -> MemoryEffects {
        let Some(&[allocator]) = call.site.targets() else { return REACHABLE };
        let promised = |position| call.ir().promised(allocator, position);
        if !promised(AttrPosition::Return).has(Attr::NoAlias) || call.ir().definition(allocator).is_some() {
            return REACHABLE;
        }
        let mut stays = |_, each: Use<'_, '_>| !each.lets_read() && !matches!(each, Use::Return);
        let is_hidden = written(promised(AttrPosition::Function)).at(MemoryLocation::Other).is_empty();
        match is_hidden {
            true if self.walk(call.inst().into(), 1, &mut stays) => HIDDEN,
            true => GLOBAL,
            false => REACHABLE,
        }
    }
}

impl Call<'_, '_> {
    /// What the callee may do to memory. Its argument memory is whatever the operands point to.
    #[inline]
    pub fn memory(self) -> MemoryEffects {
        self.memory_by(|target| self.cx.get::<Memory>(target))
    }

    #[inline]
    pub(super) fn memory_by(self, inferred: impl Fn(GlobalId) -> MemoryEffects) -> MemoryEffects {
        let of_target = |target| written(self.ir().promised(target, AttrPosition::Function)).meet(&inferred(target));
        match self.builtin() {
            Builtin::Hint => MemoryEffects::NONE,
            Builtin::Memory { is_volatile: true, .. } => {
                self.give_up::<bool>("is volatile");
                ARGUMENT.union(HIDDEN)
            }
            _ => written(self.attrs(AttrPosition::Function)).meet(&self.over_targets(MemoryEffects::NONE, of_target)),
        }
    }
}

impl Inference for Memory {
    fn name(&self) -> &'static str {
        "memory"
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Function]
    }

    fn words(&self) -> Vec<&'static str> {
        vec!["memory", "argmemonly", "readnone", "readonly", "writeonly"]
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Self);
    }

    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest> {
        let mut effects = subject.facts.memory(subject.function);
        if subject.facts.ir.module().dialect() == Dialect::Llvm19 {
            let both = effects.at(MemoryLocation::Other) | effects.at(MemoryLocation::Errno);
            effects = effects.with(MemoryLocation::Other, both).with(MemoryLocation::Errno, both);
        }
        Some(Manifest::Fact(Fact::Memory(effects)))
    }

    fn explain(&self, subject: Subject<'_, '_>, word: &str) -> Explanation {
        let Subject { facts, function, .. } = subject;
        let (effects, explanation) = (facts.memory(function), facts.explanation::<Self>(function));
        let allowed = match word {
            "argmemonly" => ARGUMENT,
            "readnone" => MemoryEffects::NONE,
            "readonly" => MemoryEffects::everywhere(ModRef::READ),
            "writeonly" => MemoryEffects::everywhere(ModRef::WRITE),
            _ => return explanation.amounting_to((effects != MemoryEffects::ALL).then_some(Fact::Memory(effects))),
        };
        let mut explanation = explanation.holding(effects.implies(&allowed));
        if !explanation.holds {
            let chain = facts.plan.solver(&facts.ir).with(Within(allowed)).solve().why_not::<Within>(function);
            // Under a limit, the second solver may get further than the first did.
            if chain[0].site.is_some() {
                explanation.obstacles = vec![facts.links(chain)];
            }
        }
        explanation
    }
}

/// The function's effects lie within these. It serves explanations: [`Memory`] remembers only what weakened it last,
/// which may be a read when the question is about writes.
struct Within(MemoryEffects);

impl Attribute<Ir<'_>> for Within {
    const NAME: &'static str = "memory";
    type Key = GlobalId;
    type State = bool;

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        let known = written(ir.promised(function, AttrPosition::Function));
        Bounds::new(known.implies(&self.0), ir.trusted(function).is_some())
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        let Some(live) = cx.live(function).filter(|_| cx.is_solving::<Memory>()) else { return false };
        live.insts().all(|inst| match live.call_at(inst) {
            None => live.effects_of_access(inst, MemoryEffects::NONE).implies(&self.0),
            Some(call) if live.effects_of_call(call).implies(&self.0) => true,
            Some(call) => {
                call.over_targets(true, |target| cx.get::<Self>(target))
                    && live.give_up_at(inst, "touches such memory through an operand")
            }
        })
    }
}

impl Facts<'_> {
    /// The memory that `function` may read and write.
    pub fn memory(&self, function: GlobalId) -> MemoryEffects {
        written(self.ir.promised(function, AttrPosition::Function)).meet(&self.get::<Memory>(function))
    }
}
