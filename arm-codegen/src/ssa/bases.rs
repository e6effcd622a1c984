//! Lets accesses at neighbouring constant addresses share one literal: the registers of a peripheral, or the fields of a
//! variable that lie beyond Thumb-1's short offsets.

use attributor_ir::Id;
use rustc_hash::FxHashMap;

use super::Position;
use crate::flow::Cfg;
use crate::mir::{Address, Class, Function, Op, Origin, Reach, Reg, Width};

struct Access {
    /// Accesses with the same number are relative to the same symbol, or all absolute.
    origin: usize,
    /// From the symbol, or from zero.
    address: i32,
    width: Width,
    position: Position,
}

pub fn share(function: &mut Function, cfg: &Cfg) {
    let (mut origins, mut accesses) = (indexmap::IndexSet::<_, rustc_hash::FxBuildHasher>::default(), Vec::new());
    for &label in &cfg.order {
        for (index, inst) in function.blocks[label].insts.iter().enumerate() {
            let (Op::Load { width, address, .. } | Op::Store { width, address, .. }) = inst.op else { continue };
            let Address::Offset { base, offset } = address else { continue };
            let (symbol, start) = match function.constant(base) {
                Some(&Op::Const { value, .. }) => (None, value.cast_signed()),
                Some(&Op::Address { symbol, addend, reach: reach @ (Reach::Absolute | Reach::PcRelative), .. }) => {
                    (Some((symbol, reach)), addend)
                }
                _ => continue,
            };
            let (origin, address) = (origins.insert_full(symbol).0, start.wrapping_add(offset));
            accesses.push(Access { origin, address, width, position: (label, index) });
        }
    }
    accesses.sort_by_key(|access| (access.origin, access.address));

    // A constant that is also an operand keeps its one value.
    let constant = |index| match function.values[Id::new(index)] {
        Origin::Constant(op) => Some((op, Reg::virtual_(Class::Core, Id::new(index)))),
        _ => None,
    };
    let mut known: FxHashMap<Op, Reg> = (0..function.values.len()).rev().filter_map(constant).collect();
    let (isa, mut rest) = (function.isa, &accesses[..]);
    while let Some(first) = rest.first() {
        let reaches = |start: i32, access: &Access| {
            access.origin == first.origin && isa.fits_offset(access.width, access.address.wrapping_sub(start))
        };
        let symbol = origins[first.origin];
        let start = match first.address & !3 {
            _ if symbol.is_some() && reaches(0, first) => 0,
            aligned if reaches(aligned, first) => aligned,
            _ => first.address,
        };
        let count = rest.iter().take_while(|access| reaches(start, access)).count();
        let op = match symbol {
            Some((symbol, reach)) => Op::Address { dst: Reg::R0, symbol, addend: start, reach },
            None => Op::Const { dst: Reg::R0, value: start.cast_unsigned() },
        };
        let base = *known.entry(op).or_insert_with(|| function.new_value(Class::Core, Origin::Constant(op)));
        for &Access { address: at, position: (label, index), .. } in rest.split_off(..count).unwrap_or_default() {
            if let Op::Load { address, .. } | Op::Store { address, .. } = &mut function.blocks[label].insts[index].op {
                *address = Address::Offset { base, offset: at.wrapping_sub(start) };
            }
        }
    }
}
