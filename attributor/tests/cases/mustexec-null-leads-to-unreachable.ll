; Null is undefined in the first function, and merely fatal in the second.
; has: @unchecked arg0 nonnull
; lacks: @checked arg0 nonnull

declare void @use(ptr)
declare void @abort()

define void @unchecked(ptr %p) {
  %null = icmp eq ptr %p, null
  br i1 %null, label %never, label %go
never:
  unreachable
go:
  call void @use(ptr %p)
  ret void
}

define void @checked(ptr %p) {
  %null = icmp eq ptr %p, null
  br i1 %null, label %fail, label %go
fail:
  call void @abort()
  unreachable
go:
  call void @use(ptr %p)
  ret void
}
