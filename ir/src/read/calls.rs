//! The grammar of `call`, `invoke` and `callbr`.

use smallvec::SmallVec;

use super::attrs::AttrSite;
use super::insts::Parsed;
use super::merge::Role;
use super::parser::Parser;
use crate::text::keywords::FAST_MATH;
use crate::text::{Result, Symbol, ensure};
use crate::verify::{check_asm, check_attrs};
use crate::{
    AttrSetId, Bundle, Call, CallId, Constant, FunctionType, GlobalId, Id, InlineAsm, List, Name, Op, Operand,
    SourceOffset, TailKind, Type, TypeId, Value,
};

/// What is called. An undeclared intrinsic becomes a global once the call's signature is known.
enum Callee {
    Known(Value),
    /// With the index of this mention among the run's.
    Global(GlobalId, usize),
    UndeclaredIntrinsic(Name),
}

#[derive(Default)]
struct Arguments {
    types: SmallVec<[TypeId; 8]>,
    attrs: SmallVec<[AttrSetId; 8]>,
}

impl Parser<'_> {
    pub(super) fn marked_call(&mut self, tail: TailKind) -> Parsed {
        self.text.expect_word("call")?;
        self.call(tail)
    }

    pub(super) fn call(&mut self, tail: TailKind) -> Parsed {
        self.flags = self.inst_flags(FAST_MATH);
        let at = self.text.at();
        let (call, ty) = self.call_site(tail)?;
        self.check_if_asm(call, ty, 0, at)?;
        Ok((Op::Call(call), ty))
    }

    pub(super) fn invoke(&mut self) -> Parsed {
        let at = self.text.at();
        let (call, ty) = self.call_site(TailKind::None)?;
        self.check_if_asm(call, ty, 0, at)?;
        self.text.expect_word("to")?;
        let normal = self.label()?;
        self.text.expect_word("unwind")?;
        Ok((Op::Invoke { call, normal, unwind: self.label()? }, ty))
    }

    pub(super) fn call_branch(&mut self) -> Parsed {
        let at = self.text.at();
        let (call, ty) = self.call_site(TailKind::None)?;
        self.text.expect_word("to")?;
        let (fallthrough, indirect) = (self.label()?, self.labels()?);
        self.check_if_asm(call, ty, indirect.len(), at)?;
        Ok((Op::CallBr { call, fallthrough, indirect }, ty))
    }

    #[inline]
    fn check_if_asm(&self, call: CallId, result: TypeId, labels: usize, at: usize) -> Result<()> {
        let Call { callee, args, .. } = self.body[call];
        match self.tables.constant(callee) {
            Some(Constant::Asm(asm)) => check_asm(&self.tables, asm, (result, args.len(), labels), at),
            _ => Ok(()),
        }
    }

    fn call_site(&mut self, tail: TailKind) -> Result<(CallId, TypeId)> {
        let convention = self.calling_convention()?;
        let ret_attrs = self.attrs(AttrSite::Value)?;
        let space = self.address_space()?.unwrap_or(self.tables.data_layout.program_address_space);
        let written = self.ty()?;
        let at = self.text.at();
        let callee = self.callee(space)?;

        let first = self.body.values.len();
        let arguments = self.arguments(tail)?;
        let args = List::new(first..self.body.values.len());
        let (signature, result) = self.signature(written, &arguments.types, at)?;
        let typed_attrs = arguments.types.iter().copied().zip(arguments.attrs.iter().copied());
        check_attrs(&self.tables, (result, ret_attrs), typed_attrs, at)?;
        let function_attrs = self.attrs(AttrSite::Call)?;
        let attrs = self.tables.intern_attr_list(function_attrs, ret_attrs, &arguments.attrs);
        let bundles = self.bundles()?;
        let callee = match callee {
            Callee::Known(value) => value,
            Callee::Global(global, mention) => {
                self.deferred.global_uses[mention].role = Role::Callee(signature);
                Operand::Global(global).into()
            }
            Callee::UndeclaredIntrinsic(name) => {
                let entry = self.deferred.intrinsics.entry((name, signature));
                let id = GlobalId::new(self.outline.globals.len() + entry.index());
                entry.or_insert(SourceOffset(at as u32));
                Operand::Global(id).into()
            }
        };
        Ok((self.body.calls.push(Call { callee, signature, args, attrs, bundles, convention, tail }), result))
    }

    fn callee(&mut self, address_space: u32) -> Result<Callee> {
        let ty = self.pointer_type(address_space)?;
        if self.text.eat_word("asm") {
            let asm = self.inline_asm()?;
            return Ok(Callee::Known(self.tables.intern_constant(ty, Constant::Asm(asm))));
        }
        if self.text.peek() != b'@' {
            return self.value(ty).map(Callee::Known);
        }
        let (mut start, mention) = (self.text, self.deferred.global_uses.len());
        self.global_address(ty).map(|global| Callee::Global(global, mention)).or_else(|fault| {
            match start.symbol(b'@') {
                Ok(Symbol::Name(name)) if name.starts_with(b"llvm.") => {
                    Ok(Callee::UndeclaredIntrinsic(Name(name.into())))
                }
                _ => Err(fault),
            }
        })
    }

    fn inline_asm(&mut self) -> Result<InlineAsm> {
        let has_side_effects = self.text.eat_word("sideeffect");
        let aligns_stack = self.text.eat_word("alignstack");
        self.text.eat_word("inteldialect");
        let may_unwind = self.text.eat_word("unwind");
        let template = self.text.string()?.into();
        self.text.expect(b',')?;
        Ok(InlineAsm { template, constraints: self.text.text_string()?, has_side_effects, aligns_stack, may_unwind })
    }

    /// Appends the arguments to the body's values.
    fn arguments(&mut self, tail: TailKind) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        let at = self.text.at();
        self.text.expect(b'(')?;
        let forwards_rest = self.params(|parser| {
            let ty = parser.param_type()?;
            arguments.types.push(ty);
            arguments.attrs.push(if ty == TypeId::METADATA {
                AttrSetId::EMPTY
            } else {
                parser.attrs(AttrSite::Value)?
            });
            parser.push_operand(ty)
        })?;
        ensure!(!forwards_rest || tail == TailKind::MustTail, at, "only a `musttail` call can pass on `...`");
        Ok(arguments)
    }

    #[inline]
    fn push_operand(&mut self, ty: TypeId) -> Result<()> {
        let value = if ty == TypeId::METADATA {
            self.text.skip_operand()?;
            self.tables.intern_constant(ty, Constant::Metadata)
        } else {
            self.value(ty)?
        };
        self.body.values.push(value);
        Ok(())
    }

    /// Typed operands up to and including `close`.
    pub(super) fn operands_until(&mut self, close: u8) -> Result<List<Value>> {
        let first = self.body.values.len();
        self.list(close, |parser| parser.param_type().and_then(|ty| parser.push_operand(ty)))?;
        Ok(List::new(first..self.body.values.len()))
    }

    /// The call's function type and result. `written` is either of them.
    fn signature(&mut self, written: TypeId, args: &[TypeId], at: usize) -> Result<(TypeId, TypeId)> {
        let Type::Function(signature) = &self.tables[written] else {
            let signature = FunctionType { ret: written, params: args.into(), variadic: false };
            return Ok((self.function_type(signature, at)?, written));
        };
        let fits = if signature.variadic { args.starts_with(&signature.params) } else { *args == *signature.params };
        ensure!(fits, at, "the arguments do not fit `{}`", self.show(written));
        Ok((written, signature.ret))
    }

    fn bundles(&mut self) -> Result<List<Bundle>> {
        let first = self.body.bundles.len();
        if self.text.eat(b'[') {
            self.list(b']', |parser| {
                let tag = parser.text.text_string()?;
                parser.text.expect(b'(')?;
                let first_mention = parser.deferred.global_uses.len();
                let operands = parser.operands_until(b')')?;
                if &*tag == "clang.arc.attachedcall" {
                    parser.deferred.global_uses[first_mention..]
                        .iter_mut()
                        .for_each(|used| used.role = Role::AttachedCall);
                }
                parser.body.bundles.push(Bundle { tag, operands });
                Ok(())
            })?;
        }
        Ok(List::new(first..self.body.bundles.len()))
    }
}
