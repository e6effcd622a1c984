//! What people expect of any command.

use crate::{MODULE, Sandbox};

fn subcommands(sandbox: &Sandbox) -> Vec<String> {
    let help = sandbox.run("attributor --help");
    let listed = help.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    listed.filter_map(|line| line.split_whitespace().next()).filter(|&name| name != "help").map(String::from).collect()
}

#[test]
fn every_command_has_an_example_and_every_flag_is_in_the_manual() {
    let (sandbox, manual) = (Sandbox::with(&[]), include_str!("../../docs/commands.md"));
    let commands = subcommands(&sandbox);
    assert!(commands.contains(&"compile".into()));
    for command in commands {
        let help = sandbox.run(&format!("attributor {command} --help"));
        assert!(help.split_once("Example").unwrap().1.contains(&format!("attributor {command}")), "{help}");
        assert!(manual.contains(&format!("attributor {command}")), "docs/commands.md lacks {command}");
        let declarations = help.lines().filter(|line| line.trim_start().starts_with('-'));
        for flag in declarations.filter_map(|line| line.split([' ', '[']).find(|word| word.starts_with("--"))) {
            assert!(manual.contains(flag.trim_end_matches('.')), "docs/commands.md lacks {command} {flag}");
        }
    }
}

#[test]
fn version_and_completions() {
    let sandbox = Sandbox::with(&[]);
    assert_eq!(sandbox.run("attributor --version"), format!("attributor {}\n", env!("CARGO_PKG_VERSION")));
    let complete = "source <(attributor completions bash); COMP_WORDS=(attributor infer --wh); COMP_CWORD=2
                    _attributor attributor --wh infer; echo ${COMPREPLY[@]}";
    assert_eq!(sandbox.run(complete), "--whole-program\n");
}

#[test]
fn bad_usage_is_refused() {
    let sandbox = Sandbox::with(&[("m.ll", MODULE)]);
    assert!(sandbox.refusal("attributor print m.ll -j 0").contains("--jobs"));
    assert!(sandbox.refusal("attributor compile m.ll --keep f").contains("--whole-program"));
    assert!(sandbox.refusal("attributor prnt m.ll").contains("'print'"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::with(&[("m.ll", &(MODULE.to_owned() + &"; Padding.\n".repeat(100_000)))]);
    assert_eq!(sandbox.run("attributor print m.ll | head -c 6"), "target");
}

#[test]
fn only_a_terminal_gets_colour_and_progress() {
    let sandbox = Sandbox::with(&[("m.ll", MODULE)]);
    let on_terminal = |command| sandbox.run(&format!("TERM=xterm script -qc '{command}' /dev/null < /dev/null"));
    assert!(on_terminal("attributor print missing.ll").contains("\x1b[31m"));
    assert!(!on_terminal("NO_COLOR=1 attributor print missing.ll").contains('\x1b'));

    // The input is held back until the progress line has been seen.
    let shown = sandbox.run(
        "mkfifo slow; : > screen
         script -qfc 'attributor print slow -o /dev/null' screen < /dev/null &
         timeout 60 bash -c 'until grep -q reading screen; do sleep 0.1; done' || true
         cat m.ll > slow; wait",
    );
    assert!(shown.contains("reading... ") && shown.ends_with("\r\x1b[K"), "{shown:?}");
    assert_eq!(sandbox.run("(sleep 1.2; cat m.ll) | attributor print -"), MODULE);
}
