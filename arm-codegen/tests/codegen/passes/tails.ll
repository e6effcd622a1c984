; Blocks that end alike share their ends, when size matters.
target triple = "thumbv7em-none-eabihf"

declare void @report(i32, i32)

define i32 @shared_call(i1 zeroext %which, ptr %from) optsize {
  br i1 %which, label %then, label %else
then:
  %word = load i32, ptr %from
  call void @report(i32 %word, i32 7)
  ret i32 1
else:
  %byte = load i8, ptr %from
  %wide = zext i8 %byte to i32
  call void @report(i32 %wide, i32 7)
  ret i32 1
}
;;   push {r3, lr}
;;   cmp r0, #0
;;   ite ne
;;   ldrne r0, [r1]
;;   ldrbeq r0, [r1]
;;   movs r1, #7
;;   bl report
;;   movs r0, #1
;;   pop {r3, pc}
