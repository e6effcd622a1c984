; Debug records, and a function that was inlined.
define i32 @outer(i32 %x) !dbg !3 {
    #dbg_value(i32 %x, !6, !DIExpression(DW_OP_plus_uconst, 1, DW_OP_stack_value), !7)
  %doubled = shl i32 %x, 1, !dbg !8
    #dbg_value(!DIArgList(i32 %x, i32 %doubled), !6, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !7)
    #dbg_label(!11, !7)
  ret i32 %doubled, !dbg !7
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "a (tricky) \22name", emissionKind: FullDebug)
!1 = !DIFile(filename: "outer.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "outer", linkageName: "_Z5outeri", scope: !1, file: !1, line: 10, type: !4, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!4 = !DISubroutineType(types: !{!5, !5})
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DILocalVariable(name: "x", arg: 1, scope: !3, file: !1, line: 10, type: !5)
!7 = !DILocation(line: 11, column: 3, scope: !3)
!8 = !DILocation(line: 2, column: 12, scope: !9, inlinedAt: !7)
!9 = distinct !DILexicalBlock(scope: !10, file: !12, line: 2)
!10 = distinct !DISubprogram(name: "inner", scope: !12, file: !12, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!11 = !DILabel(scope: !3, name: "out", file: !1, line: 11)
!12 = !DIFile(filename: "inner.h", directory: "/src")
