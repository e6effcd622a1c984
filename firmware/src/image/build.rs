//! Turns what the walks have found into a [`Program`]. Each routine's function has the routine's index.

use attributor::names;
use attributor_ir::Id;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Image;
use super::code::RoutineId;
use super::decode::{Inst, Op, Operand, SP};
use super::elf::{Binding, Symbol};
use super::flow::{Callee, Consequences, Event, Note, Trouble};
use super::kernel::Kernel;
use super::references::Holder;
use super::tasks::{Tasks, routines_named};
use super::vectors::Vectors;
use crate::stack::{Call, Function, FunctionId, Gap, GapKind, Handler, Program, Role, System, Task};

/// What a task that only the settings name is taken to need, where no kernel is recognised: r4 to r11 and the way
/// back; then s16 to s31 as well.
const USUAL_CONTEXT: [u32; 2] = [36, 36 + 64];

pub fn function_of(routine: RoutineId) -> FunctionId {
    FunctionId::new(routine.index())
}

pub struct Builder<'a> {
    pub image: &'a Image<'a>,
    pub program: Program,
    /// The references by which a pointer may come to hold a routine.
    pub references: Vec<(Holder, RoutineId)>,
    /// The junction of all that a pointer may hold, and that of the part which is not in the image.
    pub any_taken: FunctionId,
    pub any_outside: FunctionId,
    outside: FxHashMap<u32, FunctionId>,
    consequences: Consequences,
}

impl<'a> Builder<'a> {
    pub fn new(image: &'a Image<'a>, tasks: &Tasks<'_>) -> Self {
        let code = image.code;
        let handed_over: FxHashSet<_> = tasks.handed_over.iter().collect();
        let mut references: Vec<_> = image.references.to_routines(code).collect();
        references.retain(|reference| !handed_over.contains(reference));
        let functions = code.routines.ids().map(|routine| Function::new(code.name_of(routine), 0)).collect();
        let mut program = Program { functions, ..Program::default() };
        let [any_taken, any_outside] = [(); 2].map(|()| program.functions.push(Function::junction("", [])));
        let consequences = image.flow.consequences(image.traces, &Vec::from_iter(references.iter().map(|it| it.1)));
        let outside = FxHashMap::default();
        let mut builder = Self { image, program, references, any_taken, any_outside, outside, consequences };

        let addresses = image.references.all.iter().map(|reference| reference.address);
        let elsewhere = addresses.filter(|&it| code.elf.has_function_at(it) && code.routine_at(it).is_none());
        let elsewhere: IndexSet<_> = elsewhere.map(|address| builder.outside(address)).collect();
        let taken: IndexSet<_> = builder.references.iter().map(|&(_, routine)| function_of(routine)).collect();
        builder.program.functions[any_outside] = Function::junction("", elsewhere);
        builder.program.functions[any_taken] = Function::junction("", taken.into_iter().chain([any_outside]));
        code.routines.ids().for_each(|routine| builder.describe(routine));
        builder
    }

    fn describe(&mut self, routine: RoutineId) {
        self.program.functions[function_of(routine)] = self.function(routine);
        let mut symbols = self.image.code.symbols_of(routine);
        let Some(first) = symbols.next() else { return };
        for symbol in symbols {
            let (aliasee, is_merged) = (Some(function_of(routine)), were_merged(first, symbol));
            self.program.functions.push(Function { aliasee, is_merged, ..Function::new(&symbol.name, 0) });
        }
    }

    /// What the machine code alone says of `routine`.
    fn function(&mut self, routine: RoutineId) -> Function {
        let (Image { code, dwarf, .. }, trace) = (self.image, &self.image.traces[routine]);
        let mut function = Function::new(code.name_of(routine), trace.frame_bytes.into());
        function.uses_floats = trace.uses_floats;
        let (mut deepest, mut pointer_calls, mut troubles) = (IndexMap::new(), IndexSet::new(), IndexSet::new());
        for note in &trace.notes {
            match note.event {
                Event::Call { callee: callee @ (Callee::Pointer | Callee::Unknown), held_bytes, .. } => {
                    pointer_calls.insert((note.address, callee == Callee::Pointer, held_bytes));
                }
                Event::Call { callee, held_bytes, .. } => {
                    let known = deepest.entry(callee).or_insert((held_bytes, note.address));
                    *known = if held_bytes > known.0 { (held_bytes, note.address) } else { *known };
                }
                Event::Trouble(trouble) => _ = troubles.insert((note.address, trouble)),
                Event::CallsSupervisor if self.lacks_supervisor() => {
                    _ = troubles.insert((note.address, Trouble::Unserved))
                }
                _ => {}
            }
        }

        // A callee jumps to what it is given here.
        let lent = self.consequences.call_outside.get(&routine);
        pointer_calls.extend(lent.map(|&address| (address, false, Some(trace.frame_bytes))));
        for (callee, (held_bytes, address)) in deepest {
            let callee = match callee {
                Callee::Routine(routine) => function_of(routine),
                Callee::Outside(address) => self.outside(address),
                Callee::Pointer | Callee::Unknown => continue,
            };
            function.calls.push(Call {
                callee,
                held_bytes: held_bytes.map(u64::from),
                location: dwarf.location(address),
            });
        }
        let gap = |kind, address: u32, what: &str| Gap {
            authors: dwarf.authors(address),
            detail: Some(format!("{what} at {:#x}", address & !1)),
            ..Gap::new(kind, dwarf.location(address))
        };
        function.gaps.extend(pointer_calls.into_iter().map(|(address, is_own, held_bytes)| Gap {
            is_tail_call: held_bytes.is_none(),
            held_bytes: held_bytes.map(u64::from),
            at_worst: is_own.then_some(self.any_taken),
            ..gap(
                GapKind::IndirectCall,
                address,
                "a jump to an address that is computed or read from outside the image",
            )
        }));
        function.gaps.extend(troubles.into_iter().map(|(address, trouble)| {
            let kind = if trouble == Trouble::DynamicSize { GapKind::DynamicAlloca } else { GapKind::InlineAssembly };
            gap(kind, address, describe(trouble))
        }));
        function
    }

    /// Whether some other program's handler must serve `svc`, as a radio's firmware does.
    fn lacks_supervisor(&self) -> bool {
        const SUPERVISOR_CALL: usize = 11;
        let is_a_stub = |address| {
            let is_call = |note: &Note| matches!(note.event, Event::Call { .. });
            let trace = self.image.code.routine_at(address).map(|routine| &self.image.traces[routine]);
            trace.is_some_and(|trace| !trace.behaviour.returns && !trace.notes.iter().any(is_call))
                && self.does_nothing(address)
        };
        let handler = |vectors: &Vectors| vectors.handlers.iter().find(|it| it.0 == SUPERVISOR_CALL).map(|it| it.1);
        self.image.vectors.is_some_and(|vectors| handler(vectors).is_none_or(is_a_stub))
    }

    /// A linker script may have a name for a function in ROM.
    fn outside(&mut self, address: u32) -> FunctionId {
        let elf = &self.image.code.elf;
        let symbol = [address, address & !1].into_iter().find_map(|address| elf.symbols_at(address).first());
        let name = symbol.map_or_else(|| format!("{:#x}", address & !1), |symbol| symbol.name.clone());
        *self.outside.entry(address).or_insert_with(|| self.program.functions.push(Function::outside(name)))
    }

    pub fn finish(mut self, tasks: &Tasks<'_>) -> Program {
        self.program.system = self.image.vectors.map(|vectors| self.system(vectors, tasks));
        self.program
    }

    fn system(&mut self, vectors: &Vectors, tasks: &Tasks<'_>) -> System {
        let Image { code, traces, dwarf, .. } = self.image;
        let notes = || traces.iter().flat_map(|(routine, trace)| trace.notes.iter().map(move |note| (routine, note)));
        let place = |routine, address: Option<u32>| (code.name_of(routine), address.and_then(|it| dwarf.location(it)));

        // The port's own code says what it saves, where the description is of the usual port.
        let saved = |(routine, note): (RoutineId, &Note)| match note.event {
            Event::SavesContext(bytes) if bytes > 0 => Some((bytes, routine, note.address)),
            _ => None,
        };
        let switch = notes().filter_map(saved).max();
        let context_for = |[basic, with_floats]: [u32; 2], reserved: u32| {
            let more = switch.map_or(0, |(bytes, ..)| bytes.saturating_sub(basic));
            [basic, with_floats].map(|bytes| u64::from(bytes) + u64::from(more) + u64::from(reserved))
        };
        let context_of = |it: &Kernel| {
            // The ABI puts two words before the variables.
            let has_locals = it.thread_locals.as_ref().is_some_and(|mark| code.elf.value_of(mark).is_some());
            let locals = if has_locals { code.elf.thread_local_bytes.saturating_add(8) } else { 0 };
            context_for([it.context, it.context.saturating_add(it.float_context)], it.reserved.saturating_add(locals))
        };

        let mut creators: Vec<_> = tasks.doubts.iter().map(|&(routine, address)| place(routine, address)).collect();
        if tasks.found.is_empty() && creators.is_empty() {
            let switching = switch.map(|(_, routine, address)| place(routine, Some(address)));
            creators.extend(switching.or_else(|| Some((tasks.kernels.first()?.name.clone(), None))));
        }
        if creators.is_empty() {
            creators.extend(tasks.inlined.map(|kernel| (kernel.name.clone(), None)));
        }
        let task = |(&(entry, size), &kernel): (_, &&Kernel)| {
            let start = self.start_of(kernel, entry);
            Task { entry: function_of(entry), start, size, context_bytes: context_of(kernel) }
        };
        let found = tasks.found.iter().map(task).collect();
        // The non-secure state may call a gateway at any time, from any of its own handlers.
        let gateways = notes().filter(|(_, note)| matches!(note.event, Event::Gateway));
        let gateways: IndexSet<_> = gateways.map(|(routine, _)| function_of(routine)).collect();
        let mut handlers = self.handlers(vectors);
        handlers.extend(gateways.iter().map(|&function| Handler { function, vectors: vec![0], is_idle: false }));
        // `bxns` or `blxns`.
        let leaves_secure_state = |inst: &Inst| {
            matches!(inst.op, Op::CallThrough(_) | Op::JumpThrough(_))
                && inst.size == 2
                && code.elf.read(inst.address & !1, 2).is_some_and(|bits| bits & 4 != 0)
        };
        System {
            reset: function_of(vectors.reset),
            main_size: vectors.main_stack_size(code).map(u64::from),
            handlers,
            priority_levels: if code.elf.processor.is_v6m { 4 } else { usize::MAX },
            is_secure: !gateways.is_empty() || code.insts.iter().any(leaves_secure_state),
            movers: self
                .consequences
                .move_vectors
                .iter()
                .map(|&(routine, address)| place(routine, Some(address)))
                .collect(),
            tasks: found,
            creators,
            context_bytes: tasks.kernels.first().map_or(context_for(USUAL_CONTEXT, 0), |kernel| context_of(kernel)),
        }
    }

    fn handlers(&mut self, vectors: &Vectors) -> Vec<Handler> {
        let mut handlers = IndexMap::new();
        for &(vector, address) in &vectors.handlers {
            let routine = self.image.code.routine_at(address);
            let function = routine.map_or_else(|| self.outside(address), function_of);
            let is_idle = routine.map(|routine| &self.image.traces[routine]).is_some_and(|trace| {
                let calls = trace.notes.iter().any(|note| matches!(note.event, Event::Call { .. }));
                !trace.behaviour.returns || !calls && self.does_nothing(address)
            });
            handlers.entry(function).or_insert(Handler { function, vectors: Vec::new(), is_idle }).vectors.push(vector);
        }
        handlers.into_values().collect()
    }

    /// Whether the routine at `entry` touches no memory but its own frame.
    fn does_nothing(&self, entry: u32) -> bool {
        let code = self.image.code;
        let insts =
            code.routine_at(entry).map_or(&[][..], |it| &code.insts[code.indexes_in(&code.routines[it].extent)]);
        insts.iter().all(|inst| match inst.op {
            Op::Single { at, .. } | Op::Multiple { at, .. } | Op::Access { at, .. } => at.base == Operand::Reg(SP, 0),
            _ => true,
        })
    }

    /// The kernel's function that calls `entry`, as a copy whose pointer holds just that; or else `entry` itself.
    fn start_of(&mut self, kernel: &Kernel, entry: RoutineId) -> FunctionId {
        let start = kernel.start.as_ref().and_then(|name| routines_named(self.image, name).next());
        let Some(start) = start else { return function_of(entry) };
        let mut copy = Function { role: Role::Copy(function_of(start)), ..self.function(start) };
        let pointer_calls: Vec<_> = copy.gaps.iter().filter_map(|gap| gap.at_worst.map(|_| gap.held_bytes)).collect();
        // With more than one, some are calls of hooks.
        if pointer_calls.len() == 1 {
            copy.gaps.retain(|gap| gap.at_worst.is_none());
        }
        let held_bytes = pointer_calls.into_iter().max().unwrap_or(Some(copy.frame_bytes));
        copy.calls.push(Call { callee: function_of(entry), held_bytes, location: None });
        self.program.functions.push(copy)
    }
}

/// Whether two symbols of one routine may have been functions of their own. A library's aliases are weak or reserved.
fn were_merged(first: &Symbol, second: &Symbol) -> bool {
    let is_own = |symbol: &Symbol| symbol.binding != Binding::Weak && !symbol.name.starts_with("__");
    let shown =
        |symbol: &Symbol| names::demangle(&symbol.name).unwrap_or_else(|| names::without_suffixes(&symbol.name).into());
    is_own(first) && is_own(second) && shown(first) != shown(second)
}

fn describe(trouble: Trouble) -> &'static str {
    match trouble {
        Trouble::DynamicSize => "an amount that is known only at run time is taken from the stack",
        Trouble::SwitchesStack => "the stack pointer has a value that is not understood",
        Trouble::Unbalanced => "the stack is not left as it was found",
        Trouble::UnknownInstruction => "an instruction is not understood",
        Trouble::RunsIntoData => "control runs into data",
        Trouble::TooIntricate => "the control flow is too intricate to follow",
        Trouble::Unserved => "no handler in the image serves the `svc`",
    }
}
