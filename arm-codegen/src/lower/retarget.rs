//! Refuses the signatures whose meaning depends on an ABI other than the target's.
//!
//! A front end rewrites each structure that is passed by value for the ABI of the module's own triple. With soft
//! floats, `struct { float x, y; }` becomes two integers, and nothing says that VFP registers would carry it otherwise.
//! So only numbers and pointers can follow a change of ABI.

use attributor_ir::{AttrList, CallingConv, FunctionType, GlobalId, Type, TypeId};

use super::{Lowerer, Result};
use crate::Error;
use crate::build::Scalar;
use crate::target::{FloatAbi, ForeignAbi};

/// Four vectors of 16 bytes.
const LARGEST_HOMOGENEOUS_AGGREGATE: u64 = 64;

impl Lowerer<'_> {
    /// Fails if code that was compiled from source for the target might disagree about a call of `function`.
    pub(super) fn check_foreign_abi(
        &self,
        function: Option<GlobalId>,
        convention: CallingConv,
        signature: &FunctionType,
        attrs: &AttrList,
    ) -> Result<()> {
        let (module, Some(foreign)) = (self.module, self.plan.target.foreign_abi) else { return Ok(()) };
        let is_aggregate =
            |ty: TypeId| matches!(module[ty], Type::Array { .. } | Type::Struct(_) | Type::Vector { .. });
        let mut aggregates = signature.params.iter().copied().chain([signature.ret]).filter(|&ty| is_aggregate(ty));
        let mut in_memory = (0..signature.params.len()).map(|position| &module[attrs.param(position)]);
        let has_floats = |ty| {
            let mut fields = self.shape(ty).into_iter().flat_map(|shape| &shape.fields);
            fields.any(|field| field.lanes.is_some() || matches!(field.scalar, Scalar::Float(_)))
        };
        let is_small = |ty| module.layout(ty).is_some_and(|layout| layout.size <= LARGEST_HOMOGENEOUS_AGGREGATE);
        // A structure of one float comes back as an `i32`. IR that no front end wrote means what it says.
        let may_be_wrapped_float = signature.ret == TypeId::I32
            && (self.string_attr("target-cpu").is_some() || self.string_attr("target-features").is_some())
            && function.is_none_or(|function| module[function].name.as_bytes() != b"main");
        let is_in_doubt = match foreign {
            ForeignAbi::Arm(_) if signature.variadic || !matches!(convention, CallingConv::C | CallingConv::COLD) => {
                false
            }
            ForeignAbi::Arm(FloatAbi::Hard) => aggregates.any(has_floats),
            ForeignAbi::Arm(FloatAbi::Soft) => {
                may_be_wrapped_float || aggregates.chain(in_memory.filter_map(|attrs| attrs.sret)).any(is_small)
            }
            ForeignAbi::OtherArchitecture => {
                aggregates.next().is_some() || in_memory.any(|attrs| attrs.sret.or(attrs.byval).is_some())
            }
        };
        if !is_in_doubt {
            return Ok(());
        }
        Err(Error::new(format!(
            "this signature may pass a structure as `{}` does, whose float ABI is not the target's; \
             give the front end the same target",
            module.triple().unwrap_or_default()
        )))
    }
}
