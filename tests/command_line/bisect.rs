//! The script that finds a miscompiled function.

use crate::Sandbox;

#[test]
fn bisecting_narrows_a_fault_down_to_its_functions() {
    let step = |at: u32| format!("static int f{}(int x) {{ return f{at}(x) + \"ab\"[x]; }}\n", at + 1);
    let source = format!("static int f0(int x) {{ return x; }}\n{}", (0..9).map(step).collect::<String>())
        + "int main(void) { return f9(1) != 1 + 9 * 'b'; }";
    // The program must run in every mix. The made-up fault is that both `f2` and `f7` are ours.
    let test = r#"arm-linux-gnueabihf-gcc -static "$ours" "$theirs" && qemu-arm a.out || touch broken
                  test "$(llvm-nm-22 --defined-only "$ours" | grep -c ' f[27]$')" != 2"#;
    let found = Sandbox::with(&[("chain.c", &source), ("test", test)]).run(&format!(
        "clang-22 --target=arm-linux-gnueabihf -march=armv7-a -S -emit-llvm chain.c
         '{}/scripts/bisect' chain.ll '. ./test' | sort
         test ! -e broken",
        env!("CARGO_MANIFEST_DIR")
    ));
    assert_eq!(found, "f2\nf7\n");
}
