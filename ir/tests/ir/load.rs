//! Objects and archives as the inputs of a link.

use std::fs;
use std::path::{Path, PathBuf};

use attributor_ir::{Linkage, Loaded, Loader, Module, ParseError};
use tempfile::TempDir;

use crate::support::{global, output_of, run};

/// A folder of objects and archives.
struct Build(TempDir);

impl Build {
    /// Compiles each source to an object, which is bitcode unless its name starts with `native`.
    fn of(sources: &[(&str, &str)]) -> Self {
        let build = Self(TempDir::new().unwrap());
        for (name, source) in sources {
            let lto = if name.starts_with("native") { "" } else { "-flto" };
            let clang = format!("clang-22 --target=thumbv7m-none-eabi -xc -w -c {lto} - -o -");
            fs::write(build.path(name), output_of(&clang, source)).unwrap();
        }
        build
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn archive(&self, command: &str) {
        run(&format!("env -C {} {command}", self.0.path().display()), "");
    }

    fn try_load(&self, files: &[&str], required: &[&str]) -> Result<Loaded, ParseError> {
        let mut loader = Loader::new();
        files.iter().for_each(|name| _ = loader.add(self.path(name), fs::read(self.path(name)).unwrap()));
        required.iter().for_each(|name| _ = loader.require(name));
        loader.load()
    }

    /// The files and members that are taken: those with IR, and after a bar those without.
    fn taken(&self, files: &[&str], required: &[&str]) -> String {
        let Loaded { modules, without_ir, .. } = self.try_load(files, required).unwrap();
        let name = |module: &Module| module.position(module[module.globals().next().unwrap()].offset).file;
        let names: Vec<_> = modules.iter().map(name).chain(["|".into()]).chain(without_ir).collect();
        self.shortened(names.join(" "))
    }

    fn shortened(&self, text: impl ToString) -> String {
        text.to_string().replace(&format!("{}/", self.0.path().display()), "")
    }
}

#[test]
fn members_are_taken_as_a_linker_takes_them() {
    let build = Build::of(&[
        (
            "main.o",
            "int a(void), own(void), maybe(void) __attribute__((weak)); int main(void) { return a() + own() + !maybe; }",
        ),
        ("own.o", "int own(void) { return 0; }"),
        ("a.o", "extern int b; int a(void) { __asm__(\"bl by_name\"); return b; }"),
        ("b.o", "int b = 1;"),
        ("b2.o", "int b = 2;"),
        ("asm.o", "void by_name(void) {}"),
        ("rival.o", "int own(void) { return 1; } static int a;  int *rival = &a;"),
        ("weak.o", "int maybe(void) { return 0; }"),
        ("helper.o", "int __aeabi_idiv0(void) { return 0; }"),
    ]);
    let members = "b.o rival.o a.o b2.o weak.o asm.o helper.o";
    let expected = "main.o lib.a(b.o) lib.a(a.o) lib.a(asm.o) lib.a(helper.o) own.o |";
    // With an index and without, thin, and in BSD's format.
    for command in ["llvm-ar-22 rcs", "ar rcS", "llvm-ar-22 rcsT", "llvm-ar-22 --format=bsd rcs"] {
        _ = fs::remove_file(build.path("lib.a"));
        build.archive(&format!("{command} lib.a {members}"));
        assert_eq!(build.taken(&["main.o", "lib.a", "own.o"], &[]), expected, "{command}");
    }
    assert_eq!(build.taken(&["lib.a", "own.o"], &["maybe"]), "lib.a(weak.o) lib.a(helper.o) own.o |");
    assert_eq!(build.taken(&["lib.a"], &[]).matches("lib.a(").count(), 7);
}

#[test]
fn objects_without_ir_are_reported_and_keep_their_names_public() {
    let build = Build::of(&[
        (
            "main.o",
            "void start(void); void tick(void) {} void idle(void) {} void late(void) {}
            __attribute__((weak)) void hook(void) {} int main(void) { start(); idle(); hook(); }",
        ),
        ("native.o", "void tick(void), more(void); void hook(void) {} void start(void) { tick(); more(); }"),
        ("native-unused.o", "void late(void); void unused(void) { late(); }"),
        ("more.o", "void more(void) {}"),
    ]);
    build.archive("llvm-ar-22 rcs lib.a more.o native.o native-unused.o");
    assert_eq!(build.taken(&["main.o", "lib.a"], &[]), "main.o lib.a(more.o) | lib.a(native.o)");
    assert_eq!(build.taken(&["main.o", "native.o"], &[]), "main.o | native.o");

    let program = Module::link(build.try_load(&["main.o", "lib.a"], &[]).unwrap().modules).unwrap();
    let program = program.internalize(["main"]).unwrap();
    let linkages = ["tick", "more", "late", "hook", "idle"].map(|name| global(&program, name).linkage);
    assert_eq!(linkages, [Linkage::External, Linkage::External, Linkage::External, Linkage::Weak, Linkage::Internal]);
    assert!(global(&program, "start").is_declaration() && program.is_named_by_native_code(global(&program, "start")));
}

#[test]
fn a_fault_names_the_member() {
    let build = Build::of(&[("a.o", "int a;"), ("native.o", "int b;")]);
    let fault = |file| build.shortened(build.try_load(&[file], &[]).unwrap_err());
    build.archive("llvm-ar-22 rcST thin.a a.o");
    for name in ["a.o", "native.o"] {
        fs::write(build.path(name), &fs::read(build.path(name)).unwrap()[..100]).unwrap();
        build.archive(&format!("llvm-ar-22 rcS lib-{name} {name}"));
    }
    assert_eq!(fault("lib-a.o"), "lib-a.o(a.o): the bitcode is damaged: a block is cut short");
    assert!(fault("lib-native.o").starts_with("lib-native.o(native.o): the object is damaged"));
    fs::remove_file(build.path("a.o")).unwrap();
    assert!(fault("thin.a").starts_with("thin.a(a.o): cannot read this member: "));
    fs::write(build.path("cut.a"), &fs::read(build.path("lib-a.o")).unwrap()[..120]).unwrap();
    assert!(fault("cut.a").starts_with("cut.a: the archive is damaged: "));
}

#[test]
fn rusts_prebuilt_libraries() {
    let mut loader = Loader::new();
    for entry in Path::new(run("rustc --print target-libdir", "").trim()).read_dir().unwrap() {
        let (name, path) = entry.map(|entry| (entry.file_name().into_string().unwrap(), entry.path())).unwrap();
        if name.ends_with(".rlib") && ["libcore-", "liballoc-", "libstd-"].iter().any(|start| name.starts_with(start)) {
            loader.add(&path, fs::read(&path).unwrap());
        }
    }
    let Loaded { modules, without_ir, .. } = loader.load().unwrap();
    assert_eq!((modules.len(), without_ir.len()), (3, 0));
    let program = Module::link(modules).unwrap();
    let is_bounds_check =
        |&id: &_| Module::body(&program, id).is_some() && program[id].name.to_string().contains("18panic_bounds_check");
    let body = program.body(program.globals().find(is_bounds_check).unwrap()).unwrap();
    let frames = program.source_frames(body, body.insts().next_back().unwrap());
    assert!(
        frames.iter().any(|frame| frame.file.as_ref().is_some_and(|file| file.ends_with("panicking.rs"))),
        "{frames:?}"
    );
}
