//! What memory holds: the state of a load, as the join over all that it may read, and the writes that nothing reads.
//!
//! A write may lie in any function, with no call between it and the load. So it is judged only by what earlier sweeps
//! have proved, and what is learnt of it reaches the load a sweep later.

use attributor_ir::{GlobalId, InstId, Operand, Value};

use super::{Live, Property, Query};
use crate::engine::Lattice;
use crate::facts::Facts;
use crate::program::{Content, Loaded, Object, Offset};

impl<V: Property> Query<'_, '_, '_, V> {
    /// The state of the load `inst` just before `at`, if all that it may read is known.
    pub(super) fn contents(&mut self, inst: InstId, at: InstId) -> Option<V::State> {
        let (live, cx) = (self.live, self.live.cx);
        let contents = live.function.contents_read_by(inst)?;
        // A race, or the end of the object's life, makes a load undefined whatever was stored.
        let may_change = || contents.iter().any(|content| matches!(content, Content::Written(..)));
        if V::EXCLUDES_POISON && (live.function.refines_load(inst) || may_change()) {
            return None;
        }
        let states = contents.into_iter().map(|content| match content {
            Content::Initial(loaded) => {
                live.blame(inst, V::OBSTACLE);
                self.of_loaded(loaded, at)
            }
            Content::Written(writer, write, value) => cx.with_proven_only(|| self.of_write(writer, write, value, at)),
        });
        Some(cx.join_all(V::BEST, states))
    }

    fn of_loaded(&mut self, loaded: Loaded, at: InstId) -> V::State {
        match loaded {
            Loaded::Value(value) => self.of(value, at),
            Loaded::Zero => V::of_zero(),
        }
    }

    fn of_write(&mut self, writer: GlobalId, write: InstId, value: Option<Loaded>, at: InstId) -> V::State {
        let cx = self.live.cx;
        let Some(writer) = cx.program().definition(writer).map(|writer| Live::new(cx, writer)) else {
            return V::State::worst();
        };
        let loaded = match value {
            _ if !writer.contains(write) => return V::BEST,
            None => return writer.give_up_at(write, "writes something unknown to memory that is read"),
            Some(Loaded::Value(value)) => Loaded::Value(writer.function.resolve(value)),
            Some(Loaded::Zero) => Loaded::Zero,
        };
        writer.blame(write, V::OBSTACLE);
        match loaded {
            Loaded::Value(value) if matches!(value.kind(), Operand::Inst(_) | Operand::Arg(_)) => {
                if V::SURVIVES_MEMORY {
                    self.elsewhere(&writer, write, |query| query.of(value, write))
                } else {
                    V::State::worst()
                }
            }
            constant => self.of_loaded(constant, at),
        }
    }
}

impl Facts<'_> {
    /// Whether `inst` is a plain store, `memset` or `memcpy` in `function` whose bytes no live code reads.
    ///
    /// ```
    /// let module = attributor_ir::Module::parse(
    ///     "@pair = internal global [2 x i8] zeroinitializer
    ///      define i8 @f(i8 %x) {
    ///        store i8 %x, ptr @pair
    ///        store i8 %x, ptr getelementptr (i8, ptr @pair, i32 1)
    ///        %first = load i8, ptr @pair
    ///        ret i8 %first
    ///      }",
    /// )?;
    /// let (facts, f) = (attributor::infer(&module, &Default::default()), module.global_named("f").unwrap());
    /// assert!(module.body(f).unwrap().insts().map(|inst| facts.is_never_read(f, inst)).eq([false, true, false, false]));
    /// assert!(!facts.is_never_written(module.global_named("pair").unwrap()));
    /// # Ok::<(), attributor_ir::ParseError>(())
    /// ```
    pub fn is_never_read(&self, function: GlobalId, inst: InstId) -> bool {
        let readers = self.ir.definition(function).and_then(|function| function.readers_of(inst));
        readers.is_some_and(|readers| readers.iter().all(|read| !self.is_live(read.function, read.inst)))
    }

    /// Where a write that [is never read](Facts::is_never_read) may go, and how many bytes it has.
    pub(crate) fn places_written_by(&self, function: GlobalId, inst: InstId) -> Vec<(Object, Offset, u64)> {
        let places = self.ir.definition(function).and_then(|function| {
            let (pointer, size) = function.bytes_written_by(inst)?;
            Some(function.places_of(pointer)?.into_iter().map(|(object, offset)| (object, offset, size)).collect())
        });
        places.unwrap_or_default()
    }

    /// The values that may point into such an `object`, but for offsets from them and from its name.
    pub(crate) fn pointers_into(&self, object: Object) -> impl Iterator<Item = (GlobalId, Value)> {
        let own = if let Object::Local(owner, alloca) = object { Some((owner, alloca.into())) } else { None };
        self.ir.accesses(object).into_iter().flat_map(|accesses| &accesses.holders).copied().chain(own)
    }

    /// Whether `variable` keeps its initialiser: it is constant, or all its uses are known and no live one writes it.
    pub fn is_never_written(&self, variable: GlobalId) -> bool {
        self.ir.as_variable(variable).filter(|each| !each.is_externally_initialized).is_some_and(|each| {
            each.is_constant
                || self.ir.accesses(Object::Variable(variable)).is_some_and(|accesses| {
                    accesses.writes.iter().all(|write| !self.is_live(write.function, write.inst))
                })
        })
    }
}
