//! The function's own parameters and returns.

use attributor_ir::{Attr, FunctionType, Value};

use super::promote::extension_in;
use super::{Lowerer, Result, unsupported};
use crate::build::{Parts, Passing};
use crate::mir::{FrameKind, FrameRegisters, Needs, Reg};
use crate::plan::bytes_of;

impl<'a> Lowerer<'a> {
    pub(super) fn signature(&self) -> &'a FunctionType {
        self.module.signature(self.module[self.id].value_type)
    }

    /// What the function's attributes ask of its frame.
    fn frame_needs(&self) -> Result<Needs> {
        let interrupt = self.string_attr("interrupt");
        let kind = match interrupt.filter(|_| !self.plan.target.arch.is_microcontroller()) {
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
        if frame_record && self.code.is_thumb1() && self.asks_for_aapcs_chain() {
            return unsupported("a frame chain through r11 on this processor");
        }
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
        let is_thumb_chain = || self.code.function.isa.is_thumb() && !self.asks_for_aapcs_chain();
        let first_free = |numbers: &[u32]| {
            let mut regs = numbers.iter().map(|&number| Reg::core(number));
            regs.find(|&reg| !self.survey.named_registers.contains(reg)).unwrap_or(Reg::core(numbers[0]))
        };
        if self.code.is_thumb1() {
            // Lower registers may carry arguments.
            let frame_pointer = first_free(&[7, 6]);
            return FrameRegisters { frame_pointer, base_pointer: Reg::core(6 + 7 - frame_pointer.number()) };
        }
        let frame_pointer = first_free(match is_chained {
            true if is_thumb_chain() => &[7, 11],
            true => &[11],
            false => &[11, 7],
        });
        FrameRegisters { frame_pointer, base_pointer: first_free(&[10, 8, 6]) }
    }

    fn asks_for_aapcs_chain(&self) -> bool {
        self.has_feature("+aapcs-frame-chain") || self.has_feature("+aapcs-frame-chain-leaf")
    }

    pub(super) fn enter(&mut self) -> Result<()> {
        let signature = self.signature();
        self.code.function.is_minimal = self.has_attr(Attr::MinSize);
        self.code.function.is_unoptimised = self.is_unoptimised();
        self.code.own_helpers = &self.plan.own_helpers;
        // The program's own `__aeabi_memcpy` is likely to call `memcpy`, and must not be made to call itself.
        self.code.uses_aeabi_memory_helpers &= !self.module[self.id].name.as_bytes().starts_with(b"__aeabi_mem");
        self.code.may_use_jump_tables = self.string_attr("no-jump-tables") != Some("true");
        self.code.makes_long_calls = self.has_feature("+long-calls");
        self.code.overwrites_arguments = self.survey.has_required_tail_call;
        self.code.function.needs = self.frame_needs()?;
        if !self.module[self.id].linkage.is_local() || self.plan.interfaces[self.id].is_exposed {
            self.check_foreign_abi(Some(self.id), self.header.convention, signature, self.attrs)?;
        }
        let params = self.plan.parameters_of(self.id, self.header)?;
        let result = self.shape(signature.ret)?;
        self.params =
            self.code.enter(self.plan.convention_of(self.id, self.header)?, &params, signature.variadic, result);
        self.code.function.needs.preserved = self.plan.interfaces[self.id].preserved - self.code.result_registers();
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
