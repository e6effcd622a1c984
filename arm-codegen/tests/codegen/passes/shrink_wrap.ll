; A path that needs no frame does not get one.
target triple = "thumbv7em-none-eabihf"

declare void @flush()

define i32 @flush_if_full(i32 %count) {
  %is_full = icmp ugt i32 %count, 63
  br i1 %is_full, label %full, label %done
full:
  call void @flush()
  ret i32 0
done:
  ret i32 %count
}
;;   cmp r0, #63
;;   bls.n .LBB1_4
;;   push {r3, lr}
;;   bl flush
;;   movs r0, #0
;;   pop {r3, pc}
;; .LBB1_4:
;;   bx lr
