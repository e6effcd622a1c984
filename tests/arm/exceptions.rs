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
