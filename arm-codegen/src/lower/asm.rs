//! Inline assembly. Its operands get fixed registers here, so that it is an ordinary site with a finished text.

use attributor_ir::{self as ir, Id, Type, TypeId, Value};

use super::constraint::{self, Constraint, Direction};
use super::{Lowerer, Result, unsupported};
use crate::Error;
use crate::build::{Field, Parts, Pointer, Shape, Sign};
use crate::mir::{Class, Fixed, FrameRegisters, Op, Reg, RegSet, Site, SiteKind};
use crate::plan::names;
use crate::target::Fpu;

/// Where an operand is while the assembly runs.
#[derive(Clone, Debug)]
enum Assignment {
    /// Consecutive core or single registers, one for each word.
    Registers(Parts),
    /// At the address in this register.
    Memory(Reg),
    Immediate(i64),
    Symbol(String),
}

struct Operand<'a> {
    constraint: Constraint<'a>,
    /// The type of the value, or of the memory.
    shape: &'a Shape,
    argument: Option<Value>,
    /// Whether the assembly gets the address of the argument's memory, and not a value that is loaded or stored.
    is_in_memory: bool,
    assignment: Option<Assignment>,
}

/// The registers that inputs and outputs have taken so far.
#[derive(Default)]
struct Taken {
    by_inputs: RegSet,
    by_outputs: RegSet,
}

impl<'a> Lowerer<'a> {
    pub(super) fn inline_asm(
        &mut self,
        template: &[u8],
        constraints: &'a str,
        call: &ir::Call,
        result: TypeId,
    ) -> Result<Parts> {
        self.code.function.needs.changes_fpu_state |= constraint::clobbers_fpu_state(constraints);
        let (constraints, clobbers) = constraint::parse(constraints);
        let absent = if self.plan.target.fpu == Fpu::None { RegSet::VFP } else { RegSet::EMPTY };
        let clobbers = clobbers - RegSet::of(&[Reg::SP, Reg::PC]) - absent;
        let mut operands = self.asm_operands(constraints, call, result)?;
        self.assign_operands(&mut operands, clobbers)?;

        let mut site = Site::new(SiteKind::Asm(self.code.function.asm.next_id()));
        for operand in &operands {
            match operand.constraint.tied_to().and_then(|output| operands.get(output)) {
                Some(output) if output.is_in_memory => self.initialise(output, operand)?,
                _ => self.feed(operand, &mut site)?,
            }
        }
        site.clobbers = clobbers;
        let unique = format!("{}_{}", self.id.index(), self.code.function.asm.len());
        self.code.function.asm.push(fill_template(template, &operands, &unique)?);
        let id = self.code.function.sites.next_id();
        self.code.site(site);

        let mut parts = Parts::new();
        for operand in operands.iter().filter(|operand| operand.constraint.direction != Direction::Input) {
            let Some(Assignment::Registers(regs)) = &operand.assignment else { continue };
            let field = field_of(operand.shape)?;
            let outputs: Parts = self.carriers(field, regs).into_iter().map(|reg| self.code.output(id, reg)).collect();
            let words = self.code.words_of(&outputs);
            let is_direct = self.code.classes(operand.shape).into_iter().eq(outputs.iter().map(|part| part.class()));
            let value = if is_direct && field.lanes.is_none() { outputs } else { self.code.unpack(field, &words) };
            match operand.argument {
                Some(address) => {
                    let pointer = Pointer::new(self.word(address)?, operand.shape.align);
                    self.code.store(operand.shape, &value, pointer);
                }
                None => parts.extend(value),
            }
        }
        let site = &self.code.function.sites[id];
        ensure_apart(&site.inputs)?;
        ensure_apart(&site.outputs)?;
        Ok(parts)
    }

    /// Pairs each constraint with its argument, or with its member of the result.
    fn asm_operands(
        &self,
        constraints: Vec<Constraint<'a>>,
        call: &ir::Call,
        result: TypeId,
    ) -> Result<Vec<Operand<'a>>> {
        let is_result = |each: &Constraint| each.direction != Direction::Input && !each.is_indirect;
        let results = match &self.module[result] {
            Type::Void => Vec::new(),
            Type::Struct(members) if constraints.iter().filter(|each| is_result(each)).count() > 1 => {
                members.fields.to_vec()
            }
            _ => vec![result],
        };
        let (mut results, args) = (results.into_iter(), self.body[call.args].iter().copied().enumerate());
        // An intrinsic's metadata is already in its template.
        let mut args = args.filter(|&(_, arg)| self.type_of(arg) != TypeId::METADATA);
        let mismatch = || Error::new("the constraints of this inline assembly do not match its type");
        let mut operands = Vec::new();
        for (index, &constraint) in constraints.iter().enumerate() {
            operands.push(if is_result(&constraint) {
                let shape = self.shape(results.next().ok_or_else(mismatch)?)?;
                Operand { constraint, shape, argument: None, is_in_memory: false, assignment: None }
            } else {
                let (position, arg) = args.next().ok_or_else(mismatch)?;
                let pointee = self.module[self.module[call.attrs].param(position)].element_type;
                let is_tied = constraints.iter().any(|each| each.tied_to() == Some(index));
                self.argument_operand(constraint, arg, pointee.filter(|_| constraint.is_indirect), is_tied)?
            });
        }
        if results.next().is_some() || args.next().is_some() { Err(mismatch()) } else { Ok(operands) }
    }

    /// An operand that may be a register or memory is a register if an input is tied to it, as in "+rm" and "+g".
    fn argument_operand(
        &self,
        written: Constraint<'a>,
        arg: Value,
        pointee: Option<TypeId>,
        is_tied: bool,
    ) -> Result<Operand<'a>> {
        let is_number = |ty: TypeId| matches!(self.module[ty], Type::Int(..=64) | Type::Ptr { .. } | Type::Float(_));
        let in_register =
            written.in_register(self.code.function.isa).filter(|_| is_tied && pointee.is_some_and(is_number));
        let is_in_memory = written.is_indirect && written.allows_memory() && in_register.is_none();
        let shape = self.shape(pointee.filter(|_| !is_in_memory).unwrap_or(self.type_of(arg)))?;
        Ok(Operand {
            constraint: in_register.unwrap_or(written),
            shape,
            argument: Some(arg),
            is_in_memory,
            assignment: None,
        })
    }

    /// Puts `input` into the memory of the `output` that it is tied to.
    fn initialise(&mut self, output: &Operand, input: &Operand) -> Result<()> {
        let (Some(address), Some(value)) = (output.argument, input.argument) else { return Ok(()) };
        let mut parts = self.value(value)?;
        if input.constraint.is_indirect {
            parts = self.code.load(input.shape, Pointer::new(parts[0], 1), Sign::Unsigned);
        }
        let pointer = Pointer::new(self.word(address)?, 1);
        self.code.store(input.shape, &parts, pointer);
        Ok(())
    }

    fn assign_operands(&mut self, operands: &mut [Operand], clobbers: RegSet) -> Result<()> {
        let mut reserved = clobbers | RegSet::of(&[Reg::SP, Reg::PC]);
        if self.plan.target.reserves_r9 {
            reserved |= Reg::core(9).units();
        }
        let mut taken = Taken::default();
        let is_tied: Vec<bool> = (0..operands.len())
            .map(|index| operands.iter().any(|each| each.constraint.tied_to() == Some(index)))
            .collect();
        // Named registers first, as they have no choice.
        let mut order: Vec<usize> = (0..operands.len()).collect();
        order.sort_by_key(|&index| {
            (operands[index].constraint.tied_to().is_some(), !operands[index].constraint.codes.starts_with('{'))
        });
        for index in order {
            operands[index].assignment = match operands[index].constraint.tied_to() {
                Some(output) => operands.get(output).and_then(|output| output.assignment.clone()),
                None => Some(self.assign(&operands[index], is_tied[index], reserved, &mut taken)?),
            };
        }
        Ok(())
    }

    fn assign(&mut self, operand: &Operand, is_tied: bool, reserved: RegSet, taken: &mut Taken) -> Result<Assignment> {
        let (Operand { constraint, shape, .. }, isa) = (operand, self.code.function.isa);
        if let Some(arg) = operand.argument.filter(|_| !constraint.is_indirect) {
            let (parts, bits) = (self.value(arg)?, field_of(shape)?.bits());
            match self.code.function.constant(parts[0]).copied() {
                Some(Op::Const { value, .. }) if bits <= 64 => {
                    let high = parts.get(1).map_or(Some(0), |&high| self.code.as_int(high)).unwrap_or(0);
                    let unused = if bits == 1 { 0 } else { 64 - bits };
                    let whole = (i64::from(high) << 32 | i64::from(value)) << unused >> unused;
                    if constraint.allows_immediate(isa, whole as u32) {
                        return Ok(Assignment::Immediate(whole));
                    }
                }
                Some(Op::Address { symbol, addend, .. }) if constraint.allows_symbol() => {
                    let name = names::symbol(self.module, symbol);
                    return Ok(Assignment::Symbol(if addend == 0 {
                        name.to_string()
                    } else {
                        format!("{name}{addend:+}")
                    }));
                }
                _ => {}
            }
        }
        let is_address = operand.is_in_memory;
        let (allowed, words) = if is_address {
            (RegSet::general(isa), 1)
        } else {
            (constraint.registers(isa)?, field_of(shape)?.bits().div_ceil(32))
        };
        let is_input = is_address || is_tied || constraint.direction != Direction::Output;
        let is_output = constraint.direction != Direction::Input;
        let class = if allowed.intersects(RegSet::CORE) { Class::Core } else { Class::Single };
        let run = |first: Reg| (first.number()..first.number() + words).map(|number| Reg::physical(class, number));
        let first = if constraint.codes.starts_with('{') {
            allowed
                .regs(class)
                .next()
                .filter(|first| first.number() + words <= if class == Class::Core { 15 } else { 32 })
        } else {
            let busy_if = |condition: bool, regs| if condition { regs } else { RegSet::EMPTY };
            let free = allowed
                - reserved
                - busy_if(is_input, taken.by_inputs)
                - busy_if(is_output || is_address, taken.by_outputs);
            let fits = |&first: &Reg| {
                (isa.is_thumb1() || first.number().is_multiple_of(words.next_power_of_two()))
                    && first.number() + words <= 32
                    && run(first).all(|reg| free.contains(reg))
            };
            // The frame may need these.
            let FrameRegisters { frame_pointer, base_pointer } = self.code.function.needs.frame_registers;
            let is_precious = |first: &Reg| run(*first).any(|reg| reg == frame_pointer || reg == base_pointer);
            free.regs(class).filter(fits).min_by_key(is_precious)
        };
        let Some(first) = first.filter(|_| class == Class::Core || self.plan.target.fpu != Fpu::None) else {
            return Err(Error::new(format!("no register is left for the constraint `{}`", constraint.codes)));
        };
        let regs: RegSet = run(first).collect();
        if is_input {
            taken.by_inputs |= regs;
        }
        if is_output || is_address {
            taken.by_outputs |= regs;
        }
        Ok(if is_address { Assignment::Memory(first) } else { Assignment::Registers(run(first).collect()) })
    }

    /// The registers through which a value enters or leaves `regs`: a double uses both its halves at once.
    fn carriers(&self, field: Field, regs: &[Reg]) -> Parts {
        match (self.code.parts_of(field.scalar).0, regs[0].class()) {
            (Class::Double, Class::Single) if field.lanes.is_none() => {
                Parts::from_slice(&[Reg::double(regs[0].number() / 2)])
            }
            _ => regs.into(),
        }
    }

    /// Adds what `operand` reads to the inputs of `site`.
    fn feed(&mut self, operand: &Operand, site: &mut Site) -> Result<()> {
        match (&operand.assignment, operand.argument) {
            (&Some(Assignment::Memory(reg)), Some(address)) => {
                site.inputs.push(Fixed { value: self.word(address)?, reg })
            }
            (Some(Assignment::Registers(regs)), Some(arg)) if operand.constraint.direction == Direction::Input => {
                let (field, mut parts) = (field_of(operand.shape)?, self.value(arg)?);
                if operand.constraint.is_indirect {
                    parts = self.code.load(operand.shape, Pointer::new(parts[0], operand.shape.align), Sign::Unsigned);
                }
                let carriers = self.carriers(field, regs);
                if !parts.iter().map(|part| part.class()).eq(carriers.iter().map(|reg| reg.class()))
                    || field.lanes.is_some()
                {
                    let words = self.code.pack(field, &parts);
                    parts = words.chunks(1).map(|word| self.code.part_of_words(regs[0].class(), word)).collect();
                }
                // The stack pointer is where it is.
                let inputs = parts.into_iter().zip(carriers).filter(|&(_, reg)| reg != Reg::SP);
                site.inputs.extend(inputs.map(|(value, reg)| Fixed { value, reg }));
            }
            _ => {}
        }
        Ok(())
    }
}

/// Named registers can collide, and so can a wide value and the register after its first.
fn ensure_apart(operands: &[Fixed]) -> Result<()> {
    let mut taken = RegSet::EMPTY;
    for (index, operand) in operands.iter().enumerate() {
        if taken.overlaps(operand.reg) && !operands[..index].contains(operand) {
            return Err(Error::new(format!("two operands of this inline assembly both need {}", operand.reg)));
        }
        taken |= operand.reg.units();
    }
    Ok(())
}

fn field_of(shape: &Shape) -> Result<Field> {
    match shape.fields[..] {
        [field] if field.bits() <= 128 => Ok(field),
        _ => unsupported("an aggregate as an operand of inline assembly"),
    }
}

/// Replaces `$N`, `${N:modifier}` and the other escapes in `template`.
fn fill_template(mut template: &[u8], operands: &[Operand], unique: &str) -> Result<Vec<u8>> {
    let mut text = Vec::with_capacity(template.len());
    while let Some(dollar) = template.iter().position(|&byte| byte == b'$') {
        text.extend_from_slice(&template[..dollar]);
        let rest = &template[dollar + 1..];
        let length = match rest.first() {
            Some(b'{') => rest.iter().position(|&byte| byte == b'}').map_or(rest.len(), |end| end + 1),
            _ => rest.iter().take_while(|byte| byte.is_ascii_digit()).count().max(1).min(rest.len()),
        };
        let escape = String::from_utf8_lossy(&rest[..length]);
        let (number, modifier) =
            escape.trim_matches(['{', '}']).split_once(':').unwrap_or((escape.trim_matches(['{', '}']), ""));
        let assignment = number.parse().ok().and_then(|index: usize| operands.get(index)?.assignment.as_ref());
        let replacement = match (number, modifier) {
            ("$", _) => Some("$".to_owned()),
            ("(", _) => Some("{".to_owned()),
            (")", _) => Some("}".to_owned()),
            ("", "uid") => Some(unique.to_owned()),
            ("", "comment") => Some("@".to_owned()),
            ("", "private") => Some(".L".to_owned()),
            _ => assignment.and_then(|assignment| spell(assignment, modifier)),
        };
        let Some(replacement) = replacement else {
            return unsupported(format_args!("`${escape}` in this inline assembly"));
        };
        text.extend_from_slice(replacement.as_bytes());
        template = &rest[length..];
    }
    text.extend_from_slice(template);
    Ok(text)
}

fn spell(assignment: &Assignment, modifier: &str) -> Option<String> {
    Some(match (assignment, modifier) {
        (Assignment::Immediate(value), "" | "P" | "q") => format!("#{value}"),
        (Assignment::Immediate(value), "c" | "a") => value.to_string(),
        (Assignment::Immediate(value), "n") => value.wrapping_neg().to_string(),
        (Assignment::Immediate(value), "B") => (!value).to_string(),
        (Assignment::Immediate(value), "L") => (value & 0xffff).to_string(),
        (Assignment::Symbol(name), "" | "c" | "a") => name.clone(),
        (Assignment::Memory(base), "" | "a" | "A") => format!("[{base}]"),
        (Assignment::Memory(base), "m") => base.to_string(),
        (Assignment::Registers(regs), _) if regs[0].class() == Class::Core => match modifier {
            "" | "Q" => regs[0].to_string(),
            "H" | "R" => regs.get(1)?.to_string(),
            "a" => format!("[{}]", regs[0]),
            "M" => format!("{{{}}}", regs.iter().map(Reg::to_string).collect::<Vec<_>>().join(", ")),
            _ => return None,
        },
        (Assignment::Registers(regs), _) => match (modifier, regs.len(), regs[0].number()) {
            ("" | "P" | "q", 1, _) => regs[0].to_string(),
            ("y", 1, number) => format!("d{}[{}]", number / 2, number % 2),
            ("" | "P" | "q", 2, number) | ("e", 4, number) => format!("d{}", number / 2),
            ("f", 4, number) => format!("d{}", number / 2 + 1),
            ("" | "P" | "q", 4, number) => format!("q{}", number / 4),
            _ => return None,
        },
        _ => return None,
    })
}
