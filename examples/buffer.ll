; Appends bytes to a buffer. `put` returns its first argument, though nothing here says so, and it needs few registers.
; `greet` can therefore keep the buffer in r0, and `letter` in r12, across its calls.
target triple = "thumbv7m-none-eabi"

%buffer = type { ptr, ptr }

define ptr @put(ptr %buffer, i8 %byte) {
  %next = load ptr, ptr %buffer
  %end_field = getelementptr inbounds %buffer, ptr %buffer, i32 0, i32 1
  %end = load ptr, ptr %end_field
  %is_full = icmp eq ptr %next, %end
  br i1 %is_full, label %done, label %room

room:
  store i8 %byte, ptr %next
  %after = getelementptr inbounds i8, ptr %next, i32 1
  store ptr %after, ptr %buffer
  br label %done

done:
  ret ptr %buffer
}

define ptr @greet(ptr %buffer, i8 %letter) {
  call ptr @put(ptr %buffer, i8 72)
  call ptr @put(ptr %buffer, i8 %letter)
  call ptr @put(ptr %buffer, i8 33)
  ret ptr %buffer
}
