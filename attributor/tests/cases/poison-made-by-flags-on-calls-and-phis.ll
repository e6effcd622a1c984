; A well-defined value may still break what a flag or metadata promises of it.
; lacks: @by_call ret noundef
; lacks: @by_phi ret noundef
; lacks: @by_metadata ret noundef
; has: @plain ret noundef

declare noundef float @real()
declare noundef i8 @whole()

define float @plain() {
  %x = call float @real()
  ret float %x
}

define float @by_call() {
  %x = call nnan float @real()
  ret float %x
}

define float @by_phi(float noundef %x) {
entry:
  br label %next
next:
  %y = phi nnan float [ %x, %entry ]
  ret float %y
}

define i8 @by_metadata() {
  %x = call i8 @whole(), !range !0
  ret i8 %x
}

!0 = !{i8 0, i8 2}
