//! Comparisons, and the selects and branches that use them.
//!
//! A comparison yields a word that is 0 or 1, and is remembered as a [`Test`]. Whatever needs it in the flags repeats
//! the test on the spot, so the word is usually dead.

use super::{Builder, Parts, Sign};
use crate::mir::{AluOp, Class, CompareOp, Cond, Edge, Inst, Op, Operand, Reg};

/// How two truth values combine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    And,
    Or,
}

#[derive(Clone, Copy)]
pub enum Test {
    Words(Cond, Reg, Reg),
    /// Two-word integers, with a condition that does not look at the zero flag.
    Pairs(Cond, [Reg; 2], [Reg; 2]),
    /// With zero, if there is no second register.
    Floats(Cond, Reg, Option<Reg>),
    /// Two truth values that have no other use, and how deeply such tests nest here.
    Joined(Logic, Reg, Reg, u8),
}

/// A longer chain of `and` and `or` is computed in registers.
const DEEPEST_JOIN: u8 = 12;

impl Builder<'_> {
    /// Whether `cond` holds after `cmp lhs, rhs`.
    pub fn compare(&mut self, cond: Cond, lhs: Reg, rhs: Reg) -> Reg {
        match (self.as_int(lhs), self.as_int(rhs), cond.swapped()) {
            (Some(lhs), Some(rhs), _) => self.int(cond.holds(lhs, rhs).into()),
            (Some(value), None, Some(swapped)) => self.compare_int(swapped, rhs, value),
            (None, Some(value), _) => self.compare_int(cond, lhs, value),
            _ => self.truth_of(Test::Words(cond, lhs, rhs)),
        }
    }

    pub fn compare_int(&mut self, cond: Cond, lhs: Reg, value: u32) -> Reg {
        if let Some(lhs) = self.as_int(lhs) {
            return self.int(cond.holds(lhs, value).into());
        }
        let (cond, value) = self.cheapest_bound(cond, value);
        match (cond, value) {
            (Cond::Ne, 0) if self.is_extended(Sign::Unsigned, lhs, 1) => lhs,
            (Cond::Eq, 0) if let Some(opposite) = self.opposite(lhs) => opposite,
            _ => {
                let rhs = self.int(value);
                self.truth_of(Test::Words(cond, lhs, rhs))
            }
        }
    }

    /// `x < 256` is `x <= 255`, whose immediate is cheaper.
    fn cheapest_bound(&self, cond: Cond, value: u32) -> (Cond, u32) {
        let signed = |step| value.cast_signed().checked_add(step).map(i32::cast_unsigned);
        let (other_cond, other_value) = match cond {
            Cond::Lo => (Cond::Ls, value.checked_sub(1)),
            Cond::Hs => (Cond::Hi, value.checked_sub(1)),
            Cond::Ls => (Cond::Lo, value.checked_add(1)),
            Cond::Hi => (Cond::Hs, value.checked_add(1)),
            Cond::Lt => (Cond::Le, signed(-1)),
            Cond::Ge => (Cond::Gt, signed(-1)),
            Cond::Le => (Cond::Lt, signed(1)),
            Cond::Gt => (Cond::Ge, signed(1)),
            _ => return (cond, value),
        };
        let isa = self.function.isa;
        let rank = |value: u32| match value {
            0 => 0,
            1..256 => 1,
            _ => 3 - u8::from(isa.fits_modified(value) || isa.fits_modified(value.wrapping_neg())),
        };
        let best = other_value.filter(|&other| rank(other) < rank(value));
        // These forms need only the zero or the sign flag, which the instruction before has often set.
        match best.map_or((cond, value), |other| (other_cond, other)) {
            (Cond::Ls, 0) => (Cond::Eq, 0),
            (Cond::Hi, 0) => (Cond::Ne, 0),
            (Cond::Lt, 0) => (Cond::Mi, 0),
            (Cond::Ge, 0) => (Cond::Pl, 0),
            bound => bound,
        }
    }

    pub(super) fn truth_of(&mut self, test: Test) -> Reg {
        let when = self.run_test(test);
        let truth = self.truth_of_flags(when);
        self.remember(truth, test);
        truth
    }

    pub(super) fn truth_of_flags(&mut self, when: Cond) -> Reg {
        self.define(Class::Core, |dst| Op::Select { dst, when, if_true: Operand::Imm(1), if_false: Operand::Imm(0) })
    }

    fn remember(&mut self, truth: Reg, test: Test) {
        self.notes[truth.id()].test = Some(self.tests.len() as u32);
        self.tests.push(test);
    }

    /// The test behind `truth`, if it is worth repeating here. Only the simplest is worth carrying to another block.
    pub(super) fn test_of(&self, truth: Reg) -> Option<Test> {
        let index = self.notes[truth.id()].test? as usize;
        let test = self.tests[index];
        (matches!(test, Test::Words(..)) || index >= self.first_local_test).then_some(test)
    }

    /// The negation of `truth`, if that is a comparison.
    pub(super) fn opposite(&mut self, truth: Reg) -> Option<Reg> {
        Some(match self.test_of(truth)? {
            Test::Words(cond, lhs, rhs) => self.truth_of(Test::Words(cond.inverse(), lhs, rhs)),
            Test::Pairs(cond, lhs, rhs) => self.truth_of(Test::Pairs(cond.inverse(), lhs, rhs)),
            Test::Floats(cond, lhs, rhs) => self.truth_of(Test::Floats(cond.inverse(), lhs, rhs)),
            Test::Joined(..) => return None,
        })
    }

    /// Combines two truth values for a result with one use. As with `select`, `second` may be poison if `first` decides.
    pub fn join(&mut self, logic: Logic, first: Reg, second: Reg) -> Reg {
        if self.as_int(first).is_some() || self.as_int(second).is_some() || first == second {
            return self.bitwise(logic, first, second);
        }
        let depth_of = |truth| if let Some(Test::Joined(.., depth)) = self.test_of(truth) { depth } else { 0 };
        let depth = 1 + depth_of(first) + depth_of(second);
        self.distrust(second);
        let truth = self.bitwise(logic, first, second);
        if depth <= DEEPEST_JOIN && truth != first && truth != second {
            self.remember(truth, Test::Joined(logic, first, second, depth));
        }
        truth
    }

    pub fn bitwise(&mut self, logic: Logic, a: Reg, b: Reg) -> Reg {
        if logic == Logic::And { self.and(a, b) } else { self.or(a, b) }
    }

    /// Sets the flags, and returns the condition that stands for the test.
    fn run_test(&mut self, test: Test) -> Cond {
        match test {
            Test::Words(cond, lhs, rhs) => {
                self.emit(self.comparison(lhs, rhs));
                cond
            }
            Test::Pairs(cond, lhs, rhs) => self.run_subtraction(cond, &lhs, &rhs),
            Test::Floats(cond, lhs, rhs) => {
                self.emit(Op::FloatCompare { lhs, rhs });
                cond
            }
            Test::Joined(..) => unreachable!("a joined test has no instruction of its own"),
        }
    }

    fn comparison(&self, lhs: Reg, rhs: Reg) -> Inst {
        Op::Compare { op: CompareOp::Cmp, lhs, rhs: self.operand(rhs) }.into()
    }

    /// Sets all flags but zero as a subtraction of many words does.
    pub(super) fn run_subtraction(&mut self, cond: Cond, lhs: &[Reg], rhs: &[Reg]) -> Cond {
        self.emit(self.comparison(lhs[0], rhs[0]));
        for (&lhs, &rhs) in lhs.iter().zip(rhs).skip(1) {
            let (dst, rhs) = (self.fresh(Class::Core), self.operand(rhs));
            self.emit(Inst::from(Op::Alu { op: AluOp::Sbc, dst, lhs, rhs }).setting_flags());
        }
        cond
    }

    /// Puts bit 0 of `truth` in the flags, and returns the condition under which it is set.
    fn set_flags(&mut self, truth: Reg) -> Cond {
        let last = self.function.blocks[self.block].insts.last().map(|last| last.op);
        if let Some(Op::Select { dst, when, if_true: Operand::Imm(1), if_false: Operand::Imm(0) }) = last
            && dst == truth
            && !self.is_thumb1()
        {
            return when;
        }
        match self.test_of(truth) {
            Some(Test::Joined(logic, first, second, _))
                if !self.is_thumb1()
                    && let Some(cond) = self.chain(logic, first, second) =>
            {
                cond
            }
            Some(Test::Joined(..)) | None => {
                let is_clean = self.is_extended(Sign::Unsigned, truth, 1);
                let (op, value) = if is_clean { (CompareOp::Cmp, 0) } else { (CompareOp::Tst, 1) };
                self.emit(Op::Compare { op, lhs: truth, rhs: Operand::Imm(value) });
                Cond::Ne
            }
            Some(test) => self.run_test(test),
        }
    }

    /// Joins two tests of one condition by making the second comparison conditional.
    fn chain(&mut self, logic: Logic, first: Reg, second: Reg) -> Option<Cond> {
        let (Test::Words(cond, a, b), Test::Words(other, c, d)) = (self.test_of(first)?, self.test_of(second)?) else {
            return None;
        };
        let (c, d) = (other == cond).then_some((c, d)).or((other.swapped() == Some(cond)).then_some((d, c)))?;
        self.emit(self.comparison(a, b));
        self.emit(self.comparison(c, d).when(if logic == Logic::And { cond } else { cond.inverse() }));
        Some(cond)
    }

    pub fn select(&mut self, truth: Reg, if_true: &[Reg], if_false: &[Reg]) -> Parts {
        if let Some(value) = self.as_int(truth) {
            return Parts::from_slice(if value & 1 == 1 { if_true } else { if_false });
        }
        if let Some(Test::Joined(logic, first, second, _)) = self.test_of(truth).filter(|_| self.is_thumb1()) {
            let later = self.select(second, if_true, if_false);
            return match logic {
                Logic::And => self.select(first, &later, if_false),
                Logic::Or => self.select(first, if_true, &later),
            };
        }
        let when = self.set_flags(truth);
        let choose = |(&a, &b): (&Reg, &Reg)| {
            let (if_true, if_false) = (self.operand(a), self.operand(b));
            if a == b { a } else { self.define(a.class(), |dst| Op::Select { dst, when, if_true, if_false }) }
        };
        if_true.iter().zip(if_false).map(choose).collect()
    }

    pub fn select_word(&mut self, truth: Reg, if_true: Reg, if_false: Reg) -> Reg {
        self.select(truth, &[if_true], &[if_false])[0]
    }

    /// Ends the block.
    pub fn branch(&mut self, truth: Reg, if_true: Edge, if_false: Edge) {
        if let Some(value) = self.as_int(truth) {
            return self.jump(if value & 1 == 1 { if_true } else { if_false });
        }
        if let Some(Test::Joined(logic, first, second, _)) = self.test_of(truth) {
            let rest = self.new_block();
            // Each test takes half of the chance of deciding early.
            let early = if logic == Logic::And { &if_false } else { &if_true };
            let early = Edge { weight: 0.5 * early.weight, ..early.clone() };
            let onward = Edge { weight: if_true.weight + if_false.weight - early.weight, ..Edge::to(rest) };
            let rest_edges = if logic == Logic::And {
                self.branch(first, onward, early.clone());
                [if_true, early]
            } else {
                self.branch(first, early.clone(), onward);
                [early, if_false]
            };
            self.block = rest;
            let [if_true, if_false] = rest_edges;
            return self.branch(second, if_true, if_false);
        }
        let cond = self.set_flags(truth);
        self.end(Op::Branch(cond), [if_true, if_false]);
    }
}
