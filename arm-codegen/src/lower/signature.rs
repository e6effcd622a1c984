//! The function's own parameters and returns.

use attributor_ir::{Attr, AttrSet, CallingConv, FunctionType, Value};

use super::memory::bytes_of;
use super::promote::extension_in;
use super::{Lowerer, Result, unsupported};
use crate::build::{Convention, Parameter, Parts, Passing};
use crate::mir::{FrameKind, FrameRegisters, Needs, Reg};
use crate::target::{Arch, Fpu, Isa};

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
        if !self.module[self.id].linkage.is_local() || self.unit.interfaces[self.id].is_exposed {
            self.check_foreign_abi(Some(self.id), self.header.convention, self.signature(), self.attrs)?;
        }
        private.map_or_else(|| self.public_convention(self.header.convention, self.signature()), Ok)
    }

    /// The size and alignment of the copy that a `byval` pointer stands for.
    pub(super) fn passed_structure(&self, attrs: &AttrSet) -> Result<Option<(u32, u32)>> {
        let Some(ty) = attrs.byval else { return Ok(None) };
        let align = attrs.align.or(self.module.layout(ty).map(|layout| layout.align)).map_or(1, bytes_of);
        Ok(Some((self.local_size(ty, 1)?, align)))
    }

    /// What the function's attributes ask of its frame.
    fn frame_needs(&self) -> Result<Needs> {
        let interrupt = self.string_attr("interrupt");
        let kind = match interrupt.filter(|_| self.unit.target.arch == Arch::V7A) {
            _ if self.has_attr(Attr::Naked) => FrameKind::Naked,
            None if self.string_attr("save-fp").is_some() => {
                return unsupported("the attribute `save-fp` on a Cortex-M");
            }
            Some("" | "IRQ" | "FIQ" | "ABORT") => FrameKind::Exception { return_offset: 4 },
            Some("SWI" | "UNDEF") => FrameKind::Exception { return_offset: 0 },
            Some(other) => return unsupported(format_args!("the interrupt kind `{other}`")),
            None => FrameKind::Ordinary,
        };
        // An interrupt can come while sp is aligned to only four bytes.
        let is_misaligned = interrupt.is_some() || self.string_attr("stackrealign").is_some();
        let asked = self.module[self.attrs.function].align_stack.map(bytes_of);
        // A frame record also does for `reserved`, which only forbids other values in the frame pointer.
        let frame_record = self.string_attr("frame-pointer").is_some_and(|kind| kind != "none");
        Ok(Needs {
            kind,
            forced_alignment: asked.max(is_misaligned.then_some(8)),
            frame_record,
            frame_registers: self.frame_registers(frame_record),
            ..Needs::default()
        })
    }

    /// Frame records are chained through r7 in Thumb and r11 in A32, as other compilers and debuggers expect. Any
    /// other frame takes high registers. Both make way for those that the function's assembly names.
    fn frame_registers(&self, is_chained: bool) -> FrameRegisters {
        let is_thumb_chain = self.code.function.isa == Isa::Thumb
            && !self.has_feature("+aapcs-frame-chain")
            && !self.has_feature("+aapcs-frame-chain-leaf");
        let first_free = |numbers: &[u32]| {
            let mut regs = numbers.iter().map(|&number| Reg::core(number));
            regs.find(|&reg| !self.survey.named_registers.contains(reg)).unwrap_or(Reg::core(numbers[0]))
        };
        let frame_pointer = first_free(match (is_chained, is_thumb_chain) {
            (true, true) => &[7, 11],
            (true, false) => &[11],
            (false, _) => &[11, 7],
        });
        FrameRegisters { frame_pointer, base_pointer: first_free(&[10, 8, 6]) }
    }

    pub(super) fn enter(&mut self) -> Result<()> {
        let signature = self.signature();
        self.code.is_minimal = self.has_attr(Attr::MinSize);
        self.code.own_helpers = &self.unit.own_helpers;
        // The program's own `__aeabi_memcpy` is likely to call `memcpy`, and must not be made to call itself.
        self.code.uses_aeabi_memory_helpers &= !self.module[self.id].name.as_bytes().starts_with(b"__aeabi_mem");
        self.code.may_use_jump_tables = self.string_attr("no-jump-tables") != Some("true");
        self.code.overwrites_arguments = self.survey.has_required_tail_call;
        self.code.function.needs = self.frame_needs()?;
        let mut params = Vec::with_capacity(signature.params.len());
        for (position, &ty) in signature.params.iter().enumerate() {
            let attrs = &self.module[self.attrs.param(position)];
            let passing = match self.passed_structure(attrs)? {
                Some((size, align)) => Passing::Structure { size, align },
                None => Passing::Value(self.shape(ty)?),
            };
            params.push(Parameter { passing, stack_align: attrs.align_stack.map(bytes_of) });
        }
        let result = self.shape(signature.ret)?;
        self.params = self.code.enter(self.own_convention()?, &params, signature.variadic, result);
        self.code.function.needs.preserved = self.unit.interfaces[self.id].preserved - self.code.result_registers();
        for (position, param) in params.into_iter().enumerate() {
            if let Passing::Value(shape) = param.passing {
                let (attrs, parts) = (self.attrs.param(position), self.params[position].clone());
                self.assume(shape, &parts, extension_in(self.module, attrs), self.module[attrs].range);
            }
        }
        self.protect_if_asked();
        Ok(())
    }

    pub(super) fn leave(&mut self, value: Option<Value>) -> Result<()> {
        let extension = extension_in(self.module, self.attrs.ret);
        let parts = value.map_or(Ok(Parts::new()), |value| self.passed_value(value, extension))?;
        self.check_canary();
        self.code.leave(self.shape(self.signature().ret)?, &parts);
        Ok(())
    }
}
