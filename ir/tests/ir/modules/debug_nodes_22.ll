; What LLVM 20 to 22 added or corrected. It continues debug_nodes.ll.
!newer = !{!30, !31, !32, !33, !34, !35}
!30 = !DIBasicType(name: "b", size: 32, num_extra_inhabitants: 5, dataSize: 17)
!31 = !DICompositeType(tag: DW_TAG_enumeration_type, size: !DIExpression(DW_OP_deref), offset: 8, num_extra_inhabitants: 3, specification: !9, enumKind: DW_APPLE_ENUM_KIND_Closed, bitStride: i32 7)
!32 = !DISubrangeType(name: "r", file: !0, line: 2, scope: !11, size: 8, align: 16, flags: DIFlagArtificial, baseType: !1, lowerBound: i64 -7, upperBound: i64 23, stride: i64 2, bias: i64 1)
!33 = !DILabel(scope: !19, name: "l", file: !0, line: 0, column: 4, isArtificial: true, coroSuspendIdx: 0)
!34 = distinct !DICompileUnit(sourceLanguageName: DW_LNAME_C, sourceLanguageVersion: 202311, file: !0)
!35 = !DIObjCProperty(name: "p", file: !0, line: 4, setter: "set", getter: "get", attributes: 7, type: !1)
!llvm.dbg.cu = !{!34}
