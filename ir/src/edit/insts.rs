//! Adds, changes, replaces and removes the instructions and parameters of a [`Draft`].

use super::draft::{Draft, Link, Parameter, resolve};
use super::provenance::{ATTACHED, Kept, Mention, Source};
use crate::{BlockId, Body, Call, CallId, Case, Incoming, Inst, InstFlags, InstId, List, Op, Operand, TypeId, Value};

/// Instructions.
impl Draft {
    pub(super) fn touch(&mut self) {
        self.revision += 1;
    }

    /// Makes every use of the instruction or parameter `old` mean `new`, which must be available at all of them.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        let new = Some(self.resolve(new)).filter(|&new| new != old);
        match old.kind() {
            Operand::Inst(inst) => self.links[inst].replacement = new,
            Operand::Arg(position) => self.params[position as usize].replacement = new,
            Operand::Global(_) | Operand::Const(_) => return,
        }
        self.is_settled = false;
        self.touch();
    }

    /// Removes `inst`, and makes its uses mean `new`.
    pub fn replace(&mut self, inst: InstId, new: Value) {
        self.replace_uses(inst.into(), new);
        self.remove(inst);
    }

    /// Removes `inst`, which is no terminator. Only debug records may go on using it, and they get poison.
    pub fn remove(&mut self, inst: InstId) {
        let Link { previous, next, block: Some(block), .. } = self.links[inst] else { return };
        *previous.map_or(&mut self.blocks[block].first, |previous| &mut self.links[previous].next) = next;
        *next.map_or(&mut self.blocks[block].last, |next| &mut self.links[next].previous) = previous;
        self.links[inst].block = None;
        self.order.take();
        if !self.records.is_empty()
            && let (Some(mut records), Some(next)) = (self.records.remove(&inst), next)
        {
            records.extend(self.records.remove(&next).unwrap_or_default());
            self.records.insert(next, records);
        }
        self.touch();
    }

    /// Brings the operands of `inst` up to date with the replacements.
    #[inline]
    pub fn refresh(&mut self, inst: InstId) {
        if !self.is_settled {
            self.resolve_operands(inst);
        }
    }

    /// New operands may name what was replaced long ago. Resolving them at once keeps a settled body so.
    #[inline]
    fn resolve_operands(&mut self, inst: InstId) {
        self.code.rewrite_operands(inst, |value| *value = resolve(&self.links, &self.params, *value));
    }

    /// Brings all operands up to date with the replacements.
    pub fn settle(&mut self) {
        if !self.is_settled {
            self.insts().into_iter().for_each(|inst| self.refresh(inst));
            self.is_settled = true;
        }
    }

    /// Lets `rewrite` change the operands of `inst`, in the order of [`Draft::for_each_use`].
    pub fn rewrite_operands(&mut self, inst: InstId, rewrite: impl FnMut(&mut Value)) {
        self.code.rewrite_operands(inst, rewrite);
        self.resolve_operands(inst);
        self.touch();
    }

    /// Makes `inst` another operation, without flags, and with no metadata but its place in the source.
    ///
    /// A terminator must stay one. If it gains an edge, the phis there need [a value](Draft::set_incoming) for it.
    pub fn set_op(&mut self, inst: InstId, op: Op) {
        self.is_pruned &= !op.is_terminator();
        (self.code.insts[inst].op, self.code.insts[inst].flags) = (op, InstFlags::empty());
        self.links[inst].source.kept = Kept::Location;
        self.resolve_operands(inst);
        self.touch();
    }

    /// Changes the type of the result of `inst`.
    pub fn set_type(&mut self, inst: InstId, ty: TypeId) {
        self.code.insts[inst].ty = ty;
        self.forget_metadata(inst);
    }

    /// Sets keywords such as `nsw`. A flag that stands for metadata can only be taken away, and takes that with it.
    pub fn set_flags(&mut self, inst: InstId, flags: InstFlags) {
        let old = self[inst].flags;
        self.code.insts[inst].flags = flags - (ATTACHED - old);
        if self[inst].flags != old {
            self.touch();
        }
    }

    /// Drops all that metadata promises about `inst`.
    pub fn forget_metadata(&mut self, inst: InstId) {
        self.code.insts[inst].flags -= ATTACHED;
        self.links[inst].source.kept = Kept::Location;
        self.touch();
    }

    /// Adds an instruction just before `next`, whose place in the source it shares.
    pub fn insert_before(&mut self, next: InstId, op: Op, ty: TypeId) -> InstId {
        let inst = self.create(next, op, ty);
        self.link(inst, self.links[next].block.expect("the instruction has been removed"), Some(next));
        if let Some(records) = self.records.remove(&next) {
            self.records.insert(inst, records);
        }
        inst
    }

    /// Adds an instruction at the end of `block`, with the place in the source of `model`.
    pub fn append(&mut self, block: BlockId, model: InstId, op: Op, ty: TypeId) -> InstId {
        let inst = self.create(model, op, ty);
        self.link(inst, block, None);
        self.is_pruned = false;
        inst
    }

    /// An operation like that of `inst`, with lists of its own.
    pub fn copy_op(&mut self, inst: InstId) -> Op {
        let mut scratch = Body::default();
        let op = scratch.import(&self.code, self[inst].op);
        self.code.import(&scratch, op)
    }

    /// Moves `inst` to just before `next`.
    pub fn move_before(&mut self, inst: InstId, next: InstId) {
        self.remove(inst);
        self.link(inst, self.links[next].block.expect("the instruction has been removed"), Some(next));
    }

    fn create(&mut self, model: InstId, op: Op, ty: TypeId) -> InstId {
        let source = Source { kept: Kept::Location, ..self.links[model].source };
        let inst = self.push(Inst { op, ty, flags: InstFlags::empty(), offset: self[model].offset }, source);
        self.resolve_operands(inst);
        inst
    }

    pub(super) fn push(&mut self, inst: Inst, source: Source) -> InstId {
        self.links.push(Link { previous: None, next: None, block: None, replacement: None, source });
        self.code.insts.push(inst)
    }

    /// Puts `inst` into `block`, before `next` or else at the end.
    pub(super) fn link(&mut self, inst: InstId, block: BlockId, next: Option<InstId>) {
        let previous = next.map_or(&mut self.blocks[block].last, |next| &mut self.links[next].previous).replace(inst);
        *previous.map_or(&mut self.blocks[block].first, |previous| &mut self.links[previous].next) = Some(inst);
        self.links[inst] = Link { previous, next, block: Some(block), ..self.links[inst] };
        self.order.take();
        self.touch();
    }

    /// A list for one instruction: the arguments of a call, or the indices of a `getelementptr`.
    pub fn values(&mut self, values: &[Value]) -> List<Value> {
        pooled(&mut self.code.values, values)
    }

    /// A list for one `switch`.
    pub fn cases(&mut self, cases: &[Case]) -> List<Case> {
        pooled(&mut self.code.cases, cases)
    }

    /// A list for one phi.
    pub fn incomings(&mut self, incomings: &[Incoming]) -> List<Incoming> {
        pooled(&mut self.code.incomings, incomings)
    }

    /// Changes the callee, the arguments or the attributes of a call.
    pub fn set_call(&mut self, id: CallId, call: Call) {
        self.code.calls[id] = Call { callee: self.resolve(call.callee), ..call };
        for arg in &mut self.code.values[call.args.range()] {
            *arg = resolve(&self.links, &self.params, *arg);
        }
        self.touch();
    }

    /// Adds a parameter after the others. [`Edit::set_signature`](super::Edit::set_signature) must follow.
    pub fn add_param(&mut self, ty: TypeId) -> Value {
        self.params.push(Parameter { ty, label: None, replacement: None });
        Operand::Arg(self.params.len() as u32 - 1).into()
    }

    /// Removes the parameters whose entry in `keep` is false, which must be unused, and renumbers the others.
    /// [`Edit::set_signature`](super::Edit::set_signature) must follow.
    pub fn retain_params(&mut self, keep: &[bool]) {
        self.settle();
        let mut positions = 0..;
        let moved: Vec<Option<Value>> =
            keep.iter().map(|&is_kept| is_kept.then(|| Operand::Arg(positions.next().unwrap_or(0)).into())).collect();
        let renumber = |value: Value| match value.kind() {
            Operand::Arg(position) => moved[position as usize],
            _ => Some(value),
        };
        for mention in self.records.values_mut().flatten().flat_map(|record| &mut record.mentions) {
            if let Mention::Value(value) = *mention {
                *mention = renumber(resolve(&self.links, &self.params, value)).map_or(Mention::Lost, Mention::Value);
            }
        }
        for inst in self.insts() {
            self.code.rewrite_operands(inst, |value| *value = renumber(*value).expect("the parameter is still used"));
        }
        // Nothing names a replaced value any more, and the replacements have the old numbers.
        self.links.values_mut().iter_mut().for_each(|link| link.replacement = None);
        let kept = self.params.iter().zip(keep).filter(|entry| *entry.1);
        self.params = kept.map(|(&param, _)| Parameter { replacement: None, ..param }).collect();
        self.touch();
    }
}

fn pooled<T: Clone>(pool: &mut Vec<T>, items: &[T]) -> List<T> {
    pool.extend_from_slice(items);
    List::new(pool.len() - items.len()..pool.len())
}

impl Body {
    /// `op` of the body `from`, with its lists copied into this one.
    pub(super) fn import(&mut self, from: &Body, mut op: Op) -> Op {
        match &mut op {
            Op::Phi(list) => *list = pooled(&mut self.incomings, &from[*list]),
            Op::Gep { indices, .. } => *indices = pooled(&mut self.values, &from[*indices]),
            Op::ExtractValue { indices, .. } | Op::InsertValue { indices, .. } => {
                *indices = pooled(&mut self.indices, &from[*indices]);
            }
            Op::LandingPad { clauses, .. } => *clauses = pooled(&mut self.clauses, &from[*clauses]),
            Op::Switch { cases, .. } => *cases = pooled(&mut self.cases, &from[*cases]),
            Op::IndirectBr { targets, .. } => *targets = pooled(&mut self.targets, &from[*targets]),
            Op::Call(id) | Op::Invoke { call: id, .. } => {
                let mut call = from[*id];
                call.args = pooled(&mut self.values, &from[call.args]);
                call.bundles = pooled(&mut self.bundles, &from[call.bundles]);
                for bundle in &mut self.bundles[call.bundles.range()] {
                    bundle.operands = pooled(&mut self.values, &from[bundle.operands]);
                }
                *id = self.calls.push(call);
            }
            // The other operations with lists keep a body from being edited.
            _ => {}
        }
        op
    }

    /// Lets `rewrite` change each block that `inst` mentions, as a terminator or as a phi.
    pub(super) fn rewrite_blocks_of(&mut self, inst: InstId, mut rewrite: impl FnMut(&mut BlockId)) {
        match &mut self.insts[inst].op {
            Op::Br(target) => rewrite(target),
            Op::CondBr { if_true: first, if_false: second, .. } | Op::Invoke { normal: first, unwind: second, .. } => {
                [first, second].into_iter().for_each(rewrite);
            }
            Op::Switch { default, cases, .. } => {
                rewrite(default);
                self.cases[cases.range()].iter_mut().for_each(|case| rewrite(&mut case.target));
            }
            Op::IndirectBr { targets, .. } => self.targets[targets.range()].iter_mut().for_each(rewrite),
            Op::Phi(list) => self.incomings[list.range()].iter_mut().for_each(|incoming| rewrite(&mut incoming.block)),
            _ => {}
        }
    }
}
