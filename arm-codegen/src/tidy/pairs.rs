//! Merges loads, or stores, of neighbouring words into `ldrd`, `strd`, `ldm` and `stm`.

use smallvec::SmallVec;

use crate::flow::Cfg;
use crate::mir::{Access, Address, Cond, Function, Goal, Inst, Op, Reg, RegSet, Tag, Width};
use crate::target::{Arch, Isa};

/// How many instructions are searched for partners.
const WINDOW: usize = 8;

/// An aligned access to a word.
#[derive(Clone, Copy)]
struct Word {
    is_load: bool,
    data: Reg,
    base: Reg,
    offset: i32,
    /// In the block.
    index: usize,
}

fn as_word(inst: &Inst, index: usize) -> Option<Word> {
    match inst.op {
        Op::Load {
            width: Width::Word,
            dst: data,
            address: Address::Offset { base, offset },
            access: Access::Aligned,
        }
        | Op::Store {
            width: Width::Word,
            src: data,
            address: Address::Offset { base, offset },
            access: Access::Aligned,
        } if inst.cond == Cond::Always => {
            Some(Word { is_load: matches!(inst.op, Op::Load { .. }), data, base, offset, index })
        }
        _ => None,
    }
}

pub fn merge(function: &mut Function, cfg: &Cfg, arch: Arch) {
    for &label in &cfg.order {
        let mut insts = std::mem::take(&mut function.blocks[label].insts);
        let is_hot = function.goal == Goal::Speed || function.blocks[label].frequency > function.tuning().hot_frequency;
        let (mut index, mut kept) = (0, 0);
        while index < insts.len() {
            if let Some(first) = as_word(&insts[index], index)
                && let mut run = partners(function, &insts, first)
                && let Some((op, merged)) = best_instruction(function, arch, is_hot, &mut run, first)
            {
                merged.sort_unstable_by_key(|word| word.index);
                // Loads move up to the first of them, and stores down to the last.
                let place = if first.is_load { index } else { merged[merged.len() - 1].index };
                // No later statement may seem to start before the first store has been made.
                let tag = insts[index].tag;
                insts[index..place].iter_mut().for_each(|passed| passed.tag = Tag::NONE);
                (insts[place].op, insts[place].tag) = (op, tag);
                // What has merged goes to the front, and is passed over, so that a long block is never shifted.
                for word in merged.iter().filter(|word| word.index != place) {
                    insts[index..=word.index].rotate_right(1);
                    index += 1;
                }
            } else {
                insts[kept] = insts[index];
                (index, kept) = (index + 1, kept + 1);
            }
        }
        insts.truncate(kept);
        function.blocks[label].insts = insts;
    }
}

/// `first`, and the later accesses of its kind through its base, any of which could be made at one time.
fn partners(function: &Function, insts: &[Inst], first: Word) -> SmallVec<[Word; WINDOW]> {
    let mut run: SmallVec<[Word; WINDOW]> = smallvec::smallvec![first];
    let (mut data, mut touched) = (first.data.units(), function.effects(&insts[first.index]).writes);
    if touched.overlaps(first.base) {
        return run;
    }
    for (index, inst) in insts.iter().enumerate().skip(first.index + 1).take(WINDOW - 1) {
        let effects = function.effects(inst);
        match as_word(inst, index).filter(|word| (word.is_load, word.base) == (first.is_load, first.base)) {
            Some(word) if run.iter().any(|other| other.offset.abs_diff(word.offset) < 4) => break,
            Some(word) if word.is_load && touched.overlaps(word.data) => {}
            Some(word) => {
                run.push(word);
                data |= word.data.units();
            }
            None if first.is_load && inst.op.is_removable() => {}
            None if inst.op.is_pure() && !effects.writes.intersects(data) => {}
            None => break,
        }
        touched |= effects.reads | effects.writes;
        if effects.writes.overlaps(first.base) {
            break;
        }
    }
    run
}

/// The instruction that does the most of `run`, `first` included, and the accesses that it does.
fn best_instruction<'r>(
    function: &Function,
    arch: Arch,
    is_hot: bool,
    run: &'r mut [Word],
    first: Word,
) -> Option<(Op, &'r mut [Word])> {
    run.sort_unstable_by_key(|word| word.offset);
    let (base, own) = (first.base, run.iter().position(|word| word.index == first.index)?);
    let is_gain = |words: &[Word]| {
        let is_short = |word: &Word| {
            word.data.is_low()
                && if base == Reg::SP { word.offset < 1024 } else { base.is_low() && (0..128).contains(&word.offset) }
        };
        is_hot || function.isa == Isa::A32 || words.len() > 2 || !words.iter().all(is_short)
    };
    let adjoin = |pair: &[Word]| pair[0].offset + 4 == pair[1].offset;

    let start = run.iter().position(|word| word.offset == 0).filter(|&start| start <= own);
    if let Some(start) = start {
        let count = 1 + run[start..].windows(2).take_while(|pair| adjoin(pair) && pair[0].data < pair[1].data).count();
        let regs: RegSet = run[start..start + count].iter().map(|word| word.data).collect();
        let is_short_load = first.is_load && regs.contains(base) && (regs - RegSet::LOW).is_empty();
        if count > 1
            && own < start + count
            && (is_short_load || !function.isa.is_thumb1() && is_gain(&run[start..start + count]))
        {
            let regs = regs.core_list();
            let op = if first.is_load {
                Op::LoadMultiple { regs, base, update: false }
            } else {
                Op::StoreMultiple { regs, base, update: false }
            };
            return Some((op, &mut run[start..start + count]));
        }
    }
    let is_pair = |pair: &[Word]| {
        let [low, high] = [pair[0].data.number(), pair[1].data.number()];
        let are_fit =
            if function.isa == Isa::A32 { low % 2 == 0 && high == low + 1 } else { low != high || !first.is_load };
        // An early Cortex-M3 restarts an interrupted `ldrd` after it has overwritten its base (erratum 602117).
        let is_risky = arch == Arch::V7M && first.is_load && pair[0].data == base;
        adjoin(pair) && are_fit && !is_risky && function.isa.fits_pair_offset(pair[0].offset) && is_gain(pair)
    };
    let start = [own, own.wrapping_sub(1)]
        .into_iter()
        .find(|&start| run.get(start..start.wrapping_add(2)).is_some_and(is_pair))?;
    let (regs, offset) = ([run[start].data, run[start + 1].data], run[start].offset);
    let op = if first.is_load {
        Op::LoadPair { dst: regs, base, offset }
    } else {
        Op::StorePair { src: regs, base, offset }
    };
    Some((op, &mut run[start..start + 2]))
}
