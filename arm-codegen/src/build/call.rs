//! Calls. [`Builder::call`] is the one routine behind all of them, the run-time library's included, and it alone
//! demotes a result that does not fit the registers.

use smallvec::{SmallVec, smallvec};

use super::abi::{Assigner, Location, Locations, is_packed, result_locations};
use super::{Builder, Convention, Overlap, Parts, Pointer, Scalar, Shape, Sign};
use crate::mir::{
    Bodies, Call, CallExit, Callee, Class, Edge, Fixed, Op, Reach, Reg, RegSet, Runtime, Site, SiteId, SiteKind,
    SlotId, Symbol, Width,
};
use crate::target::{Isa, Relocation};

pub enum Argument<'a> {
    Value(&'a Shape, Parts),
    /// A value that the callee is known not to read.
    Unused(&'a Shape),
    /// A copy of the structure at `source`, aligned to `align`.
    Structure {
        source: Reg,
        size: u32,
        align: u32,
    },
}

pub enum Exit {
    Continue,
    /// An exception leaves along `pad`, which gets the exception and its selector as two more arguments.
    Invoke {
        pad: Edge,
        handlers: u32,
    },
    /// The function returns what the call does. Unless it is required, this is only a hint.
    Tail {
        is_required: bool,
    },
}

pub struct Request<'a> {
    /// An indirect callee is in a virtual register.
    pub callee: Callee,
    pub convention: Convention,
    pub args: SmallVec<[Argument<'a>; 6]>,
    /// The positions of the arguments that have an `alignstack`, each with its bytes.
    pub stack_aligns: Vec<(usize, u32)>,
    pub result: &'a Shape,
    /// The position of the argument that the result is known to equal.
    pub returned: Option<usize>,
    pub exit: Exit,
    pub bodies: Option<Bodies>,
    /// What the callee may change.
    pub clobbers: RegSet,
    /// What the branch may change.
    pub branch_clobbers: RegSet,
    pub may_unwind: bool,
    /// Whether the callee leaves all memory as it was.
    pub only_reads: bool,
}

/// What a `bl` changes if the linker may put a veneer in its way.
const THROUGH_VENEER: RegSet = RegSet::of(&[Reg::IP, Reg::LR]);

impl<'a> Request<'a> {
    /// A call about which only the ABI is known.
    pub fn new(callee: Callee, convention: Convention, result: &'a Shape) -> Self {
        Request {
            callee,
            convention,
            args: SmallVec::new(),
            stack_aligns: Vec::new(),
            result,
            returned: None,
            exit: Exit::Continue,
            bodies: None,
            clobbers: RegSet::CALLER_SAVED,
            branch_clobbers: THROUGH_VENEER,
            may_unwind: true,
            only_reads: false,
        }
    }
}

/// The arguments of a call, sorted by where they go.
#[derive(Default)]
pub(super) struct Outgoing {
    pub registers: SmallVec<[Fixed; 4]>,
    stack: SmallVec<[(Reg, u32); 4]>,
    /// The parts of structures that lie on the stack: source, size and offset.
    copies: Vec<(Pointer, u32, u32)>,
}

impl Builder<'_> {
    /// Whether a result travels through memory.
    pub fn is_demoted(&self, convention: Convention, result: &Shape) -> bool {
        result_locations(self.target, convention, result).is_none()
    }

    pub fn call_helper(&mut self, helper: Runtime, args: &[(Scalar, &[Reg])], results: &[Scalar]) -> Parts {
        use Runtime::*;
        let shapes: SmallVec<[Shape; 3]> = args.iter().map(|&(scalar, _)| Shape::of(&[scalar])).collect();
        let is_c = matches!(helper, Math(_) | PowiSingle | PowiDouble);
        let (convention, result) =
            (if is_c { Convention::of_c(self.target) } else { Convention::BASE }, Shape::of(results));
        let mut request = Request::new(Callee::Direct(Symbol::Runtime(helper)), convention, &result);
        request.args =
            shapes.iter().zip(args).map(|(shape, &(_, parts))| Argument::Value(shape, parts.into())).collect();
        request.may_unwind = matches!(helper, UnwindResume | EndCleanup);
        let is_from_library = !self.own_helpers.contains(&helper);
        request.returned = (is_from_library && matches!(helper, Memcpy | Memmove | Memset)).then_some(0);
        // RTABI32 lets the division and floating-point helpers change all that any call may, VFP registers included.
        if is_from_library && helper == ReadThreadPointer {
            request.clobbers = Reg::R0.units();
        }
        self.call(request).unwrap_or_default()
    }

    /// Makes a call and returns its result, or nothing if it was made as a tail call.
    pub fn call(&mut self, request: Request) -> Option<Parts> {
        let result_locations = result_locations(self.target, request.convention, request.result);
        let mut assigner = Assigner::new(self.target, request.convention);
        let mut outgoing = Outgoing::default();
        let demoted_to = result_locations.is_none().then(|| match (&request.exit, self.entry.result_memory) {
            (Exit::Tail { .. }, Some(own)) => own,
            _ => self.local(request.result.size, request.result.align.max(4)),
        });
        if let Some(memory) = demoted_to {
            self.send(&[memory], &assigner.argument(&Shape::of(&[Scalar::WORD])), &mut outgoing);
        }
        let (mut kept, mut echoes) = (None, None);
        for (position, arg) in request.args.iter().enumerate() {
            assigner.stack_align = request.stack_aligns.iter().find(|each| each.0 == position).map(|each| each.1);
            match arg {
                Argument::Value(shape, parts) => {
                    let (locations, sent) = (assigner.argument(shape), outgoing.registers.len());
                    self.send_value(shape, parts, &locations, &mut outgoing);
                    // A narrow integer may come back with other upper bits, and a converted one is not worth keeping.
                    let inputs = &outgoing.registers[sent..];
                    let comes_back = request.returned == Some(position)
                        && !matches!(request.exit, Exit::Invoke { .. })
                        && *shape == request.result
                        && shape.fields.iter().all(|field| field.scalar.bits().is_multiple_of(32))
                        && inputs.iter().map(|input| input.value).eq(parts.iter().copied());
                    match (&result_locations, inputs) {
                        _ if !comes_back => {}
                        (Some(result), _) if *result == locations => {
                            kept = Some((parts.clone(), inputs.iter().map(|input| input.reg).collect()));
                        }
                        (Some(_), [only]) => echoes = Some(only.reg),
                        _ => {}
                    }
                }
                Argument::Unused(shape) => drop(assigner.argument(shape)),
                &Argument::Structure { source, size, align } => {
                    self.send_structure(Pointer::new(source, align), size, &mut assigner, &mut outgoing);
                }
            }
        }
        let is_tail = match request.exit {
            Exit::Tail { is_required } => {
                is_required
                    || (assigner.stack_size == 0
                        && !outgoing.registers.iter().any(|input| RegSet::CALLEE_SAVED.overlaps(input.reg)))
            }
            _ => false,
        };
        self.write_stack(&outgoing, if is_tail { SlotId::INCOMING } else { SlotId::OUTGOING }, assigner.stack_size);

        let keeps = kept.as_ref().map_or(RegSet::EMPTY, |&(_, regs)| regs);
        let site = self.call_site(&request, is_tail, outgoing.registers, keeps, echoes);
        match request.exit {
            _ if is_tail => return None,
            Exit::Invoke { mut pad, .. } => {
                pad.args.extend([Reg::R0, Reg::R1].map(|reg| self.output(site, reg)));
                let onward = self.new_block();
                self.function.blocks[self.block].edges.extend([Edge::to(onward), pad.weighing(1e-6)]);
                self.switch_to(onward);
            }
            _ => {}
        }
        Some(match (kept, demoted_to) {
            (Some((parts, _)), _) => parts,
            (_, Some(memory)) => self.load(request.result, Pointer::new(memory, request.result.align), Sign::Unsigned),
            _ => self.receive_value(site, request.result, &result_locations.unwrap_or_default()),
        })
    }

    fn call_site(
        &mut self,
        request: &Request,
        is_tail: bool,
        mut inputs: SmallVec<[Fixed; 4]>,
        keeps: RegSet,
        echoes: Option<Reg>,
    ) -> SiteId {
        let mut callee = request.callee;
        let exit = match request.exit {
            Exit::Tail { is_required } if is_tail => CallExit::Tail { is_required },
            Exit::Invoke { handlers, .. } => CallExit::Invoke { handlers },
            _ => CallExit::Continue,
        };
        if exit == (CallExit::Tail { is_required: true }) {
            inputs.extend(self.entry.unnamed_arguments.iter().copied());
        }
        let Request { bodies, mut branch_clobbers, may_unwind, .. } = *request;
        match callee {
            Callee::Indirect(value) => {
                let taken: RegSet = inputs.iter().map(|input| input.reg).collect();
                let choices = (0..if self.is_thumb1() && !is_tail { 6 } else { 4 }).map(Reg::core);
                let reg = choices.clone().find(|&reg| !taken.overlaps(reg)).unwrap_or(Reg::IP);
                inputs.push(Fixed { value, reg });
                callee = Callee::Indirect(reg);
            }
            // The address for a branch that may not reach, which only a low register can bring to r12.
            Callee::Direct(symbol)
                if self.is_thumb1() && (self.makes_long_calls || is_tail && self.function.isa == Isa::V6M) =>
            {
                let reach = if self.target.relocation == Relocation::Static { Reach::Absolute } else { Reach::Got };
                let value = self.constant(Class::Core, |dst| Op::Address { dst, symbol, addend: 0, reach });
                inputs.push(Fixed { value, reg: Reg::IP });
                branch_clobbers |= Reg::IP.units();
            }
            Callee::Direct(_) => {}
        }
        let only_reads = request.only_reads && !self.is_demoted(request.convention, request.result);
        let kind =
            SiteKind::Call(Call { callee, exit, bodies, keeps, echoes, branch_clobbers, may_unwind, only_reads });
        let id = self.function.sites.next_id();
        self.site(Site { inputs, clobbers: (request.clobbers | branch_clobbers) - keeps, ..Site::new(kind) });
        id
    }

    pub(super) fn send_value(&mut self, shape: &Shape, parts: &[Reg], locations: &[Location], outgoing: &mut Outgoing) {
        if self.is_undefined(parts) {
            return;
        }
        if !shape.fields.iter().any(|&field| is_packed(self.target, field)) {
            return self.send(parts, locations, outgoing);
        }
        let mut carriers = Parts::new();
        for (field, own) in self.split_fields(shape, parts) {
            carriers.extend(if is_packed(self.target, field) { self.pack(field, own) } else { own.into() });
        }
        self.send(&carriers, locations, outgoing);
    }

    /// Sends `parts` to `locations`, of which there is one for each word.
    fn send(&mut self, parts: &[Reg], mut locations: &[Location], outgoing: &mut Outgoing) {
        for &value in parts {
            let own = locations.split_off(..value.class().bytes() as usize / 4).unwrap_or_default();
            match (value.class(), own[0]) {
                (_, Location::Stack(offset)) => outgoing.stack.push((value, offset)),
                (class, Location::Reg(first)) if let Some(reg) = register_for(class, first) => {
                    outgoing.registers.push(Fixed { value, reg });
                }
                (Class::Core, Location::Reg(reg)) => {
                    outgoing.registers.push(Fixed { value: self.part_of_words(Class::Single, &[value]), reg });
                }
                _ => {
                    let words = self.words_of(&[value]);
                    self.send(&words, own, outgoing);
                }
            }
        }
    }

    fn send_structure(&mut self, source: Pointer, size: u32, assigner: &mut Assigner, outgoing: &mut Outgoing) {
        let spread = assigner.structure(size, source.align);
        let in_registers = size.min(4 * spread.register_count);
        let words = self.load_bytes(source, in_registers, Sign::Unsigned);
        let registers = (spread.first_register..).map(Reg::core);
        outgoing.registers.extend(words.into_iter().zip(registers).map(|(value, reg)| Fixed { value, reg }));
        if size > in_registers {
            outgoing.copies.push((source.plus(in_registers), size - in_registers, spread.stack_offset));
        }
    }

    fn write_stack(&mut self, outgoing: &Outgoing, area: SlotId, size: u32) {
        if size == 0 {
            return;
        }
        self.function.slots[area].size = self.function.slots[area].size.max(size);
        let start = Pointer::new(self.slot_address(area, 0), 8);
        // A tail call overwrites the arguments that its own may come from, so those are set aside first.
        let mut copies = outgoing.copies.clone();
        for (source, size, _) in copies.iter_mut().filter(|_| area == SlotId::INCOMING) {
            let (aside, length) = (Pointer::new(self.local(*size, 4), 4), self.int(*size));
            self.copy_memory(aside, std::mem::replace(source, aside), length, Overlap::Never);
        }
        for (source, size, offset) in copies {
            let length = self.int(size);
            self.copy_memory(start.plus(offset), source, length, Overlap::Never);
        }
        for &(value, offset) in &outgoing.stack {
            self.store_part(Width::of(value.class()), value, start.plus(offset));
        }
    }

    /// The value that `site` leaves in `reg`.
    pub fn output(&mut self, site: SiteId, reg: Reg) -> Reg {
        if let Some(output) = self.function.sites[site].outputs.iter().find(|output| output.reg == reg) {
            return output.value;
        }
        let value = self.fresh(reg.class());
        self.function.sites[site].outputs.push(Fixed { value, reg });
        value
    }

    /// The value that `site` leaves at `locations`. Only the entry leaves anything on the stack.
    pub(super) fn receive_value(&mut self, site: SiteId, shape: &Shape, locations: &Locations) -> Parts {
        let (mut parts, mut locations) = (Parts::new(), locations.as_slice());
        for &field in &shape.fields {
            if is_packed(self.target, field) {
                let words: Parts =
                    (0..field.bits() / 32).map(|_| self.receive(site, Class::Core, &mut locations)).collect();
                parts.extend(self.unpack(field, &words));
            } else {
                let class = self.parts_of(field.scalar).0;
                parts.extend((0..self.part_count(field)).map(|_| self.receive(site, class, &mut locations)));
            }
        }
        parts
    }

    fn receive(&mut self, site: SiteId, class: Class, locations: &mut &[Location]) -> Reg {
        let mut own = locations.split_off(..class.bytes() as usize / 4).unwrap_or_default();
        match (class, own[0]) {
            (_, Location::Stack(offset)) => self.stack_argument(class, offset),
            (_, Location::Reg(first)) if let Some(reg) = register_for(class, first) => self.output(site, reg),
            (Class::Core, Location::Reg(reg)) => {
                let src = self.output(site, reg);
                self.define(class, |dst| Op::FloatMove { dst, src })
            }
            _ => {
                let mut words: Parts = smallvec![];
                while !own.is_empty() {
                    words.push(self.receive(site, Class::Core, &mut own));
                }
                self.part_of_words(class, &words)
            }
        }
    }
}

/// The register of `class` that starts at the core or single register `first`, if there is one.
fn register_for(class: Class, first: Reg) -> Option<Reg> {
    match (class, first.class()) {
        (Class::Double, Class::Single) => Some(Reg::double(first.number() / 2)),
        (class, own) => (class == own).then_some(first),
    }
}

#[cfg(test)]
mod tests {
    use attributor_ir::{GlobalId, Id, Module};

    use super::*;
    use crate::Options;
    use crate::mir::{Address, Function, Goal, Label};
    use crate::target::Target;

    /// No standard helper returns this much, so one stands in with a signature of the test's own.
    #[test]
    fn a_helper_returns_five_words_through_memory() {
        let module = Module::parse("target triple = \"armv7a-none-eabi\"").unwrap();
        let target = Target::of(&module, &Options::default()).unwrap();
        let mut code = Builder::new(Function::new(GlobalId::new(0), Isa::A32, Goal::Speed), &target);
        let argument = code.int(7);
        let results = code.call_helper(Runtime::Ldivmod, &[(Scalar::WORD, &[argument])], &[Scalar::WORD; 5]);
        let function = code.finish();

        let [site] = function.sites.values() else { panic!("{function}") };
        let [memory, shifted] = site.inputs[..] else { panic!("{function}") };
        assert_eq!((memory.reg, shifted, site.outputs.len()), (Reg::R0, Fixed { value: argument, reg: Reg::R1 }, 0));
        let Some(&Op::SlotAddress { slot, offset: 0, .. }) = function.constant(memory.value) else {
            panic!("{function}")
        };
        assert_eq!(function.slots[slot].size, 20);
        let loads = function.blocks[Label::ENTRY].insts.iter().filter_map(|inst| match inst.op {
            Op::Load { dst, address, .. } => Some((dst, address)),
            _ => None,
        });
        assert!(loads.eq(results.into_iter().zip([0, 4, 8, 12, 16].map(|offset| Address::Slot { slot, offset }))));
    }
}
