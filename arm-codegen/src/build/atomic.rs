//! Atomic accesses of 1, 2, 4 or 8 aligned bytes, as integers.
//!
//! An update of up to a word that one instruction computes is a loop of exclusive accesses. Any other is a loop around
//! a compare-and-swap, as a spill between an exclusive load and its store could make the store fail for ever.
//! ARMv6-M has no exclusive accesses, and calls the same functions as GCC's and clang's code does.

use attributor_ir::Ordering;
use smallvec::smallvec;

use super::{Builder, Parts, Pointer, Scalar, Sign};
use crate::mir::{AluOp, Class, Cond, Edge, Fixed, Op, Reg, Runtime, Site, SiteKind, SystemOp, Update};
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
        self.emit(Op::System(SystemOp::Dmb(if self.target.arch.is_microcontroller() {
            FULL_SYSTEM
        } else {
            INNER_SHAREABLE
        })));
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
            8 if !self.target.arch.is_microcontroller() => self.exclusive_pair(&[address]),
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
        if bytes < 8 && self.target.arch != Arch::V6M {
            let old = self.exclusive(Update::CompareSwap, bytes, address, [expected[0], new[0]]);
            return (smallvec![old], self.truth_of_flags(Cond::Eq));
        }
        let old = if self.target.arch.is_microcontroller() {
            let (memory, order) = (self.local(bytes, bytes), [self.int(SEQUENTIAL)]);
            self.store_bytes(&expected, Pointer::new(memory, bytes), bytes);
            let (word, new) = (Scalar::WORD, self.normalise(Sign::Unsigned, new, 8 * bytes));
            let new = (Scalar::Int(32 * new.len() as u32), &new[..]);
            let args = [(word, &[address][..]), (word, &[memory]), new, (word, &order), (word, &order)];
            let helper = helper_for(Update::CompareSwap, bytes);
            self.call_helper(helper, &args, &[]);
            self.load_bytes(Pointer::new(memory, bytes), bytes, Sign::Unsigned)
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
        if self.target.arch == Arch::V6M {
            let args = [base, self.extend(Sign::Unsigned, operand, 8 * bytes), self.int(SEQUENTIAL)];
            let args = [0, 1, 2].map(|index| (Scalar::WORD, &args[index..=index]));
            return self.call_helper(helper_for(update, bytes), &args, &[Scalar::WORD])[0];
        }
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

/// The function of C's atomic library that stands in for exclusive accesses.
fn helper_for(update: Update, bytes: u32) -> Runtime {
    use Runtime::*;
    let by_size: &[Runtime] = match update {
        Update::CompareSwap => &[CompareSwap1, CompareSwap2, CompareSwap4, AtomicCompareExchange],
        Update::Swap => &[Swap1, Swap2, Swap4],
        Update::Alu(AluOp::Add) => &[FetchAdd1, FetchAdd2, FetchAdd4],
        Update::Alu(AluOp::Sub) => &[FetchSub1, FetchSub2, FetchSub4],
        Update::Alu(AluOp::And) => &[FetchAnd1, FetchAnd2, FetchAnd4],
        Update::Alu(AluOp::Orr) => &[FetchOr1, FetchOr2, FetchOr4],
        Update::Alu(AluOp::Eor) => &[FetchXor1, FetchXor2, FetchXor4],
        Update::Alu(op) => unreachable!("no atomic update is {op:?}"),
    };
    by_size[bytes.ilog2() as usize]
}

fn exact(address: Reg, bytes: u32) -> Pointer {
    Pointer { is_exact: true, ..Pointer::new(address, bytes) }
}
