//! Shrink-wrapping: paths that need no frame do not get one.
//!
//! A block is *framed* if it needs the frame or can follow one that does. Each edge from the other blocks into the
//! framed ones gets the prologue, unless it leads straight to a return, which is then copied.

use attributor_ir::IdVec;

use super::layout::{Frame, slot_of};
use crate::flow::{Cfg, EdgeRef};
use crate::mir::{Block, Edge, FrameKind, Function, Label, Op, Reg, RegSet, SiteKind};

const MOST_PROLOGUES: usize = 4;
const LONGEST_COPY: usize = 4;

/// The part of a function that runs with the frame in place.
pub struct Region {
    /// The blocks that begin with the prologue.
    pub starts: Vec<Label>,
    pub blocks: Vec<Label>,
    /// What the other blocks write.
    pub written_outside: RegSet,
}

/// Finds the region, and adds the blocks that it needs to `function`.
pub fn region(function: &mut Function, cfg: &Cfg, frame: &Frame) -> Region {
    let is_plain = frame.kind == FrameKind::Ordinary
        && !frame.has_frame_pointer
        && frame.stored_arguments == 0
        && !frame.branches_far;
    let narrowed =
        (is_plain && function.tuning().shrink_wraps && frame.size() > 0).then(|| narrow(function, cfg, frame));
    narrowed.flatten().unwrap_or_else(|| Region {
        starts: vec![Label::ENTRY],
        blocks: cfg.order.clone(),
        written_outside: RegSet::EMPTY,
    })
}

fn needs_frame(function: &Function, block: &Block, guarded: RegSet) -> bool {
    block.insts.iter().any(|inst| match function.site_of(inst) {
        Some(site) => !site.leaves_function() && site.kind != SiteKind::Entry,
        None => {
            let effects = function.effects(inst);
            slot_of(inst).is_some() || effects.writes.intersects(guarded) || effects.reads.contains(Reg::SP)
        }
    })
}

fn narrow(function: &mut Function, cfg: &Cfg, frame: &Frame) -> Option<Region> {
    let guarded = frame.promised | Reg::SP.units();
    let needs = |label: Label| needs_frame(function, &function.blocks[label], guarded);
    if needs(Label::ENTRY) {
        return None;
    }
    let mut blocks: Vec<Label> = cfg.order.iter().copied().filter(|&label| needs(label)).collect();
    let mut is_framed = IdVec::filled(false, function.blocks.len());
    blocks.iter().for_each(|&label| is_framed[label] = true);
    let mut next = 0;
    while let Some(&label) = blocks.get(next) {
        let successors = function.blocks[label].edges.iter().map(|edge| edge.target);
        blocks.extend(successors.filter(|&target| !std::mem::replace(&mut is_framed[target], true)));
        next += 1;
    }

    let outside = || cfg.order.iter().copied().filter(|&label| !is_framed[label]);
    let crossings = |label: Label| {
        cfg.incoming[label].iter().copied().filter(|edge| !is_framed[edge.from]).collect::<Vec<EdgeRef>>()
    };
    let is_short_exit = |label: Label| {
        function.blocks[label].edges.is_empty() && function.blocks[label].insts.len() <= LONGEST_COPY && !needs(label)
    };
    let entered = blocks.iter().map(|&label| (label, crossings(label))).filter(|(_, edges)| !edges.is_empty());
    let (exits, entrances): (Vec<_>, Vec<_>) = entered.partition(|&(label, _)| is_short_exit(label));
    let frequency_of = |edge: &EdgeRef| {
        function.blocks[edge.from].frequency * function.blocks[edge.from].edges[edge.index as usize].weight
    };
    let framed_share: f32 = entrances.iter().flat_map(|(_, edges)| edges).map(frequency_of).sum();
    let jumps_blindly = outside().any(|label| matches!(function.blocks[label].terminator(), Op::JumpTo(_)));
    if entrances.len() > MOST_PROLOGUES || framed_share > function.tuning().most_framed_share || jumps_blindly {
        return None;
    }

    let unframed = outside().chain(exits.iter().map(|exit| exit.0)).flat_map(|label| &function.blocks[label].insts);
    let written_outside = unframed
        .filter(|inst| function.site_of(inst).is_none())
        .fold(RegSet::EMPTY, |all, inst| all | function.effects(inst).writes);
    let frequencies: Vec<f32> =
        exits.iter().chain(&entrances).map(|(_, edges)| edges.iter().map(frequency_of).sum()).collect();
    let mut starts = Vec::new();
    for (position, ((label, edges), frequency)) in exits.iter().chain(&entrances).zip(frequencies).enumerate() {
        let is_exit = position < exits.len();
        let block = if is_exit {
            Block { frequency, ..function.blocks[*label].clone() }
        } else {
            Block::leading_to(Edge::to(*label), Vec::new(), frequency)
        };
        let new = function.blocks.push(block);
        edges.iter().for_each(|edge| function.blocks[edge.from].edges[edge.index as usize].target = new);
        starts.extend((!is_exit).then_some(new));
    }
    Some(Region { starts, blocks, written_outside })
}
