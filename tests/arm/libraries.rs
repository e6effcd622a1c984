//! Real programs, on Linux and as firmware.

use std::fs;

use crate::support::libraries::*;
use crate::support::*;

fn check(library: &Library, machine: Machine, clang_flags: &str, flags: &[&str]) {
    let workshop = Workshop::new(machine);
    let module = library.module(&workshop, clang_flags);
    for flags in flags {
        let program = workshop.link(&[workshop.compile(&module, flags)], library.link);
        assert_eq!(workshop.run(&program), library.expected(), "{} with `{flags}`", library.name);
    }
}

#[test]
fn lua_as_a_default_pie() {
    check(&LUA, PIE, "-O2", &["", "--audit-calls"]);
}

#[test]
fn lua_in_thumb() {
    check(&LUA, THUMB, "-Os", &["", "--no-ipra", "--audit-calls"]);
}

#[test]
fn lua_under_any_limit_and_schedule() {
    let flags = ["--max-iterations 0", "--max-iterations 1 --audit-calls", "--max-iterations 2 --schedule module"];
    check(&LUA, THUMB, "-Os", &flags);
}

#[test]
fn lua_is_smaller_as_a_whole_program() {
    let workshop = Workshop::new(THUMB);
    let modules = LUA.modules(THUMB, "-Os");
    let [linked, whole] =
        ["", "--whole-program"].map(|flags| workshop.make(&mut workshop.compiler(), &modules, flags, "o"));
    for object in [&linked, &whole] {
        assert_eq!(workshop.link_and_run(&[object]), LUA.expected());
    }
    assert!(code_bytes(&whole) < code_bytes(&linked));
}

#[test]
fn lua_outlined() {
    check(&LUA, THUMB, "-Oz", &["--whole-program", "--function-sections --data-sections --audit-calls"]);
}

#[test]
fn exceptions_pass_through_outlined_calls() {
    check(&JSON, THUMB_PIE, "-Oz", &["--whole-program"]);
}

#[test]
fn sqlite_with_debug_info() {
    check(&SQLITE, THUMB, "-O0 -g", &["", "--audit-calls"]);
}

#[test]
fn json_with_exceptions() {
    check(&JSON, THUMB_PIE, "-Os", &["", "--audit-calls"]);
}

#[test]
fn bzip2_with_hardware_divide() {
    check(&BZIP2, CORTEX_A7, "-O2 -fno-vectorize -fno-slp-vectorize", &["", "--audit-calls"]);
}

#[test]
fn zlib_vectorised() {
    check(&ZLIB, CORTEX_A7, "-O3", &[""]);
}

#[test]
fn zlib_on_a_cortex_m0() {
    check(&ZLIB, CORTEX_M0, "-Oz", &["", "--audit-calls --function-sections"]);
}

#[test]
fn zlib_on_a_cortex_m3() {
    check(&ZLIB, CORTEX_M3, "-Os", &["", "--audit-calls"]);
}

#[test]
fn zlib_on_a_cortex_m4f() {
    check(&ZLIB, CORTEX_M4F, "-Os", &["", "--function-sections --data-sections"]);
}

#[test]
fn zlib_on_a_cortex_m33() {
    check(&ZLIB, CORTEX_M33, "-O2", &[""]);
}

#[test]
fn assembly_behaves_as_the_object_does() {
    for (library, machine, flags) in [(&LUA, PIE, "-O2"), (&LUA, THUMB, "-Os"), (&JSON, THUMB_PIE, "-Oz")] {
        let workshop = Workshop::new(machine);
        let assembly = workshop.compile_to_assembly(&library.module(&workshop, flags), "");
        let program = workshop.link(&[workshop.gcc(&assembly, "")], library.link);
        assert_eq!(workshop.run(&program), library.expected());
    }
}

#[test]
fn output_is_the_same_at_any_thread_count() {
    let workshop = Workshop::new(THUMB);
    let module = LUA.module(&workshop, "-Oz");
    for compile in [Workshop::compile, Workshop::compile_to_assembly] {
        let [one, two, eight] = ["-j1", "-j2", "-j8"].map(|jobs| fs::read(compile(&workshop, &module, jobs)).unwrap());
        assert!(one == two && one == eight);
    }
}

#[test]
fn ipra_makes_code_smaller() {
    let workshop = Workshop::new(THUMB);
    let module = LUA.module(&workshop, "-Os");
    let [with, without] = ["", "--no-ipra"].map(|flags| code_bytes(&workshop.compile(&module, flags)));
    assert!(with < without, "{with} bytes with IPRA, {without} without");
}

/// A guard on code quality that does not depend on the machine's speed. `UPDATE_SIZES=1` records today's sizes.
#[test]
fn code_has_not_grown() {
    /// In thousandths. Each release of clang writes slightly different IR.
    const TOLERANCE: u64 = 5;
    let builds = [(&LUA, THUMB, "-Os"), (&LUA, PIE, "-O2"), (&JSON, THUMB_PIE, "-Os"), (&ZLIB, CORTEX_M4F, "-Os")];
    let sizes = builds.map(|(library, machine, level)| {
        let workshop = Workshop::new(machine);
        let bytes = code_bytes(&workshop.compile(&library.module(&workshop, level), ""));
        (format!("{} {} {level}", library.name, machine.triple), bytes)
    });
    let record = fixture("programs/sizes.txt");
    if std::env::var_os("UPDATE_SIZES").is_some() {
        fs::write(&record, sizes.iter().map(|(build, bytes)| format!("{build} {bytes}\n")).collect::<String>())
            .unwrap();
    }
    let record = read(record);
    for (build, bytes) in sizes {
        let recorded: u64 = record.lines().find_map(|line| line.strip_prefix(&build)?.trim().parse().ok()).unwrap();
        assert!(
            1000 * bytes <= (1000 + TOLERANCE) * recorded,
            "{build} has grown from {recorded} to {bytes} bytes; if that is meant, run this test with UPDATE_SIZES=1"
        );
    }
}
