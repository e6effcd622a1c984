//! Atomic accesses of 1, 2, 4 or 8 aligned bytes, as integers.
//!
//! An update of up to a word that one instruction computes is a loop of exclusive accesses. Any other is a loop around
//! a compare-and-swap, as a spill between an exclusive load and its store could make the store fail for ever.

use attributor_ir::Ordering;
use smallvec::smallvec;

use super::{Builder, Parts, Pointer, Scalar, Sign};
use crate::mir::{Class, Cond, Edge, Fixed, Op, Reg, Runtime, Site, SiteKind, SystemOp, Update};
use crate::target::Arch;

/// The `dmb` instructions that an ordering asks for around an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barriers {
    pub before: bool,
    pub after: bool,
}

impl Barriers {
    pub const NONE: Barriers = Barriers { before: false, after: false };

    pub fn of_load(ordering: Ordering) -> Barriers {
        Barriers { before: false, ..Barriers::of_update(ordering) }
    }

    pub fn of_update(ordering: Ordering) -> Barriers {
        use Ordering::*;
        Barriers {
            before: matches!(ordering, Release | AcqRel | SeqCst),
            after: matches!(ordering, Acquire | AcqRel | SeqCst),
        }
    }
}

/// The number that C gives to `memory_order_seq_cst`.
const SEQUENTIAL: u32 = 5;

impl Builder<'_> {
    pub fn barrier(&mut self) {
        const INNER_SHAREABLE: u8 = 0b1011;
        const FULL_SYSTEM: u8 = 0b1111;
        self.emit(Op::System(SystemOp::Dmb(if self.target.arch == Arch::V7A { INNER_SHAREABLE } else { FULL_SYSTEM })));
    }

    pub fn between<T>(&mut self, barriers: Barriers, access: impl FnOnce(&mut Self) -> T) -> T {
        if barriers.before {
            self.barrier();
        }
        let result = access(self);
        if barriers.after {
            self.barrier();
        }
        result
    }

    pub fn atomic_load(&mut self, address: Reg, bytes: u32) -> Parts {
        match bytes {
            8 if self.target.arch == Arch::V7A => self.exclusive_pair(&[address]),
            8 => {
                let args = [(Scalar::WORD, &[address][..]), (Scalar::WORD, &[self.int(SEQUENTIAL)])];
                self.call_helper(Runtime::AtomicLoad, &args, &[Scalar::Int(64)])
            }
            _ => self.load_bytes(exact(address, bytes), bytes, Sign::Unsigned),
        }
    }

    pub fn atomic_store(&mut self, address: Reg, bytes: u32, value: &[Reg]) {
        match bytes {
            8 => drop(self.atomic_update(address, bytes, |_, _| value.into())),
            _ => self.store_bytes(value, exact(address, bytes), bytes),
        }
    }

    /// Stores `new` if memory holds `expected`. Returns what it held, and whether that was so.
    pub fn compare_swap(&mut self, address: Reg, bytes: u32, expected: &[Reg], new: &[Reg]) -> (Parts, Reg) {
        let expected = self.normalise(Sign::Unsigned, expected, 8 * bytes);
        if bytes < 8 {
            let old = self.exclusive(Update::CompareSwap, bytes, address, [expected[0], new[0]]);
            return (smallvec![old], self.truth_of_flags(Cond::Eq));
        }
        let old = if self.target.arch != Arch::V7A {
            let (memory, order) = (self.local(8, 8), [self.int(SEQUENTIAL)]);
            self.store_bytes(&expected, Pointer::new(memory, 8), 8);
            let word = Scalar::WORD;
            let args =
                [(word, &[address][..]), (word, &[memory]), (Scalar::Int(64), new), (word, &order), (word, &order)];
            self.call_helper(Runtime::AtomicCompareExchange, &args, &[]);
            self.load_bytes(Pointer::new(memory, 8), 8, Sign::Unsigned)
        } else {
            self.exclusive_pair(&[&[address], &*expected, new].concat())
        };
        let is_swapped = self.compare_words(Cond::Eq, &old, &expected);
        (old, is_swapped)
    }

    /// Replaces the value in memory by what `update` makes of it, and returns the old one.
    pub fn atomic_update(
        &mut self,
        address: Reg,
        bytes: u32,
        update: impl FnOnce(&mut Self, &[Reg]) -> Parts,
    ) -> Parts {
        // This is only a first guess, so it may be torn.
        let guess = self.load_bytes(exact(address, bytes), bytes, Sign::Unsigned);
        let ((retry, expected), done) = (self.block_taking(&guess), self.new_block());
        self.assume_extended(Sign::Unsigned, expected[0], 8 * bytes);
        self.jump(Edge::passing(retry, &guess));
        self.switch_to(retry);
        let new = update(self, &expected);
        let (old, is_swapped) = self.compare_swap(address, bytes, &expected, &new);
        self.branch(is_swapped, Edge::to(done).weighing(64.0), Edge::passing(retry, &old));
        self.switch_to(done);
        old
    }

    /// An [`Op::Atomic`], which returns what memory held. Unless it compares, `new` is the operand again.
    pub fn exclusive(&mut self, update: Update, bytes: u32, base: Reg, [operand, new]: [Reg; 2]) -> Reg {
        let [old, status] = [self.fresh(Class::Core), self.fresh(Class::Core)];
        let new = if let Update::Alu(_) = update { self.fresh(Class::Core) } else { new };
        self.emit(Op::Atomic { update, bytes: bytes as u8, old, new, status, base, operand });
        self.assume_extended(Sign::Unsigned, old, 8 * bytes);
        old
    }

    /// A [`SiteKind::CompareSwap`], with doublewords in the even and odd registers that A32 demands.
    fn exclusive_pair(&mut self, inputs: &[Reg]) -> Parts {
        let (sources, results, status): (&[u32], _, _) = match inputs.len() {
            1 => (&[2], [Reg::R0, Reg::R1], Reg::R2),
            _ => (&[12, 0, 1, 2, 3], [Reg::core(4), Reg::core(5)], Reg::LR),
        };
        let inputs =
            inputs.iter().zip(sources).map(|(&value, &number)| Fixed { value, reg: Reg::core(number) }).collect();
        let site = self.function.sites.next_id();
        self.site(Site { inputs, clobbers: status.units(), ..Site::new(SiteKind::CompareSwap) });
        results.into_iter().map(|reg| self.output(site, reg)).collect()
    }
}

fn exact(address: Reg, bytes: u32) -> Pointer {
    Pointer { is_exact: true, ..Pointer::new(address, bytes) }
}
