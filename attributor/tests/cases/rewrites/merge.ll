; Identical functions and constants become one, unless an address could tell them apart.
; only: merge
; lacks: * @twin
; lacks: * @same_text
; lacks: * @anonymous
; lacks: @first !range
; has: * define internal i32 @compared(
; has: * define internal i32 @wraps(
; has: * @named_text =
; has: * @table = constant [3 x ptr] [ptr @compared, ptr @first, ptr @named_text]

@text = private unnamed_addr constant [2 x i8] c"a\00"
@same_text = private unnamed_addr constant [2 x i8] c"a\00"
@named_text = private constant [2 x i8] c"b\00"
@other_named_text = private constant [2 x i8] c"b\00"
@table = constant [3 x ptr] [ptr @compared, ptr @anonymous, ptr @named_text]
@texts = constant [3 x ptr] [ptr @text, ptr @same_text, ptr @other_named_text]

define i32 @first(ptr %p) {
  %x = load i32, ptr %p, !range !{i32 0, i32 2}
  %y = add nsw i32 %x, 1
  ret i32 %y
}

define internal i32 @twin(ptr %p) {
  %x = load i32, ptr %p
  %y = add nsw i32 %x, 1
  ret i32 %y
}

define internal i32 @compared(ptr %p) {
  %x = load i32, ptr %p
  %y = add nsw i32 %x, 1
  ret i32 %y
}

define internal i32 @anonymous(ptr %p) unnamed_addr {
  %x = load i32, ptr %p
  %y = add nsw i32 %x, 1
  ret i32 %y
}

define internal i32 @wraps(ptr %p) {
  %x = load i32, ptr %p
  %y = add i32 %x, 1
  ret i32 %y
}

define i32 @main(ptr %p) {
  call i32 @twin(ptr %p)
  %r = call i32 @wraps(ptr %p)
  ret i32 %r
}
