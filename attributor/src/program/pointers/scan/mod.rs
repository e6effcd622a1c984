//! Turns a function into its [`Template`].
//!
//! The scan starts from what has an effect: stores, calls and results. A value gets variables only when one of those
//! needs it, so the integers that only steer branches cost nothing.

mod addresses;
mod calls;
pub(super) mod library;
mod memory;
mod tags;
mod values;

use attributor_ir::{BlockId, GlobalId, Id, IdVec, InstId, Module, Op, Operand, TypeId, Value};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::addresses::{base_and_step, step_of_indices};
use self::tags::Tags;
use super::constants::{self, Content};
use super::sets::Flags;
use super::subject::Subject;
use super::template::{Change, Local, Rule, Seed, Template, Var, Words};
use crate::program::Definition;

/// The template of the `live` blocks of `function`, or of all.
pub(super) fn template_of_body(
    subject: &Subject<'_>,
    function: Definition<'_>,
    live: Option<&FixedBitSet>,
) -> Template {
    let mut builder = Builder::new(subject, function.id);
    builder.template.results = IdVec::filled(Words::NONE, function.body.insts().len());
    let mut scanner =
        Scanner { builder, function, live, pending: Vec::new(), tags: Tags::default(), typed: FxHashSet::default() };
    scanner.scan();
    scanner.builder.finish()
}

/// The template of a function whose body is not read, for the calls that reach it through a pointer.
pub(super) fn template_of_model(subject: &Subject<'_>, function: GlobalId) -> Template {
    let mut builder = Builder::new(subject, function);
    builder.model_whole(function);
    builder.finish()
}

/// Writes the rules, whether they come from a body or from a model.
struct Builder<'a> {
    subject: &'a Subject<'a>,
    module: &'a Module,
    template: Template,
    params: Vec<Words>,
    constants: FxHashMap<Value, Words>,
    /// The instruction that the next rules stand for.
    at: Option<InstId>,
}

impl<'a> Builder<'a> {
    fn new(subject: &'a Subject<'a>, function: GlobalId) -> Self {
        let module = subject.ir.module();
        let (values, is_rust) = (IdVec::filled(None, Var::SHARED), subject.ir.is_rust(function));
        let template = Template { values, is_rust, ..Template::default() };
        let mut builder =
            Self { subject, module, template, params: Vec::new(), constants: FxHashMap::default(), at: None };
        let signature = module.signature(module[function].value_type);
        for (index, &ty) in (0..).zip(&signature.params) {
            let words = builder.new_words(ty, Some(Operand::Arg(index).into()));
            builder.params.push(words);
            builder.template.param_words += words.count;
        }
        builder.template.returns_a_pointer = subject.declared.holds_pointers(signature.ret);
        builder.template.result = builder.new_words(signature.ret, None).vars().collect();
        builder.template.variadic_tail = signature.variadic.then(|| builder.template.locals.push(Local::VariadicTail));
        builder
    }

    fn new_var(&mut self) -> Var {
        self.template.values.push(self.at.map(Value::from))
    }

    fn new_words(&mut self, ty: TypeId, value: Option<Value>) -> Words {
        let count = self.subject.word_count(ty);
        let first = if count == 0 { Var::NOTHING } else { self.template.values.next_id() };
        (0..count).for_each(|_| _ = self.template.values.push(value));
        Words { first, count }
    }

    fn result(&self) -> Words {
        let first = self.template.result.first().copied().unwrap_or(Var::NOTHING);
        Words { first, count: self.template.result.len() as u32 }
    }

    fn seed(&mut self, var: Var, seed: Seed) {
        if !var.is_shared() {
            self.template.seeds.push((var, seed));
        }
    }

    fn seed_all(&mut self, words: Words, flags: Flags) {
        words.vars().for_each(|var| self.seed(var, Seed::Flags(flags)));
    }

    fn seeded(&mut self, seed: Seed) -> Var {
        let var = self.new_var();
        self.seed(var, seed);
        var
    }

    fn rule(&mut self, var: Var, rule: Rule) {
        // Only an instance's own variables have rules.
        let var = match var {
            Var::NOTHING => return,
            Var::NUMBER => self.seeded(Seed::Flags(Flags::NUMBER)),
            Var::FOREIGN => self.seeded(Seed::Flags(Flags::FOREIGN)),
            _ => var,
        };
        self.template.rules.push((var, rule, self.at));
    }

    fn flow(&mut self, from: Var, to: Var, change: Change) {
        match (from, change) {
            _ if to == Var::NOTHING => {}
            (Var::NUMBER | Var::FOREIGN, _)
                if to == Var::OUTSIDE || matches!(change, Change::Blur | Change::Repack) => {}
            (Var::NUMBER, Change::None) => self.seed(to, Seed::Flags(Flags::NUMBER)),
            _ => self.rule(from, Rule::Flow { to, change }),
        }
    }

    /// Each word of `to` may hold what any word of `from` does.
    fn mix(&mut self, from: Words, to: Words, change: Change) {
        from.vars().for_each(|from| to.vars().for_each(|to| self.flow(from, to, change)));
    }

    /// Word for word. A constant may have one word for all.
    fn copy(&mut self, from: Words, to: Words) {
        match from.count == to.count {
            true => from.vars().zip(to.vars()).for_each(|(from, to)| self.flow(from, to, Change::None)),
            false => self.mix(from, to, Change::None),
        }
    }

    /// `result` is a number that is left of the address in `var`.
    fn set_aside(&mut self, var: Var, origin: Var, result: Words) {
        self.seed_all(result, Flags::NUMBER | Flags::DISTANCE);
        self.rule(var, Rule::SetAside { origin: Some(origin) });
        self.mix(var.into(), result, Change::AgainstTheRules);
    }

    fn escape(&mut self, words: Words) {
        self.mix(words, Var::OUTSIDE.into(), Change::None);
    }

    /// One variable for all of `words`.
    fn merged(&mut self, words: Words) -> Var {
        if words.count <= 1 {
            return words.first;
        }
        let var = self.new_var();
        self.mix(words, var.into(), Change::None);
        var
    }

    fn constant(&mut self, value: Value, ty: TypeId) -> Words {
        if let Some(&words) = self.constants.get(&value) {
            return words;
        }
        let mut parts = smallvec::SmallVec::<[_; 2]>::new();
        constants::for_each_part(self.module, value, &mut |offset, size, content| parts.push((offset, size, content)));
        let words = match parts[..] {
            [] => return Var::NOTHING.into(),
            [(_, _, Content::Flags(Flags::NUMBER))] if self.subject.word_count(ty) == 1 => return Var::NUMBER.into(),
            _ => self.new_words(ty, Some(value)),
        };
        for (offset, size, content) in parts {
            let seed = match content {
                Content::Flags(flags) => Seed::Flags(flags),
                Content::Address(global, offsets) => Seed::Global(global, offsets),
            };
            self.subject.part_of(words, offset, size).vars().for_each(|var| self.seed(var, seed));
        }
        self.constants.insert(value, words);
        words
    }

    fn finish(mut self) -> Template {
        self.template.index_rules();
        self.template
    }
}

/// Reads a body.
struct Scanner<'a> {
    builder: Builder<'a>,
    function: Definition<'a>,
    live: Option<&'a FixedBitSet>,
    /// The instructions that have variables, but no rules yet to fill them.
    pending: Vec<InstId>,
    tags: Tags,
    /// The results of calls that are known to be used as a structure.
    typed: FxHashSet<Value>,
}

impl Scanner<'_> {
    fn scan(&mut self) {
        let body = self.function.body;
        for block in body.blocks() {
            if self.is_live(block) {
                body.insts_of(block).for_each(|inst| self.scan_effect(inst));
            }
        }
        while let Some(inst) = self.pending.pop() {
            self.builder.at = Some(inst);
            self.define(inst, self.builder.template.results[inst]);
        }
    }

    fn is_live(&self, block: BlockId) -> bool {
        self.live.is_none_or(|live| live.contains(block.index()))
    }

    fn scan_effect(&mut self, inst: InstId) {
        let body = self.function.body;
        self.builder.at = Some(inst);
        match body[inst].op {
            Op::Store { value, ptr, access } => {
                self.declare_structure(inst, ptr);
                self.store(inst, value, ptr, access);
            }
            Op::CmpXchg { ptr, new, access, .. } => self.store(inst, new, ptr, access),
            Op::AtomicRmw { op, ptr, value, access } => self.modify(inst, op, ptr, value, access),
            Op::Call(call) | Op::Invoke { call, .. } | Op::CallBr { call, .. } => self.call(inst, &body[call]),
            Op::Ret(Some(value)) => {
                let words = self.words(value);
                self.builder.copy(words, self.builder.result());
            }
            Op::Resume(_) | Op::CatchPad { .. } | Op::CleanupPad { .. } => body.for_each_operand(inst, |operand| {
                let words = self.words(operand);
                self.builder.escape(words);
            }),
            Op::Gep { .. } => {}
            Op::Alloca { .. } if self.function.is_slot(inst.into()) => {}
            // Whoever asks about a pointer should get an answer.
            _ if body[inst].ty == TypeId::PTR => _ = self.words(inst.into()),
            _ => {}
        }
    }

    /// The variables of `value`.
    fn words(&mut self, value: Value) -> Words {
        let value = addresses::without_casts(self.function, value);
        match value.kind() {
            Operand::Arg(index) => self.builder.params[index as usize],
            Operand::Inst(inst) => {
                if self.builder.template.results[inst] == Words::NONE {
                    let words = self.builder.new_words(self.function.body[inst].ty, Some(value));
                    self.builder.template.results[inst] = words;
                    self.pending.extend((words.count > 0).then_some(inst));
                }
                self.builder.template.results[inst]
            }
            Operand::Const(_)
                if self.function.is_null(value) && !self.function.null_is_invalid(self.function.type_of(value)) =>
            {
                Var::FOREIGN.into()
            }
            Operand::Global(_) | Operand::Const(_) => self.builder.constant(value, self.function.type_of(value)),
        }
    }

    fn var(&mut self, value: Value) -> Var {
        let words = self.words(value);
        self.builder.merged(words)
    }
}
