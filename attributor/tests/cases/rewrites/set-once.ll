; A variable is its one constant only if no way to a load misses the store.
; only: set-once
; has: @reader call void @use(i32 5)
; has: @reader load i32, ptr @sometimes
; has: @reader load i32, ptr @twice
; has: @handler load i32, ptr @shared
; has: @early load i32, ptr @late

@once = internal global i32 0
@sometimes = internal global i32 0
@twice = internal global i32 0
@shared = internal global i32 0
@late = internal global i32 0
@vector = constant ptr @handler
declare void @use(i32)

define internal void @start(i1 %c) {
  store i32 5, ptr @once
  store i32 5, ptr @shared
  store i32 5, ptr @twice
  br i1 %c, label %also, label %done
also:
  store i32 5, ptr @sometimes
  store i32 6, ptr @twice
  br label %done
done:
  ret void
}

define internal void @reader() {
  %a = load i32, ptr @once
  call void @use(i32 %a)
  %b = load i32, ptr @sometimes
  call void @use(i32 %b)
  %c = load i32, ptr @twice
  call void @use(i32 %c)
  ret void
}

define internal void @handler() {
  %a = load i32, ptr @shared
  call void @use(i32 %a)
  ret void
}

define internal void @early() {
  %a = load i32, ptr @late
  call void @use(i32 %a)
  store i32 5, ptr @late
  ret void
}

define void @main(i1 %c) {
  call void @start(i1 %c)
  call void @reader()
  call void @early()
  ret void
}
