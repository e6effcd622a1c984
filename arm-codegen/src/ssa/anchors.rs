//! Gives the far fields of a structure a base of their own, from which 16-bit Thumb accesses reach them.

use attributor_ir::IdVec;

use super::constants::before_flags;
use crate::flow::{Cfg, Dominators};
use crate::mir::{Address, AluOp, Class, Function, Label, Op, Operand, Origin, Reg, Role, VReg, Width};

/// An access that has no short form as it is.
#[derive(Clone, Copy)]
struct Far {
    base: Reg,
    offset: i32,
    width: Width,
    block: Label,
    index: usize,
}

pub fn place(function: &mut Function, cfg: &Cfg, dominators: &Dominators) {
    let mut accesses = Vec::new();
    // What an invoke defines cannot be read in its own block.
    let mut is_late = IdVec::<VReg, bool>::filled(false, function.values.len());
    for &block in &cfg.order {
        let insts = &function.blocks[block].insts;
        for (index, inst) in insts.iter().enumerate() {
            if let Op::Load { width, address, .. } | Op::Store { width, address, .. } = inst.op
                && let Address::Offset { base, offset: offset @ 1.. } = address
                && (offset >= 128 || !function.isa.fits_offset(width, offset))
                && width.class() == Class::Core
                && base.as_virtual().is_some()
            {
                accesses.push(Far { base, offset, width, block, index });
            }
        }
        function.for_each_value(&insts[insts.len() - 1], |value, role| is_late[value.id()] |= role == Role::Def);
    }
    accesses.retain(|access| !is_late[access.base.id()]);
    accesses.sort_by_key(|access| (access.base, access.offset));

    let (mut additions, mut rest) = (Vec::new(), &accesses[..]);
    while let Some(&Far { base, offset, .. }) = rest.first() {
        let anchor = offset & !3;
        let is_near = |access: &&Far| {
            let distance = access.offset - anchor;
            access.base == base
                && if function.isa.is_thumb1() {
                    function.isa.fits_offset(access.width, distance)
                } else {
                    distance < 128
                }
        };
        let group = &rest[..rest.iter().take_while(is_near).count()];
        let is_short = |access: &&Far| function.isa.fits_short_offset(access.width, access.offset - anchor);
        let is_worth_it = if function.isa.fits_offset(Width::Word, offset) {
            group.iter().filter(is_short).count() >= function.tuning().accesses_for_an_anchor
        } else if function.isa.is_thumb1() && offset < 256 {
            // The alternative is only a short move for each access.
            group.len() > 2
        } else {
            group.len() > 1
        };
        if !is_worth_it {
            rest = &rest[1..];
            continue;
        }
        let blocks = group.iter().map(|access| access.block);
        let home = blocks.reduce(|a, b| dominators.common(a, b).unwrap_or(Label::ENTRY)).unwrap_or(Label::ENTRY);
        let first_use = group.iter().filter(|access| access.block == home).map(|access| access.index).min();
        let dst = function.new_value(Class::Core, Origin::Computed);
        let insts = &function.blocks[home].insts;
        let position = first_use.unwrap_or_else(|| {
            let before = before_flags(&insts[..insts.len() - 1], insts[insts.len() - 1].reads_flags());
            let mut is_made_later = false;
            insts[before..].iter().for_each(|inst| {
                function.for_each_value(inst, |value, role| is_made_later |= value == base && role == Role::Def)
            });
            if is_made_later { insts.len() - 1 } else { before }
        });
        let add = Op::Alu { op: AluOp::Add, dst, lhs: base, rhs: Operand::Imm(anchor.cast_unsigned()) };
        additions.push(((home, position), add.into()));
        for access in group {
            if let Op::Load { address, .. } | Op::Store { address, .. } =
                &mut function.blocks[access.block].insts[access.index].op
            {
                *address = Address::Offset { base: dst, offset: access.offset - anchor };
            }
        }
        rest = &rest[group.len()..];
    }
    super::insert_all(function, additions);
}
