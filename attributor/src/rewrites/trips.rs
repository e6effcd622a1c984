//! Follows a loop trip by trip from its constant starting values.
//!
//! What is the same on every trip becomes a constant. If the whole course is known, so do the values at the exit, and a
//! loop without effects goes. Where the course is not known, or long, the trips so far are joined into one that stands
//! for all, until that changes no more.

use attributor_ir::edit::{Draft, Edit, Predecessors};
use attributor_ir::graph::{Dominators, Loops};
use attributor_ir::{BlockId, IdVec, InstId, Op, Value};

use super::Round;
use super::support::address::Address;
use super::support::calls::{is_removable, returns_twice};
use super::support::contents;
use super::support::integer::{Int, destination, evaluate, unanimous};

/// The instructions that may be followed in one loop without effects.
const MOST_STEPS: usize = 4096;
/// For any other loop, which stays whatever is found.
const MOST_TRIPS: usize = 5;
/// Each level of a nest is followed by itself.
const DEEPEST_NEST: u32 = 6;

pub fn apply(edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    round.change_all(edit, follow_loops);
}

fn follow_loops(body: &mut Draft, edit: &mut Edit<'_>, round: &Round<'_, '_>) {
    body.prune();
    let Some(shape) = Shape::of(edit, body) else { return };
    let (mut trips, mut courses) = (Trips::new(body, &shape), Vec::new());
    for header in shape.loops.headers().filter(|&header| shape.loops.depth(header) <= DEEPEST_NEST) {
        let mut blocks = shape.loops.members(header).to_vec();
        blocks.sort_unstable_by_key(|&block| shape.ranks[block]);
        let insts = body.insts_in(&blocks);
        let is_idle = insts.iter().all(|&inst| {
            body[inst].op.call().is_none() && body[inst].op.is_terminator() || is_removable(edit, round, body, inst)
        });
        let most_trips = if is_idle { MOST_STEPS / insts.len() } else { MOST_TRIPS };
        let Some(exit) = trips.follow(edit, body, &blocks, most_trips) else { continue };
        for &inst in &insts {
            let always = trips.always[inst].take().flatten();
            if let Some(int) = always.filter(|_| body.resolve(inst.into()) == inst.into()) {
                body.replace_uses(inst.into(), int.intern(edit, body[inst].ty));
                round.note(body.function(), "value found to be the same on each trip", "");
            }
        }
        let is_innermost = blocks.iter().all(|&block| shape.loops.innermost(block) == Some(header));
        if let Some(exit) = exit.filter(|_| is_innermost) {
            courses.push((header, Course { exit, is_idle, is_still_used: false }, insts));
        }
    }
    if !courses.is_empty() {
        use_final_values(edit, round, body, &shape, &trips.now, courses);
    }
}

/// A body that has loops, each with one way in.
struct Shape {
    loops: Loops<BlockId>,
    predecessors: Predecessors,
    /// In reverse postorder.
    ranks: IdVec<BlockId, usize>,
}

impl Shape {
    fn of(edit: &Edit<'_>, body: &Draft) -> Option<Self> {
        let (order, mut ranks) = (body.reverse_postorder(), body.block_table(0));
        order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
        let edges = order.iter().flat_map(|&from| body.successors(from).into_iter().map(move |to| (from, to)));
        let back_edges: Vec<_> = edges.filter(|&(from, to)| ranks[to] <= ranks[from]).collect();
        let dominators = (!back_edges.is_empty()).then(|| Dominators::of(body))?;
        let is_regular = back_edges.iter().all(|&(from, to)| dominators.dominates(to, from));
        (is_regular && !body.insts().into_iter().any(|inst| returns_twice(edit, body, inst))).then(|| Self {
            loops: Loops::of(body),
            predecessors: body.predecessors(),
            ranks,
        })
    }
}

/// An edge, by its two ends.
type Edge = (BlockId, BlockId);

struct Trips<'a> {
    shape: &'a Shape,
    /// The latest value of each instruction in the loop.
    now: IdVec<InstId, Option<Int>>,
    /// For each instruction that has run, the value that it has always had.
    always: IdVec<InstId, Option<Option<Int>>>,
    /// For each block that this trip has reached, its successor if that is known.
    taken: IdVec<BlockId, Option<Option<BlockId>>>,
}

impl<'a> Trips<'a> {
    fn new(body: &Draft, shape: &'a Shape) -> Self {
        Self { shape, now: body.inst_table(None), always: body.inst_table(None), taken: body.block_table(None) }
    }

    fn known(&self, edit: &Edit<'_>, body: &Draft, header: BlockId, value: Value) -> Option<Int> {
        let value = body.resolve(value);
        let is_inside =
            |&inst: &InstId| body.block_of(inst).is_some_and(|block| self.shape.loops.contains(header, block));
        value.as_inst().filter(is_inside).map_or_else(|| Int::of(edit, body, value), |inst| self.now[inst])
    }

    fn is_taken(&self, (from, to): Edge) -> bool {
        self.taken[from].is_some_and(|next| next.is_none_or(|next| next == to))
    }

    /// What `phi` gets along the edges that `is_open` accepts, if that is one number.
    fn merged(
        &self,
        edit: &Edit<'_>,
        body: &Draft,
        header: BlockId,
        phi: InstId,
        is_open: impl Fn(BlockId) -> bool,
    ) -> Option<Int> {
        let Op::Phi(list) = body[phi].op else { return None };
        let open = body[list].iter().filter(|incoming| is_open(incoming.block));
        unanimous(open.map(|incoming| self.known(edit, body, header, incoming.value)))?
    }

    /// Fills in `always` for the loop of `blocks`, if it starts from some constant, and gives its exit if the whole
    /// course is known.
    fn follow(
        &mut self,
        edit: &mut Edit<'_>,
        body: &Draft,
        blocks: &[BlockId],
        most_trips: usize,
    ) -> Option<Option<Edge>> {
        let (header, shape, phis) = (blocks[0], self.shape, body.phis(blocks[0]));
        let is_inside = |block| shape.loops.contains(header, block);
        let mut state: Vec<_> =
            phis.iter().map(|&phi| self.merged(edit, body, header, phi, |from| !is_inside(from))).collect();
        state.iter().any(Option::is_some).then_some(())?;
        let (mut is_exact, mut is_joining) = (true, false);
        for trip in 1.. {
            phis.iter().zip(&state).for_each(|(&phi, &value)| self.set(phi, value));
            self.make_trip(edit, body, blocks);
            is_exact &= blocks.iter().all(|&block| self.taken[block] != Some(None));
            let goes_back = |from| is_inside(from) && self.is_taken((from, header));
            if !shape.predecessors[header].iter().any(|&from| goes_back(from)) {
                let mut edges = blocks.iter().filter_map(|&from| Some((from, self.taken[from]??)));
                return Some(edges.find(|&(_, to)| !is_inside(to)).filter(|_| is_exact && !is_joining));
            }
            // With a test that is known, a few trips may be all that there are.
            is_joining |= trip >= most_trips || self.taken[header] == Some(None) && blocks.len() > 1;
            let next = phis.iter().zip(&state).map(|(&phi, &old)| {
                self.merged(edit, body, header, phi, goes_back).filter(|&new| !is_joining || old == Some(new))
            });
            let next: Vec<_> = next.collect();
            if std::mem::replace(&mut state, next) == state {
                break;
            }
        }
        Some(None)
    }

    fn set(&mut self, inst: InstId, value: Option<Int>) {
        self.now[inst] = value;
        self.always[inst] = Some(value.filter(|_| self.always[inst].is_none_or(|before| before == value)));
    }

    fn make_trip(&mut self, edit: &mut Edit<'_>, body: &Draft, blocks: &[BlockId]) {
        let (header, shape) = (blocks[0], self.shape);
        blocks.iter().for_each(|&block| self.taken[block] = None);
        for &block in blocks {
            if block != header && !shape.predecessors[block].iter().any(|&from| self.is_taken((from, block))) {
                continue;
            }
            for inst in body.insts_of(block) {
                let known = |value| self.known(edit, body, header, value);
                let value = match body[inst].op {
                    Op::Phi(_) if block == header => continue,
                    // An inner loop stands for all its trips at once.
                    Op::Phi(_) if shape.loops.is_header(block) => None,
                    Op::Phi(_) => self.merged(edit, body, header, inst, |from| self.is_taken((from, block))),
                    Op::Load { ptr, access } if access.is_plain() => {
                        let address = Address::given(edit, body, ptr, &known);
                        contents::load(edit, address, body[inst].ty).and_then(|value| Int::of(edit, body, value))
                    }
                    op if op.is_terminator() => {
                        self.taken[block] = Some(destination(edit, body, op, known));
                        continue;
                    }
                    op => evaluate(edit, op, body[inst].ty, known),
                };
                self.set(inst, value);
            }
        }
    }
}

/// An innermost loop whose every trip is known.
#[derive(Clone, Copy)]
struct Course {
    exit: Edge,
    is_idle: bool,
    is_still_used: bool,
}

/// Gives the code after each loop the values of its last trip, and skips those that then have no purpose.
fn use_final_values(
    edit: &mut Edit<'_>,
    round: &Round<'_, '_>,
    body: &mut Draft,
    shape: &Shape,
    last: &IdVec<InstId, Option<Int>>,
    courses: Vec<(BlockId, Course, Vec<InstId>)>,
) {
    let (mut by_header, mut loop_of) = (body.block_table(None), body.inst_table(None));
    for (header, course, insts) in &courses {
        by_header[*header] = Some(*course);
        insts.iter().for_each(|&inst| loop_of[inst] = Some(*header));
    }
    body.settle();
    for user in body.insts() {
        let (mut finals, home) = (Vec::new(), body.block_of(user).unwrap_or(BlockId::ENTRY));
        body.for_each_use(user, |value, _| {
            let Some((used, header)) = value.as_inst().and_then(|used| Some((used, loop_of[used]?))) else { return };
            match (last[used], &mut by_header[header]) {
                _ if shape.loops.contains(header, home) => {}
                (Some(int), _) => finals.push((value, int, body[used].ty)),
                (None, course) => course.iter_mut().for_each(|course| course.is_still_used = true),
            }
        });
        for (old, int, ty) in finals {
            let new = int.intern(edit, ty);
            body.rewrite_operands(user, |value| *value = if *value == old { new } else { *value });
            round.note(body.function(), "value after a loop computed", "");
        }
    }
    let mut bypassed = Vec::new();
    for (header, ..) in courses {
        if let Some(Course { exit: (from, to), is_idle: true, is_still_used: false }) = by_header[header] {
            body.copy_incomings(to, from, header);
            body.set_op(body.terminator(header), Op::Br(to));
            bypassed.extend(shape.loops.members(header).iter().map(|&member| (member, to)));
            round.note(body.function(), "loop computed and removed", "");
        }
    }
    body.bypass_records(bypassed);
}
