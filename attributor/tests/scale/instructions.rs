//! Counts machine instructions under Valgrind, for the work that no other count shows.

use std::env;
use std::process::Command;

/// Whether doubling the size a second time costs `work` twice the instructions that the first did, give or take a tenth.
///
/// The calling test is run again under Valgrind for each size, and there this only does the work.
pub fn has_linear_instructions(smallest: usize, work: impl Fn(usize)) -> bool {
    const SIZE: &str = "ATTRIBUTOR_SCALE_SIZE";
    if let Ok(size) = env::var(SIZE) {
        work(size.parse().unwrap());
        std::process::exit(0);
    }
    let [small, medium, large] = [smallest, 2 * smallest, 4 * smallest].map(|size| {
        let mut command = Command::new("valgrind");
        command.args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]);
        command.arg(env::current_exe().unwrap()).args(["--exact", std::thread::current().name().unwrap()]);
        let output = command.env(SIZE, size.to_string()).env("RAYON_NUM_THREADS", "1").output().expect("valgrind runs");
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{}{log}", String::from_utf8_lossy(&output.stdout));
        let (_, count) = log.trim_end().rsplit_once("refs:").unwrap();
        count.trim().replace(',', "").parse::<u64>().unwrap()
    });
    println!("{small} instructions grew to {medium}, then to {large}");
    10 * (large - medium) <= 22 * (medium - small)
}
