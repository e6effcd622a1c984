; Locals become values, and what is repeated or decided goes, without a flag that could add poison.
; lacks: @fields alloca
; has: @fields phi i32
; has: @fields tail call void @use(i32
; has: @punned alloca
; has: @with_setjmp alloca
; has: @regroups add i8 %x, -56
; lacks: @twice nsw
; has: @may_alias load i32, ptr %p
; has: @volatile_twice %b = load volatile
; lacks: @status phi
; has: @after_fence load i32, ptr @g
; has: @first_byte ret i8 4

target datalayout = "e-p:32:32"
@g = global i32 0
@word = constant i32 16909060
declare void @use(i32)
declare i32 @setjmp(ptr) returns_twice
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)

define void @fields(i1 %c, i32 %x) {
  %pair = alloca { i32, i32 }
  call void @llvm.memset.p0.i32(ptr %pair, i8 0, i32 8, i1 false)
  %second = getelementptr { i32, i32 }, ptr %pair, i32 0, i32 1
  br i1 %c, label %set, label %done
set:
  store i32 %x, ptr %second
  br label %done
done:
  %r = load i32, ptr %second
  call void @use(i32 %r)
  ret void
}

define i8 @punned(i32 %x) {
  %word = alloca i32
  store i32 %x, ptr %word
  %byte = load i8, ptr %word
  ret i8 %byte
}

define i32 @with_setjmp(ptr %buffer) {
  %count = alloca i32
  store i32 0, ptr %count
  call i32 @setjmp(ptr %buffer)
  %r = load i32, ptr %count
  store i32 1, ptr %count
  call void @use(i32 %r)
  ret i32 %r
}

define i8 @regroups(i8 %x) {
  %a = add nsw i8 %x, 100
  %b = add nsw i8 %a, 100
  ret i8 %b
}

define i32 @twice(i32 %x, i32 %y, i1 %c) {
  %a = add nsw i32 %x, %y
  %b = add i32 %x, %y
  %unless = select i1 %c, i32 %a, i32 0
  %r = xor i32 %unless, %b
  ret i32 %r
}

define i32 @may_alias(ptr %p) {
  store i32 1, ptr %p
  store i32 2, ptr @g
  %r = load i32, ptr %p
  ret i32 %r
}

define i32 @volatile_twice() {
  %a = load volatile i32, ptr @g
  %b = load volatile i32, ptr @g
  ret i32 %b
}

define i32 @after_fence() {
  store i32 1, ptr @g
  fence syncscope("singlethread") seq_cst
  %r = load i32, ptr @g
  ret i32 %r
}

define i32 @status(i32 %error) {
entry:
  %failed = icmp slt i32 %error, 0
  br i1 %failed, label %test, label %work
work:
  call void @use(i32 1)
  br label %test
test:
  %status = phi i32 [ %error, %entry ], [ 0, %work ]
  %is_fine = icmp eq i32 %status, 0
  br i1 %is_fine, label %more, label %leave
more:
  call void @use(i32 2)
  ret i32 0
leave:
  ret i32 %status
}

define i8 @first_byte() {
  %r = load i8, ptr @word
  ret i8 %r
}

define i32 @reloads(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %r = load i32, ptr %p
  ret i32 %r
}
