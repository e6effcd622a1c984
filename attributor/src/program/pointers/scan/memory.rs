//! Loads, stores and copies.

use attributor_ir::{self as ir, AtomicOp, Constant, InstId, Op, Operand, Type, TypeId, Value};

use super::addresses::{base_and_step, step_of_indices, without_casts};
use super::tags::{path_of, structure_around};
use super::{Builder, Scanner};
use crate::program::pointers::Offsets;
use crate::program::pointers::constants::{self, Content};
use crate::program::pointers::declared::Typing;
use crate::program::pointers::sets::Flags;
use crate::program::pointers::template::{Access, Change, Local, Rule, Step, Tag, Var, Words};

/// The largest `va_list` is AArch64's.
const VA_LIST_WORDS: u32 = 4;

/// A pointer, as a variable and the arithmetic on it.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub base: Var,
    pub step: Step,
}

impl From<Var> for Pointer {
    fn from(base: Var) -> Self {
        Self { base, step: Step::NONE }
    }
}

impl Builder<'_> {
    /// To any byte that `step` leads to, in this function's language.
    pub(super) fn bytes_at(&self, step: Step) -> Access {
        let mut access = Access::of_bytes(step);
        access.foreign_if.set(Flags::NUMBER, !self.template.is_rust);
        access
    }

    pub(super) fn whole_va_list(&self) -> Access {
        let is_a_pointer = self.module.triple().is_some_and(|it| it.starts_with("arm") || it.starts_with("thumb"));
        let words = if is_a_pointer && self.subject.word == 4 { 1 } else { VA_LIST_WORDS };
        Access { size: Some(words * self.subject.word), is_of_a_pointer: true, ..Access::of_bytes(Step::NONE) }
    }

    /// Whatever the bytes from `pointer` on hold flows into `to`.
    pub(super) fn read_onwards(&mut self, pointer: Pointer, to: Var) {
        self.rule(pointer.base, Rule::Load { to, access: self.bytes_at(pointer.step.then(Step::ONWARDS)) });
    }

    pub(super) fn write_onwards(&mut self, pointer: Pointer, value: Var) {
        self.rule(pointer.base, Rule::Store { value, access: self.bytes_at(pointer.step.then(Step::ONWARDS)) });
    }

    /// Copies `size` bytes, or any number.
    pub(super) fn copy_memory(&mut self, to: Pointer, from: Pointer, size: Option<u32>) {
        // A copy between the same members of two structures may be of all the members from there on.
        if size.is_none() && matches!(to.step.total().exact(), Some(1..)) && to.step.total() == from.step.total() {
            self.copy_memory(to.base.into(), from.base.into(), None);
        }
        let buffer = self.template.locals.push(Local::InTransit(self.at));
        self.rule(from.base, Rule::CopyFrom { buffer, access: Access { size, ..self.bytes_at(from.step) } });
        self.rule(to.base, Rule::CopyTo { buffer, access: Access { size, ..self.bytes_at(to.step) } });
    }
}

impl Scanner<'_> {
    pub(super) fn pointer(&mut self, value: Value) -> Pointer {
        match base_and_step(self.function, value) {
            (base, _) if self.function.is_null(base) => self.var(value).into(),
            (base, step)
                if let Some(&Constant::Gep { source, base, ref indices, .. }) = self.function.module.constant(base)
                    && let Operand::Global(_) = base.kind() =>
            {
                let offsets = |index| self.function.integer(index).map_or(Offsets::ANY, Offsets::exactly);
                let first = step_of_indices(self.function.module, source, indices, offsets);
                Pointer { base: self.var(base), step: first.then(step) }
            }
            (base, step) => Pointer { base: self.var(base), step },
        }
    }

    /// The accesses that move a value of type `ty`, one for each of its variables.
    fn accesses(
        &mut self,
        ptr: Value,
        how: ir::Access,
        ty: TypeId,
        tag: Tag,
    ) -> (Var, impl Iterator<Item = Access> + use<>) {
        let (subject, Pointer { base, step }) = (self.builder.subject, self.pointer(ptr));
        let tag = if tag == Tag::Number && self.is_plainly_a_pointer(ptr) { Tag::Anything } else { tag };
        let is_of_a_pointer = subject.declared.holds_pointers(ty);
        // A device's registers and a fixed address are no part of any language's memory model.
        let is_device = how.is_volatile || matches!(ptr.kind(), Operand::Const(_));
        let mut whole = if is_device { Access::of_bytes(step) } else { self.builder.bytes_at(step) };
        if how.align.bytes() > 1 && step.total().are_multiples_of(2) {
            whole.foreign_if -= Flags::ODD;
        }
        if how.is_volatile && subject.is_narrow(ty) {
            whole.foreign_value = Flags::NUMBER;
        }
        let (count, word) = (subject.word_count(ty), subject.word);
        let size = subject.ir.module().layout(ty).and_then(|layout| u32::try_from(layout.store_size).ok());
        let access = move |index: u32| {
            let (step, size) = match size {
                Some(size) if count == 1 => (step, size),
                Some(size) => {
                    (step.then(Step::by(Offsets::exactly((index * word).into()))), word.min(size - index * word))
                }
                None => (step.then(Step::ONWARDS), 1),
            };
            Access { step, size: Some(size), tag, is_of_a_pointer, ..whole }
        };
        (base, (0..count).map(access))
    }

    /// Whether `ptr` is to a variable, or a member of one, that is declared as a pointer. Compilers do not go by the tags
    /// where they can see that, so programs get away with writing a number there.
    fn is_plainly_a_pointer(&self, ptr: Value) -> bool {
        let (base, step) = base_and_step(self.function, ptr);
        let declared = &self.builder.subject.declared;
        let holds = |ty, offsets| declared.is_within_a_pointer(&Typing::Declared(ty), step.total().plus(offsets), 1);
        let mut found =
            matches!(self.function.op_of(base), Some(&Op::Alloca { allocated, .. }) if holds(allocated, Offsets::ZERO));
        if let Operand::Global(_) | Operand::Const(_) = base.kind() {
            constants::for_each_part(self.function.module, base, &mut |_, _, content| {
                found |= matches!(content, Content::Address(global, at) if holds(self.function.module[global].value_type, at));
            });
        }
        found
    }

    pub(super) fn load(&mut self, inst: InstId, ptr: Value, how: ir::Access, ty: TypeId, result: Words) {
        let tag = self.tags.of(self.function, inst);
        self.load_as(tag, ptr, how, ty, result);
    }

    fn load_as(&mut self, tag: Tag, ptr: Value, how: ir::Access, ty: TypeId, result: Words) {
        let (base, accesses) = self.accesses(ptr, how, ty, tag);
        result.vars().zip(accesses).for_each(|(to, access)| self.builder.rule(base, Rule::Load { to, access }));
    }

    pub(super) fn store(&mut self, inst: InstId, value: Value, ptr: Value, how: ir::Access) {
        let (function, ty) = (self.function, self.function.type_of(value));
        if function.is_slot(ptr) || function.is_null(value) {
            return;
        }
        let source = without_casts(function, value);
        let loaded = match function.op_of(source) {
            Some(&Op::Load { ptr: from, access }) if !function.is_slot(from) => Some((from, access)),
            _ => None,
        };
        if let Some((from, access)) = loaded
            && self.builder.subject.is_narrow(ty)
            && !(access.is_volatile || how.is_volatile)
        {
            let (to, from) = (self.pointer(ptr), self.pointer(from));
            return self.builder.copy_memory(to, from, function.module.layout(ty).map(|it| it.store_size as u32));
        }
        let (words, tag) = match (self.tags.of(function, inst), loaded) {
            (Tag::Number, _) if function.ir.is_pointer(function.type_of(source)) => (self.words(value), Tag::Anything),
            // Programs copy structures word by word, whatever the rules on aliasing say.
            (Tag::Number, Some((from, access)))
                if !matches!(function.module[ty], Type::Float(_)) && path_of(function, inst).is_none() =>
            {
                let words = self.builder.new_words(ty, Some(source));
                self.load_as(Tag::Anything, from, access, ty, words);
                (words, Tag::Anything)
            }
            (tag, _) => (self.cursor(value, None), tag),
        };
        self.store_words(tag, words, ptr, how, ty);
    }

    /// The variables of `value`, which is kept in memory or by the phi `keeper`. If it is the next position of a cursor,
    /// they cover all later ones, as those of an index would.
    pub(super) fn cursor(&mut self, value: Value, keeper: Option<Value>) -> Words {
        let (base, step) = base_and_step(self.function, value);
        let moves_on = |&distance: &i64| {
            distance != 0 && (keeper == Some(base) || distance.unsigned_abs() < self.builder.subject.word.into())
        };
        let Some(distance) = step.total().exact().filter(moves_on).filter(|_| !self.function.is_null(base)) else {
            return self.words(value);
        };
        let (base, moved) = (self.var(base), self.builder.new_var());
        self.builder.flow(base, moved, Change::Step(Step::by(Offsets::FORWARD.times(distance))));
        moved.into()
    }

    /// Notes the type of a new object, if the store `inst` fills in a member of what a call has returned.
    pub(super) fn declare_structure(&mut self, inst: InstId, ptr: Value) {
        let (base, step) = base_and_step(self.function, ptr);
        if self.function.op_of(base).is_some_and(|op| op.call().is_some())
            && !self.typed.contains(&base)
            && let Some(members) = step.total().exact().and_then(|offset| structure_around(self.function, inst, offset))
        {
            self.typed.insert(base);
            let (var, template) = (self.var(base), &mut self.builder.template);
            template.rules.push((var, Rule::Declare(template.structures.len() as u32), Some(inst)));
            template.structures.push(members.into());
        }
    }

    fn store_words(&mut self, tag: Tag, words: Words, ptr: Value, how: ir::Access, ty: TypeId) {
        if words.first != Var::NOTHING {
            let (base, accesses) = self.accesses(ptr, how, ty, tag);
            for (index, access) in (0..).zip(accesses) {
                self.builder.rule(base, Rule::Store { value: words.at(index), access });
            }
        }
    }

    pub(super) fn modify(&mut self, inst: InstId, op: AtomicOp, ptr: Value, value: Value, how: ir::Access) {
        if op == AtomicOp::Xchg {
            return self.store(inst, value, ptr, how);
        }
        let ty = self.function.type_of(value);
        let computed = self.builder.new_words(ty, Some(inst.into()));
        self.builder.seed_all(computed, Flags::NUMBER);
        for operand in [inst.into(), value] {
            let words = self.words(operand);
            self.builder.mix(words, computed, Change::Blur);
        }
        self.store_words(Tag::Anything, computed, ptr, how, ty);
    }
}
