//! Reads and writes of registers by name: C's register variables, and the special registers of the ACLE (section 10.1).

use attributor_ir::{self as ir, InstId, Metadata, TypeId, Value};
use smallvec::smallvec;

use super::{Lowerer, Result, unsupported};
use crate::build::Parts;

const FLOAT_REGISTERS: [&str; 8] = ["fpexc", "fpinst", "fpinst2", "fpscr", "fpsid", "mvfr0", "mvfr1", "mvfr2"];

impl Lowerer<'_> {
    pub(super) fn access_register(&mut self, inst: InstId, call: &ir::Call) -> Result<Parts> {
        let name = self.module.metadata_argument(self.body, inst).and_then(|node| node.operands().next());
        let name = &name.as_ref().and_then(Metadata::as_str).unwrap_or_default().to_ascii_lowercase();
        let (result, is_stack_pointer) = (self.body[inst].ty, name == "sp" || name == "r13");
        let written: Option<Value> = self.body[call.args].get(1).copied();
        let ty = written.map_or(result, |value| self.type_of(value));
        match written {
            None if ty == TypeId::I32 && is_stack_pointer => return Ok(smallvec![self.code.stack_pointer()]),
            Some(value) if ty == TypeId::I32 && is_stack_pointer => {
                let value = self.word(value)?;
                self.code.set_stack_pointer(value);
                return Ok(Parts::new());
            }
            _ => {}
        }
        let Some([read, write]) = instructions(name, ty, self.plan.target.reserves_r9) else {
            return unsupported(format_args!("the register `{}` by name", name.escape_debug()));
        };
        let (template, constraints) = if written.is_some() { (write, "r") } else { (read, "=r") };
        self.inline_asm(template.as_bytes(), constraints, call, result)
    }
}

/// The assembly that reads the register into `$0`, and that which writes it. The assembler knows which names exist.
fn instructions(name: &str, ty: TypeId, reserves_r9: bool) -> Option<[String; 2]> {
    let number = |field: &str| field.trim_start_matches(['c', 'p']).parse::<u8>().ok();
    let fields: Option<Vec<u8>> = name.split(':').map(number).collect();
    let is_word = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    // The allocator's own registers hold nothing that the program could name.
    let is_allocated = super::constraint::named_register(&format!("{{{name}}}")).is_some();
    Some(match (ty, fields.as_deref()) {
        (TypeId::I32, Some([unit, first, primary, secondary, second])) => {
            ["mrc", "mcr"].map(|op| format!("{op}\tp{unit}, {first}, $0, c{primary}, c{secondary}, {second}"))
        }
        (TypeId::I64, Some([unit, first, register])) => {
            ["mrrc", "mcrr"].map(|op| format!("{op}\tp{unit}, {first}, ${{0:Q}}, ${{0:R}}, c{register}"))
        }
        (TypeId::I32, _) if reserves_r9 && matches!(name, "r9" | "sb") => ["mov\t$0, r9".into(), "mov\tr9, $0".into()],
        (TypeId::I32, _) if FLOAT_REGISTERS.contains(&name) => {
            [format!("vmrs\t$0, {name}"), format!("vmsr\t{name}, $0")]
        }
        (TypeId::I32, _) if is_word && !is_allocated => {
            // Without a suffix, these stand for their flags.
            let flags = if matches!(name, "apsr" | "iapsr" | "eapsr" | "xpsr") { "_nzcvq" } else { "" };
            [format!("mrs\t$0, {name}"), format!("msr\t{name}{flags}, $0")]
        }
        _ => return None,
    })
}
