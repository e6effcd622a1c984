//! Gives registers to pieces, in order of what they gain for each point that they occupy.
//!
//! A piece takes the cheapest free register. If none is free, a piece that came out of a split may evict less
//! deserving ones; otherwise it is split. Splitting always ends in pieces of one use, which can evict any other.

use std::collections::BinaryHeap;

use attributor_ir::IdVec;
use smallvec::SmallVec;

use super::Registers;
use super::occupancy::Occupancy;
use super::piece::{Hint, Need, Piece, PieceId, Segment, Stage};
use super::ranges::Ranges;
use super::split::Splitter;
use super::timeline::union;
use crate::mir::{Class, Function, Reg, RegSet, VReg};
use crate::target::Isa;

/// How many regions are taken out of one web before the rest is cut up by blocks.
const REGION_LIMIT: u8 = 2;

/// Less than any cost that matters.
const TIE_BREAKER: f32 = 1e-6;

pub struct Assignment {
    /// Where a value is live but in no piece with a register, it is spilled.
    pub pieces: IdVec<PieceId, Piece>,
    /// The whole ranges of the values in webs that were split, by value.
    pub divided: Vec<Segment>,
    pub occupancy: Occupancy,
}

pub fn assign(function: &Function, ranges: &Ranges, webs: IdVec<PieceId, Piece>, registers: Registers) -> Assignment {
    let calls = ranges.sites.iter().fold(RegSet::EMPTY, |all, (_, site)| all | site.clobbers);
    let mut assigner = Assigner {
        function,
        registers,
        splitter: Splitter::new(function, ranges),
        occupancy: Occupancy::new(ranges),
        wanted: vec![RegSet::EMPTY; ranges.point_count()],
        latest: IdVec::filled(None, function.values.len()),
        written: ranges.sites.iter().fold(calls, |all, (_, site)| all | site.input_regs()),
        priorities: IdVec::filled(0.0, webs.len()),
        queue: BinaryHeap::with_capacity(webs.len()),
        divided: Vec::new(),
        pieces: webs,
    };
    for id in assigner.pieces.ids() {
        if !assigner.pieces[id].segments.is_empty() {
            assigner.note_hints(id);
            assigner.enqueue(id);
        }
    }
    while let Some((_, id)) = assigner.queue.pop() {
        assigner.place(id.0);
    }
    assigner.improve();
    assigner.move_down(!calls.contains(Reg::LR));
    assigner.divided.sort_by_key(|segment| segment.value);
    Assignment { pieces: assigner.pieces, divided: assigner.divided, occupancy: assigner.occupancy }
}

struct Assigner<'a> {
    function: &'a Function,
    registers: Registers,
    splitter: Splitter<'a>,
    pieces: IdVec<PieceId, Piece>,
    divided: Vec<Segment>,
    priorities: IdVec<PieceId, f32>,
    /// Priorities are not negative, so their bits sort as they do.
    queue: BinaryHeap<(u32, std::cmp::Reverse<PieceId>)>,
    occupancy: Occupancy,
    /// The registers that some piece would like at each point; others keep out of them if that is free.
    wanted: Vec<RegSet>,
    /// The register last given to some piece of each value.
    latest: IdVec<VReg, Option<Reg>>,
    /// The registers that the function writes so far.
    written: RegSet,
}

impl Assigner<'_> {
    fn note_hints(&mut self, id: PieceId) {
        let piece = &self.pieces[id];
        let hinted = piece.uses.iter().filter_map(|each| match each.hint {
            Hint::Fixed(reg) | Hint::Kept(reg) => Some(reg),
            _ => None,
        });
        let mut hinted: RegSet = hinted.collect();
        if !hinted.is_empty() {
            hinted -= self.occupancy.as_seen_by(piece, |seen| over(piece, hinted, |range| seen.reserved(range)));
        }
        if !hinted.is_empty() {
            for segment in &piece.segments {
                self.wanted[segment.points()].iter_mut().for_each(|wanted| *wanted |= hinted);
            }
        }
    }

    fn priority(&self, piece: &Piece) -> f32 {
        if piece.stage == Stage::Minimal {
            return f32::INFINITY;
        }
        let (tuning, benefit) = (self.function.tuning(), self.benefit(piece));
        let benefit = if self.is_constant(piece) { tuning.constant_benefit * benefit } else { benefit };
        // Dividing by the whole length would leave every long range to be split.
        let root = (piece.length() as f32 + tuning.range_length_bias).sqrt();
        benefit / (root * root.sqrt())
    }

    fn benefit(&self, piece: &Piece) -> f32 {
        piece.uses.iter().map(|each| each.benefit(self.function.tuning())).sum()
    }

    fn enqueue(&mut self, id: PieceId) {
        self.priorities[id] = self.priority(&self.pieces[id]);
        self.queue.push((self.priorities[id].to_bits(), std::cmp::Reverse(id)));
    }

    fn is_constant(&self, piece: &Piece) -> bool {
        self.function.constant(piece.segments[0].value).is_some()
    }

    fn place(&mut self, id: PieceId) {
        if let Some(reg) = self.best_free(id) {
            return self.occupy(id, reg);
        }
        let stage = self.pieces[id].stage;
        if stage != Stage::Whole && self.evict_for(id) {
            return;
        }
        assert!(stage != Stage::Minimal, "one instruction needs more registers than there are");
        let piece = std::mem::replace(&mut self.pieces[id], Piece::empty(stage));
        let candidates = self.candidates(&piece);
        let regions_taken = match stage {
            Stage::Whole => {
                self.divided.extend_from_slice(&piece.segments);
                0
            }
            Stage::Remainder(count) => count,
            _ => REGION_LIMIT,
        };
        let splitter = &mut self.splitter;
        let region = (regions_taken < REGION_LIMIT)
            .then(|| self.occupancy.as_seen_by(&piece, |seen| splitter.best_region(&piece, candidates, seen)))
            .flatten();
        if let Some(region) = region {
            let stage = Stage::Remainder(regions_taken + 1);
            let inside = self.add(piece.within(&region.inside, stage));
            self.occupy(inside, region.reg);
            let outside = piece.within(&region.outside, stage);
            if outside.uses.iter().any(|each| each.needs_register()) {
                self.add_to_queue(outside);
            }
        } else {
            let clusters = self.occupancy.as_seen_by(&piece, |seen| splitter.clusters(&piece, candidates, seen));
            clusters.into_iter().for_each(|cluster| self.add_to_queue(cluster));
        }
    }

    fn add(&mut self, piece: Piece) -> PieceId {
        self.priorities.push(self.priority(&piece));
        self.pieces.push(piece)
    }

    fn add_to_queue(&mut self, piece: Piece) {
        let id = self.add(piece);
        self.enqueue(id);
    }

    fn occupy(&mut self, id: PieceId, reg: Reg) {
        let piece = &mut self.pieces[id];
        piece.reg = Some(reg);
        piece.segments.iter().for_each(|segment| self.latest[segment.value.id()] = Some(reg));
        self.occupancy.occupy(id, piece, reg);
        self.written |= reg.units();
    }

    fn vacate(&mut self, id: PieceId) {
        if let Some(reg) = self.pieces[id].reg.take() {
            self.occupancy.vacate(&self.pieces[id], reg);
        }
    }

    /// The registers that `piece` may have. Saving one more is not worth it for a constant that is seldom used.
    fn candidates(&self, piece: &Piece) -> RegSet {
        let class = if piece.class() == Class::Core { RegSet::CORE } else { RegSet::VFP };
        let all = self.registers.allocatable & class;
        let is_minor = || self.benefit(piece) < self.function.tuning().least_benefit_for_a_save;
        if piece.stage != Stage::Minimal && self.is_constant(piece) && is_minor() {
            all - (self.registers.saved_if_used - self.written)
        } else {
            all
        }
    }

    fn best_free(&mut self, id: PieceId) -> Option<Reg> {
        let piece = &self.pieces[id];
        let candidates = self.candidates(piece);
        let free =
            candidates - self.occupancy.as_seen_by(piece, |seen| over(piece, candidates, |range| seen.busy(range)));
        if free.is_empty() {
            return None;
        }
        let prices = self.prices(piece);
        let contenders = if piece.class() == Class::Core { prices.contenders(free) } else { free };
        let priced = contenders.regs(piece.class()).map(|reg| (prices.of(reg), reg));
        priced.min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
    }

    fn prices(&self, piece: &Piece) -> Prices {
        let (tuning, is_thumb) = (self.function.tuning(), self.function.isa == Isa::Thumb);
        let has_push = self.written.intersects(self.registers.saved_if_used & RegSet::CORE);
        let mut prices = Prices {
            savings: [0.0; 32],
            hinted: RegSet::EMPTY,
            high: 0.0,
            unsaved: self.registers.saved_if_used - self.written,
            core_save: tuning.core_save + if has_push { 0.0 } else { tuning.first_save },
            float_save: tuning.first_save,
            first_high_save: 0.0,
            wanted: piece.segments.iter().fold(RegSet::EMPTY, |all, each| all | union(&self.wanted[each.points()])),
            contention: 0.0,
        };
        let high_saves = (RegSet::CALLEE_SAVED & RegSet::CORE) - RegSet::LOW;
        if is_thumb && !self.written.intersects(high_saves) {
            prices.first_high_save = tuning.first_high_save;
        }
        let shorter = |cost: f32| tuning.short_form_fixed + tuning.short_form_share * cost;
        for each in &piece.uses {
            let (reg, saving) = match each.hint {
                Hint::None | Hint::Passed(_) => (None, 0.0),
                Hint::Fixed(reg) | Hint::Kept(reg) => (Some(reg), each.cost),
                Hint::Same(value) => (self.latest[value.id()], each.cost),
                Hint::Shorter(value) => (self.latest[value.id()].filter(|reg| reg.is_low()), shorter(each.cost)),
            };
            if let Some(reg) = reg {
                prices.save(reg, saving);
            }
            if each.need == Need::LowRegister {
                prices.high += shorter(each.cost);
            }
            prices.contention = prices.contention.max(tuning.contention * each.cost);
        }
        if piece.stage != Stage::Whole
            && let Some(sibling) = self.latest[piece.segments[0].value.id()]
        {
            prices.save(sibling, tuning.sibling_saving * prices.contention);
        }
        prices
    }

    /// Takes a register from pieces that deserve it clearly less, if there is one.
    fn evict_for(&mut self, id: PieceId) -> bool {
        let piece = &self.pieces[id];
        let candidates = self.candidates(piece);
        let open =
            candidates - self.occupancy.as_seen_by(piece, |seen| over(piece, candidates, |range| seen.reserved(range)));
        let mut limit = self.priorities[id] / self.function.tuning().eviction_margin;
        let mut best = None;
        for reg in open.regs(piece.class()) {
            let mut priorities = self.occupancy.holders(piece, reg).map(|holder| self.priorities[holder]);
            if let Some(highest) =
                priorities.try_fold(0.0, |highest: f32, each| (each < limit).then(|| highest.max(each)))
            {
                (limit, best) = (highest, Some(reg));
            }
        }
        let Some(reg) = best else { return false };
        let mut victims: SmallVec<[PieceId; 8]> = self.occupancy.holders(piece, reg).collect();
        victims.sort_unstable();
        victims.dedup();
        for victim in victims {
            self.vacate(victim);
            self.enqueue(victim);
        }
        self.occupy(id, reg);
        true
    }

    /// Lets each piece with a hint choose again, now that its neighbours have chosen.
    fn improve(&mut self) {
        self.wanted.fill(RegSet::EMPTY);
        for id in self.pieces.ids() {
            let piece = &self.pieces[id];
            let Some(current) = piece.reg else { continue };
            let is_content = |hint| match hint {
                Hint::None | Hint::Passed(_) => true,
                Hint::Fixed(reg) | Hint::Kept(reg) => reg == current || self.registers.saved_if_used.contains(current),
                Hint::Same(value) | Hint::Shorter(value) => self.latest[value.id()].is_none_or(|reg| reg == current),
            };
            if !piece.uses.iter().all(|each| is_content(each.hint)) {
                self.choose_again(id, current);
            }
        }
    }

    /// That may have freed registers that are shorter to name, or that a leaf need not save.
    fn move_down(&mut self, is_leaf: bool) {
        let saved = if is_leaf { self.registers.saved_if_used } else { RegSet::EMPTY };
        let dear = saved | if self.function.counts_bytes() { RegSet::CORE - RegSet::LOW } else { RegSet::EMPTY };
        for id in self.pieces.ids() {
            if let Some(current) = self.pieces[id].reg.filter(|&reg| dear.contains(reg)) {
                self.choose_again(id, current);
            }
        }
    }

    fn choose_again(&mut self, id: PieceId, current: Reg) {
        self.vacate(id);
        let best = self.best_free(id).unwrap_or(current);
        self.occupy(id, best);
    }
}

/// What each register would cost one piece.
struct Prices {
    /// By register number: the moves and bytes that it saves.
    savings: [f32; 32],
    /// The registers that have a saving.
    hinted: RegSet,
    /// For a register above r7.
    high: f32,
    /// The registers that the prologue would have to start saving.
    unsaved: RegSet,
    core_save: f32,
    float_save: f32,
    first_high_save: f32,
    wanted: RegSet,
    contention: f32,
}

impl Prices {
    fn save(&mut self, reg: Reg, saving: f32) {
        self.savings[reg.number() as usize] += saving;
        self.hinted |= reg.units();
    }

    /// Those of the `free` core registers that can be the cheapest. A low one that costs nothing beats all but a hint.
    fn contenders(&self, free: RegSet) -> RegSet {
        let costless = (free & RegSet::LOW) - RegSet::CALLEE_SAVED - self.unsaved - self.wanted;
        costless.regs(Class::Core).next().map_or(free, |lowest| lowest.units() | (free & self.hinted))
    }

    fn of(&self, reg: Reg) -> f32 {
        let price_if = |condition: bool, price: f32| if condition { price } else { 0.0 };
        let is_high = reg.class() == Class::Core && !reg.is_low();
        let save = match reg.class() {
            Class::Core => self.core_save + price_if(is_high && reg != Reg::LR, self.first_high_save),
            Class::Single | Class::Double => self.float_save,
        };
        // Low numbers first keeps masks small, and leaves r4-r11 to values that live across calls.
        let rank = reg.number() as f32 + price_if(RegSet::CALLEE_SAVED.contains(reg), 32.0);
        TIE_BREAKER * rank
            + price_if(is_high, self.high)
            + price_if(self.unsaved.overlaps(reg), save)
            + price_if(self.wanted.overlaps(reg), self.contention)
            - self.savings[reg.number() as usize]
    }
}

/// The union of `query` over `piece`'s range, which may stop short once it covers `enough`.
fn over(piece: &Piece, enough: RegSet, query: impl Fn(std::ops::Range<u32>) -> RegSet) -> RegSet {
    let mut all = RegSet::EMPTY;
    for segment in &piece.segments {
        all |= query(segment.start..segment.end);
        if (enough - all).is_empty() {
            break;
        }
    }
    all
}
