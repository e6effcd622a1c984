//! A body together with its summary.

use std::ops::Range;

use attributor_ir::{
    Attr, AttrPosition, AttrSet, BlockId, Body, Constant, GlobalId, Id, InstFlags, InstId, Intrinsic, Module, Op,
    Operand, Type, TypeId, Value,
};

use super::flow::Flow;
use super::loops::Loops;
use super::slots::{Stored, refines_load};
use super::summary::Summary;
use super::users::{User, Users};
use super::{CallSite, Distrust, Ir, attrs_at};
use crate::engine::Site;

/// A function's body, as attributes see it.
///
/// ```
/// use attributor_ir::{Attr, AttrPosition, Module};
///
/// let module = Module::parse(
///     "declare void @g(i8)
///      define void @f(i8 %x) {
///        %slot = alloca i8  store i8 %x, ptr %slot  %copy = load i8, ptr %slot
///        call void @g(i8 noundef %copy)  ret void
///      }",
/// )?;
/// let facts = attributor::infer(&module, &Default::default());
/// let f = facts.program().definitions().next().unwrap();
/// let inst = f.calls()[0].inst();
/// let call = f.call_at(inst).unwrap();
/// assert_eq!(f.named_callee(call), module.global_named("g"));
/// assert_eq!(module.value_name(f.id(), f.resolve(f.args(call)[0])), "%x");
/// assert!(f.call_attrs(call, AttrPosition::Param(0)).has(Attr::NoUndef) && facts.is_live(f.id(), inst));
/// assert_eq!(f.site(inst).unit, f.id().into());
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub(crate) ir: &'a Ir<'a>,
    pub(crate) module: &'a Module,
    pub(crate) id: GlobalId,
    pub(crate) body: &'a Body,
    pub(super) summary: &'a Summary,
}

impl<'a> Definition<'a> {
    /// The function.
    #[inline]
    pub fn id(self) -> GlobalId {
        self.id
    }

    /// Its blocks and instructions.
    #[inline]
    pub fn body(self) -> &'a Body {
        self.body
    }

    /// Its calls, dead ones included, in the order of the text.
    #[inline]
    pub fn calls(self) -> &'a [CallSite] {
        &self.summary.calls
    }

    /// Those whose callee is computed.
    pub(crate) fn indirect_calls(self) -> impl Iterator<Item = &'a CallSite> {
        self.calls().iter().filter(move |call| self.is_indirect(call))
    }

    pub(crate) fn is_indirect(self, call: &CallSite) -> bool {
        matches!(self.body[call.call].callee.kind(), Operand::Inst(_) | Operand::Arg(_))
    }

    /// The call that `inst` is.
    #[inline]
    pub fn call_at(self, inst: InstId) -> Option<&'a CallSite> {
        self.summary.call_at(inst)
    }

    #[inline]
    pub(crate) fn calls_from(self, inst: InstId) -> &'a [CallSite] {
        self.summary.calls_from(inst)
    }

    #[inline]
    pub(crate) fn block_of(self, inst: InstId) -> BlockId {
        BlockId::new(self.summary.terminator_ranks.before(inst))
    }

    /// The arguments of one of its calls.
    #[inline]
    pub fn args(self, call: &CallSite) -> &'a [Value] {
        &self.body[self.body[call.call].args]
    }

    /// The function that one of its calls names, even where [`CallSite::targets`] cannot be relied on.
    pub fn named_callee(self, call: &CallSite) -> Option<GlobalId> {
        self.ir.function_behind(self.body[call.call].callee)
    }

    /// The attributes written on one of its calls.
    #[inline]
    pub fn call_attrs(self, call: &CallSite, position: AttrPosition) -> &'a AttrSet {
        attrs_at(self.module, call.attrs, position)
    }

    /// `inst` as a site for explanations.
    #[inline]
    pub fn site(self, inst: InstId) -> Site {
        Site { unit: self.id.into(), index: inst.index() as u32 }
    }

    /// What `value` is, seen through stack slots that only one store can have filled.
    #[inline]
    pub fn resolve(self, value: Value) -> Value {
        self.summary.slots.resolve(value)
    }

    /// The `ret` instructions, with their operands.
    pub(crate) fn returns(self) -> impl Iterator<Item = (InstId, Option<Value>)> {
        self.summary.returns.iter().map(move |&inst| match self.body[inst].op {
            Op::Ret(value) => (inst, value),
            _ => (inst, None),
        })
    }

    pub(crate) fn rethrows(self) -> &'a [InstId] {
        &self.summary.rethrows
    }

    pub(crate) fn special_accesses(self) -> &'a [InstId] {
        &self.summary.special_accesses
    }

    #[inline]
    pub(crate) fn special_accesses_in(self, insts: Range<InstId>) -> &'a [InstId] {
        let all = self.special_accesses();
        &all[all.partition_point(|&inst| inst < insts.start)..all.partition_point(|&inst| inst < insts.end)]
    }

    /// Where a scan of `insts` must give up, if they hold too many calls or special accesses to look at again and again.
    #[inline]
    pub(crate) fn horizon(self, insts: &Range<InstId>) -> Option<InstId> {
        const MAX_EVENTS: usize = 128;
        if insts.end.index() <= insts.start.index() + MAX_EVENTS {
            return None;
        }
        let call = self.calls_from(insts.start).get(MAX_EVENTS);
        let access = self.special_accesses_in(insts.clone()).get(MAX_EVENTS);
        call.map(|call| call.inst).into_iter().chain(access.copied()).filter(|&inst| inst < insts.end).min()
    }

    /// Whether any pointer can point into the function's frame.
    pub(crate) fn has_objects_in_frame(self) -> bool {
        self.summary.allocas.iter().any(|&inst| !self.summary.slots.is_slot(inst.into()))
            || self.ir.params(self.id).any(|param| !self.ir.is_plain(param))
    }

    /// Whether `inst` allocates one object that lasts as long as the frame.
    pub(crate) fn is_static_alloca(self, inst: InstId) -> bool {
        matches!(self.body[inst].op, Op::Alloca { count, .. } if self.module.constant(count) == Some(&Constant::Int(1)))
            && inst < self.body.terminator(BlockId::ENTRY)
            && !self.body[inst].flags.contains(InstFlags::SPECIAL_ALLOCA)
    }

    pub(crate) fn refines_load(self, inst: InstId) -> bool {
        refines_load(self.body[inst].flags)
    }

    /// Whether the call or any target marks the operand at `index` as `byval`.
    pub(crate) fn copies(self, call: &CallSite, index: u32) -> bool {
        let position = AttrPosition::Param(index);
        let mut targets = call.targets().unwrap_or_default().iter();
        self.call_attrs(call, position).byval.is_some()
            || targets.any(|&target| self.ir.written(target, position).byval.is_some())
    }

    /// Whether `first` has always run when `second` does.
    pub(crate) fn dominates(self, first: InstId, second: InstId) -> bool {
        let (from, to) = (self.block_of(first), self.block_of(second));
        if from == to { first < second } else { self.body.dominators().dominates(from, to) }
    }

    /// The `llvm.assume` whose condition `inst` is, if that is its only user.
    #[inline]
    pub(crate) fn assumption_of(self, inst: InstId) -> Option<User> {
        let &[user] = self.users(inst.into()) else { return None };
        let Op::Call(call) = self.body[user.inst].op else { return None };
        let (callee, args) = (self.body[call].callee, &self.body[self.body[call].args]);
        (self.module.intrinsic(callee) == Some(Intrinsic::Assume) && args == [inst.into()]).then_some(user)
    }

    /// Whether `first` may run, and then `second`, in one activation.
    pub(crate) fn may_precede(self, first: InstId, second: InstId) -> bool {
        let (from, to) = (self.block_of(first), self.block_of(second));
        self.returns_twice() || from == to && first < second || !self.flow().all_after(from, |later| later != to)
    }

    /// Whether a call such as `setjmp` adds edges that the graph does not show.
    pub(crate) fn returns_twice(self) -> bool {
        self.summary.returns_twice
    }

    /// Whether not even the body's own values and branches may be reasoned about.
    pub(crate) fn is_opaque(self) -> bool {
        self.summary.distrust.is_some_and(Distrust::is_opaque)
    }

    /// Whether a hardware fault may reach a handler, as under Windows' structured exception handling.
    pub(crate) fn catches_faults(self) -> bool {
        let personality = self.ir.function(self.id).and_then(|function| function.personality);
        let Some(Operand::Global(personality)) = personality.map(Value::kind) else { return true };
        match self.module[personality].name.as_bytes() {
            b"__C_specific_handler" | b"_except_handler3" | b"_except_handler4" => true,
            b"__CxxFrameHandler3" | b"__CxxFrameHandler4" => self.module.module_flag("eh-asynch").is_some(),
            _ => false,
        }
    }

    /// The instructions of `block`.
    #[inline]
    pub(crate) fn span_of(self, block: BlockId) -> Range<InstId> {
        let end = self.body.terminator(block).index() + 1;
        InstId::new(end - self.body.insts_of(block).len())..InstId::new(end)
    }

    #[inline]
    pub(crate) fn flow(self) -> &'a Flow {
        &self.summary.flow
    }

    pub(crate) fn loops(self) -> &'a Loops {
        self.summary.loops.get_or_init(|| Box::new(Loops::new(self)))
    }

    /// The blocks with an edge to `block`, each once, without those that the entry does not reach.
    #[inline]
    pub fn predecessors(self, block: BlockId) -> &'a [BlockId] {
        self.flow().predecessors(block)
    }

    /// The instructions that use an argument or a result, each once, in reverse postorder. Dead ones are included.
    ///
    /// Stack slots are seen through: a store into one is no user, but the loads that it reaches are, and a load that
    /// [resolves](Definition::resolve) to the value hands on its own users.
    #[inline]
    pub fn users(self, value: Value) -> &'a [User] {
        self.summary.users.get_or_init(|| Users::new(self.body, self.summary, |_, _| {})).of(self.body, value)
    }

    /// Whether `value` is a stack slot that only its own loads and stores touch.
    pub(crate) fn is_slot(self, value: Value) -> bool {
        self.summary.slots.is_slot(value)
    }

    /// The stores that `inst` may read, if it loads from a stack slot that nothing else can touch.
    #[inline]
    pub(crate) fn stores_read_by(self, inst: InstId) -> Option<&'a [Stored]> {
        self.summary.slots.stores_read_by(inst)
    }

    #[inline]
    pub(crate) fn has(self, attr: Attr) -> bool {
        self.ir.written(self.id, AttrPosition::Function).has(attr)
    }

    /// The type of an operand.
    #[inline]
    pub fn type_of(self, value: Value) -> TypeId {
        match value.kind() {
            Operand::Inst(inst) => self.body[inst].ty,
            Operand::Arg(index) => self.ir.param_types(self.id)[index as usize],
            _ => self.module.type_of(self.id, value),
        }
    }

    /// The operation that computes `value`, if an instruction does.
    #[inline]
    pub fn op_of(self, value: Value) -> Option<&'a Op> {
        match value.kind() {
            Operand::Inst(inst) => Some(&self.body[inst].op),
            _ => None,
        }
    }

    /// The sign-extended value of an integer constant of at most 64 bits.
    #[inline]
    pub fn integer(self, value: Value) -> Option<i64> {
        let &Constant::Int(bits) = self.module.constant(value)? else { return None };
        let unused = 64 - self.int_width(self.type_of(value))?;
        Some((bits as i64) << unused >> unused)
    }

    /// The width of an integer type of at most 64 bits.
    #[inline]
    pub(crate) fn int_width(self, ty: TypeId) -> Option<u32> {
        self.ir.int_width(ty)
    }

    #[inline]
    pub(crate) fn is_null(self, value: Value) -> bool {
        matches!(self.module.constant(value), Some(Constant::Null))
    }

    /// Whether no object can lie at the null pointer of type `ty` while this function runs.
    #[inline]
    pub(crate) fn null_is_invalid(self, ty: TypeId) -> bool {
        self.ir.null_is_invalid(self.id, ty)
    }
}

impl Ir<'_> {
    /// The function that `value` is certain to be.
    pub(super) fn function_behind(&self, value: Value) -> Option<GlobalId> {
        self.module.global_behind(value).filter(|&global| self.function(global).is_some())
    }

    #[inline]
    pub(crate) fn int_width(&self, ty: TypeId) -> Option<u32> {
        match self.module[ty] {
            Type::Int(width @ 1..=64) => Some(width),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn null_is_invalid(&self, function: GlobalId, ty: TypeId) -> bool {
        ty == TypeId::PTR && !self.written(function, AttrPosition::Function).has(Attr::NullPointerIsValid)
    }

    /// Whether a value of type `ty` may be or contain a pointer.
    #[inline]
    pub(crate) fn may_hold_pointer(&self, ty: TypeId) -> bool {
        !matches!(self.module[ty], Type::Void | Type::Int(_) | Type::Float(_) | Type::Label | Type::Metadata)
    }
}
