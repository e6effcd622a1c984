//! Places literal pools.
//!
//! A load reaches 4 KB either way, `vldr` 1 KB, and the 16-bit load, which is all that Thumb-1 has, 1 KB forwards.
//! One walk collects literals until they have to be put down. It prefers a *barrier*, a place that control cannot fall
//! into, and takes the last one before a deadline; only where there is none does it branch around a pool. A literal is
//! shared with the open pool, or else with an earlier one that is still in range.
//!
//! Ranges are checked with every piece at its largest, so they hold however the pieces grow afterwards.

use rustc_hash::FxHashMap;

use super::expand::leaves;
use super::{Layout, Literal, Piece, Test};
use crate::mir::{Class, Cond, Label, Reg};
use crate::target::Isa;

const LONG_RANGE: i64 = 4092;
const SHORT_RANGE: i64 = 1020;
/// Covers what may come between two chances to place a pool: an IT block, its literals, a branch and padding.
const MARGIN: i64 = 64;
/// Keeps all of a pool within the short range of a load just before it.
const MAX_POOL_SIZE: i64 = 768;

/// A distance from the function's start.
#[derive(Clone, Copy, Default)]
struct Position {
    /// If every piece takes its largest form.
    at_most: i64,
    /// A guess, on which only the size of the code depends.
    likely: i64,
}

impl Position {
    fn after(self, piece: &Piece, isa: Isa) -> Position {
        match piece {
            Piece::Branch { .. } | Piece::LoadLiteral { .. } | Piece::Table { .. } if isa.is_thumb() => Position {
                at_most: self.at_most + piece.largest(isa).size(),
                likely: self.likely + piece.size() + i64::from(matches!(piece, Piece::Branch { .. })),
            },
            _ => Position { at_most: self.at_most + piece.size(), likely: self.likely + piece.size() },
        }
    }
}

/// The literals that wait to be placed.
struct OpenPool {
    entries: Vec<(Label, Literal)>,
    size: i64,
    /// The pool must end before `at_most`, and should end before `likely` to keep its loads narrow.
    deadline: Position,
}

impl OpenPool {
    const EMPTY: OpenPool =
        OpenPool { entries: Vec::new(), size: 0, deadline: Position { at_most: i64::MAX, likely: i64::MAX } };

    fn can_wait_until(&self, position: Position) -> bool {
        self.size < MAX_POOL_SIZE && position.at_most + self.size + MARGIN <= self.deadline.at_most
    }

    fn should_wait_until(&self, position: Position) -> bool {
        self.can_wait_until(position) && position.likely + self.size <= self.deadline.likely
    }
}

/// The latest copy of a literal.
#[derive(Clone, Copy)]
struct Home {
    label: Label,
    /// None while it is in the open pool.
    placed_at: Option<i64>,
}

struct Placer {
    isa: Isa,
    pieces: Vec<Piece>,
    position: Position,
    pool: OpenPool,
    homes: FxHashMap<Literal, Home>,
}

impl Layout {
    /// Adds pools that hold `literals`, which are what the literal loads want, in order.
    pub(super) fn place_pools(&mut self, literals: &[Literal]) {
        let isa = self.isa();
        let code = std::mem::take(&mut self.pieces);
        let mut placer = Placer {
            isa,
            pieces: Vec::with_capacity(code.len() + 2 * literals.len() + 1),
            position: Position::default(),
            pool: OpenPool::EMPTY,
            homes: FxHashMap::default(),
        };
        let mut literals = literals.iter();
        // How many more pieces must follow without a pool between them.
        let mut bound = 0;
        let mut moved = Vec::with_capacity(code.len() + 1);
        for (index, mut piece) in code.iter().copied().enumerate() {
            moved.push(placer.pieces.len() as u32);
            if bound == 0 && !placer.pool.can_wait_until(placer.position.after(&piece, isa)) {
                let resume = self.new_label();
                placer.push(Piece::branch(isa, Test::ALWAYS, resume));
                placer.close_pool();
                placer.push(Piece::Label(resume));
            }
            bound = match piece {
                Piece::It(block) => block.len(),
                Piece::Anchor(_) => bound.max(1),
                _ => bound.saturating_sub(1),
            };
            if let Piece::LoadLiteral { dst, literal: label, is_narrow, .. } = &mut piece {
                let literal = *literals.next().expect("each load has a literal");
                *label = placer.home_of(literal, *label, *dst, *is_narrow);
            }
            placer.push(piece);
            if is_barrier(&piece, isa) && placer.pool.size > 0 {
                let next_barrier = placer.next_barrier(&code[index + 1..]);
                if !placer.pool.should_wait_until(next_barrier) {
                    placer.close_pool();
                }
            }
        }
        moved.push(placer.pieces.len() as u32);
        self.starts.iter_mut().for_each(|start| *start = moved[*start as usize]);
        placer.close_pool();
        self.pieces = placer.pieces;
        self.has_pool = true;
    }
}

impl Placer {
    fn push(&mut self, piece: Piece) {
        self.position = self.position.after(&piece, self.isa);
        self.pieces.push(piece);
    }

    fn next_barrier(&self, ahead: &[Piece]) -> Position {
        let len = ahead.iter().position(|piece| is_barrier(piece, self.isa)).map_or(ahead.len(), |index| index + 1);
        ahead[..len].iter().fold(self.position, |position, piece| position.after(piece, self.isa))
    }

    /// The label of a copy of `literal` that a load into `dst` reaches from here; `fresh` if it needs a new one.
    fn home_of(&mut self, literal: Literal, fresh: Label, dst: Reg, is_narrow: bool) -> Label {
        let range = if dst.class() == Class::Core && !self.isa.is_thumb1() { LONG_RANGE } else { SHORT_RANGE };
        let label = match self.homes.get(&literal) {
            Some(&Home { label, placed_at: Some(place) })
                if !self.isa.is_thumb1() && self.position.at_most + 8 - place <= range =>
            {
                return label;
            }
            Some(&Home { label, placed_at: None }) => label,
            _ => {
                self.homes.insert(literal, Home { label: fresh, placed_at: None });
                self.pool.entries.push((fresh, literal));
                self.pool.size += Piece::Literal(literal).size();
                fresh
            }
        };
        let deadline = &mut self.pool.deadline;
        deadline.at_most = deadline.at_most.min(self.position.at_most + range);
        if is_narrow {
            deadline.likely = deadline.likely.min(self.position.likely + SHORT_RANGE);
        }
        label
    }

    fn close_pool(&mut self) {
        let pool = std::mem::replace(&mut self.pool, OpenPool::EMPTY);
        if self.isa.is_thumb() && pool.size > 0 {
            self.push(Piece::Align);
        }
        for (label, literal) in pool.entries {
            self.homes.insert(literal, Home { label, placed_at: Some(self.position.at_most) });
            self.push(Piece::Label(label));
            self.push(Piece::Literal(literal));
        }
    }
}

fn is_barrier(piece: &Piece, isa: Isa) -> bool {
    match piece {
        Piece::Plain(inst, _) => inst.cond == Cond::Always && leaves(&inst.op),
        Piece::Branch { test: Test::ALWAYS, .. } | Piece::Call { cond: Cond::Always, links: false, .. } => true,
        // In Thumb, a pool would push the table's targets out of a byte's reach.
        Piece::Table { .. } => isa == Isa::A32,
        _ => false,
    }
}
