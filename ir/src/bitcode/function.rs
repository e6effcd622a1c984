//! Writes a defined function: its blocks, what surrounds each instruction, and the operands of instructions.

use super::DebugInfo;
use super::body::{Body, Instruction, code};
use super::printer::Printer;
use super::refusal::{Result, entry};
use super::stream::Fields;
use super::text::put;
use super::types::TypeRef;

/// A value with its type.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub(super) id: u64,
    pub(super) ty: TypeRef,
}

/// A [`Printer`] inside a function.
pub(super) struct FunctionPrinter<'a, 't> {
    pub(super) out: Printer<'a, 't>,
    pub(super) body: &'a Body<'a>,
}

impl<'a> FunctionPrinter<'a, '_> {
    pub(super) fn function(&mut self, id: usize) -> Result<()> {
        let body = self.body;
        put!(self.out.text, "\ndefine");
        self.out.function_header(id)?;
        self.out.attachments(" ", body.own_attachments.map_or(Fields(&[]), |record| body.attachments.get(record).1))?;
        put!(self.out.text, " {");
        let (mut blocks, mut starts_block, mut location) = (body.blocks.iter().enumerate(), true, None);
        for (index, instruction) in body.instructions.iter().enumerate() {
            if starts_block && let Some((number, name)) = blocks.next() {
                let name = &body.scope.name(name)[1..];
                if number > 0 || !name[0].is_ascii_digit() {
                    put!(self.out.text, "\n", name, ":");
                }
                put!(self.out.text, "\n");
            }
            let end = body.instructions.get(index + 1).map_or(body.records.len(), |next| next.record);
            self.line(instruction, end, &mut location)?;
            starts_block = instruction.ends_block;
        }
        put!(self.out.text, "}\n");
        Ok(())
    }

    /// An instruction, with the debug records and the location that are stored after it and before `end`.
    fn line(&mut self, instruction: &Instruction, end: usize, location: &mut Option<Fields<'a>>) -> Result<()> {
        let (body, mut has_location) = (self.body, false);
        for (code, fields) in (instruction.record + 1..end).map(|record| body.records.get(record)) {
            let is_skipped = self.out.module.debug_info == DebugInfo::Skipped;
            match code {
                code::DBG_VALUE..=code::DBG_DECLARE_VALUE if is_skipped => put!(self.out.text, "\n"),
                _ if is_skipped => {}
                code::LOCATION => (has_location, *location) = (true, Some(fields)),
                code::SAME_LOCATION => has_location = true,
                code::DBG_VALUE..=code::DBG_DECLARE_VALUE => self.debug_record(code, fields, instruction)?,
                _ => {}
            }
        }
        put!(self.out.text, "  ");
        if instruction.has_result {
            self.out.value(self.out.next_value())?;
            put!(self.out.text, " = ");
        }
        let result = self.instruction(instruction.record)?;
        self.out.results.extend(result.filter(|_| instruction.has_result));
        if let Some(location) = location.filter(|_| has_location) {
            put!(self.out.text, ", !dbg ");
            self.out.inline_location(location)?;
        }
        if let Some(record) = instruction.attachments {
            self.out.attachments(", ", Fields(&body.attachments.get(record as usize).1.0[1..]))?;
        }
        put!(self.out.text, "\n");
        self.out.text.check_size()
    }

    fn debug_record(&mut self, code: u64, mut fields: Fields<'_>, before: &Instruction) -> Result<()> {
        let location = fields.next()?;
        let name = match code {
            code::DBG_DECLARE => "declare",
            code::DBG_DECLARE_VALUE => "declare_value",
            code::DBG_ASSIGN => "assign",
            code::DBG_LABEL => "label",
            _ => "value",
        };
        put!(self.out.text, "    #dbg_", name, "(");
        if code == code::DBG_LABEL {
            self.out.list([fields.next()?, location], Printer::metadata)?;
        } else {
            let [variable, expression, value] = fields.array()?;
            if code == code::DBG_SIMPLE_VALUE {
                // It counts back from after the instruction, whose own result it may be in unreachable code.
                let id = self.absolute(value.wrapping_sub(before.has_result.into()));
                match self.out.type_of(id) {
                    Ok(ty) => self.out.typed_as(ty, id)?,
                    Err(_) if id == self.out.next_value() => put!(self.out.text, "!{}"),
                    Err(refusal) => return Err(refusal),
                }
            } else {
                self.out.metadata(value)?;
            }
            put!(self.out.text, ", ");
            if code == code::DBG_ASSIGN {
                let [assignment, address_expression, address] = fields.array()?;
                self.out.list(
                    [variable, expression, assignment, address, address_expression, location],
                    Printer::metadata,
                )?;
            } else {
                self.out.list([variable, expression, location], Printer::metadata)?;
            }
        }
        put!(self.out.text, ")\n");
        fields.finish()
    }

    /// The number of a value, from how far it lies before the next result. That wraps for a later one.
    #[inline]
    pub(super) fn absolute(&self, distance: u64) -> u64 {
        (self.out.next_value() as u32).wrapping_sub(distance as u32).into()
    }

    /// Takes an operand whose type is stored only if it is defined later.
    #[inline]
    pub(super) fn operand(&self, fields: &mut Fields<'_>) -> Result<Operand> {
        let id = self.absolute(fields.next()?);
        Ok(Operand { id, ty: if id < self.out.next_value() { self.out.type_of(id)? } else { fields.next()? } })
    }

    /// Takes an operand whose type goes without saying.
    #[inline]
    pub(super) fn operand_of(&self, ty: TypeRef, fields: &mut Fields<'_>) -> Result<Operand> {
        Ok(Operand { id: self.absolute(fields.next()?), ty })
    }

    /// Writes `before`, and then an operand with its type.
    #[inline]
    pub(super) fn typed(&mut self, before: &str, operand: Operand) -> Result<()> {
        put!(self.out.text, before);
        self.out.typed_as(operand.ty, operand.id)
    }

    /// Writes `before`, and then an operand without its type.
    #[inline]
    pub(super) fn untyped(&mut self, before: &str, id: u64) -> Result<()> {
        put!(self.out.text, before);
        self.out.value(id)
    }

    /// Writes `before`, and then the name of a block.
    #[inline]
    pub(super) fn block(&mut self, before: &str, block: u64) -> Result<()> {
        put!(self.out.text, before, self.body.scope.name(entry(&self.body.blocks, block, "block")?));
        self.out.text.check_size()
    }
}
