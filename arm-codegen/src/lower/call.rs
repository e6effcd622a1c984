//! Calls and invokes: gathers what is written and what was inferred about the callee into a [`Request`].

use attributor_ir::{
    self as ir, Attr, AttrList, AttrSetId, BlockId, Constant, GlobalId, InstId, Linkage, Operand, TailKind, TypeId,
    Value,
};

use super::promote::extension_in;
use super::{Flow, Lowerer, Result, unsupported};
use crate::Error;
use crate::build::{Argument, Exit, Request, Sign};
use crate::mir::{Bodies, Callee, Op, Reg, Symbol};
use crate::plan::Interface;
use crate::plan::bytes_of;

/// The attributes of a call, and those of its callee if that has the call's type.
#[derive(Clone, Copy)]
struct Attributes<'a> {
    module: &'a ir::Module,
    lists: [&'a AttrList; 2],
}

impl<'a> Attributes<'a> {
    fn has(self, attr: Attr) -> bool {
        self.lists.iter().any(|list| self.module[list.function].has(attr))
    }

    fn extension(self, position: impl Fn(&AttrList) -> AttrSetId) -> Option<Sign> {
        self.lists.iter().find_map(|list| extension_in(self.module, position(list)))
    }

    fn of_argument(self, position: usize) -> [&'a ir::AttrSet; 2] {
        self.lists.map(|list| &self.module[list.param(position)])
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn call(
        &mut self,
        block: BlockId,
        inst: InstId,
        call: &'a ir::Call,
        pad: Option<BlockId>,
    ) -> Result<Flow> {
        let argument_count = self.body[call.args].len();
        self.plan.requests.check_call(&self.module[call.attrs], argument_count)?;
        let direct = match call.callee.kind() {
            Operand::Global(global) if self.module[global].is_intrinsic() => return self.intrinsic(inst, global, call),
            Operand::Global(global) if self.module[global].thread_local.is_none() => Some(global),
            Operand::Const(constant) if let Constant::Asm(asm) = &self.module[constant] => {
                if asm.may_unwind {
                    return unsupported("inline assembly that unwinds");
                }
                self.results[inst] = self.inline_asm(&asm.template, &asm.constraints, call, self.body[inst].ty)?;
                return Ok(Flow::Continues);
            }
            _ => None,
        };
        if let Some(bundle) = self.body[call.bundles].first() {
            return unsupported(format_args!("the operand bundle `{}`", bundle.tag));
        }
        direct.map_or(Ok(()), |callee| self.check_permission(callee))?;
        // What is known about a function is known about it as its own type.
        let typed = direct.filter(|&global| self.module[global].value_type == call.signature);
        let interface = typed.map_or(const { &Interface::UNKNOWN }, |global| &self.plan.interfaces[global]);
        let declared =
            typed.and_then(|global| self.module[global].as_function()).map_or(call.attrs, |header| header.attrs);
        self.plan.requests.check_call(&self.module[declared], argument_count)?;
        if direct.is_none_or(|callee| self.module.body(callee).is_none()) {
            self.check_foreign_abi(
                direct,
                call.convention,
                self.module.signature(call.signature),
                &self.module[call.attrs],
            )?;
        }
        let attrs = Attributes { module: self.module, lists: [&self.module[call.attrs], &self.module[declared]] };
        self.code.function.needs.returns_twice |= attrs.has(Attr::ReturnsTwice);

        let mut request = self.request(call, direct, interface, attrs)?;
        request.bodies = match direct {
            Some(callee) => interface.has_own_mask.then_some(Bodies::One(callee)),
            None => self.plan.indirect_calls.bodies_at(self.id, inst),
        };
        let is_noreturn = interface.is_noreturn || attrs.has(Attr::NoReturn);
        request.exit = match pad {
            Some(pad) if request.may_unwind => self.unwinding_to(block, pad)?,
            _ if call.tail == TailKind::MustTail => {
                self.check_canary();
                Exit::Tail { is_required: true }
            }
            _ if call.tail == TailKind::Tail
                && !is_noreturn
                && direct.is_none_or(|callee| self.module[callee].linkage != Linkage::ExternWeak)
                && self.may_leave_by(block, inst, &request, attrs.extension(|list| list.ret))? =>
            {
                Exit::Tail { is_required: false }
            }
            _ => Exit::Continue,
        };
        let (shape, is_new) = (request.result, request.returned.is_none());
        let Some(parts) = self.code.call(request) else { return Ok(Flow::Ended) };
        if is_noreturn {
            self.code.end(Op::Unreachable, []);
            return Ok(Flow::Ended);
        }
        let range =
            attrs.lists.iter().find_map(|list| self.module[list.ret].range).or(interface.range).filter(|_| is_new);
        self.assume(shape, &parts, attrs.extension(|list| list.ret), range);
        self.results[inst] = parts;
        Ok(Flow::Continues)
    }

    /// C's `error` and `warning` attributes speak of the calls that optimisation has left.
    fn check_permission(&self, callee: GlobalId) -> Result<()> {
        let Some(header) = self.module[callee].as_function() else { return Ok(()) };
        let (name, attrs) = (&self.module[callee].name, &self.module[self.module[header.attrs].function]);
        if let Some(reason) = attrs.string("dontcall-warn") {
            tracing::warn!("@{} calls @{name}, which is marked `dontcall-warn`: {reason}", self.module[self.id].name);
        }
        let Some(reason) = attrs.string("dontcall-error") else { return Ok(()) };
        let reason = reason.replace(char::is_control, " ");
        Err(Error::new(format!("a call remains of @{name}, which is marked `dontcall-error`: {reason}")))
    }

    fn request(
        &mut self,
        call: &ir::Call,
        direct: Option<GlobalId>,
        interface: &Interface,
        attrs: Attributes,
    ) -> Result<Request<'a>> {
        let signature = self.module.signature(call.signature);
        let callee = match direct {
            Some(global) => Callee::Direct(Symbol::Global(global)),
            None => Callee::Indirect(self.word(call.callee)?),
        };
        let convention =
            interface.private_convention.map_or_else(|| self.plan.public_convention(call.convention, signature), Ok)?;
        let mut request = Request::new(callee, convention, self.shape(signature.ret)?);
        request.may_unwind = !(interface.is_nounwind || attrs.has(Attr::NoUnwind));
        request.returned = interface.returned;
        request.only_reads = interface.only_reads;
        if direct.is_some_and(|callee| self.plan.sections.resolves_branch(self.id, callee)) {
            request.branch_clobbers = Reg::LR.units();
        }
        for (position, &arg) in self.body[call.args].iter().enumerate() {
            let [written, declared] = attrs.of_argument(position);
            if written.has(Attr::Returned) || declared.has(Attr::Returned) {
                request.returned = Some(position);
            }
            request
                .stack_aligns
                .extend(written.align_stack.or(declared.align_stack).map(|align| (position, bytes_of(align))));
            request.args.push(match self.plan.passed_structure(written)?.or(self.plan.passed_structure(declared)?) {
                Some((size, align)) => Argument::Structure { source: self.word(arg)?, size, align },
                None if interface.ignores(position) && request.returned != Some(position) => {
                    Argument::Unused(self.shape_of(arg)?)
                }
                None => {
                    let extension = attrs.extension(|list| list.param(position));
                    Argument::Value(self.shape_of(arg)?, self.passed_value(arg, extension)?)
                }
            });
        }
        Ok(request)
    }

    /// Whether the call `inst` can take the place of the return that follows it.
    fn may_leave_by(&self, block: BlockId, inst: InstId, request: &Request, extension: Option<Sign>) -> Result<bool> {
        // Optimisers mark a call `tail` although a `va_list` that it can reach still points into this frame.
        let is_forbidden = self.survey.starts_variadic_list
            || self.protector.is_some()
            || self.plan.interfaces[self.id].avoids_tail_calls
            || self.string_attr("disable-tail-calls") == Some("true")
            || self.string_attr("interrupt").is_some();
        let Some(returned) = self.returned_after(block, inst).filter(|_| !is_forbidden) else { return Ok(false) };
        let is_demoted = self.code.is_demoted(request.convention, request.result);
        let Some(value) =
            returned.filter(|&value| !matches!(self.module.constant(value), Some(Constant::Undef | Constant::Poison)))
        else {
            return Ok(!is_demoted);
        };
        let ir::Op::Call(call) = self.body[inst].op else { return Ok(false) };
        let equal_argument = request.returned.map(|position| self.body[self.body[call].args][position]);
        Ok((value == inst.into() || Some(value) == equal_argument)
            && self.body[inst].ty == self.signature().ret
            && self.code.returns_as_own(request.convention, request.result)
            && extension_in(self.module, self.attrs.ret).is_none_or(|own| extension == Some(own)))
    }

    /// The operand of the `ret` that control reaches from `inst` without doing anything, perhaps through a phi.
    fn returned_after(&self, block: BlockId, inst: InstId) -> Option<Option<Value>> {
        let does_something =
            |&next: &InstId| !self.is_annotation(next) && !matches!(self.body[next].op, ir::Op::Phi(_));
        let next = ir::IdRange::<InstId>::new(ir::Id::index(inst) + 1..self.body.insts().len()).find(does_something)?;
        match self.body[next].op {
            ir::Op::Ret(value) => Some(value),
            ir::Op::Br(exit) => {
                let ir::Op::Ret(value) = self.body[self.body.insts_of(exit).find(does_something)?].op else {
                    return None;
                };
                let through_phi = |value| self.survey.phi_inputs(block, exit).find(|input| value == input.phi.into());
                Some(value.map(|value| through_phi(value).map_or(value, |input| input.value)))
            }
            _ => None,
        }
        .filter(|value| value.is_some() || self.signature().ret == TypeId::VOID)
    }
}
