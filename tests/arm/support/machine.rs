//! The machines that tests run on, and the tools for each.

/// Each field but the triple is words separated by single spaces.
#[derive(Clone, Copy)]
pub struct Machine {
    pub triple: &'static str,
    pub clang: &'static str,
    pub llc: &'static str,
    pub gcc: &'static str,
    pub link: &'static str,
    pub emulator: &'static str,
}

pub const A32: Machine = Machine {
    triple: "armv7a-linux-gnueabihf",
    clang: "--target=armv7a-linux-gnueabihf -marm -mfpu=vfpv3-d16 -fno-pic",
    llc: "-mattr=+vfp3d16,-neon,-d32",
    gcc: "arm-linux-gnueabihf-gcc",
    link: "-static",
    // This core has no divide instructions, so one that is used by mistake traps.
    emulator: "qemu-arm -cpu cortex-a9",
};

pub const THUMB: Machine = Machine {
    triple: "thumbv7a-linux-gnueabihf",
    clang: "--target=thumbv7a-linux-gnueabihf -mthumb -mfpu=vfpv3-d16 -fno-pic",
    ..A32
};

/// What clang and GCC do without flags: a position-independent executable that uses shared libraries.
pub const PIE: Machine = Machine {
    clang: "--target=arm-linux-gnueabihf",
    llc: "-mattr=+vfp3d16,-neon,-d32 -relocation-model=pic",
    link: "",
    emulator: "qemu-arm -cpu cortex-a9 -L /usr/arm-linux-gnueabihf -E LD_LIBRARY_PATH=.",
    ..A32
};

pub const THUMB_PIE: Machine = Machine { triple: THUMB.triple, clang: "--target=arm-linux-gnueabihf -mthumb", ..PIE };

/// With divide instructions and fused multiply-add.
pub const CORTEX_A7: Machine = Machine {
    clang: "--target=armv7a-linux-gnueabihf -mcpu=cortex-a7 -fno-pic",
    llc: "-mcpu=cortex-a7",
    emulator: "qemu-arm -cpu cortex-a7",
    ..A32
};

pub const SOFT_FLOAT: Machine = Machine {
    triple: "armv7a-linux-gnueabi",
    clang: "--target=armv7a-linux-gnueabi -mfloat-abi=soft -fno-pic",
    llc: "-mattr=+soft-float",
    gcc: "arm-linux-gnueabi-gcc -march=armv7-a",
    link: "-static",
    emulator: "qemu-arm -cpu cortex-a9",
};

/// A board with picolibc, which prints and exits by semihosting.
macro_rules! board {
    ($triple:literal, $cpu:literal, $float_abi:literal, $board:literal, $flash:literal, $ram:literal) => {
        Machine {
            triple: $triple,
            clang: concat!(
                "--target=",
                $triple,
                " -mcpu=",
                $cpu,
                " -mfloat-abi=",
                $float_abi,
                " -fshort-enums -isystem /usr/lib/picolibc/arm-none-eabi/include"
            ),
            llc: concat!("-mcpu=", $cpu),
            gcc: concat!("arm-none-eabi-gcc -mcpu=", $cpu, " -mfloat-abi=", $float_abi, " --specs=picolibc.specs"),
            link: concat!(
                "--oslib=semihost --crt0=hosted -Wl,--defsym=__flash=",
                $flash,
                ",--defsym=__flash_size=2M,--defsym=__ram=",
                $ram,
                ",--defsym=__ram_size=2M,--defsym=__stack_size=128K"
            ),
            emulator: concat!(
                "qemu-system-arm -M ",
                $board,
                " -display none -monitor none -serial none -nic none",
                " -chardev stdio,id=console -semihosting-config enable=on,chardev=console -kernel"
            ),
        }
    };
}

pub const CORTEX_M3: Machine = board!("thumbv7m-none-eabi", "cortex-m3", "soft", "mps2-an385", "0", "0x20000000");
pub const CORTEX_M4F: Machine = board!("thumbv7em-none-eabihf", "cortex-m4", "hard", "mps2-an386", "0", "0x20000000");
pub const CORTEX_M33: Machine =
    board!("thumbv8m.main-none-eabihf", "cortex-m33", "hard", "mps2-an505", "0x10000000", "0x38200000");
