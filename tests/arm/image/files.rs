//! Files that are no good, and the forms of the report.

use std::fs;

use attributor_firmware::stack::{Call, Function, FunctionId, Program, Settings};
use attributor_ir::Id;

use super::assembly::{assemble, image_of};
use super::*;

#[test]
fn what_cannot_be_read_is_refused() {
    let workshop = Workshop::new(CORTEX_M3);
    let image = image_of(&workshop, "cortex-m3", "bx lr");
    let changed = |change: &dyn Fn(&mut Vec<u8>)| {
        let (mut bytes, path) = (fs::read(&image).unwrap(), workshop.path("changed.elf"));
        change(&mut bytes);
        fs::write(&path, bytes).map(|()| path).unwrap()
    };
    let dynamic = Workshop::new(PIE);
    let cases = [
        (workshop.make(&mut command("arm-none-eabi-strip"), &[&image], "", "elf"), "is stripped"),
        (changed(&|bytes| bytes.truncate(bytes.len() - 100)), "is truncated or damaged"),
        (changed(&|bytes| bytes.truncate(10)), "is truncated or damaged"),
        (changed(&|bytes| bytes[18] = 243), "is for RISC-V"),
        (dynamic.link(&[dynamic.write("main.c", "int main(void) {}")], ""), "link it with -static"),
        (workshop.write("firmware.hex", ":00000001FF"), "give the ELF file"),
        (image.clone(), "has no vector table of a Cortex-M, so give --root"),
    ];
    check_all(&cases, |(path, expected)| {
        let output = stack(&workshop, std::slice::from_ref(path), "", "");
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && output.stdout.is_empty() && message.contains(expected), "{message}");
    });
}

#[test]
fn damage_causes_no_panic() {
    let workshop = Workshop::new(CORTEX_M0);
    let object = workshop.gcc(&fixture("inputs/image/board.c"), "-O1 -g -mcpu=cortex-m4 -mfloat-abi=hard");
    let image = fs::read(workshop.make(&mut command("ld.lld-22 -e reset -N"), &[object], "", "elf")).unwrap();
    check_seeds(300, |seed| {
        let (mut bytes, mut dice) = (image.clone(), fastrand::Rng::with_seed(seed));
        (0..dice.usize(1..40)).for_each(|_| bytes[dice.usize(..image.len())] = [dice.u8(..), 0, 255][dice.usize(..3)]);
        if let Ok(program) = Program::linked(&bytes, Default::default()) {
            _ = (program.stacks(&Settings::default()), program.bound(["*"], &Settings::default()));
        }
    });
}

#[test]
fn the_page_stands_alone_and_keeps_names_as_text() {
    let workshop = Workshop::new(CORTEX_M3);
    let name = "\"<img src=x>&'\"";
    let text = format!(
        ".globl entry; entry: push {{r4, lr}}; bl {name}; pop {{r4, pc}}\n.thumb_func; {name}: mov sp, r0; bx lr"
    );
    let output = stack(&workshop, &[assemble(&workshop, "cortex-m3", &text)], "--root * --format html", "");
    let page = String::from_utf8(output.stdout).unwrap();
    assert!(page.contains("&#60;img src=x&#62;&#38;&#39;") && page.contains("class=\"flame\""), "{page}");
    assert!(!page.contains("<img") && !page.contains("://") && page.matches("<script").count() == 1);
}

#[test]
fn the_report_grows_in_step_with_the_roots() {
    const ROOTS: usize = 5000;
    let mut program = Program::default();
    for index in 0..ROOTS {
        let id = program.functions.push(Function::new(format!("f{index}"), 8));
        program.functions[id].calls.push(Call::new(FunctionId::new((index + 1) % ROOTS), 8));
    }
    let report = program.bound(["*"], &Settings::default()).unwrap();
    let (first, last) = (&report.bounds[0], &report.bounds[ROOTS / 2]);
    assert_eq!((first.unknowns.len(), first.is_abridged, report.unknowns.len()), (ROOTS, false, ROOTS));
    assert!(
        last.is_abridged && !last.is_complete() && last.chain.iter().map(|link| link.bytes).sum::<u64>() == last.bytes
    );
    assert!(report.bounds.iter().map(|bound| bound.chain.len() + bound.unknowns.len()).sum::<usize>() < 200 * ROOTS);
}
