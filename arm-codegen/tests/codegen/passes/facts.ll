; Inferred facts remove code from callers.
target triple = "thumbv7em-none-eabihf"

declare i32 @__gxx_personality_v0(...)
declare void @clean_up()
declare void @tick() nounwind

define i32 @peek(ptr %from) {
  %byte = load i8, ptr %from
  %wide = zext i8 %byte to i32
  ret i32 %wide
}
;;   ldrb r0, [r0]
;;   bx lr

define i32 @no_landing_pad(ptr %from) personality ptr @__gxx_personality_v0 {
  %value = invoke i32 @peek(ptr %from) to label %done unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  call void @clean_up()
  resume { ptr, i32 } %exception
done:
  ret i32 %value
}
;;   push {r3, lr}
;;   bl .Lstart3 @ peek
;;   pop {r3, pc}

define i32 @no_extension(ptr %from) {
  %value = call i32 @peek(ptr %from)
  %byte = and i32 %value, 255
  ret i32 %byte
}
;;   push {r3, lr}
;;   bl .Lstart3 @ peek
;;   pop {r3, pc}

define i32 @no_second_load(ptr %from) {
  %before = load i32, ptr %from
  %value = call i32 @peek(ptr %from)
  %after = load i32, ptr %from
  %sum = add i32 %before, %value
  %result = xor i32 %sum, %after
  ret i32 %result
}
;;   push {r3, lr}
;;   ldr r1, [r0]
;;   bl .Lstart3 @ peek
;;   add r0, r1
;;   eors r0, r0, r1
;;   pop {r3, pc}

define i32 @a_load_after_a_write(ptr %from) {
  %before = load i32, ptr %from
  call void @tick()
  %after = load i32, ptr %from
  %result = xor i32 %before, %after
  ret i32 %result
}
;;   push {r3, r4, r5, lr}
;;   mov r4, r0
;;   ldr r5, [r0]
;;   bl tick
;;   ldr r0, [r4]
;;   eors r0, r0, r5
;;   pop {r3, r4, r5, pc}

define void @saves_only_lr(ptr %counter) nounwind {
entry:
  br label %forever
forever:
  call void @tick()
  store volatile i32 0, ptr %counter
  br label %forever
}
;;   push {r3, lr}
;;   mov r4, r0
;;   movs r5, #0
;; .LBB8_1:
;;   bl tick
;;   str r5, [r4]
;;   b.n .LBB8_1

define i32 @nothing_after_it(ptr %counter) nounwind {
  call void @saves_only_lr(ptr %counter)
  %value = load i32, ptr %counter
  ret i32 %value
}
;;   push {r3, lr}
;;   bl .Lstart8 @ saves_only_lr
