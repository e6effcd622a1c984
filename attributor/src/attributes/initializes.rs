//! `initializes`: the bytes whose first access through a parameter is a plain write, which comes before every `ret`.
//!
//! A path counts up to the first use that may read any byte or that is not modelled, and up to a loop's back edge. LLVM
//! deletes a caller's earlier stores to these bytes, so a path that ends without writing them, in whatever way, counts.
//! So does dead code.

use attributor_ir::{Attr, BlockId, ByteSet, InstId, Op, Ordering, TypeId, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Call, Cx, Live};
use crate::engine::{Attribute, Bounds, Lattice, Requirements};
use crate::facts::{Explanation, Fact, Facts, Inference, Manifest, PositionKind, Subject};
use crate::program::{Builtin, Ir, Param, label};

/// The uses and the blocks that one update may visit. The latter also bounds its depth.
const MAX_USES: usize = 256;
const MAX_BLOCKS: usize = 64;

/// The function writes these bytes behind the parameter before it reads them, and before it returns.
pub struct Initialized;

/// The state is what is certain to be written.
impl Lattice for ByteSet {
    fn worst() -> Self {
        Self::EMPTY
    }

    fn join(&self, other: &Self) -> Self {
        self.intersection(*other)
    }

    fn meet(&self, other: &Self) -> Self {
        self.union(*other)
    }
}

impl Attribute<Ir<'_>> for Initialized {
    const NAME: &'static str = "param-initializes";
    type Key = Param;
    type State = ByteSet;

    fn label(param: Param) -> String {
        label(param.position(), "initializes")
    }

    fn initial(&self, ir: &Ir<'_>, param: Param) -> Bounds<ByteSet> {
        let promised = ir.promised(param.function, param.position());
        let may_gain = ir.param_type(param) == TypeId::PTR
            && ir.is_plain(param)
            && ![Attr::Initializes, Attr::ReadOnly, Attr::ReadNone].into_iter().any(|attr| promised.has(attr))
            && ir.trusted(param.function).is_some_and(|function| !function.returns_twice());
        Bounds::new(promised.initializes, if may_gain { ByteSet::ALL } else { ByteSet::EMPTY })
    }

    fn update(&self, cx: &Cx<'_, '_>, param: Param) -> ByteSet {
        let Some(function) = cx.program().trusted(param.function) else { return ByteSet::EMPTY };
        let live = Live::whole(cx, function);
        let Some(uses) = uses_of(&live, param.value()) else { return cx.give_up("has too many uses to follow") };
        Paths { live: &live, uses: &uses, visited: FxHashMap::default() }.from(BlockId::ENTRY)
    }
}

/// An instruction that uses a pointer at a constant distance from the parameter.
#[derive(Clone, Copy)]
struct Use {
    inst: InstId,
    pointer: Value,
    distance: i64,
}

/// In the order of the text.
fn uses_of(live: &Live<'_, '_>, param: Value) -> Option<SmallVec<[Use; 16]>> {
    let function = live.function;
    let (mut uses, mut pending) = (SmallVec::<[Use; 16]>::new(), SmallVec::<[_; 8]>::from_slice(&[(param, 0)]));
    let mut budget = MAX_USES;
    while let Some((pointer, distance)) = pending.pop() {
        budget = budget.checked_sub(function.users(pointer).len())?;
        for inst in function.users(pointer).iter().map(|user| user.inst) {
            match function.step_back(inst.into()).and_then(|(_, offset)| offset.exact()) {
                Some(step) => pending.push((inst.into(), distance + step)),
                None if matches!(function.body[inst].op, Op::ICmp { .. }) => {}
                None => uses.push(Use { inst, pointer, distance }),
            }
        }
    }
    uses.sort_unstable_by_key(|each| each.inst);
    Some(uses)
}

/// What one use does to the bytes that have not been accessed yet.
#[derive(Clone, Copy)]
struct Effect {
    written: ByteSet,
    /// Those that it may access in any other way, unless it writes them first.
    spoilt: ByteSet,
}

impl Effect {
    const UNKNOWN: Self = Self { written: ByteSet::EMPTY, spoilt: ByteSet::ALL };
}

struct Paths<'p, 'a, 'm> {
    live: &'p Live<'a, 'm>,
    uses: &'p [Use],
    visited: FxHashMap<BlockId, ByteSet>,
}

impl Paths<'_, '_, '_> {
    /// What every path from the start of `block` initialises.
    fn from(&mut self, block: BlockId) -> ByteSet {
        let (live, insts) = (self.live, self.live.function.span_of(block));
        let own = &self.uses[self.uses.partition_point(|each| each.inst < insts.start)..];
        let own = &own[..own.partition_point(|each| each.inst < insts.end)];
        let (mut written, mut untouched) = (ByteSet::EMPTY, ByteSet::ALL);
        for same_inst in own.chunk_by(|first, second| first.inst == second.inst) {
            let effect = if let &[only] = same_inst { self.effect_of(only) } else { Effect::UNKNOWN };
            written = written.union(effect.written.intersection(untouched));
            untouched = untouched.without(effect.written).without(effect.spoilt);
            if untouched.is_empty() {
                live.blame(same_inst[0].inst, "may read through the pointer, or let other code do so");
                return written;
            }
        }
        written.union(self.after(block).intersection(untouched))
    }

    fn after(&mut self, block: BlockId) -> ByteSet {
        let (live, flow) = (self.live, self.live.function.flow());
        let terminator = live.function.body.terminator(block);
        if flow.successors(block).is_empty() {
            return live.give_up_at(terminator, "can be reached without writing more");
        }
        let later = flow.successors(block).iter().map(|&next| match self.visited.get(&next) {
            _ if flow.is_retreating(block, next) => live.give_up_at(terminator, "closes a loop"),
            Some(&bytes) => bytes,
            None if self.visited.len() == MAX_BLOCKS => {
                live.give_up_at(terminator, "lies too far from the entry to follow")
            }
            None => {
                self.visited.insert(next, ByteSet::EMPTY);
                let bytes = self.from(next);
                self.visited.insert(next, bytes);
                bytes
            }
        });
        live.cx.join_all(ByteSet::ALL, later)
    }

    fn effect_of(&self, Use { inst, pointer, distance }: Use) -> Effect {
        let function = self.live.function;
        let is = |operand| function.resolve(operand) == pointer;
        let bytes = |size: u64| ByteSet::of(distance..distance.saturating_add_unsigned(size));
        let writes = |size| Effect { written: bytes(size), spoilt: ByteSet::EMPTY };
        let reads = |size| Effect { written: ByteSet::EMPTY, spoilt: bytes(size) };
        let known = match function.body[inst].op {
            Op::Load { access, .. }
                if !access.is_volatile
                    && access.ordering == Ordering::NotAtomic
                    && function.stores_read_by(inst).is_none() =>
            {
                function.module.certain_layout(function.body[inst].ty).map(|layout| reads(layout.store_size))
            }
            Op::Store { value, .. } if !is(value) => function.bytes_written_by(inst).map(|(_, size)| writes(size)),
            Op::Call(_) if let Some(call) = self.live.call_at(inst) => {
                let mut indices = (0..).zip(call.args()).filter(|&(_, &operand)| is(operand)).map(|(index, _)| index);
                let only =
                    indices.next().filter(|_| indices.next().is_none() && !is(function.body[call.site.call].callee));
                only.and_then(|index| match call.builtin() {
                    Builtin::Memory { .. } => {
                        function.length_of(call.site).map(|size| if index == 0 { writes(size) } else { reads(size) })
                    }
                    _ => Some(Effect { written: call.initializes(index).moved(distance), ..Effect::UNKNOWN }),
                })
            }
            _ => None,
        };
        known.unwrap_or(Effect::UNKNOWN)
    }
}

impl Call<'_, '_> {
    /// The bytes behind the operand at `index` that the call writes before it reads them or returns.
    fn initializes(self, index: u32) -> ByteSet {
        // Around a cycle, a pointer that advances would lose a few bytes in each round.
        let of_target = |target| self.cx.proven::<Initialized>(Param::new(target, index));
        match self.copies(index) || self.is_recursive() {
            true => ByteSet::EMPTY,
            false => self.over_params(index, ByteSet::ALL, of_target),
        }
    }
}

impl Inference for Initialized {
    fn name(&self) -> &'static str {
        "initializes"
    }

    fn positions(&self) -> &'static [PositionKind] {
        &[PositionKind::Param]
    }

    fn fits(&self, _: &Ir<'_>, ty: TypeId) -> bool {
        ty == TypeId::PTR
    }

    fn solve(&self, needs: &mut Requirements<Ir<'_>>) {
        needs.add(Self);
    }

    fn manifest(&self, subject: Subject<'_, '_>) -> Option<Manifest> {
        Some(Manifest::Fact(Fact::Initializes(subject.facts.initializes(subject.param()?))))
    }

    fn explain(&self, subject: Subject<'_, '_>, _: &str) -> Explanation {
        let Some(param) = subject.param() else { return Explanation::default() };
        let bytes = Some(subject.facts.initializes(param)).filter(|bytes| !bytes.is_empty());
        subject.facts.explanation::<Self>(param).amounting_to(bytes.map(Fact::Initializes))
    }
}

impl Facts<'_> {
    /// Those of the first bytes behind a pointer parameter that are written before they are read, and before returning.
    pub fn initializes(&self, param: Param) -> ByteSet {
        self.ir.promised(param.function, param.position()).initializes.union(self.get::<Initialized>(param))
    }
}
