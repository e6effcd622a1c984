; What compilers wrote before pointers became opaque.
%list = type { %list*, %owner*, void (%list*)* }
%owner = type { %list, i8 addrspace(1)* }

@head = global %list zeroinitializer
@bytes = global i8* bitcast (%list* @head to i8*)

declare void @llvm.memset.p0i8.i32(i8* nocapture writeonly, i8, i32, i1) argmemonly nounwind

define %list* @next(%list* nocapture %node) readonly {
  %field = getelementptr %list, %list* %node, i32 0, i32 0
  %next = load %list*, %list** %field
  %raw = bitcast %list* %next to i8*
  call void @llvm.memset.p0i8.i32(i8* %raw, i8 0, i32 4, i1 false)
  ret %list* %next
}
