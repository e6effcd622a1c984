//! The reference interpreter's values and memory.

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

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Global,
    Constant,
    Stack,
    Heap,
}

pub struct Object {
    pub storage: Storage,
    /// Four bytes each.
    pub cells: Vec<Value>,
    pub is_live: bool,
}

/// Objects are numbered in the order of their allocation.
#[derive(Default)]
pub struct Memory(pub Vec<Object>);

impl Memory {
    pub fn allocate(&mut self, storage: Storage, cells: Vec<Value>) -> Value {
        self.0.push(Object { storage, cells, is_live: true });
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
