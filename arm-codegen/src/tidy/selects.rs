//! Makes selections cheaper: the instruction that computes an arm runs conditionally in place of the arm's move, and a
//! truth value comes from arithmetic.

use crate::flow::{Cfg, Liveness};
use crate::mir::{
    AluOp, Class, CompareOp, Cond, Flags, Function, Inst, Label, Op, Operand, Reach, Reg, RegSet, Shift, UnaryOp,
};

/// How far back a selection looks.
const WINDOW: usize = 8;

pub fn simplify(function: &mut Function, cfg: &Cfg) {
    let has_selection =
        |&label: &Label| function.blocks[label].insts.iter().any(|inst| matches!(inst.op, Op::Select { .. }));
    let labels: Vec<_> = cfg.order.iter().copied().filter(has_selection).collect();
    if labels.is_empty() {
        return;
    }
    let liveness = Liveness::of(function, cfg);
    for label in labels {
        let mut live = liveness.live_out(function, label);
        let (mut earlier, mut later) = (std::mem::take(&mut function.blocks[label].insts), Vec::new());
        while let Some(inst) = earlier.pop() {
            let better = match inst.op {
                _ if inst.cond != Cond::Always => None,
                Op::Select { dst, when, if_true, if_false } if dst.class() == Class::Core => {
                    let arms = [(when, if_true), (when.inverse(), if_false)];
                    truth(&mut earlier, dst, arms, live)
                        .or_else(|| absorb_makers(function, &mut earlier, dst, arms, live))
                }
                Op::Alu { .. } => absorb_truth(function, &mut earlier, inst, live),
                _ => None,
            };
            for new in better.as_deref().unwrap_or(&[inst]).iter().rev() {
                live = function.effects(new).live_before(live);
                later.push(new.tagged(inst.tag));
            }
        }
        later.reverse();
        function.blocks[label].insts = later;
    }
}

/// The move that one arm of a selection is, if any.
fn arm_move(dst: Reg, (when, arm): (Cond, Operand)) -> Option<Inst> {
    (arm != Operand::Reg(dst)).then(|| Inst::from(Op::set(dst, arm)).when(when))
}

/// Takes the instruction that last wrote `reg` out of `earlier`, if it `suits` and could as well come after them all.
fn take_maker(function: &Function, earlier: &mut Vec<Inst>, reg: Reg, suits: impl Fn(&Inst) -> bool) -> Option<Op> {
    let mut written = RegSet::EMPTY;
    for index in (0..earlier.len()).rev().take(WINDOW) {
        let (inst, effects) = (earlier[index], function.effects(&earlier[index]));
        if effects.writes.overlaps(reg) {
            let is_free =
                inst.cond == Cond::Always && effects.writes == reg.units() && !effects.reads.intersects(written);
            return (is_free && inst.op.ties().next().is_none() && suits(&inst)).then(|| earlier.remove(index).op);
        } else if effects.reads.overlaps(reg) || matches!(inst.op, Op::Site(_)) {
            break;
        }
        written |= effects.writes;
    }
    None
}

fn absorb_makers(
    function: &Function,
    earlier: &mut Vec<Inst>,
    dst: Reg,
    arms: [(Cond, Operand); 2],
    live: RegSet,
) -> Option<Vec<Inst>> {
    let suits = |inst: &Inst| {
        inst.op.is_pure() && (inst.is_predicable() || matches!(inst.op, Op::Address { reach: Reach::Absolute, .. }))
    };
    let reads = |arm| Inst::from(Op::Mov { dst, src: arm }).effects().reads;
    let (mut code, mut has_gained) = (Vec::new(), false);
    // What has been taken out now comes last, so its operands must still be made before it.
    let mut needed = RegSet::EMPTY;
    for (arm, other) in [(arms[0], arms[1].1), (arms[1], arms[0].1)] {
        let maker = match arm.1 {
            Operand::Reg(src) if src != dst && !(live | needed | reads(other)).overlaps(src) => {
                take_maker(function, earlier, src, suits)
            }
            _ => None,
        };
        has_gained |= maker.is_some();
        code.extend(maker.map(|op| Inst::from(op.with_result(dst)).when(arm.0)).or_else(|| arm_move(dst, arm)));
        needed = code.last().map_or(needed, |inst| inst.effects().reads);
    }
    has_gained.then_some(code)
}

/// `x + (c ? k : 0)` is an addition that runs only under `c`.
fn absorb_truth(function: &Function, earlier: &mut Vec<Inst>, inst: Inst, live: RegSet) -> Option<Vec<Inst>> {
    let Op::Alu { op: op @ (AluOp::Add | AluOp::Sub | AluOp::Orr | AluOp::Eor), dst, lhs, rhs: Operand::Reg(rhs) } =
        inst.op
    else {
        return None;
    };
    let is_step =
        |inst: &Inst| matches!(inst.op, Op::Select { if_true: Operand::Imm(1..256), if_false: Operand::Imm(0), .. });
    let orders = [(lhs, rhs), (rhs, lhs)].into_iter().take(if op == AluOp::Sub { 1 } else { 2 });
    let mut orders =
        orders.filter(|&(_, step)| inst.flags == Flags::Keep && lhs != rhs && (step == dst || !live.overlaps(step)));
    orders.find_map(|(lhs, step)| {
        let Op::Select { when, if_true: rhs, .. } = take_maker(function, earlier, step, is_step)? else { return None };
        let stepped = Inst::from(Op::Alu { op, dst, lhs, rhs }).when(when);
        Some([stepped].into_iter().chain(arm_move(dst, (when.inverse(), Operand::Reg(lhs)))).collect())
    })
}

/// Shorter code for a selection with zero and the comparison just before it, which is then taken out of `earlier`.
fn truth(earlier: &mut Vec<Inst>, dst: Reg, arms: [(Cond, Operand); 2], live: RegSet) -> Option<Vec<Inst>> {
    // Where the zero flag speaks of `dst` itself, that needs no clearing.
    if let (
        Some(last),
        [set @ (Cond::Ne, Operand::Imm(_)), (_, Operand::Imm(0))]
        | [(_, Operand::Imm(0)), set @ (Cond::Ne, Operand::Imm(_))],
    ) = (earlier.last(), arms)
        && (last.flags, last.cond, last.op.result()) == (Flags::Set, Cond::Always, Some(dst))
    {
        return Some(arm_move(dst, set).into_iter().collect());
    }
    let (&Inst { op: Op::Compare { op: CompareOp::Cmp, lhs, rhs }, cond: Cond::Always, .. }, false) =
        (earlier.last()?, live.intersects(RegSet::FLAGS))
    else {
        return None;
    };
    let ([(when, Operand::Imm(value)), (_, Operand::Imm(0))] | [(_, Operand::Imm(0)), (when, Operand::Imm(value))]) =
        arms
    else {
        return None;
    };
    let alu = |op, lhs, rhs| Inst::from(Op::Alu { op, dst, lhs, rhs });
    let is_short = match rhs {
        Operand::Imm(value) => value < 8 || (value < 256 && dst == lhs),
        Operand::Reg(rhs) => rhs.is_low(),
        _ => false,
    };
    let code = match (when, value, rhs) {
        (Cond::Ne, _, _) if is_short => {
            vec![alu(AluOp::Sub, lhs, rhs).setting_flags(), Inst::from(Op::Const { dst, value }).when(Cond::Ne)]
        }
        // Only zero can be negated without a borrow.
        (Cond::Eq, 1, Operand::Imm(0)) if dst != lhs => {
            vec![alu(AluOp::Rsb, lhs, rhs).setting_flags(), alu(AluOp::Adc, dst, Operand::Reg(lhs))]
        }
        (Cond::Eq, 1, Operand::Imm(0)) => {
            let shift = Op::Mov { dst, src: Operand::Shifted(dst, Shift::Lsr, 5) };
            vec![Op::Unary { op: UnaryOp::Clz, dst, src: lhs }.into(), shift.into()]
        }
        _ => return None,
    };
    earlier.pop();
    Some(code)
}
