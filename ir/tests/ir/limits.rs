//! The limits are refused cleanly, and large input within them is read.
//!
//! The large modules here take a moment in linear time, and far longer than anyone would wait in quadratic time.

use attributor_ir::Module;

use crate::support::{body, global, parse};

fn cause(text: String) -> String {
    Module::parse(text).unwrap_err().cause().into()
}

fn repeated(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

fn nested(open: &str, inner: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inner, &close.repeat(depth)].concat()
}

#[test]
fn nesting_is_limited() {
    let forms: [fn(usize) -> String; 6] = [
        |depth| format!("@g = external global {}", nested("[1 x ", "i8", "]", depth)),
        |depth| format!("@g = external global {}", nested("{ ", "i8", " }", depth)),
        |depth| format!("@g = external global {}", nested("void (", "i8", ")*", depth)),
        |depth| format!("@g = global {}", nested("ptr getelementptr (i8, ", "ptr @g", ", i8 1)", depth)),
        |depth| repeated(depth, |at| format!("%t{at} = type {{ %t{} }}\n", at + 1)) + &format!("%t{depth} = type i8"),
        |depth| {
            repeated(depth, |at| format!("@{at} = alias i8, ptr @{}\n", at + 1)) + &format!("@{depth} = global i8 0")
        },
    ];
    for form in forms {
        parse(form(256));
        for depth in [257, 100_000] {
            assert!(cause(form(depth)).contains(" 256"), "{}", form(2));
        }
    }
}

#[test]
fn metadata_nests_without_limit() {
    let module = parse(format!("!notes = {}", nested("!{", "", "}", 1_000_000)));
    assert_eq!(module.named_metadata("notes").count(), 1);
}

#[test]
fn sizes_are_limited() {
    let variable = |ty| format!("@g = global {ty} zeroinitializer");
    assert_eq!(cause(variable("i65537")), "an integer must have from 1 to 65536 bits");
    assert_eq!(cause(variable("<65537 x i8>")), "a vector must have from 1 to 65536 elements");
    assert_eq!(cause(variable("[4294967296 x [4294967296 x i8]]")), "this type is larger than 2^60 bytes");
    let module = parse(variable("[4000000000 x <65536 x i1024>]"));
    assert_eq!(module.layout(global(&module, "g").value_type).unwrap().size, 4_000_000_000 << 23);
}

#[test]
fn the_name_of_an_exponential_type_is_cut_short() {
    let types = repeated(100, |at| format!("%t{at} = type [0 x {{ %t{0}, %t{0} }}]\n", at + 1));
    assert!(cause(types + "%t100 = type i8 @g = global %t0 null").ends_with("...`"));
}

#[test]
fn many_unclosed_comments_are_refused_at_once() {
    let comments = "/* ".repeat(1_000_000);
    assert_eq!(cause(format!("@g = {comments}")), "this comment is never closed");
    assert_eq!(cause(format!("define void @f() {{ {comments} }}")), "this `{` is never closed");
}

#[test]
fn a_long_chain_with_many_ways_out_is_verified() {
    const LEN: usize = 100_000;
    let exits = repeated(LEN, |at| format!("i32 {at}, label %exit{at} "));
    let switch = |default| format!("switch i32 %x, label %{default} [{exits}]\n");
    let chain = repeated(LEN, |at| format!("b{at}: br i1 %c, label %b{}, label %join\n", at + 1));
    let incomings = repeated(LEN, |at| format!("[%x, %b{at}], "));
    let module = parse(format!(
        "define i32 @f(i1 %c) {{ %x = add i32 1, 1 {}{chain} b{LEN}: {} {}
         join: %y = phi i32 {incomings} [0, %b{LEN}] ret i32 %y }}",
        switch("b0"),
        switch("join"),
        repeated(LEN, |at| format!("exit{at}: ret i32 %x\n")),
    ));
    assert_eq!(body(&module, "f").blocks().len(), 2 * LEN + 3);
}

#[test]
fn very_many_items_on_one_line_are_read_and_linked() {
    const LEN: usize = 100_000;
    let items = repeated(LEN, |at| {
        format!("%t{at} = type {{ i{} }} @g{at} = private global %t{at} poison #{at} ", 1 + at % 64)
            + &format!("attributes #{at} = {{ \"{at}\" }} !{} = !{{!0}} ", 2 * at)
    });
    let program = Module::link([parse(items.as_str()), parse(items)]).unwrap();
    assert_eq!(program.globals().len(), 2 * LEN);
}
