//! Debug information, as GDB sees it in programs that run under QEMU, and as LLVM's verifier sees it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use crate::support::libraries::{JSON, Library, ZLIB};
use crate::support::*;

fn input(name: &str) -> PathBuf {
    fixture("inputs/debugging").join(name)
}

/// The command that sets a breakpoint on the line of `file` that ends in the comment `mark`.
fn break_at(file: &str, mark: &str) -> String {
    format!("break {}", place(file, mark))
}

fn place(file: &str, mark: &str) -> String {
    let line = read(input(file)).lines().position(|line| line.ends_with(&format!("// {mark}"))).unwrap();
    format!("{file}:{}", line + 1)
}

/// What GDB prints for `commands`, one to a line, on `program`, which is halted at its first instruction.
fn gdb(workshop: &Workshop, program: &Path, commands: &str) -> String {
    let socket = workshop.path("socket");
    let mut qemu = match workshop.machine.emulator.split_once(' ').unwrap() {
        ("qemu-arm", flags) => command(&format!("qemu-arm -g {} {flags}", socket.display())),
        (system, flags) => command(&format!("{system} -S -gdb unix:{},server=on,wait=off {flags}", socket.display())),
    };
    let mut qemu = qemu.arg(program).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !socket.exists() && qemu.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let settings = "set width 0\nset print address off\nset print entry-values no\nset print frame-arguments all\n\
        set filename-display basename";
    let script = workshop.write("script.gdb", &format!("{settings}\ntarget remote {}\n{commands}\n", socket.display()));
    let output = command("timeout 300 gdb-multiarch -nx -batch -x").arg(script).arg(program).output().unwrap();
    _ = (qemu.kill(), qemu.wait());
    let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(
        output.status.success(),
        "{errors}{}",
        &printed[printed.floor_char_boundary(printed.len().saturating_sub(2000))..]
    );
    printed.into()
}

/// Each line of `expected` must end one of `printed`, in this order.
#[track_caller]
fn assert_shows(printed: &str, expected: &str) {
    let mut lines = printed.lines();
    for wanted in expected.lines().map(str::trim) {
        assert!(lines.any(|line| line.ends_with(wanted)), "`{wanted}` is missing from:\n{printed}");
    }
}

fn verify(file: &Path) {
    let report = stdout(command("timeout 600 llvm-dwarfdump-22 --verify").arg(file));
    assert!(report.contains("Verifying unit") && !report.contains("warning"), "{report:.3000}");
}

/// Stops `shown.c` in its loop and in the handler of its fault.
fn check_c(workshop: &Workshop, program: &Path) {
    let at = |mark| place("shown.c", mark);
    let commands = format!(
        "{}\ncontinue\ncontinue\nprint level\nprint round\nprint history\nprint calls\nset print symbol off\n\
         print *sample\nset print symbol on\nprint grid\ndelete\nbreak arm_hardfault_isr\ncontinue\nbacktrace\n\
         frame 4\nprint gain",
        break_at("shown.c", "loop")
    );
    let expected = format!(
        r#"= 306
        = 1
        = {{6, 2, 3}}
        = 10
        = {{low = -2, high = 300, ready = 1, channel = 19, {{volts = 1.5, bytes = "\000\000\300?"}}, mode = BUSY, name = "probe"}}
        = {{{{1, 2, 3}}, {{4, 5, 6}}}}
        #1  <signal handler called>
        #2  require (value=312, limit=310) at {}
        #3  measure (sample=<latest>, gain=6, offset=6000000000) at {}
        #4  main () at {}
        = 6"#,
        at("fault"),
        at("check"),
        at("call")
    );
    assert_shows(&gdb(workshop, program, &commands), &expected);
}

#[test]
fn a_fault_in_c_shows_its_frames_and_variables() {
    check_all(&["-O0 -g", "-Os -g", "-O2 -gdwarf-4"], |flags| {
        let workshop = Workshop::new(CORTEX_M4F);
        for object in workshop.both_objects(&workshop.clang(&input("shown.c"), flags), "") {
            verify(&object);
            check_c(&workshop, &workshop.link(&[object], ""));
        }
    });
}

#[test]
fn inline_assembly_and_discarded_sections_do_not_disturb_it() {
    let workshop = Workshop::new(CORTEX_M4F);
    let source = read(input("shown.c")).replace("note(history);", r#"note(history); __asm__(".rept 3\nnop\n.endr");"#);
    let path = workshop.folder().join("shown.c");
    std::fs::write(&path, source).unwrap();
    let ir = workshop.clang(&path, "-Os -g");
    let library = stdout(command(workshop.machine.gcc).arg("-print-libgcc-file-name"));
    check_all(&[("", "ld.lld-22"), ("--assembler llvm-mc-22", "arm-none-eabi-ld")], |(assembler, linker)| {
        let object = workshop.compile(&ir, &format!("--function-sections --data-sections {assembler}"));
        let flags = format!("{library} --gc-sections -T {}", input("board.ld").display());
        let program = workshop.make(&mut command(linker), &[object], &flags, "elf");
        assert!(!stdout(command("llvm-nm-22").arg(&program)).contains("never_called"));
        check_c(&workshop, &program);
    });
}

#[test]
fn what_the_optimiser_has_lost_does_not_mislead() {
    let workshop = Workshop::new(CORTEX_M4F);
    let object = workshop.compile(&input("lost.ll"), "");
    let dump = |part| stdout(command("llvm-dwarfdump-22").arg(part).arg(&object));
    let (lines, entries) = (dump("--debug-line"), dump("--debug-info"));
    let starts_the_inlined_function = |row: &str| row.starts_with("0x") && row.split_whitespace().nth(1) == Some("20");
    assert!(lines.lines().any(starts_the_inlined_function), "{lines}");
    assert!(entries.contains("DW_TAG_subrange_type") && !entries.contains("DW_AT_count"), "{entries}");
}

#[test]
fn a_fault_in_rust_shows_its_frames_and_variables() {
    check_all(&["0", "s"], |level| {
        let workshop = Workshop::new(CORTEX_M4F);
        let mut rustc =
            command("rustc --edition=2024 --crate-type=lib --emit=llvm-bc -g --target=thumbv7em-none-eabihf");
        let flags = format!("-Copt-level={level}");
        let ir = workshop.make(rustc.env("RUSTC_BOOTSTRAP", "1"), &[input("shown.rs")], &flags, "bc");
        let objects = [workshop.compile(&ir, ""), workshop.compile(&workshop.clang(&input("board.c"), "-Os -g"), "")];
        verify(&objects[0]);
        let at = |mark| place("shown.rs", mark);
        let commands = format!(
            "{}\ncontinue\nprint level\nprint gain\nprint span\nprint sensor\nbreak arm_hardfault_isr\ncontinue\n\
             set print frame-arguments scalars\nbacktrace\nframe 4\nprint sensor",
            break_at("shown.rs", "noted")
        );
        let expected = format!(
            r#"= 8
            = 7
            = shown::Reading::Span{{low: 3, high: 9}}
            = shown::Sensor {{name: "probe", reading: shown::Reading::Level(6), pair: (2, true)}}
            #1  <signal handler called>
            #3  shown::checks::require (level=8) at {}
            #4  shown::measure (sensor=..., gain=7) at {}
            #5  shown::main () at {}"#,
            at("fault"),
            at("check"),
            at("call")
        );
        let printed = gdb(&workshop, &workshop.link(&objects, ""), &commands);
        assert_shows(&printed, &expected);
        assert!(*level != "0" || !printed.contains("= <optimized out>"), "{printed}");
    });
}

#[test]
fn a_throw_in_cpp_shows_its_frames_and_objects() {
    check_all(&["-O0", "-Os"], |level| {
        let workshop = Workshop::new(A32);
        let object = workshop.compile(&workshop.clang(&input("shown.cpp"), &format!("-g {level}")), "");
        verify(&object);
        let at = |mark| place("shown.cpp", mark);
        let commands = format!(
            "break __cxa_throw\ncontinue\nbacktrace\nframe 2\nprint shape.id\nframe 1\nprint corners\nprint slope\n\
             print colour\n{}\ncontinue\nprint side\nprint before",
            break_at("shown.cpp", "caught")
        );
        let expected = format!("{}\n{}\n= 1\n= -4\n= 1.5\n= Colour::green\n= 7\n= 15", at("throw"), at("call"));
        assert_shows(&gdb(&workshop, &workshop.link(&[object], "-lstdc++"), &commands), &expected);
    });
}

#[test]
fn unoptimised_code_stops_at_every_statement_with_all_its_variables() {
    check_all(&[0, 1], |&machine| {
        let workshop = Workshop::new([CORTEX_M4F, CORTEX_M0][machine]);
        let program = workshop.link(&[workshop.compile(&workshop.clang(&input("plain.c"), "-O0 -g"), "")], "");
        let marks = ["continue", "break", "last", "return"];
        let stops = marks.map(|mark| format!("t{}\ncontinue\nprint round", break_at("plain.c", mark)));
        let commands = format!("break walk\ncontinue\n{}\nprint squares", stops.join("\n"));
        let expected = format!(
            "walk (pair={{first = 1, second = 2}}, wide=-7, length=3, unused=9) at {}\n\
             // continue\n= 0\n// break\n= 2\n// last\n= 2\n// return\n= 2\n= {{0, 1, 4}}",
            place("plain.c", "first")
        );
        assert_shows(&gdb(&workshop, &program, &commands), &expected);
    });
}

#[test]
fn a_whole_program_keeps_each_unit_and_what_was_inlined_across_them() {
    let workshop = Workshop::new(CORTEX_M4F);
    let callee =
        "extern volatile int port;\nint scale(int x) { static int calls = 3;\nport = x;\nreturn x * ++calls; }";
    let caller = "volatile int port = 5; int scale(int);\nint main(void) { int sum = 0;\n\
        for (int i = 0; i < port; i++) sum += scale(i + 40);\nreturn sum; }";
    let units = [("callee.c", callee), ("caller.c", caller)].map(|(name, text)| {
        std::fs::write(workshop.folder().join(name), text).unwrap();
        workshop.clang(&workshop.folder().join(name), "-Os -g")
    });
    let object = workshop.make(&mut workshop.compiler(), &units, "--whole-program", "o");
    verify(&object);
    assert!(!stdout(command("llvm-nm-22").arg(&object)).contains("t scale"));
    let commands = "break callee.c:3\ncontinue\ncontinue\nbacktrace\nprint calls\nup\nprint i\nprint sum";
    let expected = "#0  scale (x=41) at callee.c:3\n#1  main () at caller.c:3\n= 4\n= 1\n= 160";
    assert_shows(&gdb(&workshop, &workshop.link(&[object], ""), commands), expected);
}

/// With `optimize`, the same must come through its text.
#[test]
fn memory_that_has_lost_its_stores_is_optimised_out() {
    let workshop = Workshop::new(CORTEX_M4F);
    let source = "volatile int port = 5; struct pair { int read, unread; } single = {1, 2}, table[2];\n\
        __attribute__((noinline)) void set(struct pair *pair) { pair->read = port; pair->unread = port; }\n\
        __attribute__((noinline)) void set_local(struct pair *pair) { pair->unread = port; pair->read = port; }\n\
        void fill(int *word);\n\
        int main(void) { struct pair local = {3, 4}; int word = 8; set(&single); set(&table[port & 1]);\n\
        set_local(&local); fill(&word);\n\
        port = single.read + table[port & 1].read + local.read + word;\nreturn 0; }";
    let sources = [("main.c", source), ("fill.c", "extern volatile int port; void fill(int *word) { *word = port; }")];
    let units = sources.map(|(name, text)| {
        std::fs::write(workshop.folder().join(name), text).unwrap();
        workshop.clang(&workshop.folder().join(name), "-Os -g")
    });
    let text = workshop.make(command(ATTRIBUTOR).arg("optimize"), &units, "--whole-program", "ll");
    stdout(command("opt-22 -passes=verify -disable-output").arg(&text));
    let (gone, field) = ("= <optimized out>", "{read = 5, unread = <optimized out>}");
    let objects = [
        (workshop.make(&mut workshop.compiler(), &units, "--whole-program", "o"), format!("= {field}\n{field}}}")),
        (workshop.compile(&text, ""), format!("{gone}\n{gone}")),
    ];
    for (object, globals) in objects {
        let commands = "break main.c:7\ncontinue\nprint single\nprint table\nprint local\nprint word";
        let printed = gdb(&workshop, &workshop.link(&[object], ""), commands);
        assert_shows(&printed, &format!("{globals}\n$3 {gone}\n$4 {gone}"));
    }
}

#[test]
fn so_is_a_variable_in_its_callers_memory_but_not_a_pointer_to_it() {
    let workshop = Workshop::new(CORTEX_M4F);
    let source = "volatile int port = 7;\n\
        struct Pair { int read, unread; Pair(int read) : read(read), unread(port) {} Pair(const Pair &); };\n\
        [[gnu::noinline]] int take(Pair pair, int *other) {\nport = 1;\nreturn pair.read + other[port]; }\n\
        int main() { int other[] = {port, 8, port}; return take(port, other) + take(port + 1, other + 1); }";
    let path = workshop.folder().join("pair.cpp");
    std::fs::write(&path, source).unwrap();
    let program = workshop.link(&[workshop.compile(&workshop.clang(&path, "-Os -g"), "--whole-program")], "");
    let printed = gdb(&workshop, &program, "break pair.cpp:4\ncontinue\nprint pair\nprint other[1]");
    assert_shows(&printed, "$1 = <optimized out>\n$2 = 8");
}

/// An interrupt has a stack of its own on this processor, so the backtrace ends with its handler.
#[test]
fn the_variables_of_an_exception_handler_are_found() {
    let workshop = Workshop::new(BARE_CORTEX_A15);
    let source = "volatile int port = 5;\n__attribute__((interrupt(\"SWI\"))) void handler(void) {\n\
        volatile int local = port + 1;\nport = local; }\nint main(void) { __asm__(\"bl handler\"); }";
    let path = workshop.folder().join("handler.c");
    std::fs::write(&path, source).unwrap();
    let program = workshop.link(&[workshop.compile(&workshop.clang(&path, "-Os -g"), "")], "");
    let printed = gdb(&workshop, &program, "break handler.c:4\ncontinue\nprint local\nbacktrace");
    assert_shows(&printed, "= 6\n#0  handler () at handler.c:4");
    assert!(!printed.contains("#1"), "{printed}");
}

/// The variables are compared with those of LLVM's unoptimised code: none may show a value that it never has there.
#[test]
fn the_chain_and_the_variables_are_right_at_every_instruction() {
    let step = |workshop: &Workshop, object: PathBuf, arguments: &str| {
        let commands = format!("source {}\npython step({arguments})", input("step.py").display());
        let log = gdb(workshop, &workshop.link(&[object], ""), &commands);
        assert!(log.contains("\nfinished\n"));
        log
    };
    let workshop = Workshop::new(CORTEX_M4F);
    let reference = step(&workshop, workshop.llc(&workshop.clang(&input("stepped.c"), "-O0 -g"), "-O0"), "1, False");
    let mut truths = HashSet::new();
    for words in reference.lines().filter_map(|line| line.strip_prefix("seen ")).map(|it| Vec::from_iter(it.split(' ')))
    {
        truths.extend([words.join(" "), format!("{} start {} {}", words[0], words[2], words[3])]);
    }
    // The last leaves all but the building of SSA form to our rewrites.
    let cases = [
        (0, "-O0", "push"),
        (0, "-O2", "vpush"),
        (0, "-Oz", "OUTLINED_FUNCTION"),
        (1, "-O2", "bxeq"),
        (2, "-Oz", "add\tsp, r"),
        (0, "-Os -Xclang -disable-llvm-passes", "classify"),
    ];
    check_all(&cases, |&(machine, level, feature)| {
        let workshop = Workshop::new([CORTEX_M4F, CORTEX_A7, CORTEX_M0][machine]);
        let ir = workshop.clang(&input("stepped.c"), &format!("{level} -g -fomit-frame-pointer"));
        let is_ours = level.contains("disable");
        let object = if is_ours {
            let ir = workshop.make(&mut command("opt-22 -S -passes=mem2reg"), &[ir], "", "ll");
            workshop.compile(&ir, "--whole-program --keep run --keep finish")
        } else {
            workshop.compile(&ir, "")
        };
        let log = step(&workshop, object, if level == "-O0" { "0, True" } else { "2, True" });
        let lines = |kind| Vec::from_iter(log.lines().filter_map(move |line| line.strip_prefix(kind)));
        assert!(lines("at ").iter().any(|line| line.contains(feature)), "the code has no `{feature}`");
        // LLVM's own passes lose an assignment to `flag`.
        let is_wrong = |line: &&str| !truths.contains(*line) && (is_ours || !line.contains(" flag "));
        let wrong = HashSet::<_>::from_iter(lines("seen ").into_iter().filter(is_wrong));
        assert!(wrong.is_empty(), "{wrong:#?}");
        assert!(lines("seen ").len() >= lines("gone ").len(), "{} are gone", lines("gone ").len());
    });
}

/// All that is loaded, and its relocations.
fn contents(object: &Path) -> String {
    let stripped = object.with_extension("stripped");
    stdout(command("llvm-objcopy-22 --strip-debug").arg(object).arg(&stripped));
    stdout(command("llvm-objdump-22 -s -r").arg(&stripped)).lines().skip(2).collect()
}

fn check_library(library: &Library, machine: Machine, flags: &str) {
    let workshop = Workshop::new(machine);
    let units = library.modules(machine, &format!("{flags} -g"));
    let bare =
        Vec::from_iter(units.iter().map(|it| workshop.make(&mut command("opt-22 -S --strip-debug"), &[it], "", "ll")));
    let compile = |units: &[PathBuf], flags| workshop.make(&mut workshop.compiler(), units, flags, "o");
    let object = compile(&units, "--whole-program -j4");
    verify(&object);
    assert!(contents(&object) == contents(&compile(&bare, "--whole-program")));
    assert!(std::fs::read(&object).unwrap() == std::fs::read(compile(&units, "--whole-program -j1")).unwrap());
    let program = workshop.link(&[object], library.link);
    assert_eq!(workshop.run(&program), library.expected());
}

#[test]
fn zlib_has_the_same_code_with_valid_debug_information() {
    check_library(&ZLIB, THUMB, "-Oz");
}

#[test]
#[ignore = "takes minutes"]
fn larger_libraries_have_the_same_code_with_valid_debug_information() {
    use crate::support::libraries::{BZIP2, LUA, SQLITE};
    for library in [SQLITE, LUA, BZIP2, JSON] {
        check_library(&library, THUMB, "-Os");
        check_library(&library, PIE, "-O2");
    }
}
