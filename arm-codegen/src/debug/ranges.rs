//! Turns what is known of each instruction of a listing into what holds for ranges of addresses.
//!
//! An instruction may take several steps, or be a call. A place that it overwrites is then given for its first byte
//! only, which is where a debugger stops. From a callee, the debugger looks at the last byte.

use std::ops::Range;

use attributor_ir::{IdVec, SourceOffset};
use gimli::write::{CallFrameInstruction, Expression};

use super::FrameRules;
use super::expression::{Cell, location};
use super::moments::{Call, Description, Moment, Sighting};
use super::source::{Line, Place, Scope, ScopeId};
use super::terms::Term;
use super::variables::Variable;
use crate::mir::{Callee, Contract, Inst, Listing, Op, RegSet, Routine, Symbol};

/// Where the instructions of a listing have come to lie.
pub struct Extent {
    /// Where each starts, and where the last ends.
    pub offsets: Vec<u32>,
    /// Whether each is one machine instruction.
    pub is_single: Vec<bool>,
    /// If not, as with inline assembly, the offsets are multiples of four that only name labels.
    pub is_exact: bool,
}

/// What is known of a routine before it is laid out.
pub struct Pending {
    pub description: Option<Description>,
    pub frame: Option<FrameRules>,
}

/// All that is to be said of a routine, by offsets from its start.
pub struct Described {
    pub routine: Routine,
    pub size: u32,
    pub is_exact: bool,
    pub frame: Option<Vec<(u32, CallFrameInstruction)>>,
    pub(super) body: Option<Body>,
}

pub(super) struct Body {
    pub unit: SourceOffset,
    pub rows: Vec<Row>,
    pub scopes: IdVec<ScopeId, Scope>,
    /// The code of each scope.
    pub ranges: IdVec<ScopeId, Vec<Range<u32>>>,
    /// Where each call returns to. Of a tail call, nothing more is said.
    pub calls: Vec<(u32, Option<Call>)>,
    pub variables: Vec<(Variable, Vec<Located>)>,
}

/// Where a variable is, and for how long.
pub(super) type Located = (Range<u32>, Expression);

/// A row of the line table.
pub(super) struct Row {
    pub offset: u32,
    pub line: Line,
    pub is_statement: bool,
    pub ends_prologue: bool,
}

/// Where one fragment of a variable is, and for how long.
type Stay = (Range<u32>, u32, [Cell; 2]);

impl Pending {
    /// `code` is what `listing` held before its layout.
    pub fn place(self, code: &[Inst], listing: &Listing, extent: &Extent) -> Described {
        let (size, by_offset) = (extent.offsets[code.len()], |(position, rule)| (extent.offsets[position], rule));
        Described {
            routine: listing.routine(),
            size,
            is_exact: extent.is_exact,
            frame: self.frame.map(|rules| rules.into_iter().map(by_offset).filter(|rule| rule.0 < size).collect()),
            body: self.description.map(|description| body(description, code, listing, extent)),
        }
    }
}

fn body(description: Description, code: &[Inst], listing: &Listing, extent: &Extent) -> Body {
    let mut walk = Walk {
        scopes: &description.scopes,
        rows: Vec::new(),
        ranges: IdVec::filled(Vec::new(), description.scopes.len()),
        stays: description.variables.iter().map(|it| vec![Vec::new(); it.tracks.len()]).collect(),
        last_line: None,
        last_scope: None,
        is_in_prologue: true,
    };
    let seen_at = |moment: &Moment| &description.sightings[moment.sightings.clone()];
    let (mut outlined, mut place) = (listing.outlined.iter().peekable(), description.moments[0].place);
    let mut calls = Vec::new();
    // What the instructions with the latest tag have written so far.
    let (mut latest, mut written) = (None, RegSet::EMPTY);
    for (position, inst) in code.iter().enumerate() {
        let Range { start, end } = extent.offsets[position]..extent.offsets[position + 1];
        let moment = inst.tag.index().map(|index| &description.moments[index]);
        let last = outlined.next_if(|run| run.0 == position).and_then(|run| run.1.index());
        let last = last.map(|index| &description.moments[index]);
        place = moment.map_or(place, |moment| moment.place);
        // A breakpoint on the function must be reached, and only once.
        place.is_prologue &= !matches!(inst.op, Op::Goto(_) | Op::GotoIfZero { .. } | Op::TableJump { .. });
        if start == end {
            continue;
        }
        let middle = if last.is_some() { start + 2 } else { end };
        walk.add_place(start..middle, place, true);
        last.inspect(|last| walk.add_place(middle..end, last.place, false));

        if moment.is_some() && std::mem::replace(&mut latest, inst.tag.index()) != inst.tag.index() {
            written = RegSet::EMPTY;
        }
        let (writes, is_single) = match (inst.op, listing.contract_at(position)) {
            (Op::Call { .. }, _) => (RegSet::CALLER_SAVED, false),
            (_, Some(Contract::Writes(regs))) => (regs, false),
            (Op::TableJump { index, .. }, _) => (inst.effects().writes | index.units(), false),
            _ => (inst.effects().writes, extent.is_single[position]),
        };
        let call = last.or(moment).and_then(|moment| moment.call.as_deref());
        match (inst.op, listing.contract_at(position), call) {
            (Op::Call { .. }, _, Some(call)) => calls.push((end, Some(call.clone()))),
            (Op::TailCall(_), ..) | (Op::JumpTo(_), Some(Contract::Calls { .. }), _) => calls.push((start + 2, None)),
            _ => {}
        }
        for seen in moment.map_or(&[][..], seen_at) {
            let reads = |regs: RegSet| seen.cells.iter().any(|cell| cell.reads(regs));
            let is_same = |other: &Sighting| Sighting { cells: seen.cells, ..*other } == *seen;
            // A fragment says which registers it has changed so far, but not which slots.
            let is_spilled = || seen.cells.iter().any(|cell| matches!(cell, Cell::Stack(Some(_), _)));
            let outlasts_run = last.is_none_or(|last| seen_at(last).contains(seen) && !is_spilled());
            let until = match () {
                () if reads(written) => start,
                () if outlasts_run && (is_single || !reads(writes)) => end,
                // Assembly may have no bytes at all.
                () => start + u32::from(!matches!(inst.op, Op::Asm(_))),
            };
            walk.add_stay(start..until, seen, seen.cells);
            let track = &description.variables[seen.variable as usize].tracks[seen.track as usize];
            if until < end
                && last.is_none_or(|last| seen_at(last).iter().any(is_same))
                && let Some(cells) = track.bindings[seen.binding as usize].cells(Term::lasting)
            {
                walk.add_stay(until..end, seen, cells);
            }
        }
        let is_fragment = matches!(inst.op, Op::Call { callee: Callee::Direct(Symbol::Fragment(_)), .. });
        written |= if is_fragment { RegSet::ALL } else { writes };
    }
    let (Walk { rows, ranges, stays, .. }, size) = (walk, extent.offsets[code.len()]);
    let locate = |(variable, stays)| {
        let locations = locations(&variable, stays, size);
        (variable, locations)
    };
    let variables = description.variables.into_iter().zip(stays).filter(|(it, _)| !ranges[it.scope].is_empty());
    Body {
        variables: variables.map(locate).collect(),
        unit: description.unit,
        rows,
        calls,
        scopes: description.scopes,
        ranges,
    }
}

struct Walk<'a> {
    scopes: &'a IdVec<ScopeId, Scope>,
    rows: Vec<Row>,
    ranges: IdVec<ScopeId, Vec<Range<u32>>>,
    /// By variable and track.
    stays: Vec<Vec<Vec<Stay>>>,
    /// That of the latest statement.
    last_line: Option<Line>,
    last_scope: Option<ScopeId>,
    is_in_prologue: bool,
}

impl Walk<'_> {
    fn add_place(&mut self, range: Range<u32>, Place { scope, line, is_prologue }: Place, may_stop: bool) {
        for scope in std::iter::successors(Some(scope), |&inner| self.scopes[inner].parent) {
            match self.ranges[scope].last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => self.ranges[scope].push(range.clone()),
            }
        }
        let ends_prologue = may_stop && !is_prologue && std::mem::take(&mut self.is_in_prologue);
        let is_new = self.last_line != Some(Line { column: 0, ..line }) || ends_prologue;
        let is_statement = may_stop && line.number != 0 && is_new;
        let stands_in_anew = line.number == 0 && self.last_scope != Some(scope);
        self.last_scope = Some(scope);
        if is_statement || stands_in_anew || self.rows.last().is_none_or(|last| last.line != line) {
            let row = Row { offset: range.start, line, is_statement, ends_prologue };
            // GDB passes over a row without a line, and would go on with whichever came before.
            if line.number == 0 {
                self.rows.push(Row { line: self.scopes[scope].start, ..row });
            }
            self.rows.push(row);
        }
        if is_statement {
            self.last_line = Some(Line { column: 0, ..line });
        }
    }

    fn add_stay(&mut self, range: Range<u32>, seen: &Sighting, cells: [Cell; 2]) {
        let stays = &mut self.stays[seen.variable as usize][seen.track as usize];
        match stays.last_mut() {
            _ if range.is_empty() => {}
            Some(last) if (last.0.end, last.1, last.2) == (range.start, seen.binding, cells) => last.0.end = range.end,
            _ => stays.push((range, seen.binding, cells)),
        }
    }
}

/// Puts the stays of a variable's fragments together.
fn locations(variable: &Variable, mut stays: Vec<Vec<Stay>>, size: u32) -> Vec<Located> {
    for (track, stays) in variable.tracks.iter().zip(&mut stays).filter(|(track, _)| track.is_constant()) {
        stays.extend(track.bindings[0].cells(Term::lasting).map(|cells| (0..size, 0, cells)));
    }
    let mut borders: Vec<u32> = stays.iter().flatten().flat_map(|stay| [stay.0.start, stay.0.end]).collect();
    borders.sort_unstable();
    borders.dedup();
    let mut locations = Vec::<Located>::new();
    for &[start, end] in borders.array_windows() {
        let pieces = variable.tracks.iter().zip(&stays).filter_map(|(track, stays)| {
            let stay = stays.get(stays.partition_point(|stay| stay.0.end <= start)).filter(|it| it.0.start <= start)?;
            Some((track.fragment, &track.bindings[stay.1 as usize].formula, stay.2))
        });
        let Some(expression) = location(variable.bits, pieces) else { continue };
        match locations.last_mut() {
            Some(last) if last.0.end == start && last.1 == expression => last.0.end = end,
            _ => locations.push((start..end, expression)),
        }
    }
    locations
}
