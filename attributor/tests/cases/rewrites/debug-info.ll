; Inlined code keeps its places and its variables, and a value that is gone becomes poison.
; has: * inlinedAt:
; has: * distinct !DILocation(line: 11, column: 3, scope: !
; has: @main #dbg_value(i32 %x,
; has: @main #dbg_value(i32 7,
; has: @main #dbg_value(i32 poison,
; has: @main #dbg_value(!DIArgList(i32 %x, i32 %x),
; lacks: @without_places !dbg
; lacks: @without_places #dbg_

declare void @use(i32)

define internal void @leaf(i32 %a) !dbg !4 {
    #dbg_value(i32 %a, !7, !DIExpression(), !9)
    #dbg_value(!DIArgList(i32 %a, i32 %a), !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !9)
  %unused = mul i32 %a, %a, !dbg !9
    #dbg_value(i32 %unused, !7, !DIExpression(), !9)
  call void @use(i32 %a), !dbg !9
  ret void, !dbg !9
}

define internal void @plain() {
  call void @leaf(i32 1)
  ret void
}

define void @main(i32 %x) !dbg !5 {
  call void @leaf(i32 %x), !dbg !10
  call void @leaf(i32 7), !dbg !10
  call void @plain()
  ret void, !dbg !10
}

define void @without_places() {
  call void @leaf(i32 2)
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{null})
!4 = distinct !DISubprogram(name: "leaf", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!5 = distinct !DISubprogram(name: "main", file: !1, line: 10, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!7 = !DILocalVariable(name: "a", arg: 1, scope: !4, file: !1, line: 1, type: !8)
!8 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!9 = !DILocation(line: 2, column: 5, scope: !4)
!10 = !DILocation(line: 11, column: 3, scope: !5)
