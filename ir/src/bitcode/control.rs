//! The instructions that call, branch or handle exceptions.

use super::body::{CallHeader, code};
use super::function::{FunctionPrinter, Operand};
use super::operators::FAST_MATH;
use super::refusal::{Refusal, Result, entry, keyword};
use super::stream::Fields;
use super::text::{If, put};
use super::types::{Form, TypeRef};

impl FunctionPrinter<'_, '_> {
    /// Writes a terminator or a pad, and returns the type of any result.
    pub(super) fn control(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<Option<TypeRef>> {
        match code {
            code::UNREACHABLE => put!(self.out.text, "unreachable"),
            code::RET if fields.is_empty() => put!(self.out.text, "ret void"),
            code::RET => self.typed("ret ", self.operand(fields)?)?,
            code::RESUME => self.typed("resume ", self.operand(fields)?)?,
            code::BR if fields.0.len() == 1 => self.block("br label ", fields.next()?)?,
            code::BR => {
                let [if_true, if_false, condition] = fields.array()?;
                self.untyped("br i1 ", self.absolute(condition))?;
                self.block(", label ", if_true)?;
                self.block(", label ", if_false)?;
            }
            code::SWITCH => self.switch(fields)?,
            code::INDIRECT_BR => {
                self.typed("indirectbr ", self.operand_of(fields.next()?, fields)?)?;
                self.blocks(", ", fields.rest())?;
            }
            code::CATCH_RET => {
                self.untyped("catchret from ", self.absolute(fields.next()?))?;
                self.block(" to label ", fields.next()?)?;
            }
            code::CLEANUP_RET => {
                self.untyped("cleanupret from ", self.absolute(fields.next()?))?;
                self.unwind_target(fields)?;
            }
            code::LANDING_PAD => return self.landing_pad(fields).map(Some),
            code::CATCH_SWITCH | code::CATCH_PAD | code::CLEANUP_PAD => return self.funclet(code, fields).map(Some),
            _ => return Err(Refusal::Unknown("instruction", code)),
        }
        Ok(None)
    }

    fn switch(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let condition = self.operand_of(fields.next()?, fields)?;
        self.typed("switch ", condition)?;
        self.block(", label ", fields.next()?)?;
        put!(self.out.text, " [");
        while !fields.is_empty() {
            let [id, block] = fields.array()?;
            self.typed("\n    ", Operand { id, ty: condition.ty })?;
            self.block(", label ", block)?;
        }
        put!(self.out.text, "\n  ]");
        Ok(())
    }

    fn blocks(&mut self, before: &str, blocks: &[u64]) -> Result<()> {
        put!(self.out.text, before, "[");
        for (index, &block) in blocks.iter().enumerate() {
            self.block(if index == 0 { "label " } else { ", label " }, block)?;
        }
        put!(self.out.text, "]");
        Ok(())
    }

    fn unwind_target(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        put!(self.out.text, If(fields.is_empty(), " unwind to caller"));
        fields.optional().map_or(Ok(()), |block| self.block(" unwind label ", block))
    }

    fn landing_pad(&mut self, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let [ty, is_cleanup, count] = fields.array()?;
        put!(self.out.text, "landingpad ", self.out.module.types.name(ty)?, If(is_cleanup != 0, " cleanup"));
        for _ in 0..count {
            let clause = keyword(&[" catch ", " filter "], fields.next()?, "clause")?;
            self.typed(clause, self.operand(fields)?)?;
        }
        Ok(ty)
    }

    fn funclet(&mut self, code: u64, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let [parent, count] = fields.array()?;
        let name = match code {
            code::CATCH_SWITCH => "catchswitch within ",
            code::CATCH_PAD => "catchpad within ",
            _ => "cleanuppad within ",
        };
        self.untyped(name, self.absolute(parent))?;
        if code == code::CATCH_SWITCH {
            self.blocks(" ", fields.take(count)?)?;
            self.unwind_target(fields)?;
        } else {
            put!(self.out.text, " [");
            (0..count).try_for_each(|index| self.typed(if index == 0 { "" } else { ", " }, self.operand(fields)?))?;
            put!(self.out.text, "]");
        }
        self.out.module.types.named(b"token")
    }

    pub(super) fn call(&mut self, code: u64, record: usize, fields: &mut Fields<'_>) -> Result<TypeRef> {
        let (module, header) = (self.out.module, CallHeader::read(code, fields)?);
        let ((result, params, is_variadic), attrs) = (header.signature(module)?, module.attrs.list(header.attrs)?);
        let callee = self.operand(fields)?;
        let name = match code {
            code::CALL => "call",
            code::INVOKE => "invoke",
            _ => "callbr",
        };
        put!(self.out.text, header.tail, name);
        self.out.text.flags(header.fast_math, FAST_MATH)?;
        self.out.calling_convention(header.convention);
        put!(self.out.text, attrs.result());
        if let (&Form::Ptr(space), code::CALL | code::INVOKE) = (module.types.form(callee.ty)?, code) {
            self.out.code_address_space(space);
        }
        self.typed(" ", Operand { ty: if is_variadic { header.ty } else { result }, ..callee })?;

        put!(self.out.text, "(");
        let mut position = 0;
        while position < params.len() || is_variadic && !fields.is_empty() {
            let argument = match params.get(position) {
                Some(&ty) => self.operand_of(ty, fields)?,
                None => self.operand(fields)?,
            };
            put!(self.out.text, If(position > 0, ", "), module.types.name(argument.ty)?, attrs.param(position), " ");
            match module.types.form(argument.ty)? {
                Form::Metadata => self.out.metadata(argument.id)?,
                _ => self.out.value(argument.id)?,
            }
            position += 1;
        }
        let forwards_rest = self.body.is_variadic && header.tail == "musttail ";
        put!(self.out.text, If(forwards_rest, if position == 0 { "..." } else { ", ..." }), ")", attrs.function());
        self.bundles(record)?;

        if let Some((normal, others)) = header.targets {
            self.block(" to label ", normal)?;
            if code == code::INVOKE { self.unwind_target(&mut Fields(others))? } else { self.blocks(" ", others)? }
        }
        Ok(result)
    }

    /// The bundles that are stored just before the record of a call.
    fn bundles(&mut self, call: usize) -> Result<()> {
        /// Stands in place of an operand's distance, before that of some metadata.
        const METADATA_FOLLOWS: u64 = 1 << 31;
        let records = &self.body.records;
        let first = call - (0..call).rev().take_while(|&record| records.get(record).0 == code::BUNDLE).count();
        for record in first..call {
            let fields = &mut records.get(record).1;
            let tag = entry(&self.out.module.bundle_tags, fields.next()?, "bundle tag")?;
            put!(self.out.text, if record == first { " [ " } else { ", " }, &tag[..], "(");
            let mut before = "";
            while let Some(&next) = fields.0.first() {
                if next == METADATA_FOLLOWS {
                    let [_, distance] = fields.array()?;
                    put!(self.out.text, before, "metadata ");
                    self.out.metadata(self.absolute(distance))?;
                } else {
                    self.typed(before, self.operand(fields)?)?;
                }
                before = ", ";
            }
            put!(self.out.text, ")", If(record + 1 == call, " ]"));
            self.out.text.check_size()?;
        }
        Ok(())
    }
}
