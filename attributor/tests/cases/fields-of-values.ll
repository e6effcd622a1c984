; The fields of a returned pair are known one by one, and a pair is defined once both are.
; has: @pair ret noundef
; has: @pointer ret nonnull
; has: @pointer ret align=8
; has: @tag ret range=0..2
; has: @payload ret noundef
; lacks: @half ret noundef
; lacks: @unset ret range
; lacks: @unchecked ret noundef
target datalayout = "e-p:32:32"
@object = global i64 0, align 8

define { i8, ptr } @pair(i1 noundef %c, ptr noundef %p) {
  %tag = zext i1 %c to i8
  %first = insertvalue { i8, ptr } poison, i8 %tag, 0
  %both = insertvalue { i8, ptr } %first, ptr %p, 1
  ret { i8, ptr } %both
}

define { i8, i8 } @half() {
  %first = insertvalue { i8, i8 } undef, i8 1, 0
  ret { i8, i8 } %first
}

define ptr @pointer(i1 %c) {
  %both = call { i8, ptr } @pair(i1 %c, ptr @object)
  %p = extractvalue { i8, ptr } %both, 1
  ret ptr %p
}

define i8 @tag(i1 %c, ptr %p) {
  %both = call { i8, ptr } @pair(i1 %c, ptr %p)
  %tag = extractvalue { i8, ptr } %both, 0
  ret i8 %tag
}

define i8 @unset() {
  %both = call { i8, i8 } @half()
  %second = extractvalue { i8, i8 } %both, 1
  ret i8 %second
}

; A branch on one phi tells which value the others have taken.
define i8 @payload(i1 %c) {
entry:
  br i1 %c, label %some, label %join
some:
  br label %join
join:
  %tag = phi i8 [ 1, %some ], [ 0, %entry ]
  %value = phi i8 [ 5, %some ], [ undef, %entry ]
  %is_none = icmp eq i8 %tag, 0
  br i1 %is_none, label %none, label %done
none:
  br label %done
done:
  %result = phi i8 [ 0, %none ], [ %value, %join ]
  ret i8 %result
}

define i8 @unchecked(i1 %c) {
entry:
  br i1 %c, label %some, label %join
some:
  br label %join
join:
  %tag = phi i8 [ 1, %some ], [ 0, %entry ]
  %value = phi i8 [ 5, %some ], [ undef, %entry ]
  %is_none = icmp ne i8 %tag, 0
  br i1 %is_none, label %none, label %done
none:
  br label %done
done:
  %result = phi i8 [ 0, %none ], [ %value, %join ]
  ret i8 %result
}
