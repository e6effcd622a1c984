//! Descriptions of kernels: which functions create tasks, and what a task's stack must hold beside its own frames.

use serde::Deserialize;

/// How a kernel creates tasks. It is read with serde, from a `[[stack.kernel]]` table as the manual describes it.
///
/// ```
/// let kernel: attributor_firmware::image::Kernel = toml::from_str(
///     r#"name = "mine"
///     context = 32
///     creators = [{ function = "spawn", entry = 0, size = 1 }]"#,
/// )?;
/// let _ = attributor_firmware::image::Options::default().kernel(kernel);
/// # Ok::<(), toml::de::Error>(())
/// ```
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Kernel {
    pub(super) name: String,
    /// Symbols that show it to be in an image, even if its creators have been inlined.
    #[serde(default)]
    pub(super) marks: Vec<String>,
    /// The function that calls each task's entry.
    pub(super) start: Option<String>,
    /// The bytes that a switch saves on a task's stack, beside the processor's own frame.
    pub(super) context: u32,
    /// What it adds for a task that uses floating point.
    #[serde(default)]
    pub(super) float_context: u32,
    /// The bytes of a stack that the task cannot use.
    #[serde(default)]
    pub(super) reserved: u32,
    /// A symbol that shows each task's thread-local variables to be on its stack.
    pub(super) thread_locals: Option<String>,
    #[serde(default)]
    pub(super) creators: Vec<Creator>,
    /// The functions whose tasks have no entries but those that they name themselves.
    #[serde(default)]
    pub(super) own_tasks_in: Vec<String>,
    #[serde(default)]
    pub(super) tables: Vec<Table>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Creator {
    pub function: String,
    pub entry: Option<Source>,
    pub size: Option<Source>,
    /// The bytes that a size of one stands for.
    #[serde(default = "one")]
    pub unit: u32,
}

/// Where a creator gets a number from. Arguments are counted in words, from 0.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Hash)]
#[serde(untagged, expecting = "an argument's position, or that of a pointer and an offset from it, as in [2, 20]")]
pub enum Source {
    Argument(u32),
    Field(u32, u32),
}

/// Constants that each describe a task.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Table {
    /// Their symbols, with wildcards.
    pub objects: String,
    /// The offsets of the two words.
    pub entry: u32,
    pub size: u32,
    /// The functions that create these tasks, and no others.
    #[serde(default)]
    pub read_by: Vec<String>,
}

fn one() -> u32 {
    1
}

impl Kernel {
    pub(super) fn with_built_in(own: Vec<Self>) -> Vec<Self> {
        #[derive(Deserialize)]
        struct File {
            kernel: Vec<Kernel>,
        }
        let built_in: File = toml::from_str(include_str!("kernels.toml")).expect("the built-in kernels can be read");
        let others = built_in.kernel.into_iter().filter(|kernel| own.iter().all(|own| own.name != kernel.name));
        own.iter().cloned().chain(others).collect()
    }
}
