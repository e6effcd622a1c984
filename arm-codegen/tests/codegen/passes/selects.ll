; An arm is computed under its condition, and a truth value needs no two moves.
target triple = "thumbv7m-none-eabi"

define i32 @lower(i32 %x, i32 %limit) optsize {
  %less = sub i32 %x, 1024
  %is_above = icmp ugt i32 %x, %limit
  %result = select i1 %is_above, i32 %less, i32 %x
  ret i32 %result
}
;;   cmp r0, r1
;;   it hi
;;   subhi r0, #1024
;;   bx lr

define i32 @count(i32 %count, i32 %x) optsize {
  %is_seven = icmp eq i32 %x, 7
  %step = zext i1 %is_seven to i32
  %result = add i32 %count, %step
  ret i32 %result
}
;;   cmp r1, #7
;;   it eq
;;   addeq r0, #1
;;   bx lr

define i1 @is_zero(i32 %unused, i32 %x) optsize {
  %result = icmp eq i32 %x, 0
  ret i1 %result
}
;;   rsbs r0, r1, #0
;;   adcs r0, r0, r1
;;   bx lr

define i1 @differ(i32 %x, i32 %y) optsize {
  %result = icmp ne i32 %x, %y
  ret i1 %result
}
;;   subs r0, r0, r1
;;   it ne
;;   movne r0, #1
;;   bx lr

define i32 @clamp(i32 %x) optsize {
  %above = call i32 @llvm.smax.i32(i32 %x, i32 -128)
  %result = call i32 @llvm.smin.i32(i32 %above, i32 127)
  ret i32 %result
}
;;   ssat r0, #8, r0
;;   bx lr

declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.smin.i32(i32, i32)
