//! Prints how many facts a module gains under each iteration limit, for both schedules.
//!
//! `cargo run --release --example sweep_limit -- lib.ll`

use std::error::Error;

use attributor::engine::{Options, Schedule};
use attributor::{Config, infer};
use attributor_ir::Module;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: sweep_limit FILE.ll")?;
    let module = Module::parse_named(&path, std::fs::read(&path)?)?;
    println!("{:>10} {:>10} {:>10}", "iterations", "scc", "module");
    for limit in [0].into_iter().chain((0..12).map(|power| 1 << power)) {
        let mut have_converged = true;
        let [scc, whole] = [Schedule::Scc, Schedule::Module].map(|schedule| {
            let options = Options::default().max_iterations(limit).schedule(schedule);
            let facts = infer(&module, &Config::default().options(options));
            have_converged &= facts.solution().has_converged();
            module.globals().map(|function| facts.gains(function).len()).sum::<usize>()
        });
        println!("{limit:>10} {scc:>10} {whole:>10}");
        if have_converged {
            break;
        }
    }
    Ok(())
}
