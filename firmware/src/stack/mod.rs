//! Bounds the stack that a function needs, with all that it calls.
//!
//! A [`Program`] is frames, calls, and the gaps in what is known of them. [`Settings`] close gaps, and a bound is the
//! longest path through the calls. It is complete only if no gap is left on any path.
//!
//! ```
//! use attributor_firmware::stack::{GapKind, Program, Settings};
//!
//! let module = attributor_ir::Module::parse(
//!     r#"target triple = "thumbv7m-none-eabi"
//!     declare void @read_sensor()
//!     define void @on_timer() { call void @read_sensor()  call void @read_sensor()  ret void }"#,
//! )?;
//! let program = Program::compiled(&module, &Default::default())?;
//! let open = &program.bound(["on_timer"], &Settings::default())?.bounds[0];
//! assert_eq!((open.is_complete(), open.unknowns[0].kind), (false, GapKind::Outside));
//!
//! let settings = Settings::default().depth("read_sensor", 40);
//! let closed = &program.bound(["on_timer"], &settings)?.bounds[0];
//! assert!(closed.bytes == 48 && closed.is_within(100));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bound;
mod compiled;
mod depth;
mod findings;
mod program;
mod report;
mod scopes;
mod settings;
mod system;

pub(crate) use self::program::Role;
pub use self::program::{Call, Function, FunctionId, Gap, GapKind, Program};
pub use self::report::{Bound, Error, Link, Report, Unknown, Usage};
pub(crate) use self::scopes::{ScopeId, Scopes, Site, SiteKind, may_call};
pub use self::settings::Settings;
pub(crate) use self::system::{Handler, System, Task};
