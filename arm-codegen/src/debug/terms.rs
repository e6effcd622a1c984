//! What an IR operand or an SSA value is to a debugger: something to look for, or something that is always there.

use attributor_ir::{DebugOperand, FloatKind, GlobalId, Module, Operand, Type};
use smallvec::{SmallVec, smallvec};

use super::expression::Cell;
use super::sections::is_linkable;
use crate::frame::Frame;
use crate::mir::{Address, Class, Fixed, Function, Op, Origin, Reach, Reg, SiteKind, SlotId, Symbol, Trail, VReg};

#[derive(Clone, Copy, PartialEq)]
pub enum Term {
    /// It is wherever the allocator has put it.
    Value(VReg),
    /// As that, and it came in this register.
    Parameter(VReg, Reg),
    Fixed(Cell),
}

impl Term {
    pub fn value(self) -> Option<VReg> {
        if let Term::Value(value) | Term::Parameter(value, _) = self { Some(value) } else { None }
    }

    /// Where it can be found whatever the code has done.
    pub fn lasting(self) -> Option<Cell> {
        match self {
            Term::Value(_) => None,
            Term::Parameter(_, reg) => Some(Cell::Entry(reg)),
            Term::Fixed(cell) => Some(cell),
        }
    }
}

pub struct Terms<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    trail: &'a Trail,
    frame: &'a Frame,
    parameters: &'a [Fixed],
}

impl<'a> Terms<'a> {
    pub fn new(module: &'a Module, function: &'a Function, trail: &'a Trail, frame: &'a Frame) -> Self {
        let mut sites = function.sites.values().iter();
        let entry = sites.clone().find(|site| site.kind == SiteKind::Entry);
        // After tail calls, the function might run with other arguments than its caller has passed.
        let may_come_back = sites.any(|site| site.call().is_some() && site.leaves_function());
        let parameters = entry.filter(|_| !may_come_back).map_or(&[][..], |entry| &entry.outputs);
        Terms { module, function, trail, frame, parameters }
    }

    /// The width of a scalar operand, and its parts.
    pub fn of_operand(&self, operand: DebugOperand) -> Option<(u32, SmallVec<[Term; 2]>)> {
        let words =
            |bits, value: u64| (0..bits).step_by(32).map(move |low| Term::Fixed(Cell::Int((value >> low) as u32)));
        let value = match operand {
            DebugOperand::Value(value) => value,
            DebugOperand::Bits { bits, value } => return Some((bits, words(bits, value).collect())),
            _ => return None,
        };
        let parts = match value.kind() {
            Operand::Inst(inst) => &self.trail.results[inst],
            Operand::Arg(position) => &self.trail.arguments[position as usize],
            Operand::Global(id) => return Some((32, smallvec![Term::Fixed(self.global(id, 0)?)])),
            Operand::Const(_) => return None,
        };
        let bits = match self.module[self.module.type_of(self.function.id, value)] {
            Type::Int(bits) => bits,
            Type::Ptr { .. } | Type::Float(FloatKind::Single) => 32,
            Type::Float(FloatKind::Double) => 64,
            _ => return None,
        };
        match parts.first().map(|first| self.trail.origins[first.id()])? {
            Origin::Constant(Op::FloatConst { bits: [low, high], .. }) => {
                Some((bits, words(bits, u64::from(high) << 32 | u64::from(low)).collect()))
            }
            _ => Some((bits, parts.iter().map(|&part| self.of_value(part)).collect::<Option<_>>()?)),
        }
    }

    pub fn is_float(&self, operand: DebugOperand) -> bool {
        let type_of = |value| &self.module[self.module.type_of(self.function.id, value)];
        matches!(operand, DebugOperand::Value(value) if matches!(type_of(value), Type::Float(_)))
    }

    pub fn of_value(&self, value: Reg) -> Option<Term> {
        let op = match self.trail.origins[value.id()] {
            Origin::Constant(op) => op,
            Origin::Undefined => return None,
            Origin::Computed => {
                let parameter = self.parameters.iter().find(|it| it.value == value && value.class() == Class::Core);
                return Some(parameter.map_or(Term::Value(value.id()), |it| Term::Parameter(value.id(), it.reg)));
            }
        };
        let cell = match op {
            Op::Const { value, .. } => Some(Cell::Int(value)),
            Op::SlotAddress { slot, offset, .. } => self.in_slot(slot, offset, Cell::StackAddress),
            Op::Load { address: Address::Slot { slot, offset }, .. } => self.in_slot(slot, offset, Cell::Stack),
            Op::Address { symbol: Symbol::Global(id), addend, reach: Reach::Absolute | Reach::PcRelative, .. } => {
                self.global(id, addend)
            }
            _ => None,
        };
        cell.map(Term::Fixed)
    }

    fn global(&self, id: GlobalId, addend: i32) -> Option<Cell> {
        (is_linkable(self.module, id) && self.module[id].thread_local.is_none()).then_some(Cell::Global(id, addend))
    }

    /// Counts from the caller's sp where that is a fixed way off, which is right in the prologue too.
    fn in_slot(&self, slot: SlotId, offset: i32, cell: fn(Option<Reg>, i32) -> Cell) -> Option<Cell> {
        let ((base, start), (top_base, top)) = (self.frame.locate(slot), self.frame.locate(SlotId::INCOMING));
        let (base, start) = if base == top_base { (None, start.wrapping_sub(top)) } else { (Some(base), start) };
        let has_room = slot == SlotId::INCOMING || self.frame.placed.binary_search(&slot).is_ok();
        has_room.then_some(cell(base, start.wrapping_add(offset)))
    }
}
