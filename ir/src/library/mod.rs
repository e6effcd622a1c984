//! The C library and the compiler's helpers: which names are theirs, and how they lead back into a program.
//!
//! A program that defines `sbrk`, `write` or `memcpy` replaces a part of the library, and the rest of the library calls
//! the replacement. So does the code that a compiler makes of an intrinsic or a division. The names are grouped into
//! families, and a function is taken to call whatever any library's version of any member of its family might.
//!
//! ```
//! use attributor_ir::Module;
//! use attributor_ir::library::{Family, Replacements};
//!
//! let module = Module::parse("declare ptr @malloc(i32)  define ptr @_sbrk(i32 %size) { ret ptr null }")?;
//! let [malloc, sbrk] = ["malloc", "_sbrk"].map(|name| module.global_named(name).unwrap());
//! assert_eq!(Family::of_function(&module, malloc), Some(Family::Heap));
//! assert!(Replacements::new(&module).called_by(Family::Heap).eq([sbrk]));
//! # Ok::<(), attributor_ir::ParseError>(())
//! ```

mod atomics;
mod helpers;
mod names;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use self::atomics::atomic_helper;
use crate::{Global, GlobalId, Linkage, Module, Type};

/// Library functions that have the same needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Family {
    /// The helpers that divide integers.
    Division,
    /// The helpers that multiply and shift long integers, and count bits.
    Integer,
    /// The helpers that compute with floats.
    Float,
    /// The helpers for atomic operations.
    Atomic,
    /// Whatever finds `errno` and thread-local variables.
    ThreadState,
    /// `memcpy`.
    Copy,
    /// `memmove`.
    Move,
    /// `memset`.
    Fill,
    /// Those functions of `string.h`, `ctype.h` and `stdlib.h` that only compute.
    Text,
    /// All of libm.
    Maths,
    /// `sbrk` and `mmap`.
    Pages,
    /// Mutexes, semaphores and condition variables.
    Lock,
    /// The other system calls.
    System,
    /// `malloc` and `free`.
    Heap,
    /// Functions such as `snprintf`, `strtod` and `strtok`, which allocate in some libraries.
    Conversion,
    /// Standard I/O that takes no `FILE`.
    Console,
    /// Standard I/O on a `FILE`.
    Stream,
    /// Any other reserved name, such as `__malloc_lock`, by which a library lets a program supply a part of it.
    Hook,
}

#[derive(Clone, Copy)]
struct Member {
    family: Family,
    shape: Shape,
}

/// What tells a library function from a namesake.
#[derive(Clone, Copy)]
enum Shape {
    Params(usize),
    HasFloats,
    /// Its name is too odd for one.
    Any,
}

static MEMBERS: LazyLock<FxHashMap<&str, Member>> = LazyLock::new(|| {
    let of_maths = Member { family: Family::Maths, shape: Shape::HasFloats };
    let mut members: FxHashMap<_, _> = names::MATHS.split(' ').map(|name| (name, of_maths)).collect();
    for (family, list) in names::FAMILIES {
        let mut shape = Shape::Any;
        for word in list.split(' ') {
            match word.parse() {
                Ok(count) => shape = Shape::Params(count),
                Err(_) => _ = members.insert(word, Member { family, shape }),
            }
        }
    }
    members
});

impl Member {
    /// The member that headers may turn into `symbol`.
    fn named(symbol: &str) -> Option<Self> {
        let name = ["__isoc99_", "__isoc23_"].iter().find_map(|prefix| symbol.strip_prefix(prefix)).unwrap_or(symbol);
        let without = |suffix| MEMBERS.get(name.strip_suffix(suffix)?);
        let of_floats = |suffix| without(suffix).filter(|member| member.family == Family::Maths);
        let listed = MEMBERS.get(name).or_else(|| without("64")).or_else(|| without("_unlocked"));
        let listed = listed.or_else(|| of_floats("f")).or_else(|| of_floats("l"));
        listed.copied().or_else(|| Some(Self { family: helpers::family_of(symbol)?, shape: Shape::Any }))
    }
}

impl Family {
    /// The family of the function that `function` declares, or of those that an intrinsic may become calls of.
    pub fn of_function(module: &Module, function: GlobalId) -> Option<Self> {
        let global = &module[function];
        global.as_function().filter(|_| global.is_declaration())?;
        let (symbol, signature) = (symbol_of(global)?, module.signature(global.value_type));
        if let Some(intrinsic) = global.intrinsic() {
            return helpers::family_of_intrinsic(module, intrinsic, signature);
        }
        let member = Member::named(symbol)?;
        let fits = match member.shape {
            // A structure is returned through a further parameter.
            Shape::Params(count) => {
                count == signature.params.len() || symbol.ends_with("div") && count + 1 == signature.params.len()
            }
            Shape::HasFloats => {
                !signature.variadic
                    && signature.params.iter().chain([&signature.ret]).any(|&ty| helpers::has_floats(module, ty))
            }
            Shape::Any => true,
        };
        fits.then_some(member.family)
    }

    /// The family of the library function called `symbol`.
    pub fn of_symbol(symbol: &str) -> Option<Self> {
        Member::named(symbol).map(|member| member.family)
    }

    /// The family in which a public function called `symbol` replaces, wraps or supports a member.
    pub(crate) fn replaced_by(symbol: &str) -> Option<Self> {
        // Newlib's `write` calls `_write_r`, which calls `_write`.
        let stem = symbol.strip_prefix("__wrap_").unwrap_or(symbol).trim_start_matches('_');
        let spellings = [symbol, stem, stem.strip_suffix("_r").unwrap_or(stem)];
        let starts_with_any = |starts: &str| starts.split(' ').any(|start| symbol.starts_with(start));
        spellings.into_iter().find_map(Self::of_symbol).or_else(|| match () {
            _ if starts_with_any("__ieee754_ __kernel_ __math_") || symbol == "matherr" => Some(Self::Maths),
            _ if starts_with_any("__io_ _ttywrch") => Some(Self::System),
            _ if starts_with_any("__tls_get_addr __emutls_") => Some(Self::ThreadState),
            _ if starts_with_any(names::OF_THE_PROCESS) || starts_with_any("__wrap_") => None,
            _ => (symbol.starts_with("__") || symbol.starts_with('_') && symbol.ends_with("_r")).then_some(Self::Hook),
        })
    }

    /// Whether a member of this family may call one of `other`, itself or through others.
    pub fn may_call(self, other: Self) -> bool {
        use Family::*;
        let is_helper = matches!(other, Division | Integer | Float);
        let only_computes = is_helper || matches!(other, ThreadState | Copy | Move | Fill | Text);
        let serves_the_heap = only_computes || matches!(other, Atomic | Pages | Lock | Heap | Hook);
        self == other
            || match self {
                Integer | ThreadState | Copy | Fill => false,
                Atomic => matches!(other, Lock | Copy | Text),
                Division => other == Integer,
                Float => is_helper,
                Move => other == Copy,
                Text => only_computes,
                Maths => is_helper || matches!(other, ThreadState | Copy | Fill),
                Pages | Lock | System => matches!(other, ThreadState | Hook),
                Heap => serves_the_heap,
                Conversion => serves_the_heap || other == Maths,
                Console | Stream | Hook => true,
            }
    }

    /// Whether the members are the operating system's, so that on bare metal a program brings its own.
    pub fn is_of_the_system(self) -> bool {
        matches!(self, Self::Pages | Self::Lock | Self::System)
    }

    /// The usual name of each library function, with its family, in no order.
    pub fn members() -> impl Iterator<Item = (&'static str, Self)> {
        MEMBERS.iter().map(|(&name, member)| (name, member.family))
    }
}

/// The name that `global` is linked by. A leading byte 1 only keeps the target's prefix away.
fn symbol_of(global: &Global) -> Option<&str> {
    str::from_utf8(global.name.as_bytes()).ok().map(|name| name.trim_start_matches('\u{1}'))
}

/// The family whose members may call `global`, if that is a public function of the program.
pub(crate) fn replaced_family(module: &Module, global: &Global) -> Option<Family> {
    let is_public = !global.linkage.is_local() && global.linkage != Linkage::AvailableExternally;
    let is_function = matches!(module[global.value_type], Type::Function(_));
    let symbol = symbol_of(global).filter(|_| is_public && is_function && !global.is_declaration())?;
    // Programs use these words for their own purposes, and nobody writes a stub for one that ignores its parameters.
    let is_everyday_word = matches!(symbol, "send" | "recv" | "connect" | "accept" | "bind" | "listen" | "select");
    let params = || module.signature(global.value_type).params.len();
    let is_namesake =
        is_everyday_word && matches!(Member::named(symbol)?.shape, Shape::Params(count) if count != params());
    Family::replaced_by(symbol).filter(|_| !is_namesake)
}

/// The functions of a program that the library may call by name.
#[derive(Clone, Debug, Default)]
pub struct Replacements(Vec<(Family, GlobalId)>);

impl Replacements {
    /// Those of `module`, aliases included.
    pub fn new(module: &Module) -> Self {
        Self(module.globals().filter_map(|id| Some((replaced_family(module, &module[id])?, id))).collect())
    }

    /// Whether `function` is one of them.
    pub fn contains(&self, function: GlobalId) -> bool {
        self.0.binary_search_by_key(&function, |&(_, each)| each).is_ok()
    }

    /// Those that a member of `family` may call.
    pub fn called_by(&self, family: Family) -> impl Iterator<Item = GlobalId> {
        self.0.iter().filter(move |&&(replaced, _)| family.may_call(replaced)).map(|&(_, function)| function)
    }
}
