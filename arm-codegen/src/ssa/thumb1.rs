//! Breaks each operation into those that Thumb-1 has: no shifted operands, few immediates, and short offsets.
//!
//! This takes the place of [`super::immediates`]. That most results overwrite an operand is left to the allocator.

use rustc_hash::FxHashMap;

use super::combine::asks_only;
use crate::flow::Cfg;
use crate::mir::{
    Access, Address, AluOp, BinaryOp, Class, CompareOp, Cond, Flags, Function, Inst, MulAccOp, Op, Operand, Origin,
    Reg, Shift, Width,
};

struct Legaliser<'a> {
    function: &'a mut Function,
    constants: FxHashMap<Op, Reg>,
    code: Vec<Inst>,
    /// The instruction that is being broken up.
    current: Inst,
}

pub fn legalise(function: &mut Function, cfg: &Cfg) {
    let mut legaliser =
        Legaliser { function, constants: FxHashMap::default(), code: Vec::new(), current: Op::Removed.into() };
    for &label in &cfg.order {
        let mut insts = std::mem::take(&mut legaliser.function.blocks[label].insts);
        let mut rest = &mut insts[..];
        while let Some(&mut inst) = rest.split_off_first_mut() {
            legaliser.current = inst;
            let op = legaliser.op(inst.op, rest);
            legaliser.code.push(Inst { op, ..legaliser.current });
        }
        legaliser.function.blocks[label].insts = std::mem::take(&mut legaliser.code);
    }
}

fn shift(dst: Reg, src: Reg, shift: Shift, amount: u32) -> Op {
    Op::Mov { dst, src: Operand::Shifted(src, shift, amount as u8) }
}

impl Legaliser<'_> {
    fn constant(&mut self, op: Op) -> Reg {
        *self.constants.entry(op).or_insert_with(|| self.function.new_value(Class::Core, Origin::Constant(op)))
    }

    fn integer(&mut self, value: u32) -> Reg {
        self.constant(Op::Const { dst: Reg::R0, value })
    }

    fn fresh(&mut self) -> Reg {
        self.function.new_value(Class::Core, Origin::Computed)
    }

    /// Computes an intermediate value, by an operation that may need breaking up in its turn.
    fn define(&mut self, make: impl FnOnce(Reg) -> Op) -> Reg {
        let (dst, flags) = (self.fresh(), std::mem::replace(&mut self.current.flags, Flags::Keep));
        let op = self.op(make(dst), &mut []);
        self.code.push(Inst { op, ..self.current });
        self.current.flags = flags;
        dst
    }

    fn register(&mut self, operand: Operand) -> Reg {
        match operand {
            Operand::Reg(reg) => reg,
            Operand::Imm(value) => self.integer(value),
            src => self.define(|dst| Op::Mov { dst, src }),
        }
    }

    /// The last instruction for `op`, which `rest` follows. Any others are emitted.
    fn op(&mut self, op: Op, rest: &mut [Inst]) -> Op {
        match op {
            // Only `ldm` and `stm` step their base, and an interrupt may make those repeat an access.
            Op::Load { address: Address::Update { base, updated, offset, .. }, access, .. }
            | Op::Store { address: Address::Update { base, updated, offset, .. }, access, .. }
                if access != Access::Aligned =>
            {
                let mut plain = self.current;
                if let Op::Load { address, .. } | Op::Store { address, .. } = &mut plain.op {
                    *address = Address::Offset { base, offset: 0 };
                }
                self.code.push(plain);
                self.alu(AluOp::Add, updated, base, Operand::Imm(offset as u32))
            }
            Op::Alu { op, dst, lhs, rhs } => self.alu(op, dst, lhs, rhs),
            Op::Mov { dst, src: Operand::Shifted(src, Shift::Ror, amount) } => {
                Op::Mov { dst, src: Operand::ShiftedBy(src, Shift::Ror, self.integer(amount.into())) }
            }
            Op::Mvn { dst, src } => Op::Mvn { dst, src: Operand::Reg(self.register(src)) },
            Op::Compare { op, lhs, rhs } => self.compare(op, lhs, rhs, rest),
            Op::MulAcc { op: op @ (MulAccOp::Mla | MulAccOp::Mls), dst, lhs, rhs, acc } => {
                let rhs = Operand::Reg(self.define(|dst| Op::Binary { op: BinaryOp::Mul, dst, lhs, rhs }));
                Op::Alu { op: if op == MulAccOp::Mla { AluOp::Add } else { AluOp::Sub }, dst, lhs: acc, rhs }
            }
            Op::BitExtract { signed, dst, src, lsb, width } => self.extract(signed, dst, src, lsb.into(), width.into()),
            Op::Load { width, dst, address, access } => {
                let address = self.address(width, address);
                let unsigned = match (width, address) {
                    (Width::S8, Address::Offset { .. }) => Width::U8,
                    (Width::S16, Address::Offset { .. }) => Width::U16,
                    _ => return Op::Load { width, dst, address, access },
                };
                let src = self.define(|dst| Op::Load { width: unsigned, dst, address, access });
                Op::Extend { from: width, dst, src, rotate: 0 }
            }
            Op::Store { width, src, address, access } => {
                Op::Store { width, src, address: self.address(width, address), access }
            }
            op => op,
        }
    }

    fn alu(&mut self, op: AluOp, dst: Reg, lhs: Reg, rhs: Operand) -> Op {
        let (isa, is_plain) = (self.function.isa, self.current.flags == Flags::Keep);
        let alu = |op, lhs, rhs| Op::Alu { op, dst, lhs, rhs };
        match (op, rhs) {
            (_, Operand::Imm(value)) if isa.fits_alu(op, value) => alu(op, lhs, rhs),
            (AluOp::Add | AluOp::Sub, Operand::Imm(value)) => {
                let twin = if op == AluOp::Add { AluOp::Sub } else { AluOp::Add };
                let is_negative = value.cast_signed() < 0 && value << 1 != 0;
                match if is_negative { (twin, value.wrapping_neg()) } else { (op, value) } {
                    (op, size @ ..256) => alu(op, lhs, Operand::Imm(size)),
                    (op, size @ ..=510) if is_plain => {
                        let most = self.define(|dst| Op::Alu { op, dst, lhs, rhs: Operand::Imm(255) });
                        alu(op, most, Operand::Imm(size - 255))
                    }
                    (op, size) => alu(op, lhs, Operand::Reg(self.integer(size))),
                }
            }
            (AluOp::Rsb, _) => alu(AluOp::Sub, self.register(rhs), Operand::Reg(lhs)),
            (AluOp::And, Operand::Imm(mask @ 2..=0xffff_fffe)) if (mask + 1).is_power_of_two() => {
                self.extract(false, dst, lhs, 0, mask.count_ones())
            }
            (AluOp::And, Operand::Imm(mask @ 1..=0xffff_fffe)) if mask.wrapping_neg().is_power_of_two() => {
                let kept = self.define(|dst| shift(dst, lhs, Shift::Lsr, mask.count_zeros()));
                shift(dst, kept, Shift::Lsl, mask.count_zeros())
            }
            (AluOp::And, Operand::Imm(mask)) if mask.cast_signed() < 0 => {
                alu(AluOp::Bic, lhs, Operand::Reg(self.integer(!mask)))
            }
            _ => alu(op, lhs, Operand::Reg(self.register(rhs))),
        }
    }

    fn extract(&mut self, signed: bool, dst: Reg, src: Reg, lsb: u32, width: u32) -> Op {
        let down = if signed { Shift::Asr } else { Shift::Lsr };
        match (lsb, width) {
            (0, 8) => Op::Extend { from: if signed { Width::S8 } else { Width::U8 }, dst, src, rotate: 0 },
            (0, 16) => Op::Extend { from: if signed { Width::S16 } else { Width::U16 }, dst, src, rotate: 0 },
            _ if lsb + width == 32 => shift(dst, src, down, lsb),
            _ => shift(dst, self.define(|dst| shift(dst, src, Shift::Lsl, 32 - lsb - width)), down, 32 - width),
        }
    }

    fn compare(&mut self, op: CompareOp, lhs: Reg, rhs: Operand, rest: &mut [Inst]) -> Op {
        let is_equality = asks_only(rest, &[Cond::Eq, Cond::Ne]);
        let setter = match (op, rhs) {
            (CompareOp::Cmp, Operand::Imm(..256)) => return Op::Compare { op, lhs, rhs },
            (CompareOp::Cmp, Operand::Imm(value @ 0xffff_ff01..)) => {
                Op::Alu { op: AluOp::Add, dst: self.fresh(), lhs, rhs: Operand::Imm(value.wrapping_neg()) }
            }
            // The bits of the mask are all that a shift leaves, or the only one becomes the sign.
            (CompareOp::Tst, Operand::Imm(mask @ 1..0x8000_0000)) if is_equality && (mask + 1).is_power_of_two() => {
                shift(self.fresh(), lhs, Shift::Lsl, mask.leading_zeros())
            }
            (CompareOp::Tst, Operand::Imm(mask @ 1..=0xffff_fffe))
                if is_equality && mask.wrapping_neg().is_power_of_two() =>
            {
                shift(self.fresh(), lhs, Shift::Lsr, mask.trailing_zeros())
            }
            (CompareOp::Tst, Operand::Imm(mask)) if is_equality && mask.is_power_of_two() => {
                for reader in rest.iter_mut().take_while(|inst| !inst.writes_flags()) {
                    if let Op::Branch(cond) = &mut reader.op {
                        *cond = if *cond == Cond::Ne { Cond::Mi } else { Cond::Pl };
                    }
                }
                shift(self.fresh(), lhs, Shift::Lsl, mask.leading_zeros())
            }
            _ => return Op::Compare { op, lhs, rhs: Operand::Reg(self.register(rhs)) },
        };
        self.current.flags = Flags::Set;
        setter
    }

    fn address(&mut self, width: Width, address: Address) -> Address {
        let (base, offset) = match address {
            Address::Slot { offset, .. } if width == Width::Word && offset % 4 == 0 => return address,
            Address::Slot { slot, offset } => {
                let near = self.function.isa.low_offset(width, offset) | (offset & 3);
                (self.constant(Op::SlotAddress { dst: Reg::R0, slot, offset: offset - near }), near)
            }
            Address::Offset { base, offset } => (base, offset),
            Address::Indexed { .. } | Address::Update { .. } => return address,
        };
        let fits = |offset| self.function.isa.fits_offset(width, offset);
        match offset {
            _ if fits(offset) => Address::Offset { base, offset },
            -255..0 => {
                let rhs = Operand::Imm(offset.unsigned_abs());
                Address::Offset { base: self.define(|dst| Op::Alu { op: AluOp::Sub, dst, lhs: base, rhs }), offset: 0 }
            }
            _ => Address::Indexed { base, index: self.integer(offset.cast_unsigned()), shift: 0 },
        }
    }
}
