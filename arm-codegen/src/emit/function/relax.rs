//! Grows branches, literal loads and tables until each reaches its target.
//!
//! Pieces start in their smallest form and only grow, so the rounds end; the last one has checked every distance at
//! its final value. With inline assembly, distances are upper bounds, and the assembler has the last word.

use super::{BranchForm, Layout, Piece, TableForm, Test};
use crate::Error;
use crate::encode::branch;
use crate::mir::{Cond, Label};
use crate::target::Isa;

/// Real code settles in a few rounds. A chain of branches that push each other out of range one per round would take
/// quadratic time, so after this many rounds every piece takes its largest form.
const MAX_ROUNDS: usize = 24;

impl Layout {
    pub(super) fn relax(&mut self) -> Result<(), Error> {
        let isa = self.isa();
        let mut flexible = Vec::new();
        for round in 0.. {
            self.measure(&mut flexible);
            let mut has_grown = false;
            for &(index, offset) in &flexible {
                if round == MAX_ROUNDS {
                    self.pieces[index] = self.pieces[index].largest(isa);
                    has_grown = true;
                }
                while round != MAX_ROUNDS && !self.reaches(&self.pieces[index], offset) {
                    if self.pieces[index].grow(isa) {
                        has_grown = true;
                    } else if self.has_inline_asm {
                        break;
                    } else {
                        return Err(Error::new("the function is larger than a branch can span"));
                    }
                }
            }
            if !has_grown || isa == Isa::A32 {
                break;
            }
        }
        if isa == Isa::V6M && !self.listing.is_link_free && self.pieces.iter().any(Piece::has_long_branch) {
            return Err(Error::new("internal error: a far branch would overwrite lr"));
        }
        Ok(())
    }

    /// Places the labels, and lists the index and offset of each piece that refers to one.
    fn measure(&mut self, flexible: &mut Vec<(usize, i64)>) {
        flexible.clear();
        let mut offset = 0;
        for (index, piece) in self.pieces.iter().enumerate() {
            match *piece {
                Piece::Label(label) | Piece::Anchor(label) => self.offsets[label] = offset,
                Piece::Branch { .. } | Piece::LoadLiteral { .. } | Piece::Table { .. } => {
                    flexible.push((index, offset))
                }
                Piece::Align if offset % 4 == 0 && !self.has_inline_asm => continue,
                _ => {}
            }
            offset += piece.size();
        }
        self.size = offset;
    }

    /// The distance to `label` from the value that pc has in the instruction at `offset`.
    pub(super) fn distance(&self, offset: i64, label: Label) -> i64 {
        self.offsets[label] - offset - branch::pc_bias(self.isa())
    }

    fn reaches(&self, piece: &Piece, offset: i64) -> bool {
        let isa = self.isa();
        let long_jump = branch::wide_range(isa, Cond::Always);
        match *piece {
            Piece::Branch { test, target, form } => {
                let (range, jump_offset) = match (test, form) {
                    (Test::Zero(..), BranchForm::Narrow | BranchForm::Wide) => (branch::IF_ZERO_RANGE, offset),
                    (Test::Flags(cond), BranchForm::Narrow) => (branch::narrow_range(cond), offset),
                    (Test::Flags(cond), BranchForm::Wide) => (branch::wide_range(isa, cond), offset),
                    (_, BranchForm::OverNarrow) => (branch::narrow_range(Cond::Always), offset + 2),
                    (_, BranchForm::OverWide) => (long_jump, offset + 2),
                };
                range.contains(&self.distance(jump_offset, target))
            }
            Piece::LoadLiteral { literal, is_narrow: true, .. } => {
                let base = if self.has_inline_asm { offset - 2 } else { offset & !3 };
                self.offsets[literal] > offset && self.distance(base, literal) <= 1020
            }
            Piece::Table { table, form, .. } => {
                let limit = match form {
                    TableForm::Bytes => 2 * i64::from(u8::MAX),
                    TableForm::Halfwords => 2 * i64::from(u16::MAX),
                    TableForm::LoadedBytes => 6 + 2 * i64::from(u8::MAX),
                    TableForm::LoadedHalfwords => 8 + 2 * i64::from(u16::MAX),
                    _ => long_jump.end() - piece.size(),
                };
                self.listing.tables[table].iter().all(|&entry| self.distance(offset, entry).abs() <= limit)
            }
            _ => true,
        }
    }
}

impl Piece {
    fn has_long_branch(&self) -> bool {
        matches!(
            self,
            Piece::Branch { form: BranchForm::Wide | BranchForm::OverWide, .. }
                | Piece::Table { form: TableForm::LongBranches, .. }
        )
    }
}
