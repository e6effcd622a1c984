//! Modules that are made in code.

use attributor_ir::build::{Block, FunctionBuilder, Header, ModuleBuilder, Term, Ty};
use attributor_ir::*;

use crate::support::{global, run, written};

/// `sum(table, count)` adds up the second fields of an array of pairs, in a loop.
fn sum(header: &Header, pair: &Ty) -> FunctionBuilder {
    let mut body = FunctionBuilder::new(header);
    let (zero, one) = (Term::int(32, 0), Term::int(32, 1));
    let (turn, done) = (body.new_block(), body.new_block());
    let total = body.alloca(&Ty::Int(32));
    body.store(&zero, &total);
    body.br(turn);

    body.switch_to(turn);
    let index = body.phi(Ty::Int(32));
    let address = body.gep(pair, &body.param(0), &[&index]);
    let entry = body.load(pair.clone(), &address);
    let field = body.extract_value(&entry, 1);
    let (addend, before) = (body.cast(CastOp::SExt, &field, Ty::Int(32)), body.load(Ty::Int(32), &total));
    let after = body.binary(BinaryOp::Add, &before, &addend);
    body.store(&after, &total);
    let next = body.binary(BinaryOp::Add, &index, &one);
    body.add_incoming(&index, &zero, Block::ENTRY);
    body.add_incoming(&index, &next, turn);
    let has_more = body.icmp(IntPredicate::Ult, &next, &body.param(1));
    body.cond_br(&has_more, turn, done);

    body.switch_to(done);
    body.ret(Some(&after));
    body
}

#[test]
fn a_built_program_runs() {
    let rows = [40, -3, 5].map(|value| Term::structure(&[&Term::float(0.5), &Term::int(8, value)]));
    let pair = rows[0].ty().clone();
    let printf = Header::new("printf", Ty::Int(32), [Ty::Ptr]).variadic();
    let adder = Header::new("odd \"name\"", Ty::Int(32), [Ty::Ptr, Ty::Int(32)])
        .linkage(Linkage::Internal)
        .attr(AttrPosition::Param(0), Attr::ReadOnly)
        .attr(AttrPosition::Return, Attr::NoUndef)
        .attr(AttrPosition::Function, Attr::NoUnwind);

    let mut main = FunctionBuilder::new(&Header::new("main", Ty::Int(32), []));
    let (right, wrong) = (main.new_block(), main.new_block());
    let callee = main.load(Ty::Ptr, &Term::global("callee"));
    let total = main.call_indirect(&adder, &callee, &[&Term::global("rows"), &Term::int(32, 3)]);
    main.switch(&total, wrong, [(42, right)]);
    main.switch_to(wrong);
    main.unreachable();
    main.switch_to(right);
    let row = main.insert_value(&Term::poison(pair.clone()), &Term::float(1.5), 0);
    let float = main.extract_value(&row, 0);
    let is_larger = main.fcmp(FloatPredicate::Ogt, &float, &Term::float(1.0));
    let shown = main.select(&is_larger, &Term::double(0.1), &Term::double(2.0));
    main.call(&printf, &[&Term::global("format"), &total, &shown]);
    main.ret(Some(&Term::zero(Ty::Int(32))));

    let module = ModuleBuilder::new()
        .define(&main)
        .declare(&printf)
        .define(&sum(&adder, &pair))
        .constant("rows", Linkage::Private, &Term::array(pair, &rows.each_ref()))
        .constant("format", Linkage::Private, &Term::bytes("\"%d\" %g\n\0"))
        .variable("callee", Linkage::External, &adder.address())
        .finish()
        .unwrap();
    assert_eq!(run("lli-22", &written(&module, &AttrEdits::new())), "\"42\" 0.1\n");
}

#[test]
fn floats_keep_their_bits() {
    for bits in [0, 1, 0x8000_0000, 0x7f80_0000, 0x7f80_0001, 0xffc0_0123, 0x3dcc_cccd] {
        let value = Term::float(f32::from_bits(bits));
        let module = ModuleBuilder::new().variable("g", Linkage::Weak, &value).finish().unwrap();
        assert_eq!(module.constant(global(&module, "g").initializer().unwrap()), Some(&Constant::Float(bits.into())));
    }
}

#[test]
fn a_mistake_is_shown_on_the_line_that_it_produced() {
    let mut body = FunctionBuilder::new(&Header::new("f", Ty::Void, [Ty::Int(8)]));
    body.binary(BinaryOp::Add, &body.param(0), &Term::int(32, 300));
    body.ret(None);
    let error = ModuleBuilder::new().define(&body).finish().unwrap_err();
    assert_eq!(error.to_string(), "<built>:5:27: expected a value, found `i32`");
    assert_eq!(error.excerpt().before, "  %value1 = add i8 %arg0, ");
}
