//! How a file is laid out, and what its names hold, change nothing.

use serde_json::Value;

use crate::{MODULE, Sandbox};

/// `text` as an editor on Windows might save it.
fn windows(text: &str) -> String {
    format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"))
}

#[test]
fn the_layout_of_a_module_changes_neither_facts_nor_code() {
    let (one_line, commented) = (MODULE.replace('\n', "\t"), windows(&MODULE.replace('\n', " ; \"note\n")));
    let sandbox = Sandbox::with(&[("clean", MODULE), ("one_line", &one_line), ("commented", &commented)]);
    let results = |file| {
        sandbox.run(&format!(
            "attributor infer --format text - < {file}; attributor compile --format object - < {file} | cksum"
        ))
    };
    assert!(results("clean").contains("returned"));
    assert_eq!(["one_line", "commented"].map(results), ["clean", "clean"].map(results));
}

#[test]
fn settings_may_come_from_windows() {
    let module = "target triple = \"thumbv7m-none-eabi\" declare void @\"größe\"()
                  define void @f() { call void @\"größe\"() ret void }";
    let settings = "version = 1\n[stack]\nroots = [\"f\"] # Einstieg für alle\ndepth.\"größe\" = 1000\n";
    let bound = |save: fn(&str) -> String| {
        let sandbox = Sandbox::with(&[("m.ll", module), ("attributor.toml", &save(settings))]);
        sandbox.run("attributor stack m.ll")
    };
    assert!(bound(str::to_owned).contains("1000  größe"));
    assert_eq!(bound(windows), bound(str::to_owned));
}

#[test]
fn a_name_stays_a_name_in_json_and_dot() {
    let sandbox = Sandbox::with(&[("m.ll", &MODULE.replace("@f", r#"@"a\22];\0A\5Cß""#))]);
    for (command, place) in [
        ("infer m.ll", "/functions/0/name"),
        ("check m.ll --root '*' --deny panic", "/effects/0/roots/0/name"),
        ("stack m.ll --root '*'", "/roots/0/symbol"),
    ] {
        let report: Value = serde_json::from_str(&sandbox.run(&format!("attributor {command} --format json"))).unwrap();
        assert_eq!(report.pointer(place).unwrap(), "a\"];\n\\ß");
    }
    let graph = sandbox.run("attributor infer m.ll --format dot");
    assert!(graph.contains(r#"[label="a\"];\\n\\ß\nnounwind"#), "{graph}");
}
