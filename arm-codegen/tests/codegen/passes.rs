//! Each file in `passes/` shows what one pass does. A function is followed by its code, in `;;` comments.
//!
//! `UPDATE=1 cargo test --test codegen` rewrites those comments.

use std::fs;
use std::path::Path;

use attributor_arm::{Format, Options, compile};
use attributor_ir::Module;

/// `source` with the present code after each function.
fn annotate(source: &str) -> String {
    let options = Options::default().format(Format::Assembly).verify(true);
    let assembly = String::from_utf8(compile(&Module::parse(source).unwrap(), &options).unwrap()).unwrap();
    let (mut annotated, mut name) = (String::new(), "");
    for line in source.lines().filter(|line| !line.starts_with(";;")) {
        annotated += &format!("{line}\n");
        if line.starts_with("define") {
            name = line.split_once('@').and_then(|(_, rest)| rest.split('(').next()).unwrap();
        } else if line == "}" {
            annotated.extend(code_of(name, &assembly).map(|line| format!(";; {line}\n")));
        }
    }
    annotated
}

/// The instructions and literals of a function, and the labels that they name.
fn code_of<'a>(name: &'a str, assembly: &'a str) -> impl Iterator<Item = String> {
    let after_name = assembly.lines().skip_while(move |line| line.strip_suffix(':') != Some(name)).skip(2);
    let lines: Vec<&str> = after_name.take_while(|line| !line.starts_with("\t.size")).collect();
    assert!(!lines.is_empty(), "no code for {name}");
    let is_named = |label: &str| {
        let words =
            lines.iter().filter(|line| line.starts_with('\t')).flat_map(|line| line.split([' ', '\t', '(', '-']));
        words.into_iter().any(|word| word == label)
    };
    let shown = lines.iter().filter(|line| line.strip_suffix(':').is_none_or(is_named));
    shown.map(|line| line.replacen('\t', "  ", 1).replace('\t', " ")).collect::<Vec<_>>().into_iter()
}

#[test]
fn each_pass_makes_the_code_shown() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/codegen/passes");
    let mut differences = String::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let expected = fs::read_to_string(&path).unwrap();
        let actual = annotate(&expected);
        assert!(actual.contains(";;"), "{} has no function", path.display());
        if std::env::var_os("UPDATE").is_some() {
            fs::write(&path, actual).unwrap();
        } else if !actual.lines().eq(expected.lines()) {
            differences += &format!("{} would become:\n{actual}\n", path.display());
        }
    }
    assert!(differences.is_empty(), "{differences}");
}
