//! What there is to say about a function besides its body.

use std::fmt::{self, Display};

use super::{Term, Ty, comma_separated, spell_linkage};
use crate::text::quote;
use crate::{Attr, AttrPosition, Linkage};

/// A function's name, signature, linkage and attributes. Displays as what follows `define` or `declare`.
///
/// ```
/// use attributor_ir::build::{Header, Ty};
/// use attributor_ir::{Attr, AttrPosition};
///
/// let printf = Header::new("printf", Ty::Int(32), [Ty::Ptr]).variadic().attr(AttrPosition::Param(0), Attr::ReadOnly);
/// assert_eq!(printf.to_string(), "i32 @printf(ptr readonly %arg0, ...)");
/// ```
#[derive(Clone, Debug)]
pub struct Header {
    name: Vec<u8>,
    pub(super) ret: Ty,
    pub(super) params: Vec<Ty>,
    is_variadic: bool,
    linkage: Linkage,
    attrs: Vec<(AttrPosition, Attr)>,
}

impl Header {
    /// An external function without attributes.
    pub fn new(name: impl AsRef<[u8]>, ret: Ty, params: impl IntoIterator<Item = Ty>) -> Self {
        let (name, params) = (name.as_ref().into(), params.into_iter().collect());
        Self { name, ret, params, is_variadic: false, linkage: Linkage::External, attrs: Vec::new() }
    }

    /// Lets more arguments follow the parameters.
    #[must_use]
    pub fn variadic(self) -> Self {
        Self { is_variadic: true, ..self }
    }

    /// Sets the linkage.
    #[must_use]
    pub fn linkage(self, linkage: Linkage) -> Self {
        Self { linkage, ..self }
    }

    /// Adds an attribute that takes no arguments. Calls repeat those of the result and the parameters.
    ///
    /// # Panics
    /// If there is no such parameter, or if the attribute needs arguments.
    #[must_use]
    pub fn attr(mut self, position: AttrPosition, attr: Attr) -> Self {
        assert!(
            !matches!(position, AttrPosition::Param(index) if index as usize >= self.params.len()),
            "no such parameter"
        );
        assert!(!attr.needs_arguments(), "`{}` needs arguments", attr.keyword());
        self.attrs.push((position, attr));
        self
    }

    /// The function's address.
    pub fn address(&self) -> Term {
        Term::global(&self.name)
    }

    /// Each with a space before it.
    fn attrs_at(&self, position: AttrPosition) -> String {
        self.attrs.iter().filter(|entry| entry.0 == position).flat_map(|entry| [" ", entry.1.keyword()]).collect()
    }

    fn spell_operand(&self, (index, operand): (u32, &Term)) -> String {
        format!("{}{} {}", operand.ty, self.attrs_at(AttrPosition::Param(index)), operand.text)
    }

    /// A call of `callee` that takes it to be such a function.
    pub(super) fn spell_call(&self, callee: &Term, args: &[&Term]) -> String {
        let params = comma_separated(self.params.iter().map(Ty::to_string).chain(self.ellipsis()));
        let args = comma_separated((0..).zip(args.iter().copied()).map(|arg| self.spell_operand(arg)));
        format!("call{} {} ({params}) {}({args})", self.attrs_at(AttrPosition::Return), self.ret, callee.text)
    }

    pub(super) fn param(&self, position: usize) -> Term {
        Term::new(self.params[position].clone(), format_args!("%arg{position}"))
    }

    fn ellipsis(&self) -> Option<String> {
        self.is_variadic.then(|| "...".into())
    }
}

impl Display for Header {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params = (0..self.params.len()).map(|index| self.spell_operand((index as u32, &self.param(index))));
        let params = comma_separated(params.chain(self.ellipsis()));
        let result = format!("{} {}", self.attrs_at(AttrPosition::Return), self.ret);
        let (linkage, name) = (spell_linkage(self.linkage), quote(&self.name));
        write!(out, "{linkage}{} @{name}({params}){}", result.trim_start(), self.attrs_at(AttrPosition::Function))
    }
}
