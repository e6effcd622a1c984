//! Outlining: a run of instructions that `minsize` functions repeat becomes a *fragment*, and each copy a branch to it.
//!
//! | The run ends with | A copy becomes | The fragment ends with |
//! | --- | --- | --- |
//! | A return or a tail call | `b` | The same |
//! | A call | `bl` | A tail call, so the callee returns to the function |
//! | Anything else | `bl` | `bx lr` |
//!
//! A fragment has no frame of its own, and a branch to one changes only registers that are dead there. So every
//! function keeps its mask, its use of the stack and its unwind tables, and nothing that was decided earlier changes.
//! [`lines`] says what each instruction allows, and [`repeats`] chooses the runs. Fragments are searched in their turn.

mod arguments;
mod lines;
mod repeats;
mod text;

use std::ops::Range;

use attributor_ir::{Attr, GlobalId, Id, IdVec};
use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use self::lines::{Line, Role};
use self::repeats::{Linkage, Repeat};
use self::text::Text;
use crate::mir::{Callee, Contract, FragmentId, FrameKind, Inst, Listing, Op, Reg, RegSet, Symbol, Unwind};
use crate::plan::Plan;
use crate::stages::Finished;
use crate::target::has_feature;

/// Later rounds find next to nothing.
const ROUNDS: usize = 3;

/// Shortens the listings of `functions`, and returns the fragments that they then need.
pub fn outline(plan: &Plan, functions: &mut [Finished], masks: &IdVec<GlobalId, RegSet>) -> IdVec<FragmentId, Listing> {
    // The functions that can share a fragment: it has their instruction set, and lies in their section if they have one.
    let mut pools = IndexMap::<_, Vec<&mut Listing>, FxBuildHasher>::default();
    for Finished { listing, .. } in functions.iter_mut().filter(|function| may_outline(plan, function)) {
        pools.entry((listing.isa, plan.sections.of_fragments(listing.function))).or_default().push(listing);
    }
    let mut fragments = IdVec::default();
    for mut listings in pools.into_values() {
        let mut bodies: Vec<Vec<Line>> = listings.par_iter().map(|listing| lines::of(plan, listing, masks)).collect();
        arguments::sort(&mut bodies);
        let (isa, mut text) = (listings[0].isa, Text::default());
        text.extend(bodies);
        for _ in 0..ROUNDS {
            let repeats = repeats::choose(&text, isa);
            if repeats.is_empty() {
                break;
            }
            let first_new = fragments.len() + text.body_count() - listings.len();
            let new = repeats.par_iter().map(|repeat| fragment(&text.lines, repeat, isa)).collect();
            text.replace(branches(&text.lines, &repeats, first_new));
            text.extend(new);
        }
        for body in (listings.len()..text.body_count()).map(|index| text.body(index)) {
            let mut listing = Listing { fragment: Some(fragments.next_id()), ..Listing::new(body[0].function, isa) };
            // It runs where its function could be unwound through, and lr leads back there.
            listing.unwind = body[0].is_unwound.then(Unwind::default);
            write_back(body, &mut listing);
            fragments.push(listing);
        }
        listings.par_iter_mut().enumerate().for_each(|(index, listing)| write_back(text.body(index), listing));
    }
    fragments
}

/// Code in a section that the program names may be copied elsewhere, and that in a comdat may be dropped.
fn may_outline(plan: &Plan, function: &Finished) -> bool {
    let (module, global) = (plan.module, &plan.module[function.listing.function]);
    let Some(attrs) = global.as_function().map(|header| &module[module[header.attrs].function]) else { return false };
    let is_forbidden = attrs.keywords().any(|keyword| keyword == "nooutline") || attrs.string("nooutline").is_some();
    plan.options.outline
        && attrs.has(Attr::MinSize)
        && function.frame.kind == FrameKind::Ordinary
        && global.comdat.is_none()
        && !(module.is_placed(global) || is_forbidden || has_feature(attrs, "+long-calls"))
}

/// Each copy, with the branch that takes its place. The repeats' numbers start at `first_fragment`.
fn branches(text: &[Line], repeats: &[Repeat], first_fragment: usize) -> Vec<(Range<usize>, Line)> {
    let of_repeat = repeats.iter().zip(first_fragment..).flat_map(|(repeat, number)| {
        let runs = repeat.starts.iter().map(|&start| start as usize..start as usize + repeat.length);
        runs.map(move |run| {
            (run.clone(), branch(&text[run], repeat.linkage, Symbol::Fragment(FragmentId::new(number))))
        })
    });
    of_repeat.collect()
}

/// The line that takes the place of `run`.
fn branch(run: &[Line], linkage: Linkage, fragment: Symbol) -> Line {
    let pad = if let Op::Call { pad, .. } = run[run.len() - 1].inst.op { pad } else { None };
    let (op, role) = match linkage {
        Linkage::Jump => (Op::TailCall(fragment), Role::Leaves),
        Linkage::Thunk | Linkage::Call => (Op::Call { callee: Callee::Direct(fragment), pad }, Role::Calls),
    };
    let needs_frame = linkage == Linkage::Jump && run.iter().any(|line| line.needs_frame);
    let branch = run[0].with(Inst::from(op).tagged(run[0].inst.tag), role, None, 4);
    Line { needs_frame: needs_frame || role == Role::Calls, last: run[run.len() - 1].last, ..branch }
}

fn fragment(text: &[Line], repeat: &Repeat, isa: crate::target::Isa) -> Vec<Line> {
    let copies = || repeat.starts.iter().map(|&start| &text[start as usize..][..repeat.length]);
    let link = if repeat.linkage == Linkage::Jump { RegSet::EMPTY } else { Reg::LR.units() };
    let merged = |index: usize| {
        let lines = copies().map(|copy| copy[index]);
        let line = lines.reduce(Line::merge).expect("a repeat has copies");
        Line { live: line.live | link, ..line }
    };
    let mut body: Vec<Line> = (0..repeat.length).map(merged).collect();
    let last = Line { needs_frame: false, ..body[repeat.length - 1] };
    match (repeat.linkage, last.inst.op) {
        (Linkage::Thunk, Op::Call { callee, .. }) => {
            let op = match callee {
                Callee::Direct(symbol) => Op::TailCall(symbol),
                Callee::Indirect(reg) => Op::JumpTo(reg),
            };
            body[repeat.length - 1] = Line { inst: op.into(), role: Role::Leaves, ..last };
        }
        (Linkage::Call, _) => {
            let (inst, bytes) = (Inst::from(Op::JumpTo(Reg::LR)), repeats::return_bytes(isa));
            body.push(Line { live: lines::WATCHED, ..last.with(inst, Role::Leaves, Some(Contract::Returns), bytes) });
        }
        _ => {}
    }
    body
}

fn write_back(body: &[Line], listing: &mut Listing) {
    listing.code = body.iter().map(|line| line.inst).collect();
    listing.contracts = (0..).zip(body).filter_map(|(position, line)| Some((position, line.contract?))).collect();
    let is_call = |line: &Line| matches!(line.inst.op, Op::Call { callee: Callee::Direct(Symbol::Fragment(_)), .. });
    listing.outlined =
        (0..).zip(body).filter(|it| is_call(it.1)).map(|(position, line)| (position, line.last)).collect();
}
