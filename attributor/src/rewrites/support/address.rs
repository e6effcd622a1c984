//! Which object each pointer points into, as far as `getelementptr`s show, and what is done with each `alloca`.

use attributor_ir::edit::{Draft, Edit};
use attributor_ir::{
    Binding, BlockId, Constant, GlobalKind, IdVec, InstId, Intrinsic, Op, Operand, OperandRole, Type, TypeId, Value,
};

use super::calls::intrinsic;
use super::integer::Int;

/// Offsets stay below this, far from where the target's arithmetic wraps.
const FARTHEST: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// What is left without the `getelementptr`s.
    pub base: Value,
    /// In bytes, if it is constant.
    pub offset: Option<i64>,
}

impl Address {
    fn then(self, edit: &Edit<'_>, step: Option<i64>) -> Self {
        let farthest = FARTHEST.min(1 << (edit.module().data_layout().index_bits(0).clamp(8, 32) - 2));
        let offset = self.offset.zip(step).and_then(|(offset, step)| offset.checked_add(step));
        Self { offset: offset.filter(|offset| offset.unsigned_abs() < farthest), ..self }
    }

    /// The address that `pointer` is, looking back through a few `getelementptr`s.
    pub fn near(edit: &Edit<'_>, body: &Draft, pointer: Value) -> Self {
        Self::given(edit, body, pointer, &|index| Int::of(edit, body, body.resolve(index)))
    }

    /// As [`Address::near`], with what `known` says of the indices.
    pub fn given(edit: &Edit<'_>, body: &Draft, pointer: Value, known: &impl Fn(Value) -> Option<Int>) -> Self {
        const MOST_STEPS: usize = 16;
        let mut address = Self { base: body.resolve(pointer), offset: Some(0) };
        for _ in 0..MOST_STEPS {
            let Some((base, step)) = step_given(edit, body, address.base, known) else { break };
            address = Self { base: body.resolve(base), ..address.then(edit, step) };
        }
        address
    }
}

/// The base of a `getelementptr` that gives an ordinary pointer, and the distance from there if that is constant.
#[inline]
pub fn step_back(edit: &Edit<'_>, body: &Draft, pointer: Value) -> Option<(Value, Option<i64>)> {
    step_given(edit, body, pointer, &|index| Int::of(edit, body, body.resolve(index)))
}

#[inline]
fn step_given(
    edit: &Edit<'_>,
    body: &Draft,
    pointer: Value,
    known: &impl Fn(Value) -> Option<Int>,
) -> Option<(Value, Option<i64>)> {
    let (source, base, indices) = match (body.op_of(pointer), edit.constant(pointer)) {
        (Some(Op::Gep { source, base, indices }), _) => (source, base, &body[indices]),
        (_, Some(Constant::Gep { source, base, indices, .. })) => (*source, *base, &**indices),
        _ => return None,
    };
    (edit.type_of(body, pointer) == TypeId::PTR).then(|| (base, distance(edit, source, indices, known)))
}

fn distance(edit: &Edit<'_>, mut ty: TypeId, indices: &[Value], known: &impl Fn(Value) -> Option<Int>) -> Option<i64> {
    let mut total = 0i64;
    for (position, &index) in indices.iter().enumerate() {
        let index = known(index)?.signed();
        let step = match &edit[ty] {
            Type::Struct(record) if position > 0 => {
                let offset = *edit.layout(ty)?.field_offsets.get(usize::try_from(index).ok()?)?;
                ty = record.fields[index as usize];
                offset.try_into().ok()?
            }
            outer => {
                ty = match *outer {
                    _ if position == 0 => ty,
                    Type::Array { element, .. } => element,
                    _ => return None,
                };
                index.checked_mul(edit.layout(ty)?.size.try_into().ok()?)?
            }
        };
        total = total.checked_add(step)?;
    }
    Some(total)
}

/// The bytes of `inst`, if it is an `alloca` of one object that lasts as long as the frame.
pub fn local_size(edit: &Edit<'_>, body: &Draft, inst: InstId) -> Option<u64> {
    let Op::Alloca { allocated, count, .. } = body[inst].op else { return None };
    let is_static = body.block_of(inst) == Some(BlockId::ENTRY) && body[inst].ty == TypeId::PTR;
    edit.layout(allocated).filter(|_| is_static)?.size.checked_mul(Int::of(edit, body, count)?.bits)
}

/// Whether `base` is an object that shares no byte with any other of which this is true.
pub fn is_distinct_object(edit: &Edit<'_>, body: &Draft, base: Value) -> bool {
    match base.kind() {
        Operand::Inst(inst) => matches!(body[inst].op, Op::Alloca { .. }),
        Operand::Global(global) => {
            // Programs step from one variable in a section to the next.
            matches!(edit.module()[global].kind, GlobalKind::Variable(_))
                && edit.binding(global) == Binding::Exact
                && !edit.module().is_placed(&edit.module()[global])
        }
        Operand::Arg(_) | Operand::Const(_) => false,
    }
}

/// What an instruction does with a pointer into a local.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    Load,
    Store,
    /// `llvm.memset`.
    Fill,
    /// It is the target of `llvm.memcpy` or `llvm.memmove`.
    CopyInto,
    /// It is their source.
    CopyFrom,
    Lifetime,
    /// A `getelementptr`.
    Offset,
    /// Anything else, after which other code may reach the local.
    Escape,
}

/// The addresses of all pointers in a settled and pruned body.
pub struct Addresses {
    of_insts: IdVec<InstId, Option<Address>>,
    /// In reverse postorder.
    pub insts: Vec<InstId>,
}

impl Addresses {
    pub fn of(edit: &Edit<'_>, body: &Draft, order: &[BlockId]) -> Self {
        let mut all = Self { of_insts: body.inst_table(None), insts: body.insts_in(order) };
        for index in 0..all.insts.len() {
            let inst = all.insts[index];
            if let Some((base, step)) = step_back(edit, body, inst.into()) {
                all.of_insts[inst] = Some(all.get(edit, body, base).then(edit, step));
            }
        }
        all
    }

    /// `pointer` must have been there when the addresses were found.
    #[inline]
    pub fn get(&self, edit: &Edit<'_>, body: &Draft, pointer: Value) -> Address {
        match pointer.kind() {
            Operand::Inst(inst) if let Some(address) = self.of_insts[inst] => address,
            Operand::Const(_) => Address::near(edit, body, pointer),
            _ => Address { base: pointer, offset: Some(0) },
        }
    }

    /// Visits each use of a pointer into an instruction that `is_local` accepts: that, the offset, the user and the use.
    pub fn for_each_touch(
        &self,
        edit: &Edit<'_>,
        body: &Draft,
        is_local: impl Fn(InstId) -> bool,
        mut visit: impl FnMut(InstId, Option<i64>, InstId, Touch),
    ) {
        for &inst in &self.insts {
            body.for_each_use(inst, |value, role| {
                let Some(used) = value.as_inst() else { return };
                let address = self.of_insts[used].unwrap_or(Address { base: value, offset: Some(0) });
                if let Some(local) = address.base.as_inst().filter(|&base| is_local(base)) {
                    visit(local, address.offset, inst, self.touch(edit, body, inst, role));
                }
            });
        }
    }

    /// Whether each `alloca` may be reached in ways that [`Addresses::get`] does not show.
    pub fn escaping_locals(&self, edit: &Edit<'_>, body: &Draft) -> IdVec<InstId, bool> {
        let (mut escapes, is_local) =
            (body.inst_table(false), |inst: InstId| matches!(body[inst].op, Op::Alloca { .. }));
        if self.insts.iter().any(|&inst| is_local(inst)) {
            self.for_each_touch(edit, body, is_local, |local, _, _, touch| escapes[local] |= touch == Touch::Escape);
        }
        escapes
    }

    fn touch(&self, edit: &Edit<'_>, body: &Draft, inst: InstId, role: OperandRole) -> Touch {
        match (body[inst].op, role) {
            (Op::Load { access, .. }, OperandRole::Accessed) if access.is_plain() => Touch::Load,
            (Op::Store { access, .. }, OperandRole::Accessed) if access.is_plain() => Touch::Store,
            (Op::Gep { .. }, OperandRole::Forwarded) if self.of_insts[inst].is_some() => Touch::Offset,
            (Op::Call(_), OperandRole::Argument(position)) => match (Transfer::of(edit, body, inst), position) {
                (Some(Transfer { source: None, .. }), 0) => Touch::Fill,
                (Some(_), 0) => Touch::CopyInto,
                (Some(_), 1) => Touch::CopyFrom,
                _ => match intrinsic(edit, body, inst) {
                    Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => Touch::Lifetime,
                    _ => Touch::Escape,
                },
            },
            _ => Touch::Escape,
        }
    }
}

/// An `llvm.memset`, `llvm.memcpy` or `llvm.memmove` that is not volatile.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub target: Value,
    /// Nothing for `llvm.memset`.
    pub source: Option<Value>,
    /// The byte of `llvm.memset`, if it is constant.
    pub byte: Option<u8>,
    /// If it is constant.
    pub len: Option<u64>,
}

impl Transfer {
    pub fn of(edit: &Edit<'_>, body: &Draft, inst: InstId) -> Option<Self> {
        let is_copy = match intrinsic(edit, body, inst)? {
            Intrinsic::Memcpy | Intrinsic::Memmove => true,
            Intrinsic::Memset => false,
            _ => return None,
        };
        let Op::Call(call) = body[inst].op else { return None };
        let &[target, second, len, is_volatile] = &body[body[call].args] else { return None };
        let number = |value| Int::of(edit, body, value).map(|int| int.bits);
        let (source, byte) = (is_copy.then_some(second), number(second).map(|byte| byte as u8));
        (number(is_volatile)? == 0).then(|| Self { target, source, byte, len: number(len) })
    }
}
