; What leaves code that was inlined for an `invoke` reaches its landing pad.
; only: inline
; lacks: * @guarded
; lacks: * @plain
; has: @main invoke void @work(i32 1)
; has: @main invoke void @work(i32 2)
; has: @main invoke void @work(i32 3)
; has: @main call void @calm()
; has: @main catch ptr @inner catch ptr @outer
; lacks: @main resume
; has: @retries invoke void @work(i32 4)
; lacks: @retries resume
; has: @other_type invoke void @narrow()

target datalayout = "e-p:32:32"
@inner = external constant ptr
@outer = external constant ptr
declare i32 @personality(...)
declare void @work(i32)
declare void @calm() nounwind

define internal i32 @plain() {
  tail call void @work(i32 1)
  call void @calm()
  ret i32 5
}

define internal void @guarded() personality ptr @personality {
  invoke void @work(i32 2) to label %done unwind label %pad
done:
  ret void
pad:
  %exception = landingpad { ptr, i32 } cleanup catch ptr @inner
  call void @work(i32 3)
  resume { ptr, i32 } %exception
}

define i32 @main() personality ptr @personality {
entry:
  %first = invoke i32 @plain() to label %next unwind label %pad
next:
  invoke void @guarded() to label %done unwind label %pad
done:
  ret i32 %first
pad:
  %progress = phi i32 [ 0, %entry ], [ %first, %next ]
  %exception = landingpad { ptr, i32 } catch ptr @outer
  %selector = extractvalue { ptr, i32 } %exception, 1
  %result = add i32 %progress, %selector
  ret i32 %result
}

define internal void @guarded_again() personality ptr @personality {
  invoke void @work(i32 4) to label %done unwind label %pad
done:
  ret void
pad:
  %exception = landingpad { ptr, i32 } cleanup
  call void @calm()
  resume { ptr, i32 } %exception
}

; The `invoke` is in its own landing pad.
define i32 @retries() personality ptr @personality {
entry:
  invoke void @work(i32 0) to label %done unwind label %pad
pad:
  %tries = phi i32 [ 0, %entry ], [ %more, %pad ]
  %exception = landingpad { ptr, i32 } catch ptr null
  %more = add i32 %tries, 1
  invoke void @guarded_again() to label %done unwind label %pad
done:
  %result = phi i32 [ 0, %entry ], [ %more, %pad ]
  ret i32 %result
}

define internal void @narrow() personality ptr @personality {
  invoke void @work(i32 5) to label %done unwind label %pad
done:
  ret void
pad:
  %exception = landingpad { ptr, i16 } cleanup
  call void @calm()
  resume { ptr, i16 } %exception
}

; A function's exceptions all have one type.
define void @other_type() personality ptr @personality {
  invoke void @narrow() to label %done unwind label %pad
done:
  ret void
pad:
  %exception = landingpad { ptr, i32 } catch ptr null
  ret void
}
