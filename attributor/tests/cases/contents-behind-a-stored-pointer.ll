; A constant's fields are known through a pointer that has been in memory, unless other code can replace that.
; has: @size ret range=16..17
; has: @look arg0 nofree
; lacks: @public_size ret range
target datalayout = "e-p:32:32"
declare void @unknown(ptr)
@config = internal constant { ptr, i32 } { ptr @ready, i32 16 }
@device = internal global ptr null
@exported = global ptr null

define internal void @ready() {
  ret void
}

define void @attach() {
  store ptr @config, ptr @device
  store ptr @config, ptr @exported
  %config = load ptr, ptr @device
  %ready = load ptr, ptr %config
  call void %ready()
  ret void
}

define i32 @size() {
  %config = load ptr, ptr @device
  %field = getelementptr inbounds i8, ptr %config, i32 4
  %size = load i32, ptr %field
  ret i32 %size
}

define i32 @public_size() {
  %config = load ptr, ptr @exported
  %field = getelementptr inbounds i8, ptr %config, i32 4
  %size = load i32, ptr %field
  ret i32 %size
}

@current = internal global ptr null

define internal void @look(ptr %p) {
  call void @unknown(ptr %p)
  ret void
}

define void @run() {
  %local = alloca i32
  store ptr %local, ptr @current
  %p = load ptr, ptr @current
  call void @look(ptr %p)
  ret void
}
