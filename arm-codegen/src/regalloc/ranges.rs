//! Numbers the program points, and finds each value's uses and the points at which it is live.
//!
//! Liveness is found one value at a time, by walking back from its uses to its definition, so the work is in
//! proportion to the result. A site writes its outputs in fixed registers, so their ranges start just after it.

use std::ops::Range;

use attributor_ir::IdVec;

use super::piece::{Hint, Need, Piece, PieceId, Point, Segment, Stage, Use};
use crate::flow::{Cfg, Groups};
use crate::mir::{
    Address, AluOp, BinaryOp, Class, CompareOp, Function, Inst, Label, Op, Operand, Origin, Reg, Role, Shift, Site,
    VReg, Width,
};
use crate::target::Isa;

/// Where and how a value comes to be.
#[derive(Clone, Copy, Debug)]
pub struct Definition {
    pub value: Reg,
    pub block: Label,
    pub point: Point,
    /// The register that a site leaves it in.
    pub fixed: Option<Reg>,
}

/// Two values that had better share a register, and what it costs if they do not.
#[derive(Clone, Copy, Debug)]
pub struct Affinity {
    pub values: [Reg; 2],
    pub cost: f32,
}

pub struct Ranges<'a> {
    pub cfg: &'a Cfg,
    /// The first point of each block in `cfg.order`, then the number of points.
    starts: Vec<Point>,
    pub definitions: IdVec<VReg, Option<Definition>>,
    /// Each site's writing point.
    pub sites: Vec<(Point, &'a Site)>,
}

/// The values before any are joined.
pub struct Unjoined {
    /// The whole range of each value that a block defines, in the order of the values.
    pub pieces: IdVec<PieceId, Piece>,
    pub piece_of: IdVec<VReg, Option<PieceId>>,
    pub affinities: Vec<Affinity>,
}

impl<'a> Ranges<'a> {
    pub fn of(function: &'a Function, cfg: &'a Cfg) -> (Ranges<'a>, Unjoined) {
        let mut scan = Scan {
            function,
            block: Label::ENTRY,
            cost: 0.0,
            definitions: IdVec::filled(None, function.values.len()),
            uses: Vec::with_capacity(3 * function.values.len()),
            affinities: Vec::with_capacity(function.blocks.len()),
            sites: Vec::with_capacity(function.sites.len()),
        };
        let mut starts = Vec::with_capacity(cfg.order.len() + 1);
        starts.push(0);
        for &label in &cfg.order {
            starts.push(scan.block(label, starts[starts.len() - 1]));
        }
        let Scan { definitions, uses, affinities, sites, .. } = scan;
        let (ranges, uses) = (Ranges { cfg, starts, definitions, sites }, Groups::new(function.values.len(), &uses));
        let (pieces, piece_of) = ranges.pieces(&uses);
        (ranges, Unjoined { pieces, piece_of, affinities })
    }

    pub fn point_count(&self) -> usize {
        self.starts[self.starts.len() - 1] as usize
    }

    pub fn points_of(&self, label: Label) -> Range<Point> {
        let rank = self.cfg.rank[label] as usize;
        self.starts[rank]..self.starts[rank + 1]
    }

    /// The blocks that have a point in `range`, with their points.
    pub fn blocks_in(&self, range: Range<Point>) -> impl Iterator<Item = (Label, Range<Point>)> {
        let first = self.starts.partition_point(|&start| start <= range.start) - 1;
        let blocks = self.cfg.order[first..].iter().zip(self.starts[first..].windows(2));
        blocks.map(|(&label, ends)| (label, ends[0]..ends[1])).take_while(move |(_, points)| points.start < range.end)
    }

    fn pieces(&self, uses: &Groups<VReg, (Use, Label)>) -> (IdVec<PieceId, Piece>, IdVec<VReg, Option<PieceId>>) {
        let count = self.cfg.order.len();
        let mut walk =
            Walk { ends: vec![0; count], ranks: Vec::with_capacity(count), pending: Vec::with_capacity(count) };
        let definitions = self.definitions.values();
        // Splitting will add some.
        let mut pieces = IdVec::from(Vec::with_capacity(5 * definitions.iter().flatten().count() / 4));
        let mut add = |it: &Definition| pieces.push(self.piece(it, &uses[it.value.id()], &mut walk));
        let piece_of = definitions.iter().map(|definition| definition.as_ref().map(&mut add)).collect();
        (pieces, piece_of)
    }

    fn piece(&self, definition: &Definition, uses: &[(Use, Label)], walk: &mut Walk) -> Piece {
        let Definition { value, block: home, .. } = *definition;
        let birth = definition.point + u32::from(definition.fixed.is_some());
        let mut piece = Piece::empty(Stage::Whole);
        if uses.iter().all(|&(_, block)| block == home) {
            let end = uses.iter().fold(birth, |end, (each, _)| end.max(each.end()));
            piece.segments.extend((birth < end).then_some(Segment { start: birth, end, value }));
        } else {
            self.find_segments(definition, uses, birth, walk, &mut piece);
        }
        piece.uses.reserve_exact(uses.len());
        piece.uses.extend(uses.iter().map(|&(each, _)| each).filter(|each| each.point >= birth));
        // A site's record of its output comes first, and moves to where the range starts.
        if let (Some(reg), Some(first)) = (definition.fixed, piece.segments.first()) {
            piece.uses.insert(0, Use { point: first.start, hint: Hint::Fixed(reg), ..uses[0].0 });
        }
        piece
    }

    /// Walks back from the uses to the definition.
    fn find_segments(
        &self,
        definition: &Definition,
        uses: &[(Use, Label)],
        birth: Point,
        walk: &mut Walk,
        piece: &mut Piece,
    ) {
        let Definition { value, block: home, .. } = *definition;
        let mut home_end = birth;
        let mut reach = |walk: &mut Walk, block: Label, end: Point| {
            if block == home {
                home_end = home_end.max(end);
                return;
            }
            let rank = self.cfg.rank[block];
            let known = &mut walk.ends[rank as usize];
            if std::mem::replace(known, end.max(*known)) == 0 {
                walk.ranks.push(rank);
                walk.pending.extend(self.cfg.predecessors(block));
            }
        };
        uses.iter().for_each(|&(each, block)| reach(walk, block, each.end()));
        while let Some(block) = walk.pending.pop() {
            reach(walk, block, self.points_of(block).end);
        }
        let home_rank = self.cfg.rank[home];
        walk.ends[home_rank as usize] = home_end;
        walk.ranks.push(home_rank);
        walk.sort_ranks();

        for rank in walk.ranks.drain(..) {
            let start = if rank == home_rank { birth } else { self.starts[rank as usize] };
            let end = std::mem::take(&mut walk.ends[rank as usize]);
            match piece.segments.last_mut() {
                _ if start == end => {}
                Some(last) if last.end == start => last.end = end,
                _ => piece.segments.push(Segment { start, end, value }),
            }
        }
    }
}

/// Scratch space for finding one value's range.
struct Walk {
    /// By rank, the end of the range within each block; zero where it has no part.
    ends: Vec<Point>,
    /// The blocks in which it has one.
    ranks: Vec<u32>,
    pending: Vec<Label>,
}

impl Walk {
    fn sort_ranks(&mut self) {
        // A long range fills most of the blocks that it spans, and reading them off beats sorting.
        if self.ranks.len() > 16 && 8 * self.ranks.len() > self.ends.len() {
            self.ranks.clear();
            self.ranks.extend((0..).zip(&self.ends).filter(|&(_, &end)| end != 0).map(|(rank, _)| rank));
        } else {
            self.ranks.sort_unstable();
        }
    }
}

struct Scan<'a> {
    function: &'a Function,
    block: Label,
    cost: f32,
    definitions: IdVec<VReg, Option<Definition>>,
    uses: Vec<(VReg, (Use, Label))>,
    affinities: Vec<Affinity>,
    sites: Vec<(Point, &'a Site)>,
}

impl<'a> Scan<'a> {
    /// Scans the block that starts at `start`, and returns where it ends.
    fn block(&mut self, label: Label, start: Point) -> Point {
        let function = self.function;
        let block = &function.blocks[label];
        (self.block, self.cost) = (label, function.cost_at(block.frequency));
        for &param in &block.params {
            self.define(param, start, None);
            self.record(param, Use { point: start, cost: 0.0, need: Need::Anywhere, hint: Hint::None });
        }
        let mut point = start + 2;
        for inst in &block.insts {
            match inst.op {
                Op::Site(site) => self.site(&function.sites[site], point),
                _ => self.inst(inst, point),
            }
            point += 2;
        }
        for edge in &block.edges {
            let cost = function.cost_at(block.frequency * edge.weight);
            for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.target].params) {
                self.record(arg, Use { point: point - 1, cost, need: Need::Anywhere, hint: Hint::Passed(param) });
                self.relate(
                    arg,
                    param,
                    if block.edges.len() > 1 { function.tuning().split_edge_move * cost } else { cost },
                );
            }
        }
        point
    }

    fn site(&mut self, site: &'a Site, point: Point) {
        self.sites.push((point + 1, site));
        let changed = site.clobbers | site.output_regs();
        for input in &site.inputs {
            let hint = if changed.overlaps(input.reg) { Hint::Fixed(input.reg) } else { Hint::Kept(input.reg) };
            self.record(input.value, Use { point, cost: self.cost, need: Need::Anywhere, hint });
        }
        for output in &site.outputs {
            self.define(output.value, point + 1, Some(output.reg));
            self.record(
                output.value,
                Use { point: point + 1, cost: self.cost, need: Need::Anywhere, hint: Hint::None },
            );
        }
    }

    fn inst(&mut self, inst: &Inst, point: Point) {
        let (need, partner) =
            if self.function.isa == Isa::Thumb { short_form(&inst.op) } else { (Need::Register, None) };
        let form = self.function.two_address(&inst.op);
        // The first operand is copied to the result before the second is read.
        let late = form.and_then(|form| form.second.filter(|&second| !form.commutes && second != form.first));
        let result = inst.op.result();
        let mut has_tie = false;
        self.function.for_each_value(inst, |value, role| {
            let mut found = Use { point, cost: self.cost, need, hint: Hint::None };
            match role {
                Role::Use if partner == Some(value) => found.hint = result.map_or(Hint::None, Hint::Shorter),
                Role::Use if late == Some(value) => found.need = Need::LateRegister,
                Role::Use => {}
                Role::LateUse => found.need = Need::LateRegister,
                Role::Tied => has_tie = true,
                Role::Def => {
                    self.define(value, point + 1, None);
                    found.point += 1;
                    found.hint = partner.filter(|reg| reg.as_virtual().is_some()).map_or(Hint::None, Hint::Shorter);
                    if self.function.values[value.id()] != Origin::Computed {
                        (found.need, found.cost) = (Need::Anywhere, 0.0);
                    }
                }
            }
            self.record(value, found);
        });
        let move_cost = self.function.tuning().tied_move * self.cost;
        if has_tie {
            inst.op.ties().for_each(|(tied, result)| self.relate(tied, result, move_cost));
        } else if let Some(form) = form {
            let operands = [Some(form.first), form.second.filter(|_| form.commutes)];
            operands.into_iter().flatten().for_each(|operand| self.relate(operand, form.dst, move_cost));
        } else if let Op::Select { dst, if_true, if_false, .. } = inst.op {
            for arm in [if_false, if_true] {
                if let Operand::Reg(arm) = arm {
                    self.relate(arm, dst, move_cost);
                }
            }
        }
    }

    fn define(&mut self, value: Reg, point: Point, fixed: Option<Reg>) {
        self.definitions[value.id()] = Some(Definition { value, block: self.block, point, fixed });
    }

    fn record(&mut self, value: Reg, found: Use) {
        self.uses.push((value.id(), (found, self.block)));
    }

    fn relate(&mut self, a: Reg, b: Reg, cost: f32) {
        if a != b && self.function.values[a.id()] == Origin::Computed {
            self.affinities.push(Affinity { values: [a, b], cost });
        }
    }
}

/// Whether low registers can give `op` a 16-bit encoding, and which operand must then be the result's register too.
fn short_form(op: &Op) -> (Need, Option<Reg>) {
    let low_if = |condition: bool| if condition { Need::LowRegister } else { Need::Register };
    match *op {
        Op::Alu { op: AluOp::Add | AluOp::Sub, lhs, rhs: Operand::Imm(value), .. } => {
            (low_if(value < 256), (8..256).contains(&value).then_some(lhs))
        }
        Op::Alu { op: AluOp::Add | AluOp::Sub, rhs: Operand::Reg(_), .. } => (Need::LowRegister, None),
        Op::Alu { op: AluOp::Rsb, rhs, .. } => (low_if(rhs == Operand::Imm(0)), None),
        Op::Alu { lhs, rhs: Operand::Reg(_), .. }
        | Op::Binary { op: BinaryOp::Mul, lhs, .. }
        | Op::Mov { src: Operand::ShiftedBy(lhs, ..), .. } => (Need::LowRegister, Some(lhs)),
        Op::Mov { src: Operand::Shifted(_, shift, _), .. } => (low_if(shift != Shift::Ror), None),
        Op::Compare { op: CompareOp::Cmp, rhs: Operand::Imm(value), .. } | Op::Const { value, .. } => {
            (low_if(value < 256), None)
        }
        Op::Load { width, address, .. } | Op::Store { width, address, .. } => {
            let is_short = match address {
                Address::Offset { offset, .. } => Isa::Thumb.fits_short_offset(width, offset),
                Address::Indexed { shift, .. } => shift == 0,
                _ => width == Width::Word,
            };
            (low_if(is_short), None)
        }
        Op::Unary { dst, .. } | Op::Select { dst, .. } => (low_if(dst.class() == Class::Core), None),
        Op::Mvn { src: Operand::Reg(_), .. }
        | Op::Compare { op: CompareOp::Tst, .. }
        | Op::Extend { rotate: 0, .. }
        | Op::Address { .. }
        | Op::SlotAddress { .. } => (Need::LowRegister, None),
        _ => (Need::Register, None),
    }
}
