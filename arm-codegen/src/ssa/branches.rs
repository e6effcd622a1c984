//! Replaces selections in Thumb-1, which has no conditional instructions.
//!
//! A truth value that the carry flag or a sign bit can give becomes arithmetic. The other selections of one comparison become a branch
//! with an empty block on each side, into which later passes can sink what only that side needs.

use crate::flow::Cfg;
use crate::mir::{AluOp, Block, Class, CompareOp, Cond, Edge, Function, Inst, Label, Op, Operand, Origin, Shift};

/// Returns whether there are new blocks.
pub fn replace_selections(function: &mut Function, cfg: &Cfg) -> bool {
    let is_selection = |inst: &Inst| matches!(inst.op, Op::Select { .. });
    let block_count = function.blocks.len();
    for &(mut label) in &cfg.order {
        let (insts, mut code) = (std::mem::take(&mut function.blocks[label].insts), Vec::new());
        for group in insts.chunk_by(|a, b| is_selection(a) && is_selection(b)) {
            if !is_selection(&group[0]) {
                code.extend_from_slice(group);
            } else if let ([selection], Some(comparison)) = (group, code.last())
                && let Some(arithmetic) = truth(function, comparison, selection)
            {
                code.pop();
                code.extend(arithmetic);
            } else {
                label = branch(function, label, std::mem::take(&mut code), group);
            }
        }
        function.blocks[label].insts = code;
    }
    function.blocks.len() > block_count
}

/// Ends `label` after `code` with a branch for `selections`, and returns the block in which both sides meet.
fn branch(function: &mut Function, label: Label, mut code: Vec<Inst>, selections: &[Inst]) -> Label {
    let (edges, frequency) = (std::mem::take(&mut function.blocks[label].edges), function.blocks[label].frequency);
    let join = function.blocks.push(Block { edges, frequency, ..Block::default() });
    let (mut sides, mut condition) = ([Vec::new(), Vec::new()], None);
    let mut edges = [Edge::to(join), Edge::to(join)];
    for inst in selections {
        let Op::Select { dst, when, if_true, if_false } = inst.op else { continue };
        assert_eq!(*condition.get_or_insert(when), when, "neighbouring selections share a test");
        function.blocks[join].params.push(dst);
        for ((arm, edge), side) in [if_true, if_false].into_iter().zip(&mut edges).zip(&mut sides) {
            edge.args.push(match arm {
                Operand::Reg(reg) => reg,
                Operand::Imm(value) => super::integer(function, value),
                src => {
                    let dst = function.new_value(Class::Core, Origin::Computed);
                    side.push(Inst { op: Op::Mov { dst, src }, ..*inst });
                    dst
                }
            });
        }
    }
    for (edge, side) in edges.into_iter().zip(sides) {
        let side = function.blocks.push(Block::leading_to(edge, side, frequency / 2.0));
        function.blocks[label].edges.push(Edge::to(side).weighing(0.5));
    }
    code.extend(condition.map(|when| Inst { op: Op::Branch(when), ..selections[0] }));
    function.blocks[label].insts = code;
    join
}

/// Instructions for both `comparison` and `selection`, if that chooses between zero and one or minus one.
fn truth(function: &mut Function, comparison: &Inst, selection: &Inst) -> Option<Vec<Inst>> {
    use Operand::Imm;
    let (Op::Compare { op: CompareOp::Cmp, lhs, rhs }, Op::Select { dst, when, if_true, if_false }) =
        (comparison.op, selection.op)
    else {
        return None;
    };
    let (when, value) = match (if_true, if_false) {
        (Imm(value), Imm(0)) => (when, value),
        (Imm(0), Imm(value)) => (when.inverse(), value),
        _ => return None,
    };
    let alu = |op, dst, lhs, rhs| Inst { op: Op::Alu { op, dst, lhs, rhs }, ..*selection };
    let down = if value == 1 { Shift::Lsr } else { Shift::Asr };
    let sign = |src| Inst { op: Op::Mov { dst, src: Operand::Shifted(src, down, 31) }, ..*selection };
    let [difference, spare] = [(); 2].map(|()| function.new_value(Class::Core, Origin::Computed));
    let (tested, mut code) =
        if rhs == Imm(0) { (lhs, Vec::new()) } else { (difference, vec![alu(AluOp::Sub, difference, lhs, rhs)]) };
    match (when, value, rhs) {
        // Only zero can be negated without a borrow.
        (Cond::Eq, 1, _) => code.extend([
            alu(AluOp::Rsb, spare, tested, Imm(0)).setting_flags(),
            alu(AluOp::Adc, dst, spare, Operand::Reg(tested)),
        ]),
        // Only zero borrows when one is taken away.
        (Cond::Ne, 1, _) => code.extend([
            alu(AluOp::Sub, spare, tested, Imm(1)).setting_flags(),
            alu(AluOp::Sbc, dst, tested, Operand::Reg(spare)),
        ]),
        (Cond::Lo, 1 | u32::MAX, _) | (Cond::Hi, 1 | u32::MAX, Operand::Reg(_)) => {
            let (lhs, rhs) =
                if let (Cond::Hi, Operand::Reg(rhs)) = (when, rhs) { (rhs, Operand::Reg(lhs)) } else { (lhs, rhs) };
            let borrow = if value == 1 { spare } else { dst };
            code = vec![Inst { op: Op::Compare { op: CompareOp::Cmp, lhs, rhs }, ..*comparison }];
            code.push(alu(AluOp::Sbc, borrow, lhs, Operand::Reg(lhs)));
            code.extend((value == 1).then(|| alu(AluOp::Rsb, dst, borrow, Imm(0))));
        }
        (Cond::Mi, 1 | u32::MAX, Imm(0)) => code = vec![sign(lhs)],
        (Cond::Pl, 1 | u32::MAX, Imm(0)) => {
            code = vec![Inst { op: Op::Mvn { dst: spare, src: Operand::Reg(lhs) }, ..*selection }, sign(spare)];
        }
        _ => return None,
    }
    Some(code)
}
