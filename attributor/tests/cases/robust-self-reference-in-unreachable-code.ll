; Unreachable blocks are exempt from dominance, so a value may be computed from itself.
; has: @f fn nounwind
; has: @f arg0 returned
define ptr @f(ptr %p) {
entry:
  br label %out
dead:
  %q = getelementptr i8, ptr %q, i64 0
  %n = add i32 %n, 1
  %z = icmp eq i32 %n, 0
  store i8 0, ptr %q
  br i1 %z, label %dead, label %out
out:
  %r = phi ptr [ %p, %entry ], [ %q, %dead ]
  %e = icmp eq ptr %r, null
  br i1 %e, label %a, label %a
a:
  ret ptr %r
}
