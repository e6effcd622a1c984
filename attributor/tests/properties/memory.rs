//! The reference interpreter's values and memory.

use attributor_ir::{Constant, GlobalId, Id, InstId, Module, Operand, Type, TypeId};

/// One call's use of one parameter: the call's number, and the parameter's index.
pub type Tag = (u32, usize);

#[derive(Clone, Debug, PartialEq)]
pub struct Pointer {
    /// Object 0 is null's, and has no bytes.
    pub object: usize,
    pub offset: i32,
    /// The parameters that the pointer is based on.
    pub tags: Vec<Tag>,
}

/// `undef` is treated as poison, which makes more runs undefined and no claim false.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Int(i32),
    Pointer(Pointer),
    Poison,
}

impl Value {
    pub fn pointer_to(object: usize) -> Self {
        Self::Pointer(Pointer { object, offset: 0, tags: Vec::new() })
    }

    /// A global, or a constant of at most four bytes.
    pub fn of_constant(module: &Module, constant: attributor_ir::Value) -> Self {
        match (constant.kind(), module.constant(constant)) {
            (Operand::Global(global), _) => Self::pointer_to(object_of(global)),
            (_, Some(&Constant::Int(bits))) => Self::Int(bits as i32),
            (_, Some(Constant::Null)) => Self::pointer_to(0),
            (_, Some(Constant::Gep { source, base, indices, .. })) => {
                let indices = indices.iter().map(|&index| Self::of_constant(module, index).bits());
                let (base, distance) = (Self::of_constant(module, *base), distance(module, *source, indices));
                let moved = |(base, distance): (&Pointer, i64)| Pointer {
                    offset: base.offset + distance as i32,
                    ..base.clone()
                };
                base.as_pointer().zip(distance).map(moved).map_or(Self::Poison, Self::Pointer)
            }
            _ => Self::Poison,
        }
    }

    pub fn as_pointer(&self) -> Option<&Pointer> {
        if let Self::Pointer(pointer) = self { Some(pointer) } else { None }
    }

    /// The integer or address. Objects are 8-aligned and no more.
    pub fn bits(&self) -> Option<i32> {
        match self {
            Self::Int(bits) => Some(*bits),
            Self::Pointer(Pointer { object: 0, offset, .. }) => Some(*offset),
            Self::Pointer(pointer) => Some((pointer.object as i32 * 4096 + 8).wrapping_add(pointer.offset)),
            Self::Poison => None,
        }
    }

    pub fn has_tag(&self, tag: Tag) -> bool {
        self.as_pointer().is_some_and(|pointer| pointer.tags.contains(&tag))
    }
}

/// Each global is an object. That of a function has no bytes.
pub fn object_of(global: GlobalId) -> usize {
    global.index() + 1
}

/// The bytes that a `getelementptr` moves, unless an index is poison.
pub fn distance(module: &Module, source: TypeId, mut indices: impl Iterator<Item = Option<i32>>) -> Option<i64> {
    let size = |ty| module.layout(ty).unwrap().size as i64;
    let (mut ty, mut total) = (source, i64::from(indices.next()??) * size(source));
    for index in indices {
        let step;
        (step, ty) = match &module[ty] {
            Type::Struct(record) => {
                let field = index? as usize;
                (module.layout(ty).unwrap().field_offsets[field] as i64, record.fields[field])
            }
            &Type::Array { element, .. } => (i64::from(index?) * size(element), element),
            other => panic!("the generator indexes no {other:?}"),
        };
        total += step;
    }
    Some(total)
}

/// The cells of an initialiser.
pub fn cells_of(module: &Module, owner: GlobalId, constant: attributor_ir::Value) -> Vec<Value> {
    match module.constant(constant) {
        Some(Constant::Aggregate(parts)) => parts.iter().flat_map(|&part| cells_of(module, owner, part)).collect(),
        Some(Constant::Zero) => {
            vec![Value::Int(0); module.layout(module.type_of(owner, constant)).unwrap().size as usize / 4]
        }
        _ => vec![Value::of_constant(module, constant)],
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Global,
    Constant,
    Stack,
    Heap,
}

/// What has made an object.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Global(GlobalId),
    Alloca(GlobalId, InstId),
    /// A `byval` argument.
    Copy,
    Malloc,
    Outside,
}

pub struct Object {
    pub origin: Origin,
    pub storage: Storage,
    /// Four bytes each.
    pub cells: Vec<Value>,
    pub is_live: bool,
}

/// Objects are numbered in the order of their allocation.
#[derive(Default)]
pub struct Memory(pub Vec<Object>);

impl Memory {
    pub fn allocate(&mut self, storage: Storage, origin: Origin, cells: Vec<Value>) -> Value {
        self.0.push(Object { origin, storage, cells, is_live: true });
        Value::pointer_to(self.0.len() - 1)
    }

    /// Whether `offset` lies within the object or at its end, live or not.
    pub fn is_in_bounds(&self, object: usize, offset: i32) -> bool {
        (0..=4 * self.0[object].cells.len() as i32).contains(&offset)
    }

    /// How many bytes can be loaded from `pointer` on.
    pub fn bytes_behind(&self, pointer: &Pointer) -> u64 {
        let object = &self.0[pointer.object];
        let is_valid = object.is_live && self.is_in_bounds(pointer.object, pointer.offset);
        if is_valid { 4 * object.cells.len() as u64 - pointer.offset as u64 } else { 0 }
    }

    /// Every value that a live object holds.
    pub fn contents(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(|object| object.is_live).flat_map(|object| &object.cells)
    }
}
