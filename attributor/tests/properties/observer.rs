//! Watches a run, and notes each claim that it contradicts.

use std::collections::HashMap;

use attributor_ir::{CaptureParts, GlobalId, Id, InstId, MemoryLocation, ModRef};

use crate::claims::{Claims, ValueClaims};
use crate::memory::{Memory, Pointer, Storage, Tag, Value};

struct Frame<'a> {
    function: GlobalId,
    claims: &'a Claims,
    number: u32,
    args: Vec<Value>,
    /// Objects from this one on were made during the call.
    first_object: usize,
    /// For each parameter and cell: whether it was touched through the parameter, or otherwise, and whether written.
    touched: HashMap<(usize, usize, i32), [bool; 3]>,
}

pub struct Observer<'a> {
    /// By function.
    claims: &'a [Claims],
    frames: Vec<Frame<'a>>,
    calls: u32,
    /// These count only if no undefined behaviour is certain to follow.
    suspected: Vec<(GlobalId, &'static str)>,
    pub confirmed: Vec<(GlobalId, &'static str)>,
}

impl<'a> Observer<'a> {
    pub fn new(claims: &'a [Claims]) -> Self {
        Self { claims, frames: Vec::new(), calls: 0, suspected: Vec::new(), confirmed: Vec::new() }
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
        self.frames.push(Frame { function, claims, number, args: args.clone(), first_object, touched: HashMap::new() });
        args.iter().zip(&claims.params).for_each(|(arg, param)| self.check_value(arg, &param.value, memory));
    }

    /// Ends a call, whose stack is gone already. Without a result, it unwinds.
    pub fn leave(&mut self, result: Option<&Value>, memory: &Memory) {
        let Some(Frame { claims, number, args, first_object, .. }) = self.frames.last() else { return };
        let (claims, number, args, first_object) = (*claims, *number, args.clone(), *first_object);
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
        let Some(bits) = value.bits() else { return };
        self.refute_top("nonnull", claims.nonnull && bits == 0);
        self.refute_top("align", !u64::from(bits as u32).is_multiple_of(claims.align));
        self.refute_top("range", claims.range.is_some_and(|(min, max)| bits < min || bits > max));
    }

    pub fn execute(&mut self, inst: InstId) {
        self.refute_top("liveness", self.frames.last().is_some_and(|frame| frame.claims.is_dead[inst.index()]));
    }

    pub fn access(&mut self, pointer: &Pointer, access: ModRef, memory: &Memory) {
        let storage = memory.0[pointer.object].storage;
        self.refute("access", |frame| {
            frame.tags_of(pointer).any(|(_, index)| !frame.claims.params[index].access.contains(access))
        });
        self.refute("memory", |frame| {
            let is_own =
                storage == Storage::Constant || storage == Storage::Stack && pointer.object >= frame.first_object;
            let location =
                if frame.tags_of(pointer).next().is_some() { MemoryLocation::Argument } else { MemoryLocation::Other };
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
    fn tags_of(&self, pointer: &Pointer) -> impl Iterator<Item = Tag> {
        pointer.tags.iter().copied().filter(|&(number, _)| number == self.number)
    }
}
