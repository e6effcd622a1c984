; From Zig 0.17, without most of the features that it turns off.
source_filename = "b"
target datalayout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
target triple = "armv7a-unknown-linux5.10.0-gnueabihf2.34.0"

@bare = alias void (), ptr @b.bare
@twice = alias float (float), ptr @b.twice

; Function Attrs: minsize naked noredzone noreturn nosanitize_coverage nounwind optsize skipprofile uwtable
define private void @b.bare() unnamed_addr #0 {
  tail call void asm sideeffect "b .", ""() #2
  unreachable
}

; Function Attrs: minsize mustprogress nofree norecurse noredzone nosync nounwind optsize willreturn memory(none) uwtable
define private float @b.twice(float %0) unnamed_addr #1 {
  %2 = fmul float %0, 2.000000e+00
  ret float %2
}

attributes #0 = { minsize naked noredzone noreturn nosanitize_coverage nounwind optsize skipprofile uwtable "frame-pointer"="none" "target-cpu"="cortex-a7" "target-features"="+aclass,+d32,+db,+dsp,+fp16,+fp64,+fpregs,+fpregs64,+v4t,+v5t,+v5te,+v6,+v6k,+v6m,+v6t2,+v7,+v7clrex,+v8m,+hwdiv,+hwdiv-arm,+mp,+neon,+perfmon,+ret-addr-stack,+slow-fp-brcc,+slowfpvfmx,+slowfpvmlx,+thumb2,+trustzone,+armv7-a,+vfp2,+vfp2sp,+vfp3,+vfp3d16,+vfp3d16sp,+vfp3sp,+vfp4,+vfp4d16,+vfp4d16sp,+vfp4sp,+virtualization,+vmlx-forwarding,+vmlx-hazards,-32bit,-8msecext" }
attributes #1 = { minsize mustprogress nofree norecurse noredzone nosync nounwind optsize willreturn memory(none) uwtable "frame-pointer"="none" "target-cpu"="cortex-a7" "target-features"="+aclass,+d32,+db,+dsp,+fp16,+fp64,+fpregs,+fpregs64,+v4t,+v5t,+v5te,+v6,+v6k,+v6m,+v6t2,+v7,+v7clrex,+v8m,+hwdiv,+hwdiv-arm,+mp,+neon,+perfmon,+ret-addr-stack,+slow-fp-brcc,+slowfpvfmx,+slowfpvmlx,+thumb2,+trustzone,+armv7-a,+vfp2,+vfp2sp,+vfp3,+vfp3d16,+vfp3d16sp,+vfp3sp,+vfp4,+vfp4d16,+vfp4d16sp,+vfp4sp,+virtualization,+vmlx-forwarding,+vmlx-hazards,-32bit,-8msecext" }
attributes #2 = { nounwind }

!llvm.module.flags = !{!0}

!0 = !{i32 1, !"target-abi", !"aapcs"}
