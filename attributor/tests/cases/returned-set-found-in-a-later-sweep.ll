; `@pick` has too many values until its caller's constant is known. `@through` must then return its argument, not nothing.
; has: @through arg0 returned
; lacks: @outer ret nonnull

define internal ptr @pick(ptr %p, i1 %is_hard, i1 %c) {
  br i1 %is_hard, label %hard, label %easy
easy:
  ret ptr %p
hard:
  %v0 = select i1 %c, ptr null, ptr poison
  %v1 = select i1 %c, ptr %v0, ptr inttoptr (i32 1 to ptr)
  %v2 = select i1 %c, ptr %v1, ptr inttoptr (i32 2 to ptr)
  %v3 = select i1 %c, ptr %v2, ptr inttoptr (i32 3 to ptr)
  %v4 = select i1 %c, ptr %v3, ptr inttoptr (i32 4 to ptr)
  %v5 = select i1 %c, ptr %v4, ptr inttoptr (i32 5 to ptr)
  %v6 = select i1 %c, ptr %v5, ptr inttoptr (i32 6 to ptr)
  %v7 = select i1 %c, ptr %v6, ptr inttoptr (i32 7 to ptr)
  %v8 = select i1 %c, ptr %v7, ptr inttoptr (i32 8 to ptr)
  %v9 = select i1 %c, ptr %v8, ptr inttoptr (i32 9 to ptr)
  %v10 = select i1 %c, ptr %v9, ptr inttoptr (i32 10 to ptr)
  %v11 = select i1 %c, ptr %v10, ptr inttoptr (i32 11 to ptr)
  %v12 = select i1 %c, ptr %v11, ptr inttoptr (i32 12 to ptr)
  %v13 = select i1 %c, ptr %v12, ptr inttoptr (i32 13 to ptr)
  %v14 = select i1 %c, ptr %v13, ptr inttoptr (i32 14 to ptr)
  %v15 = select i1 %c, ptr %v14, ptr inttoptr (i32 15 to ptr)
  %v16 = select i1 %c, ptr %v15, ptr inttoptr (i32 16 to ptr)
  %v17 = select i1 %c, ptr %v16, ptr inttoptr (i32 17 to ptr)
  %v18 = select i1 %c, ptr %v17, ptr inttoptr (i32 18 to ptr)
  %v19 = select i1 %c, ptr %v18, ptr inttoptr (i32 19 to ptr)
  %v20 = select i1 %c, ptr %v19, ptr inttoptr (i32 20 to ptr)
  %v21 = select i1 %c, ptr %v20, ptr inttoptr (i32 21 to ptr)
  %v22 = select i1 %c, ptr %v21, ptr inttoptr (i32 22 to ptr)
  %v23 = select i1 %c, ptr %v22, ptr inttoptr (i32 23 to ptr)
  %v24 = select i1 %c, ptr %v23, ptr inttoptr (i32 24 to ptr)
  %v25 = select i1 %c, ptr %v24, ptr inttoptr (i32 25 to ptr)
  %v26 = select i1 %c, ptr %v25, ptr inttoptr (i32 26 to ptr)
  %v27 = select i1 %c, ptr %v26, ptr inttoptr (i32 27 to ptr)
  %v28 = select i1 %c, ptr %v27, ptr inttoptr (i32 28 to ptr)
  %v29 = select i1 %c, ptr %v28, ptr inttoptr (i32 29 to ptr)
  %v30 = select i1 %c, ptr %v29, ptr inttoptr (i32 30 to ptr)
  %v31 = select i1 %c, ptr %v30, ptr inttoptr (i32 31 to ptr)
  %v32 = select i1 %c, ptr %v31, ptr inttoptr (i32 32 to ptr)
  %v33 = select i1 %c, ptr %v32, ptr inttoptr (i32 33 to ptr)
  ret ptr %v33
}

define ptr @through(ptr %p, i1 %c) {
  %r = call ptr @pick(ptr %p, i1 false, i1 %c)
  ret ptr %r
}

define ptr @outer(ptr %p, i1 %c) {
  %r = call ptr @through(ptr %p, i1 %c)
  ret ptr %r
}
