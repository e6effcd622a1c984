//! Neither the layout of the text nor the number of threads changes what a module means.

use attributor_ir::{AttrEdits, Module};

use crate::support::{SAMPLES, meaning, on_threads, parse, written};

/// `text` without its comments, and with `separator` for each run of white space outside strings.
fn separated_by(text: &str, separator: &str) -> String {
    let code: Vec<_> = text.lines().filter(|line| !line.starts_with(';')).collect();
    let respace = |(index, part): (usize, &str)| match index % 2 {
        0 => part.replace('\n', " ").replace(' ', separator),
        _ => part.to_owned(),
    };
    code.join("\n").split('"').enumerate().map(respace).collect::<Vec<_>>().join("\"")
}

#[test]
fn layout_and_comments_do_not_matter() {
    for sample in SAMPLES {
        let separators = [" ", "\t", "\n", "\r", "   ", " ; \" } ) !99 /* define\n", "/* \" ; {\n@x = ( */"];
        let others = [sample.replace('\n', "\r\n"), format!("\u{feff}{sample}"), sample.trim_end().into()];
        for variant in separators.map(|separator| separated_by(sample, separator)).into_iter().chain(others) {
            let module = parse(variant.as_str());
            assert_eq!(meaning(&module), meaning(&parse(sample)), "{variant}");
            assert_eq!(written(&module, &AttrEdits::new()), variant);
        }
    }
}

#[test]
fn a_name_is_the_same_however_it_is_quoted() {
    let module = parse(
        r#"define void @"größe"(i8 %"a") { "b": call void @"gr\C3\B6\c3\9fe"(i8 %a) br label %"\63" c: ret void }"#,
    );
    assert_eq!(module.globals().len(), 1);
    assert!(module.global_named("größe").is_some());
}

/// Several megabytes, in which many lines that seem to start an item lie inside strings, comments and bodies.
fn large_module() -> String {
    let decoys = "\ndefine void @decoy() {\n@decoy = {\n!0 = !{".repeat(20);
    let item = |index: usize| {
        let (next, len) = ((index + 1) % 1500, decoys.len());
        format!(
            "@text{index} = constant [{len} x i8] c\"{decoys}\" /* {decoys} */\n!{index} = !{{\n!{next}}}\n\
             define i{width} @f{index}(ptr dereferenceable({width}) %p) {{\n  call void\n@f{next}(ptr\n@text{next})\n  \
             call void @llvm.new.i{width}(i{width} {index}), !note\n!{index}\n  ret i{width} {next}\n}}\n",
            width = 11 + index % 97,
        )
    };
    (0..1500).map(item).collect()
}

#[test]
fn threads_do_not_matter() {
    let text = large_module();
    let [one, two, eight] = [1, 2, 8].map(|threads| on_threads(threads, || parse(text.as_str())));
    assert_eq!(one.globals().len(), 2 * 1500 + 97);
    assert!(meaning(&one) == meaning(&two) && meaning(&one) == meaning(&eight));
}

#[test]
fn the_first_of_many_faults_is_reported_on_any_number_of_threads() {
    let text = large_module().replace("ret i50", "ret i51");
    let line = text[..text.find("ret i51").unwrap()].lines().count();
    for threads in [1, 2, 8] {
        let error = on_threads(threads, || Module::parse(text.as_str()).unwrap_err());
        assert_eq!(error.position().line as usize, line);
    }
}
