//! What the standard libraries do with the pointers that they are given.
//!
//! A row says only what the language's standard or POSIX does. Any other function is foreign code.

use std::ops::Range;
use std::sync::LazyLock;

use attributor_ir::library::Family;
use attributor_ir::{AttrPosition, Constant, GlobalId, IdVec, Module, Operand, TypeId, Value};
use rustc_hash::FxHashMap;

use super::Builder;
use super::memory::Pointer;
use crate::names;
use crate::program::linkage::has_operating_system;
use crate::program::pointers::Offsets;
use crate::program::pointers::sets::Flags;
use crate::program::pointers::template::{Access, Callee, Change, Local, Rule, Seed, Step, Var, Words};

/// A letter for the result, a colon, and a letter for each parameter up to the last that matters.
///
/// | Result | | Parameter | |
/// | --- | --- | --- | --- |
/// | `n` | a number | `-` | a number, or text that is only read |
/// | `0` | the first argument | `w` | filled with numbers or text |
/// | `+` | within the first argument | `i`, `o` | filled from outside; sent outside |
/// | `a` | a new object | `c` | filled from the next argument, to the length after that |
/// | `r` | a new object, or the first argument | `e` | set to point within the first argument |
/// | `x` | foreign | `f` | a format for the variadic arguments |
/// | | | `s`, `b` | an array that is sorted or searched; `k` is the comparison |
/// | | | `x` | kept |
type Letters = &'static str;

#[derive(Clone, Copy)]
pub(in crate::program::pointers) enum Model {
    Row(Letters),
    /// A member of `std::string`, which touches its string operands and their characters, and keeps no pointer.
    String(GlobalId),
    /// It rearranges the links between the nodes of a `std::map` or `std::list`, which are these words of each.
    Links {
        first: u32,
        count: u32,
    },
}

const ROWS: &[(&str, &str)] = &[
    ("0:c", "memcpy memmove __memcpy_chk __memmove_chk __aeabi_memcpy __aeabi_memcpy4 __aeabi_memcpy8"),
    ("0:c", "__aeabi_memmove __aeabi_memmove4 __aeabi_memmove8"),
    ("0:", "memset __memset_chk bzero explicit_bzero __aeabi_memset __aeabi_memclr __aeabi_memclr4 __aeabi_memclr8"),
    ("n:", "memcmp bcmp strlen strnlen strcmp strncmp strcasecmp strncasecmp strcoll strspn strcspn atoi atol atof"),
    ("n:", "free puts perror fputs remove rename unlink rmdir mkdir access open open64 exit _exit"),
    ("n:", "__assert_func __assert_fail __assert __assert_no_args"),
    ("n:-x", "longjmp _longjmp __longjmp_chk siglongjmp"),
    ("n:", "_ZdlPv _ZdlPvj _ZdlPvm _ZdaPv _ZdaPvj _ZdaPvm __rust_dealloc __cxa_guard_acquire __cxa_guard_release"),
    ("n:", "pthread_mutex_init pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock pthread_mutex_destroy"),
    ("n:", "pthread_cond_init pthread_cond_wait pthread_cond_signal pthread_cond_broadcast pthread_cond_destroy"),
    ("n:", "setjmp _setjmp __sigsetjmp sigsetjmp"),
    ("+:", "memchr memrchr strchr strrchr strstr strpbrk"),
    ("0:w", "strcpy strncpy strcat strncat __strcpy_chk __strncpy_chk getcwd"),
    ("+:w", "stpcpy stpncpy"),
    ("n:w", "strlcpy strlcat strftime time gettimeofday"),
    ("n:-w", "stat stat64 lstat lstat64 fstat fstat64 readlink clock_gettime"),
    ("n:-e", "strtol strtoul strtoll strtoull strtod strtof strtold __isoc23_strtol __isoc23_strtoul"),
    ("a:", "malloc calloc aligned_alloc memalign strdup strndup __rust_alloc __rust_alloc_zeroed"),
    ("a:", "_Znwj _Znwm _Znaj _Znam _ZnwjRKSt9nothrow_t _ZnwmRKSt9nothrow_t _ZnajRKSt9nothrow_t _ZnamRKSt9nothrow_t"),
    ("r:", "realloc reallocarray __rust_realloc"),
    ("x:", "getenv fopen fopen64"),
    ("n:-i", "read pread pread64 recv"),
    ("n:-o", "write pwrite pwrite64 send"),
    ("n:i--x", "fread"),
    ("n:o--x", "fwrite"),
    ("0:i-x", "fgets"),
    ("n:f", "printf iprintf"),
    ("n:xf", "fprintf"),
    ("n:wf", "sprintf"),
    ("n:w-f", "snprintf"),
    ("n:s--k", "qsort"),
    ("-:-b--k", "bsearch"),
];

/// The starts of the names of `std::string`'s members, after `_ZN` or `_ZNK`, in libstdc++ and libc++.
const STRINGS: [&str; 2] = [
    "St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE",
    "St3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE",
];

static MODELS: LazyLock<FxHashMap<&str, Model>> = LazyLock::new(|| {
    ROWS.iter().flat_map(|&(model, names)| names.split(' ').map(move |name| (name, Model::Row(model)))).collect()
});

impl Model {
    pub(super) const COPY: Self = Self::Row("0:c");

    fn of_cxx(function: GlobalId, symbol: &str) -> Option<Self> {
        let member = symbol.strip_prefix("_ZNK").or(symbol.strip_prefix("_ZN")).unwrap_or_default();
        match () {
            _ if STRINGS.iter().any(|class| member.starts_with(class)) => Some(Self::String(function)),
            _ if member.starts_with("St8__detail15_List_node_base") => Some(Self::Links { first: 0, count: 2 }),
            _ if symbol.starts_with("_ZSt") && symbol.contains("St18_Rb_tree_node_base") => {
                Some(Self::Links { first: 1, count: 3 })
            }
            _ => None,
        }
    }

    /// The model of each global that stands for one of the library's functions.
    pub(in crate::program::pointers) fn of_each(module: &Module) -> IdVec<GlobalId, Option<Self>> {
        let is_hosted = module.attr_sets().all(|set| module[set].string("no-builtins").is_none());
        let has_system = is_hosted && has_operating_system(module);
        let model = |function: GlobalId| {
            let global = &module[function];
            let symbol = str::from_utf8(global.name.as_bytes()).ok().filter(|_| global.as_function().is_some())?;
            if !global.is_declaration() {
                // Compilers call these, so a program's own must do the same. Their bodies would blur every copy.
                return (matches!(symbol, "memcpy" | "memmove") && !global.linkage.is_local()).then_some(Self::COPY);
            }
            // A namesake has other parameters, or lies in another file of a program that is not hosted.
            let family = Family::of_function(module, function);
            let is_standard = match family {
                Some(Family::Copy | Family::Move | Family::Fill | Family::Text | Family::Heap) => true,
                Some(family) if family.is_of_the_system() => has_system,
                Some(_) => is_hosted,
                None => Family::of_symbol(symbol).is_none() && (is_hosted || symbol.starts_with('_')),
            };
            let shim = symbol.contains("__rust_").then(|| names::demangle_rust(symbol)).flatten();
            let listed = MODELS.get(shim.as_deref().map_or(symbol, |path| path.trim_start_matches("__rustc::")));
            let count = module.signature(global.value_type).params.len();
            let fits = |model: &Self| !matches!(model, Self::Row(row) if row.ends_with('k') && count + 2 != row.len());
            listed
                .copied()
                .filter(fits)
                .or(Self::of_cxx(function, symbol))
                .or((family == Some(Family::Maths)).then_some(Self::Row("n:www")))
                .filter(|_| is_standard)
        };
        module.globals().map(model).collect()
    }
}

/// Whether `module` can read back a number that it has printed.
pub(in crate::program::pointers) fn parses_numbers(module: &Module) -> bool {
    let is_a_parser = |name: &str| ["strto", "atoi", "atol", "scanf"].iter().any(|part| name.contains(part));
    module.globals().any(|it| module[it].is_declaration() && is_a_parser(&module[it].name.to_string()))
}

#[derive(Clone, Copy)]
pub(super) struct Argument {
    pub pointer: Pointer,
    pub ty: TypeId,
    /// Unknown if the call is through a pointer.
    pub value: Option<Value>,
}

impl Builder<'_> {
    pub(super) fn apply(&mut self, model: Model, args: &[Argument], result: Words) {
        match model {
            Model::Row(letters) => self.apply_row(letters, args, result),
            Model::String(member) => self.use_strings(member, args, result),
            Model::Links { first, count } => self.relink(first..first + count, args, result),
        }
    }

    fn use_strings(&mut self, member: GlobalId, args: &[Argument], result: Words) {
        let ir = self.subject.ir;
        let writes_characters = self.module[member].name.as_bytes().windows(2).any(|code| code == b"Pc");
        for (index, &Argument { pointer, ty, .. }) in (0..).zip(args) {
            let attrs = ir.written(member, AttrPosition::Param(index));
            let size = attrs.sret.and_then(|ty| self.module.layout(ty)).map_or(attrs.dereferenceable, |it| it.size);
            if let Ok(size @ 1..) = u32::try_from(size) {
                // With a foreign buffer, the characters that inlined members read and write are accounted for too.
                let access = Access { size: Some(size), ..Access::of_bytes(pointer.step) };
                self.rule(pointer.base, Rule::Store { value: Var::FOREIGN, access });
                self.flow(pointer.base, result.first, Change::Step(pointer.step));
            } else if ir.is_pointer(ty) {
                self.read_onwards(pointer, Var::OUTSIDE);
                if writes_characters {
                    self.write_onwards(pointer, Var::FOREIGN);
                }
            }
        }
        self.seed_all(result, Flags::FOREIGN);
    }

    fn relink(&mut self, words: Range<u32>, args: &[Argument], result: Words) {
        let (nodes, word) = (self.new_var(), self.subject.word);
        args.iter().for_each(|arg| self.flow(arg.pointer.base, nodes, Change::Step(arg.pointer.step)));
        let step = Step::by(Offsets::exactly((words.start * word).into()));
        let access = Access { size: Some(words.len() as u32 * word), is_of_a_pointer: true, ..Access::of_bytes(step) };
        self.rule(nodes, Rule::Load { to: nodes, access });
        self.rule(nodes, Rule::Store { value: nodes, access });
        self.flow(nodes, result.first, Change::None);
    }

    fn apply_row(&mut self, model: Letters, args: &[Argument], result: Words) {
        let first = args.first().map_or(Var::NOTHING.into(), |arg| arg.pointer);
        for (index, (letter, arg)) in model[2..].bytes().zip(args).enumerate() {
            match (letter, &args[index + 1..]) {
                (b'-', _) => {}
                (b'w', _) if !self.subject.ir.is_pointer(arg.ty) => {}
                (b'w', _) => self.write_onwards(arg.pointer, Var::NUMBER),
                (b'i', _) => self.write_onwards(arg.pointer, Var::FOREIGN),
                (b'o', _) => self.read_onwards(arg.pointer, Var::OUTSIDE),
                (b'c', [from, length, ..]) => self.copy_memory(arg.pointer, from.pointer, self.size(length)),
                (b'e', _) => {
                    let (value, size) = (self.moved(first, Step::ONWARDS), Some(self.subject.word));
                    let access = Access { size, is_of_a_pointer: true, ..Access::of_bytes(arg.pointer.step) };
                    self.rule(arg.pointer.base, Rule::Store { value, access });
                }
                (b'f', variadic) => self.format(arg, variadic),
                (b's', [_, size, compare]) => {
                    let element = self.element(arg.pointer, self.size(size));
                    self.copy_memory(element.into(), element.into(), self.size(size));
                    self.compare(compare.pointer.base, element, element);
                }
                (b'b', [_, size, compare]) => {
                    let (key, element) = (self.moved(first, Step::NONE), self.element(arg.pointer, self.size(size)));
                    self.compare(compare.pointer.base, key, element);
                    self.flow(element, result.first, Change::None);
                }
                (b'k', _) => {}
                _ => self.escape(arg.pointer.base.into()),
            }
        }
        let kind = model.as_bytes()[0];
        match kind {
            _ if result.count == 0 => {}
            b'n' => self.seed_all(result, Flags::NUMBER),
            b'0' | b'r' => self.flow(first.base, result.first, Change::Step(first.step)),
            b'+' => self.flow(first.base, result.first, Change::Step(first.step.then(Step::ONWARDS))),
            b'a' | b'-' => {}
            _ => self.seed_all(result, Flags::FOREIGN),
        }
        if let b'a' | b'r' = kind {
            let object = self.template.locals.push(Local::Heap(self.at));
            self.seed(result.first, Seed::Local(object));
        }
    }

    fn size(&self, length: &Argument) -> Option<u32> {
        let &Constant::Int(bytes) = self.module.constant(length.value?)? else { return None };
        bytes.try_into().ok()
    }

    fn moved(&mut self, pointer: Pointer, step: Step) -> Var {
        let moved = self.new_var();
        self.flow(pointer.base, moved, Change::Step(pointer.step.then(step)));
        moved
    }

    /// An address that is printed may be read back. A string's is not printed.
    fn format(&mut self, format: &Argument, args: &[Argument]) {
        let text = format.value.and_then(|value| match value.kind() {
            Operand::Global(global) if self.subject.is_text(global) => {
                self.module.constant(self.module[global].initializer()?)
            }
            _ => None,
        });
        let conversion =
            |rest: &[u8]| rest.iter().copied().find(|letter| !b"0123456789$#+-. *'hljztL".contains(letter));
        let only_reads_pointers = matches!(text, Some(Constant::Bytes(text))
            if !text.split(|&byte| byte == b'%').skip(1).any(|rest| matches!(conversion(rest), Some(b'p' | b'n'))));
        for arg in args {
            if !only_reads_pointers || self.subject.parses_numbers && !self.subject.ir.is_pointer(arg.ty) {
                self.escape(arg.pointer.base.into());
            }
        }
    }

    /// Any element of `array`.
    fn element(&mut self, array: Pointer, size: Option<u32>) -> Var {
        self.moved(array, Step::by(Offsets::FORWARD.times(size.unwrap_or(1).into())))
    }

    fn compare(&mut self, comparison: Var, first: Var, second: Var) {
        // No signature is this one, so the arguments are matched by position.
        self.call(Callee::Through(comparison), TypeId::VOID, &[first, second], Words::NONE, true);
    }
}
