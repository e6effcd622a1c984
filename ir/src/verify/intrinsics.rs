//! Tells which intrinsic each declaration is, and checks the signatures of those that are commonly looked inside.
//!
//! A signature has one letter for the result, then one for each parameter, and `|` separates alternatives. `v` is void,
//! `b` is `i1`, `n` any integer, `p` any pointer, and `?` any value. `I` and `F` are integers and floats, alone or in a
//! vector, and are one and the same type wherever they stand in a signature; `P` is so for pointers. `O` is a structure
//! of an `I` and its overflow bits.

use std::cell::OnceCell;

use crate::text::{Result, abbreviate, ensure};
use crate::{GlobalKind, GlobalUses, Intrinsic, Module, Type, TypeId};

pub(crate) fn identify_intrinsics(module: &mut Module) -> Result<()> {
    let uses = OnceCell::new();
    for id in module.globals() {
        let global = &module[id];
        let Some(mut intrinsic) = global.intrinsic_name().map(Intrinsic::named) else { continue };
        let at = global.offset.0 as usize;
        ensure!(global.is_declaration(), at, "an intrinsic cannot be defined");
        if !fits(module, intrinsic, global.value_type) {
            // When LLVM upgrades the calls of an outdated intrinsic, it may leave the old declaration behind.
            let is_unused = uses.get_or_init(|| module.global_uses())[id] == GlobalUses::PUBLIC;
            ensure!(is_unused, at, "this is not the signature of `@{}`", abbreviate(global.name.as_bytes()));
            intrinsic = Intrinsic::Unknown;
        }
        if let GlobalKind::Function(function) = &mut module.globals[id].kind {
            function.intrinsic = Some(intrinsic);
        }
    }
    Ok(())
}

fn fits(module: &Module, intrinsic: Intrinsic, signature: TypeId) -> bool {
    let signature = module.signature(signature);
    let types = || [&signature.ret].into_iter().chain(&signature.params);
    let is_match = |pattern: &str| {
        let mut matcher = Matcher { module, bound: [None; 3] };
        !signature.variadic
            && pattern.len() == types().count()
            && pattern.bytes().zip(types()).all(|(letter, &ty)| matcher.matches(letter, ty))
    };
    intrinsic.signatures().is_empty() || intrinsic.signatures().split('|').any(is_match)
}

struct Matcher<'m> {
    module: &'m Module,
    /// What `I`, `F` and `P` have stood for.
    bound: [Option<TypeId>; 3],
}

impl Matcher<'_> {
    fn matches(&mut self, letter: u8, ty: TypeId) -> bool {
        let module = self.module;
        let scalar = if let Type::Vector { element, .. } = module[ty] { element } else { ty };
        let mut binds = |variable: usize| *self.bound[variable].get_or_insert(ty) == ty;
        match (letter, &module[scalar]) {
            (b'v', _) => ty == TypeId::VOID,
            (b'b', _) => ty == TypeId::I1,
            (b'?', _) => ty != TypeId::VOID,
            (b'n', Type::Int(_)) | (b'p', Type::Ptr { .. }) => ty == scalar,
            (b'I', Type::Int(_)) => binds(0),
            (b'F', Type::Float(_)) => binds(1),
            (b'P', Type::Ptr { .. }) => binds(2),
            (b'O', Type::Struct(pair)) => match *pair.fields {
                [value, overflow] => self.matches(b'I', value) && module.scalar_int_bits(overflow) == Some(1),
                _ => false,
            },
            _ => false,
        }
    }
}
