//! Rewrites the modules in `rewrites/`. Each says what the text of a function, or of the module, must then hold:
//!
//! ```text
//! ; only: inline,fold
//! ; has: @main ret i32 7
//! ; lacks: * @helper
//! ```
//!
//! Without `only`, all rewrites run. A `has` says what must stay or appear, a `lacks` what must go. LLVM must accept
//! the result.

use std::io::Write;
use std::process::{Command, Stdio};
use std::{fs, path::Path};

use attributor::rewrites::{Optimizer, Report};
use attributor_ir::{AttrEdits, Module};

fn rewritten(text: &str, optimizer: &Optimizer) -> (String, Report) {
    let (mut module, mut written) = (Module::parse(text).unwrap(), Vec::new());
    let report = optimizer.run(&mut module).unwrap();
    module.write(&AttrEdits::new(), &mut written).unwrap();
    (String::from_utf8(written).unwrap(), report)
}

/// What LLVM's verifier has against `text`. It only warns of faults in debug information.
fn complaints(text: &str) -> String {
    let mut verifier = Command::new("opt-22");
    verifier.args(["-passes=verify", "-disable-output"]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut verifier = verifier.spawn().expect("opt-22 is missing; see scripts/install-tools");
    verifier.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    String::from_utf8(verifier.wait_with_output().unwrap().stderr).unwrap()
}

/// The definition of `function`, or the whole text for `*`, without comments.
fn part(text: &str, function: &str) -> String {
    let mut lines =
        text.lines().map(|line| line.split(" ; ").next().unwrap_or(line)).filter(|line| !line.starts_with(';'));
    if function == "*" {
        return lines.collect::<Vec<_>>().join("\n");
    }
    let header = lines.find(|line| line.starts_with("define") && line.contains(&format!("{function}(")));
    let header = header.unwrap_or_else(|| panic!("{function} is gone from\n{text}"));
    let rest = lines.take_while(|line| !header.ends_with('}') && *line != "}");
    [header].into_iter().chain(rest).collect::<Vec<_>>().join("\n")
}

/// Returns the rewrites that did something.
fn check(path: &Path) -> Vec<&'static str> {
    let text = fs::read_to_string(path).unwrap();
    assert_eq!(complaints(&text), "", "{} is not valid", path.display());
    let only = text.lines().filter_map(|line| line.strip_prefix("; only: ")).map(|names| names.split(','));
    let (result, report) = rewritten(&text, &only.fold(Optimizer::default(), Optimizer::only));
    assert_eq!(complaints(&result), "", "{}:\n{result}", path.display());
    let expectations = text.lines().filter_map(|line| match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
        [";", verb @ ("has:" | "lacks:"), function, words] => Some((line, verb == "has:", function, words)),
        _ => None,
    });
    let (met, unmet): (Vec<_>, Vec<_>) =
        expectations.partition(|&(_, has, function, words)| part(&result, function).contains(words) == has);
    let unmet: Vec<_> = unmet.into_iter().map(|expectation| expectation.0).collect();
    assert!(!met.is_empty() && unmet.is_empty(), "{}: {unmet:#?} in\n{result}", path.display());
    report.entries.iter().map(|entry| entry.rewrite).collect()
}

#[test]
fn every_case_is_rewritten_as_it_expects_and_every_rewrite_has_one() {
    let paths = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/rewrites")).unwrap();
    let outcomes: Vec<_> =
        paths.map(|entry| entry.unwrap().path()).map(|path| std::panic::catch_unwind(|| check(&path))).collect();
    let used: Vec<_> = outcomes.into_iter().flat_map(|outcome| outcome.expect("a case has failed")).collect();
    assert_eq!(Vec::from_iter(Optimizer::names().filter(|name| !used.contains(name))), [""; 0]);
}

/// Each link is inlined into the next, and must not be copied once for each link above it.
#[test]
fn a_long_chain_of_calls_is_not_copied_over_and_over() {
    let link = |index: usize| {
        format!(
            "define internal void @f{index}() {{ call void @work(i32 {index})  call void @f{}()  ret void }}\n",
            index + 1
        )
    };
    let ends = "declare void @work(i32)  define internal void @f3000() { ret void }  define void @main() { call void @f0()  ret void }";
    let (text, report) = rewritten(&((0..3000).map(link).collect::<String>() + ends), &Optimizer::default());
    assert_eq!(text.matches("call void @work").count(), 3000);
    assert!(report.insts_after < 3100, "{report:?}");
}
