//! Turns a listing into pieces, each in its smallest form: splits the operations that stand for sequences, encodes
//! what does not depend on layout, and opens IT blocks.
//!
//! A constant or address that one move cannot make comes from a literal pool. That is one instruction where `movw`
//! and `movt` are two, and never more bytes.

use attributor_ir::{Id, IdVec};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::{CallRange, Layout, Literal, LongCalls, Piece, TableForm, Test};
use crate::Error;
use crate::emit::chunk::Relocation;
use crate::encode::{ItBlock, asm_size, constant_move, constant_pair, encode, float_immediate};
use crate::mir::{
    Access, Address, AluOp, Callee, Class, CompareOp, Cond, Flags, Inst, Label, Listing, Op, Operand, Reach, Reg,
    Symbol, SystemOp, TableId, Width,
};
use crate::target::{self, Arch, Fpu, Isa, Target};

/// A constant that is made more often takes fewer bytes as a literal than as a pair of instructions.
const MOST_PAIRS: usize = 2;

/// The pieces of `listing`, without pools, and the literal that each of its literal loads wants, in order.
pub fn expand(mut listing: Listing, target: &Target, long_calls: &LongCalls) -> Result<(Layout, Vec<Literal>), Error> {
    let code = std::mem::take(&mut listing.code);
    let mut constant_uses = FxHashMap::default();
    for inst in code.iter().filter(|_| listing.isa.is_thumb1()) {
        if let Op::Const { value, .. } = inst.op {
            *constant_uses.entry(value).or_default() += 1;
        }
    }
    let mut expander = Expander {
        constant_uses,
        target,
        long_calls,
        isa: listing.isa,
        passed: FixedBitSet::with_capacity(listing.label_count),
        open_block: None,
        literals: Vec::new(),
        records_calls: listing.unwind.as_ref().is_some_and(|unwind| !unwind.pads.is_empty()),
        layout: Layout {
            pieces: Vec::with_capacity(code.len() + code.len() / 4),
            starts: Vec::with_capacity(code.len()),
            offsets: IdVec::filled(0, listing.label_count),
            call_ranges: Vec::new(),
            has_pool: false,
            has_inline_asm: false,
            size: 0,
            listing,
        },
    };
    for inst in code {
        expander.layout.starts.push(expander.layout.pieces.len() as u32);
        expander.expand(inst)?;
    }
    Ok((expander.layout, expander.literals))
}

struct Expander<'a> {
    target: &'a Target,
    long_calls: &'a LongCalls<'a>,
    isa: Isa,
    layout: Layout,
    literals: Vec<Literal>,
    /// In Thumb-1, how many times each integer is made.
    constant_uses: FxHashMap<u32, usize>,
    /// The listing's labels that lie behind.
    passed: FixedBitSet,
    /// The position of the `it` that the next instruction may join.
    open_block: Option<usize>,
    records_calls: bool,
}

impl Expander<'_> {
    fn expand(&mut self, inst: Inst) -> Result<(), Error> {
        let (cond, isa) = (inst.cond, self.isa);
        match inst.op {
            Op::Label(label) => {
                self.passed.insert(label.index());
                self.push(Piece::Label(label));
            }
            Op::Unreachable => {}
            Op::Goto(target) => self.push(Piece::branch(isa, Test::Flags(cond), target)),
            Op::GotoIfZero { reg, when, target } if matches!(isa, Isa::Thumb | Isa::V8MBase) && reg.is_low() => {
                self.push(Piece::branch(isa, Test::Zero(reg, when), target));
            }
            Op::GotoIfZero { reg, when, target } => {
                self.plain(Op::Compare { op: CompareOp::Cmp, lhs: reg, rhs: Operand::Imm(0) }.into())?;
                self.push(Piece::branch(isa, Test::Flags(when), target));
            }
            Op::TableJump { .. } | Op::Asm(_) | Op::System(_) | Op::Preload { .. } if must_be_skipped(inst) => {
                let after = self.layout.new_label();
                self.push(Piece::branch(isa, Test::Flags(cond.inverse()), after));
                self.expand(Inst { cond: Cond::Always, ..inst })?;
                self.push(Piece::Label(after));
            }
            Op::TableJump { index, scratch: Some(scratch), table } if scratch != index => {
                self.plain(Inst { op: Op::copy(scratch, index), ..inst })?;
                self.table_jump(scratch, table);
            }
            Op::TableJump { index, table, .. } => self.table_jump(index, table),
            // This is a veneer of our own, and the call has already given r12 up for one.
            Op::Call { callee: Callee::Direct(symbol), pad } if let Some(reach) = (self.long_calls)(symbol) => {
                self.callee_address(cond, symbol, reach)?;
                self.expand(Inst { op: Op::Call { callee: Callee::Indirect(Reg::IP), pad }, ..inst })?;
            }
            Op::TailCall(_) if isa == Isa::V6M => self.plain(Inst { op: Op::JumpTo(Reg::IP), ..inst })?,
            Op::TailCall(symbol) if let Some(reach) = (self.long_calls)(symbol) => {
                self.callee_address(cond, symbol, reach)?;
                self.plain(Inst { op: Op::JumpTo(Reg::IP), ..inst })?;
            }
            Op::Call { callee, pad } => {
                match callee {
                    Callee::Direct(callee) => self.push_if(cond, Piece::Call { cond, callee, links: true }),
                    Callee::Indirect(_) => self.plain(inst)?,
                }
                self.end_call(pad);
            }
            Op::TailCall(callee) => {
                self.push_if(cond, Piece::Call { cond, callee, links: false });
                self.open_block = None;
            }
            Op::Asm(text) => {
                let source = &self.layout.listing.asm[text];
                if !source.trim_ascii().is_empty() {
                    self.push(Piece::Asm { text, size: asm_size::upper_bound(source) });
                    self.layout.has_inline_asm = true;
                    self.end_call(None);
                }
            }

            Op::Const { dst, value } => self.constant(inst, dst, value)?,
            Op::FloatConst { dst, bits } => self.float_constant(inst, dst, bits)?,
            Op::Address { dst, symbol, addend, reach } => self.address(cond, dst, symbol, addend, reach)?,
            Op::FloatCompare { .. } => {
                self.plain(inst)?;
                self.push_if(cond, Piece::FloatFlags(cond));
            }
            Op::FloatMove { dst, src } if dst.class() == Class::Double && self.target.fpu < Fpu::Double => {
                for half in 0..2 {
                    let [dst, src] = [dst, src].map(|reg| Reg::single(2 * reg.number() + half));
                    self.plain(Inst { op: Op::FloatMove { dst, src }, ..inst })?;
                }
            }
            // Erratum 602117 of the Cortex-M3: an interrupt between the two loads would restart with the wrong base.
            Op::LoadPair { dst: [low, high], base, offset } if low == base && self.target.arch == Arch::V7M => {
                for (dst, offset) in [(high, offset + 4), (low, offset)] {
                    let (address, access) = (Address::Offset { base, offset }, Access::Aligned);
                    self.plain(Inst { op: Op::Load { width: Width::Word, dst, address, access }, ..inst })?;
                }
            }
            _ => self.plain(inst)?,
        }
        Ok(())
    }

    /// Adds a piece that no IT block covers.
    fn push(&mut self, piece: Piece) {
        self.open_block = None;
        self.layout.pieces.push(piece);
    }

    /// Adds an instruction that runs under `cond`.
    #[inline]
    fn push_if(&mut self, cond: Cond, piece: Piece) {
        let pieces = &mut self.layout.pieces;
        if cond == Cond::Always {
            self.open_block = None;
        } else if self.isa.is_thumb() {
            let open = self.open_block.map(|position| &mut pieces[position]);
            if !open.is_some_and(|open| if let Piece::It(block) = open { block.try_extend(cond) } else { false }) {
                self.open_block = Some(pieces.len());
                pieces.push(Piece::It(ItBlock::new(cond)));
            }
        }
        pieces.push(piece);
    }

    #[inline]
    fn plain(&mut self, mut inst: Inst) -> Result<(), Error> {
        let Some(code) = encode(&mut inst, self.isa) else {
            return Err(Error::new(format!("internal error: {:?} has no encoding of {inst:?}", self.isa)));
        };
        self.push_if(inst.cond, Piece::Plain(inst, code));
        if self.open_block.is_some() && leaves(&inst.op) {
            self.open_block = None;
        }
        Ok(())
    }

    fn end_call(&mut self, pad: Option<Label>) {
        self.open_block = None;
        if self.records_calls {
            let end = self.layout.new_label();
            self.push(Piece::Label(end));
            self.layout.call_ranges.pop_if(|last| last.pad == pad);
            self.layout.call_ranges.push(CallRange { end, pad });
        }
    }

    fn load_literal(&mut self, cond: Cond, dst: Reg, literal: Literal) {
        self.literals.push(literal);
        let (literal, is_narrow) = (self.layout.new_label(), self.isa.is_thumb() && dst.is_low());
        self.push_if(cond, Piece::LoadLiteral { cond, dst, literal, is_narrow });
    }

    fn constant(&mut self, inst: Inst, dst: Reg, value: u32) -> Result<(), Error> {
        let pair = constant_pair(self.isa, dst, value, inst.flags).filter(|_| self.constant_uses[&value] <= MOST_PAIRS);
        match (constant_move(self.isa, dst, value, inst.flags), pair) {
            (Some(op @ Op::Const { .. }), _) => self.plain(Inst { op, flags: Flags::Keep, ..inst })?,
            (Some(op), _) => self.plain(Inst { op, ..inst })?,
            (None, Some(pair)) => pair.into_iter().try_for_each(|op| self.plain(Inst { op, ..inst }))?,
            (None, None) => self.load_literal(inst.cond, dst, Literal::Word(value)),
        }
        Ok(())
    }

    fn float_constant(&mut self, inst: Inst, dst: Reg, bits: [u32; 2]) -> Result<(), Error> {
        let is_double = dst.class() == Class::Double;
        let can_move = self.target.has_float_immediates() && (!is_double || self.target.fpu == Fpu::Double);
        if can_move && float_immediate(dst.class(), bits).is_some() {
            return self.plain(inst);
        }
        self.load_literal(inst.cond, dst, if is_double { Literal::Double(bits) } else { Literal::Word(bits[0]) });
        Ok(())
    }

    fn address(&mut self, cond: Cond, dst: Reg, symbol: Symbol, addend: i32, reach: Reach) -> Result<(), Error> {
        let relocation = match reach {
            Reach::Absolute => Relocation::Absolute,
            Reach::PcRelative => Relocation::Relative,
            Reach::Got => Relocation::GotRelative,
            Reach::TlsLocalExec => Relocation::TlsLocalExec,
            Reach::TlsInitialExec => Relocation::TlsInitialExec,
            Reach::TlsGeneralDynamic => Relocation::TlsGeneralDynamic,
        };
        let anchor = (!matches!(reach, Reach::Absolute | Reach::TlsLocalExec)).then(|| self.layout.new_label());
        self.load_literal(cond, dst, Literal::Symbol { symbol, addend, relocation, anchor });
        let Some(anchor) = anchor else { return Ok(()) };

        let load = |address| Op::Load { width: Width::Word, dst, address, access: Access::Aligned };
        let add = |lhs, rhs| Op::Alu { op: AluOp::Add, dst, lhs, rhs: Operand::Reg(rhs) };
        let is_indirect = matches!(reach, Reach::Got | Reach::TlsInitialExec);
        let (reads_pc, then) = match self.isa {
            Isa::A32 if is_indirect => (load(Address::Indexed { base: Reg::PC, index: dst, shift: 0 }), None),
            Isa::A32 => (add(Reg::PC, dst), None),
            _ => (add(dst, Reg::PC), is_indirect.then(|| load(Address::Offset { base: dst, offset: 0 }))),
        };
        self.plain(Inst::from(reads_pc).when(cond))?;
        self.layout.pieces.insert(self.layout.pieces.len() - 1, Piece::Anchor(anchor));
        then.map_or(Ok(()), |op| self.plain(Inst::from(op).when(cond)))
    }

    /// Puts the address of `callee` in r12. Thumb-1 cannot load that register, so there it is an input of the call.
    fn callee_address(&mut self, cond: Cond, callee: Symbol, reach: Reach) -> Result<(), Error> {
        if self.isa.is_thumb1() { Ok(()) } else { self.address(cond, Reg::IP, callee, 0, reach) }
    }

    fn table_jump(&mut self, index: Reg, table: TableId) {
        let len = self.layout.listing.tables[table].len() as u32;
        if self.isa.is_thumb() {
            let form = if self.isa.is_thumb1() { TableForm::LoadedBytes } else { TableForm::Bytes };
            self.push(Piece::Table { index, table, len, form, escape: None });
            return self.redirect_backward_entries(table);
        }
        // The word between the jump and its table is just right for the branch of a preceding range check.
        let escape = match self.layout.pieces.last() {
            Some(&Piece::Branch { test: Test::Flags(cond), target, .. }) if cond != Cond::Always => {
                self.layout.pieces.pop();
                Some((cond, target))
            }
            _ => None,
        };
        let is_static = self.target.relocation == target::Relocation::Static;
        let form = if is_static { TableForm::Addresses } else { TableForm::Branches };
        self.push(Piece::Table { index, table, len, form, escape });
    }

    /// `tbb` and `tbh` only go forwards, so each earlier target is reached through a branch after the table.
    fn redirect_backward_entries(&mut self, table: TableId) {
        let mut entries = std::mem::take(&mut self.layout.listing.tables[table]);
        let mut relays = FxHashMap::default();
        for entry in &mut entries {
            if self.passed.contains(entry.index()) {
                *entry = *relays.entry(*entry).or_insert_with(|| {
                    let relay = self.layout.new_label();
                    self.push(Piece::Label(relay));
                    self.push(Piece::branch(self.isa, Test::ALWAYS, *entry));
                    relay
                });
            }
        }
        self.layout.listing.tables[table] = entries;
    }
}

/// Whether `inst` is conditional but has no conditional form, so that a branch has to go around it.
fn must_be_skipped(inst: Inst) -> bool {
    inst.cond != Cond::Always && !matches!(inst.op, Op::System(SystemOp::Hint(_)))
}

/// Whether `op` writes pc, other than by calling.
pub fn leaves(op: &Op) -> bool {
    matches!(op, Op::JumpTo(_) | Op::ExceptionReturn { .. }) || op.written_regs().contains(Reg::PC)
}
