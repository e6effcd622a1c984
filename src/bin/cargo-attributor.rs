//! What cargo runs for `cargo attributor`. The work is done by `attributor`, which is installed beside it.

use std::env;
use std::process::{Command, ExitCode};

const BAD_INPUT: u8 = 2;

fn main() -> ExitCode {
    let mut arguments = env::args_os().skip(1).peekable();
    // Cargo repeats the name of its subcommand.
    arguments.next_if(|first| first == "attributor");
    let own_path = env::current_exe().and_then(|path| path.canonicalize()).unwrap_or_default();
    let sibling = own_path.with_file_name(format!("attributor{}", env::consts::EXE_SUFFIX));
    match Command::new(&sibling).arg("cargo").args(arguments).status() {
        Ok(status) => ExitCode::from(status.code().and_then(|code| code.try_into().ok()).unwrap_or(BAD_INPUT)),
        Err(error) => {
            eprintln!("error: cannot run {}: {error}; install both programs of attributor-cli", sibling.display());
            ExitCode::from(BAD_INPUT)
        }
    }
}
