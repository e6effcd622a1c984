//! Turns an initialiser into bytes and fixups.

use attributor_ir::{CastOp, Constant, GlobalId, GlobalKind, Layout, Module, Type, TypeId, Value, Variable};
use object::elf;

use super::address::{Address, type_of, unsupported};
use crate::Error;
use crate::emit::chunk::{Chunk, Fixup, Relocation};
use crate::mir::Symbol;
use crate::plan::sections::{Kind, Section};

/// The file is put together in memory.
const MOST_MEBIBYTES: u64 = 256;

/// Fails if `variables`, each with its initialiser, take too much room in the file.
pub fn check_total(module: &Module, variables: &[(GlobalId, Value)]) -> Result<(), Error> {
    let mut total = 0;
    for &(variable, initializer) in variables {
        let global = &module[variable];
        let is_in_file = match (&global.section, &global.kind) {
            (Some(name), _) => Section::named(name.as_bytes(), Kind::Data).kind != elf::SHT_NOBITS,
            (None, kind) => matches!(kind, GlobalKind::Variable(Variable { is_constant: true, .. })),
        };
        if is_in_file || !is_blank(module, initializer) {
            total += layout(module, global.value_type).map_err(|error| error.within(global))?.size;
        }
        if total > MOST_MEBIBYTES << 20 {
            let cause = format!("more than {MOST_MEBIBYTES} MiB of initialised data is not supported");
            return Err(Error::new(cause).within(global));
        }
    }
    Ok(())
}

fn is_blank(module: &Module, value: Value) -> bool {
    match module.constant(value) {
        Some(Constant::Aggregate(members)) => members.iter().all(|&member| is_blank(module, member)),
        other => matches!(
            other,
            Some(Constant::Null | Constant::Zero | Constant::Undef | Constant::Poison | Constant::Int(0))
        ),
    }
}

/// The bytes of `variable`. Zeros at the end may be left out, and a value of all zeros has no bytes.
pub fn of(module: &Module, variable: GlobalId, initializer: Value) -> Result<Chunk, Error> {
    let mut image = Image { module, variable, chunk: Chunk::default() };
    image.store(0, initializer)?;
    Ok(image.chunk)
}

pub fn layout(module: &Module, ty: TypeId) -> Result<&Layout, Error> {
    let fits = |layout: &&Layout| i32::try_from(layout.size).is_ok();
    let refusal = || Error::new(format!("`{}` has no fixed size below 2 GiB", module.type_name(ty)));
    module.layout(ty).filter(fits).ok_or_else(refusal)
}

struct Image<'a> {
    module: &'a Module,
    variable: GlobalId,
    chunk: Chunk,
}

impl Image<'_> {
    fn store(&mut self, offset: usize, value: Value) -> Result<(), Error> {
        let module = self.module;
        let ty = type_of(module, value);
        let layout = layout(module, ty)?;
        let size = layout.store_size as usize;
        match (module.constant(value), &module[ty]) {
            (Some(Constant::Null | Constant::Zero | Constant::Undef | Constant::Poison), _) => {}
            (Some(Constant::Bytes(bytes)), _) => self.put(offset, bytes),
            (Some(Constant::WideInt(words)), _) => {
                self.put(offset, &words.iter().flat_map(|word| word.to_le_bytes()).take(size).collect::<Vec<_>>());
            }
            (Some(Constant::Aggregate(fields)), Type::Struct(_)) => {
                for (&field, &start) in fields.iter().zip(&layout.field_offsets) {
                    self.store(offset + start as usize, field)?;
                }
            }
            (Some(Constant::Aggregate(elements)), &Type::Array { element, .. }) => {
                let stride = self::layout(module, element)?.size as usize;
                for (index, &element) in elements.iter().enumerate() {
                    self.store(offset + index * stride, element)?;
                }
            }
            (Some(Constant::Aggregate(lanes)), &Type::Vector { element, .. }) => {
                self.store_lanes(offset, element, lanes.iter().copied())?;
            }
            (Some(&Constant::Splat(lane)), &Type::Vector { len, element, .. }) => {
                self.store_lanes(offset, element, std::iter::repeat_n(lane, len as usize))?;
            }
            (Some(&Constant::Cast { op: CastOp::BitCast, value }), _) => self.store(offset, value)?,
            (_, Type::Int(..=128) | Type::Float(_) | Type::Ptr { .. }) => {
                self.store_scalar(offset, size, Address::of(module, value)?)?;
            }
            _ => return Err(unsupported("an expression on vectors or very wide integers")),
        }
        Ok(())
    }

    /// A vector's lanes follow each other without padding, even inside a byte.
    fn store_lanes(&mut self, offset: usize, element: TypeId, lanes: impl Iterator<Item = Value>) -> Result<(), Error> {
        let stride = layout(self.module, element)?.store_size as usize;
        for (index, lane) in lanes.enumerate() {
            match self.module[element] {
                Type::Int(bits) if bits % 8 != 0 => {
                    let number = Address::of(self.module, lane)?.as_number();
                    let number = number.ok_or_else(|| unsupported("an address in part of a byte"))?;
                    for bit in (0..bits.min(128) as usize).filter(|bit| number >> bit & 1 == 1) {
                        let position = index * bits as usize + bit;
                        self.window(offset + position / 8, 1)[0] |= 1 << (position % 8);
                    }
                }
                _ => self.store(offset + index * stride, lane)?,
            }
        }
        Ok(())
    }

    fn store_scalar(&mut self, offset: usize, size: usize, address: Address) -> Result<(), Error> {
        let Address { symbol, origin, addend } = address;
        let Some(symbol) = symbol else {
            let number = address.as_number().ok_or_else(|| unsupported("a negated address"))?;
            self.put(offset, &number.to_le_bytes()[..size]);
            return Ok(());
        };
        if size < 4 || (size > 4 && (origin.is_some() || addend < 0 || addend > i32::MAX.into())) {
            return Err(unsupported("address arithmetic in other than 32 bits"));
        }
        match (symbol, origin) {
            (_, None) => {}
            (_, Some(Symbol::Global(origin))) if origin == self.variable => {}
            (Symbol::Block(function, _), Some(Symbol::Block(other, _))) if function == other => {}
            _ => return Err(unsupported("the distance between two other globals")),
        }
        let fixup = Fixup::new(offset as u32, Relocation::Absolute, symbol.into(), addend as i32);
        self.chunk.fixups.push(Fixup { origin, ..fixup });
        self.window(offset, 4);
        Ok(())
    }

    fn put(&mut self, offset: usize, bytes: &[u8]) {
        if bytes.iter().any(|&byte| byte != 0) {
            self.window(offset, bytes.len()).copy_from_slice(bytes);
        }
    }

    fn window(&mut self, offset: usize, len: usize) -> &mut [u8] {
        let bytes = &mut self.chunk.bytes;
        bytes.resize(bytes.len().max(offset + len), 0);
        &mut bytes[offset..][..len]
    }
}
