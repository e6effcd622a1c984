; On x86, the width decides in which registers a function's calls pass their vectors.
; only: inline
; has: @main @wide(

declare void @take(<16 x float>)

define internal void @wide(ptr %p) "min-legal-vector-width"="512" {
  %vector = load <16 x float>, ptr %p
  call void @take(<16 x float> %vector)
  ret void
}

define void @main(ptr %p) "min-legal-vector-width"="0" {
  call void @wide(ptr %p)
  ret void
}
