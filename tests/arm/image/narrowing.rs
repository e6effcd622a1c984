//! IR narrows the calls through pointers, and never lowers a bound below what the image uses.

use super::*;

/// `entry` needs a few bytes through `small`, and 400 more through `large`. `other` takes that one's address.
const COMMON: &str = "#define APART __attribute__((noinline))
    typedef void (*Hook)(void);
    volatile int out;
    static void small(void) { out++; }
    static void large(void) { volatile char bytes[400]; bytes[out & 1] = 1; }
    static Hook hook, spare;
    void other(int choice) { if (spare) spare(); spare = choice ? large : 0; }";

fn source(workshop: &Workshop, body: &str) -> PathBuf {
    workshop.write("hooks.c", &format!("{COMMON}\n{body}"))
}

/// The bound of `entry` in what GCC makes of the `sources`, by the IR of `described`; and the bytes that it uses.
fn bound_and_mark(workshop: &Workshop, sources: &[PathBuf], flags: &str, described: &Path) -> (u64, u64) {
    let objects: Vec<_> = sources.iter().map(|source| workshop.gcc(source, flags)).collect();
    let image = with_driver(workshop, &objects, &["entry", "other"]);
    let marks = compare(workshop, &[image.clone(), described.into()], &workshop.run(&image));
    (marks[0].1, marks[0].2)
}

#[test]
fn callers_are_kept_apart_however_either_side_inlines() {
    let body = "static void apply(Hook it) { it(); out++; }
        APART static void nested(void) { apply(small); }
        void entry(void) { apply(nested); apply(small); }";
    check_all(&[("-O0", "-O2"), ("-O2 -fno-inline", "-O1 -fno-inline"), ("-O2", "-O1 -fno-inline")], |(gcc, clang)| {
        let workshop = Workshop::new(CORTEX_M3);
        let source = source(
            &workshop,
            &body.replace("apply(nested)", if *clang == "-O2" { "nested()" } else { "apply(nested)" }),
        );
        let (bound, _) = bound_and_mark(&workshop, std::slice::from_ref(&source), gcc, &workshop.clang(&source, clang));
        assert!(bound < 100, "{bound}");
    });
}

#[test]
fn our_own_rewrites_lower_no_bound() {
    let workshop = Workshop::new(CORTEX_M3);
    let body = "APART static void first(Hook it) { volatile char bytes[100]; bytes[out & 1] = 1; it(); out++; }
        APART static void second(Hook it) { volatile char bytes[100]; bytes[out & 1] = 1; it(); out++; }
        static Hook volatile hooks[] = {small, large};
        void entry(void) { first(hooks[0]); first(small); second(hooks[1]); second(small); }";
    let ir = workshop.clang(&source(&workshop, body), "-Oz");
    let image = with_driver(&workshop, &[workshop.compile(&ir, "--whole-program --keep entry")], &["entry"]);
    assert!(compare(&workshop, &[image.clone(), ir], &workshop.run(&image))[0].2 > 500);
}

#[test]
fn what_the_ir_has_inlined_still_counts() {
    let workshop = Workshop::new(CORTEX_M3);
    let body = "void apply(Hook it) { volatile char bytes[100]; bytes[out & 1] = 1; it(); out++; }
        void entry(void) { [[clang::noinline]] apply(small); [[clang::always_inline]] apply(large); }";
    let source = source(&workshop, body);
    let (_, used) = bound_and_mark(
        &workshop,
        std::slice::from_ref(&source),
        "-O0 -std=c2x",
        &workshop.clang(&source, "-O2 -std=c23"),
    );
    assert!(used > 500);
}

#[test]
fn stale_ir_lowers_no_bound() {
    let call = "APART static void call(void) { hook(); out++; }";
    let set = |name: &str| format!("{call} void entry(void) {{ hook = out > 9 ? 0 : {name}; call(); }}");
    let table =
        |name: &str| format!("Hook table[] = {{small, {name}}}; void entry(void) {{ table[1 + out](); out++; }}");
    let cases = [
        (set("large"), set("small")),
        (table("large"), table("small")),
        (table("small, large").replace("1 + out", "2 + out"), table("small")),
        (format!("static void new(void) {{ large(); out++; }} {}", set("new")), set("small")),
        (
            set("small").replace("hook(); out++", "hook(); other(1); spare(); out++"),
            set("small").replace("hook(); out++", "hook(); other(0); out++"),
        ),
    ];
    check_all(&cases, |(built, described)| {
        let workshop = Workshop::new(CORTEX_M3);
        let (built, described) = (source(&workshop, built), source(&workshop, described));
        // The file has kept its name.
        let ir = workshop.clang(&described, "-O1");
        let renamed = read(&ir).replace(&*described.to_string_lossy(), &built.to_string_lossy());
        let (_, used) = bound_and_mark(&workshop, &[built], "-O1", &workshop.write("stale.ll", &renamed));
        assert!(used >= 400);
    });
}

#[test]
fn files_without_ir_may_set_pointers_and_have_namesakes() {
    let cases = [
        (
            "Hook shared = small; void set(void); void entry(void) { set(); shared(); out++; }",
            "extern Hook shared; void set(void) { shared = large; }",
        ),
        ("Hook choose(void); void entry(void) { choose()(); out++; }", "Hook choose(void) { return large; }"),
        ("void run(Hook); void entry(void) { run(large); }", "void run(Hook it) { it(); out++; }"),
        (
            "__attribute__((weak)) Hook choose(void) { return small; } void entry(void) { choose()(); out++; }",
            "Hook choose(void) { return large; }",
        ),
        (
            "APART static void call(void) { hook(); } void run(void); void entry(void) { hook = out ? 0 : small; call(); run(); }",
            "APART static void call(void) { hook(); out++; } void run(void) { hook = out > 99 ? 0 : large; call(); }",
        ),
    ];
    check_all(&cases, |(own, foreign)| {
        let workshop = Workshop::new(CORTEX_M3);
        let rest = format!(
            "{}\n{foreign}",
            COMMON.replace("volatile int out", "extern volatile int out").replace("void other", "static void unused")
        );
        let sources = [source(&workshop, own), workshop.write("rest.c", &rest)];
        let (_, used) = bound_and_mark(&workshop, &sources, "-O1", &workshop.clang(&sources[0], "-O1"));
        assert!(used >= 400);
    });
}

#[test]
fn a_library_calls_back_however_it_is_reached() {
    check_all(&["bsearch", "search"], |callee| {
        let workshop = Workshop::new(CORTEX_M3);
        let body = format!(
            "void *bsearch(const void *, const void *, unsigned, unsigned, int (*)(const void *, const void *));
            static __typeof(bsearch) *volatile search = bsearch;
            static int order(const void *first, const void *second) {{ large(); return 0; }}
            void entry(int key) {{ out = !{callee}(&key, &key, 1, 4, order); }}"
        );
        let source = source(&workshop, &body);
        let image = with_driver(&workshop, &[workshop.gcc(&source, "-O1")], &["entry"]);
        let inputs = [image, workshop.clang(&source, "-O1")];
        let bound = report(&workshop, &inputs, "--root entry", "")["roots"][0].take();
        // Once its address is taken, its own pointer may lead to it.
        assert!(outcome(&bound) == "indirect-call" || complete_bytes(&bound) > 400, "{bound}");
    });
}

#[test]
fn a_changed_source_is_known_by_its_checksum() {
    let workshop = Workshop::new(CORTEX_M3);
    let body = |first, second| {
        format!(
            "{COMMON} APART void call(void) {{ hook(); }} void entry(void) {{ hook = out ? 0 : {first}; spare = {second}; call(); }}"
        )
    };
    let source = workshop.write("hooks.c", &body("small", "large"));
    let stale = workshop.clang(&source, "-O1 -g");
    std::fs::write(&source, body("large", "small")).unwrap();
    let (object, fresh) = Compiler::Clang.compile(&workshop, &source, "-O1 -g");
    let image = with_driver(&workshop, &[object], &["entry", "other"]);
    compare(&workshop, &[image.clone(), stale.clone()], &workshop.run(&image));
    let warnings = |ir| String::from_utf8(stack(&workshop, &[image.clone(), ir], "--root entry", "").stderr).unwrap();
    assert!(warnings(stale).contains("hooks.c has changed in between"));
    assert_eq!(warnings(fresh.unwrap()), "");
}

#[test]
fn settings_go_by_source_names_at_any_level() {
    let body = "static void notify(void) { hook(); }
        static void scratch(int bytes) { ((volatile char *)__builtin_alloca(bytes))[0] = 1; }
        void entry(int bytes) { hook = out ? large : small; other(0); scratch(bytes); notify(); out++; }";
    check_all(&["-O0 -g", "-O2 -g"], |flags| {
        let workshop = Workshop::new(CORTEX_M3);
        let object = workshop.gcc(&source(&workshop, body), flags);
        let image = [with_driver(&workshop, &[object], &["entry"])];
        let bound = |settings| report(&workshop, &image, "--root entry", settings)["roots"][0].take();
        let open = bound("");
        assert_eq!((outcome(&open).as_str(), &open["unknowns"][0]["function"]), ("dynamic-alloca", &"scratch".into()));
        assert!(complete_bytes(&bound("dynamic.scratch = 16")) > 400);
        assert!(complete_bytes(&bound("dynamic.scratch = 16\nindirect = { notify = ['small'], other = [] }")) < 100);
    });
}
