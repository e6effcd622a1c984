//! Everything that is done to an object, if all of it can be seen: the walk forwards, across calls.
//!
//! **Method.** The object's address is followed through offsets, phis, selects, stack slots, the parameters of trusted
//! functions and their results. A function that cannot be entered, but promises not to capture the pointer, may read
//! and write all of the object. Any other use loses sight of it: a store of the address, a conversion to an integer, a
//! volatile access, a mention in an initialiser or in assembly, a named section or a public name.
//!
//! **Guarantee.** Nothing touches the object but the listed accesses, in any thread or interrupt handler. Some of them
//! may be dead, or touch other objects as well.

use std::sync::OnceLock;

use attributor_ir::{
    Attr, AttrPosition, Captures, Constant, GlobalId, GlobalKind, GlobalUses, IdVec, InstId, Intrinsic, MemoryUse,
    ModRef, Module, Op, Operand, Value,
};
use smallvec::SmallVec;

use super::places::{Object, Reached};
use super::{Builtin, CallSite, Definition, Ir, Offset, Param};

/// The joins, parameters and results that one walk may pass, and the uses that it may see behind them.
const MAX_JOINS: usize = 128;
const MAX_INDIRECT_USES: usize = 1024;
/// The accesses that one question about some bytes may look at.
const MAX_CANDIDATES: usize = 128;
/// The largest access, in bytes, that is found by its offset.
const SMALL: u64 = 16;

/// Some bytes of an object: `size` of them, from any of the offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    pub offset: Offset,
    pub size: u64,
}

impl Extent {
    const WHOLE: Self = Self { offset: Offset::ANY, size: 1 };

    fn overlaps(self, other: Self) -> bool {
        let distance = i128::from(self.offset.constant - other.offset.constant);
        let (before, after) = (i128::from(self.size), i128::from(other.size));
        match i128::from(self.offset.common_stride(other.offset)) {
            0 => -before < distance && distance < after,
            stride => distance.rem_euclid(stride) < after || stride - distance.rem_euclid(stride) < before,
        }
    }

    /// Whether the two are the same bytes whenever they overlap.
    pub fn is_in_step_with(self, other: Self) -> bool {
        let (distance, stride) =
            (self.offset.constant - other.offset.constant, self.offset.common_stride(other.offset));
        let meet =
            if stride == 0 { distance == 0 } else { stride >= self.size && distance.unsigned_abs() % stride == 0 };
        self.size == other.size && meet
    }

    /// Whether all of `part` always lies within it, in an object of `object_size` bytes.
    pub fn covers(self, part: Self, object_size: u64) -> bool {
        let (start, size) = part.offset.exact().map_or((0, object_size), |start| (start, part.size));
        let skipped = self.offset.exact().and_then(|own| u64::try_from(start - own).ok());
        skipped.is_some_and(|skipped| skipped.saturating_add(size) <= self.size)
    }
}

/// An instruction that may read or write some bytes of an object.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Touch {
    pub function: GlobalId,
    pub inst: InstId,
    pub extent: Extent,
}

/// The reads of an object, or its writes.
#[derive(Default)]
pub(crate) struct Touches {
    /// Those of at most [`SMALL`] bytes at a constant offset, sorted by it.
    small: Vec<Touch>,
    others: Vec<Touch>,
}

impl Touches {
    fn add(&mut self, touch: Touch) {
        let is_small = touch.extent.offset.stride == 0 && touch.extent.size <= SMALL;
        if is_small { self.small.push(touch) } else { self.others.push(touch) }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Touch> {
        self.small.iter().chain(&self.others)
    }

    /// Those that may overlap `extent`, unless there are too many to look at.
    pub fn overlapping(&self, extent: Extent) -> Option<impl Iterator<Item = &Touch> + Clone> {
        let below = |bound: i64| self.small.partition_point(|touch| touch.extent.offset.constant < bound);
        let near = extent.offset.exact().map_or(&self.small[..], |start| {
            &self.small[below(start - SMALL as i64 + 1)..below(start.saturating_add_unsigned(extent.size))]
        });
        let candidates = near.iter().chain(&self.others);
        (near.len() + self.others.len() <= MAX_CANDIDATES)
            .then(|| candidates.filter(move |touch| touch.extent.overlaps(extent)))
    }
}

/// All that is done to one object.
#[derive(Default)]
pub(crate) struct Accesses {
    pub size: u64,
    pub reads: Touches,
    pub writes: Touches,
    /// For a local object, the calls in its own function that are handed a pointer into it.
    pub handovers: Vec<InstId>,
    /// For a local object, the markers at which it loses its contents.
    pub lifetime_starts: Vec<InstId>,
    /// The parameters, results and phis that may point into it.
    pub holders: Vec<(GlobalId, Value)>,
}

/// An object's accesses, which are found on first use.
pub(super) type LazyAccesses = OnceLock<Option<Box<Accesses>>>;

/// An instruction with an operand that is a variable's address, or a constant offset from it.
#[derive(Clone, Copy)]
pub(super) struct Mention {
    pub function: GlobalId,
    pub inst: InstId,
    pub address: Value,
}

impl Mention {
    /// The use of `operand`, if that is an address in a local variable.
    #[inline]
    pub fn of(module: &Module, function: GlobalId, inst: InstId, operand: Value) -> Option<Self> {
        is_local_variable(module, global_under(module, operand)?).then_some(Self { function, inst, address: operand })
    }
}

/// A variable that only the module's instructions can name.
pub(super) struct PrivateVariable {
    mentions: Vec<Mention>,
    accesses: LazyAccesses,
}

/// The global that the constant `address` is, or is an offset from.
#[inline]
fn global_under(module: &Module, mut address: Value) -> Option<GlobalId> {
    loop {
        match address.kind() {
            Operand::Global(global) => return Some(global),
            Operand::Const(constant) if let Constant::Gep { base, .. } = module[constant] => address = base,
            _ => return None,
        }
    }
}

/// Whether the global's own line allows it to be a [`PrivateVariable`].
#[inline]
fn is_local_variable(module: &Module, global: GlobalId) -> bool {
    let is_mutable = matches!(&module[global].kind, GlobalKind::Variable(each) if !each.is_constant);
    is_mutable && module[global].linkage.is_local()
}

pub(super) fn private_variables(ir: &Ir<'_>) -> IdVec<GlobalId, Option<Box<PrivateVariable>>> {
    let module = ir.module;
    let from_outside = GlobalUses::IN_ASSEMBLY | GlobalUses::IN_SECTION | GlobalUses::PUBLIC;
    let private = |global| {
        let is_private = is_local_variable(module, global) && !ir.uses[global].intersects(from_outside);
        is_private.then(|| Box::new(PrivateVariable { mentions: Vec::new(), accesses: OnceLock::new() }))
    };
    let mut variables: IdVec<GlobalId, _> = module.globals().map(private).collect();
    let constants = module.constants().map(|id| &module[id]).filter(|each| !matches!(each, Constant::Gep { .. }));
    let kept = constants.flat_map(Constant::operands).chain(module.globals().flat_map(|id| module[id].operands()));
    kept.filter_map(|address| global_under(module, address)).for_each(|global| variables[global] = None);
    for mention in ir.definitions().flat_map(|function| &function.summary.mentions) {
        if let Some(variable) = global_under(module, mention.address).and_then(|global| variables[global].as_mut()) {
            variable.mentions.push(*mention);
        }
    }
    variables
}

impl Ir<'_> {
    /// All that is done to `object`, unless some of it cannot be seen.
    pub(crate) fn accesses(&self, object: Object) -> Option<&Accesses> {
        match object {
            Object::Variable(global) => {
                let variable = self.private_variables[global].as_deref()?;
                let walk = || {
                    let mut walk = Walk::new(object, self.module.certain_layout(self.module[global].value_type)?.size);
                    for &Mention { function, inst, address } in &variable.mentions {
                        let function = self.definition(function)?;
                        let (base, offset) = function.base_of(address);
                        (base.kind() == Operand::Global(global)).then_some(())?;
                        walk.visit(Pointer { function, value: address, offset, is_direct: true }, inst)?;
                    }
                    walk.finish()
                };
                variable.accesses.get_or_init(walk).as_deref()
            }
            Object::Local(function, alloca) => {
                let function = self.definition(function)?;
                let walk = || {
                    let Op::Alloca { allocated, .. } = function.body[alloca].op else { return None };
                    // The users of a slot are not listed.
                    (!function.summary.slots.is_slot(alloca.into())).then_some(())?;
                    let mut walk = Walk::new(object, self.module.certain_layout(allocated)?.size);
                    walk.pending.push(Pointer {
                        function,
                        value: alloca.into(),
                        offset: Offset::ZERO,
                        is_direct: true,
                    });
                    walk.finish()
                };
                let index = function.summary.allocas.binary_search(&alloca).ok()?;
                function.summary.local_accesses[index].get_or_init(walk).as_deref()
            }
        }
    }
}

/// A value that may point into the object.
#[derive(Clone, Copy)]
struct Pointer<'a> {
    function: Definition<'a>,
    value: Value,
    offset: Offset,
    /// Whether only offsets lie between it and the object's name. No other object's walk sees its uses, so they are free.
    is_direct: bool,
}

struct Walk<'a> {
    object: Object,
    found: Accesses,
    pending: SmallVec<[Pointer<'a>; 8]>,
    reached: Reached,
    indirect_uses: usize,
    /// The calls by which a pointer into a local object has come into a function, and so may come back.
    entries: Vec<(GlobalId, Definition<'a>, InstId)>,
    returned: Vec<(GlobalId, Offset)>,
}

impl<'a> Walk<'a> {
    fn new(object: Object, size: u64) -> Self {
        Self {
            object,
            found: Accesses { size, ..Accesses::default() },
            pending: SmallVec::new(),
            reached: Reached::default(),
            indirect_uses: 0,
            entries: Vec::new(),
            returned: Vec::new(),
        }
    }

    fn finish(mut self) -> Option<Box<Accesses>> {
        while let Some(pointer) = self.pending.pop() {
            let users = pointer.function.users(pointer.value);
            self.indirect_uses += if pointer.is_direct { 0 } else { users.len() };
            (self.indirect_uses <= MAX_INDIRECT_USES).then_some(())?;
            users.iter().try_for_each(|user| self.visit(pointer, user.inst))?;
        }
        for touches in [&mut self.found.reads, &mut self.found.writes] {
            touches.small.sort_by_key(|touch| touch.extent.offset.constant);
        }
        Some(Box::new(self.found))
    }

    /// Goes on with a value that other pointers may become too.
    fn join(&mut self, function: Definition<'a>, value: Value, offset: Offset) -> Option<()> {
        if let Some(offset) = self.reached.admit(function.id, value, offset) {
            self.pending.push(Pointer { function, value, offset, is_direct: false });
            self.found.holders.push((function.id, value));
        }
        (self.found.holders.len() <= MAX_JOINS).then_some(())
    }

    fn visit(&mut self, pointer: Pointer<'a>, inst: InstId) -> Option<()> {
        let Pointer { function, value, offset, .. } = pointer;
        let (op, is) = (&function.body[inst].op, |operand| function.resolve(operand) == value);
        let moved = match *op {
            _ if function.is_opaque() => return None,
            Op::Gep { .. } => {
                let offset = offset.then(function.step_back(inst.into())?.1);
                self.pending.push(Pointer { value: inst.into(), offset, ..pointer });
                return Some(());
            }
            Op::Phi(_) | Op::Select { .. } => return self.join(function, inst.into(), offset),
            Op::Load { .. } if function.stores_read_by(inst).is_some() => {
                return self.join(function, inst.into(), offset);
            }
            Op::ICmp { .. } => return Some(()),
            Op::Ret(_) => return self.visit_return(function, offset),
            Op::Load { .. } => inst.into(),
            Op::Store { value: stored, .. } | Op::AtomicRmw { value: stored, .. } if !is(stored) => stored,
            Op::CmpXchg { expected, new, .. } if !is(expected) && !is(new) => new,
            _ => return self.visit_call(pointer, function.call_at(inst)?),
        };
        let MemoryUse::At { kind, access, .. } = op.memory_use() else { return None };
        let size = function.module.certain_layout(function.type_of(moved))?.store_size;
        (!access.is_volatile).then_some(())?;
        self.touch(function, inst, Extent { offset, size }, kind)
    }

    fn touch(&mut self, function: Definition<'a>, inst: InstId, extent: Extent, kind: ModRef) -> Option<()> {
        // An offset far outside may have wrapped around into the object.
        extent
            .offset
            .exact()
            .is_none_or(|start| u64::try_from(start).is_ok_and(|at| at <= self.found.size))
            .then_some(())?;
        for (touches, access) in [(&mut self.found.reads, ModRef::READ), (&mut self.found.writes, ModRef::WRITE)] {
            if kind.contains(access) && extent.size > 0 {
                touches.add(Touch { function: function.id, inst, extent });
            }
        }
        Some(())
    }

    fn visit_return(&mut self, function: Definition<'a>, offset: Offset) -> Option<()> {
        if let Object::Variable(_) = self.object {
            function.ir.knows_all_callers(function.id).then_some(())?;
            let mut calls = function.ir.callers(function.id);
            return calls.try_for_each(|(caller, call)| self.join(caller, call.inst.into(), offset));
        } else if self.returned.contains(&(function.id, offset)) {
            return Some(());
        }
        self.returned.push((function.id, offset));
        let calls: Vec<_> = self.entries.iter().copied().filter(|entry| entry.0 == function.id).collect();
        calls.into_iter().try_for_each(|(_, caller, call)| self.join(caller, call.into(), offset))
    }

    fn visit_call(&mut self, pointer: Pointer<'a>, site: &CallSite) -> Option<()> {
        let (function, call) = (pointer.function, &pointer.function.body[site.call]);
        let is = |&operand: &Value| function.resolve(operand) == pointer.value;
        let is_bundled = function.body[call.bundles].iter().any(|bundle| function.body[bundle.operands].iter().any(is));
        if site.builtin == Builtin::Hint {
            return Some(());
        }
        (!is_bundled && !is(&call.callee) && !site.is_volatile()).then_some(())?;
        let mut indices = (0..).zip(function.args(site)).filter(|(_, operand)| is(operand));
        indices.try_for_each(|(index, _)| self.visit_argument(pointer, site, index))
    }

    fn visit_argument(&mut self, pointer: Pointer<'a>, site: &CallSite, index: u32) -> Option<()> {
        let Pointer { function, offset, .. } = pointer;
        let is_at_home = matches!(self.object, Object::Local(owner, _) if owner == function.id);
        match site.builtin {
            Builtin::Lifetime if is_at_home && pointer.is_direct => {
                let callee = function.module.intrinsic(function.body[site.call].callee);
                self.found.lifetime_starts.extend((callee == Some(Intrinsic::LifetimeStart)).then_some(site.inst));
                Some(())
            }
            Builtin::Memory { .. } => {
                let extent = Extent { offset, size: function.length_of(site).unwrap_or(u64::MAX) };
                self.touch(function, site.inst, extent, if index == 0 { ModRef::WRITE } else { ModRef::READ })
            }
            _ if function.copies(site, index) => self.touch(function, site.inst, Extent::WHOLE, ModRef::READ),
            _ => {
                self.found.handovers.extend(is_at_home.then_some(site.inst));
                site.targets()?.iter().try_for_each(|&target| self.pass(pointer, site, Param::new(target, index)))
            }
        }
    }

    fn pass(&mut self, pointer: Pointer<'a>, site: &CallSite, param: Param) -> Option<()> {
        let (caller, ir) = (pointer.function, pointer.function.ir);
        ((param.index as usize) < ir.param_types(param.function).len() && ir.is_plain(param)).then_some(())?;
        let Some(callee) = ir.trusted(param.function) else {
            let promised = [caller.call_attrs(site, param.position()), ir.promised(param.function, param.position())];
            let is_kept = promised.iter().any(|attrs| attrs.has(Attr::Returned))
                || promised.iter().all(|attrs| attrs.captures != Some(Captures::NONE));
            let only_reads = promised.iter().any(|attrs| attrs.has(Attr::ReadOnly) || attrs.has(Attr::ReadNone))
                || ir
                    .promised(param.function, AttrPosition::Function)
                    .memory
                    .is_some_and(|all| !all.anywhere().contains(ModRef::WRITE));
            (!is_kept).then_some(())?;
            return self.touch(caller, site.inst, Extent::WHOLE, if only_reads { ModRef::READ } else { ModRef::all() });
        };
        if matches!(self.object, Object::Local(..)) && ir.is_pointer(ir.result_type(callee.id)) {
            (self.entries.len() < MAX_JOINS).then_some(())?;
            self.entries.push((callee.id, caller, site.inst));
            let offsets: Vec<_> = self.returned.iter().filter(|each| each.0 == callee.id).map(|each| each.1).collect();
            offsets.into_iter().try_for_each(|offset| self.join(caller, site.inst.into(), offset))?;
        }
        self.join(callee, param.value(), pointer.offset)
    }
}
