//! The codes of operators and flags, which instructions and constant expressions share.

use super::printer::Printer;
use super::refusal::{Result, keyword};
use super::text::put;
use super::types::{Form, TypeRef};

/// By bit.
pub(super) const FAST_MATH: &[&str] = &["fast", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc"];
const NO_WRAP: &[&str] = &["nuw", "nsw"];

impl Printer<'_, '_> {
    /// The keyword and the flags of an operation on two values of type `ty`.
    pub(super) fn binary_operator(&mut self, code: u64, flags: u64, ty: TypeRef) -> Result<()> {
        const ON_INTEGERS: &[&str] =
            &["add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"];
        const ON_FLOATS: &[&str] = &["fadd", "fsub", "fmul", "?", "fdiv", "?", "frem"];
        let is_float = matches!(self.module.types.form(self.module.types.scalar(ty)?)?, Form::Float(_));
        let name = keyword(if is_float { ON_FLOATS } else { ON_INTEGERS }, code, "binary operator")?;
        put!(self.text, name);
        match name {
            _ if is_float => self.text.flags(flags, FAST_MATH),
            "add" | "sub" | "mul" | "shl" => self.text.flags(flags, NO_WRAP),
            "or" => self.text.flags(flags, &["disjoint"]),
            _ => self.text.flags(flags, &["exact"]),
        }
    }

    pub(super) fn cast_operator(&mut self, code: u64, flags: u64) -> Result<()> {
        #[rustfmt::skip]
        const CASTS: &[&str] = &[
            "trunc", "zext", "sext", "fptoui", "fptosi", "uitofp", "sitofp", "fptrunc", "fpext", "ptrtoint", "inttoptr",
            "bitcast", "addrspacecast", "ptrtoaddr",
        ];
        let name = keyword(CASTS, code, "cast")?;
        put!(self.text, name);
        match name {
            "trunc" => self.text.flags(flags, NO_WRAP),
            "zext" | "uitofp" => self.text.flags(flags >> 1, FAST_MATH).and(self.text.flags(flags & 1, &["nneg"])),
            _ => self.text.flags(flags, FAST_MATH),
        }
    }

    pub(super) fn comparison_operator(&mut self, predicate: u64, flags: u64) -> Result<()> {
        const FIRST_ON_INTEGERS: u64 = 32;
        const ON_INTEGERS: &[&str] = &["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
        #[rustfmt::skip]
        const ON_FLOATS: &[&str] = &[
            "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true",
        ];
        let (name, allowed, predicate) = match predicate.checked_sub(FIRST_ON_INTEGERS) {
            Some(predicate) => ("icmp", &["samesign"][..], keyword(ON_INTEGERS, predicate, "predicate")?),
            None => ("fcmp", FAST_MATH, keyword(ON_FLOATS, predicate, "predicate")?),
        };
        put!(self.text, name);
        self.text.flags(flags, allowed)?;
        put!(self.text, " ", predicate);
        Ok(())
    }

    pub(super) fn gep_operator(&mut self, flags: u64) -> Result<()> {
        put!(self.text, "getelementptr");
        // `inbounds` implies `nusw`.
        self.text.flags(flags & !((flags & 1) << 1), &["inbounds", "nusw", "nuw"])
    }

    /// An alignment, which is stored as one more than its logarithm, or as 0 if there is none.
    #[inline]
    pub(super) fn alignment(&mut self, before: &str, field: u64) {
        if let Some(logarithm) = field.checked_sub(1) {
            put!(self.text, before, 1u64 << logarithm.min(63));
        }
    }

    /// With a space before it, unless it is the default.
    pub(super) fn calling_convention(&mut self, number: u64) {
        match number {
            0 => {}
            8 => put!(self.text, " fastcc"),
            9 => put!(self.text, " coldcc"),
            66 => put!(self.text, " arm_apcscc"),
            67 => put!(self.text, " arm_aapcscc"),
            68 => put!(self.text, " arm_aapcs_vfpcc"),
            _ => put!(self.text, " cc ", number),
        }
    }

    /// The address space of a function or a callee, unless it goes without saying.
    pub(super) fn code_address_space(&mut self, space: u64) {
        if space != 0 || self.module.layout.program_address_space != 0 {
            put!(self.text, " addrspace(", space, ")");
        }
    }
}
