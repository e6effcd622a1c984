//! A reference interpreter for the generated modules. It shares nothing with inference but the reader.

use attributor_ir::{
    Attr, BinaryOp, BlockId, Body, CallId, Constant, GlobalId, Id, InstFlags, InstId, IntPredicate, ModRef, Module, Op,
    Operand, Ordering, TypeId,
};

use crate::claims::Claims;
use crate::generate::Choices;
use crate::memory::{Memory, Pointer, Storage, Value};
use crate::observer::Observer;

const FUEL: u32 = 20_000;
const FIXED_PARAMS: usize = 3;
const MAX_DEPTH: usize = 24;
/// An 8-bit counter has repeated itself by then.
const MAX_TRIPS: u32 = 300;

/// Why an instruction does not hand control on.
enum Stop {
    Unwind,
    /// The run is over and was well defined: it exited, or would go on for ever.
    End,
    /// The run is undefined or too long, and so shows nothing more.
    Void,
}

type Outcome<T = Value> = Result<T, Stop>;

/// Calls an exported function with arguments and surroundings that `choices` decide. Returns the refuted claims.
pub fn run(module: &Module, claims: &[Claims], choices: Choices<'_>) -> Vec<(GlobalId, &'static str)> {
    let mut machine =
        Machine { module, memory: Memory::default(), observer: Observer::new(claims), choices, fuel: FUEL };
    machine.memory.allocate(Storage::Constant, Vec::new());
    for global in module.globals() {
        let (storage, cells) = match module[global].name.as_bytes() {
            b"numbers" => (Storage::Global, vec![Value::Int(0); 4]),
            b"cell" => (Storage::Global, vec![Value::pointer_to(0)]),
            b"digits" => (Storage::Constant, vec![Value::Int(1), Value::Int(2)]),
            // The object of `@opaque` holds the pointer that it has kept.
            b"opaque" => (Storage::Global, vec![Value::pointer_to(0)]),
            _ => (Storage::Constant, Vec::new()),
        };
        machine.memory.allocate(storage, cells);
    }
    if !matches!(machine.call_exported(), Err(Stop::Void)) {
        machine.observer.confirm();
    }
    machine.observer.confirmed
}

struct Machine<'a> {
    module: &'a Module,
    memory: Memory,
    observer: Observer<'a>,
    choices: Choices<'a>,
    fuel: u32,
}

struct Activation<'a> {
    body: &'a Body,
    args: Vec<Value>,
    results: Vec<Value>,
    allocas: Vec<usize>,
}

impl<'a> Machine<'a> {
    fn call_exported(&mut self) -> Outcome {
        let module = self.module;
        let is_exported = |&global: &GlobalId| module.body(global).is_some() && !module[global].linkage.is_local();
        let function = self.choices.pick(&module.globals().filter(is_exported).collect::<Vec<_>>());
        let [first, second] = [(); 2].map(|()| {
            let cells = vec![Value::pointer_to(0); self.choices.pick(&[4, 4, 1, 2])];
            let fresh = self.memory.allocate(Storage::Heap, cells);
            let further = Value::Pointer(Pointer { object: self.memory.0.len() - 1, offset: 4, tags: Vec::new() });
            let others = [
                fresh.clone(),
                fresh.clone(),
                fresh,
                further,
                Value::pointer_to(0),
                Value::pointer_to(1),
                Value::Poison,
            ];
            self.choices.pick(&others)
        });
        let second = if self.choices.below(4) == 3 { first.clone() } else { second };
        let integer = self.choices.pick(&[0, 1, 2, 3, -1, 77].map(Value::Int));
        let variadic = first.clone();
        self.call(function, vec![first, second, integer, variadic])
    }

    fn call(&mut self, function: GlobalId, mut args: Vec<Value>) -> Outcome {
        let Some(body) = self.module.body(function) else { return self.call_outside(function, &args) };
        let attrs = &self.module[self.module[function].as_function().ok_or(Stop::Void)?.attrs];
        let mut allocas = Vec::new();
        for (index, arg) in args.iter_mut().enumerate() {
            let attrs = &self.module[attrs.param(index)];
            if attrs.byval.is_some() {
                let second = self.offset(arg.clone(), Some(4), InstFlags::empty());
                let cells =
                    vec![self.cell(arg, 4, ModRef::READ)?.clone(), self.cell(&second, 4, ModRef::READ)?.clone()];
                allocas.push(self.memory.0.len());
                *arg = self.memory.allocate(Storage::Stack, cells);
            }
            let is_misaligned = |bits: i32| attrs.align.is_some_and(|align| bits % align.bytes() as i32 != 0);
            if arg.bits().is_some_and(|bits| attrs.has(Attr::NonNull) && bits == 0 || is_misaligned(bits)) {
                *arg = Value::Poison;
            }
            require(!attrs.has(Attr::NoUndef) || *arg != Value::Poison)?;
        }
        if self.observer.depth() == MAX_DEPTH {
            self.observer.overflow();
            return Err(Stop::End);
        }
        self.observer.enter(function, &mut args[..FIXED_PARAMS], &self.memory);
        let mut activation = Activation { body, args, results: vec![Value::Poison; body.insts().len()], allocas };
        let outcome = self.run_blocks(&mut activation);
        if matches!(outcome, Ok(_) | Err(Stop::Unwind)) {
            activation.allocas.iter().for_each(|&object| self.memory.0[object].is_live = false);
            self.observer.leave(outcome.as_ref().ok(), &self.memory);
        }
        outcome
    }

    fn call_outside(&mut self, function: GlobalId, args: &[Value]) -> Outcome {
        self.observer.use_hidden_state();
        match self.module[function].name.as_bytes() {
            b"malloc" if self.choices.below(5) == 4 => Ok(Value::pointer_to(0)),
            b"malloc" => Ok(self.memory.allocate(Storage::Heap, vec![Value::Poison; 2])),
            b"free" => self.free(&args[0]).map(|()| Value::Poison),
            b"raise" => {
                self.observer.confirm();
                Err(Stop::Unwind)
            }
            _ => self.do_anything(object_of(function), &args[0]),
        }
    }

    /// What `@opaque` does with its argument, or with the one that it kept in `own`.
    fn do_anything(&mut self, own: usize, arg: &Value) -> Outcome {
        self.observer.synchronise();
        self.observer.confirm();
        let kept = std::mem::replace(&mut self.memory.0[own].cells[0], arg.clone());
        let pointer = self.choices.pick(&[kept, arg.clone()]);
        let is_usable = pointer.as_pointer().is_some_and(|pointer| self.memory.bytes_behind(pointer) >= 4);
        match self.choices.below(8) {
            1 if is_usable => _ = self.cell(&pointer, 1, ModRef::READ)?,
            2 if is_usable => *self.cell(&pointer, 1, ModRef::WRITE)? = Value::Int(5),
            3 if is_usable => self.free(&pointer)?,
            4 => return Err(Stop::Unwind),
            5 => _ = self.call_exported()?,
            6 => {
                self.observer.diverge();
                return Err(Stop::End);
            }
            _ => {}
        }
        Ok(self.choices.pick(&[Value::Int(0), Value::Int(9), Value::Int(-4), Value::Poison]))
    }

    fn free(&mut self, value: &Value) -> Outcome<()> {
        let pointer = value.as_pointer().ok_or(Stop::Void)?;
        if value.bits() != Some(0) {
            let object = &self.memory.0[pointer.object];
            require(object.is_live && object.storage == Storage::Heap && pointer.offset == 0)?;
            self.observer.free(pointer, &self.memory);
            self.memory.0[pointer.object].is_live = false;
        }
        Ok(())
    }

    fn cell(&mut self, value: &Value, align: u64, access: ModRef) -> Outcome<&mut Value> {
        let pointer = value.as_pointer().ok_or(Stop::Void)?;
        require(self.memory.bytes_behind(pointer) >= 4 && pointer.offset % align.max(4) as i32 == 0)?;
        require(access == ModRef::READ || self.memory.0[pointer.object].storage != Storage::Constant)?;
        self.observer.access(pointer, access, &self.memory);
        Ok(&mut self.memory.0[pointer.object].cells[pointer.offset as usize / 4])
    }

    fn value(&self, activation: &Activation<'_>, operand: attributor_ir::Value) -> Value {
        match operand.kind() {
            Operand::Inst(inst) => activation.results[inst.index()].clone(),
            Operand::Arg(index) => activation.args[index as usize].clone(),
            Operand::Global(global) => Value::pointer_to(object_of(global)),
            Operand::Const(constant) => match self.module[constant] {
                Constant::Int(bits) => Value::Int(bits as i32),
                Constant::Null => Value::pointer_to(0),
                _ => Value::Poison,
            },
        }
    }

    fn run_blocks(&mut self, activation: &mut Activation<'a>) -> Outcome {
        let body = activation.body;
        let (mut previous, mut block, mut trips) = (BlockId::ENTRY, BlockId::ENTRY, vec![0; body.blocks().len()]);
        loop {
            // Only a loop's back edge goes to an earlier block.
            trips[block.index()] = if block < previous { trips[block.index()] + 1 } else { 0 };
            if trips[block.index()] == MAX_TRIPS {
                self.observer.diverge();
                return Err(Stop::End);
            }
            for inst in body.insts_of(block) {
                self.fuel = self.fuel.checked_sub(1).ok_or(Stop::Void)?;
                self.observer.execute(inst);
                if !body[inst].op.is_terminator() {
                    activation.results[inst.index()] = self.compute(activation, inst, previous)?;
                }
            }
            let (terminator, value) = (body.terminator(block), |operand| self.value(activation, operand));
            previous = block;
            block = match body[terminator].op {
                Op::Ret(Some(result)) => return Ok(value(result)),
                Op::Resume(_) => return Err(Stop::Unwind),
                Op::Br(next) => next,
                Op::CondBr { condition, if_true, if_false } => {
                    if value(condition).bits().ok_or(Stop::Void)? == 0 {
                        if_false
                    } else {
                        if_true
                    }
                }
                Op::Invoke { call, normal, unwind } => match self.make_call(activation, call) {
                    Err(Stop::Unwind) => unwind,
                    outcome => {
                        activation.results[terminator.index()] = outcome?;
                        normal
                    }
                },
                _ => return Err(Stop::Void),
            };
        }
    }

    fn make_call(&mut self, activation: &Activation<'a>, call: CallId) -> Outcome {
        let call = &activation.body[call];
        let callee = self.value(activation, call.callee).as_pointer().ok_or(Stop::Void)?.object;
        let args: Vec<_> = activation.body[call.args].iter().map(|&arg| self.value(activation, arg)).collect();
        let callee = GlobalId::new(callee - 1);
        if self.module[callee].is_intrinsic() {
            // This is `va_start`. The list simply holds the one variadic argument.
            *self.cell(&args[0], 4, ModRef::WRITE)? = activation.args[FIXED_PARAMS].clone();
            return Ok(Value::Poison);
        }
        self.call(callee, args)
    }

    /// Reads, or writes `stored`. Null is a device, which ignores both, and a write may stop the program.
    fn access_volatile(&mut self, pointer: &Value, align: u64, stored: Option<Value>) -> Outcome {
        self.observer.synchronise();
        self.observer.use_hidden_state();
        let mut result = Value::Int(0);
        if pointer.bits() != Some(0) {
            let cell = self.cell(pointer, align, if stored.is_some() { ModRef::WRITE } else { ModRef::READ })?;
            *cell = stored.clone().unwrap_or(cell.clone());
            result = if cell.as_pointer().is_some() { Value::Poison } else { cell.clone() };
            pointer.as_pointer().into_iter().for_each(|pointer| self.observer.compare(pointer));
        }
        if stored.is_some() && self.choices.below(4) == 3 {
            self.observer.diverge();
            return Err(Stop::End);
        }
        Ok(result)
    }

    fn compute(&mut self, activation: &mut Activation<'a>, inst: InstId, previous: BlockId) -> Outcome {
        let (body, value) = (activation.body, |operand| self.value(activation, operand));
        let (ty, flags) = (body[inst].ty, body[inst].flags);
        Ok(match body[inst].op {
            Op::Phi(incomings) => {
                value(body[incomings].iter().find(|each| each.block == previous).ok_or(Stop::Void)?.value)
            }
            Op::Select { condition, if_true, if_false } => {
                value(condition).bits().map_or(Value::Poison, |bits| value(if bits == 0 { if_false } else { if_true }))
            }
            Op::Freeze(operand) => match value(operand) {
                Value::Poison if ty == TypeId::PTR => Value::pointer_to(0),
                Value::Poison => Value::Int(-99),
                defined => defined,
            },
            Op::Cast { value: operand, .. } => value(operand),
            Op::Binary { op, lhs, rhs } => {
                let result = value(lhs).bits().zip(value(rhs).bits()).and_then(|(lhs, rhs)| apply(op, flags, lhs, rhs));
                result.map_or(Value::Poison, |bits| Value::Int(if ty == TypeId::I8 { bits & 0xff } else { bits }))
            }
            Op::ICmp { predicate, lhs, rhs } => self.compare(predicate, [value(lhs), value(rhs)]),
            Op::Gep { source, base, indices } => {
                let distance = value(body[indices][0])
                    .bits()
                    .map(|index| i64::from(index) * if source == TypeId::I8 { 1 } else { 4 });
                self.offset(value(base), distance, flags)
            }
            Op::Alloca { .. } => {
                activation.allocas.push(self.memory.0.len());
                self.memory.allocate(Storage::Stack, vec![Value::Poison; 2])
            }
            Op::Load { ptr, access } if access.is_volatile => {
                self.access_volatile(&value(ptr), access.align.bytes(), None)?
            }
            Op::Store { value: stored, ptr, access } if access.is_volatile => {
                self.access_volatile(&value(ptr), access.align.bytes(), Some(value(stored)))?
            }
            Op::VaArg { list } => self.cell(&value(list), 4, ModRef::all())?.clone(),
            Op::Load { ptr, access } => {
                let loaded = self.cell(&value(ptr), access.align.bytes(), ModRef::READ)?.clone();
                // Loading the other type would need a model of how integers carry provenance.
                if loaded.as_pointer().is_some() == (ty == TypeId::PTR) {
                    loaded
                } else if loaded.bits() == Some(0) {
                    zero(ty)
                } else {
                    Value::Poison
                }
            }
            Op::Store { value: stored, ptr, access } => {
                let (stored, pointer) = (value(stored), value(ptr));
                *self.cell(&pointer, access.align.bytes(), ModRef::WRITE)? = stored;
                if access.ordering == Ordering::SeqCst {
                    self.observer.synchronise();
                }
                Value::Poison
            }
            Op::Call(call) => self.make_call(activation, call)?,
            Op::LandingPad { .. } => Value::Poison,
            other => panic!("the generator makes no {other:?}"),
        })
    }

    fn compare(&mut self, predicate: IntPredicate, operands: [Value; 2]) -> Value {
        let [Some(lhs), Some(rhs)] = operands.each_ref().map(Value::bits) else { return Value::Poison };
        operands
            .iter()
            .filter(|_| lhs != 0 && rhs != 0)
            .filter_map(Value::as_pointer)
            .for_each(|each| self.observer.compare(each));
        Value::Int(i32::from(match predicate {
            IntPredicate::Eq => lhs == rhs,
            IntPredicate::Ne => lhs != rhs,
            IntPredicate::Sgt => lhs > rhs,
            IntPredicate::Slt => lhs < rhs,
            IntPredicate::Ult => (lhs as u32) < rhs as u32,
            IntPredicate::Uge => lhs as u32 >= rhs as u32,
            other => panic!("the generator makes no {other:?}"),
        }))
    }

    fn offset(&self, base: Value, distance: Option<i64>, flags: InstFlags) -> Value {
        let (Value::Pointer(base), Some(distance)) = (base, distance) else { return Value::Poison };
        let Ok(offset) = i32::try_from(i64::from(base.offset) + distance) else { return Value::Poison };
        let stays_inside =
            distance == 0 || [base.offset, offset].iter().all(|&each| self.memory.is_in_bounds(base.object, each));
        if stays_inside || !flags.contains(InstFlags::INBOUNDS) {
            Value::Pointer(Pointer { offset, ..base })
        } else {
            Value::Poison
        }
    }
}

fn object_of(global: GlobalId) -> usize {
    global.index() + 1
}

fn zero(ty: TypeId) -> Value {
    if ty == TypeId::PTR { Value::pointer_to(0) } else { Value::Int(0) }
}

fn require(is_defined: bool) -> Outcome<()> {
    if is_defined { Ok(()) } else { Err(Stop::Void) }
}

fn apply(op: BinaryOp, flags: InstFlags, lhs: i32, rhs: i32) -> Option<i32> {
    match op {
        BinaryOp::Add if flags.contains(InstFlags::NSW) => lhs.checked_add(rhs),
        BinaryOp::Add => Some(lhs.wrapping_add(rhs)),
        BinaryOp::Sub => Some(lhs.wrapping_sub(rhs)),
        BinaryOp::Mul => Some(lhs.wrapping_mul(rhs)),
        BinaryOp::And => Some(lhs & rhs),
        BinaryOp::Or => Some(lhs | rhs),
        BinaryOp::Shl => lhs.checked_shl(rhs as u32),
        other => panic!("the generator makes no {other:?}"),
    }
}
