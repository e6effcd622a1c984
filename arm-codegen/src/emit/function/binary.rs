//! Writes a laid-out function as bytes.

use attributor_ir::BlockId;

use super::{BranchForm, Layout, Literal, Piece, TableForm, Test};
use crate::emit::chunk::{Chunk, Content, Fixup, Referent, Relocation};
use crate::encode::{Code, branch, encode, float_flags, nop};
use crate::mir::{Access, Address, AluOp, Cond, Inst, Label, Op, Operand, Reg, Shift, TableId, Width};
use crate::target::Isa;

/// A function's bytes, and what lies where in them.
pub struct MachineCode {
    pub chunk: Chunk,
    /// Each offset at which code turns to data or back. The first is 0.
    pub contents: Vec<(u32, Content)>,
    /// The offset of each block whose address is taken.
    pub blocks: Vec<(BlockId, u32)>,
}

impl Layout {
    /// The function's bytes. It must have no inline assembly.
    pub fn machine_code(&self) -> MachineCode {
        let mut writer = Writer {
            layout: self,
            isa: self.isa(),
            chunk: Chunk { bytes: Vec::with_capacity(self.size as usize), fixups: Vec::new() },
            contents: vec![(0, Content::Code(self.isa()))],
        };
        self.pieces.iter().for_each(|piece| writer.piece(piece));
        assert_eq!(writer.offset(), self.size, "the pieces are as large as they were measured");
        let blocks = self.listing.address_taken.iter().map(|&(block, label)| (block, self.offset_of(label))).collect();
        MachineCode { chunk: writer.chunk, contents: writer.contents, blocks }
    }
}

struct Writer<'a> {
    layout: &'a Layout,
    isa: Isa,
    chunk: Chunk,
    contents: Vec<(u32, Content)>,
}

impl Writer<'_> {
    fn offset(&self) -> i64 {
        self.chunk.bytes.len() as i64
    }

    fn distance_to(&self, label: Label) -> i64 {
        self.layout.distance(self.offset(), label)
    }

    #[inline]
    fn begin(&mut self, content: Content) {
        if self.contents.last().is_some_and(|&(_, current)| current != content) {
            self.contents.push((self.offset() as u32, content));
        }
    }

    #[inline]
    fn code(&mut self, code: Code) {
        self.begin(Content::Code(self.isa));
        code.append_to(&mut self.chunk.bytes, self.isa);
    }

    fn inst(&mut self, mut inst: Inst) {
        self.code(encode(&mut inst, self.isa).expect("layout keeps its own operands in range"));
    }

    fn data(&mut self, bytes: &[u8]) {
        self.begin(Content::Data);
        self.chunk.bytes.extend_from_slice(bytes);
    }

    fn relocated_word(&mut self, relocation: Relocation, referent: Referent, addend: i32) {
        self.begin(Content::Data);
        self.chunk.push_word(relocation, referent, addend);
    }

    #[inline]
    fn piece(&mut self, piece: &Piece) {
        match *piece {
            Piece::Plain(_, code) => self.code(code),
            Piece::FloatFlags(cond) => self.code(float_flags(cond, self.isa)),
            Piece::It(block) => self.code(block.code()),
            Piece::Label(_) | Piece::Anchor(_) => {}
            Piece::Branch { test, target, form } => self.branch(test, target, form),
            Piece::Call { cond, callee, links } => {
                let relocation = Relocation::Branch { isa: self.isa, cond, links };
                self.chunk.fixups.push(Fixup::new(self.offset() as u32, relocation, callee.into(), 0));
                self.code(Code::Wide(0));
            }
            Piece::LoadLiteral { cond, dst, literal, is_narrow } => {
                let offset = self.layout.distance(self.offset() & !3, literal);
                if is_narrow {
                    return self.code(branch::narrow_literal_load(dst, offset));
                }
                let width = Width::of(dst.class());
                let address = Address::Offset { base: Reg::PC, offset: offset as i32 };
                self.inst(Inst::from(Op::Load { width, dst, address, access: Access::Exact }).when(cond));
            }
            Piece::Table { index, table, form, escape, .. } => self.table(index, table, form, escape),
            Piece::Align if self.offset() % 4 == 0 => {}
            Piece::Align => self.code(nop(self.isa)),
            Piece::Literal(Literal::Word(bits)) => self.data(&bits.to_le_bytes()),
            Piece::Literal(Literal::Double(words)) => self.data(words.map(u32::to_le_bytes).as_flattened()),
            Piece::Literal(Literal::Symbol { symbol, addend, relocation, anchor }) => {
                // The relocation is relative to the literal itself.
                let from_anchor =
                    anchor.map_or(0, |anchor| self.offset() - self.layout.offsets[anchor] - branch::pc_bias(self.isa));
                self.relocated_word(relocation, symbol.into(), addend.wrapping_add(from_anchor as i32));
            }
            Piece::Asm { .. } => unreachable!("a module with inline assembly is written as text"),
        }
    }

    fn branch(&mut self, test: Test, target: Label, form: BranchForm) {
        let narrow = |test, offset| match test {
            Test::Flags(cond) => branch::narrow(cond, offset),
            Test::Zero(reg, when) => branch::if_zero(reg, when, offset),
        };
        match (form, test) {
            (BranchForm::Narrow, _) => self.code(narrow(test, self.distance_to(target))),
            (BranchForm::Wide, Test::ALWAYS) if self.isa == Isa::V6M => {
                self.code(Code::Wide(branch::with_link(self.isa, Cond::Always, self.distance_to(target))));
            }
            (BranchForm::Wide, Test::Flags(cond)) => {
                self.code(Code::Wide(branch::wide(self.isa, cond, self.distance_to(target))));
            }
            _ => {
                self.code(narrow(test.inverse(), form.size() - branch::pc_bias(self.isa)));
                self.branch(Test::ALWAYS, target, form.skipped());
            }
        }
    }

    fn table(&mut self, index: Reg, table: TableId, form: TableForm, escape: Option<(Cond, Label)>) {
        let layout = self.layout;
        let (start, entries) = (self.offset(), &layout.listing.tables[table]);
        form.jump(index, escape).into_iter().for_each(|inst| self.inst(inst));
        if let Some(width) = form.entry_bytes() {
            // Entries count from the value that pc has in the instruction that jumps.
            let jump = if self.isa.is_thumb1() { self.offset() - 2 } else { start };
            if !self.isa.is_thumb1() {
                self.code(branch::by_table(index, width == 2));
            }
            entries.iter().for_each(|&entry| self.data(&(layout.distance(jump, entry) / 2).to_le_bytes()[..width]));
            return self.chunk.pad_to(2);
        }
        match escape {
            Some((_, target)) => self.branch(Test::ALWAYS, target, BranchForm::Wide),
            None => self.code(nop(self.isa)),
        }
        for &entry in entries {
            if form == TableForm::Addresses {
                let code = Referent::Code(layout.function());
                self.relocated_word(Relocation::Absolute, code, layout.offset_of(entry) as i32);
                continue;
            }
            if form == TableForm::Stubs {
                self.inst(scale(index, Shift::Lsr));
            }
            self.branch(Test::ALWAYS, entry, BranchForm::Wide);
        }
    }
}

impl BranchForm {
    /// The form of the unconditional branch inside one of the two forms that skip one.
    pub(super) fn skipped(self) -> BranchForm {
        if self == BranchForm::OverNarrow { BranchForm::Narrow } else { BranchForm::Wide }
    }
}

impl TableForm {
    /// The size of an entry, if that is half the distance to its target.
    pub(super) fn entry_bytes(self) -> Option<usize> {
        match self {
            TableForm::Bytes | TableForm::LoadedBytes => Some(1),
            TableForm::Halfwords | TableForm::LoadedHalfwords => Some(2),
            _ => None,
        }
    }

    /// The instructions that jump to an entry, other than `tbb` and `tbh`. Entries that are not distances start one
    /// instruction after them.
    pub(super) fn jump(self, index: Reg, escape: Option<(Cond, Label)>) -> Vec<Inst> {
        let cond = escape.map_or(Cond::Always, |(cond, _)| cond.inverse());
        let add = |dst, rhs| Inst::from(Op::Alu { op: AluOp::Add, dst, lhs: dst, rhs }).when(cond);
        let load = |width, dst, address| Inst::from(Op::Load { width, dst, address, access: Access::Exact }).when(cond);
        let shift =
            |by| Inst::from(Op::Mov { dst: index, src: Operand::Shifted(index, Shift::Lsl, by) }).setting_flags();
        let (onward, here) = (add(Reg::PC, Operand::Reg(index)), add(index, Operand::Reg(Reg::PC)));
        let entry = |width| load(width, index, Address::Offset { base: index, offset: 4 });
        match self {
            TableForm::Bytes | TableForm::Halfwords => Vec::new(),
            TableForm::Stubs => vec![scale(index, Shift::Lsl), onward],
            TableForm::LoadedBytes => vec![here, entry(Width::U8), shift(1), onward],
            TableForm::LoadedHalfwords => vec![shift(1), here, entry(Width::U16), shift(1), onward],
            TableForm::LongBranches => vec![shift(2), onward],
            TableForm::Addresses => {
                vec![load(Width::Word, Reg::PC, Address::Indexed { base: Reg::PC, index, shift: 2 })]
            }
            TableForm::Branches => vec![add(Reg::PC, Operand::Shifted(index, Shift::Lsl, 2))],
        }
    }
}

/// Multiplies or divides `index` by the size of a stub.
pub(super) fn scale(index: Reg, shift: Shift) -> Inst {
    Op::Mov { dst: index, src: Operand::Shifted(index, shift, 3) }.into()
}
