//! Spells the operations of an edited body.

use std::io::Write;

use super::copier::Copier;
use super::edited::Printer;
use super::values::keywords;
use crate::text::escape;
use crate::text::keywords::Keyword;
use crate::{
    Access, BlockId, CallId, CallingConv, Clause, Constant, InstFlags, InstId, Op, Ordering, TailKind, Type, TypeId,
    Value,
};

impl Printer<'_> {
    pub(super) fn write_op(&mut self, inst: InstId, out: &mut Vec<u8>) {
        match self.body[inst].op {
            Op::Call(call) => {
                let marker = match self.body[call].tail {
                    TailKind::None => "",
                    TailKind::Tail => "tail ",
                    TailKind::MustTail => "musttail ",
                    TailKind::NoTail => "notail ",
                };
                _ = write!(out, "{marker}call{}", keywords(self.body[inst].flags));
                self.write_call(inst, call, out);
            }
            Op::Invoke { call, normal, unwind } => {
                out.extend_from_slice(b"invoke");
                self.write_call(inst, call, out);
                _ = write!(out, "\n          to {} unwind {}", self.label(normal), self.label(unwind));
            }
            _ => out.extend_from_slice(self.plain_op(inst).as_bytes()),
        }
    }

    fn label(&self, block: BlockId) -> String {
        format!("label {}", self.blocks[block])
    }

    fn all_typed(&self, values: &[Value]) -> String {
        Vec::from_iter(values.iter().map(|&value| self.typed(value))).join(", ")
    }

    fn plain_op(&self, inst: InstId) -> String {
        let (body, flags, ty) = (self.body, keywords(self.body[inst].flags), self.names.ty(self.body[inst].ty));
        let (typed, all) = (|value| self.typed(value), |values: &[Value]| self.all_typed(values));
        let pair = |lhs, rhs| format!("{}, {}", self.typed(lhs), self.value(rhs));
        let path = |indices: &[u32]| indices.iter().map(|index| format!(", {index}")).collect::<String>();
        match body[inst].op {
            Op::Binary { op, lhs, rhs } => format!("{}{flags} {}", op.keyword(), pair(lhs, rhs)),
            Op::FNeg(value) => format!("fneg{flags} {}", typed(value)),
            Op::Freeze(value) => format!("freeze {}", typed(value)),
            Op::Cast { op, value } => format!("{}{flags} {} to {ty}", op.keyword(), typed(value)),
            Op::ICmp { predicate, lhs, rhs } => format!("icmp{flags} {} {}", predicate.keyword(), pair(lhs, rhs)),
            Op::FCmp { predicate, lhs, rhs } => format!("fcmp{flags} {} {}", predicate.keyword(), pair(lhs, rhs)),
            Op::Select { condition, if_true, if_false } => {
                format!("select{flags} {}", all(&[condition, if_true, if_false]))
            }
            Op::Phi(list) => {
                let entries =
                    body[list].iter().map(|it| format!("[ {}, {} ]", self.value(it.value), self.blocks[it.block]));
                format!("phi{flags} {ty} {}", Vec::from_iter(entries).join(", "))
            }
            Op::Gep { source, base, indices } => {
                format!("getelementptr{flags} {}, {}", self.names.ty(source), all(&[&[base], &body[indices]].concat()))
            }
            Op::ExtractValue { aggregate, indices } => {
                format!("extractvalue {}{}", typed(aggregate), path(&body[indices]))
            }
            Op::InsertValue { aggregate, element, indices } => {
                format!("insertvalue {}{}", all(&[aggregate, element]), path(&body[indices]))
            }
            Op::ExtractElement { vector, index } => format!("extractelement {}", all(&[vector, index])),
            Op::InsertElement { vector, element, index } => format!("insertelement {}", all(&[vector, element, index])),
            Op::ShuffleVector { first, second, mask } => format!("shufflevector {}", all(&[first, second, mask])),
            Op::VaArg { list } => format!("va_arg {}, {ty}", typed(list)),
            Op::LandingPad { is_cleanup, clauses } => {
                let clauses = body[clauses].iter().map(|&clause| match clause {
                    Clause::Catch(value) => format!(" catch {}", typed(value)),
                    Clause::Filter(value) => format!(" filter {}", typed(value)),
                });
                format!("landingpad {ty}{}{}", if is_cleanup { " cleanup" } else { "" }, String::from_iter(clauses))
            }
            Op::Ret(value) => format!("ret {}", value.map_or_else(|| "void".into(), typed)),
            Op::Br(target) => format!("br {}", self.label(target)),
            Op::CondBr { condition, if_true, if_false } => {
                format!("br {}, {}, {}", typed(condition), self.label(if_true), self.label(if_false))
            }
            Op::Switch { value, default, cases } => {
                let cases =
                    body[cases].iter().map(|case| format!("    {}, {}\n", typed(case.value), self.label(case.target)));
                format!("switch {}, {} [\n{}  ]", typed(value), self.label(default), String::from_iter(cases))
            }
            Op::IndirectBr { address, targets } => {
                let targets = Vec::from_iter(body[targets].iter().map(|&target| self.label(target)));
                format!("indirectbr {}, [{}]", typed(address), targets.join(", "))
            }
            Op::Resume(value) => format!("resume {}", typed(value)),
            Op::Unreachable => "unreachable".into(),
            _ => self.memory_op(inst),
        }
    }

    fn memory_op(&self, inst: InstId) -> String {
        let (module, flags, ty) = (self.names.module, self.body[inst].flags, self.body[inst].ty);
        let scope = if flags.contains(InstFlags::SINGLE_THREAD) { " syncscope(\"singlethread\")" } else { "" };
        let ordering = |ordering: Ordering| match ordering {
            Ordering::NotAtomic => String::new(),
            _ => format!("{scope} {}", ordering.keyword()),
        };
        let atomic = |access: Access| if access.ordering == Ordering::NotAtomic { "" } else { " atomic" };
        let volatile = |access: Access| if access.is_volatile { " volatile" } else { "" };
        let ending = |access: Access| format!("{}, align {}", ordering(access.ordering), access.align.bytes());
        match self.body[inst].op {
            Op::Alloca { allocated, count, align } => {
                let is_single = module.constant(count) == Some(&Constant::Int(1));
                let count = if is_single { String::new() } else { format!(", {}", self.typed(count)) };
                let space = match module[ty] {
                    Type::Ptr { address_space: space @ 1.. } => format!(", addrspace({space})"),
                    _ => String::new(),
                };
                format!("alloca {}{count}, align {}{space}", self.names.ty(allocated), align.bytes())
            }
            Op::Load { ptr, access } => {
                format!(
                    "load{}{} {}, {}{}",
                    atomic(access),
                    volatile(access),
                    self.names.ty(ty),
                    self.typed(ptr),
                    ending(access)
                )
            }
            Op::Store { value, ptr, access } => {
                format!(
                    "store{}{} {}{}",
                    atomic(access),
                    volatile(access),
                    self.all_typed(&[value, ptr]),
                    ending(access)
                )
            }
            Op::Fence(own) => format!("fence{}", ordering(own)),
            Op::CmpXchg { ptr, expected, new, access, failure } => {
                let (operands, success) = (self.all_typed(&[ptr, expected, new]), ordering(access.ordering));
                let (weak, align) = (keywords(flags), access.align.bytes());
                format!("cmpxchg{weak}{} {operands}{success} {}, align {align}", volatile(access), failure.keyword())
            }
            Op::AtomicRmw { op, ptr, value, access } => {
                format!(
                    "atomicrmw{} {} {}{}",
                    volatile(access),
                    op.keyword(),
                    self.all_typed(&[ptr, value]),
                    ending(access)
                )
            }
            _ => unreachable!("a body with funclets or `callbr` is not edited"),
        }
    }

    /// From the convention up to the bundles.
    fn write_call(&mut self, inst: InstId, call: CallId, out: &mut Vec<u8>) {
        let (names, body, call) = (self.names, self.body, &self.body[call]);
        let (attrs, signature) = (&names.module[call.attrs], names.module.signature(call.signature));
        let ty = names.ty(if signature.variadic { call.signature } else { signature.ret });
        let ret_attrs = names.value_attrs(&names.module[attrs.ret]);
        _ = write!(out, "{}{ret_attrs} {ty} {}(", convention(call.convention), self.value(call.callee));

        let (file, extent) = (names.file_of(body[inst].offset), names.module.inst_extent(body, inst).1);
        let mut text = file.source.cursor(extent.start);
        let mut write_operand = |value: Value, attrs: &str, is_first: bool, out: &mut Vec<u8>| {
            _ = write!(out, "{}{}{attrs} ", if is_first { "" } else { ", " }, self.type_of(value));
            if names.module.type_of(self.function, value) != TypeId::METADATA {
                return out.extend_from_slice(self.value(value).as_bytes());
            }
            // Metadata is only in the text, where the operands have the same order.
            while text.at() < extent.end && !text.eat_word("metadata") {
                text.skip_token();
            }
            let start = text.at();
            _ = text.skip_operand();
            Copier::new(names, file, out).unparsed(start..text.at());
        };
        for (position, &arg) in body[call.args].iter().enumerate() {
            write_operand(arg, &names.value_attrs(&names.module[attrs.param(position)]), position == 0, out);
        }
        let mut bundles = Vec::new();
        for bundle in &body[call.bundles] {
            let opening = if bundles.is_empty() { " [ " } else { ", " };
            _ = write!(bundles, "{opening}{}(", escape(bundle.tag.as_bytes()));
            for (position, &operand) in body[bundle.operands].iter().enumerate() {
                write_operand(operand, "", position == 0, &mut bundles);
            }
            bundles.push(b')');
        }
        _ = write!(out, "){}", self.appendix.group(names, attrs.function));
        if !bundles.is_empty() {
            out.extend(bundles.iter().chain(b" ]"));
        }
    }
}

fn convention(convention: CallingConv) -> String {
    match convention {
        CallingConv::C => String::new(),
        CallingConv::FAST => " fastcc".into(),
        CallingConv::COLD => " coldcc".into(),
        CallingConv::ARM_APCS => " arm_apcscc".into(),
        CallingConv::ARM_AAPCS => " arm_aapcscc".into(),
        CallingConv::ARM_AAPCS_VFP => " arm_aapcs_vfpcc".into(),
        CallingConv(number) => format!(" cc {number}"),
    }
}
