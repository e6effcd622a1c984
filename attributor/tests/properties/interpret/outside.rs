//! The program's surroundings: whoever calls its exported functions, the library, and `@opaque`, which may do anything.

use attributor_ir::{GlobalId, Id, InstFlags, Intrinsic, Linkage, ModRef};

use super::{Activation, Machine, Outcome, Stop, require};
use crate::memory::{Origin, Pointer, Storage, Value, object_of};

impl Machine<'_> {
    fn global(&self, name: &str) -> Value {
        Value::pointer_to(self.module.global_named(name).map_or(0, object_of))
    }

    fn exported_function(&mut self) -> GlobalId {
        let module = self.module;
        // Whoever uses an inline function has a copy of their own.
        let is_named = |linkage: Linkage| !linkage.is_local() && linkage != Linkage::LinkOnceOdr;
        let is_exported = |&global: &GlobalId| module.body(global).is_some() && is_named(module[global].linkage);
        self.choices.pick(&module.globals().filter(is_exported).collect::<Vec<_>>())
    }

    pub(super) fn call_exported(&mut self) -> Outcome {
        let function = self.exported_function();
        self.call_from_outside(function)
    }

    /// The first call has ended well, whatever this one does.
    pub(super) fn call_again(&mut self) -> Outcome {
        self.observer.confirm();
        if self.choices.below(2) == 1 { self.call_exported() } else { Ok(Value::Poison) }
    }

    fn call_from_outside(&mut self, function: GlobalId) -> Outcome {
        let [first, second] = [(); 2].map(|()| {
            let cells = vec![Value::pointer_to(0); self.choices.pick(&[4, 4, 1, 2])];
            let fresh = self.memory.allocate(Storage::Heap, Origin::Outside, cells);
            let further = Value::Pointer(Pointer { object: self.memory.0.len() - 1, offset: 4, tags: Vec::new() });
            let others = [
                fresh.clone(),
                fresh.clone(),
                fresh,
                further,
                Value::pointer_to(0),
                self.global("numbers"),
                Value::Poison,
            ];
            self.choices.pick(&others)
        });
        let second = if self.choices.below(4) == 3 { first.clone() } else { second };
        let integer = self.choices.pick(&[0, 1, 2, 3, -1, 77].map(Value::Int));
        let variadic = first.clone();
        let result = self.call(function, vec![first, second, integer, variadic])?;
        self.show("result", [&result]);
        Ok(result)
    }

    /// Notes an event that the surroundings see, with the public variables. Objects on the stack or heap have no names.
    pub(super) fn show<'v>(&mut self, event: &str, values: impl IntoIterator<Item = &'v Value>) {
        let module = self.module;
        let describe = |value: &Value| match value {
            Value::Pointer(Pointer { object, offset, .. }) if (1..=module.globals().len()).contains(object) => {
                format!("@{}+{offset}", module[GlobalId::new(object - 1)].name)
            }
            Value::Pointer(Pointer { object: 1.., offset, .. }) => format!("object+{offset}"),
            _ if self.exposed.iter().any(|function| function.bits() == value.bits()) => "address".into(),
            _ => value.bits().map_or("poison".into(), |bits| bits.to_string()),
        };
        let public = module.globals().filter(|&global| !module[global].linkage.is_local());
        let cells = public.flat_map(|global| &self.memory.0[object_of(global)].cells);
        let words: Vec<_> = values.into_iter().map(describe).chain(cells.map(describe)).collect();
        self.behaviour.push(format!("{event} {}", words.join(" ")));
    }

    pub(super) fn call_intrinsic(&mut self, callee: GlobalId, args: &[Value], caller: &Activation<'_>) -> Outcome<()> {
        let word =
            |machine: &Self, base: &Value, index| machine.offset(base.clone(), Some(4 * index), InstFlags::empty());
        let count = 0..args.get(2).and_then(Value::bits).map_or(0, |bytes| i64::from(bytes / 4));
        let cells = match self.module[callee].intrinsic() {
            // The list simply holds the one variadic argument.
            Some(Intrinsic::VaStart) => vec![caller.variadic.clone()],
            Some(Intrinsic::Assume) => return require(args[0].bits() == Some(1)),
            Some(Intrinsic::Memset) => count.map(|_| Value::Int(0)).collect(),
            Some(Intrinsic::Memcpy) => {
                let ends = args[0].bits().zip(args[1].bits());
                require(ends.is_some_and(|(to, from)| to == from || i64::from(to.abs_diff(from)) >= 4 * count.end))?;
                let read = |index| self.cell(&word(self, &args[1], index), 4, ModRef::READ).cloned();
                count.map(read).collect::<Outcome<_>>()?
            }
            other => panic!("the generator calls no {other:?}"),
        };
        for (index, cell) in (0..).zip(cells) {
            *self.cell(&word(self, &args[0], index), 4, ModRef::WRITE)? = cell;
        }
        Ok(())
    }

    pub(super) fn call_outside(&mut self, function: GlobalId, args: &[Value]) -> Outcome {
        self.observer.use_hidden_state();
        match self.module[function].name.as_bytes() {
            b"malloc" if self.may_lack_memory && self.choices.below(8) == 7 => Ok(Value::pointer_to(0)),
            b"malloc" => Ok(self.memory.allocate(Storage::Heap, Origin::Malloc, vec![Value::Poison; 2])),
            b"free" => self.free(&args[0]).map(|()| Value::Poison),
            b"raise" => {
                self.observer.confirm();
                self.show("raise", []);
                Err(Stop::Unwind)
            }
            _ => self.do_anything(&args[0]),
        }
    }

    /// What `@opaque` does with its argument, with the one that it has kept, or with `@shared`.
    fn do_anything(&mut self, arg: &Value) -> Outcome {
        self.observer.synchronise();
        self.observer.confirm();
        self.show("opaque", [arg]);
        let kept = std::mem::replace(&mut self.memory.0[self.kept].cells[0], arg.clone());
        let pointer = self.choices.pick(&[kept.clone(), arg.clone(), kept, arg.clone(), self.global("shared")]);
        let is_usable = pointer.as_pointer().is_some_and(|pointer| self.memory.bytes_behind(pointer) >= 4);
        match self.choices.below(9) {
            1 | 7 => {
                let found = if is_usable { self.cell(&pointer, 1, ModRef::READ)?.clone() } else { pointer };
                self.show("found", [&found]);
                if let Some(callback) = self.function_at(&found) {
                    self.call_from_outside(callback)?;
                }
            }
            2 if is_usable => *self.cell(&pointer, 1, ModRef::WRITE)? = Value::Int(5),
            3 if is_usable => self.free(&pointer)?,
            4 => return Err(Stop::Unwind),
            5 => _ = self.call_exported()?,
            6 => {
                self.observer.diverge();
                return Err(Stop::End);
            }
            8 if is_usable => {
                let function = self.exported_function();
                *self.cell(&pointer, 1, ModRef::WRITE)? = Value::pointer_to(object_of(function));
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
}
