//! The programs in `rewrites/` link only once `attributor optimize` has removed something, and must then exit with 0.
//!
//! llc compiles them without optimisation, so it has no part in that. `// parts: N` compiles a file N times, with `PART`
//! from 1 to N. `// link:` adds flags. The `NATIVE` part stands for another's object, whose IR is not seen.

use crate::support::*;

#[test]
fn what_the_facts_rule_out_is_gone_and_the_rest_stays() {
    let mut sources: Vec<_> = fixture("rewrites").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    assert!(!sources.is_empty());
    check_all(&sources, |source| {
        let (workshop, text) = (Workshop::new(CORTEX_M3), read(source));
        let setting = |key| text.lines().find_map(|line| line.strip_prefix(key));
        let parts = 1..=setting("// parts: ").map_or(1, |count| count.parse().unwrap());
        let modules: Vec<_> = parts.map(|part: u32| workshop.clang(source, &format!("-Os -DPART={part}"))).collect();
        let program =
            workshop.make(std::process::Command::new(ATTRIBUTOR).arg("optimize"), &modules, "--whole-program", "ll");
        let mut objects = vec![workshop.llc(&program, "-O0")];
        objects.extend(text.contains("NATIVE").then(|| workshop.gcc(source, "-DNATIVE")));
        workshop.run(&workshop.link(&objects, setting("// link: ").unwrap_or_default()));
    });
}
