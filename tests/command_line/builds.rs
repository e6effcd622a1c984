//! The files of real builds as inputs: bitcode, objects, archives and lists.

use crate::Sandbox;

const MAIN: &str = "int twice(int), from_native(void); int called_back(void) { return 1; }
    int main(void) { return twice(20) + from_native() - 41; }";

/// `main.o` is bitcode, and so are the members of `lib.a` but `native.o`.
fn build() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("main.c", MAIN),
        ("twice.c", "int twice(int x) { return 2 * x; }"),
        ("spare.c", "int spare(void) { return 0; }"),
        ("native.c", "int called_back(void); int from_native(void) { return called_back(); }"),
    ]);
    sandbox.run(
        "cc='clang-22 --target=armv7a-linux-gnueabihf -O1 -g -c'; $cc -flto main.c spare.c; $cc -flto=thin twice.c
        $cc native.c; ar rcS lib.a spare.o twice.o native.o",
    );
    sandbox
}

#[test]
fn a_program_of_bitcode_and_native_members_links_and_runs() {
    let sandbox = build();
    let said = sandbox.run("attributor compile main.o lib.a --whole-program -o all.o 2>&1");
    assert_eq!(said, "warning: lib.a(native.o) has no IR, so its functions count as outside code\n");
    sandbox.run("arm-linux-gnueabihf-gcc -static all.o native.o -o app; qemu-arm app");
}

#[test]
fn several_inputs_are_written_as_one_file() {
    let sandbox = build();
    let defined = |flags| {
        let linkages_and_names = r"sed -nE 's/^define (\w+) .*@(\w+).*/\1 \2/p'";
        sandbox.run(&format!("attributor {flags} 2>/dev/null | opt-22 -S | {linkages_and_names}"))
    };
    assert_eq!(defined("print main.o lib.a"), "dso_local called_back\ndso_local main\ndso_local twice\n");
    assert_eq!(defined("print main.o lib.a --whole-program --keep spare").lines().nth(3), Some("internal twice"));
    // Only the whole program shows what `twice` is passed.
    let whole = sandbox.run("attributor infer main.o lib.a --whole-program 2>/dev/null | opt-22 -S");
    assert!(whole.contains("@twice(i32 noundef range(i32 20, 21) %0)"), "{whole}");
    for output in ["print main.o -o main.o", "print lib.a -o lib.a", "infer main.o twice.o -o twice.o"] {
        assert!(sandbox.refusal(&format!("attributor {output}")).contains("is an input"), "{output}");
    }
}

#[test]
fn a_list_stands_for_its_inputs() {
    let sandbox = build();
    sandbox.run(
        r#"cp twice.o 'two words.o'; cp spare.o @odd.o
        printf '\xef\xbb\xbfmain.o\r\n@inner\r\n' > outer; echo '"two words.o" @odd.o' > inner; echo @cycle > cycle"#,
    );
    assert_eq!(sandbox.run("attributor print @outer"), sandbox.run("attributor print main.o twice.o spare.o"));
    assert_eq!(sandbox.run("attributor print @<(echo main.o)"), sandbox.run("attributor print main.o"));
    for (arguments, cause) in [
        ("print @cycle", "the list cycle is named twice, or names itself"),
        ("print @missing", "cannot read the list missing: No such file or directory (os error 2)"),
        ("print @/dev/null", "the lists name no input"),
        ("compile @outer -o main.o", "main.o is an input, and the output would replace it; choose another with -o"),
        ("compile @outer -o inner", "inner is an input, and the output would replace it; choose another with -o"),
    ] {
        assert_eq!(sandbox.refusal(&format!("attributor {arguments}")), cause);
    }
}

#[test]
fn damaged_bitcode_is_named_with_its_member() {
    let sandbox = build();
    let message = sandbox.refusal("truncate --size 600 twice.o; ar rcS bad.a twice.o; attributor infer main.o bad.a");
    assert_eq!(message, "bad.a(twice.o): the bitcode is damaged: a block is cut short");
}

#[test]
fn what_clang_23_writes_runs_on_a_board() {
    let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/ir/tests/ir/modules/llvm23");
    Sandbox::with(&[]).run(&format!(
        "for sample in '{samples}'/sample-O[02].{{ll,bc}}; do
          attributor compile \"$sample\" -o sample.o
          arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=softfp --specs=picolibc.specs \
            --oslib=semihost --crt0=hosted \
            -Wl,--defsym=__flash=0,--defsym=__ram=0x20000000,-z,noexecstack sample.o -o sample.elf
          timeout 20 qemu-system-arm -M mps2-an386 -display none -monitor none -serial none -nic none -semihosting \
            -kernel sample.elf 2>/dev/null
        done"
    ));
}
