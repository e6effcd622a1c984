//! Watches a run, and notes each claim that it contradicts.

use std::collections::HashMap;

use attributor_ir::{ByteSet, CaptureParts, GlobalId, Id, InstId, MemoryLocation, ModRef, Module};

use crate::claims::{Claims, InstClaims, ValueClaims};
use crate::memory::{Memory, Pointer, Storage, Tag, Value};

struct Frame<'a> {
    function: GlobalId,
    claims: &'a Claims,
    number: u32,
    /// The instruction that is running.
    inst: Option<&'a InstClaims>,
    args: Vec<Value>,
    /// For each parameter, the bytes that it is claimed to initialise and that have not been accessed through it yet.
    uninitialised: Vec<ByteSet>,
    /// The new blocks on the heap that were accessed beyond what is claimed.
    hidden_blocks: Vec<usize>,
    /// Objects from this one on were made during the call.
    first_object: usize,
    /// For each parameter and cell: whether it was touched through the parameter, or otherwise, and whether written.
    touched: HashMap<(usize, usize, i32), [bool; 3]>,
}

pub struct Observer<'a> {
    module: &'a Module,
    /// By global.
    claims: &'a [Claims],
    frames: Vec<Frame<'a>>,
    calls: u32,
    /// The cells that were last written by a store which is claimed never to be read, each with the store's function.
    unread: HashMap<(usize, i32), GlobalId>,
    /// These count only if no undefined behaviour is certain to follow.
    suspected: Vec<(GlobalId, &'static str)>,
    pub confirmed: Vec<(GlobalId, &'static str)>,
}

impl<'a> Observer<'a> {
    pub fn new(module: &'a Module, claims: &'a [Claims]) -> Self {
        Self {
            module,
            claims,
            frames: Vec::new(),
            calls: 0,
            unread: HashMap::new(),
            suspected: Vec::new(),
            confirmed: Vec::new(),
        }
    }

    /// The run has ended well, or has reached a point at which it could.
    pub fn confirm(&mut self) {
        self.confirmed.append(&mut self.suspected);
    }

    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    /// Notes `what` against each active call for which `is_broken`.
    fn refute(&mut self, what: &'static str, mut is_broken: impl FnMut(&mut Frame<'a>) -> bool) {
        self.suspected
            .extend(self.frames.iter_mut().filter_map(|frame| is_broken(frame).then_some((frame.function, what))));
    }

    fn refute_top(&mut self, what: &'static str, is_broken: bool) {
        self.suspected.extend(self.frames.last().filter(|_| is_broken).map(|frame| (frame.function, what)));
    }

    /// Starts a call, and tags its pointer arguments.
    pub fn enter(&mut self, function: GlobalId, args: &mut [Value], memory: &Memory) {
        let (claims, number) = (&self.claims[function.index()], self.calls);
        self.calls += 1;
        let mut is_on_cycle = false;
        self.refute("norecurse", |frame| {
            is_on_cycle |= frame.function == function;
            is_on_cycle && frame.claims.norecurse
        });
        for (index, arg) in args.iter_mut().enumerate() {
            if let Value::Pointer(pointer) = arg {
                pointer.tags.push((number, index));
            }
        }
        let (args, first_object) = (args.to_vec(), memory.0.len());
        let uninitialised = claims.params.iter().map(|param| param.initializes).collect();
        self.frames.push(Frame {
            function,
            claims,
            number,
            inst: None,
            uninitialised,
            hidden_blocks: Vec::new(),
            args: args.clone(),
            first_object,
            touched: HashMap::new(),
        });
        args.iter().zip(&claims.params).for_each(|(arg, param)| self.check_value(arg, &param.value, memory));
    }

    /// Ends a call, whose stack is gone already. Without a result, it unwinds.
    pub fn leave(&mut self, result: Option<&Value>, memory: &Memory) {
        let Some(Frame { claims, number, args, first_object, .. }) = self.frames.last() else { return };
        let (claims, number, args, first_object) = (*claims, *number, args.clone(), *first_object);
        let blocks = &self.frames[self.frames.len() - 1].hidden_blocks;
        let is_left = |value: &Value| value.as_pointer().is_some_and(|pointer| blocks.contains(&pointer.object));
        self.refute_top("memory", memory.contents().chain(result).any(is_left));
        self.refute_top("nounwind", claims.nounwind && result.is_none());
        for (index, param) in claims.params.iter().enumerate() {
            // What is computed from null gives access to nothing.
            let has_object = |value: &Value| value.as_pointer().is_some_and(|pointer| pointer.object != 0);
            let holds_it = |value: &Value| value.has_tag((number, index)) && has_object(value);
            let keeps = |parts: CaptureParts| parts.contains(CaptureParts::PROVENANCE);
            self.refute_top("captures", !keeps(param.captures.other) && memory.contents().any(holds_it));
            self.refute_top("captures", !keeps(param.captures.ret) && result.is_some_and(holds_it));
        }
        if let Some(result) = result {
            let is_unfinished = |frame: &Frame<'_>| frame.uninitialised.iter().any(|bytes| !bytes.is_empty());
            self.refute_top("initializes", self.frames.last().is_some_and(is_unfinished));
            self.refute_top("noreturn", claims.noreturn);
            self.check_value(result, &claims.result, memory);
            let differs = |index: u32| result.bits().is_some_and(|bits| args[index as usize].bits() != Some(bits));
            self.refute_top("returned", claims.returned.is_some_and(differs));
            if let Some(&Pointer { object, .. }) = result.as_pointer().filter(|pointer| pointer.object != 0) {
                let has_copy = memory.contents().filter_map(Value::as_pointer).any(|other| other.object == object);
                let may_end = matches!(memory.0[object].storage, Storage::Stack | Storage::Heap);
                self.refute_top("dereferenceable", claims.result.dereferenceable > 0 && may_end);
                self.refute_top("noalias", claims.result.noalias && (object < first_object || has_copy));
            }
        }
        self.frames.pop();
    }

    fn check_value(&mut self, value: &Value, claims: &ValueClaims, memory: &Memory) {
        let bytes = value.as_pointer().map_or(0, |pointer| memory.bytes_behind(pointer));
        self.refute_top("dereferenceable", claims.dereferenceable > bytes);
        self.refute_top("noundef", claims.noundef && value.bits().is_none());
        self.refute_top(
            "constant",
            claims.constant.as_ref().is_some_and(|known| known.excludes(self.module, value, 32)),
        );
        let Some(bits) = value.bits() else { return };
        self.refute_top("nonnull", claims.nonnull && bits == 0);
        self.refute_top("align", !u64::from(bits as u32).is_multiple_of(claims.align));
        self.refute_top("range", claims.range.is_some_and(|(min, max)| bits < min || bits > max));
    }

    pub fn execute(&mut self, inst: InstId) {
        let frame = self.frames.last_mut().unwrap();
        frame.inst = Some(&frame.claims.insts[inst.index()]);
        self.refute_inst("liveness", |claims| claims.is_dead || claims.pointers.iter().any(|each| !each.may_run));
    }

    fn refute_inst(&mut self, what: &'static str, is_broken: impl FnOnce(&InstClaims) -> bool) {
        self.refute_top(what, self.frames.last().and_then(|frame| frame.inst).is_some_and(is_broken));
    }

    /// The running instruction has given `value`, of `width` bits.
    pub fn compute(&mut self, value: &Value, width: u32, memory: &Memory) {
        if let Some(&Pointer { object, offset, .. }) =
            value.as_pointer().filter(|pointer| memory.bytes_behind(pointer) > 0)
        {
            let origin = memory.0[object].origin;
            self.refute_inst("pointees", |claims| claims.pointers.iter().any(|each| each.excludes(origin, offset)));
        }
        let module = self.module;
        self.refute_inst("constant", |claims| {
            claims.constant.as_ref().is_some_and(|known| known.excludes(module, value, width))
        });
    }

    /// The running instruction calls `callee`.
    pub fn call(&mut self, callee: GlobalId) {
        self.refute_inst("reached", |claims| claims.pointers.iter().any(|each| each.never_calls(callee)));
        let name = self.module[callee].name.to_string();
        self.refute_inst("targets", |claims| claims.targets.as_ref().is_some_and(|targets| !targets.contains(&name)));
    }

    fn check_contents(&mut self, pointer: &Pointer, access: ModRef) {
        let cell = (pointer.object, pointer.offset);
        if access.contains(ModRef::READ) {
            self.suspected.extend(self.unread.get(&cell).map(|&writer| (writer, "never-read")));
        }
        if access.contains(ModRef::WRITE) {
            match self.frames.last().filter(|frame| frame.inst.is_some_and(|inst| inst.never_read)) {
                Some(frame) => self.unread.insert(cell, frame.function),
                None => self.unread.remove(&cell),
            };
            if self.claims.get(pointer.object - 1).is_some_and(|claims| claims.never_written) {
                self.suspected.push((GlobalId::new(pointer.object - 1), "never-written"));
            }
        }
    }

    pub fn access(&mut self, pointer: &Pointer, access: ModRef, memory: &Memory) {
        let storage = memory.0[pointer.object].storage;
        self.check_contents(pointer, access);
        self.refute("initializes", |frame| frame.initialise(pointer) && access != ModRef::WRITE);
        self.refute("access", |frame| {
            frame.tags_of(pointer).any(|(_, index)| !frame.claims.params[index].access.contains(access))
        });
        self.refute("memory", |frame| {
            let is_own =
                storage == Storage::Constant || storage == Storage::Stack && pointer.object >= frame.first_object;
            let location =
                if frame.tags_of(pointer).next().is_some() { MemoryLocation::Argument } else { MemoryLocation::Other };
            // A new block counts as the allocator's own state, unless the call leaves it behind.
            if storage == Storage::Heap
                && pointer.object >= frame.first_object
                && !frame.claims.memory.at(location).contains(access)
            {
                frame.hidden_blocks.push(pointer.object);
                return false;
            }
            !is_own && !frame.claims.memory.at(location).contains(access)
        });
        self.refute("noalias", |frame| {
            (0..frame.args.len()).filter(|&index| frame.claims.params[index].value.noalias).any(|index| {
                let touched = frame.touched.entry((index, pointer.object, pointer.offset)).or_default();
                touched[usize::from(pointer.tags.contains(&(frame.number, index)))] = true;
                touched[2] |= access == ModRef::WRITE;
                *touched == [true; 3]
            })
        });
    }

    pub fn free(&mut self, pointer: &Pointer, memory: &Memory) {
        self.access(pointer, ModRef::WRITE, memory);
        self.refute("dereferenceable", |frame| {
            let is_freed = |arg: &Value| arg.as_pointer().is_some_and(|arg| arg.object == pointer.object);
            frame
                .args
                .iter()
                .zip(&frame.claims.params)
                .any(|(arg, param)| is_freed(arg) && param.value.dereferenceable > 0)
        });
        self.refute("nofree", |frame| {
            frame.claims.nofree && pointer.object < frame.first_object
                || frame.tags_of(pointer).any(|(_, index)| frame.claims.params[index].nofree)
        });
    }

    /// The pointer, which is not null, shows its address: in a volatile access, or compared with another that is not.
    pub fn compare(&mut self, pointer: &Pointer) {
        let is_hidden = |frame: &Frame<'_>, index: usize| {
            !frame.claims.params[index].captures.other.contains(CaptureParts::ADDRESS)
        };
        self.refute("captures", |frame| {
            pointer.object != 0 && frame.tags_of(pointer).any(|(_, index)| is_hidden(frame, index))
        });
    }

    /// The next access, through `value`, is volatile or atomic.
    pub fn access_specially(&mut self, value: &Value) {
        self.refute("initializes", |frame| value.as_pointer().is_some_and(|pointer| frame.initialise(pointer)));
    }

    pub fn use_hidden_state(&mut self) {
        self.refute("memory", |frame| frame.claims.memory.at(MemoryLocation::Inaccessible) != ModRef::all());
    }

    pub fn synchronise(&mut self) {
        self.refute("nosync", |frame| frame.claims.nosync);
    }

    /// No active call will ever end.
    pub fn diverge(&mut self) {
        self.refute("willreturn", |frame| frame.claims.willreturn);
    }

    /// The recursion is too deep to follow. Only `mustprogress` could prove that it ends.
    pub fn overflow(&mut self) {
        // Undefined behaviour may be certain to follow in the part that is not run.
        self.suspected.clear();
        self.frames.truncate(self.frames.len() / 2);
        self.diverge();
    }
}

impl Frame<'_> {
    /// Notes an access, and says whether it is the first to bytes that are claimed to be initialised.
    fn initialise(&mut self, pointer: &Pointer) -> bool {
        let mut is_first = false;
        for (_, index) in Vec::from_iter(self.tags_of(pointer)) {
            let start = i64::from(pointer.offset) - i64::from(self.args[index].as_pointer().unwrap().offset);
            let rest = self.uninitialised[index].without(ByteSet::of(start..start + 4));
            is_first |= std::mem::replace(&mut self.uninitialised[index], rest) != rest;
        }
        is_first
    }

    fn tags_of(&self, pointer: &Pointer) -> impl Iterator<Item = Tag> {
        pointer.tags.iter().copied().filter(|&(number, _)| number == self.number)
    }
}
