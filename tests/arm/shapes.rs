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
    let replaceable = text.replace("internal i32 @next(i32 %x)", "i32 @next(i32 %x) comdat") + "\n$next = comdat any";
    assert_eq!(count(&instructions(THUMB, &replaceable, ""), "mov"), 1);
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
fn a_result_too_large_for_registers_goes_through_a_hidden_pointer() {
    let stores = |words: usize| {
        let text = format!(
            "define [{words} x i32] @subject(i32 %x) {{
               %result = insertvalue [{words} x i32] zeroinitializer, i32 %x, 0
               ret [{words} x i32] %result
             }}"
        );
        instructions(A32, &text, "").into_iter().filter(|line| line.starts_with("st")).collect::<Vec<_>>()
    };
    assert_eq!(stores(4), [""; 0]);
    assert!(stores(5)[0].contains("r1") && stores(5).iter().all(|store| store.contains("r0")), "{:?}", stores(5));
}

/// A function that does `work` on the 36,000 bytes at `%frame`.
fn with_large_frame(machine: Machine, work: &str) -> Vec<String> {
    let text = format!(
        "declare void @fill(ptr)
         define void @subject(i32 %n) {{ %frame = alloca [4500 x i64] call void @fill(ptr %frame) {work} ret void }}"
    );
    instructions(machine, &text, "")
}

fn load_at(ty: &str, offset: u32) -> String {
    format!("%at{offset} = getelementptr i8, ptr %frame, i32 {offset} load volatile {ty}, ptr %at{offset}\n")
}

#[test]
fn each_addressing_mode_gets_a_base_just_past_its_reach() {
    let reaches = [
        (A32, "i8", 4095),
        (A32, "i16", 254),
        (A32, "i32", 4092),
        (A32, "float", 1020),
        (THUMB, "i16", 4094),
        (THUMB, "i32", 4092),
        (THUMB, "double", 1016),
    ];
    for (machine, ty, reach) in reaches {
        let [near, far] = [reach, (reach | 7) + 1].map(|offset| with_large_frame(machine, &load_at(ty, offset)));
        assert_eq!((count(&near, &format!("[sp, #{reach}]")), count(&near, "lr, sp")), (1, 0), "{near:?}");
        assert_eq!((count(&far, "lr, sp"), count(&far, "[lr")), (1, 1), "{far:?}");
    }
}

#[test]
fn neighbouring_far_slots_share_a_base_until_a_call() {
    for machine in [A32, THUMB] {
        let bases = |between: &str| {
            let code = with_large_frame(machine, &(load_at("i32", 20000) + between + &load_at("i32", 20040)));
            count(&code, "lr, sp")
        };
        assert_eq!([bases(""), bases("call void @fill(ptr null)\n")], [1, 2]);
    }
}

#[test]
fn far_slots_of_a_dynamic_frame_are_reached_from_the_frame_pointer() {
    let code = with_large_frame(
        A32,
        &("%more = alloca i8, i32 %n call void @fill(ptr %more)\n".to_owned() + &load_at("i16", 8)),
    );
    assert_eq!(count(&code, "ldrh r0, [lr"), 1, "{code:?}");
    assert!(count(&code, "sub lr, r11") > 0, "{code:?}");
}

#[test]
fn the_most_used_slot_is_the_nearest() {
    let code = with_large_frame(A32, "%counter = alloca i32 store volatile i32 %n, ptr %counter");
    assert_eq!((count(&code, "[sp]"), count(&code, "[lr")), (1, 0), "{code:?}");
}

#[test]
fn an_interrupt_handler_saves_all_that_it_changes() {
    let text = "declare void @work()\ndefine void @subject() \"interrupt\"=\"IRQ\" { call void @work() ret void }";
    let code = instructions(A32, text, "");
    assert_eq!(
        code[..5],
        ["push {r0, r1, r2, r3, r11, lr}", "push {r12}", "vmrs lr, fpscr", "push {lr}", "vpush {d0-d7}"]
    );
    assert_eq!(code.last().unwrap(), "subs pc, lr, #4");
}

#[test]
fn a_cortex_m3_never_loads_a_pair_over_its_base() {
    let text = "define [2 x i32] @subject(ptr %p) {
                  %at_high = getelementptr i32, ptr %p, i32 3
                  %at_low = getelementptr i32, ptr %p, i32 2
                  %high = load i32, ptr %at_high
                  %low = load i32, ptr %at_low
                  %half = insertvalue [2 x i32] poison, i32 %low, 0
                  %both = insertvalue [2 x i32] %half, i32 %high, 1
                  ret [2 x i32] %both
                }";
    assert_eq!(instructions(CORTEX_M4F, text, ""), ["ldrd r0, r1, [r0, #8]", "bx lr"]);
    assert_eq!(instructions(CORTEX_M3, text, ""), ["ldr r1, [r0, #12]", "ldr r0, [r0, #8]", "bx lr"]);
}

#[test]
fn division_uses_the_hardware_only_where_there_is_some() {
    let text = "define i32 @subject(i32 %a, i32 %b) { %quotient = sdiv i32 %a, %b ret i32 %quotient }";
    for (machine, flags, expected) in [(A32, "", 0), (A32, "--cpu cortex-a7", 1), (CORTEX_M3, "", 1)] {
        assert_eq!(count(&instructions(machine, text, flags), "sdiv"), expected);
    }
}
