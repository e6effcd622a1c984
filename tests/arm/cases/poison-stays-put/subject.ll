; A broken promise makes poison, whose stray bits must not pass a `select` or a `freeze`.

define i32 @unselected(i32 %key, ptr %flag, i32 %other) {
  %decides = icmp eq i32 %key, 0
  %byte = load i8, ptr %flag, !range !0
  %poison = trunc nuw i8 %byte to i1
  %is_seven = icmp eq i32 %other, 7
  %either = or i1 %poison, %is_seven
  %result = select i1 %decides, i1 true, i1 %either
  %wide = zext i1 %result to i32
  ret i32 %wide
}

define i32 @frozen(ptr %from, ptr %whole) {
  %poison = load i32, ptr %from, !range !1
  %masked = and i32 %poison, 4080
  %fixed = freeze i32 %masked
  store i32 %fixed, ptr %whole
  %part = and i32 %fixed, 3840
  ret i32 %part
}

!0 = !{i8 0, i8 2}
!1 = !{i32 0, i32 256}
