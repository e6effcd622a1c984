; Small functions in which two passes meet.

declare void @abort() noreturn nounwind

; A function without a frame still has to save lr if a stack argument is out of reach.
define i32 @far_argument(i32 %a, i32 %b, i32 %c, i32 %d, ptr byval([2600 x i16]) align 4 %table) {
  %at = getelementptr i16, ptr %table, i32 2500
  %value = load i16, ptr %at
  %wide = zext i16 %value to i32
  ret i32 %wide
}

; A return with a frame is made conditional, just before one without.
define i32 @two_returns(i32 %a, i32 %which, i32 %check, i32 %d, i32 %e) {
  %is_bad = icmp eq i32 %check, 77
  br i1 %is_bad, label %bad, label %fine
bad:
  call void @abort()
  unreachable
fine:
  %wants_last = icmp ne i32 %which, 0
  br i1 %wants_last, label %last, label %first
last:
  ret i32 %e
first:
  ret i32 %a
}

; The users of one value sink into different blocks.
define i32 @shared_operand(i32 %x, i32 %which) {
  %shared = xor i32 %x, 5
  %sum = add i32 %shared, 1
  %shifted = shl i32 %shared, 2
  %wants_sum = icmp eq i32 %which, 0
  br i1 %wants_sum, label %left, label %right
left:
  ret i32 %sum
right:
  ret i32 %shifted
}

; Assembly calls this as the ABI says, wherever the other callers have the arguments.
define internal i32 @difference(i32 %a, i32 %b) noinline {
  %result = sub i32 %a, %b
  ret i32 %result
}

define i32 @swapped(i32 %a, i32 %b) {
  %result = call i32 @difference(i32 %b, i32 %a)
  ret i32 %result
}

define i32 @swapped_again(i32 %a, i32 %b) {
  %result = call i32 @difference(i32 %b, i32 %a)
  ret i32 %result
}

define i32 @through_assembly(i32 %a, i32 %b) {
  %result = call i32 asm "bl difference", "={r0},{r0},{r1},~{r1},~{r2},~{r3},~{r12},~{lr},~{cc}"(i32 %a, i32 %b)
  ret i32 %result
}
