//! The states that only inference can make obey the lattice laws.

use attributor::attributes::{Liveness, OfResult, OneOf, ReturnedValues};
use attributor::engine::{Attribute, Lattice, check_laws};
use attributor::program::Ir;
use attributor_ir::{GlobalId, Module};

/// The states of functions of one shape, together with both ends of the lattice.
fn states_of<A: for<'m> Attribute<Ir<'m>, Key = GlobalId, State = S>, S: Lattice>(attribute: &A) -> Vec<S> {
    let function = |(number, [first, second]): (usize, [&str; 2])| {
        format!(
            "define i8 @f{number}(i1 %c) {{ br i1 {first}, label %a, label %b
             a: br i1 {second}, label %b, label %z
             b: ret i8 1
             z: ret i8 2 }}\n"
        )
    };
    let conditions = [["%c", "%c"], ["true", "true"], ["true", "false"], ["false", "%c"], ["%c", "true"]];
    let module = Module::parse(conditions.into_iter().enumerate().map(function).collect::<String>()).unwrap();
    let facts = attributor::infer(&module, &Default::default());
    let best = attribute.initial(facts.program(), module.global_named("f0").unwrap()).assumed().clone();
    module.globals().map(|function| facts.get::<A>(function)).chain([best, S::worst()]).collect()
}

#[test]
fn sets_keep_the_laws() {
    check_laws(&states_of(&Liveness)).unwrap();
    check_laws(&states_of(&ReturnedValues)).unwrap();
    check_laws(&states_of(&OfResult::<OneOf>::default())).unwrap();
}
