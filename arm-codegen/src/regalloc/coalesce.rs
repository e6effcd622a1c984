//! Joins values that a move would connect into webs, dearest move first, unless they are live at the same time.

use attributor_ir::IdVec;

use super::piece::{Hint, Need, Piece, PieceId, Segment, Stage, Use};
use super::ranges::{Ranges, Unjoined};
use crate::mir::{Function, VReg};

pub struct Webs {
    /// Each web's whole range, in the place of its leading value's. The other pieces are empty.
    pub pieces: IdVec<PieceId, Piece>,
    /// The leading value of each value's web.
    pub web_of: IdVec<VReg, VReg>,
}

/// Two webs that both have more segments than this stay apart, and so does one with many times more, which keeps the
/// work in proportion to the function.
const LARGE_WEB: usize = 512;

pub fn coalesce(function: &Function, ranges: &Ranges, values: Unjoined) -> Webs {
    let Unjoined { mut pieces, piece_of, mut affinities } = values;
    let mut web_of: IdVec<VReg, VReg> = piece_of.ids().collect();
    affinities.sort_by(|a, b| b.cost.total_cmp(&a.cost));
    let mut is_joined = IdVec::filled(false, pieces.len());

    for affinity in affinities {
        let [first, second] = affinity.values.map(|value| leader(&mut web_of, value.id()));
        let (Some(a), Some(b)) = (piece_of[first], piece_of[second]) else { continue };
        if a == b {
            continue;
        }
        let mut webs = [(second, b), (first, a)];
        webs.sort_by_key(|&(_, web)| pieces[web].segments.len());
        let [(small_leader, small), (large_leader, large)] = webs;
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
            web_of[small_leader] = large_leader;
            is_joined[large] = true;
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
                    is_joined[web] = true;
                }
            }
        }
    }
    for value in web_of.ids() {
        web_of[value] = leader(&mut web_of, value);
        if let Some(web) = piece_of[value].filter(|&web| is_joined[web]) {
            let mut is_inner = |hint| matches!(hint, Hint::Passed(param) if leader(&mut web_of, param.id()) == value);
            pieces[web].uses.retain(|each| !is_inner(each.hint));
            pieces[web].uses.sort_by_key(|each| each.point);
        }
    }
    Webs { pieces, web_of }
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
