; Selects, constant tables and arguments of local functions name every target; a table that can be written does not.
; has: @by_select fn nounwind
; has: @by_table fn writes-nothing
; has: @by_argument fn nounwind
; lacks: @by_variable fn nounwind
; lacks: @by_mixed_table fn nounwind
target triple = "x86_64-unknown-linux-gnu"
@table = constant [2 x ptr] [ptr @one, ptr @two]
@mixed = constant [2 x ptr] [ptr @one, ptr @risky]
@variable = global [2 x ptr] [ptr @one, ptr @two]
declare void @risky()
define void @one() {
  ret void
}

define void @two() {
  ret void
}

define void @by_select(i1 %c) {
  %f = select i1 %c, ptr @one, ptr @two
  call void %f()
  ret void
}

define internal void @apply(ptr %f) {
  call void %f()
  ret void
}

define void @by_argument() {
  call void @apply(ptr @one)
  ret void
}

define void @by_table(i64 %i) {
  %at = getelementptr inbounds ptr, ptr @table, i64 %i
  %f = load ptr, ptr %at
  call void %f()
  ret void
}

define void @by_mixed_table(i64 %i) {
  %at = getelementptr inbounds ptr, ptr @mixed, i64 %i
  %f = load ptr, ptr %at
  call void %f()
  ret void
}

define void @by_variable(i64 %i) {
  %at = getelementptr inbounds ptr, ptr @variable, i64 %i
  %f = load ptr, ptr %at
  call void %f()
  ret void
}
