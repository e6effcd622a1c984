//! What the generated instructions look like, where running them cannot tell.

use crate::support::*;

/// The instructions of `@subject`, each with single spaces.
fn instructions(machine: Machine, text: &str, flags: &str) -> Vec<String> {
    let workshop = Workshop::new(machine);
    let flags = format!("{} {flags}", workshop.target_flag());
    let assembly = read(workshop.compile_to_assembly(&workshop.write("subject.ll", text), &flags));
    let body = assembly.lines().skip_while(|&line| line != "subject:").take_while(|&line| line != "\t.fnend");
    let code = body.filter_map(|line| line.strip_prefix('\t')).filter(|line| !line.starts_with('.'));
    let code: Vec<_> = code.map(|line| line.replace('\t', " ")).collect();
    assert!(!code.is_empty(), "{assembly}");
    code
}

fn count(code: &[String], text: &str) -> usize {
    code.iter().filter(|line| line.contains(text)).count()
}

#[test]
fn a_returned_argument_stays_in_its_register() {
    for (written, flags) in [("returned", ""), ("returned", "--no-ipra"), ("", ""), ("", "--no-ipra")] {
        let text = format!(
            "define i32 @echo(i32 {written} %x) {{ call void asm sideeffect \"\", \"~{{r0}}\"() ret i32 %x }}
             define i32 @subject(i32 %x) {{ %unused = call i32 @echo(i32 %x) ret i32 %x }}"
        );
        let code = instructions(Machine { triple: "armv7a--none-eabi", ..A32 }, &text, flags);
        assert_eq!((count(&code, "bl "), count(&code, "r0")), (1, 0), "{code:?}");
    }
}

#[test]
fn a_value_outlives_a_call_in_a_register_that_the_callee_leaves_alone() {
    let text = "define internal i32 @next(i32 %x) { %y = add i32 %x, 1 ret i32 %y }
                define i32 @subject(i32 %x, i32 %kept) { %y = call i32 @next(i32 %x) %z = xor i32 %y, %kept ret i32 %z }";
    assert_eq!(count(&instructions(THUMB, text, ""), "mov"), 0);
    assert_eq!(count(&instructions(THUMB, text, "--no-ipra"), "mov"), 1);
}

#[test]
fn a_narrow_integer_is_extended_only_where_a_wrap_could_show() {
    let extensions = |promise| {
        let text = format!(
            "declare zeroext i8 @source()
             define i1 @subject() {{
               %byte = call zeroext i8 @source()
               %sum = add {promise} i8 %byte, 3
               %is_small = icmp ult i8 %sum, 100
               ret i1 %is_small
             }}"
        );
        count(&instructions(CORTEX_M3, &text, ""), "uxtb")
    };
    assert_eq!([extensions("nuw"), extensions("")], [0, 1]);
}

#[test]
fn a_wrapping_byte_sum_takes_one_instruction_with_dsp() {
    let text = "define zeroext i8 @subject(i8 zeroext %a, i8 zeroext %b) { %sum = add i8 %a, %b ret i8 %sum }";
    assert_eq!(instructions(CORTEX_M4F, text, ""), ["uadd8 r0, r0, r1", "bx lr"]);
    assert_eq!(count(&instructions(CORTEX_M3, text, ""), "uadd8"), 0);
}

#[test]
fn neighbouring_far_slots_share_a_base() {
    let text = "declare void @fill(ptr)
                define i32 @subject() {
                  %words = alloca [9000 x i32]
                  call void @fill(ptr %words)
                  %first = getelementptr i32, ptr %words, i32 5000
                  %second = getelementptr i32, ptr %words, i32 5010
                  %a = load volatile i32, ptr %first
                  %b = load volatile i32, ptr %second
                  %mixed = xor i32 %a, %b
                  ret i32 %mixed
                }";
    for machine in [A32, THUMB] {
        let code = instructions(machine, text, "");
        assert_eq!((count(&code, ", sp, #"), count(&code, "ldr ")), (1, 2), "{code:?}");
    }
}

#[test]
fn an_interrupt_handler_saves_all_that_it_changes() {
    let text = "declare void @work()\ndefine void @subject() \"interrupt\"=\"IRQ\" { call void @work() ret void }";
    let code = instructions(A32, text, "");
    assert!(["r0, r1, r2, r3", "r12", "lr"].iter().all(|saved| code[0].contains(saved)), "{code:?}");
    assert_eq!(code.last().unwrap(), "subs pc, lr, #4");
}

#[test]
fn division_uses_the_hardware_only_where_there_is_some() {
    let text = "define i32 @subject(i32 %a, i32 %b) { %quotient = sdiv i32 %a, %b ret i32 %quotient }";
    for (machine, flags, expected) in [(A32, "", 0), (A32, "--cpu cortex-a7", 1), (CORTEX_M3, "", 1)] {
        assert_eq!(count(&instructions(machine, text, flags), "sdiv"), expected);
    }
}
