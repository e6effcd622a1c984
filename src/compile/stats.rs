//! What interprocedural register allocation saves.

use attributor_arm::{Error, Footprint, Options, measure};
use attributor_ir::Module;

/// What a row adds up over all functions.
type Figure = fn(&Footprint) -> u64;

const ROWS: [(&str, Figure); 4] = [
    ("functions", |_| 1),
    ("functions with a frame", |function| (function.frame_bytes > 0).into()),
    ("bytes of code", |function| function.code_bytes),
    ("bytes of frames", |function| function.frame_bytes),
];

pub fn table(module: &Module, options: Options) -> Result<String, Error> {
    let (with, without) = (measure(module, &options.clone().ipra(true))?, measure(module, &options.ipra(false))?);
    let mut table = format!("{:24}{:>10}{:>12}{:>9}\n", "", "IPRA", "--no-ipra", "change");
    for (title, figure) in ROWS {
        let [with, without] = [&with, &without].map(|functions| functions.iter().map(figure).sum::<u64>());
        let change = 100.0 * (with as f64 - without as f64) / without.max(1) as f64;
        table += &format!("{title:24}{with:>10}{without:>12}{change:>+8.2}%\n");
    }
    Ok(table)
}
