//! Says what a debugger is to show at each machine instruction.
//!
//! This runs once the graph is final. Later steps only copy, expand and outline instructions, and keep their tags.

use std::ops::Range;

use attributor_ir::{BlockId, GlobalId, Id, IdVec, InstId, Module, SourceOffset};
use fixedbitset::FixedBitSet;
use smallvec::{SmallVec, smallvec};

use super::expression::Cell;
use super::holders::{Holdings, Tracker};
use super::source::{Place, Scope, ScopeId, Source};
use super::terms::{Term, Terms};
use super::variables::{Order, Reader, Variable};
use super::{child, text};
use crate::flow::{Cfg, Groups};
use crate::frame::Frame;
use crate::mir::{Callee, Class, Cond, Function, Inst, Label, Reg, RegSet, Role, Symbol, Tag, Trail};

/// Of the variables that move, only so many of the innermost are looked for, which keeps the work linear.
const MOST_IN_SIGHT: usize = 256;

/// A function, with a tag for each of its moments.
pub struct Description {
    /// The `DICompileUnit`.
    pub(super) unit: SourceOffset,
    pub(super) scopes: IdVec<ScopeId, Scope>,
    pub(super) variables: Vec<Variable>,
    pub(super) moments: Vec<Moment>,
    pub(super) sightings: Vec<Sighting>,
}

/// The time just before an instruction.
pub(super) struct Moment {
    pub place: Place,
    pub sightings: Range<usize>,
    pub call: Option<Box<Call>>,
}

/// A direct call, with those of its arguments that can be found until it returns.
#[derive(Clone)]
pub(super) struct Call {
    pub callee: GlobalId,
    pub arguments: Vec<(Reg, Cell)>,
}

/// Where a fragment of a variable is.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Sighting {
    pub variable: u32,
    pub track: u32,
    pub binding: u32,
    pub cells: [Cell; 2],
}

/// The IR instructions that a machine instruction serves.
type Sources = SmallVec<[InstId; 2]>;

/// Takes the trail of `function`, and gives each instruction the tag of its moment.
pub fn describe(module: &Module, function: &mut Function, cfg: &Cfg, frame: &Frame) -> Option<Description> {
    let (trail, body) = (function.trail.take()?, module.body(function.id)?);
    let subprogram = module.function_metadata(function.id, "dbg")?;
    let unit = child(subprogram, "unit")?;
    let has_variables = text(unit, "emissionKind") == "FullDebug";
    let (mut source, order) = (Source::new(module, body, subprogram), Order::of(body));
    let places = source.places();
    let terms = Terms::new(module, function, &trail, frame);
    let variables = Reader { source: &mut source, terms: &terms, order: &order }.variables();

    let (mut wanted, mut moving) = (FixedBitSet::with_capacity(trail.origins.len()), Vec::new());
    for (index, variable) in (0..).zip(&variables) {
        for (track, own) in (0..).zip(&variable.tracks).filter(|(_, track)| !track.is_constant()) {
            moving.push((variable.scope, (index, track)));
            let terms = own.bindings.iter().flat_map(|binding| &binding.terms);
            wanted.extend(terms.filter_map(|term| Some(term.value()?.index())));
        }
    }
    let moving = Groups::new(source.scopes.len(), &moving);
    // A branch to a fragment, or over a long way, may change these where they are dead.
    let unfit = Reg::LR.units() | if function.is_minimal { Reg::IP.units() } else { RegSet::EMPTY };
    let lookout = Lookout { scopes: &source.scopes, variables: &variables, moving, order: &order, unfit };

    let (tracker, served) = (Tracker::solve(function, &trail, cfg, frame, wanted), served(&trail));
    let (mut moments, mut sightings) = (Vec::<Moment>::new(), Vec::new());
    let mut exits = IdVec::<Label, Sources>::filled(Sources::new(), function.blocks.len());
    let is_alloca = |&inst: &InstId| matches!(body[inst].op, attributor_ir::Op::Alloca { .. });
    let start: Sources = body.insts_of(BlockId::ENTRY).find(|inst| !is_alloca(inst)).into_iter().collect();
    for &label in &cfg.order {
        let (insts, prologue) = (&function.blocks[label].insts, prologue_length(function, label));
        // What the allocator and the frame have added prepares the next instruction, or else finishes the last.
        let own = || insts.iter().map(|inst| inst.tag.index().map(|index| &served[index]).filter(|it| !it.is_empty()));
        let before = cfg.sole_predecessor(label).map_or(&start, |from| &exits[from]);
        let mut next = own().rev().flatten().next().or((cfg.incoming[label].len() < 2).then_some(before));
        let fill = |own: Option<_>| {
            next = own.or(next);
            next
        };
        let mut all: Vec<_> = own().rev().map(fill).collect();
        all.reverse();
        let mut certain: &[InstId] = before;
        tracker.run(label, |index, holdings| {
            let own: &[InstId] = if index < prologue { &start } else { all[index].map_or(&[], |own| own) };
            let merged = own.iter().map(|&inst| places[inst]).reduce(|a, b| source.merge([a, b]));
            let place = if index < prologue { source.prologue() } else { merged.unwrap_or(source.nowhere()) };
            // A conditional instruction is also passed where its source is not.
            certain = if insts[index].cond == Cond::Always { own } else { certain };
            let sources = if certain == own { own.into() } else { Sources::from_iter([certain, own].concat()) };
            let first = sightings.len();
            lookout.look(place.scope, &sources, holdings, &mut sightings);
            let repeated = moments.last().filter(|last| sightings[last.sightings.clone()] == sightings[first..]);
            let range = repeated.map_or(first..sightings.len(), |last| last.sightings.clone());
            sightings.truncate(range.end.max(first));
            let call = has_variables.then(|| call_of(&insts[index], &terms, &tracker, holdings)).flatten();
            moments.push(Moment { place, sightings: range, call: call.map(Box::new) });
        });
        exits[label] = all.last().copied().flatten().cloned().unwrap_or_default();
    }
    let mut tags = (0..).map(Tag::new);
    for &label in &cfg.order {
        function.blocks[label].insts.iter_mut().zip(&mut tags).for_each(|(inst, tag)| inst.tag = tag);
    }
    Some(Description { unit: unit.offset(), scopes: source.scopes, variables, moments, sightings })
}

fn call_of(inst: &Inst, terms: &Terms, tracker: &Tracker, holdings: &Holdings) -> Option<Call> {
    let site = terms.function.site_of(inst).filter(|site| !site.leaves_function())?;
    let Callee::Direct(Symbol::Global(callee)) = site.call()?.callee else { return None };
    let mut known = SmallVec::<[_; 4]>::new();
    tracker.for_each_value(inst, None, |input, role| {
        let cell = terms.of_value(input.value).and_then(Term::lasting).filter(|_| role == Role::Use);
        known.extend(cell.map(|cell| (input.reg, cell)));
    });
    let argument = |reg: Reg| {
        let copy = || Some((reg, holdings.copies_of(reg).find(|cell| !cell.reads(RegSet::CALLER_SAVED))?));
        copy().or(known.iter().copied().find(|it| it.0 == reg))
    };
    let arguments: Vec<_> = site.input_regs().regs(Class::Core).filter_map(argument).collect();
    (!arguments.is_empty()).then_some(Call { callee, arguments })
}

/// What each original serves, once tails have been merged.
fn served(trail: &Trail) -> Vec<Sources> {
    let own = |(tag, _): &(Tag, _)| tag.index().map_or(Sources::new(), |index| smallvec![InstId::new(index)]);
    let mut all: Vec<Sources> = trail.originals.iter().map(own).collect();
    for [kept, gone] in &trail.merges {
        if let (Some(kept), Some(gone)) = (kept.index(), gone.index()) {
            let more = std::mem::take(&mut all[gone]);
            all[kept].extend(more);
        }
    }
    all
}

/// How many instructions at the start of `label` only enter the function and set its frame up.
fn prologue_length(function: &Function, label: Label) -> usize {
    if label != Label::ENTRY {
        return 0;
    }
    let added = function.blocks[label].insts[1..].iter().take_while(|inst| inst.tag.index().is_none());
    let builds = function.needs.frame_registers.frame_pointer.units() | Reg::SP.units();
    let steps = added.enumerate().filter(|(_, inst)| inst.effects().writes.intersects(builds));
    steps.last().map_or(1, |(index, _)| index + 2)
}

struct Lookout<'a> {
    scopes: &'a IdVec<ScopeId, Scope>,
    variables: &'a [Variable],
    /// The variables of each scope that do not stay in one place, each with a track.
    moving: Groups<ScopeId, (u32, u32)>,
    order: &'a Order,
    unfit: RegSet,
}

impl Lookout<'_> {
    /// Adds what can be seen from `scope`, and is the same at all of `sources`.
    fn look(&self, scope: ScopeId, sources: &[InstId], holdings: &Holdings, found: &mut Vec<Sighting>) {
        let sight = |&(variable, track): &(u32, u32)| {
            let own = &self.variables[variable as usize].tracks[track as usize];
            let mut bindings = sources.iter().map(|&inst| own.at(self.order.numbers[inst]));
            let binding = bindings.next()?.filter(|&first| bindings.all(|other| other == Some(first)))?;
            let find = |term: Term| term.value().and_then(|value| holdings.find(value, self.unfit)).or(term.lasting());
            let cells = own.bindings[binding].cells(find)?;
            Some(Sighting { variable, track, binding: binding as u32, cells })
        };
        let around = std::iter::successors(Some(scope), |&inner| self.scopes[inner].parent);
        found.extend(around.flat_map(|scope| &self.moving[scope]).take(MOST_IN_SIGHT).filter_map(sight));
    }
}
