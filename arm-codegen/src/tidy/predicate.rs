//! If-conversion: short sides of a branch become conditional instructions.

use crate::flow::Cfg;
use crate::mir::{Edge, Function, Goal, Inst, Label, Op, Reg, SiteKind};
use crate::target::Isa;

/// What one `it` covers.
const LONGEST: usize = 4;

/// One side of a branch that could run conditionally.
struct Side<'a> {
    code: &'a [Inst],
    /// Where it goes on; nowhere if it returns.
    onward: Option<Label>,
}

/// Returns whether anything changed.
pub fn convert(function: &mut Function, cfg: &Cfg) -> bool {
    let mut has_changed = false;
    for &label in cfg.order.iter().rev() {
        if let Some((code, onward)) = plan(function, cfg, label) {
            let block = &mut function.blocks[label];
            block.insts.pop();
            block.insts.extend(code.into_iter().chain([Op::Jump.into()]));
            block.edges = smallvec::smallvec![Edge::to(onward)];
            has_changed = true;
        }
    }
    has_changed
}

/// What replaces the branch that ends `label`, and where control goes afterwards.
fn plan(function: &Function, cfg: &Cfg, label: Label) -> Option<(Vec<Inst>, Label)> {
    let block = &function.blocks[label];
    let Op::Branch(cond) = block.terminator() else { return None };
    let (conds, targets) = ([cond, cond.inverse()], [0, 1].map(|index| block.edges[index].target));
    let sides = targets.map(|target| side(function, cfg, target));
    let under =
        |index: usize, side: &Side| side.code.iter().map(move |inst| inst.when(conds[index])).collect::<Vec<_>>();
    // The instructions that are passed over, on average.
    let wasted = |index: usize, side: &Side| size(function, side.code) as f32 * block.edges[1 - index].weight;
    let allowance = if function.isa == Isa::A32 { 1.0 } else { 0.0 } + function.tuning().branch_penalty;

    if let [Some(first), Some(second)] = &sides
        && let Some(onward) = first.onward.filter(|_| first.onward == second.onward)
        && match function.goal {
            Goal::Speed => wasted(0, first) + wasted(1, second) <= allowance + function.tuning().diamond_jump,
            Goal::Size => first.code.len() + second.code.len() <= LONGEST,
        }
    {
        return Some(([under(0, first), under(1, second)].concat(), onward));
    }
    let convertible = sides.iter().enumerate().filter_map(|(index, side)| Some((index, side.as_ref()?)));
    let mut triangles = convertible.filter(|&(index, side)| match side.onward {
        Some(onward) => onward == targets[1 - index],
        // A loop would still need its branch, after the return.
        None => !cfg.is_back_edge(label, targets[1 - index]),
    });
    let is_gain = |&(index, side): &(usize, &Side)| match (function.goal, function.isa) {
        (Goal::Size, Isa::A32) => cfg.incoming[targets[index]].len() == 1 || size(function, side.code) == 1,
        (Goal::Size, _) => false,
        (Goal::Speed, _) => wasted(index, side) <= allowance,
    };
    let (index, side) = triangles.find(is_gain)?;
    Some((under(index, side), targets[1 - index]))
}

/// How many real instructions `code` has. A return after a `pop` is none.
fn size(function: &Function, code: &[Inst]) -> usize {
    let pop_returns = matches!(code, [.., Inst { op: Op::Pop(_), .. }, last] if function.site_of(last).is_some_and(|site| site.kind == SiteKind::Return));
    code.len() - usize::from(pop_returns)
}

fn side<'a>(function: &'a Function, cfg: &Cfg, label: Label) -> Option<Side<'a>> {
    let block = &function.blocks[label];
    let (last, body) = block.insts.split_last()?;
    if body.len() > LONGEST || !body.iter().all(Inst::is_predicable) {
        return None;
    }
    // No rule for unwinding can depend on the flags, so sp may move only with the return itself.
    let returns = |inst: &Inst| matches!(inst.op, Op::Pop(regs) if regs.units().contains(Reg::PC));
    if body.iter().any(|inst| inst.effects().writes.contains(Reg::SP) && !returns(inst)) {
        return None;
    }
    match last.op {
        Op::Jump if cfg.incoming[label].len() == 1 => Some(Side { code: body, onward: Some(block.edges[0].target) }),
        Op::Site(site) if function.sites[site].kind == SiteKind::Return => {
            Some(Side { code: &block.insts, onward: None })
        }
        _ => None,
    }
}
