//! A reference interpreter for the generated modules. It shares nothing with inference but the reader.

mod outside;

use attributor_ir::{
    Attr, BinaryOp, BlockId, Body, CallId, CastOp, GlobalId, GlobalKind, Id, InstFlags, InstId, IntPredicate, ModRef,
    Module, Op, Operand, Ordering, Type, TypeId,
};

use crate::claims::Claims;
use crate::generate::Choices;
use crate::memory::{Memory, Origin, Pointer, Storage, Value, cells_of, distance};
use crate::observer::Observer;

const FUEL: u32 = 20_000;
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

/// What one run has shown.
pub struct Run {
    /// The claims that it contradicts, by global and kind.
    pub refuted: Vec<(GlobalId, &'static str)>,
    /// What the program's surroundings have seen of it, unless the run was undefined or too long.
    pub behaviour: Option<Vec<String>>,
    /// Whether it was stopped in a deep recursion or a long loop.
    pub is_cut_short: bool,
}

/// Calls an exported function with arguments and surroundings that `choices` decide.
pub fn run(module: &Module, claims: &[Claims], choices: Choices<'_>) -> Run {
    run_with(module, claims, choices, true)
}

/// As [`run`], but no allocation fails, so that one which is left out changes no later choice.
pub fn run_steadily(module: &Module, claims: &[Claims], choices: Choices<'_>) -> Run {
    run_with(module, claims, choices, false)
}

fn run_with(module: &Module, claims: &[Claims], choices: Choices<'_>, may_lack_memory: bool) -> Run {
    let mut machine = Machine {
        module,
        memory: Memory::default(),
        observer: Observer::new(module, claims),
        choices,
        may_lack_memory,
        is_cut_short: false,
        fuel: FUEL,
        kept: 0,
        exposed: Vec::new(),
        behaviour: Vec::new(),
    };
    machine.memory.allocate(Storage::Constant, Origin::Outside, Vec::new());
    for global in module.globals() {
        let is_mutable = matches!(&module[global].kind, GlobalKind::Variable(variable) if !variable.is_constant);
        let cells = module[global].initializer().map_or(Vec::new(), |initial| cells_of(module, global, initial));
        machine.memory.allocate(
            if is_mutable { Storage::Global } else { Storage::Constant },
            Origin::Global(global),
            cells,
        );
    }
    machine.kept = machine.memory.0.len();
    machine.memory.allocate(Storage::Global, Origin::Outside, vec![Value::pointer_to(0)]);
    // A second call sees what the first has left in memory.
    let is_defined = !matches!(machine.call_exported().and_then(|_| machine.call_again()), Err(Stop::Void));
    if is_defined {
        machine.observer.confirm();
    }
    Run {
        refuted: machine.observer.confirmed,
        behaviour: is_defined.then_some(machine.behaviour),
        is_cut_short: machine.is_cut_short,
    }
}

struct Machine<'a> {
    module: &'a Module,
    memory: Memory,
    observer: Observer<'a>,
    choices: Choices<'a>,
    may_lack_memory: bool,
    is_cut_short: bool,
    fuel: u32,
    /// The object in which `@opaque` keeps a pointer.
    kept: usize,
    /// The functions whose addresses have been integers.
    exposed: Vec<Value>,
    behaviour: Vec<String>,
}

struct Activation<'a> {
    function: GlobalId,
    body: &'a Body,
    args: Vec<Value>,
    variadic: Value,
    results: Vec<Value>,
    allocas: Vec<usize>,
}

impl<'a> Machine<'a> {
    fn call(&mut self, function: GlobalId, mut args: Vec<Value>) -> Outcome {
        let Some(body) = self.module.body(function) else { return self.call_outside(function, &args) };
        let attrs = &self.module[self.module[function].as_function().ok_or(Stop::Void)?.attrs];
        let signature = self.module.signature(self.module[function].value_type);
        let variadic = args.get(signature.params.len()).cloned().unwrap_or(Value::Poison);
        args.resize(signature.params.len(), Value::Poison);
        let mut allocas = Vec::new();
        for (index, arg) in args.iter_mut().enumerate() {
            let attrs = &self.module[attrs.param(index)];
            if attrs.byval.is_some() {
                let second = self.offset(arg.clone(), Some(4), InstFlags::empty());
                let cells =
                    vec![self.cell(arg, 4, ModRef::READ)?.clone(), self.cell(&second, 4, ModRef::READ)?.clone()];
                allocas.push(self.memory.0.len());
                *arg = self.memory.allocate(Storage::Stack, Origin::Copy, cells);
            }
            let is_misaligned = |bits: i32| attrs.align.is_some_and(|align| bits % align.bytes() as i32 != 0);
            if arg.bits().is_some_and(|bits| attrs.has(Attr::NonNull) && bits == 0 || is_misaligned(bits)) {
                *arg = Value::Poison;
            }
            require(!attrs.has(Attr::NoUndef) || *arg != Value::Poison)?;
        }
        if self.observer.depth() == MAX_DEPTH {
            self.observer.overflow();
            self.is_cut_short = true;
            return Err(Stop::End);
        }
        self.observer.enter(function, &mut args, &self.memory);
        let mut activation =
            Activation { function, body, args, variadic, results: vec![Value::Poison; body.insts().len()], allocas };
        let outcome = self.run_blocks(&mut activation);
        if matches!(outcome, Ok(_) | Err(Stop::Unwind)) {
            activation.allocas.iter().for_each(|&object| self.memory.0[object].is_live = false);
            self.observer.leave(outcome.as_ref().ok(), &self.memory);
        }
        outcome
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
            Operand::Global(_) | Operand::Const(_) => Value::of_constant(self.module, operand),
        }
    }

    /// The function that `value` points to.
    fn function_at(&self, value: &Value) -> Option<GlobalId> {
        let object = value.as_pointer().filter(|pointer| pointer.offset == 0)?.object;
        self.module.globals().nth(object.checked_sub(1)?).filter(|&global| self.module[global].as_function().is_some())
    }

    /// The value as one of type `ty`. Only zero and the addresses of functions survive a change between the two types.
    fn convert(&mut self, value: Value, ty: TypeId) -> Value {
        match value {
            _ if value.as_pointer().is_some() == (ty == TypeId::PTR) => value,
            _ if value.bits() == Some(0) => zero(ty),
            Value::Int(bits) => {
                self.exposed.iter().find(|each| each.bits() == Some(bits)).cloned().unwrap_or(Value::Poison)
            }
            Value::Pointer(Pointer { object, .. }) if self.function_at(&value).is_some() => {
                self.exposed.push(Value::pointer_to(object));
                value.bits().map_or(Value::Poison, Value::Int)
            }
            _ => Value::Poison,
        }
    }

    fn width_of(&self, ty: TypeId) -> u32 {
        if let Type::Int(width) = self.module[ty] { width } else { 32 }
    }

    fn run_blocks(&mut self, activation: &mut Activation<'a>) -> Outcome {
        let body = activation.body;
        let (mut previous, mut block, mut trips) = (BlockId::ENTRY, BlockId::ENTRY, vec![0; body.blocks().len()]);
        loop {
            trips[block.index()] =
                if body.dominators().dominates(block, previous) { trips[block.index()] + 1 } else { 0 };
            if trips[block.index()] == MAX_TRIPS {
                self.observer.diverge();
                self.is_cut_short = true;
                return Err(Stop::End);
            }
            // The phis take their values all at once.
            let incoming = |inst: InstId| match body[inst].op {
                Op::Phi(list) => body[list].iter().find(|each| each.block == previous),
                _ => None,
            };
            let passed = body.insts_of(block).map_while(|inst| Some(self.value(activation, incoming(inst)?.value)));
            let mut passed = passed.collect::<Vec<_>>().into_iter();
            for inst in body.insts_of(block) {
                self.fuel = self.fuel.checked_sub(1).ok_or(Stop::Void)?;
                self.observer.execute(inst);
                if !body[inst].op.is_terminator() {
                    let result = passed.next().map_or_else(|| self.compute(activation, inst), Ok)?;
                    self.observer.compute(&result, self.width_of(body[inst].ty), &self.memory);
                    activation.results[inst.index()] = result;
                }
            }
            let (terminator, value) = (body.terminator(block), |operand| self.value(activation, operand));
            previous = block;
            block = match body[terminator].op {
                Op::Ret(result) => return Ok(result.map_or(Value::Poison, value)),
                Op::Resume(_) => return Err(Stop::Unwind),
                Op::Br(next) => next,
                Op::CondBr { condition, if_true, if_false } => {
                    if value(condition).bits().ok_or(Stop::Void)? == 0 {
                        if_false
                    } else {
                        if_true
                    }
                }
                Op::Switch { value: chosen, default, cases } => {
                    let bits = value(chosen).bits().ok_or(Stop::Void)?;
                    body[cases]
                        .iter()
                        .find(|case| value(case.value).bits() == Some(bits))
                        .map_or(default, |case| case.target)
                }
                Op::Invoke { call, normal, unwind } => match self.make_call(activation, call) {
                    Err(Stop::Unwind) => unwind,
                    outcome => {
                        activation.results[terminator.index()] = outcome?;
                        self.observer.compute(&activation.results[terminator.index()], 32, &self.memory);
                        normal
                    }
                },
                _ => return Err(Stop::Void),
            };
        }
    }

    fn make_call(&mut self, activation: &Activation<'a>, call: CallId) -> Outcome {
        let call = &activation.body[call];
        let callee = self.function_at(&self.value(activation, call.callee)).ok_or(Stop::Void)?;
        let args: Vec<_> = activation.body[call.args].iter().map(|&arg| self.value(activation, arg)).collect();
        // C calls functions through the wrong type, but caller and callee must agree on what is copied.
        let copies = |attrs: attributor_ir::AttrListId| self.module[self.module[attrs].param(1)].byval.is_some();
        require(copies(call.attrs) == self.module[callee].as_function().is_some_and(|callee| copies(callee.attrs)))?;
        self.observer.call(callee);
        if self.module[callee].is_intrinsic() {
            return self.call_intrinsic(callee, &args, activation).map(|()| Value::Poison);
        }
        let result = self.call(callee, args)?;
        Ok(self.convert(result, self.module.signature(call.signature).ret))
    }

    /// Reads, or writes `stored`. Null is a device, which ignores both, and a write may stop the program.
    fn access_volatile(&mut self, pointer: &Value, align: u64, stored: Option<Value>) -> Outcome {
        self.observer.synchronise();
        self.observer.use_hidden_state();
        self.observer.access_specially(pointer);
        self.show("volatile", [pointer].into_iter().chain(&stored));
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

    fn compute(&mut self, activation: &mut Activation<'a>, inst: InstId) -> Outcome {
        let (body, value) = (activation.body, |operand| self.value(activation, operand));
        let (ty, flags) = (body[inst].ty, body[inst].flags);
        Ok(match body[inst].op {
            Op::Select { condition, if_true, if_false } => {
                value(condition).bits().map_or(Value::Poison, |bits| value(if bits == 0 { if_false } else { if_true }))
            }
            Op::Freeze(operand) => match value(operand) {
                Value::Poison if ty == TypeId::PTR => Value::pointer_to(0),
                Value::Poison => Value::Int(-99),
                defined => defined,
            },
            Op::Cast { op: CastOp::PtrToInt | CastOp::IntToPtr, value: operand } => self.convert(value(operand), ty),
            Op::Cast { op: CastOp::ZExt, value: operand } => value(operand),
            Op::Cast { op: CastOp::SExt, value: operand } => {
                value(operand).bits().map_or(Value::Poison, |bits| Value::Int((bits as i8).into()))
            }
            Op::Binary { op, lhs, rhs } => {
                let result = value(lhs).bits().zip(value(rhs).bits()).and_then(|(lhs, rhs)| apply(op, flags, lhs, rhs));
                result.map_or(Value::Poison, |bits| Value::Int(if ty == TypeId::I8 { bits & 0xff } else { bits }))
            }
            Op::ICmp { predicate, lhs, rhs } => self.compare(predicate, [value(lhs), value(rhs)]),
            Op::Gep { source, base, indices } => {
                let distance = distance(self.module, source, body[indices].iter().map(|&index| value(index).bits()));
                self.offset(value(base), distance, flags)
            }
            Op::Alloca { allocated, .. } => {
                activation.allocas.push(self.memory.0.len());
                let size = self.module.layout(allocated).unwrap().size as usize;
                self.memory.allocate(
                    Storage::Stack,
                    Origin::Alloca(activation.function, inst),
                    vec![Value::Poison; size.div_ceil(4)],
                )
            }
            Op::Load { ptr, access } if access.is_volatile => {
                self.access_volatile(&value(ptr), access.align.bytes(), None)?
            }
            Op::Store { value: stored, ptr, access } if access.is_volatile => {
                self.access_volatile(&value(ptr), access.align.bytes(), Some(value(stored)))?
            }
            Op::VaArg { list } => self.cell(&value(list), 4, ModRef::all())?.clone(),
            // Only a table that has been narrowed is read by bytes. It still has a cell for each element.
            Op::Load { ptr, .. } if ty == TypeId::I8 => {
                let pointer = value(ptr).as_pointer().map(|it| Pointer { offset: 4 * it.offset, ..it.clone() });
                self.cell(&pointer.map_or(Value::Poison, Value::Pointer), 4, ModRef::READ)?.clone()
            }
            Op::Load { ptr, access } => {
                let loaded = self.cell(&value(ptr), access.align.bytes(), ModRef::READ)?.clone();
                self.convert(loaded, ty)
            }
            Op::Store { value: stored, ptr, access } => {
                let (stored, pointer) = (value(stored), value(ptr));
                if access.ordering == Ordering::SeqCst {
                    self.observer.access_specially(&pointer);
                    self.observer.synchronise();
                }
                *self.cell(&pointer, access.align.bytes(), ModRef::WRITE)? = stored;
                Value::Poison
            }
            Op::Call(call) => self.make_call(activation, call)?,
            Op::LandingPad { .. } => Value::Poison,
            other => panic!("the generator makes no {other:?}"),
        })
    }

    fn compare(&mut self, predicate: IntPredicate, operands: [Value; 2]) -> Value {
        let [Some(lhs), Some(rhs)] = operands.each_ref().map(Value::bits) else { return Value::Poison };
        // A parameter on which both are based shows only their distance.
        for [own, other] in [[&operands[0], &operands[1]], [&operands[1], &operands[0]]] {
            if let Some(mut pointer) = own.as_pointer().filter(|_| lhs != 0 && rhs != 0).cloned() {
                pointer.tags.retain(|&tag| !other.has_tag(tag));
                self.observer.compare(&pointer);
            }
        }
        Value::Int(i32::from(match predicate {
            IntPredicate::Eq => lhs == rhs,
            IntPredicate::Ne => lhs != rhs,
            IntPredicate::Sgt => lhs > rhs,
            IntPredicate::Slt => lhs < rhs,
            IntPredicate::Ult => (lhs as u32) < rhs as u32,
            IntPredicate::Uge => lhs as u32 >= rhs as u32,
            IntPredicate::Sge => lhs >= rhs,
            IntPredicate::Sle => lhs <= rhs,
            IntPredicate::Ugt => lhs as u32 > rhs as u32,
            IntPredicate::Ule => lhs as u32 <= rhs as u32,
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
        BinaryOp::Xor => Some(lhs ^ rhs),
        BinaryOp::Shl => lhs.checked_shl(rhs as u32),
        other => panic!("the generator makes no {other:?}"),
    }
}
