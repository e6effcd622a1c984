//! Turns a word or halfword that is put together from neighbouring bytes into one load, reversed if need be.

use rustc_hash::FxHashMap;

use crate::flow::Cfg;
use crate::mir::{
    Access, Address, AluOp, Class, Flags, Function, Inst, Op, Operand, Origin, Reg, Shift, UnaryOp, Width,
};

/// A value each of whose bytes is zero, or is what memory holds now at some offset from `base`.
#[derive(Clone, Copy)]
struct Gathered {
    base: Reg,
    /// The least significant first.
    offsets: [Option<i32>; 4],
}

/// The machine must allow unaligned accesses. Returns whether anything changed; the bytes' own loads are left dead.
pub fn gather(function: &mut Function, cfg: &Cfg) -> bool {
    let (mut known, mut code, mut has_changed) = (FxHashMap::<Reg, Gathered>::default(), Vec::new(), false);
    for &label in &cfg.order {
        if !function.blocks[label].insts.iter().any(|inst| matches!(inst.op, Op::Load { width: Width::U8, .. })) {
            continue;
        }
        let mut insts = std::mem::take(&mut function.blocks[label].insts);
        for inst in insts.drain(..) {
            if let Some((dst, value)) = evaluate(&inst, &known) {
                known.insert(dst, value);
                if let Some((load, reversal)) = value.load_into(dst, function) {
                    code.extend([load].into_iter().chain(reversal).map(|op| Inst { op, ..inst }));
                    has_changed = true;
                    continue;
                }
            } else if inst.op.may_write_memory() {
                known.clear();
            }
            code.push(inst);
        }
        insts.append(&mut code);
        function.blocks[label].insts = insts;
        known.clear();
    }
    has_changed
}

fn evaluate(inst: &Inst, known: &FxHashMap<Reg, Gathered>) -> Option<(Reg, Gathered)> {
    let operand = |operand| match operand {
        Operand::Reg(reg) => known.get(&reg).copied(),
        Operand::Shifted(reg, Shift::Lsl, bits) if bits % 8 == 0 => Some(known.get(&reg)?.shifted(bits / 8)),
        _ => None,
    };
    match inst.op {
        Op::Load { width: Width::U8, dst, address: Address::Offset { base, offset }, access }
            if access != Access::Exact =>
        {
            Some((dst, Gathered { base, offsets: [Some(offset), None, None, None] }))
        }
        _ if known.is_empty() || inst.flags != Flags::Keep => None,
        Op::Mov { dst, src: src @ Operand::Shifted(..) } => Some((dst, operand(src)?)),
        Op::Alu { op: AluOp::Orr | AluOp::Add, dst, lhs, rhs } => Some((dst, known.get(&lhs)?.joined(operand(rhs)?)?)),
        _ => None,
    }
}

impl Gathered {
    fn shifted(self, bytes: u8) -> Gathered {
        Gathered { offsets: std::array::from_fn(|at| self.offsets[at.checked_sub(bytes.into())?]), ..self }
    }

    fn joined(self, other: Gathered) -> Option<Gathered> {
        let are_apart = (0..4).all(|at| self.offsets[at].and(other.offsets[at]).is_none());
        let offsets = std::array::from_fn(|at| self.offsets[at].or(other.offsets[at]));
        (are_apart && self.base == other.base).then_some(Gathered { offsets, ..self })
    }

    /// The load that makes the whole value, and the instruction that then reverses it.
    fn load_into(self, dst: Reg, function: &mut Function) -> Option<(Op, Option<Op>)> {
        let (width, reversal, offsets) = match self.offsets {
            [Some(a), Some(b), Some(c), Some(d)] => (Width::Word, UnaryOp::Rev, &[a, b, c, d][..]),
            [Some(a), Some(b), None, None] => (Width::U16, UnaryOp::Rev16, &[a, b][..]),
            _ => return None,
        };
        let steps_by = |step| offsets.windows(2).all(|pair| pair[0].checked_add(step) == Some(pair[1]));
        let address = Address::Offset { base: self.base, offset: *offsets.iter().min()? };
        let load = |dst| Op::Load { width, dst, address, access: Access::Unaligned };
        if steps_by(-1) {
            let src = function.new_value(Class::Core, Origin::Computed);
            return Some((load(src), Some(Op::Unary { op: reversal, dst, src })));
        }
        steps_by(1).then(|| (load(dst), None))
    }
}
