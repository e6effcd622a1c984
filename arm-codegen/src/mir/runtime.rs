//! The run-time library's symbols that generated code may use.

macro_rules! runtime_symbols {
    ($($variant:ident $name:literal,)*) => {
        /// A symbol of libgcc, compiler-rt, libc or libm.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Runtime {
            $($variant,)*
        }

        impl Runtime {
            pub fn name(self) -> &'static str {
                match self {
                    $(Runtime::$variant => $name,)*
                }
            }

            pub fn named(name: &str) -> Option<Runtime> {
                match name {
                    $($name => Some(Runtime::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

runtime_symbols! {
    Idiv "__aeabi_idiv",
    StackGuard "__stack_chk_guard",
}
