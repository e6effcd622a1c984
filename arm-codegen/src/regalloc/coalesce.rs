//! Joins values that a move would connect into webs, dearest move first, unless they are live at the same time.

use attributor_ir::{Id, IdVec};

use super::piece::{Hint, Need, Piece, PieceId, Segment, Stage, Use};
use super::ranges::Ranges;
use crate::mir::{Function, VReg};

pub struct Webs {
    /// Each web's whole range, at the index of its leading value. The other pieces are empty.
    pub pieces: IdVec<PieceId, Piece>,
    /// The leading value of each value's web.
    pub web_of: IdVec<VReg, VReg>,
}

/// Two webs that both have more segments than this stay apart, and so does one with many times more, which keeps the
/// work in proportion to the function.
const LARGE_WEB: usize = 512;

pub fn coalesce(function: &Function, ranges: &Ranges) -> Webs {
    let mut pieces = ranges.pieces();
    let mut web_of: IdVec<VReg, VReg> = pieces.ids().collect();
    let mut affinities = ranges.affinities.clone();
    affinities.sort_by(|a, b| b.cost.total_cmp(&a.cost));
    let mut is_joined = vec![false; pieces.len()];

    for affinity in affinities {
        let [a, b] = affinity.values.map(|value| leader(&mut web_of, value.id()));
        if a == b {
            continue;
        }
        let (small, large) = if pieces[a].segments.len() < pieces[b].segments.len() { (a, b) } else { (b, a) };
        // A web shares one spill slot, and after a second return from `setjmp` a dead value is needed again.
        let may_join = !function.needs.returns_twice
            && pieces[small].segments.len() <= LARGE_WEB
            && pieces[large].segments.len() <= 16 * LARGE_WEB
            && !overlap(&pieces[small].segments, &pieces[large].segments);
        if may_join {
            let absorbed = std::mem::replace(&mut pieces[small], Piece::empty(Stage::Whole));
            let web = &mut pieces[large];
            for segment in absorbed.segments {
                web.segments.insert(web.segments.partition_point(|other| other.start < segment.start), segment);
            }
            web.uses.extend(absorbed.uses);
            web_of[small] = large;
            is_joined[large.index()] = true;
        } else {
            for (web, [own, other]) in [(a, affinity.values), (b, [affinity.values[1], affinity.values[0]])] {
                if let Some(definition) = ranges.definitions[own.id()].filter(|definition| definition.fixed.is_none()) {
                    let hint = Hint::Same(other);
                    pieces[web].uses.push(Use {
                        point: definition.point,
                        cost: affinity.cost,
                        need: Need::Anywhere,
                        hint,
                    });
                    is_joined[web.index()] = true;
                }
            }
        }
    }
    for value in web_of.ids() {
        web_of[value] = leader(&mut web_of, value);
        if is_joined[value.index()] {
            let mut is_inner = |hint| matches!(hint, Hint::Passed(param) if leader(&mut web_of, param.id()) == value);
            pieces[value].uses.retain(|each| !is_inner(each.hint));
            pieces[value].uses.sort_by_key(|each| each.point);
        }
    }
    Webs { pieces: pieces.into_values().into(), web_of }
}

fn leader(web_of: &mut IdVec<VReg, VReg>, mut value: VReg) -> VReg {
    while web_of[value] != value {
        web_of[value] = web_of[web_of[value]];
        value = web_of[value];
    }
    value
}

fn overlap(few: &[Segment], many: &[Segment]) -> bool {
    few.iter().any(|segment| {
        let next = many.partition_point(|other| other.end <= segment.start);
        many.get(next).is_some_and(|other| other.start < segment.end)
    })
}
