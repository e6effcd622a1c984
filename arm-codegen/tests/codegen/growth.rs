//! Large inputs compile on a stack that is far too small for any recursion over them. `cargo bench --bench growth`
//! shows how their time and memory grow.

use attributor_arm::{Options, measure};
use attributor_ir::Module;

use crate::shapes::SHAPES;

#[test]
fn no_shape_needs_a_deep_stack() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).stack_size(512 << 10).build().unwrap();
    for shape in SHAPES {
        let size = shape.size / 10;
        let footprints = pool.install(|| measure(&Module::parse(shape.module(size)).unwrap(), &Options::default()));
        let bytes: u64 = footprints.unwrap().iter().map(|function| function.code_bytes).sum();
        assert!((size as u64..64 * size as u64).contains(&bytes), "{}: {bytes} bytes", shape.name);
    }
}
