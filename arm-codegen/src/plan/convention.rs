//! From the IR's conventions and parameter attributes to the terms in which calls are built.

use attributor_ir::{self as ir, AttrSet, CallingConv, FunctionType, GlobalId, TypeId};

use super::{LARGEST_LOCAL, Plan, bytes_of};
use crate::build::{Convention, Parameter, Passing, Shape};
use crate::error::{Result, unsupported};
use crate::target::Fpu;

impl Plan<'_> {
    pub fn shape(&self, ty: TypeId) -> Result<&Shape> {
        self.shapes.get(self.module, ty)
    }

    pub fn size_of(&self, ty: TypeId) -> Result<u64> {
        self.module.layout(ty).map_or_else(|| unsupported("a type of no fixed size"), |layout| Ok(layout.size))
    }

    /// The size of `count` objects of type `ty` in a frame.
    pub fn local_size(&self, ty: TypeId, count: u32) -> Result<u32> {
        match self.size_of(ty)?.saturating_mul(count.into()) {
            size @ ..=LARGEST_LOCAL => Ok(size as u32),
            _ => unsupported("an object of more than 1 GiB on the stack"),
        }
    }

    /// How foreign code passes the arguments of a function of type `signature`.
    pub fn public_convention(&self, written: CallingConv, signature: &FunctionType) -> Result<Convention> {
        let has_fpu = self.target.fpu != Fpu::None;
        Ok(match written {
            CallingConv::OTHER | CallingConv::ARM_APCS => return unsupported("this calling convention"),
            _ if signature.variadic => Convention::BASE,
            CallingConv::C | CallingConv::COLD => Convention::of_c(&self.target),
            CallingConv::FAST | CallingConv::ARM_AAPCS_VFP if has_fpu => Convention::VFP,
            CallingConv::FAST | CallingConv::ARM_AAPCS | CallingConv::ARM_AAPCS_VFP => Convention::BASE,
            _ => return unsupported("this calling convention"),
        })
    }

    /// The convention that the function `id` is compiled with.
    pub fn convention_of(&self, id: GlobalId, header: &ir::Function) -> Result<Convention> {
        match self.interfaces[id].private_convention {
            Some(private) => Ok(private),
            None => self.public_convention(header.convention, self.module.signature(self.module[id].value_type)),
        }
    }

    pub fn parameters_of(&self, id: GlobalId, header: &ir::Function) -> Result<Vec<Parameter<'_>>> {
        let module = self.module;
        let parameter = |(position, &ty)| {
            let attrs = &module[module[header.attrs].param(position)];
            let passing = match self.passed_structure(attrs)? {
                Some((size, align)) => Passing::Structure { size, align },
                None => Passing::Value(self.shape(ty)?),
            };
            Ok(Parameter { passing, stack_align: attrs.align_stack.map(bytes_of) })
        };
        module.signature(module[id].value_type).params.iter().enumerate().map(parameter).collect()
    }

    /// The size and alignment of the copy that a `byval` pointer stands for.
    pub fn passed_structure(&self, attrs: &AttrSet) -> Result<Option<(u32, u32)>> {
        let Some(ty) = attrs.byval else { return Ok(None) };
        let align = attrs.align.or(self.module.layout(ty).map(|layout| layout.align)).map_or(1, bytes_of);
        Ok(Some((self.local_size(ty, 1)?, align)))
    }
}
