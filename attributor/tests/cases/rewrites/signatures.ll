; Signatures shrink only where every call is seen and can be changed.
; only: signatures,literals,by-value,unused
; has: * define internal void @count(i32 %n)
; has: * define internal i32 @addressed(i32 %unused)
; has: * define internal i32 @variadic(i32 %unused, ...)
; has: * define internal i32 @tail_target(i32 %unused)
; has: * define internal i32 @from_optnone(i32 %unused)
; has: @sum (i32 %0, i32 %1)
; has: @overwrites (ptr %p, ptr %q)
; has: @by_name store i32 1, ptr @out
; lacks: @by_name noalias
; has: * memory(write, inaccessiblemem: none
; has: @copied ptr byval(i32) %p

target datalayout = "e-p:32:32"
@out = global i32 0
@hook = global ptr @addressed

define internal noundef i32 @count(i32 %n, ptr %unused, i32 returned %sum) {
  store volatile i32 %n, ptr @out
  %more = icmp ne i32 %n, 0
  br i1 %more, label %again, label %done
again:
  %less = sub i32 %n, 1
  %r = call i32 @count(i32 %less, ptr %unused, i32 %sum)
  ret i32 %r
done:
  ret i32 %sum
}

define internal i32 @addressed(i32 %unused) {
  %x = load volatile i32, ptr @out
  ret i32 %x
}

define internal i32 @variadic(i32 %unused, ...) {
  %x = load volatile i32, ptr @out
  ret i32 %x
}

define internal i32 @tail_target(i32 %unused) {
  %x = load volatile i32, ptr @out
  ret i32 %x
}

define i32 @tail(i32 %x) {
  %r = musttail call i32 @tail_target(i32 %x)
  ret i32 %r
}

define internal i32 @from_optnone(i32 %unused) {
  %x = load volatile i32, ptr @out
  ret i32 %x
}

define void @untouched() noinline optnone {
  call i32 @from_optnone(i32 1)
  ret void
}

define internal i32 @sum(ptr %p) {
  %a = load i32, ptr %p
  %second = getelementptr i8, ptr %p, i32 4
  %b = load i32, ptr %second
  %r = add i32 %a, %b
  ret i32 %r
}

define internal i32 @overwrites(ptr %p, ptr %q) {
  store i32 0, ptr %q
  %a = load i32, ptr %p
  ret i32 %a
}

define internal void @by_name(ptr noalias %p, ptr noalias %q) memory(argmem: write) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  ret void
}

define internal void @copied(ptr byval(i32) %p) {
  store volatile i32 1, ptr %p
  ret void
}

define i32 @main(i32 %x, ptr %any) {
  %pair = alloca [2 x i32], align 4
  call i32 @count(i32 %x, ptr %any, i32 %x)
  call i32 @addressed(i32 %x)
  call i32 (i32, ...) @variadic(i32 %x, i32 2)
  call void @by_name(ptr @out, ptr %any)
  call void @copied(ptr byval(i32) @out)
  %a = call i32 @sum(ptr %pair)
  %b = call i32 @overwrites(ptr %pair, ptr %pair)
  %r = add i32 %a, %b
  ret i32 %r
}
