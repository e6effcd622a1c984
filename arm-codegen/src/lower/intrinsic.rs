//! Intrinsics that touch memory, the stack or the processor. Those that only compute are in [`super::lane_intrinsic`].

use attributor_ir::{
    self as ir, Align, BinaryOp, Constant, GlobalId, InstFlags, InstId, Module, Operand, TypeId, Value,
};
use smallvec::smallvec;

use super::processor::Instruction;
use super::{Flow, Lowerer, Result, arithmetic, lane_intrinsic, register, unsupported};
use crate::build::{Argument, Convention, Overlap, Parts, Pointer, Request, Sign};
use crate::mir::{Callee, Class, Op, Reg, Runtime, Symbol, SystemOp, Width};
use crate::target::{Fpu, Os};

/// An inline copy or fill is unrolled, up to this many bytes.
const LONGEST_INLINE: u32 = 1 << 16;

/// The only rounding mode of the run-time library's floats, as C numbers it.
const ROUND_TO_NEAREST: u32 = 1;

/// The name of an intrinsic without `llvm.` and the types at its end.
pub fn name_of(module: &Module, intrinsic: GlobalId) -> &str {
    let name = &module[intrinsic].name.as_bytes()["llvm.".len()..];
    let starts_type = |at: &[u8]| matches!(at, [b'.', b'i' | b'f' | b'p' | b'v', b'0'..=b'9']);
    str::from_utf8(&name[..name.windows(3).position(starts_type).unwrap_or(name.len())]).unwrap_or_default()
}

/// Whether an intrinsic only tells the optimiser something.
fn is_annotation(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name);
    matches!(stem, "lifetime" | "dbg" | "assume" | "donothing" | "sideeffect" | "pseudoprobe" | "var" | "fake")
        || matches!(name, "experimental.noalias.scope.decl" | "invariant.end" | "va_end" | "codeview.annotation")
}

impl Lowerer<'_> {
    pub(super) fn is_annotation(&self, inst: InstId) -> bool {
        let callee = self.body[inst].op.call().map(|call| self.body[call].callee.kind());
        let Some(Operand::Global(callee)) = callee else { return false };
        self.module[callee].is_intrinsic() && is_annotation(name_of(self.module, callee))
    }

    pub(super) fn intrinsic(&mut self, inst: InstId, intrinsic: GlobalId, call: &ir::Call) -> Result<Flow> {
        let (name, ty, args) = (name_of(self.module, intrinsic), self.body[inst].ty, &self.body[call.args]);
        if is_annotation(name) {
            return Ok(Flow::Continues);
        }
        let parts = if name == "get.rounding" && self.unit.target.fpu == Fpu::None {
            smallvec![self.code.int(ROUND_TO_NEAREST)]
        } else if let Some(instruction) = Instruction::of(self.module, call) {
            self.inline_asm(instruction.template().as_bytes(), instruction.constraints, call, ty)?
        } else if let Some(register) = register::accessed_by(self.module, self.body, inst) {
            self.access_register(&register, call, ty)?
        } else if let Some(parts) = self.special(name, call, args)? {
            parts
        } else if let (Some(op), [.., vector]) = (name.strip_prefix("vector.reduce."), args) {
            self.reduce(op, &args[..args.len() - 1], *vector)?
        } else if args.is_empty() || !lane_intrinsic::may_be(self.module, self.module.signature(call.signature)) {
            return unsupported(format_args!("the intrinsic `llvm.{name}`"));
        } else {
            self.lanewise(ty, args, |code, scalar, lanes| lane_intrinsic::apply(code, name, scalar, lanes))?
        };
        // The verifier does not know every intrinsic's signature.
        if !parts.iter().map(|part| part.class()).eq(self.code.classes(self.shape(ty)?)) {
            return unsupported(format_args!("`llvm.{name}` with this type"));
        }
        self.results[inst] = parts;
        Ok(Flow::Continues)
    }

    fn immediate(&self, value: Value) -> Result<u32> {
        match self.module.constant(value) {
            Some(&Constant::Int(value)) => Ok(value as u32),
            _ => unsupported("a variable in place of an intrinsic's constant operand"),
        }
    }

    fn special(&mut self, name: &str, call: &ir::Call, args: &[Value]) -> Result<Option<Parts>> {
        let result = self.shape(self.module.signature(call.signature).ret)?;
        let mut every_word = |word: u32| (0..result.size.div_ceil(4)).map(|_| self.code.int(word)).collect();
        Ok(Some(match (name, args) {
            ("is.constant", _) | ("allow.runtime.check" | "allow.ubsan.check", _) => {
                every_word((name != "is.constant").into())
            }
            ("invariant.start", _) => every_word(0),
            ("objectsize", &[_, wants_least, ..]) => {
                every_word(if self.module.constant(wants_least) == Some(&Constant::Int(0)) { u32::MAX } else { 0 })
            }
            ("expect" | "expect.with.probability" | "annotation" | "ptr.annotation", &[value, ..])
            | ("launder.invariant.group" | "strip.invariant.group" | "ssa.copy" | "arithmetic.fence", &[value])
            | ("threadlocal.address", &[value]) => self.value(value)?,
            ("eh.typeid.for", &[type_info]) => {
                let selector = self.selector(type_info)?;
                smallvec![self.code.int(selector)]
            }
            ("thread.pointer", []) => smallvec![self.thread_pointer()],
            ("stacksave", []) => smallvec![self.code.stack_pointer()],
            ("frameaddress", &[depth]) => smallvec![self.frame_record(depth)?],
            ("returnaddress", &[depth]) => {
                let record = Pointer::new(self.frame_record(depth)?, 4);
                smallvec![self.code.load_part(Width::Word, record.plus(4))]
            }
            ("load.relative", &[base, offset]) => {
                let (base, offset) = (self.word(base)?, self.word(offset)?);
                let entry = Pointer::new(self.code.add(base, offset), 4);
                let distance = self.code.load_part(Width::Word, entry);
                smallvec![self.code.add(base, distance)]
            }
            _ => return Ok(self.effect(name, call, args)?.then(Parts::new)),
        }))
    }

    /// Lowers an intrinsic without a result, if it is one.
    fn effect(&mut self, name: &str, call: &ir::Call, args: &[Value]) -> Result<bool> {
        match (name, args) {
            ("memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline", &[to, source, size, volatile]) => {
                self.block_operation(name, call, [to, source, size, volatile])?;
            }
            ("va_start", &[list]) => {
                let (list, first) = (Pointer::new(self.word(list)?, 4), self.code.variadic_arguments());
                self.code.store_part(Width::Word, first, list);
            }
            ("va_copy", &[to, from]) => {
                let (to, from) = (Pointer::new(self.word(to)?, 4), Pointer::new(self.word(from)?, 4));
                self.code.copy_inline(to, from, 4, Overlap::Never);
            }
            ("stackrestore", &[saved]) => {
                let saved = self.word(saved)?;
                self.code.set_stack_pointer(saved);
            }
            ("prefetch", &[address, ..]) => {
                let base = self.word(address)?;
                self.code.emit(Op::Preload { base });
            }
            ("clear_cache", &[start, end]) if self.unit.target.os == Os::Linux => {
                let range = [self.word(start)?, self.word(end)?];
                self.code.call_on_words(Runtime::ClearCache, &range);
            }
            ("trap" | "ubsantrap" | "debugtrap", _) if self.has_trap_function(call) => self.call_trap_function(call)?,
            _ => {
                let op = match (name, args) {
                    ("trap" | "ubsantrap", _) => SystemOp::Trap,
                    ("debugtrap", []) => SystemOp::Breakpoint,
                    ("arm.clrex", []) => SystemOp::Clrex,
                    ("arm.dmb", &[option]) => SystemOp::Dmb(self.immediate(option)? as u8 & 15),
                    ("arm.dsb", &[option]) => SystemOp::Dsb(self.immediate(option)? as u8 & 15),
                    ("arm.isb", &[option]) => SystemOp::Isb(self.immediate(option)? as u8 & 15),
                    ("arm.hint", &[hint]) if let hint @ 0..=4 = self.immediate(hint)? => SystemOp::Hint(hint as u8),
                    _ => return Ok(false),
                };
                self.code.emit(Op::System(op));
            }
        }
        Ok(true)
    }

    fn has_trap_function(&self, call: &ir::Call) -> bool {
        self.module[self.module[call.attrs].function].string("trap-func-name").is_some_and(|name| !name.is_empty())
    }

    /// Calls the function of `-ftrap-function`. That of `llvm.ubsantrap` gets the number of the check.
    fn call_trap_function(&mut self, call: &ir::Call) -> Result<()> {
        let attrs = self.module[call.attrs].function;
        let name = self.module[attrs].string("trap-func-name").unwrap_or_default();
        let symbol = match self.module.global_named(name) {
            Some(global) => Symbol::Global(global),
            None if name.contains(char::is_control) => return unsupported("a trap function with such a name"),
            None => Symbol::TrapFunction(attrs),
        };
        let mut request = Request::new(Callee::Direct(symbol), Convention::BASE, self.shape(TypeId::VOID)?);
        request.may_unwind = false;
        for &check in &self.body[call.args] {
            let number = self.extended_word(Sign::Unsigned, check)?;
            request.args.push(Argument::Value(self.shape(TypeId::I32)?, smallvec![number]));
        }
        self.code.call(request);
        Ok(())
    }

    fn block_operation(&mut self, name: &str, call: &ir::Call, [to, source, size, volatile]: [Value; 4]) -> Result<()> {
        let (module, is_volatile) = (self.module, self.immediate(volatile)? != 0);
        let align = |position| module[module[call.attrs].param(position)].align.unwrap_or(Align::ONE);
        let (to, source) = (self.pointer(to, align(0), is_volatile)?, self.pointer(source, align(1), is_volatile)?);
        let size = self.extended_word(Sign::Unsigned, size)?;
        match (name, self.code.as_int(size)) {
            ("memcpy", _) => self.code.copy_memory(to, source, size, Overlap::Never),
            ("memmove", _) => self.code.copy_memory(to, source, size, Overlap::Possible),
            ("memset", _) => self.code.fill_memory(to, source.base, size),
            ("memcpy.inline", Some(size @ ..=LONGEST_INLINE)) => {
                self.code.copy_inline(to, source, size, Overlap::Never)
            }
            (_, Some(size @ ..=LONGEST_INLINE)) => self.code.fill_inline(to, source.base, size),
            _ => return unsupported(format_args!("`llvm.{name}` of a variable or huge size")),
        }
        Ok(())
    }

    /// The address of the frame record so many callers up. It holds the next one's address and the return address.
    fn frame_record(&mut self, depth: Value) -> Result<Reg> {
        self.code.function.needs.frame_record = true;
        let frame_pointer = self.code.function.needs.frame_registers.frame_pointer;
        let own = self.code.define(Class::Core, |dst| Op::copy(dst, frame_pointer));
        let depth = self.immediate(depth)?.min(1 << 16);
        Ok((0..depth).fold(own, |record, _| self.code.load_part(Width::Word, Pointer::new(record, 4))))
    }

    /// Folds the lanes of `vector` in order, after a starting value if there is one.
    fn reduce(&mut self, name: &str, start: &[Value], vector: Value) -> Result<Parts> {
        let (scalar, mut lanes) = (self.shape_of(vector)?.fields[0].scalar, self.lanes(vector)?.into_iter());
        let first = match start {
            &[start] => self.value(start)?,
            _ => lanes.next().unwrap_or_default(),
        };
        lanes.try_fold(first, |total, lane| {
            let op = match name {
                "add" => BinaryOp::Add,
                "mul" => BinaryOp::Mul,
                "and" => BinaryOp::And,
                "or" => BinaryOp::Or,
                "xor" => BinaryOp::Xor,
                "fadd" => BinaryOp::FAdd,
                "fmul" => BinaryOp::FMul,
                _ => {
                    let renamed =
                        [("fmax", "maxnum"), ("fmin", "minnum"), ("fmaximum", "maximum"), ("fminimum", "minimum")];
                    let name = renamed.into_iter().find(|pair| pair.0 == name).map_or(name, |pair| pair.1);
                    return lane_intrinsic::of_two(&mut self.code, name, scalar, &total, &lane);
                }
            };
            arithmetic::binary(&mut self.code, op, InstFlags::empty(), scalar, &total, &lane)
        })
    }
}
