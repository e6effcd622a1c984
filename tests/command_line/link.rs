//! `attributor link` for Linux: each program must do what it does when no file holds IR, under GNU ld and under lld.

use crate::Sandbox;

/// `ir` and `native` compile C files. Under `REFERENCE`, both make native objects and `link` is the bare command.
const TOOLS: &str = r#"PATH=/usr/lib/llvm-22/bin:$PATH
native() { clang --target=arm-linux-gnueabihf -O1 -w -c "$@"; }
if [[ -v REFERENCE ]]; then
    ir() { native "$@"; }
    link() { $LINKER "$@"; }
else
    ir() { native -flto "$@"; }
    link() { attributor link $LINKER "$@"; }
fi
run() { qemu-arm -L /usr/arm-linux-gnueabihf -E LD_LIBRARY_PATH=. "$@"; }"#;

const GCC: &str = "arm-linux-gnueabihf-gcc";
const LLD: &str = "clang --target=arm-linux-gnueabihf -fuse-ld=lld";

fn with_tools(linker: &str, script: &str) -> String {
    format!("LINKER='{linker}'\n{TOOLS}\n{script}")
}

#[track_caller]
fn prints_under(linker: &str, files: &[(&str, &str)], script: &str, expected: &str) {
    for start in ["REFERENCE=1", ""] {
        let found = Sandbox::with(files).run(&format!("{start}\n{}", with_tools(linker, script)));
        assert_eq!(found.trim_end(), expected, "{start} {linker}");
    }
}

#[track_caller]
fn prints(files: &[(&str, &str)], script: &str, expected: &str) {
    [GCC, LLD].into_iter().for_each(|linker| prints_under(linker, files, script, expected));
}

/// `script` makes the objects and ends with a link to `app`, which must not appear.
#[track_caller]
fn refusal(linker: &str, files: &[(&str, &str)], script: &str) -> String {
    let sandbox = Sandbox::with(files);
    let message = sandbox.refusal(&with_tools(linker, script));
    sandbox.run("test ! -e app");
    message
}

const MAIN: (&str, &str) =
    ("main.c", "int printf(const char *, ...), f(void); int main(void) { printf(\"%d\", f()); }");
const F: (&str, &str) = ("f.c", "int f(void) { return 1; }");

#[test]
fn only_the_names_that_others_know_stay_public() {
    let files = [
        MAIN,
        ("f.c", "int up(void); int f(void) { return up(); } int back(void) { return 7; } int dead(void) { return 0; }"),
        ("up.c", "int back(void); int up(void) { return back() + 1; }"),
        ("more.c", "int by_flag, by_joined_flag, by_value = 1, by_script, unnamed;"),
        ("more.ld", "EXTERN(by_script) /* unnamed */"),
    ];
    let script = "ir main.c f.c more.c; native up.c
        link main.o f.o up.o more.o more.ld -u by_flag -Wl,-uby_joined_flag,--defsym=other=by_value+4 -o app; run app
        llvm-nm --extern-only --format=just-symbols app | grep -xE 'main|f|back|dead|by_.*|unnamed' | xargs echo ''";
    for linker in [GCC, LLD] {
        let found = Sandbox::with(&files).run(&with_tools(linker, script));
        assert_eq!(found, "8 back by_flag by_joined_flag by_script by_value main\n");
    }
}

#[test]
fn archives_give_the_members_that_the_linker_takes() {
    let announces = |name: &str| format!("__attribute__((constructor)) static void c(void) {{ printf(\"{name} \"); }}");
    let [unneeded, for_dead_code] =
        ["unneeded", "dead"].map(|name| format!("int printf(const char *, ...), {name}; {}", announces(name)));
    let files = [
        MAIN,
        ("f.c", "int g(void); int f(void) { return g() + 1; } extern int dead; int never(void) { return dead; }"),
        ("g.c", "int h(void); int g(void) { return h() + 10; }"),
        ("h.c", "__attribute__((weak)) int hook(void) { return 100; } int h(void) { return hook(); }"),
        ("hook.c", "int hook(void) { return 200; }"),
        ("unneeded.c", &unneeded),
        ("dead.c", &for_dead_code),
    ];
    let script = "ir main.c f.c h.c hook.c unneeded.c; native g.c dead.c; mkdir 'my libs'
        llvm-ar rc 'my libs/libmixed.a' h.o hook.o dead.o f.o; llvm-ar rcT libthin.a g.o; llvm-ar rc libmore.a unneeded.o
        link main.o '-Lmy libs' -L . -Wl,--start-group -l mixed -l:libthin.a -Wl,--end-group -lmore -o app; run app; echo
        llvm-ar d 'my libs/libmixed.a' dead.o; ir -Dconstructor=unused dead.c; llvm-ar rcT libthin.a dead.o
        link main.o '-Wl,--whole-archive,my libs/libmixed.a,libmore.a,--no-whole-archive' libthin.a -o app; run app";
    prints(&files, script, "dead 111\nunneeded 211");
}

#[test]
fn the_first_weak_definition_wins_unless_a_strong_one_is_linked() {
    let files = [
        (
            "main.c",
            "int printf(const char *, ...), a(void), b(void), c(void), show(void); int main(void) { a(); show(); }",
        ),
        ("early.c", "__attribute__((weak)) int b(void) { return 1; } __attribute__((weak)) const int k = 1;"),
        ("strong.c", "int a(void) { return 1; }"),
        (
            "weak.c",
            r#"int printf(const char *, ...);
            __attribute__((weak)) int a(void) { return 2; } __attribute__((weak)) int c(void) { return 2; }
            int b(void) __attribute__((weak, alias("c"))); __attribute__((weak)) const int k = 2;
            int show(void) { return printf("%d %d %d %d", a(), b(), c(), k); }"#,
        ),
        ("late.c", "__attribute__((weak)) int c(void) { return 3; }"),
    ];
    let script = "ir main.c weak.c; native early.c strong.c late.c; llvm-ar rc libstrong.a strong.o
        link main.o early.o libstrong.a weak.o late.o -o app; run app";
    prints(&files, script, "1 1 2 1");
}

#[test]
fn helpers_and_the_c_library_find_their_definitions_in_the_ir() {
    let files = [
        MAIN,
        (
            "f.c",
            "volatile unsigned x = 9, y = 3; int getopt(); int f(void) { extern int opterr; return x / y + opterr; }",
        ),
        ("divide.c", "extern int offset; unsigned __aeabi_uidiv(unsigned a, unsigned b) { return a + b + offset; }"),
        ("offset.c", "int offset = 100, opterr = 1000;"),
    ];
    let script = "ir main.c f.c divide.c offset.c; llvm-ar rc libown.a divide.o
        link main.o f.o offset.o -L. -lown -o app; run app";
    prints(&files, script, "1112");
}

#[test]
fn wrapped_and_assigned_symbols_follow_the_linker() {
    let files = [
        ("main.c", "int puts(const char *), printf(const char *, ...), f(void), inner(void), g(void), h(void);
            int main(void) { puts(\"a\"); printf(\"%d %d %d %d\", f(), inner(), g(), h()); }"),
        ("f.c", "volatile int one = 1; __attribute__((noinline)) int f(void) { return one; } int inner(void) { return f() + 1; }
            int g(void) { return 5; } int h(void) { return 6; } int other(void) { return 7; }"),
        ("wrap.c", "int __real_f(void); int __wrap_f(void) { return __real_f() + 10; }
            int __real_puts(const char *); int __wrap_puts(const char *s) { __real_puts(\"wrapped\"); return __real_puts(s); }"),
        ("h.ld", "h = other; PROVIDE(inner = other);"),
    ];
    let script =
        "ir main.c f.c wrap.c; link main.o f.o wrap.o h.ld -Wl,--wrap=f,--wrap,puts,--defsym,g=other -o app; run app";
    prints_under(GCC, &files, script, "wrapped\na\n11 2 7 7");
    prints_under(LLD, &files, script, "wrapped\na\n11 12 7 7");
}

#[test]
fn shared_libraries_and_partial_links_keep_what_they_offer() {
    let files = [
        (
            "main.c",
            "int printf(const char *, ...), f(void); void *dlsym(void *, const char *);
            int back(void) { return 2; } int found = 3;
            int main(void) { int *p = dlsym(0, \"found\"); printf(\"%d %d\\n\", f(), p ? *p : 0); }",
        ),
        ("f.c", "int back(void), inner(void); int f(void) { return back() + inner(); }"),
        ("inner.c", "__thread int ten = 10; __attribute__((visibility(\"hidden\"))) int inner(void) { return ten; }"),
    ];
    let script = "ir main.c; ir -fPIC f.c inner.c
        link -shared f.o inner.o -o libf.so; link main.o -L. -lf -o app; run app
        link -r -nostdlib inner.o -o part.o; link -rdynamic main.o f.o part.o -o app; run app";
    prints(&files, script, "12 0\n12 3");
}

#[test]
fn response_files_sources_and_every_form_of_ir_are_taken() {
    let files = [
        MAIN,
        ("f.c", "int g(void); int f(void) { return g(); }"),
        ("g.c", "int h(void); int g(void) { return h(); }"),
        ("h.c", "int k(void); int h(void) { return k(); }"),
        ("k.c", "int k(void) { return 4; }"),
        ("outer", "'ma in.o' @inner\r\n-Wl,@linker -flto=thin -o app"),
        ("inner", "f.ll h.c"),
        ("linker", "g.o\nk.o"),
    ];
    let script = "ir main.c -o 'ma in.o'; native -S -emit-llvm f.c -Wno-unused-command-line-argument
        native -flto=thin g.c; ir -ffat-lto-objects k.c; mkdir tmp
        TMPDIR=tmp link @outer; run app; rmdir tmp; cp app first
        link @outer $(printf -- '-Lno-such-folder-%d ' {1..1500}); cmp app first; link --version > version";
    for linker in [GCC, LLD, "clang --target=arm-linux-gnueabihf"] {
        assert_eq!(Sandbox::with(&files).run(&with_tools(linker, script)), "4");
    }
}

#[test]
fn the_map_and_the_dependencies_are_those_of_the_real_link() {
    let script = "ir main.c f.c; llvm-ar rc 'lib f.a' f.o
        link main.o 'lib f.a' -Wl,-Map=map,--dependency-file=deps -o app
        grep -q attributor.o map; grep -c attributor-stub map || true; grep -e attributor -e main deps";
    for linker in [GCC, LLD] {
        let found = Sandbox::with(&[MAIN, F]).run(&with_tools(linker, script));
        let lines: Vec<_> = found.lines().map(str::trim).collect();
        assert_eq!(lines, ["0", r"main.o lib\ f.a \", r"main.o \", r"main.o lib\ f.a:", "main.o:"]);
    }
}

#[test]
fn a_member_is_taken_for_what_its_assembly_defines() {
    let files =
        [MAIN, ("f.c", r#"__asm__(".globl f\n.type f, %function\nf: b g");"#), ("g.c", "int g(void) { return 3; }")];
    prints(&files, "ir main.c f.c g.c; llvm-ar rc libf.a g.o f.o; link main.o libf.a -o app; run app", "3");
}

#[test]
fn the_assembly_of_each_file_starts_afresh() {
    let files = [
        MAIN,
        ("before.c", r#"__asm__(".thumb\n.bss");"#),
        ("f.c", r#"__asm__(".globl f\n.type f, %function\nf: rsc r0, r0, r0\nmov r0, #5\nbx lr");"#),
    ];
    prints(&files, "ir main.c before.c f.c; link main.o before.o f.o -o app; run app", "5");
}

#[test]
fn native_and_ir_copies_of_inline_functions_share_their_variables() {
    let header = "__attribute__((noinline)) inline int count() { static int n; return ++n; }";
    let main = r#"#include "count.h"
        extern "C" int printf(const char *, ...); void first(), second();
        int main() { first(); try { second(); } catch (int n) { printf("%d", n); } }"#;
    let files = [
        ("count.h", header),
        ("main.cc", main),
        ("first.cc", "#include \"count.h\"\nvoid first() { count(); }"),
        ("second.cc", "#include \"count.h\"\nvoid second() { throw count(); }"),
    ];
    let script = "ir main.cc second.cc; native first.cc; link main.o first.o second.o -lstdc++ -o app; run app";
    prints(&files, script, "2");
}

#[test]
fn an_interrupt_leaves_no_temporary_file() {
    let linker = ("ld", "#!/bin/sh\nkill -TERM $PPID; while kill -0 $PPID 2> /dev/null; do sleep 0.1; done");
    let script = "ir main.c; mkdir tmp; chmod +x ld; TMPDIR=tmp link main.o || echo $?; rmdir tmp";
    let outcome = Sandbox::with(&[MAIN, linker]).attempt(&with_tools("./ld", script));
    assert_eq!((outcome.status, &*outcome.stdout), (Some(0), "143\n"), "{outcome:?}");
}

#[test]
fn the_linker_reports_its_own_errors() {
    let outcome = Sandbox::with(&[MAIN]).attempt(&with_tools(GCC, "ir main.c; link main.o -o app"));
    assert!(outcome.status == Some(1) && outcome.stderr.contains("undefined reference to `f'"), "{outcome:?}");
    let outcome =
        Sandbox::with(&[MAIN, F]).attempt(&with_tools(GCC, "native main.c f.c; link main.o f.o -o app; run app"));
    assert!(outcome.stdout == "1" && outcome.stderr.starts_with("warning: no input holds IR"), "{outcome:?}");
    assert!(refusal(GCC, &[MAIN], "ir main.c; link main.o -lmissing -o app").contains("cannot find -lmissing"));
    assert!(refusal("no-such-gcc", &[MAIN], "ir main.c; link main.o -o app").starts_with("cannot run no-such-gcc"));
}

#[test]
fn what_one_object_cannot_honour_is_refused() {
    let files = [
        MAIN,
        F,
        ("other.c", "int f(void) { return 2; }"),
        ("user.c", "int f(void); int user(void) { return f(); }"),
        ("late.c", "int user(void); int main(void) { return user(); }"),
        ("weak.c", r#"__asm__(".weak f\nf: bx lr");"#),
        ("jump.c", r#"__asm__(".globl jump\njump: b f");"#),
        ("macro.c", r#"__asm__(".irp name, f\n.weak \\name\n.set \\name, 0\n.endr");"#),
        ("local.c", r#"__asm__("/* .globl printf */ printf: bx lr");"#),
        ("input.ld", "INPUT(f.o)"),
    ];
    let cases = [
        (LLD, "link main.o f.o -Wl,-mllvm,-x", "flag -mllvm is not supported"),
        (LLD, "link main.o f.o -Wl,--lto-emit-asm", "flag --lto-emit-asm is not supported"),
        (LLD, "link main.o -Wl,--start-lib f.o -Wl,--end-lib", "flag --start-lib is not supported"),
        (LLD, "link main.o input.ld", "f.o holds IR, but only a script or the driver names it"),
        (GCC, "link main.o input.ld", "A file with IR is replaced only where the command names it"),
        (GCC, "native other.c; link main.o other.o f.o", "`f` is defined twice: by other.o and by f.o"),
        (GCC, "$LINKER -flto -c user.c; link main.o f.o user.o", "user.o holds only GCC's IR"),
        (GCC, "ir weak.c; link main.o f.o weak.o", "the `f` of f.o clashes with the one that the assembly in weak.o"),
        (
            GCC,
            "ir macro.c; link main.o macro.o f.o",
            "the `f` of f.o clashes with the one that the assembly in macro.o",
        ),
        (GCC, "ir local.c; link main.o local.o f.o", "the `printf` of main.o clashes with the one that the assembly"),
        (
            LLD,
            "mkdir twin; native user.c -o twin/other.o; native other.c; llvm-ar qc twins.a twin/other.o other.o
            ir late.c; ir f.c '-Df=__attribute__((weak)) f'; link late.o f.o twins.a",
            "`f` may be defined by twins.a(other.o), but other members have that name too",
        ),
        (GCC, "ir jump.c; link main.o f.o jump.o -Wl,--wrap=f", "--wrap=f cannot reach the uses in assembly"),
        (GCC, "llvm-ar rc libf.a f.o; link -rdynamic main.o libf.a -Wl,--exclude-libs,ALL", "cannot hide libf.a(f.o)"),
        (
            GCC,
            "ir late.c user.c; native f.c other.c; llvm-ar rc liba.a f.o; llvm-ar rc libb.a other.o
            link late.o liba.a user.o libb.a",
            "whether liba.a(f.o) is linked depends on the order of inputs with IR",
        ),
    ];
    for (linker, script, expected) in cases {
        let message = refusal(linker, &files, &format!("ir main.c f.c; {script} -o app"));
        assert!(message.contains(expected), "{script}: {message}");
    }
}
