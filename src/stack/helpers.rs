//! How much stack the run-time library's helpers need.

/// A bound for `name` and all that it calls, as GCC 12's libgcc, glibc 2.36 and picolibc 1.8 build it. It leaves out
/// the handler of a division by zero.
pub fn bytes(name: &str) -> Option<u64> {
    match name.strip_prefix("__aeabi_").unwrap_or(name) {
        "memcpy" | "memmove" | "memset" | "memclr" => Some(64),
        "__gnu_h2f_ieee" | "__gnu_f2h_ieee" | "__gnu_d2h_ieee" | "__powisf2" | "__powidf2" => Some(64),
        other if other == name => None,
        "idiv" | "uidiv" | "read_tp" | "fadd" | "fsub" | "fmul" | "fdiv" | "fcmpun" | "dcmpun" | "d2f" => Some(0),
        "f2iz" | "f2uiz" | "d2iz" | "d2uiz" | "i2f" | "ui2f" | "l2f" | "ul2f" => Some(0),
        "idivmod" | "uidivmod" | "dadd" | "dsub" | "dmul" | "ddiv" | "f2d" | "i2d" | "ui2d" | "l2d" | "ul2d" => {
            Some(16)
        }
        "fcmpeq" | "fcmplt" | "fcmple" | "fcmpge" | "fcmpgt" | "f2ulz" | "d2ulz" => Some(32),
        "dcmpeq" | "dcmplt" | "dcmple" | "dcmpge" | "dcmpgt" => Some(32),
        "ldivmod" | "uldivmod" | "f2lz" | "d2lz" => Some(56),
        _ => None,
    }
}
