//! Which writes a load may see, and which reads may see a write, in the objects whose every access is known.
//!
//! Order is ignored: a load may see any write of its bytes, and a variable's initialiser. That holds whatever threads
//! and interrupts do. A local object starts without a value, so there one write must dominate whatever may read it.

use attributor_ir::{Constant, GlobalId, InstId, Op, Operand, Ordering, TypeId, Value};
use smallvec::SmallVec;

use super::accesses::{Accesses, Extent, Touch};
use super::places::Object;
use super::{Builtin, CallSite, Definition, Loaded, Offset};

/// One thing that a load may give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    /// Part of an initialiser.
    Initial(Loaded),
    /// What an instruction of a function writes, in that function's terms, if it is one whole value of the load's type.
    Written(GlobalId, InstId, Option<Loaded>),
}

/// A read that may see a value which a function has stored in its own frame.
#[derive(Clone, Copy)]
pub(crate) enum LocalRead {
    /// A load of the whole value by the same activation.
    Here(InstId),
    /// A load of the whole value, in a function that it may have called.
    Elsewhere(GlobalId, InstId),
    /// Any other read of some of its bytes.
    Bytes(GlobalId, InstId),
}

pub(crate) type LocalReads = SmallVec<[LocalRead; 4]>;

type Contents = SmallVec<[Content; 4]>;

impl<'a> Definition<'a> {
    /// Everything that the plain load `inst` may give, if that is known.
    pub(crate) fn contents_read_by(self, inst: InstId) -> Option<Contents> {
        let Op::Load { ptr, access } = self.body[inst].op else { return None };
        (!access.is_volatile && access.ordering == Ordering::NotAtomic).then_some(())?;
        let places = self.places_of(ptr).or_else(|| self.constant_places_of(ptr))?;
        let (ty, mut contents) = (self.body[inst].ty, Contents::new());
        for (object, offset) in places {
            let read = Extent { offset, size: self.module.certain_layout(ty)?.store_size };
            let is_constant = matches!(object, Object::Variable(global) if self.ir.as_variable(global)?.is_constant);
            let accesses = if is_constant { None } else { Some(self.ir.accesses(object)?) };
            if let Some(accesses) = accesses {
                for write in accesses.writes.overlapping(read)? {
                    let value = self.ir.definition(write.function)?.value_written(write, read, ty, accesses.size);
                    contents.push(Content::Written(write.function, write.inst, value));
                }
            }
            match object {
                Object::Variable(global) => {
                    contents.extend(self.ir.initial_entries(global, offset, ty)?.into_iter().map(Content::Initial));
                }
                Object::Local(owner, alloca) => {
                    let is_direct = owner == self.id && self.strip_offsets(ptr) == alloca.into();
                    let handovers = if is_direct { &[][..] } else { &accesses?.handovers };
                    let readers = handovers.iter().copied().chain((owner == self.id).then_some(inst));
                    self.ir.definition(owner)?.initialises(alloca, accesses?, read, readers).then_some(())?;
                }
            }
        }
        Some(contents)
    }

    /// What a load of `ty` from `read` gives after one of this function's writes.
    fn value_written(self, write: &Touch, read: Extent, ty: TypeId, object_size: u64) -> Option<Loaded> {
        let is_zero = |value| self.module.constant(self.resolve(value)) == Some(&Constant::Int(0));
        let covers = || write.extent.covers(read, object_size);
        if let Op::Store { value, .. } = self.body[write.inst].op {
            return match self.type_of(value) == ty && write.extent.is_in_step_with(read) {
                true => Some(Loaded::Value(value)),
                false => (is_zero(value) && covers()).then_some(Loaded::Zero),
            };
        }
        let site = self.call_at(write.inst).filter(|site| self.length_of(site).is_some() && covers())?;
        let source = self.args(site)[1];
        if let Builtin::Memory { pointers: 1, .. } = site.builtin {
            return is_zero(source).then_some(Loaded::Zero);
        }
        let (base, mut offset) = self.base_of(source);
        let Operand::Global(table) = base.kind() else { return None };
        offset.constant = offset.exact()? + read.offset.exact()? - write.extent.offset.exact()?;
        self.ir.as_variable(table).filter(|variable| variable.is_constant)?;
        self.ir.initial_entries(table, offset, ty)?.pop()
    }

    /// Whether `read`, in this function's `alloca`, has been written whenever one of `readers` runs.
    fn initialises(
        self,
        alloca: InstId,
        accesses: &Accesses,
        read: Extent,
        readers: impl Iterator<Item = InstId> + Clone,
    ) -> bool {
        const MAX_POINTS: usize = 64;
        let is_first = |write: &Touch| {
            write.function == self.id
                && write.extent.covers(read, accesses.size)
                && self.bytes_written_by(write.inst).is_some_and(|(to, _)| self.strip_offsets(to) == alloca.into())
                && accesses.lifetime_starts.iter().all(|&start| self.dominates(start, write.inst))
                && readers.clone().all(|reader| self.dominates(write.inst, reader))
        };
        !self.returns_twice()
            && readers.size_hint().0 + accesses.lifetime_starts.len() <= MAX_POINTS
            && accesses.writes.overlapping(read).is_some_and(|mut writes| writes.any(is_first))
    }

    /// Every instruction that may read what `inst` writes, if that is a plain store, `memset` or `memcpy`.
    pub(crate) fn readers_of(self, inst: InstId) -> Option<SmallVec<[&'a Touch; 4]>> {
        let (pointer, size) = self.bytes_written_by(inst)?;
        let mut readers = SmallVec::new();
        for (object, offset) in self.places_of(pointer)? {
            readers.extend(self.ir.accesses(object)?.reads.overlapping(Extent { offset, size })?);
        }
        Some(readers)
    }

    /// Every read that may see a value of type `ty` that is stored at `place`, if it stays in this frame and its callees'.
    pub(crate) fn local_reads(self, place: (Value, Offset), ty: TypeId) -> Option<LocalReads> {
        const MAX_COPIES: usize = 8;
        const MAX_READS: usize = 32;
        let size = self.module.certain_layout(ty)?.store_size;
        // Each is an `alloca` of a function and an offset in it, and whether that is in this very activation.
        let mut copies = SmallVec::<[_; 4]>::from_slice(&[(self.id, place, true)]);
        let (mut reads, mut visited) = (LocalReads::new(), 0);
        while let Some(&(owner, (base, offset), is_own)) = copies.get(visited) {
            let (Operand::Inst(alloca), stored) = (base.kind(), Extent { offset, size }) else { return None };
            (self.ir.definition(owner)?.is_static_alloca(alloca) && visited < MAX_COPIES).then_some(())?;
            visited += 1;
            for &Touch { function, inst, extent } in
                self.ir.accesses(Object::Local(owner, alloca))?.reads.overlapping(stored)?
            {
                let reader = self.ir.definition(function)?;
                let is_here = |pointer| is_own && function == self.id && self.strip_offsets(pointer) == base;
                match reader.body[inst].op {
                    Op::Load { ptr, .. } if reader.body[inst].ty == ty && extent.is_in_step_with(stored) => {
                        reads.push(if is_here(ptr) {
                            LocalRead::Here(inst)
                        } else {
                            LocalRead::Elsewhere(function, inst)
                        });
                    }
                    Op::Call(call)
                        if let Some((to, _)) = reader.bytes_written_by(inst)
                            && let Some(start) = extent.offset.exact() =>
                    {
                        let (target, mut to) = reader.base_of(to);
                        to.constant -= start;
                        let copy =
                            (function, (target, to.then(offset)), is_here(reader.body[reader.body[call].args][1]));
                        copies.extend(Some(copy).filter(|copy| !copies.contains(copy)));
                    }
                    _ => reads.push(LocalRead::Bytes(function, inst)),
                }
            }
        }
        (reads.len() <= MAX_READS).then_some(reads)
    }

    /// The address and size of what `inst` is certain to write, if it is neither volatile nor atomic.
    pub(crate) fn bytes_written_by(self, inst: InstId) -> Option<(Value, u64)> {
        match self.body[inst].op {
            Op::Store { ptr, value, access } if !access.is_volatile && access.ordering == Ordering::NotAtomic => {
                Some((ptr, self.module.certain_layout(self.type_of(value))?.store_size))
            }
            Op::Call(_) => {
                self.call_at(inst).and_then(|site| Some((self.args(site).first().copied()?, self.length_of(site)?)))
            }
            _ => None,
        }
    }

    /// The constant length of a `memset`, `memcpy` or `memmove` that is not volatile.
    pub(crate) fn length_of(self, site: &CallSite) -> Option<u64> {
        matches!(site.builtin, Builtin::Memory { is_volatile: false, .. }).then_some(())?;
        self.integer(self.resolve(self.args(site)[2]))?.try_into().ok()
    }
}
