//! What is known about intrinsics and the C library.
//!
//! A row applies to a declaration with its name and shape, and only adds to what is written. The C rows hold for
//! every conforming library, so none says more about `errno`, locales or `FILE`s than the standard does. One
//! `nobuiltin` call, or one function compiled with `-fno-builtin`, turns a row off for the whole module. So does a
//! `strictfp` function for the rows that take floats, and a replacement that the function may call, such as the
//! module's own `sbrk`.

use std::sync::LazyLock;

use attributor_ir::library::{Family, Replacements};
use attributor_ir::{
    Attr, AttrPosition, AttrSet, Captures, GlobalId, Id, IdVec, Intrinsic, IntrinsicKind, MemoryEffects,
    MemoryLocation, ModRef, Module, Type, TypeId,
};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Ir, Param};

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
#[derive(Clone, Copy)]
struct Row {
    names: &'static str,
    shape: &'static str,
    effects: Effects,
}

#[derive(Clone, Copy)]
struct Effects {
    flags: &'static [Attr],
    memory: MemoryEffects,
}

const fn row(names: &'static str, shape: &'static str, effects: Effects) -> Row {
    Row { names, shape, effects }
}

const fn effects(flags: &'static [Attr], memory: MemoryEffects) -> Effects {
    Effects { flags, memory }
}

const READ_WRITE: ModRef = ModRef::all();
const fn only(location: MemoryLocation, access: ModRef) -> MemoryEffects {
    MemoryEffects::NONE.with(location, access)
}

const LEAF: &[Attr] = &[Attr::NoUnwind, Attr::WillReturn, Attr::NoFree, Attr::NoSync, Attr::NoCallback];
const PURE: Effects = effects(LEAF, MemoryEffects::NONE);
const SETS_ERRNO: Effects = effects(LEAF, only(MemoryLocation::Errno, ModRef::WRITE));
const READS_ARGS: Effects = effects(LEAF, only(MemoryLocation::Argument, ModRef::READ));
const WRITES_ARGS: Effects = effects(LEAF, only(MemoryLocation::Argument, ModRef::WRITE));
const USES_ARGS: Effects = effects(LEAF, only(MemoryLocation::Argument, READ_WRITE));
const READS_LOCALE: Effects = effects(LEAF, MemoryEffects::everywhere(ModRef::READ));
const USES_ANYTHING: Effects = effects(LEAF, MemoryEffects::ALL);
const HIDDEN_STATE: Effects = effects(LEAF, only(MemoryLocation::Inaccessible, READ_WRITE));
const HEAP: MemoryEffects = only(MemoryLocation::Inaccessible, READ_WRITE).with(MemoryLocation::Errno, ModRef::WRITE);
const HEAP_AND_ARGS: MemoryEffects = HEAP.with(MemoryLocation::Argument, READ_WRITE);
// An allocator may call back, through an `sbrk` in another file.
const ALLOCATES: Effects = effects(&[Attr::NoUnwind, Attr::WillReturn, Attr::NoFree], HEAP);
const DUPLICATES: Effects = effects(ALLOCATES.flags, HEAP_AND_ARGS);
const FREES: Effects = effects(&[Attr::NoUnwind, Attr::WillReturn], HEAP_AND_ARGS);
const DOES_IO: Effects = effects(&[Attr::NoUnwind], MemoryEffects::ALL);
const LEAVES: Effects = effects(&[Attr::NoReturn], MemoryEffects::ALL);
const TRAPS: Effects = effects(
    &[Attr::NoReturn, Attr::NoUnwind, Attr::NoCallback, Attr::NoFree, Attr::NoSync],
    only(MemoryLocation::Inaccessible, ModRef::WRITE),
);

fn intrinsic_row(intrinsic: Intrinsic, param_count: usize) -> Option<Row> {
    use Intrinsic::*;
    let (shape, effects) = match intrinsic {
        _ if let IntrinsicKind::Arithmetic | IntrinsicKind::Math | IntrinsicKind::Reduction = intrinsic.kind() => {
            ("*", PURE)
        }
        Expect | ExpectWithProbability | IsConstant | Objectsize | ThreadlocalAddress => ("*", PURE),
        DbgDeclare | DbgValue | DbgAssign | DbgLabel | Donothing => ("*", PURE),
        Assume | Sideeffect | NoaliasScopeDecl => ("*", HIDDEN_STATE),
        Memcpy | MemcpyInline | Memmove => ("v(wrii)", USES_ARGS),
        Memset | MemsetInline => ("v(wiii)", WRITES_ARGS),
        LifetimeStart | LifetimeEnd => (if param_count == 1 { "v(m)" } else { "v(im)" }, USES_ARGS),
        MaskedLoad | MaskedExpandload => ("*", READS_ARGS),
        MaskedStore | MaskedCompressstore => ("*", WRITES_ARGS),
        MaskedGather => ("*", effects(LEAF, MemoryEffects::everywhere(ModRef::READ))),
        MaskedScatter => ("*", effects(LEAF, MemoryEffects::everywhere(ModRef::WRITE))),
        VaStart | VaEnd | VaCopy | Stacksave | Stackrestore => ("*", USES_ANYTHING),
        Trap | Ubsantrap => ("*", TRAPS),
        _ => return None,
    };
    Some(row(intrinsic.name(), shape, effects))
}

const C_LIBRARY: &[Row] = &[
    row("strlen", "i(r)", READS_ARGS),
    row("strnlen", "i(ri)", READS_ARGS),
    row("strcmp strspn strcspn", "i(rr)", READS_ARGS),
    row("strncmp memcmp bcmp", "i(rri)", READS_ARGS),
    row("strchr strrchr", "p(Ri)", READS_ARGS),
    row("memchr memrchr", "p(Rii)", READS_ARGS),
    row("strstr strpbrk", "p(Rr)", READS_ARGS),
    row("strcpy", "p(=r)", USES_ARGS),
    row("strncpy memcpy memmove", "p(=ri)", USES_ARGS),
    row("stpcpy", "p(Wr)", USES_ARGS),
    row("strcat", "p(pr)", USES_ARGS),
    row("strncat", "p(pri)", USES_ARGS),
    row("memset", "p(=ii)", WRITES_ARGS),
    row("strcoll", "i(rr)", USES_ANYTHING),
    row("localeconv", "p()", USES_ANYTHING),
    row("strcasecmp", "i(rr)", READS_LOCALE),
    row("strncasecmp", "i(rri)", READS_LOCALE),
    row("toupper tolower isalpha isalnum isspace isupper islower isxdigit isprint ispunct", "i(i)", READS_LOCALE),
    row("atoi atol atoll", "i(r)", USES_ANYTHING),
    row("strtol strtoul strtoll strtoull", "i(pwi)", USES_ANYTHING),
    row("strtod strtof", "f(pw)", USES_ANYTHING),
    row("__errno_location", "p()", PURE),
    row("abs labs llabs isdigit", "i(i)", PURE),
    row("fabs fabsf floor floorf ceil ceilf trunc truncf round roundf", "f(f)", PURE),
    row("fmin fminf fmax fmaxf copysign copysignf", "f(ff)", PURE),
    row("sqrt sqrtf cbrt sin sinf cos cosf tan tanf asin acos atan sinh cosh tanh", "f(f)", SETS_ERRNO),
    row("exp expf exp2 expm1 log logf log2 log10 log1p", "f(f)", SETS_ERRNO),
    row("pow powf fmod fmodf atan2 atan2f hypot", "f(ff)", SETS_ERRNO),
    row("ldexp ldexpf", "f(fi)", SETS_ERRNO),
    row("frexp frexpf modf modff", "f(fw)", WRITES_ARGS),
    row("malloc", "a(i)", ALLOCATES),
    row("calloc aligned_alloc", "a(ii)", ALLOCATES),
    row("strdup", "a(r)", DUPLICATES),
    row("strndup", "a(ri)", DUPLICATES),
    row("realloc", "a(mi)", FREES),
    row("free", "v(m)", FREES),
    row("puts remove", "i(r)", DOES_IO),
    row("putchar", "i(i)", DOES_IO),
    row("printf", "i(r.)", DOES_IO),
    row("fprintf", "i(mr.)", DOES_IO),
    row("sprintf", "i(wr.)", DOES_IO),
    row("snprintf", "i(wir.)", DOES_IO),
    row("fputs", "i(rm)", DOES_IO),
    row("fputc putc", "i(im)", DOES_IO),
    row("fgetc getc fflush fclose feof ferror ftell", "i(m)", DOES_IO),
    row("fread", "i(wiim)", DOES_IO),
    row("fwrite", "i(riim)", DOES_IO),
    row("fopen", "p(rr)", DOES_IO),
    row("abort", "v()", LEAVES),
    row("exit _exit _Exit", "v(i)", LEAVES),
];

/// A declaration's attributes, with those of its row added.
pub(super) struct Known {
    function: AttrSet,
    result: AttrSet,
    params: Vec<AttrSet>,
}

impl Known {
    /// Headers call parameters `nonnull` that programs test all the same, and an empty `llvm.memcpy` may pass null.
    fn without_nonnull(ir: &Ir<'_>, global: GlobalId) -> Self {
        let mut params: Vec<_> = ir.params(global).map(|param| ir.written(global, param.position()).clone()).collect();
        params.iter_mut().for_each(|attrs| attrs.remove(Attr::NonNull));
        Self { params, ..Self::written(ir, global) }
    }

    /// Nothing, if the function has no reference that is not known to be kept anyway.
    fn with_borrows(ir: &Ir<'_>, global: GlobalId) -> Option<Self> {
        let written = |param: Param| ir.written(global, param.position());
        let gains = |param| !written(param).has(Attr::ReadOnly) && ir.is_borrowed(param);
        let attrs = |param| {
            let mut attrs = written(param).clone();
            gains(param).then(|| attrs.insert(Attr::NoFree));
            attrs
        };
        let params = || ir.params(global).map(attrs).collect();
        ir.params(global).any(gains).then(|| Self { params: params(), ..Self::written(ir, global) })
    }

    fn written(ir: &Ir<'_>, global: GlobalId) -> Self {
        let [function, result] =
            [AttrPosition::Function, AttrPosition::Return].map(|at| ir.written(global, at).clone());
        Self { function, result, params: Vec::new() }
    }

    #[inline]
    pub fn at(&self, position: AttrPosition) -> Option<&AttrSet> {
        match position {
            AttrPosition::Function => Some(&self.function),
            AttrPosition::Return => Some(&self.result),
            AttrPosition::Param(index) => self.params.get(index as usize),
        }
    }
}

static C_ROWS: LazyLock<FxHashMap<&[u8], Row>> = LazyLock::new(|| {
    C_LIBRARY.iter().flat_map(|&row| row.names.split(' ').map(move |name| (name.as_bytes(), row))).collect()
});

/// Whether `name` is one of the C library's.
pub(super) fn lists(name: &[u8]) -> bool {
    C_ROWS.contains_key(name)
}

pub(super) fn known_declarations(ir: &Ir<'_>) -> IdVec<GlobalId, Option<Box<Known>>> {
    let (refusals, replacements) = (Refusals::new(ir), Replacements::new(ir.module));
    let known = |global: GlobalId| {
        if ir.function(global)?.body.is_some() {
            let keeps_its_checks = ir.written(global, AttrPosition::Function).has(Attr::OptNone);
            let may_get_null = ir.reads_source() && (keeps_its_checks || replacements.contains(global));
            let known = may_get_null.then(|| Known::without_nonnull(ir, global));
            return known.or_else(|| Known::with_borrows(ir, global)).map(Box::new);
        }
        let calls_back = |family| replacements.called_by(family).next().is_some();
        let listed = || row_of(ir, global, &refusals).map(|row| row.applied_to(ir, global));
        if !Family::of_function(ir.module, global).is_some_and(calls_back) {
            return listed().map(Box::new);
        }
        // An intrinsic keeps its meaning whoever implements it.
        let is_intrinsic = ir.module[global].is_intrinsic();
        let mut known = is_intrinsic.then(listed).flatten().unwrap_or_else(|| Known::written(ir, global));
        known.function.remove(Attr::NoCallback);
        if !is_intrinsic {
            // What an optimiser has written here, it has assumed of the library alone.
            [Attr::NoFree, Attr::NoSync, Attr::WillReturn].into_iter().for_each(|attr| known.function.remove(attr));
            known.function.memory = None;
        }
        Some(Box::new(known))
    };
    ir.module.globals().map(known).collect()
}

fn row_of(ir: &Ir<'_>, global: GlobalId, refusals: &Refusals<'_>) -> Option<Row> {
    let fits = |row: &Row| row.fits(ir.module, global);
    if let Some(intrinsic) = ir.module[global].intrinsic() {
        return intrinsic_row(intrinsic, ir.param_types(global).len()).filter(fits);
    }
    let name = str::from_utf8(ir.module[global].name.as_bytes()).ok()?;
    C_ROWS.get(name.as_bytes()).copied().filter(|row| fits(row) && !refusals.cover(ir, global, name, row))
}

/// The ways in which a module says that a name is not the C library's.
struct Refusals<'m> {
    called_nobuiltin: FixedBitSet,
    /// The distinct attribute sets of its definitions.
    callers: Vec<&'m AttrSet>,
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
        Self { called_nobuiltin, callers: sets.into_iter().map(|set| &ir.module[set]).collect() }
    }

    fn cover(&self, ir: &Ir<'_>, function: GlobalId, name: &str, row: &Row) -> bool {
        let by_name = format!("no-builtin-{name}");
        self.called_nobuiltin.contains(function.index())
            || ir.written(function, AttrPosition::Function).has(Attr::NoBuiltin)
            || self.callers.iter().any(|attrs| attrs.string("no-builtins").or(attrs.string(&by_name)).is_some())
            || row.shape.contains('f') && self.callers.iter().any(|attrs| attrs.has(Attr::StrictFp))
    }
}

impl Row {
    /// The letters of the result and of each fixed parameter.
    fn letters(&self) -> impl Iterator<Item = u8> {
        self.shape.bytes().filter(|letter| !b"().*".contains(letter))
    }

    fn fits(&self, module: &Module, function: GlobalId) -> bool {
        let signature = module.signature(module[function].value_type);
        let letter_fits = |(letter, &ty): (u8, &TypeId)| match letter {
            b'v' => ty == TypeId::VOID,
            b'i' => matches!(module[ty], Type::Int(_)),
            b'f' => matches!(module[ty], Type::Float(_)),
            _ => matches!(module[ty], Type::Ptr { .. }),
        };
        self.shape == "*"
            || signature.variadic == self.shape.contains('.')
                && self.letters().count() == 1 + signature.params.len()
                && self.letters().zip([&signature.ret].into_iter().chain(&signature.params)).all(letter_fits)
    }

    fn applied_to(&self, ir: &Ir<'_>, global: GlobalId) -> Known {
        let Effects { flags, memory } = self.effects;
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
