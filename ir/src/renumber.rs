//! Rewrites every id in a piece of IR, after its tables have been merged into others.

#![deny(clippy::wildcard_enum_match_arm)]

use crate::constant::leaf;
use crate::effects::continuing;
use crate::source::SourceFile;
use crate::{
    AttrList, AttrListId, AttrSet, AttrSetId, BlockId, Body, Clause, ConstId, Constant, Global, GlobalId, GlobalKind,
    Id, InstId, Op, Operand, Type, TypeId, Value,
};

/// New ids for old. The first few stay as they are, as do any after the last that is given.
pub(crate) struct IdMap<I> {
    kept: usize,
    moved: Vec<I>,
}

impl<I: Id> IdMap<I> {
    pub(crate) fn keeping(kept: usize) -> Self {
        Self { kept, moved: Vec::new() }
    }

    /// Gives the next old id its new one.
    pub(crate) fn push(&mut self, new: I) {
        self.moved.push(new);
    }

    #[inline]
    pub(crate) fn get(&self, old: I) -> I {
        self.moved.get(old.index().wrapping_sub(self.kept)).copied().unwrap_or(old)
    }

    #[inline]
    fn apply(&self, id: &mut I) {
        *id = self.get(*id);
    }
}

impl<I> Default for IdMap<I> {
    fn default() -> Self {
        Self { kept: 0, moved: Vec::new() }
    }
}

/// The new ids, in the order of the old.
impl<I> FromIterator<I> for IdMap<I> {
    fn from_iter<Ids: IntoIterator<Item = I>>(ids: Ids) -> Self {
        Self { kept: 0, moved: ids.into_iter().collect() }
    }
}

/// The default changes nothing.
#[derive(Default)]
pub(crate) struct Renumbering {
    pub(crate) types: IdMap<TypeId>,
    pub(crate) constants: IdMap<ConstId>,
    pub(crate) attr_sets: IdMap<AttrSetId>,
    pub(crate) attr_lists: IdMap<AttrListId>,
    pub(crate) globals: IdMap<GlobalId>,
    /// What to add to every source offset.
    pub(crate) text_shift: u32,
}

impl Renumbering {
    #[inline]
    fn apply_to_value(&self, value: &mut Value) {
        match value.kind() {
            Operand::Global(id) => *value = Operand::Global(self.globals.get(id)).into(),
            Operand::Const(id) => *value = Operand::Const(self.constants.get(id)).into(),
            Operand::Inst(_) | Operand::Arg(_) => {}
        }
    }

    pub(crate) fn apply_to_type(&self, ty: &mut Type) {
        match ty {
            Type::Array { element, .. } | Type::Vector { element, .. } => self.types.apply(element),
            Type::Struct(ty) => ty.fields.iter_mut().for_each(|field| self.types.apply(field)),
            Type::Function(ty) => ty.params.iter_mut().chain([&mut ty.ret]).for_each(|part| self.types.apply(part)),
            Type::Void | Type::Int(_) | Type::Float(_) | Type::Ptr { .. } | Type::Opaque(_) => {}
            Type::Label | Type::Metadata | Type::Token | Type::Target(_) | Type::Byte(_) => {}
        }
    }

    pub(crate) fn apply_to_constant(&self, constant: &mut Constant) {
        constant.rewrite_values(|value| self.apply_to_value(value));
        match constant {
            Constant::Gep { source, .. } => self.types.apply(source),
            Constant::BlockAddress { function: global, .. }
            | Constant::DsoLocalEquivalent(global)
            | Constant::NoCfi(global) => self.globals.apply(global),
            Constant::Aggregate(_) | Constant::Splat(_) | Constant::Cast { .. } | Constant::Binary { .. } => {}
            Constant::Other { .. } | leaf!() => {}
        }
    }

    pub(crate) fn apply_to_attr_set(&self, set: &mut AttrSet) {
        [&mut set.byval, &mut set.sret, &mut set.element_type]
            .into_iter()
            .flatten()
            .for_each(|ty| self.types.apply(ty));
    }

    pub(crate) fn apply_to_attr_list(&self, list: &mut AttrList) {
        list.params.iter_mut().chain([&mut list.function, &mut list.ret]).for_each(|set| self.attr_sets.apply(set));
    }

    pub(crate) fn apply_to_global(&self, global: &mut Global) {
        self.types.apply(&mut global.value_type);
        self.types.apply(&mut global.pointer_type);
        global.offset.0 += self.text_shift;
        match &mut global.kind {
            GlobalKind::Function(function) => {
                self.attr_lists.apply(&mut function.attrs);
                let extras = [&mut function.personality, &mut function.prefix, &mut function.prologue];
                extras.into_iter().flatten().chain(&mut function.copies).for_each(|value| self.apply_to_value(value));
                function.body.iter_mut().for_each(|body| self.apply_to_body(body));
            }
            GlobalKind::Variable(variable) => {
                self.attr_sets.apply(&mut variable.attrs);
                variable.initializer.iter_mut().for_each(|value| self.apply_to_value(value));
            }
            GlobalKind::Alias { target } | GlobalKind::IFunc { resolver: target } => self.apply_to_value(target),
        }
    }

    pub(crate) fn apply_to_file(&self, file: &mut SourceFile) {
        file.start += self.text_shift;
        file.named_types.iter_mut().for_each(|ty| self.types.apply(ty));
        file.global_targets.iter_mut().flatten().for_each(|global| self.globals.apply(global));
    }

    fn apply_to_body(&self, body: &mut Body) {
        for id in body.insts() {
            body.rewrite_operands(id, |value| self.apply_to_value(value));
            let inst = &mut body.insts[id];
            self.types.apply(&mut inst.ty);
            inst.offset.0 += self.text_shift;
            if let Op::Alloca { allocated: ty, .. } | Op::Gep { source: ty, .. } = &mut inst.op {
                self.types.apply(ty);
            }
        }
        for call in body.calls.values_mut() {
            self.types.apply(&mut call.signature);
            self.attr_lists.apply(&mut call.attrs);
        }
        body.cases.iter_mut().for_each(|case| self.apply_to_value(&mut case.value));
    }
}

impl Constant {
    /// Lets `rewrite` change each field that is a [`Value`].
    pub(crate) fn rewrite_values(&mut self, mut rewrite: impl FnMut(&mut Value)) {
        match self {
            Self::Aggregate(operands) | Self::Other { operands, .. } => operands.iter_mut().for_each(rewrite),
            Self::Splat(value) | Self::Cast { value, .. } => rewrite(value),
            Self::Binary { lhs, rhs, .. } => [lhs, rhs].into_iter().for_each(rewrite),
            Self::Gep { base, indices, .. } => indices.iter_mut().chain([base]).for_each(rewrite),
            Self::BlockAddress { .. } | Self::DsoLocalEquivalent(_) | Self::NoCfi(_) | leaf!() => {}
        }
    }
}

impl Body {
    /// Lets `rewrite` change each value that [`Body::for_each_operand`] visits.
    #[inline]
    pub(crate) fn rewrite_operands(&mut self, inst: InstId, mut rewrite: impl FnMut(&mut Value)) {
        match &mut self.insts[inst].op {
            Op::FNeg(a)
            | Op::Freeze(a)
            | Op::Cast { value: a, .. }
            | Op::Alloca { count: a, .. }
            | Op::Load { ptr: a, .. }
            | Op::VaArg { list: a }
            | Op::ExtractValue { aggregate: a, .. }
            | Op::Ret(Some(a))
            | Op::CondBr { condition: a, .. }
            | Op::Switch { value: a, .. }
            | Op::IndirectBr { address: a, .. }
            | Op::Resume(a)
            | Op::CatchSwitch { parent: a, .. }
            | Op::CatchRet { pad: a, .. }
            | Op::CleanupRet { pad: a, .. } => rewrite(a),
            Op::Binary { lhs: a, rhs: b, .. }
            | Op::ICmp { lhs: a, rhs: b, .. }
            | Op::FCmp { lhs: a, rhs: b, .. }
            | Op::Store { value: a, ptr: b, .. }
            | Op::AtomicRmw { ptr: a, value: b, .. }
            | Op::InsertValue { aggregate: a, element: b, .. }
            | Op::ExtractElement { vector: a, index: b } => [a, b].into_iter().for_each(rewrite),
            Op::Select { condition: a, if_true: b, if_false: c }
            | Op::CmpXchg { ptr: a, expected: b, new: c, .. }
            | Op::InsertElement { vector: a, element: b, index: c }
            | Op::ShuffleVector { first: a, second: b, mask: c } => [a, b, c].into_iter().for_each(rewrite),
            Op::Gep { base: first, indices: rest, .. }
            | Op::CatchPad { parent: first, args: rest }
            | Op::CleanupPad { parent: first, args: rest } => {
                rewrite(first);
                self.values[rest.range()].iter_mut().for_each(rewrite);
            }
            Op::Phi(list) => self.incomings[list.range()].iter_mut().for_each(|incoming| rewrite(&mut incoming.value)),
            Op::LandingPad { clauses, .. } => {
                for Clause::Catch(value) | Clause::Filter(value) in &mut self.clauses[clauses.range()] {
                    rewrite(value);
                }
            }
            Op::Call(call) | Op::Invoke { call, .. } | Op::CallBr { call, .. } => {
                let call = &mut self.calls[*call];
                rewrite(&mut call.callee);
                self.values[call.args.range()].iter_mut().for_each(&mut rewrite);
                for bundle in &self.bundles[call.bundles.range()] {
                    self.values[bundle.operands.range()].iter_mut().for_each(&mut rewrite);
                }
            }
            Op::Fence(_) | Op::Ret(None) | Op::Br(_) | Op::Unreachable => {}
        }
    }

    /// Lets `rewrite` change each mention of a block.
    pub(crate) fn rewrite_blocks(&mut self, mut rewrite: impl FnMut(&mut BlockId)) {
        for block in self.blocks() {
            let terminator = self.terminator(block);
            match &mut self.insts[terminator].op {
                Op::Br(a) | Op::Switch { default: a, .. } | Op::CallBr { fallthrough: a, .. } => rewrite(a),
                Op::CatchRet { target, .. } => rewrite(target),
                Op::CondBr { if_true: a, if_false: b, .. } | Op::Invoke { normal: a, unwind: b, .. } => {
                    rewrite(a);
                    rewrite(b);
                }
                Op::CatchSwitch { unwind, .. } | Op::CleanupRet { unwind, .. } => {
                    unwind.iter_mut().for_each(&mut rewrite)
                }
                Op::IndirectBr { .. } | Op::Ret(_) | Op::Resume(_) | Op::Unreachable | continuing!() => {}
            }
        }
        self.incomings.iter_mut().for_each(|incoming| rewrite(&mut incoming.block));
        self.cases.iter_mut().for_each(|case| rewrite(&mut case.target));
        self.targets.iter_mut().for_each(rewrite);
    }
}
