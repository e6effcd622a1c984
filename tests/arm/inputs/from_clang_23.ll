; From clang 23, with -O2 -ffast-math -fdenormal-fp-math=preserve-sign -mno-outline -flto.
source_filename = "twice.c"
target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
target triple = "thumbv7em-unknown-none-eabihf"

; Function Attrs: mustprogress nofree nooutline norecurse nosync nounwind willreturn denormal_fpenv(preservesign) memory(none)
define dso_local nofpclass(nan inf) float @twice(float noundef nofpclass(nan inf) %0) local_unnamed_addr #0 !guid !11 {
  %2 = fmul fast float %0, 2.000000e+00
  ret float %2
}

attributes #0 = { mustprogress nofree nooutline norecurse nosync nounwind willreturn denormal_fpenv(preservesign) memory(none) "no-signed-zeros-fp-math"="true" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="cortex-m7" "target-features"="+armv7e-m,+dsp,+fp-armv8d16,+fp-armv8d16sp,+fp16,+fp64,+hwdiv,+thumb-mode,+vfp2,+vfp2sp,+vfp3d16,+vfp3d16sp,+vfp4d16,+vfp4d16sp,-aes,-bf16,-cdecp0,-cdecp1,-cdecp2,-cdecp3,-cdecp4,-cdecp5,-cdecp6,-cdecp7,-crc,-crypto,-d32,-dotprod,-fp-armv8,-fp-armv8sp,-fp16fml,-fullfp16,-hwdiv-arm,-i8mm,-lob,-mve,-mve.fp,-neon,-pacbti,-ras,-sb,-sha2,-vfp3,-vfp3sp,-vfp4,-vfp4sp" }

!llvm.module.flags = !{!0, !1, !2, !3, !4}
!llvm.ident = !{!5}
!llvm.errno.tbaa = !{!6}

!0 = !{i32 1, !"min_enum_size", i32 4}
!1 = !{i32 7, !"arm-eabi-fp-denormal", i32 2}
!2 = !{i32 8, !"arm-eabi-fp-number-model", i32 1}
!3 = !{i32 1, !"ThinLTO", i32 0}
!4 = !{i32 1, !"EnableSplitLTOUnit", i32 1}
!5 = !{!"clang version 23.1.3"}
!6 = !{!7, !8, i64 0}
!7 = !{!"__libc_errno", !8, i64 0}
!8 = !{!"int", !9, i64 0}
!9 = !{!"omnipotent char", !10, i64 0}
!10 = !{!"Simple C/C++ TBAA"}
!11 = !{i64 -4929062420463572052}

