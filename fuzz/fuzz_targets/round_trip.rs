//! What is written with new attributes reads as the same module, with just those attributes more.
//! Inference ends on any module, under any schedule and limit, and the attributes that it adds are valid.

#![no_main]

use attributor::engine::{Options, Schedule};
use attributor::{Config, infer};
use attributor_ir::{Attr, AttrEdits, AttrPosition, AttrSet, GlobalId, Module, TypeId};
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

/// Writes `module` with `edits`, and reads the result, which must be valid.
fn write_and_read(module: &Module, edits: &AttrEdits) -> Module {
    let mut text = Vec::new();
    module.write(edits, &mut text).unwrap();
    Module::parse(text).unwrap_or_else(|error| panic!("what was written is not valid: {error}\n{}", error.excerpt()))
}

fn additions(module: &Module, function: GlobalId) -> impl Iterator<Item = (AttrPosition, Attr)> {
    let signature = module.signature(module[function].value_type);
    let params = (0..signature.params.len() as u32).map(AttrPosition::Param);
    let values = params.chain((signature.ret != TypeId::VOID).then_some(AttrPosition::Return));
    values.map(|position| (position, Attr::NoUndef)).chain([(AttrPosition::Function, Attr::NoSync)])
}

fn attrs_at(module: &Module, function: GlobalId, position: AttrPosition) -> AttrSet {
    let list = &module[module[function].as_function().unwrap().attrs];
    let mut set = match position {
        AttrPosition::Return => module[list.ret].clone(),
        AttrPosition::Param(index) => module[list.param(index as usize)].clone(),
        AttrPosition::Function => module[list.function].clone(),
    };
    // The writer drops it where it contradicts the function's `memory`.
    set.remove(Attr::Writable);
    // The ids of types depend on the order in which the text first mentions them.
    [&mut set.byval, &mut set.sret, &mut set.element_type].into_iter().flatten().for_each(|ty| *ty = TypeId::VOID);
    set
}

fuzz_target!(|text: &[u8]| {
    attributor_fuzz::use_one_thread();
    let Ok(module) = Module::parse(text) else { return };
    let mut unchanged = Vec::new();
    module.write(&AttrEdits::new(), &mut unchanged).unwrap();
    assert!(unchanged == text);

    let defined = || module.globals().filter(|&global| module.body(global).is_some());
    let mut edits = AttrEdits::new();
    for function in defined() {
        additions(&module, function).for_each(|(position, attr)| edits.at(function, position).insert(attr));
    }
    let again = write_and_read(&module, &edits);
    assert_eq!(again.globals(), module.globals());
    for function in defined() {
        assert_eq!(again.body(function).unwrap().insts(), module.body(function).unwrap().insts());
        for (position, attr) in additions(&module, function) {
            let mut expected = attrs_at(&module, function, position);
            expected.insert(attr);
            assert_eq!(attrs_at(&again, function, position), expected);
        }
    }

    let default = Options::default();
    let options = [default, default.schedule(Schedule::Module), default.max_iterations(1)][text.len() % 3];
    let facts = infer(&module, &Config::default().options(options));
    assert!(options != default || facts.solution().has_converged());
    write_and_read(&module, &facts.edits());
});

fuzz_mutator!(|data: &mut [u8], len: usize, max_len: usize, seed: u32| {
    attributor_fuzz::mutate(data, len, max_len, seed)
});
