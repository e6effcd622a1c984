//! The signatures of the intrinsics that analyses and code generators commonly look inside.
//!
//! An intrinsic that is not listed may have any signature, so that those of a newer LLVM still load.

use crate::{Module, Type, TypeId};

/// One letter for the result, then one for each parameter.
///
/// `v` is void, `b` is `i1`, `n` any integer, `p` any pointer, and `?` any value. `I` and `F` are integers and floats,
/// alone or in a vector, and are one and the same type wherever they stand in a signature; `P` is so for pointers.
/// `O` is a structure of an `I` and its overflow bits.
fn patterns(base: &str) -> Option<&'static [&'static str]> {
    Some(match base {
        "memcpy" | "memmove" | "memcpy.inline" => &["vppnb"],
        "memset" | "memset.inline" => &["vpnnb"],
        // LLVM 22 dropped the size.
        "lifetime.start" | "lifetime.end" => &["vp", "vnp"],
        "va_start" | "va_end" | "stackrestore" => &["vp"],
        "va_copy" | "clear_cache" => &["vpp"],
        "stacksave" | "thread.pointer" => &["p"],
        "returnaddress" | "frameaddress" => &["pn"],
        "threadlocal.address" | "launder.invariant.group" | "strip.invariant.group" => &["PP"],
        "ptrmask" => &["PP?"],
        "prefetch" => &["vpnnn"],
        "trap" | "debugtrap" | "donothing" | "sideeffect" => &["v"],
        "ubsantrap" => &["vn"],
        "assume" => &["vb"],
        "eh.typeid.for" => &["np"],
        "is.constant" => &["b?"],
        "objectsize" => &["npbbb"],
        "expect.with.probability" => &["III?"],
        "bswap" | "bitreverse" | "ctpop" => &["II"],
        "abs" | "ctlz" | "cttz" => &["IIb"],
        "smax" | "smin" | "umax" | "umin" | "expect" => &["III"],
        "sadd.sat" | "uadd.sat" | "ssub.sat" | "usub.sat" | "sshl.sat" | "ushl.sat" => &["III"],
        "scmp" | "ucmp" => &["?II"],
        "fshl" | "fshr" => &["IIII"],
        "sadd.with.overflow" | "ssub.with.overflow" | "smul.with.overflow" => &["OII"],
        "uadd.with.overflow" | "usub.with.overflow" | "umul.with.overflow" => &["OII"],
        "fabs" | "sqrt" | "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "round" | "roundeven" => &["FF"],
        "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" => &["FF"],
        "exp" | "exp2" | "exp10" | "log" | "log2" | "log10" | "canonicalize" => &["FF"],
        "pow" | "atan2" | "copysign" | "minnum" | "maxnum" | "minimum" | "maximum" => &["FFF"],
        "fma" | "fmuladd" => &["FFFF"],
        "powi" | "ldexp" | "is.fpclass" => &["?F?"],
        "lround" | "llround" | "lrint" | "llrint" | "fptosi.sat" | "fptoui.sat" => &["IF"],
        _ => return None,
    })
}

/// Whether a function called `name` may have the type `signature`.
pub(super) fn fits_intrinsic(module: &Module, name: &[u8], signature: TypeId) -> bool {
    let Some(patterns) = base_name(name).and_then(patterns) else { return true };
    let signature = module.signature(signature);
    let types = || [&signature.ret].into_iter().chain(&signature.params);
    patterns.iter().any(|pattern| {
        let mut matcher = Matcher { module, bound: [None; 3] };
        !signature.variadic
            && pattern.len() == types().count()
            && pattern.bytes().zip(types()).all(|(letter, &ty)| matcher.matches(letter, ty))
    })
}

/// The name of an intrinsic without `llvm.` and without the types that it is overloaded on.
fn base_name(name: &[u8]) -> Option<&str> {
    let name = str::from_utf8(name.strip_prefix(b"llvm.")?).ok()?;
    let is_type = |rest: &str| {
        let mut numbers = ["i", "f", "p", "v", "bf", "nxv", "ppcf"].iter().filter_map(|kind| rest.strip_prefix(kind));
        numbers.any(|number| number.starts_with(|digit: char| digit.is_ascii_digit()))
    };
    let first_type = name.match_indices('.').find(|&(dot, _)| is_type(&name[dot + 1..]));
    Some(first_type.map_or(name, |(dot, _)| &name[..dot]))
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
