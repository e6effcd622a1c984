; mustprogress ends a cycle only if nothing on it counts as progress, and every function on it has the attribute.
; has: @silent fn willreturn
; lacks: @polls fn willreturn
; lacks: @calls_a_spinner fn willreturn
define void @silent(i8 %n) mustprogress {
  %z = icmp eq i8 %n, 0
  br i1 %z, label %done, label %again
again:
  %m = sub i8 %n, 2
  call void @silent(i8 %m)
  br label %done
done:
  ret void
}

define void @polls(ptr %flag) mustprogress {
entry:
  br label %loop
loop:
  %v = load atomic i8, ptr %flag monotonic, align 1
  %z = icmp eq i8 %v, 0
  br i1 %z, label %loop, label %out
out:
  ret void
}

define void @spinner() {
entry:
  br label %loop
loop:
  br label %loop
}

define void @calls_a_spinner() mustprogress {
  call void @spinner()
  ret void
}
