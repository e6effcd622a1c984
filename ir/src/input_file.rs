//! The files that a linked module was made of.

use crate::{GlobalId, Id, IdRange, Module, Node, define_id};

define_id! {
    /// One of the files that a [`Module`] was read from. A compiler optimises each by itself.
    pub struct FileId;
}

/// Files.
///
/// ```
/// use attributor_ir::Module;
///
/// let first = Module::parse_named("a.ll", "declare void @f()")?;
/// let second = Module::parse_named("b.ll", r#"source_filename = "b.c"  define void @f() { ret void }  !x = !{!{}}"#)?;
/// let program = Module::link([first, second])?;
/// let file = program.file_with(program.global_named("f").unwrap());
/// assert_eq!((program.files().len(), program.file_name(file), program.file_source(file)), (2, "b.ll", Some("b.c")));
/// assert_eq!(program.file_metadata(file, "x").count(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl Module {
    /// Every file.
    pub fn files(&self) -> IdRange<FileId> {
        IdRange::new(0..self.files.len())
    }

    /// The file that defines `global`, or else the first that declares it.
    pub fn file_with(&self, global: GlobalId) -> FileId {
        FileId::new(self.files.partition_point(|file| file.start <= self[global].offset.0) - 1)
    }

    /// The name that `file` was read under.
    pub fn file_name(&self, file: FileId) -> &str {
        &self.files[file.index()].name
    }

    /// The `source_filename` of `file`.
    pub fn file_source(&self, file: FileId) -> Option<&str> {
        self.files[file.index()].source_filename.as_deref()
    }

    /// The nodes that `!name = !{...}` lists in `file`.
    pub fn file_metadata(&self, file: FileId, name: &str) -> impl Iterator<Item = Node<'_>> {
        self.files[file.index()].named_metadata(name)
    }
}
