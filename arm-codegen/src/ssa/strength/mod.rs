//! Strength reduction in innermost loops.
//!
//! An address that is a linear function of a counter becomes a pointer of its own, which its access steps. A counter
//! that is then only compared for the end of the loop counts down to zero instead, which needs no comparison. All of
//! this is exact in wrapping arithmetic, so it needs no promise about overflow.

mod linear;
mod rewrite;

use attributor_ir::IdVec;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::linear::{Linear, MOST_TERMS};
use self::rewrite::Rewriter;
use super::combine::asks_only;
use super::{Position, insert_all};
use crate::flow::{Cfg, Dominators, EdgeRef, Loops};
use crate::mir::{
    Address, AluOp, BinaryOp, CompareOp, Cond, Flags, Function, Label, MulAccOp, Op, Operand, Origin, Reg, Role, Shift,
    VReg, Width,
};

/// Each pointer takes a register.
const MOST_POINTERS: usize = 5;
/// A header with more parameters has no registers to spare.
const MOST_PARAMS: usize = 10;

/// The accesses whose addresses differ only by constants.
struct Stream {
    /// That of the last access.
    address: Linear,
    /// Each with the constant of its address.
    accesses: Vec<(Position, Width, u32)>,
    /// The values that only these addresses need.
    cost: usize,
}

/// One counter of one loop, and what depends on it.
struct Counter<'a> {
    function: &'a Function,
    facts: &'a Facts<'a>,
    header: Label,
    step: u32,
    /// The linear values, each with how many of its uses are not yet known to be linear too, and what it is made from.
    values: FxHashMap<Reg, (Linear, u32, Option<Reg>)>,
}

struct Facts<'a> {
    loops: &'a Loops,
    homes: IdVec<VReg, Label>,
    uses: IdVec<VReg, u32>,
}

/// Returns whether anything changed. What is no longer needed is left dead.
pub fn reduce(function: &mut Function, cfg: &Cfg, loops: &Loops, dominators: &Dominators) -> bool {
    let is_innermost =
        |&header: &Label| loops.members(header).iter().all(|&member| loops.innermost(member) == Some(header));
    let headers: Vec<Label> =
        loops.headers().filter(|&header| cfg.incoming[header].len() == 2).filter(is_innermost).collect();
    if headers.is_empty() {
        return false;
    }
    let (mut facts, mut has_changed) = (Facts::of(function, cfg, loops), false);
    for header in headers {
        let [entry, back] = [0, 1].map(|index| cfg.incoming[header][index]);
        let mut blocks = loops.members(header).to_vec();
        blocks.sort_unstable_by_key(|&label| cfg.rank[label]);
        // The first values are made in the block before the loop, which must not belong to another.
        let is_plain = !loops.contains(header, entry.from)
            && loops.innermost(entry.from).is_none_or(|outer| loops.contains(outer, header))
            && [entry, back]
                .iter()
                .all(|edge| matches!(function.blocks[edge.from].terminator(), Op::Jump | Op::Branch(_)))
            && blocks.iter().all(|&label| dominators.dominates(header, label));
        let count = function.blocks[header].params.len();
        for position in (0..count).filter(|_| is_plain && count <= MOST_PARAMS) {
            let Some(counter) = Counter::of(function, &facts, header, back, position) else { continue };
            let is_sure = |label: Label| dominators.dominates(label, back.from);
            let (step, (streams, test)) = (counter.step, counter.choose(&blocks, &is_sure));
            let start = function.blocks[entry.from].edges[entry.index as usize].args[position];
            if (streams.is_empty() && test.is_none()) || function.values[start.id()] == Origin::Undefined {
                continue;
            }
            let mut rewriter = Rewriter { function, header, entry, back, start, step, additions: Vec::new() };
            streams.iter().for_each(|stream| rewriter.add_pointer(stream, &is_sure));
            test.inspect(|(position, distance)| rewriter.count_down(*position, distance));
            insert_all(rewriter.function, rewriter.additions);
            // Whatever is new counts as varying, and as needed.
            while facts.homes.len() < function.values.len() {
                facts.homes.push(header);
                facts.uses.push(u32::MAX);
            }
            has_changed = true;
        }
    }
    has_changed
}

impl<'a> Facts<'a> {
    fn of(function: &Function, cfg: &Cfg, loops: &'a Loops) -> Facts<'a> {
        let count = function.values.len();
        let mut facts = Facts { loops, homes: IdVec::filled(Label::ENTRY, count), uses: IdVec::filled(0, count) };
        for &label in &cfg.order {
            let block = &function.blocks[label];
            block.params.iter().for_each(|param| facts.homes[param.id()] = label);
            block.edges.iter().flat_map(|edge| &edge.args).for_each(|arg| facts.uses[arg.id()] += 1);
            for inst in &block.insts {
                function.for_each_value(inst, |value, role| match role {
                    Role::Def => facts.homes[value.id()] = label,
                    _ => facts.uses[value.id()] += 1,
                });
            }
        }
        facts
    }
}

impl<'a> Counter<'a> {
    /// The parameter at `position`, if each turn of the loop adds a constant to it.
    fn of(function: &'a Function, facts: &'a Facts, header: Label, back: EdgeRef, position: usize) -> Option<Self> {
        let param = function.blocks[header].params[position];
        let next = function.blocks[back.from].edges[back.index as usize].args[position];
        let step = function.blocks[facts.homes[next.id()]].insts.iter().find_map(|inst| match inst.op {
            Op::Alu { op: AluOp::Add, dst, lhs, rhs: Operand::Imm(step) } if (dst, lhs) == (next, param) => {
                (inst.flags == Flags::Keep).then_some(step)
            }
            _ => None,
        })?;
        let value = |reg: Reg, constant| {
            (reg, (Linear { scale: 1, constant, ..Linear::default() }, facts.uses[reg.id()] - 1, None))
        };
        Some(Counter {
            function,
            facts,
            header,
            step,
            values: [value(param, 0), value(next, step)].into_iter().collect(),
        })
    }

    fn register(&self, reg: Reg) -> Option<Linear> {
        if let Some(constant) = self.function.integer(reg) {
            return Some(Linear { constant, ..Linear::default() });
        }
        let is_invariant = !self.facts.loops.contains(self.header, self.facts.homes[reg.as_virtual()?]);
        let term = || Linear { terms: smallvec::smallvec![(reg, 1)], ..Linear::default() };
        self.values.get(&reg).map(|value| value.0.clone()).or_else(|| is_invariant.then(term))
    }

    fn operand(&self, operand: Operand) -> Option<Linear> {
        match operand {
            Operand::Imm(constant) => Some(Linear { constant, ..Linear::default() }),
            Operand::Reg(reg) => self.register(reg),
            Operand::Shifted(reg, Shift::Lsl, amount) => Some(self.register(reg)?.times(1 << amount)),
            _ => None,
        }
    }

    /// The result of `op`, the address that it accesses, or the difference that it tests.
    fn evaluate(&self, op: Op) -> Option<Linear> {
        let sum = |lhs, rhs, factor| Some(self.register(lhs)?.plus(&self.operand(rhs)?, factor));
        let product = |lhs, rhs| Some(self.register(lhs)?.times(self.function.integer(rhs)?));
        match op {
            Op::Alu { op: AluOp::Add, lhs, rhs, .. } => sum(lhs, rhs, 1),
            Op::Alu { op: AluOp::Sub, lhs, rhs, .. } | Op::Compare { op: CompareOp::Cmp, lhs, rhs } => {
                sum(lhs, rhs, u32::MAX)
            }
            Op::Alu { op: AluOp::Rsb, lhs, rhs, .. } => Some(sum(lhs, rhs, u32::MAX)?.times(u32::MAX)),
            Op::Mov { src: src @ Operand::Shifted(..), .. } => self.operand(src),
            Op::Binary { op: BinaryOp::Mul, lhs, rhs, .. } => product(lhs, rhs),
            Op::MulAcc { op: MulAccOp::Mla, lhs, rhs, acc, .. } => {
                Some(product(lhs, rhs)?.plus(&self.register(acc)?, 1))
            }
            Op::Load { address, .. } | Op::Store { address, .. } => match address {
                Address::Offset { base, offset } => sum(base, Operand::Imm(offset.cast_unsigned()), 1),
                Address::Indexed { base, index, shift } => sum(base, Operand::Reg(index), 1 << shift),
                Address::Update { .. } | Address::Slot { .. } => None,
            },
            _ => None,
        }
        .filter(|linear| linear.scale != 0 && linear.terms.len() < MOST_TERMS)
    }

    /// The streams that are to get pointers, and the test that is to count down, with the difference that it tests.
    fn choose(
        mut self,
        blocks: &[Label],
        is_sure: &dyn Fn(Label) -> bool,
    ) -> (Vec<Stream>, Option<(Position, Linear)>) {
        let (function, mut streams, mut test) = (self.function, Vec::<(Stream, Vec<Reg>)>::new(), None);
        for (label, index, inst) in blocks.iter().flat_map(|&label| {
            function.blocks[label].insts.iter().enumerate().map(move |(index, inst)| (label, index, inst))
        }) {
            let mut operands = SmallVec::<[Reg; 2]>::new();
            let addressing = if let Op::Store { width, address, access, .. } = inst.op {
                Op::Load { width, dst: Reg::R0, address, access }
            } else {
                inst.op
            };
            addressing.for_each_reg(|reg, role| {
                operands.extend((role == Role::Use && self.values.contains_key(&reg)).then_some(reg))
            });
            let is_plain = !operands.is_empty() && inst.flags == Flags::Keep && inst.cond == Cond::Always;
            let Some(linear) = is_plain.then(|| self.evaluate(inst.op)).flatten() else { continue };
            match inst.op {
                Op::Load { width, .. } | Op::Store { width, .. } => {
                    let is_own = |(stream, _): &(Stream, _)| {
                        (stream.address.scale, &stream.address.terms) == (linear.scale, &linear.terms)
                    };
                    let position = streams.iter().position(is_own).unwrap_or(streams.len());
                    if position > MOST_POINTERS {
                        continue;
                    } else if position == streams.len() {
                        streams.push((Stream { address: linear.clone(), accesses: Vec::new(), cost: 0 }, Vec::new()));
                    }
                    let (stream, sources) = &mut streams[position];
                    stream.accesses.push(((label, index), width, linear.constant));
                    stream.address = linear;
                    sources.extend(operands.iter().copied());
                }
                Op::Compare { .. } => {
                    let rest = &function.blocks[label].insts[index + 1..];
                    if test.is_some() || !is_sure(label) || !asks_only(rest, &[Cond::Eq, Cond::Ne]) {
                        continue;
                    }
                    test = Some(((label, index), linear));
                }
                op => match op.result().filter(|dst| !self.values.contains_key(dst)) {
                    Some(dst) => _ = self.values.insert(dst, (linear, self.facts.uses[dst.id()], Some(operands[0]))),
                    None => continue,
                },
            }
            for operand in operands {
                self.values.entry(operand).and_modify(|value| value.1 = value.1.saturating_sub(1));
            }
        }
        let streams = streams.into_iter().map(|(stream, sources)| Stream { cost: self.cost_of(&sources), ..stream });
        self.decide(streams.collect(), test, is_sure)
    }

    /// How many instructions there are only for `sources`.
    fn cost_of(&self, sources: &[Reg]) -> usize {
        let source_of = |reg: &Reg| self.values[reg].2.filter(|_| self.values[reg].1 == 0);
        let chain =
            |&reg: &Reg| std::iter::successors(Some(reg), source_of).take(8).filter(|reg| source_of(reg).is_some());
        let mut all: Vec<Reg> = sources.iter().flat_map(chain).collect();
        all.sort_unstable();
        all.dedup();
        all.len()
    }

    fn decide(
        &self,
        mut streams: Vec<Stream>,
        test: Option<(Position, Linear)>,
        is_sure: &dyn Fn(Label) -> bool,
    ) -> (Vec<Stream>, Option<(Position, Linear)>) {
        let (isa, tuning) = (self.function.isa, self.function.tuning());
        let fits = |stream: &Stream| {
            let reaches = |&(_, width, constant): &(_, Width, u32)| {
                isa.fits_offset(width, constant.wrapping_sub(stream.address.constant).cast_signed())
            };
            stream.accesses.iter().all(reaches)
        };
        // In instructions for each turn.
        let gain = |stream: &Stream| {
            let is_free = stream.stepping_access(self.function, self.step, is_sure).is_some();
            stream.cost as f32 - if is_free { 0.0 } else { 1.0 } - tuning.pointer_cost
        };
        let is_pointer_already = |stream: &Stream| stream.address.scale == 1 && stream.address.terms.is_empty();
        let can_go = self.values.values().all(|value| value.1 == 0)
            && streams.len() <= MOST_POINTERS
            && streams.iter().all(|stream| fits(stream) && !is_pointer_already(stream));
        let losses: f32 = streams.iter().map(|stream| gain(stream).min(0.0)).sum();
        let is_down = |(_, distance): &(_, Linear)| {
            distance.terms.is_empty() && distance.scale == 1 && distance.constant == self.step
        };
        let test = test.filter(|test| can_go && losses > -1.0 && !(is_down(test) && streams.is_empty()));
        streams.retain(|stream| test.is_some() || (gain(stream) > 0.0 && fits(stream) && !is_pointer_already(stream)));
        (streams, test)
    }
}

impl Stream {
    /// Where the last access is, if it can step the pointer too.
    fn stepping_access(&self, function: &Function, step: u32, is_sure: &dyn Fn(Label) -> bool) -> Option<Position> {
        let &(position, width, _) = self.accesses.last()?;
        (is_sure(position.0) && function.isa.fits_update(width, self.address.scale.wrapping_mul(step).cast_signed()))
            .then_some(position)
    }
}
