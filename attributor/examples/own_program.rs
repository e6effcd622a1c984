//! The engine without any IR: which licences does each package pull in, through cyclic dependencies too?
//!
//! `cargo run --example own_program --no-default-features`

use attributor::engine::{Attribute, Bounds, Context, Lattice, MaySet, Options, Program, Solver, Unit};

const LICENCES: [&str; 3] = ["MIT", "Apache-2.0", "GPL-3.0"];

struct Package {
    name: &'static str,
    licence: usize,
    dependencies: &'static [usize],
}

struct Registry([Package; 4]);

impl Program for Registry {
    fn unit_count(&self) -> usize {
        self.0.len()
    }

    fn callees(&self, unit: Unit) -> impl Iterator<Item = Unit> {
        self.0[unit.index()].dependencies.iter().map(|&index| Unit::new(index))
    }
}

struct Licences;

impl Attribute<Registry> for Licences {
    const NAME: &'static str = "licences";
    type Key = Unit;
    type State = MaySet;

    fn initial(&self, registry: &Registry, unit: Unit) -> Bounds<MaySet> {
        Bounds::new(MaySet::worst(), MaySet(1 << registry.0[unit.index()].licence))
    }

    fn update(&self, cx: &Context<'_, Registry>, unit: Unit) -> MaySet {
        cx.join_all(MaySet(0), cx.program().callees(unit).map(|dependency| cx.get::<Self>(dependency)))
    }
}

fn main() {
    let registry = Registry([
        Package { name: "app", licence: 0, dependencies: &[1, 3] },
        Package { name: "parser", licence: 0, dependencies: &[2] },
        Package { name: "lexer", licence: 1, dependencies: &[1] },
        Package { name: "readline", licence: 2, dependencies: &[] },
    ]);
    let solution = Solver::new(&registry, Options::default()).with(Licences).solve();
    for (index, package) in registry.0.iter().enumerate() {
        let MaySet(bits) = solution.get::<Licences>(Unit::new(index));
        let names: Vec<_> = (0..LICENCES.len()).filter(|bit| bits >> bit & 1 != 0).map(|bit| LICENCES[bit]).collect();
        println!("{}: {}", package.name, names.join(", "));
    }
}
