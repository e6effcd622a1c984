//! The objects that a pointer may point into, where definitions alone show them: the walk backwards, across calls.
//!
//! It follows offsets, phis, selects, stack slots, constant tables, the arguments of functions whose callers are known
//! and the results of trusted ones. Any other source, or a long search, leaves the pointer unknown.
//!
//! A pointer that has been through memory is left to the [analysis of pointers](crate::program::pointers), where that has run.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use attributor_ir::{Body, Constant, GlobalId, Id, InstId, Op, Operand, TypeId, Value};
use smallvec::SmallVec;

use super::{Definition, Loaded, Offset, Param};
use crate::program::pointers::{self, Pointee};

/// The values that one search may visit.
const BUDGET: usize = 48;

/// A piece of memory that the text names. A local one stands for its instances in all activations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Object {
    Variable(GlobalId),
    /// A function, and a static `alloca` in it.
    Local(GlobalId, InstId),
}

/// Where a pointer may point. Without an object, it is an offset from null.
type Origin = (Option<Object>, Offset);

type Origins = SmallVec<[Origin; 1]>;

/// What searches have found in one body. Every load from a pointer asks again.
pub(super) struct KnownOrigins {
    /// For each parameter, where its callers' operands point, if that is known.
    of_params: OnceLock<Box<[Option<Origins>]>>,
    /// A bit for each instruction, which is set once its result is found to be unknown.
    is_unknown: Box<[AtomicU64]>,
}

impl KnownOrigins {
    pub fn new(body: &Body) -> Self {
        let words = 0..body.insts().len().div_ceil(64);
        Self { of_params: OnceLock::new(), is_unknown: words.map(|_| AtomicU64::new(0)).collect() }
    }
}

impl Definition<'_> {
    /// Every place that an access through `pointer` may start at, if all are known.
    pub(crate) fn places_of(self, pointer: Value) -> Option<SmallVec<[(Object, Offset); 2]>> {
        let (base, searched) = (self.strip_offsets(pointer), &mut None);
        let origins = match base.kind() {
            Operand::Arg(index) => self.origins_of_params()[index as usize].as_ref()?,
            Operand::Inst(inst) => searched.insert(self.origins_of_result(inst)?),
            Operand::Global(_) | Operand::Const(_) => searched.insert(origins(self, base)?),
        };
        let (_, last) = Some(self.base_of(pointer)).filter(|&(same, _)| same == base)?;
        let mut places = SmallVec::new();
        for &(object, offset) in origins {
            match (object, offset.then(last)) {
                (Some(object), offset) => places.push((object, offset)),
                (None, offset) if offset.is_inbounds && self.null_is_invalid(self.type_of(pointer)) => {}
                (None, _) => return None,
            }
        }
        Some(places)
    }

    /// Where `pointer` may point according to the analysis of pointers, if that has run and knows.
    pub(crate) fn pointees_of(self, pointer: Value) -> Option<Vec<Pointee>> {
        // They leave out null.
        let pointers =
            (self.ir.has_solved_pointers && self.null_is_invalid(TypeId::PTR)).then(|| self.ir.pointers())?;
        pointers.pointees(self.id, pointer).filter(|pointees| !pointees.is_empty())
    }

    /// Like [`Definition::places_of`], for a pointer from anywhere that points only into constant variables.
    pub(super) fn constant_places_of(self, pointer: Value) -> Option<SmallVec<[(Object, Offset); 2]>> {
        const MAX_PLACES: usize = 8;
        let place = |Pointee { object, offsets, .. }| match object {
            pointers::Object::Global(global) if self.ir.as_variable(global)?.is_constant => {
                let stride = offsets.stride();
                let offset =
                    offsets.lowest().map_or(Offset::ANY, |constant| Offset { constant, stride, ..Offset::ZERO });
                Some((Object::Variable(global), offset))
            }
            _ => None,
        };
        self.pointees_of(pointer).filter(|pointees| pointees.len() <= MAX_PLACES)?.into_iter().map(place).collect()
    }

    fn origins_of_params(&self) -> &[Option<Origins>] {
        let of_param =
            |param: Param| self.ir.is_pointer(self.ir.param_type(param)).then(|| origins(*self, param.value()))?;
        self.summary.origins.of_params.get_or_init(|| self.ir.params(self.id).map(of_param).collect())
    }

    fn origins_of_result(self, inst: InstId) -> Option<Origins> {
        let (word, bit) = (&self.summary.origins.is_unknown[inst.index() / 64], 1 << (inst.index() % 64));
        (word.load(Relaxed) & bit == 0 && self.may_have_origins(inst.into())).then_some(())?;
        origins(self, inst.into()).or_else(|| {
            word.fetch_or(bit, Relaxed);
            None
        })
    }

    /// Rules out at a glance the commonest pointers that a search would give up on.
    fn may_have_origins(self, base: Value) -> bool {
        match base.kind() {
            Operand::Inst(inst) if let Op::Load { ptr, .. } = self.body[inst].op => {
                matches!(self.strip_offsets(ptr).kind(), Operand::Global(_)) || self.stores_read_by(inst).is_some()
            }
            Operand::Arg(_) => self.ir.knows_all_callers(self.id),
            _ => true,
        }
    }
}

fn origins(function: Definition<'_>, pointer: Value) -> Option<Origins> {
    let mut search = Search { pending: SmallVec::new(), reached: Reached::default(), found: Origins::new(), steps: 0 };
    search.visit(function, pointer, Offset::ZERO)?;
    while let Some((function, value, offset)) = search.pending.pop() {
        search.visit(function, value, offset)?;
    }
    Some(search.found)
}

/// The offsets with which a walk has come to the values at which paths join.
#[derive(Default)]
pub(super) struct Reached(SmallVec<[(GlobalId, Value, Offset); 8]>);

impl Reached {
    /// The offset to go on with, unless an earlier visit covers this one. Many offsets become one with a stride.
    pub fn admit(&mut self, function: GlobalId, value: Value, offset: Offset) -> Option<Offset> {
        const MAX_EXACT: usize = 4;
        let earlier = self.0.iter().filter(|each| (each.0, each.1) == (function, value)).map(|each| each.2);
        if earlier.clone().any(|earlier| earlier.or(offset) == earlier) {
            return None;
        }
        let offset = if earlier.clone().count() < MAX_EXACT { offset } else { earlier.fold(offset, Offset::or) };
        self.0.push((function, value, offset));
        Some(offset)
    }
}

struct Search<'a> {
    /// Each with the distance from it to the pointer that was asked about.
    pending: SmallVec<[(Definition<'a>, Value, Offset); 4]>,
    reached: Reached,
    found: Origins,
    steps: usize,
}

impl<'a> Search<'a> {
    fn follow(&mut self, function: Definition<'a>, value: Value, later: Offset) -> Option<()> {
        function.may_have_origins(function.strip_offsets(value)).then_some(())?;
        let (base, offset) = function.base_of(value);
        if let Some(offset) = self.reached.admit(function.id, base, offset.then(later)) {
            self.pending.push((function, base, offset));
        }
        self.steps += 1;
        (self.steps <= BUDGET).then_some(())
    }

    fn arrive(&mut self, object: Option<Object>, offset: Offset) -> Option<()> {
        if !self.found.contains(&(object, offset)) {
            self.found.push((object, offset));
        }
        Some(())
    }

    fn visit(&mut self, function: Definition<'a>, value: Value, offset: Offset) -> Option<()> {
        let ir = function.ir;
        match value.kind() {
            Operand::Global(global) => ir.as_variable(global).and(self.arrive(Some(Object::Variable(global)), offset)),
            Operand::Const(constant) => match function.module[constant] {
                Constant::Null => self.arrive(None, offset),
                Constant::Poison => Some(()),
                _ => None,
            },
            _ if function.is_opaque() => None,
            Operand::Arg(index) => {
                ir.is_decided_by_callers(Param::new(function.id, index)).then_some(())?;
                ir.callers(function.id).try_for_each(|(caller, call)| {
                    (!caller.copies(call, index)).then_some(())?;
                    self.follow(caller, caller.args(call)[index as usize], offset)
                })
            }
            Operand::Inst(inst) => self.visit_inst(function, inst, offset),
        }
    }

    fn visit_inst(&mut self, function: Definition<'a>, inst: InstId, offset: Offset) -> Option<()> {
        let mut follow = |value| self.follow(function, value, offset);
        match function.body[inst].op {
            Op::Alloca { .. } if function.is_static_alloca(inst) => {
                self.arrive(Some(Object::Local(function.id, inst)), offset)
            }
            Op::Select { if_true, if_false, .. } => follow(if_true).and_then(|()| follow(if_false)),
            Op::Phi(incomings) => function.body[incomings].iter().try_for_each(|each| follow(each.value)),
            Op::Load { .. } if let Some(stores) = function.stores_read_by(inst) => {
                stores.iter().filter_map(|stored| stored.value).try_for_each(follow)
            }
            Op::Load { ptr, access } if !access.is_volatile => {
                function.table_entries(ptr, TypeId::PTR)?.into_iter().try_for_each(|entry| match entry {
                    Loaded::Value(value) => self.follow(function, value, offset),
                    Loaded::Zero => self.arrive(None, offset),
                })
            }
            Op::Call(_) | Op::Invoke { .. } => function.call_at(inst)?.targets()?.iter().try_for_each(|&callee| {
                let callee = function.ir.trusted(callee)?;
                callee.returns().try_for_each(|(_, value)| self.follow(callee, value?, offset))
            }),
            _ => None,
        }
    }
}
