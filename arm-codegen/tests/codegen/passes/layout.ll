; The likely path falls through, and a jump to a short return becomes a copy of it.
target triple = "thumbv7em-none-eabihf"

declare void @work()
declare void @recover()

define void @unlikely_last(i1 zeroext %has_failed) {
  call void @work()
  br i1 %has_failed, label %failed, label %done, !prof !0
failed:
  call void @recover()
  br label %done
done:
  ret void
}
;;   push {r4, lr}
;;   mov r4, r0
;;   bl work
;;   cmp r4, #0
;;   it eq
;;   popeq {r4, pc}
;;   bl recover
;;   pop {r4, pc}

!0 = !{!"branch_weights", i32 1, i32 2000}
