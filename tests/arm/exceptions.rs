//! C++ exceptions, against the same program compiled by GCC.

use crate::support::*;

#[test]
fn every_kind_of_frame_unwinds_to_every_kind_of_handler() {
    let (source, dialect) = (fixture("inputs/exceptions.cpp"), "-std=c++14");
    let reference = Workshop::new(A32);
    let expected = reference.run(&reference.link(&[reference.gcc(&source, dialect)], "-lstdc++"));
    assert!(expected.ends_with("terminated\n"));

    let builds = [
        (A32, "-O2", ""),
        (THUMB, "-O0", ""),
        (THUMB, "-Os -fno-omit-frame-pointer", "--function-sections"),
        (THUMB_PIE, "-O2", "--audit-calls"),
    ];
    for (machine, clang_flags, flags) in builds {
        let workshop = Workshop::new(machine);
        let ir = workshop.clang(&source, &format!("{dialect} {clang_flags}"));
        for object in [workshop.compile(&ir, flags), workshop.gcc(&workshop.compile_to_assembly(&ir, flags), "")] {
            assert_same_lines(&workshop.run(&workshop.link(&[object], "-lstdc++")), &expected);
        }
    }
}

#[test]
fn exceptions_unwind_without_an_operating_system() {
    let source = fixture("inputs/exceptions.cpp");
    let builds =
        [(CORTEX_M0, "-Oz"), (CORTEX_M0, "-O0"), (CORTEX_M23, "-O2"), (CORTEX_M4F, "-Os"), (BARE_CORTEX_A15, "-O2")];
    check_all(&[0, 1, 2, 3, 4], |&index| {
        let (machine, level) = builds[index];
        let workshop = Workshop::new(machine);
        // picolibc's script for C discards the unwind tables.
        let run = |object| workshop.run(&workshop.link(&[object], "-Tpicolibcpp.ld -lstdc++"));
        let expected = run(workshop.gcc(&source, "-std=c++14"));
        assert!(expected.ends_with("terminated\n"));
        let ir = workshop.clang(&source, &format!("-std=c++14 {level} {}", workshop.cpp_headers()));
        workshop.both_objects(&ir, "").into_iter().for_each(|object| assert_same_lines(&run(object), &expected));
    });
}
