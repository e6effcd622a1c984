; Two calls in a row have lost their lines, one of them in an inlined function; and an array has lost its length.
target triple = "thumbv7em-none-eabihf"

declare void @use(ptr)

define void @outer(i32 %count) !dbg !3 {
  %array = alloca i32, i32 %count
    #dbg_value(i32 poison, !6, !DIExpression(), !10)
    #dbg_declare(ptr %array, !7, !DIExpression(), !10)
  call void @use(ptr %array), !dbg !10
  call void @use(ptr %array), !dbg !11
  call void @use(ptr %array), !dbg !12
  ret void, !dbg !10
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, emissionKind: FullDebug)
!1 = !DIFile(filename: "lost.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "outer", file: !1, line: 10, type: !5, scopeLine: 10, spFlags: DISPFlagDefinition, unit: !0)
!4 = distinct !DISubprogram(name: "inner", file: !1, line: 20, type: !5, scopeLine: 20, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DISubroutineType(types: !{null})
!6 = !DILocalVariable(name: "__vla_expr0", scope: !3, type: !8, flags: DIFlagArtificial)
!7 = !DILocalVariable(name: "array", scope: !3, file: !1, line: 11, type: !9)
!8 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!9 = !DICompositeType(tag: DW_TAG_array_type, baseType: !8, elements: !{!13})
!10 = !DILocation(line: 11, scope: !3)
!11 = !DILocation(line: 0, scope: !3)
!12 = !DILocation(line: 0, scope: !4, inlinedAt: !10)
!13 = !DISubrange(count: !6)
