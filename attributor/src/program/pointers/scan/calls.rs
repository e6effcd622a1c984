//! Calls: of the program's functions, of intrinsics, and of foreign code.

use attributor_ir::{
    self as ir, Attr, AttrPosition, AttrSet, Bundle, Captures, Constant, GlobalId, InstId, Intrinsic, IntrinsicKind,
    TailKind, TypeId, Value,
};

use super::library::{Argument, Model};
use super::memory::Pointer;
use super::{Builder, Scanner};
use crate::program::pointers::constants;
use crate::program::pointers::sets::Flags;
use crate::program::pointers::template::{Access, Call, Callee, Change, Rule, Seed, Step, Var, Words};

impl Scanner<'_> {
    pub(super) fn call(&mut self, inst: InstId, call: &ir::Call) {
        let (module, body) = (self.function.module, self.function.body);
        let (args, result) = (&body[call.args], self.words(inst.into()));
        for bundle in body[call.bundles].iter().filter(|bundle| !Bundle::is_inert(bundle)) {
            if module.intrinsic(call.callee) != Some(Intrinsic::Assume) {
                self.escape_all(&body[bundle.operands]);
            }
        }
        if let Some(intrinsic) = module.intrinsic(call.callee)
            && self.intrinsic(intrinsic, args, result).is_some()
        {
            return;
        }
        let named = module.global_behind(call.callee).filter(|&callee| constants::is_code(module, callee));
        match named {
            None if matches!(module.constant(call.callee), Some(Constant::Asm(_))) => {
                self.escape_all(args);
                self.builder.seed_all(result, self.builder.subject.foreign_value(body[inst].ty));
            }
            Some(callee) if self.builder.subject.is_modelled(callee) && module.call_fits(call, callee) => {
                let args: Vec<_> = args.iter().map(|&arg| self.argument(arg)).collect();
                self.builder.model(callee, &args, result);
            }
            _ => self.call_body(call, named, result),
        }
    }

    fn escape_all(&mut self, values: &[Value]) {
        for &value in values {
            let words = self.words(value);
            self.builder.escape(words);
        }
    }

    fn argument(&mut self, value: Value) -> Argument {
        let ty = self.function.type_of(value);
        let pointer = if self.function.ir.is_pointer(ty) { self.pointer(value) } else { self.var(value).into() };
        Argument { pointer, ty, value: Some(self.function.resolve(value)) }
    }

    fn call_body(&mut self, call: &ir::Call, named: Option<GlobalId>, result: Words) {
        let (function, subject) = (self.function, self.builder.subject);
        let fixed = function.module.signature(call.signature).params.len();
        let (mut args, mut is_simple) = (Vec::new(), true);
        for (index, &arg) in function.body[call.args].iter().enumerate() {
            let is_copied = function.module[function.module[call.attrs].param(index)].byval.is_some();
            is_simple &= !is_copied && subject.takes_a_register(function.type_of(arg));
            if is_copied && index >= fixed {
                let (pointer, contents) = (self.pointer(arg), self.builder.new_var());
                self.builder.read_onwards(pointer, contents);
                args.push(contents);
            } else {
                let words = self.words(arg);
                args.extend((0..subject.word_count(function.type_of(arg))).map(|word| words.at(word)));
            }
        }
        if let (TailKind::MustTail, Some(tail)) = (call.tail, self.builder.template.variadic_tail) {
            let (tail, rest) = (self.builder.seeded(Seed::Local(tail)), self.builder.new_var());
            self.builder.read_onwards(tail.into(), rest);
            args.push(rest);
        }
        let callee = named.map_or_else(|| Callee::Through(self.var(call.callee)), Callee::Direct);
        self.builder.call(callee, call.signature, &args, result, is_simple);
    }

    /// Nothing, if the intrinsic is to be judged by its attributes.
    fn intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value], result: Words) -> Option<()> {
        use Intrinsic::*;
        match (intrinsic, args) {
            (Memcpy | MemcpyInline | Memmove, &[to, from, length, _]) => {
                let args = [to, from, length].map(|arg| self.argument(arg));
                self.builder.apply(Model::COPY, &args, Words::NONE);
            }
            (Memset | MemsetInline | VaEnd | Prefetch | ClearCache | InvariantStart | Stackrestore, _) => {}
            (VaStart, &[list]) => {
                let (list, tail) = (self.var(list), self.builder.template.variadic_tail?);
                let value = self.builder.seeded(Seed::Local(tail));
                self.builder.rule(list, Rule::Store { value, access: self.builder.whole_va_list() });
            }
            (VaCopy, &[to, from]) => {
                let (to, from) = (self.pointer(to), self.pointer(from));
                self.builder.copy_memory(to, from, self.builder.whole_va_list().size);
            }
            (Ptrmask, &[pointer, _]) => {
                let words = self.words(pointer);
                self.builder.mix(words, result, Change::Step(Step::ANYWHERE));
            }
            (Objectsize | IsConstant | EhTypeidFor, _) => self.builder.seed_all(result, Flags::NUMBER),
            (_, &[first, ..]) if intrinsic == ThreadlocalAddress || intrinsic.kind() == IntrinsicKind::Identity => {
                let words = self.words(first);
                self.builder.copy(words, result);
            }
            _ => match intrinsic.kind() {
                IntrinsicKind::Annotation | IntrinsicKind::Trap => {}
                IntrinsicKind::Arithmetic | IntrinsicKind::Math | IntrinsicKind::Reduction => {
                    self.builder.seed_all(result, Flags::NUMBER);
                    for &arg in args {
                        let words = self.words(arg);
                        self.builder.mix(words, result, Change::Blur);
                    }
                }
                _ => return None,
            },
        }
        Some(())
    }
}

impl Builder<'_> {
    pub(super) fn call(&mut self, callee: Callee, signature: TypeId, args: &[Var], result: Words, is_simple: bool) {
        let (index, start) = (self.template.calls.len() as u32, self.template.args.len() as u32);
        self.template.args.extend(args);
        let args = start..start + args.len() as u32;
        self.template.calls.push(Call { inst: self.at, callee, signature, args, result, is_simple });
        if let Callee::Through(var) = callee {
            self.rule(var, Rule::Call(index));
        }
    }

    pub(super) fn model_whole(&mut self, function: GlobalId) {
        let types = &self.module.signature(self.module[function].value_type).params;
        let params = self.params.clone().into_iter().zip(types);
        let args: Vec<_> =
            params.map(|(words, &ty)| Argument { pointer: self.merged(words).into(), ty, value: None }).collect();
        self.model(function, &args, self.result());
        if let Some(tail) = self.template.variadic_tail {
            let tail = self.seeded(Seed::Local(tail));
            self.escape(tail.into());
        }
    }

    /// What a call of `callee` does, by the library's table or else by its attributes.
    fn model(&mut self, callee: GlobalId, args: &[Argument], result: Words) {
        let ir = self.subject.ir;
        if let Some(model) = self.subject.models[callee] {
            return self.apply(model, args, result);
        }
        for (index, arg) in (0..).zip(args) {
            let attrs = ir.promised(callee, AttrPosition::Param(index));
            match attrs.captures == Some(Captures::NONE) && ir.is_pointer(arg.ty) || attrs.byval.is_some() {
                true => self.lend(arg.pointer, attrs),
                false => self.escape(arg.pointer.base.into()),
            }
        }
        let ty = self.module.signature(self.module[callee].value_type).ret;
        self.seed_all(result, self.subject.foreign_value(ty));
    }

    /// Foreign code has `pointer` for the length of a call.
    fn lend(&mut self, pointer: Pointer, attrs: &AttrSet) {
        let access = Access::of_bytes(Step::ANYWHERE);
        self.flow(pointer.base, Var::OUTSIDE, Change::AgainstTheRules);
        self.rule(pointer.base, Rule::Load { to: Var::OUTSIDE, access });
        if !attrs.has(Attr::ReadOnly) && !attrs.has(Attr::ReadNone) && attrs.byval.is_none() {
            self.rule(pointer.base, Rule::Store { value: Var::FOREIGN, access });
        }
    }
}
