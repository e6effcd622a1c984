//! What LLVM's vectoriser makes of conditional accesses, of a loop's last turns and of its early exits. It does so for
//! plain C where there is MVE, as on a Cortex-M55.
//!
//! Each lane's access has a branch of its own, so memory that the mask leaves out is never touched.

use attributor_ir::Intrinsic::{self, MaskedGather, MaskedLoad, MaskedScatter, MaskedStore};
use attributor_ir::{self as ir, Value};

use super::{Lowerer, Result, unsupported};
use crate::build::{Arithmetic, Builder, Parts, Pointer, Scalar, Sign};
use crate::mir::{Cond, Edge, Reg};
use crate::plan::bytes_of;

impl Lowerer<'_> {
    /// Lowers `llvm.{name}`, if it makes a mask or searches one.
    pub(super) fn mask_intrinsic(&mut self, name: &str, call: &ir::Call) -> Result<Option<Parts>> {
        let (&[first, second], "get.active.lane.mask" | "experimental.cttz.elts") = (&self.body[call.args], name)
        else {
            return Ok(None);
        };
        let result = self.shape(self.module.signature(call.signature).ret)?;
        let (&[result], &[operand]) = (&result.fields[..], &self.shape_of(first)?.fields[..]) else { return Ok(None) };
        Ok(match (result.lanes, operand.lanes, operand.scalar) {
            (Some(count), None, Scalar::Int(bits)) if self.type_of(first) == self.type_of(second) => {
                let (start, end) = (self.value(first)?, self.value(second)?);
                let left = self.code.saturating(Arithmetic::Sub, Sign::Unsigned, &end, &start, bits);
                let left = self.code.normalise(Sign::Unsigned, &left, bits);
                let is_active = |lane| {
                    let lane = self.code.wide_int(lane, left.len());
                    self.code.compare_words(Cond::Hi, &left, &lane)
                };
                Some((0..count).map(is_active).collect())
            }
            (None, Some(count), Scalar::Int(1)) => {
                let mut first_set = self.code.int(count);
                for (lane, &is_set) in (0..count).zip(&self.value(first)?).rev() {
                    let lane = self.code.int(lane);
                    first_set = self.code.select_word(is_set, lane, first_set);
                }
                Some(self.code.widen(Sign::Unsigned, &[first_set], 32, result.scalar.words()))
            }
            _ => None,
        })
    }

    pub(super) fn masked_access(&mut self, intrinsic: Intrinsic, call: &ir::Call) -> Result<Option<Parts>> {
        let is_load = matches!(intrinsic, MaskedLoad | MaskedGather);
        // A load's `data` is for the lanes that it leaves out. Before LLVM 22, the alignment is an operand.
        let (data, address, align, mask) = match (is_load, &self.body[call.args]) {
            (true, &[address, ref align @ .., mask, data]) | (false, &[data, address, ref align @ .., mask]) => {
                (data, address, align.first(), mask)
            }
            _ => return Ok(None),
        };
        let align = match align {
            Some(&align) => 1 << self.immediate(align)?.max(1).trailing_zeros(),
            None => self.module[self.module[call.attrs].param(usize::from(!is_load))].align.map_or(1, bytes_of),
        };
        let &[field] = &self.shape_of(data)?.fields[..] else { return Ok(None) };
        let (scalar, lanes, mask) = (field.scalar, self.lanes(data)?, self.value(mask)?);
        let pointers = self.lane_pointers(intrinsic, address, align, scalar, field.lane_count())?;
        if mask.len() != lanes.len() || pointers.len() != lanes.len() {
            return Ok(None);
        }
        let mut result = Parts::new();
        for ((lane, is_active), pointer) in lanes.iter().zip(mask).zip(pointers) {
            result.extend(if is_load {
                only_if(&mut self.code, is_active, lane, |code| code.load_scalar(scalar, pointer, Sign::Unsigned))
            } else {
                only_if(&mut self.code, is_active, &[], |code| {
                    code.store_scalar(scalar, lane, pointer);
                    Parts::new()
                })
            });
        }
        Ok(Some(result))
    }

    fn lane_pointers(
        &mut self,
        intrinsic: Intrinsic,
        address: Value,
        align: u32,
        scalar: Scalar,
        count: u32,
    ) -> Result<Vec<Pointer>> {
        Ok(match (intrinsic, &self.value(address)?[..]) {
            (MaskedGather | MaskedScatter, bases) => bases.iter().map(|&base| Pointer::new(base, align)).collect(),
            (MaskedLoad | MaskedStore, &[base]) if scalar.bits().is_multiple_of(8) => {
                (0..count).map(|lane| Pointer::new(base, align).plus(lane * scalar.bits() / 8)).collect()
            }
            _ => return unsupported("a masked access to lanes that are not whole bytes"),
        })
    }
}

/// What `work` gives if `truth` holds. If not, it does not run, and the result is `otherwise`.
fn only_if(code: &mut Builder, truth: Reg, otherwise: &[Reg], work: impl FnOnce(&mut Builder) -> Parts) -> Parts {
    if let Some(known) = code.as_int(truth) {
        return if known & 1 == 1 { work(code) } else { otherwise.into() };
    }
    let (active, (join, result)) = (code.new_block(), code.block_taking(otherwise));
    code.branch(truth, Edge::to(active), Edge::passing(join, otherwise));
    code.switch_to(active);
    let made = work(code);
    code.jump(Edge::passing(join, &made));
    code.switch_to(join);
    result
}
