//! Builds the allocated function: physical registers in place of virtual ones, with the moves in between.

use attributor_ir::IdVec;

use super::Registers;
use super::occupancy::Occupancy;
use super::piece::Point;
use super::resolve::{Homes, Location, Move, Spot};
use super::shuffle::Shuffler;
use crate::flow::{Cfg, EdgeRef};
use crate::mir::{Block, Edge, Function, Inst, Label, Op, RegSet, Role};

pub fn rewrite(function: &Function, cfg: &Cfg, homes: Homes, occupancy: &Occupancy, registers: Registers) -> Function {
    let moves = homes.moves();
    let (gap_moves, edge_moves) = moves.split_at(moves.partition_point(|(spot, _)| matches!(spot, Spot::Gap(_))));
    let every_point = 0..homes.ranges.point_count() as Point;
    let mut rewriter = Rewriter {
        function,
        homes: &homes,
        occupancy,
        shuffler: Shuffler::new(function),
        borrowable: (registers.allocatable - registers.saved_if_used)
            | (registers.allocatable & occupancy.taken(every_point)),
        gap_moves,
    };
    let by_edge = edge_moves.chunk_by(|a, b| a.0 == b.0);
    // An edge may get a block of its own.
    let mut blocks = Vec::with_capacity(function.blocks.len() + by_edge.clone().count());
    blocks.resize_with(function.blocks.len(), Block::default);
    let (mut blocks, mut code) = (IdVec::from(blocks), Vec::with_capacity(64));
    for &label in &cfg.order {
        blocks[label] = rewriter.block(label, &mut code);
    }
    for group in by_edge {
        if let Spot::Edge(edge) = group[0].0 {
            let code = rewriter.edge(edge, group);
            insert_on_edge(function, cfg, &mut blocks, edge, code);
        }
    }
    let mut trail = function.trail.clone();
    if let Some(trail) = &mut trail {
        for &label in cfg.order.iter().filter(|&&label| cfg.incoming[label].len() > 1) {
            for &value in &function.blocks[label].params {
                if let Location::Reg(reg) = homes.at(value, homes.ranges.points_of(label).start) {
                    trail.params.push((label, crate::mir::Fixed { value, reg }));
                }
            }
        }
    }
    Function {
        blocks,
        trail,
        slots: rewriter.shuffler.slots,
        values: IdVec::default(),
        sites: function.sites.clone(),
        tables: function.tables.clone(),
        asm: function.asm.clone(),
        address_taken: function.address_taken.clone(),
        handlers: function.handlers.clone(),
        type_infos: function.type_infos.clone(),
        needs: function.needs.clone(),
        ..*function
    }
}

struct Rewriter<'a> {
    function: &'a Function,
    homes: &'a Homes<'a>,
    occupancy: &'a Occupancy,
    shuffler: Shuffler<'a>,
    /// The registers that can be used for a moment without being saved for that alone.
    borrowable: RegSet,
    /// The moves in the gaps that are still to come.
    gap_moves: &'a [(Spot, Move)],
}

impl Rewriter<'_> {
    /// The block is made in `code`, so that the result has no spare room.
    fn block(&mut self, label: Label, code: &mut Vec<Inst>) -> Block {
        let block = &self.function.blocks[label];
        code.clear();
        for (inst, point) in block.insts.iter().zip((self.homes.ranges.points_of(label).start + 2..).step_by(2)) {
            let count = self.gap_moves.iter().take_while(|(spot, _)| *spot == Spot::Gap(point)).count();
            if count > 0 {
                let (here, later) = self.gap_moves.split_at(count);
                let spare = || self.borrowable - self.occupancy.busy(point - 1..point + 1);
                self.shuffler.shuffle(here.iter().map(|&(_, each)| each), spare, code);
                self.gap_moves = later;
            }
            self.inst(*inst, point, code);
        }
        let edges = block.edges.iter().map(|edge| Edge { weight: edge.weight, ..Edge::to(edge.target) }).collect();
        Block { insts: code.clone(), edges, frequency: block.frequency, ..Block::default() }
    }

    fn inst(&mut self, mut inst: Inst, point: Point, out: &mut Vec<Inst>) {
        if let Op::Site(site) = inst.op {
            let moves = self.function.sites[site].inputs.iter().map(|input| Move {
                from: self.homes.at(input.value, point),
                to: Location::Reg(input.reg),
                value: input.value,
            });
            self.shuffler.shuffle(moves, || self.borrowable - self.occupancy.taken(point..point + 2), out);
            return out.push(inst);
        }
        let (mut is_wanted, mut has_tie) = (true, false);
        inst.op.for_each_reg_mut(|reg, role| {
            if reg.as_virtual().is_some() {
                match self.homes.at(*reg, point + u32::from(role == Role::Def)) {
                    Location::Reg(assigned) => *reg = assigned,
                    // A constant that is made again wherever it is needed.
                    _ => is_wanted = false,
                }
                has_tie |= role == Role::Tied;
            }
        });
        if has_tie {
            let moves =
                inst.op.ties().map(|(src, dst)| Move { from: Location::Reg(src), to: Location::Reg(dst), value: src });
            self.shuffler.shuffle(moves, || self.borrowable - self.occupancy.busy(point..point + 2), out);
            let mut results = inst.op.ties().map(|(_, dst)| dst);
            inst.op.for_each_reg_mut(|reg, role| {
                *reg = (role == Role::Tied).then(|| results.next()).flatten().unwrap_or(*reg)
            });
        }
        if let Some(form) = self.function.two_address(&inst.op)
            && form.first != form.dst
            && !(form.commutes && form.second == Some(form.dst))
        {
            out.push(Op::copy(form.dst, form.first).into());
            inst.op = inst.op.with_first_operand(form.dst);
        }
        out.extend(is_wanted.then_some(inst));
    }

    fn edge(&mut self, edge: EdgeRef, moves: &[(Spot, Move)]) -> Vec<Inst> {
        let target = self.function.blocks[edge.from].edges[edge.index as usize].target;
        let start = self.homes.ranges.points_of(target).start;
        let mut code = Vec::with_capacity(moves.len() + 1);
        let spare = || self.borrowable - self.occupancy.taken(start..start + 1);
        self.shuffler.shuffle(moves.iter().map(|&(_, each)| each), spare, &mut code);
        code
    }
}

fn insert_on_edge(ssa: &Function, cfg: &Cfg, blocks: &mut IdVec<Label, Block>, edge: EdgeRef, code: Vec<Inst>) {
    let source = &mut blocks[edge.from];
    let Edge { target, weight, .. } = source.edges[edge.index as usize];
    let last = source.insts.len() - 1;
    if source.ends_in_jump() {
        source.insts.splice(last..last, code);
    } else if cfg.sole_predecessor(target).is_some() && ssa.blocks[target].params.is_empty() {
        blocks[target].insts.splice(..0, code);
    } else {
        let frequency = source.frequency * weight;
        let detour = blocks.push(Block::leading_to(Edge::to(target), code, frequency));
        blocks[edge.from].edges[edge.index as usize].target = detour;
    }
}
