//! What is known about intrinsics and the C library.
//!
//! A row applies to a declaration with its name and shape, and only adds to what is written. The C rows hold for
//! every conforming library, so none says more about `errno`, locales or `FILE`s than the standard does. One
//! `nobuiltin` call, or one function compiled with `-fno-builtin`, turns a row off for the whole module. So does a
//! `strictfp` function for the rows that take floats, and an allocator of the module's own for those that allocate.

use attributor_ir::{
    Attr, AttrPosition, AttrSet, Captures, GlobalId, Id, IdVec, MemoryEffects, MemoryLocation, ModRef, Module, Type,
    TypeId,
};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::Ir;

/// Names, their shape, and what holds for the whole function.
///
/// A shape is the result, then the parameters in brackets, a letter each:
///
/// | Letter | Type | Pointee | Captured |
/// | --- | --- | --- | --- |
/// | `r`, `w`, `m` | pointer | read, written, both | no |
/// | `R`, `W`, `p` | pointer | read, written, both | maybe |
/// | `=` | pointer | written | it is the result |
/// | `a` | pointer | a fresh allocation | |
/// | `i`, `f`, `v` | integer, float, `void` | | |
///
/// `.` ends a variadic list, and `*` alone fits any signature.
struct Row(&'static str, &'static str, Effects);

struct Effects(&'static [Attr], MemoryEffects);

const READ_WRITE: ModRef = ModRef::all();
const fn only(location: MemoryLocation, access: ModRef) -> MemoryEffects {
    MemoryEffects::NONE.with(location, access)
}

const LEAF: &[Attr] = &[Attr::NoUnwind, Attr::WillReturn, Attr::NoFree, Attr::NoSync, Attr::NoCallback];
const PURE: Effects = Effects(LEAF, MemoryEffects::NONE);
const SETS_ERRNO: Effects = Effects(LEAF, only(MemoryLocation::Errno, ModRef::WRITE));
const READS_ARGS: Effects = Effects(LEAF, only(MemoryLocation::Argument, ModRef::READ));
const WRITES_ARGS: Effects = Effects(LEAF, only(MemoryLocation::Argument, ModRef::WRITE));
const USES_ARGS: Effects = Effects(LEAF, only(MemoryLocation::Argument, READ_WRITE));
const READS_LOCALE: Effects = Effects(LEAF, MemoryEffects::everywhere(ModRef::READ));
const USES_ANYTHING: Effects = Effects(LEAF, MemoryEffects::ALL);
const HIDDEN_STATE: Effects = Effects(LEAF, only(MemoryLocation::Inaccessible, READ_WRITE));
const HEAP: MemoryEffects = only(MemoryLocation::Inaccessible, READ_WRITE).with(MemoryLocation::Errno, ModRef::WRITE);
const HEAP_AND_ARGS: MemoryEffects = HEAP.with(MemoryLocation::Argument, READ_WRITE);
const ALLOCATES: Effects = Effects(&[Attr::NoUnwind, Attr::WillReturn, Attr::NoFree, Attr::NoCallback], HEAP);
const DUPLICATES: Effects = Effects(ALLOCATES.0, HEAP_AND_ARGS);
const FREES: Effects = Effects(&[Attr::NoUnwind, Attr::WillReturn, Attr::NoCallback], HEAP_AND_ARGS);
const DOES_IO: Effects = Effects(&[Attr::NoUnwind], MemoryEffects::ALL);
const LEAVES: Effects = Effects(&[Attr::NoReturn], MemoryEffects::ALL);
const TRAPS: Effects =
    Effects(&[Attr::NoReturn, Attr::NoUnwind, Attr::NoCallback], only(MemoryLocation::Inaccessible, ModRef::WRITE));

/// Named without `llvm.` and without the types that they are overloaded on.
const INTRINSICS: &[Row] = &[
    Row("abs smax smin umax umin scmp ucmp bswap bitreverse ctpop ctlz cttz fshl fshr expect ptrmask", "*", PURE),
    Row("sadd uadd ssub usub smul umul sshl ushl fptosi fptoui vector.reduce is.fpclass objectsize", "*", PURE),
    Row("fabs copysign sqrt fma fmuladd floor ceil trunc rint nearbyint round roundeven lround llround", "*", PURE),
    Row("minnum maxnum minimum maximum sin cos tan pow powi exp exp2 exp10 log log2 log10 ldexp frexp", "*", PURE),
    Row("dbg donothing threadlocal.address is.constant", "*", PURE),
    Row("assume sideeffect experimental.noalias.scope.decl", "*", HIDDEN_STATE),
    Row("memcpy memmove", "v(wrii)", USES_ARGS),
    Row("memset", "v(wiii)", WRITES_ARGS),
    Row("lifetime", "v(m)", USES_ARGS),
    Row("lifetime", "v(im)", USES_ARGS),
    Row("masked.load masked.expandload", "*", READS_ARGS),
    Row("masked.store masked.compressstore", "*", WRITES_ARGS),
    Row("masked.gather", "*", READS_LOCALE),
    Row("masked.scatter", "*", Effects(LEAF, MemoryEffects::everywhere(ModRef::WRITE))),
    Row("va_start va_end va_copy stacksave stackrestore", "*", USES_ANYTHING),
    Row("trap ubsantrap", "*", TRAPS),
];

const C_LIBRARY: &[Row] = &[
    Row("strlen", "i(r)", READS_ARGS),
    Row("strnlen", "i(ri)", READS_ARGS),
    Row("strcmp strspn strcspn", "i(rr)", READS_ARGS),
    Row("strncmp memcmp bcmp", "i(rri)", READS_ARGS),
    Row("strchr strrchr", "p(Ri)", READS_ARGS),
    Row("memchr memrchr", "p(Rii)", READS_ARGS),
    Row("strstr strpbrk", "p(Rr)", READS_ARGS),
    Row("strcpy", "p(=r)", USES_ARGS),
    Row("strncpy memcpy memmove", "p(=ri)", USES_ARGS),
    Row("stpcpy", "p(Wr)", USES_ARGS),
    Row("strcat", "p(pr)", USES_ARGS),
    Row("strncat", "p(pri)", USES_ARGS),
    Row("memset", "p(=ii)", WRITES_ARGS),
    Row("strcasecmp", "i(rr)", READS_LOCALE),
    Row("strncasecmp", "i(rri)", READS_LOCALE),
    Row("toupper tolower isalpha isalnum isspace isupper islower isxdigit isprint ispunct", "i(i)", READS_LOCALE),
    Row("atoi atol atoll", "i(r)", USES_ANYTHING),
    Row("strtol strtoul strtoll strtoull", "i(pwi)", USES_ANYTHING),
    Row("strtod strtof", "f(pw)", USES_ANYTHING),
    Row("__errno_location", "p()", PURE),
    Row("abs labs llabs isdigit", "i(i)", PURE),
    Row("fabs fabsf floor floorf ceil ceilf trunc truncf round roundf", "f(f)", PURE),
    Row("fmin fminf fmax fmaxf copysign copysignf", "f(ff)", PURE),
    Row("sqrt sqrtf cbrt sin sinf cos cosf tan tanf asin acos atan sinh cosh tanh", "f(f)", SETS_ERRNO),
    Row("exp expf exp2 expm1 log logf log2 log10 log1p", "f(f)", SETS_ERRNO),
    Row("pow powf fmod fmodf atan2 atan2f hypot", "f(ff)", SETS_ERRNO),
    Row("ldexp ldexpf", "f(fi)", SETS_ERRNO),
    Row("frexp frexpf modf modff", "f(fw)", WRITES_ARGS),
    Row("malloc", "a(i)", ALLOCATES),
    Row("calloc aligned_alloc", "a(ii)", ALLOCATES),
    Row("strdup", "a(r)", DUPLICATES),
    Row("strndup", "a(ri)", DUPLICATES),
    Row("realloc", "a(mi)", FREES),
    Row("free", "v(m)", FREES),
    Row("puts remove", "i(r)", DOES_IO),
    Row("putchar", "i(i)", DOES_IO),
    Row("printf", "i(r.)", DOES_IO),
    Row("fprintf", "i(mr.)", DOES_IO),
    Row("sprintf", "i(wr.)", DOES_IO),
    Row("snprintf", "i(wir.)", DOES_IO),
    Row("fputs", "i(rm)", DOES_IO),
    Row("fputc putc", "i(im)", DOES_IO),
    Row("fgetc getc fflush fclose feof ferror ftell", "i(m)", DOES_IO),
    Row("fread", "i(wiim)", DOES_IO),
    Row("fwrite", "i(riim)", DOES_IO),
    Row("fopen", "p(rr)", DOES_IO),
    Row("abort", "v()", LEAVES),
    Row("exit _exit _Exit", "v(i)", LEAVES),
];

/// A declaration's attributes, with those of its row added.
pub(super) struct Known {
    function: AttrSet,
    result: AttrSet,
    params: Vec<AttrSet>,
}

impl Known {
    #[inline]
    pub fn at(&self, position: AttrPosition) -> Option<&AttrSet> {
        match position {
            AttrPosition::Function => Some(&self.function),
            AttrPosition::Return => Some(&self.result),
            AttrPosition::Param(index) => self.params.get(index as usize),
        }
    }
}

pub(super) fn known_declarations(ir: &Ir<'_>) -> IdVec<GlobalId, Option<Box<Known>>> {
    let refusals = Refusals::new(ir);
    let known = |global: GlobalId| {
        ir.function(global).filter(|function| function.body.is_none())?;
        let name = std::str::from_utf8(ir.module[global].name.as_bytes()).ok()?;
        let (rows, stem) = name.strip_prefix("llvm.").map_or((C_LIBRARY, name), |stem| (INTRINSICS, stem));
        let is_intrinsic = stem.len() < name.len();
        let is_named = |listed: &str| match stem.strip_prefix(listed) {
            Some(rest) => rest.is_empty() || is_intrinsic && rest.starts_with('.') && !rest.contains("atomic"),
            None => false,
        };
        let mut named = rows.iter().filter(|row| row.0.contains(&stem[..stem.find('.').unwrap_or(stem.len())]));
        let row = named.find(|row| row.0.split(' ').any(is_named) && row.fits(ir.module, global))?;
        (is_intrinsic || !refusals.cover(ir, global, name, row)).then(|| Box::new(row.applied_to(ir, global)))
    };
    ir.module.globals().map(known).collect()
}

/// The ways in which a module says that a name is not the C library's.
struct Refusals<'m> {
    called_nobuiltin: FixedBitSet,
    /// The distinct attribute sets of its definitions.
    callers: Vec<&'m AttrSet>,
    has_own_heap: bool,
}

impl<'m> Refusals<'m> {
    fn new(ir: &Ir<'m>) -> Self {
        let mut called_nobuiltin = FixedBitSet::with_capacity(ir.module.globals().len());
        let mut sets = FxHashSet::default();
        for caller in ir.definitions() {
            sets.extend(ir.function(caller.id).map(|function| ir.module[function.attrs].function));
            let refusing = caller
                .calls()
                .iter()
                .filter(|call| caller.call_attrs(call, AttrPosition::Function).has(Attr::NoBuiltin));
            called_nobuiltin.extend(refusing.flat_map(|call| &call.targets).map(|callee| callee.index()));
        }
        let is_defined = |name| ir.module.global_named(name).is_some_and(|global| ir.module.body(global).is_some());
        let has_own_heap = ["malloc", "calloc", "realloc", "free"].into_iter().any(is_defined);
        Self { called_nobuiltin, callers: sets.into_iter().map(|set| &ir.module[set]).collect(), has_own_heap }
    }

    fn cover(&self, ir: &Ir<'_>, function: GlobalId, name: &str, row: &Row) -> bool {
        let by_name = format!("no-builtin-{name}");
        self.called_nobuiltin.contains(function.index())
            || ir.written(function, AttrPosition::Function).has(Attr::NoBuiltin)
            || self.callers.iter().any(|attrs| attrs.string("no-builtins").or(attrs.string(&by_name)).is_some())
            || row.1.contains('f') && self.callers.iter().any(|attrs| attrs.has(Attr::StrictFp))
            || self.has_own_heap && [HEAP, HEAP_AND_ARGS].contains(&row.2.1)
    }
}

impl Row {
    /// The letters of the result and of each fixed parameter.
    fn letters(&self) -> impl Iterator<Item = u8> {
        self.1.bytes().filter(|letter| !b"().*".contains(letter))
    }

    fn fits(&self, module: &Module, function: GlobalId) -> bool {
        let signature = module.signature(module[function].value_type);
        let letter_fits = |(letter, &ty): (u8, &TypeId)| match letter {
            b'v' => ty == TypeId::VOID,
            b'i' => matches!(module[ty], Type::Int(_)),
            b'f' => matches!(module[ty], Type::Float(_)),
            _ => matches!(module[ty], Type::Ptr { .. }),
        };
        self.1 == "*"
            || signature.variadic == self.1.contains('.')
                && self.letters().count() == 1 + signature.params.len()
                && self.letters().zip([&signature.ret].into_iter().chain(&signature.params)).all(letter_fits)
    }

    fn applied_to(&self, ir: &Ir<'_>, global: GlobalId) -> Known {
        let Effects(flags, memory) = self.2;
        let mut function = ir.written(global, AttrPosition::Function).clone();
        // A convergent operation may talk to other threads without touching memory.
        let is_convergent = function.has(Attr::Convergent);
        flags.iter().filter(|&&flag| !(flag == Attr::NoSync && is_convergent)).for_each(|&flag| function.insert(flag));
        function.memory = Some(function.memory.unwrap_or(MemoryEffects::ALL).intersection(memory));

        let positions = [AttrPosition::Return].into_iter().chain((0..).map(AttrPosition::Param));
        let mut sets =
            positions.zip(self.letters()).map(|(position, letter)| with_letter(ir.written(global, position), letter));
        let result = sets.next().unwrap_or_else(|| ir.written(global, AttrPosition::Return).clone());
        Known { function, result, params: sets.collect() }
    }
}

fn with_letter(written: &AttrSet, letter: u8) -> AttrSet {
    let mut attrs = written.clone();
    let added: &[Attr] = match letter {
        b'r' | b'R' => &[Attr::ReadOnly],
        b'w' | b'W' => &[Attr::WriteOnly],
        b'=' => &[Attr::WriteOnly, Attr::Returned],
        b'a' => &[Attr::NoAlias],
        _ => &[],
    };
    added.iter().for_each(|&attr| attrs.insert(attr));
    if b"rwm".contains(&letter) {
        attrs.captures = Some(Captures::NONE);
    }
    attrs
}
