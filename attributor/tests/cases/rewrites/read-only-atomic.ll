; The code for an atomic load may write, so its variable must stay writable.
; only: read-only
; has: * @shared = internal global
; has: * @plain = internal constant

target datalayout = "e-p:64:64-i128:128"
@shared = internal global i128 5, align 16
@plain = internal global i128 5, align 16

define i128 @main() {
  %x = load atomic i128, ptr @shared seq_cst, align 16
  %y = load i128, ptr @plain
  %sum = add i128 %x, %y
  ret i128 %sum
}
