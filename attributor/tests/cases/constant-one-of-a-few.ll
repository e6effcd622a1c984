; Sets of constants of any type decide comparisons that no interval does.
; has: @gap fn nounwind
; has: @switched fn nounwind
; has: @scaled fn nounwind
; has: @chosen fn nounwind
; lacks: @hit fn nounwind
; lacks: @merged fn nounwind
; lacks: @subnormal fn nounwind
target datalayout = "e-p:32:32"
declare void @risky()
@first = internal global i8 0
@second = internal global i8 0
@third = internal global i8 0
@twin = internal unnamed_addr constant i8 0

define i8 @status(i1 %c) {
  %r = select i1 %c, i8 4, i8 -16
  ret i8 %r
}

define void @gap(i1 %c) {
  %s = call i8 @status(i1 %c)
  %wide = zext i8 %s to i32
  %bad = icmp eq i32 %wide, 8
  br i1 %bad, label %fail, label %done
fail:
  call void @risky()
  br label %done
done:
  ret void
}

define void @hit(i1 %c) {
  %s = call i8 @status(i1 %c)
  %wide = zext i8 %s to i32
  %bad = icmp eq i32 %wide, 240
  br i1 %bad, label %fail, label %done
fail:
  call void @risky()
  br label %done
done:
  ret void
}

define void @switched(i1 %c) {
  %s = call i8 @status(i1 %c)
  switch i8 %s, label %fail [ i8 4, label %done  i8 -16, label %done  i8 0, label %fail ]
fail:
  call void @risky()
  br label %done
done:
  ret void
}

define internal void @scaled(float %x) {
  %bad = fcmp ule float %x, 0.0
  br i1 %bad, label %fail, label %done
fail:
  call void @risky()
  br label %done
done:
  ret void
}

define internal void @subnormal(double %x) {
  %bad = fcmp ule double %x, 0.0
  br i1 %bad, label %fail, label %done
fail:
  call void @risky()
  br label %done
done:
  ret void
}

define internal void @chosen(ptr %p) {
  %bad = icmp eq ptr %p, @third
  br i1 %bad, label %fail, label %done
fail:
  call void @risky()
  br label %done
done:
  ret void
}

define internal void @merged(ptr %p) {
  %bad = icmp eq ptr %p, @twin
  br i1 %bad, label %fail, label %done
fail:
  call void @risky()
  br label %done
done:
  ret void
}

define void @main() {
  call void @scaled(float 0.5)
  call void @scaled(float 2.0)
  call void @subnormal(double 0x0000000000000001)
  call void @chosen(ptr @first)
  call void @chosen(ptr @second)
  call void @merged(ptr @first)
  ret void
}
