//! A new attribute: the function never computes a float, itself or through a callee.
//!
//! `cargo run --example own_attribute -- lib.ll`

use std::error::Error;

use attributor::attributes::Cx;
use attributor::engine::{Attribute, Bounds};
use attributor::program::Ir;
use attributor::{Config, infer_with};
use attributor_ir::{GlobalId, Module, Type};

struct NoFloat;

impl Attribute<Ir<'_>> for NoFloat {
    const NAME: &'static str = "nofloat";
    type Key = GlobalId;
    type State = bool;

    fn initial(&self, ir: &Ir<'_>, function: GlobalId) -> Bounds<bool> {
        Bounds::new(false, ir.trusted(function).is_some())
    }

    fn update(&self, cx: &Cx<'_, '_>, function: GlobalId) -> bool {
        let Some(live) = cx.live(function) else { return false };
        let (module, body) = (cx.program().module(), live.definition().body());
        if let Some(inst) = live.insts().find(|&inst| matches!(module[body[inst].ty], Type::Float(_))) {
            return live.give_up_at(inst, "computes a float");
        }
        live.calls().all(|call| call.over_targets(true, |callee| cx.get::<Self>(callee)))
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: own_attribute FILE.ll")?;
    let module = Module::parse_named(&path, std::fs::read(&path)?)?;
    let facts = infer_with(&module, &Config::default(), |solver| solver.with(NoFloat));
    for function in module.globals().filter(|&global| module.body(global).is_some()) {
        let name = &module[function].name;
        match facts.why_not::<NoFloat>(function).pop() {
            Some(last) if !facts.get::<NoFloat>(function) => {
                println!("{name}: {} {}", module[last.function].name, last.cause.unwrap_or_default());
            }
            _ => println!("{name}: computes no float"),
        }
    }
    Ok(())
}
