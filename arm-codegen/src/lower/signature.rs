//! The function's own parameters and returns.

use attributor_ir::{Attr, AttrSet, CallingConv, FunctionType, Value};

use super::memory::bytes_of;
use super::promote::extension_in;
use super::{Lowerer, Result, unsupported};
use crate::build::{Convention, Parameter, Parts};
use crate::mir::{FrameKind, Needs};
use crate::target::{Arch, Fpu};

/// Attributes that ask for a register or a place that we do not give.
const FOREIGN_ATTRIBUTES: [Attr; 6] =
    [Attr::InAlloca, Attr::Preallocated, Attr::Nest, Attr::SwiftSelf, Attr::SwiftAsync, Attr::SwiftError];

/// Attributes that ask for instrumentation or hardening, and the values with which they ask for nothing.
const UNMET_REQUESTS: [(&str, &[&str]); 12] = [
    ("branch-target-enforcement", &["false"]),
    ("cmse_nonsecure_entry", &[]),
    ("function-instrument", &["xray-never"]),
    ("instrument-function-entry", &[]),
    ("instrument-function-entry-inlined", &[]),
    ("instrument-function-exit", &[]),
    ("instrument-function-exit-inlined", &[]),
    ("patchable-function-entry", &["0"]),
    ("sign-return-address", &["none"]),
    ("split-stack", &[]),
    ("xray-instruction-threshold", &[]),
    ("zero-call-used-regs", &["skip"]),
];

impl<'a> Lowerer<'a> {
    pub(super) fn signature(&self) -> &'a FunctionType {
        self.module.signature(self.module[self.id].value_type)
    }

    /// How foreign code passes the arguments of a function of type `signature`.
    pub(super) fn public_convention(&self, written: CallingConv, signature: &FunctionType) -> Result<Convention> {
        let has_fpu = self.unit.target.fpu != Fpu::None;
        Ok(match written {
            CallingConv::OTHER | CallingConv::ARM_APCS => return unsupported("this calling convention"),
            _ if signature.variadic => Convention::BASE,
            CallingConv::C | CallingConv::COLD => self.code.c_convention(),
            CallingConv::FAST | CallingConv::ARM_AAPCS_VFP if has_fpu => Convention::VFP,
            CallingConv::FAST | CallingConv::ARM_AAPCS | CallingConv::ARM_AAPCS_VFP => Convention::BASE,
            _ => return unsupported("this calling convention"),
        })
    }

    pub(super) fn own_convention(&self) -> Result<Convention> {
        let private = self.unit.interfaces[self.id].private_convention;
        private.map_or_else(|| self.public_convention(self.header.convention, self.signature()), Ok)
    }

    /// The size and alignment of the copy that a `byval` pointer stands for.
    pub(super) fn passed_structure(&self, attrs: &AttrSet) -> Result<Option<(u32, u32)>> {
        if let Some(attr) = FOREIGN_ATTRIBUTES.into_iter().find(|&attr| attrs.has(attr)) {
            return unsupported(format_args!("the attribute `{}`", attr.keyword()));
        }
        let Some(ty) = attrs.byval else { return Ok(None) };
        let align = attrs.align.or(self.module.layout(ty).map(|layout| layout.align)).map_or(1, bytes_of);
        Ok(Some((self.local_size(ty, 1)?, align)))
    }

    /// What the function's attributes ask of its frame.
    fn frame_needs(&self) -> Result<Needs> {
        let is_asked =
            |(key, idle): &(&str, &[&str])| self.string_attr(key).is_some_and(|value| !idle.contains(&value));
        if let Some((key, _)) = UNMET_REQUESTS.into_iter().find(is_asked) {
            return unsupported(format_args!("the attribute `{key}`"));
        }
        let interrupt = self.string_attr("interrupt");
        let kind = match interrupt.filter(|_| self.unit.target.arch == Arch::V7A) {
            _ if self.has_attr(Attr::Naked) => FrameKind::Naked,
            _ if self.string_attr("save-fp").is_some() => {
                return unsupported("an interrupt handler that saves the FPU");
            }
            Some("" | "IRQ" | "FIQ" | "ABORT") => FrameKind::Exception { return_offset: 4 },
            Some("SWI" | "UNDEF") => FrameKind::Exception { return_offset: 0 },
            Some(other) => return unsupported(format_args!("the interrupt kind `{other}`")),
            None => FrameKind::Ordinary,
        };
        // An interrupt can come while sp is aligned to only four bytes.
        let is_misaligned = interrupt.is_some() || self.string_attr("stackrealign").is_some();
        let asked = self.module[self.attrs.function].align_stack.map(bytes_of);
        Ok(Needs {
            kind,
            forced_alignment: asked.max(is_misaligned.then_some(8)),
            frame_record: self
                .string_attr("frame-pointer")
                .is_some_and(|kind| kind == "all" || kind.starts_with("non-leaf")),
            ..Needs::default()
        })
    }

    pub(super) fn enter(&mut self) -> Result<()> {
        let signature = self.signature();
        self.code.is_minimal = self.has_attr(Attr::MinSize);
        self.code.overwrites_arguments = self.survey.has_required_tail_call;
        self.code.function.needs = self.frame_needs()?;
        let mut params = Vec::with_capacity(signature.params.len());
        for (position, &ty) in signature.params.iter().enumerate() {
            params.push(match self.passed_structure(&self.module[self.attrs.param(position)])? {
                Some((size, align)) => Parameter::Structure { size, align },
                None => Parameter::Value(self.shape(ty)?),
            });
        }
        let result = self.shape(signature.ret)?;
        self.params = self.code.enter(self.own_convention()?, &params, signature.variadic, result);
        self.code.function.needs.preserved = self.unit.interfaces[self.id].preserved - self.code.result_registers();
        for (position, param) in params.into_iter().enumerate() {
            if let Parameter::Value(shape) = param {
                let (attrs, parts) = (self.attrs.param(position), self.params[position].clone());
                self.assume(shape, &parts, extension_in(self.module, attrs), self.module[attrs].range);
            }
        }
        self.protect_if_asked()
    }

    pub(super) fn leave(&mut self, value: Option<Value>) -> Result<()> {
        let extension = extension_in(self.module, self.attrs.ret);
        let parts = value.map_or(Ok(Parts::new()), |value| self.passed_value(value, extension))?;
        self.check_canary();
        self.code.leave(self.shape(self.signature().ret)?, &parts);
        Ok(())
    }
}
