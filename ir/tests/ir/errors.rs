//! Bad input is refused with its place and its cause.

use attributor_ir::{AttrEdits, Module};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::support::{DEBUG, SAMPLES, attempt, meaning, parse, written};

const MARK: char = '‸';

struct Case {
    cause: &'static str,
    is_refused_by_llvm: bool,
    marked: &'static str,
}

fn cases() -> impl Iterator<Item = Case> {
    include_str!("errors.txt").split("\n=").skip(1).map(|case| {
        let (heading, marked) = case.split_once('\n').unwrap();
        Case { cause: &heading[2..], is_refused_by_llvm: heading.starts_with('='), marked }
    })
}

#[test]
fn each_fault_has_its_place_and_cause() {
    let (mut expected, mut found) = (Vec::new(), Vec::new());
    for Case { cause, marked, .. } in cases() {
        let (before, _) = marked.split_once(MARK).unwrap();
        let (line, column) = (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
        let wanted = format!("<input>:{line}:{column}: {cause}");
        let outcome =
            Module::parse(marked.replace(MARK, "")).map_or_else(|error| error.to_string(), |_| "accepted".into());
        if outcome != wanted {
            expected.push(wanted);
            found.push(outcome);
        }
    }
    assert_eq!(found, expected);
}

#[test]
fn llvm_refuses_the_same_modules() {
    for Case { is_refused_by_llvm, marked, .. } in cases() {
        let is_accepted = attempt("llvm-as-22 --disable-output", &marked.replace(MARK, "")).status.success();
        assert_eq!(!is_accepted, is_refused_by_llvm, "{marked}");
    }
}

#[test]
fn an_empty_file_is_refused_but_an_empty_module_is_not() {
    for text in ["", " \n\t", "\u{feff}"] {
        assert_eq!(Module::parse(text).unwrap_err().cause(), "the file is empty");
    }
    assert_eq!(parse("; Nothing.").globals().len(), 0);
}

#[test]
fn a_column_counts_characters_and_the_caret_stands_under_it() {
    let error = Module::parse_named("a.ll", "\r\n@\"größe\" =\tglobal i8 oops\r\n").unwrap_err();
    assert_eq!(error.to_string(), "a.ll:2:22: expected a value, found `oops`");
    assert_eq!(error.excerpt().to_string(), "@\"größe\" = global i8 oops\n                     ^");
}

#[test]
fn a_message_never_holds_a_huge_line() {
    let (name, elements) = ("n".repeat(100_000), "i8 0, ".repeat(100_000));
    let error = Module::parse(format!("@g = global [1 x i8] [{elements} ptr @{name}, {elements}]")).unwrap_err();
    assert!(error.to_string().len() < 200 && error.excerpt().to_string().len() < 300, "{error:?}");
}

#[test]
fn a_module_that_is_cut_off_after_its_code_is_refused() {
    let text = DEBUG.trim_end();
    for end in text.find("define").unwrap() + 1..text.len() {
        assert!(Module::parse(&text[..end]).is_err(), "{}", &text[..end]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(3000))]

    #[test]
    fn a_garbled_module_is_refused_or_usable(sample in select(&SAMPLES[..]), moves: [(Index, Index); 2], cut: bool) {
        let mut words: Vec<_> = sample.split_inclusive([' ', '\n']).collect();
        for (from, to) in &moves[..1 + usize::from(cut)] {
            let to = to.index(words.len());
            words[to] = if cut { "" } else { *from.get(&words) };
        }
        let text = words.concat();
        match Module::parse(text.as_str()) {
            Ok(module) => {
                prop_assert!(!meaning(&module).is_empty());
                prop_assert_eq!(written(&module, &AttrEdits::new()), text);
            }
            Err(error) => prop_assert!(error.position().line as usize <= text.split('\n').count()),
        }
    }
}
