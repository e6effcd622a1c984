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

pub const CORTEX_A53: Machine = Machine {
    triple: "thumbv8a-linux-gnueabihf",
    clang: "--target=armv8a-linux-gnueabihf -mcpu=cortex-a53 -mthumb -fno-pic -fno-vectorize -fno-slp-vectorize",
    llc: "-mcpu=cortex-a53",
    emulator: "qemu-arm -cpu max",
    ..A32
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
pub const CORTEX_M55: Machine =
    board!("thumbv8.1m.main-none-eabihf", "cortex-m55", "hard", "mps3-an547", "0x10000000", "0x21000000");

/// A Thumb-2 instruction or an unaligned access faults here. The board gets more memory than a micro:bit has.
pub const CORTEX_M0: Machine = board!(
    "thumbv6m-none-eabi",
    "cortex-m0",
    "soft",
    "microbit -global nrf51-soc.flash-size=0x200000 -global nrf51-soc.sram-size=0x200000",
    "0",
    "0x20000000"
);

/// QEMU has no Cortex-M23, so this runs on an M33. It is the assembler that refuses what the M23 lacks.
pub const CORTEX_M23: Machine =
    board!("thumbv8m.base-none-eabi", "cortex-m23", "soft", "mps2-an505", "0x10000000", "0x38200000");

pub const BARE_CORTEX_A15: Machine =
    board!("armv7a-none-eabihf", "cortex-a15", "hard", "virt -cpu cortex-a15", "0x40100000", "0x40400000");
pub const CORTEX_R5: Machine =
    board!("armv7r-none-eabihf", "cortex-r5", "hard", "integratorcp -cpu cortex-r5f", "0x100000", "0x400000");
