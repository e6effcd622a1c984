//! Inputs and outputs, good and bad.

use crate::{MODULE, Sandbox};

/// Each command that writes a result, with a place for its input.
const COMMANDS: [&str; 3] = ["attributor print", "attributor infer", "attributor compile"];

#[test]
fn bad_input_is_shown_and_leaves_the_output_alone() {
    let sandbox = Sandbox::with(&[("bad.ll", &MODULE.replace("ret i32 %x", "ret i32 %y")), ("old", "precious")]);
    for command in COMMANDS {
        for output in ["old", "new"] {
            let message = sandbox.refusal(&format!("{command} bad.ll -o {output}"));
            assert_eq!(message, "bad.ll:3:11: `%y` is not defined\n  |   ret i32 %y\n  |           ^");
        }
    }
    assert_eq!(sandbox.run("ls -A; cat old"), "bad.ll\nold\nprecious");
}

#[test]
fn what_cannot_be_read_is_named() {
    let sandbox = Sandbox::with(&[("empty.ll", "")]);
    assert_eq!(
        sandbox.refusal("attributor print missing.ll"),
        "cannot read missing.ll: No such file or directory (os error 2)"
    );
    assert_eq!(sandbox.refusal("attributor print ."), "cannot read .: Is a directory (os error 21)");
    assert_eq!(sandbox.refusal("attributor print empty.ll"), "empty.ll:1:1: the file is empty");
    assert_eq!(
        sandbox.refusal("truncate --size 3G huge.ll; attributor print huge.ll"),
        "cannot read huge.ll: the file is 2 GiB or larger"
    );
}

#[test]
fn another_kind_of_file_gets_a_command_that_works() {
    let sandbox = Sandbox::with(&[("c.c", "int f(void) { return 1; }"), ("m.ll", MODULE), ("r.rs", "pub fn f() {}")]);
    sandbox.run("clang-22 -c c.c -o o.o; iconv -t UTF-16 m.ll > u.ll");
    for (file, what, result) in
        [("c.c", "C source", "c.ll"), ("r.rs", "Rust source", "r.ll"), ("u.ll", "UTF-16", "utf8.ll")]
    {
        let message = sandbox.refusal(&format!("attributor print {file}"));
        let (diagnosis, command) = message.split_once("; to get a .ll file, run: ").unwrap();
        assert_eq!(diagnosis, format!("{file} is {what}, not LLVM IR text"));
        sandbox.run(&format!("PATH=/usr/lib/llvm-22/bin:$PATH; {command} 2>&1; attributor print {result}"));
    }
    assert!(sandbox.refusal("attributor print o.o").contains("run: clang -S -emit-llvm"));
}

#[test]
fn what_cannot_be_written_is_named() {
    let sandbox = Sandbox::with(&[("m.ll", MODULE), ("locked", "precious")]);
    sandbox.run("chmod a-w locked");
    for command in COMMANDS {
        let refusal = |output| sandbox.refusal(&format!("{command} m.ll {output}"));
        assert_eq!(refusal("-o missing/out"), "cannot write missing/out: No such file or directory (os error 2)");
        assert_eq!(refusal("-o ."), "cannot write .: Is a directory (os error 21)");
        assert_eq!(refusal("-o locked"), "cannot write locked: the file is read-only");
        assert_eq!(refusal("-o /dev/full"), "cannot write /dev/full: No space left on device (os error 28)");
        assert_eq!(refusal(">/dev/full"), "cannot write standard output: No space left on device (os error 28)");
    }
}

#[test]
fn a_write_that_fails_halfway_leaves_the_old_file() {
    let sandbox = Sandbox::with(&[("m.ll", &(MODULE.to_owned() + &"; Padding.\n".repeat(1000))), ("old", "precious")]);
    let message = sandbox.refusal("trap '' XFSZ; ulimit -f 4; attributor print m.ll -o old");
    assert_eq!(message, "cannot write old: File too large (os error 27)");
    assert_eq!(sandbox.run("ls -A; cat old"), "m.ll\nold\nprecious");
}

#[test]
fn streams_devices_and_links_are_written_through() {
    let sandbox = Sandbox::with(&[("m.ll", MODULE), ("log", "first\n"), ("real", "")]);
    assert_eq!(sandbox.run("attributor print - -o - < m.ll"), MODULE);
    assert_eq!(sandbox.run("attributor print <(cat m.ll) -o /dev/null; test -c /dev/null"), "");
    assert_eq!(sandbox.run("attributor print m.ll -o /dev/stdout >> log; cat log"), format!("first\n{MODULE}"));
    assert_eq!(sandbox.run("attributor print m.ll -o m.ll; cat m.ll"), MODULE);
    let script =
        "chmod 640 real; ln -s real link; attributor print m.ll -o link; test -L link; stat -c %a real; cat real";
    assert_eq!(sandbox.run(script), format!("640\n{MODULE}"));
}

#[test]
fn limits_hold_within_a_gigabyte() {
    let sandbox = Sandbox::with(&[
        ("zeroes.ll", "@g = global [4000000000 x i8] zeroinitializer define ptr @f() { ret ptr @g }"),
        ("deep.ll", &format!("@g = global {}i8{} poison", "[1 x ".repeat(1_000_000), "]".repeat(1_000_000))),
        ("wide.ll", "@g = global i8388608 -1"),
        ("long.ll", "@g = global <4000000000 x i8> splat (i8 1)"),
    ]);
    let capped = |file| format!("ulimit -v 1000000; attributor infer -j 2 {file}");
    assert!(sandbox.run(&capped("zeroes.ll")).contains("nonnull"));
    for (file, limit) in [("deep.ll", "256 levels"), ("wide.ll", "65536 bits"), ("long.ll", "65536 elements")] {
        let message = sandbox.refusal(&capped(file));
        assert!(message.contains(limit) && message.len() < 400, "{message}");
    }
}

#[test]
fn an_input_is_replaced_only_by_itself() {
    let sandbox = Sandbox::with(&[("a.ll", MODULE)]);
    sandbox.run("ln -s a.ll soft.ll; ln a.ll hard.ll");
    for command in [
        "compile a.ll -o a.ll",
        "compile soft.ll -o ./a.ll",
        "compile - -o hard.ll < a.ll",
        "infer a.ll --format json -o soft.ll",
        "explain a.ll f nounwind -o a.ll",
        "check a.ll --deny panic --root f -o a.ll",
        "stack a.ll --root f -o a.ll",
        "link arm-linux-gnueabihf-gcc a.ll -o a.ll",
    ] {
        assert!(sandbox.refusal(&format!("attributor {command}")).contains("is an input"), "{command}");
    }
    assert_eq!(sandbox.run("attributor print a.ll -o a.ll; cat a.ll"), MODULE);
    assert!(sandbox.run("attributor infer a.ll -o a.ll; cat a.ll").contains("returned"));
}

#[test]
fn a_log_that_cannot_be_written_stops_nothing() {
    let sandbox = Sandbox::with(&[("a.ll", MODULE)]);
    for stream in ["2>&-", "2>/dev/full"] {
        assert!(
            sandbox
                .run(&format!("rm -f b.ll; attributor infer -v a.ll -o b.ll {stream}; cat b.ll"))
                .contains("returned")
        );
    }
}

#[test]
fn a_signal_while_writing_leaves_no_file() {
    let sandbox = Sandbox::with(&[("a.ll", &format!("{MODULE}{}", "; padding\n".repeat(1000)))]);
    // The limit on the size of files raises a fatal signal in the middle of the write.
    let listing = sandbox.attempt("(ulimit -c 0 -f 1; attributor print a.ll -o b.ll) || echo $?; ls -A").stdout;
    assert_eq!(listing, "153\na.ll\n");
}
