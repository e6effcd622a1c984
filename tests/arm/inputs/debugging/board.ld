/* Code from address 0 on, where linkers also put what they discard. The emulator loads data in place. */
ENTRY(main)
SECTIONS {
  .text 0 : { LONG(0x20100000) LONG(main | 1) LONG(0) LONG(arm_hardfault_isr | 1) *(.text.note) KEEP(*(.text.arm_*)) *(.text* .rodata*) }
  .ARM.exidx : { *(.ARM.exidx*) }
  .data 0x20000000 : { *(.data* .bss*) }
}
