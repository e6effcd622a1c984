//! How the command treats its files, its flags and its user.

mod adoption;
mod bisect;
mod builds;
mod cargo;
mod check;
#[path = "../arm/support/crates.rs"]
mod crates;
mod explain;
mod files;
mod habits;
mod infer;
mod link;
mod link_firmware;
mod manual;
mod optimize;
mod programs;
mod stress;
mod text;
mod verdicts;

use std::fs;
use std::process::Command;

use tempfile::TempDir;

const MODULE: &str = "target triple = \"armv7a-linux-gnueabihf\"\ndefine i32 @f(i32 %x) {\n  ret i32 %x\n}\n";

/// An empty folder in which to run shell commands, with `attributor` on the path.
struct Sandbox(TempDir);

#[derive(Debug)]
struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Sandbox {
    fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        sandbox
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn attempt(&self, script: &str) -> Outcome {
        let mut bash = Command::new("bash");
        bash.args([
            "-euo",
            "pipefail",
            "-c",
            &format!("PATH=${{0%/*}}:$PATH\n{script}"),
            env!("CARGO_BIN_EXE_attributor"),
        ]);
        let output = bash.current_dir(&self.0).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR").output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Outcome { status: output.status.code(), stdout, stderr }
    }

    /// The standard output of a script that must succeed in silence.
    #[track_caller]
    fn run(&self, script: &str) -> String {
        let Outcome { status, stdout, stderr } = self.attempt(script);
        assert_eq!((status, &*stderr), (Some(0), ""), "{script}");
        stdout
    }

    /// The message of a script that must end with status 2 and no output.
    #[track_caller]
    fn refusal(&self, script: &str) -> String {
        let Outcome { status, stdout, stderr } = self.attempt(script);
        assert_eq!((status, &*stdout), (Some(2), ""), "{script}: {stderr}");
        stderr.trim_end().strip_prefix("error: ").unwrap_or_else(|| panic!("{script}: {stderr}")).into()
    }
}
